// A file's key-value metadata, where pandas, Spark and GeoParquet record what
// types cannot express, such as that a binary column holds geometries.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "arrow/result.h"
#include "arrow/status.h"
#include "arrow/type_fwd.h"
#include "batch/formats/libarrow/support.h"
#include "batch/formats/rows/column_type.h"

namespace solvemill::libarrow {

// Copies each column's entries of `metadata` into `columns`, and appends
// pandas' named range indexes. `count_rows` is called only for such indexes.
arrow::Status ReadColumnMetadata(
    const Metadata& metadata,
    absl::FunctionRef<arrow::Result<int64_t>()> count_rows,
    std::vector<Origin>& columns);

// Formats the column's type and the metadata that affects its meaning.
std::string DescribeType(const Origin& column);

// Returns the metadata for a file of `columns`, or null if it would be empty.
// `has_later_inputs` means that some rows may be from other files than the
// columns' origins.
Metadata MakeFileMetadata(std::span<const ColumnType> columns,
                          bool has_later_inputs);

// Whether MakeFileMetadata() depends on `has_later_inputs`.
bool HasGeoMetadata(std::span<const ColumnType> columns);

// Whether Spark would shift the column's old dates in a file with `metadata`.
bool HasCalendarMismatch(const Origin& column, const Metadata& metadata);

// Returns `field`, with GeoArrow's extension type if `column` is a Parquet
// geometry or geography.
std::shared_ptr<arrow::Field> AddGeoArrowType(
    const std::shared_ptr<arrow::Field>& field, const Origin& column);

// Whether Arrow rejected a schema for its 128-bit integers, which Polars
// writes.
inline bool IsInt128Error(const arrow::Status& status) {
  return status.IsNotImplemented() &&
         status.message().contains("more than 64 bits");
}

// The flatbuffer's root table, by the slot that holds its schema.
enum class SchemaParent { kFooter = 1, kMessage = 2 };

// Changes 128-bit integers to 16-byte binary values, which have the same
// layout, in the flatbuffer at `offset` in `bytes`. Returns the indexes of the
// changed columns.
std::vector<int> ReplaceInt128(std::string& bytes, size_t offset,
                               SchemaParent parent);

}  // namespace solvemill::libarrow
