// Validates and solves a shark game: finds the second at which only shark 1
// remains.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "solvers/parallel/deadline.h"
#include "solvers/sharks/instance.h"
#include "solvers/sharks/simulation.h"

namespace solvemill::sharks {

inline constexpr int32_t kMinSize = 2;
inline constexpr int32_t kMaxSize = 256;
inline constexpr int32_t kMinSharks = 2;
inline constexpr int32_t kMaxScentDuration = 1'000'000;
inline constexpr int32_t kMaxTimeLimit = 1'000'000;
inline constexpr int32_t kDefaultTimeLimit = 1000;

// The last second that can be an answer.
inline int32_t GetTimeLimit(const Instance& instance) {
  return instance.time_limit == 0 ? kDefaultTimeLimit : instance.time_limit;
}

// InvalidArgument, naming the field and its value, if `instance` breaks a rule.
absl::Status Validate(const Instance& instance);

// The contents of one cell. A member is 0 if there is no shark or no scent.
struct CellView {
  int32_t shark = 0;
  int32_t facing = 0;  // The shark's: 1 up, 2 down, 3 left, 4 right.
  int32_t scent_owner = 0;
  int32_t scent_left = 0;  // Moves until the scent expires.

  friend bool operator==(const CellView&, const CellView&) = default;
};

// Simulates a game second by second, for rendering. It can continue past the
// answer and the instance's time limit, up to kMaxTimeLimit.
class Playback {
 public:
  // `instance` must be valid.
  explicit Playback(const Instance& instance);

  // Simulates one second, and appends to `evictions`.
  void Step(std::vector<Eviction>& evictions) { state_.Step(&evictions); }
  int32_t second() const { return state_.second(); }
  int32_t alive_count() const { return state_.alive_count(); }

  // Advances to `second`, which must be at least second(). Returns the grid in
  // row-major order, after that second's moves and scents.
  std::vector<CellView> TakeSnapshot(int32_t second);

 private:
  int32_t size_;
  SimulationState state_;
};

// The answer when shark 1 is not alone by the time limit.
inline constexpr int32_t kNoAnswer = -1;

// Returned if the deadline expires before the game ends.
inline constexpr int32_t kStopped = -2;

// The second at which only shark 1 is left, or kNoAnswer, or kStopped.
// `instance` must be valid.
//
// Unless it is null, `evictions` is set to the sorted evictions up to the time
// limit. It is empty if sharks start on both checkerboard colors, which needs
// no simulation, and unspecified after kStopped.
int32_t Solve(const Instance& instance,
              std::vector<Eviction>* evictions = nullptr,
              const parallel::Deadline& deadline = {});

// For example "4@2 3@6 2@14".
std::string FormatEvictions(std::span<const Eviction> evictions);

}  // namespace solvemill::sharks
