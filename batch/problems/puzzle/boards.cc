#include "batch/problems/puzzle/boards.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/problems/puzzle/request.h"
#include "solvers/puzzle/distance_table.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/solver.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill {
namespace {

using puzzle::Board;

// The factorial of a larger cell count overflows int64_t.
constexpr int kMaxCountedCells = 20;

absl::Status MakeMaxDistanceError(puzzle::Shape shape, int64_t requested,
                                  int64_t max_distance) {
  return MakeUnsatisfiableError(
      absl::StrCat("no ", shape.ToString(), " board takes ", requested,
                   " moves; the hardest take ", max_distance));
}

// Takes the first move in kMoves that reduces the distance, at each step.
puzzle::Moves LookUpSolution(Board board, const puzzle::DistanceTable& table) {
  puzzle::Moves moves;
  for (int distance = table.GetDistance(board); distance > 0; --distance) {
    moves.push_back(*std::ranges::find_if(puzzle::kMoves, [&](auto move) {
      return board.goal.shape.CanMove(board.FindBlank(), move) &&
             table.GetDistance(board.ApplyMove(move)) < distance;
    }));
    board = board.ApplyMove(moves.back());
  }
  return moves;
}

// Two bits per move, with the first move in the lowest bits.
using Path = uint64_t;
constexpr int kMaxPathLength = 32;

constexpr size_t kMaxLevelSize = 500'000;

// Applies `path` to the solved `board`, and returns the blank's cell.
int ApplyPath(Path path, int length, Board& board, const auto& on_slide) {
  assert(length <= kMaxPathLength);
  int blank = board.goal.blank;
  for (int i = 0; i < length; ++i, path >>= 2) {
    const int cell =
        blank + board.goal.shape.GetOffset(static_cast<puzzle::Move>(path & 3));
    on_slide(cell, blank);
    std::swap(board.tiles[cell], board.tiles[blank]);
    blank = cell;
  }
  return blank;
}

// The moves that undo `path`.
puzzle::Moves InvertPath(Path path, int length) {
  puzzle::Moves moves(length);
  for (; length > 0; path >>= 2)
    moves[--length] = puzzle::ReverseMove(static_cast<puzzle::Move>(path & 3));
  return moves;
}

// A shortest path to each board, grouped by distance, by breadth-first search.
// Returns nullopt if a level exceeds kMaxLevelSize.
std::optional<std::vector<std::vector<Path>>> ListPaths(puzzle::Goal goal,
                                                        int max_length) {
  const auto hash_tile = [](uint64_t tile, uint64_t cell) {
    return MixBits(tile << 32 | cell);
  };
  Board board = Board::MakeSolved(goal);
  std::vector<std::vector<Path>> levels = {{0}};
  absl::flat_hash_set<uint64_t> visited = {0};
  std::vector<int> dirty_cells;
  for (int length = 0; length < max_length; ++length) {
    std::vector<Path> level;
    for (const Path path : levels.back()) {
      uint64_t hash = 0;
      const auto hash_slide = [&](int from, int to) {
        return hash_tile(board.tiles[from], from) ^
               hash_tile(board.tiles[from], to);
      };
      dirty_cells = {goal.blank};
      const int blank = ApplyPath(path, length, board, [&](int from, int to) {
        hash ^= hash_slide(from, to);
        dirty_cells.push_back(from);
      });
      for (const puzzle::Move move : puzzle::kMoves) {
        if (goal.shape.CanMove(blank, move) &&
            visited
                .insert(hash ^
                        hash_slide(blank + goal.shape.GetOffset(move), blank))
                .second)
          level.push_back(path | Path{move} << 2 * length);
      }
      for (const int cell : dirty_cells) board.tiles[cell] = goal.GetTile(cell);
      if (level.size() > kMaxLevelSize) return std::nullopt;
    }
    levels.push_back(std::move(level));
  }
  return levels;
}

constexpr puzzle::Shape kShape4x4 = {4, 4};
constexpr int kMax4x4Distance = 80;

// The typical distances of shuffled 4x4 boards, and the maximum that shuffling
// can find.
constexpr Range kTypicalDistances = {45, 62};
constexpr int kMaxShuffleDistance = 70;

// The distance minus the Manhattan distance of most 4x4 boards. Always even.
constexpr Range kTypicalHeuristicError = {10, 18};

// A search costs far more than a shuffle, so for rare `answers` only likely
// boards are searched.
bool IsLikelyInRange(const Board& board, Range answers) {
  const Range errors = answers.low <= kTypicalDistances.high
                           ? Range{0, kMax4x4Distance}
                           : kTypicalHeuristicError;
  const int manhattan = board.GetManhattanDistance();
  for (int64_t error = errors.low; error <= errors.high; error += 2) {
    if (answers.Contains(manhattan + error)) return true;
  }
  return false;
}

BoardSampler MakeRejectionSampler(puzzle::Goal goal, Range answers,
                                  Searcher searcher) {
  const auto draw = [=](Random& random, const DrawContext& context,
                        SampledBoard* sample) -> absl::Status {
    auto& [board, solution] = *sample;
    while (!context.stop.stop_requested()) {
      std::array<int32_t, kShape4x4.cell_count()> tiles;
      ShuffleTiles(random, tiles);
      board = {goal, {tiles.begin(), tiles.end()}};
      if (!board.IsSolvable()) FlipSolvability(board.tiles);
      if (!IsLikelyInRange(board, answers)) continue;
      ASSIGN_OR_RETURN(auto found,
                       searcher.Solve(board, answers.high, context.stop));
      if (!found || !answers.Contains(std::ssize(*found))) continue;
      solution = *std::move(found);
      return absl::OkStatus();
    }
    return absl::CancelledError();
  };
  return {.draw = draw,
          .population = CountBoards(kShape4x4) / 2,
          .uses_rejection = answers.high <= kTypicalDistances.high};
}

// Each walk has `answer - distance` moves, so it cannot exceed `answer`.
BoardSampler MakeWalkSampler(puzzle::Goal goal, Range answers,
                             Searcher searcher) {
  const auto draw = [=](Random& random, const DrawContext& context,
                        SampledBoard* sample) -> absl::Status {
    *sample = {Board::MakeSolved(goal), puzzle::Moves()};
    const int64_t answer = random.NextInRange(answers);
    for (int distance = 0; distance < answer;) {
      std::optional<Board> next =
          WalkRandomly(random, sample->board, answer - distance, context.stop);
      if (!next) return absl::CancelledError();
      ASSIGN_OR_RETURN(std::optional<puzzle::Moves> solution,
                       searcher.Solve(*next, answer, context.stop));
      if (!solution) continue;
      distance = std::ssize(*solution);
      *sample = {*std::move(next), std::move(solution)};
    }
    return absl::OkStatus();
  };
  return {.draw = draw, .population = CountBoards(goal.shape) / 2};
}

// Beyond this, walks rarely increase the distance, or a search takes seconds.
int GetMaxWalkDistance(puzzle::Shape shape) {
  if (!puzzle::HasTable(shape)) return 40;
  return shape.cell_count() <= 16 ? 55 : 70;
}

// Indexes the table entries whose value is in `distances`, without storing
// them.
class MatchingEntries {
 public:
  MatchingEntries(std::span<const uint8_t> entries, Range distances)
      : entries_(entries),
        low_(distances.low),
        width_(distances.high - distances.low) {
    for (; entries.size() >= kBlockSize; entries = entries.subspan(kBlockSize))
      AddBlock(entries.first<kBlockSize>());
    AddBlock(entries);
  }

  int64_t size() const { return size_; }

  int64_t operator[](int64_t rank) const {
    assert(rank >= 0 && rank < size_);
    const auto block = std::ranges::upper_bound(block_ranks_, rank) - 1;
    int64_t entry = (block - block_ranks_.begin()) * int64_t{kBlockSize};
    for (int64_t match_count = *block; match_count <= rank; ++entry)
      match_count += Matches(entries_[entry]) ? 1 : 0;
    return entry - 1;
  }

 private:
  static constexpr size_t kBlockSize = 128;

  // Auto-vectorized if `block` has a static extent.
  void AddBlock(auto block) {
    uint8_t count = 0;
    for (const uint8_t distance : block) count += Matches(distance);
    block_ranks_.push_back(size_);
    size_ += count;
  }

  bool Matches(uint8_t distance) const {
    return static_cast<uint8_t>(distance - low_) <= width_;
  }

  std::span<const uint8_t> entries_;
  uint8_t low_;
  uint8_t width_;
  std::vector<uint32_t> block_ranks_;  // The matches before each block.
  int64_t size_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<puzzle::Moves>> Searcher::Solve(
    const Board& board, int max_length, const std::stop_token& stop) const {
  if (puzzle::HasDistanceTable(board.goal.shape)) {
    ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                     tables.GetDistanceTable(board.goal, stop));
    if (table->GetDistance(board) > max_length) return std::nullopt;
    return LookUpSolution(board, *table);
  }
  puzzle::Request request =
      MakeSearchRequest(board.goal, distance_only, tables, stop);
  request.max_length = max_length;
  ASSIGN_OR_RETURN(puzzle::SolverResult result, puzzle::Solve(board, request));
  return std::move(result.moves);
}

void ShuffleTiles(Random& random, std::span<int32_t> tiles) {
  // One random number covers the first kMaxCountedCells cells.
  Random::Choices choices = random.NextChoices(
      puzzle::Factorial(std::min<int>(tiles.size(), kMaxCountedCells)));
  tiles[0] = 0;
  for (int cell = 1; cell < std::ssize(tiles); ++cell) {
    tiles[cell] = cell;
    std::swap(tiles[cell],
              tiles[cell < kMaxCountedCells ? choices.NextBelow(cell + 1)
                                            : random.NextBelow(cell + 1)]);
  }
}

int64_t CountBoards(puzzle::Shape shape) {
  return shape.cell_count() <= kMaxCountedCells
             ? puzzle::Factorial(shape.cell_count())
             : kUnbounded;
}

std::optional<Board> WalkRandomly(Random& random, Board board,
                                  int64_t move_count,
                                  const std::stop_token& stop) {
  const puzzle::Shape shape = board.goal.shape;
  int blank = board.FindBlank();
  for (int previous = blank; move_count > 0;) {
    if (stop.stop_requested()) return std::nullopt;
    const puzzle::Move move = puzzle::kMoves[random.NextBelow(4)];
    const int next = blank + shape.GetOffset(move);
    if (!shape.CanMove(blank, move) || next == previous) continue;
    std::swap(board.tiles[blank], board.tiles[next]);
    previous = std::exchange(blank, next);
    --move_count;
  }
  return board;
}

std::optional<BoardSampler> MakeEnumeratedSampler(puzzle::Goal goal,
                                                  Range answers) {
  // The level size at least doubles with each move, unless the shape is narrow.
  if (answers.high > (goal.shape.column_count > 3 ? 18 : kMaxPathLength))
    return std::nullopt;
  auto paths = ListPaths(goal, answers.high);
  if (!paths) return std::nullopt;
  const auto levels =
      std::make_shared<const std::vector<std::vector<Path>>>(*std::move(paths));
  int64_t population = 0;
  for (const std::vector<Path>& level : std::span(*levels).subspan(answers.low))
    population += std::ssize(level);
  const auto draw = [=](Random& random, const DrawContext&,
                        SampledBoard* sample) {
    const int answer = random.NextInRange(answers);
    const std::vector<Path>& level = (*levels)[answer];
    const Path path = level[random.NextBelow(std::ssize(level))];
    *sample = {Board::MakeSolved(goal), InvertPath(path, answer)};
    ApplyPath(path, answer, sample->board, [](int, int) {});
    return absl::OkStatus();
  };
  return BoardSampler{
      .draw = draw, .population = population, .covers_population = true};
}

// The samples depend only on exact distances, not on the available tables.
absl::StatusOr<BoardSampler> MakeSearchSampler(puzzle::Shape shape,
                                               puzzle::Goal goal, Range answers,
                                               Searcher searcher) {
  const bool is_4x4 = goal.shape == kShape4x4;
  if (goal == puzzle::kLargeTable.goal && answers.low > kMax4x4Distance)
    return MakeMaxDistanceError(shape, answers.low, kMax4x4Distance);
  const int max_distance =
      is_4x4 ? kMaxShuffleDistance : GetMaxWalkDistance(goal.shape);
  if (answers.low > max_distance) {
    return MakeIntractableError(absl::StrCat(
        shape.ToString(), " boards of ", answers.low,
        " moves are too rare to find; --min-answer can be at most ",
        max_distance));
  }
  if (is_4x4 && answers.high >= kTypicalDistances.low)
    return MakeRejectionSampler(
        goal, {answers.low, std::min<int64_t>(answers.high, kMax4x4Distance)},
        searcher);
  return MakeWalkSampler(
      goal, {answers.low, std::min<int64_t>(answers.high, max_distance)},
      searcher);
}

absl::StatusOr<BoardSampler> MakeTableSampler(puzzle::Shape shape,
                                              puzzle::Goal goal, Range answers,
                                              TableStore& tables,
                                              const std::stop_token& stop) {
  assert(puzzle::HasDistanceTable(goal.shape));
  ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                   tables.GetDistanceTable(goal, stop));
  answers.high = std::min<int64_t>(answers.high, puzzle::kUnreachable - 1);
  const auto matches = std::make_shared<const MatchingEntries>(
      answers.size() > 0 ? table->entries() : std::span<const uint8_t>(),
      answers);
  if (matches->size() == 0)
    return MakeMaxDistanceError(shape, answers.low,
                                std::ssize(table->CountByDistance()) - 1);
  const auto draw = [=](Random& random, const DrawContext&,
                        SampledBoard* sample) {
    sample->board =
        table->UnrankBoard((*matches)[random.NextBelow(matches->size())]);
    return absl::OkStatus();
  };
  return BoardSampler{.draw = draw, .population = matches->size()};
}

}  // namespace solvemill
