#include "solvers/puzzle/search/heuristic.h"

#include <sys/mman.h>

#include <bit>
#include <cstdlib>
#include <new>
#include <numeric>

namespace solvemill::puzzle {
namespace {

constexpr std::align_val_t kHugePage{2 << 20};

// A search takes 20% longer without huge pages.
template <typename T>
T* AllocateHugePages(size_t count) {
  void* const pages = operator new(count * sizeof(T), kHugePage);
  madvise(pages, count * sizeof(T), MADV_HUGEPAGE);  // Only a hint.
  std::uninitialized_value_construct_n(static_cast<T*>(pages), count);
  return static_cast<T*>(pages);
}

// The blank moves in the opposite direction to the tile.
Move GetBlankMove(const Slide& slide) {
  const int step = slide.from_cell - slide.to_cell;
  if (std::abs(step) == 1) return step < 0 ? kLeft : kRight;
  return step < 0 ? kUp : kDown;
}

// Returns a neighbor of `view` with a lower distance, or `view` if there is
// none.
View StepTowardGoal(const Pattern& pattern, Probe probe, View view) {
  probe.reflected_moves = kMoves;
  for (int tile = 0; tile < pattern.tile_count(); ++tile) {
    probe.tile = tile;
    for (const Move move : kMoves) {
      if (!probe.transitions->GetTransition(view.layout, view.rank, tile, move)
               .is_possible())
        continue;
      Lookup lookup;
      lookup.Start(probe, view, move);
      lookup.Continue();
      if (!lookup.IsIncrease()) return lookup.GetNextView();
    }
  }
  return view;
}

// An entry gives only the sign of a change in distance, so this computes the
// distance by descending to the goal. Only the two low bits of `view.distance`
// must be correct.
int CountStepsToGoal(const Pattern& pattern, const Probe& probe, View view) {
  const uint32_t goal_layout = pattern.layouts().GetLayoutIndex(
      pattern.goal_cells(), pattern.goal().blank);
  int step_count = 0;
  // The step limit guards against a corrupt table.
  for (; (view.layout != goal_layout || view.rank != 0) &&
         step_count < kUnreachable;
       ++step_count)
    view = StepTowardGoal(pattern, probe, view);
  return step_count;
}

}  // namespace

void TransitionTable::HugePageDeleter::operator()(void* pages) const {
  operator delete(pages, kHugePage);
}

TransitionTable::TransitionTable(const Pattern& pattern)
    : tile_count_(pattern.tile_count()) {
  const Shape shape = pattern.goal().shape;
  const int tile_count = pattern.tile_count();
  const std::span<const Layout> layouts = pattern.layouts().all();
  assert(tile_count <= kMaxPatternTiles &&
         layouts.size() < Transition::kNoLayout);

  std::vector<uint8_t> permutation(tile_count);
  std::ranges::iota(permutation, 0);
  do {
    auto& indices = tile_indices_.emplace_back();
    for (int index = 0; index < tile_count; ++index)
      indices[permutation[index]] = index;
  } while (std::ranges::next_permutation(permutation).found);

  // A slide passes fewer tiles than a row has.
  for (int from = 0; from < tile_count; ++from) {
    for (int to = 0; to < tile_count; ++to)
      transforms_.emplace_back(
          tile_count, from,
          std::abs(to - from) < shape.column_count ? to : from);
  }

  transitions_.reset(
      AllocateHugePages<TransitionsByMove>(layouts.size() * tile_count));
  for (size_t i = 0; i < layouts.size(); ++i) {
    ForEachSlide(shape, layouts[i], [&](const Slide& slide) {
      transitions_[i * tile_count + slide.from_index][GetBlankMove(slide)] = {
          static_cast<uint32_t>(slide.from_index * tile_count + slide.to_index),
          pattern.layouts().GetLayoutIndex(slide.occupied, slide.from_cell)};
    });
  }
}

PatternHeuristic::PatternHeuristic(TableId id, std::vector<Pattern> patterns,
                                   std::span<const uint8_t> table)
    : goal_(id.goal), patterns_(std::move(patterns)) {
  assert(std::ssize(table) == GetTableBytes(patterns_));
  for (const Move move : kMoves) offsets_[move] = goal_.shape.GetOffset(move);

  std::vector<Partition> partitions = GetPartitions(id.goal, id.large);
  partition_count_ = std::ssize(partitions);
  partitions.resize(kMaxPartitions, Partition(partitions.front()));
  for (const Partition& partition : partitions) {
    for (const CellSet cells : partition) {
      if (!std::ranges::contains(view_specs_, cells, &ViewSpec::goal_cells))
        AddView(cells, partitions, table);
    }
  }
  assert(view_specs_.size() <= kMaxViews);
  position_bytes_ =
      offsetof(Position, views) + view_specs_.size() * sizeof(View);

  for (int tile = 1; tile < goal_.shape.cell_count(); ++tile) {
    for (const Probe& probe : probes_[tile]) {
      for (int i = 0; i < kMaxPartitions; ++i) {
        if (probe.has_view[i] != 0) probe_table_[tile][i] = &probe;
      }
    }
  }
}

void PatternHeuristic::AddView(CellSet goal_cells,
                               std::span<const Partition> partitions,
                               std::span<const uint8_t> table) {
  const Pattern* pattern = patterns_.data();
  for (; !FindReflection(*pattern, goal_cells); ++pattern)
    table = table.subspan(GetTableBytes(*pattern));
  const Reflection reflection = *FindReflection(*pattern, goal_cells);
  std::optional<TransitionTable>& transitions =
      transition_tables_[pattern->tile_count()];
  if (!transitions) transitions.emplace(*pattern);

  Probe probe = {
      .transitions = &*transitions,
      .table = table.data(),
      .bits_per_rank = static_cast<uint32_t>(pattern->words_per_rank() * 64),
      .view = static_cast<uint8_t>(view_specs_.size())};
  for (int i = 0; i < kMaxPartitions; ++i)
    probe.has_view[i] = std::ranges::count(partitions[i], goal_cells);
  for (const Move move : kMoves)
    probe.reflected_moves[reflection.ApplyInverse(move)] = move;

  view_specs_.push_back({pattern, goal_cells, reflection, probe});
  for (CellSet remaining = goal_cells; remaining != 0;
       remaining &= remaining - 1) {
    const int goal_cell = std::countr_zero(remaining);
    probe.tile = CountCells(pattern->goal_cells() &
                            (ToCellSet(reflection.Apply(goal_cell)) - 1));
    probes_[goal_.GetTile(goal_cell)].push_back(probe);
  }
}

PatternHeuristic::Position PatternHeuristic::MakePosition(
    const Board& board) const {
  assert(board.goal == goal_ && board.IsSolvable());
  Position position = {.blank = static_cast<uint8_t>(board.FindBlank())};
  std::ranges::copy(board.tiles, position.tiles.begin());
  for (size_t i = 0; i < view_specs_.size(); ++i) {
    position.views[i] = ComputeView(view_specs_[i], board);
    for (int j = 0; j < kMaxPartitions; ++j)
      position.heuristics[j] +=
          view_specs_[i].probe.has_view[j] * position.views[i].distance;
  }
  return position;
}

View PatternHeuristic::ComputeView(const ViewSpec& spec,
                                   const Board& board) const {
  const Shape shape = goal_.shape;
  const Pattern& pattern = *spec.pattern;

  // The goal cells of the pattern's tiles, all on the reflected board.
  std::array<uint8_t, kMaxPatternCells> goal_cells;
  CellSet occupied = 0;
  int distance_parity = 0;
  for (int cell = 0; cell < shape.cell_count(); ++cell) {
    if (board.tiles[cell] == 0) continue;
    const int goal_cell = goal_.GetGoalCell(board.tiles[cell]);
    if ((spec.goal_cells & ToCellSet(goal_cell)) == 0) continue;
    const int image = spec.reflection.Apply(cell);
    occupied |= ToCellSet(image);
    goal_cells[image] = spec.reflection.Apply(goal_cell);
    distance_parity ^= shape.GetDistance(cell, goal_cell) & 1;
  }
  PermutationRanker ranker;
  for (int cell = shape.cell_count() - 1; cell >= 0; --cell) {
    if ((occupied & ToCellSet(cell)) != 0)
      ranker.Prepend(
          CountCells(pattern.goal_cells() & (ToCellSet(goal_cells[cell]) - 1)));
  }
  const uint32_t layout = pattern.layouts().GetLayoutIndex(
      occupied, spec.reflection.Apply(board.FindBlank()));
  const uint32_t entry = ranker.rank() * spec.probe.bits_per_rank + layout;
  const int bit = spec.probe.table[entry / 8] >> entry % 8 & 1;
  View view = {layout, static_cast<uint16_t>(ranker.rank()),
               static_cast<uint8_t>(2 * bit + distance_parity)};
  view.distance = CountStepsToGoal(pattern, spec.probe, view);
  return view;
}

}  // namespace solvemill::puzzle
