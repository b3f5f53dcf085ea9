// Patterns (subsets of the tiles), and the indexing of their states in a
// pattern database. Table files depend on this indexing.

#pragma once

#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/numeric/int128.h"
#include "solvers/puzzle/board.h"

namespace solvemill::puzzle {

constexpr int64_t Factorial(int n) {
  int64_t product = 1;
  for (int factor = 2; factor <= n; ++factor) product *= factor;
  return product;
}

// Computes the zero-based lexicographic rank of a permutation of distinct
// values below 16, given last value first. In the factorial number system,
// digit i of the rank counts the smaller values after index i (the Lehmer
// code).
class PermutationRanker {
 public:
  void Prepend(int value) {
    assert(value >= 0 && value < 16);
    const int digit = static_cast<int>((smaller_counts_ >> (4 * value)) & 0xf);
    smaller_counts_ += uint64_t{0x1111'1111'1111'1110} << (4 * value);
    rank_ += digit * multiplier_;
    multiplier_ *= ++size_;
  }

  int64_t rank() const { return rank_; }

 private:
  // Nibble v counts the values so far that are below v.
  uint64_t smaller_counts_ = 0;
  int64_t rank_ = 0;
  int64_t multiplier_ = 1;
  int size_ = 0;
};

// Fills `permutation` with the permutation of 0..size-1 that has `rank`.
void Unrank(int64_t rank, std::span<uint8_t> permutation);

// Maps the rank of a permutation to its rank after the value at index `from`
// moves to index `to`.
//
// Only the digits between those indices change, and the delta depends only on
// them. So it is constant over a run of consecutive ranks, which differ only in
// lower digits, and repeats with a period, when a higher digit changes.
class RankTransform {
 public:
  RankTransform(int size, int from, int to);

  uint32_t Apply(uint32_t rank) const {
    // The product is `rank % period / period` as a binary fraction, which saves
    // two divisions (Lemire, Kaser and Kurz, 2019).
    return rank + deltas_[absl::Uint128High64(
                      absl::uint128(rank * reciprocal_) * run_count_)];
  }

  uint32_t run_length() const { return run_length_; }

 private:
  uint32_t run_length_;
  uint32_t run_count_;           // In a period.
  uint64_t reciprocal_;          // Of the period.
  std::vector<int32_t> deltas_;  // For each run of a period.
};

// The cells of `free` that are connected to `cell`, which is one of them.
CellSet FindRegion(Shape shape, CellSet free, int cell);

// The cells that a pattern's tiles occupy, and the blank's connected region.
// The blank moves within the region at no cost, so its exact cell is
// irrelevant.
struct Layout {
  CellSet occupied;
  CellSet region;
};

// Indexes all layouts of `tile_count` tiles.
class Layouts {
 public:
  // `shape` must be portrait and satisfy HasTable().
  Layouts(Shape shape, int tile_count);

  // Sorted by the set of unoccupied cells, as a number, then by the region's
  // lowest cell.
  std::span<const Layout> all() const { return all_; }

  // Returns an index into all().
  uint32_t GetLayoutIndex(CellSet occupied, int blank) const {
    assert(std::popcount(occupied) == std::popcount(all_.front().occupied));
    assert((occupied & ToCellSet(blank)) == 0);
    const Block block = blocks_[occupied >> kLowCellCount];
    const Entry entry =
        entries_[block.first_entry +
                 low_rank_[occupied & (ToCellSet(kLowCellCount) - 1)]];
    return block.first_layout + entry.first_layout + maps_[entry.map][blank];
  }

 private:
  // Two levels of index keep the arrays small enough for frequent lookups.
  static constexpr int kLowCellCount = 13;

  // The sets of occupied cells that differ only in their low cells.
  struct Block {
    uint32_t first_entry;
    uint32_t first_layout;
  };

  // One set of occupied cells.
  struct Entry {
    uint16_t first_layout;  // Within the block.
    uint16_t map;
  };

  // The region index of each free cell.
  using RegionMap = std::array<uint8_t, 32>;

  RegionMap AddLayouts(Shape shape, CellSet occupied);

  std::vector<Layout> all_;
  std::vector<Block> blocks_;
  std::vector<uint16_t> low_rank_;  // Among sets with equal popcount.
  std::vector<Entry> entries_;
  std::vector<RegionMap> maps_;
};

// A distance table's entry for a state that cannot reach the goal.
inline constexpr uint8_t kUnreachable = 255;

// The storage unit of a table with one bit per state.
using Word = uint64_t;

// An abstraction of the puzzle that distinguishes only some tiles, and counts
// only their moves. A state is a layout and the row-major permutation of those
// tiles. With every tile in the pattern, a state is a board.
class Pattern {
 public:
  // `goal_cells` identifies the pattern's tiles. Patterns with the same shape
  // and tile count may share `layouts`.
  Pattern(Goal goal, CellSet goal_cells,
          std::shared_ptr<const Layouts> layouts = nullptr);

  Goal goal() const { return goal_; }
  CellSet goal_cells() const { return goal_cells_; }
  int tile_count() const { return tile_count_; }
  int64_t permutation_count() const { return permutation_count_; }
  const Layouts& layouts() const { return *layouts_; }

  // Ranks 2i and 2i+1 differ by one swap, so with every tile in the pattern
  // only one is solvable. If this is true, they share an entry.
  bool pairs_ranks() const { return pairs_ranks_; }

  // The value of pairs_ranks() for the pattern of all tiles of `shape`.
  static bool ShouldPairRanks(Shape shape);

  // The size and indexing of a table with one byte per state.
  int64_t entry_count() const {
    return GetEntryIndex(std::ssize(layouts_->all()), 0);
  }
  int64_t GetEntryIndex(int64_t layout, int64_t rank) const {
    assert(rank >= 0 && rank < permutation_count_);
    return (layout * permutation_count_ + rank) >> (pairs_ranks_ ? 1 : 0);
  }

  // A table with one bit per state is rank-major. Most slides preserve the
  // rank, so consecutive lookups touch the same few pages.
  int64_t words_per_rank() const {
    return (std::ssize(layouts_->all()) + 63) / 64;
  }
  int64_t word_count() const { return permutation_count_ * words_per_rank(); }

 private:
  Goal goal_;
  CellSet goal_cells_;
  int tile_count_;
  int64_t permutation_count_;
  bool pairs_ranks_;
  std::shared_ptr<const Layouts> layouts_;
};

// std::popcount is a library call unless the build assumes a newer processor.
inline int CountCells(CellSet cells) {
  constexpr int kHalfBits = (kMaxPatternCells + 1) / 2;
  static constexpr auto kHalfCounts = [] {
    std::array<uint8_t, ToCellSet(kHalfBits)> counts = {};
    for (CellSet half = 0; half < counts.size(); ++half)
      counts[half] = std::popcount(half);
    return counts;
  }();
  return kHalfCounts[cells % ToCellSet(kHalfBits)] +
         kHalfCounts[cells >> kHalfBits];
}

// A tile of a pattern slides from one cell to a free one.
struct Slide {
  Slide(CellSet occupied_before, int from_cell, int to_cell)
      : from_cell(from_cell),
        to_cell(to_cell),
        occupied(occupied_before ^ ToCellSet(from_cell) ^ ToCellSet(to_cell)),
        from_index(CountCells(occupied_before & (ToCellSet(from_cell) - 1))),
        to_index(CountCells(occupied & (ToCellSet(to_cell) - 1))) {}

  int from_cell;  // The blank is there afterwards.
  int to_cell;
  CellSet occupied;  // After the slide.
  // The tile's index in the permutation, before and after.
  int from_index;
  int to_index;
};

// Calls `visit(slide)` for each legal Slide from `layout`.
void ForEachSlide(Shape shape, Layout layout, const auto& visit) {
  for (CellSet remaining = layout.occupied; remaining != 0;
       remaining &= remaining - 1) {
    const int from = std::countr_zero(remaining);
    for (const Move move : kMoves) {
      const int to = from + shape.GetOffset(move);
      if (shape.CanMove(from, move) && (layout.region & ToCellSet(to)) != 0)
        visit(Slide(layout.occupied, from, to));
    }
  }
}

// Stores `Value(tile_count, from_index, to_index)` for each pair of indices
// that a Slide of `pattern` can have.
template <typename Value>
class SlideMap {
 public:
  explicit SlideMap(const Pattern& pattern) {
    for (int from = 0; from < pattern.tile_count(); ++from) {
      for (int to = 0; to < pattern.tile_count(); ++to) {
        if (std::abs(to - from) < pattern.goal().shape.column_count)
          values_[from][to].emplace(pattern.tile_count(), from, to);
      }
    }
  }

  const Value& At(int from_index, int to_index) const {
    return *values_[from_index][to_index];
  }

 private:
  std::array<std::array<std::optional<Value>, kMaxDistanceTableCells>,
             kMaxDistanceTableCells>
      values_;
};

}  // namespace solvemill::puzzle
