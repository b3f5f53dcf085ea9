// The errors and scanner shared by all problems' replays. A replay also
// verifies the problem's solver, so it must share no code with that solver.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace solvemill::replay {

// A replay returns the cost of a solution, or one of two errors: malformed (a
// syntax error) or wrong (it breaks a rule or does not reach the goal).
absl::Status MakeMalformedError(const auto&... args) {
  return absl::InvalidArgumentError(absl::StrCat(args...));
}
absl::Status MakeWrongSolutionError(const auto&... args) {
  return absl::FailedPreconditionError(absl::StrCat(args...));
}
inline bool IsMalformed(const absl::Status& status) {
  return absl::IsInvalidArgument(status);
}

// Tokenizes a solution. Ignores letter case, whitespace, and commas between
// moves.
class Scanner {
 public:
  explicit Scanner(std::string_view solution) : text_(solution) {}

  // Returns false at the end of the text.
  bool SkipToNextMove();

  // Consumes the next character if it is in `symbols`, which must be uppercase,
  // and returns it in uppercase.
  std::optional<char> ConsumeSymbol(std::string_view symbols);

  // Consumes `word`, which must be uppercase, if it is next.
  bool ConsumeWord(std::string_view word);

  // Does not skip whitespace.
  bool IsAtDigit() const;

  // Consumes decimal digits. Saturates on overflow.
  std::optional<int64_t> ConsumeNumber();

  // A malformed-solution error that names `expected` and the current position.
  absl::Status MakeSyntaxError(std::string_view expected) const;

 private:
  void SkipSpaces();

  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace solvemill::replay
