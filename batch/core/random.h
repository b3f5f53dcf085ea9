// Random numbers that are reproducible across machines and runs, unlike those
// of the standard library and Abseil.

#pragma once

#include <cstdint>

#include "absl/numeric/int128.h"

namespace solvemill {

// The closed interval [low, high].
struct Range {
  int64_t size() const { return high - low + 1; }
  bool Contains(int64_t value) const { return low <= value && value <= high; }

  int64_t low = 0;
  int64_t high = 0;
};

// The SplitMix64 finalizer: a bijection with full avalanche.
constexpr uint64_t MixBits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
}

// One of a seed's 2^64 streams. Construction takes constant time, so each
// record can have its own stream, independent of the thread that generates it.
class Random {
 public:
  // Several choices from one 64-bit draw: the mixed-radix digits of `fraction`.
  class Choices {
   public:
    explicit Choices(uint64_t fraction) : fraction_(fraction) {}

    uint64_t NextBelow(uint64_t bound) {
      const absl::uint128 product = absl::uint128(fraction_) * bound;
      fraction_ = absl::Uint128Low64(product);
      return absl::Uint128High64(product);
    }

   private:
    uint64_t fraction_;
  };

  Random(uint64_t seed, uint64_t stream)
      : counter_(MixBits(seed + kIncrement)),
        key_(MixBits(counter_ + stream)) {}

  // The choices are exactly uniform if the product of the bounds passed to
  // Choices::NextBelow() is `outcome_count`.
  Choices NextChoices(uint64_t outcome_count) {
    while (true) {
      // Lemire's method rejects the fractions that would bias the outcomes.
      const uint64_t fraction = Next();
      const uint64_t low_bits = fraction * outcome_count;
      if (low_bits >= outcome_count ||
          low_bits >= -outcome_count % outcome_count)
        return Choices(fraction);
    }
  }

  int64_t NextBelow(int64_t bound) {
    return static_cast<int64_t>(NextChoices(bound).NextBelow(bound));
  }
  int64_t NextInRange(Range range) {
    return range.low + NextBelow(range.size());
  }

 private:
  static constexpr uint64_t kIncrement = 0x9e37'79b9'7f4a'7c15;

  uint64_t Next() { return MixBits(MixBits(counter_ += kIncrement) ^ key_); }

  uint64_t counter_;
  uint64_t key_;
};

}  // namespace solvemill
