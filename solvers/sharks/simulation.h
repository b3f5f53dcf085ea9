// The state of a shark game, and the rules that advance it by one second.

#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/container/fixed_array.h"
#include "solvers/sharks/instance.h"

namespace solvemill::sharks {

// One less than the value in an Instance.
enum Direction : uint8_t { kUp, kDown, kLeft, kRight };

// Bit d stands for direction d.
using DirectionSet = uint32_t;

// An order of the four directions, stored as the first choice from each
// DirectionSet, so that selecting takes a shift instead of a search.
class Preference {
 public:
  // Constructs an invalid preference.
  constexpr Preference() = default;

  // `order` must hold each direction once.
  constexpr explicit Preference(
      std::span<const Direction, kDirectionCount> order) {
    assert(std::ranges::is_permutation(order,
                                       std::array{kUp, kDown, kLeft, kRight}));
    for (DirectionSet set = 1; set < 1 << kDirectionCount; ++set) {
      const uint32_t first = *std::ranges::find_if(
          order, [set](Direction direction) { return set >> direction & 1; });
      choices_ |= first << 2 * set;
    }
  }

  bool valid() const { return choices_ != 0; }

  Direction SelectDirection(DirectionSet set) const {
    assert(valid() && set > 0 && set < 1 << kDirectionCount);
    return static_cast<Direction>(choices_ >> 2 * set & 3);
  }

 private:
  uint32_t choices_ = 0;  // Two bits for each set.
};

// Indexed by the direction that the shark faces.
using Preferences = std::array<Preference, kDirectionCount>;

// Reads the unvalidated priorities of shark `index` + 1. A preference is
// invalid unless its four values are a permutation of 1, 2, 3 and 4.
Preferences ReadPreferences(const Instance& instance, int index);

// The latest scent on a cell. It stores the last second whose move it affects,
// so scents need no countdown.
struct Scent {
  int32_t owner = 0;
  int32_t last_move = 0;

  int32_t GetRemainingMoves(int32_t second) const {
    return std::max(last_move - second, 0);
  }
};

// A wall is a scent that has no owner and never expires.
inline constexpr Scent kWall = {.last_move =
                                    std::numeric_limits<int32_t>::max()};

struct Shark {
  int32_t number = 0;
  int32_t cell = 0;  // An index into SimulationState::scents().
  int32_t facing = kUp;
  Preferences preferences;

  // The cell and facing as one number.
  int32_t pose() const { return cell * kDirectionCount + facing; }
};

// A step takes time proportional to the number of active sharks, not of cells.
class SimulationState {
 public:
  // The state at second 0. `instance` must be valid.
  explicit SimulationState(const Instance& instance);

  // Simulates one second, and appends to `evictions` unless it is null.
  void Step(std::vector<Eviction>* evictions = nullptr);

  // Whether all four neighbors will be scented at the next move of `shark`.
  bool IsEnclosed(const Shark& shark) const {
    return GetEnclosureEnd(shark) > second_;
  }

  // Simulates only `shark` while it is enclosed, up to `last_second`. Returns
  // the second that it has reached; it must be inactive until then.
  int32_t SimulateAhead(Shark& shark, int32_t last_second);

  // Step() skips inactive sharks.
  void DeactivateIf(auto predicate) {
    const auto first = sharks_.begin();
    active_count_ =
        std::remove_if(first, first + active_count_, predicate) - first;
  }
  void Activate(const Shark& shark) {
    assert(active_count_ < alive_count_);
    sharks_[active_count_++] = shark;
  }

  int32_t second() const { return second_; }
  // Includes inactive sharks.
  int32_t alive_count() const { return alive_count_; }
  // The active sharks.
  std::span<const Shark> sharks() const {
    return std::span(sharks_).first(active_count_);
  }
  std::span<const Scent> scents() const { return scents_; }

  // `row` and `column` are zero-based. Walls lie above and below the grid and
  // between consecutive rows, so that no move needs a bounds check.
  int32_t GetCellIndex(int32_t row, int32_t column) const {
    return (row + 1) * stride_ + column;
  }
  int32_t GetRow(int32_t cell) const { return cell / stride_ - 1; }
  int32_t GetColumn(int32_t cell) const { return cell % stride_; }
  // The checkerboard color of `cell`, 0 or 1. Relies on an odd stride.
  static int32_t GetColor(int32_t cell) { return cell & 1; }

 private:
  // The walls make it safe to read this cell's four neighbors.
  const Scent* GetScent(const Shark& shark) const {
    assert(shark.cell >= stride_ && shark.cell + stride_ < std::ssize(scents_));
    return &scents_[shark.cell];
  }

  // The last second at which all four neighbors of `shark` are known to be
  // scented.
  int32_t GetEnclosureEnd(const Shark& shark) const {
    const Scent* const center = GetScent(shark);
    return std::min({center[-stride_].last_move, center[stride_].last_move,
                     center[-1].last_move, center[1].last_move});
  }

  void Move(Shark& shark, int32_t second) const;
  // Returns whether another shark has arrived on the cell in the same second.
  bool WriteScent(const Shark& shark, int32_t second);
  // Removes each shark that shares its cell with a lower-numbered one.
  void Evict(std::vector<Eviction>* evictions);

  ptrdiff_t stride_;  // From a cell to the one below it.
  std::array<int32_t, kDirectionCount> offsets_;  // To the neighbors.
  int32_t scent_duration_;
  int32_t second_ = 0;
  int32_t alive_count_;
  int32_t active_count_;
  // A small game needs no allocation.
  absl::FixedArray<Scent, 64> scents_;
  absl::FixedArray<Shark, 16> sharks_;  // Active sharks come first.
};

}  // namespace solvemill::sharks
