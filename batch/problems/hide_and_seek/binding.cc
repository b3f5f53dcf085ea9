#include "batch/problems/hide_and_seek/binding.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "solvers/hide_and_seek/replay.h"
#include "solvers/hide_and_seek/solver.h"
#include "solvers/replay/replay.h"

namespace solvemill {
namespace {

using hide_and_seek::RouteSegment;

// Whether the labels of `positions` fit on one number line.
bool FitsOneLine(std::span<const int64_t> positions) {
  constexpr size_t kMaxLineWidth = 80;
  constexpr size_t kMaxTicks = 9;
  const size_t digit_count = absl::AlphaNum(std::ranges::max(positions)).size();
  return positions.size() <= kMaxTicks &&
         positions.size() * (digit_count + 2) <= kMaxLineWidth;
}

// Segment i goes from `positions[i]` to `positions[i + 1]`.
Picture::Line DrawSegments(std::span<const RouteSegment> segments,
                           std::span<const int64_t> positions) {
  std::vector<int64_t> ticks(positions.begin(), positions.end());
  std::ranges::sort(ticks);
  ticks.erase(std::ranges::unique(ticks).begin(), ticks.end());
  const auto find_tick = [&](int64_t position) -> int {
    return std::ranges::find(ticks, position) - ticks.begin();
  };
  Picture::Line line;
  for (const int64_t tick : ticks) line.ticks.push_back(absl::StrCat(tick));
  for (size_t i = 0; i < segments.size(); ++i) {
    line.segments.push_back(
        {.from = find_tick(positions[i]),
         .to = find_tick(positions[i + 1]),
         .is_jump = segments[i].kind == RouteSegment::Kind::kTeleport,
         .label = hide_and_seek::FormatRoute(segments.subspan(i, 1))});
  }
  return line;
}

// Returns `line` with its first `prefix_length` segments, and the cursor at
// their end.
Picture::Line TruncateLine(Picture::Line line, size_t prefix_length) {
  assert(prefix_length <= line.segments.size());
  line.cursor = line.segments.empty() ? 0 : line.segments.front().from;
  line.segments.resize(prefix_length);
  if (prefix_length > 0) line.cursor = line.segments.back().to;
  return line;
}

// The segments of `attempt` before its first illegal step.
std::vector<RouteSegment> ReplaySegments(
    const hide_and_seek::Instance& instance, std::string_view attempt,
    bool& has_error) {
  std::vector<hide_and_seek::Waypoint> waypoints;
  const absl::Status status =
      hide_and_seek::Replay(instance, attempt, &waypoints).status();
  has_error = !status.ok() && !replay::IsMalformed(status);
  std::vector<RouteSegment> segments;
  int64_t position = *instance.start;
  for (const hide_and_seek::Waypoint& waypoint : waypoints) {
    if (waypoint.position == position) continue;
    segments.push_back(
        waypoint.is_teleport
            ? RouteSegment{.kind = RouteSegment::Kind::kTeleport}
            : RouteSegment{.kind = RouteSegment::Kind::kWalk,
                           .distance = waypoint.position - position});
    position = waypoint.position;
  }
  return segments;
}

}  // namespace

absl::Status HideAndSeekBinding::Validate(const Instance& instance) {
  return hide_and_seek::Validate(instance);
}

absl::StatusOr<Outcome> HideAndSeekBinding::Solve(const Instance& instance,
                                                  const SolveContext& context) {
  Outcome outcome = Outcome::Answer(hide_and_seek::Solve(instance));
  if (context.options.solutions) {
    outcome.solution = context.arena.Adopt(
        hide_and_seek::FormatRoute(hide_and_seek::FindRoute(instance)));
  }
  return outcome;
}

absl::Status HideAndSeekBinding::SolveMany(std::span<const Instance> instances,
                                           const SolveContext& context,
                                           BatchOutcomes outcomes) {
  static_assert(hide_and_seek::kInvalid == BatchOutcomes::kDeferred);
  if (context.options.solutions) {
    // Solve() formats each route.
    std::fill_n(outcomes.answers, instances.size(), BatchOutcomes::kDeferred);
  } else {
    hide_and_seek::SolveMany(instances, outcomes.answers);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> HideAndSeekBinding::Replay(const Instance& instance,
                                                   std::string_view solution,
                                                   const SolveContext&) {
  return hide_and_seek::Replay(instance, solution);
}

std::optional<size_t> HideAndSeekBinding::CountMoves(
    std::string_view solution) {
  return hide_and_seek::CountSteps(solution);
}

int64_t HideAndSeekBinding::ApplyMoves(Instance& instance,
                                       std::string_view solution,
                                       const SolveContext&) {
  std::vector<hide_and_seek::Waypoint> waypoints;
  hide_and_seek::Replay(instance, solution, &waypoints).IgnoreError();
  if (!waypoints.empty()) instance.start = waypoints.back().position;
  return std::ssize(waypoints);
}

absl::StatusOr<size_t> HideAndSeekBinding::CountJudgeNumbers(
    std::span<const int64_t>, BoardSize) {
  return 2;
}

hide_and_seek::Instance HideAndSeekBinding::FromJudge(
    std::span<const JudgeNumber> numbers, BoardSize) {
  assert(numbers.size() == 2);
  return {.start = numbers[0], .target = numbers[1]};
}

absl::StatusOr<std::string> HideAndSeekBinding::ToJudge(
    const Instance& instance, std::string& text) {
  if (!instance.start || !instance.target)
    return absl::InvalidArgumentError("an absent start or target");
  absl::StrAppend(&text, *instance.start, " ", *instance.target, "\n");
  return std::string(kName);
}

std::string HideAndSeekBinding::FormatPrompt(const Instance& instance,
                                             const BindingOptions&) {
  return absl::Substitute(
      "Go from the start to the target on a number line in the fewest seconds. "
      "From position x you can walk to x-1 or x+1 in one second, or teleport "
      "to 2x in zero seconds. You may pass the target, but never go below "
      "0.\n\n"
      "Start: $0\nTarget: $1\n\n"
      "Write +n to walk n positions up, -n to walk n positions down, and *2 to "
      "teleport.\n\n"
      "End your reply with all the steps, in order, in <answer> tags, in the "
      "form <answer>+3 *2 -1</answer>. Leave the tags empty if no step is "
      "needed.",
      instance.start.value_or(0), instance.target.value_or(0));
}

Picture HideAndSeekBinding::Draw(const Instance& instance,
                                 const Outcome& outcome,
                                 const DrawOptions& options) {
  bool has_error = false;
  const std::vector<RouteSegment> route =
      options.attempt ? ReplaySegments(instance, *options.attempt, has_error)
                      : hide_and_seek::FindRoute(instance);
  std::vector<int64_t> positions = {*instance.start};
  std::vector<absl::int128> seconds = {0};
  for (const RouteSegment& segment : route) {
    const bool is_walk = segment.kind == RouteSegment::Kind::kWalk;
    positions.push_back(positions.back() +
                        (is_walk ? segment.distance : positions.back()));
    seconds.push_back(seconds.back() +
                      (is_walk ? std::abs(segment.distance) : 0));
  }

  Picture picture{
      .summary = absl::StrCat("From ", *instance.start, " to ",
                              *instance.target, " in ", outcome.answer,
                              outcome.answer == 1 ? " second" : " seconds"),
      .is_animated = options.animate};
  if (!route.empty()) {
    picture.notes = {
        "+1 or -1 takes a second, and *2 none. The line is not to scale."};
  }
  const Range steps =
      ChooseSteps(options.steps, std::ssize(route), "move", picture.notes);
  const auto format_caption = [&](size_t step) {
    return absl::StrCat("at ", positions[step], ", by second ", seconds[step]);
  };
  int64_t first = steps.low;
  do {
    const std::span<const int64_t> remaining =
        std::span(positions).subspan(first, steps.high - first + 1);
    size_t count = remaining.size() > 1 ? 1 : 0;
    while (count + 2 <= remaining.size() &&
           FitsOneLine(remaining.first(count + 2)))
      ++count;
    const Picture::Line line = DrawSegments(
        std::span(route).subspan(first, count), remaining.first(count + 1));
    if (picture.is_animated) {
      for (size_t prefix_length = 0; prefix_length <= count; ++prefix_length)
        picture.frames.push_back({{format_caption(first + prefix_length)},
                                  TruncateLine(line, prefix_length)});
    } else if (count == 0) {
      picture.frames.push_back({{format_caption(first)}, line});
    } else {
      picture.frames.push_back(
          {{absl::StrCat(remaining.front(), " to ", remaining[count],
                         ", by second ", seconds[first + count])},
           line});
    }
    first += count;
  } while (first < steps.high);
  picture.frames.back().has_error =
      has_error && steps.Contains(std::ssize(route));
  return picture;
}

}  // namespace solvemill
