#include "solvers/parallel/thread_group.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"
#include "oneapi/tbb/task_group.h"

namespace solvemill::parallel {

MemoryBudget::Reservation MemoryBudget::Reserve(size_t bytes,
                                                const Deadline& deadline) {
  std::unique_lock lock(mutex_);
  const auto has_capacity = [&] {
    return reserved_bytes_ == 0 ||
           reserved_bytes_ + bytes <= max_reserved_bytes_;
  };
  const bool is_available =
      deadline.is_timed() ? released_.wait_until(lock, deadline.stop(),
                                                 deadline.end(), has_capacity)
                          : released_.wait(lock, deadline.stop(), has_capacity);
  if (!is_available) return nullptr;
  reserved_bytes_ += bytes;
  lock.unlock();
  return {this, [this, bytes](void*) {
            const std::scoped_lock release_lock(mutex_);
            reserved_bytes_ -= bytes;
            released_.notify_all();
          }};
}

int GetThreadCount() { return tbb::this_task_arena::max_concurrency(); }

absl::Status ForEach(int64_t count, const std::stop_token& stop,
                     absl::FunctionRef<void(int64_t)> task) {
  const auto run = [&](int64_t index) {
    if (!stop.stop_requested()) task(index);
  };
  if (count == 1) {
    run(0);  // One task is not worth starting the threads for.
  } else if (count > 1) {
    // By default a nested loop is canceled with its caller's group, and
    // returns as if it had finished.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(int64_t{0}, count, run, context);
  }
  return stop.stop_requested() ? absl::CancelledError("stopped")
                               : absl::OkStatus();
}

absl::Status TryForEach(int64_t count, const std::stop_token& stop,
                        absl::FunctionRef<absl::Status(int64_t)> task) {
  std::atomic<int64_t> next = 0;
  std::atomic<int64_t> end = count;
  std::mutex mutex;
  absl::Status failure;
  const absl::Status loop_status =
      ForEach(std::min<int64_t>(count, GetThreadCount()), stop, [&](int64_t) {
        for (int64_t index; (index = next++) < end && !stop.stop_requested();) {
          // A thread that waits within a task must not reenter this loop.
          const absl::Status status =
              tbb::this_task_arena::isolate([&] { return task(index); });
          if (status.ok()) continue;
          const std::scoped_lock lock(mutex);
          if (index < end) failure = status;
          end = std::min<int64_t>(end, index);
        }
      });
  return loop_status.ok() ? failure : loop_status;
}

absl::Status Once::Run(const std::stop_token& stop,
                       absl::FunctionRef<absl::Status()> work) {
  if (done_) return status_;
  std::unique_lock lock(mutex_);
  const auto may_enter = [this] {
    return caller_count_ == 0 || active_group_ == this_thread_group;
  };
  if (!no_callers_.wait(lock, stop, may_enter)) return absl::CancelledError();
  active_group_ = this_thread_group;
  ++caller_count_;
  lock.unlock();
  const absl::Cleanup leave = [&] {
    lock.lock();
    if (--caller_count_ == 0) no_callers_.notify_all();
  };

  // Only an exception leaves the flag unset.
  struct CancelledException {};
  try {
    tbb::collaborative_call_once(flag_, [&] {
      status_ = work();
      if (absl::IsCancelled(status_)) throw CancelledException();
      done_ = true;
    });
  } catch (const CancelledException&) {
    return absl::CancelledError();
  }
  return status_;
}

}  // namespace solvemill::parallel
