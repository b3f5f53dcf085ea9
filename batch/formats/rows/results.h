// Reads and validates results and answers, independently of the file format.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill {

// A Result's fields as they were written, before validation.
struct RawResult {
  int64_t index = 0;
  std::string_view id;
  int64_t problem = 0;
  int64_t status = 0;
  std::optional<int64_t> answer;
  std::optional<std::string_view> solution;
  std::string_view error;
  ByExtraColumn<Value> extras{};
};

// Stores `result` in `row` of `batch`. Fails unless its problem and status are
// known, and its answer and bounds are consistent with the status.
absl::Status StoreResult(const RawResult& result, size_t row, Batch& batch);

// Like StoreResult(), for the result in `row` of `columns`.
absl::Status ReadResult(const Header& header,
                        std::span<const CellColumn> columns, Row row,
                        Batch& batch);

// How a Batch holds RecordKind::kAnswers: rows from any program or person,
// which may give any of an id, an index, an answer and a solution.
//
// A row with no answer has no status, and an answer may be any number. A row
// that is malformed has an error, and keeps whatever else could be read.

// An answer's solution is one string. These ASCII separators go between the
// items of a list, and before a reply appended from the column `answer`.
inline constexpr char kItemSeparator = '\x1F';
inline constexpr char kColumnSeparator = '\x1E';

// The index of a row that gives none.
inline constexpr int64_t kNoIndex = std::numeric_limits<int64_t>::min();

// The index of a row whose index is not an integer, or that may have had an id
// or index but none could be read.
inline constexpr int64_t kUnreadableKey = kNoIndex + 1;

// The index of a line that is not a row and has no position. Its error
// describes it, such as "blank line".
inline constexpr int64_t kNotARow = kUnreadableKey + 1;

// A row's own index is clamped to at least this value.
inline constexpr int64_t kMinIndex = kNotARow + 1;

// Whether `text` is the word "unsolvable", in any case and with any
// punctuation.
bool IsUnsolvableText(std::string_view text);

// If `line` is blank or a code fence, marks `row` as kNotARow and returns true.
bool SkipNonRowLine(std::string_view line, size_t row, Batch& batch);

// Continues after an error, so that a malformed row can still be matched with
// its instance.
void ReadAnswer(const ReadOptions& options, const Header& header,
                std::span<const CellColumn> columns, Row row, Batch& batch);

}  // namespace solvemill
