#include "solvers/sharks/solver.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/container/fixed_array.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace solvemill::sharks {
namespace {

constexpr std::array<std::string_view, kDirectionCount> kDirectionNames = {
    "up", "down", "left", "right"};

ABSL_ATTRIBUTE_COLD ABSL_ATTRIBUTE_NOINLINE absl::Status MakeInvalidError(
    const auto&... args) {
  return absl::InvalidArgumentError(absl::StrCat(args...));
}

absl::Status ValidateDimensions(const Instance& instance) {
  if (instance.size < kMinSize || instance.size > kMaxSize) {
    return MakeInvalidError("size is ", instance.size, "; it must be from ",
                            kMinSize, " to ", kMaxSize);
  }
  if (instance.scent_duration < 1 ||
      instance.scent_duration > kMaxScentDuration) {
    return MakeInvalidError("scent_duration is ", instance.scent_duration,
                            "; it must be from 1 to ", kMaxScentDuration);
  }
  if (instance.time_limit < 0 || instance.time_limit > kMaxTimeLimit) {
    return MakeInvalidError("time_limit is ", instance.time_limit,
                            "; it must be from 1 to ", kMaxTimeLimit,
                            ", or 0 for ", kDefaultTimeLimit);
  }
  const size_t cell_count = instance.size * instance.size;
  if (instance.grid.size() != cell_count) {
    return MakeInvalidError("grid has length ", instance.grid.size(), "; size ",
                            instance.size, " needs ", cell_count);
  }
  const size_t shark_count = instance.facing.size();
  if (shark_count < kMinSharks || shark_count > cell_count) {
    return MakeInvalidError(
        "facing has length ", shark_count,
        "; it needs one value for each shark, of which there must "
        "be at least ",
        kMinSharks, " and no more than fit the grid");
  }
  const size_t priorities = shark_count * kPrioritiesPerShark;
  if (instance.priorities.size() != priorities) {
    return MakeInvalidError("priorities has length ",
                            instance.priorities.size(), "; the ", shark_count,
                            " sharks in facing need ", priorities);
  }
  return absl::OkStatus();
}

bool IsBesideEmptyCell(const Instance& instance, int cell) {
  const int size = instance.size;
  const std::span<const int32_t> grid = instance.grid;
  // Test vertical neighbors first: they usually decide, and need no division.
  const int above = cell >= size ? cell - size : cell + size;
  const int below = cell + size < std::ssize(grid) ? cell + size : above;
  if (grid[above] == 0 || grid[below] == 0) return true;
  const int column = cell % size;
  return (column > 0 && grid[cell - 1] == 0) ||
         (column < size - 1 && grid[cell + 1] == 0);
}

absl::Status ValidateGrid(const Instance& instance) {
  // A branch on each cell being empty would often be mispredicted.
  absl::FixedArray<int, 512> occupied(instance.grid.size());
  int occupied_count = 0;
  for (int cell = 0; cell < std::ssize(instance.grid); ++cell) {
    occupied[occupied_count] = cell;
    occupied_count += instance.grid[cell] != 0 ? 1 : 0;
  }

  const int shark_count = static_cast<int>(instance.facing.size());
  constexpr int kNoCell = -1;
  absl::FixedArray<int, 256> cell_by_shark(shark_count + 1, kNoCell);
  for (const int cell : std::span(occupied).first(occupied_count)) {
    const int32_t shark = instance.grid[cell];
    if (shark < 0 || shark > shark_count) {
      return MakeInvalidError(
          "grid[", cell, "] is ", shark,
          "; it must be 0 or one of the sharks in facing, 1 to ", shark_count);
    }
    if (cell_by_shark[shark] != kNoCell) {
      return MakeInvalidError("grid has shark ", shark, " twice, at grid[",
                              cell_by_shark[shark], "] and grid[", cell, "]");
    }
    cell_by_shark[shark] = cell;
  }
  for (int shark = 1; shark <= shark_count; ++shark) {
    if (cell_by_shark[shark] == kNoCell) {
      return MakeInvalidError("grid lacks shark ", shark, " of the ",
                              shark_count, " in facing");
    }
    if (!IsBesideEmptyCell(instance, cell_by_shark[shark])) {
      return MakeInvalidError(
          "shark ", shark, " at grid[", cell_by_shark[shark],
          "] is boxed in; it must start beside an empty cell");
    }
  }
  return absl::OkStatus();
}

absl::Status ValidateDirections(const Instance& instance) {
  for (size_t i = 0; i < instance.facing.size(); ++i) {
    if (instance.facing[i] < 1 || instance.facing[i] > kDirectionCount) {
      return MakeInvalidError(
          "facing[", i, "] is ", instance.facing[i],
          "; it must be 1 (up), 2 (down), 3 (left) or 4 (right)");
    }
  }
  for (int i = 0; i < std::ssize(instance.facing); ++i) {
    const Preferences preferences = ReadPreferences(instance, i);
    const auto invalid = std::ranges::find_if(
        preferences, [](Preference preference) { return !preference.valid(); });
    if (invalid == preferences.end()) continue;
    const int facing = invalid - preferences.begin();
    const std::span<const int32_t> order = instance.priorities.subspan(
        i * kPrioritiesPerShark + facing * kDirectionCount, kDirectionCount);
    return MakeInvalidError("priorities of shark ", i + 1, " facing ",
                            kDirectionNames[facing], " are ",
                            absl::StrJoin(order, " "),
                            "; they must be 1, 2, 3 and 4 in some order");
  }
  return absl::OkStatus();
}

// Detects a repeated state. The rules are time-invariant, so the game then
// cycles forever with no more evictions.
//
// Uses Brent's algorithm: compares with one saved state, which is replaced each
// time second() doubles.
class CycleDetector {
 public:
  // Call after each second. Every living shark must be active.
  bool DetectCycle(const SimulationState& state) {
    assert(std::ssize(state.sharks()) == state.alive_count());
    if (ComputeFingerprint(state) == saved_fingerprint_ && IsSavedState(state))
      return true;
    if (state.second() == next_save_) {
      saved_.emplace(state);
      saved_fingerprint_ = ComputeFingerprint(state);
      next_save_ *= 2;
    }
    return false;
  }

 private:
  // A cheap part of the state, which differs between most states.
  static int64_t ComputeFingerprint(const SimulationState& state) {
    assert(!state.sharks().empty());
    return int64_t{state.sharks().front().pose()} << 32 |
           state.sharks().back().pose();
  }

  bool IsSavedState(const SimulationState& state) const {
    const auto is_same_shark = [](const Shark& current, const Shark& previous) {
      return current.number == previous.number &&
             current.pose() == previous.pose();
    };
    const auto is_same_scent = [&](Scent current, Scent previous) {
      if (current.last_move == kWall.last_move) return true;
      const int32_t remaining_moves = current.GetRemainingMoves(state.second());
      return remaining_moves == previous.GetRemainingMoves(saved_->second()) &&
             (remaining_moves == 0 || current.owner == previous.owner);
    };
    return std::ranges::equal(state.sharks(), saved_->sharks(),
                              is_same_shark) &&
           std::ranges::equal(state.scents(), saved_->scents(), is_same_scent);
  }

  std::optional<SimulationState> saved_;
  int64_t saved_fingerprint_ = -1;  // Matches no state.
  int32_t next_save_ = 32;          // Most small games end sooner.
};

// Speeds up games with long scents. A shark is enclosed when all its neighbors
// are scented. It can then only retrace its own scent and cannot collide, so it
// is simulated ahead, and stays inactive until the state reaches the same
// second.
class WakeupScheduler {
 public:
  WakeupScheduler(int32_t shark_count, int32_t time_limit)
      : time_limit_(time_limit), entries_(shark_count + 1) {}

  // Call before each second, up to the time limit.
  void Update(SimulationState& state) {
    assert(state.second() < time_limit_);
    ResumeDueSharks(state);
    if (state.second() % kSuspendInterval == 0) SuspendEnclosedSharks(state);
  }

 private:
  // Seconds between scans for enclosed sharks. A scan every second would cost
  // more than the moves that it saves.
  static constexpr int32_t kSuspendInterval = 8;
  // Every suspension is shorter than this, so second % kWheelSize can index
  // `first_due_`.
  static constexpr int32_t kWheelSize = 1024;
  static constexpr int32_t kNoShark = 0;

  struct Entry {
    Shark shark;
    int32_t next_due = kNoShark;
  };

  void ResumeDueSharks(SimulationState& state) {
    int32_t& due_shark = first_due_[state.second() % kWheelSize];
    for (; due_shark != kNoShark; due_shark = entries_[due_shark].next_due) {
      state.Activate(entries_[due_shark].shark);
    }
  }

  void SuspendEnclosedSharks(SimulationState& state) {
    const int32_t last_second =
        std::min(time_limit_, state.second() + kWheelSize - 1);
    state.DeactivateIf([&](const Shark& shark) {
      if (!state.IsEnclosed(shark)) return false;
      assert(shark.number < std::ssize(entries_));
      Entry& entry = entries_[shark.number];
      entry.shark = shark;
      const int32_t wakeup_second =
          state.SimulateAhead(entry.shark, last_second);
      entry.next_due =
          std::exchange(first_due_[wakeup_second % kWheelSize], shark.number);
      return true;
    });
  }

  int32_t time_limit_;
  std::vector<Entry> entries_;  // Indexed by shark number.
  // A timing wheel: the head of the list of sharks to resume at each second.
  std::array<int32_t, kWheelSize> first_due_ = {};
};

// The approximate `scent_duration` from which WakeupScheduler is faster.
constexpr int32_t kLongScentDuration = 64;

// Every move changes a shark's checkerboard color, so sharks that start on
// different colors never collide, and one of each color always remains.
bool HasSharksOnBothColors(const SimulationState& state) {
  const int32_t first_color =
      SimulationState::GetColor(state.sharks().front().cell);
  return std::ranges::any_of(state.sharks(), [first_color](const Shark& shark) {
    return SimulationState::GetColor(shark.cell) != first_color;
  });
}

bool IsUndecided(const SimulationState& state, int32_t time_limit) {
  return state.alive_count() > 1 && state.second() < time_limit;
}

// A small game's step takes less time than reading the clock.
bool ShouldStop(const SimulationState& state,
                const parallel::Deadline& deadline) {
  constexpr int32_t kStepsBetweenChecks = 16;
  return state.second() % kStepsBetweenChecks == 0 && deadline.IsExpired();
}

// For short scents, which give a small state space. Returns false if `deadline`
// expires.
bool SimulateUntilCycle(SimulationState& state, int32_t time_limit,
                        std::vector<Eviction>* evictions,
                        const parallel::Deadline& deadline) {
  CycleDetector detector;
  do {
    if (ShouldStop(state, deadline)) return false;
    state.Step(evictions);
  } while (IsUndecided(state, time_limit) && !detector.DetectCycle(state));
  return true;
}

// For long scents, which enclose sharks for most of the game. Returns false if
// `deadline` expires.
bool SimulateWithScheduler(SimulationState& state, int32_t time_limit,
                           std::vector<Eviction>* evictions,
                           const parallel::Deadline& deadline) {
  WakeupScheduler scheduler(state.alive_count(), time_limit);
  do {
    if (ShouldStop(state, deadline)) return false;
    scheduler.Update(state);
    state.Step(evictions);
  } while (IsUndecided(state, time_limit));
  return true;
}

}  // namespace

absl::Status Validate(const Instance& instance) {
  absl::Status status = ValidateDimensions(instance);
  if (status.ok()) status = ValidateGrid(instance);
  if (status.ok()) status = ValidateDirections(instance);
  return status;
}

Playback::Playback(const Instance& instance)
    : size_(instance.size), state_(instance) {
  assert(Validate(instance).ok());
}

std::vector<CellView> Playback::TakeSnapshot(int32_t second) {
  assert(second >= state_.second() && second <= kMaxTimeLimit);
  while (state_.second() < second) state_.Step();

  std::vector<CellView> views(size_ * size_);
  for (int32_t i = 0; i < std::ssize(views); ++i) {
    const Scent scent =
        state_.scents()[state_.GetCellIndex(i / size_, i % size_)];
    views[i].scent_left = scent.GetRemainingMoves(second);
    if (views[i].scent_left > 0) views[i].scent_owner = scent.owner;
  }
  for (const Shark& shark : state_.sharks()) {
    CellView& view =
        views[state_.GetRow(shark.cell) * size_ + state_.GetColumn(shark.cell)];
    view.shark = shark.number;
    view.facing = shark.facing + 1;
  }
  return views;
}

int32_t Solve(const Instance& instance, std::vector<Eviction>* evictions,
              const parallel::Deadline& deadline) {
  assert(Validate(instance).ok());
  if (evictions != nullptr) evictions->clear();
  SimulationState state(instance);
  if (HasSharksOnBothColors(state)) return kNoAnswer;
  const int32_t time_limit = GetTimeLimit(instance);
  const bool finished =
      instance.scent_duration < kLongScentDuration
          ? SimulateUntilCycle(state, time_limit, evictions, deadline)
          : SimulateWithScheduler(state, time_limit, evictions, deadline);
  if (!finished) return kStopped;
  if (evictions != nullptr) std::ranges::sort(*evictions);
  return state.alive_count() == 1 ? state.second() : kNoAnswer;
}

std::string FormatEvictions(std::span<const Eviction> evictions) {
  return absl::StrJoin(
      evictions, " ", [](std::string* text, Eviction eviction) {
        absl::StrAppend(text, eviction.shark, "@", eviction.second);
      });
}

}  // namespace solvemill::sharks
