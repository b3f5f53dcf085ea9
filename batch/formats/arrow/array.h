// Reads an Arrow array in place as cells, whatever its type's layout.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "batch/core/memory.h"
#include "batch/core/schema.h"
#include "batch/formats/arrow/c_data.h"
#include "batch/formats/rows/cell.h"

namespace solvemill::arrow {

// A view of an array, with the offsets of slices applied. The array must
// outlive it.
class Array {
 public:
  // The kind of the values; for a dictionary, of its entries.
  enum class Kind : uint8_t {
    kNull,
    kBool,
    kNumber,
    kText,
    kList,
    kStruct,
    kOther
  };

  Array(const ArrowSchema& schema, const ArrowArray& array,
        int64_t parent_offset = 0);

  std::string_view name() const { return name_; }
  Kind kind() const { return is_dictionary_ ? children_[0].kind() : kind_; }

  // A struct's fields, whose rows are the struct's, or a list's elements.
  std::span<const Array> children() const {
    return is_dictionary_ ? children_[0].children() : children_;
  }

  Cell GetCell(int64_t row, Arena& arena) const;

  // Whether children() are a struct's, with this array's rows.
  bool is_struct() const { return kind_ == Kind::kStruct; }

  // Returns a column of `row_count` rows from `first_row` on, without its
  // `members`. Only `rows` may be read. This array and `arena` must outlive it.
  CellColumn MakeCellColumn(int64_t first_row, size_t row_count,
                            const RowSet& rows, Arena& arena) const;

 private:
  struct Range {
    int64_t begin;
    int64_t size;
  };

  static void ForEachChild(const Cell& cell, Arena& arena, Cell::Visitor visit);

  bool IsNull(int64_t row) const {
    if (validity_ == nullptr) return kind_ == Kind::kNull;
    return !GetBit(validity_, row);
  }
  bool GetBit(const void* bitmap, int64_t row) const {
    const int64_t bit = offset_ + row;
    return (static_cast<const uint8_t*>(bitmap)[bit >> 3] >> (bit & 7) & 1) !=
           0;
  }

  template <typename T>
  const T* GetValues() const {
    return static_cast<const T*>(values_) + offset_;
  }

  // Returns `visit(values)`, where `values` is a typed pointer to row 0, or
  // `fallback` if the type is not an integer type.
  template <typename Result>
  Result VisitIntegers(const auto& visit, Result fallback) const;

  // For a list, its range of child rows; for text, its range of bytes.
  Range GetRange(int64_t row) const;
  std::string_view GetBytes(int64_t row) const;
  Cell GetNumberCell(int64_t row, Arena& arena) const;
  Cell GetTextCell(int64_t row, Arena& arena) const;

  // These build the fast-path arrays of CellColumn. They return null or nullopt
  // unless all values are integers that fit the result's type.
  const int64_t* ReadIntegers(int64_t first_row, size_t row_count,
                              Arena& arena) const;
  const IntList* ReadIntLists(int64_t first_row, size_t row_count,
                              const RowSet& rows, Arena& arena) const;
  std::optional<IntList> ToIntList(Range range, Arena& arena) const;

  std::string_view name_;
  Kind kind_ = Kind::kOther;
  char type_code_ = 0;          // The format's letter for the type.
  bool is_dictionary_ = false;  // The values are indexes into the child.
  bool is_binary_ = false;      // Text that may not be UTF-8.
  bool is_uuid_ = false;
  bool is_untyped_ = false;  // Text converted from dates or times.
  int scale_ = 0;            // Of a decimal.
  int64_t offset_ = 0;
  int64_t fixed_size_ = 0;  // Of a list, of bytes, or of a decimal in bytes.
  const uint8_t* validity_ = nullptr;
  const void* values_ = nullptr;               // A list's are its offsets.
  const void* sizes_ = nullptr;                // Only a list view has them.
  const void* const* data_buffers_ = nullptr;  // The bytes of text.
  std::vector<int64_t> tensor_permutation_;  // See ComputeTensorPermutation().
  std::vector<Array> children_;
};

}  // namespace solvemill::arrow
