// The input of a sliding puzzle.

#pragma once

#include <cstdint>
#include <span>

namespace solvemill::puzzle {

// An unvalidated puzzle.
struct Instance {
  std::span<const int32_t> tiles;  // Row by row; 0 is the blank.
  int32_t width = 0;               // 0: the board is square.
  std::span<const int32_t> goal;   // Empty: 1, 2, ..., n-1, 0.
};

}  // namespace solvemill::puzzle
