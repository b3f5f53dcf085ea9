// Parses JSON in a single pass, without building a tree, and reads objects as
// rows. A library parser would not do: RowPattern must resume at any byte; kept
// values are copied verbatim; and an ignored column may hold what Python writes
// and strict parsers reject (NaN, Infinity, integers of any size and unpaired
// surrogates).

#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/bytes.h"
#include "batch/core/memory.h"
#include "batch/formats/json/framing.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/text/escapes.h"

namespace solvemill::json {

// After a syntax error every method returns immediately, so callers need to
// check error() only at the end.
class Reader {
 public:
  // `text` has kPaddingBytes after it, and is not checked for UTF-8 here.
  // Strings are views of it, or of `arena` if they have escapes.
  Reader(std::string_view text, Arena& arena)
      : next_(text.data()), end_(text.data() + text.size()), arena_(arena) {}

  // The first syntax error, or "".
  std::string_view error() const { return error_; }

  std::string_view rest() const { return {next_, end_}; }

  // The next token's first character, or 0 if there is none.
  char Peek() {
    for (; next_ < end_; ++next_) {
      if (static_cast<uint8_t>(*next_) > ' ' || !IsSpace(*next_)) return *next_;
    }
    return 0;
  }

  // TryReadFast() and ConsumeText() advance only if they return true.

  // Reads an unsigned integer with too few digits to overflow `value`.
  template <std::integral Integer>
  bool TryReadFast(Integer& value) {
    const char* const cursor = ReadDigits(next_, value);
    if (cursor >= end_ || (*cursor != ',' && *cursor != ']' && *cursor != '}'))
      return false;
    next_ = cursor;
    return true;
  }

  bool TryReadFast(std::optional<int64_t>& value) {
    int64_t number;
    if (!TryReadFast(number)) return false;
    value = number;
    return true;
  }

  // Reads an array of such integers, with at most one space after each comma.
  bool TryReadFast(std::span<const int32_t>& list) {
    if (Peek() != '[') return false;
    const char* const end = end_;
    const std::span<int32_t> values =
        arena_.Allocate<int32_t>((end - next_) / 2 + 1);
    size_t count = 0;
    const char* cursor = next_ + 1;
    for (const char* next = cursor; *cursor != ']'; next = cursor + 1) {
      for (; end - next > 8 && ReadFourDigitsAndCommas(next, &values[count]);
           next += 8)
        count += 4;
      if (*next == ' ') ++next;
      cursor = ReadDigits(next, values[count++]);
      if (cursor >= end || (*cursor != ',' && *cursor != ']')) {
        cursor = end;
        break;
      }
    }
    list = arena_.Shrink(values, cursor < end ? count : 0);
    if (cursor < end) next_ = cursor + 1;
    return cursor < end;
  }

  [[gnu::always_inline]] bool ConsumeText(std::string_view text) {
    if (!IsSameText(rest().substr(0, text.size()), text)) return false;
    next_ += text.size();
    return true;
  }

  // Requires an object next. `read_member(key)` must read or skip the value.
  void ReadObject(const auto& read_member) {
    assert(Peek() == '{');
    for (std::optional key = ReadKey(/*is_first=*/true); key;
         key = ReadKey(/*is_first=*/false))
      read_member(*key);
  }

  // Requires an array next. `read_element()` must read or skip one value.
  void ReadArray(const auto& read_element) {
    assert(Peek() == '[');
    ++next_;
    if (ConsumeToken(']')) return;
    do {
      read_element();
    } while (ConsumeToken(','));
    if (!ConsumeToken(']')) Fail(kUnexpectedToken);
  }

  // Requires a string next. An unpaired surrogate is an error.
  std::string_view ReadString() {
    assert(Peek() == '"');
    const char* const begin = next_ + 1;
    const char* const cursor = SkipUnescapedText(begin);
    if (cursor >= end_ || *cursor != '"') [[unlikely]]
      return ReadEscapedString();
    next_ = cursor + 1;
    return {begin, cursor};
  }

  // Returns the next value's text. Only its syntax is checked, so any number or
  // escape is accepted.
  std::string_view SkipValue() {
    const char first_char = Peek();
    const char* const begin = next_;
    const char* const cursor =
        first_char == '"' ? SkipUnescapedText(begin + 1) : end_;
    if (cursor < end_ && *cursor == '"') {
      next_ = cursor + 1;
    } else if (int64_t unused; first_char == 'n' ? !ConsumeText("null")
                                                 : !TryReadFast(unused)) {
      SkipNestedValue(/*depth=*/2);
    }
    return {begin, next_};
  }

  // Fails if anything but whitespace remains.
  void ExpectEnd() {
    Peek();
    if (next_ != end_) Fail(kUnexpectedToken);
  }

 private:
  static constexpr std::string_view kUnexpectedToken =
      "a bracket, comma, colon or word is missing or out of place";

  static bool IsSpace(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
  }

  bool ConsumeToken(char token) {
    if (Peek() != token) return false;
    ++next_;
    return true;
  }

  // Returns the first quote, backslash or control character from `text` on, or
  // a pointer at or past `end_` if there is none.
  const char* SkipUnescapedText(const char* text) const {
    for (; text < end_; text += 8) {
      if (const uint64_t mask = FindBytesToEscape(LoadWord(text)))
        return text + std::countr_zero(mask) / 8;
    }
    return text;
  }

  // Returns the end of the integer at `text`, or `end_` if it has no digits,
  // too many digits or a leading zero.
  template <std::integral Integer>
  const char* ReadDigits(const char* text, Integer& value) const {
    constexpr ptrdiff_t kMaxDigits = std::numeric_limits<Integer>::digits10;
    uint64_t number = static_cast<uint8_t>(*text) - '0';
    if (number > 9) return end_;
    const char* cursor = text + 1;
    for (uint32_t digit; (digit = static_cast<uint8_t>(*cursor) - '0') <= 9;
         ++cursor) {
      if (number == 0 || cursor - text == kMaxDigits) return end_;
      number = 10 * number + digit;
    }
    value = number;
    return cursor;
  }

  // Whether `text` starts like "1,2,3,4,", as most of a small board does.
  static bool ReadFourDigitsAndCommas(const char* text, int32_t* values) {
    constexpr uint64_t kLaneOnes = 0x0001'0001'0001'0001;
    const uint64_t digits = LoadWord(text) ^ kLaneOnes * ('0' | ',' << 8);
    if (((digits | (digits + 6 * kLaneOnes)) & ~(0xF * kLaneOnes)) != 0)
      return false;
    std::array<uint16_t, 4> lanes;
    std::memcpy(lanes.data(), &digits, sizeof digits);
    for (int i = 0; i < 4; ++i) values[i] = lanes[i];
    return true;
  }

  // Advances from an object's opening brace, or the end of a member, to the
  // next value. Returns its key, or nullopt at the object's end. A key with an
  // unpaired surrogate keeps its escapes.
  std::optional<std::string_view> ReadKey(bool is_first);

  std::string_view ReadEscapedString();
  // Returns the text between the quotes.
  std::string_view SkipString();
  void SkipNumber();
  bool ConsumeLiteral();
  void SkipNestedValue(int depth);
  void Fail(std::string_view reason);

  const char* next_;
  const char* end_;
  Arena& arena_;
  std::string_view error_;
};

// `json` must be one well-formed value without surrounding whitespace, with
// kPaddingBytes after it. The cell is a view of `json` or of `arena`.
Cell ParseCell(std::string_view json, Arena& arena);

// An object's keys, and the JSON text of its values.
struct Members {
  // Returns InvalidArgument if only `record` is malformed, and DataLoss if the
  // file may be truncated or corrupt there.
  absl::Status Split(std::string_view record, bool is_utf8, Layout layout,
                     Arena& arena);

  std::vector<std::string_view> keys;
  std::vector<std::string_view> values;
};

// Reads any JSON object as a row, by passing its members to ReadRows() as
// columns. This is the fallback for RowPattern in decoder.cc. Not thread-safe.
class RecordReader {
 public:
  // The source of a row. Valid until the next record is split.
  struct RowContext {
    const Members& members;
    const Header& header;
    std::span<const CellColumn> columns;
    const Header::Group* group;  // Null if it has no instance.
  };

  explicit RecordReader(const InputPlan& plan) : plan_(plan) {}
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;

  // Makes `record` the current record. Fails as Members::Split() does.
  absl::Status Split(std::string_view record, bool is_utf8, Layout layout,
                     Arena& arena);
  const Members& members() const { return members_; }

  // Reads the current record into `row`.
  absl::StatusOr<RowContext> Read(Row row, Batch& batch);

 private:
  // The state shared by all objects with the same list of keys.
  struct Shape {
    std::vector<std::string> keys;
    Header header;
    std::vector<CellColumn> columns;

    // In the first such record: the text before each value, and after the last.
    std::vector<std::string> separators;
  };

  bool SplitWithLastShape();
  absl::Status FindShape();
  absl::Status MakeShape(Shape& shape);

  const InputPlan& plan_;
  std::unordered_map<std::string, Shape> shapes_;  // By joined keys.
  size_t shape_bytes_ = 0;
  Shape* shape_ = nullptr;  // The most recently used.

  // The current record.
  std::string_view record_;
  Arena* arena_ = nullptr;
  Members members_;
  bool has_last_shape_ = false;

  std::string joined_keys_;
};

}  // namespace solvemill::json
