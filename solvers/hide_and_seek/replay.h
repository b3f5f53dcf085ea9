// Verifies a hide-and-seek route by replaying it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "solvers/hide_and_seek/instance.h"

namespace solvemill::hide_and_seek {

// The position after one step of a route.
struct Waypoint {
  int64_t position;
  bool is_teleport;
};

// Returns the seconds that `solution` takes to reach the target of a valid
// `instance`, or an error from solvers/replay/replay.h. Unless `waypoints` is
// null, appends each step before the first illegal one to it.
absl::StatusOr<int64_t> Replay(const Instance& instance,
                               std::string_view solution,
                               std::vector<Waypoint>* waypoints = nullptr);

// Returns nullopt if `solution` is malformed.
std::optional<size_t> CountSteps(std::string_view solution);

}  // namespace solvemill::hide_and_seek
