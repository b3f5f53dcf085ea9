#include "batch/problems/binding/sampler.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"

namespace solvemill {

std::optional<Range> SampleOptions::GetAnswerRange(int64_t upper_limit) const {
  if (!min_answer && !max_answer && !solvable) return std::nullopt;
  return Range{min_answer.value_or(0),
               std::min(max_answer.value_or(upper_limit), upper_limit)};
}

Option MakeRangeOption(std::string name, std::string help,
                       std::optional<Range>& target) {
  static constexpr std::string_view kSeparator = "..";
  const auto set = [&target](std::string_view text) -> absl::Status {
    Range& range = target.emplace();
    if (text.contains(kSeparator)) {
      ASSIGN_OR_RETURN(std::tie(range.low, range.high),
                       ParseIntegerPair(text, kSeparator, 0, kMaxInt64));
    } else {
      ASSIGN_OR_RETURN(range.low, ParseInteger(text, 0, kMaxInt64));
      range.high = range.low;
    }
    if (range.low <= range.high) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(text, " is empty"));
  };
  const auto get = [&target] {
    return target ? absl::StrCat(target->low, kSeparator, target->high)
                  : std::string(kUnset);
  };
  return {.label = {std::move(name), "A..B", std::move(help)},
          .separator = kSeparator,
          .set = set,
          .get = get};
}

absl::Status CheckSize(std::string_view flag, Range size, Range allowed) {
  for (const int64_t endpoint : {size.low, size.high}) {
    if (allowed.Contains(endpoint)) continue;
    return MakeUsageError(absl::StrCat(flag, ": ", endpoint, " is not from ",
                                       allowed.low, " to ", allowed.high));
  }
  return absl::OkStatus();
}

}  // namespace solvemill
