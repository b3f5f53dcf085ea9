// The baseline search for the 15-puzzle benchmark.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/search/search.h"

namespace solvemill::bench {

// The standard algorithm from the literature: recursive IDA* that prunes the
// inverse of the last move, on additive 7-8 pattern databases with one entry
// per tile placement, looked up for the board and its reflection.
//
// For a fair comparison, it uses the same partition, incremental indexing and
// huge pages as solvemill.
class FifteenBaseline {
 public:
  // Builds the tables, which takes several seconds.
  static absl::StatusOr<FifteenBaseline> Create();

  puzzle::SearchResult Solve(const puzzle::Board& board) const;

 private:
  class Search;

  // The positions of a pattern's tiles, ignoring the blank.
  struct Placement {
    puzzle::CellSet occupied = 0;
    uint32_t permutation_rank = 0;
  };

  struct Table {
    Placement GetPlacement(const puzzle::Board& board) const;

    uint8_t GetDistance(Placement placement) const {
      return entries.bytes()[first_entry[placement.occupied] +
                             placement.permutation_rank];
    }

    puzzle::Pattern pattern;
    MemoryMapping entries;
    std::vector<uint32_t> first_entry;  // Indexed by `occupied`.
    puzzle::SlideMap<puzzle::RankTransform> reorderings{pattern};
  };

  std::vector<Table> tables_;
};

}  // namespace solvemill::bench
