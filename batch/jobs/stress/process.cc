#include "batch/jobs/stress/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/io/file.h"

namespace solvemill {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// One of the program's standard streams. Only a pipe has `parent_fd`.
struct Stream {
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() {
    Close(parent_fd);
    Close(child_fd);
  }

  // Creates a regular file that holds `text` and has the access time 0.
  absl::Status OpenFile(std::string_view text) {
    constexpr std::array<timespec, 2> kEpoch{};
    child_fd = memfd_create("input", MFD_CLOEXEC);
    if (child_fd < 0 ||
        pwrite(child_fd, text.data(), text.size(), 0) != std::ssize(text) ||
        futimens(child_fd, kEpoch.data()) != 0)
      return MakeSystemError("stress", "create the program's input file");
    return absl::OkStatus();
  }

  // A program that maps or reopens the file changes only its access time.
  bool IsFileUnread() const {
    struct stat status{};
    return lseek(child_fd, 0, SEEK_CUR) == 0 && fstat(child_fd, &status) == 0 &&
           status.st_atime == 0;
  }

  absl::Status OpenPipe() {
    std::array<int, 2> fds;
    if (pipe2(fds.data(), O_CLOEXEC) != 0)
      return MakeSystemError("stress", "create a pipe");
    parent_fd = fds[0];
    child_fd = fds[1];
    fcntl(parent_fd, F_SETFL, O_NONBLOCK);
    return absl::OkStatus();
  }

  static void Close(int& fd) {
    if (fd >= 0) close(std::exchange(fd, -1));
  }

  // Appends the available bytes to `text`, and returns whether there were any.
  bool ReadInto(std::string& text) {
    std::array<char, 1 << 16> buffer;
    const ssize_t count =
        parent_fd < 0 ? -1 : read(parent_fd, buffer.data(), buffer.size());
    if (count == 0) Close(parent_fd);
    if (count > 0) text.append(buffer.data(), count);
    return count > 0;
  }

  int parent_fd = -1;
  int child_fd = -1;
};

using Streams = std::array<Stream, 3>;  // Indexed by the program's descriptor.

// Starts `command` in a new session, so that one signal reaches its
// descendants.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command,
                            const Streams& streams) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int descriptor = 0; const Stream& stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream.child_fd, descriptor++);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID |
                                            POSIX_SPAWN_SETSIGMASK |
                                            POSIX_SPAWN_SETSIGDEF);
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i)
    arguments[i] = const_cast<char*>(command[i].c_str());

  pid_t process = 0;
  const int error = posix_spawnp(&process, arguments[0], &actions, &attributes,
                                 arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return process;
  const std::string& name = command.front();
  std::string message = absl::StrCat(
      name, ": cannot start it: ", std::generic_category().message(error));
  if (error == EAGAIN || error == ENOMEM)
    return absl::ResourceExhaustedError(message);
  if (!name.contains('/') && GetRegularFileSize(name))
    absl::StrAppend(&message, "; for the file here, write ./", name);
  return MakeUsageError(message);
}

// Does not reap `process`, so that its pid cannot be reused.
bool HasExited(pid_t process) {
  siginfo_t info{};
  return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

std::vector<pid_t> ListProcesses() {
  std::vector<pid_t> processes;
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc", error)) {
    if (pid_t process = 0;
        absl::SimpleAtoi(entry.path().filename().string(), &process))
      processes.push_back(process);
  }
  return processes;
}

// Returns the CPU time of the processes in `session`, with all their threads
// and the children that they have reaped.
Seconds MeasureCpuTime(pid_t session) {
  // utime, stime, cutime and cstime in proc_pid_stat(5), counted from the name.
  constexpr int kFirstTimeField = 12;
  constexpr int kTimeFieldCount = 4;
  double tick_count = 0;
  for (const pid_t process : ListProcesses()) {
    if (getsid(process) != session) continue;
    std::string line;
    std::getline(std::ifstream(absl::StrCat("/proc/", process, "/stat")), line,
                 '\0');
    const std::vector<std::string> fields =
        absl::StrSplit(line.substr(line.rfind(')') + 1), ' ');
    for (const std::string& field : fields | std::views::drop(kFirstTimeField) |
                                        std::views::take(kTimeFieldCount)) {
      if (double ticks = 0; absl::SimpleAtod(field, &ticks))
        tick_count += ticks;
    }
  }
  return Seconds(tick_count / static_cast<double>(sysconf(_SC_CLK_TCK)));
}

// Bounds the size of `text` by replacing its middle with the line "...".
void ElideMiddle(std::string& text) {
  constexpr size_t kEndBytes = 2 << 10;
  constexpr std::string_view kEllipsis = "\n...\n";
  if (text.size() > 2 * kEndBytes + kEllipsis.size())
    text.replace(kEndBytes, text.size() - 2 * kEndBytes, kEllipsis);
}

// Collects the program's output until it exits or exceeds a limit.
ProcessResult::Termination MonitorProcess(pid_t process, Streams& streams,
                                          Seconds timeout,
                                          ProcessResult& result) {
  using enum ProcessResult::Termination;
  constexpr size_t kMaxOutputBytes = 1 << 20;
  constexpr int kMaxDrainCount = 16;  // Empties the largest pipe.
  constexpr Seconds kMeasurementInterval(0.05);
  auto& [in, out, err] = streams;
  const Clock::time_point start = Clock::now();
  Seconds last_measurement(0);
  int drain_count = 0;
  while (!DeferInterrupt::IsPending()) {
    // Read first, so that a delay of this thread is not charged to the program.
    const Seconds elapsed = Clock::now() - start;
    const bool has_exited = HasExited(process);
    const bool has_output = out.ReadInto(result.standard_output);
    const bool has_errors = err.ReadInto(result.error_output);
    ElideMiddle(result.error_output);
    // An orphan could write indefinitely.
    drain_count += has_exited;
    if (has_exited && !has_output &&
        (!has_errors || drain_count > kMaxDrainCount))
      break;
    if (result.standard_output.size() > kMaxOutputBytes) return kOutputLimit;
    if (has_exited) continue;
    if (elapsed > kWallTimeFactor * timeout) return kWallTimeout;
    if (elapsed > last_measurement + kMeasurementInterval) {
      last_measurement = elapsed;
      if (MeasureCpuTime(process) > timeout) return kCpuTimeout;
    }
    // Poll more often once standard output is closed, since the exit is
    // imminent.
    const timespec poll_timeout = {.tv_nsec =
                                       out.parent_fd < 0 ? 100'000 : 5'000'000};
    std::array<pollfd, 2> poll_fds = {
        {{out.parent_fd, POLLIN}, {err.parent_fd, POLLIN}}};
    ppoll(poll_fds.data(), poll_fds.size(), &poll_timeout, nullptr);
  }
  return kExit;
}

// Waits for a killed child that `selector` matches, as in wait4(2), and adds to
// `cpu_time`. Returns its wait status, or nothing if there is no such child.
std::optional<int> ReapChild(pid_t selector, Seconds& cpu_time) {
  int status = 0;
  rusage usage{};
  if (TEMP_FAILURE_RETRY(wait4(selector, &status, 0, &usage)) < 0)
    return std::nullopt;
  for (const timeval time : {usage.ru_utime, usage.ru_stime})
    cpu_time += std::chrono::seconds(time.tv_sec) +
                std::chrono::microseconds(time.tv_usec);
  return status;
}

std::vector<pid_t> ListChildren() {
  // waitid() succeeds only for children of this process.
  const auto has_child = [](idtype_t type, pid_t id) {
    siginfo_t info{};
    return waitid(type, id, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
  };
  if (!has_child(P_ALL, 0)) return {};
  std::vector<pid_t> children = ListProcesses();
  std::erase_if(children, [&](pid_t id) { return !has_child(P_PID, id); });
  return children;
}

}  // namespace

Launcher::Launcher(std::vector<std::string> command, Seconds timeout)
    : command_(std::move(command)),
      timeout_(timeout),
      inherited_children_(ListChildren()) {
  assert(!command_.empty());
  // If SIGCHLD were ignored, the children's exit codes would be discarded.
  std::signal(SIGCHLD, SIG_DFL);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // posix_spawn() cannot set a limit, so the programs inherit this one.
  getrlimit(RLIMIT_STACK, &original_stack_limit_);
  const rlimit raised_limit = {original_stack_limit_.rlim_max,
                               original_stack_limit_.rlim_max};
  setrlimit(RLIMIT_STACK, &raised_limit);
}

Launcher::~Launcher() {
  KillOrphans();
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  setrlimit(RLIMIT_STACK, &original_stack_limit_);
}

absl::StatusOr<ProcessResult> Launcher::Run(std::string_view input) const {
  Streams streams;
  auto& [in, out, err] = streams;
  RETURN_IF_ERROR(in.OpenFile(input));
  RETURN_IF_ERROR(out.OpenPipe());
  RETURN_IF_ERROR(err.OpenPipe());
  ASSIGN_OR_RETURN(const pid_t process, Spawn(command_, streams));
  Stream::Close(out.child_fd);
  Stream::Close(err.child_fd);
  ProcessResult result;
  result.termination = MonitorProcess(process, streams, timeout_, result);

  kill(-process, SIGKILL);
  Seconds cpu_time(0);
  const int status = ReapChild(process, cpu_time).value_or(0);
  using enum ProcessResult::Termination;
  const bool has_exited = result.termination == kExit;
  while (const std::optional<int> child_status = ReapChild(-process, cpu_time))
    result.has_orphans |= has_exited && WIFSIGNALED(*child_status);
  if (DeferInterrupt::IsPending()) return absl::CancelledError();
  if (has_exited && WIFSIGNALED(status)) result.termination = kSignal;
  if (has_exited && cpu_time > timeout_) result.termination = kCpuTimeout;
  result.code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  result.is_input_unread = in.IsFileUnread();
  return result;
}

bool Launcher::KillOrphans() const {
  // Repeat, since the children of a killed orphan are reparented to this
  // process.
  for (bool found_orphans = false;; found_orphans = true) {
    std::vector<pid_t> orphans = ListChildren();
    std::erase_if(orphans, [this](pid_t child) {
      return std::ranges::contains(inherited_children_, child);
    });
    if (orphans.empty()) return found_orphans;
    for (const pid_t orphan : orphans) kill(orphan, SIGKILL);
    for (Seconds ignored(0); const pid_t orphan : orphans)
      ReapChild(orphan, ignored);
  }
}

}  // namespace solvemill
