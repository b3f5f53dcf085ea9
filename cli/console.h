// The command line's messages, progress and --report file.

#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "batch/engine/summary.h"
#include "batch/jobs/solve/solve.h"
#include "batch/jobs/stress/stress.h"
#include "batch/pipeline/pipeline.h"
#include "batch/problems/binding/context.h"
#include "solvers/parallel/deadline.h"

namespace solvemill {

// The paths on a command line, apart from that of --report.
struct CommandPaths {
  std::vector<std::string> inputs;    // As they were given.
  std::optional<std::string> output;  // Without it, the command prints text.
  std::optional<std::string> summary;
  std::optional<std::string> rejects;
  // For an `output` that may be a directory: whether a path in it is reserved.
  bool (*is_reserved)(const std::filesystem::path& relative_path) = nullptr;
  std::vector<std::string> program;  // That of `stress`, with its arguments.
};

// The content of --report, from which a scheduler learns how a run ended.
struct RunReport {
  // Fails if --report, --summary or --rejects would overwrite an input, the
  // output or each other. If --report would, `path` is reset.
  absl::Status BindPaths(const CommandPaths& paths);

  // Writes the report, if one was requested. After a usage error, `path` may be
  // a misplaced argument, so it replaces only an earlier report.
  absl::Status Write(int exit_code, const absl::Status& failure,
                     double seconds) const;

  std::optional<std::string> path;
  std::vector<std::string> inputs;
  std::optional<Summary> summary;
  std::vector<std::string> warnings;
  std::optional<DirectoryReport> directory;
  std::optional<StressReport> stress;
};

// Writes all output on standard error. On a terminal, progress is one line that
// is redrawn. Thread-safe.
class Console {
 public:
  Console();
  ~Console() { EndProgress(); }

  // --quiet leaves only warnings and errors.
  bool& quiet() { return quiet_; }

  enum class ProgressStyle { kAuto, kJson, kNone };
  ProgressStyle& progress_style() { return progress_style_; }

  RunReport& report() { return report_; }
  double GetElapsedSeconds() const { return parallel::GetSecondsSince(start_); }

  // Calls RunReport::BindPaths(), and must precede a command's work. No
  // progress is drawn if data goes to or comes from the terminal too.
  absl::Status BindPaths(const CommandPaths& paths);

  // Each prints one line. Terminal control characters in `message`, which may
  // come from a file name, are escaped.
  void LogError(std::string_view message);
  void LogWarning(std::string_view message);
  void LogNotice(std::string_view message);

  void ShowProgress(const Progress& progress);
  void ShowBuildProgress(std::string_view table, double fraction);
  void ShowSearchProgress(const SearchReport& search, bool may_suggest_bounds);

  // Erases the progress line.
  void EndProgress() { Print(""); }

  // Prints `table`, which may be empty, then "COUNT ITEMS in TIME (RATE)".
  void PrintSummary(std::string_view table, int64_t count,
                    std::string_view item_name);

 private:
  using Clock = std::chrono::steady_clock;

  void Print(std::string_view lines);
  void RefreshProgress();
  void Redraw(std::string_view line);
  bool IsRedrawDue() const;
  void PrintJsonProgress();
  void PrintJsonProgressIfDue();

  const Clock::time_point start_ = Clock::now();
  bool can_redraw_;
  bool quiet_ = false;
  ProgressStyle progress_style_ = ProgressStyle::kAuto;
  RunReport report_;

  std::atomic<uint64_t> node_count_ = 0;  // Of all searches.

  std::mutex mutex_;
  Clock::time_point next_redraw_;
  Progress progress_;
  int last_json_second_ = 0;
  std::optional<SearchReport> longest_search_;  // Of those that are running.
  bool has_suggested_bounds_ = false;
  bool is_line_drawn_ = false;
  std::optional<double> start_fraction_;  // Above zero in a resumed run.
  double start_fraction_seconds_ = 0;
};

// Writes a command's data to standard output.
absl::Status PrintData(std::string_view text);

}  // namespace solvemill
