// Splits text into words, for judge text and format detection, and converts
// between numbers and text.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace solvemill {

struct Word {
  static constexpr uint64_t kNoNumber = UINT64_MAX;

  bool empty() const { return text.empty(); }

  std::string_view text;

  // The value of `text` if it consists of 1 to 18 digits.
  uint64_t number = kNoNumber;
};

// Words are separated by any kind of space, commas, semicolons, quotes, byte
// order marks, and comments from // or # to the end of the line.
class Words {
 public:
  explicit Words(std::string_view text)
      : next_(text.data()), end_(text.data() + text.size()) {}

  // The next word; an empty one at the end of the text.
  Word Next() {
    // Nearly every word is digits between ASCII separators.
    while (next_ != end_ && IsAsciiSeparator(*next_)) ++next_;
    if (next_ == end_) return {rest()};
    const char* const begin = next_;
    const uint64_t number = ReadDigits();
    if (next_ == begin || (next_ != end_ && !IsAsciiSeparator(*next_)))
        [[unlikely]] {
      const Word word = ReadFirstWord({begin, end_});
      next_ = word.text.data() + word.text.size();
      return word;
    }
    return {{begin, next_}, number};
  }

  // Reads up to `max_count` consecutive numbers of one or two digits, such as
  // tiles, and calls `callback(i, number)` for each. Returns their count. It
  // may leave the text's last word unread.
  size_t ReadShortNumbers(size_t max_count, const auto& callback) {
    const char* word_end = next_;
    size_t count = 0;
    for (const char* next = word_end; count < max_count && end_ - next > 2;) {
      const uint32_t first = static_cast<uint8_t>(next[0]) - '0';
      const uint32_t second = static_cast<uint8_t>(next[1]) - '0';
      if (first > 9) {
        if (!IsAsciiSeparator(*next++)) break;
        continue;
      }
      if (second > 9) {
        if (!IsAsciiSeparator(next[1])) break;
        callback(count++, first);
        word_end = next + 1;
      } else {
        if (!IsAsciiSeparator(next[2])) break;
        callback(count++, 10 * first + second);
        word_end = next + 2;
      }
      next = word_end + 1;
    }
    next_ = word_end;
    return count;
  }

  // The text after the last word.
  std::string_view rest() const { return {next_, end_}; }

 private:
  static bool IsAsciiSeparator(char c) {
    static constexpr auto kSeparators = [] {
      std::array<bool, 256> separators{};
      for (const char separator : std::string_view(" \t\n\v\f\r,;\""))
        separators[static_cast<uint8_t>(separator)] = true;
      return separators;
    }();
    return kSeparators[static_cast<uint8_t>(c)];
  }

  // Moves past any digits, and returns them as Word::number.
  uint64_t ReadDigits() {
    constexpr ptrdiff_t kMaxDigits = 18;
    const char* const begin = next_;
    uint64_t number = 0;
    for (uint8_t digit; next_ != end_ && (digit = *next_ - '0') <= 9; ++next_)
      number = 10 * number + digit;
    return next_ - begin <= kMaxDigits ? number : Word::kNoNumber;
  }

  // Returns the length of the separator or comment at the start of `text`, or
  // 0.
  static size_t GetSeparatorLength(std::string_view text);

  static Word ReadFirstWord(std::string_view text);

  const char* next_;
  const char* end_;
};

// Whether `word` is a spreadsheet's error value, such as #N/A or #DIV/0!.
// Unless a letter follows it, such a value is a word and not a comment.
bool IsErrorValue(std::string_view word);

// Returns the length of the non-ASCII space that `text` starts with, or 0.
size_t GetUnicodeSpaceLength(std::string_view text);

// `line` must not be empty.
bool HasNoWord(std::string_view line);

// Whether more text could not change how the first word of `head` starts.
bool HasFirstWordPrefix(std::string_view head);

// The error messages below are written to follow a field's name, as in "is 1.5,
// not an integer".

// `value_text` is the value as it should appear in the message.
absl::Status MakeNotIntegerError(std::string_view value_text);
absl::Status MakeTooLargeError(std::string_view value_text);

absl::StatusOr<int32_t> ToInt32(int64_t number);

// Accepts `number` if it is integral and its magnitude is below 2^`precision`,
// beyond which it may have been rounded. Also fails if `source_text` has a
// fraction that was lost in rounding.
absl::StatusOr<int64_t> FloatToInteger(double number, int precision,
                                       std::string_view source_text = {});

// Parses text such as "5", " +5", "5.0" or "5e0". With an exponent the value
// must be below 10^11, where spreadsheets begin to drop digits.
absl::StatusOr<int64_t> ParseIntegerText(std::string_view text);

// Like ParseIntegerText(), but rejects text such as "5.000", where the period
// may be a thousands separator.
absl::StatusOr<int64_t> ParseIntegerCell(std::string_view text);

// Returns the shortest text that round-trips to `number`.
std::string FormatShortest(double number, int precision = 53);

// Like FormatShortest(), but appends ".0" if the text would parse as an
// integer.
std::string FormatFloat(double number, int precision = 53);

}  // namespace solvemill
