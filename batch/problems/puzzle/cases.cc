// The 3x3 test cases of `stress` and `generate --suite`.

#include <array>
#include <functional>
#include <ranges>
#include <utility>
#include <vector>

#include "batch/core/errors.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/distance_table.h"

namespace solvemill {
namespace {

using Visitor = CaseVisitor<puzzle::Instance>;

constexpr int kCellCount = 9;
constexpr puzzle::Goal kGoal = {{3, 3}, kCellCount - 1};
using Tiles = std::array<int32_t, kCellCount>;

// Swaps the two highest tiles, which pairs each solvable board with an
// unsolvable one. For shrinking, the pair has the distance of the solvable
// board.
Tiles FlipParity(Tiles tiles) {
  std::iter_swap(std::ranges::find(tiles, kCellCount - 2),
                 std::ranges::find(tiles, kCellCount - 1));
  return tiles;
}

// The solvable boards, by their distance from the goal.
class BoardIndex {
 public:
  explicit BoardIndex(const puzzle::DistanceTable& table)
      : table_(table), entries_(table.CountByDistance().size()) {
    for (int32_t entry = 0; const uint8_t distance : table.entries()) {
      if (distance != puzzle::kUnreachable) entries_[distance].push_back(entry);
      ++entry;
    }
  }

  int64_t max_distance() const { return std::ssize(entries_) - 1; }

  Tiles SampleBoard(int64_t distance, Random& random) const {
    const std::vector<int32_t>& entries = entries_[distance];
    return GetTiles(entries[random.NextBelow(std::ssize(entries))]);
  }

  // In ascending order of distance.
  auto ListBoards(Range distances) const {
    return std::span(entries_).subspan(distances.low, distances.size()) |
           std::views::join | std::views::transform([this](int32_t entry) {
             return GetTiles(entry);
           });
  }

  int GetDistance(const Tiles& tiles) const {
    return table_.GetDistance({kGoal, {tiles.begin(), tiles.end()}});
  }

 private:
  Tiles GetTiles(int32_t entry) const {
    Tiles tiles;
    std::ranges::copy(table_.UnrankBoard(entry).tiles, tiles.begin());
    return tiles;
  }

  const puzzle::DistanceTable& table_;
  std::vector<std::vector<int32_t>> entries_;
};

bool VisitBoard(const Tiles& tiles, Visitor visit) {
  const puzzle::Instance instance = {.tiles = tiles};
  return visit(&instance);
}

void VisitBoards(std::ranges::range auto&& boards, Visitor visit) {
  for (const Tiles& tiles : boards) {
    if (!VisitBoard(tiles, visit)) return;
  }
}

// The goal and its neighbors; then, for each cell, the nearest board with the
// blank there, and its unsolvable counterpart.
std::vector<Tiles> ListEdgeCases(const BoardIndex& boards) {
  std::vector<Tiles> cases(std::from_range, boards.ListBoards({0, 1}));
  std::array<bool, kCellCount> seen_blank_cells{};
  for (const Tiles& tiles : boards.ListBoards({0, kCellCount})) {
    const int blank = std::ranges::find(tiles, 0) - tiles.begin();
    if (!std::exchange(seen_blank_cells[blank], true))
      cases.insert(cases.end(), {tiles, FlipParity(tiles)});
  }
  return cases;
}

// An A* that marks a board as visited when it pushes it overestimates at least
// two of these, with the Manhattan or the misplaced-tiles heuristic and the
// usual tie-breaking rules.
constexpr std::array<Tiles, 5> kMarkOnPushCounterexamples = {{
    {1, 3, 8, 4, 5, 2, 6, 7, 0},
    {8, 2, 4, 5, 7, 3, 1, 0, 6},
    {7, 1, 3, 2, 5, 6, 0, 8, 4},
    {8, 4, 1, 5, 3, 0, 2, 7, 6},
    {1, 6, 5, 4, 2, 8, 0, 7, 3},
}};

std::vector<Tiles> ListExtremeCases(const BoardIndex& boards, Random& random) {
  const int64_t max_distance = boards.max_distance();
  std::vector<Tiles> cases(std::from_range,
                           boards.ListBoards({max_distance, max_distance}));
  cases.insert(cases.end(), {FlipParity(cases.front()),
                             boards.SampleBoard(max_distance - 1, random),
                             boards.SampleBoard(max_distance - 2, random)});
  cases.append_range(kMarkOnPushCounterexamples);
  return cases;
}

// Prefers large distances, which expose more bugs. Unsolvable boards are rare,
// since they are the slowest for a program and all exercise the same code.
Tiles SampleCase(const BoardIndex& boards, Random& random) {
  const Range distances = {0, boards.max_distance()};
  const Tiles tiles = boards.SampleBoard(
      std::max({random.NextInRange(distances), random.NextInRange(distances)}),
      random);
  return random.NextBelow(16) == 0 ? FlipParity(tiles) : tiles;
}

}  // namespace

absl::Status PuzzleBinding::ListCases(CaseKind kind, const CaseContext& context,
                                      Visitor visit) {
  ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                   context.tables.GetDistanceTable(kGoal, context.stop));
  const BoardIndex boards(*table);
  switch (kind) {
    case CaseKind::kEdge:
      VisitBoards(ListEdgeCases(boards), visit);
      break;
    case CaseKind::kSmallest:
      VisitBoards(boards.ListBoards({0, boards.max_distance()}), visit);
      break;
    case CaseKind::kExtreme:
      VisitBoards(ListExtremeCases(boards, context.random), visit);
      break;
    case CaseKind::kRandom:
      while (VisitBoard(SampleCase(boards, context.random), visit)) {
      }
  }
  return absl::OkStatus();
}

absl::Status PuzzleBinding::ListSmallerCases(const Instance& instance,
                                             const CaseContext& context,
                                             Visitor visit) {
  constexpr int64_t kMaxExhaustiveDistance = 7;
  constexpr int kSamplesPerDistance = 12;
  ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                   context.tables.GetDistanceTable(kGoal, context.stop));
  const BoardIndex boards(*table);
  const bool is_solvable = puzzle::IsSolvable(instance, kGoal.shape);
  const auto flip_if_unsolvable = [=](const Tiles& tiles) {
    return is_solvable ? tiles : FlipParity(tiles);
  };
  Tiles tiles;
  std::ranges::copy(instance.tiles, tiles.begin());
  tiles = flip_if_unsolvable(tiles);
  const int64_t distance = boards.GetDistance(tiles);

  std::vector<Tiles> candidates(
      std::from_range,
      boards.ListBoards({0, std::min(distance - 1, kMaxExhaustiveDistance)}));
  for (int64_t depth = kMaxExhaustiveDistance + 1; depth < distance; ++depth) {
    for (int i = 0; i < kSamplesPerDistance; ++i)
      candidates.push_back(boards.SampleBoard(depth, context.random));
  }
  // The boards on its solution path are likely to trigger the same bug.
  for (int moves_left = distance; moves_left > 0; --moves_left) {
    const Tiles parent = tiles;
    const int blank = std::ranges::find(parent, 0) - parent.begin();
    for (int cell = 0; cell < kCellCount; ++cell) {
      if (kGoal.shape.GetDistance(cell, blank) != 1) continue;
      Tiles child = parent;
      std::swap(child[cell], child[blank]);
      if (boards.GetDistance(child) < moves_left)
        candidates.push_back(tiles = child);
    }
  }
  std::ranges::stable_sort(candidates, {},
                           std::bind_front(&BoardIndex::GetDistance, &boards));
  VisitBoards(candidates | std::views::transform(flip_if_unsolvable), visit);
  return absl::OkStatus();
}

}  // namespace solvemill
