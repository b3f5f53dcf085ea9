// The search tree of a board of any size, with no tables. Its heuristic is the
// Manhattan distance with linear conflicts (Hansson, Mayer and Yung, 1992).

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/search.h"

namespace solvemill::puzzle {

class ManhattanTree : public SearchTree {
 public:
  // `board` must be solvable.
  explicit ManhattanTree(const Board& board) : root_(board) {}

  int GetCost(std::span<const Move> path) const override;
  void Explore(std::span<const Move> path, int threshold, uint64_t max_nodes,
               Visit& visit) const override;

 private:
  // A board with an incrementally updated heuristic.
  class Position {
   public:
    explicit Position(const Board& board);

    int heuristic() const { return heuristic_; }
    bool CanMove(Move move) const;

    // Whether `move` reduces its tile's Manhattan distance.
    bool ReducesDistance(Move move) const;

    void Apply(Move move);

   private:
    // A row (axis 0) and a column (axis 1).
    using Coordinates = std::array<uint8_t, 2>;

    // The minimum number of tiles that must leave `line`, their goal row or
    // column, for the others to pass.
    int CountConflicts(int axis, int line) const;

    Shape shape_;
    std::vector<Coordinates> goals_;  // Of the tile on each cell.
    Coordinates blank_;
    int blank_cell_;
    // By axis and line.
    std::array<std::array<uint8_t, kMaxSide>, 2> conflict_counts_;
    int heuristic_;
  };

  Position root_;
};

}  // namespace solvemill::puzzle
