// Reads and writes protobuf's wire format, a word at a time. Varint lengths are
// unpredictable in real files, so the common ones are handled without a branch.

#pragma once

#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>
#include <utility>

#include "batch/core/bytes.h"
#include "batch/core/schema.h"

namespace solvemill::wire {

inline constexpr size_t kMaxVarintBytes = 10;

constexpr uint64_t EncodeZigZag(int64_t value) {
  return static_cast<uint64_t>(value) << 1 ^ value >> 63;
}
inline int64_t DecodeZigZag(uint64_t value) {
  return value >> 1 ^ -(value & 1);
}

// Reads the encodings that serializers write. On any other input, valid or not,
// a method returns false; the caller must then discard the reader and fall back
// to protobuf's parser. The input must have kPaddingBytes after it.
class Reader {
 public:
  // Leaves the members uninitialized, so that constructing an array is free.
  Reader() = default;

  explicit Reader(std::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool at_end() const { return next_ == end_; }

  size_t bytes_left() const { return end_ - next_; }

  // Skips `tag` if it comes next.
  bool ConsumeTag(uint8_t tag) {
    if (at_end() || static_cast<uint8_t>(*next_) != tag) return false;
    ++next_;
    return true;
  }

  uint8_t ReadByte() {
    assert(!at_end());
    return *next_++;
  }

  bool ReadVarint(uint64_t& value) {
    assert(next_ <= end_);
    const uint64_t word = LoadWord(next_);
    if (ConsumeVarintInWord(static_cast<uint32_t>(word), value) ||
        ConsumeVarintInWord(word, value)) [[likely]]
      return next_ <= end_;
    const uint64_t ninth_byte = static_cast<uint8_t>(next_[8]);
    if (ninth_byte >= 0x80 && next_[9] != 1) return false;
    value = JoinSevenBitGroups(word) | ninth_byte << 56;
    next_ += ninth_byte >= 0x80 ? 10 : 9;
    return next_ <= end_;
  }

  bool ReadFixed64(uint64_t& value) {
    value = LoadWord(next_);
    next_ += sizeof value;
    return next_ <= end_;
  }

  // Like ReadVarint(), but faster for a varint of one byte.
  bool ReadSmallVarint(uint64_t& value) {
    if (at_end() || (*next_ & 0x80) != 0) [[unlikely]]
      return ReadVarint(value);
    value = static_cast<uint8_t>(*next_++);
    return true;
  }

  bool ReadLengthPrefixed(std::string_view& bytes) {
    // At the end of the input this loads padding, but the bounds check fails.
    size_t size = static_cast<uint8_t>(*next_);
    const char* begin = next_ + 1;
    if (size >= 0x80) [[unlikely]]
      std::tie(size, begin) = ReadLongLength(next_);
    if (static_cast<ptrdiff_t>(size) > end_ - begin) return false;
    bytes = {begin, size};
    next_ = begin + size;
    return true;
  }

  // Reads a length prefix, which must equal the number of bytes after it.
  bool ReadRemainingLength() {
    std::string_view rest;
    if (!ReadLengthPrefixed(rest) || !at_end()) return false;
    next_ = rest.data();
    return true;
  }

 private:
  // Returns the varint at `bytes` and its end. A varint of over four bytes
  // exceeds any record's size, and yields PTRDIFF_MAX.
  [[gnu::noinline]] static std::pair<size_t, const char*> ReadLongLength(
      const char* bytes) {
    Reader reader({bytes, sizeof(uint32_t)});
    uint64_t size = PTRDIFF_MAX;
    reader.ConsumeVarintInWord(static_cast<uint32_t>(LoadWord(bytes)), size);
    return {size, reader.next_};
  }

  template <typename Word>
  bool ConsumeVarintInWord(Word word, uint64_t& value) {
    const Word stop_bits = ~word & static_cast<Word>(kTopBits);
    if (stop_bits == 0) return false;
    value = JoinSevenBitGroups(
        static_cast<Word>(word & (stop_bits ^ (stop_bits - 1))));
    next_ += static_cast<size_t>(std::countr_zero(stop_bits)) / 8 + 1;
    return true;
  }

  static uint32_t JoinSevenBitGroups(uint32_t word) {
    word = (word & 0x007F007F) | (word & 0x7F007F00) >> 1;
    return (word & 0x3FFF) | (word & 0x3FFF0000) >> 2;
  }

  static uint64_t JoinSevenBitGroups(uint64_t word) {
    return JoinSevenBitGroups(static_cast<uint32_t>(word)) |
           uint64_t{JoinSevenBitGroups(static_cast<uint32_t>(word >> 32))}
               << 28;
  }

  const char* next_;
  const char* end_;
};

// A varint held in a word, first byte lowest.
struct PackedVarint {
  static constexpr bool Fits(uint64_t value, int byte_count) {
    return value >> 7 * byte_count == 0;
  }

  // `value` must fit `kMaxBytes`.
  template <int kMaxBytes>
  static PackedVarint Encode(uint64_t value) {
    assert(Fits(value, kMaxBytes));
    PackedVarint varint{value, 1};
    for (int byte = 1; byte < kMaxBytes; ++byte) {
      // Doubling the bits from here up leaves a gap for the continuation bit.
      varint.word += varint.word & ~uint64_t{0} << (8 * byte - 1);
      varint.size += !Fits(value, byte);
    }
    static constexpr uint64_t kContinuationBits[] = {0, 0x80, 0x8080, 0x808080,
                                                     0x80808080};
    static_assert(kMaxBytes <= std::size(kContinuationBits));
    varint.word |= kContinuationBits[varint.size - 1];
    return varint;
  }

  uint64_t word;
  size_t size;
};

// Writes to memory that the caller has reserved. It may overwrite 16 bytes past
// the end of what it writes.
class Writer {
 public:
  explicit Writer(char* out) : next_(out) {}

  char* end() const { return next_; }

  void WriteByte(uint8_t byte) { *next_++ = byte; }

  void WriteVarint(uint64_t value) {
    constexpr int kPackedBytes = 3;
    for (; !PackedVarint::Fits(value, kPackedBytes); value >>= 7)
      WriteByte(value | 0x80);
    const PackedVarint rest = PackedVarint::Encode<kPackedBytes>(value);
    WriteWord(rest.word, rest.size);
  }

  // Stores all of `word`, but advances by only `size` bytes. A fixed-width
  // memcpy is inlined.
  void WriteWord(uint64_t word, size_t size) {
    std::memcpy(next_, &word, sizeof word);
    next_ += size;
  }

  void WriteString(uint8_t tag, std::string_view text) {
    WriteByte(tag);
    text.size() < 0x80 ? WriteByte(text.size()) : WriteVarint(text.size());
    next_ = CopyText(text, next_);
  }

  // Writes nothing if `text.data()` is null. That case takes no branch, since
  // whether a board has a solution is unpredictable.
  void WriteOptionalString(uint8_t tag, std::string_view text) {
    if (text.size() >= 0x80) [[unlikely]]
      return WriteString(tag, text);
    WriteWord(tag | text.size() << 8, text.data() != nullptr ? 2 : 0);
    next_ = CopyText(text, next_);
  }

  // Stores at `length_byte` the number of bytes written after it. If that
  // number needs a longer varint, those bytes are moved.
  void PatchLength(char* length_byte) {
    assert(length_byte < next_);
    const size_t size = next_ - length_byte - 1;
    if (size < 0x80) [[likely]] {
      *length_byte = size;
    } else {
      next_ = WidenLength(length_byte, size);
    }
  }

  // Writes the output of `write_body()` with a length prefix.
  void WriteLengthPrefixed(const auto& write_body) {
    char* const length_byte = next_++;
    write_body();
    PatchLength(length_byte);
  }

 private:
  [[gnu::noinline]] static char* WidenLength(char* length_byte, size_t size) {
    char prefix[kMaxVarintBytes + 8];
    Writer writer(prefix);
    writer.WriteVarint(size);
    const size_t prefix_size = writer.end() - prefix;
    std::memmove(length_byte + prefix_size, length_byte + 1, size);
    std::memcpy(length_byte, prefix, prefix_size);
    return length_byte + prefix_size + size;
  }

  char* next_;
};

// The tags of the schema's fixed fields. Those of a problem's fields come from
// its Schema.

constexpr uint8_t MakeTag(int number, int wire_type) {
  assert(number >= 1 && number <= kMaxFieldNumber);
  return number << 3 | wire_type;
}

constexpr uint8_t MakeVarintTag(int number) { return MakeTag(number, 0); }
constexpr uint8_t MakeFixed64Tag(int number) { return MakeTag(number, 1); }
constexpr uint8_t MakeLengthTag(int number) { return MakeTag(number, 2); }
constexpr uint8_t MakeFixed32Tag(int number) { return MakeTag(number, 5); }

// The records of a delimited stream have no tag.
inline constexpr uint8_t kNoTag = 0;

// InstanceFile and ResultFile.
inline constexpr uint8_t kInstanceTag = MakeLengthTag(1);
inline constexpr uint8_t kResultTag = MakeLengthTag(2);
inline constexpr uint8_t kSummaryTag = MakeLengthTag(3);
inline constexpr uint8_t kChecksumTag = MakeFixed32Tag(4);

// Instance.
inline constexpr uint8_t kInstanceIdTag = MakeLengthTag(1);

// Result, except for its extra columns.
inline constexpr uint8_t kIndexTag = MakeVarintTag(1);
inline constexpr uint8_t kResultIdTag = MakeLengthTag(2);
inline constexpr uint8_t kProblemTag = MakeVarintTag(3);
inline constexpr uint8_t kStatusTag = MakeVarintTag(4);
inline constexpr uint8_t kAnswerTag = MakeVarintTag(5);
inline constexpr uint8_t kSolutionTag = MakeLengthTag(6);
inline constexpr uint8_t kErrorTag = MakeLengthTag(7);

}  // namespace solvemill::wire
