// Escaping and unescaping of JSON strings, and of CSV cells that a spreadsheet
// would evaluate as formulas.

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "batch/core/bytes.h"
#include "batch/core/memory.h"

namespace solvemill::json {

// Searches `word` for a quote, a backslash or a control character. The lowest
// set bit of the result is in the first match; 0 if there is none.
inline uint64_t FindBytesToEscape(uint64_t word) {
  const auto find_less_than = [](uint64_t bytes, uint8_t limit) {
    return (bytes - RepeatByte(limit)) & ~bytes;
  };
  // Flipping one bit makes a quote the byte just after the control characters.
  return (find_less_than(word ^ RepeatByte(0x02), 0x21) |
          find_less_than(word ^ RepeatByte('\\'), 1)) &
         kTopBits;
}

inline constexpr size_t kMaxBytesPerEscapedByte = 6;

// Appends `text`, which is UTF-8, as a JSON string with its quotes.
void AppendString(std::string_view text, std::string& out);

// Writes UTF-8 `text` escaped, without quotes, and returns the output's end.
char* EscapeByteByByte(std::string_view text, char* out);

// Like EscapeByteByByte(), but faster if nothing needs escaping.
inline char* Escape(std::string_view text, char* out) {
  if (text.size() < 8) return EscapeByteByByte(text, out);
  uint64_t matches = 0;
  const auto copy_word = [&](size_t offset) {
    matches |= FindBytesToEscape(LoadWord(&text[offset]));
    std::memcpy(out + offset, &text[offset], 8);
  };
  for (size_t offset = 0; offset + 8 < text.size(); offset += 8)
    copy_word(offset);
  copy_word(text.size() - 8);
  return matches == 0 ? out + text.size() : EscapeByteByByte(text, out);
}

// The length of the escape that `text` starts with; 0 if it is malformed.
size_t GetEscapeLength(std::string_view text);

// Decodes `text`, whose escapes must be well-formed. Returns nullopt if it has
// an unpaired surrogate.
std::optional<std::string> Unescape(std::string_view text);

}  // namespace solvemill::json

namespace solvemill {

// If a spreadsheet would evaluate `text` as a formula, returns a copy in
// `arena` with a leading apostrophe. Otherwise returns `text`.
std::string_view EscapeFormula(std::string_view text, Arena& arena);

// Reverses EscapeFormula(), and also the escaping of numbers, dates and
// booleans that releases 2 and 3 applied.
std::string_view UnescapeFormula(std::string_view cell);

}  // namespace solvemill
