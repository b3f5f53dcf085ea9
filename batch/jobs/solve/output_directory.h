// The files of `solve -o DIR/`: their names, their state, and which existing
// files a run may replace or remove.
//
// A part's state file under _state/ is created before its other files and
// removed after them, and records a result's checksum before the result is
// renamed into place. So the next run can identify what a killed run left.

#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/engine/summary.h"
#include "batch/formats/input_files.h"
#include "batch/jobs/solve/solve.h"

namespace solvemill {

inline constexpr std::string_view kSuccessFile = "_SUCCESS";
inline constexpr std::string_view kSummaryFile = "_summary.json";
// Holds the search checkpoints of all parts. No part can have this name.
inline constexpr std::string_view kCheckpointDirectory = "_state/_searches";

// One input file and its result file.
struct PartPath {
  std::string input;
  std::string output;  // Relative to the output directory.
  const Format* format;
};

// Derives the result file of each input file. Refuses an output directory
// within an input directory, two inputs with one output, and an output that is
// an input.
absl::StatusOr<std::vector<PartPath>> PlanParts(const SolveJob& job);

// The content of _state/PART.state. It is not a stable format.
struct PartState {
  uint32_t settings_checksum = 0;
  Checksum input;
  Checksum output;
  Checksum rejects;  // Of its lines for --rejects.
  Summary summary;
  // Of the previous result, which remains if the run ends just before it
  // publishes this one. Without a previous result, it equals `output`.
  Checksum replaced_output;
};

// The state of the result path `name` before the run.
struct ExistingResult {
  std::string name;  // Relative to the output directory.
  // Set if a run wrote the file and it is unchanged.
  std::optional<PartState> state;
  // Whether there is a file that no run wrote, or that has changed since.
  bool is_foreign = false;
  std::filesystem::file_time_type modification_time;
};

struct DirectoryPlan {
  std::vector<ExistingResult> outputs;  // One for each part.
  // The parts of earlier runs that this run has no input for.
  std::vector<std::string> orphans;
  // Their unchanged results, which --prune removes.
  std::vector<ExistingResult> stale;
  Summary appended_summary;  // Of all results that --append keeps.
};

// A part is identified by its result's relative path. The caller must exclude
// other runs. Threads may work on different parts concurrently.
class OutputDirectory {
 public:
  // `job` must outlive this.
  explicit OutputDirectory(const SolveJob& job)
      : job_(job), root_(job.output.path) {}

  std::string GetPath(std::string_view name) const { return root_ / name; }
  std::string GetRejectsPath(const std::string& part) const;

  // Compares the existing files with `parts`, and changes nothing. Fails on a
  // conflict that the job's flags do not resolve. The caller must compare each
  // foreign output with its new result. Sets `stale_paths` even on failure.
  absl::StatusOr<DirectoryPlan> Plan(
      std::span<const PartPath> parts,
      std::vector<std::string>& stale_paths) const;

  // Removes _SUCCESS and _summary.json, and renames release 2's state files.
  absl::Status BeginRun(const DirectoryPlan& plan) const;

  // Creates the part's directories, and an empty state file if it has none.
  absl::Status ClaimPart(const std::string& part) const;

  // Records `state` before the new result replaces `existing`. Fails if another
  // program has written that path since Plan().
  absl::Status SaveState(const ExistingResult& existing, PartState state) const;

  // After all parts succeeded: removes the partial files of killed runs and,
  // with --prune, the stale results.
  absl::Status RemoveObsoleteFiles(const DirectoryPlan& plan) const;

  // Removes unused empty state files, and empty directories under _state/.
  void RemoveUnusedClaims(const DirectoryPlan& plan) const;

 private:
  std::string GetStatePath(const std::string& part) const;
  std::optional<std::string> FindRelease2State(const std::string& part) const;
  absl::StatusOr<std::vector<std::string>> ListRecordedParts() const;
  absl::StatusOr<ExistingResult> InspectResult(const std::string& part) const;
  absl::Status CheckForeignFiles(std::span<const PartPath> parts,
                                 const DirectoryPlan& plan) const;
  absl::Status PlanOtherResults(DirectoryPlan& plan) const;
  absl::Status RemoveState(const std::string& part) const;

  const SolveJob& job_;
  const std::filesystem::path root_;
};

}  // namespace solvemill
