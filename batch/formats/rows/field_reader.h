// Reads columns into the fields of a batch's instances.

#pragma once

#include <array>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/schema.h"
#include "batch/formats/rows/cell.h"
#include "batch/text/grid.h"

namespace solvemill {

// Returns the subset of `rows` in which `column` has a non-default value for
// `field`. Some writers encode an absent struct as a struct of zeros and empty
// lists. `field` is null for a member that the problem does not have.
RowSet FindRowsWithValue(const CellColumn& column, const Field* field,
                         const RowSet& rows);

// A bad value makes its row invalid, but does not stop the reading.
class FieldReader {
 public:
  // Each of `rows` must have an instance of `schema` in `batch`.
  FieldReader(const Schema& schema, bool is_flat, const RowSet& rows,
              Batch& batch)
      : schema_(schema), is_flat_(is_flat), rows_(rows), batch_(batch) {}

  void Read(const CellColumn& column, const Field& field);

  // Called after the last column. `sets_square_width` is as for
  // ApplyGridWidth().
  void Finish(bool sets_square_width);

 private:
  struct PendingBoard {
    Row row;
    const Field* field;
    Grid grid;
  };

  // Sets `field` from the array of `column` where the value needs no
  // conversion, and adds those rows to `set_rows`. Returns the remaining rows.
  RowSet CopyFromArray(const CellColumn& column, const Field& field,
                       const RowSet& rows, RowSet& set_rows);
  absl::Status SetField(const Cell& cell, const Field& field, Row row);
  void Reject(Row row, const Field& field, const absl::Status& error);

  const Schema& schema_;
  const bool is_flat_;
  const RowSet rows_;
  Batch& batch_;
  std::array<RowSet, kMaxFieldNumber + 1> set_rows_;  // By the field's number.
  std::vector<PendingBoard> boards_;
};

}  // namespace solvemill
