#include "solvers/puzzle/board.h"

#include <bit>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace solvemill::puzzle {
namespace {

absl::Status MakeInvalidError(const auto&... args) {
  return absl::InvalidArgumentError(absl::StrCat(args...));
}

absl::StatusOr<Shape> InferShape(const Instance& instance) {
  const int count = static_cast<int>(instance.tiles.size());
  if (count == 0) return MakeInvalidError("tiles is empty");
  if (instance.width < 0) {
    return MakeInvalidError("width is ", instance.width,
                            ", but cannot be negative");
  }
  const int column_count =
      instance.width > 0 ? instance.width : static_cast<int>(std::sqrt(count));
  if (instance.width == 0 && column_count * column_count != count) {
    return MakeInvalidError(
        "tiles has ", count,
        " values, which make no square, and width is not set");
  }
  if (count % column_count != 0) {
    return MakeInvalidError("tiles has ", count,
                            " values, which do not fill rows of width ",
                            column_count);
  }
  const Shape shape = {count / column_count, column_count};
  if (!IsSupported(shape)) {
    return MakeInvalidError("tiles and width make a ", shape.ToString(),
                            " board; ", DescribeSupportedShapes());
  }
  return shape;
}

absl::Status CheckPermutation(std::string_view field,
                              std::span<const int32_t> values) {
  const int count = static_cast<int>(values.size());
  absl::InlinedVector<bool, kMaxPatternCells> seen(count);
  for (int i = 0; i < count; ++i) {
    const int32_t value = values[i];
    if (value < 0 || value >= count) {
      return MakeInvalidError(field, "[", i, "] is ", value, ", outside 0..",
                              count - 1);
    }
    if (seen[value]) {
      return MakeInvalidError(
          field, "[", i, "] is ", value, ", which repeats ", field, "[",
          std::ranges::find(values, value) - values.begin(), "]");
    }
    seen[value] = true;
  }
  return absl::OkStatus();
}

}  // namespace

std::string Shape::ToString() const {
  return absl::StrCat(row_count, "x", column_count);
}

std::vector<Shape> ListShapes(int cell_count) {
  std::vector<Shape> shapes;
  for (int size = kMinSide * kMinSide; size <= cell_count; ++size) {
    for (int column_count = kMinSide; column_count * column_count <= size;
         ++column_count) {
      if (size % column_count == 0)
        shapes.push_back({size / column_count, column_count});
    }
  }
  return shapes;
}

std::string DescribeSupportedShapes() {
  return absl::StrCat("supported are sides from ", kMinSide, " to ", kMaxSide);
}

std::vector<Reflection> Reflection::ListAll(Shape shape) {
  std::vector<Reflection> reflections(
      shape.row_count == shape.column_count ? 8 : 4);
  for (size_t i = 0; i < reflections.size(); ++i)
    reflections[i] = {shape, (i & 1) != 0, (i & 2) != 0, (i & 4) != 0};
  return reflections;
}

int Reflection::Apply(int cell) const {
  int row = cell / shape.column_count;
  int column = cell % shape.column_count;
  if (flip_rows) row = shape.row_count - 1 - row;
  if (flip_columns) column = shape.column_count - 1 - column;
  return transpose ? column * shape.row_count + row
                   : row * shape.column_count + column;
}

CellSet Reflection::ApplyToAll(CellSet cells) const {
  CellSet image = 0;
  for (; cells != 0; cells &= cells - 1)
    image |= ToCellSet(Apply(std::countr_zero(cells)));
  return image;
}

Move Reflection::ApplyInverse(Move move) const {
  if (transpose) move = TransposeMove(move);
  const bool is_flipped = IsVertical(move) ? flip_rows : flip_columns;
  return is_flipped ? ReverseMove(move) : move;
}

Symmetry::Symmetry(Shape shape, int goal_blank) {
  assert(IsSupported(shape) && goal_blank >= 0 &&
         goal_blank < shape.cell_count());
  const int above = goal_blank / shape.column_count;
  const int below = shape.row_count - 1 - above;
  const int left = goal_blank % shape.column_count;
  const int right = shape.column_count - 1 - left;
  reflection_ = {
      .shape = shape,
      .flip_rows = above < below,
      .flip_columns = left < right,
      .transpose = shape.row_count == shape.column_count
                       ? std::max(left, right) > std::max(above, below)
                       : shape != shape.ToPortrait()};
  goal_ = {shape.ToPortrait(), Apply(goal_blank)};
}

Symmetry GetSymmetry(const Instance& instance, Shape shape) {
  const std::span<const int32_t> goal = instance.goal;
  if (goal.empty()) return {shape, shape.cell_count() - 1};
  return {shape, static_cast<int>(std::ranges::find(goal, 0) - goal.begin())};
}

Board Board::MakeSolved(Goal goal) {
  Board board = {.goal = goal};
  board.tiles.resize(goal.shape.cell_count());
  for (int cell = 0; cell < goal.shape.cell_count(); ++cell)
    board.tiles[cell] = goal.GetTile(cell);
  return board;
}

int Board::FindBlank() const {
  return static_cast<int>(std::ranges::find(tiles, 0) - tiles.begin());
}

Board Board::ApplyMove(Move move) const {
  const int blank = FindBlank();
  assert(goal.shape.CanMove(blank, move));
  Board next = *this;
  std::swap(next.tiles[blank], next.tiles[blank + goal.shape.GetOffset(move)]);
  return next;
}

int Goal::GetParity(int cell) const {
  // A horizontal move preserves the tile order. A vertical move passes
  // `column_count - 1` tiles, each of which adds or removes one inversion.
  const int row_distance =
      cell / shape.column_count - blank / shape.column_count;
  return row_distance * (shape.column_count - 1) & 1;
}

bool Board::IsSolvable() const {
  // Each move is one swap, and changes the blank's checkerboard color.
  int swap_count = 0;
  auto sorted = tiles;
  for (int cell = 0; cell < goal.shape.cell_count(); ++cell) {
    for (; sorted[cell] != goal.GetTile(cell); ++swap_count) {
      const int tile = sorted[cell];
      std::swap(sorted[cell],
                sorted[tile == 0 ? goal.blank : goal.GetGoalCell(tile)]);
    }
  }
  return swap_count % 2 == goal.shape.GetDistance(FindBlank(), goal.blank) % 2;
}

int Board::GetManhattanDistance() const {
  int sum = 0;
  for (int cell = 0; cell < goal.shape.cell_count(); ++cell) {
    if (tiles[cell] != 0)
      sum += goal.shape.GetDistance(cell, goal.GetGoalCell(tiles[cell]));
  }
  return sum;
}

Board Standardize(const Instance& instance, const Symmetry& symmetry) {
  Board board = {.goal = symmetry.goal()};
  const int cell_count = board.goal.shape.cell_count();
  assert(std::ssize(instance.tiles) == cell_count);
  assert(instance.goal.empty() || std::ssize(instance.goal) == cell_count);
  board.tiles.resize(cell_count);
  auto cell_map = board.tiles;
  auto tile_map = board.tiles;
  for (int cell = 0; cell < cell_count; ++cell) {
    cell_map[cell] = symmetry.Apply(cell);
    const int default_tile = cell + 1 < cell_count ? cell + 1 : 0;
    const int tile = instance.goal.empty() ? default_tile : instance.goal[cell];
    assert(tile >= 0 && tile < cell_count);
    tile_map[tile] = board.goal.GetTile(cell_map[cell]);
  }
  for (int cell = 0; cell < cell_count; ++cell) {
    assert(instance.tiles[cell] >= 0 && instance.tiles[cell] < cell_count);
    board.tiles[cell_map[cell]] = tile_map[instance.tiles[cell]];
  }
  return board;
}

std::vector<int32_t> Unstandardize(const Board& board, Shape shape,
                                   std::span<const int32_t> goal) {
  const int cell_count = shape.cell_count();
  const Symmetry symmetry(shape, std::ranges::find(goal, 0) - goal.begin());
  assert(std::ssize(goal) == cell_count && symmetry.goal() == board.goal);
  auto inverse_tile_map = board.tiles;
  for (int cell = 0; cell < cell_count; ++cell)
    inverse_tile_map[board.goal.GetTile(symmetry.Apply(cell))] = goal[cell];
  std::vector<int32_t> tiles(cell_count);
  for (int cell = 0; cell < cell_count; ++cell)
    tiles[cell] = inverse_tile_map[board.tiles[symmetry.Apply(cell)]];
  return tiles;
}

bool IsSolvable(const Instance& instance, Shape shape) {
  return Standardize(instance, GetSymmetry(instance, shape)).IsSolvable();
}

std::string FormatMoves(std::span<const Move> moves, const Symmetry& symmetry,
                        Mover mover) {
  std::string text;
  text.reserve(moves.size());
  for (const Move move : moves) {
    text += kMoveLetters[symmetry.ApplyInverse(
        mover == Mover::kTile ? ReverseMove(move) : move)];
  }
  return text;
}

absl::StatusOr<Shape> Validate(const Instance& instance) {
  absl::StatusOr<Shape> shape = InferShape(instance);
  if (!shape.ok()) return shape;
  absl::Status status = CheckPermutation("tiles", instance.tiles);
  if (!status.ok()) return status;
  if (instance.goal.empty()) return shape;
  if (instance.goal.size() != instance.tiles.size()) {
    return MakeInvalidError("goal has ", instance.goal.size(),
                            " values, but tiles has ", instance.tiles.size());
  }
  status = CheckPermutation("goal", instance.goal);
  if (!status.ok()) return status;
  return shape;
}

}  // namespace solvemill::puzzle
