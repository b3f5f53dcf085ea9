// The puzzle's sampler for `generate`.

#include <cassert>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/puzzle/boards.h"
#include "batch/problems/puzzle/options.h"
#include "batch/problems/puzzle/request.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/search.h"
#include "solvers/puzzle/solver.h"

namespace solvemill {

namespace {

using puzzle::Shape;
using TileSpan = std::span<int32_t>;

// A board in standard form, and the remainder of an optimal solution.
struct PathCursor {
  void Advance() {
    assert(!moves.empty());
    board = board.ApplyMove(moves.front());
    inverse_move = 1 << puzzle::ReverseMove(moves.front());
    moves = moves.subspan(1);
    letters.remove_prefix(1);
  }

  puzzle::Symmetry symmetry;
  puzzle::Board board;
  std::span<const puzzle::Move> moves;
  std::string_view letters;          // `moves` on the original board.
  puzzle::MoveSet inverse_move = 0;  // Undoes the last move, so is not optimal.
};

// Copies `instance` to `arena`, adding `step` to the blank's cell index.
const puzzle::Instance* CopyWithMove(const puzzle::Instance& instance, int step,
                                     Arena& arena) {
  const TileSpan tiles = CopyTiles(instance.tiles, arena);
  const auto blank = std::ranges::find(tiles, 0);
  std::iter_swap(blank, blank + step);
  return new (arena.Allocate<puzzle::Instance>(1).data())
      puzzle::Instance{tiles, instance.width, instance.goal};
}

// Labels a sampled board and, for --along, the boards on its solution path.
class SolutionLabeler {
 public:
  // `shape` is the user's shape, not the standard form.
  SolutionLabeler(Shape shape, SampleOptions options, Searcher searcher)
      : shape_(shape), options_(std::move(options)), searcher_(searcher) {}

  // Sets `context.outcome` and `context.along`. `solution` is optimal for the
  // standard form of `sample`; if it is absent, only --along searches for one.
  absl::Status LabelPath(const puzzle::Instance& sample,
                         std::optional<puzzle::Moves> solution,
                         const DrawContext& context) const {
    const bool needs_moves = options_.solutions || options_.next_moves;
    if (!options_.along && (!solution || !needs_moves)) {
      if (solution) context.outcome = Outcome::Answer(std::ssize(*solution));
      return absl::OkStatus();
    }
    const puzzle::Symmetry symmetry = puzzle::GetSymmetry(sample, shape_);
    PathCursor cursor = {symmetry, puzzle::Standardize(sample, symmetry)};
    if (!solution) {
      if (!cursor.board.IsSolvable()) return absl::OkStatus();
      ASSIGN_OR_RETURN(
          solution,
          searcher_.Solve(cursor.board, puzzle::SearchTree::kInfiniteCost,
                          context.stop));
    }
    if (!solution) {
      context.outcome = Outcome::GaveUp();
      return absl::OkStatus();
    }
    cursor.moves = *solution;
    cursor.letters = context.arena.Copy(
        puzzle::FormatMoves(cursor.moves, symmetry, puzzle::Mover::kBlank));
    ASSIGN_OR_RETURN(context.outcome, LabelBoard(cursor, context.stop));

    const puzzle::Instance* instance = &sample;
    while (options_.along &&
           std::ssize(cursor.moves) > options_.min_answer.value_or(0)) {
      instance = CopyWithMove(
          *instance,
          shape_.GetOffset(symmetry.ApplyInverse(cursor.moves.front())),
          context.arena);
      cursor.Advance();
      ASSIGN_OR_RETURN(const Outcome outcome, LabelBoard(cursor, context.stop));
      context.along.push_back({instance, outcome});
    }
    return absl::OkStatus();
  }

  // For Sampler::max_values.
  int64_t max_values() const {
    // Few solutions that a search can find are longer than this.
    constexpr int64_t kSolutionLengthEstimate = 200;
    // The boards along a solution share one goal.
    return shape_.cell_count() * (options_.along ? kSolutionLengthEstimate : 2);
  }

 private:
  absl::StatusOr<Outcome> LabelBoard(const PathCursor& cursor,
                                     const std::stop_token& stop) const {
    // The engine's batched table lookup is faster.
    if (puzzle::HasDistanceTable(cursor.board.goal.shape)) return Outcome();
    const int answer = std::ssize(cursor.moves);
    Outcome outcome = Outcome::Answer(answer);
    if (options_.solutions) outcome.solution = cursor.letters;
    if (!options_.next_moves) return outcome;

    puzzle::Request request = MakeSearchRequest(
        cursor.board.goal, /*distance_only=*/true, searcher_.tables, stop);
    request.next_moves = true;
    request.solution.emplace(cursor.moves.begin(), cursor.moves.end());
    request.suboptimal_moves = cursor.inverse_move;
    ASSIGN_OR_RETURN(const puzzle::SolverResult result,
                     puzzle::Solve(cursor.board, request));
    if (!result.next_moves) return Outcome::GaveUp();
    outcome.extras[ResultField::kNextMoves] =
        puzzle::MoveFormatter(cursor.symmetry, puzzle::Mover::kBlank)
            .FormatMoveSets()[*result.next_moves];
    return outcome;
  }

  Shape shape_;
  SampleOptions options_;
  Searcher searcher_;
};

// The values of the flags that only `generate` has.
struct PuzzleSampleOptions {
  std::optional<int64_t> scramble;
};

// The shape and goal of the boards to sample.
struct BoardSpec {
  puzzle::Goal standard_goal() const {
    return puzzle::GetSymmetry({.tiles = goal, .goal = goal}, shape).goal();
  }

  // Initializes `instance`, and returns its tiles for the caller to fill.
  TileSpan InitInstance(Arena& arena, puzzle::Instance& instance) const {
    const TileSpan tiles = arena.Allocate<int32_t>(shape.cell_count());
    instance = {tiles,
                shape.row_count == shape.column_count ? 0 : shape.column_count};
    if (!has_default_goal) instance.goal = CopyTiles(goal, arena);
    return tiles;
  }

  Shape shape;
  std::vector<int32_t> goal;
  bool has_default_goal;
};

// Samples uniformly from the boards whose solvability is `solvable`, if set.
Sampler<puzzle::Instance> MakeShuffleSampler(const BoardSpec& spec,
                                             std::optional<bool> solvable,
                                             const SolutionLabeler& labeler) {
  const auto draw = [=](Random& random, const DrawContext& context,
                        puzzle::Instance* instance) {
    const TileSpan tiles = spec.InitInstance(context.arena, *instance);
    ShuffleTiles(random, tiles);
    if (solvable && puzzle::IsSolvable(*instance, spec.shape) != *solvable)
      FlipSolvability(tiles);
    return labeler.LabelPath(*instance, std::nullopt, context);
  };
  return {.draw = draw,
          .population = CountBoards(spec.shape) / (solvable ? 2 : 1),
          .max_values = labeler.max_values()};
}

Sampler<puzzle::Instance> ToInstanceSampler(const BoardSpec& spec,
                                            const BoardSampler& boards,
                                            const SolutionLabeler& labeler) {
  const auto draw = [spec, labeler, draw = boards.draw](
                        Random& random, const DrawContext& context,
                        puzzle::Instance* instance) -> absl::Status {
    SampledBoard sample;
    RETURN_IF_ERROR(draw(random, context, &sample));
    std::ranges::copy(
        puzzle::Unstandardize(sample.board, spec.shape, spec.goal),
        spec.InitInstance(context.arena, *instance).begin());
    return labeler.LabelPath(*instance, std::move(sample.solution), context);
  };
  return {draw, boards.population, labeler.max_values(),
          boards.covers_population, boards.uses_rejection};
}

BoardSampler MakeScrambleSampler(puzzle::Goal goal, int64_t move_count) {
  return {.draw = [=](Random& random, const DrawContext& context,
                      SampledBoard* sample) {
    std::optional<puzzle::Board> board = WalkRandomly(
        random, puzzle::Board::MakeSolved(goal), move_count, context.stop);
    if (!board) return absl::CancelledError();
    sample->board = *std::move(board);
    return absl::OkStatus();
  }};
}

absl::StatusOr<BoardSampler> MakeAnswerRangeSampler(
    const BoardSpec& spec, Range answers, const SampleOptions& options,
    Searcher searcher) {
  const puzzle::Goal goal = spec.standard_goal();
  if (puzzle::HasDistanceTable(goal.shape))
    return MakeTableSampler(spec.shape, goal, answers, searcher.tables,
                            options.stop);
  // Random walks reach some boards too rarely to find them all.
  if (options.unique) {
    if (std::optional<BoardSampler> sampler =
            MakeEnumeratedSampler(goal, answers))
      return *std::move(sampler);
  }
  return MakeSearchSampler(spec.shape, goal, answers, searcher);
}

absl::StatusOr<BoardSpec> MakeBoardSpec(const SampleOptions& options) {
  const BoardSize size = options.board.value_or(BoardSize());
  const Shape shape = {size.rows, size.columns};
  if (!puzzle::IsSupported(shape)) {
    return MakeUsageError(absl::StrCat("--board: ", shape.ToString(),
                                       " is not supported; ",
                                       puzzle::DescribeSupportedShapes()));
  }
  const GoalSpec& goal = options.bindings.Get<PuzzleOptions>().goal;
  const std::vector<int32_t> goal_tiles =
      goal.MakeTiles(size.rows, size.columns);
  const std::vector<int32_t> default_goal =
      GoalSpec().MakeTiles(size.rows, size.columns);
  absl::Status status =
      PuzzleBinding::Validate({default_goal, size.columns, goal_tiles});
  status.Update(goal.CheckWidth(shape.column_count));
  if (!status.ok())
    return MakeUsageError(absl::StrCat("--goal does not match --board ",
                                       shape.ToString(), ": ",
                                       status.message()));
  return BoardSpec{shape, goal_tiles, goal_tiles == default_goal};
}

}  // namespace

Options PuzzleBinding::DeclareSampleOptions(SampleOptions& options) {
  auto& read_flags = options.bindings.GetMutable<PuzzleOptions>();
  auto& flags = options.bindings.GetMutable<PuzzleSampleOptions>();
  Option moves =
      MakeMovesOption(options.solving.GetMutable<PuzzleOptions>().moves);
  moves.set = [&options, set = moves.set](std::string_view text) {
    options.has_moves_flag = true;
    return set(text);
  };
  moves.get = [&options, get = moves.get] {
    return options.has_moves_flag ? get() : std::string(kUnset);
  };
  return {
      MakeBoardOption("Puzzle: rows and columns (default 3x3)", options.board),
      moves,
      MakeGoalOption(read_flags.goal, read_flags.blank),
      MakeBlankOption(read_flags.blank),
      MakeIntegerOption(
          {"scramble", "N", "Puzzle: apply N random moves to the goal"}, 0,
          kMaxInt64, flags.scramble),
      MakeFlagOption(
          "along",
          "Puzzle: follow each board with those on one of its optimal "
          "solutions",
          options.along),
  };
}

absl::StatusOr<Sampler<puzzle::Instance>> PuzzleBinding::MakeSampler(
    const SampleOptions& options, TableStore& tables) {
  const auto& flags = options.bindings.Get<PuzzleSampleOptions>();
  if (flags.scramble &&
      (options.unsolvable || options.min_answer || options.max_answer))
    return MakeUsageError(
        "--scramble cannot be combined with --unsolvable or a range of "
        "answers");
  ASSIGN_OR_RETURN(const BoardSpec spec, MakeBoardSpec(options));
  const puzzle::Goal goal = spec.standard_goal();
  const Searcher searcher = {
      tables, /*distance_only=*/!options.along && !options.solutions};
  // SolutionLabeler formats only the blank's moves, so the engine labels with
  // --moves tile.
  SampleOptions label_options = options;
  if (GetMoveConvention(options.solving) == MoveConvention::kTile)
    label_options.solutions = label_options.next_moves = false;
  const SolutionLabeler labeler(spec.shape, std::move(label_options), searcher);
  if (flags.scramble)
    return ToInstanceSampler(spec, MakeScrambleSampler(goal, *flags.scramble),
                             labeler);
  if (options.unsolvable) return MakeShuffleSampler(spec, false, labeler);
  const std::optional<Range> answers = options.GetAnswerRange(kUnbounded);
  if (!answers && puzzle::HasDistanceTable(goal.shape))
    return MakeShuffleSampler(spec, std::nullopt, labeler);
  // No 4x4 board, and no board of up to 12 cells, needs more than 80 moves.
  const int64_t max_distance =
      puzzle::HasDistanceTable(goal.shape) || goal == puzzle::kLargeTable.goal
          ? 80
          : kUnbounded;
  if (!answers || (answers->low == 0 && answers->high >= max_distance)) {
    if (options.along && !puzzle::HasTable(goal.shape))
      return MakeUsageError(absl::StrCat(
          "--along: shuffled ", spec.shape.ToString(),
          " boards are too hard to solve; add --max-answer or --scramble"));
    return MakeShuffleSampler(spec, true, labeler);
  }

  ASSIGN_OR_RETURN(const BoardSampler boards,
                   MakeAnswerRangeSampler(spec, *answers, options, searcher));
  return ToInstanceSampler(spec, boards, labeler);
}

}  // namespace solvemill
