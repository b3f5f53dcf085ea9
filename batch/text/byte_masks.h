// Compares 64 bytes at once, for the record splitters, which run serially. Bit
// i of a mask corresponds to byte i.

#pragma once

#include <emmintrin.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "batch/core/bytes.h"

namespace solvemill {

class ByteMasks {
 public:
  static constexpr size_t kBytes = 64;

  // Loads the first kBytes of `text`, which must be followed by kPaddingBytes.
  // Mask bits beyond `text.size()` are 0.
  explicit ByteMasks(std::string_view text)
      : valid_mask_(text.size() < kBytes ? (uint64_t{1} << text.size()) - 1
                                         : ~uint64_t{0}) {
    static_assert(kPaddingBytes >= kBytes);
    std::memcpy(vectors_, text.data(), kBytes);
  }

  // Returns the mask of the bytes that equal any of `bytes`.
  uint64_t Match(std::same_as<char> auto... bytes) const {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      const __m128i matches =
          (_mm_cmpeq_epi8(vectors_[i], _mm_set1_epi8(bytes)) | ...);
      mask |= static_cast<uint64_t>(_mm_movemask_epi8(matches)) << 16 * i;
    }
    return mask & valid_mask_;
  }

 private:
  __m128i vectors_[4];
  uint64_t valid_mask_;
};

// Returns the mask of the bytes from each opening quote up to its closing
// quote. `previous_mask` is the result for the preceding 64 bytes, or 0.
inline uint64_t ComputeQuotedMask(uint64_t quotes, uint64_t previous_mask) {
#pragma GCC unroll 6
  for (int shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
  return quotes ^ -(previous_mask >> 63);
}

}  // namespace solvemill
