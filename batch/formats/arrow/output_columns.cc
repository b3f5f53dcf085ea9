#include "batch/formats/arrow/output_columns.h"

#include <algorithm>
#include <cassert>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "batch/core/errors.h"
#include "batch/formats/arrow/batch_source.h"
#include "batch/formats/arrow/column_builder.h"
#include "batch/problems/registry.h"
#include "batch/text/escapes.h"

namespace solvemill::arrow {
namespace {

using Kind = ColumnType::Kind;
using ColumnPtr = std::unique_ptr<OutputColumn>;
using Columns = std::vector<ColumnPtr>;

// A column whose segments each hold a `Data`, which has a bytes() method.
template <typename Data>
class SegmentedColumn final : public OutputColumn {
 public:
  using Appender = std::function<void(Rows, Data&)>;
  using Concatenator =
      std::function<absl::StatusOr<ArrowArray>(std::span<const Data* const>)>;

  SegmentedColumn(ColumnType type, Appender append, Concatenator concatenate)
      : OutputColumn(std::move(type)),
        append_(std::move(append)),
        concatenate_(std::move(concatenate)) {}

  std::unique_ptr<Segment> NewSegment() const override {
    return std::make_unique<DataSegment>(append_);
  }

  absl::StatusOr<ArrowArray> Concatenate(
      std::span<const Segment* const> segments) const override {
    std::vector<const Data*> segment_data;
    segment_data.reserve(segments.size());
    for (const Segment* segment : segments)
      segment_data.push_back(&static_cast<const DataSegment*>(segment)->data);
    return concatenate_(segment_data);
  }

 private:
  struct DataSegment final : Segment {
    explicit DataSegment(const Appender& appender) : append(appender) {}
    void Append(Rows rows) override { append(rows, data); }
    size_t bytes() const override { return data.bytes(); }

    const Appender& append;
    Data data;
  };

  Appender append_;
  Concatenator concatenate_;
};

// `get_value(batch, row)` returns an optional `Number`.
template <typename Number>
ColumnPtr MakeNumberColumn(std::string_view name, const auto& get_value) {
  return std::make_unique<SegmentedColumn<NumberSegment>>(
      ColumnType{std::string(name), std::same_as<Number, double> ? Kind::kDouble
                                    : sizeof(Number) == 4 ? Kind::kInt32
                                                          : Kind::kInt64},
      [get_value](Rows rows, NumberSegment& segment) {
        segment.Append<Number>(
            rows.size(),
            [&](size_t i) {
              return get_value(rows.batch, rows.begin + i).value_or(0);
            },
            [&](size_t i) {
              return get_value(rows.batch, rows.begin + i).has_value();
            });
      },
      NumberSegment::Concatenate);
}

// `append(rows, segment)` adds the bytes of text, or of lists of int32s.
ColumnPtr MakeBytesColumn(const ColumnType& type,
                          SegmentedColumn<TextSegment>::Appender append) {
  return std::make_unique<SegmentedColumn<TextSegment>>(
      type, std::move(append),
      [kind = type.kind](std::span<const TextSegment* const> segments) {
        return TextSegment::Concatenate(
            segments, /*as_int_lists=*/kind == Kind::kIntList);
      });
}

struct TextOptions {
  bool empty_is_null = false;
  bool escapes_formulas = false;
};

// `get_column(batch)` may return null.
ColumnPtr MakeTextColumn(
    std::string_view name,
    std::function<const TextColumn*(const Batch&)> get_column,
    const TextOptions& options = {}) {
  return MakeBytesColumn(
      {std::string(name), Kind::kText},
      [get_column = std::move(get_column), options](Rows rows,
                                                    TextSegment& segment) {
        const TextColumn* const column = get_column(rows.batch);
        if (column == nullptr || !column->in_use())
          return segment.AppendNulls(rows.size());
        Arena arena;
        segment.Append(rows.size(), [&](size_t i) {
          const std::string_view text = (*column)[rows.begin + i];
          if (text.empty())
            return options.empty_is_null ? std::string_view() : text;
          return options.escapes_formulas ? EscapeFormula(text, arena) : text;
        });
      });
}

// Enum codes. They become names only in Concatenate(), since names take more
// memory than all other columns together.
struct CodeSegment : std::vector<uint8_t> {
  size_t bytes() const { return size(); }
};

ColumnPtr MakeEnumColumn(std::string_view name,
                         std::vector<std::string_view> names,
                         TableLayout layout, const auto& get_code) {
  const bool as_enum = layout == TableLayout::kArraysAndEnums;
  return std::make_unique<SegmentedColumn<CodeSegment>>(
      ColumnType{std::string(name), as_enum ? Kind::kEnum : Kind::kText},
      [get_code](Rows rows, CodeSegment& codes) {
        std::array<uint8_t, kBatchRows> new_codes;
        for (size_t i = 0; i < rows.size(); ++i)
          new_codes[i] = get_code(rows.batch, rows.begin + i);
        codes.append_range(std::span(new_codes).first(rows.size()));
      },
      [names = std::move(names),
       as_enum](std::span<const CodeSegment* const> segments)
          -> absl::StatusOr<ArrowArray> {
        std::vector<uint8_t> all_codes;
        for (const CodeSegment* codes : segments)
          all_codes.append_range(*codes);
        if (!std::in_range<int32_t>(all_codes.size() * kMaxEnumNameBytes))
          return absl::OutOfRangeError(
              "there are too many rows; use smaller record batches");
        return as_enum ? ExportEnum(names, all_codes)
                       : ExportNames(names, all_codes);
      });
}

class StructColumn final : public OutputColumn {
 public:
  // If `schema` is not null, rows without an instance of that problem are null.
  StructColumn(std::string_view name, const Schema* schema, Columns children)
      : OutputColumn(MakeType(name, children)),
        schema_(schema),
        children_(std::move(children)) {}

  std::unique_ptr<Segment> NewSegment() const override {
    return std::make_unique<StructSegment>(*this);
  }

  absl::StatusOr<ArrowArray> Concatenate(
      std::span<const Segment* const> segments) const override {
    OwnedArrays arrays;
    std::vector<const Segment*> child_segments(segments.size());
    for (size_t child = 0; child < children_.size(); ++child) {
      for (size_t i = 0; i < segments.size(); ++i)
        child_segments[i] = static_cast<const StructSegment*>(segments[i])
                                ->children[child]
                                .get();
      RETURN_IF_ERROR(
          arrays.Add(children_[child]->Concatenate(child_segments)));
    }
    size_t row_count = 0;
    const Buffer bitmap = schema_ != nullptr
                              ? AllocateBitmap(arrays.arrays().front().length)
                              : nullptr;
    for (const Segment* segment : segments) {
      const ValidityBuilder& validity =
          static_cast<const StructSegment*>(segment)->validity;
      if (bitmap != nullptr)
        validity.CopyTo(GetData<uint64_t>(bitmap), row_count);
      row_count += validity.size();
    }
    return ExportArray(row_count, {bitmap}, std::move(arrays));
  }

 private:
  struct StructSegment final : Segment {
    explicit StructSegment(const StructColumn& column)
        : schema(column.schema_) {
      for (const auto& child : column.children_)
        children.push_back(child->NewSegment());
    }

    void Append(Rows rows) override {
      for (const auto& child : children) child->Append(rows);
      if (schema == nullptr) return validity.AppendNulls(rows.size());
      validity.Append(rows.size(), [&](size_t i) {
        return rows.batch.problem(rows.begin + i) == schema->id &&
               GetWrittenInstance(rows.batch, rows.begin + i) != nullptr;
      });
    }

    size_t bytes() const override {
      size_t bytes = 0;
      for (const auto& child : children) bytes += child->bytes();
      return bytes;
    }

    const Schema* schema;
    std::vector<std::unique_ptr<Segment>> children;
    ValidityBuilder validity;
  };

  static ColumnType MakeType(std::string_view name, const Columns& children) {
    ColumnType type{std::string(name), Kind::kStruct};
    for (const auto& child : children) type.children.push_back(child->type());
    return type;
  }

  const Schema* schema_;
  Columns children_;
};

ColumnPtr MakeFieldColumn(std::string_view name, const FlatField& flat_field,
                          bool as_cells) {
  if (flat_field.field->type == FieldType::kInt32) {
    return MakeNumberColumn<int32_t>(
        name, [flat_field](const Batch& batch, size_t row) {
          const int32_t* const value = flat_field.GetValue<int32_t>(batch, row);
          return value != nullptr ? std::optional(*value) : std::nullopt;
        });
  }
  if (flat_field.field->type == FieldType::kOptionalInt64) {
    return MakeNumberColumn<int64_t>(
        name, [flat_field](const Batch& batch, size_t row) {
          const auto* const value =
              flat_field.GetValue<std::optional<int64_t>>(batch, row);
          return value != nullptr ? *value : std::nullopt;
        });
  }
  return MakeBytesColumn(
      {std::string(name), as_cells ? Kind::kText : Kind::kIntList},
      [flat_field, as_cells](Rows rows, TextSegment& segment) {
        std::string text;
        segment.Append(rows.size(), [&](size_t i) -> std::string_view {
          const size_t row = rows.begin + i;
          const IntList* const list =
              flat_field.GetValue<IntList>(rows.batch, row);
          if (list == nullptr) return {};
          if (as_cells)
            return text = absl::StrCat("[", absl::StrJoin(*list, ","), "]");
          if (list->empty()) return "";
          return {reinterpret_cast<const char*>(list->data()),
                  list->size_bytes()};
        });
      });
}

ColumnPtr MakeProblemColumn(std::string_view name, const Schema& schema) {
  Columns fields;
  for (const Field& field : schema.fields)
    fields.push_back(
        MakeFieldColumn(field.name, {schema, field}, /*as_cells=*/false));
  return std::make_unique<StructColumn>(name, &schema, std::move(fields));
}

// Row ranges of the inputs' arrays, which are copied only in Concatenate().
struct Selection {
  size_t bytes() const { return ranges.size() * sizeof ranges[0]; }

  void Add(const Chunk* chunk, size_t kept_index, int64_t first,
           int64_t count) {
    const auto [entry, is_new] = indexes.try_emplace(chunk, indexes.size());
    const size_t index = entry->second;
    if (is_new)
      sources.Add(GetKeptArray(chunk, kept_index).value_or(ArrowArray()));
    if (ArrowArray& source = sources.arrays()[index]; source.release == nullptr)
      first = std::exchange(source.length, source.length + count);
    if (ranges.empty() || ranges.back().source != index ||
        ranges.back().first + ranges.back().count != first)
      ranges.push_back({index, first, 0});
    ranges.back().count += count;
  }

  mutable OwnedArrays sources;
  absl::flat_hash_map<const Chunk*, size_t> indexes;  // Into `sources`.
  std::vector<ForeignType::RowRange> ranges;
};

ColumnPtr MakeTypedColumn(const KeptColumn& column, size_t index) {
  return std::make_unique<SegmentedColumn<Selection>>(
      ColumnType{
          .name = column.name, .kind = Kind::kForeign, .foreign = column.type},
      [index, joined = column.joined](Rows rows, Selection& selection) {
        const Batch& batch = rows.batch;
        if (!joined)
          return selection.Add(batch.chunk(), index,
                               batch.first_record() + rows.begin, rows.size());
        for (const auto& [chunk, record] :
             std::span(batch.joined[joined->list_index])
                 .subspan(rows.begin, rows.size()))
          selection.Add(chunk.get(), joined->index, record, 1);
      },
      [type = column.type](std::span<const Selection* const> segments)
          -> absl::StatusOr<ArrowArray> {
        assert(segments.size() == 1);
        const Selection& selection = *segments.front();
        ArrowArray array{};
        RETURN_IF_ERROR(
            type->gather(selection.sources.arrays(), selection.ranges, array));
        return array;
      });
}

// The kept column `index`, whose text is JSON numbers that `Number` can hold.
template <typename Number>
ColumnPtr MakeParsedColumn(std::string_view name, size_t index) {
  return MakeNumberColumn<Number>(
      name, [index](const Batch& batch, size_t row) -> std::optional<Number> {
        if (index >= batch.kept.size() || !batch.kept[index].Has(row))
          return std::nullopt;
        // Infinity is kept as a JSON string.
        const std::string_view text =
            absl::StripPrefix(batch.kept[index][row], "\"");
        Number number = 0;
        std::from_chars(text.begin(), text.end(), number);
        return number;
      });
}

ColumnPtr MakeIdColumn(bool as_cells) {
  return MakeTextColumn("id", [](const Batch& batch) { return &batch.ids; },
                        {.empty_is_null = true, .escapes_formulas = as_cells});
}

Columns MakeInstanceColumns(ProblemId problem_id, bool as_cells) {
  Columns columns;
  columns.push_back(MakeIdColumn(as_cells));
  if (!as_cells) {
    for (const Problem& problem : GetProblems())
      columns.push_back(
          MakeProblemColumn(problem.schema.field.name, problem.schema));
    return columns;
  }
  for (const FlatField& flat_field : FlatField::ListAll()) {
    if (problem_id == kNoProblem ||
        flat_field.by_problem[problem_id] != nullptr)
      columns.push_back(
          MakeFieldColumn(flat_field.field->name, flat_field, as_cells));
  }
  return columns;
}

// `get_values(batch)` returns a ValueColumn.
ColumnPtr MakeValueColumn(std::string_view name, ValueType type, bool as_cells,
                          const auto& get_values) {
  const auto make_column = [&]<typename Number>(Number) {
    return MakeNumberColumn<Number>(
        name, [get_values](const Batch& batch, size_t row) {
          const Value value = get_values(batch)[row];
          return IsNull(value) ? std::nullopt
                               : std::optional(std::get<Number>(value));
        });
  };
  if (type == ValueType::kInteger) return make_column(int64_t{});
  if (type == ValueType::kDouble) return make_column(double{});
  return MakeTextColumn(
      name,
      [get_values](const Batch& batch) { return &get_values(batch).texts; },
      {.escapes_formulas = as_cells});
}

Columns MakeValueColumns(std::span<const SinkOptions::Column> definitions,
                         bool as_cells) {
  Columns columns;
  for (const auto& [name, type] : definitions) {
    columns.push_back(
        MakeValueColumn(name, type, as_cells,
                        [i = columns.size()](const Batch& batch) -> auto& {
                          return batch.columns[i];
                        }));
  }
  return columns;
}

Columns MakeResultColumns(ExtraColumns extras, TableLayout layout) {
  const bool as_cells = layout == TableLayout::kCells;
  std::vector<std::string_view> problem_names;
  for (size_t id = 0; id <= GetProblems().size(); ++id)
    problem_names.push_back(GetProblemEnumName(id));
  Columns columns;
  columns.push_back(
      MakeNumberColumn<int64_t>("index", [](const Batch& batch, size_t row) {
        return std::optional(batch.index(row));
      }));
  columns.push_back(MakeIdColumn(as_cells));
  columns.push_back(MakeEnumColumn(
      "problem", problem_names, layout,
      [](const Batch& batch, size_t row) { return batch.problem(row); }));
  columns.push_back(MakeEnumColumn(
      "status", {kStatusEnumNames.begin(), kStatusEnumNames.end()}, layout,
      [](const Batch& batch, size_t row) {
        return std::to_underlying(batch.status(row));
      }));
  columns.push_back(
      MakeNumberColumn<int64_t>("answer", [](const Batch& batch, size_t row) {
        return HasAnswer(batch.status(row)) ? std::optional(batch.answer(row))
                                            : std::nullopt;
      }));
  columns.push_back(MakeTextColumn(
      "solution", [](const Batch& batch) { return &batch.solutions; },
      {.escapes_formulas = as_cells}));
  columns.push_back(
      MakeTextColumn("error", [](const Batch& batch) { return &batch.errors; },
                     {.empty_is_null = true, .escapes_formulas = as_cells}));
  for (const ResultColumn& column : kExtraColumns) {
    if (!column.IsEnabled(extras)) continue;
    columns.push_back(
        MakeValueColumn(column.name, column.type, as_cells,
                        [field = column.field](const Batch& batch) -> auto& {
                          return batch.extras[field];
                        }));
  }
  return columns;
}

ColumnPtr MakeKeptColumn(const KeptColumn& column, size_t index,
                         bool as_cells) {
  Arena arena;
  const std::string_view name =
      as_cells ? EscapeFormula(column.name, arena) : column.name;
  if (column.number_type == Kind::kInt64)
    return MakeParsedColumn<int64_t>(name, index);
  if (column.number_type != Kind::kText)
    return MakeParsedColumn<double>(name, index);
  if (column.is_text()) {
    return MakeTextColumn(name, [index](const Batch& batch) {
      return index < batch.kept.size() ? &batch.kept[index] : nullptr;
    });
  }
  if (column.type != nullptr) return MakeTypedColumn(column, index);
  if (column.problem != nullptr)
    return MakeProblemColumn(name, *column.problem);
  return MakeFieldColumn(name, *column.field, as_cells);
}

}  // namespace

std::unique_ptr<OutputColumn> MakeTableColumn(const SinkOptions& options,
                                              TableLayout layout) {
  const bool as_cells = layout == TableLayout::kCells;
  Columns columns = options.kind == RecordKind::kInstances
                        ? MakeInstanceColumns(options.problem, as_cells)
                    : options.columns.empty()
                        ? MakeResultColumns(options.extras, layout)
                        : MakeValueColumns(options.columns, as_cells);
  for (const auto [index, column] : std::views::enumerate(options.kept.columns))
    columns.push_back(MakeKeptColumn(column, index, as_cells));
  return std::make_unique<StructColumn>("", nullptr, std::move(columns));
}

std::array<size_t, kBatchRows> EstimateRowBytes(Rows rows,
                                                const SinkOptions& options) {
  const Batch& batch = rows.batch;
  std::array<size_t, kBatchRows> bytes;
  bytes.fill(EstimateKeptRowBytes(batch.chunk()));
  for (const std::vector<RecordReference>& list : batch.joined) {
    for (size_t row = 0; row < list.size(); ++row)
      bytes[row] += EstimateKeptRowBytes(list[row].chunk.get());
  }
  batch.ForEachTextColumn([&](const TextColumn& column) {
    for (size_t row = rows.begin; row < rows.end; ++row)
      bytes[row] += column[row].size();
  });
  const bool has_instances =
      options.kind == RecordKind::kInstances ||
      std::ranges::any_of(options.kept.columns, &KeptColumn::is_instance_field);
  for (size_t row = rows.begin; row < rows.end && has_instances; ++row) {
    if (batch.has_instance(row))
      bytes[row] +=
          sizeof(int32_t) * GetProblem(batch.problem(row))
                                .schema.CountValues(batch.instance(row));
  }
  return bytes;
}

class ResultSink::SegmentBuffer final : public Buffer {
 public:
  explicit SegmentBuffer(ResultSink& sink)
      : sink_(sink), segment_(sink.table_->NewSegment()) {}

  absl::Status Add(Rows rows) override {
    segment_->Append(rows);
    return absl::OkStatus();
  }

  absl::Status Flush() override {
    sink_.segments_.push_back(std::move(segment_));
    return absl::OkStatus();
  }

  size_t bytes() const override { return segment_->bytes(); }

 private:
  ResultSink& sink_;
  std::unique_ptr<OutputColumn::Segment> segment_;
};

std::unique_ptr<Sink::Buffer> ResultSink::NewBuffer() {
  return std::make_unique<SegmentBuffer>(*this);
}

absl::StatusOr<ArrowArray> ResultSink::MakeRecordBatch() const {
  std::vector<const OutputColumn::Segment*> segments;
  segments.reserve(segments_.size());
  for (const auto& segment : segments_) segments.push_back(segment.get());
  return table_->Concatenate(segments);
}

}  // namespace solvemill::arrow
