// The loops are branch-free, so the compiler vectorizes them. Highway builds
// them for each instruction set, and dispatches at run time.

#include "batch/engine/find_counters.h"

#include <bit>
#include <cstddef>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch/engine/find_counters.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace solvemill::HWY_NAMESPACE {
namespace {

// Returns the exponent and top four mantissa bits of `n` as a double. AVX2 has
// double arithmetic, but no instruction to count leading zeros.
HWY_INLINE int64_t GetLeadingBits(uint64_t n) {
  const uint64_t shift = n >> 52 != 0 ? 12 : 0;
  const double exact =
      std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p52) | n >> shift) -
      0x1p52;
  return (std::bit_cast<uint64_t>(exact) >> (52 - kSplitBits)) +
         (shift << kSplitBits);
}

// If `kMayBeWide` is false, all answers must be below kExactBuckets.
template <bool kMayBeWide>
HWY_INLINE void FindRowCounters(Rows rows, uint32_t* HWY_RESTRICT by_row,
                                uint64_t& wide_problems) {
  const Batch& batch = rows.batch;
  uint64_t wide_mask = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const uint32_t problem = batch.problem(row);
    const auto status = static_cast<uint32_t>(batch.status(row));
    int64_t bucket = batch.answer(row);
    if (kMayBeWide) {
      const int64_t wide_bucket = kExactBuckets + GetLeadingBits(bucket) -
                                  GetLeadingBits(kExactBuckets);
      const uint64_t is_wide = bucket >= kExactBuckets;
      wide_mask |= is_wide << problem;
      bucket ^= (bucket ^ wide_bucket) & -is_wide;
    }
    // A row with no answer has 0.
    constexpr auto kInvalid = static_cast<uint32_t>(ResultStatus::kInvalid);
    const uint32_t first_counter =
        status >= kInvalid ? status - kInvalid : kFirstBucketCounter;
    by_row[row] = problem * kCountersPerProblem + first_counter +
                  static_cast<uint32_t>(bucket);
  }
  wide_problems = wide_mask;
}

HWY_FLATTEN void FindCountersImpl(Rows rows, Counters& counters) {
  int64_t min_answer = 0;
  int64_t max_answer = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    min_answer = std::min(min_answer, rows.batch.answer(row));
    max_answer = std::max(max_answer, rows.batch.answer(row));
  }
  counters.min_answer = min_answer;
  if (max_answer < kExactBuckets)
    return FindRowCounters<false>(rows, counters.by_row.data(),
                                  counters.wide_problems);
  FindRowCounters<true>(rows, counters.by_row.data(), counters.wide_problems);
}

HWY_FLATTEN WideTotals SumWideAnswersImpl(Rows rows, ProblemId problem) {
  WideTotals totals;
  // Summed in halves, which cannot overflow.
  uint64_t low = 0;
  uint64_t high = 0;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const int64_t answer = rows.batch.answer(row);
    const int64_t mask = -int64_t{(answer >= kExactBuckets) &
                                  (rows.batch.problem(row) == problem)};
    totals.min = std::min(
        totals.min, (answer | ~mask) & std::numeric_limits<int64_t>::max());
    totals.max = std::max(totals.max, answer & mask);
    low += answer & mask & 0xFFFFFFFF;
    high += (answer & mask) >> 32;
  }
  totals.sum = (absl::uint128(high) << 32) + low;
  return totals;
}

}  // namespace
}  // namespace solvemill::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace solvemill {

constexpr uint32_t GetStatusCounter(ResultStatus status) {
  return static_cast<int>(status) - static_cast<int>(ResultStatus::kInvalid);
}
static_assert(GetStatusCounter(ResultStatus::kInvalid) == kInvalidCounter &&
              GetStatusCounter(ResultStatus::kGaveUp) == kGaveUpCounter &&
              GetStatusCounter(ResultStatus::kBounded) == kBoundedCounter);

HWY_EXPORT(FindCountersImpl);
HWY_EXPORT(SumWideAnswersImpl);

void FindCounters(Rows rows, Counters& counters) {
  HWY_DYNAMIC_DISPATCH(FindCountersImpl)(rows, counters);
}

WideTotals SumWideAnswers(Rows rows, ProblemId problem) {
  return HWY_DYNAMIC_DISPATCH(SumWideAnswersImpl)(rows, problem);
}

}  // namespace solvemill
#endif  // HWY_ONCE
