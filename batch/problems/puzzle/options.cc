#include "batch/problems/puzzle/options.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/text/grid.h"
#include "solvers/puzzle/solver.h"

namespace solvemill {
namespace {

// Whether `board` is a digit string that lacks only a leading 0.
bool IsMissingLeadingZero(IntList board, int32_t width) {
  constexpr std::string_view kTiles = "123456789";
  if (board.size() > kTiles.size()) return false;
  // A digit string too short for any board was parsed as one number.
  std::string digits = absl::StrJoin(board, "");
  if (board.size() != 1 && board.size() != digits.size()) return false;
  std::ranges::sort(digits);
  if (!kTiles.starts_with(digits)) return false;
  const int cell_count = std::ssize(digits) + 1;
  if (width > 0) return cell_count > width && cell_count % width == 0;
  // Nine digits are a whole 3x3 board, so ten cells need their width.
  return std::ranges::contains(std::array{4, 6, 8, 9}, cell_count);
}

using Kind = GoalSpec::Kind;

// Indexed by Kind.
constexpr std::array<std::string_view, 3> kGoalNames = {"blank-last",
                                                        "blank-first", "snail"};

// Clockwise from the top left, with the blank last.
std::vector<int32_t> MakeSnailGoal(int row_count, int column_count) {
  std::vector<int32_t> tiles(row_count * column_count);
  int row = 0;
  int column = 0;
  int row_step = 0;
  int column_step = 1;
  for (int tile = 1; tile < row_count * column_count;
       ++tile, row += row_step, column += column_step) {
    tiles[row * column_count + column] = tile;
    const int next_row = row + row_step;
    const int next_column = column + column_step;
    if (next_row < 0 || next_row == row_count || next_column < 0 ||
        next_column == column_count ||
        tiles[next_row * column_count + next_column] != 0)
      row_step = std::exchange(column_step, -row_step);
  }
  return tiles;
}

absl::StatusOr<GoalSpec> ParseGoal(std::string_view text) {
  if (const auto* name = std::ranges::find(kGoalNames, text);
      name != kGoalNames.end())
    return GoalSpec{static_cast<Kind>(name - kGoalNames.begin())};
  Arena arena;
  const absl::StatusOr<Grid> grid = ParseGrid(text, FieldRole::kBoard, arena);
  if (!grid.ok() || grid->values.empty())
    return absl::InvalidArgumentError(
        absl::StrCat(QuoteText(text), " is not a board, or one of ",
                     absl::StrJoin(kGoalNames, ", ")));
  return GoalSpec{
      Kind::kBoard, {grid->values.begin(), grid->values.end()}, grid->width};
}

// For a kBoard goal, replaces `blank` with 0 and validates the tiles.
absl::Status FinalizeGoal(GoalSpec& goal, std::optional<int32_t> blank) {
  if (goal.kind != Kind::kBoard) return absl::OkStatus();
  const std::string quoted_goal = QuoteText(absl::StrJoin(goal.board, " "));
  RETURN_IF_ERROR(ReplaceBlank(quoted_goal, blank.value_or(0), goal.board));
  std::vector<int32_t> sorted_tiles = goal.board;
  std::ranges::sort(sorted_tiles);
  if (sorted_tiles ==
      GoalSpec{Kind::kBlankFirst}.MakeTiles(1, sorted_tiles.size()))
    return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      quoted_goal, " does not hold each of 0 to ", sorted_tiles.size() - 1,
      " once", GetMissingBlankHint(goal.board, goal.width)));
}

}  // namespace

Option MakeBlankOption(std::optional<int32_t>& blank) {
  // The C API clamps wider integers to the limits of int32_t, which must not
  // match the blank.
  constexpr int32_t kLimit = 1'000'000'000;
  return MakeIntegerOption(
      {"blank", "N",
       "The number that stands for the blank in the input's "
       "boards and goals, as -1 or 16; output has 0"},
      -kLimit, kLimit, blank);
}

absl::Status ReplaceBlank(std::string_view name, int32_t blank,
                          std::span<int32_t> board) {
  if (blank == 0 || !std::ranges::contains(board, blank))
    return absl::OkStatus();
  if (std::ranges::contains(board, 0)) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " has both 0 and ", blank, "; with --blank ", blank,
                     " the tiles still count from 1"));
  }
  std::ranges::replace(board, blank, 0);
  return absl::OkStatus();
}

std::string GetMissingBlankHint(IntList board, int32_t width) {
  constexpr int kMinCells = 4;
  if (std::ranges::contains(board, 0)) return "";
  if (IsMissingLeadingZero(board, width))
    return "; a spreadsheet may have dropped a leading 0";
  const int32_t cell_count = std::ssize(board);
  for (const int32_t blank : {-1, cell_count}) {
    if (cell_count >= kMinCells && std::ranges::count(board, blank) == 1)
      return absl::StrCat("; if ", blank, " is the blank, give --blank ",
                          blank);
  }
  return "";
}

std::vector<int32_t> GoalSpec::MakeTiles(int row_count,
                                         int column_count) const {
  if (kind == Kind::kBoard) return board;
  if (kind == Kind::kSnail) return MakeSnailGoal(row_count, column_count);
  std::vector<int32_t> tiles(row_count * column_count);
  std::ranges::iota(tiles, 0);
  if (kind == Kind::kBlankLast) std::ranges::rotate(tiles, tiles.begin() + 1);
  return tiles;
}

absl::Status GoalSpec::CheckWidth(int column_count) const {
  if (width == 0 || width == column_count) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "the goal has rows of ", width, ", but the width is ", column_count));
}

Option MakeGoalOption(GoalSpec& goal, const std::optional<int32_t>& blank) {
  return {
      .label = {"goal", "G",
                "The goal of puzzles that give none: blank-last (the default), "
                "blank-first, snail, or a board"},
      .set = [&goal](std::string_view text) -> absl::Status {
        ASSIGN_OR_RETURN(goal, ParseGoal(text));
        goal.is_given = true;
        return absl::OkStatus();
      },
      .get =
          [&goal] {
            if (goal.kind != Kind::kBoard)
              return std::string(kGoalNames[std::to_underlying(goal.kind)]);
            return absl::StrCat(
                absl::StrJoin(goal.board, " "),
                goal.width > 0 ? absl::StrCat(" in rows of ", goal.width) : "");
          },
      .finish = [&goal, &blank] { return FinalizeGoal(goal, blank); }};
}

Option MakeMovesOption(MoveConvention& moves) {
  return MakeChoiceOption<MoveConvention>(
      {"moves", "WHO",
       "Whether a puzzle's moves are the blank's or the tile's (default "
       "blank)"},
      {{"blank", MoveConvention::kBlank}, {"tile", MoveConvention::kTile}},
      moves);
}

OptionGroups PuzzleBinding::DeclareOptions(BindingOptions& options,
                                           ExtraColumns& extras) {
  auto& flags = options.GetMutable<PuzzleOptions>();
  OptionGroups groups;
  groups.reading = {MakeGoalOption(flags.goal, flags.blank),
                    MakeBlankOption(flags.blank)};
  groups.solving = {
      MakeMovesOption(flags.moves),
      MakeIntegerOption(
          {"max-nodes", "N",
           "Give up a search after this many expansions (default: "
           "none, but 10 million above 25 cells)"},
          0, kMaxInt64, flags.max_nodes),
      MakeFlagOption("bounds",
                     "Give every solvable puzzle a solution and proven bounds, "
                     "with limited work",
                     extras.bounds),
      MakeIntegerOption(
          {"effort", "1..9",
           "Work for --bounds; each step is three times more (default 5)"},
          puzzle::kMinEffort, puzzle::kMaxEffort, flags.effort),
  };
  groups.solving.back().finish = [&flags, &extras] {
    return flags.effort && !extras.bounds
               ? absl::InvalidArgumentError("it applies only with --bounds")
               : absl::OkStatus();
  };
  groups.results = {
      MakeFlagOption("next-moves",
                     "Give every optimal first move of each solved puzzle",
                     extras.next_moves),
  };
  groups.grading = {
      MakeChoiceOption<MoveConvention>(
          {"moves", "WHO",
           "Whether a puzzle's moves are the blank's or "
           "the tile's; auto takes either (default blank)"},
          {{"blank", MoveConvention::kBlank},
           {"tile", MoveConvention::kTile},
           {"auto", MoveConvention::kEither}},
          flags.moves),
  };
  return groups;
}

}  // namespace solvemill
