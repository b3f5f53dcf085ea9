// An atomically published byte output, with optional parallel compression.

#pragma once

#include <atomic>
#include <cassert>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/io/compression.h"
#include "batch/io/output_file.h"

namespace solvemill {

// Encodes segments of an output in parallel, and writes them in order.
// Thread-safe.
class OrderedWriteQueue {
 public:
  using Write = absl::AnyInvocable<absl::Status()>;
  // Runs in parallel; the returned Write runs after those of earlier segments.
  using Encode = absl::AnyInvocable<absl::StatusOr<Write>()>;

  // `encode` runs once `bytes` are reserved from the thread group's budget.
  void Add(Encode encode, size_t bytes = 0);

  // Encodes and writes segments until the queue is empty. After a failure
  // nothing more is written, and every call returns that failure.
  absl::Status Drain();

 private:
  std::mutex queue_mutex_;
  std::deque<std::pair<Encode, size_t>> queue_;
  uint64_t dequeued_count_ = 0;

  std::mutex write_mutex_;
  std::condition_variable write_done_;
  uint64_t written_count_ = 0;
  absl::Status failure_;
  std::atomic<bool> has_failed_ = false;
};

class Output {
 public:
  static absl::StatusOr<Output> Create(const std::string& path,
                                       Compression compression,
                                       const OutputFileOptions& options = {});

  // Appends to `bytes`, which must outlive it. Supports only the write methods.
  static Output CreateInMemory(std::string& bytes);

  absl::Status Write(std::string_view bytes);

  // Also appends `checksum`, which must be that of `bytes`, to checksum().
  absl::Status Write(std::string_view bytes, const Checksum& checksum);

  // Compresses and writes what Write() has buffered. Thread-safe.
  absl::Status WriteBehind();

  // See OutputFile::Seal() and OutputFile::Commit().
  absl::Status Seal();
  absl::Status Commit();

  // Truncates a resumable, uncompressed file to `prefix.length` bytes, and
  // continues writing and checksumming from there.
  absl::Status ContinueAfter(const Checksum& prefix);

  // Covers the bytes that were written with a checksum, before compression.
  const Checksum& checksum() const { return checksum_; }

  OutputFile& file() {
    assert(memory_ == nullptr);
    return *file_;
  }

 private:
  class FrameWriter;

  Output() = default;

  std::string* memory_ = nullptr;
  std::unique_ptr<OutputFile> file_;
  // Null if uncompressed or sealed. A unique_ptr would need the complete type.
  std::shared_ptr<FrameWriter> frames_;
  Checksum checksum_;
};

}  // namespace solvemill
