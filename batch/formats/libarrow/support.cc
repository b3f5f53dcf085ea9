#include "batch/formats/libarrow/support.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "absl/strings/escaping.h"
#include "arrow/buffer.h"
#include "arrow/ipc/writer.h"
#include "arrow/memory_pool.h"
#include "arrow/util/future.h"
#include "arrow/util/key_value_metadata.h"
#include "parquet/column_reader.h"
#include "parquet/exception.h"

namespace solvemill::libarrow {
namespace {

using parquet::schema::GroupNode;
using parquet::schema::PrimitiveNode;

struct AbslStatusDetail final : arrow::StatusDetail {
  explicit AbslStatusDetail(absl::Status error) : status(std::move(error)) {}
  const char* type_id() const override { return "solvemill"; }
  std::string ToString() const override { return ""; }

  absl::Status status;
};

std::shared_ptr<arrow::Field> MakeField(const ColumnType& column) {
  switch (column.kind) {
    case ColumnType::Kind::kInt32:
      return arrow::field(column.name, arrow::int32());
    case ColumnType::Kind::kInt64:
      return arrow::field(column.name, arrow::int64());
    case ColumnType::Kind::kDouble:
      return arrow::field(column.name, arrow::float64());
    case ColumnType::Kind::kText:
      return arrow::field(column.name, arrow::utf8());
    case ColumnType::Kind::kIntList:
      return arrow::field(column.name, arrow::list(arrow::int32()));
    case ColumnType::Kind::kStruct:
      return arrow::field(
          column.name, arrow::struct_(MakeSchema(column.children)->fields()));
    case ColumnType::Kind::kEnum:
      return arrow::field(column.name,
                          arrow::dictionary(arrow::int8(), arrow::utf8()));
    case ColumnType::Kind::kForeign:
      break;
  }
  // A later input may have nulls where the first could not.
  return GetOrigin(column).field->WithName(column.name)->WithNullable(true);
}

class CallbackInputFile final : public arrow::io::RandomAccessFile {
 public:
  explicit CallbackInputFile(ReadableFile file) : file_(std::move(file)) {}

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size,
                                void* out) override {
    const absl::StatusOr<size_t> byte_count = file_.read_at(
        offset, {static_cast<char*>(out), static_cast<size_t>(size)});
    ARROW_RETURN_NOT_OK(ToArrowStatus(byte_count.status()));
    return *byte_count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset,
                                                       int64_t size) override {
    // A corrupt file may request any size.
    if (offset < 0 || size < 0)
      return arrow::Status::Invalid("a length or offset is negative");
    size = std::clamp<int64_t>(file_.size - offset, 0, size);
    ARROW_ASSIGN_OR_RAISE(
        std::shared_ptr<arrow::ResizableBuffer> buffer,
        arrow::AllocateResizableBuffer(size, GetMemoryPool()));
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(offset, size, buffer->mutable_data()));
    ARROW_RETURN_NOT_OK(buffer->Resize(size, /*shrink_to_fit=*/false));
    return buffer;
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(position_, size, out));
    position_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, ReadAt(position_, size));
    position_ += buffer->size();
    return buffer;
  }

  // The default implementation uses a thread pool.
  arrow::Future<std::shared_ptr<arrow::Buffer>> ReadAsync(
      const arrow::io::IOContext&, int64_t offset, int64_t size) override {
    return ReadAt(offset, size);
  }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> GetSize() override { return file_.size; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  ReadableFile file_;
  int64_t position_ = 0;
};

class CallbackOutputStream final : public arrow::io::OutputStream {
 public:
  explicit CallbackOutputStream(WriteBytes write) : write_(std::move(write)) {}

  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    return ToArrowStatus(
        write_({static_cast<const char*>(data), static_cast<size_t>(size)}));
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  WriteBytes write_;
  int64_t position_ = 0;
};

// Whether `predicate` holds for any INT96 value of `leaf`.
bool HasInt96(parquet::ParquetFileReader& file, int leaf,
              bool (*predicate)(const parquet::Int96&)) {
  const auto metadata = file.metadata();
  if (metadata->schema()->Column(leaf)->physical_type() != parquet::Type::INT96)
    return false;
  constexpr int kBatchSize = 1024;
  std::array<parquet::Int96, kBatchSize> values;
  std::array<int16_t, kBatchSize> definition_levels;
  std::array<int16_t, kBatchSize> repetition_levels;
  for (int group = 0; group < metadata->num_row_groups(); ++group) {
    const auto column = file.RowGroup(group)->Column(leaf);
    for (int64_t value_count = 0;
         static_cast<parquet::Int96Reader&>(*column).ReadBatch(
             kBatchSize, definition_levels.data(), repetition_levels.data(),
             values.data(), &value_count) > 0;) {
      if (std::ranges::any_of(std::span(values).first(value_count), predicate))
        return true;
    }
  }
  return false;
}

// The first two words are the nanoseconds since midnight.
bool HasNanoseconds(const parquet::Int96& time) {
  return (uint64_t{time.value[1]} << 32 | time.value[0]) % 1000 != 0;
}

// The third word is the Julian day.
bool IsOutOfNanosecondRange(const parquet::Int96& time) {
  constexpr int64_t kMaxDays = INT64_MAX / parquet::kNanosecondsPerDay;
  const int64_t days = int64_t{time.value[2]} - parquet::kJulianToUnixEpochDays;
  return days < -kMaxDays || days >= kMaxDays;
}

}  // namespace

arrow::Status ToArrowStatus(const absl::Status& status) {
  if (status.ok()) return arrow::Status::OK();
  return {arrow::StatusCode::IOError, std::string(status.message()),
          std::make_shared<AbslStatusDetail>(status)};
}

absl::Status ToAbslStatus(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (const auto* absl_detail =
          dynamic_cast<const AbslStatusDetail*>(status.detail().get()))
    return absl_detail->status;
  if (status.IsOutOfMemory())
    return absl::ResourceExhaustedError("out of memory");
  return status.IsNotImplemented() ? absl::UnimplementedError(status.message())
                                   : absl::DataLossError(status.message());
}

absl::Status CallArrow(absl::FunctionRef<arrow::Status()> callback) {
  try {
    return ToAbslStatus(callback());
  } catch (const parquet::ParquetStatusException& exception) {
    return ToAbslStatus(exception.status());
  } catch (const parquet::ParquetException& exception) {
    return absl::DataLossError(exception.what());
  }
}

arrow::MemoryPool* GetMemoryPool() { return arrow::system_memory_pool(); }

std::shared_ptr<arrow::Schema> MakeSchema(std::span<const ColumnType> columns) {
  arrow::FieldVector fields;
  for (const ColumnType& column : columns) fields.push_back(MakeField(column));
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::io::RandomAccessFile> MakeInputStream(
    ReadableFile file) {
  return std::make_shared<CallbackInputFile>(std::move(file));
}

std::shared_ptr<arrow::io::OutputStream> MakeOutputStream(WriteBytes write) {
  return std::make_shared<CallbackOutputStream>(std::move(write));
}

arrow::TimeUnit::type ChooseInt96Unit(parquet::ParquetFileReader& file) {
  const auto metadata = file.metadata();
  // Spark, which writes most INT96 files, has no nanoseconds. Other writers
  // copy its key, so `created_by` is checked too.
  if (const auto& key_values = metadata->key_value_metadata();
      key_values != nullptr &&
      key_values->Contains("org.apache.spark.version") &&
      metadata->created_by().starts_with("parquet-mr"))
    return arrow::TimeUnit::MICRO;
  for (int leaf = 0; leaf < metadata->num_columns(); ++leaf) {
    if (HasInt96(file, leaf, HasNanoseconds)) return arrow::TimeUnit::NANO;
  }
  return arrow::TimeUnit::MICRO;
}

bool OverflowsNanoseconds(parquet::ParquetFileReader& file, int leaf) {
  return HasInt96(file, leaf, IsOutOfNanosecondRange);
}

Annotation FindLostAnnotation(const parquet::ColumnDescriptor& leaf,
                              arrow::TimeUnit::type int96_unit) {
  // An INT96 is an instant, though libparquet gives it no time zone.
  if (leaf.physical_type() == parquet::Type::INT96 &&
      int96_unit == arrow::TimeUnit::MICRO) {
    return parquet::LogicalType::Timestamp(
        /*is_adjusted_to_utc=*/true, parquet::LogicalType::TimeUnit::MICROS);
  }
  // A variant is a group, so its annotation is recorded on its first leaf.
  const auto& parent = As<GroupNode>(*leaf.schema_node()->parent());
  if (parent.logical_type()->is_variant() &&
      parent.field(0) == leaf.schema_node())
    return parent.logical_type();
  const Annotation& type = leaf.logical_type();
  const bool is_lost = type->is_interval() || type->is_time() ||
                       type->is_enum() || type->is_BSON() ||
                       type->is_geometry() || type->is_geography();
  return is_lost ? type : nullptr;
}

parquet::schema::NodePtr AnnotateNode(
    const parquet::schema::NodePtr& node,
    std::span<const Annotation>& annotations) {
  if (node->is_group()) {
    const auto& group = As<GroupNode>(*node);
    Annotation type = group.logical_type();
    if (!annotations.empty() && annotations.front() != nullptr &&
        annotations.front()->is_variant() && group.field(0)->is_primitive())
      type = annotations.front();
    parquet::schema::NodeVector fields;
    fields.reserve(group.field_count());
    for (int i = 0; i < group.field_count(); ++i)
      fields.push_back(AnnotateNode(group.field(i), annotations));
    return GroupNode::Make(group.name(), group.repetition(), fields,
                           type->is_none() ? nullptr : type, group.field_id());
  }
  if (annotations.empty()) return node;
  const Annotation annotation = annotations.front();
  annotations = annotations.subspan(1);
  if (annotation == nullptr || annotation->is_variant()) return node;
  const auto& leaf = As<PrimitiveNode>(*node);
  return PrimitiveNode::Make(leaf.name(), leaf.repetition(), annotation,
                             leaf.physical_type(), leaf.type_length(),
                             leaf.field_id());
}

arrow::Result<std::shared_ptr<arrow::KeyValueMetadata>> EncodeSchemaMetadata(
    const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes,
                        arrow::ipc::SerializeSchema(schema, GetMemoryPool()));
  auto metadata = schema.metadata() != nullptr
                      ? schema.metadata()->Copy()
                      : std::make_shared<arrow::KeyValueMetadata>();
  ARROW_RETURN_NOT_OK(metadata->Set(
      "ARROW:schema", absl::Base64Escape(std::string_view(*bytes))));
  return metadata;
}

extern "C" [[gnu::visibility("default")]] const Library*
SolvemillArrowLibrary() {
  static constexpr ArrowLibrary kLibrary;
  return &kLibrary;
}

}  // namespace solvemill::libarrow
