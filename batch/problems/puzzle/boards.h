// Samplers of boards in standard form, for `generate`.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/random.h"
#include "batch/problems/binding/sampler.h"
#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"

namespace solvemill {

struct SampledBoard {
  puzzle::Board board;  // Has the requested goal.
  // An optimal solution, if sampling has found one.
  std::optional<puzzle::Moves> solution;
};

using BoardSampler = Sampler<SampledBoard>;

// Finds optimal solutions for draws. `tables` must outlive it.
struct Searcher {
  // `board` must be solvable. Returns nullopt if it needs more than
  // `max_length` moves, or if the search gave up.
  absl::StatusOr<std::optional<puzzle::Moves>> Solve(
      const puzzle::Board& board, int max_length,
      const std::stop_token& stop) const;

  TableStore& tables;
  // Only the solution's length is output, so its moves may depend on the
  // tables.
  bool distance_only;
};

// Fills `tiles` with a uniform permutation.
void ShuffleTiles(Random& random, std::span<int32_t> tiles);

// Swaps two tiles. This is a bijection between unsolvable and solvable boards,
// so it preserves a uniform distribution.
void FlipSolvability(auto& tiles) {
  const size_t first = tiles[0] == 0 || tiles[1] == 0 ? 2 : 0;
  std::swap(tiles[first], tiles[first + 1]);
}

// The number of boards of a shape, or kUnbounded.
int64_t CountBoards(puzzle::Shape shape);

// Applies `move_count` random moves, none of which undoes the previous one.
// Returns nullopt if `stop` was requested.
std::optional<puzzle::Board> WalkRandomly(Random& random, puzzle::Board board,
                                          int64_t move_count,
                                          const std::stop_token& stop);

// Samplers of boards whose distance is in `answers`: by table if
// HasDistanceTable(), and by search otherwise. `shape` is the user's, for
// messages. The tables must outlive the sampler.
absl::StatusOr<BoardSampler> MakeTableSampler(puzzle::Shape shape,
                                              puzzle::Goal goal, Range answers,
                                              TableStore& tables,
                                              const std::stop_token& stop);
absl::StatusOr<BoardSampler> MakeSearchSampler(puzzle::Shape shape,
                                               puzzle::Goal goal, Range answers,
                                               Searcher searcher);

// Enumerates the boards whose distance is in `answers`. Samples an answer, then
// a board with that answer, both uniformly. Returns nullopt if there are too
// many boards.
std::optional<BoardSampler> MakeEnumeratedSampler(puzzle::Goal goal,
                                                  Range answers);

}  // namespace solvemill
