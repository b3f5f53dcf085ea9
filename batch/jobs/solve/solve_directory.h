// Solves each input into its own file in an output directory. The parts run
// concurrently, and idle threads join the unfinished ones.

#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/jobs/solve/output_directory.h"
#include "batch/jobs/solve/solve_file.h"

namespace solvemill {

// Returns the job's parts and lists them in `report`, or returns the first
// usage error of any part. It writes no file.
absl::StatusOr<std::vector<PartPath>> BindParts(SolveJob job,
                                                const Engine& engine,
                                                DirectoryReport& report);

// `parts` and `report` come from BindParts(), and the directory must exist.
// `context.before_commit` is called before the directory is marked
// complete. `report` is updated even if the run fails.
absl::StatusOr<SolveReport> SolveIntoDirectory(const SolveJob& job,
                                               std::span<const PartPath> parts,
                                               const RunContext& context,
                                               DirectoryReport& report);

}  // namespace solvemill
