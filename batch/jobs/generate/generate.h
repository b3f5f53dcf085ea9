// The `generate` job: writes instances drawn from a seed.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/format.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/io/output.h"
#include "batch/jobs/generate/draws.h"
#include "batch/jobs/generate/options.h"
#include "batch/pipeline/pipeline.h"
#include "batch/tables/table_store.h"

namespace solvemill {

// Adds the fingerprints of all instances of `source`, normalized by `options`.
// Fails on a record that is not a valid instance.
absl::Status AddFingerprints(Source& source, const BindingOptions& options,
                             FingerprintSet& fingerprints);

struct GenerateReport {
  int64_t count = 0;
  std::optional<Summary> summary;  // Of the labels, if there are any.
};

// Opens the output. It is called only after the options are validated.
using OutputFactory = absl::FunctionRef<absl::StatusOr<Output*>()>;

// Draws valid instances that are not in `excluded`. They depend neither on
// `run` nor on the table files present, and a larger count only appends to
// them.
absl::StatusOr<GenerateReport> GenerateToOutput(
    OutputFactory open_output, const Format& format,
    const GenerateOptions& options, const FingerprintSet& excluded,
    const std::shared_ptr<TableStore>& tables, const RunOptions& run,
    const std::stop_source& stop);

struct GenerateJob {
  GenerateOptions options;
  ReadOptions excluded{.paths = {}};
  OutputOptions output;
  TableStoreOptions tables;
  RunOptions run;
  bool overwrite = false;  // For a suite in a directory.
};

// Calls GenerateToOutput() for the files of `job`, or saves a suite as a
// directory of cases.
absl::StatusOr<GenerateReport> GenerateInstances(const GenerateJob& job);

}  // namespace solvemill
