// Reads a format's columns into the rows of a batch, according to an InputPlan.

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/formats/rows/ambiguity.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill {

// Fills `rows` of `batch`, which are empty. `columns` starts with one for each
// of `header.used`, and gets the derived ones appended. An instance with an
// error becomes invalid. Returns the last group that a row was read from, or
// null.
absl::StatusOr<const Header::Group*> ReadRows(const InputPlan& plan,
                                              const Header& header,
                                              std::vector<CellColumn>& columns,
                                              const RowSet& rows, Batch& batch);

// Reads `first_row`, which has all stored columns, as an instance, without
// warnings. Returns the reason why it is ambiguous, or an empty string.
std::string FindAmbiguityInRow(const InputPlan& plan, const Header& header,
                               std::span<const NamedCell> first_row);

// For a batch from a format with no columns, applies the partition keys in
// `header`. They give missing ids, and in judge text missing fields too.
absl::Status ReadPartitionKeys(const InputPlan& plan, const Header& header,
                               Batch& batch);

// Applies --board to a decoded batch.
void ApplyBoardShape(const InputPlan& plan, Batch& batch);

// Returns the field that a member of a problem's struct is read as, or null.
const Field* FindMemberField(const Schema& schema, std::string_view name);

// Handles a record that its format cannot split into cells.
absl::Status RejectRecord(RecordKind kind, std::string_view reason, Row row,
                          Batch& batch);

}  // namespace solvemill
