#include "batch/formats/csv/format.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/arrow/output_columns.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/csv/framing.h"
#include "batch/formats/libarrow/library.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/formats/rows/read_rows.h"
#include "batch/formats/rows/results.h"
#include "batch/io/output.h"
#include "batch/problems/registry.h"
#include "batch/text/escapes.h"
#include "batch/text/grid.h"
#include "batch/text/words.h"

namespace solvemill::csv {
namespace {

// Returns the cells of a whole record, without the spaces around unquoted ones.
std::vector<std::string_view> SplitRecord(std::string_view record,
                                          Dialect dialect, Arena& arena) {
  std::vector<std::string_view> cells;
  ForEachCell(record, dialect, [&](const RawCell& cell) {
    const std::string_view text = cell.Decode(dialect, arena);
    cells.push_back(UnescapeFormula(
        cell.quoted.empty() ? absl::StripAsciiWhitespace(text) : text));
  });
  return cells;
}

// R, SQL and Hive write these for null.
bool IsNullMarker(std::string_view text) {
  return text == "NA" || text == "NULL" || text == "\\N";
}

absl::StatusOr<HeaderRow> RequireHeader(Input& input, char default_delimiter) {
  ASSIGN_OR_RETURN(std::optional<HeaderRow> header,
                   FindHeader(input, default_delimiter));
  if (!header) return input.Error("it has no header row");
  return *std::move(header);
}

// Fails if a line above the header could be a data row, as it is after a
// spreadsheet has sorted the header among the rows.
absl::Status CheckTitleRows(const Input& input, const HeaderRow& header,
                            const InputSchema& schema) {
  const std::string_view text = input.window.bytes().substr(0, header.offset);
  const auto get_line = [&](size_t offset) {
    return CountLineEnds(text.substr(0, offset)) + 1;
  };
  Arena arena;
  for (const size_t offset : header.title_offsets) {
    const auto size =
        FindRecordLength(text.substr(offset), header.dialect, /*at_end=*/true);
    if (!size || text.substr(offset).starts_with("```")) continue;
    const std::vector cells =
        SplitRecord(text.substr(offset, *size), header.dialect, arena);
    if (cells.size() != schema.columns().size()) continue;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string& name = schema.columns()[i].name;
      if (cells[i].empty() || !IsValueColumnName(name, *input.options))
        continue;
      const absl::StatusOr<Grid> numbers =
          ParseGrid(cells[i], FieldRole::kBoard, arena);
      const bool is_reply =
          input.options->kind == RecordKind::kAnswers &&
          (std::ranges::count(cells, "") + 1 < std::ssize(cells) ||
           !cells[i].contains(' '));
      if ((numbers.ok() && !numbers->values.empty()) ||
          IsErrorValue(cells[i]) || is_reply || ParseIntegerText(cells[i]).ok())
        return MakeBindError(absl::StrCat(
            *input.start.file_name, ": line ", get_line(offset),
            " has a value in the column ", QuoteText(name),
            ", but is above the header in line ", get_line(header.offset),
            "; move the header to the top, or delete the line if it is a "
            "title"));
    }
  }
  return absl::OkStatus();
}

// Passes the cells to ReadRows() as text, so no type is inferred.
class RowDecoder {
 public:
  RowDecoder(TablePlan plan, Dialect dialect)
      : plan_(std::move(plan)),
        dialect_(dialect),
        used_indexes_(plan_.input->ListStoredNames().size(), kUnused) {
    const Header& header = plan_.header;
    for (size_t i = 0; i < header.used.size(); ++i)
      used_indexes_[header.used[i]] = i;
    is_kept_.resize(header.needs_cells.size());
    is_id_.resize(header.needs_cells.size());
    for (const Header::Column column : header.kept) {
      if (column != Header::kNoColumn) is_kept_[column] = true;
    }
    for (const auto [field, column] : header.result_fields)
      is_id_[column] = field == ResultField::kId;
  }

  absl::Status operator()(const StreamChunk& chunk, size_t first_record,
                          Batch& batch) const {
    const size_t row_count = batch.size();
    const bool is_utf8 =
        IsUtf8({chunk.record(first_record).begin(),
                chunk.record(first_record + row_count - 1).end()});
    // Each column has `row_count` values, then `row_count` verbatim cells.
    std::string_view* const cells =
        batch.arena()
            .Allocate<std::string_view>(2 * row_count *
                                        plan_.header.used.size())
            .data();
    RowSet rows = RowSet::First(row_count);
    for (size_t row = 0; row < row_count; ++row) {
      const std::string_view record = chunk.record(first_record + row);
      if (plan_.input->kind() == RecordKind::kAnswers &&
          SkipNonRowLine(record, row, batch)) {
        rows.Remove(row);
        continue;
      }
      const absl::Status status = SplitRow(record, cells + row, batch);
      if (status.ok()) [[likely]]
        continue;
      if (absl::IsDataLoss(status))
        return batch.MakeError(row, status.message());
      rows.Remove(row);
      RETURN_IF_ERROR(
          RejectRecord(plan_.input->kind(), status.message(), row, batch));
    }
    std::vector<CellColumn> columns(plan_.header.used.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      const std::string_view* const texts = cells + 2 * i * row_count;
      columns[i] = {
          .name = plan_.GetName(i),
          .not_null = rows.Filter(
              [&](Row row) { return texts[row].data() != nullptr; }),
          .get_cell = [texts](Row row) { return MakeUntypedCell(texts[row]); },
          .texts = is_utf8 ? texts : nullptr,
          .is_untyped = true,
          .verbatim = is_kept_[i] ? texts + row_count : nullptr};
    }
    return ReadRows(*plan_.input, plan_.header, columns, rows, batch).status();
  }

 private:
  static constexpr size_t kUnused = SIZE_MAX;

  // Stores the used cells of `record` from `cells` on. Fails with DataLoss if a
  // stray quote may have joined rows, and otherwise if only this row is
  // invalid.
  absl::Status SplitRow(std::string_view record, std::string_view* cells,
                        Batch& batch) const {
    absl::Status status;
    size_t cell_count = 0;
    ForEachCell(record, dialect_, [&](const RawCell& cell) {
      const size_t index = cell_count++;
      const size_t used_index =
          index < used_indexes_.size() ? used_indexes_[index] : kUnused;
      if (cell.has_text_after_quotes() && !absl::IsDataLoss(status))
          [[unlikely]]
        CheckTextAfterQuote(record, cell, index, status);
      if (used_index == kUnused) return;
      std::string_view text =
          UnescapeFormula(cell.Decode(dialect_, batch.arena()));
      cells[(2 * used_index + 1) * batch.size()] = text;
      if (cell.quoted.empty()) {
        // Handwritten files may have spaces after the delimiters.
        text = UnescapeFormula(absl::StripAsciiWhitespace(cell.rest));
        if (text.empty() || (IsNullMarker(text) && !is_id_[used_index]))
          text = {};
      }
      cells[2 * used_index * batch.size()] = text;
    });
    if (!status.ok() || cell_count == used_indexes_.size()) return status;
    return absl::InvalidArgumentError(absl::StrCat(
        "the row has ", cell_count, cell_count == 1 ? " cell" : " cells",
        ", but the header has ", used_indexes_.size(),
        GetQuoteHint(record, dialect_)));
  }

  // Warns or sets `status` for text after the closing quote of `cell`, which is
  // in column `index`.
  void CheckTextAfterQuote(std::string_view record, const RawCell& cell,
                           size_t index, absl::Status& status) const {
    const std::string reason = absl::StrCat(
        "text follows a closing quote in ",
        index < used_indexes_.size()
            ? "the column " +
                  QuoteText(plan_.input->schema().columns()[index].name)
            : "a cell");
    const std::string_view hint = GetQuoteHint(record, dialect_);
    if (std::ranges::any_of(cell.quoted, IsLineEnd)) {
      status = absl::DataLossError(absl::StrCat(
          reason, ", on a later line; a stray quote may have joined rows",
          hint));
    } else if (index < used_indexes_.size() &&
               !std::ranges::binary_search(plan_.header.ignored, index)) {
      status = absl::InvalidArgumentError(absl::StrCat(reason, hint));
    } else {
      plan_.input->diagnostics().Warn(absl::StrCat(reason, hint));
    }
  }

  TablePlan plan_;
  Dialect dialect_;
  std::vector<size_t> used_indexes_;  // Stored column to Header::used index.
  // Indexed by Header::Column.
  std::vector<bool> is_kept_;
  std::vector<bool> is_id_;
};

absl::StatusOr<InputSchema> ReadSchema(Input& input, char default_delimiter) {
  ASSIGN_OR_RETURN(const HeaderRow header,
                   RequireHeader(input, default_delimiter));
  Arena arena;
  InputSchema schema;
  for (const std::string_view name :
       SplitRecord(input.window.bytes().substr(header.offset, header.size),
                   header.dialect, arena))
    schema.Add({std::string(absl::StripAsciiWhitespace(name))});
  RETURN_IF_ERROR(CheckTitleRows(input, header, schema));
  schema.read_first_row =
      [&input, header, column_count = schema.columns().size()](
          std::span<const size_t> indexes,
          Arena& row_arena) -> absl::StatusOr<std::vector<Cell>> {
    std::string_view record;
    const auto find_record = [&](std::string_view head) {
      for (head.remove_prefix(header.offset + header.size); !head.empty();
           head.remove_prefix(record.size())) {
        record = head.substr(
            0, FindRecordLength(head, header.dialect, input.window.at_end())
                   .value_or(0));
        if (record.empty() || !IsEmptyRow(record)) return !record.empty();
      }
      return false;
    };
    RETURN_IF_ERROR(input.ReadUntil(find_record));
    std::vector<Cell> cells;
    if (!find_record(input.window.bytes())) return cells;
    const std::vector texts = SplitRecord(record, header.dialect, row_arena);
    if (texts.size() != column_count) return cells;
    for (const size_t i : indexes)
      cells.push_back(IsNullMarker(texts[i]) ? Cell()
                                             : MakeUntypedCell(texts[i]));
    return cells;
  };
  return schema;
}

template <char kDelimiter>
absl::StatusOr<std::unique_ptr<Source>> OpenSource(Input input,
                                                   RecordKind kind) {
  ASSIGN_OR_RETURN(const HeaderRow header, RequireHeader(input, kDelimiter));
  ASSIGN_OR_RETURN(TablePlan plan, TablePlan::Create(input.plan));
  input.Skip(header.offset + header.size);
  return OpenStream(std::move(input), kind, MakeSplitter(header.dialect),
                    RowDecoder(std::move(plan), header.dialect));
}

// An instance without values would be an empty row, which the reader skips.
bool IsEmptyInstance(const Batch& batch, size_t row) {
  if (batch.problem(row) == kNoProblem) return true;
  return std::ranges::all_of(
      GetProblem(batch.problem(row)).schema.fields, [&](const Field& field) {
        return field.type == FieldType::kOptionalInt64 &&
               !field.GetValue<std::optional<int64_t>>(batch.instance(row));
      });
}

// Formats rows with Apache Arrow's CSV writer.
class CsvSink final : public Sink {
 public:
  CsvSink(const libarrow::Library& library, Output& output,
          const SinkOptions& options, char delimiter)
      : library_(library),
        output_(output),
        options_(options),
        delimiter_(delimiter) {}

  absl::Status WriteHeader() {
    return library_.WriteCsv(
        table_->type().children, nullptr, delimiter_,
        [&](std::string_view bytes) { return output_.Write(bytes); });
  }

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<LineBuffer>(*this);
  }
  absl::Status WriteBehind() override { return output_.WriteBehind(); }

 private:
  using Segment = arrow::OutputColumn::Segment;

  // One WriteCsv() call costs as much as 100 rows, so rows are accumulated.
  class LineBuffer final : public Buffer {
   public:
    explicit LineBuffer(CsvSink& sink) : sink_(sink) { text_->Clear(); }

    absl::Status Add(Rows rows) override {
      RETURN_IF_ERROR(sink_.CheckReadable(rows));
      segment_->Append(rows);
      return absl::OkStatus();
    }

    absl::Status Seal() override {
      const std::unique_ptr<Segment> segment = std::move(segment_);
      return segment != nullptr ? sink_.FormatSegment(*segment, *text_)
                                : absl::OkStatus();
    }

    absl::Status Flush() override {
      RETURN_IF_ERROR(Seal());
      return sink_.output_.Write(text_->view());
    }

    size_t bytes() const override {
      return segment_ != nullptr ? segment_->bytes() : text_->size();
    }

   private:
    CsvSink& sink_;
    std::unique_ptr<Segment> segment_ = sink_.table_->NewSegment();
    const std::shared_ptr<ByteBuffer> text_ = sink_.buffer_pool_.Acquire();
  };

  absl::Status FormatSegment(const Segment& segment, ByteBuffer& out) const {
    ASSIGN_OR_RETURN(const ArrowArray raw_array,
                     table_->Concatenate({{&segment}}));
    arrow::Owned<ArrowArray> array(raw_array);
    return library_.WriteCsv(table_->type().children, &array, delimiter_,
                             [&](std::string_view bytes) {
                               out.Append(bytes);
                               return absl::OkStatus();
                             });
  }

  // Fails for a row that could not be read back.
  absl::Status CheckReadable(Rows rows) const {
    const size_t limit = GetMaxRecordBytes(options_.kind);
    const std::array row_bytes = arrow::EstimateRowBytes(rows, options_);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      if (options_.kind == RecordKind::kInstances &&
          IsEmptyInstance(rows.batch, row))
        return rows.batch.MakeError(
            row,
            "CSV cannot hold an instance with no values; "
            "choose another output format");
      // As text, a row is always less than four times as large.
      if (row_bytes[row] < limit / 4) continue;
      const std::unique_ptr<Segment> single_row = table_->NewSegment();
      single_row->Append({rows.batch, row, row + 1});
      ByteBuffer line;
      RETURN_IF_ERROR(FormatSegment(*single_row, line));
      if (line.size() > limit + 1)
        return MakeRecordSizeError(rows.batch, row, options_.kind);
    }
    return absl::OkStatus();
  }

  const libarrow::Library& library_;
  Output& output_;
  const SinkOptions options_;
  const char delimiter_;
  const std::unique_ptr<arrow::OutputColumn> table_ =
      arrow::MakeTableColumn(options_, arrow::TableLayout::kCells);
  Pool<ByteBuffer> buffer_pool_;
};

template <char kDelimiter>
absl::StatusOr<std::unique_ptr<Sink>> CreateSink(Output& output,
                                                 const SinkOptions& options) {
  ASSIGN_OR_RETURN(const libarrow::Library* library, libarrow::LoadLibrary());
  auto sink = std::make_unique<CsvSink>(*library, output, options, kDelimiter);
  RETURN_IF_ERROR(sink->WriteHeader());
  return sink;
}

// Returns null for a file without a header, so that other formats are tried.
template <char kDelimiter>
absl::StatusOr<const Format*> ConfirmFormat(Input& input) {
  ASSIGN_OR_RETURN(const std::optional<HeaderRow> header,
                   FindHeader(input, kDelimiter));
  return !header ? nullptr : kDelimiter == ',' ? &kCsv : &kTsv;
}

absl::StatusOr<const Format*> GuessFormat(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil(HasFirstWordPrefix));
  const std::string_view word = Words(input.window.bytes()).Next().text;
  // Skip the header search for judge text, since it could block on a pipe.
  const bool may_be_header =
      word.size() > 1 && !absl::ascii_isdigit(word[0]) &&
      (absl::ascii_isalpha(word[0]) || !absl::ascii_isdigit(word[1])) &&
      !IsDigitRun(word) && !IsErrorValue(word) && word != "invalid" &&
      word != "gave_up";
  // pandas names columns by number; only --column distinguishes them from
  // tiles.
  return may_be_header || !input.options->mappings.empty()
             ? ConfirmFormat<','>(input)
             : nullptr;
}

template <char kDelimiter>
constexpr Format MakeFormat(std::string_view name,
                            std::span<const std::string_view> extensions) {
  return {.name = name,
          .extensions = extensions,
          .kept_form = KeptForm::kSpreadsheetText,
          .detect = kDelimiter == ',' ? GuessFormat : nullptr,
          .confirm = ConfirmFormat<kDelimiter>,
          .read_schema =
              [](Input& input, const KeepRequest&) {
                return ReadSchema(input, kDelimiter);
              },
          .open_source = OpenSource<kDelimiter>,
          .create_sink = CreateSink<kDelimiter>};
}

constexpr std::string_view kCsvExtensions[] = {".csv"};
constexpr std::string_view kTsvExtensions[] = {".tsv"};

}  // namespace

constinit const Format kCsv = MakeFormat<','>("csv", kCsvExtensions);
constinit const Format kTsv = MakeFormat<'\t'>("tsv", kTsvExtensions);

}  // namespace solvemill::csv
