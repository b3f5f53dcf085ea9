// Signal handling for the command line: exit immediately and remove partial
// files. Only main() installs the handlers. Libraries only register files and
// regions, which has no effect in a program without the handlers.

#pragma once

#include <atomic>
#include <string>
#include <string_view>

namespace solvemill {

// Makes SIGINT, SIGTERM, SIGHUP and SIGPIPE end the process silently. SIGINT is
// re-raised; the others exit with 128 + the signal number. A signal that is
// ignored stays ignored.
void ExitOnInterrupt();

// Makes a SIGBUS inside a BusErrorRegion print `prefix` and the region's
// message, and exit with `exit_code`. `prefix` must have static lifetime.
void ExitOnBusError(std::string_view prefix, int exit_code);

// During its lifetime, the signal handlers remove the file at `path`.
class RemoveOnInterrupt {
 public:
  explicit RemoveOnInterrupt(std::string path);
  RemoveOnInterrupt(const RemoveOnInterrupt&) = delete;
  ~RemoveOnInterrupt();

  const std::string& path() const { return path_; }

 private:
  const std::string path_;
  std::atomic<const RemoveOnInterrupt*>& slot_;
};

// Defers the exit on a signal, including SIGQUIT, until its destruction, to
// allow cleanup that is not async-signal-safe. At most one may exist at a time.
class DeferInterrupt {
 public:
  DeferInterrupt();
  DeferInterrupt(const DeferInterrupt&) = delete;
  DeferInterrupt& operator=(const DeferInterrupt&) = delete;
  ~DeferInterrupt();

  static bool IsPending();
};

// Reading a mapped file past its end raises SIGBUS. During this object's
// lifetime, a SIGBUS inside `mapping` is reported with `message`.
class BusErrorRegion {
 public:
  BusErrorRegion(std::string_view mapping, std::string message);
  BusErrorRegion(const BusErrorRegion&) = delete;
  ~BusErrorRegion();

  bool Contains(const void* address) const;
  const std::string& message() const { return message_; }

 private:
  const std::string_view mapping_;
  const std::string message_;
  std::atomic<const BusErrorRegion*>& slot_;
};

}  // namespace solvemill
