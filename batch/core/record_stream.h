// The interfaces of record streams. A Source produces chunks in order, and any
// thread can decode a Chunk into batches. Threads encode rows into their own
// buffers, which are flushed to a Sink in input order.

#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/checksum.h"
#include "batch/core/errors.h"

namespace solvemill {

// Identifies a prefix of an input, so that a later run can verify that it has
// read the same bytes.
struct InputMark {
  bool operator==(const InputMark&) const = default;

  size_t input_index = 0;  // Among the run's inputs.
  Checksum checksum;
};

// Consecutive undecoded records. Scan() and then NumberRecords() are called
// once, each by one thread; afterward Read() is thread-safe.
class Chunk {
 public:
  virtual ~Chunk() = default;

  // Does the work that depends on no other chunk, such as finding line ends or
  // computing a checksum. It runs concurrently with other chunks' scans.
  virtual void Scan() {}

  // Called after Scan(). Returns the chunk that follows this one and precedes
  // the source's next, or null. This lets sequential streams, such as Parquet
  // row groups, be read in parallel with each other.
  virtual std::shared_ptr<Chunk> TakeContinuation() { return nullptr; }

  // Does the work that depends on earlier chunks, such as counting lines. It
  // runs in input order, with `first_index` set, and finalizes `size`.
  virtual absl::Status NumberRecords() { return absl::OkStatus(); }

  // Decodes `count` records, starting at index `first`, into `batch`. An error
  // stops the run; an invalid record is only rejected in the batch.
  absl::Status Read(size_t first, size_t count, Batch& batch) const;

  // The position of `record`, and its text if the input is a text format.
  virtual Position Locate(size_t /*record*/) const { return {}; }
  virtual std::optional<std::string_view> GetRecordText(
      size_t /*record*/) const {
    return std::nullopt;
  }

  absl::Status MakeError(size_t record, std::string_view reason) const {
    return Locate(record).MakeError(reason);
  }

  // Returns the mark for the input up to the end of `record`. Its checksum is
  // empty unless the source was opened with checksums enabled.
  virtual InputMark GetMarkAfter(size_t /*record*/) const {
    return {input_index};
  }

  size_t input_index = 0;   // Among the run's inputs.
  size_t size = 0;          // The record count, which may be 0.
  int64_t first_index = 0;  // Of its first record, across all inputs.
  size_t memory_bytes = 0;  // An estimate of the memory it retains.

  // This chunk's share of Source::total_progress_bytes(), and the sum of the
  // shares of earlier chunks.
  uint64_t progress_bytes = 0;
  uint64_t progress_offset = 0;

 private:
  // Fills the rows of `batch`, which has just been reset.
  virtual absl::Status Decode(size_t first, Batch& batch) const = 0;
};

// The records [begin, end) of a chunk.
struct Slice {
  size_t size() const { return end - begin; }

  std::shared_ptr<const Chunk> chunk;
  size_t begin = 0;
  size_t end = 0;
};

class Source {
 public:
  explicit Source(int64_t first_index = 0) : next_index_(first_index) {}
  virtual ~Source() = default;

  // The next chunk, not yet scanned, or null at the end. One thread at a time.
  // A wait for input ends with absl::CancelledError when the run is stopped.
  virtual absl::StatusOr<std::shared_ptr<Chunk>> Next() = 0;

  // Numbers a scanned chunk. Must be called for each chunk, in order.
  absl::Status NumberRecords(Chunk& chunk);

  // Combines Next(), Scan() and NumberRecords(), for use without a pipeline.
  absl::StatusOr<std::shared_ptr<const Chunk>> NextNumberedChunk();

  // Returns the pending continuation of the chunk that NextNumberedChunk() last
  // returned, if any, and otherwise Next().
  absl::StatusOr<std::shared_ptr<Chunk>> NextOrContinuation();

  // ReadAhead() prefetches for a later Next(), so that threads can read in
  // parallel. These two are thread-safe and never block on another process.
  virtual bool CanReadAhead() const { return false; }
  virtual void ReadAhead() {}

  // Called once all records are decoded, for checks that need all of them.
  virtual absl::Status Verify() const { return absl::OkStatus(); }

  // The sum of all chunks' `progress_bytes`, if it is known in advance.
  virtual std::optional<uint64_t> total_progress_bytes() const {
    return std::nullopt;
  }

 private:
  int64_t next_index_;
  uint64_t progress_bytes_ = 0;
  std::shared_ptr<Chunk> continuation_;
};

class Sink {
 public:
  // Collects consecutive rows. One thread uses it at a time.
  class Buffer {
   public:
    virtual ~Buffer() = default;

    // Retains no view of `rows`, but their chunk lives until the flush. After
    // an error the buffer is still flushed, and an error from that flush takes
    // precedence.
    virtual absl::Status Add(Rows rows) = 0;

    // Optionally called after the last Add(), to do part of the flush's work in
    // parallel with other buffers.
    virtual absl::Status Seal() { return absl::OkStatus(); }

    // Writes the rows to the sink. Called once, after all earlier buffers.
    virtual absl::Status Flush() = 0;

    // The memory used by the rows.
    virtual size_t bytes() const = 0;
  };

  virtual ~Sink() = default;

  // Thread-safe. The buffer must not outlive the sink.
  virtual std::unique_ptr<Buffer> NewBuffer() = 0;

  // Does the work that flushes have deferred, such as compression. It is called
  // after each flush, possibly concurrently with itself and later flushes.
  virtual absl::Status WriteBehind() { return absl::OkStatus(); }

  // Writes the trailer, if any. Called once, if all buffers were flushed.
  virtual absl::Status Finish() { return absl::OkStatus(); }
};

// Reads a Source one batch at a time, for work that needs every record in
// order. Idle threads of the caller's thread group help to read and decode.
class BatchReader {
 public:
  // `source` must outlive the reader, which may read ahead.
  explicit BatchReader(Source& source) : source_(source) {}

  // Returns the next nonempty batch, valid until the next call, or null at the
  // end of the input.
  absl::StatusOr<Batch*> Next();

  // The records of the batch that Next() last returned.
  const Slice& slice() const { return batches_[next_batch_ - 1].slice; }

 private:
  struct DecodedBatch {
    Slice slice;
    std::unique_ptr<Batch> batch = std::make_unique<Batch>();
    absl::Status status;
  };

  struct PendingChunk {
    std::shared_ptr<Chunk> chunk;
    bool is_scanned = false;
  };

  void DecodeAhead();
  bool NumberNextChunk(bool may_read);
  void ScanAhead();

  Source& source_;
  // OK or an error, once the input has ended. Returned after the last record.
  std::optional<absl::Status> end_status_;

  // Records pass through the next three members in order.
  std::list<PendingChunk> pending_chunks_;
  Slice current_slice_;
  std::vector<DecodedBatch> batches_;
  size_t next_batch_ = 0;
  size_t batch_count_ = 0;  // The number of `batches_` in use.
};

}  // namespace solvemill
