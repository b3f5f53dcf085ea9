#include "batch/problems/puzzle/binding.h"

#include <cassert>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "batch/core/errors.h"
#include "batch/problems/puzzle/options.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/replay.h"
#include "solvers/replay/replay.h"

namespace solvemill {
namespace {

// Modifies copies, since the lists may be views of the caller's memory.
absl::Status ReplaceBlanks(puzzle::Instance& instance, int32_t blank,
                           Arena& arena) {
  const std::span<int32_t> tiles = CopyTiles(instance.tiles, arena);
  const std::span<int32_t> goal = CopyTiles(instance.goal, arena);
  instance.tiles = tiles;
  instance.goal = goal;
  RETURN_IF_ERROR(ReplaceBlank("tiles", blank, tiles));
  return ReplaceBlank("goal", blank, goal);
}

void FillGoals(std::span<puzzle::Instance> instances, const GoalSpec& goal,
               Arena& arena, RejectCallback reject) {
  puzzle::Shape last_shape;
  IntList tiles;
  for (puzzle::Instance& instance : instances) {
    if (!instance.goal.empty()) continue;
    const int cell_count = instance.tiles.size();
    const int side = std::lround(std::sqrt(cell_count));
    // A board with no width takes the goal's, unless it can be square.
    if (instance.width == 0 && side * side != cell_count &&
        std::cmp_equal(cell_count, goal.board.size()))
      instance.width = goal.width;
    const int column_count = instance.width != 0 ? instance.width : side;
    // Such an instance is invalid with any goal.
    if (column_count <= 0 || cell_count == 0 || cell_count % column_count != 0)
      continue;
    if (const absl::Status status = goal.CheckWidth(column_count); !status.ok())
      reject(&instance - instances.data(), status.message());
    if (const puzzle::Shape shape = {cell_count / column_count, column_count};
        shape != last_shape) {
      last_shape = shape;
      tiles =
          CopyTiles(goal.MakeTiles(shape.row_count, shape.column_count), arena);
    }
    instance.goal = tiles;
  }
}

bool IsDefaultGoal(IntList goal, size_t cell_count) {
  if (goal.empty()) return true;
  if (goal.size() != cell_count) return false;
  for (size_t i = 0; i < cell_count; ++i) {
    if (goal[i] != static_cast<int32_t>((i + 1) % cell_count)) return false;
  }
  return true;
}

// A board with a longer side is cropped to a viewport around the blank.
constexpr int kMaxUncroppedSide = 16;

// Without --steps, a longer solution is drawn only at its start and end.
constexpr int64_t kMaxDrawnMoves = 100;
constexpr int64_t kMovesAtEachEnd = 12;

// Tiles on their goal cells have a different color.
Picture::Frame DrawBoard(std::string caption, std::span<const int32_t> tiles,
                         std::span<const int32_t> goal, Viewport& viewport,
                         int marked_cell = -1) {
  constexpr int kMisplacedColor = 1;
  constexpr int kGoalColor = 2;
  const int blank = std::ranges::find(tiles, 0) - tiles.begin();
  return viewport.Draw(std::move(caption), blank, [&](int cell) {
    return Picture::Cell{
        .label = tiles[cell] == 0 ? "" : absl::StrCat(tiles[cell]),
        .color = tiles[cell] == goal[cell] ? kGoalColor : kMisplacedColor,
        .is_marked = cell == marked_cell};
  });
}

std::string AbbreviateMoves(std::string_view directions) {
  constexpr size_t kLettersAtEachEnd = 100;
  if (directions.size() <= 3 * kLettersAtEachEnd)
    return std::string(directions);
  return absl::StrCat(directions.substr(0, kLettersAtEachEnd), " ... ",
                      directions.substr(directions.size() - kLettersAtEachEnd));
}

// `directions` has a letter for each move, and all of them are legal. Returns
// whether the last frame is that of the last move.
bool DrawMoves(std::string_view directions, const DrawOptions& options,
               puzzle::ReplayBoard& board, Viewport& viewport,
               Picture& picture) {
  const int64_t last_step = std::ssize(directions);
  Range steps = {0, last_step};
  std::optional<Range> gap;
  if (options.steps || options.animate || last_step <= kMaxDrawnMoves) {
    steps = ChooseSteps(options.steps, last_step, "move", picture.notes);
  } else {
    gap = {kMovesAtEachEnd + 1, last_step - kMovesAtEachEnd};
    picture.notes.push_back(absl::StrCat("Shown: the first and the last ",
                                         kMovesAtEachEnd,
                                         " moves; --steps picks others."));
  }
  if (steps.Contains(0))
    picture.frames.push_back(
        DrawBoard("start", board.tiles(), board.goal(), viewport));
  for (int64_t move = 1; move <= steps.high; ++move) {
    const int moved_cell = board.Slide(directions[move - 1]);
    assert(moved_cell >= 0);
    if (move < steps.low || (gap && gap->Contains(move))) continue;
    const std::string_view prefix =
        gap && gap->Contains(move - 1) ? "... " : "";
    picture.frames.push_back(DrawBoard(
        absl::StrCat(prefix, move, ". ", directions.substr(move - 1, 1)),
        board.tiles(), board.goal(), viewport,
        picture.is_animated ? -1 : moved_cell));
  }
  return steps.Contains(last_step);
}

std::string SummarizeOutcome(const Outcome& outcome) {
  if (outcome.status == ResultStatus::kUnsolvable)
    return "Unsolvable: no moves lead to the goal";
  if (!outcome.solution) return "The search gave up; --bounds finds a solution";
  const std::string_view directions = *outcome.solution;
  if (directions.empty()) return "0 moves: the board is the goal";
  return absl::StrCat(
      directions.size(), directions.size() == 1 ? " move" : " moves",
      outcome.has_answer() ? ""
                           : absl::StrCat(", where the fewest are at least ",
                                          outcome.bounds()->lower),
      ": ", AbbreviateMoves(directions));
}

}  // namespace

void PuzzleBinding::Normalize(std::span<Instance> instances,
                              const BindingOptions& options, Arena& arena,
                              RejectCallback reject) {
  const auto& flags = options.Get<PuzzleOptions>();
  for (size_t i = 0; flags.blank && i < instances.size(); ++i) {
    const absl::Status status =
        ReplaceBlanks(instances[i], *flags.blank, arena);
    if (!status.ok()) reject(i, status.message());
  }
  // An explicit --goal is written even if it is the default, so that an output
  // with another kept board column is unambiguous.
  if (flags.goal.is_given || !flags.goal.is_default())
    FillGoals(instances, flags.goal, arena, reject);
}

absl::Status PuzzleBinding::Validate(const Instance& instance) {
  absl::Status status = puzzle::Validate(instance).status();
  if (status.ok()) return status;
  std::string hint = GetMissingBlankHint(instance.tiles, instance.width);
  if (hint.empty()) hint = GetMissingBlankHint(instance.goal, instance.width);
  return absl::InvalidArgumentError(absl::StrCat(status.message(), hint));
}

void PuzzleBinding::Canonicalize(Instance& instance) {
  if (int64_t{instance.width} * instance.width == std::ssize(instance.tiles))
    instance.width = 0;
  if (IsDefaultGoal(instance.goal, instance.tiles.size())) instance.goal = {};
}

absl::StatusOr<size_t> PuzzleBinding::CountJudgeNumbers(
    std::span<const int64_t>, BoardSize board) {
  return board.cell_count();
}

puzzle::Instance PuzzleBinding::FromJudge(std::span<const JudgeNumber> numbers,
                                          BoardSize board) {
  return {.tiles = numbers,
          .width = board.rows == board.columns ? 0 : board.columns};
}

absl::StatusOr<std::string> PuzzleBinding::ToJudge(const Instance& instance,
                                                   std::string& text) {
  const int64_t cell_count = std::ssize(instance.tiles);
  const int64_t width = instance.width != 0
                            ? instance.width
                            : std::llround(std::sqrt(cell_count));
  if (cell_count == 0 || width <= 0 || cell_count % width != 0 ||
      (instance.width == 0 && width * width != cell_count)) {
    return absl::InvalidArgumentError("tiles that do not fill a board");
  }
  if (!IsDefaultGoal(instance.goal, cell_count))
    return absl::InvalidArgumentError("a goal other than the default");
  AppendJudgeRows(instance.tiles, width, text);
  return absl::StrCat(cell_count / width, "x", width, " ", kName);
}

std::string PuzzleBinding::FormatPrompt(const Instance& instance,
                                        const BindingOptions& options) {
  const bool tile_moves = GetMoveConvention(options) == MoveConvention::kTile;
  const puzzle::ReplayBoard board(instance, tile_moves);
  std::string start;
  std::string goal;
  AppendJudgeRows(board.tiles(), board.column_count(), start);
  AppendJudgeRows(board.goal(), board.column_count(), goal);
  return absl::Substitute(
      "Solve this sliding puzzle in the fewest moves. The board has $0 rows "
      "and $1 columns, and 0 is the blank. A move swaps the blank with the "
      "tile directly above, below, left or right of it.\n\n"
      "Start:\n$2\nGoal:\n$3\n"
      "Write each move as the direction in which the $4 moves: U (up), D "
      "(down), L (left) or R (right). So U swaps the blank with the tile $5 "
      "it.\n\n"
      "End your reply with all the moves, in order, in <answer> tags, in the "
      "form <answer>U L D</answer>. Leave the tags empty if no move is needed. "
      "If the goal cannot be reached, write -1 in them.",
      std::ssize(board.tiles()) / board.column_count(), board.column_count(),
      start, goal, tile_moves ? "tile" : "blank",
      tile_moves ? "below" : "above");
}

absl::StatusOr<int64_t> PuzzleBinding::Replay(const Instance& instance,
                                              std::string_view solution,
                                              const SolveContext& context) {
  const MoveConvention convention = GetMoveConvention(context.options.bindings);
  absl::StatusOr<int64_t> cost =
      puzzle::Replay(instance, solution, convention == MoveConvention::kTile);
  if (cost.ok() || convention != MoveConvention::kEither) return cost;
  const absl::StatusOr<int64_t> tile_cost =
      puzzle::Replay(instance, solution, /*tile_moves=*/true);
  return tile_cost.ok() ? tile_cost : cost;
}

std::optional<size_t> PuzzleBinding::CountMoves(std::string_view solution) {
  const auto moves = puzzle::ParseMoves(solution);
  return moves.ok() ? std::optional(moves->size()) : std::nullopt;
}

// With kEither, uses the convention that reaches the goal, or else the one with
// the longer legal prefix.
int64_t PuzzleBinding::ApplyMoves(Instance& instance, std::string_view solution,
                                  const SolveContext& context) {
  const MoveConvention convention = GetMoveConvention(context.options.bindings);
  bool tile_moves = convention == MoveConvention::kTile;
  std::string directions;
  if (!puzzle::Replay(instance, solution, tile_moves, &directions).ok() &&
      convention == MoveConvention::kEither) {
    std::string tile_directions;
    if (puzzle::Replay(instance, solution, /*tile_moves=*/true,
                       &tile_directions)
            .ok() ||
        tile_directions.size() > directions.size()) {
      tile_moves = true;
      directions = std::move(tile_directions);
    }
  }
  puzzle::ReplayBoard board(instance, tile_moves);
  for (const char direction : directions) board.Slide(direction);
  instance.tiles = CopyTiles(board.tiles(), context.arena);
  return std::ssize(directions);
}

std::string_view PuzzleBinding::GetFlagHint(const Instance& instance,
                                            std::string_view solution,
                                            const SolveContext& context) {
  const MoveConvention convention = GetMoveConvention(context.options.bindings);
  const bool tile_moves = convention == MoveConvention::kBlank;
  if (convention == MoveConvention::kEither ||
      !puzzle::Replay(instance, solution, tile_moves).ok())
    return "";
  return tile_moves ? "--moves tile" : "--moves blank";
}

Picture PuzzleBinding::Draw(const Instance& instance, const Outcome& outcome,
                            const DrawOptions& options) {
  const bool tile_moves =
      GetMoveConvention(options.bindings) == MoveConvention::kTile;
  const bool has_moves = options.attempt || outcome.solution;
  std::string directions;
  bool has_error = false;
  if (options.attempt) {
    const absl::Status status =
        puzzle::Replay(instance, *options.attempt, tile_moves, &directions)
            .status();
    has_error = !status.ok() && !replay::IsMalformed(status);
  } else if (outcome.solution) {
    directions = *outcome.solution;
  }

  Picture picture = {.summary = SummarizeOutcome(outcome),
                     .is_animated = options.animate && has_moves,
                     .color_note = "Tiles that are home are green."};
  if (!directions.empty()) {
    picture.notes.push_back(absl::StrCat(
        "A letter is the way the ", tile_moves ? "tile" : "blank", " moves.",
        picture.is_animated ? "" : " The tile that has slid is marked."));
  }
  puzzle::ReplayBoard board(instance, tile_moves);
  Viewport viewport(board.tiles().size() / board.column_count(),
                    board.column_count(), kMaxUncroppedSide,
                    picture.is_animated);
  if (!DrawMoves(directions, options, board, viewport, picture)) return picture;
  picture.frames.back().has_error = has_error;
  if ((has_error || !has_moves) && !picture.is_animated)
    picture.frames.push_back(
        DrawBoard("goal", board.goal(), board.goal(), viewport));
  return picture;
}

}  // namespace solvemill
