#include "batch/core/record_stream.h"

#include <algorithm>
#include <cassert>
#include <iterator>
#include <utility>

#include "absl/functional/function_ref.h"
#include "batch/core/stage_clock.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill {
namespace {

size_t GetThreadCount() {
  return parallel::this_thread_group != nullptr
             ? parallel::this_thread_group->thread_count
             : 1;
}

void RunInParallel(size_t count, absl::FunctionRef<void(int64_t)> task) {
  const StageClock::Scope scope(Stage::kParallel);
  parallel::ForEach(count, {}, task).IgnoreError();
}

}  // namespace

absl::Status Chunk::Read(size_t first, size_t count, Batch& batch) const {
  assert(first + count <= size);
  batch.Reset(count, first_index + first);
  batch.SetOrigin(*this, first);
  return count > 0 ? Decode(first, batch) : absl::OkStatus();
}

absl::Status Source::NumberRecords(Chunk& chunk) {
  chunk.first_index = next_index_;
  chunk.progress_offset = progress_bytes_;
  RETURN_IF_ERROR(chunk.NumberRecords());
  next_index_ += chunk.size;
  progress_bytes_ += chunk.progress_bytes;
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Chunk>> Source::NextNumberedChunk() {
  ASSIGN_OR_RETURN(std::shared_ptr<Chunk> chunk, NextOrContinuation());
  if (chunk == nullptr) return nullptr;
  chunk->Scan();
  continuation_ = chunk->TakeContinuation();
  RETURN_IF_ERROR(NumberRecords(*chunk));
  return chunk;
}

absl::StatusOr<std::shared_ptr<Chunk>> Source::NextOrContinuation() {
  return continuation_ != nullptr ? std::move(continuation_) : Next();
}

absl::StatusOr<Batch*> BatchReader::Next() {
  if (next_batch_ == batch_count_) DecodeAhead();
  if (batch_count_ == 0) {
    RETURN_IF_ERROR(*end_status_);
    RETURN_IF_ERROR(source_.Verify());
    return nullptr;
  }
  const DecodedBatch& entry = batches_[next_batch_++];
  RETURN_IF_ERROR(entry.status);
  return entry.batch.get();
}

void BatchReader::DecodeAhead() {
  // A single thread decodes one batch, and uses it while it is in the cache.
  const size_t max_batches = GetThreadCount() == 1 ? 1 : 8 * GetThreadCount();
  for (DecodedBatch& entry : batches_) entry.slice = {};
  for (next_batch_ = batch_count_ = 0; batch_count_ < max_batches;) {
    if (current_slice_.size() == 0) {
      // Do not block on a pipe while some records are available.
      if (!NumberNextChunk(/*may_read=*/batch_count_ == 0)) break;
      continue;
    }
    if (batch_count_ == batches_.size()) batches_.emplace_back();
    Slice& slice = batches_[batch_count_++].slice = current_slice_;
    current_slice_.begin = slice.end =
        std::min(slice.begin + kBatchRows, slice.end);
  }
  RunInParallel(batch_count_, [this](size_t i) {
    auto& [slice, batch, status] = batches_[i];
    status = slice.chunk->Read(slice.begin, slice.size(), *batch);
  });
}

bool BatchReader::NumberNextChunk(bool may_read) {
  current_slice_ = {};
  const auto has_scanned_chunk = [this] {
    return !pending_chunks_.empty() && pending_chunks_.front().is_scanned;
  };
  if (!has_scanned_chunk() && may_read) ScanAhead();
  if (!has_scanned_chunk()) return false;
  const std::shared_ptr<Chunk> chunk = std::move(pending_chunks_.front().chunk);
  pending_chunks_.pop_front();
  if (const absl::Status status = source_.NumberRecords(*chunk); !status.ok()) {
    end_status_ = status;
    pending_chunks_.clear();
    return false;
  }
  current_slice_ = {chunk, 0, chunk->size};
  return true;
}

// Scans up to one chunk per thread, continuations first, within the memory
// limit and without blocking on a pipe for more than one chunk.
void BatchReader::ScanAhead() {
  std::vector<std::list<PendingChunk>::iterator> scan_list;
  size_t bytes = 0;
  for (auto it = pending_chunks_.begin(); it != pending_chunks_.end(); ++it) {
    if (!it->is_scanned) scan_list.push_back(it);
    bytes += it->chunk->memory_bytes;
  }
  const size_t max_bytes = GetThreadCount() * (16 << 20);
  const size_t max_chunks = bytes < max_bytes ? GetThreadCount() : 1;
  scan_list.resize(std::min(scan_list.size(), max_chunks));
  const bool may_read_ahead = source_.CanReadAhead();
  if (may_read_ahead)
    RunInParallel(max_chunks - scan_list.size(),
                  [this](size_t) { source_.ReadAhead(); });
  while (scan_list.size() < (may_read_ahead ? max_chunks : 1) && !end_status_) {
    absl::StatusOr<std::shared_ptr<Chunk>> chunk = source_.NextOrContinuation();
    if (chunk.ok() && *chunk != nullptr) {
      bytes += (*chunk)->memory_bytes;
      scan_list.push_back(
          pending_chunks_.insert(pending_chunks_.end(), {*std::move(chunk)}));
      if (bytes >= max_bytes) break;
    } else {
      end_status_ = chunk.status();
    }
  }
  const auto scan = [&](size_t i) { scan_list[i]->chunk->Scan(); };
  may_read_ahead || scan_list.size() != 1
      ? RunInParallel(scan_list.size(), scan)
      : scan(0);
  for (const auto it : scan_list) {
    it->is_scanned = true;
    if (std::shared_ptr<Chunk> continuation = it->chunk->TakeContinuation())
      pending_chunks_.insert(std::next(it), {std::move(continuation)});
  }
}

}  // namespace solvemill
