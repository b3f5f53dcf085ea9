// The shuffle masks and constants with which LocateBoards() ranks the boards of
// one Orientation. They are precomputed from Symmetry and Pattern.

#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "solvers/puzzle/instance.h"
#include "solvers/puzzle/locate.h"

namespace solvemill::puzzle {

struct RankPlan {
  static constexpr size_t kLanes = 16;
  using Lanes = std::array<uint8_t, kLanes>;

  // Replaces any value that is not one of the board's tiles.
  static constexpr uint8_t kNoTile = kLanes - 1;

  // A board's values are loaded four at a time, from cells 0, 4 and 8. A load
  // that would pass the board's end takes its last four cells instead.
  static constexpr int GetLane(int cell, int cell_count) {
    const int load_offset = cell / 4 * 4;
    return load_offset + cell - std::min(load_offset, cell_count - 4);
  }

  // Returns the plan for the shape and goal of `instance`, and fills `tile_map`
  // with each tile's standard label. Returns null if the shape or goal is
  // invalid or has no distance table.
  static const RankPlan* Find(const Instance& instance, Lanes& tile_map);

  RankPlan(Shape shape, int goal_blank);

  Orientation orientation;
  uint32_t cell_count;

  // The source lane of each cell of the standard board, last cell first. Unused
  // lanes have the top bit set, which a shuffle turns into 0.
  Lanes source_lanes;

  // Every board is padded to kMaxDistanceTableCells cells with these tiles, in
  // the lanes after its own. They are descending and less than the board's
  // labels, so they add nothing to its rank.
  Lanes padding{};
  // The label of the goal tile of each original cell.
  Lanes tiles_by_goal_cell;

  // Bit `cell` is Goal::GetParity(cell).
  uint32_t odd_parity_mask = 0;

  // An entry index is (blank * permutation_count + rank) >> entry_shift, as in
  // Pattern::GetEntryIndex().
  uint32_t permutation_count;
  uint32_t entry_shift;
};

}  // namespace solvemill::puzzle
