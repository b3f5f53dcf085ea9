#include "batch/formats/wire/framing.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/formats/wire/generated.h"
#include "batch/formats/wire/primitives.h"

namespace solvemill::wire {
namespace {

// A record's tag and length prefix, in any valid encoding.
struct Header {
  enum State { kComplete, kIncomplete, kUnexpectedField, kMalformed };

  State state = kComplete;
  size_t size = 0;
  uint64_t tag = kNoTag;
  uint64_t body_size = 0;
};

Header::State ConsumeVarint32(std::string_view bytes, size_t& position,
                              uint64_t& value) {
  for (int shift = 0; shift < 35; shift += 7) {
    if (position == bytes.size()) return Header::kIncomplete;
    const uint64_t byte = static_cast<uint8_t>(bytes[position++]);
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return Header::kComplete;
  }
  return Header::kMalformed;
}

Header ReadHeader(std::string_view bytes, uint8_t tag) {
  Header header;
  if (tag != kNoTag) {
    header.state = ConsumeVarint32(bytes, header.size, header.tag);
    if (header.state == Header::kComplete && header.tag != tag)
      header.state = Header::kUnexpectedField;
  }
  if (header.state == Header::kComplete)
    header.state = ConsumeVarint32(bytes, header.size, header.body_size);
  return header;
}

std::string DescribeUnexpectedField(uint64_t actual, uint8_t expected) {
  if (expected == kInstanceTag &&
      (actual == kResultTag || actual == kSummaryTag)) {
    return "this is a result file (or a single Instance outside an "
           "InstanceFile), where instances are expected";
  }
  if (actual == kInstanceTag)
    return "this is an instance file, where results are expected";
  return absl::StrCat("unknown top-level field ", actual >> 3, " of wire type ",
                      actual & 7,
                      ": the file is damaged, or is not binpb (see --from)");
}

// Returns the reason that the record at the start of `rest` cannot be split, or
// "" if more input may complete it.
std::string DescribeFramingError(const Header& header, std::string_view rest,
                                 uint8_t tag, size_t max_bytes, bool at_end) {
  if (header.state == Header::kMalformed)
    return "the record's tag or length is not a 32-bit varint";
  if (header.state == Header::kUnexpectedField)
    return DescribeUnexpectedField(header.tag, tag);
  if (header.state == Header::kComplete && header.body_size > max_bytes) {
    return absl::StrCat("a length of ", header.body_size, " bytes is ",
                        FormatLimitExceeded(max_bytes));
  }
  if (!at_end) return "";
  if (header.state == Header::kIncomplete)
    return "the file is truncated inside the record's header";
  return absl::StrCat("the file is truncated: the record has ",
                      rest.size() - header.size, " of its ", header.body_size,
                      " bytes");
}

// Splits records that have `tag` and a one-byte length, from `position` until
// `spans` is full, and returns their count. This loop is most of the serial
// work of reading.
size_t SplitShortRecords(std::string_view window, uint8_t tag, size_t& position,
                         std::span<RecordSpan> spans) {
  const char* const bytes = window.data();
  size_t offset = position;
  size_t count = 0;
  const auto add_record = [&](size_t size) {
    spans[count++] = {static_cast<uint32_t>(offset + 2),
                      static_cast<uint32_t>(size)};
    offset += 2 + size;
  };
  for (bool has_more = true; has_more && count < spans.size();) {
    // Each iteration depends on the load of the previous length, unless headers
    // repeat, as they do for boards. Speculate on that only once per
    // kSpeculationPeriod records, since a misprediction costs more than the
    // load.
    constexpr size_t kSpeculationPeriod = 32;
    size_t size = 0;
    for (const size_t end = std::min(count + kSpeculationPeriod, spans.size());
         count < end; add_record(size)) {
      size = static_cast<uint8_t>(bytes[offset + 1]);
      has_more = static_cast<uint8_t>(bytes[offset]) == tag && size < 0x80 &&
                 offset + 2 + size <= window.size();
      if (!has_more) break;
    }
    while (has_more && count < spans.size() &&
           offset + 2 + size <= window.size() &&
           static_cast<uint16_t>(LoadWord(bytes + offset)) == (tag | size << 8))
      add_record(size);
  }
  position = offset;
  return count;
}

class TaggedRecordSplitter final : public RecordSplitter {
 public:
  TaggedRecordSplitter(uint8_t tag, RecordKind kind)
      : tag_(tag), max_bytes_(GetMaxRecordBytes(kind)) {}

  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>& records) override {
    for (size_t position = 0; position < window.size();) {
      std::array<RecordSpan, 512> spans;
      const size_t count =
          tag_ == kNoTag ? 0 : SplitShortRecords(window, tag_, position, spans);
      records.insert(records.end(), spans.begin(), spans.begin() + count);
      if (count > 0) continue;

      const std::string_view rest = window.substr(position);
      const Header header = ReadHeader(rest, tag_);
      if (header.state != Header::kComplete || header.body_size > max_bytes_ ||
          header.size + header.body_size > rest.size()) {
        return {position,
                DescribeFramingError(header, rest, tag_, max_bytes_, at_end)};
      }
      records.emplace_back(position + header.size, header.body_size);
      position += header.size + header.body_size;
    }
    return {window.size()};
  }

 private:
  uint8_t tag_;
  size_t max_bytes_;
};

class ResultFileSplitter final : public RecordSplitter {
 public:
  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>& records) override {
    if (next_section_ == Section::kChecksum)
      return SplitChecksum(window, at_end);
    if (window.empty()) {
      if (!at_end || next_section_ == Section::kEnd) return {};
      return {.error =
                  "the result file is incomplete: it has no summary and "
                  "checksum at its end"};
    }
    if (next_section_ == Section::kEnd)
      return {.error =
                  "data follows the checksum; result files are joined by "
                  "`solvemill merge`"};
    if (window.front() != kSummaryTag)
      return result_splitter_.SplitChunk(window, at_end, records);

    std::vector<RecordSpan> summaries;
    SplitResult split = summary_splitter_.SplitChunk(window, at_end, summaries);
    if (summaries.empty()) return split;
    next_section_ = Section::kChecksum;
    summary_ = window.substr(summaries.front().begin, summaries.front().size);
    return {summaries.front().end()};
  }

  bool has_checksums() const override { return true; }

  const std::string& summary() const { return summary_; }

 private:
  enum class Section { kResults, kChecksum, kEnd };

  SplitResult SplitChecksum(std::string_view window, bool at_end) {
    constexpr size_t kFieldBytes = 1 + sizeof(uint32_t);
    if (window.size() < kFieldBytes && !at_end) return {};
    if (window.size() < kFieldBytes || window.front() != kChecksumTag)
      return {
          .error =
              "the result file is incomplete: no checksum follows its summary"};
    next_section_ = Section::kEnd;
    return {.size = kFieldBytes,
            .checksum_before = static_cast<uint32_t>(LoadWord(&window[1]))};
  }

  TaggedRecordSplitter result_splitter_{kResultTag, RecordKind::kResults};
  TaggedRecordSplitter summary_splitter_{kSummaryTag, RecordKind::kResults};
  Section next_section_ = Section::kResults;
  std::string summary_;
};

}  // namespace

std::unique_ptr<RecordSplitter> MakeSplitter(uint8_t tag, RecordKind kind) {
  return std::make_unique<TaggedRecordSplitter>(tag, kind);
}

std::unique_ptr<RecordSplitter> MakeResultFileSplitter() {
  return std::make_unique<ResultFileSplitter>();
}

absl::StatusOr<std::optional<InputRange>> ReadInputRange(Input& input) {
  ResultFileSplitter splitter;
  InputWindow& window = input.window;
  for (std::vector<RecordSpan> records;; records.clear()) {
    const SplitResult split =
        splitter.SplitChunk(window.bytes(), window.at_end(), records);
    window.Consume(split.size);
    if (split.size > 0) continue;
    if (!split.error.empty()) return input.Error(split.error);
    if (window.at_end()) return ParseInputRange(splitter.summary());
    RETURN_IF_ERROR(window.Extend());
  }
}

}  // namespace solvemill::wire
