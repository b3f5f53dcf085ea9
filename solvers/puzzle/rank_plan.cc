#include "solvers/puzzle/rank_plan.h"

#include <span>
#include <vector>

#include "absl/base/no_destructor.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill::puzzle {
namespace {

// Indexed by cell count, Instance::width and the goal's blank cell. Empty for a
// shape that has no distance table.
using RankPlanTable =
    std::array<std::array<std::vector<RankPlan>, kMaxDistanceTableCells + 1>,
               kMaxDistanceTableCells + 1>;

RankPlanTable MakeRankPlanTable() {
  RankPlanTable table;
  for (const Shape portrait : ListShapes(kMaxDistanceTableCells)) {
    for (const Shape shape : {portrait, portrait.GetTranspose()}) {
      std::vector<RankPlan>& plans =
          table[shape.cell_count()][shape.column_count];
      while (std::ssize(plans) < shape.cell_count())
        plans.emplace_back(shape, std::ssize(plans));
      if (shape.row_count == shape.column_count)
        table[shape.cell_count()][0] = plans;
    }
  }
  return table;
}

}  // namespace

RankPlan::RankPlan(Shape shape, int goal_blank)
    : orientation{Symmetry(shape, goal_blank)},
      cell_count(shape.cell_count()),
      permutation_count(Factorial(shape.cell_count() - 1)),
      entry_shift(Pattern::ShouldPairRanks(shape) ? 1 : 0) {
  const Goal goal = orientation.symmetry.goal();
  orientation.table = GetTableIndex(TableId{goal});
  source_lanes.fill(0x80);
  const int padding_count = kMaxDistanceTableCells - cell_count;
  for (int i = 0; i < padding_count; ++i)
    padding[cell_count + i] = padding_count - i;
  for (int cell = 0; cell < shape.cell_count(); ++cell) {
    const int standard_cell = orientation.symmetry.Apply(cell);
    source_lanes[cell_count - 1 - standard_cell] = GetLane(cell, cell_count);
    tiles_by_goal_cell[cell] =
        cell == goal_blank ? 0 : padding_count + goal.GetTile(standard_cell);
    odd_parity_mask |= goal.GetParity(standard_cell) << standard_cell;
  }
}

const RankPlan* RankPlan::Find(const Instance& instance, Lanes& tile_map) {
  static const absl::NoDestructor<RankPlanTable> table(MakeRankPlanTable());
  const size_t cell_count = instance.tiles.size();
  const size_t width = instance.width;
  if (cell_count > kMaxDistanceTableCells || width > kMaxDistanceTableCells)
    return nullptr;
  const std::vector<RankPlan>& plans = (*table)[cell_count][width];
  const std::span<const int32_t> goal = instance.goal;
  if (plans.empty() || (!goal.empty() && goal.size() != cell_count))
    return nullptr;

  const size_t blank =
      goal.empty() ? cell_count - 1 : std::ranges::find(goal, 0) - goal.begin();
  if (blank == cell_count) return nullptr;
  const RankPlan& plan = plans[blank];
  tile_map.fill(kNoTile);
  for (size_t cell = 0; cell < cell_count; ++cell) {
    const size_t default_tile = cell == blank ? 0 : cell + 1;
    const size_t tile = goal.empty() ? default_tile : goal[cell];
    if (tile >= cell_count || tile_map[tile] != kNoTile) return nullptr;
    tile_map[tile] = plan.tiles_by_goal_cell[cell];
  }
  return &plan;
}

}  // namespace solvemill::puzzle
