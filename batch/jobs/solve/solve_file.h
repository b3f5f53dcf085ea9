// Solves input files into one output file.

#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/engine/engine.h"
#include "batch/jobs/solve/resume.h"
#include "batch/jobs/solve/solve.h"

namespace solvemill {

// Reports invalid instances with their input positions: the first few as
// warnings, and all of them as the lines of --rejects.
struct InvalidRowReporter {
  std::function<void(std::string_view)> warn;  // May be null.
  // Copies of a reporter share this limit.
  std::shared_ptr<std::atomic<int>> remaining_warnings =
      std::make_shared<std::atomic<int>>(5);
  std::function<absl::Status(std::string_view lines)> write;  // May be null.
};

// The engine, callbacks and stop source of one run.
struct RunContext {
  const Engine& engine;
  InvalidRowReporter reporter;
  std::stop_source stop;
  // Called just before the output is renamed. May be null.
  std::function<absl::Status(const Summary&)> before_commit;
  // Called before `before_commit`, with the output's checksum. May be null.
  std::function<absl::Status(const Summary&, const Checksum&)> record_output;
  bool commits_output = true;  // If false, the output is discarded at the end.
};

// Whether a run with more nodes or time might give better results.
bool CanImproveWithLargerLimits(const Summary& summary, ExtraColumns extras,
                                bool has_timeout);

// Returns what determines the output of `job`, apart from its input bytes.
Settings GetSettings(SolveJob job);

// `job.input.paths` must not include directories.
absl::StatusOr<SolveReport> SolveIntoFile(const SolveJob& job,
                                          const RunContext& context);

// Reads the inputs as SolveIntoFile() would, and returns the first error. With
// `is_partial` in `job.input`, it only binds them. It solves and writes
// nothing. The job must name its output's format.
absl::Status CheckInputs(const SolveJob& job, const Engine& engine);

}  // namespace solvemill
