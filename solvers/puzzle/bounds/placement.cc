#include "solvers/puzzle/bounds/placement.h"

#include <cassert>
#include <cstddef>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace solvemill::puzzle {
namespace {

// Returns a shortest path from `start` to a state that satisfies `is_goal`,
// which must be reachable. `apply_move(state, move)` returns the next state, or
// nullopt for an illegal move. `heuristic(state)` must be admissible and change
// by at most one per move.
Moves FindPath(int start, const auto& apply_move, const auto& is_goal,
               const auto& heuristic) {
  struct Node {
    int from;
    Move move;
    int length;
  };
  absl::flat_hash_map<int, Node> visited;
  // A*. A move raises the cost so little that two stacks replace the priority
  // queue.
  std::vector<std::pair<int, Node>> frontier = {{start, {}}};
  std::vector<std::pair<int, Node>> next_frontier;
  while (true) {
    if (frontier.empty()) std::swap(frontier, next_frontier);
    assert(!frontier.empty());
    auto [state, node] = frontier.back();
    frontier.pop_back();
    if (!visited.emplace(state, node).second) continue;
    if (is_goal(state)) {
      Moves moves(node.length);
      for (; state != start; state = visited[state].from)
        moves[visited[state].length - 1] = visited[state].move;
      return moves;
    }
    for (const Move move : kMoves) {
      if (const std::optional<int> next = apply_move(state, move))
        (heuristic(*next) < heuristic(state) ? frontier : next_frontier)
            .push_back({*next, {state, move, node.length + 1}});
    }
  }
}

int FindTile(const SubBoard& sub_board, int tile) {
  return std::ranges::find(sub_board.tiles(), tile) - sub_board.tiles().begin();
}

// A shortest path for the blank to `target` that avoids `blocked_cell` and the
// first `fixed_count` cells.
Moves RouteBlank(const SubBoard& sub_board, int target, int blocked_cell,
                 int fixed_count) {
  const Shape shape = sub_board.shape();
  const auto apply_move = [&](int cell, Move move) -> std::optional<int> {
    const int next = cell + shape.GetOffset(move);
    if (!shape.CanMove(cell, move) || next == blocked_cell ||
        next < fixed_count)
      return std::nullopt;
    return next;
  };
  return FindPath(
      sub_board.blank(), apply_move, [&](int cell) { return cell == target; },
      [&](int cell) { return shape.GetDistance(cell, target); });
}

// Moves the tile on `cell` one cell toward `target` in the fewest moves, and
// returns its new cell.
int StepTile(SubBoard& sub_board, int cell, int target, int fixed_count) {
  const Shape shape = sub_board.shape();
  Moves best;
  int best_cell = cell;
  for (const Move move : kMoves) {
    const int next = cell + shape.GetOffset(move);
    if (!shape.CanMove(cell, move) || next < fixed_count ||
        shape.GetDistance(next, target) > shape.GetDistance(cell, target))
      continue;
    Moves moves = RouteBlank(sub_board, next, cell, fixed_count);
    moves.push_back(ReverseMove(move));
    if (best.empty() || moves.size() < best.size()) {
      best = std::move(moves);
      best_cell = next;
    }
  }
  sub_board.Apply(best);
  return best_cell;
}

// Moves `tiles` to their goal cells within the top right window of `row_count`
// rows and two columns, which must contain them and the blank.
void SolveWindow(SubBoard& sub_board, int row_count,
                 std::span<const int> tiles) {
  const Shape window = {row_count, 2};
  const int column_count = sub_board.shape().column_count;
  // A state has three bits for the blank's cell in the window, then for each
  // tile's.
  const auto pack = [&](int state, int cell) {
    return state << 3 |
           (cell / column_count * 2 + cell % column_count - (column_count - 2));
  };
  int start = 0;
  int goal = 0;
  for (const int tile : tiles) {
    start = pack(start, FindTile(sub_board, tile));
    goal = pack(goal, tile);
  }
  const auto apply_move = [&](int state, Move move) -> std::optional<int> {
    const int blank = state & 7;
    if (!window.CanMove(blank, move)) return std::nullopt;
    const int cell = blank + window.GetOffset(move);
    for (size_t i = 1; i <= tiles.size(); ++i) {
      if ((state >> 3 * i & 7) == cell) state ^= (blank ^ cell) << 3 * i;
    }
    return state ^ blank ^ cell;
  };
  sub_board.Apply(FindPath(
      pack(start, sub_board.blank()), apply_move,
      [&](int state) { return state >> 3 == goal; }, [](int) { return 0; }));
}

}  // namespace

SubBoard::SubBoard(const Board& board)
    : shape_(board.goal.shape), blank_(board.FindBlank()) {
  for (const Tile tile : board.tiles)
    tiles_.push_back(tile == 0 ? board.goal.blank
                               : board.goal.GetGoalCell(tile));
}

int64_t SubBoard::SumSquaredDistances(int axis) const {
  const auto get_line = [&](int cell) {
    return axis == 0 ? cell / shape_.column_count : cell % shape_.column_count;
  };
  int64_t sum = 0;
  for (int cell = 0; cell < shape_.cell_count(); ++cell) {
    const int distance =
        cell == blank_ ? 0 : get_line(cell) - get_line(tiles_[cell]);
    sum += distance * distance;
  }
  return sum;
}

void SubBoard::Apply(std::span<const Move> moves) {
  for (const Move move : moves) {
    assert(shape_.CanMove(blank_, move));
    const int cell = blank_ + shape_.GetOffset(move);
    std::swap(tiles_[std::exchange(blank_, cell)], tiles_[cell]);
    if (!moves_.empty() && moves_.back() == ReverseMove(move_map_[move])) {
      moves_.pop_back();
    } else {
      moves_.push_back(move_map_[move]);
    }
  }
}

void SubBoard::OrientToNextLine() {
  assert(shape_.cell_count() > 4);
  if (shape_.column_count > shape_.row_count)
    Reflect({.shape = shape_, .transpose = true});
  if (goal_blank() / shape_.column_count < shape_.row_count / 2)
    Reflect({.shape = shape_, .flip_rows = true});
}

void SubBoard::DropTopRow() {
  const int column_count = shape_.column_count;
  assert(shape_.row_count > 2 && goal_blank() >= column_count);
  tiles_.erase(tiles_.begin(), tiles_.begin() + column_count);
  for (Tile& tile : tiles_) {
    assert(tile >= column_count);
    tile -= column_count;
  }
  blank_ -= column_count;
  --shape_.row_count;
}

void SubBoard::Reflect(const Reflection& reflection) {
  const std::vector<Tile> previous_tiles = tiles_;
  for (int cell = 0; cell < shape_.cell_count(); ++cell)
    tiles_[reflection.Apply(cell)] = reflection.Apply(previous_tiles[cell]);
  blank_ = reflection.Apply(blank_);
  if (reflection.transpose) shape_ = shape_.GetTranspose();
  const std::array<Move, 4> previous_map = move_map_;
  for (const Move move : kMoves)
    move_map_[move] = previous_map[reflection.ApplyInverse(move)];
}

void PlaceTile(SubBoard& sub_board, int tile) {
  const Shape shape = sub_board.shape();
  assert(shape.row_count >= 3 && tile < shape.column_count &&
         sub_board.blank() >= tile);
  assert(sub_board.goal_blank() >= shape.column_count);
  assert(std::ranges::equal(sub_board.tiles().first(tile),
                            std::views::iota(0, tile)));
  int cell = FindTile(sub_board, tile);
  // While two cells of the row are free, the blank can bypass any tile.
  if (tile + 1 < shape.column_count || cell == tile) {
    while (cell != tile) cell = StepTile(sub_board, cell, tile, tile);
    return;
  }
  // The last cell has one free neighbor, so the previous tile must move too.
  const auto is_in_window = [&](int position) {
    return position < 3 * shape.column_count &&
           position % shape.column_count >= shape.column_count - 2;
  };
  const int below = tile + shape.column_count;
  while (!is_in_window(cell)) cell = StepTile(sub_board, cell, below, tile);
  if (!is_in_window(sub_board.blank()))
    sub_board.Apply(
        RouteBlank(sub_board, cell == below ? below - 1 : below, cell, tile));
  SolveWindow(sub_board, 3, std::array{tile - 1, tile});
}

void SolveTwoByTwo(SubBoard& sub_board) {
  assert(sub_board.shape().cell_count() == 4);
  std::vector<int> tiles = {0, 1, 2, 3};
  std::erase(tiles, sub_board.goal_blank());
  SolveWindow(sub_board, 2, tiles);
}

}  // namespace solvemill::puzzle
