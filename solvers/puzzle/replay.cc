#include "solvers/puzzle/replay.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charset.h"
#include "solvers/replay/replay.h"

namespace solvemill::puzzle {
namespace {

constexpr absl::CharSet kDirectionLetters("UDLR");

void SkipPunctuation(replay::Scanner& scanner) {
  while (scanner.ConsumeSymbol(",;[]()\"'`") || scanner.ConsumeWord("->") ||
         scanner.ConsumeWord("→")) {
  }
}

std::optional<char> ReadDirectionWord(replay::Scanner& scanner) {
  for (const std::string_view word : {"UP", "DOWN", "LEFT", "RIGHT"}) {
    if (scanner.ConsumeWord(word)) return word.front();
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::vector<ParsedMove>> ParseMoves(std::string_view text) {
  text = absl::StripTrailingAsciiWhitespace(text);
  // The final period may precede closing quotes or brackets.
  const size_t last = text.find_last_not_of("])\"'`");
  if (last != std::string_view::npos && text[last] == '.')
    text = text.substr(0, last);

  std::vector<ParsedMove> moves;
  // Fast path for program output, which has only uppercase direction letters.
  if (std::ranges::all_of(
          text, [](char c) { return kDirectionLetters.contains(c); })) {
    moves.resize(text.size());
    for (size_t i = 0; i < text.size(); ++i) moves[i].direction = text[i];
    return moves;
  }
  for (replay::Scanner scanner(text);
       SkipPunctuation(scanner), scanner.SkipToNextMove();) {
    const bool has_tile_numbers =
        moves.empty() ? scanner.IsAtDigit() : moves.front().tile.has_value();
    if (has_tile_numbers) {
      const std::optional<int64_t> tile = scanner.ConsumeNumber();
      if (!tile) return scanner.MakeSyntaxError("a tile's number");
      // Either every tile has a direction, or none has.
      const bool has_direction = moves.empty() || moves.front().direction != 0;
      const char direction =
          has_direction ? ReadDirectionWord(scanner).value_or(0) : 0;
      if (direction == 0 && has_direction && !moves.empty())
        return scanner.MakeSyntaxError("the tile's direction");
      moves.push_back({.direction = direction, .tile = tile});
      continue;
    }
    std::optional<char> direction = ReadDirectionWord(scanner);
    if (!direction) direction = scanner.ConsumeSymbol("UDLR");
    if (!direction) return scanner.MakeSyntaxError("U, D, L or R");
    const bool has_length = scanner.IsAtDigit() || scanner.ConsumeSymbol("X");
    const std::optional<int64_t> length =
        has_length ? scanner.ConsumeNumber() : 1;
    if (!length) return scanner.MakeSyntaxError("a number");
    moves.push_back({*direction, *length});
    if (length == 0)
      return replay::MakeMalformedError("the solution has a run of no moves");
  }
  return moves;
}

ReplayBoard::ReplayBoard(const Instance& instance, bool tile_moves)
    : tiles_(instance.tiles.begin(), instance.tiles.end()),
      goal_(instance.goal.begin(), instance.goal.end()),
      column_count_(instance.width > 0 ? instance.width
                                       : std::lround(std::sqrt(tiles_.size()))),
      tile_moves_(tile_moves) {
  const int blank = std::ranges::find(tiles_, 0) - tiles_.begin();
  assert(column_count_ > 0 && blank < std::ssize(tiles_));
  blank_ = {blank, blank % column_count_};
  if (!goal_.empty()) return;
  goal_.resize(tiles_.size());
  std::iota(goal_.begin(), goal_.end() - 1, 1);
}

// Avoids branching on `direction`, which is unpredictable.
inline ReplayBoard::Position ReplayBoard::GetNeighbor(char direction) const {
  assert(direction == 'U' || direction == 'D' || direction == 'L' ||
         direction == 'R');
  const int sign = tile_moves_ ? -1 : 1;
  const int down = sign * ((direction == 'D') - (direction == 'U'));
  const int right = sign * ((direction == 'R') - (direction == 'L'));
  const Position position = {blank_.cell + down * column_count_ + right,
                             blank_.column + right};
  const bool is_on_board = static_cast<size_t>(position.cell) < tiles_.size() &&
                           static_cast<unsigned>(position.column) <
                               static_cast<unsigned>(column_count_);
  return is_on_board ? position : Position{-1};
}

int ReplayBoard::Slide(char direction) {
  const Position position = GetNeighbor(direction);
  if (position.cell < 0) return -1;
  std::swap(tiles_[blank_.cell], tiles_[position.cell]);
  return std::exchange(blank_, position).cell;
}

char ReplayBoard::FindDirection(int64_t tile) const {
  for (const char direction : {'U', 'D', 'L', 'R'}) {
    const int cell = GetNeighbor(direction).cell;
    if (cell >= 0 && tiles_[cell] == tile) return direction;
  }
  return 0;
}

absl::StatusOr<int64_t> Replay(const Instance& instance,
                               std::string_view solution, bool tile_moves,
                               std::string* legal_moves) {
  const absl::StatusOr<std::vector<ParsedMove>> moves = ParseMoves(solution);
  if (!moves.ok()) return moves.status();
  ReplayBoard board(instance, tile_moves);
  int64_t count = 0;
  for (const ParsedMove& move : *moves) {
    const char direction =
        move.tile ? board.FindDirection(*move.tile) : move.direction;
    if (direction == 0)
      return replay::MakeWrongSolutionError("move ", count + 1, " (tile ",
                                            *move.tile,
                                            ") is not beside the blank");
    if (move.tile && move.direction != 0) {
      constexpr std::string_view kOpposites = "UDULRL";
      const char actual =
          tile_moves ? direction : kOpposites[kOpposites.find(direction) + 1];
      if (actual != move.direction)
        return replay::MakeWrongSolutionError(
            "move ", count + 1, " (", std::string(1, move.direction),
            ") names a tile that can only slide ", std::string(1, actual));
    }
    // The board's edge bounds this loop, whatever `move.count` is.
    for (int64_t steps = move.count; steps > 0; --steps, ++count) {
      if (board.Slide(direction) < 0) {
        return replay::MakeWrongSolutionError(
            "move ", count + 1, " (", std::string_view(&direction, 1), ") ",
            tile_moves ? "has no tile to slide"
                       : "takes the blank off the board");
      }
      if (legal_moves != nullptr) *legal_moves += direction;
    }
  }
  if (!std::ranges::equal(board.tiles(), board.goal()))
    return replay::MakeWrongSolutionError("the board is not the goal after ",
                                          count,
                                          count == 1 ? " move" : " moves");
  return count;
}

}  // namespace solvemill::puzzle
