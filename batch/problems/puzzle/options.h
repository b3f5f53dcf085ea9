// The values of the sliding puzzle's options. options.cc declares their flags,
// and generate.cc those that only `generate` has.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

Option MakeBlankOption(std::optional<int32_t>& blank);

// Replaces `blank` with 0 in `board`. Fails if `board` contains both, with a
// message that starts with `name`.
absl::Status ReplaceBlank(std::string_view name, int32_t blank,
                          std::span<int32_t> board);

// A suffix for the error of an invalid `board` that has no 0, or "" if the
// cause is unclear. `width` is 0 if unknown.
std::string GetMissingBlankHint(IntList board, int32_t width);

// The value of --goal, which applies to instances without a goal.
struct GoalSpec {
  enum class Kind { kBlankLast, kBlankFirst, kSnail, kBoard };

  bool is_default() const { return kind == Kind::kBlankLast; }

  // The goal for that shape. kBoard returns `board` even if its size differs.
  std::vector<int32_t> MakeTiles(int row_count, int column_count) const;

  // Fails if `width` is set and differs from `column_count`.
  absl::Status CheckWidth(int column_count) const;

  Kind kind = Kind::kBlankLast;
  std::vector<int32_t> board;
  int32_t width = 0;  // Nonzero if `board` was written in rows.
  bool is_given = false;
};

// `blank` is the variable of --blank, which may be set before or after this.
Option MakeGoalOption(GoalSpec& goal, const std::optional<int32_t>& blank);

// Whether a move's letter is the direction of the blank or of the tile. Only
// `check` supports kEither, which accepts both conventions.
enum class MoveConvention : uint8_t { kBlank, kTile, kEither };

// --moves, without the choice kEither.
Option MakeMovesOption(MoveConvention& moves);

inline constexpr int kDefaultEffort = 5;

struct PuzzleOptions {
  GoalSpec goal;
  std::optional<int32_t> blank;  // The input's value for the blank.
  MoveConvention moves = MoveConvention::kBlank;
  std::optional<uint64_t> max_nodes;  // The expansion limit per board.
  std::optional<int> effort;          // For --bounds.
};

inline MoveConvention GetMoveConvention(const BindingOptions& options) {
  return options.Get<PuzzleOptions>().moves;
}

}  // namespace solvemill
