#include "batch/formats/json/encoder.h"

#include <algorithm>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "batch/problems/registry.h"

namespace solvemill::json {
namespace {

// An upper bound on the size of a line's keys and punctuation, plus a result's
// numeric fields.
constexpr size_t kFramingBytes = 240 + 48 * kExtraColumns.size();

void WriteKey(Writer& writer, std::string_view separator,
              std::string_view key) {
  writer.WriteRaw(separator);
  writer.WriteRaw("\"");
  writer.WriteRaw(key);
  writer.WriteRaw("\":");
}

void WriteValue(Writer& writer, std::optional<int64_t> value) {
  writer.WriteIntegerOrNull(value);
}

void WriteValue(Writer& writer, IntList list) {
  writer.WriteRaw("[");
  for (size_t i = 0; i < list.size(); ++i) {
    if (i > 0) writer.WriteRaw(",");
    writer.WriteInteger(list[i]);
  }
  writer.WriteRaw("]");
}

void WriteProblem(Writer& writer, const Schema& schema, const void* instance) {
  std::string_view separator = "{";
  for (const Field& field : schema.fields) {
    WriteKey(writer, std::exchange(separator, ","), field.name);
    field.Visit(instance,
                [&](const auto& value) { WriteValue(writer, value); });
  }
  writer.WriteRaw("}");
}

// Returns an upper bound on the size of all problem and field keys.
size_t CountKeyBytes() {
  size_t byte_count = 0;
  for (const Problem& problem : GetProblems()) {
    byte_count += problem.schema.field.name.size() + sizeof R"(,"":null)";
    for (const Field& field : problem.schema.fields)
      byte_count += field.name.size() + sizeof R"(,"":[])";
  }
  return byte_count;
}

void WriteField(Writer& writer, const FlatField& field, const Batch& batch,
                size_t row) {
  field.field->VisitType([&]<typename T>(std::type_identity<T>) {
    const T* const value = field.GetValue<T>(batch, row);
    value != nullptr ? WriteValue(writer, *value) : writer.WriteRaw("null");
  });
}

void WriteInstanceColumn(Writer& writer, const KeptColumn& column,
                         const Batch& batch, size_t row) {
  if (column.field) return WriteField(writer, *column.field, batch, row);
  const Schema& schema = *column.problem;
  const void* const instance = batch.problem(row) == schema.id
                                   ? GetWrittenInstance(batch, row)
                                   : nullptr;
  if (instance == nullptr) return writer.WriteRaw("null");
  if (batch.status(row) != ResultStatus::kInvalid)
    return WriteProblem(writer, schema, instance);
  std::string_view separator = "{";
  for (const Field& field : schema.fields) {
    WriteKey(writer, std::exchange(separator, ","), field.name);
    WriteField(writer, FlatField(schema, field), batch, row);
  }
  writer.WriteRaw("}");
}

// Writes the columns that `extras` enables, and any other that is not null.
void WriteExtras(Writer& writer, ExtraColumns extras, const Batch& batch,
                 size_t row) {
  for (const ResultColumn& column : kExtraColumns) {
    const Value value = batch.extras[column.field][row];
    if (!column.IsEnabled(extras) && IsNull(value)) continue;
    WriteKey(writer, ",", column.name);
    writer.WriteValue(value);
  }
}

void WriteKeptColumns(Writer& writer, const KeptColumns& kept,
                      const Batch& batch, size_t row) {
  for (size_t i = 0; i < kept.columns.size(); ++i) {
    const KeptColumn& column = kept.columns[i];
    writer.WriteRaw(",");
    writer.WriteString(column.name);
    writer.WriteRaw(":");
    if (column.is_instance_field()) {
      WriteInstanceColumn(writer, column, batch, row);
    } else {
      writer.WriteRaw(i < batch.kept.size() && batch.kept[i].Has(row)
                          ? batch.kept[i][row]
                          : "null");
    }
  }
}

// Returns an upper bound on the size of the `kept` columns of `rows`, excluding
// their text values.
size_t CountKeptBytes(Rows rows, const KeptColumns& kept) {
  size_t byte_count = 0;
  size_t instance_column_count = 0;
  for (const KeptColumn& column : kept.columns) {
    byte_count += rows.size() * (kMaxBytesPerEscapedByte * column.name.size() +
                                 sizeof R"(,"":null)");
    instance_column_count += column.is_instance_field();
  }
  if (instance_column_count == 0) return byte_count;
  const Batch& batch = rows.batch;
  size_t value_count = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    if (const void* const instance = GetWrittenInstance(batch, row))
      value_count +=
          GetProblem(batch.problem(row)).schema.CountValues(instance);
  }
  return byte_count + instance_column_count * (rows.size() * CountKeyBytes() +
                                               kMaxDecimalBytes * value_count);
}

// The part of a result that lies between its id and its answer's value.
struct ResultInfix {
  std::array<char, 64 + kMaxEnumNameBytes> text{};
  size_t size = 0;
};

// Indexed by problem and status.
using InfixTable = std::array<std::array<ResultInfix, kStatusEnumNames.size()>,
                              kMaxProblemIds>;

InfixTable MakeInfixTable() {
  InfixTable infixes;
  for (size_t problem = 0; problem <= GetProblems().size(); ++problem) {
    for (size_t status = 0; status < kStatusEnumNames.size(); ++status) {
      const std::string text = absl::StrCat(
          R"(,"problem":")", GetProblemEnumName(problem), R"(","status":")",
          kStatusEnumNames[status], R"(","answer":)");
      ResultInfix& infix = infixes[problem][status];
      infix.size = text.copy(infix.text.data(), infix.text.size());
      assert(infix.size == text.size());
    }
  }
  return infixes;
}

// Writes the opening brace and the index of each result. The text is cached,
// since usually only the last three digits change between rows.
class IndexWriter {
 public:
  void Write(int64_t index, Writer& writer) {
    if (static_cast<uint64_t>(index) - first_index_ >= index_count_)
        [[unlikely]] {
      Writer prefix(text_.data());
      prefix.WriteRaw(R"({"index":)");
      prefix.WriteInteger(index);
      size_ = prefix.end() - text_.data();
      first_index_ = index - index % 1000;
      index_count_ = index < 1000 ? 0 : 1000;
    }
    writer.WriteRaw(text_, size_);
    if (index_count_ > 0)
      WriteThreeDigits(index - first_index_, writer.end() - 3);
  }

 private:
  std::array<char, 16 + kMaxDecimalBytes> text_{};
  size_t size_ = 0;
  // `text_` is valid for `index_count_` indexes from `first_index_`.
  uint64_t first_index_ = 0;
  uint64_t index_count_ = 0;
};

void AppendBucket(std::string* out, const Bucket& bucket) {
  absl::StrAppendFormat(out, R"({"low":%d,"high":%d,"count":%d})", bucket.low,
                        bucket.high, bucket.count);
}

void AppendProblem(std::string* out, const ProblemSummary& problem) {
  const bool has_answers = problem.solved > 0;
  absl::StrAppendFormat(
      out,
      R"({"problem":"%s","solved":%d,"unsolvable":%d,"invalid":%d,)"
      R"("gave_up":%d,%s"min_answer":%s,"max_answer":%s,"mean_answer":%s,)"
      R"("histogram":[%s],"answer_sum":"%d"})",
      GetProblemEnumName(problem.problem), problem.solved, problem.unsolvable,
      problem.invalid, problem.gave_up,
      problem.bounded > 0 ? absl::StrCat(R"("bounded":)", problem.bounded, ",")
                          : "",
      has_answers ? std::to_string(problem.min_answer) : "null",
      has_answers ? std::to_string(problem.max_answer) : "null",
      has_answers ? FormatFloat(problem.mean_answer()) : "null",
      absl::StrJoin(problem.histogram, ",", AppendBucket), problem.answer_sum);
}

}  // namespace

void EncodeInstances(Rows rows, const KeptColumns& kept, ByteBuffer& out) {
  const Batch& batch = rows.batch;
  const size_t key_bytes = CountKeyBytes();
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const ProblemId id = batch.problem(row);
    const size_t value_count =
        id == kNoProblem
            ? 0
            : GetProblem(id).schema.CountValues(batch.instance(row));
    const Rows single_row(batch, row, row + 1);
    const size_t text_bytes = kept.columns.empty()
                                  ? batch.ids[row].size()
                                  : single_row.CountTextBytes();
    Writer writer(out.Reserve(
        kFramingBytes + key_bytes + kMaxBytesPerEscapedByte * text_bytes +
        kMaxDecimalBytes * value_count + CountKeptBytes(single_row, kept)));
    writer.WriteRaw(R"({"id":)");
    writer.WriteStringOrNull(batch.ids[row]);
    for (const Problem& problem : GetProblems()) {
      const Schema& schema = problem.schema;
      WriteKey(writer, ",", schema.field.name);
      schema.id == id ? WriteProblem(writer, schema, batch.instance(row))
                      : writer.WriteRaw("null");
    }
    WriteKeptColumns(writer, kept, batch, row);
    writer.WriteRaw("}\n");
    out.Commit(writer.end());
  }
}

void EncodeResults(Rows rows, const KeptColumns& kept, ExtraColumns extras,
                   ByteBuffer& out) {
  static const InfixTable infixes = MakeInfixTable();
  IndexWriter index_writer;
  const bool has_extras =
      rows.batch.has_extras() ||
      std::ranges::any_of(kExtraColumns, [&](const ResultColumn& column) {
        return column.IsEnabled(extras);
      });
  const Batch& batch = rows.batch;
  Writer writer(out.Reserve(kFramingBytes * rows.size() +
                            kMaxBytesPerEscapedByte * rows.CountTextBytes() +
                            CountKeptBytes(rows, kept)));
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const ResultStatus status = batch.status(row);
    const ResultInfix& infix =
        infixes[batch.problem(row)][std::to_underlying(status)];
    index_writer.Write(batch.index(row), writer);
    writer.WriteRaw(R"(,"id":)");
    writer.WriteStringOrNull(batch.ids[row]);
    writer.WriteRaw(infix.text, infix.size);
    HasAnswer(status) ? writer.WriteInteger(batch.answer(row))
                      : writer.WriteRaw("null");
    writer.WriteRaw(R"(,"solution":)");
    batch.solutions.Has(row) ? writer.WriteString(batch.solutions[row])
                             : writer.WriteRaw("null");
    writer.WriteRaw(R"(,"error":)");
    writer.WriteStringOrNull(batch.errors[row]);
    if (has_extras) WriteExtras(writer, extras, batch, row);
    if (!kept.columns.empty()) WriteKeptColumns(writer, kept, batch, row);
    writer.WriteRaw("}\n");
  }
  out.Commit(writer.end());
}

void EncodeColumns(Rows rows, const SinkOptions& options, ByteBuffer& out) {
  // Keys are padded to a fixed width, so that their memcpy is inlined.
  constexpr size_t kKeyBytes = 32;
  std::vector<std::pair<std::array<char, kKeyBytes>, size_t>> keys;
  for (const SinkOptions::Column& column : options.columns) {
    assert(column.name.size() + 4 <= kKeyBytes);
    auto& [text, size] = keys.emplace_back();
    Writer key_writer(text.data());
    WriteKey(key_writer, keys.size() == 1 ? "{" : ",", column.name);
    size = key_writer.end() - text.data();
  }
  const Batch& batch = rows.batch;
  Writer writer(
      out.Reserve((kKeyBytes + kMaxDecimalBytes) * keys.size() * rows.size() +
                  kMaxBytesPerEscapedByte * rows.CountTextBytes() +
                  CountKeptBytes(rows, options.kept)));
  for (size_t row = rows.begin; row < rows.end; ++row) {
    for (size_t i = 0; i < keys.size(); ++i) {
      writer.WriteRaw(keys[i].first, keys[i].second);
      writer.WriteValue(batch.columns[i][row]);
    }
    WriteKeptColumns(writer, options.kept, batch, row);
    writer.WriteRaw("}\n");
  }
  out.Commit(writer.end());
}

std::string EncodeSummary(const Summary& summary) {
  return absl::StrFormat("{\"instances\":%d,\"problems\":[%s]}\n",
                         summary.instance_count,
                         absl::StrJoin(summary.problems, ",", AppendProblem));
}

}  // namespace solvemill::json
