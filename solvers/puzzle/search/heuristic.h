// The additive pattern database heuristic, and its incremental update after a
// move.

#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill::puzzle {

// The precomputed result of each slide from each layout, which halves search
// time. Shared by all patterns with the same shape and tile count. Six tiles on
// 5x5 take 24 MB.
class TransitionTable {
 public:
  struct Transition {
    static constexpr uint32_t kNoLayout = (1 << 24) - 1;

    bool is_possible() const { return layout != kNoLayout; }

    uint32_t transform_index : 8 = 0;
    uint32_t layout : 24 = kNoLayout;
  };

  explicit TransitionTable(const Pattern& pattern);

  // The transition when `move` takes the blank onto `tile`, which is the tile's
  // zero-based index in the pattern's goal order.
  const Transition& GetTransition(size_t layout, size_t rank, size_t tile,
                                  Move move) const {
    assert(rank < tile_indices_.size() && tile < tile_count_);
    return transitions_[layout * tile_count_ + tile_indices_[rank][tile]][move];
  }

  uint32_t TransformRank(Transition transition, uint32_t rank) const {
    assert(transition.is_possible());
    return transforms_[transition.transform_index].Apply(rank);
  }

 private:
  using TransitionsByMove = std::array<Transition, kMoves.size()>;

  struct HugePageDeleter {
    void operator()(void* pages) const;
  };

  size_t tile_count_;
  // A tile's index in the permutation, by rank and then by tile.
  std::vector<std::array<uint8_t, kMaxPatternTiles>> tile_indices_;
  // By Slide::from_index, then by Slide::to_index.
  std::vector<RankTransform> transforms_;
  // By layout, then by Slide::from_index.
  std::unique_ptr<TransitionsByMove[], HugePageDeleter> transitions_;
};

// A pattern's state on a board that is reflected to match a stored pattern.
struct alignas(8) View {
  uint32_t layout;
  uint16_t rank;
  uint8_t distance;
};

// A byte for each partition.
using PartitionBytes = std::array<uint8_t, kMaxPartitions>;

// The data needed to move one tile in one view.
struct Probe {
  PartitionBytes has_view;  // 1 or 0.
  const TransitionTable* transitions;
  const uint8_t* table;
  uint32_t bits_per_rank;
  uint8_t view;
  uint8_t tile;  // An index within the pattern.
  std::array<Move, kMoves.size()> reflected_moves;
};

// Determines whether a slide increases a pattern's distance. That takes two
// dependent loads, which usually miss the cache. Start() and Continue() each
// prefetch one, so callers should run each stage on a batch of lookups.
class Lookup {
 public:
  // `move` takes the blank onto the probe's tile.
  void Start(const Probe& probe, const View& view, Move move) {
    const TransitionTable::Transition* const transition =
        &probe.transitions->GetTransition(view.layout, view.rank, probe.tile,
                                          probe.reflected_moves[move]);
    __builtin_prefetch(transition);
    probe_ = &probe;
    transition_ = transition;
    view_ = view;
  }

  void Continue() {
    const TransitionTable::Transition transition = *transition_;
    const uint32_t rank =
        probe_->transitions->TransformRank(transition, view_.rank);
    const uint8_t* const byte =
        probe_->table + (rank * probe_->bits_per_rank + transition.layout) / 8;
    __builtin_prefetch(byte);
    byte_ = byte;
    view_.layout = transition.layout;
    view_.rank = rank;
  }

  // The distance changes by one, and the table has bit 1 of the new one.
  bool IsIncrease() const {
    const unsigned expected_bit = (view_.distance + 1U) >> 1;
    return ((*byte_ >> view_.layout % 8 ^ expected_bit) & 1) == 0;
  }

  View GetNextView() const {
    return {view_.layout, view_.rank,
            static_cast<uint8_t>(view_.distance + 2 * IsIncrease() - 1)};
  }

  const Probe& probe() const { return *probe_; }

 private:
  const Probe* probe_;
  union {
    const TransitionTable::Transition* transition_;  // Until Continue().
    const uint8_t* byte_;
  };
  View view_;
};

// The maximum, over partitions, of the sum of their patterns' distances. Each
// pattern has a View. A move changes only the views that contain the moved
// tile; in the others, the blank stays within its region.
class PatternHeuristic {
 public:
  static constexpr int kMaxViews = 32;

  struct Position {
    int GetHeuristic() const { return std::ranges::max(heuristics); }

    PartitionBytes heuristics;  // Unused partitions repeat the first.
    std::array<uint8_t, kMaxPatternCells> tiles;  // Undefined at `blank`.
    uint8_t blank;
    std::array<View, kMaxViews> views;
  };

  // `table` holds `patterns`, which are those of `id`, and must outlive this.
  PatternHeuristic(TableId id, std::vector<Pattern> patterns,
                   std::span<const uint8_t> table);

  Shape shape() const { return goal_.shape; }
  int partition_count() const { return partition_count_; }

  // `board` must be solvable and have this table's goal.
  Position MakePosition(const Board& board) const;

  // position_bytes() and Copy() exclude unused views.
  size_t position_bytes() const { return position_bytes_; }
  void Copy(const Position& from, Position& to) const {
    std::memcpy(&to, &from, position_bytes_);
  }

  // The blank's cell after `move`, which must stay on the board.
  int GetNextBlank(const Position& position, Move move) const {
    assert(goal_.shape.CanMove(position.blank, move));
    return position.blank + offsets_[move];
  }

  // One for each view that holds the tile.
  std::span<const Probe> GetProbes(int tile) const { return probes_[tile]; }

  // Starts `lookup` for the effect of `move` on the heuristic of `partition`.
  void StartLookup(const Position& position, Move move, int partition,
                   Lookup& lookup) const {
    const int tile = position.tiles[GetNextBlank(position, move)];
    const Probe& probe = *probe_table_[tile][partition];
    lookup.Start(probe, position.views[probe.view], move);
  }

 private:
  // The mapping from a view's tiles to a stored pattern.
  struct ViewSpec {
    const Pattern* pattern;
    CellSet goal_cells;
    Reflection reflection;
    Probe probe;  // Of the pattern's first tile.
  };

  void AddView(CellSet goal_cells, std::span<const Partition> partitions,
               std::span<const uint8_t> table);
  View ComputeView(const ViewSpec& spec, const Board& board) const;

  Goal goal_;
  int partition_count_;
  std::vector<Pattern> patterns_;
  std::vector<ViewSpec> view_specs_;
  size_t position_bytes_;
  std::array<int, kMoves.size()> offsets_;

  // By the pattern's tile count.
  std::array<std::optional<TransitionTable>, kMaxPatternTiles + 1>
      transition_tables_;

  // By tile; `probe_table_` is then indexed by partition.
  std::array<std::vector<Probe>, kMaxPatternCells> probes_;
  std::array<std::array<const Probe*, kMaxPartitions>, kMaxPatternCells>
      probe_table_;
};

// Applies moves to a batch of positions, so that their cache misses overlap.
template <size_t kMaxMoves>
class MoveBatch {
 public:
  explicit MoveBatch(const PatternHeuristic& heuristic)
      : heuristic_(heuristic) {}

  // `position` is invalid until Finish(), and must keep its address.
  void Add(PatternHeuristic::Position& position, Move move) {
    const int cell = heuristic_.GetNextBlank(position, move);
    const uint8_t tile = position.tiles[cell];
    position.tiles[std::exchange(position.blank, cell)] = tile;
    // The tile is in one pattern of each partition. Assume that its distance
    // decreases by one; Finish() adds two if it increases.
    for (uint8_t& value : position.heuristics) --value;
    const std::span<const Probe> probes = heuristic_.GetProbes(tile);
    assert(size_ + probes.size() <= pending_.size());
    PendingLookup* pending = &pending_[size_];
    size_ += probes.size();
    for (const Probe& probe : probes) {
      pending->lookup.Start(probe, position.views[probe.view], move);
      pending++->position = &position;
    }
  }

  void Finish() {
    const std::span lookups =
        std::span(pending_).first(std::exchange(size_, 0));
    for (PendingLookup& pending : lookups) pending.lookup.Continue();
    for (const auto& [lookup, position] : lookups) {
      const Probe& probe = lookup.probe();
      const uint8_t increment = 2 * lookup.IsIncrease();
      position->views[probe.view] = lookup.GetNextView();
      position->heuristics =
          AddScaled(position->heuristics, probe.has_view, increment);
    }
  }

 private:
  struct PendingLookup {
    Lookup lookup;
    PatternHeuristic::Position* position;
  };

  // Byte by byte, `sums + ones * factor`.
  static PartitionBytes AddScaled(PartitionBytes sums,
                                  const PartitionBytes& ones, uint8_t factor) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += -ones[i] & factor;
    return sums;
  }

  const PatternHeuristic& heuristic_;
  size_t size_ = 0;
  std::array<PendingLookup, kMaxMoves * kMaxPartitions> pending_;
};

// Applies a single move, without overlapping cache misses.
inline void ApplyMove(const PatternHeuristic& heuristic,
                      PatternHeuristic::Position& position, Move move) {
  MoveBatch<1> batch(heuristic);
  batch.Add(position, move);
  batch.Finish();
}

}  // namespace solvemill::puzzle
