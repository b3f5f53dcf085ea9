// The process-wide thread pool, and the oneTBB arenas that its threads serve.
// Idle threads sleep in the pool, so many short calls do not each start
// threads. The threads block signals, which the host program handles.

#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "batch/core/errors.h"
#include "batch/core/option.h"

namespace solvemill {

// A thread acquired from the pool. The destructor waits for its job, if any,
// and returns it to the pool.
class PooledThread {
 public:
  // Returns an idle or a new thread, or nullopt if thread creation fails.
  static std::optional<PooledThread> Acquire();

  // Starts `job`, which must not throw. At most one call per Acquire().
  void Start(std::function<void()> job);

 private:
  class Thread;
  struct Releaser {
    void operator()(Thread* thread) const;
  };

  explicit PooledThread(Thread* thread) : thread_(thread) {}

  std::unique_ptr<Thread, Releaser> thread_;
};

// Returns the --threads option. If unset, `thread_count` stays 0: all CPUs.
Option MakeThreadsOption(int& thread_count);

// Returns `requested_count`, or the process's CPU count if it is 0, reduced to
// what the process's memory limits allow.
int ResolveThreadCount(int requested_count);

// Runs `work` in a oneTBB arena of ResolveThreadCount(requested_count) threads,
// or as many as can be started. An exception becomes an error. A nested call
// reuses the same threads.
absl::Status RunWithThreads(int requested_count,
                            absl::FunctionRef<absl::Status()> work);

// Like RunWithThreads(), for `work` that returns an absl::StatusOr.
auto CallWithThreads(int thread_count, const auto& work) -> decltype(work()) {
  decltype(work()) result;
  RETURN_IF_ERROR(
      RunWithThreads(thread_count, [&] { return (result = work()).status(); }));
  return result;
}

}  // namespace solvemill
