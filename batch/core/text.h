// UTF-8 validation and conversion, and formatting of values for messages.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace solvemill {

inline constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

bool IsUtf8(std::string_view text);

// Returns `text`, escaped as in C if it is not UTF-8.
std::string ToUtf8(std::string_view text);

// Returns nullopt if `text` has an unpaired surrogate.
std::optional<std::string> Utf16ToUtf8(std::u16string_view text);

// Returns the longest prefix of whole characters within `max_bytes`.
std::string_view TruncateUtf8(std::string_view text, size_t max_bytes);

// Escapes, as in \u001b, each character that controls a terminal, reorders a
// line or is forbidden in XML. Invalid UTF-8 is escaped bytewise, as in C.
std::string EscapeUnprintable(std::string_view text);

// Formats `text` for a message: quoted, truncated if long, valid UTF-8 and free
// of control characters.
std::string QuoteText(std::string_view text);

// Returns `text` as one word of a shell command, quoted if necessary.
std::string QuoteForShell(std::string_view text);

// Formats 1234567 as "1,234,567".
std::string FormatCount(int64_t number);

}  // namespace solvemill
