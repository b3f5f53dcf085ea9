// Breadth-first search from the goal, with a bit for each state. A slide maps
// all permutations of one layout to another layout, so a level is computed one
// layout at a time, from the frontiers of its neighbors.

#include "solvers/puzzle/table_builder.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cassert>
#include <cstddef>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "solvers/parallel/thread_group.h"

namespace solvemill::puzzle {
namespace {

// A word holds 60 ranks, not 64: 60 divides 5! and every larger factorial, so
// the long runs of a RankTransform are copied as whole words.
constexpr int kRanksPerWord = 60;

constexpr int64_t CountWords(int64_t permutation_count) {
  return (permutation_count + kRanksPerWord - 1) / kRanksPerWord;
}
constexpr uint32_t GetBitIndex(uint32_t rank) {
  return rank / kRanksPerWord * 64 + rank % kRanksPerWord;
}

// With a bit for each state.
int64_t CountWords(const Pattern& pattern) {
  return std::ssize(pattern.layouts().all()) *
         CountWords(pattern.permutation_count());
}

// A slice of 8! ranks is the unit of parallel work. In patterns with more
// ranks, a slide passes at most three tiles, so a RankTransform with runs
// shorter than 5! has a period that divides 8!, and never moves a bit out of
// its slice.
constexpr int64_t kWordsPerSlice = Factorial(8) / kRanksPerWord;

// Applies a RankTransform to a bit set of ranks.
class BitsetTransform {
 public:
  BitsetTransform(int size, int from, int to) : inverse_(size, to, from) {
    if (from == to || inverse_.run_length() % kRanksPerWord == 0) return;
    const RankTransform forward(size, from, to);
    const int64_t permutation_count = std::min(Factorial(size), Factorial(8));
    bit_map_.resize(CountWords(permutation_count) * 64);
    for (uint32_t rank = 0; rank < permutation_count; ++rank)
      bit_map_[GetBitIndex(rank)] = GetBitIndex(forward.Apply(rank));
  }

  // ORs the transformed `set` into `slice`, which starts at word `first`.
  void AddTo(std::span<Word> slice, int64_t first, const Word* set) const {
    if (bit_map_.empty()) {
      AddRuns(slice, first, set);
    } else {
      AddBits(slice, set + first);
    }
  }

 private:
  void AddRuns(std::span<Word> slice, int64_t first, const Word* set) const {
    // Runs and slices are factorials, so the shorter divides the longer.
    const size_t length =
        std::min<size_t>(CountWords(inverse_.run_length()), slice.size());
    for (size_t start = 0; start < slice.size(); start += length) {
      const Word* run =
          set + inverse_.Apply((first + start) * kRanksPerWord) / kRanksPerWord;
      for (size_t i = 0; i < length; ++i) slice[start + i] |= run[i];
    }
  }

  void AddBits(std::span<Word> slice, const Word* words) const {
    for (size_t i = 0; i < slice.size(); ++i) {
      for (Word remaining = words[i]; remaining != 0;
           remaining &= remaining - 1) {
        const uint16_t bit = bit_map_[i * 64 + std::countr_zero(remaining)];
        slice[bit / 64] |= Word{1} << (bit % 64);
      }
    }
  }

  RankTransform inverse_;
  // The destination of each bit of a slice. Empty if runs are whole words.
  std::vector<uint16_t> bit_map_;
};

// The states of one layout that have just been reached, from word `first` on.
struct Level {
  int64_t layout;
  int64_t first;
  std::span<const Word> states;
  int depth;
};

class TableBuilder {
 public:
  // `clear` and `record` are called concurrently. `clear(layout)` is called
  // once, before any `record` for that layout.
  TableBuilder(const Pattern& pattern, absl::FunctionRef<void(int64_t)> clear,
               absl::FunctionRef<void(const Level&)> record)
      : pattern_(pattern),
        clear_(clear),
        record_(record),
        words_per_layout_(CountWords(pattern.permutation_count())),
        seen_(AllocateWords()),
        frontier_(AllocateWords()),
        transforms_(pattern),
        neighbors_(pattern.layouts().all().size()),
        last_depth_(neighbors_.size()),
        state_counts_(neighbors_.size()) {}

  absl::Status Run(absl::FunctionRef<void(double)> progress,
                   const std::stop_token& stop) {
    const int64_t layout_count = std::ssize(neighbors_);
    absl::Status status =
        parallel::ForEach(layout_count, stop,
                          [this](int64_t layout) { InitializeLayout(layout); });
    if (!status.ok()) return status;
    std::array<Word, 1> goal_bits = {1};
    AddNewStates(pattern_.layouts().GetLayoutIndex(pattern_.goal_cells(),
                                                   pattern_.goal().blank),
                 0, goal_bits, 0);

    const int64_t slice_count =
        (words_per_layout_ + kWordsPerSlice - 1) / kWordsPerSlice;
    for (int64_t depth = 1, previous_count = 0, state_count = 1;
         state_count > previous_count; ++depth) {
      const std::vector<int> active_layouts = ListActiveLayouts(depth);
      status = parallel::ForEach(
          std::ssize(active_layouts) * slice_count, stop, [&](int64_t task) {
            ExpandSlice(active_layouts[task / slice_count],
                        task % slice_count * kWordsPerSlice, depth);
          });
      if (!status.ok()) return status;
      previous_count = std::exchange(
          state_count, std::accumulate(state_counts_.begin(),
                                       state_counts_.end(), int64_t{0}));
      progress(static_cast<double>(state_count) / pattern_.entry_count());
    }
    return absl::OkStatus();
  }

 private:
  // The indices are those of the Slide from `layout`.
  struct Neighbor {
    uint32_t layout : 24;
    uint32_t from_index : 4;
    uint32_t to_index : 4;
  };

  // InitializeLayout() zeroes the words: touching this much memory can take
  // seconds, and there it is parallel and cancelable.
  std::unique_ptr<Word[]> AllocateWords() const {
    return std::make_unique_for_overwrite<Word[]>(CountWords(pattern_));
  }

  void InitializeLayout(int64_t layout) {
    std::fill_n(&seen_[layout * words_per_layout_], words_per_layout_, 0);
    std::fill_n(&frontier_[layout * words_per_layout_], words_per_layout_, 0);
    clear_(layout);
    last_depth_[layout].store(kUnreachable, std::memory_order_relaxed);
    const Layouts& layouts = pattern_.layouts();
    ForEachSlide(pattern_.goal().shape, layouts.all()[layout],
                 [&](const Slide& slide) {
                   neighbors_[layout].push_back(
                       {layouts.GetLayoutIndex(slide.occupied, slide.from_cell),
                        static_cast<uint32_t>(slide.to_index),
                        static_cast<uint32_t>(slide.from_index)});
                 });
  }

  // Each slide changes one tile's checkerboard color, so a layout and its
  // neighbors are active at alternate depths: no frontier is both read and
  // written in one level.
  std::vector<int> ListActiveLayouts(int depth) const {
    const Shape shape = pattern_.goal().shape;
    CellSet black_cells = 0;
    for (int cell = 0; cell < shape.cell_count(); ++cell)
      black_cells |= (shape.GetDistance(0, cell) % 2) << cell;
    const auto get_color = [&](CellSet cells) {
      return CountCells(cells & black_cells) % 2;
    };
    const int color = (get_color(pattern_.goal_cells()) + depth) % 2;
    std::vector<int> active_layouts;
    for (int layout = 0; layout < std::ssize(neighbors_); ++layout) {
      if (get_color(pattern_.layouts().all()[layout].occupied) == color &&
          state_counts_[layout] < pattern_.permutation_count())
        active_layouts.push_back(layout);
    }
    return active_layouts;
  }

  // Finds the states at `depth` in the slice that starts at word `first`.
  void ExpandSlice(int layout, int64_t first, int depth) {
    std::array<Word, kWordsPerSlice> buffer;
    std::span<Word> reached;
    for (const Neighbor source : neighbors_[layout]) {
      if (last_depth_[source.layout] != depth - 1) continue;
      if (reached.empty()) {
        reached = std::span(buffer).first(
            std::min(kWordsPerSlice, words_per_layout_));
        std::ranges::fill(reached, 0);
      }
      transforms_.At(source.from_index, source.to_index)
          .AddTo(reached, first, &frontier_[source.layout * words_per_layout_]);
    }
    AddNewStates(layout, first, reached, depth);
  }

  // Makes the new states among `reached` the frontier, and records their depth.
  void AddNewStates(int layout, int64_t first, std::span<const Word> reached,
                    int depth) {
    assert(first + std::ssize(reached) <= words_per_layout_ &&
           depth < kUnreachable);
    Word* const seen = &seen_[layout * words_per_layout_ + first];
    Word* const frontier = &frontier_[layout * words_per_layout_ + first];
    int64_t count = 0;
    for (size_t i = 0; i < reached.size(); ++i) {
      frontier[i] = reached[i] & ~seen[i];
      seen[i] |= frontier[i];
      if (frontier[i] != 0) count += std::popcount(frontier[i]);
    }
    if (count == 0) return;
    record_({layout, first, {frontier, reached.size()}, depth});
    last_depth_[layout].store(depth, std::memory_order_relaxed);
    state_counts_[layout] += count;
  }

  const Pattern& pattern_;
  const absl::FunctionRef<void(int64_t)> clear_;
  const absl::FunctionRef<void(const Level&)> record_;
  const int64_t words_per_layout_;
  // Bit sets of states.
  const std::unique_ptr<Word[]> seen_;
  const std::unique_ptr<Word[]> frontier_;
  const SlideMap<BitsetTransform> transforms_;
  // For each layout: its neighbors, the last depth at which it gained states,
  // and its state count.
  std::vector<std::vector<Neighbor>> neighbors_;
  std::vector<std::atomic<uint8_t>> last_depth_;
  std::vector<std::atomic<int32_t>> state_counts_;
};

// Afterwards bit j of word i is what bit i of word j was.
void Transpose(std::array<Word, 64>& matrix) {
  Word low = 0xffff'ffff;
  for (int half = 32; half > 0; half /= 2, low ^= low << half) {
    for (int i = 0; i < 64; i = (i + half + 1) & ~half) {
      const Word difference = (matrix[i] >> half ^ matrix[i + half]) & low;
      matrix[i] ^= difference << half;
      matrix[i + half] ^= difference;
    }
  }
}

// Fills `table` in rank-major order. `get_word(layout, i)` returns word i of
// the layout's bit set.
absl::Status StoreByRank(const Pattern& pattern, const auto& get_word,
                         std::span<Word> table, const std::stop_token& stop) {
  assert(std::ssize(table) == pattern.word_count());
  const int64_t layout_count = std::ssize(pattern.layouts().all());
  const int64_t stride = pattern.words_per_rank();
  return parallel::ForEach(
      CountWords(pattern.permutation_count()) * stride, stop,
      [&](int64_t task) {
        const int64_t word = task / stride;
        const int64_t column = task % stride;
        std::array<Word, 64> matrix = {};
        const int64_t row_count =
            std::min<int64_t>(64, layout_count - 64 * column);
        for (int64_t i = 0; i < row_count; ++i)
          matrix[i] = get_word(64 * column + i, word);
        Transpose(matrix);
        const int64_t first = word * kRanksPerWord;
        const int64_t rank_count = std::min<int64_t>(
            kRanksPerWord, pattern.permutation_count() - first);
        for (int64_t i = 0; i < rank_count; ++i)
          table[(first + i) * stride + column] = matrix[i];
      });
}

}  // namespace

absl::Status BuildDistances(const Pattern& pattern, std::span<uint8_t> table,
                            absl::FunctionRef<void(double)> progress,
                            const std::stop_token& stop) {
  assert(std::ssize(table) == pattern.entry_count());
  const auto clear = [&](int64_t layout) {
    std::fill(table.begin() + pattern.GetEntryIndex(layout, 0),
              table.begin() + pattern.GetEntryIndex(layout + 1, 0),
              kUnreachable);
  };
  const auto record = [&](const Level& level) {
    uint8_t* const entries = &table[pattern.GetEntryIndex(
        level.layout, level.first * kRanksPerWord)];
    const int shift = pattern.pairs_ranks() ? 1 : 0;
    const auto [layout, first, states, depth] = level;
    for (size_t i = 0; i < states.size(); ++i) {
      for (Word remaining = states[i]; remaining != 0;
           remaining &= remaining - 1)
        entries[(i * kRanksPerWord + std::countr_zero(remaining)) >> shift] =
            depth;
    }
  };
  return TableBuilder(pattern, clear, record).Run(progress, stop);
}

absl::Status BuildBits(const Pattern& pattern, std::span<Word> table,
                       absl::FunctionRef<void(double)> progress,
                       const std::stop_token& stop) {
  const int64_t word_count = CountWords(pattern.permutation_count());
  const auto by_layout =
      std::make_unique_for_overwrite<Word[]>(CountWords(pattern));
  const auto clear = [&](int64_t layout) {
    std::fill_n(&by_layout[layout * word_count], word_count, 0);
  };
  const auto record = [&](const Level& level) {
    if ((level.depth & 2) == 0) return;
    Word* const bits = &by_layout[level.layout * word_count + level.first];
    for (size_t i = 0; i < level.states.size(); ++i) bits[i] |= level.states[i];
  };
  absl::Status status =
      TableBuilder(pattern, clear, record).Run(progress, stop);
  if (!status.ok()) return status;
  return StoreByRank(
      pattern,
      [&](int64_t layout, int64_t word) {
        return by_layout[layout * word_count + word];
      },
      table, stop);
}

absl::Status PackBits(const Pattern& pattern,
                      std::span<const uint8_t> distances, std::span<Word> table,
                      const std::stop_token& stop) {
  assert(std::ssize(distances) == pattern.entry_count() &&
         !pattern.pairs_ranks());
  const int64_t permutation_count =
      std::min<int64_t>(pattern.permutation_count(), kRanksPerWord);
  const auto get_word = [&](int64_t layout, int64_t word) {
    const uint8_t* distance =
        &distances[pattern.GetEntryIndex(layout, word * kRanksPerWord)];
    Word bits = 0;
    for (int bit = 0; bit < permutation_count; ++bit, ++distance)
      bits |= Word{*distance != kUnreachable && (*distance & 2) != 0} << bit;
    return bits;
  };
  return StoreByRank(pattern, get_word, table, stop);
}

int64_t GetBuildScratchBytes(const Pattern& pattern) {
  constexpr int64_t kNeighborBytes = 128;  // An estimate, per layout.
  return (HasDistanceTable(pattern.goal().shape) ? 2 : 3) *
             CountWords(pattern) * int64_t{sizeof(Word)} +
         std::ssize(pattern.layouts().all()) * kNeighborBytes;
}

}  // namespace solvemill::puzzle
