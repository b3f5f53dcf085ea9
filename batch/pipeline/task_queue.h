// The tasks that the pipeline has read but not yet written, in input order, and
// the scheduling rules for idle workers. The cost of a call does not grow with
// the number of finished tasks queued behind a slow one. Not thread-safe.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/record_stream.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill {

// A batch whose slow rows are being solved. Threads claim them one at a time,
// without a lock.
struct SlowBatch {
  // Returns the batch's size if all its rows are solved.
  size_t FindFirstUnsolvedRow() const;

  const std::shared_ptr<Batch> batch;
  const std::vector<Row> rows;  // The slow rows, in ascending order.

  // Whether each of `rows` is solved, and the index of the next one to claim.
  std::vector<std::atomic<bool>> is_solved =
      std::vector<std::atomic<bool>>(rows.size());
  std::atomic<size_t> next_index = 0;

  int worker_count = 0;  // The workers in SolveSlowRows().
};

// A slice of a chunk in the pipeline. A chunk starts as one task, which is
// split if it exceeds a time slice.
class Task {
 public:
  enum class State {
    kUnscanned,
    kScanned,
    kNumbering,
    kReady,
    kSlow,     // `slow_batch` may have unclaimed rows.
    kRunning,  // Being scanned, solved or encoded.
    kFinished,
    kWriting,
  };

  // The error of the first record that is not in `output`.
  const absl::Status& failure() const { return failure_; }

  Slice slice;
  Chunk* unnumbered_chunk = nullptr;  // `slice.chunk`, until it is numbered.
  std::unique_ptr<SlowBatch> slow_batch;
  std::unique_ptr<Sink::Buffer> output;

 private:
  friend class TaskQueue;

  // The task's position in the input.
  struct SortKey {
    auto operator<=>(const SortKey&) const = default;

    uint64_t chunk = 0;  // The index among the source's chunks.
    uint64_t continuation = 0;
    size_t record = 0;
  };

  size_t EstimateMemoryBytes() const;

  State state_ = State::kRunning;
  SortKey key_;
  absl::Status failure_;
  size_t counted_bytes_ = 0;
};

// The next step for an idle worker.
struct WorkItem {
  enum class Kind { kRead, kScan, kNumber, kRun, kSolveSlowRows, kWrite };

  Kind kind;
  std::list<Task>::iterator task;  // Unset for kRead, which creates a task.
};

class TaskQueue {
 public:
  using Iterator = std::list<Task>::iterator;

  // The tasks count toward the memory budget of `thread_group`.
  explicit TaskQueue(parallel::ThreadGroup& thread_group)
      : thread_group_(thread_group) {}
  TaskQueue(const TaskQueue&) = delete;
  ~TaskQueue() { thread_group_.memory.RemoveRowBytes(bytes_); }

  // Returns the runnable item with the highest priority, if any: serial steps
  // first, then the earliest task, then reading more input.
  std::optional<WorkItem> FindNextWorkItem(bool can_read);

  // Whether memory allows a kRead.
  bool HasReadCapacity() const;

  // Null if the queue is empty.
  Task* front() { return tasks_.empty() ? nullptr : &tasks_.front(); }
  void PopFront();

  // The next three methods return a new task, whose state is kRunning.

  // Appends a task. `unnumbered_chunk` is the slice's chunk, or null.
  Iterator Add(Slice slice, Chunk* unnumbered_chunk);
  // Inserts after `task`, whose chunk is not numbered yet.
  Iterator AddContinuation(Iterator task,
                           const std::shared_ptr<Chunk>& continuation);
  // Moves the records from index `record` on into a new task after `task`.
  Iterator Split(Iterator task, size_t record);

  // Also updates the task's memory accounting.
  void SetState(Iterator task, Task::State state);

  // Makes `task` ready, after a successful kNumber.
  void SetNumbered(Iterator task);

  // Keeps the task's first failure, unless that was a cancellation.
  void Fail(Iterator task, const absl::Status& failure);

 private:
  struct IsEarlier {
    bool operator()(Iterator a, Iterator b) const { return a->key_ < b->key_; }
  };
  using TaskSet = std::set<Iterator, IsEarlier>;

  Iterator Insert(Iterator position, Task::SortKey key, Slice slice);
  void SetCountedBytes(Task& task, size_t bytes);
  TaskSet* FindTaskSet(Task::State state);
  bool MayBeWritten(Iterator task) const;
  bool HasCapacity() const;
  bool IsNearFront(Iterator task) const;

  parallel::ThreadGroup& thread_group_;
  std::list<Task> tasks_;
  uint64_t chunk_count_ = 0;
  size_t bytes_ = 0;
  size_t finished_bytes_ = 0;  // Of the tasks that wait for the writer.

  TaskSet runnable_tasks_;  // Unscanned or ready.
  TaskSet slow_tasks_;
  Iterator next_to_number_ = tasks_.end();
  std::optional<Task::SortKey> first_failed_key_;
};

}  // namespace solvemill
