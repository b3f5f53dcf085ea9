#include "batch/problems/sharks/games.h"

#include <algorithm>
#include <cassert>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace solvemill {
namespace {

constexpr int kMaxIrregularSize = 15;

// Every shark needs an adjacent empty cell, so the empty cells are a dominating
// set of the grid, and the densest games have a minimum one. A diagonal lattice
// with one cell in five is optimal away from the edges. Local search then
// removes the last few cells, at the corners of a large grid and anywhere on a
// small one.
class DominatingSet {
 public:
  explicit DominatingSet(int size)
      : size_(size),
        is_member_(size * size),
        cover_count_(is_member_.size()),
        weight_(is_member_.size(), 1),
        changed_at_(is_member_.size()) {}

  int count() const { return count_; }
  const std::vector<bool>& membership() const { return is_member_; }

  // Lattice points just outside the grid are clamped to its edge.
  void AddLattice(int offset) {
    for (int row = -1; row <= size_; ++row) {
      for (int column = -1; column <= size_; ++column) {
        const int inner_row = std::clamp(row, 0, size_ - 1);
        const int inner_column = std::clamp(column, 0, size_ - 1);
        const int cell = inner_row * size_ + inner_column;
        if ((2 * row + column + 5) % 5 == offset &&
            (row == inner_row || column == inner_column) && !is_member_[cell])
          FlipCell(cell);
      }
    }
  }

  // Tries to remove one member by local search in the square at `top`, `left`.
  // Cells that stay uncovered gain weight, to escape local minima (Cai and
  // others, 2013).
  bool TryShrink(int top, int left, int side, int step_count, Random& random) {
    std::vector<int> square;
    square.reserve(side * side);
    for (int i = 0; i < side * side; ++i)
      square.push_back((top + i / side) * size_ + left + i % side);
    const DominatingSet snapshot = *this;
    for (int added_cell = -1; step_count > 0; --step_count) {
      while (count_ >= snapshot.count_ - (added_cell < 0 ? 0 : 1))
        FlipCell(PickBestCell(square, /*to_add=*/false, added_cell));
      for (added_cell = 0;
           !uncovered_.empty() && count_ + 1 < snapshot.count_;) {
        added_cell = PickBestCell(
            GetNeighborhood(
                uncovered_[random.NextBelow(std::ssize(uncovered_))]),
            /*to_add=*/true, last_flipped_);
        FlipCell(added_cell);
      }
      if (uncovered_.empty()) return true;
      for (const int cell : uncovered_) ++weight_[cell];
    }
    *this = snapshot;
    return false;
  }

 private:
  // Returns `cell` and its neighbors.
  absl::InlinedVector<int, 5> GetNeighborhood(int cell) const {
    absl::InlinedVector<int, 5> cells = {cell};
    if (cell >= size_) cells.push_back(cell - size_);
    if (cell + size_ < size_ * size_) cells.push_back(cell + size_);
    if (cell % size_ > 0) cells.push_back(cell - 1);
    if (cell % size_ + 1 < size_) cells.push_back(cell + 1);
    return cells;
  }

  // The cell whose flip minimizes the uncovered weight, avoiding `tabu`. Ties
  // go to the least recently flipped.
  int PickBestCell(std::span<const int> cells, bool to_add, int tabu) const {
    std::tuple<bool, int64_t, int64_t, int> best = {
        true, std::numeric_limits<int64_t>::max(), 0, -1};
    for (const int cell : cells) {
      if (is_member_[cell] == to_add) continue;
      int64_t weight = 0;
      for (const int neighbor : GetNeighborhood(cell))
        weight +=
            cover_count_[neighbor] == (to_add ? 0 : 1) ? weight_[neighbor] : 0;
      best = std::min(best, {cell == tabu, to_add ? -weight : weight,
                             changed_at_[cell], cell});
    }
    return std::get<3>(best);
  }

  void FlipCell(int cell) {
    is_member_[cell].flip();
    const int delta = is_member_[cell] ? 1 : -1;
    count_ += delta;
    changed_at_[cell] = ++clock_;
    last_flipped_ = cell;
    for (const int neighbor : GetNeighborhood(cell)) {
      if (cover_count_[neighbor] == 0) std::erase(uncovered_, neighbor);
      cover_count_[neighbor] += delta;
      if (cover_count_[neighbor] == 0) uncovered_.push_back(neighbor);
    }
  }

  int size_;
  std::vector<bool> is_member_;
  std::vector<int> cover_count_;  // The members in each cell's neighborhood.
  std::vector<int64_t> weight_;
  std::vector<int64_t> changed_at_;
  std::vector<int> uncovered_;  // Valid after AddLattice().
  int count_ = 0;
  int last_flipped_ = -1;
  int64_t clock_ = 0;
};

// The size of a minimum dominating set (Gonçalves, Pinlou, Rao and Thomassé,
// 2011).
int GetDominationNumber(int size) {
  constexpr std::array<int, kMaxIrregularSize + 1> kDominationNumbers = {
      0, 1, 2, 3, 4, 7, 10, 12, 16, 20, 24, 29, 35, 40, 47, 53};
  return size <= kMaxIrregularSize ? kDominationNumbers[size]
                                   : (size + 2) * (size + 2) / 5 - 4;
}

// Returns the membership of each cell, in row-major order. Deterministic.
std::vector<bool> FindMinDominatingSet(int size) {
  constexpr int kStepCount = 1000;
  const int side = size <= kMaxIrregularSize ? size : 7;
  for (int attempt = 0;; ++attempt) {
    Random random(size, attempt);
    DominatingSet dominating_set(size);
    dominating_set.AddLattice(attempt % 5);
    for (int corner = 0; corner < 4; ++corner) {
      while (dominating_set.count() > GetDominationNumber(size) &&
             dominating_set.TryShrink(corner / 2 * (size - side),
                                      corner % 2 * (size - side), side,
                                      kStepCount, random)) {
      }
    }
    if (dominating_set.count() == GetDominationNumber(size))
      return dominating_set.membership();
  }
}

using sharks::kDirectionCount;
using sharks::kPrioritiesPerShark;

using Permutation = std::array<int32_t, kDirectionCount>;
constexpr auto kPermutations = [] {
  std::array<Permutation, 24> permutations;
  Permutation permutation = {1, 2, 3, 4};
  for (Permutation& next : permutations) {
    next = permutation;
    std::ranges::next_permutation(permutation);
  }
  return permutations;
}();

// The number of cells with an even row + column, which is at least half.
constexpr int64_t CountEvenCells(int64_t size) { return (size * size + 1) / 2; }

// Places sharks on a grid so that each is adjacent to an empty cell.
class Grid {
 public:
  Grid(int size, std::span<int32_t> cells) : size_(size), cells_(cells) {}

  // A shark's neighbors all have the other color, and so are empty.
  void PlaceOnOneColor(Random& random, int shark_count) {
    assert(shark_count <= CountEvenCells(size_));
    std::ranges::fill(cells_, 0);
    const bool fits_either_color = shark_count <= std::ssize(cells_) / 2;
    const int color =
        fits_either_color ? static_cast<int>(random.NextBelow(2)) : 0;
    for (int shark = 1; shark <= shark_count;) {
      const auto [row, column] = SampleCell(random);
      if ((row + column) % 2 == color && GetCell(row, column) == 0)
        GetCell(row, column) = shark++;
    }
  }

  // While over half the cells are empty, one of them can take a shark without
  // blocking any. The last shark of a full odd grid may have no such cell, in
  // which case the placement restarts.
  void PlaceAnywhere(Random& random, int shark_count) {
    assert(shark_count <= CountEvenCells(size_));
    while (true) {
      std::ranges::fill(cells_, 0);
      int shark = 1;
      for (size_t attempt = 0; attempt < 8 * cells_.size(); ++attempt) {
        const auto [row, column] = SampleCell(random);
        if (!IsEmpty(row, column)) continue;
        GetCell(row, column) = shark;
        if (CausesBlocking(row, column)) {
          GetCell(row, column) = 0;
        } else if (++shark > shark_count) {
          return;
        }
      }
    }
  }

  // For sharks on over half the cells. Places them outside a random reflection
  // of `is_empty`, and then makes random relocations that block no shark.
  void PlaceDensely(Random& random, int shark_count,
                    const std::vector<bool>& is_empty) {
    assert(shark_count <= std::ranges::count(is_empty, false));
    std::ranges::fill(cells_, 0);
    const int64_t symmetry = random.NextBelow(8);
    for (int shark = 1; shark <= shark_count;) {
      const auto [row, column] = SampleCell(random);
      const int y = (symmetry & 1) != 0 ? size_ - 1 - row : row;
      const int x = (symmetry & 2) != 0 ? size_ - 1 - column : column;
      if (!is_empty[(symmetry & 4) != 0 ? x * size_ + y : y * size_ + x] &&
          GetCell(row, column) == 0)
        GetCell(row, column) = shark++;
    }
    for (size_t attempt = 0; attempt < 8 * cells_.size(); ++attempt) {
      const auto [from_row, from_column] = SampleCell(random);
      const auto [row, column] = SampleCell(random);
      if (IsEmpty(from_row, from_column) || !IsEmpty(row, column)) continue;
      std::swap(GetCell(from_row, from_column), GetCell(row, column));
      if (CausesBlocking(row, column))
        std::swap(GetCell(from_row, from_column), GetCell(row, column));
    }
  }

 private:
  // Whether the shark at `row`, `column` or a neighbor of it is blocked.
  bool CausesBlocking(int row, int column) const {
    return IsBlocked(row, column) ||
           HasMatchingNeighbor(row, column, &Grid::IsBlocked);
  }

  std::pair<int, int> SampleCell(Random& random) const {
    Random::Choices choices = random.NextChoices(cells_.size());
    return {choices.NextBelow(size_), choices.NextBelow(size_)};
  }

  int32_t& GetCell(int row, int column) const {
    return cells_[row * size_ + column];
  }

  bool IsEmpty(int row, int column) const { return GetCell(row, column) == 0; }

  bool IsBlocked(int row, int column) const {
    return !IsEmpty(row, column) &&
           !HasMatchingNeighbor(row, column, &Grid::IsEmpty);
  }

  bool HasMatchingNeighbor(int row, int column,
                           bool (Grid::*predicate)(int, int) const) const {
    return (row > 0 && (this->*predicate)(row - 1, column)) ||
           (row + 1 < size_ && (this->*predicate)(row + 1, column)) ||
           (column > 0 && (this->*predicate)(row, column - 1)) ||
           (column + 1 < size_ && (this->*predicate)(row, column + 1));
  }

  int size_;
  std::span<int32_t> cells_;
};

}  // namespace

const std::vector<bool>& DominatingSetCache::Get(int size) {
  const std::scoped_lock lock(mutex_);
  if (sets_[size].empty()) sets_[size] = FindMinDominatingSet(size);
  return sets_[size];
}

int64_t GameSizes::GetMaxSharks(int64_t size) const {
  return any_color ? size * size - GetDominationNumber(size)
                   : CountEvenCells(size);
}

int64_t GameSizes::GetMaxValues() const {
  return grid.high * grid.high + sharks.high * (1 + kPrioritiesPerShark);
}

GameSizes GetLongGameSizes(Range seconds) {
  const int64_t min_scent = std::max(seconds.low - 20, seconds.low / 2);
  return {.grid = {3, 4},
          .sharks = {2, 3},
          .scent = {std::max<int64_t>(min_scent, 1), seconds.high}};
}

sharks::Instance DrawGame(Random& random, const GameSizes& sizes,
                          std::span<int32_t> buffer) {
  assert(std::ssize(buffer) >= sizes.GetMaxValues());
  const auto size = static_cast<int32_t>(random.NextInRange(sizes.grid));
  const auto shark_count = static_cast<int32_t>(random.NextInRange(
      {sizes.sharks.low,
       std::min(sizes.sharks.high, sizes.GetMaxSharks(size))}));
  const auto scent = static_cast<int32_t>(random.NextInRange(sizes.scent));
  const std::span cells = buffer.first(int64_t{size} * size);
  const std::span facings = buffer.subspan(cells.size(), shark_count);
  const std::span priorities =
      buffer.last(int64_t{shark_count} * kPrioritiesPerShark);

  Grid grid(size, cells);
  if (shark_count > CountEvenCells(size)) {
    grid.PlaceDensely(random, shark_count, sizes.dominating_sets->Get(size));
  } else if (sizes.any_color) {
    grid.PlaceAnywhere(random, shark_count);
  } else {
    grid.PlaceOnOneColor(random, shark_count);
  }
  auto output = priorities.begin();
  for (int32_t& facing : facings) {
    constexpr uint64_t kPermutationCount = kPermutations.size();
    Random::Choices choices = random.NextChoices(
        kDirectionCount * kPermutationCount * kPermutationCount *
        kPermutationCount * kPermutationCount);
    facing = static_cast<int32_t>(1 + choices.NextBelow(kDirectionCount));
    for (int i = 0; i < kDirectionCount; ++i)
      output = std::ranges::copy(
                   kPermutations[choices.NextBelow(kPermutationCount)], output)
                   .out;
  }
  return {.size = size,
          .scent_duration = scent,
          .grid = cells,
          .facing = facings,
          .priorities = priorities};
}

}  // namespace solvemill
