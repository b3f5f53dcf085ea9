#include "tests/reference/sharks.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"

namespace solvemill::reference {
namespace {

// Indexed by direction, 1 to 4.
constexpr std::array<int, 5> kRowStep = {0, -1, 1, 0, 0};
constexpr std::array<int, 5> kColumnStep = {0, 0, 0, -1, 1};

}  // namespace

SharkSimulator::SharkSimulator(const sharks::Instance& instance)
    : instance_(instance),
      alive_count_(static_cast<int32_t>(instance.facing.size())),
      shark_at_(instance.grid.size()),
      arrival_at_(instance.grid.begin(), instance.grid.end()),
      scent_owner_(instance.grid.size()),
      scent_left_(instance.grid.size()),
      facing_(instance.facing.begin(), instance.facing.end()),
      evicted_at_(instance.facing.size()) {
  UpdateScents();
}

void SharkSimulator::Step() {
  ++second_;
  const int size = instance_.size;
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) {
      const int32_t shark = shark_at_[row * size + column];
      if (shark != 0 && !TryMove(shark, row, column, 0)) {
        TryMove(shark, row, column, shark);
      }
    }
  }
  UpdateScents();
}

int32_t SharkSimulator::Solve() {
  const int32_t time_limit =
      instance_.time_limit == 0 ? 1000 : instance_.time_limit;
  while (alive_count_ > 1 && second_ < time_limit) Step();
  return alive_count_ == 1 ? second_ : -1;
}

std::string SharkSimulator::Evictions() const {
  std::vector<std::pair<int32_t, size_t>> evictions;
  for (size_t i = 0; i < evicted_at_.size(); ++i) {
    if (evicted_at_[i] != 0) evictions.emplace_back(evicted_at_[i], i + 1);
  }
  std::ranges::sort(evictions);
  std::string text;
  for (const auto& [second, shark] : evictions) {
    absl::StrAppend(&text, text.empty() ? "" : " ", shark, "@", second);
  }
  return text;
}

bool SharkSimulator::TryMove(int32_t shark, int row, int column,
                             int32_t owner) {
  const int size = instance_.size;
  const int priority_offset = 16 * (shark - 1) + 4 * (facing_[shark - 1] - 1);
  for (const int32_t direction :
       instance_.priorities.subspan(priority_offset, 4)) {
    const int r = row + kRowStep[direction];
    const int c = column + kColumnStep[direction];
    if (r < 0 || r >= size || c < 0 || c >= size) continue;
    if (scent_owner_[r * size + c] != owner) continue;
    facing_[shark - 1] = direction;
    int32_t& arrival = arrival_at_[r * size + c];
    if (arrival == 0) {
      arrival = shark;
    } else {
      evicted_at_[std::max(arrival, shark) - 1] = second_;
      arrival = std::min(arrival, shark);
      --alive_count_;
    }
    return true;
  }
  return false;
}

void SharkSimulator::UpdateScents() {
  shark_at_.swap(arrival_at_);
  std::ranges::fill(arrival_at_, 0);
  const int32_t duration = instance_.scent_duration;
  for (size_t cell = 0; cell < shark_at_.size(); ++cell) {
    const int32_t shark = shark_at_[cell];
    const int32_t remaining = scent_left_[cell];
    const int32_t old_owner = scent_owner_[cell];
    scent_owner_[cell] = shark != 0 ? shark : (remaining > 1 ? old_owner : 0);
    scent_left_[cell] = shark != 0 ? duration : std::max(remaining - 1, 0);
  }
}

}  // namespace solvemill::reference
