// Computes the distance table indices of a batch of boards, with any shapes and
// goals. SIMD code validates and ranks them, with no branch that depends on a
// valid board's tiles.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/instance.h"

namespace solvemill::puzzle {

// Shared by all boards with the same shape and the same goal cell for the
// blank.
struct Orientation {
  Symmetry symmetry;
  int table;  // An index into GetAllTables().
};

// The maximum number of instances for LocateBoards().
inline constexpr size_t kMaxLocateBatch = 256;

struct Locations {
  // Sentinels in `entries`. kNone is for a board that is invalid or too large
  // for a distance table.
  static constexpr int32_t kUnsolvable = -1;
  static constexpr int32_t kNone = -2;

  // Consecutive instances with one shape and goal.
  struct Run {
    const Orientation* orientation;  // If null, every entry is kNone.
    size_t begin;
    size_t end;
  };

  std::span<const Run> runs() const { return {run_array.data(), run_count}; }

  std::array<Run, kMaxLocateBatch> run_array;
  size_t run_count;
  // One for each instance, plus padding for vector stores.
  std::array<int32_t, kMaxLocateBatch + 16> entries;
};

// Does not read the tables.
void LocateBoards(std::span<const Instance> instances, Locations& locations);

}  // namespace solvemill::puzzle
