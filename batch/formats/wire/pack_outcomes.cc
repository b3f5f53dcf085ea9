// Implements PackOutcomes() with branch-free loops that the compiler
// vectorizes. Highway compiles them for each instruction set, and dispatches at
// run time.

#include <array>
#include <cstddef>
#include <cstdint>

#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/primitives.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch/formats/wire/pack_outcomes.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace solvemill::wire::HWY_NAMESPACE {
namespace {

// Returns a < b as 1 or 0, for operands below 2^31. GCC does not vectorize a
// comparison here.
uint32_t IsLess(uint32_t a, uint32_t b) { return (a - b) >> 31; }

HWY_FLATTEN void PackOutcomesImpl(Rows rows, uint32_t* HWY_RESTRICT half_words,
                                  uint8_t* HWY_RESTRICT sizes) {
  const Batch& batch = rows.batch;
  // Each loop uses a single integer width, or it would not be vectorized.
  constexpr uint32_t kAnswerLimit = 1 << 21;
  std::array<uint32_t, kBatchRows> answers;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const uint64_t answer = EncodeZigZag(batch.answer(row));
    answers[row] = answer >= kAnswerLimit ? kAnswerLimit : answer;
  }
  // Use 32-bit half words, since a vector holds twice as many of them.
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const uint32_t problem = batch.problem(row);
    const auto status = static_cast<uint32_t>(batch.status(row));
    const uint32_t answer = answers[row];
    const uint32_t has_second_byte = IsLess(0x7F, answer);
    const uint32_t has_third_byte = IsLess(0x3FFF, answer);
    const uint32_t varint = (answer & 0x7F) | has_second_byte << 7 |
                            (answer & 0x3F80) << 1 | has_third_byte << 15 |
                            answer >> 14 << 16;
    half_words[2 * row] =
        kProblemTag | problem << 8 | kStatusTag << 16 | status << 24;
    half_words[2 * row + 1] = kAnswerTag | varint << 8;
    const uint32_t fits =
        IsLess(answer, kAnswerLimit) & IsLess(kNoProblem, problem) &
        IsLess(status, static_cast<uint32_t>(ResultStatus::kUnsolvable) + 1);
    sizes[row] = (6 + has_second_byte + has_third_byte) & -fits;
  }
}

}  // namespace
}  // namespace solvemill::wire::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace solvemill::wire {

HWY_EXPORT(PackOutcomesImpl);

void PackOutcomes(Rows rows, PackedOutcomes& outcomes) {
  HWY_DYNAMIC_DISPATCH(PackOutcomesImpl)(rows, outcomes.half_words.data(),
                                         outcomes.sizes.data());
}

}  // namespace solvemill::wire
#endif  // HWY_ONCE
