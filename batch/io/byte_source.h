// Byte streams that are read one block at a time: files, pipes, memory, and
// their decompressed or transcoded contents.

#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/io/file.h"

namespace solvemill {

// `bytes` is valid as long as any copy of `memory` exists. It has kHeadroom
// free bytes before it, and kPaddingBytes after it.
struct Block {
  // A block and its results fit in a core's L2 cache together.
  static constexpr size_t kCapacity = 128 << 10;

  // Space for a partial record carried over from the previous block.
  static constexpr size_t kHeadroom = 16 << 10;

  // Returns kCapacity uninitialized bytes. Thread-safe.
  static Block Allocate();

  std::shared_ptr<void> memory;
  std::span<char> bytes;
};

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Blocks only until at least one byte is available. An empty block marks the
  // end of the stream.
  virtual absl::StatusOr<Block> Next() = 0;

  // ReadAhead() prefetches a block for Next(). These two are thread-safe.
  virtual bool CanReadAhead() const { return false; }
  virtual void ReadAhead() {}

  // Whether Next() would currently block on another process.
  virtual bool WouldWait() const { return false; }

  // The bytes of the underlying file consumed so far, for progress reports.
  virtual uint64_t file_bytes_read() const = 0;
};

struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = 0;
};

// Reads `file` from its current position to its end. It is an error if a
// regular file ends before its initial size. `stop` cancels a wait on a pipe.
std::unique_ptr<ByteSource> ReadWholeFile(File file, std::stop_token stop);

// Reads part of a regular file, without moving its descriptor's offset.
std::unique_ptr<ByteSource> ReadFileRange(File file, ByteRange range);

// `bytes` must outlive the source.
std::unique_ptr<ByteSource> ReadMemory(std::string_view bytes);

std::unique_ptr<ByteSource> ReadString(std::string bytes);

// A contiguous view of the bytes that have been read from a source but not yet
// consumed. They can be pinned, so that records are passed on without a copy.
class InputWindow {
 public:
  explicit InputWindow(std::unique_ptr<ByteSource> source)
      : source_(std::move(source)) {}

  // kPaddingBytes past its end may be read, unless it is empty.
  std::string_view bytes() const { return {begin_, end_}; }

  // Whether the source has nothing after bytes().
  bool at_end() const { return at_end_; }

  // The offset of bytes() in the source.
  uint64_t offset() const { return offset_; }

  // An estimate of the corresponding offset in the underlying file.
  uint64_t file_offset() const;

  // Reads until bytes() is longer or at_end() is true.
  absl::Status Extend();

  // Extends the window only as far as needed to decide.
  absl::StatusOr<bool> StartsWith(std::string_view prefix);

  void Consume(size_t count) {
    assert(count <= bytes().size());
    begin_ += count;
    offset_ += count;
  }

  // The returned pointer keeps the current bytes() valid.
  std::shared_ptr<const void> Pin() const { return memory_; }

  ByteSource& source() const { return *source_; }

 private:
  absl::Status AppendBlock();

  std::unique_ptr<ByteSource> source_;
  std::shared_ptr<void> memory_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;  // How far end_ may move within memory_.
  uint64_t offset_ = 0;
  bool at_end_ = false;
};

absl::StatusOr<bool> HasUtf16ByteOrderMark(InputWindow& window);

// Transcodes `utf16`, which must start with a byte order mark, to UTF-8. `name`
// is the file's name, for errors.
std::unique_ptr<ByteSource> ReadUtf16(InputWindow utf16, std::string name);

}  // namespace solvemill
