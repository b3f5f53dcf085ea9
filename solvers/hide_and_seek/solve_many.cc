// RoutePlan is branchless, so the compiler vectorizes a loop over it. Highway
// compiles the loop for each instruction set and dispatches at run time.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "solvers/hide_and_seek/solver.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solvers/hide_and_seek/solve_many.cc"
#include "hwy/foreach_target.h"  // Must come before highway.h.
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace solvemill::hide_and_seek::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void SolveManyImpl(std::span<const Instance> instances,
                               int64_t* HWY_RESTRICT answers) {
  constexpr size_t kBlockSize = 128;
  std::array<int64_t, kBlockSize> starts;
  std::array<int64_t, kBlockSize> targets;
  for (size_t first = 0; first < instances.size(); first += kBlockSize) {
    const size_t count = std::min(kBlockSize, instances.size() - first);
    for (size_t i = 0; i < count; ++i) {
      starts[i] = instances[first + i].start.value_or(-1);
      targets[i] = instances[first + i].target.value_or(-1);
    }
    for (size_t i = 0; i < count; ++i) {
      const int64_t valid_mask =
          -int64_t{IsPosition(starts[i]) & IsPosition(targets[i])};
      const int64_t seconds =
          RoutePlan(starts[i] & valid_mask, targets[i] & valid_mask).seconds();
      answers[first + i] = seconds | (kInvalid & ~valid_mask);
    }
  }
}

}  // namespace
}  // namespace solvemill::hide_and_seek::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace solvemill::hide_and_seek {

HWY_EXPORT(SolveManyImpl);

void SolveMany(std::span<const Instance> instances, int64_t* answers) {
  HWY_DYNAMIC_DISPATCH(SolveManyImpl)(instances, answers);
}

}  // namespace solvemill::hide_and_seek
#endif  // HWY_ONCE
