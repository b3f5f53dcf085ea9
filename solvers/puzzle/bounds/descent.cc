// A beam search attempts the whole board. If it stalls, one row or column is
// solved, by beam search or else tile by tile, and the process repeats on the
// remaining sub-board.

#include "solvers/puzzle/bounds/descent.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "solvers/puzzle/bounds/beam.h"
#include "solvers/puzzle/bounds/placement.h"

namespace solvemill::puzzle {
namespace {

int ComputeCubicCost(int row_count, int column_count) {
  const auto axis_cost = [](int steps) {
    return ((2 * steps + 4) * steps + 4) * steps;
  };
  return axis_cost(row_count) + axis_cost(column_count) +
         14 * row_count * column_count;
}

constexpr int kSquareCost = 20;

int ComputeSquareCost(int row_count, int column_count) {
  return kSquareCost * (row_count * row_count + column_count * column_count);
}

// The cost of a neighbor whose goal cell, relative to the tile's, is
// `axial_offset` steps in the neighbor's direction and `lateral_offset` steps
// perpendicular to it.
int16_t ComputeNeighborCost(int axial_offset, int lateral_offset) {
  if (axial_offset > 0 || (axial_offset == 0 && lateral_offset == 0)) return 0;
  return axial_offset == 0 ? 9 : axial_offset == -1 ? 14 : 22;
}

// A SearchSpace for boards of any size. A tile's cost is superlinear in its
// distance from its goal cell, so that distant tiles have priority. Tiles that
// obstruct each other cost more. The constants were fitted on random boards.
class Potential {
 public:
  struct Position {
    std::vector<Tile> tiles;
    int64_t score;  // Relative to the start position.
    int blank;
    int misplaced_count;  // Target tiles that are not on their goal cells.
  };

  // Targets all tiles of `sub_board`.
  static Potential MakeForBoard(const SubBoard& sub_board) {
    const Shape shape = sub_board.shape();
    Potential potential(sub_board, shape.cell_count(), ComputeCubicCost);
    // The blank ends on its goal cell, so favor solving distant cells first.
    for (int cell = 0; cell < shape.cell_count(); ++cell)
      potential.cells_[cell].blank_cost =
          -3 * shape.GetDistance(cell, sub_board.goal_blank());
    return potential;
  }

  // Targets the first `count` tiles of the top row, and multiplies their costs
  // by `weight`.
  static Potential MakeForPrefix(const SubBoard& sub_board, int count,
                                 int weight) {
    assert(count <= sub_board.shape().column_count &&
           count <= sub_board.goal_blank());
    Potential potential(sub_board, count, ComputeCubicCost);

    for (int tile = 0; tile < count; ++tile)
      potential.cells_[tile].weight = weight;
    // This keeps the blank near the last ten of those tiles.
    for (Cell& cell : potential.cells_) {
      const auto [row, column] = cell.coordinates;
      const int steps =
          row + std::max({0, column - count, count - 10 - column});
      cell.blank_cost = 3 * weight * std::max(0, steps - 2);
    }
    return potential;
  }

  // Moves the tiles of a large `sub_board` near their goal cells. It is
  // accurate only for the next few thousand moves.
  static Potential MakeForSorting(const SubBoard& sub_board) {
    const Shape shape = sub_board.shape();
    Potential potential(sub_board, shape.cell_count(), ComputeSquareCost);
    // Shuffled tiles are on average displaced toward the center, which would
    // trap the blank in a corner. `blank_cost` cancels that bias, in proportion
    // to the remaining disorder on each axis.
    for (const int axis : {0, 1}) {
      const int64_t side = axis == 0 ? shape.row_count : shape.column_count;
      const int64_t squared_sum = sub_board.SumSquaredDistances(axis);
      const int64_t expected_squared_sum =
          shape.cell_count() * (side * side - 1) / 6;
      for (Cell& cell : potential.cells_) {
        const int64_t doubled_offset = 2 * cell.coordinates[axis] - (side - 1);
        cell.blank_cost += kSquareCost * doubled_offset * doubled_offset *
                           squared_sum / (4 * expected_squared_sum);
      }
    }
    return potential;
  }

  const Position& start() const { return start_; }
  Shape shape() const { return shape_; }

  void Evaluate(std::span<Branch<Position>> branches) const {
    for (Branch<Position>& branch : branches)
      branch.evaluation = Evaluate(*branch.position, branch.move);
  }

  void Apply(std::span<const Branch<Position>> branches) const {
    for (const Branch<Position>& branch : branches)
      Apply(*branch.position, branch.move, branch.evaluation.score);
  }

 private:
  // A cell, and the tile that belongs on it.
  struct Cell {
    std::array<int16_t, 2> coordinates;  // Row and column.
    std::array<uint16_t, 4> neighbors;   // Off the board, the cell itself.
    int32_t code;  // A difference of codes indexes `offsets_`.
    int32_t blank_cost;
    int32_t weight;  // 0 for the blank.
  };

  // A displacement in rows and columns from a tile's goal cell.
  struct Offset {
    int32_t cost;  // Of the tile at this displacement.
    // By side: the cost of a neighbor whose goal cell is at this displacement.
    std::array<int16_t, 4> neighbor_costs;
  };

  // `cost(rows, columns)` is the cost of a tile at that distance from its goal
  // cell.
  Potential(const SubBoard& sub_board, int target_count, int (*cost)(int, int))
      : shape_(sub_board.shape()),
        target_count_(target_count),
        start_{.tiles = {sub_board.tiles().begin(), sub_board.tiles().end()},
               .blank = sub_board.blank()} {
    for (int down = 1 - shape_.row_count; down < shape_.row_count; ++down) {
      for (int right = 1 - shape_.column_count; right < shape_.column_count;
           ++right) {
        offsets_.push_back({cost(std::abs(down), std::abs(right)),
                            {ComputeNeighborCost(-down, right),
                             ComputeNeighborCost(down, right),
                             ComputeNeighborCost(-right, down),
                             ComputeNeighborCost(right, down)}});
      }
    }
    for (int cell = 0; cell < shape_.cell_count(); ++cell) {
      const int16_t row = cell / shape_.column_count;
      const int16_t column = cell % shape_.column_count;
      Cell& entry = cells_.emplace_back(
          Cell{.coordinates = {row, column},
               .code = row * (2 * shape_.column_count - 1) + column,
               .weight = cell != sub_board.goal_blank()});
      for (const Move move : kMoves)
        entry.neighbors[move] =
            cell + (shape_.CanMove(cell, move) ? shape_.GetOffset(move) : 0);
      start_.misplaced_count += cell < target_count && entry.weight != 0 &&
                                start_.tiles[cell] != cell;
    }
  }

  Evaluation Evaluate(const Position& position, Move move) const {
    const int cell = position.blank + shape_.GetOffset(move);
    const Tile tile = position.tiles[cell];
    const Cell& goal = cells_[tile];
    const Cell& from = cells_[cell];
    const Cell& to = cells_[position.blank];
    const Offset* const goal_offsets =
        &offsets_[offsets_.size() / 2 - goal.code];
    int64_t delta = goal.weight * int64_t{goal_offsets[to.code].cost -
                                          goal_offsets[from.code].cost} +
                    from.blank_cost - to.blank_cost;
    const auto get_neighbor_cost = [&](const Cell& center, Move side) {
      const Cell& other = cells_[position.tiles[center.neighbors[side]]];
      return goal_offsets[other.code].neighbor_costs[side] *
             (other.weight != 0);
    };
    for (const Move side : kMoves)
      delta += get_neighbor_cost(to, side) - get_neighbor_cost(from, side);
    const int axis = IsVertical(move) ? 0 : 1;
    if (from.coordinates[axis] == goal.coordinates[axis])
      delta -= ComputeConflictCost(position, goal, cell, axis);
    if (to.coordinates[axis] == goal.coordinates[axis])
      delta += ComputeConflictCost(position, goal, position.blank, axis);
    return {position.score + delta, position.misplaced_count == 1 &&
                                        tile == position.blank &&
                                        tile < target_count_};
  }

  void Apply(Position& position, Move move, int64_t score) const {
    const int cell = position.blank + shape_.GetOffset(move);
    const Tile tile = position.tiles[cell];
    position.misplaced_count +=
        (tile < target_count_) * ((tile == cell) - (tile == position.blank));
    std::swap(position.tiles[cell], position.tiles[position.blank]);
    position.blank = cell;
    position.score = score;
  }

  // The cost of linear conflicts with nearby tiles, for the tile of `goal` when
  // it is on `cell` in its goal row (`axis` 0) or column (1).
  int ComputeConflictCost(const Position& position, const Cell& goal, int cell,
                          int axis) const {
    constexpr int kRadius = 6;
    constexpr int kConflictCost = 92;
    const int stride = axis == 0 ? 1 : shape_.column_count;
    const int origin = cells_[cell].coordinates[1 - axis];
    const int last = (axis == 0 ? shape_.column_count : shape_.row_count) - 1;
    int count = 0;
    for (int i = -std::min(origin, kRadius);
         i <= std::min(last - origin, kRadius); ++i) {
      const Cell& other = cells_[position.tiles[cell + i * stride]];
      count +=
          (other.coordinates[axis] == goal.coordinates[axis]) &
          (other.weight != 0) &
          (i * (other.coordinates[1 - axis] - goal.coordinates[1 - axis]) < 0);
    }
    return kConflictCost * count;
  }

  Shape shape_;
  int target_count_;
  std::vector<Cell> cells_;
  std::vector<Offset> offsets_;
  Position start_;
};

// A beam rarely solves a sub-board with more cells or a longer side.
constexpr int kMaxBeamCells = 150;
constexpr int kMaxBeamSide = 20;

// The maximum number of tiles of a line that one beam targets.
constexpr int kMaxSegmentTiles = 10;

const BeamLimits kUntilStalled = {.move_cost = 2, .stall_limit = 40};

class Descent {
 public:
  Descent(const Board& board, int width, const parallel::Deadline& deadline)
      : sub_board_(board), width_(width), deadline_(deadline) {}

  std::optional<Moves> Run() {
    if (!IsSmall() && sub_board_.shape().column_count > 2) PresortTiles();

    while (!sub_board_.IsSolved()) {
      if (deadline_.IsExpired()) return std::nullopt;
      if (sub_board_.shape().cell_count() == 4) {
        SolveTwoByTwo(sub_board_);
      } else if (!IsSmall() ||
                 !RunBeam(Potential::MakeForBoard(sub_board_), kUntilStalled)) {
        SolveLine();
      }
    }

    return sub_board_.moves();
  }

 private:
  bool IsSmall() const {
    const Shape shape = sub_board_.shape();
    return shape.cell_count() <= kMaxBeamCells &&
           std::max(shape.row_count, shape.column_count) <= kMaxBeamSide;
  }

  // While tiles are far from their goal cells, most moves can reduce a
  // distance, whereas PlaceTile() takes three to five moves per cell.
  void PresortTiles() {
    for (int64_t previous_distance = std::numeric_limits<int64_t>::max();;) {
      const int64_t distance =
          sub_board_.SumSquaredDistances(0) + sub_board_.SumSquaredDistances(1);
      if (distance >= std::exchange(previous_distance, distance)) return;
      RunBeam(Potential::MakeForSorting(sub_board_),
              {.max_length = 1000, .move_cost = 15, .stall_limit = 300});
    }
  }

  void SolveLine() {
    sub_board_.OrientToNextLine();
    const int column_count = sub_board_.shape().column_count;
    const int segment_count =
        (column_count + kMaxSegmentTiles - 1) / kMaxSegmentTiles;
    for (int segment = 1; segment <= segment_count; ++segment) {
      const int count = column_count * segment / segment_count;
      for (const int weight : {2, 8, 32}) {
        if (RunBeam(Potential::MakeForPrefix(sub_board_, count, weight),
                    kUntilStalled))
          break;
      }
      for (int tile = 0; tile < count; ++tile) PlaceTile(sub_board_, tile);
    }
    sub_board_.DropTopRow();
  }

  // Applies the beam's best path, and returns whether it reaches the target.
  bool RunBeam(const Potential& potential, BeamLimits limits) {
    if (potential.start().misplaced_count == 0) return true;
    limits.width = width_;
    limits.width_per_cell =
        std::max(1, 7 * width_ / 2 / sub_board_.shape().cell_count());
    limits.deadline = deadline_;
    const BeamResult result =
        Beam(sub_board_.shape(), limits).Run(potential, potential.start(), 0);
    sub_board_.Apply(result.moves);
    return result.reached_goal;
  }

  SubBoard sub_board_;
  const int width_;
  const parallel::Deadline& deadline_;
};

}  // namespace

std::optional<Moves> RunDescent(const Board& board, int width,
                                const parallel::Deadline& deadline) {
  assert(board.IsSolvable() && width > 0);
  return Descent(board, width, deadline).Run();
}

}  // namespace solvemill::puzzle
