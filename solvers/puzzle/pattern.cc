#include "solvers/puzzle/pattern.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <numeric>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace solvemill::puzzle {
namespace {

// The next greater number with as many bits set (Gosper's hack).
CellSet GetNextCombination(CellSet cells) {
  const CellSet carry_sum = cells + (cells & -cells);
  return carry_sum | (cells ^ carry_sum) >> (2 + std::countr_zero(cells));
}

}  // namespace

void Unrank(int64_t rank, std::span<uint8_t> permutation) {
  assert(rank >= 0 && rank < Factorial(std::ssize(permutation)));
  std::ranges::iota(permutation, 0);
  for (auto position = permutation.begin(); position != permutation.end();
       ++position) {
    const int64_t factorial =
        Factorial(static_cast<int>(permutation.end() - position) - 1);
    const auto selected = position + rank / factorial;
    std::rotate(position, selected, selected + 1);
    rank %= factorial;
  }
}

RankTransform::RankTransform(int size, int from, int to)
    : run_length_(from == to ? Factorial(size)
                             : Factorial(size - 1 - std::max(from, to))),
      run_count_(
          from == to ? 1 : Factorial(size - std::min(from, to)) / run_length_),
      reciprocal_(
          std::numeric_limits<uint64_t>::max() / run_length_ / run_count_ + 1) {
  assert(from >= 0 && from < size && to >= 0 && to < size);
  std::vector<uint8_t> permutation(size);
  for (uint32_t rank = 0; deltas_.size() < run_count_; rank += run_length_) {
    Unrank(rank, permutation);
    const uint8_t value = permutation[from];
    permutation.erase(permutation.begin() + from);
    permutation.insert(permutation.begin() + to, value);
    PermutationRanker ranker;
    for (const int tile : std::views::reverse(permutation))
      ranker.Prepend(tile);
    deltas_.push_back(static_cast<int32_t>(ranker.rank() - rank));
  }
}

CellSet FindRegion(Shape shape, CellSet free, int cell) {
  assert((free & ToCellSet(cell)) != 0);
  const CellSet first_column =
      shape.all_cells() / (ToCellSet(shape.column_count) - 1);
  CellSet region = ToCellSet(cell);
  for (CellSet previous = 0; region != previous;) {
    previous = region;
    region |=
        free & (region << shape.column_count | region >> shape.column_count |
                (region << 1 & ~first_column) | (region & ~first_column) >> 1);
  }
  return region;
}

Layouts::Layouts(Shape shape, int tile_count)
    : blocks_((shape.all_cells() >> kLowCellCount) + 1),
      low_rank_(ToCellSet(std::min(shape.cell_count(), kLowCellCount))) {
  assert(HasTable(shape) && shape == shape.ToPortrait());
  assert(tile_count > 0 && tile_count < shape.cell_count());
  absl::flat_hash_map<RegionMap, uint16_t> map_indices;
  const CellSet all = shape.all_cells();
  const Block* last_block = nullptr;
  for (CellSet free = all >> tile_count; free <= all;
       free = GetNextCombination(free)) {
    const CellSet occupied = all ^ free;
    Block& block = blocks_[occupied >> kLowCellCount];
    if (std::exchange(last_block, &block) != &block)
      block = {static_cast<uint32_t>(entries_.size()),
               static_cast<uint32_t>(all_.size())};
    low_rank_[occupied & (ToCellSet(kLowCellCount) - 1)] =
        entries_.size() - block.first_entry;

    const uint16_t first_layout = all_.size() - block.first_layout;
    const auto [map, is_new] =
        map_indices.emplace(AddLayouts(shape, occupied), maps_.size());
    if (is_new) maps_.push_back(map->first);
    entries_.push_back({first_layout, map->second});
  }
  assert(maps_.size() <= std::numeric_limits<uint16_t>::max());
}

Layouts::RegionMap Layouts::AddLayouts(Shape shape, CellSet occupied) {
  const size_t first = all_.size();
  for (CellSet remaining = shape.all_cells() ^ occupied; remaining != 0;
       remaining ^= all_.back().region)
    all_.push_back(
        {occupied, FindRegion(shape, remaining, std::countr_zero(remaining))});
  const std::span<const Layout> new_layouts = std::span(all_).subspan(first);

  // Occupied cells map to the largest region, so that many sets share a map.
  const auto largest = std::ranges::max_element(
      new_layouts, {},
      [](const Layout& layout) { return std::popcount(layout.region); });
  RegionMap map;
  map.fill(largest - new_layouts.begin());
  for (auto layout = new_layouts.begin(); layout != new_layouts.end();
       ++layout) {
    for (CellSet remaining = layout->region;
         remaining != 0 && layout != largest; remaining &= remaining - 1)
      map[std::countr_zero(remaining)] = layout - new_layouts.begin();
  }
  return map;
}

Pattern::Pattern(Goal goal, CellSet goal_cells,
                 std::shared_ptr<const Layouts> layouts)
    : goal_(goal),
      goal_cells_(goal_cells),
      tile_count_(CountCells(goal_cells)),
      permutation_count_(Factorial(tile_count_)),
      pairs_ranks_(tile_count_ == goal.shape.cell_count() - 1 &&
                   ShouldPairRanks(goal.shape)),
      layouts_(layouts != nullptr
                   ? std::move(layouts)
                   : std::make_shared<Layouts>(goal.shape, tile_count_)) {
  assert((goal_cells & ToCellSet(goal.blank)) == 0);
  assert(CountCells(layouts_->all().front().occupied) == tile_count_);
}

bool Pattern::ShouldPairRanks(Shape shape) {
  // Up to 3x3, unsolvable boards have entries too, so that a lookup needs no
  // parity test.
  constexpr int kMaxUnpairedCells = 9;
  return shape.cell_count() > kMaxUnpairedCells;
}

}  // namespace solvemill::puzzle
