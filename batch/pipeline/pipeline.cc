// A worker is a oneTBB task that executes work items from the TaskQueue, and
// exits when there are none. Since no worker blocks waiting for work, an idle
// thread can join a solver's own parallel loops.
//
// All workers may be in a search for minutes, so an extra thread, the ticker,
// wakes every kTickPeriod to write solved rows, report progress, and stop a run
// that has failed.

#include "batch/pipeline/pipeline.h"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/stage_clock.h"
#include "batch/pipeline/task_queue.h"
#include "batch/pipeline/threads.h"
#include "solvers/parallel/thread_group.h"
#include "tbb/task_arena.h"
#include "tbb/task_group.h"

namespace solvemill {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Clock = std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;
using State = Task::State;
using TaskIterator = TaskQueue::Iterator;

// A worker's time slice ends at either of these limits.
constexpr auto kTimeSlice = 20ms;
constexpr size_t kTimeSliceOutputBytes = 256 << 10;

constexpr auto kTickPeriod = 100ms;

// The time allowed for solving and writing the rows that precede a failure.
constexpr auto kGracePeriod = 300ms;

// A worker's progress within one time slice of a task.
struct TimeSlice {
  bool IsExpired() const { return Clock::now() > deadline; }

  Slice remaining;  // The records that are not encoded yet.
  Clock::time_point deadline = Clock::now() + kTimeSlice;

  // The first batch of `remaining`, if its slow rows ended the time slice.
  std::unique_ptr<SlowBatch> slow_batch;

  // The error of a failed batch, which does not identify the failing row.
  absl::Status batch_failure;
};

class Pipeline {
 public:
  Pipeline(const RunOptions& options, const Stages& stages)
      : options_(options),
        stages_(stages),
        stop_source_(stages.stop),
        thread_count_(ResolveThreadCount(options.thread_count)),
        queue_(*parallel::this_thread_group) {}

  absl::Status Run() {
    for (const Slice& slice : stages_.initial_slices)
      queue_.SetState(queue_.Add(slice, nullptr), State::kReady);
    RunWorkersAndTicker();
    if (!first_failure_.ok()) return first_failure_;
    if (failure_time_) return first_detected_failure_;
    if (stop_.stop_requested() || has_gap_) return absl::CancelledError();
    assert(queue_.front() == nullptr);
    RETURN_IF_ERROR(stages_.source.Verify());
    return stages_.sink != nullptr ? stages_.sink->Finish() : absl::OkStatus();
  }

 private:
  // A function that takes a Lock is called with `mutex_` held, and returns with
  // it held. It does its real work inside RunUnlocked().

  // Returns once the last worker has exited. If no ticker thread can be
  // started, the output is the same, but a long search delays nearby rows and
  // failures.
  void RunWorkersAndTicker() {
    std::stop_source workers_done;
    std::optional<PooledThread> ticker = PooledThread::Acquire();
    const absl::Cleanup stop_ticker = [&] { workers_done.request_stop(); };
    if (ticker) ticker->Start([&] { RunTicker(workers_done.get_token()); });
    worker_count_ = 1;
    task_group_.run_and_wait([this] { RunWorker(); });
  }

  void RunWorker() {
    Lock lock(mutex_);
    const absl::Status status = CatchExceptions([&] {
      while (const std::optional<WorkItem> item = FindNextWorkItem())
        ExecuteWorkItem(*item, lock);
      return absl::OkStatus();
    });
    if (!lock.owns_lock()) lock.lock();
    if (!status.ok()) AbortRun(status);
    --worker_count_;
  }

  std::optional<WorkItem> FindNextWorkItem() {
    const bool stopped_by_caller = stop_.stop_requested() && !failure_time_;
    if (is_aborted_ || stopped_by_caller) return std::nullopt;
    const bool can_read = !input_ended_ && !failure_time_ &&
                          (reader_count_ == 0 || stages_.source.CanReadAhead());
    return queue_.FindNextWorkItem(can_read);
  }

  void ExecuteWorkItem(const WorkItem& item, Lock& lock) {
    using enum WorkItem::Kind;
    switch (item.kind) {
      case kRead:
        return ReadChunk(lock);
      case kScan:
        return ScanChunk(item.task, lock);
      case kNumber:
        return NumberChunk(item.task, lock);
      case kRun:
        return RunTask(item.task, lock);
      case kSolveSlowRows:
        return SolveSlowRows(item.task, lock);
      case kWrite:
        return WriteFirstTask(item.task, lock);
    }
  }

  // Runs `work` with `lock` released, timed as `stage`. First it starts another
  // worker, if a thread and a work item are available.
  absl::Status RunUnlocked(Lock& lock, Stage stage,
                           absl::FunctionRef<absl::Status()> work) {
    assert(lock.owns_lock());
    if (worker_count_ < thread_count_ && FindNextWorkItem()) {
      task_group_.run([this] { RunWorker(); });
      ++worker_count_;
    }
    lock.unlock();
    const StageClock::Scope scope(stage);
    // While a thread waits for a solver's parallel loop, oneTBB gives it other
    // tasks. Isolation keeps those from including a second RunWorker().
    absl::Status status =
        tbb::this_task_arena::isolate([&] { return CatchExceptions(work); });
    lock.lock();
    return status;
  }

  // Queues the source's next chunk as a task, and scans it.
  void ReadChunk(Lock& lock) {
    ++reader_count_;
    Lock source_lock(source_mutex_, std::defer_lock);
    absl::Status status = RunUnlocked(lock, Stage::kParallel, [&] {
      stages_.source.ReadAhead();
      source_lock.lock();
      return absl::OkStatus();
    });
    // Earlier readers may have exhausted the memory budget.
    if (status.ok() && !queue_.HasReadCapacity()) {
      --reader_count_;
      return;
    }
    std::shared_ptr<Chunk> chunk;
    if (status.ok() && !input_ended_) {
      status = RunUnlocked(lock, Stage::kRead, [&]() -> absl::Status {
        ASSIGN_OR_RETURN(chunk, stages_.source.NextOrContinuation());
        return absl::OkStatus();
      });
    }
    --reader_count_;
    if (chunk == nullptr) {
      input_ended_ = true;
      if (!status.ok()) FinishTask(queue_.Add({}, nullptr), status);
      return;
    }
    const auto task = queue_.Add({chunk}, chunk.get());
    source_lock.unlock();
    ScanChunk(task, lock);
  }

  void ScanChunk(TaskIterator task, Lock& lock) {
    queue_.SetState(task, State::kRunning);
    std::shared_ptr<Chunk> continuation;
    const absl::Status status = RunUnlocked(lock, Stage::kParallel, [&] {
      task->unnumbered_chunk->Scan();
      continuation = task->unnumbered_chunk->TakeContinuation();
      return absl::OkStatus();
    });
    if (!status.ok()) return FinishTask(task, status);
    if (continuation != nullptr)
      queue_.SetState(queue_.AddContinuation(task, continuation),
                      State::kUnscanned);
    queue_.SetState(task, State::kScanned);
  }

  void NumberChunk(TaskIterator task, Lock& lock) {
    queue_.SetState(task, State::kNumbering);
    const absl::Status status = RunUnlocked(lock, Stage::kNumber, [&] {
      return stages_.source.NumberRecords(*task->unnumbered_chunk);
    });
    status.ok() ? queue_.SetNumbered(task) : FinishTask(task, status);
  }

  // Runs `task` for one time slice. Its remaining records become new tasks.
  void RunTask(TaskIterator task, Lock& lock) {
    queue_.SetState(task, State::kRunning);
    TimeSlice time_slice = {.remaining = task->slice};
    const absl::Status status = RunUnlocked(lock, Stage::kParallel, [&] {
      return SolveAndEncode(time_slice, task->output);
    });
    if (status.ok() && time_slice.remaining.size() > 0) {
      // The failing row is in `remaining`, possibly after hours of slow rows.
      StartGracePeriod(time_slice.batch_failure);
      QueueRemaining(task, std::move(time_slice));
    }
    FinishTask(task, status);
  }

  // Processes batches until no record remains, a batch has slow rows, or the
  // time slice reaches its time or output limit.
  absl::Status SolveAndEncode(TimeSlice& time_slice,
                              std::unique_ptr<Sink::Buffer>& output) {
    std::shared_ptr<Batch> batch = batches_.Acquire();
    while (time_slice.remaining.size() > 0) {
      ASSIGN_OR_RETURN(std::vector<Row> slow_rows,
                       FillNextBatch(time_slice, *batch));
      if (!slow_rows.empty()) {
        time_slice.slow_batch =
            std::make_unique<SlowBatch>(std::move(batch), std::move(slow_rows));
        break;
      }
      RETURN_IF_ERROR(Encode(Rows(*batch), output));
      time_slice.remaining.begin += batch->size();
      if (time_slice.IsExpired()) break;
      if (output != nullptr && output->bytes() > kTimeSliceOutputBytes) break;
    }
    return output != nullptr ? output->Seal() : absl::OkStatus();
  }

  // After a batch has failed, fills one row at a time, so that the first
  // failing row is found and the rows before it are written.
  absl::StatusOr<std::vector<Row>> FillNextBatch(TimeSlice& time_slice,
                                                 Batch& batch) const {
    if (time_slice.batch_failure.ok()) {
      absl::StatusOr<std::vector<Row>> slow_rows =
          FillBatch(time_slice.remaining, kBatchRows, batch);
      if (slow_rows.ok()) return slow_rows;
      time_slice.batch_failure = slow_rows.status();
    }
    return FillBatch(time_slice.remaining, 1, batch);
  }

  // Splits `time_slice.remaining` off the end of `task`, as one or two tasks.
  void QueueRemaining(TaskIterator task, TimeSlice time_slice) {
    const Slice& remaining = time_slice.remaining;
    const auto tail = queue_.Split(task, remaining.begin);
    size_t size = remaining.size();
    if (time_slice.slow_batch != nullptr) {
      size = time_slice.slow_batch->batch->size();  // It becomes its own task.
    } else if (time_slice.IsExpired() && size > kBatchRows) {
      // The chunk is slow. Halving it after each time slice doubles the number
      // of threads that can work on it.
      size /= 2;
    }
    if (size < remaining.size())
      queue_.SetState(queue_.Split(tail, remaining.begin + size),
                      State::kReady);
    tail->slow_batch = std::move(time_slice.slow_batch);
    queue_.SetState(tail,
                    tail->slow_batch != nullptr ? State::kSlow : State::kReady);
  }

  // Decodes the first records of `slice` into `batch`, at most `max_rows` of
  // them. Solves the fast rows, and returns the slow ones.
  absl::StatusOr<std::vector<Row>> FillBatch(const Slice& slice,
                                             size_t max_rows,
                                             Batch& batch) const {
    RETURN_IF_ERROR(slice.chunk->Read(slice.begin,
                                      std::min(max_rows, slice.size()), batch));
    if (stages_.prepare) stages_.prepare(batch);
    std::vector<Row> slow_rows;
    if (stages_.engine != nullptr) {
      ASSIGN_OR_RETURN(slow_rows, stages_.engine->SolveFastRows(batch, stop_));
    }
    if (stages_.verify) RETURN_IF_ERROR(stages_.verify(batch));
    return slow_rows;
  }

  absl::Status Encode(Rows rows, std::unique_ptr<Sink::Buffer>& output) const {
    if (stages_.summary_builder != nullptr)
      RETURN_IF_ERROR(stages_.summary_builder->Add(rows));
    if (stages_.sink == nullptr) return absl::OkStatus();
    if (output == nullptr) output = stages_.sink->NewBuffer();
    return output->Add(rows);
  }

  // The rows of `batch` that hold the records of `slice`.
  static Rows GetSliceRows(const Slice& slice, const Batch& batch) {
    assert(slice.begin >= batch.first_record() &&
           slice.end <= batch.first_record() + batch.size());
    return {batch, slice.begin - batch.first_record(),
            slice.end - batch.first_record()};
  }

  // Solves the slow rows of `task`, concurrently with other workers, until all
  // are claimed. The last worker to finish encodes the batch.
  void SolveSlowRows(TaskIterator task, Lock& lock) {
    SlowBatch& slow_batch = *task->slow_batch;
    ++slow_batch.worker_count;
    const absl::Status status = RunUnlocked(lock, Stage::kParallel, [&] {
      const absl::Cleanup close_batch = [&] {
        slow_batch.next_index = slow_batch.rows.size();
      };
      for (size_t i; (i = slow_batch.next_index++) < slow_batch.rows.size();) {
        RETURN_IF_ERROR(stages_.engine->SolveSlowRow(
            *slow_batch.batch, slow_batch.rows[i], stop_));
        slow_batch.is_solved[i] = true;
      }
      return absl::OkStatus();
    });
    queue_.SetState(task, State::kRunning);
    RecordFailure(task, status);
    if (--slow_batch.worker_count > 0) return;

    // The ticker may already have written some rows and removed them from
    // `task->slice`. Once `task->slow_batch` is null, it ignores the task.
    const std::unique_ptr<SlowBatch> owner = std::move(task->slow_batch);
    if (!task->failure().ok()) return FinishTask(task, task->failure());
    FinishTask(
        task, RunUnlocked(lock, Stage::kParallel, [&] {
          RETURN_IF_ERROR(Encode(GetSliceRows(task->slice, *slow_batch.batch),
                                 task->output));
          return task->output != nullptr ? task->output->Seal()
                                         : absl::OkStatus();
        }));
  }

  void WriteFirstTask(TaskIterator task, Lock& lock) {
    queue_.SetState(task, State::kWriting);
    AbortRunIfFailed(RunUnlocked(lock, Stage::kFlush, [&] {
      const Lock sink_lock(sink_mutex_);
      return Write(sink_lock, task->slice, task->output.get(), task->failure());
    }));
    // Moved out, so that they are freed with the lock released.
    Slice slice = std::move(task->slice);
    std::unique_ptr<Sink::Buffer> output = std::move(task->output);
    queue_.PopFront();
    if (is_aborted_) return;
    AbortRunIfFailed(RunUnlocked(lock, Stage::kParallel, [&] {
      output = nullptr;
      slice = {};
      return stages_.sink != nullptr ? stages_.sink->WriteBehind()
                                     : absl::OkStatus();
    }));
  }

  // Flushes `output`, which holds the rows of `slice`. If `failure` is not OK,
  // it holds only those before the row that failed; `failure` is then returned,
  // unless the flush itself fails.
  absl::Status Write([[maybe_unused]] const Lock& sink_lock, const Slice& slice,
                     Sink::Buffer* output, const absl::Status& failure) {
    assert(sink_lock.mutex() == &sink_mutex_ && sink_lock.owns_lock());
    if (has_gap_ || is_aborted_) return failure;
    has_gap_ = true;  // Stays true if the next three lines return or throw.
    if (output != nullptr) RETURN_IF_ERROR(output->Flush());
    RETURN_IF_ERROR(failure);
    if (stages_.on_written) RETURN_IF_ERROR(stages_.on_written(slice));
    has_gap_ = false;
    AddProgress(slice);
    return absl::OkStatus();
  }

  void AddProgress(const Slice& slice) {
    const Chunk& chunk = *slice.chunk;
    progress_.record_count += slice.size();
    if (const uint64_t total =
            stages_.source.total_progress_bytes().value_or(0);
        total > 0) {
      const double fraction =
          chunk.size == 0 ? 1 : static_cast<double>(slice.end) / chunk.size;
      progress_.fraction = std::min(
          1.0,
          (chunk.progress_offset + fraction * chunk.progress_bytes) / total);
    }
    if (options_.on_progress) options_.on_progress(progress_);
  }

  void RunTicker(const std::stop_token& done) {
    Lock lock(mutex_);
    while (!tick_condition_.wait_for(lock, done, kTickPeriod,
                                     [&] { return done.stop_requested(); })) {
      if (failure_time_ && Clock::now() > *failure_time_ + kGracePeriod)
        stop_source_.request_stop();
      lock.unlock();
      const absl::Status status =
          CatchExceptions([this] { return WriteSolvedRows(); });
      lock.lock();
      AbortRunIfFailed(status);
    }
  }

  // If the first task is a slow batch, writes the rows that come before its
  // first unsolved one. Then reports progress.
  absl::Status WriteSolvedRows() {
    // A worker that holds the lock may be blocked on a full pipe. The ticker
    // must not wait for it, or it could not stop a run that has failed.
    const Lock sink_lock(sink_mutex_, std::try_to_lock);
    if (!sink_lock.owns_lock() || is_aborted_) return absl::OkStatus();
    Slice solved_slice;
    std::shared_ptr<const Batch> batch;
    if (const Lock lock(mutex_);
        queue_.front() != nullptr && queue_.front()->slow_batch != nullptr) {
      Task& task = *queue_.front();
      batch = task.slow_batch->batch;
      solved_slice = task.slice;
      solved_slice.end = task.slice.begin =
          batch->first_record() + task.slow_batch->FindFirstUnsolvedRow();
    }
    if (solved_slice.size() > 0) {
      std::unique_ptr<Sink::Buffer> output;
      const absl::Status status = CatchExceptions(
          [&] { return Encode(GetSliceRows(solved_slice, *batch), output); });
      RETURN_IF_ERROR(Write(sink_lock, solved_slice, output.get(), status));
      if (stages_.sink != nullptr) RETURN_IF_ERROR(stages_.sink->WriteBehind());
    }
    if (options_.on_progress) options_.on_progress(progress_);
    return stages_.on_tick ? stages_.on_tick() : absl::OkStatus();
  }

  // The functions below are called with `mutex_` held.

  void FinishTask(TaskIterator task, const absl::Status& status) {
    queue_.SetState(task, State::kFinished);
    RecordFailure(task, status);
  }

  // A task's failure ends the run only when the task reaches the front of the
  // queue, since an earlier task may still fail.
  void RecordFailure(TaskIterator task, const absl::Status& status) {
    if (status.ok()) return;
    queue_.Fail(task, status);
    StartGracePeriod(status);
  }

  // Does nothing unless `status` is the first failure to be found.
  void StartGracePeriod(const absl::Status& status) {
    if (status.ok() || absl::IsCancelled(status) || failure_time_) return;
    failure_time_ = Clock::now();
    first_detected_failure_ = status;
  }

  // Tasks are written in order, so a failure during writing is the first in the
  // input, and aborts the run immediately.
  void AbortRunIfFailed(const absl::Status& status) {
    if (!status.ok() && !absl::IsCancelled(status)) AbortRun(status);
  }

  void AbortRun(const absl::Status& failure) {
    first_failure_.Update(failure);
    is_aborted_ = true;
    stop_source_.request_stop();
  }

  const RunOptions& options_;
  const Stages& stages_;
  std::stop_source stop_source_;
  const std::stop_token stop_ = stop_source_.get_token();
  const int thread_count_;
  Pool<Batch> batches_;
  tbb::task_group task_group_;
  std::atomic<bool> is_aborted_ = false;  // Set by AbortRun().

  // Lock order: `source_mutex_` or `sink_mutex_`, then `mutex_`.

  // Held from Source::Next() until the chunk is queued, so that chunks are
  // queued in order.
  std::mutex source_mutex_;

  // Guards the sink's flushes, `progress_` and `has_gap_`.
  std::mutex sink_mutex_;
  Progress progress_;
  // Some rows were not written, so no later ones may be.
  bool has_gap_ = false;

  // Guards all the members below.
  std::mutex mutex_;
  std::condition_variable_any tick_condition_;
  TaskQueue queue_;
  int worker_count_ = 0;
  int reader_count_ = 0;
  bool input_ended_ = false;

  // The failure that was found first, and when. It is reported only if the
  // grace period ends before the rows ahead of it are written.
  absl::Status first_detected_failure_;
  std::optional<Clock::time_point> failure_time_;

  // The failure that comes first in the input.
  absl::Status first_failure_;
};

}  // namespace

absl::Status RunPipeline(const RunOptions& options, const Stages& stages) {
  return RunWithThreads(options.thread_count,
                        [&] { return Pipeline(options, stages).Run(); });
}

}  // namespace solvemill
