// The Source and the Sink of formats that are streams of bytes. A format
// supplies a RecordSplitter and a Decoder for input, and an Encoding for
// output.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/bytes.h"
#include "batch/core/checksum.h"
#include "batch/core/record_stream.h"
#include "batch/formats/base/format.h"
#include "batch/io/output.h"

namespace solvemill {

// A record's byte range within its chunk.
struct RecordSpan {
  size_t end() const { return begin + size; }

  uint32_t begin;
  uint32_t size;
};

// The bytes that make the next chunk.
struct SplitResult {
  // Covers whole records and their separators. 0 requests more input.
  size_t size = 0;

  // A framing error at `error_offset` bytes after `size`, if any. It is used
  // only if `size` is 0, so the next split must report it again.
  std::string error;
  size_t error_offset = 0;

  // The expected CRC32C of all bytes before this chunk.
  std::optional<uint32_t> checksum_before;
};

// Finds record boundaries. SplitChunk() runs serially, so it should leave as
// much work as possible to Scan().
class RecordSplitter {
 public:
  virtual ~RecordSplitter() = default;

  // `window` starts where the previous chunk ended. If `at_end`, nothing
  // follows it, and the result must have a size or an error unless `window` is
  // empty. May append records to `records`, which is initially empty.
  virtual SplitResult SplitChunk(std::string_view window, bool at_end,
                                 std::vector<RecordSpan>& records) = 0;

  // Adds the records of a chunk's `bytes` that SplitChunk() did not, and
  // returns the number of line ends, if the format has lines. Thread-safe.
  virtual size_t Scan(std::string_view /*bytes*/,
                      std::vector<RecordSpan>& /*records*/) const {
    return 0;
  }

  // Whether a SplitResult may have `checksum_before`.
  virtual bool has_checksums() const { return false; }
};

// A line ends in LF, CRLF or CR.
inline bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

size_t CountLineEnds(std::string_view text);

// Makes each line a record, including its line end, except lines for which
// `is_blank` is true. `is_blank` may be null.
std::unique_ptr<RecordSplitter> MakeLineSplitter(
    bool (*is_blank)(std::string_view line) = nullptr);

class StreamChunk;

// Fills `batch` from the chunk's records, starting at index `first`.
// Thread-safe.
using Decoder = std::function<absl::Status(const StreamChunk& chunk,
                                           size_t first, Batch& batch)>;

// Validates an input's `record_count` after its last record.
using CountCheck = std::function<absl::Status(int64_t record_count)>;

std::unique_ptr<Source> OpenStream(Input input, RecordKind kind,
                                   std::unique_ptr<RecordSplitter> splitter,
                                   Decoder decoder,
                                   CountCheck check_count = nullptr);

// A view of the input's bytes, not a copy. A source's chunks cover every byte.
class StreamChunk final : public Chunk {
 public:
  // The state that the chunks of one input share.
  struct Stream;

  // kPaddingBytes past its end may be read.
  std::string_view record(size_t i) const {
    const RecordSpan span = records_[i];
    return {bytes_.data() + span.begin, span.size};
  }

  std::string_view bytes() const { return bytes_; }
  std::span<const RecordSpan> records() const { return records_; }
  const Position& start() const { return start_; }

  InputMark GetMarkAfter(size_t record) const override;
  void Scan() override;
  absl::Status NumberRecords() override;
  Position Locate(size_t record) const override;
  std::optional<std::string_view> GetRecordText(size_t record) const override;

 private:
  friend class StreamSource;

  absl::Status Decode(size_t first, Batch& batch) const override;
  Position GetPositionAfter(size_t record_count, size_t line_count,
                            size_t byte_count) const;

  std::shared_ptr<Stream> stream_;
  std::shared_ptr<const void> pin_;  // Keeps `bytes_` valid.
  std::shared_ptr<std::vector<RecordSpan>> record_storage_;
  std::span<const RecordSpan> records_;
  std::string_view bytes_;
  SplitResult split_;
  size_t line_count_ = 0;
  Checksum checksum_;
  Checksum checksum_before_;
  Position start_;
};

// An output format whose records are encoded independently and concatenated.
struct Encoding {
  // Appends the rows. Thread-safe.
  std::function<absl::Status(Rows rows, ByteBuffer& out)> encode;

  // The bytes around a large record that do not count toward its size limit.
  size_t framing_bytes = 1;

  // Whether the bytes are added to Output::checksum().
  bool computes_checksum = false;
};

// The sink fails for a record that would be too large to be read back as
// `kind`.
std::unique_ptr<Sink> MakeByteSink(Output& output, RecordKind kind,
                                   Encoding encoding);

// The error for a `row` that would exceed GetMaxRecordBytes(kind) in the
// output.
absl::Status MakeRecordSizeError(const Batch& batch, size_t row,
                                 RecordKind kind);

}  // namespace solvemill
