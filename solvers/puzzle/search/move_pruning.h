// Move pruning: rejects a path if another path reaches the same board at no
// greater depth.

#pragma once

#include <array>
#include <cassert>
#include <cstdint>
#include <stop_token>
#include <vector>

#include "solvers/puzzle/board.h"

namespace solvemill::puzzle {

// A finite automaton over the blank's paths. It prunes a path whose suffix has
// the same effect as a shorter sequence, or as a lexicographically smaller one
// of equal length (Taylor and Korf, 1993). The lexicographically first shortest
// path to a board is never pruned.
class MovePruner {
 public:
  using State = int32_t;

  // The state after a pruned or illegal move.
  static constexpr State kPruned = -1;

  // Detects redundant sequences of up to `length` moves. `shape` must satisfy
  // HasTable(). Uses the threads of the caller's TBB arena. The object is
  // unusable if `stop` is requested.
  MovePruner(Shape shape, int length, const std::stop_token& stop = {});

  static State GetStartState(int blank) { return blank; }

  // The state after each move.
  const std::array<State, 4>& GetTransitions(State state) const {
    assert(state >= 0 && state < std::ssize(transitions_));
    return transitions_[state];
  }

 private:
  std::vector<std::array<State, 4>> transitions_;
};

}  // namespace solvemill::puzzle
