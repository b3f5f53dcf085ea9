// The jobs that solve nothing: `convert`, `merge` and `split`.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/engine/summary.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/pipeline/pipeline.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

// Declares --bounds and --next-moves, which request extra columns that the
// first results lack.
Options DeclareOptions(ExtraColumns& extras);

// Declares the --keep of `convert` and `merge`.
Option MakeCopyKeepOption(std::optional<std::string>& keep);

struct ConvertJob {
  ReadOptions input;
  OutputOptions output;
  std::optional<std::string> keep;  // If unset, all other columns.
  RunOptions run;
  BindingOptions bindings;  // Only the reading options are used.
  ExtraColumns extras;
};

struct ConvertReport {
  RecordKind kind;
  int64_t record_count;
};

// Writes the inputs' records in another format. An invalid instance is copied
// as it is, but a record that cannot be decoded stops the job.
absl::StatusOr<ConvertReport> ConvertFiles(const ConvertJob& job);

struct MergeJob {
  ReadOptions input;  // The parts, in any order.
  OutputOptions output;
  std::optional<int64_t> count;     // The expected number of results.
  std::optional<std::string> keep;  // As for ConvertJob.
  RunOptions run;
  ExtraColumns extras;
};

// Joins result files whose indexes run from 0 with no gap or overlap. Without
// `job.count`, each must record its input range.
absl::StatusOr<Summary> MergeResultFiles(const MergeJob& job);

struct InputSplit {
  ByteRange range;
  int64_t first_index = 0;
  int64_t count = 0;
};

// Divides one instance file into at most `part_count` ranges of whole records
// and near-equal size. None is empty, and together they cover the file.
absl::StatusOr<std::vector<InputSplit>> SplitInputFile(const ReadOptions& input,
                                                       int64_t part_count);

}  // namespace solvemill
