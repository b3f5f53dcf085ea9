// Shared helpers of the sliding puzzle tests.

#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "batch/core/batch.h"
#include "batch/core/memory.h"
#include "batch/problems/binding/context.h"
#include "batch/problems/binding/problem.h"
#include "batch/problems/puzzle/options.h"
#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/instance.h"
#include "solvers/puzzle/search/search.h"

namespace solvemill::puzzle {

using Tiles = std::vector<int32_t>;

// Solves through the Engine, with tables in the test's temporary directory.
class Harness {
 public:
  explicit Harness(bool large_tables = false);

  static std::string GetTableDirectory();

  TableStore& tables() { return *tables_; }

  // Searches a 4x4 board with the pattern tables of the default goal.
  SearchResult SearchFifteen(const Tiles& tiles,
                             const SearchLimits& limits = {});

  // The strings in the result are valid until the next call.
  Outcome Solve(const Instance& instance, SolveOptions options = {},
                const PuzzleOptions& puzzle_options = {});

  // Returns the answer, after checking that requesting a solution does not
  // change it, and that the solution replays and has that length.
  int64_t SolveAndVerify(const Instance& instance);

  // Compares with breadth-first search from `goal`, up to `max_moves`, on about
  // `sample_count` boards at each distance.
  void CompareWithBfs(const Tiles& goal, int width, int max_moves,
                      int sample_count);

  // Checks on `sample_count` random boards that the distance is one more than
  // the minimum among the neighbors. Only exact distances satisfy this on every
  // board.
  void CheckNeighborDistances(Shape shape, int sample_count);

  // Compares the search that uses the tables of `goal` with the reference IDA*,
  // on `sample_count` boards scrambled by up to `move_count` moves.
  void CompareTablesWithIdaStar(Goal goal, int move_count, int sample_count,
                                std::mt19937_64& random);

 private:
  std::shared_ptr<TableStore> tables_;
  Batch batch_;
};

// Returns a random goal with its blank on cell `blank`.
Tiles MakeRandomGoal(int cell_count, int blank, std::mt19937_64& random);

// Applies `move_count` random moves to `tiles`. No move reverses the previous
// one.
Tiles ScrambleTiles(Tiles tiles, Shape shape, int move_count,
                    std::mt19937_64& random);

// Writes the 4x4 table `id` into Harness::GetTableDirectory() in the format of
// release 1. `expected_crc` is the CRC of the entries in the file that release
// 1 wrote.
void WriteLegacyTable(TableId id, uint32_t expected_crc);

}  // namespace solvemill::puzzle
