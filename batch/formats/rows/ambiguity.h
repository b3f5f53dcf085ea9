// Detects inputs that have two interpretations with different results: an
// unread column that may be a puzzle's goal or shape, or boards under other
// names. Each Find function returns a message with the flags that select each
// interpretation, or an empty string.

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "batch/core/memory.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill {

inline constexpr size_t kMinBoardCells = 4;

// Whether a column `name` could identify its row: it is unnamed, or its last
// word is id, idx, index or name.
bool IsKeyName(std::string_view name);

struct NamedCell {
  std::string_view name;
  Cell cell;
};

// Whether the last word of `name` is width, cols or columns.
bool IsWidthName(std::string_view name);

// False if `column`, the first row's cell of an unread column, shows that the
// column holds no goal and no shape. True for an absent value, unless the goal
// is specified.
bool MayBeGoalOrShape(const ReadOptions& options, const NamedCell& column,
                      Arena& arena);

// Tests whether `candidate` could set a field that `instance` leaves unset.
std::string FindAmbiguity(const InputPlan& plan, const NamedCell& candidate,
                          const Schema& schema, const void* instance,
                          Arena& arena);

// Tests whether `first_row`, which has all stored columns, holds boards that
// `header` reads as nothing or as another problem's numbers. `group` is the
// group that gave the row a valid instance, or null.
std::string FindMisreadBoards(const InputPlan& plan, const Header& header,
                              const Header::Group* group,
                              std::span<const NamedCell> first_row,
                              Arena& arena);

// If `group` reads a board from a range of columns, tests whether `first_row`
// has a second, unread range that could be the goal.
std::string FindGoalRange(const InputPlan& plan, const Header::Group& group,
                          std::span<const NamedCell> first_row, Arena& arena);

}  // namespace solvemill
