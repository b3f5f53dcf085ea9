#include "batch/formats/base/stream.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/formats/rows/read_rows.h"

namespace solvemill {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

// Returns the index after the last `c` in `text`, or 0 if there is none.
size_t FindEndOfLast(char c, std::string_view text) {
  const void* const found =
      text.empty() ? nullptr : memrchr(text.data(), c, text.size());
  return found == nullptr ? 0
                          : static_cast<const char*>(found) + 1 - text.data();
}

class LineSplitter final : public RecordSplitter {
 public:
  explicit LineSplitter(bool (*is_blank)(std::string_view))
      : is_blank_(is_blank) {}

  // Looks only for the last line end.
  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>&) override {
    if (at_end) return {window.size()};
    // A CR at the end of the window may be the start of a CRLF.
    if (window.ends_with('\r')) window.remove_suffix(1);
    const size_t size = FindEndOfLast('\n', window);
    return {size + FindEndOfLast('\r', window.substr(size))};
  }

  size_t Scan(std::string_view text,
              std::vector<RecordSpan>& records) const override {
    // `next_lf` and `next_cr` are updated only when `begin` passes them, so a
    // line end that the file does not use costs one scan.
    size_t next_lf = text.find('\n');
    size_t next_cr = text.find('\r');
    size_t line_end_count = 0;
    for (size_t begin = 0; begin < text.size();) {
      if (next_lf < begin) next_lf = text.find('\n', begin);
      if (next_cr < begin) next_cr = text.find('\r', begin);
      const size_t last =
          next_cr < next_lf && next_cr + 1 != next_lf ? next_cr : next_lf;
      const std::string_view line =
          text.substr(begin, last == kNotFound ? kNotFound : last + 1 - begin);
      if (is_blank_ == nullptr || !is_blank_(line))
        records.emplace_back(begin, line.size());
      begin += line.size();
      line_end_count += last != kNotFound;
    }
    return line_end_count;
  }

 private:
  bool (*is_blank_)(std::string_view);
};

// Adds the steps that all formats share after `decoder`.
Decoder ApplyPlan(Decoder decoder, std::shared_ptr<const InputPlan> plan) {
  // A format with columns reads the partition keys together with those.
  std::optional<Header> keys;
  if (plan->schema().layout >= InputSchema::Layout::kMessages &&
      !plan->schema().columns().empty())
    keys = *plan->Match({});
  return [plan = std::move(plan), keys, decoder = std::move(decoder)](
             const StreamChunk& chunk, size_t first, Batch& batch) {
    RETURN_IF_ERROR(decoder(chunk, first, batch));
    if (keys) RETURN_IF_ERROR(ReadPartitionKeys(*plan, *keys, batch));
    ApplyBoardShape(*plan, batch);
    return absl::OkStatus();
  };
}

class ByteSink final : public Sink {
 public:
  ByteSink(Output& output, RecordKind kind, Encoding encoding)
      : output_(output), kind_(kind), encoding_(std::move(encoding)) {}

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<EncodedBuffer>(*this);
  }

  absl::Status WriteBehind() override { return output_.WriteBehind(); }

 private:
  class EncodedBuffer final : public Buffer {
   public:
    explicit EncodedBuffer(ByteSink& sink)
        : sink_(sink), bytes_(sink.buffer_pool_.Acquire()) {
      bytes_->Clear();
    }

    absl::Status Add(Rows rows) override {
      RETURN_IF_ERROR(sink_.encoding_.encode(rows, *bytes_));
      RETURN_IF_ERROR(sink_.CheckSizes(rows, bytes_->size() - valid_bytes_));
      valid_bytes_ = bytes_->size();
      // Checksum the bytes while they are in the L1 cache, but not in small
      // segments, which are slow.
      constexpr size_t kMinChecksumBytes = 16 << 10;
      if (sink_.encoding_.computes_checksum &&
          valid_bytes_ - checksum_.length >= kMinChecksumBytes)
        UpdateChecksum();
      return absl::OkStatus();
    }

    absl::Status Flush() override {
      const std::string_view bytes = bytes_->view().substr(0, valid_bytes_);
      if (!sink_.encoding_.computes_checksum) return sink_.output_.Write(bytes);
      UpdateChecksum();
      return sink_.output_.Write(bytes, checksum_);
    }

    size_t bytes() const override { return bytes_->size(); }

   private:
    void UpdateChecksum() {
      checksum_.Append(bytes_->view().substr(checksum_.length,
                                             valid_bytes_ - checksum_.length));
    }

    ByteSink& sink_;
    std::shared_ptr<ByteBuffer> bytes_;
    Checksum checksum_;
    size_t valid_bytes_ = 0;  // Of the rows that were added without a failure.
  };

  // Fails if one of `rows`, whose total size is `byte_count`, is too large.
  absl::Status CheckSizes(Rows rows, size_t byte_count) const {
    const size_t limit = GetMaxRecordBytes(kind_) + encoding_.framing_bytes;
    for (size_t row = rows.begin; row < rows.end && byte_count > limit; ++row) {
      ByteBuffer row_bytes;
      RETURN_IF_ERROR(encoding_.encode({rows.batch, row, row + 1}, row_bytes));
      if (row_bytes.size() > limit)
        return MakeRecordSizeError(rows.batch, row, kind_);
    }
    return absl::OkStatus();
  }

  Output& output_;
  RecordKind kind_;
  Encoding encoding_;
  Pool<ByteBuffer> buffer_pool_;
};

}  // namespace

size_t CountLineEnds(std::string_view text) {
  if (text.empty()) return 0;
  const auto ends_line = [text](size_t i) -> uint8_t {
    return (text[i] == '\n') | ((text[i] == '\r') & (text[i + 1] != '\n'));
  };
  size_t count = IsLineEnd(text.back());
  // The compiler vectorizes a fixed-length loop that sums bytes.
  constexpr size_t kBlockBytes = 128;
  size_t offset = 0;
  for (; offset + kBlockBytes < text.size(); offset += kBlockBytes) {
    uint8_t sum = 0;
    for (size_t i = 0; i < kBlockBytes; ++i) sum += ends_line(offset + i);
    count += sum;
  }
  for (; offset + 1 < text.size(); ++offset) count += ends_line(offset);
  return count;
}

std::unique_ptr<RecordSplitter> MakeLineSplitter(
    bool (*is_blank)(std::string_view line)) {
  return std::make_unique<LineSplitter>(is_blank);
}

struct StreamChunk::Stream {
  std::unique_ptr<RecordSplitter> splitter;
  Decoder decoder;
  size_t input_index;
  size_t max_record_bytes;
  bool computes_checksum;
  bool is_text;
  CountCheck check_count;
  int64_t first_record;

  // At the end of the last numbered chunk.
  Position position;
  Checksum checksum;
};

class StreamSource final : public Source {
 public:
  StreamSource(InputWindow window, StreamChunk::Stream stream)
      : window_(std::move(window)),
        stream_(std::make_shared<StreamChunk::Stream>(std::move(stream))) {}

  // A framing error becomes a chunk that fails in NumberRecords(), since its
  // line number is unknown until then. With `check_count`, the end of the input
  // becomes a chunk too.
  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    if (is_last_) return nullptr;
    auto chunk = std::make_shared<StreamChunk>();
    chunk->record_storage_ = record_storage_.Acquire();
    ASSIGN_OR_RETURN(chunk->split_, FindNextSplit(*chunk->record_storage_));
    const SplitResult& split = chunk->split_;
    if (split.size == 0 && split.error.empty() && !stream_->check_count)
      return nullptr;
    is_last_ = split.size == 0;

    chunk->stream_ = stream_;
    chunk->input_index = stream_->input_index;
    chunk->pin_ = window_.Pin();
    chunk->bytes_ =
        window_.bytes().substr(0, is_last_ ? split.error_offset : split.size);
    chunk->memory_bytes =
        std::max(split.size, Block::kCapacity) +
        chunk->record_storage_->capacity() * sizeof(RecordSpan);
    window_.Consume(split.size);
    const uint64_t previous_bytes = progress_bytes_;
    progress_bytes_ = std::max(progress_bytes_, window_.file_offset());
    chunk->progress_bytes = progress_bytes_ - previous_bytes;
    return chunk;
  }

  bool CanReadAhead() const override { return window_.source().CanReadAhead(); }
  void ReadAhead() override { window_.source().ReadAhead(); }

 private:
  absl::StatusOr<SplitResult> FindNextSplit(std::vector<RecordSpan>& records) {
    // Allows for the header or line end of a record of the maximum size.
    constexpr size_t kFramingBytes = 16;
    while (true) {
      records.clear();
      const std::string_view bytes = window_.bytes();
      SplitResult split =
          stream_->splitter->SplitChunk(bytes, window_.at_end(), records);
      assert(split.size + split.error_offset <= bytes.size());
      if (split.size > 0 || !split.error.empty()) return split;
      assert(!window_.at_end() || bytes.empty());
      if (window_.at_end()) return split;
      if (bytes.size() > stream_->max_record_bytes + kFramingBytes)
        return SplitResult{
            .error = "it is " + FormatLimitExceeded(stream_->max_record_bytes)};
      RETURN_IF_ERROR(window_.Extend());
    }
  }

  InputWindow window_;
  std::shared_ptr<StreamChunk::Stream> stream_;
  Pool<std::vector<RecordSpan>> record_storage_;
  uint64_t progress_bytes_ = 0;
  bool is_last_ = false;
};

std::unique_ptr<Source> OpenStream(Input input, RecordKind kind,
                                   std::unique_ptr<RecordSplitter> splitter,
                                   Decoder decoder, CountCheck check_count) {
  const bool computes_checksum =
      input.options->computes_checksums || splitter->has_checksums();
  if (input.plan != nullptr)
    decoder = ApplyPlan(std::move(decoder), input.plan);
  if (auto warn = input.MakeEmptyInputWarning(kind)) {
    check_count = [warn = std::move(warn),
                   check = std::move(check_count)](int64_t record_count) {
      if (check) RETURN_IF_ERROR(check(record_count));
      if (record_count == 0) warn();
      return absl::OkStatus();
    };
  }
  const bool is_converted = !input.start.line && !input.start.offset;
  return std::make_unique<StreamSource>(
      std::move(input.window),
      StreamChunk::Stream{
          std::move(splitter), std::move(decoder), input.index,
          GetMaxRecordBytes(kind), computes_checksum,
          input.format != nullptr && input.format->is_text && !is_converted,
          std::move(check_count), input.start.record, input.start});
}

InputMark StreamChunk::GetMarkAfter(size_t record) const {
  InputMark mark{input_index, checksum_before_};
  if (stream_->computes_checksum)
    mark.checksum.Append(bytes_.substr(0, records_[record].end()));
  return mark;
}

void StreamChunk::Scan() {
  if (split_.size == 0) return;
  line_count_ = stream_->splitter->Scan(bytes_, *record_storage_);
  records_ = *record_storage_;
  size = records_.size();
  if (stream_->computes_checksum) checksum_ = Checksum::Compute(bytes_);
}

absl::Status StreamChunk::NumberRecords() {
  start_ = stream_->position;
  checksum_before_ = stream_->checksum;
  stream_->position.Advance(size, line_count_, bytes_.size());
  stream_->checksum.Append(checksum_);

  if (split_.size == 0) {
    return split_.error.empty()
               ? stream_->check_count(start_.record - stream_->first_record)
               : GetPositionAfter(0, CountLineEnds(bytes_), bytes_.size())
                     .MakeError(split_.error);
  }
  if (split_.checksum_before.value_or(checksum_before_.crc) !=
      checksum_before_.crc)
    return start_.MakeError(
        "the result file is damaged: its checksum does not match");
  const size_t limit = stream_->max_record_bytes;
  for (size_t i = 0; i < size && bytes_.size() > limit; ++i) {
    if (record(i).find_last_not_of("\r\n") + 1 > limit)
      return MakeError(i, "it is " + FormatLimitExceeded(limit));
  }
  return absl::OkStatus();
}

Position StreamChunk::Locate(size_t record) const {
  const size_t begin = records_[record].begin;
  // Recounting lines for each of many invalid records would be slow.
  const bool is_one_line_per_record = start_.line && line_count_ == size &&
                                      records_[0].begin == 0 &&
                                      IsLineEnd(this->record(0).back()) &&
                                      records_.back().end() == bytes_.size();
  return GetPositionAfter(record,
                          !start_.line ? 0
                          : is_one_line_per_record
                              ? record
                              : CountLineEnds(bytes_.substr(0, begin)),
                          begin);
}

std::optional<std::string_view> StreamChunk::GetRecordText(
    size_t record) const {
  const std::string_view text = this->record(record);
  return stream_->is_text
             ? std::optional(text.substr(0, text.find_last_not_of("\r\n") + 1))
             : std::nullopt;
}

Position StreamChunk::GetPositionAfter(size_t record_count, size_t line_count,
                                       size_t byte_count) const {
  Position position = start_;
  position.Advance(record_count, line_count, byte_count);
  return position;
}

absl::Status StreamChunk::Decode(size_t first, Batch& batch) const {
  return stream_->decoder(*this, first, batch);
}

std::unique_ptr<Sink> MakeByteSink(Output& output, RecordKind kind,
                                   Encoding encoding) {
  return std::make_unique<ByteSink>(output, kind, std::move(encoding));
}

absl::Status MakeRecordSizeError(const Batch& batch, size_t row,
                                 RecordKind kind) {
  return batch.MakeError(
      row, absl::StrCat("in the output's format it would be ",
                        FormatLimitExceeded(GetMaxRecordBytes(kind)),
                        ", and could not be read back"));
}

}  // namespace solvemill
