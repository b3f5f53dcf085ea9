// Byte-level primitives for the decoding and encoding loops: word loads, short
// copies, an output buffer and decimal formatting.

#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

namespace solvemill {

static_assert(std::endian::native == std::endian::little);

// The number of readable bytes, with arbitrary contents, after a chunk's record
// or an arena's latest allocation. Decoders load whole words there.
inline constexpr size_t kPaddingBytes = 64;

// The top bit of each byte of a word.
inline constexpr uint64_t kTopBits = 0x8080'8080'8080'8080;

constexpr uint64_t RepeatByte(uint8_t byte) {
  return 0x0101'0101'0101'0101 * byte;
}

// Loads eight bytes in little-endian order.
inline uint64_t LoadWord(const char* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Whether the top bit of any of the first `count` bytes, at most 16, is set. It
// loads 16 bytes.
inline bool HasTopBit(const char* bytes, size_t count) {
  assert(count <= 16);
  static constexpr char kMasks[32] = {-128, -128, -128, -128, -128, -128,
                                      -128, -128, -128, -128, -128, -128,
                                      -128, -128, -128, -128};
  const char* const mask = kMasks + 16 - count;
  return ((LoadWord(bytes) & LoadWord(mask)) |
          (LoadWord(bytes + 8) & LoadWord(mask + 8))) != 0;
}

// Equivalent to `a == b`, but avoids a memcmp() call for 2 to 32 bytes.
[[gnu::always_inline]] inline bool IsSameText(std::string_view a,
                                              std::string_view b) {
  const size_t size = a.size();
  if (size != b.size()) return false;
  const auto compare_both_ends =
      [&](size_t width) __attribute__((always_inline)) {
        return std::memcmp(a.data(), b.data(), width) == 0 &&
               std::memcmp(&a[size - width], &b[size - width], width) == 0;
      };
  if (size >= 4 && size < 8) return compare_both_ends(4);
  if (size >= 8 && size <= 16) return compare_both_ends(8);
  if (size > 16 && size <= 32) return compare_both_ends(16);
  if (size >= 2 && size < 4) return compare_both_ends(2);
  return a == b;
}

// Copies `text` to `out` and returns the end of the copy. For 8 to 32 bytes, as
// in typical ids and solutions, it uses two overlapping moves instead of a
// call.
inline char* CopyText(std::string_view text, char* out) {
  const size_t size = text.size();
  const auto copy_both_ends = [&](size_t width) __attribute__((always_inline)) {
    std::memcpy(out, text.data(), width);
    std::memcpy(out + size - width, text.data() + size - width, width);
  };
  if (size >= 8 && size < 16) {
    copy_both_ends(8);
  } else if (size >= 16 && size <= 32) {
    copy_both_ends(16);
  } else if (size > 0) {
    std::memcpy(out, text.data(), size);
  }
  return out + size;
}

// A growable buffer that an encoder fills through a raw pointer. It needs one
// bounds check for many records and, unlike std::string::resize, no zeroing.
class ByteBuffer {
 public:
  // Returns the write position, which has capacity for `bytes` bytes.
  char* Reserve(size_t bytes) {
    if (bytes >= capacity_ - size_) [[unlikely]]
      Grow(bytes);
    reserved_end_ = size_ + bytes;
    return data_.get() + size_;
  }

  // Appends the bytes between the pointer from Reserve() and `end`.
  void Commit(const char* end) {
    assert(end >= data_.get() + size_ && end <= data_.get() + reserved_end_);
    size_ = end - data_.get();
  }

  void Append(std::string_view bytes);

  // Keeps the memory for reuse, unless one huge record has made it large.
  void Clear();

  size_t size() const { return size_; }
  std::string_view view() const { return {data_.get(), size_}; }

 private:
  void Grow(size_t bytes);

  std::unique_ptr<char[]> data_;
  size_t size_ = 0;
  size_t reserved_end_ = 0;
  size_t capacity_ = 0;
};

// The maximum number of bytes that WriteDecimal() overwrites.
inline constexpr size_t kMaxDecimalBytes = 24;

namespace decimal_internal {

struct SmallDecimal {
  std::array<char, 3> text;
  uint8_t size;
};

// The text of -1 to 999, which covers most answers.
inline constexpr auto kSmallDecimals = [] {
  std::array<SmallDecimal, 1001> table{};
  table[0] = {{'-', '1'}, 2};
  for (int number = 0; number < 1000; ++number) {
    SmallDecimal& entry = table[number + 1];
    for (const int divisor : {100, 10, 1}) {
      if (number >= divisor || divisor == 1)
        entry.text[entry.size++] = '0' + number / divisor % 10;
    }
  }
  return table;
}();

inline constexpr auto kDigitGroups = [] {
  std::array<std::array<char, 3>, 1000> table{};
  for (int group = 0; group < 1000; ++group) {
    for (int i = 0, divisor = 100; i < 3; ++i, divisor /= 10)
      table[group][i] = '0' + group / divisor % 10;
  }
  return table;
}();

char* WriteMultiGroup(int64_t number, char* out);

}  // namespace decimal_internal

// Writes `number`, which must be below 1000, with leading zeros.
inline void WriteThreeDigits(size_t number, char* out) {
  std::memcpy(out, decimal_internal::kDigitGroups[number].data(), 3);
}

// Returns the text's end. No branch depends on a small number's sign or length.
inline char* WriteDecimal(int64_t number, char* out) {
  using decimal_internal::kSmallDecimals;
  const uint64_t index = static_cast<uint64_t>(number) + 1;
  if (index >= kSmallDecimals.size())
    return decimal_internal::WriteMultiGroup(number, out);
  std::memcpy(out, &kSmallDecimals[index], sizeof kSmallDecimals[index]);
  return out + kSmallDecimals[index].size;
}

}  // namespace solvemill
