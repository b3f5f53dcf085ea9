// Solves a board of any size one line at a time, by placing single tiles. This
// takes many moves, but cannot fail.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solvers/puzzle/board.h"

namespace solvemill::puzzle {

// The unsolved rectangle of a board, and the moves made so far. Each tile,
// including the blank, is labeled with its goal cell in the rectangle.
class SubBoard {
 public:
  explicit SubBoard(const Board& board);

  Shape shape() const { return shape_; }
  std::span<const Tile> tiles() const { return tiles_; }
  int blank() const { return blank_; }
  int goal_blank() const { return tiles_[blank_]; }
  bool IsSolved() const { return std::ranges::is_sorted(tiles_); }

  // The sum of the squares of the tiles' distances in rows (0) or columns (1).
  int64_t SumSquaredDistances(int axis) const;

  // In the orientation of the original board.
  const Moves& moves() const { return moves_; }

  void Apply(std::span<const Move> moves);

  // Reflects the sub-board so that its top row is the next line to solve: a
  // short side, far from the blank's goal cell. It must be larger than 2x2.
  void OrientToNextLine();

  // The top row must be solved.
  void DropTopRow();

 private:
  void Reflect(const Reflection& reflection);

  Shape shape_;
  std::vector<Tile> tiles_;
  int blank_;
  std::array<Move, 4> move_map_ = kMoves;  // To moves on the original board.
  Moves moves_;
};

// Moves `tile` to its goal cell in the top row. The tiles before it must be
// solved, and end solved. `sub_board` must have at least three rows, and the
// blank's goal cell must not be in the top row.
void PlaceTile(SubBoard& sub_board, int tile);

// `sub_board` must be 2x2 and solvable.
void SolveTwoByTwo(SubBoard& sub_board);

}  // namespace solvemill::puzzle
