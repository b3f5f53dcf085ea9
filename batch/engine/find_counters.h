// Vector code for SummaryBuilder: maps each result to the index of the counter
// that it increments.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "absl/numeric/int128.h"
#include "batch/core/batch.h"

namespace solvemill {

// Each answer below 1024 has its own bucket. Larger answers share wide buckets,
// keyed by bit length and the four bits after the leading one.
inline constexpr int kExactBits = 10;
inline constexpr int kSplitBits = 4;
inline constexpr int kExactBuckets = 1 << kExactBits;
inline constexpr int kWideBuckets = (63 - kExactBits) << kSplitBits;

// Each problem has these counters, and then one for each bucket.
enum Counter : uint32_t {
  kInvalidCounter,
  kGaveUpCounter,
  kBoundedCounter,
  kUnsolvableCounter,
  kFirstBucketCounter
};
inline constexpr uint32_t kCountersPerProblem =
    kFirstBucketCounter + kExactBuckets + kWideBuckets;

struct Counters {
  std::array<uint32_t, kBatchRows> by_row;
  int64_t min_answer;      // If below -1, the other members are invalid.
  uint64_t wide_problems;  // Bit i: problem i has an answer in a wide bucket.
};

void FindCounters(Rows rows, Counters& counters);

// Aggregates of the answers in wide buckets, which lose their exact values.
struct WideTotals {
  void Add(const WideTotals& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
    sum += other.sum;
  }

  int64_t min = std::numeric_limits<int64_t>::max();
  int64_t max = 0;
  absl::uint128 sum = 0;
};

WideTotals SumWideAnswers(Rows rows, ProblemId problem);

}  // namespace solvemill
