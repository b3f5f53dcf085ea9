#include "solvers/hide_and_seek/solver.h"

#include <cassert>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace solvemill::hide_and_seek {
namespace {

absl::Status CheckPosition(std::string_view field,
                           const std::optional<int64_t>& position) {
  if (position && IsPosition(*position)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      field, " is ", position ? absl::StrCat(*position) : "missing",
      "; it must be from 0 to 10^18"));
}

}  // namespace

absl::Status Validate(const Instance& instance) {
  absl::Status status = CheckPosition("start", instance.start);
  status.Update(CheckPosition("target", instance.target));
  return status;
}

int64_t Solve(const Instance& instance) {
  assert(Validate(instance).ok());
  return RoutePlan(*instance.start, *instance.target).seconds();
}

std::vector<RouteSegment> FindRoute(const Instance& instance) {
  assert(Validate(instance).ok());
  const RoutePlan plan(*instance.start, *instance.target);
  const SignedDigits steps = plan.remaining_steps();

  std::vector<RouteSegment> route;
  route.reserve(2 * plan.teleport_count() + 1);
  const auto add_walk = [&route](int64_t distance) {
    if (distance != 0) route.push_back({RouteSegment::Kind::kWalk, distance});
  };
  add_walk(plan.origin() - *instance.start +
           plan.direction() *
               (plan.initial_step_count() + steps[plan.teleport_count()]));
  for (int index = plan.teleport_count() - 1; index >= 0; --index) {
    route.push_back({RouteSegment::Kind::kTeleport});
    add_walk(plan.direction() * steps[index]);
  }
  return route;
}

std::string FormatRoute(std::span<const RouteSegment> route) {
  return absl::StrJoin(
      route, " ", [](std::string* text, const RouteSegment& segment) {
        if (segment.kind == RouteSegment::Kind::kTeleport) {
          text->append("*2");
        } else {
          assert(segment.distance != 0);
          absl::StrAppend(text, segment.distance > 0 ? "+" : "",
                          segment.distance);
        }
      });
}

}  // namespace solvemill::hide_and_seek
