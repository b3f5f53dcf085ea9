#include "batch/problems/binding/context.h"

#include <cassert>
#include <utility>

#include "absl/strings/ascii.h"
#include "batch/core/errors.h"

namespace solvemill {

Option MakeBoardOption(std::string help, std::optional<BoardSize>& board) {
  const auto set = [&board](std::string_view text) -> absl::Status {
    constexpr int kMaxSide = 1000;
    ASSIGN_OR_RETURN(
        const auto sides,
        ParseIntegerPair(absl::AsciiStrToLower(text), "x", 1, kMaxSide));
    board = {static_cast<int>(sides.first), static_cast<int>(sides.second)};
    return absl::OkStatus();
  };
  const auto get = [&board] {
    return board ? absl::StrCat(board->rows, "x", board->columns)
                 : std::string(kUnset);
  };
  return {.label = {"board", "RxC", std::move(help)},
          .separator = "x",
          .set = set,
          .get = get};
}

void AppendJudgeRows(std::span<const int32_t> numbers, size_t width,
                     std::string& text) {
  assert(numbers.empty() || (width > 0 && numbers.size() % width == 0));
  for (size_t i = 0; i < numbers.size(); ++i)
    absl::StrAppend(&text, numbers[i], (i + 1) % width == 0 ? "\n" : " ");
}

}  // namespace solvemill
