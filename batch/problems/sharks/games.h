// Samples a game of sharks with given sizes.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "batch/core/random.h"
#include "solvers/sharks/instance.h"
#include "solvers/sharks/solver.h"

namespace solvemill {

// A minimum dominating set for each grid size, computed lazily. Thread-safe.
class DominatingSetCache {
 public:
  const std::vector<bool>& Get(int size);

 private:
  std::mutex mutex_;
  std::array<std::vector<bool>, sharks::kMaxSize + 1> sets_;
};

struct GameSizes {
  // The maximum number of sharks on a `size` x `size` grid.
  int64_t GetMaxSharks(int64_t size) const;

  // The maximum total length of a game's lists.
  int64_t GetMaxValues() const;

  Range grid = {5, 5};
  Range sharks = {2, 8};
  Range scent = {1, 12};
  // If false, all sharks start on one checkerboard color, so they can meet.
  bool any_color = false;
  std::shared_ptr<DominatingSetCache> dominating_sets =
      std::make_shared<DominatingSetCache>();
};

// Sizes that often give games whose duration is in `seconds`. Sharks follow
// their own trails until the oldest scent expires; a few sharks on a small grid
// meet soon after that.
GameSizes GetLongGameSizes(Range seconds);

// The instance's lists are views of `buffer`, which needs sizes.GetMaxValues()
// elements. The smallest grid must have capacity for `sizes.sharks.low`.
sharks::Instance DrawGame(Random& random, const GameSizes& sizes,
                          std::span<int32_t> buffer);

}  // namespace solvemill
