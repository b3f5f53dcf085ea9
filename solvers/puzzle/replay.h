// Parses a solution of a sliding puzzle, and verifies it by replaying it.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "solvers/puzzle/instance.h"

namespace solvemill::puzzle {

// A run of moves in one direction, or the slide of one tile.
struct ParsedMove {
  char direction = 0;  // U, D, L or R. With `tile`, its direction or 0.
  int64_t count = 1;
  std::optional<int64_t> tile;
};

// Accepts direction letters or words in any case, each with an optional run
// length ("R2", "R x2"); or tile numbers; or steps such as "5 left". Ignores
// whitespace, commas, semicolons, brackets, quotes, arrows and a final period.
// Other text is a malformed-solution error.
absl::StatusOr<std::vector<ParsedMove>> ParseMoves(std::string_view text);

// A board that implements only the rules, with no table or symmetry.
class ReplayBoard {
 public:
  // `instance` must be valid. Moves give the blank's direction, or with
  // `tile_moves` the sliding tile's.
  ReplayBoard(const Instance& instance, bool tile_moves);

  // `direction` is U, D, L or R. Returns the cell that the tile has slid to, or
  // -1 if there is no tile to slide.
  int Slide(char direction);

  // The direction that slides `tile`, or 0 if it is not adjacent to the blank.
  char FindDirection(int64_t tile) const;

  std::span<const int32_t> tiles() const { return tiles_; }
  std::span<const int32_t> goal() const { return goal_; }
  int column_count() const { return column_count_; }

 private:
  struct Position {
    int cell;  // -1 off the board.
    int column;
  };

  Position GetNeighbor(char direction) const;

  absl::InlinedVector<int32_t, 16> tiles_;
  absl::InlinedVector<int32_t, 16> goal_;
  int column_count_;
  Position blank_;
  bool tile_moves_;
};

// Returns the number of moves in which `solution` solves a valid `instance`, or
// an error from solvers/replay/replay.h. Unless `legal_moves` is null, appends
// a letter to it for each move before the first illegal one.
absl::StatusOr<int64_t> Replay(const Instance& instance,
                               std::string_view solution, bool tile_moves,
                               std::string* legal_moves = nullptr);

}  // namespace solvemill::puzzle
