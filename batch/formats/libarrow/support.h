// Code that the module's readers and writers share: status conversion, streams,
// and the Parquet types that libparquet does not preserve.

#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "arrow/io/interfaces.h"
#include "arrow/result.h"
#include "arrow/type.h"
#include "batch/formats/libarrow/library.h"
#include "parquet/file_reader.h"
#include "parquet/schema.h"
#include "parquet/types.h"

namespace solvemill::libarrow {

using Batch = std::shared_ptr<arrow::RecordBatch>;

// The logical type of a Parquet leaf column.
using Annotation = std::shared_ptr<const parquet::LogicalType>;

// May be null.
using Metadata = std::shared_ptr<const arrow::KeyValueMetadata>;

// An index of evenly spaced integers, for which pandas writes no column.
struct RangeIndex {
  int64_t start;
  int64_t step;
};

// What a kept column's reader passes to its writer, as ForeignType::handle.
struct Origin {
  std::shared_ptr<arrow::Field> field;
  std::vector<Annotation> annotations;  // FindLostAnnotation() of each leaf.
  int int96_leaf_count = 0;
  std::optional<RangeIndex> range;
  std::string unreadable_reason;  // Empty if it can be read.

  // See metadata.h. Each may be empty.
  Metadata file_metadata;
  std::string pandas_json;
  std::string spark_json;
  std::string geo_json;
  std::string legacy_calendar;  // If any date or timestamp uses one.
  bool has_gregorian_times = false;

  // Whether ForeignType::gather has added nulls.
  std::shared_ptr<std::atomic<bool>> has_added_nulls =
      std::make_shared<std::atomic<bool>>();
};

inline const Origin& GetOrigin(const ColumnType& foreign) {
  return *static_cast<const Origin*>(foreign.foreign->handle.get());
}

// Downcasts an array or a type whose id the caller has checked.
template <typename Derived>
const Derived& As(const auto& base) {
  return static_cast<const Derived&>(base);
}

// Wraps `status` so that ToAbslStatus() restores it unchanged.
arrow::Status ToArrowStatus(const absl::Status& status);

absl::Status ToAbslStatus(const arrow::Status& status);

// Whether `status` is from ToArrowStatus(), or is an out-of-memory error.
inline bool IsExternalError(const arrow::Status& status) {
  return status.detail() != nullptr || status.IsOutOfMemory();
}

// Converts the status of `callback`, or the libparquet exception that it
// throws.
absl::Status CallArrow(absl::FunctionRef<arrow::Status()> callback);

template <typename T>
absl::StatusOr<T> CallArrowForValue(
    absl::FunctionRef<arrow::Result<T>()> callback) {
  T value{};
  absl::Status status = CallArrow([&] { return callback().Value(&value); });
  if (!status.ok()) return status;
  return value;
}

// Returns malloc's pool. Arrow's default reserves a gigabyte of address space.
arrow::MemoryPool* GetMemoryPool();

// `Options` is IpcReadOptions or IpcWriteOptions.
template <typename Options>
Options MakeIpcOptions() {
  Options options;
  options.memory_pool = GetMemoryPool();
  options.use_threads = false;
  return options;
}

std::shared_ptr<arrow::Schema> MakeSchema(std::span<const ColumnType> columns);

std::shared_ptr<arrow::io::RandomAccessFile> MakeInputStream(ReadableFile file);
std::shared_ptr<arrow::io::OutputStream> MakeOutputStream(WriteBytes write);

// The unit to read the file's INT96 timestamps in. In 64 bits, nanoseconds
// reach only from 1677 to 2262, so they are used only if a value has any.
arrow::TimeUnit::type ChooseInt96Unit(parquet::ParquetFileReader& file);

// Whether `leaf` has an INT96 timestamp outside the years 1677 to 2262.
bool OverflowsNanoseconds(parquet::ParquetFileReader& file, int leaf);

// The leaf's annotation if its Arrow type would lose that; else null.
Annotation FindLostAnnotation(const parquet::ColumnDescriptor& leaf,
                              arrow::TimeUnit::type int96_unit);

// Returns a copy of `node` whose leaves have `annotations`, in order. Removes
// the used ones from the front of the span.
parquet::schema::NodePtr AnnotateNode(const parquet::schema::NodePtr& node,
                                      std::span<const Annotation>& annotations);

// The metadata from which Arrow's readers restore `schema`.
arrow::Result<std::shared_ptr<arrow::KeyValueMetadata>> EncodeSchemaMetadata(
    const arrow::Schema& schema);

// OpenFile() is defined in readers.cc, and the other methods in writers.cc.
class ArrowLibrary final : public Library {
 public:
  absl::StatusOr<std::unique_ptr<FileReader>> OpenFile(
      FileType type, const ReadableFile& file) const override;
  absl::StatusOr<std::unique_ptr<FileWriter>> CreateFile(
      FileType type, std::span<const ColumnType> columns,
      const WritableFile& file) const override;
  absl::Status WriteCsv(std::span<const ColumnType> columns, ArrowArray* rows,
                        char delimiter, const WriteBytes& write) const override;
};

}  // namespace solvemill::libarrow
