// Solves boards that are too large for a distance table: optimally, or with
// proven lower and upper bounds.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>

#include "absl/status/statusor.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/pattern_tree.h"
#include "solvers/puzzle/search/search.h"

namespace solvemill::puzzle {

inline constexpr int kMinEffort = 1;
inline constexpr int kMaxEffort = 9;

// The default `max_nodes` for a board that is too large for pattern databases.
inline constexpr uint64_t kDefaultManhattanNodes = 10'000'000;

// Stores the states of long searches. `method` is a short phrase that
// identifies the tree or beam. Thread-safe.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  virtual std::optional<SearchState> Load(const Board& board,
                                          std::string_view method) const = 0;
  virtual void Save(const Board& board, std::string_view method,
                    const SearchState& state) const = 0;
};

struct Request {
  std::optional<uint64_t> max_nodes;  // For each search.

  // The search ignores longer solutions.
  int max_length = SearchTree::kInfiniteCost;

  // If set, also limits the work, and guarantees a solution unless `timeout`
  // expires before the first is found.
  std::optional<int> effort;

  bool next_moves = false;

  // Known results, which are not searched for again: an optimal solution, and
  // first moves that increase the distance.
  std::optional<Moves> solution;
  MoveSet suboptimal_moves = 0;

  // Returns the tables for the board's goal. Called only if a brief search
  // without them fails.
  std::function<absl::StatusOr<const SearchTables*>()> tables;
  // Uses `tables` immediately. This may change the solution, and whether
  // `max_nodes` suffices.
  bool skip_brief_search = false;

  std::stop_token stop;
  // In seconds, for the whole request, excluding the wait for `tables`.
  std::optional<double> timeout;
  const Checkpoints* checkpoints = nullptr;

  // SearchProgress::expanded is the total over all searches for the board.
  std::function<void(const SearchProgress&)> on_progress;
};

struct SolverResult {
  bool is_optimal() const { return moves && std::ssize(*moves) == lower_bound; }

  std::optional<Moves> moves;
  int lower_bound = 0;

  // Expanded to prove `lower_bound`. This value of `max_nodes` suffices.
  uint64_t nodes = 0;
  // Includes time from loaded checkpoints, and excludes the wait for tables.
  double seconds = 0;

  // The first moves of all optimal solutions, if they were requested and every
  // search for them was conclusive.
  std::optional<MoveSet> next_moves;
};

// `board` must be solvable and must not satisfy HasDistanceTable(). Unless
// `request.timeout` expires, the result depends on neither the thread count nor
// the checkpoints. Returns an error from `request.tables`, or Cancelled.
absl::StatusOr<SolverResult> Solve(const Board& board, const Request& request);

}  // namespace solvemill::puzzle
