// Solutions to the three judge problems: `contestant PROBLEM [BUG]`. Each is
// correct unless BUG names a bug to inject.

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace {

std::string_view injected_bug;

bool HasBug(std::string_view name) { return injected_bug == name; }

int SolveHideAndSeek() {
  int start = 0;
  int target = 0;
  std::cin >> start >> target;
  if (HasBug("start-equals-target") && start == target) return 1;
  const int min_position = HasBug("no-zero") ? 1 : 0;
  const int max_position = HasBug("max-position-99999") ? 99'999
                           : HasBug("no-overshoot") ? std::max(start, target)
                                                    : 100'000;
  std::vector<int> seconds(100'001, -1);
  std::deque<std::pair<int, int>> queue = {{start, 0}};
  std::vector<bool> queued(seconds.size());
  while (!queue.empty()) {
    const auto [position, time] = queue.front();
    queue.pop_front();
    if (position == target)
      return HasBug("16-bits") ? static_cast<int16_t>(time) : time;
    if (seconds[position] >= 0) continue;
    seconds[position] = time;
    const auto visit = [&](int next, int cost) {
      if (HasBug("no-bounds-check") && next > max_position) std::abort();
      if (next < min_position || next > max_position) return;
      if (HasBug("marks-on-push") && queued[next]) return;
      queued[next] = true;
      cost == 0 && !HasBug("fifo-queue")
          ? queue.emplace_front(next, time)
          : queue.emplace_back(next, time + cost);
    };
    visit(position + 1, 1);
    if (!HasBug("only-forward") || position > target) visit(position - 1, 1);
    visit(2 * position, HasBug("teleport-costs-1") ? 1 : 0);
  }
  return -1;
}

bool HasEvenParity(std::string board) {
  if (!HasBug("blank-in-parity")) std::erase(board, '0');
  int inversions = 0;
  for (size_t i = 0; i < board.size(); ++i)
    inversions += std::ranges::count_if(
        board.substr(0, i), [&](char tile) { return tile > board[i]; });
  return inversions % 2 == 0;
}

int EstimateDistance(const std::string& board) {
  int sum = 0;
  for (int cell = 0; cell < 9; ++cell) {
    if (board[cell] == '0') continue;
    const int goal_cell = (board[cell] - '0' + 8) % 9;
    sum +=
        std::abs(cell / 3 - goal_cell / 3) + std::abs(cell % 3 - goal_cell % 3);
  }
  return HasBug("inadmissible-heuristic") ? 2 * sum : sum;
}

// A* with a bucket queue, indexed by depth plus estimated distance.
int SolvePuzzle() {
  std::string start(9, 0);
  for (char& tile : start) std::cin >> tile;
  const std::string goal = "123456780";
  if (HasBug("late-goal-test") && start == goal) return 2;
  if (HasBug("leading-zero") && start[0] == '0') std::abort();
  if (!HasEvenParity(start)) return HasBug("zero-if-unsolvable") ? 0 : -1;
  std::unordered_map<std::string, int> depths = {{start, 0}};
  std::array<std::vector<std::string>, 200> open;
  open[0] = {start};
  while (true) {
    const auto bucket = std::ranges::find_if(
        open, [](auto& boards) { return !boards.empty(); });
    if (bucket == open.end()) return -1;
    const std::string board = std::move(bucket->back());
    bucket->pop_back();
    const int depth = depths[board];
    if (board == goal) return HasBug("depth-30") && depth > 30 ? -1 : depth;
    const int blank = board.find('0');
    for (const int step : {-3, 3, -1, 1}) {
      const int cell = blank + step;
      const bool wraps = std::abs(step) == 1 && cell / 3 != blank / 3;
      if (cell < (HasBug("no-cell-zero") ? 1 : 0) || cell > 8 ||
          (wraps && !HasBug("wraps")))
        continue;
      std::string next = board;
      std::swap(next[blank], next[cell]);
      const auto [entry, is_new] = depths.try_emplace(next, depth + 1);
      if (!is_new && (entry->second <= depth + 1 || HasBug("marks-on-push")))
        continue;
      entry->second = depth + 1;
      open[depth + 1 + EstimateDistance(next)].push_back(next);
    }
  }
}

struct Shark {
  int cell = -1;  // -1 after eviction.
  int facing = 0;
  std::array<std::array<int, 4>, 4> orders{};
};

struct ScentGrid {
  // Returns the cell next to `cell` in `direction`, or -1 outside the grid.
  int GetNeighbor(int cell, int direction) const {
    const int row = cell / size + (direction == 2) - (direction == 1);
    const int column = cell % size + (direction == 4) - (direction == 3);
    return row < 0 || row >= size || column < 0 || column >= size
               ? -1
               : row * size + column;
  }

  void MoveShark(int number, Shark& shark, int second) const {
    for (const bool goes_back : {false, true}) {
      for (int i = 0; i < 4; ++i) {
        const int direction = goes_back && HasBug("back-in-any-order")
                                  ? i + 1
                                  : shark.orders[shark.facing - 1][i];
        const int cell = GetNeighbor(shark.cell, direction);
        if (cell < 0 ||
            (goes_back ? owner[cell] != number : expiry[cell] >= second))
          continue;
        shark.cell = cell;
        if (!goes_back || !HasBug("back-without-turning"))
          shark.facing = direction;
        return;
      }
    }
  }

  int size;
  std::vector<int> owner = std::vector<int>(size_t{1} * size * size);
  std::vector<int> expiry = owner;  // Each scent's last second.
};

int SolveSharks() {
  int size = 0;
  int shark_count = 0;
  int scent_duration = 0;
  std::cin >> size >> shark_count >> scent_duration;
  if (HasBug("small-arrays") && shark_count > 20) std::abort();
  if (HasBug("scent-999")) scent_duration = std::min(scent_duration, 999);
  scent_duration += HasBug("long-scent") - HasBug("short-scent");
  std::vector<Shark> sharks(shark_count);
  for (int cell = 0, number = 0; cell < size * size && std::cin >> number;
       ++cell) {
    if (number > 0) sharks[number - 1].cell = cell;
  }
  for (Shark& shark : sharks) std::cin >> shark.facing;
  for (Shark& shark : sharks) {
    for (auto& order : shark.orders)
      std::cin >> order[0] >> order[1] >> order[2] >> order[3];
  }
  ScentGrid grid{size};
  const int time_limit = 1000 + HasBug("second-1001") - HasBug("second-999");
  for (int second = 1; second <= time_limit; ++second) {
    for (int number = 1; const Shark& shark : sharks) {
      if (shark.cell >= 0 && !(HasBug("no-first-scent") && second == 1)) {
        grid.owner[shark.cell] = number;
        grid.expiry[shark.cell] = second - 1 + scent_duration;
      }
      ++number;
    }
    std::vector<int> arrival_counts(grid.owner.size());
    for (int number = 0; Shark& shark : sharks) {
      ++number;
      if (shark.cell < 0) continue;
      grid.MoveShark(number, shark, second);
      if (HasBug("scents-at-once")) grid.expiry[shark.cell] = second;
      const int earlier_arrivals = arrival_counts[shark.cell]++;
      if (earlier_arrivals == 0 ||
          (earlier_arrivals > 1 && HasBug("one-eviction-a-cell")))
        continue;
      shark.cell = -1;
      --shark_count;
    }
    if (shark_count == 1) return second;
  }
  return -1;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view problem = argv[1];
  if (argc > 2) injected_bug = argv[2];
  std::cout << (problem == "puzzle"   ? SolvePuzzle()
                : problem == "sharks" ? SolveSharks()
                                      : SolveHideAndSeek())
            << '\n';
}
