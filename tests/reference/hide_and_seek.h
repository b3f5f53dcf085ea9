// Reference solvers for hide and seek.

#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace solvemill::reference {

// Returns the minimum seconds by 0-1 breadth-first search. Time and memory are
// linear in max(`start`, `target`).
int64_t SolveHideAndSeekByBfs(int64_t start, int64_t target);

// Returns the minimum seconds by memoized halving of `target`, for positions of
// any magnitude.
int64_t SolveHideAndSeekByHalving(int64_t start, int64_t target);

// Returns the seconds that `route`, such as "*2 -1", takes; or nullopt if it is
// malformed, goes below 0 or does not end at `target`.
std::optional<int64_t> ReplayHideAndSeek(int64_t start, int64_t target,
                                         std::string_view route);

}  // namespace solvemill::reference
