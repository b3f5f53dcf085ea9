// The column loops that batch.h declares. They are branch-free, so the compiler
// vectorizes them. Highway builds them for each instruction set, and dispatches
// at run time.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "batch/core/batch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch/core/vector_loops.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace solvemill::HWY_NAMESPACE {
namespace {

bool WidenBytesImpl(const char* HWY_RESTRICT bytes, size_t count,
                    int32_t* HWY_RESTRICT values) {
  uint8_t all_bits = 0;
  for (size_t i = 0; i < count; ++i) {
    values[i] = static_cast<uint8_t>(bytes[i]);
    all_bits |= bytes[i];
  }
  return all_bits < 0x80;
}

HWY_FLATTEN int64_t CopyAnswersImpl(const int64_t* HWY_RESTRICT source,
                                    size_t count, int64_t* HWY_RESTRICT answers,
                                    ResultStatus* HWY_RESTRICT statuses) {
  int64_t min_answer = 0;
  for (size_t i = 0; i < count; ++i) {
    answers[i] = source[i];
    statuses[i] = GetAnswerStatus(source[i]);
    min_answer = std::min(min_answer, source[i]);
  }
  return min_answer;
}

}  // namespace
}  // namespace solvemill::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace solvemill {

HWY_EXPORT(WidenBytesImpl);
HWY_EXPORT(CopyAnswersImpl);

bool WidenBytes(const char* bytes, size_t count, int32_t* values) {
  return HWY_DYNAMIC_DISPATCH(WidenBytesImpl)(bytes, count, values);
}

int64_t CopyAnswers(const int64_t* source, size_t count, int64_t* answers,
                    ResultStatus* statuses) {
  return HWY_DYNAMIC_DISPATCH(CopyAnswersImpl)(source, count, answers,
                                               statuses);
}

}  // namespace solvemill
#endif  // HWY_ONCE
