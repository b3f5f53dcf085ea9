// The input of a game of hide and seek.

#pragma once

#include <cstdint>
#include <optional>

namespace solvemill::hide_and_seek {

// An unvalidated game.
struct Instance {
  std::optional<int64_t> start;
  std::optional<int64_t> target;
};

}  // namespace solvemill::hide_and_seek
