// Parses lists of integers that may have rows, such as boards. The syntax is
// the same in judge text, a table's cell, a JSON string and --goal.
//
// As in words.h, error messages are written to follow the field's name.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/memory.h"
#include "batch/core/schema.h"

namespace solvemill {

struct Grid {
  // Ends a row, given the total `count` of values so far. Fails if its length
  // differs from that of the first row.
  absl::Status EndRow(size_t count);

  bool is_square() const {
    return int64_t{width} * width == std::ssize(values);
  }

  IntList values;
  int32_t width = 0;  // 0 unless there are several rows.

 private:
  size_t first_row_length_ = 0;
  size_t last_row_end_ = 0;
};

// Parses numbers, optionally in brackets, with rows delimited by slashes or
// inner brackets. A board may also have x, X or underscores for its blank, or
// be one run of digits.
absl::StatusOr<Grid> ParseGrid(std::string_view text, FieldRole role,
                               Arena& arena);

// Whether `word` may be a whole board, with a digit or a blank for each cell.
bool IsDigitRun(std::string_view word);
bool IsBlankTile(std::string_view word);

// Returns the tiles of `word`, or an empty list unless IsDigitRun(word).
IntList ReadDigitRun(std::string_view word, Arena& arena);

// Whether `head` starts with a tile, after any opening brackets. "{{1, 2" does,
// and no JSON object can. Returns nullopt if `head` is too short to decide.
std::optional<bool> StartsWithTile(std::string_view head);

// Returns 1 for an opening bracket, -1 for a closing one, and otherwise 0.
inline int GetBracketDelta(char c) {
  return (c == '[' || c == '(' || c == '{') -
         (c == ']' || c == ')' || c == '}');
}

// Sets the width field of `instance` to `grid.width`, if that is not 0, and
// fails if the field has another nonzero value. Call it after all fields are
// read. A square grid leaves the field at 0 unless `sets_square_width`, which
// --board needs to distinguish it from a board with no shape. Square grids must
// therefore be applied last.
absl::Status ApplyGridWidth(const Grid& grid, const Schema& schema,
                            void* instance, bool sets_square_width);

}  // namespace solvemill
