// Option declarations. Each defines a command-line flag and a Python keyword,
// and the value that --resume compares.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace solvemill {

inline constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();

// An Option refers to the variable that it sets, which must outlive it.
struct Option {
  enum class Type { kFlag, kInteger, kSeconds, kChoice, kPath, kText };

  // The option's text in the documentation and in --help.
  struct Label {
    std::string name;        // Such as "max-nodes".
    std::string value_name;  // Such as "N"; empty for a flag.
    std::string help;
  };

  // For an option that may differ when a run is resumed.
  Option MarkOutputNeutral() && {
    changes_output = false;
    return std::move(*this);
  }

  Label label;
  Type type = Type::kText;
  std::vector<std::string_view> choices;

  // Python joins a list's items with this, such as "x" for board dimensions.
  std::string_view separator = ",";

  // Parses and stores `text`, which is "on" or "off" for a flag. An error
  // describes the value only; the caller adds the option's name.
  std::function<absl::Status(std::string_view text)> set;

  // The current value as text, or kUnset.
  std::function<std::string()> get;

  // Resolves a value that depends on another option. It runs after all options
  // are set, and reports errors like `set`. May be null.
  std::function<absl::Status()> finish;

  bool changes_output = true;
  bool is_repeatable = false;  // Whether repeated values accumulate.
};

using Options = std::vector<Option>;

Options JoinOptions(std::initializer_list<Options> lists);

inline constexpr std::string_view kUnset = "unset";

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t min,
                                     int64_t max);

// Parses two integers in [min, max] joined by `separator`, such as "3x4".
absl::StatusOr<std::pair<int64_t, int64_t>> ParseIntegerPair(
    std::string_view text, std::string_view separator, int64_t min,
    int64_t max);

Option MakeFlagOption(std::string name, std::string help, bool& target);

// A positive duration in seconds, possibly fractional.
Option MakeSecondsOption(Option::Label label, std::optional<double>& target);

Option MakeTextOption(Option::Label label, std::optional<std::string>& target);
Option MakePathOption(Option::Label label, std::string& target);
Option MakePathOption(Option::Label label, std::optional<std::string>& target);

// `Target` is an integer or an optional one.
template <typename Target>
Option MakeIntegerOption(const Option::Label& label, int64_t min, int64_t max,
                         Target& target) {
  return {.label = label,
          .type = Option::Type::kInteger,
          .set =
              [&target, min, max](std::string_view text) {
                const absl::StatusOr<int64_t> number =
                    ParseInteger(text, min, max);
                if (number.ok()) target = *number;
                return number.status();
              },
          .get =
              [&target] {
                const std::optional<int64_t> number = target;
                return number ? std::to_string(*number) : std::string(kUnset);
              }};
}

// One of `names`. `choose(i)` stores choice i, and `is_chosen(i)` tests for it.
Option MakeChoiceOption(Option::Label label,
                        std::vector<std::string_view> names,
                        std::function<void(size_t)> choose,
                        std::function<bool(size_t)> is_chosen);

template <typename Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

// `Target` is a `Value` or an optional one.
template <typename Value, typename Target>
Option MakeChoiceOption(Option::Label label, const Choices<Value>& choices,
                        Target& target) {
  std::vector<std::string_view> names;
  names.reserve(choices.size());
  for (const auto& [name, value] : choices) names.push_back(name);
  return MakeChoiceOption(
      std::move(label), std::move(names),
      [&target, choices](size_t i) { target = choices[i].second; },
      [&target, choices](size_t i) { return target == choices[i].second; });
}

}  // namespace solvemill
