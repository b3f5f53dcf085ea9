#include "batch/formats/wire/decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/wire/generated.h"
#include "batch/formats/wire/primitives.h"
#include "batch/problems/registry.h"

namespace solvemill::wire {
namespace {

// Lists are copied in blocks of this size.
constexpr size_t kBlockBytes = 16;

// Corrects `list`, which was widened byte by byte from `bytes`, by decoding the
// multibyte varints in place.
bool ReadVarints(const char* bytes, IntList& list) {
  int32_t* const values = const_cast<int32_t*>(list.data());
  size_t count = 0;
  while (count + kBlockBytes <= list.size() &&
         !HasTopBit(bytes + count, kBlockBytes))
    count += kBlockBytes;
  for (Reader reader({bytes + count, list.size() - count}); !reader.at_end();) {
    uint64_t value;
    if (!reader.ReadSmallVarint(value)) return false;
    values[count++] = static_cast<int32_t>(value);
  }
  list = {values, count};
  return true;
}

// Decodes a batch column by column: first each record's id and problem, then
// each field of each problem. Every loop thus handles one type, and its
// branches are predictable even if problems are mixed.
class BatchDecoder {
 public:
  explicit BatchDecoder(Batch& batch) : batch_(batch) {}

  // `get_record(row)` returns each row's bytes, whose sizes sum to at most
  // `total_bytes`. Returns whether all records are canonical.
  bool Decode(const auto& get_record, size_t total_bytes) {
    total_bytes_ = total_bytes;
    ReadOuterFields(get_record);
    for (const Problem& problem : GetProblems()) {
      if (decoded_row_count_ < batch_.size()) ReadProblem(problem.schema);
    }
    if (decoded_row_count_ != batch_.size()) {
      for (size_t row = 0; row < batch_.size(); ++row) {
        if (tags_[row] != kNoTag && batch_.problem(row) == kNoProblem)
          noncanonical_.set(row);
      }
    }
    return noncanonical_.none();
  }

  bool IsCanonical(size_t row) const { return !noncanonical_[row]; }

 private:
  // Reads each id, and positions each row's reader at its problem's message.
  [[gnu::noinline]] void ReadOuterFields(const auto get_record) {
    for (size_t row = 0, row_count = batch_.size(); row < row_count; ++row) {
      std::string_view bytes = get_record(row);
      if (bytes.starts_with(kInstanceIdTag)) bytes = ReadId(row, bytes);
      // Fast path: a tag, and a one-byte length that covers the rest.
      if (bytes.size() - 2 < 0x80 &&
          static_cast<uint8_t>(bytes[1]) == bytes.size() - 2 &&
          bytes.front() != kNoTag) [[likely]] {
        tags_[row] = bytes.front();
        readers_[row] = Reader({bytes.data() + 2, bytes.size() - 2});
      } else {
        ReadProblemFieldSlow(row, bytes);
      }
    }
  }

  // Returns the part of `bytes` after the id field.
  std::string_view ReadId(size_t row, std::string_view bytes) {
    Reader reader(bytes.substr(1));
    std::string_view id;
    if (!reader.ReadLengthPrefixed(id)) [[unlikely]]
      reader = MarkNoncanonical(row);
    SetId(row, id);
    return bytes.substr(bytes.size() - reader.bytes_left());
  }

  [[gnu::noinline]] void ReadProblemFieldSlow(size_t row,
                                              std::string_view bytes) {
    Reader reader(bytes);
    tags_[row] = kNoTag;
    if (!reader.at_end()) {
      tags_[row] = reader.ReadByte();
      if (tags_[row] == kNoTag || !reader.ReadRemainingLength())
        reader = MarkNoncanonical(row);
    }
    readers_[row] = reader;
  }

  // Returns an empty reader.
  [[gnu::cold]] Reader MarkNoncanonical(size_t row) {
    noncanonical_.set(row);
    return Reader("");
  }

  void SetId(size_t row, std::string_view id) {
    const bool is_short_ascii =
        !id.empty() && id.size() <= 16 && !HasTopBit(id.data(), id.size());
    if (is_short_ascii || IsUtf8(id)) [[likely]] {
      batch_.ids.Set(row, id);
    } else {
      noncanonical_.set(row);
    }
  }

  void ReadProblem(const Schema& schema) {
    std::array<Row, kBatchRows> buffer;
    const std::span<const Row> rows =
        FindRowsWithTag(MakeLengthTag(schema.field.number), buffer);
    if (rows.empty()) return;
    char* const instances =
        static_cast<char*>(batch_.AddInstances(schema, rows));
    decoded_row_count_ += rows.size();
    for (const Field& field : schema.fields) {
      const bool has_more =
          field.VisitType([&]<typename Value>(std::type_identity<Value>) {
            return ReadColumn(
                field.number,
                Column<Value>{rows, &field.GetValue<Value>(instances),
                              schema.instance_bytes});
          });
      if (!has_more) return;
    }
    for (const Row row : rows) {
      if (!readers_[row].at_end()) noncanonical_.set(row);
    }
  }

  std::span<const Row> FindRowsWithTag(
      uint8_t tag, std::array<Row, kBatchRows>& buffer) const {
    const size_t row_count = batch_.size();
    if (std::memchr(tags_.data(), tag, row_count) == nullptr) return {};
    if (tags_[0] == tag &&
        std::memcmp(&tags_[0], &tags_[1], row_count - 1) == 0)
      return GetFirstRows(row_count);
    size_t count = 0;
    for (size_t row = 0; row < row_count; ++row) {
      buffer[count] = row;
      count += tags_[row] == tag;
    }
    return {buffer.data(), count};
  }

  // One field of the instances in some rows.
  template <typename Value>
  struct Column {
    void ForEach(const auto& visit) const {
      char* value = reinterpret_cast<char*>(first_value);
      const auto visit_row = [&](size_t row) {
        visit(row, *reinterpret_cast<Value*>(value));
        value += stride;
      };
      // If the rows are 0, 1, 2, ..., avoid loading them from `rows`.
      if (rows.back() + 1U == rows.size()) {
        for (size_t row = 0; row < rows.size(); ++row) visit_row(row);
      } else {
        for (const Row row : rows) visit_row(row);
      }
    }

    std::span<const Row> rows;
    Value* first_value;
    size_t stride;
  };

  // Calls `read(reader, value)` for each row in which `tag` comes next. Returns
  // whether any row then has bytes left.
  template <typename Value>
  bool ReadTaggedField(uint8_t tag, const Column<Value> column,
                       const auto& read) {
    size_t bytes_left = 0;
    column.ForEach(
        [&](size_t row, Value& value) __attribute__((always_inline)) {
          Reader reader = readers_[row];
          if (reader.ConsumeTag(tag) && !read(reader, value)) [[unlikely]]
            reader = MarkNoncanonical(row);
          readers_[row] = reader;
          bytes_left |= reader.bytes_left();
        });
    return bytes_left != 0;
  }

  template <typename Integer>
  [[gnu::noinline]] bool ReadColumn(int field_number, Column<Integer> column) {
    return ReadTaggedField(MakeVarintTag(field_number), column,
                           [](Reader& reader, Integer& value) {
                             uint64_t raw;
                             if (!reader.ReadVarint(raw)) return false;
                             value = static_cast<int64_t>(raw);
                             return true;
                           });
  }

  // Nearly every list element is a one-byte varint. So the payloads are
  // concatenated and widened together, and decoded again only if a byte has its
  // continuation bit set.
  [[gnu::noinline]] bool ReadColumn(int field_number, Column<IntList> column) {
    Arena& arena = batch_.arena();
    if (list_bytes_ == nullptr)
      list_bytes_ = arena.Allocate<char>(total_bytes_ + kPaddingBytes).data();
    char* const bytes = list_bytes_;
    const std::span<int32_t> values = arena.Allocate<int32_t>(total_bytes_);
    size_t count = 0;
    const bool has_more =
        ReadTaggedField(MakeLengthTag(field_number), column,
                        [&](Reader& reader, IntList& list) {
                          std::string_view payload;
                          if (!reader.ReadLengthPrefixed(payload)) return false;
                          size_t offset = 0;
                          do {
                            std::memcpy(bytes + count + offset,
                                        payload.data() + offset, kBlockBytes);
                          } while ((offset += kBlockBytes) < payload.size());
                          list = {values.data() + count, payload.size()};
                          count += payload.size();
                          return true;
                        });
    if (!WidenBytes(bytes, count, values.data())) {
      column.ForEach([&](size_t row, IntList& list) {
        if (!list.empty() &&
            !ReadVarints(bytes + (list.data() - values.data()), list))
          noncanonical_.set(row);
      });
    }
    arena.Shrink(values, count);
    return has_more;
  }

  Batch& batch_;
  std::array<uint8_t, kBatchRows> tags_;  // The tag of each row's problem.
  std::array<Reader, kBatchRows> readers_;

  size_t total_bytes_ = 0;
  char* list_bytes_ = nullptr;  // `total_bytes_` of scratch for one column.
  size_t decoded_row_count_ = 0;
  std::bitset<kBatchRows> noncanonical_;
};

auto MakeRecordGetter(const char* bytes, std::span<const RecordSpan> records) {
  return [=](size_t row) {
    return std::string_view(bytes + records[row].begin, records[row].size);
  };
}

// `records` must be in ascending order.
size_t CountBytes(std::span<const RecordSpan> records) {
  return records.back().end() - records.front().begin;
}

std::string DescribeParseError(std::string_view record) {
  Reader reader(record);
  std::string_view id;
  if (reader.ConsumeTag(kInstanceIdTag) && reader.ReadLengthPrefixed(id) &&
      !IsUtf8(id))
    return absl::StrCat("id ", QuoteText(id), " is not valid UTF-8");
  return "the record does not parse as an Instance message";
}

constexpr std::string_view kResultParseError =
    "the record does not parse as a Result message";

// Returns nullopt unless `bytes` have the canonical encoding.
std::optional<RawResult> ParseCanonicalResult(std::string_view bytes) {
  Reader reader(bytes);
  bool is_canonical = true;
  const auto read_number = [&](uint8_t tag) -> std::optional<uint64_t> {
    if (!is_canonical || !reader.ConsumeTag(tag)) return std::nullopt;
    uint64_t value = 0;
    is_canonical = tag == MakeFixed64Tag(tag >> 3) ? reader.ReadFixed64(value)
                                                   : reader.ReadVarint(value);
    return value;
  };
  const auto read_text = [&](uint8_t tag) -> std::optional<std::string_view> {
    if (!is_canonical || !reader.ConsumeTag(tag)) return std::nullopt;
    std::string_view value;
    is_canonical = reader.ReadLengthPrefixed(value) && IsUtf8(value);
    return value;
  };
  RawResult result;
  result.index = read_number(kIndexTag).value_or(0);
  result.id = read_text(kResultIdTag).value_or("");
  result.problem = static_cast<int32_t>(read_number(kProblemTag).value_or(0));
  result.status = static_cast<int32_t>(read_number(kStatusTag).value_or(0));
  if (const auto answer = read_number(kAnswerTag))
    result.answer = DecodeZigZag(*answer);
  result.solution = read_text(kSolutionTag);
  result.error = read_text(kErrorTag).value_or("");
  for (const ResultColumn& column : kExtraColumns) {
    if (!is_canonical || reader.at_end()) break;
    const int field_number = std::to_underlying(column.field);
    Value& value = result.extras[column.field];
    if (column.type == ValueType::kText) {
      if (const auto text = read_text(MakeLengthTag(field_number)))
        value = *text;
    } else if (column.type == ValueType::kDouble) {
      if (const auto bits = read_number(MakeFixed64Tag(field_number)))
        value = std::bit_cast<double>(*bits);
    } else if (const auto integer = read_number(MakeVarintTag(field_number))) {
      value = static_cast<int64_t>(*integer);
    }
  }
  if (!is_canonical || !reader.at_end()) return std::nullopt;
  return result;
}

}  // namespace

bool DecodeCanonicalInstances(const char* bytes,
                              std::span<const RecordSpan> records,
                              Batch& batch) {
  assert(records.size() == batch.size());
  return BatchDecoder(batch).Decode(MakeRecordGetter(bytes, records),
                                    CountBytes(records));
}

void DecodeInstances(const char* bytes, std::span<const RecordSpan> records,
                     Batch& batch) {
  assert(records.size() == batch.size());
  const auto get_original = MakeRecordGetter(bytes, records);
  BatchDecoder decoder(batch);
  if (decoder.Decode(get_original, CountBytes(records))) [[likely]]
    return;

  // Normalize the noncanonical records with protobuf's parser, and decode the
  // batch again.
  batch.ClearRows();
  std::array<std::string_view, kBatchRows> canonical_records;
  size_t total_bytes = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::optional<std::string_view> record =
        decoder.IsCanonical(row)
            ? get_original(row)
            : NormalizeInstance(get_original(row), batch.arena());
    if (record) {
      canonical_records[row] = *record;
      total_bytes += record->size();
    } else {
      batch.Reject(row, DescribeParseError(get_original(row)));
    }
  }
  [[maybe_unused]] const bool all_canonical = BatchDecoder(batch).Decode(
      [&](size_t row) { return canonical_records[row]; }, total_bytes);
  assert(all_canonical);
}

std::optional<RawResult> ParseResult(std::string_view bytes, Arena& arena) {
  if (std::optional<RawResult> result = ParseCanonicalResult(bytes))
    return result;
  const std::optional<std::string_view> canonical_bytes =
      NormalizeResult(bytes, arena);
  return canonical_bytes ? ParseCanonicalResult(*canonical_bytes)
                         : std::nullopt;
}

absl::Status DecodeResults(const StreamChunk& chunk, size_t first_record,
                           Batch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::optional<RawResult> result =
        ParseResult(chunk.record(first_record + row), batch.arena());
    if (!result) return batch.MakeError(row, kResultParseError);
    RETURN_IF_ERROR(StoreResult(*result, row, batch));
  }
  return absl::OkStatus();
}

absl::Status DecodeAnswers(const StreamChunk& chunk, size_t first_record,
                           Batch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::optional<RawResult> result =
        ParseResult(chunk.record(first_record + row), batch.arena());
    batch.SetIndex(
        row, result ? std::max(result->index, kMinIndex) : kUnreadableKey);
    if (!result) {
      batch.errors.Set(row, kResultParseError);
      continue;
    }
    batch.ids.Set(row, result->id);
    if (result->answer) batch.SetAnswer(row, *result->answer);
    if (result->solution) batch.solutions.Set(row, *result->solution);
  }
  return absl::OkStatus();
}

}  // namespace solvemill::wire
