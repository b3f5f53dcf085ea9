// Writes Parquet files, Arrow IPC files and CSV.

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/array.h"
#include "arrow/array/concatenate.h"
#include "arrow/c/bridge.h"
#include "arrow/csv/options.h"
#include "arrow/csv/writer.h"
#include "arrow/ipc/dictionary.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/util/key_value_metadata.h"
#include "batch/formats/libarrow/conversion.h"
#include "batch/formats/libarrow/metadata.h"
#include "batch/formats/libarrow/support.h"
#include "parquet/arrow/schema.h"
#include "parquet/arrow/writer.h"
#include "parquet/file_writer.h"

namespace solvemill::libarrow {
namespace {

using WriteCallback = std::function<arrow::Status()>;

// Encode() calls `encode`, and Write() calls the callback that it returned.
class DeferredGroupWriter final : public GroupWriter {
 public:
  DeferredGroupWriter(size_t row_count, size_t column_count,
                      std::function<arrow::Result<WriteCallback>()> encode)
      : row_count_(row_count),
        column_count_(column_count),
        encode_(std::move(encode)) {}

  // The values are concatenated and then encoded, and each column may fill a
  // dictionary's hash table.
  size_t EstimateMemoryBytes(size_t value_bytes) const override {
    return 4 * value_bytes +
           column_count_ * std::min<size_t>(96 * row_count_, 8 << 20);
  }

  absl::Status Encode() override {
    return CallArrow(
        [&] { return std::exchange(encode_, nullptr)().Value(&write_); });
  }
  absl::Status Write() override { return CallArrow(write_); }

 private:
  size_t row_count_;
  size_t column_count_;
  std::function<arrow::Result<WriteCallback>()> encode_;
  WriteCallback write_;
};

// Checks that the inputs of an ordered dictionary agree on its order. The
// output's dictionary has the entries in the order of their first appearance.
class DictionaryOrderChecker {
 public:
  // Polars' enums, whose indices are unsigned, have their order in the field.
  static bool IsNeeded(const arrow::DataType& type) {
    return type.id() == arrow::Type::DICTIONARY &&
           As<arrow::DictionaryType>(type).ordered() &&
           arrow::is_signed_integer(
               As<arrow::DictionaryType>(type).index_type()->id());
  }

  arrow::Status Add(const Array& dictionary, std::string_view column_name) {
    if (last_dictionary_ != nullptr && last_dictionary_->Equals(dictionary))
      return arrow::Status::OK();
    last_dictionary_ = dictionary;
    // A dictionary with a null cannot be unified with another anyway.
    if (dictionary->null_count() > 0) return arrow::Status::OK();
    ARROW_ASSIGN_OR_RAISE(
        const Array entries,
        ConvertArray(dictionary, ReplaceViews(dictionary->type())));
    if (unifier_ == nullptr &&
        !arrow::DictionaryUnifier::Make(entries->type(), GetMemoryPool())
             .Value(&unifier_)
             .ok())
      return arrow::Status::OK();
    std::shared_ptr<arrow::Buffer> indexes;
    ARROW_RETURN_NOT_OK(unifier_->Unify(*entries, &indexes));
    if (std::ranges::is_sorted(indexes->span_as<int32_t>()))
      return arrow::Status::OK();
    return arrow::Status::Invalid(
        "the column ", column_name,
        " cannot be kept: its ordered categories differ between the inputs; -o "
        "DIR/ keeps the inputs apart");
  }

 private:
  Array last_dictionary_;
  std::unique_ptr<arrow::DictionaryUnifier> unifier_;
};

class FileWriterBase : public FileWriter {
 public:
  FileWriterBase(std::span<const ColumnType> columns, const WritableFile& file)
      : columns_(columns.begin(), columns.end()),
        schema_(MakeSchema(columns_)->WithMetadata(
            MakeFileMetadata(columns_, /*has_later_inputs=*/false))),
        output_(file),
        input_schema_(MakeSchema(columns)) {}

  virtual arrow::Status Open() = 0;

  absl::StatusOr<size_t> CountBytes(ArrowArray& array) const final {
    return CallArrowForValue<size_t>([&]() -> arrow::Result<size_t> {
      ARROW_ASSIGN_OR_RAISE(const Batch batch,
                            arrow::ImportRecordBatch(&array, input_schema_));
      size_t bytes = 0;
      for (int i = 0; i < batch->num_columns(); ++i) {
        ARROW_ASSIGN_OR_RAISE(
            const Array stored_column,
            ConvertArray(batch->column(i), schema_->field(i)->type()));
        bytes += CountDecodedBytes(*stored_column, 0, stored_column->length());
      }
      return bytes;
    });
  }

  absl::Status Append(ArrowArray& array) final {
    return CallArrow([&]() -> arrow::Status {
      ARROW_ASSIGN_OR_RAISE(pending_batches_.emplace_back(),
                            arrow::ImportRecordBatch(&array, input_schema_));
      for (int i = 0; i < input_schema_->num_fields(); ++i) {
        if (!DictionaryOrderChecker::IsNeeded(*input_schema_->field(i)->type()))
          continue;
        ARROW_RETURN_NOT_OK(order_checkers_[i].Add(
            As<arrow::DictionaryArray>(*pending_batches_.back()->column(i))
                .dictionary(),
            columns_[i].name));
      }
      return arrow::Status::OK();
    });
  }

  std::unique_ptr<GroupWriter> TakeGroup(int64_t row_count) final {
    arrow::RecordBatchVector batches;
    for (int64_t remaining_rows = row_count; remaining_rows > 0;
         remaining_rows -= batches.back()->num_rows()) {
      assert(!pending_batches_.empty());
      batches.push_back(pending_batches_.front()->Slice(0, remaining_rows));
      pending_batches_.front() =
          pending_batches_.front()->Slice(batches.back()->num_rows());
      if (pending_batches_.front()->num_rows() == 0)
        pending_batches_.pop_front();
    }
    return std::make_unique<DeferredGroupWriter>(
        row_count, schema_->num_fields(),
        [this, row_count, batches = std::move(batches)] {
          return Encode(batches, row_count);
        });
  }

 protected:
  // Thread-safe.
  virtual arrow::Result<WriteCallback> Encode(
      const arrow::RecordBatchVector& batches, int64_t row_count) = 0;

  // Returns one batch of `schema`, which must have no view types.
  arrow::Result<Batch> ConcatenateBatches(
      const arrow::RecordBatchVector& batches, int64_t row_count,
      const std::shared_ptr<arrow::Schema>& schema) const {
    arrow::ArrayVector columns;
    for (int i = 0; i < schema->num_fields(); ++i) {
      arrow::ArrayVector segments;
      for (const Batch& batch : batches) {
        ARROW_ASSIGN_OR_RAISE(
            segments.emplace_back(),
            ConvertArray(batch->column(i), schema->field(i)->type()));
      }
      const arrow::Result<Array> column =
          arrow::Concatenate(segments, GetMemoryPool());
      if (!column.ok())
        return column.status().WithMessage(
            "the column ", schema->field(i)->name(),
            " cannot be kept: ", column.status().message());
      if (columns_[i].foreign != nullptr &&
          HasCalendarMismatch(GetOrigin(columns_[i]), schema_->metadata()) &&
          HasAncientTime(*(*column)->data()))
        return arrow::Status::Invalid(
            "the column ", columns_[i].name,
            " cannot be kept: it has a date before 1582-10-15 or a timestamp "
            "before 1900, and another kept column is in another of Spark's "
            "calendars; leave one out");
      columns.push_back(*column);
    }
    return arrow::RecordBatch::Make(schema, row_count, std::move(columns));
  }

  const std::vector<ColumnType> columns_;
  const std::shared_ptr<arrow::Schema> schema_;
  WritableFile output_;

 private:
  const std::shared_ptr<arrow::Schema> input_schema_;
  std::deque<Batch> pending_batches_;
  std::map<int, DictionaryOrderChecker> order_checkers_;  // By column index.
};

// Returns `array` with the dictionaries of `source`, which extend its own.
std::shared_ptr<arrow::ArrayData> ReplaceDictionaries(
    const arrow::ArrayData& source, const arrow::ArrayData& array) {
  std::shared_ptr<arrow::ArrayData> copy = array.Copy();
  copy->dictionary = source.dictionary;
  for (size_t i = 0; i < copy->child_data.size(); ++i)
    copy->child_data[i] =
        ReplaceDictionaries(*source.child_data[i], *array.child_data[i]);
  return copy;
}

// An Arrow file has its dictionaries and metadata before its first batch, and
// Polars cannot read dictionary deltas. So if there are dictionaries, or the
// metadata depends on the rows' inputs, batches are spilled to a scratch file
// until Finish().
class IpcWriter final : public FileWriterBase {
 public:
  using FileWriterBase::FileWriterBase;

  // Arrow's writers write a footer when destroyed, even after an error.
  ~IpcWriter() override {
    output_.write = [](std::string_view) { return absl::OkStatus(); };
  }

  arrow::Status Open() override {
    arrow::FieldVector fields;
    for (const auto& field : schema_->fields())
      fields.push_back(field->WithType(ReplaceViews(field->type())));
    batch_schema_ = arrow::schema(std::move(fields));
    if (arrow::ipc::DictionaryFieldMapper(*schema_).num_dicts() == 0 &&
        !HasGeoMetadata(columns_))
      return OpenFile(schema_->metadata());
    absl::StatusOr<ScratchFile> scratch = output_.create_scratch();
    if (!scratch.ok()) return ToArrowStatus(scratch.status());
    scratch_ = *std::move(scratch);
    scratch_stream_ = MakeOutputStream(scratch_.append);
    auto options = MakeIpcOptions<arrow::ipc::IpcWriteOptions>();
    options.emit_dictionary_deltas = true;
    return arrow::ipc::MakeStreamWriter(scratch_stream_, batch_schema_, options)
        .Value(&spill_writer_);
  }

  absl::Status Finish(bool has_later_inputs) override {
    return CallArrow([&] {
      if (spill_writer_ != nullptr) {
        ARROW_RETURN_NOT_OK(
            OpenFile(MakeFileMetadata(columns_, has_later_inputs)));
        ARROW_RETURN_NOT_OK(WriteSpilledBatches());
      }
      return file_->Close();
    });
  }

 private:
  arrow::Status OpenFile(const Metadata& metadata) {
    arrow::FieldVector fields = schema_->fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      if (columns_[i].foreign != nullptr)
        fields[i] = AddGeoArrowType(fields[i], GetOrigin(columns_[i]));
    }
    return arrow::ipc::MakeFileWriter(
               MakeOutputStream([this](std::string_view bytes) {
                 return output_.write(bytes);
               }),
               arrow::schema(fields, metadata),
               MakeIpcOptions<arrow::ipc::IpcWriteOptions>())
        .Value(&file_);
  }

  arrow::Result<WriteCallback> Encode(const arrow::RecordBatchVector& batches,
                                      int64_t row_count) override {
    ARROW_ASSIGN_OR_RAISE(
        const Batch batch,
        ConcatenateBatches(batches, row_count, batch_schema_));
    return [this, batch] {
      return spill_writer_ != nullptr ? SpillBatch(batch) : Write(*batch);
    };
  }

  arrow::Status SpillBatch(Batch batch) {
    if (last_batch_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(
          batch, ConcatenateBatches({last_batch_, batch}, batch->num_rows(),
                                    batch_schema_));
    }
    last_batch_ = batch->Slice(0, 0);
    return spill_writer_->WriteRecordBatch(*batch);
  }

  arrow::Status Write(const arrow::RecordBatch& batch) {
    arrow::ArrayVector columns;
    for (int i = 0; i < schema_->num_fields(); ++i) {
      ARROW_ASSIGN_OR_RAISE(
          columns.emplace_back(),
          ConvertArray(batch.column(i), schema_->field(i)->type()));
    }
    return file_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, batch.num_rows(), columns));
  }

  arrow::Status WriteSpilledBatches() {
    ARROW_RETURN_NOT_OK(spill_writer_->Close());
    ARROW_ASSIGN_OR_RAISE(const uint64_t size, scratch_stream_->Tell());
    const auto options = MakeIpcOptions<arrow::ipc::IpcReadOptions>();
    ARROW_ASSIGN_OR_RAISE(
        const auto reader,
        arrow::ipc::RecordBatchStreamReader::Open(
            MakeInputStream({size, scratch_.read_at}), options));
    while (true) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, reader->Next());
      if (batch == nullptr) return arrow::Status::OK();
      arrow::ArrayDataVector columns = batch->column_data();
      for (size_t i = 0; i < columns.size(); ++i)
        columns[i] =
            ReplaceDictionaries(*last_batch_->column_data(i), *columns[i]);
      ARROW_RETURN_NOT_OK(Write(*arrow::RecordBatch::Make(
          batch_schema_, batch->num_rows(), columns)));
    }
  }

  std::shared_ptr<arrow::Schema> batch_schema_;  // `schema_` without views.
  std::shared_ptr<arrow::ipc::RecordBatchWriter> file_;
  // Dictionaries may only grow, so the next batch starts with this empty slice
  // of the last.
  Batch last_batch_;

  ScratchFile scratch_;
  std::shared_ptr<arrow::io::OutputStream> scratch_stream_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> spill_writer_;  // May be null.
};

// Whether Arrow's readers can restore the type of `values` from Parquet. They
// support neither list views nor nulls among fixed-size lists.
bool CanRoundTrip(const arrow::ArrayData& values,
                  bool has_null_parent = false) {
  const arrow::Type::type id = values.type->storage_id();
  const bool has_null = has_null_parent || values.GetNullCount() > 0;
  if (arrow::is_list_view(id) ||
      (id == arrow::Type::FIXED_SIZE_LIST && has_null))
    return false;
  return std::ranges::all_of(values.child_data, [&](const auto& child) {
    return CanRoundTrip(*child, id == arrow::Type::STRUCT && has_null);
  });
}

// Forwards bytes to `file`, or discards them while it is null.
class RedirectableStream final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const void* data, int64_t size) override {
    return file != nullptr ? file->Write(data, size) : arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override {
    return file != nullptr ? file->Tell() : 0;
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  arrow::io::OutputStream* file = nullptr;
};

// Each row group is encoded and buffered by its own libparquet writer. In group
// order, that writer's stream is redirected to the file, so that it records the
// right offsets. The footer then lists the groups of all writers.
class ParquetWriter final : public FileWriterBase {
 public:
  using FileWriterBase::FileWriterBase;

  arrow::Status Open() override {
    parquet::WriterProperties::Builder builder;
    // A page index would need a single writer for the whole file.
    builder.memory_pool(GetMemoryPool())
        ->compression(parquet::Compression::SNAPPY)
        ->enable_page_checksum()
        ->disable_write_page_index();
    // Ids and indexes are unique, and indexes are consecutive.
    builder.disable_dictionary("id")->disable_dictionary("index")->encoding(
        "index", parquet::Encoding::DELTA_BINARY_PACKED);
    // The statistics of an enum's names would cost a third of the time.
    builder.disable_statistics("problem")->disable_statistics("status");
    properties_ = builder.build();

    arrow::FieldVector written_fields;
    parquet::schema::NodeVector nodes;
    for (const ColumnType& column : columns_) {
      const auto& field = schema_->field(written_fields.size());
      restored_fields_.push_back(column.kind == ColumnType::Kind::kEnum
                                     ? field->WithType(arrow::utf8())
                                     : field);
      written_fields.push_back(
          field->WithType(ReplaceFixedLists(ReplaceViews(field->type()))));
      std::shared_ptr<parquet::SchemaDescriptor> column_schema;
      const arrow::Schema schema({written_fields.back()});
      if (!parquet::arrow::ToParquetSchema(&schema, *properties_,
                                           *arrow_properties_, &column_schema)
               .ok()) {
        return arrow::Status::NotImplemented(
            "Parquet cannot hold the column ", column.name, ", of type ",
            field->type()->ToString(), "; write arrow, or leave it out");
      }
      std::span<const Annotation> annotations;
      if (column.foreign != nullptr)
        annotations = GetOrigin(column).annotations;
      if (!field->Equals(written_fields.back()))
        converted_indexes_.push_back(nodes.size());
      nodes.push_back(
          AnnotateNode(column_schema->group_node()->field(0), annotations));
    }
    written_schema_ = arrow::schema(std::move(written_fields));
    parquet_schema_.Init(parquet::schema::GroupNode::Make(
        "schema", parquet::Repetition::REQUIRED, nodes));
    return file_->Write("PAR1");
  }

  absl::Status Finish(bool has_later_inputs) override {
    return CallArrow([&]() -> arrow::Status {
      ARROW_ASSIGN_OR_RAISE(
          const auto metadata,
          EncodeSchemaMetadata(arrow::Schema(
              restored_fields_, MakeFileMetadata(columns_, has_later_inputs))));
      const auto footer =
          parquet::FileMetaDataBuilder::Make(&parquet_schema_, properties_)
              ->Finish(metadata);
      for (const auto& group : groups_) footer->AppendRowGroups(*group);
      return parquet::arrow::WriteFileMetaData(*footer, file_.get());
    });
  }

 private:
  arrow::Result<WriteCallback> Encode(const arrow::RecordBatchVector& batches,
                                      int64_t row_count) override {
    std::vector<int> changed_indexes;
    for (const int i : converted_indexes_) {
      const Origin& origin = GetOrigin(columns_[i]);
      // A column from Parquet keeps its type, which its writer could read.
      if (!origin.annotations.empty() && !*origin.has_added_nulls) continue;
      if (!std::ranges::all_of(batches, [i](const Batch& batch) {
            return CanRoundTrip(*batch->column_data(i));
          }))
        changed_indexes.push_back(i);
    }
    const auto stream = std::make_shared<RedirectableStream>();
    std::unique_ptr<parquet::arrow::FileWriter> writer;
    ARROW_RETURN_NOT_OK(parquet::arrow::FileWriter::Make(
        GetMemoryPool(),
        parquet::ParquetFileWriter::Open(
            stream,
            std::static_pointer_cast<parquet::schema::GroupNode>(
                parquet_schema_.schema_root()),
            properties_),
        written_schema_, arrow_properties_, &writer));
    ARROW_ASSIGN_OR_RAISE(
        const Batch batch,
        ConcatenateBatches(batches, row_count, written_schema_));
    ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(*batch));
    return [this, changed_indexes, stream,
            writer = std::shared_ptr(std::move(writer))] {
      for (const int i : changed_indexes)
        restored_fields_[i] = written_schema_->field(i);
      return Write(*writer, *stream);
    };
  }

  arrow::Status Write(parquet::arrow::FileWriter& writer,
                      RedirectableStream& stream) {
    {
      // Starting a second group flushes the first. Later bytes are discarded.
      stream.file = file_.get();
      const absl::Cleanup detach_file = [&] { stream.file = nullptr; };
      ARROW_RETURN_NOT_OK(writer.NewBufferedRowGroup());
    }
    ARROW_RETURN_NOT_OK(writer.Close());
    groups_.push_back(writer.metadata()->Subset({0}));
    return arrow::Status::OK();
  }

  const std::shared_ptr<arrow::io::OutputStream> file_ =
      MakeOutputStream(output_.write);
  std::shared_ptr<parquet::WriterProperties> properties_;
  const std::shared_ptr<parquet::ArrowWriterProperties> arrow_properties_ =
      parquet::ArrowWriterProperties::Builder().set_use_threads(false)->build();
  parquet::SchemaDescriptor parquet_schema_;
  std::shared_ptr<arrow::Schema> written_schema_;  // Passed to libparquet.
  arrow::FieldVector restored_fields_;  // The Arrow schema in the footer.
  // The indexes of the columns whose type differs in `written_schema_`.
  std::vector<int> converted_indexes_;
  std::vector<std::shared_ptr<parquet::FileMetaData>> groups_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FileWriter>> ArrowLibrary::CreateFile(
    FileType type, std::span<const ColumnType> columns,
    const WritableFile& file) const {
  std::unique_ptr<FileWriterBase> writer;
  if (type == FileType::kParquet) {
    writer = std::make_unique<ParquetWriter>(columns, file);
  } else {
    writer = std::make_unique<IpcWriter>(columns, file);
  }
  absl::Status status = CallArrow([&] { return writer->Open(); });
  if (!status.ok()) return status;
  return writer;
}

absl::Status ArrowLibrary::WriteCsv(std::span<const ColumnType> columns,
                                    ArrowArray* rows, char delimiter,
                                    const WriteBytes& write) const {
  return CallArrow([&]() -> arrow::Status {
    const auto schema = MakeSchema(columns);
    arrow::csv::WriteOptions options;
    options.include_header = rows == nullptr;
    options.delimiter = delimiter;
    options.batch_size = 4096;
    options.io_context = arrow::io::IOContext(GetMemoryPool());
    const auto stream = MakeOutputStream(write);
    ARROW_ASSIGN_OR_RAISE(const auto writer,
                          arrow::csv::MakeCSVWriter(stream, schema, options));
    if (rows == nullptr) return arrow::Status::OK();
    ARROW_ASSIGN_OR_RAISE(const auto batch,
                          arrow::ImportRecordBatch(rows, schema));
    return writer->WriteRecordBatch(*batch);
  });
}

}  // namespace solvemill::libarrow
