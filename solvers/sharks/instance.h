// The input and the solution of a shark simulation.

#pragma once

#include <compare>
#include <cstdint>
#include <span>

namespace solvemill::sharks {

inline constexpr int kDirectionCount = 4;
inline constexpr int kPrioritiesPerShark = kDirectionCount * kDirectionCount;

// An unvalidated game. Directions are 1 up, 2 down, 3 left, 4 right.
struct Instance {
  int32_t size = 0;
  int32_t scent_duration = 0;
  std::span<const int32_t> grid;        // Row by row; 0 is an empty cell.
  std::span<const int32_t> facing;      // One for each shark.
  std::span<const int32_t> priorities;  // Four for each shark and facing.
  int32_t time_limit = 0;               // 0 means 1000.
};

// The removal of a shark from the grid. A solution is a list of evictions.
struct Eviction {
  int32_t second = 0;
  int32_t shark = 0;

  friend auto operator<=>(const Eviction&, const Eviction&) = default;
};

}  // namespace solvemill::sharks
