#include "solvers/replay/replay.h"

#include <algorithm>
#include <cassert>
#include <charconv>
#include <limits>
#include <string>

#include "absl/strings/ascii.h"

namespace solvemill::replay {

bool Scanner::SkipToNextMove() {
  while (ConsumeSymbol(",")) {
  }
  return position_ < text_.size();
}

std::optional<char> Scanner::ConsumeSymbol(std::string_view symbols) {
  assert(std::ranges::none_of(symbols, absl::ascii_islower));
  SkipSpaces();
  if (position_ == text_.size()) return std::nullopt;
  const char next = absl::ascii_toupper(text_[position_]);
  for (const char symbol : symbols) {
    if (symbol != next) continue;
    ++position_;
    return symbol;
  }
  return std::nullopt;
}

bool Scanner::ConsumeWord(std::string_view word) {
  assert(std::ranges::none_of(word, absl::ascii_islower));
  SkipSpaces();
  const std::string_view next = text_.substr(position_, word.size());
  if (!std::ranges::equal(next, word, {}, absl::ascii_toupper)) return false;
  position_ += word.size();
  return true;
}

bool Scanner::IsAtDigit() const {
  return position_ < text_.size() && absl::ascii_isdigit(text_[position_]);
}

std::optional<int64_t> Scanner::ConsumeNumber() {
  SkipSpaces();
  if (!IsAtDigit()) return std::nullopt;
  // from_chars leaves `number` unchanged on overflow.
  int64_t number = std::numeric_limits<int64_t>::max();
  const char* const begin = text_.data() + position_;
  position_ +=
      std::from_chars(begin, text_.data() + text_.size(), number).ptr - begin;
  return number;
}

absl::Status Scanner::MakeSyntaxError(std::string_view expected) const {
  if (position_ == text_.size())
    return MakeMalformedError("the solution ends where ", expected,
                              " is expected");
  const std::string found =
      absl::ascii_isgraph(text_[position_])
          ? absl::StrCat("'", text_.substr(position_, 1), "', ")
          : "";
  return MakeMalformedError("character ", position_ + 1, " of the solution is ",
                            found, "not ", expected);
}

void Scanner::SkipSpaces() {
  while (position_ < text_.size() && absl::ascii_isspace(text_[position_]))
    ++position_;
}

}  // namespace solvemill::replay
