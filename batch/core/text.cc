#include "batch/core/text.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "simdutf.h"

namespace solvemill {
namespace {

bool IsUnprintable(char32_t code_point) {
  constexpr std::pair<char32_t, char32_t> kRanges[] = {
      {0x0000, 0x001F}, {0x007F, 0x009F},  // Controls.
      {0x2028, 0x202E}, {0x2066, 0x2069},  // Line breaks and bidi controls.
      {0xFFFE, 0xFFFF},
  };
  return std::ranges::any_of(kRanges, [code_point](const auto& range) {
    return code_point >= range.first && code_point <= range.second;
  });
}

}  // namespace

bool IsUtf8(std::string_view text) {
  return simdutf::validate_utf8(text.data(), text.size());
}

std::optional<std::string> Utf16ToUtf8(std::u16string_view text) {
  std::string utf8(3 * text.size(), '\0');
  utf8.resize(
      simdutf::convert_utf16_to_utf8(text.data(), text.size(), utf8.data()));
  if (utf8.empty() && !text.empty()) return std::nullopt;
  return utf8;
}

std::string_view TruncateUtf8(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  return text.substr(0, simdutf::trim_partial_utf8(text.data(), max_bytes));
}

std::string ToUtf8(std::string_view text) {
  return IsUtf8(text) ? std::string(text) : absl::CHexEscape(text);
}

std::string EscapeUnprintable(std::string_view text) {
  if (!IsUtf8(text)) return absl::CHexEscape(text);
  std::u32string code_points(text.size(), 0);
  code_points.resize(simdutf::convert_utf8_to_utf32(text.data(), text.size(),
                                                    code_points.data()));
  std::string result;
  for (const char32_t code_point : code_points) {
    if (IsUnprintable(code_point)) {
      absl::StrAppend(&result, "\\u",
                      absl::Hex(uint32_t{code_point}, absl::kZeroPad4));
    } else {
      char bytes[4];
      result.append(bytes,
                    simdutf::convert_utf32_to_utf8(&code_point, 1, bytes));
    }
  }
  return result;
}

std::string QuoteText(std::string_view text) {
  constexpr size_t kMaxBytes = 60;
  const std::string_view prefix = TruncateUtf8(text, kMaxBytes);
  return absl::StrCat("\"",
                      IsUtf8(prefix)
                          ? EscapeUnprintable(absl::Utf8SafeCHexEscape(prefix))
                          : absl::CHexEscape(prefix),
                      prefix.size() < text.size() ? "...\"" : "\"");
}

std::string QuoteForShell(std::string_view text) {
  const bool is_safe = std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_.,=-", c);
  });
  if (is_safe) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

std::string FormatCount(int64_t number) {
  std::string text = absl::StrCat(number);
  const size_t sign_length = number < 0 ? 1 : 0;
  for (size_t end = text.size(); end > sign_length + 3; end -= 3)
    text.insert(end - 3, ",");
  return text;
}

}  // namespace solvemill
