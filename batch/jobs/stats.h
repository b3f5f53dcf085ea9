// The `stats` job: summarizes result files.

#pragma once

#include "absl/status/statusor.h"
#include "batch/engine/summary.h"
#include "batch/formats/input_files.h"
#include "batch/pipeline/pipeline.h"

namespace solvemill {

// Computes the summary from the results themselves, not from a stored one.
absl::StatusOr<Summary> SummarizeFiles(const ReadOptions& input,
                                       const RunOptions& run);

}  // namespace solvemill
