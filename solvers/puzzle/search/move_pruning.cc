#include "solvers/puzzle/search/move_pruning.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/numeric/int128.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill::puzzle {
namespace {

constexpr int kCellBits = 5;
constexpr int kCellMask = (1 << kCellBits) - 1;
constexpr int kMaxLength = 16;

// A first cell, and two bits for each move from it, the latest lowest.
struct Path {
  Path Append(Shape shape, Move move) const {
    return {moves << 2 | move, static_cast<uint8_t>(length + 1), first_cell,
            static_cast<uint8_t>(last_cell + shape.GetOffset(move))};
  }
  Path DropLast(Shape shape) const {
    const int offset = shape.GetOffset(static_cast<Move>(moves & 3));
    return {moves >> 2, static_cast<uint8_t>(length - 1), first_cell,
            static_cast<uint8_t>(last_cell - offset)};
  }
  Path DropFirst(Shape shape) const {
    const int shift = 2 * (length - 1);
    const int offset = shape.GetOffset(static_cast<Move>(moves >> shift));
    return {moves & ((1U << shift) - 1), static_cast<uint8_t>(length - 1),
            static_cast<uint8_t>(first_cell + offset), last_cell};
  }

  uint64_t key() const {
    return uint64_t{moves} << 16 | length << 8 | first_cell;
  }

  uint32_t moves;
  uint8_t length;
  uint8_t first_cell;
  uint8_t last_cell;
};

Path MakeEmptyPath(uint8_t cell) { return {0, 0, cell, cell}; }

// Field i is the cell that the tile now on cell i came from.
using Permutation = absl::uint128;

Permutation SwapCells(Permutation permutation, int a, int b) {
  const Permutation difference =
      (permutation >> kCellBits * a ^ permutation >> kCellBits * b) & kCellMask;
  return permutation ^ difference << kCellBits * a ^
         difference << kCellBits * b;
}

// The paths from `start` that become redundant with their last move. Paths are
// enumerated by length and then in kMoves order, and the first to produce each
// permutation is kept.
std::vector<Path> FindRedundantPaths(Shape shape, int start, int length) {
  Permutation identity = 0;
  for (int cell = 0; cell < shape.cell_count(); ++cell)
    identity |= Permutation(cell) << kCellBits * cell;
  std::vector<std::pair<Path, Permutation>> frontier = {
      {MakeEmptyPath(start), identity}};
  absl::flat_hash_set<Permutation> seen = {identity};
  std::vector<Path> redundant_paths;
  for (int moves = 1; moves <= length; ++moves) {
    seen.reserve(seen.size() + 3 * frontier.size());
    for (const auto& [prefix, prefix_permutation] :
         std::exchange(frontier, {})) {
      for (const Move move : kMoves) {
        // List reversals only as paths of length 2.
        const bool is_reversal =
            moves > 2 && ReverseMove(move) == (prefix.moves & 3);
        if (is_reversal || !shape.CanMove(prefix.last_cell, move)) continue;
        const Path path = prefix.Append(shape, move);
        const Permutation permutation =
            SwapCells(prefix_permutation, prefix.last_cell, path.last_cell);
        if (!seen.insert(permutation).second) {
          redundant_paths.push_back(path);
        } else if (moves < length) {
          frontier.emplace_back(path, permutation);
        }
      }
    }
  }
  return redundant_paths;
}

// The redundant paths that contain no shorter redundant path.
std::vector<Path> FindMinimalRedundantPaths(Shape shape, int length,
                                            const std::stop_token& stop) {
  std::vector<std::vector<Path>> by_start(shape.cell_count());
  const auto find = [&](int64_t start) {
    by_start[start] = FindRedundantPaths(shape, start, length);
  };
  if (!parallel::ForEach(shape.cell_count(), stop, find).ok()) return {};
  std::vector<Path> paths;
  absl::flat_hash_set<uint64_t> keys;
  for (const std::vector<Path>& start_paths : by_start) {
    paths.append_range(start_paths);
    for (const Path path : start_paths) keys.insert(path.key());
  }
  std::erase_if(paths, [&](Path path) {
    while (path.length > 0) {
      path = path.DropFirst(shape);
      if (keys.contains(path.key())) return true;
    }
    return false;
  });
  return paths;
}

}  // namespace

// As in the Aho-Corasick automaton, a state is the longest suffix of the path
// so far that is a prefix of a redundant path.
MovePruner::MovePruner(Shape shape, int length, const std::stop_token& stop) {
  assert(HasTable(shape) && length <= kMaxLength);
  std::vector<Path> states;
  absl::flat_hash_map<uint64_t, State> state_by_key;
  const auto add_state = [&](Path path) {
    const bool inserted =
        state_by_key.emplace(path.key(), states.size()).second;
    if (inserted) states.push_back(path);
    return inserted;
  };
  for (int cell = 0; cell < shape.cell_count(); ++cell)
    add_state(MakeEmptyPath(cell));
  for (Path path : FindMinimalRedundantPaths(shape, length, stop)) {
    state_by_key[path.key()] = kPruned;
    while (add_state(path.DropLast(shape))) path = path.DropLast(shape);
  }

  transitions_.resize(states.size());
  parallel::ForEach(std::ssize(states), stop, [&](int64_t state) {
    transitions_[state].fill(kPruned);
    for (const Move move : kMoves) {
      if (!shape.CanMove(states[state].last_cell, move)) continue;
      Path suffix = states[state].Append(shape, move);
      while (!state_by_key.contains(suffix.key()))
        suffix = suffix.DropFirst(shape);
      transitions_[state][move] = state_by_key.at(suffix.key());
    }
  }).IgnoreError();
}

}  // namespace solvemill::puzzle
