#include "batch/formats/rows/field_reader.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/text/words.h"

namespace solvemill {

RowSet FindRowsWithValue(const CellColumn& column, const Field* field,
                         const RowSet& rows) {
  const bool zero_is_default =
      field != nullptr && field->type == FieldType::kInt32;
  const RowSet not_null = rows & column.not_null;
  if (column.lists != nullptr)
    return not_null.Filter([&](Row row) { return !column.lists[row].empty(); });
  if (column.integers != nullptr && !zero_is_default) return not_null;
  return not_null.Filter([&](Row row) {
    if (column.integers != nullptr) return column.integers[row] != 0;
    const Cell cell = column.At(row);
    return !IsAbsent(cell) &&
           !(zero_is_default && ToInteger(cell).value_or(1) == 0);
  });
}

void FieldReader::Read(const CellColumn& column, const Field& field) {
  RowSet& set_rows = set_rows_[field.number];
  const RowSet rows = rows_ & column.not_null;
  const RowSet duplicate_rows = rows & set_rows;
  const RowSet remaining_rows =
      CopyFromArray(column, field, rows - set_rows, set_rows);
  (remaining_rows | duplicate_rows).ForEach([&](Row row) {
    const Cell cell = column.At(row);
    if (IsAbsent(cell)) return;
    const absl::Status status =
        set_rows.Has(row) ? MakeDuplicateError() : SetField(cell, field, row);
    if (!status.ok()) Reject(row, field, status);
    set_rows.Add(row);
  });
}

void FieldReader::Finish(bool sets_square_width) {
  std::ranges::stable_partition(
      boards_, [](const auto& board) { return !board.grid.is_square(); });
  for (const auto& [row, field, grid] : boards_) {
    const absl::Status status =
        ApplyGridWidth(grid, schema_, batch_.instance(row), sets_square_width);
    if (!status.ok()) Reject(row, *field, status);
  }
}

RowSet FieldReader::CopyFromArray(const CellColumn& column, const Field& field,
                                  const RowSet& rows, RowSet& set_rows) {
  if (field.type == FieldType::kIntList) {
    if (column.texts != nullptr && field.role == FieldRole::kBoard) {
      const RowSet parsed_rows = rows.Filter([&](Row row) {
        const IntList tiles = ReadDigitRun(column.texts[row], batch_.arena());
        field.GetValue<IntList>(batch_.instance(row)) = tiles;
        return !tiles.empty();
      });
      set_rows = set_rows | parsed_rows;
      return rows - parsed_rows;
    }
    if (column.lists == nullptr) return rows;
    set_rows = set_rows | rows.Filter([&, lists = column.lists](Row row) {
      if (lists[row].empty()) return false;
      field.GetValue<IntList>(batch_.instance(row)) = lists[row];
      return true;
    });
    return {};
  }
  const int64_t* const integers = column.integers;
  if (integers == nullptr) return rows;
  const RowSet copied_rows = rows.Filter([&](Row row) {
    if (field.type == FieldType::kOptionalInt64) {
      field.GetValue<std::optional<int64_t>>(batch_.instance(row)) =
          integers[row];
    } else if (std::in_range<int32_t>(integers[row])) {
      field.GetValue<int32_t>(batch_.instance(row)) = integers[row];
    } else {
      return false;
    }
    return true;
  });
  set_rows = set_rows | copied_rows;
  return rows - copied_rows;
}

absl::Status FieldReader::SetField(const Cell& cell, const Field& field,
                                   Row row) {
  void* const instance = batch_.instance(row);
  if (field.type == FieldType::kIntList) {
    ASSIGN_OR_RETURN(const Grid grid, ToGrid(cell, field.role, batch_.arena()));
    field.GetValue<IntList>(instance) = grid.values;
    if (grid.width > 0) boards_.push_back({row, &field, grid});
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const int64_t integer, ToInteger(cell));
  if (field.type == FieldType::kInt32) {
    ASSIGN_OR_RETURN(field.GetValue<int32_t>(instance), ToInt32(integer));
  } else {
    field.GetValue<std::optional<int64_t>>(instance) = integer;
  }
  return absl::OkStatus();
}

void FieldReader::Reject(Row row, const Field& field,
                         const absl::Status& error) {
  const std::string name =
      is_flat_ ? std::string(field.name)
               : absl::StrCat(schema_.field.name, ".", field.name);
  batch_.Reject(row, FormatCellError(name, error));
}

}  // namespace solvemill
