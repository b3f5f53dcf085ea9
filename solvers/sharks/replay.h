// Verifies a solution of a shark game against the actual evictions.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "solvers/sharks/instance.h"

namespace solvemill::sharks {

// Returns the evictions in `solution`, sorted, or a malformed-solution error.
absl::StatusOr<std::vector<Eviction>> ParseEvictions(std::string_view solution);

// The game is deterministic, so `solution` is correct if it lists the `actual`
// evictions, in any order. `actual` must be sorted, and empty if shark 1 is
// never alone. Returns the last eviction's second, or an error from
// solvers/replay/replay.h.
absl::StatusOr<int64_t> CompareEvictions(std::string_view solution,
                                         std::span<const Eviction> actual);

}  // namespace solvemill::sharks
