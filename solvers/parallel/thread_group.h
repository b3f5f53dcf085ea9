// The threads of a run: their shared memory budget, parallel loops and one-time
// initialization.

#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "oneapi/tbb/collaborative_call_once.h"
#include "solvers/parallel/deadline.h"

namespace solvemill::parallel {

// Limits the memory of a run's in-flight work, across all its files.
// docs/long-runs.md states the limits. Thread-safe.
class MemoryBudget {
 public:
  // Releases its bytes on destruction.
  using Reservation = std::shared_ptr<void>;

  explicit MemoryBudget(size_t thread_count)
      : max_row_bytes_(thread_count * (32 << 20)),
        max_reserved_bytes_((512 << 20) + thread_count * (48 << 20)) {}

  // For rows that are read but not yet written. Their size is unknown in
  // advance, so a reader checks the capacity first and adds the bytes
  // afterward.
  bool HasRowCapacity() const { return row_bytes_ < max_row_bytes_; }
  void AddRowBytes(size_t bytes) { row_bytes_ += bytes; }
  void RemoveRowBytes(size_t bytes) { row_bytes_ -= bytes; }

  // Blocks until `bytes` fit or nothing else is reserved, so the caller must
  // hold no reservation. Returns null if `deadline` expires.
  Reservation Reserve(size_t bytes, const Deadline& deadline = {});

 private:
  const size_t max_row_bytes_;
  std::atomic<size_t> row_bytes_ = 0;

  const size_t max_reserved_bytes_;
  std::mutex mutex_;
  std::condition_variable_any released_;
  size_t reserved_bytes_ = 0;
};

// The threads of one run, which share a TBB arena. A process may have several
// groups at the same time.
struct ThreadGroup {
  explicit ThreadGroup(int thread_count)
      : thread_count(thread_count), memory(thread_count) {}

  const int thread_count;
  MemoryBudget memory;
};

// Null in a thread that belongs to no group.
inline thread_local ThreadGroup* this_thread_group = nullptr;

// Reserves from the budget of the caller's thread group; null if it has none.
inline MemoryBudget::Reservation ReserveMemory(size_t bytes,
                                               const Deadline& deadline = {}) {
  return this_thread_group != nullptr
             ? this_thread_group->memory.Reserve(bytes, deadline)
             : nullptr;
}

// Returns the concurrency of the caller's TBB arena.
int GetThreadCount();

// Calls `task` with each index from 0 to `count` - 1, on the threads of the
// caller's TBB arena. Once `stop` is requested it starts no more tasks, and
// returns Cancelled. Canceling the caller's TBB task group has no effect.
absl::Status ForEach(int64_t count, const std::stop_token& stop,
                     absl::FunctionRef<void(int64_t)> task);

// Like ForEach(), for a `task` that may fail. Returns the failure with the
// lowest index, and starts no task with a higher index than a failed one.
absl::Status TryForEach(int64_t count, const std::stop_token& stop,
                        absl::FunctionRef<absl::Status(int64_t)> task);

// Runs work once, however many threads need it. Callers in the same thread
// group join the work's parallel loops. Callers in other groups only wait: in
// the first group's arena they would occupy the slots of its own threads, which
// can cause a deadlock.
class Once {
 public:
  // Returns the result of `work`, from this call or an earlier one. If that is
  // Cancelled, the next caller retries. `stop` ends a wait for another group.
  absl::Status Run(const std::stop_token& stop,
                   absl::FunctionRef<absl::Status()> work);

 private:
  tbb::collaborative_once_flag flag_;
  std::atomic<bool> done_ = false;
  absl::Status status_;

  std::mutex mutex_;
  std::condition_variable_any no_callers_;
  const void* active_group_ = nullptr;
  int caller_count_ = 0;
};

}  // namespace solvemill::parallel
