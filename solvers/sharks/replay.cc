#include "solvers/sharks/replay.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "solvers/replay/replay.h"

namespace solvemill::sharks {
namespace {

std::string FormatEviction(std::span<const Eviction> evictions, size_t i) {
  if (i == evictions.size()) return "none";
  return absl::StrCat(evictions[i].shark, "@", evictions[i].second);
}

}  // namespace

absl::StatusOr<std::vector<Eviction>> ParseEvictions(
    std::string_view solution) {
  std::vector<Eviction> evictions;
  for (replay::Scanner scanner(solution); scanner.SkipToNextMove();) {
    const std::optional<int64_t> shark = scanner.ConsumeNumber();
    if (!shark) return scanner.MakeSyntaxError("a shark's number");
    if (!scanner.ConsumeSymbol("@")) return scanner.MakeSyntaxError("@");
    const std::optional<int64_t> second = scanner.ConsumeNumber();
    if (!second) return scanner.MakeSyntaxError("a second");
    if (!std::in_range<int32_t>(std::max(*shark, *second))) {
      return replay::MakeMalformedError(
          "eviction ", evictions.size() + 1,
          " has a number that does not fit 32 bits");
    }
    evictions.push_back({.second = static_cast<int32_t>(*second),
                         .shark = static_cast<int32_t>(*shark)});
  }
  std::ranges::sort(evictions);
  return evictions;
}

absl::StatusOr<int64_t> CompareEvictions(std::string_view solution,
                                         std::span<const Eviction> actual) {
  assert(std::ranges::is_sorted(actual));
  const absl::StatusOr<std::vector<Eviction>> claimed =
      ParseEvictions(solution);
  if (!claimed.ok()) return claimed.status();
  if (actual.empty())
    return replay::MakeWrongSolutionError("shark 1 is never left alone");
  if (std::ranges::equal(*claimed, actual)) return actual.back().second;
  const size_t i = std::ranges::mismatch(*claimed, actual).in2 - actual.begin();
  return replay::MakeWrongSolutionError(
      "eviction ", i + 1, " is ", FormatEviction(actual, i),
      ", and the solution has ", FormatEviction(*claimed, i));
}

}  // namespace solvemill::sharks
