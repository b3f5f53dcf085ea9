#include "solvers/puzzle/search/manhattan_tree.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <utility>

namespace solvemill::puzzle {
namespace {

// Axis 0 counts rows, and 1 columns.
int GetAxis(Move move) { return IsVertical(move) ? 0 : 1; }
int GetSign(Move move) { return (move & 1) != 0 ? 1 : -1; }

// The blank's goal coordinate, which matches no row or column.
constexpr uint8_t kNoLine = 255;

}  // namespace

ManhattanTree::Position::Position(const Board& board)
    : shape_(board.goal.shape),
      blank_cell_(board.FindBlank()),
      heuristic_(board.GetManhattanDistance()) {
  const auto to_coordinates = [&](int cell) {
    return Coordinates{static_cast<uint8_t>(cell / shape_.column_count),
                       static_cast<uint8_t>(cell % shape_.column_count)};
  };
  blank_ = to_coordinates(blank_cell_);
  goals_.reserve(board.tiles.size());
  for (const Tile tile : board.tiles)
    goals_.push_back(tile == 0 ? Coordinates{kNoLine, kNoLine}
                               : to_coordinates(board.goal.GetGoalCell(tile)));
  for (const int axis : {0, 1}) {
    const int line_count = axis == 0 ? shape_.row_count : shape_.column_count;
    for (int line = 0; line < line_count; ++line) {
      conflict_counts_[axis][line] = CountConflicts(axis, line);
      heuristic_ += 2 * conflict_counts_[axis][line];
    }
  }
}

int ManhattanTree::Position::CountConflicts(int axis, int line) const {
  const int first = axis == 0 ? line * shape_.column_count : line;
  const int stride = axis == 0 ? 1 : shape_.column_count;
  const int length = axis == 0 ? shape_.column_count : shape_.row_count;
  // The tiles that can stay form a longest increasing subsequence. tails[i] is
  // the minimum last value of such a subsequence of length i + 1.
  std::array<uint8_t, kMaxSide> tails;
  int max_length = 0;
  int conflict_count = 0;
  for (int i = 0; i < length; ++i) {
    const Coordinates goal = goals_[first + i * stride];
    if (goal[axis] != line) continue;
    const uint8_t end = goal[1 - axis];
    if (max_length == 0 || end > tails[max_length - 1]) {
      tails[max_length++] = end;
    } else {
      *std::lower_bound(tails.begin(), tails.begin() + max_length, end) = end;
      ++conflict_count;
    }
  }
  return conflict_count;
}

bool ManhattanTree::Position::CanMove(Move move) const {
  const int line = blank_[GetAxis(move)] + GetSign(move);
  return line >= 0 &&
         line < (IsVertical(move) ? shape_.row_count : shape_.column_count);
}

bool ManhattanTree::Position::ReducesDistance(Move move) const {
  const int axis = GetAxis(move);
  const int goal_line = goals_[blank_cell_ + shape_.GetOffset(move)][axis];
  return (goal_line - blank_[axis]) * GetSign(move) <= 0;
}

void ManhattanTree::Position::Apply(Move move) {
  assert(CanMove(move));
  heuristic_ += ReducesDistance(move) ? -1 : 1;
  const int axis = GetAxis(move);
  const int cell = blank_cell_ + shape_.GetOffset(move);
  const int goal_line = goals_[cell][axis];
  std::swap(goals_[cell], goals_[std::exchange(blank_cell_, cell)]);
  const int to = blank_[axis];
  blank_[axis] += GetSign(move);
  if (goal_line != to && goal_line != blank_[axis]) return;
  const int conflict_count = CountConflicts(axis, goal_line);
  heuristic_ +=
      2 * (conflict_count -
           std::exchange(conflict_counts_[axis][goal_line], conflict_count));
}

int ManhattanTree::GetCost(std::span<const Move> path) const {
  Position position = root_;
  int cost = position.heuristic();
  for (int depth = 1; const Move move : path) {
    position.Apply(move);
    cost = std::max(cost, depth++ + position.heuristic());
  }
  return cost;
}

// Pauses on entering a node. `visit.continuation` is the moves from the end of
// `path` to that node.
void ManhattanTree::Explore(std::span<const Move> path, int threshold,
                            uint64_t max_nodes, Visit& visit) const {
  assert(GetCost(path) <= threshold && !visit.is_done);
  Moves moves(path.begin(), path.end());
  for (const char move : std::exchange(visit.continuation, {}))
    moves.push_back(static_cast<Move>(move));
  Position position = root_;
  for (const Move move : moves) position.Apply(move);
  if (visit.expanded == 0)
    visit = {.expanded = position.heuristic() > 0,
             .max_depth = static_cast<int>(path.size())};

  // Iterative, since recursion could overflow the stack. `next` is the index of
  // the next move to try after `moves`.
  for (size_t next = 0; position.heuristic() > 0;) {
    if (next == kMoves.size()) {
      if (moves.size() == path.size()) break;
      position.Apply(ReverseMove(moves.back()));
      next = moves.back() + 1;
      moves.pop_back();
      continue;
    }
    const Move move = kMoves[next++];
    if (!position.CanMove(move) ||
        (!moves.empty() && move == ReverseMove(moves.back())))
      continue;
    position.Apply(move);
    if (std::ssize(moves) + 1 + position.heuristic() > threshold) {
      position.Apply(ReverseMove(move));
      continue;
    }
    moves.push_back(move);
    next = 0;
    visit.max_depth = std::max<int>(visit.max_depth, moves.size());
    if (position.heuristic() == 0) break;
    if (++visit.expanded > max_nodes) {
      visit.continuation.assign(moves.begin() + std::ssize(path), moves.end());
      return;
    }
  }
  visit.is_done = true;
  if (position.heuristic() == 0) visit.solution = std::move(moves);
}

}  // namespace solvemill::puzzle
