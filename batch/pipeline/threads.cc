#include "batch/pipeline/threads.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <condition_variable>
#include <csignal>
#include <cstddef>
#include <list>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "solvers/parallel/thread_group.h"
#include "tbb/info.h"
#include "tbb/task_arena.h"
#include "tbb/task_group.h"

namespace solvemill {
namespace {

// The default would be `ulimit -s`, which some clusters set to all the memory
// that a job may use.
constexpr size_t kStackBytes = 8 << 20;

// All signals but those that a thread causes itself, by a fault or by its own
// reading and writing. Blocking those would not pass them to another thread: a
// fault would skip its handler, and a closed pipe would not end the program.
sigset_t GetSignalsToBlock() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal_number : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS,
                                  SIGTRAP, SIGPIPE, SIGTTIN, SIGTTOU, SIGXFSZ})
    sigdelset(&signals, signal_number);
  return signals;
}

// Returns whether the thread was created.
bool StartDetachedThread(void* (*function)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackBytes);

  // The thread inherits the mask. If it blocked the signals itself, one could
  // reach it first.
  const sigset_t mask = GetSignalsToBlock();
  sigset_t old_mask;
  pthread_sigmask(SIG_BLOCK, &mask, &old_mask);
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, function, argument);
  pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);

  pthread_attr_destroy(&attributes);
  return error == 0;
}

// Runs an arena's tasks on a pooled thread until Stop(). oneTBB's own workers
// are not used, because oneTBB aborts the process if it cannot start one, and
// because they would receive the host program's signals.
class ArenaWorker {
 public:
  ArenaWorker(parallel::ThreadGroup& thread_group, tbb::task_arena& arena,
              PooledThread thread)
      : keep_alive_task_(task_group_.defer([] {})), thread_(std::move(thread)) {
    thread_.Start([this, &thread_group, &arena] {
      parallel::this_thread_group = &thread_group;
      // While it waits for the group, the thread runs the arena's other tasks.
      // If it cannot join the arena, the other threads do the work.
      CatchExceptions([&] {
        arena.execute([this] { task_group_.wait(); });
        return absl::OkStatus();
      }).IgnoreError();
      parallel::this_thread_group = nullptr;
    });
  }

  // Dropping the group's one task ends the wait.
  void Stop() { keep_alive_task_ = {}; }

  ~ArenaWorker() { Stop(); }

 private:
  tbb::task_group task_group_;
  tbb::task_handle keep_alive_task_;
  PooledThread thread_;
};

// Starts up to `count` workers. Fewer are acceptable, since the thread count
// never affects the output.
std::list<ArenaWorker> StartWorkers(tbb::task_arena& arena, int count) {
  std::list<ArenaWorker> workers;
  if (count == 0) return workers;
  // Held until the return, to reserve a thread for the pipeline's ticker.
  const std::optional<PooledThread> ticker_thread = PooledThread::Acquire();
  while (std::ssize(workers) < count) {
    std::optional<PooledThread> thread = PooledThread::Acquire();
    if (!thread) break;
    workers.emplace_back(*parallel::this_thread_group, arena,
                         *std::move(thread));
  }
  return workers;
}

// Under a memory limit, thread creation succeeds until no memory is left for
// work. So budget several times each thread's overhead: an 8 MiB stack, and 64
// MiB of address space that malloc reserves.
rlim_t GetMaxThreadsForMemory() {
  constexpr rlim_t kDataPerThread = 32 << 20;
  constexpr rlim_t kAddressSpacePerThread = 256 << 20;
  rlimit data = {RLIM_INFINITY};
  rlimit address_space = {RLIM_INFINITY};
  getrlimit(RLIMIT_DATA, &data);
  getrlimit(RLIMIT_AS, &address_space);
  return std::min(data.rlim_cur / kDataPerThread,
                  address_space.rlim_cur / kAddressSpacePerThread);
}

// oneTBB deadlocks if an allocation fails while it initializes itself.
bool HasMemoryToInitializeTbb() {
  constexpr size_t kBytes = 8 << 20;
  static std::atomic<bool> probe_succeeded = false;
  if (probe_succeeded) return true;
  void* const probe = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return probe_succeeded = probe != MAP_FAILED && munmap(probe, kBytes) == 0;
}

}  // namespace

// A thread lives as long as the process. The idle ones form a linked list, so
// that releasing one does not allocate.
class PooledThread::Thread {
 public:
  // Null if none is idle and thread creation fails.
  static Thread* AcquireFromPool() {
    // A forked child has none of its parent's threads.
    [[maybe_unused]] static const int atfork_result =
        pthread_atfork(nullptr, nullptr, [] { first_idle_ = nullptr; });
    const std::scoped_lock lock(idle_mutex_);
    if (first_idle_ != nullptr)
      return std::exchange(first_idle_, first_idle_->next_idle_);
    auto thread = std::make_unique<Thread>();
    const bool is_started = StartDetachedThread(
        [](void* self) -> void* { static_cast<Thread*>(self)->RunJobs(); },
        thread.get());
    return is_started ? thread.release() : nullptr;
  }

  void ReturnToPool() {
    const std::scoped_lock lock(idle_mutex_);
    next_idle_ = std::exchange(first_idle_, this);
  }

  void StartJob(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    assert(job_ == nullptr);
    job_ = std::move(job);
    job_changed_.notify_one();
  }

  void WaitForJob() {
    std::unique_lock lock(mutex_);
    job_changed_.wait(lock, [this] { return job_ == nullptr; });
  }

 private:
  [[noreturn]] void RunJobs() {
    std::unique_lock lock(mutex_);
    while (true) {
      job_changed_.wait(lock, [this] { return job_ != nullptr; });
      lock.unlock();
      job_();
      lock.lock();
      job_ = nullptr;
      job_changed_.notify_one();
    }
  }

  static inline std::mutex idle_mutex_;
  static inline Thread* first_idle_ = nullptr;
  Thread* next_idle_ = nullptr;

  std::mutex mutex_;
  std::condition_variable job_changed_;
  std::function<void()> job_;
};

std::optional<PooledThread> PooledThread::Acquire() {
  Thread* const thread = Thread::AcquireFromPool();
  if (thread == nullptr) return std::nullopt;
  return PooledThread(thread);
}

void PooledThread::Start(std::function<void()> job) {
  thread_->StartJob(std::move(job));
}

void PooledThread::Releaser::operator()(Thread* thread) const {
  thread->WaitForJob();
  thread->ReturnToPool();
}

Option MakeThreadsOption(int& thread_count) {
  constexpr int kMaxThreads = 1024;
  return MakeIntegerOption(
             {"threads", "N", "How many threads to use (default: all CPUs)"}, 1,
             kMaxThreads, thread_count)
      .MarkOutputNeutral();
}

int ResolveThreadCount(int requested_count) {
  assert(requested_count >= 0);
  const int max_count =
      requested_count > 0 ? requested_count : tbb::info::default_concurrency();
  return std::clamp<rlim_t>(GetMaxThreadsForMemory(), 1, max_count);
}

absl::Status RunWithThreads(int requested_count,
                            absl::FunctionRef<absl::Status()> work) {
  if (parallel::this_thread_group != nullptr) return CatchExceptions(work);
  if (!HasMemoryToInitializeTbb())
    return absl::ResourceExhaustedError("out of memory");
  return CatchExceptions([&] {
    const int thread_count = ResolveThreadCount(requested_count);
    tbb::task_arena arena(thread_count, /*reserved_for_masters=*/thread_count);
    parallel::ThreadGroup thread_group(thread_count);
    parallel::this_thread_group = &thread_group;
    const absl::Cleanup cleanup = [] { parallel::this_thread_group = nullptr; };
    return arena.execute([&] {
      std::list<ArenaWorker> workers = StartWorkers(arena, thread_count - 1);
      absl::Status status = work();
      // Stop all workers before joining any, so that they exit in parallel.
      for (ArenaWorker& worker : workers) worker.Stop();
      return status;
    });
  });
}

}  // namespace solvemill
