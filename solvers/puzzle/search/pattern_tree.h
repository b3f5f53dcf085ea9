// The search tree of a board, with the pattern database heuristic.

#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/search/heuristic.h"
#include "solvers/puzzle/search/move_pruning.h"
#include "solvers/puzzle/search/search.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill::puzzle {

// Shared by the trees of all boards with the same goal.
struct SearchTables {
  // `table` holds `patterns`, which are those of `id`, and must outlive this.
  // If `stop` is requested, the object is unusable.
  SearchTables(TableId id, std::vector<Pattern> patterns,
               std::span<const uint8_t> table, const std::stop_token& stop);

  bool is_large;
  PatternHeuristic heuristic;
  MovePruner pruner;
};

class PatternTree : public SearchTree {
 public:
  // `board` must be solvable and have the goal of `tables`, which must outlive
  // this.
  PatternTree(const SearchTables& tables, const Board& board);

  int GetCost(std::span<const Move> path) const override;
  void Explore(std::span<const Move> path, int threshold, uint64_t max_nodes,
               Visit& visit) const override;

 private:
  const SearchTables& tables_;
  PatternHeuristic::Position root_;
};

}  // namespace solvemill::puzzle
