#include "batch/pipeline/task_queue.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <utility>

namespace solvemill {

using State = Task::State;

size_t SlowBatch::FindFirstUnsolvedRow() const {
  assert(std::ranges::is_sorted(rows));
  const auto it = std::ranges::find(
      is_solved, false, [](const auto& flag) { return flag.load(); });
  return it == is_solved.end() ? batch->size() : rows[it - is_solved.begin()];
}

size_t Task::EstimateMemoryBytes() const {
  // About what a batch's instances and lists take.
  constexpr size_t kBatchBytes = 96 << 10;
  size_t bytes = sizeof(Task) + (slow_batch != nullptr ? kBatchBytes : 0);
  if (output != nullptr) bytes += output->bytes();
  // Tasks may share a chunk, so only the last of them counts it.
  if (slice.chunk != nullptr &&
      (unnumbered_chunk != nullptr || slice.end == slice.chunk->size))
    bytes += slice.chunk->memory_bytes;
  return bytes;
}

std::optional<WorkItem> TaskQueue::FindNextWorkItem(bool can_read) {
  using enum WorkItem::Kind;
  if (!tasks_.empty() && tasks_.front().state_ == State::kFinished)
    return WorkItem{kWrite, tasks_.begin()};
  if (next_to_number_ != tasks_.end() &&
      next_to_number_->state_ == State::kScanned &&
      MayBeWritten(next_to_number_))
    return WorkItem{kNumber, next_to_number_};

  std::optional<WorkItem> earliest;
  if (!slow_tasks_.empty()) earliest = {kSolveSlowRows, *slow_tasks_.begin()};
  if (!runnable_tasks_.empty()) {
    const auto task = *runnable_tasks_.begin();
    if ((!earliest || task->key_ < earliest->task->key_) &&
        (HasCapacity() || IsNearFront(task)))
      earliest = {task->state_ == State::kReady ? kRun : kScan, task};
  }
  if (earliest) return MayBeWritten(earliest->task) ? earliest : std::nullopt;
  if (can_read && HasReadCapacity()) return WorkItem{kRead};
  return std::nullopt;
}

bool TaskQueue::HasReadCapacity() const {
  // Allow one chunk when the queue is empty, even if other pipelines have
  // exhausted the memory budget.
  if (tasks_.empty()) return true;
  // Numbering is serial. If it is the bottleneck, reading only grows the queue.
  const bool numbering_is_behind =
      next_to_number_ != tasks_.end() &&
      next_to_number_->state_ == State::kNumbering &&
      bytes_ >= thread_group_.thread_count * (size_t{2} << 20);
  return !numbering_is_behind && HasCapacity();
}

void TaskQueue::PopFront() {
  assert(!tasks_.empty() && tasks_.front().state_ == State::kWriting);
  if (next_to_number_ == tasks_.begin()) ++next_to_number_;
  SetCountedBytes(tasks_.front(), 0);
  tasks_.pop_front();
}

TaskQueue::Iterator TaskQueue::Add(Slice slice, Chunk* unnumbered_chunk) {
  const auto task = Insert(tasks_.end(), {chunk_count_++}, std::move(slice));
  task->unnumbered_chunk = unnumbered_chunk;
  if (unnumbered_chunk != nullptr && next_to_number_ == tasks_.end())
    next_to_number_ = task;
  return task;
}

TaskQueue::Iterator TaskQueue::AddContinuation(
    Iterator task, const std::shared_ptr<Chunk>& continuation) {
  assert(task->unnumbered_chunk != nullptr);
  const auto new_task =
      Insert(std::next(task), {task->key_.chunk, task->key_.continuation + 1},
             {continuation});
  new_task->unnumbered_chunk = continuation.get();
  return new_task;
}

TaskQueue::Iterator TaskQueue::Split(Iterator task, size_t record) {
  assert(task->slice.begin <= record && record < task->slice.end);
  const auto tail =
      Insert(std::next(task),
             {task->key_.chunk, task->key_.continuation, record}, task->slice);
  tail->slice.begin = task->slice.end = record;
  return tail;
}

void TaskQueue::SetState(Iterator task, State state) {
  if (TaskSet* const task_set = FindTaskSet(task->state_))
    task_set->erase(task);
  SetCountedBytes(*task, 0);
  task->state_ = state;
  if (TaskSet* const task_set = FindTaskSet(state)) task_set->insert(task);
  SetCountedBytes(*task, task->EstimateMemoryBytes());
}

void TaskQueue::SetNumbered(Iterator task) {
  assert(task == next_to_number_);
  ++next_to_number_;
  task->slice.end = std::exchange(task->unnumbered_chunk, nullptr)->size;
  SetState(task, State::kReady);
}

void TaskQueue::Fail(Iterator task, const absl::Status& failure) {
  assert(!failure.ok());
  if (task->failure_.ok() || absl::IsCancelled(task->failure_))
    task->failure_ = failure;
  // A cancellation does not block later tasks, one of which may hold the
  // failure that stopped the run.
  if (!absl::IsCancelled(failure) && MayBeWritten(task))
    first_failed_key_ = task->key_;
}

TaskQueue::Iterator TaskQueue::Insert(Iterator position, Task::SortKey key,
                                      Slice slice) {
  const auto task = tasks_.emplace(position);
  task->key_ = key;
  task->slice = std::move(slice);
  return task;
}

void TaskQueue::SetCountedBytes(Task& task, size_t bytes) {
  thread_group_.memory.AddRowBytes(bytes);
  thread_group_.memory.RemoveRowBytes(task.counted_bytes_);
  const size_t delta = bytes - std::exchange(task.counted_bytes_, bytes);
  bytes_ += delta;
  if (task.state_ >= State::kFinished) finished_bytes_ += delta;
}

TaskQueue::TaskSet* TaskQueue::FindTaskSet(State state) {
  if (state == State::kUnscanned || state == State::kReady)
    return &runnable_tasks_;
  return state == State::kSlow ? &slow_tasks_ : nullptr;
}

// No task after one that has failed is ever written.
bool TaskQueue::MayBeWritten(Iterator task) const {
  return !first_failed_key_ || task->key_ <= *first_failed_key_;
}

bool TaskQueue::HasCapacity() const {
  // While a slow row blocks the output, other threads can usefully work far
  // ahead. If writing is the bottleneck, that gains nothing, and evicts the
  // output from the CPU caches before it is written.
  const bool writer_is_behind =
      !tasks_.empty() && tasks_.front().state_ >= State::kFinished;
  return thread_group_.memory.HasRowCapacity() &&
         (!writer_is_behind ||
          finished_bytes_ < thread_group_.thread_count * (size_t{1} << 20));
}

// A task near the front runs even without capacity. Otherwise later tasks that
// have exhausted the budget could starve it.
bool TaskQueue::IsNearFront(Iterator task) const {
  for (int i = 1; i < thread_group_.thread_count && task != tasks_.begin(); ++i)
    --task;
  return task == tasks_.begin();
}

}  // namespace solvemill
