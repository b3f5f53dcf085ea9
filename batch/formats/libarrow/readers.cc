// Reads Parquet files, and Arrow IPC files and streams.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "arrow/array.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/c/bridge.h"
#include "arrow/extension_type.h"
#include "arrow/ipc/reader.h"
#include "arrow/record_batch.h"
#include "arrow/util/byte_size.h"
#include "arrow/util/key_value_metadata.h"
#include "batch/formats/libarrow/conversion.h"
#include "batch/formats/libarrow/metadata.h"
#include "batch/formats/libarrow/support.h"
#include "parquet/arrow/reader.h"
#include "parquet/arrow/schema.h"
#include "parquet/exception.h"

namespace solvemill::libarrow {
namespace {

using InputFile = std::shared_ptr<arrow::io::RandomAccessFile>;

constexpr int64_t kMaxBatchRows = 8192;
constexpr int64_t kMaxBatchBytes = 8 << 20;
// An IPC message starts with this marker and its size.
constexpr std::string_view kContinuationMarker = "\xFF\xFF\xFF\xFF";
constexpr int64_t kMessagePrefixBytes = 8;
constexpr std::string_view kRowCountMismatch =
    "a row group's row count does not match the footer";

bool HasNumberOrStringLeaves(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::DICTIONARY)
    return HasNumberOrStringLeaves(
        *As<arrow::DictionaryType>(type).value_type());
  if (id == arrow::Type::EXTENSION)
    return HasNumberOrStringLeaves(
        *As<arrow::ExtensionType>(type).storage_type());
  if (id == arrow::Type::STRUCT || arrow::is_list(id) ||
      arrow::is_list_view(id))
    return std::ranges::all_of(type.fields(), [](const auto& field) {
      return HasNumberOrStringLeaves(*field->type());
    });
  return arrow::is_numeric(id) || arrow::is_string(id) ||
         id == arrow::Type::STRING_VIEW;
}

// The slices of each source are concatenated first, so that its dictionary is
// unified with the others only once.
absl::Status GatherRows(const Origin& column, std::span<ArrowArray> sources,
                        std::span<const ForeignType::RowRange> ranges,
                        ArrowArray& array) {
  return CallArrow([&]() -> arrow::Status {
    const Type type = column.field->type();
    arrow::ArrayVector source_arrays;
    for (ArrowArray& source : sources) {
      if (source.release == nullptr) *column.has_added_nulls = true;
      ARROW_ASSIGN_OR_RAISE(source_arrays.emplace_back(),
                            source.release != nullptr
                                ? arrow::ImportArray(&source, type)
                                : MakeNulls(type, source.length));
    }
    if (ranges.empty()) {
      ARROW_ASSIGN_OR_RAISE(const Array empty_array, MakeNulls(type, 0));
      return arrow::ExportArray(*empty_array, &array);
    }
    if (ranges.size() == 1)
      return arrow::ExportArray(
          *source_arrays[0]->Slice(ranges[0].first, ranges[0].count), &array);
    std::vector<arrow::ArrayVector> slices(sources.size());
    for (const auto [source, first, count] : ranges) {
      ARROW_ASSIGN_OR_RAISE(
          slices[source].emplace_back(),
          ConvertArray(source_arrays[source]->Slice(first, count),
                       ReplaceViews(type)));
    }
    std::vector<int64_t> offsets = {0};
    for (size_t i = 0; i < source_arrays.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(source_arrays[i],
                            arrow::Concatenate(slices[i], GetMemoryPool()));
      offsets.push_back(offsets.back() + source_arrays[i]->length());
    }
    ARROW_ASSIGN_OR_RAISE(Array result,
                          arrow::Concatenate(source_arrays, GetMemoryPool()));
    arrow::ArrayVector ordered_slices;
    for (const auto [source, first, count] : ranges)
      ordered_slices.push_back(result->Slice(
          std::exchange(offsets[source], offsets[source] + count), count));
    ARROW_ASSIGN_OR_RAISE(result,
                          arrow::Concatenate(ordered_slices, GetMemoryPool()));
    ARROW_ASSIGN_OR_RAISE(result, ConvertArray(result, type));
    return arrow::ExportArray(*result, &array);
  });
}

bool HasLeaf(const Origin& column,
             bool (parquet::LogicalType::*predicate)() const) {
  return std::ranges::any_of(column.annotations, [&](const Annotation& leaf) {
    return leaf != nullptr && ((*leaf).*predicate)();
  });
}

arrow::Status MakeColumnError(std::string_view name, std::string_view reason) {
  return arrow::Status::NotImplemented("the column ", name,
                                       " cannot be read: ", reason);
}

arrow::Status MakeFileError(const arrow::Status& error) {
  return arrow::Status::NotImplemented("Arrow's libraries cannot read it: ",
                                       error.message());
}

arrow::Status MakeTextConversionError(const arrow::Field& column,
                                      std::string_view reason) {
  return arrow::Status::NotImplemented("the column ", column.name(),
                                       " cannot be read as text: ", reason);
}

// Returns the field for a column read as cells. Its metadata tells
// solvemill::arrow::Array that the text was converted from dates or times.
std::shared_ptr<arrow::Field> MakeCellField(const arrow::Field& column) {
  const Type& type = column.type();
  const Type& value_type = type->id() == arrow::Type::DICTIONARY
                               ? As<arrow::DictionaryType>(*type).value_type()
                               : type;
  const bool is_time = arrow::is_temporal(value_type->id()) ||
                       value_type->id() == arrow::Type::DURATION;
  return arrow::field(
      column.name(), ToReadableType(type),
      is_time ? arrow::key_value_metadata({"solvemill:untyped"}, {"true"})
              : nullptr);
}

arrow::Status CheckValues(const arrow::Array& values, const Origin& column,
                          bool as_cells) {
  // Our readers trust offsets and UTF-8. But a time that is only kept may be
  // 24:00, which Parquet's writers allow and Arrow does not.
  const arrow::Status status =
      !as_cells && HasLeaf(column, &parquet::LogicalType::is_time)
          ? values.Validate()
          : values.ValidateFull();
  if (!status.ok())
    return MakeColumnError(column.field->name(), status.message());
  if (as_cells && HasOutOfRangeTime(*values.data()))
    return MakeTextConversionError(
        *column.field,
        "it has a time that is infinite, or outside the years -32767 "
        "to 32767; write parquet or arrow, or leave it out");
  if (as_cells && !column.legacy_calendar.empty() &&
      HasAncientTime(*values.data()))
    return MakeTextConversionError(
        *column.field,
        "it has a date before 1582-10-15 or a timestamp before 1900 in " +
            column.legacy_calendar +
            "; write parquet or arrow, or leave it out");
  return arrow::Status::OK();
}

// The columns of a file, shared by all of its groups.
struct Selection {
  std::vector<Origin> origins;  // The file's columns, then its range indexes.
  std::vector<FileReader::ColumnRequest> requests;
};

// Returns a group's next batch, or null after the last.
using BatchGenerator = std::function<arrow::Result<Batch>()>;

class BatchGroupReader final : public GroupReader {
 public:
  BatchGroupReader(std::shared_ptr<const Selection> selection,
                   int64_t first_row, BatchGenerator next_batch)
      : selection_(std::move(selection)),
        first_row_(first_row),
        next_batch_(std::move(next_batch)) {}

  absl::StatusOr<size_t> Next(ArrowSchema& schema, ArrowArray& cells,
                              ArrowArray& kept) override {
    return CallArrowForValue<size_t>([&]() -> arrow::Result<size_t> {
      while (batch_ == nullptr || batch_->num_rows() == 0)
        ARROW_RETURN_NOT_OK(LoadNextBatch());
      int64_t slice_size = std::min(kMaxBatchRows, batch_->num_rows());
      int64_t bytes = CountSliceBytes(slice_size);
      while (bytes > kMaxBatchBytes && slice_size > 1)
        bytes = CountSliceBytes(slice_size /= 2);
      ARROW_RETURN_NOT_OK(
          ExportBatch(*batch_->Slice(0, slice_size), schema, cells, kept));
      batch_ = batch_->Slice(slice_size);
      rows_read_ += slice_size;
      return bytes;
    });
  }

 private:
  arrow::Status LoadNextBatch() {
    batch_ = nullptr;
    ARROW_ASSIGN_OR_RAISE(batch_, next_batch_());
    Batch extra_batch;
    if (batch_ != nullptr && rows_read_ + batch_->num_rows() == row_count) {
      ARROW_ASSIGN_OR_RAISE(extra_batch, next_batch_());
    }
    if (batch_ == nullptr || rows_read_ + batch_->num_rows() > row_count ||
        extra_batch != nullptr)
      return arrow::Status::Invalid(kRowCountMismatch);
    for (int i = 0; i < batch_->num_columns(); ++i) {
      const FileReader::ColumnRequest& request = selection_->requests[i];
      ARROW_RETURN_NOT_OK(CheckValues(*batch_->column(i),
                                      selection_->origins[request.index],
                                      request.as_cells));
    }
    return batch_->Validate();
  }

  int64_t CountSliceBytes(int64_t slice_size) const {
    int64_t bytes = 0;
    for (const Array& column : batch_->columns())
      bytes += CountDecodedBytes(*column, 0, slice_size);
    return bytes;
  }

  arrow::Result<Array> MakeRangeIndexArray(RangeIndex index,
                                           int64_t slice_size) const {
    arrow::Int64Builder values(GetMemoryPool());
    // Unsigned, since a product may overflow where the sum does not.
    const uint64_t first = first_row_ + rows_read_;
    for (uint64_t row = first; row < first + slice_size; ++row)
      ARROW_RETURN_NOT_OK(values.Append(index.start + row * index.step));
    return values.Finish();
  }

  arrow::Status ExportBatch(const arrow::RecordBatch& batch,
                            ArrowSchema& schema, ArrowArray& cells,
                            ArrowArray& kept) const {
    const int64_t slice_size = batch.num_rows();
    const Array nulls = std::make_shared<arrow::NullArray>(slice_size);
    arrow::FieldVector cell_fields, kept_fields;
    arrow::ArrayVector cell_columns, kept_columns;
    for (const FileReader::ColumnRequest& request : selection_->requests) {
      const Origin& origin = selection_->origins[request.index];
      const auto& field = origin.field;
      const auto null_field = arrow::field(field->name(), arrow::null());
      ARROW_ASSIGN_OR_RAISE(
          const Array column,
          origin.range
              ? MakeRangeIndexArray(*origin.range, slice_size)
              : ConvertArray(batch.column(kept_columns.size()), field->type()));
      kept_fields.push_back(request.as_kept ? field : null_field);
      kept_columns.push_back(request.as_kept ? column : nulls);
      cell_fields.push_back(request.as_cells ? MakeCellField(*field)
                                             : null_field);
      const auto cell_column = ConvertArray(request.as_cells ? column : nulls,
                                            cell_fields.back()->type());
      if (!cell_column.ok())
        return MakeTextConversionError(*field, cell_column.status().message());
      cell_columns.push_back(*cell_column);
    }
    ARROW_RETURN_NOT_OK(arrow::ExportRecordBatch(
        *arrow::RecordBatch::Make(arrow::schema(kept_fields), slice_size,
                                  kept_columns),
        &kept));
    return arrow::ExportRecordBatch(
        *arrow::RecordBatch::Make(arrow::schema(cell_fields), slice_size,
                                  cell_columns),
        &cells, &schema);
  }

  const std::shared_ptr<const Selection> selection_;
  const int64_t first_row_;  // In the file.
  const BatchGenerator next_batch_;
  Batch batch_;  // The rows of the file's batch that are not exported yet.
  int64_t rows_read_ = 0;
};

class FileReaderBase : public FileReader {
 public:
  virtual arrow::Status Open(const ReadableFile& file) = 0;

  std::vector<ColumnType> GetColumns() const final {
    std::vector<ColumnType> columns;
    columns.reserve(origins_.size());
    for (const Origin& origin : origins_) {
      columns.push_back(
          {.name = origin.field->name(),
           .kind = ColumnType::Kind::kForeign,
           .foreign = std::make_shared<ForeignType>(
               DescribeType(origin), std::make_shared<Origin>(origin),
               origin.unreadable_reason.empty() &&
                   HasNumberOrStringLeaves(*origin.field->type()),
               std::bind_front(GatherRows, origin))});
    }
    return columns;
  }

  absl::Status SelectColumns(std::vector<ColumnRequest> columns) final {
    selection_->requests = std::move(columns);
    return CallArrow([&]() -> arrow::Status {
      ARROW_ASSIGN_OR_RAISE(const auto indexes, ListStoredColumns(*selection_));
      return PrepareColumns(indexes);
    });
  }

  absl::StatusOr<bool> ExportFirstRow(std::span<const size_t> column_indexes,
                                      ArrowSchema& schema,
                                      ArrowArray& cells) final {
    const auto selection = std::make_shared<Selection>(*selection_);
    for (const size_t index : column_indexes)
      selection->requests.push_back({.index = index, .as_cells = true});
    return CallArrowForValue<bool>([&]() -> arrow::Result<bool> {
      ARROW_ASSIGN_OR_RAISE(const auto indexes, ListStoredColumns(*selection));
      ARROW_ASSIGN_OR_RAISE(const bool has_rows, HasRows());
      if (!has_rows) return false;
      arrow::FieldVector fields;
      arrow::ArrayVector values;
      for (const int index : indexes) {
        // A column that the run does not read may be invalid.
        arrow::Result<Array> value = ReadFirstValue(index);
        if (IsExternalError(value.status())) return value.status();
        if (!value.ok() ||
            !CheckValues(**value, origins_[index], /*as_cells=*/true).ok())
          value = MakeNulls(origins_[index].field->type(), 1);
        ARROW_ASSIGN_OR_RAISE(values.emplace_back(), value);
        fields.push_back(
            origins_[index].field->WithType(values.back()->type()));
      }
      Batch row = arrow::RecordBatch::Make(arrow::schema(fields), 1, values);
      BatchGroupReader group(selection, 0, [&] { return std::move(row); });
      group.row_count = 1;
      ArrowArray kept;
      ARROW_RETURN_NOT_OK(
          ToArrowStatus(group.Next(schema, cells, kept).status()));
      kept.release(&kept);
      return true;
    });
  }

  absl::StatusOr<std::shared_ptr<GroupReader>> ReadNextGroup() final {
    return CallArrowForValue<std::shared_ptr<GroupReader>>(
        [&] { return OpenNextGroup(); });
  }

 protected:
  void SetColumns(const arrow::Schema& schema,
                  std::span<const int> int128_indexes) {
    for (const auto& field : schema.fields())
      origins_.push_back({field->WithType(WidenIndices(field->type()))});
    for (const int index : int128_indexes) {
      if (index >= schema.num_fields()) continue;
      origins_[index].unreadable_reason =
          "Arrow's libraries have no 128-bit integers; cast it to a decimal or "
          "to text, or leave it out";
    }
  }

  virtual arrow::Result<bool> HasRows() = 0;
  // Requires HasRows(). The array has one row, and may be invalid.
  virtual arrow::Result<Array> ReadFirstValue(int column_index) = 0;
  virtual arrow::Status PrepareColumns(
      const std::vector<int>& column_indexes) = 0;
  virtual arrow::Result<std::shared_ptr<GroupReader>> OpenNextGroup() = 0;

  std::shared_ptr<GroupReader> MakeGroup(int64_t row_count, double fraction,
                                         size_t memory_bytes,
                                         BatchGenerator next_batch) {
    auto group = std::make_shared<BatchGroupReader>(selection_, row_count_,
                                                    std::move(next_batch));
    row_count_ += group->row_count = row_count;
    group->fraction = fraction;
    group->memory_bytes = memory_bytes;
    return group;
  }

  const std::shared_ptr<Selection> selection_ = std::make_shared<Selection>();
  std::vector<Origin>& origins_ = selection_->origins;
  int64_t row_count_ = 0;  // Of the groups so far.

 private:
  // The indexes of the selected columns that the file stores.
  static arrow::Result<std::vector<int>> ListStoredColumns(
      const Selection& selection) {
    std::vector<int> indexes;
    for (const ColumnRequest& column : selection.requests) {
      const Origin& origin = selection.origins[column.index];
      if (!origin.unreadable_reason.empty())
        return MakeColumnError(origin.field->name(), origin.unreadable_reason);
      if (column.as_cells) ARROW_RETURN_NOT_OK(CheckReadable(origin));
      if (!origin.range) indexes.push_back(column.index);
    }
    return indexes;
  }

  // Converts an empty array, to reject a type without a text form early.
  static arrow::Status CheckReadable(const Origin& column) {
    const arrow::Field& field = *column.field;
    if (HasLeaf(column, &parquet::LogicalType::is_interval))
      return MakeTextConversionError(field, "it holds Parquet's intervals");
    ARROW_ASSIGN_OR_RAISE(
        const Array empty_array,
        arrow::MakeArrayOfNull(field.type(), 0, GetMemoryPool()));
    const auto result = ConvertArray(empty_array, ToReadableType(field.type()));
    return result.ok()
               ? arrow::Status::OK()
               : MakeTextConversionError(field, result.status().message());
  }
};

// The state for reopening a Parquet file. Each row group has its own reader,
// since readers are not thread-safe.
struct ParquetFile {
  arrow::Result<std::unique_ptr<parquet::arrow::FileReader>> Open() {
    parquet::ReaderProperties properties(GetMemoryPool());
    // Otherwise each column chunk is read whole, whatever its size.
    properties.enable_buffered_stream();
    properties.set_buffer_size(64 << 10);
    properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    ARROW_RETURN_NOT_OK(builder.Open(input, properties, footer));
    if (footer == nullptr) {
      footer = builder.raw_reader()->metadata();
      PARQUET_CATCH_NOT_OK(int96_unit = ChooseInt96Unit(*builder.raw_reader()));
    }
    parquet::ArrowReaderProperties arrow_properties(/*use_threads=*/false);
    arrow_properties.set_pre_buffer(false);
    arrow_properties.set_arrow_extensions_enabled(true);
    arrow_properties.set_coerce_int96_timestamp_unit(int96_unit);
    return builder.memory_pool(GetMemoryPool())
        ->properties(arrow_properties)
        ->Build();
  }

  void SetFooterMetadata(const Metadata& metadata) {
    const auto original = footer;
    footer = parquet::FileMetaDataBuilder::Make(
                 original->schema(), parquet::default_writer_properties())
                 ->Finish(metadata);
    footer->AppendRowGroups(*original);
  }

  InputFile input;
  std::shared_ptr<parquet::FileMetaData> footer;  // The first Open() sets both.
  arrow::TimeUnit::type int96_unit = {};
  std::vector<int> leaves;  // The leaf columns to read.
};

// A BatchGenerator for one row group, which it opens on the first call.
class ParquetBatchGenerator {
 public:
  ParquetBatchGenerator(ParquetFile file, int group_index)
      : file_(std::move(file)), group_index_(group_index) {}

  // Only a checksum error proves corruption: libparquet rejects valid files
  // too.
  arrow::Result<Batch> operator()() {
    const arrow::Result<Batch> batch = Read();
    if (batch.ok() || IsExternalError(batch.status()) ||
        batch.status().message().contains("CRC checksum"))
      return batch;
    // libparquet's messages name no column, so each leaf is retried alone.
    for (const int leaf : file_.leaves) {
      ParquetBatchGenerator leaf_reader(file_, group_index_);
      leaf_reader.file_.leaves = {leaf};
      arrow::Result<Batch> column_batch = leaf_reader.Read();
      while (column_batch.ok() && *column_batch != nullptr)
        column_batch = leaf_reader.Read();
      if (!column_batch.ok())
        return MakeColumnError(
            file_.footer->schema()->GetColumnRoot(leaf)->name(),
            column_batch.status().message());
    }
    return MakeFileError(batch.status());
  }

 private:
  arrow::Result<Batch> Read() {
    if (batches_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(reader_, file_.Open());
      PARQUET_CATCH_NOT_OK(reader_->set_batch_size(
          ChooseBatchSize(*reader_->parquet_reader()->RowGroup(group_index_))));
      ARROW_ASSIGN_OR_RAISE(batches_, reader_->GetRecordBatchReader(
                                          {group_index_}, file_.leaves));
    }
    PARQUET_CATCH_AND_RETURN(batches_->Next());
  }

  // The encoded size underestimates long repeated values, so the decoded
  // estimate limits the batch too.
  int64_t ChooseBatchSize(parquet::RowGroupReader& group) const {
    const double average_bytes =
        static_cast<double>(group.metadata()->total_byte_size()) /
        std::max<int64_t>(group.metadata()->num_rows(), 1);
    const double row_count =
        std::min((4 << 20) / std::max(average_bytes, 1.0),
                 kMaxBatchBytes /
                     std::max(EstimateMaxRowBytes(group, file_.leaves), 1.0));
    return std::clamp<double>(row_count, 1, kMaxBatchRows);
  }

  ParquetFile file_;
  int group_index_;
  std::shared_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
};

std::vector<int> ListLeaves(const parquet::arrow::SchemaField& field) {
  std::vector<int> leaves;
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children)
    leaves.append_range(ListLeaves(child));
  return leaves;
}

class ParquetReader final : public FileReaderBase {
 public:
  arrow::Status Open(const ReadableFile& file) override {
    source_.input = MakeInputStream(file);
    arrow::Status status = ReadFooter();
    if (status.ok() || IsExternalError(status)) return status;
    // A complete file ends with "PAR1", or "PARE" if it is encrypted.
    ARROW_ASSIGN_OR_RAISE(
        const auto tail,
        source_.input->ReadAt(std::max<int64_t>(file.size - 4, 4), 4));
    const std::string_view magic(*tail);
    return magic == "PAR1" || magic == "PARE" ? MakeFileError(status) : status;
  }

 private:
  arrow::Status ReadFooter() {
    arrow::Status status = source_.Open().Value(&file_);
    const auto metadata = source_.footer;
    std::vector<int> int128_indexes;
    if (IsInt128Error(status)) {
      constexpr char kKey[] = "ARROW:schema";
      std::string stored_schema;
      absl::Base64Unescape(
          metadata->key_value_metadata()->Get(kKey).ValueOr(""),
          &stored_schema);
      if (!stored_schema.starts_with(kContinuationMarker)) return status;
      int128_indexes = ReplaceInt128(stored_schema, kMessagePrefixBytes,
                                     SchemaParent::kMessage);
      source_.SetFooterMetadata(arrow::key_value_metadata(
          {kKey}, {absl::Base64Escape(stored_schema)}));
      status = source_.Open().Value(&file_);
    }
    ARROW_RETURN_NOT_OK(status);
    std::shared_ptr<arrow::Schema> schema;
    ARROW_RETURN_NOT_OK(file_->GetSchema(&schema));
    SetColumns(*schema, int128_indexes);
    arrow::FieldVector fields;
    for (int i = 0; i < schema->num_fields(); ++i) {
      for (const int leaf : ListLeaves(file_->manifest().schema_fields[i])) {
        const parquet::ColumnDescriptor& column =
            *metadata->schema()->Column(leaf);
        origins_[i].annotations.push_back(
            FindLostAnnotation(column, source_.int96_unit));
        if (column.physical_type() == parquet::Type::INT96)
          ++origins_[i].int96_leaf_count;
      }
      const auto& field = schema->field(i);
      fields.push_back(field->WithType(ReplaceFixedLists(field->type())));
    }
    ARROW_RETURN_NOT_OK(ReadColumnMetadata(
        metadata->key_value_metadata(), [&] { return metadata->num_rows(); },
        origins_));
    const arrow::Schema readable_schema(fields);
    if (readable_schema.Equals(*schema)) return arrow::Status::OK();
    // Only the Arrow schema in the footer gives lists a fixed size, so the file
    // is read with a footer that has another.
    ARROW_ASSIGN_OR_RAISE(const auto stored_schema,
                          EncodeSchemaMetadata(readable_schema));
    source_.SetFooterMetadata(stored_schema);
    return source_.Open().Value(&file_);
  }

  // Skips empty row groups.
  arrow::Result<bool> HasRows() override {
    const parquet::FileMetaData& footer = *source_.footer;
    while (next_group_ < footer.num_row_groups() &&
           footer.RowGroup(next_group_)->num_rows() == 0)
      ++next_group_;
    return next_group_ < footer.num_row_groups();
  }

  arrow::Result<Array> ReadFirstValue(int column_index) override {
    const auto leaves =
        ListLeaves(file_->manifest().schema_fields[column_index]);
    file_->set_batch_size(1);
    ARROW_ASSIGN_OR_RAISE(const auto batches,
                          file_->GetRecordBatchReader({next_group_}, leaves));
    Batch batch;
    ARROW_RETURN_NOT_OK(batches->ReadNext(&batch));
    if (batch == nullptr || batch->num_rows() != 1 || batch->num_columns() != 1)
      return arrow::Status::Invalid(kRowCountMismatch);
    return batch->column(0);
  }

  arrow::Status PrepareColumns(
      const std::vector<int>& column_indexes) override {
    for (const int index : column_indexes)
      source_.leaves.append_range(
          ListLeaves(file_->manifest().schema_fields[index]));
    const bool is_in_nanoseconds = source_.int96_unit == arrow::TimeUnit::NANO;
    parquet::ParquetFileReader& file = *file_->parquet_reader();
    for (const int leaf : source_.leaves) {
      if (is_in_nanoseconds && OverflowsNanoseconds(file, leaf))
        return arrow::Status::NotImplemented(
            "the column ",
            file.metadata()->schema()->Column(leaf)->path()->ToDotString(),
            " has a time outside 1677 to 2262, and the file has nanoseconds "
            "too; no 64-bit timestamp holds both");
    }
    return arrow::Status::OK();
  }

  arrow::Result<std::shared_ptr<GroupReader>> OpenNextGroup() override {
    if (!*HasRows()) return nullptr;
    const parquet::FileMetaData& footer = *source_.footer;
    const int64_t row_count = footer.RowGroup(next_group_)->num_rows();
    if (row_count < 0 ||
        row_count > std::numeric_limits<int64_t>::max() / 2 - row_count_)
      return arrow::Status::Invalid(kRowCountMismatch);
    const size_t bytes =
        EstimateDecoderBytes(*footer.RowGroup(next_group_), source_.leaves);
    return MakeGroup(row_count,
                     std::min(1.0, static_cast<double>(row_count_ + row_count) /
                                       footer.num_rows()),
                     bytes, ParquetBatchGenerator(source_, next_group_++));
  }

  ParquetFile source_;
  std::unique_ptr<parquet::arrow::FileReader> file_;
  int next_group_ = 0;
};

class IpcReader final : public FileReaderBase {
 public:
  arrow::Status Open(const ReadableFile& file) override {
    input_ = MakeInputStream(file);
    ARROW_ASSIGN_OR_RAISE(const auto head,
                          input_->ReadAt(0, kMessagePrefixBytes));
    if (std::string_view(*head).starts_with("FEA1"))
      return arrow::Status::NotImplemented(
          "Feather version 1 is not read; save it as version 2, which is "
          "Arrow's file format");
    is_stream_ = !std::string_view(*head).starts_with("ARROW1");
    // A file ends with its footer, the footer's size and "ARROW1".
    const int64_t tail_offset = std::max<int64_t>(0, file.size - 10);
    ARROW_ASSIGN_OR_RAISE(const auto tail, input_->ReadAt(tail_offset, 10));
    // Arrow accepts a stream that is truncated between two batches.
    if (is_stream_ && !std::string_view(*tail).ends_with(
                          std::string(kContinuationMarker).append(4, '\0')))
      return arrow::Status::Invalid("the stream has no end marker");

    arrow::Status status = Rewind();
    std::vector<int> int128_indexes;
    if (IsInt128Error(status) &&
        (!is_stream_ ||
         std::string_view(*head).starts_with(kContinuationMarker))) {
      int32_t size = 0;
      std::memcpy(
          &size,
          is_stream_ ? head->data() + kContinuationMarker.size() : tail->data(),
          sizeof size);
      const int64_t offset =
          is_stream_ ? kMessagePrefixBytes : tail_offset - size;
      ARROW_ASSIGN_OR_RAISE(const auto flatbuffer,
                            input_->ReadAt(offset, size));
      std::string patch = flatbuffer->ToString();
      int128_indexes = ReplaceInt128(
          patch, 0,
          is_stream_ ? SchemaParent::kMessage : SchemaParent::kFooter);
      input_ = MakeInputStream(OverlayBytes(file, offset, patch));
      status = Rewind();
    }
    ARROW_RETURN_NOT_OK(status);
    const auto schema = is_stream_ ? stream_->schema() : file_->schema();
    SetColumns(*schema, int128_indexes);
    return ReadColumnMetadata(
        schema->metadata(), [this] { return CountRows(); }, origins_);
  }

 private:
  // Returns `file` with `patch` replacing its bytes at offset `start`.
  static ReadableFile OverlayBytes(const ReadableFile& file, uint64_t start,
                                   const std::string& patch) {
    return {file.size, [=](uint64_t offset, std::span<char> buffer) {
              const absl::StatusOr<size_t> byte_count =
                  file.read_at(offset, buffer);
              const uint64_t end = std::min(offset + byte_count.value_or(0),
                                            start + patch.size());
              for (uint64_t i = std::max(offset, start); i < end; ++i)
                buffer[i - offset] = patch[i - start];
              return byte_count;
            }};
  }

  arrow::Status Rewind() {
    const auto options = MakeIpcOptions<arrow::ipc::IpcReadOptions>();
    ARROW_RETURN_NOT_OK(input_->Seek(0));
    return is_stream_
               ? arrow::ipc::RecordBatchStreamReader::Open(input_, options)
                     .Value(&stream_)
               : arrow::ipc::RecordBatchFileReader::Open(input_, options)
                     .Value(&file_);
  }

  arrow::Result<int64_t> CountRows() {
    if (!is_stream_) return file_->CountRows();
    int64_t row_count = 0;
    for (arrow::Result<Batch> batch : *stream_) {
      ARROW_RETURN_NOT_OK(batch);
      row_count += (*batch)->num_rows();
    }
    ARROW_RETURN_NOT_OK(Rewind());
    return row_count;
  }

  arrow::Status PrepareColumns(
      const std::vector<int>& column_indexes) override {
    column_indexes_ = column_indexes;
    return arrow::Status::OK();
  }

  // Loads the next batch that has rows.
  arrow::Result<bool> HasRows() override {
    while (next_batch_ == nullptr || next_batch_->num_rows() == 0) {
      ARROW_ASSIGN_OR_RAISE(next_batch_, ReadBatch());
      if (next_batch_ == nullptr) return false;
    }
    return true;
  }

  arrow::Result<Array> ReadFirstValue(int column_index) override {
    ARROW_ASSIGN_OR_RAISE(const Batch column,
                          next_batch_->SelectColumns({column_index}));
    ARROW_RETURN_NOT_OK(column->Validate());
    return column->column(0)->SliceSafe(0, 1);
  }

  arrow::Result<std::shared_ptr<GroupReader>> OpenNextGroup() override {
    ARROW_ASSIGN_OR_RAISE(const bool has_rows, HasRows());
    if (!has_rows) return nullptr;
    ARROW_ASSIGN_OR_RAISE(
        Batch batch,
        std::exchange(next_batch_, nullptr)->SelectColumns(column_indexes_));
    const int64_t row_count = batch->num_rows();
    const size_t bytes = arrow::util::TotalBufferSize(*batch);
    return MakeGroup(
        row_count, fraction_, bytes,
        [batch = std::move(batch)]() mutable { return std::move(batch); });
  }

  // Returns null at the end of the input.
  arrow::Result<Batch> ReadBatch() {
    Batch batch;
    if (is_stream_) {
      ARROW_RETURN_NOT_OK(stream_->ReadNext(&batch));
      fraction_ = static_cast<double>(*input_->Tell()) / *input_->GetSize();
      if (batch == nullptr && fraction_ < 1)
        return arrow::Status::Invalid("bytes follow the stream's end marker");
    } else if (next_batch_index_ < file_->num_record_batches()) {
      ARROW_ASSIGN_OR_RAISE(batch, file_->ReadRecordBatch(next_batch_index_++));
      fraction_ =
          static_cast<double>(next_batch_index_) / file_->num_record_batches();
    }
    return batch;
  }

  bool is_stream_ = false;
  Batch next_batch_;
  double fraction_ = 0;
  InputFile input_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  std::vector<int> column_indexes_;
  int next_batch_index_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FileReader>> ArrowLibrary::OpenFile(
    FileType type, const ReadableFile& file) const {
  std::unique_ptr<FileReaderBase> reader;
  if (type == FileType::kParquet) {
    reader = std::make_unique<ParquetReader>();
  } else {
    reader = std::make_unique<IpcReader>();
  }
  absl::Status status = CallArrow([&] { return reader->Open(file); });
  if (!status.ok()) return status;
  return reader;
}

}  // namespace solvemill::libarrow
