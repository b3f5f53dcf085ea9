#include "batch/text/escapes.h"

#include <algorithm>
#include <cassert>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/charset.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "batch/core/text.h"

namespace solvemill {
namespace {

constexpr std::string_view kShortEscapes = "\"\\/bfnrt";
constexpr std::string_view kShortEscapeValues = "\"\\/\b\f\n\r\t";
constexpr size_t kUnicodeEscapeLength = 6;

// The precision of a spreadsheet's numbers.
constexpr size_t kMaxDigits = 15;

constexpr absl::CharSet kDigits("0123456789");

bool ContainsOnly(std::string_view text, const absl::CharSet& characters) {
  return std::ranges::all_of(text,
                             [&](char c) { return characters.contains(c); });
}

bool IsShortInteger(std::string_view text) {
  return !text.empty() && text.size() <= kMaxDigits &&
         ContainsOnly(text, kDigits) &&
         (text.front() != '0' || text.size() == 1);
}

bool IsBoolean(std::string_view text) {
  return text.size() <= 5 && (absl::EqualsIgnoreCase(text, "true") ||
                              absl::EqualsIgnoreCase(text, "false"));
}

// Some spreadsheets treat the full-width signs like the ASCII ones.
bool StartsLikeFormula(std::string_view text) {
  constexpr std::string_view kPrefixes[] = {"=",  "+",  "-",  "@",  "\t", "\r",
                                            "\n", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(kPrefixes, [text](std::string_view prefix) {
    return text.starts_with(prefix);
  });
}

// Whether `text` is an optional fraction followed by an optional exponent.
bool IsNumberSuffix(std::string_view text) {
  const size_t exponent_index = std::min(text.find_first_of("eE"), text.size());
  const std::string_view fraction = text.substr(0, exponent_index);
  if (!fraction.empty() && (!absl::StrContains(".,", fraction.front()) ||
                            !ContainsOnly(fraction.substr(1), kDigits)))
    return false;
  if (exponent_index == text.size()) return true;
  text.remove_prefix(exponent_index + 1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && ContainsOnly(text, kDigits);
}

// Whether an apostrophe before `text` is an escape, and not part of the text.
bool IsEscapedFormula(std::string_view text) {
  static constexpr absl::CharSet kNumberAndDateChars("0123456789.,:/+-eE% ");
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  if (text.empty()) return false;
  if (absl::ascii_isalpha(text.front())) return IsBoolean(text);
  return StartsLikeFormula(text) ||
         (ContainsOnly(text, kNumberAndDateChars) && !IsShortInteger(text));
}

// Whether `text` is a negative number, such as -12.5, and thus not a formula.
bool IsNegativeNumber(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "-")) return false;
  const size_t digit_count =
      std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  return digit_count > 0 && IsNumberSuffix(text.substr(digit_count));
}

}  // namespace

namespace json {

void AppendString(std::string_view text, std::string& out) {
  out += '"';
  const size_t size = out.size();
  out.resize_and_overwrite(
      size + kMaxBytesPerEscapedByte * text.size(),
      [&](char* data, size_t) { return Escape(text, data + size) - data; });
  out += '"';
}

char* EscapeByteByByte(std::string_view text, char* out) {
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    if (c == '"' || c == '\\' || c == '\n') {
      *out++ = '\\';
      *out++ = c == '\n' ? 'n' : c;
    } else if (byte >= 0x20) {
      *out++ = c;
    } else {
      constexpr std::string_view kHexDigits = "0123456789abcdef";
      out = CopyText("\\u00", out);
      *out++ = kHexDigits[byte >> 4];
      *out++ = kHexDigits[byte & 15];
    }
  }
  return out;
}

size_t GetEscapeLength(std::string_view text) {
  assert(text.starts_with('\\'));
  if (text.size() >= 2 && absl::StrContains(kShortEscapes, text[1])) return 2;
  const bool is_unicode =
      text.size() >= kUnicodeEscapeLength && text[1] == 'u' &&
      std::ranges::all_of(text.substr(2, 4), absl::ascii_isxdigit);
  return is_unicode ? kUnicodeEscapeLength : 0;
}

std::optional<std::string> Unescape(std::string_view text) {
  std::string content;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      std::u16string units;
      for (; text.starts_with("\\u");
           text.remove_prefix(kUnicodeEscapeLength)) {
        uint16_t unit = 0;
        std::from_chars(&text[2], &text[2] + 4, unit, 16);
        units += static_cast<char16_t>(unit);
      }
      const std::optional<std::string> characters = Utf16ToUtf8(units);
      if (!characters) return std::nullopt;
      content += *characters;
    } else if (text.starts_with('\\')) {
      content += kShortEscapeValues[kShortEscapes.find(text[1])];
      text.remove_prefix(2);
    } else {
      const std::string_view literal = text.substr(0, text.find('\\'));
      content += literal;
      text.remove_prefix(literal.size());
    }
  }
  return content;
}

}  // namespace json

std::string_view EscapeFormula(std::string_view text, Arena& arena) {
  if (text.empty() || absl::ascii_isalnum(text.front())) return text;
  const bool needs_escape =
      text.front() == '\'' ? IsEscapedFormula(text)
                           : StartsLikeFormula(text) && !IsNegativeNumber(text);
  return needs_escape ? arena.Copy(absl::StrCat("'", text)) : text;
}

std::string_view UnescapeFormula(std::string_view cell) {
  return cell.starts_with('\'') && IsEscapedFormula(cell) ? cell.substr(1)
                                                          : cell;
}

}  // namespace solvemill
