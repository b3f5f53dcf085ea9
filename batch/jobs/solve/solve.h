// The `solve` job: reads instance files and writes their results.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/engine/engine.h"
#include "batch/engine/summary.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/pipeline/pipeline.h"

namespace solvemill {

struct SolveJob {
  ReadOptions input;
  OutputOptions output;  // A file, or a directory with one file per input.
  std::optional<std::string> summary_path;  // Gets the Summary as JSON.
  std::optional<std::string> rejects_path;
  std::optional<std::string> keep;  // Comma-separated names, or "all".
  EngineOptions engine;
  RunOptions run;
  bool strict = false;  // Fail on the first invalid instance.
  bool resume = false;
  // These four require an output directory.
  bool prune = false;
  bool append = false;
  bool overwrite = false;
  bool keep_going = false;
  bool saves_state = true;  // Whether a failed run can be resumed.
};

// Declares all options except those for the output file and the threads. A
// resumed run must have the same value for each that changes the output.
Options DeclareOptions(SolveJob& job);

struct SolveReport {
  Summary summary;
  int64_t resumed_count = 0;         // Results reused from an interrupted run.
  int64_t pruned_count = 0;          // Stale files that were removed.
  std::string checkpoint_directory;  // Empty unless searches remain saved.
};

struct PartReport {
  // A part that was stopped by another's failure counts as not run.
  enum class State { kNotRun, kSolved, kSkipped, kFailed };

  std::string input;
  std::string output;
  State state = State::kNotRun;
  absl::Status error;
  std::optional<Summary> summary;  // If it was solved or skipped.
};

struct DirectoryReport {
  // Sums over the parts that were solved or skipped.
  Summary SumSummaries() const {
    Summary total;
    for (const PartReport& part : parts) {
      if (part.summary) total.Add(*part.summary);
    }
    return total;
  }

  std::vector<PartReport> parts;  // In the input's order.
  // Results of earlier runs that this one has no input for.
  std::vector<std::string> stale;
};

// Whether `relative_path` in an output directory belongs to the job, or would
// be read as a result.
bool IsReservedInOutputDirectory(const std::filesystem::path& relative_path);

// Solves every instance of the inputs and writes the results in order. If the
// output is a directory, it sets `directory_report`, even on failure. The
// caller checks that `summary_path` and `rejects_path` collide with no other
// file.
absl::StatusOr<SolveReport> SolveFiles(
    const SolveJob& job,
    std::optional<DirectoryReport>* directory_report = nullptr);

}  // namespace solvemill
