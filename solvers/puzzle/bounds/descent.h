// Finds short solutions for boards of any size, without tables.

#pragma once

#include <optional>

#include "solvers/parallel/deadline.h"
#include "solvers/puzzle/board.h"

namespace solvemill::puzzle {

// Solves a solvable `board`. The time is proportional to the beam `width`; a
// wider beam usually finds a shorter solution. Returns nullopt only if
// `deadline` expires.
std::optional<Moves> RunDescent(const Board& board, int width,
                                const parallel::Deadline& deadline);

}  // namespace solvemill::puzzle
