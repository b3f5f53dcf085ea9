#include "tests/reference/hide_and_seek.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <limits>
#include <map>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace solvemill::reference {
namespace {

int64_t SolveRecursively(int64_t start, int64_t target,
                         std::map<int64_t, int64_t>& memo) {
  const int64_t walk_seconds = std::abs(target - start);
  if (target <= start || target == 1) return walk_seconds;
  if (memo.contains(target)) return memo[target];
  // A route with a teleport ends with one, or one step after one.
  const int64_t teleport_seconds =
      target % 2 == 0 ? SolveRecursively(start, target / 2, memo)
                      : 1 + std::min(SolveRecursively(start, target - 1, memo),
                                     SolveRecursively(start, target + 1, memo));
  return memo[target] = std::min(walk_seconds, teleport_seconds);
}

}  // namespace

int64_t SolveHideAndSeekByBfs(int64_t start, int64_t target) {
  // Overshooting by two or more costs more than stepping back before the
  // teleport.
  const int32_t max_position =
      static_cast<int32_t>(std::max(start, target)) + 1;
  std::vector<int32_t> seconds(max_position + 1,
                               std::numeric_limits<int32_t>::max());
  std::deque<int32_t> queue = {static_cast<int32_t>(start)};
  seconds[start] = 0;
  while (queue.front() != target) {
    const int32_t position = queue.front();
    queue.pop_front();
    if (2 * position <= max_position &&
        seconds[position] < seconds[2 * position]) {
      seconds[2 * position] = seconds[position];
      queue.push_front(2 * position);
    }
    for (const int32_t next : {position - 1, position + 1}) {
      if (next >= 0 && next <= max_position &&
          seconds[position] + 1 < seconds[next]) {
        seconds[next] = seconds[position] + 1;
        queue.push_back(next);
      }
    }
  }
  return seconds[target];
}

int64_t SolveHideAndSeekByHalving(int64_t start, int64_t target) {
  std::map<int64_t, int64_t> memo;
  return SolveRecursively(start, target, memo);
}

std::optional<int64_t> ReplayHideAndSeek(int64_t start, int64_t target,
                                         std::string_view route) {
  int64_t position = start;
  int64_t seconds = 0;
  for (const std::string_view step :
       absl::StrSplit(route, ' ', absl::SkipEmpty())) {
    int64_t distance = 0;
    if (step == "*2") {
      position *= 2;
    } else if ((step[0] == '+' || step[0] == '-') &&
               absl::SimpleAtoi(step, &distance) && distance != 0) {
      position += distance;
      seconds += std::abs(distance);
    } else {
      return std::nullopt;
    }
    if (position < 0) return std::nullopt;
  }
  if (position != target) return std::nullopt;
  return seconds;
}

}  // namespace solvemill::reference
