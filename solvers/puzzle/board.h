// Board geometry, validation and standard form. Reflecting a board and
// relabeling its tiles reduces every goal to one of a few standard goals, which
// need few tables.

#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "solvers/puzzle/instance.h"

namespace solvemill::puzzle {

inline constexpr int kMinSide = 2;
inline constexpr int kMaxSide = 100;

// Boards up to this size have a full distance table; larger ones are searched.
inline constexpr int kMaxDistanceTableCells = 12;

// Boards up to this size are searched with pattern databases.
inline constexpr int kMaxPatternCells = 25;

// A bit mask of the cells of a board with at most kMaxPatternCells. Cells are
// indexed in row-major order.
using CellSet = uint32_t;

constexpr CellSet ToCellSet(int cell) { return CellSet{1} << cell; }

// The direction in which the blank moves.
enum Move : uint8_t { kUp, kDown, kLeft, kRight };

inline constexpr std::array kMoves = {kUp, kDown, kLeft, kRight};
inline constexpr std::string_view kMoveLetters = "UDLR";

using Moves = std::vector<Move>;

// A set of moves, one bit each.
using MoveSet = uint8_t;

constexpr Move ReverseMove(Move move) { return static_cast<Move>(move ^ 1); }
constexpr Move TransposeMove(Move move) { return static_cast<Move>(move ^ 2); }
constexpr bool IsVertical(Move move) { return move < kLeft; }

struct Shape {
  int row_count = 0;
  int column_count = 0;

  constexpr int cell_count() const { return row_count * column_count; }
  constexpr CellSet all_cells() const { return ToCellSet(cell_count()) - 1; }

  constexpr bool CanMove(int cell, Move move) const {
    const std::array is_legal = {
        cell >= column_count, cell + column_count < cell_count(),
        cell % column_count > 0, cell % column_count < column_count - 1};
    return is_legal[move];
  }

  // The change in the blank's cell index after `move`.
  constexpr int GetOffset(Move move) const {
    return (IsVertical(move) ? column_count : 1) * (move & 1 ? 1 : -1);
  }

  // The Manhattan distance between two cells.
  int GetDistance(int from, int to) const {
    return std::abs(from / column_count - to / column_count) +
           std::abs(from % column_count - to % column_count);
  }

  constexpr Shape GetTranspose() const { return {column_count, row_count}; }

  // This shape or its transpose, whichever is no wider than it is tall.
  constexpr Shape ToPortrait() const {
    return column_count > row_count ? GetTranspose() : *this;
  }

  // Such as "3x4", rows first.
  std::string ToString() const;

  bool operator==(const Shape&) const = default;
};

constexpr bool IsSupported(Shape shape) {
  return std::min(shape.row_count, shape.column_count) >= kMinSide &&
         std::max(shape.row_count, shape.column_count) <= kMaxSide;
}

// Whether a supported shape has a full distance table.
constexpr bool HasDistanceTable(Shape shape) {
  return shape.cell_count() <= kMaxDistanceTableCells;
}

// Whether a supported shape has a distance table or pattern databases.
constexpr bool HasTable(Shape shape) {
  return shape.cell_count() <= kMaxPatternCells;
}

// The portrait shapes with at most `cell_count` cells, smallest first.
std::vector<Shape> ListShapes(int cell_count);

// Returns a clause for an error message.
std::string DescribeSupportedShapes();

// An isometry that maps a board onto itself or its transpose.
struct Reflection {
  // The reflections that map `shape` onto itself, the identity first.
  static std::vector<Reflection> ListAll(Shape shape);

  // Maps cells of the original board to the reflected board.
  int Apply(int cell) const;
  CellSet ApplyToAll(CellSet cells) const;

  // Maps a move on the reflected board to the original board.
  Move ApplyInverse(Move move) const;

  bool operator==(const Reflection&) const = default;

  Shape shape;  // Of the original.
  bool flip_rows = false;
  bool flip_columns = false;
  bool transpose = false;  // After the flips.
};

// A goal in standard form: the shape is portrait, and the tiles are 1, 2, ...
// in row-major order, skipping the blank. Conversion to this form preserves
// distances.
struct Goal {
  Shape shape;
  int blank = 0;

  int GetGoalCell(int tile) const { return tile <= blank ? tile - 1 : tile; }
  int GetTile(int cell) const {
    return cell == blank ? 0 : cell + (cell < blank ? 1 : 0);
  }

  // The parity of the tiles' inversions on a solvable board whose blank is on
  // `cell`.
  int GetParity(int cell) const;

  bool operator==(const Goal&) const = default;
};

// The reflection that converts a goal to standard form. It maps `goal_blank` to
// the highest possible cell index.
class Symmetry {
 public:
  Symmetry(Shape shape, int goal_blank);

  Goal goal() const { return goal_; }
  int Apply(int cell) const { return reflection_.Apply(cell); }
  Move ApplyInverse(Move move) const { return reflection_.ApplyInverse(move); }

 private:
  Reflection reflection_;
  Goal goal_;
};

// `instance` must be valid and have `shape`.
Symmetry GetSymmetry(const Instance& instance, Shape shape);

using Tile = uint16_t;

// The tiles of a board whose goal is in standard form, row by row.
struct Board {
  static Board MakeSolved(Goal goal);

  int FindBlank() const;

  // `move` must be legal.
  Board ApplyMove(Move move) const;

  // Whether the goal can be reached, decided by parity.
  bool IsSolvable() const;

  // The sum of the tiles' distances from their goal cells.
  int GetManhattanDistance() const;

  Goal goal;
  absl::InlinedVector<Tile, kMaxPatternCells> tiles;
};

// Reflects and relabels a valid `instance` to match `symmetry.goal()`.
Board Standardize(const Instance& instance, const Symmetry& symmetry);

// The inverse of Standardize(): returns `tiles` for an instance with `shape`
// and `goal`.
std::vector<int32_t> Unstandardize(const Board& board, Shape shape,
                                   std::span<const int32_t> goal);

// `instance` must be valid and have `shape`.
bool IsSolvable(const Instance& instance, Shape shape);

// Whether a solution gives the direction of the blank, or of the tile that
// slides the opposite way.
enum class Mover { kBlank, kTile };

// Formats `moves` on the standard board as U, D, L and R on the original.
std::string FormatMoves(std::span<const Move> moves, const Symmetry& symmetry,
                        Mover mover);

// Returns the shape of `instance`, or InvalidArgument with the invalid field
// and its value.
absl::StatusOr<Shape> Validate(const Instance& instance);

}  // namespace solvemill::puzzle
