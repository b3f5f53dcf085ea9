#include "batch/formats/columnar/format.h"

#include <fcntl.h>

#include <algorithm>
#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/arrow/batch_source.h"
#include "batch/formats/arrow/output_columns.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/libarrow/library.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/io/file_util.h"
#include "batch/io/output.h"

namespace solvemill::columnar {
namespace {

using libarrow::FileType;
using Reader = std::shared_ptr<libarrow::FileReader>;
using Group = std::shared_ptr<libarrow::GroupReader>;

// The footer is at the end of the file, so an input that is not seekable is
// copied to a temporary file first.
absl::StatusOr<File> OpenSeekable(Input& input) {
  if (input.is_raw_file) return File::Open(input.path, O_RDONLY);
  ASSIGN_OR_RETURN(File temporary_file, CreateTemporaryFile());
  for (InputWindow& window = input.window;
       !window.at_end() || !window.bytes().empty();) {
    RETURN_IF_ERROR(temporary_file.Write(window.bytes()));
    window.Consume(window.bytes().size());
    RETURN_IF_ERROR(window.Extend());
  }
  RETURN_IF_ERROR(temporary_file.Seek(0));
  return temporary_file;
}

// Arrow's messages may quote raw bytes of the file.
std::string FormatErrorMessage(const absl::Status& status) {
  const std::string_view message = absl::StripAsciiWhitespace(status.message());
  return IsUtf8(message) ? EscapeUnprintable(message) : QuoteText(message);
}

absl::Status AnnotateError(const absl::Status& status,
                           const std::string& file_name) {
  if (absl::IsUnimplemented(status))
    return MakeInputError(
        absl::StrCat(file_name, ": ", FormatErrorMessage(status)));
  if (!absl::IsDataLoss(status) || IsInputError(status)) return status;
  return MakeInputError(absl::StrCat(
      file_name,
      ": the file is truncated or corrupt: ", FormatErrorMessage(status)));
}

absl::StatusOr<Reader> GetOrOpenReader(Input& input, FileType type) {
  if (const Reader* cached_reader = std::any_cast<Reader>(&input.cached_reader))
    return *cached_reader;
  ASSIGN_OR_RETURN(const libarrow::Library* library, libarrow::LoadLibrary());
  ASSIGN_OR_RETURN(File seekable_file, OpenSeekable(input));
  const auto file = std::make_shared<File>(std::move(seekable_file));
  auto reader =
      library->OpenFile(type, {file->GetRemainingBytes().value_or(0),
                               [file](uint64_t offset, std::span<char> buffer) {
                                 return file->ReadAt(offset, buffer);
                               }});
  if (!reader.ok())
    return AnnotateError(reader.status(), *input.start.file_name);
  return input.cached_reader.emplace<Reader>(*std::move(reader));
}

struct ExportedBatch {
  arrow::Owned<ArrowSchema> schema;
  arrow::Owned<ArrowArray> cells;
  arrow::Owned<ArrowArray> kept;
};

absl::StatusOr<arrow::RecordBatch> ReadBatch(
    const Group& group, const std::shared_ptr<const std::string>& file_name) {
  const auto batch = std::make_shared<ExportedBatch>();
  const absl::StatusOr<size_t> bytes =
      group->Next(batch->schema, batch->cells, batch->kept);
  if (!bytes.ok()) return AnnotateError(bytes.status(), *file_name);
  return arrow::RecordBatch{&batch->schema, &batch->cells, batch, *bytes,
                            &batch->kept};
}

template <FileType kType>
absl::StatusOr<InputSchema> ReadSchema(Input& input, const KeepRequest&) {
  ASSIGN_OR_RETURN(const Reader reader, GetOrOpenReader(input, kType));
  InputSchema schema;
  for (const ColumnType& column : reader->GetColumns()) {
    const std::string& description = column.foreign->description;
    schema.Add({column.name,
                description.starts_with("struct") || description == "null"
                    ? InputSchema::kObject
                    : InputSchema::kOther,
                column.foreign});
  }
  schema.read_first_row =
      [reader, name = input.start.file_name](
          std::span<const size_t> indexes,
          Arena& arena) -> absl::StatusOr<std::vector<Cell>> {
    const auto row = std::make_shared<ExportedBatch>();
    const absl::StatusOr<bool> has_row =
        reader->ExportFirstRow(indexes, row->schema, row->cells);
    if (!has_row.ok()) return AnnotateError(has_row.status(), *name);
    std::vector<size_t> column_indexes(*has_row ? indexes.size() : 0);
    std::ranges::iota(column_indexes, 0);
    return arrow::ReadFirstRow({&row->schema, &row->cells, row}, column_indexes,
                               arena);
  };
  return schema;
}

template <FileType kType>
absl::StatusOr<std::unique_ptr<Source>> OpenSource(Input input,
                                                   RecordKind kind) {
  ASSIGN_OR_RETURN(const Reader reader, GetOrOpenReader(input, kType));
  ASSIGN_OR_RETURN(TablePlan plan, TablePlan::Create(input.plan));
  std::vector<libarrow::FileReader::ColumnRequest> requests;
  requests.reserve(plan.header.used.size());
  for (size_t i = 0; i < plan.header.used.size(); ++i)
    requests.push_back({plan.header.used[i], plan.header.needs_cells[i]});
  for (const auto [kept_index, column] :
       std::views::enumerate(plan.header.kept)) {
    if (column < requests.size() &&
        !input.plan->kept().columns[kept_index].is_text())
      requests[column].as_kept = true;
  }
  RETURN_IF_ERROR(AnnotateError(reader->SelectColumns(std::move(requests)),
                                *input.start.file_name));

  arrow::BatchSourceOptions options{
      .mark = {input.index}, .on_empty = input.MakeEmptyInputWarning(kind)};
  options.start.file_name = input.start.file_name;
  if (input.options->computes_checksums) {
    ASSIGN_OR_RETURN(options.mark.checksum, ComputeFileChecksum(input.path));
  }
  auto next_group = [reader, name = input.start.file_name,
                     file_size = GetRegularFileSize(input.path).value_or(0),
                     progress_bytes = uint64_t{0}]() mutable
      -> absl::StatusOr<std::optional<arrow::RowGroup>> {
    absl::StatusOr<Group> group = reader->ReadNextGroup();
    if (!group.ok()) return AnnotateError(group.status(), *name);
    if (*group == nullptr) return std::nullopt;
    const uint64_t previous_bytes =
        std::exchange(progress_bytes, (*group)->fraction * file_size);
    return arrow::RowGroup{(*group)->row_count, progress_bytes - previous_bytes,
                           (*group)->memory_bytes,
                           std::bind_front(ReadBatch, *group, name)};
  };
  return arrow::OpenRowGroups(std::move(next_group), std::move(plan),
                              std::move(options));
}

// A row group ends with the row that reaches either limit.
constexpr size_t kMaxGroupRows = 128 << 10;
constexpr size_t kMaxGroupBytes = 32 << 20;

absl::StatusOr<libarrow::ScratchFile> CreateScratchFile() {
  ASSIGN_OR_RETURN(File temporary_file, CreateTemporaryFile());
  const auto file = std::make_shared<File>(std::move(temporary_file));
  return libarrow::ScratchFile{
      [file](std::string_view bytes) { return file->Write(bytes); },
      [file](uint64_t offset, std::span<char> buffer) {
        return file->ReadAt(offset, buffer);
      }};
}

class FileSink final : public Sink {
 public:
  FileSink(Output& output, const SinkOptions& options)
      : output_(output), options_(options) {}

  absl::Status Open(FileType type) {
    table_ = arrow::MakeTableColumn(options_,
                                    type == FileType::kParquet
                                        ? arrow::TableLayout::kArraysAndEnums
                                        : arrow::TableLayout::kArrays);
    ASSIGN_OR_RETURN(const libarrow::Library* library, libarrow::LoadLibrary());
    const auto write = [this](std::string_view bytes) {
      RETURN_IF_ERROR(output_.Write(bytes));
      // FileWriter::Finish() may write all groups at once.
      return is_finishing_ ? output_.WriteBehind() : absl::OkStatus();
    };
    auto writer = library->CreateFile(type, table_->type().children,
                                      {write, CreateScratchFile});
    if (absl::IsUnimplemented(writer.status()))
      return MakeUsageError(EscapeUnprintable(writer.status().message()));
    ASSIGN_OR_RETURN(writer_, std::move(writer));
    return absl::OkStatus();
  }

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<SegmentBuffer>(*this);
  }

  absl::Status WriteBehind() override {
    RETURN_IF_ERROR(write_queue_.Drain());
    return output_.WriteBehind();
  }

  absl::Status Finish() override {
    is_finishing_ = true;
    if (group_row_count_ > 0) EndGroup();
    RETURN_IF_ERROR(write_queue_.Drain());
    return writer_->Finish(has_later_inputs_);
  }

 private:
  class SegmentBuffer final : public Buffer {
   public:
    explicit SegmentBuffer(FileSink& sink)
        : sink_(sink), segment_(sink.table_->NewSegment()) {}

    absl::Status Add(Rows rows) override {
      const std::array bytes = arrow::EstimateRowBytes(rows, sink_.options_);
      // The estimate may be up to 8 MiB too low: for typed columns it is the
      // average of the input's batch.
      const size_t threshold = GetMaxRecordBytes(sink_.options_.kind) / 4;
      for (size_t row = rows.begin; row < rows.end; ++row) {
        if (bytes[row] >= threshold)
          RETURN_IF_ERROR(sink_.CheckRowSize(rows.batch, row));
      }
      if (const Chunk* const chunk = rows.batch.chunk())
        has_later_inputs_ |= chunk->input_index > 0;
      has_later_inputs_ |= !rows.batch.joined.empty();
      segment_->Append(rows);
      size_t end = row_ends_.empty() ? 0 : row_ends_.back();
      for (size_t row = rows.begin; row < rows.end; ++row)
        row_ends_.push_back(end += bytes[row]);
      bytes_ = segment_->bytes() + row_ends_.size() * sizeof end;
      return absl::OkStatus();
    }

    absl::Status Seal() override {
      if (segment_ == nullptr) return absl::OkStatus();
      ASSIGN_OR_RETURN(static_cast<ArrowArray&>(array_),
                       sink_.table_->Concatenate({{segment_.get()}}));
      segment_ = nullptr;
      return absl::OkStatus();
    }

    absl::Status Flush() override {
      RETURN_IF_ERROR(Seal());
      RETURN_IF_ERROR(sink_.writer_->Append(array_));
      sink_.AddRows(row_ends_);
      sink_.has_later_inputs_ |= has_later_inputs_;
      return absl::OkStatus();
    }

    size_t bytes() const override { return bytes_; }

   private:
    FileSink& sink_;
    std::unique_ptr<arrow::OutputColumn::Segment> segment_;  // Until Seal().
    arrow::Owned<ArrowArray> array_;
    // Prefix sums of EstimateRowBytes().
    std::vector<size_t> row_ends_;
    size_t bytes_ = 0;
    bool has_later_inputs_ = false;
  };

  // Fails if `row` exceeds the record size limit of readers.
  absl::Status CheckRowSize(const Batch& batch, size_t row) const {
    const auto segment = table_->NewSegment();
    segment->Append({batch, row, row + 1});
    ASSIGN_OR_RETURN(const ArrowArray row_array,
                     table_->Concatenate({{segment.get()}}));
    arrow::Owned<ArrowArray> array(row_array);
    ASSIGN_OR_RETURN(const size_t bytes, writer_->CountBytes(array));
    return bytes > GetMaxRecordBytes(options_.kind)
               ? MakeRecordSizeError(batch, row, options_.kind)
               : absl::OkStatus();
  }

  void AddRows(std::span<const size_t> end_offsets) {
    for (size_t start = 0; !end_offsets.empty();) {
      const size_t rows_until_full =
          std::ranges::lower_bound(end_offsets,
                                   start + kMaxGroupBytes - group_bytes_) -
          end_offsets.begin() + 1;
      const size_t row_count = std::min({end_offsets.size(), rows_until_full,
                                         kMaxGroupRows - group_row_count_});
      group_row_count_ += row_count;
      group_bytes_ += end_offsets[row_count - 1] -
                      std::exchange(start, end_offsets[row_count - 1]);
      end_offsets = end_offsets.subspan(row_count);
      if (group_row_count_ == kMaxGroupRows || group_bytes_ >= kMaxGroupBytes)
        EndGroup();
    }
  }

  void EndGroup() {
    const std::shared_ptr group = writer_->TakeGroup(group_row_count_);
    write_queue_.Add(
        [group]() -> absl::StatusOr<OrderedWriteQueue::Write> {
          RETURN_IF_ERROR(group->Encode());
          return [group] { return group->Write(); };
        },
        group->EstimateMemoryBytes(group_bytes_));
    group_bytes_ = group_row_count_ = 0;
  }

  Output& output_;
  const SinkOptions options_;
  std::unique_ptr<arrow::OutputColumn> table_;
  std::unique_ptr<libarrow::FileWriter> writer_;
  OrderedWriteQueue write_queue_;
  bool is_finishing_ = false;
  bool has_later_inputs_ = false;

  // The size of the current row group.
  size_t group_row_count_ = 0;
  size_t group_bytes_ = 0;
};

template <FileType kType>
absl::StatusOr<std::unique_ptr<Sink>> CreateSink(Output& output,
                                                 const SinkOptions& options) {
  auto sink = std::make_unique<FileSink>(output, options);
  RETURN_IF_ERROR(sink->Open(kType));
  return sink;
}

// Returns the byte sequences that a file of `type` may start with.
std::span<const std::string_view> GetMagics(FileType type) {
  static constexpr std::string_view kParquetMagics[] = {"PAR1"};
  static constexpr std::string_view kIpcMagics[] = {"ARROW1",
                                                    "\xFF\xFF\xFF\xFF"};
  if (type == FileType::kParquet) return kParquetMagics;
  return kIpcMagics;
}

template <FileType kType>
absl::StatusOr<const Format*> DetectFormat(Input& input) {
  for (const std::string_view magic : GetMagics(kType)) {
    ASSIGN_OR_RETURN(const bool has_magic, input.window.StartsWith(magic));
    if (has_magic) return kType == FileType::kParquet ? &kParquet : &kArrow;
  }
  return nullptr;
}

template <FileType kType>
constexpr Format MakeFormat(std::string_view name,
                            std::span<const std::string_view> extensions) {
  return {.name = name,
          .extensions = extensions,
          .is_text = false,
          .kept_form = KeptForm::kTyped,
          .detect = DetectFormat<kType>,
          .matches_signature =
              [](std::string_view head) {
                return std::ranges::any_of(GetMagics(kType), [&](auto magic) {
                  return head.starts_with(magic);
                });
              },
          .read_schema = ReadSchema<kType>,
          .open_source = OpenSource<kType>,
          .create_sink = CreateSink<kType>};
}

constexpr std::string_view kParquetExtensions[] = {".parquet"};
constexpr std::string_view kArrowExtensions[] = {".arrow", ".feather"};

}  // namespace

constinit const Format kParquet =
    MakeFormat<FileType::kParquet>("parquet", kParquetExtensions);
constinit const Format kArrow =
    MakeFormat<FileType::kIpc>("arrow", kArrowExtensions);

}  // namespace solvemill::columnar
