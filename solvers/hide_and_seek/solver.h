// Solves hide and seek: the fewest seconds from a start to a target on a line,
// when each second is one step or a teleport to twice the position.
//
// The solution has a closed form. A step before the last i teleports adds 2^i
// to the final position. So a route with j teleports writes
// target - start * 2^j as a sum of signed powers of two, up to 2^j, and takes
// one second for each term.

#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "solvers/hide_and_seek/instance.h"

namespace solvemill::hide_and_seek {

// A number as the fewest signed powers of two: its non-adjacent form, which is
// the bitwise difference of 3n and n, halved.
class SignedDigits {
 public:
  explicit SignedDigits(uint64_t n) : plus_(3 * n >> 1), minus_(n >> 1) {}

  // The digit of weight 2^index: -1, 0 or 1.
  int operator[](int index) const {
    return static_cast<int>(plus_ >> index & 1) -
           static_cast<int>(minus_ >> index & 1);
  }

  // Uses SWAR addition, since std::popcount is a library call on baseline
  // x86-64. Nonzero digits are never adjacent, so a pair of bits has at most
  // one.
  int64_t CountNonzero() const {
    const uint64_t digits = plus_ ^ minus_;
    const uint64_t pairs = (digits | digits >> 1) & 0x5555'5555'5555'5555;
    const uint64_t nibbles = (pairs + (pairs >> 2)) & 0x3333'3333'3333'3333;
    const uint64_t bytes = (nibbles + (nibbles >> 4)) & 0x0f0f'0f0f'0f0f'0f0f;
    return bytes * 0x0101'0101'0101'0101 >> 56;
  }

 private:
  uint64_t plus_;
  uint64_t minus_;
};

// Requires n > 0. Reads the exponent of a double, because AVX2 has double
// arithmetic but cannot count leading zeros.
inline int64_t FloorLog2(uint64_t n) {
  const uint64_t shift = n >> 52 != 0 ? 12 : 0;
  const double as_double =
      std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p52) | n >> shift) -
      0x1p52;
  return (std::bit_cast<uint64_t>(as_double) >> 52) - 1023 + shift;
}

// The number of times `from` can double without exceeding `to`; 0 if both are
// 0.
inline int64_t CountMaxDoublings(int64_t from, int64_t to) {
  const int64_t exponent = FloorLog2(to | 1) - FloorLog2(from | 1);
  return exponent - int64_t{from << exponent > to};
}

// An optimal route. It is computed without branches, which would often be
// mispredicted and would prevent vectorization.
class RoutePlan {
 public:
  RoutePlan(int64_t start, int64_t target)
      : start_(start),
        // A teleport has no effect at 0, and diverges beyond the target.
        origin_(std::min(std::max<int64_t>(start, 1), target)),
        // With j teleports, the initial walk is about abs(target / 2^j -
        // origin). Another teleport shortens it while 3 * target >= 4 * origin
        // * 2^j; that bound stays exact when the later steps are counted.
        teleport_count_(CountMaxDoublings(2 * origin_, 3 * target)),
        gap_(target - (origin_ << teleport_count_)) {}

  int64_t seconds() const {
    return std::abs(origin_ - start_) + initial_step_count() +
           remaining_steps().CountNonzero();
  }

  // The position to which the route first walks: 1 if `start` is 0, `target` if
  // it is less than `start`, and otherwise `start`.
  int64_t origin() const { return origin_; }
  int teleport_count() const { return teleport_count_; }

  // The direction of the steps that close the gap between the teleports' end
  // position and the target. Steps before the first teleport have the highest
  // weight, so they cover as much of the gap as possible.
  int direction() const { return gap_ < 0 ? -1 : 1; }
  int64_t initial_step_count() const {
    return static_cast<uint64_t>(std::abs(gap_)) >> teleport_count_;
  }
  SignedDigits remaining_steps() const {
    return SignedDigits(std::abs(gap_) -
                        (initial_step_count() << teleport_count_));
  }

 private:
  int64_t start_;
  int64_t origin_;
  int64_t teleport_count_;
  int64_t gap_;
};

inline constexpr int64_t kMaxPosition = 1'000'000'000'000'000'000;

// One part of a route: a teleport, or a walk in one direction.
struct RouteSegment {
  enum class Kind { kWalk, kTeleport };

  Kind kind = Kind::kWalk;
  // The signed length of a walk; never 0.
  int64_t distance = 0;
};

constexpr bool IsPosition(int64_t position) {
  return static_cast<uint64_t>(position) <= kMaxPosition;
}

// InvalidArgument, naming the field and its value, unless both positions are
// present and in 0..kMaxPosition.
absl::Status Validate(const Instance& instance);

// The fewest seconds from start to target. `instance` must be valid.
int64_t Solve(const Instance& instance);

inline constexpr int64_t kInvalid = -2;

// Sets answers[i] to Solve(instances[i]), or to kInvalid. `answers` must have
// instances.size() elements. Several times as fast as a loop over Solve().
void SolveMany(std::span<const Instance> instances, int64_t* answers);

// A route that takes Solve(instance) seconds. `instance` must be valid.
std::vector<RouteSegment> FindRoute(const Instance& instance);

// For example "*2 -1 *2 -1".
std::string FormatRoute(std::span<const RouteSegment> route);

}  // namespace solvemill::hide_and_seek
