#include "batch/formats/wire/encoder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

#include "batch/formats/wire/primitives.h"
#include "batch/problems/registry.h"

namespace solvemill::wire {
namespace {

// An upper bound on the size of a record's tags, lengths and numeric fields,
// plus the bytes that a Writer may overwrite after them.
constexpr size_t kFramingBytes =
    80 + (1 + kMaxVarintBytes) * kExtraColumns.size();

void WriteField(Writer& writer, int field_number,
                std::optional<int64_t> value) {
  if (!value) return;
  writer.WriteByte(MakeVarintTag(field_number));
  writer.WriteVarint(*value);
}

void WriteField(Writer& writer, int field_number, int32_t value) {
  if (value != 0)
    WriteField(writer, field_number, std::optional<int64_t>(value));
}

void WriteField(Writer& writer, int field_number, IntList list) {
  if (list.empty()) return;
  writer.WriteByte(MakeLengthTag(field_number));
  writer.WriteLengthPrefixed([&] {
    for (const int64_t value : list) writer.WriteVarint(value);
  });
}

void WriteProblem(Writer& writer, const Schema& schema, const void* instance) {
  writer.WriteByte(MakeLengthTag(schema.field.number));
  writer.WriteLengthPrefixed([&] {
    for (const Field& field : schema.fields)
      field.Visit(instance, [&](const auto& value) {
        WriteField(writer, field.number, value);
      });
  });
}

// The prefix of up to 128 results with consecutive indexes: the record's tag, a
// byte for its length, and the index field. Only the index's first byte
// differs.
struct ResultPrefix {
  static ResultPrefix Create(uint8_t tag, int64_t index) {
    std::array<char, 24> bytes{};
    Writer writer(bytes.data());
    if (tag != kNoTag) writer.WriteByte(tag);
    const size_t length_offset = writer.end() - bytes.data();
    writer.WriteByte(0);
    // Protobuf omits a field that is 0.
    if (index != 0) {
      writer.WriteByte(kIndexTag);
      writer.WriteVarint(index);
    }
    return {{LoadWord(bytes.data()), LoadWord(&bytes[8])},
            static_cast<size_t>(writer.end() - bytes.data()),
            length_offset,
            uint64_t{1} << 8 * (length_offset + 2),
            index == 0 ? 1 : 0x80 - static_cast<size_t>(index & 0x7F)};
  }

  // Writes the next result's prefix, and returns the address of its length.
  char* Write(Writer& writer) {
    char* const length_byte = writer.end() + length_offset;
    std::memcpy(writer.end() + 8, &words[1], 8);
    writer.WriteWord(words[0], size);
    words[0] += index_increment;
    return length_byte;
  }

  std::array<uint64_t, 2> words;
  size_t size;
  size_t length_offset;
  uint64_t index_increment;  // Adds one to the index's first byte.
  size_t result_count;       // The number of results it is valid for.
};

[[gnu::noinline]] char* WriteOutcomeSlow(const Batch& batch, size_t row,
                                         char* out) {
  Writer writer(out);
  WriteField(writer, kProblemTag >> 3, int32_t{batch.problem(row)});
  WriteField(writer, kStatusTag >> 3, static_cast<int32_t>(batch.status(row)));
  if (HasAnswer(batch.status(row))) {
    writer.WriteByte(kAnswerTag);
    writer.WriteVarint(EncodeZigZag(batch.answer(row)));
  }
  return writer.end();
}

[[gnu::noinline]] char* WriteExtras(const Batch& batch, size_t row, char* out) {
  Writer writer(out);
  for (const ResultColumn& column : kExtraColumns) {
    const ValueColumn& values = batch.extras[column.field];
    if (!values.in_use()) continue;
    const int field_number = static_cast<int>(column.field);
    if (column.type == ValueType::kText) {
      writer.WriteOptionalString(MakeLengthTag(field_number),
                                 values.texts[row]);
      continue;
    }
    const Value value = values[row];
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      WriteField(writer, field_number, std::optional(*integer));
    } else if (const auto* double_value = std::get_if<double>(&value)) {
      writer.WriteByte(MakeFixed64Tag(field_number));
      writer.WriteWord(std::bit_cast<uint64_t>(*double_value), sizeof(double));
    }
  }
  return writer.end();
}

// If `kHasText` is false, the batch must have no optional columns.
template <bool kHasText>
[[gnu::noinline]] char* WriteResults(Rows rows, uint8_t tag, char* out) {
  const Batch& batch = rows.batch;
  PackedOutcomes outcomes;
  PackOutcomes(rows, outcomes);
  const bool has_extras = batch.has_extras();
  Writer writer(out);
  for (size_t row = rows.begin; row < rows.end;) {
    ResultPrefix prefix = ResultPrefix::Create(tag, batch.index(row));
    const size_t result_count =
        batch.has_explicit_indexes() ? 1 : prefix.result_count;
    for (const size_t end = std::min(row + result_count, rows.end); row < end;
         ++row) {
      char* const length_byte = prefix.Write(writer);
      if (kHasText && !batch.ids[row].empty())
        writer.WriteString(kResultIdTag, batch.ids[row]);
      if (outcomes.sizes[row] > 0) [[likely]] {
        writer.WriteWord(outcomes.word(row), outcomes.sizes[row]);
      } else {
        writer = Writer(WriteOutcomeSlow(batch, row, writer.end()));
      }
      if constexpr (kHasText) {
        if (batch.solutions.in_use())
          writer.WriteOptionalString(kSolutionTag, batch.solutions[row]);
        if (!batch.errors[row].empty())
          writer.WriteString(kErrorTag, batch.errors[row]);
        if (has_extras) writer = Writer(WriteExtras(batch, row, writer.end()));
        writer.PatchLength(length_byte);
      } else {
        *length_byte = writer.end() - length_byte - 1;
      }
    }
  }
  return writer.end();
}

}  // namespace

void EncodeInstances(Rows rows, uint8_t tag, ByteBuffer& out) {
  const Batch& batch = rows.batch;
  const std::span<const Problem> problems = GetProblems();
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const std::string_view id = batch.ids[row];
    const ProblemId problem = batch.problem(row);
    const Schema* const schema =
        problem == kNoProblem ? nullptr : &problems[problem - 1].schema;
    const size_t value_count =
        schema == nullptr ? 0 : schema->CountValues(batch.instance(row));
    Writer writer(out.Reserve(kFramingBytes + id.size() +
                              (1 + kMaxVarintBytes) * value_count));
    if (tag != kNoTag) writer.WriteByte(tag);
    writer.WriteLengthPrefixed([&] {
      if (!id.empty()) writer.WriteString(kInstanceIdTag, id);
      if (schema != nullptr) WriteProblem(writer, *schema, batch.instance(row));
    });
    out.Commit(writer.end());
  }
}

void EncodeResults(Rows rows, uint8_t tag, ByteBuffer& out) {
  const auto write = rows.batch.has_optional_columns() ? WriteResults<true>
                                                       : WriteResults<false>;
  out.Commit(
      write(rows, tag,
            out.Reserve(kFramingBytes * rows.size() + rows.CountTextBytes())));
}

}  // namespace solvemill::wire
