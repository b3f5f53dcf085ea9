#include "tests/reference/puzzle.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <unordered_set>

#include "absl/log/check.h"

namespace solvemill::reference {
namespace {

// Four bits per cell, with cell 0 in the lowest bits.
using PackedBoard = uint64_t;

struct Grid {
  int cell_count;
  int width;
};

Grid GetGrid(const puzzle::Instance& instance) {
  const int cell_count = static_cast<int>(instance.tiles.size());
  return {cell_count, instance.width > 0
                          ? instance.width
                          : static_cast<int>(std::sqrt(cell_count))};
}

int GetTile(PackedBoard board, int cell) {
  return static_cast<int>(board >> (4 * cell) & 15);
}

PackedBoard PackTiles(std::span<const int32_t> tiles) {
  CHECK_LE(tiles.size(), 16);
  PackedBoard board = 0;
  for (size_t cell = 0; cell < tiles.size(); ++cell) {
    board |= static_cast<PackedBoard>(tiles[cell]) << (4 * cell);
  }
  return board;
}

PackedBoard PackGoal(const puzzle::Instance& instance) {
  if (!instance.goal.empty()) return PackTiles(instance.goal);
  return PackTiles(MakeDefaultGoal(GetGrid(instance).cell_count));
}

std::optional<int> GetCellAfterMove(Grid grid, int blank, char move) {
  const int row = blank / grid.width + (move == 'D') - (move == 'U');
  const int column = blank % grid.width + (move == 'R') - (move == 'L');
  const int cell = row * grid.width + column;
  if (column < 0 || column >= grid.width || cell < 0 ||
      cell >= grid.cell_count || cell == blank) {
    return std::nullopt;
  }
  return cell;
}

std::optional<PackedBoard> ApplyMove(Grid grid, PackedBoard board, char move) {
  int blank = 0;
  while (GetTile(board, blank) != 0) ++blank;
  const std::optional<int> cell = GetCellAfterMove(grid, blank, move);
  if (!cell) return std::nullopt;
  const PackedBoard tile = GetTile(board, *cell);
  return board - (tile << (4 * *cell)) + (tile << (4 * blank));
}

// Each Advance() replaces level() with the boards at the next distance.
class BreadthFirstSearch {
 public:
  BreadthFirstSearch(Grid grid, PackedBoard start)
      : grid_(grid), seen_{start}, level_{start} {}

  const std::vector<PackedBoard>& level() const { return level_; }
  bool HasSeen(PackedBoard board) const { return seen_.contains(board); }

  void Advance() {
    for (const PackedBoard board : std::exchange(level_, {})) {
      for (const char move : {'U', 'D', 'L', 'R'}) {
        const std::optional<PackedBoard> next = ApplyMove(grid_, board, move);
        if (next && seen_.insert(*next).second) level_.push_back(*next);
      }
    }
  }

 private:
  Grid grid_;
  std::unordered_set<PackedBoard> seen_;
  std::vector<PackedBoard> level_;
};

}  // namespace

int SolvePuzzleByBfs(const puzzle::Instance& instance) {
  const PackedBoard goal = PackGoal(instance);
  BreadthFirstSearch search(GetGrid(instance), PackTiles(instance.tiles));
  for (int moves = 0; !search.level().empty(); ++moves, search.Advance()) {
    if (search.HasSeen(goal)) return moves;
  }
  return -1;
}

int SolvePuzzleByIdaStar(const puzzle::Instance& instance) {
  std::vector<int32_t> tiles(instance.tiles.begin(), instance.tiles.end());
  const auto [cell_count, width] = GetGrid(instance);
  std::vector<int> goal_cells(cell_count);
  for (int cell = 0; cell < cell_count; ++cell)
    goal_cells[instance.goal.empty() ? (cell + 1) % cell_count
                                     : instance.goal[cell]] = cell;
  const auto get_distance = [&](int a, int b) {
    return std::abs(a / width - b / width) + std::abs(a % width - b % width);
  };
  const auto can_reach_goal = [&](const auto& self, int blank, int previous,
                                  int estimate, int moves) -> bool {
    if (estimate == 0 || estimate > moves) return estimate == 0;
    for (const int cell :
         {blank - width, blank + width, blank - 1, blank + 1}) {
      if (cell < 0 || cell >= cell_count || cell == previous ||
          get_distance(cell, blank) != 1)
        continue;
      const int change = get_distance(blank, goal_cells[tiles[cell]]) -
                         get_distance(cell, goal_cells[tiles[cell]]);
      std::swap(tiles[cell], tiles[blank]);
      const bool found = self(self, cell, blank, estimate + change, moves - 1);
      std::swap(tiles[cell], tiles[blank]);
      if (found) return true;
    }
    return false;
  };
  int estimate = 0;
  for (int cell = 0; cell < cell_count; ++cell)
    estimate +=
        tiles[cell] == 0 ? 0 : get_distance(cell, goal_cells[tiles[cell]]);
  int moves = estimate;
  while (!can_reach_goal(can_reach_goal,
                         std::ranges::find(tiles, 0) - tiles.begin(), -1,
                         estimate, moves))
    moves += 2;
  return moves;
}

bool ReplayPuzzle(const puzzle::Instance& instance, std::string_view moves) {
  const Grid grid = GetGrid(instance);
  std::vector<int32_t> tiles(instance.tiles.begin(), instance.tiles.end());
  int blank = std::ranges::find(tiles, 0) - tiles.begin();
  for (const char move : moves) {
    const std::optional<int> cell = GetCellAfterMove(grid, blank, move);
    if (!cell) return false;
    std::swap(tiles[blank], tiles[*cell]);
    blank = *cell;
  }
  return instance.goal.empty() ? tiles == MakeDefaultGoal(grid.cell_count)
                               : std::ranges::equal(tiles, instance.goal);
}

std::vector<std::vector<std::vector<int32_t>>> ListBoardsByDistance(
    std::span<const int32_t> tiles, int width, int max_moves) {
  const Grid grid = GetGrid({.tiles = tiles, .width = width});
  std::vector<std::vector<std::vector<int32_t>>> by_distance;
  for (BreadthFirstSearch search(grid, PackTiles(tiles));
       !search.level().empty() && std::ssize(by_distance) <= max_moves;
       search.Advance()) {
    auto& boards = by_distance.emplace_back();
    for (const PackedBoard board : search.level()) {
      std::vector<int32_t>& unpacked = boards.emplace_back(grid.cell_count);
      for (int cell = 0; cell < grid.cell_count; ++cell) {
        unpacked[cell] = GetTile(board, cell);
      }
    }
  }
  return by_distance;
}

std::vector<int32_t> MakeDefaultGoal(int cell_count) {
  std::vector<int32_t> goal(cell_count);
  for (int cell = 0; cell < cell_count; ++cell)
    goal[cell] = (cell + 1) % cell_count;
  return goal;
}

}  // namespace solvemill::reference
