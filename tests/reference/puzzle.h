// Reference solvers and random boards for the sliding puzzle. Every `instance`
// must be valid.

#pragma once

#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/instance.h"

namespace solvemill::reference {

// Returns the minimum move count, or -1 if unsolvable, by breadth-first search
// with a hash set.
int SolvePuzzleByBfs(const puzzle::Instance& instance);

// Returns the minimum move count by IDA* on the Manhattan distance. `instance`
// must be solvable.
int SolvePuzzleByIdaStar(const puzzle::Instance& instance);

// Whether `moves`, the directions of the blank, are legal and end at the goal.
bool ReplayPuzzle(const puzzle::Instance& instance, std::string_view moves);

// Element d of the result lists the boards at distance d from `tiles`, up to
// `max_moves` or the maximum distance.
std::vector<std::vector<std::vector<int32_t>>> ListBoardsByDistance(
    std::span<const int32_t> tiles, int width, int max_moves);

// Returns 1, 2, ..., `cell_count` - 1, 0.
std::vector<int32_t> MakeDefaultGoal(int cell_count);

// A uniform permutation. Unlike std::shuffle, it gives the same result with
// every standard library.
inline std::vector<int32_t> MakeRandomTiles(int cell_count,
                                            std::mt19937_64& random) {
  std::vector<int32_t> tiles(cell_count);
  std::ranges::iota(tiles, 0);
  for (int i = cell_count - 1; i > 0; --i) {
    std::swap(tiles[i], tiles[random() % (i + 1)]);
  }
  return tiles;
}

// Uniform among the boards that can reach the default goal.
inline std::vector<int32_t> MakeRandomSolvableTiles(puzzle::Shape shape,
                                                    std::mt19937_64& random) {
  while (true) {
    std::vector<int32_t> tiles = MakeRandomTiles(shape.cell_count(), random);
    if (puzzle::IsSolvable({.tiles = tiles}, shape)) return tiles;
  }
}

}  // namespace solvemill::reference
