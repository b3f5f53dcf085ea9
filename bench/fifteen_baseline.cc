#include "bench/fifteen_baseline.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "batch/core/errors.h"
#include "solvers/puzzle/table_builder.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill::bench {

using puzzle::Move;
using puzzle::Pattern;

namespace {

constexpr int Reflect(int cell) { return cell % 4 * 4 + cell / 4; }

puzzle::Board Reflect(const puzzle::Board& board) {
  puzzle::Board reflected = board;
  for (int cell = 0; cell < std::ssize(board.tiles); ++cell) {
    const int tile = board.tiles[cell];
    reflected.tiles[Reflect(cell)] =
        tile == 0 ? 0
                  : board.goal.GetTile(Reflect(board.goal.GetGoalCell(tile)));
  }
  return reflected;
}

}  // namespace

FifteenBaseline::Placement FifteenBaseline::Table::GetPlacement(
    const puzzle::Board& board) const {
  puzzle::CellSet occupied = 0;
  puzzle::PermutationRanker ranker;
  for (int cell = std::ssize(board.tiles) - 1; cell >= 0; --cell) {
    const int tile = board.tiles[cell];
    if (tile == 0 || (pattern.goal_cells() &
                      puzzle::ToCellSet(board.goal.GetGoalCell(tile))) == 0)
      continue;
    occupied |= puzzle::ToCellSet(cell);
    ranker.Prepend(tile);
  }
  return {occupied, static_cast<uint32_t>(ranker.rank())};
}

class FifteenBaseline::Search {
 public:
  explicit Search(const FifteenBaseline& baseline)
      : tables_(baseline.tables_.data()) {}

  puzzle::SearchResult Run(const puzzle::Board& board) {
    original_ = MakeView(board);
    reflected_ = MakeView(Reflect(board));
    int bound =
        std::max(EstimateDistance(original_), EstimateDistance(reflected_));
    while (!SearchDepthFirst(board.FindBlank(), -1, bound)) bound += 2;
    std::ranges::reverse(moves_);
    return {moves_, bound, node_count_};
  }

 private:
  struct PatternState {
    Placement placement;
    int distance;
  };
  using View = std::array<PatternState, 2>;

  static int EstimateDistance(const View& view) {
    return view[0].distance + view[1].distance;
  }

  View MakeView(const puzzle::Board& board) const {
    View view;
    for (int i = 0; i < 2; ++i) {
      const Placement placement = tables_[i].GetPlacement(board);
      view[i] = {placement, tables_[i].GetDistance(placement)};
    }
    return view;
  }

  // Slides the tile on `cell` to `blank`. The destructor undoes the move.
  class ScopedMove {
   public:
    ScopedMove(const Table* tables, View& view, int cell, int blank)
        : state_(view[view[1].placement.occupied >> cell & 1]),
          saved_state_(state_) {
      const Table& table = tables[&state_ - view.data()];
      const puzzle::Slide slide(saved_state_.placement.occupied, cell, blank);
      state_.placement = {slide.occupied,
                          table.reorderings.At(slide.from_index, slide.to_index)
                              .Apply(saved_state_.placement.permutation_rank)};
      state_.distance = table.GetDistance(state_.placement);
    }
    ~ScopedMove() { state_ = saved_state_; }

   private:
    PatternState& state_;
    const PatternState saved_state_;
  };

  bool SearchDepthFirst(int blank, int previous_blank, int moves_left) {
    if (EstimateDistance(original_) == 0) return true;
    ++node_count_;
    constexpr puzzle::Shape kShape = puzzle::kLargeTable.goal.shape;
#pragma GCC unroll 4
    for (const Move move : puzzle::kMoves) {
      const int cell = blank + kShape.GetOffset(move);
      if (!kShape.CanMove(blank, move) || cell == previous_blank) continue;
      const ScopedMove original_move(tables_, original_, cell, blank);
      if (EstimateDistance(original_) >= moves_left) continue;
      const ScopedMove reflected_move(tables_, reflected_, Reflect(cell),
                                      Reflect(blank));
      if (EstimateDistance(reflected_) >= moves_left) continue;
      if (SearchDepthFirst(cell, blank, moves_left - 1)) {
        moves_.push_back(move);
        return true;
      }
    }
    return false;
  }

  const Table* tables_;
  View original_;
  View reflected_;
  std::vector<Move> moves_;
  uint64_t node_count_ = 0;
};

absl::StatusOr<FifteenBaseline> FifteenBaseline::Create() {
  FifteenBaseline baseline;
  for (const Pattern& pattern : puzzle::MakePatterns(puzzle::kLargeTable)) {
    std::vector<uint8_t> distances(pattern.entry_count());
    RETURN_IF_ERROR(puzzle::BuildDistances(pattern, distances, [](double) {}));
    std::span<const uint8_t> remaining = distances;
    const int64_t permutation_count = pattern.permutation_count();
    const int64_t placement_count =
        puzzle::Factorial(16) / puzzle::Factorial(16 - pattern.tile_count());
    ASSIGN_OR_RETURN(
        MemoryMapping mapping,
        MemoryMapping::MapAnonymous(placement_count, "the baseline"));
    Table table = {pattern, std::move(mapping), std::vector<uint32_t>(1 << 16)};

    // An entry is the minimum over the blank's regions. Layouts with the same
    // occupied cells are consecutive.
    auto* const entries = reinterpret_cast<uint8_t*>(table.entries.data());
    std::fill_n(entries, placement_count, puzzle::kUnreachable);
    int64_t entry_offset = -permutation_count;
    puzzle::CellSet occupied = 0;
    for (const puzzle::Layout layout : pattern.layouts().all()) {
      if (std::exchange(occupied, layout.occupied) != layout.occupied)
        entry_offset += permutation_count;
      table.first_entry[occupied] = entry_offset;
      std::transform(remaining.begin(), remaining.begin() + permutation_count,
                     entries + entry_offset, entries + entry_offset,
                     std::ranges::min);
      remaining = remaining.subspan(permutation_count);
    }
    baseline.tables_.push_back(std::move(table));
  }
  return baseline;
}

puzzle::SearchResult FifteenBaseline::Solve(const puzzle::Board& board) const {
  return Search(*this).Run(board);
}

}  // namespace solvemill::bench
