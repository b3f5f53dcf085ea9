// Runs the user's program as a judge does: standard input is a regular file,
// the stack is unlimited, and the timeout counts CPU time. This is not a
// sandbox: it only ensures that the program ends and leaves no process running.

#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/io/interrupt.h"

namespace solvemill {

// A run also ends after this multiple of its timeout in wall-clock time.
inline constexpr int kWallTimeFactor = 5;

struct ProcessResult {
  enum class Termination {
    kExit,
    kSignal,
    kCpuTimeout,
    kWallTimeout,
    kOutputLimit
  };

  Termination termination = Termination::kExit;
  int code = 0;  // The exit code or the signal.
  std::string standard_output;
  std::string error_output;  // Its middle is elided if it is long.
  bool is_input_unread = false;
  bool has_orphans = false;
};

// While a Launcher exists, this process is a subreaper for its programs'
// orphans, and defers interrupts such as Ctrl-C until all of them are killed.
class Launcher {
 public:
  // `command` is the program and its arguments.
  Launcher(std::vector<std::string> command,
           std::chrono::duration<double> timeout);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  // Thread-safe. Returns a usage error if the program cannot be started, and
  // absl::CancelledError after an interrupt.
  absl::StatusOr<ProcessResult> Run(std::string_view input) const;

  // Kills the processes that left their program's process group, and returns
  // whether there were any. Must not run concurrently with Run().
  bool KillOrphans() const;

 private:
  const DeferInterrupt defer_interrupt_;
  const std::vector<std::string> command_;
  const std::chrono::duration<double> timeout_;
  // Children of a shell that started this process with exec; never killed.
  const std::vector<pid_t> inherited_children_;
  rlimit original_stack_limit_{};
};

}  // namespace solvemill
