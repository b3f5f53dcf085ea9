// A run's output: the input columns that it keeps, with their names and types,
// and its file and format.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/core/record_stream.h"
#include "batch/core/schema.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/io/output.h"

namespace solvemill {

// Whether `name` is the name of a problem or of one of its fields.
bool IsFieldName(std::string_view name);

Option MakeKeepOption(std::optional<std::string>& names);

// Returns the request for `names`, a value of --keep, and for results with
// `extras`. The caller sets its form.
KeepRequest MakeKeepRequest(std::string_view names, ExtraColumns extras);

// Returns the union of the columns that `request` selects in `inputs`. It is
// then passed to each plan's Keep(), which checks that the input has them.
absl::StatusOr<KeptColumns> BindOutput(const KeepRequest& request,
                                       std::span<const InputPlan> inputs);

struct OutputOptions {
  std::string path{kStandardStream};
  const Format* format = nullptr;  // If null, the extension selects it.
};

Option MakeToOption(OutputOptions& options);

// Where and how records will be written.
struct OutputPlan {
  // Replaces a default `format` with `input_format`, if that is numbers-only.
  void InheritInputFormat(const Format& input_format);

  // Whether a run can resume from a partially written file.
  bool is_resumable() const;

  std::string path;
  const Format* format;
  bool format_is_default = false;
  Compression compression = Compression::kNone;
};

// Fails if the output cannot be written as requested, or is one of `inputs`.
absl::StatusOr<OutputPlan> PlanOutput(const OutputOptions& options,
                                      std::span<const std::string> inputs);

// Creates the file. Fails for binary output to a terminal.
absl::StatusOr<Output> CreateOutput(const OutputPlan& plan,
                                    const OutputFileOptions& options = {});

// Appends the trailer of `format` to `output`, if the format has one.
absl::Status WriteResultTrailer(const Format& format, const Summary& summary,
                                Output& output);

}  // namespace solvemill
