// Parallel, resumable iterative deepening (IDA*) for any shape and heuristic.
// It uses all threads of the caller's TBB arena.

#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "solvers/parallel/deadline.h"
#include "solvers/puzzle/board.h"

namespace solvemill::puzzle {

// The tree of paths from one board. A path's cost is its length plus a
// heuristic, which must be admissible and have the parity of the true distance.
class SearchTree {
 public:
  // The cost of a pruned path.
  static constexpr int kInfiniteCost = std::numeric_limits<int>::max();

  // The progress of one subtree's exploration.
  struct Visit {
    bool is_done = false;
    uint64_t expanded = 0;
    int max_depth = 0;  // Of the paths within the threshold.
    std::optional<Moves> solution;
    std::string continuation;  // Resume state, in a tree-specific format.
  };

  virtual ~SearchTree() = default;

  // The maximum cost of a prefix of `path`, which must be legal. Thread-safe.
  virtual int GetCost(std::span<const Move> path) const = 0;

  // Explores the extensions of `path` that cost at most `threshold`, until one
  // reaches the goal. Requires GetCost(path) <= threshold, and that no solution
  // is shorter than `threshold`. Pauses once `visit.expanded` exceeds
  // `max_nodes`; a later call, in any process, resumes with the same result.
  // Thread-safe.
  virtual void Explore(std::span<const Move> path, int threshold,
                       uint64_t max_nodes, Visit& visit) const = 0;
};

struct Subtree {
  Moves path;
  int cost = 0;

  // From the previous iteration. When a subtree is split, its children divide
  // `size` and inherit `max_depth`.
  uint64_t size = 0;
  int max_depth = 0;

  SearchTree::Visit visit;  // In the current iteration.
};

// The resumable state of a search. It is valid with any SearchLimits.
struct SearchState {
  uint64_t CountNodes() const {
    uint64_t nodes = std::reduce(iterations.begin(), iterations.end());
    for (const Subtree& subtree : subtrees) nodes += subtree.visit.expanded;
    return nodes;
  }

  std::vector<uint64_t> iterations;  // Nodes in each finished iteration.
  std::optional<Moves> solution;     // From the last finished iteration.

  std::vector<Subtree> subtrees;
  bool is_in_iteration = false;  // If so, `subtrees` is in visit order.

  double seconds = 0;
};

// Estimates the remaining time of a search's current iteration.
class TimeEstimator {
 public:
  // Records that the search expanded `nodes` more nodes in `seconds`.
  void AddWork(uint64_t nodes, double seconds);

  // Assumes that no solution ends the iteration early. Returns nullopt until
  // there is enough data.
  std::optional<double> EstimateSecondsLeft(const SearchState& state) const;

 private:
  // Exponentially decayed sums, because threads join and leave a search.
  double nodes_ = 0;
  double seconds_ = 0;
};

struct SearchProgress {
  int bound = 0;  // No solution is shorter.
  uint64_t expanded = 0;
  std::optional<double> seconds_left;  // For this iteration, if known.
};

struct SearchLimits {
  using CopyState = absl::FunctionRef<SearchState()>;

  uint64_t max_nodes = std::numeric_limits<uint64_t>::max();
  int max_length = SearchTree::kInfiniteCost;
  parallel::Deadline deadline;

  // Called ten times a second, and at the start of each large iteration. Calls
  // are serialized, and run on a search thread while the others continue.
  std::function<void(const SearchProgress&, CopyState)> on_progress;
};

struct SearchResult {
  // Absent if the search reached a limit.
  std::optional<Moves> moves;
  int lower_bound = 0;  // No solution is shorter.
  uint64_t expanded = 0;
};

// `tree` must belong to `board`, which must be solvable. Resumes from `state`,
// which is new or from a search of the same tree. Unless the deadline expires,
// the result depends on neither `state` nor the thread count.
SearchResult Search(const Board& board, const SearchTree& tree,
                    const SearchLimits& limits, SearchState& state);

inline SearchResult Search(const Board& board, const SearchTree& tree,
                           const SearchLimits& limits = {}) {
  SearchState state;
  return Search(board, tree, limits, state);
}

}  // namespace solvemill::puzzle
