#include "batch/text/words.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "batch/core/text.h"

namespace solvemill {
namespace {

// Returns the length of the spreadsheet error value that `text` starts with, or
// 0. These values are localized, but all have this form.
size_t GetErrorValueLength(std::string_view text) {
  constexpr size_t kMaxLength = 24;
  text = text.substr(0, kMaxLength);
  const std::string_view word =
      text.substr(0, text.find_first_of(" \t\r\n,;\""));
  const std::string_view suffix = absl::StripLeadingAsciiWhitespace(
      text.substr(word.size(), text.find_first_of("\r\n") - word.size()));
  if (word.size() < 3 || std::ranges::any_of(word, absl::ascii_islower) ||
      (!suffix.empty() && absl::ascii_isalpha(suffix.front())))
    return 0;
  const bool is_not_available =
      word == "#NV" || (word.size() == 4 && word.starts_with("#N/"));
  const bool is_error_name = word.starts_with('#') &&
                             std::ranges::any_of(word, absl::ascii_isupper) &&
                             (word.ends_with('!') || word.ends_with('?'));
  return is_not_available || is_error_name ? word.size() : 0;
}

absl::Status MakeValueError(std::string_view value_text,
                            std::string_view reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("is ", value_text, ", ", reason));
}

// Whether the decimal `text`, which may have an exponent, is not an integer.
bool HasFraction(std::string_view text) {
  const size_t exponent_index = std::min(text.find_first_of("eE"), text.size());
  const std::string_view digits = text.substr(0, exponent_index);
  const size_t last_nonzero = digits.find_last_of("123456789");
  int64_t exponent = 0;
  if (last_nonzero == std::string_view::npos ||
      (exponent_index < text.size() &&
       !absl::SimpleAtoi(text.substr(exponent_index + 1), &exponent)))
    return false;
  const int64_t point_index = std::min(digits.find('.'), digits.size());
  return exponent < static_cast<int64_t>(last_nonzero) - point_index +
                        (std::cmp_less(last_nonzero, point_index) ? 1 : 0);
}

}  // namespace

bool IsErrorValue(std::string_view word) {
  return word.starts_with('#') ? GetErrorValueLength(word) > 0
                               : word.starts_with("Err:");
}

size_t GetUnicodeSpaceLength(std::string_view text) {
  if (absl::ascii_isascii(text.front())) return 0;
  if (text.starts_with("\u00A0")) return 2;
  const std::string_view first = text.substr(0, 3);
  const bool is_space = (first >= "\u2000" && first <= "\u200B") ||
                        first == "\u202F" || first == "\u205F" ||
                        first == "\u3000" || first == kUtf8ByteOrderMark;
  return is_space ? 3 : 0;
}

size_t Words::GetSeparatorLength(std::string_view text) {
  const char c = text.front();
  if (IsAsciiSeparator(c)) return 1;
  if ((c == '#' && GetErrorValueLength(text) == 0) || text.starts_with("//"))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (absl::ascii_isascii(c)) return 0;
  // East Asian keyboards type a full-width comma and semicolon.
  return text.starts_with("\uFF0C") || text.starts_with("\uFF1B")
             ? 3
             : GetUnicodeSpaceLength(text);
}

Word Words::ReadFirstWord(std::string_view text) {
  for (size_t length; !text.empty() && (length = GetSeparatorLength(text)) > 0;)
    text.remove_prefix(length);
  size_t size = 0;
  while (size < text.size() && GetSeparatorLength(text.substr(size)) == 0)
    ++size;
  Words digits(text.substr(0, size));
  const uint64_t number = digits.ReadDigits();
  return {text.substr(0, size),
          size > 0 && digits.rest().empty() ? number : Word::kNoNumber};
}

bool HasNoWord(std::string_view line) {
  return !absl::ascii_isdigit(line.front()) && Words(line).Next().empty();
}

bool HasFirstWordPrefix(std::string_view head) {
  constexpr size_t kMinPrefixLength = 16;
  Words words(head);
  const Word word = words.Next();
  return word.text.size() >= kMinPrefixLength ||
         (!word.empty() && !words.rest().empty());
}

absl::Status MakeNotIntegerError(std::string_view value_text) {
  return MakeValueError(value_text, "not an integer");
}

absl::Status MakeTooLargeError(std::string_view value_text) {
  return MakeValueError(value_text, "which is too large");
}

absl::StatusOr<int32_t> ToInt32(int64_t number) {
  if (std::in_range<int32_t>(number)) return static_cast<int32_t>(number);
  return MakeValueError(absl::StrCat(number), "which does not fit 32 bits");
}

absl::StatusOr<int64_t> FloatToInteger(double number, int precision,
                                       std::string_view source_text) {
  constexpr size_t kMaxLength = 40;
  if (number != std::trunc(number))
    return MakeNotIntegerError(FormatShortest(number, precision));
  // 2^53 + 1 rounds to 2^53, so the bound itself is not exact.
  if (std::abs(number) >= static_cast<double>(int64_t{1} << precision)) {
    return MakeValueError(
        FormatShortest(number, precision),
        "a float too large to be exact; write it as an integer or a string");
  }
  if (HasFraction(source_text))
    return MakeNotIntegerError(source_text.substr(0, kMaxLength));
  return static_cast<int64_t>(number);
}

absl::StatusOr<int64_t> ParseIntegerText(std::string_view text) {
  constexpr double kMinRounded = 1e11;
  text = absl::StripAsciiWhitespace(text);
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  const std::string_view digits = text.substr(has_plus);
  const char* const end = digits.data() + digits.size();
  int64_t integer = 0;
  const auto int_result = std::from_chars(digits.data(), end, integer);
  if (int_result.ptr == end && int_result.ec == std::errc()) return integer;
  const std::string_view rest(int_result.ptr, end);
  if (int_result.ec == std::errc() && rest.starts_with('.') &&
      rest.find_first_not_of('0', 1) == std::string_view::npos)
    return integer;
  if (int_result.ec == std::errc::result_out_of_range)
    return MakeTooLargeError(QuoteText(text));
  double number = 0;
  const auto float_result = std::from_chars(digits.data(), end, number);
  if (float_result.ptr != end || float_result.ec != std::errc() ||
      !std::isfinite(number) || HasFraction(digits))
    return MakeNotIntegerError(QuoteText(text));
  if (digits.find_first_of("eE") != std::string_view::npos &&
      std::abs(number) >= kMinRounded)
    return MakeValueError(
        QuoteText(text),
        "which may have lost digits; write it without an exponent");
  return FloatToInteger(number, std::numeric_limits<double>::digits);
}

absl::StatusOr<int64_t> ParseIntegerCell(std::string_view text) {
  absl::StatusOr<int64_t> integer = ParseIntegerText(text);
  if (integer.ok() && absl::StripAsciiWhitespace(text).ends_with(".000") &&
      *integer != 0 && *integer > -1000 && *integer < 1000)
    return MakeValueError(
        QuoteText(text),
        "which may have a thousands separator; write it without");
  return integer;
}

std::string FormatShortest(double number, int precision) {
  char text[32];
  return {text,
          precision > std::numeric_limits<float>::digits
              ? std::to_chars(text, std::end(text), number).ptr
              : std::to_chars(text, std::end(text), static_cast<float>(number))
                    .ptr};
}

std::string FormatFloat(double number, int precision) {
  const std::string text = FormatShortest(number, precision);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

}  // namespace solvemill
