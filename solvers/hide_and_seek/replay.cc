#include "solvers/hide_and_seek/replay.h"

#include <cassert>
#include <limits>

#include "absl/numeric/int128.h"
#include "solvers/replay/replay.h"

namespace solvemill::hide_and_seek {
namespace {

// A route may pass its target, but not this position.
constexpr int64_t kMaxReplayPosition = int64_t{1} << 62;

struct Operation {
  char symbol;  // '+', '-' or '*'.
  int64_t number;
};

absl::StatusOr<std::vector<Operation>> ParseOperations(
    std::string_view solution) {
  std::vector<Operation> operations;
  for (replay::Scanner scanner(solution); scanner.SkipToNextMove();) {
    const std::optional<char> symbol = scanner.ConsumeSymbol("+-*X");
    if (!symbol) return scanner.MakeSyntaxError("+, - or *");
    const std::optional<int64_t> number = scanner.ConsumeNumber();
    if (!number) return scanner.MakeSyntaxError("a number");
    operations.push_back({*symbol == 'X' ? '*' : *symbol, *number});
    if (operations.back().symbol == '*' && *number != 2) {
      return replay::MakeMalformedError("step ", operations.size(),
                                        " multiplies by other than 2");
    }
  }
  return operations;
}

}  // namespace

absl::StatusOr<int64_t> Replay(const Instance& instance,
                               std::string_view solution,
                               std::vector<Waypoint>* waypoints) {
  assert(instance.start.has_value() && instance.target.has_value());
  const absl::StatusOr<std::vector<Operation>> operations =
      ParseOperations(solution);
  if (!operations.ok()) return operations.status();
  absl::int128 position = *instance.start;
  absl::int128 seconds = 0;
  for (int64_t step = 0; const auto [symbol, number] : *operations) {
    ++step;
    const absl::int128 previous_position = position;
    if (symbol == '*') {
      position *= number;
    } else {
      position += symbol == '+' ? number : -number;
      seconds += number;
    }
    if (position < 0 || position > kMaxReplayPosition) {
      return replay::MakeWrongSolutionError(
          "step ", step, " goes from ", previous_position,
          position < 0 ? " to below 0" : " to beyond 2^62");
    }
    if (waypoints != nullptr)
      waypoints->push_back({static_cast<int64_t>(position), symbol == '*'});
  }
  if (position != *instance.target) {
    return replay::MakeWrongSolutionError("the route ends at ", position,
                                          ", not at ", *instance.target);
  }
  if (seconds > std::numeric_limits<int64_t>::max()) {
    return replay::MakeMalformedError("the route takes ", seconds,
                                      " seconds, too many for a 64-bit answer");
  }
  return static_cast<int64_t>(seconds);
}

std::optional<size_t> CountSteps(std::string_view solution) {
  const absl::StatusOr<std::vector<Operation>> operations =
      ParseOperations(solution);
  return operations.ok() ? std::optional(operations->size()) : std::nullopt;
}

}  // namespace solvemill::hide_and_seek
