// Builds the database of one pattern: each state's distance from the goal.
//
// The builders use all threads of the caller's TBB arena, and call `progress`
// on the calling thread with the fraction done. After `stop`, they return
// Cancelled and leave `table` incomplete.

#pragma once

#include <cstdint>
#include <span>
#include <stop_token>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "solvers/puzzle/pattern.h"

namespace solvemill::puzzle {

// Fills `pattern.entry_count()` bytes with distances, or kUnreachable.
absl::Status BuildDistances(const Pattern& pattern, std::span<uint8_t> table,
                            absl::FunctionRef<void(double)> progress,
                            const std::stop_token& stop = {});

// Fills `pattern.word_count()` words with bit 1 of each distance. A slide
// changes the distance by exactly one, so that bit gives the sign of the change
// (Clausecker and Reinefeld, 2019).
absl::Status BuildBits(const Pattern& pattern, std::span<Word> table,
                       absl::FunctionRef<void(double)> progress,
                       const std::stop_token& stop = {});

// Fills `table` as BuildBits() does, from the output of BuildDistances().
absl::Status PackBits(const Pattern& pattern,
                      std::span<const uint8_t> distances, std::span<Word> table,
                      const std::stop_token& stop = {});

// The memory that a build needs in addition to the table.
int64_t GetBuildScratchBytes(const Pattern& pattern);

}  // namespace solvemill::puzzle
