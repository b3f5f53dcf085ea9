// Converts arrays to types that batch/formats/arrow can read or that Arrow's
// libraries can write, and measures their decoded size. Arrow's cast is correct
// for scalar values, but not for some lists and dictionaries.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "arrow/result.h"
#include "arrow/type_fwd.h"

namespace parquet {
class RowGroupMetaData;
class RowGroupReader;
}  // namespace parquet

namespace solvemill::libarrow {

using Type = std::shared_ptr<arrow::DataType>;
using Array = std::shared_ptr<arrow::Array>;

// The next four functions apply recursively to nested types.

// For batch/formats/arrow: dates, times and binary values become text.
Type ToReadableType(const Type& type);

// pandas gives a dictionary the narrowest indices that fit, which may be too
// narrow for the entries of another file.
Type WidenIndices(const Type& type);

// A slice of views retains all buffers of the whole array.
Type ReplaceViews(const Type& type);

// libparquet can neither read nor write a null among lists of a fixed size.
Type ReplaceFixedLists(const Type& type);

// The number of leaves that are dates or timestamps.
int CountTimeLeaves(const arrow::DataType& type);

// Whether any date or timestamp, at any depth of a valid array, is too far from
// 1970 for Arrow to convert it to text. DuckDB's infinities are.
bool HasOutOfRangeTime(const arrow::ArrayData& values);

// Whether any date or timestamp is so old that Spark's two calendars differ.
bool HasAncientTime(const arrow::ArrayData& values);

// An array of `row_count` nulls that has none in a non-nullable field.
arrow::Result<Array> MakeNulls(const Type& type, int64_t row_count);

// `to_type` must be derived from the array's type by the type functions above,
// or the reverse.
arrow::Result<Array> ConvertArray(const Array& array, const Type& to_type);

// Returns the size of rows [`begin`, `end`) of a valid array, counting a
// dictionary entry or a view's value once for each row that refers to it.
int64_t CountDecodedBytes(const arrow::Array& array, int64_t begin,
                          int64_t end);

// Estimates the decoded size of a long row of `leaves` without decoding any.
double EstimateMaxRowBytes(parquet::RowGroupReader& group,
                           std::span<const int> leaves);

// Estimates the pages and dictionaries that a reader of `leaves` holds.
size_t EstimateDecoderBytes(const parquet::RowGroupMetaData& group,
                            std::span<const int> leaves);

}  // namespace solvemill::libarrow
