#include "batch/core/option.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"

namespace solvemill {
namespace {

template <typename Target>
Option MakeStringOption(Option::Type type, Option::Label&& label,
                        Target& target) {
  return {.label = std::move(label),
          .type = type,
          .set =
              [&target](std::string_view text) {
                target = std::string(text);
                return text.empty() ? absl::InvalidArgumentError("it is empty")
                                    : absl::OkStatus();
              },
          .get =
              [&target] {
                const std::string path = std::optional(target).value_or("");
                return path.empty() ? std::string(kUnset) : path;
              }};
}

}  // namespace

Options JoinOptions(std::initializer_list<Options> lists) {
  Options options;
  for (const Options& list : lists) options.append_range(list);
  return options;
}

absl::StatusOr<int64_t> ParseInteger(std::string_view text, int64_t min,
                                     int64_t max) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= min && number <= max)
    return number;
  return absl::InvalidArgumentError(absl::StrCat(
      QuoteText(text), " is not an integer from ", min, " to ", max));
}

absl::StatusOr<std::pair<int64_t, int64_t>> ParseIntegerPair(
    std::string_view text, std::string_view separator, int64_t min,
    int64_t max) {
  const size_t separator_index = text.find(separator);
  if (separator_index == std::string_view::npos) {
    return absl::InvalidArgumentError(
        absl::StrCat(QuoteText(text), " is not two integers separated by ",
                     QuoteText(separator)));
  }
  ASSIGN_OR_RETURN(const int64_t first,
                   ParseInteger(text.substr(0, separator_index), min, max));
  ASSIGN_OR_RETURN(
      const int64_t second,
      ParseInteger(text.substr(separator_index + separator.size()), min, max));
  return std::pair(first, second);
}

Option MakeFlagOption(std::string name, std::string help, bool& target) {
  Option option =
      MakeChoiceOption<bool>({std::move(name), "", std::move(help)},
                             {{"on", true}, {"off", false}}, target);
  option.type = Option::Type::kFlag;
  return option;
}

Option MakeSecondsOption(Option::Label label, std::optional<double>& target) {
  const auto set = [&target](std::string_view text) {
    constexpr double kMaxSeconds = 1e9;
    double seconds = 0;
    if (!absl::SimpleAtod(text, &seconds) ||
        !(seconds > 0 && seconds <= kMaxSeconds))
      return absl::InvalidArgumentError(
          absl::StrCat(QuoteText(text),
                       " is not a number of seconds above 0, up to a billion"));
    target = seconds;
    return absl::OkStatus();
  };
  return {.label = std::move(label),
          .type = Option::Type::kSeconds,
          .set = set,
          .get = [&target] {
            return target ? absl::StrCat(*target) : std::string(kUnset);
          }};
}

Option MakeTextOption(Option::Label label, std::optional<std::string>& target) {
  return MakeStringOption(Option::Type::kText, std::move(label), target);
}

Option MakePathOption(Option::Label label, std::string& target) {
  return MakeStringOption(Option::Type::kPath, std::move(label), target);
}

Option MakePathOption(Option::Label label, std::optional<std::string>& target) {
  return MakeStringOption(Option::Type::kPath, std::move(label), target);
}

Option MakeChoiceOption(Option::Label label,
                        std::vector<std::string_view> names,
                        std::function<void(size_t)> choose,
                        std::function<bool(size_t)> is_chosen) {
  Option option{.label = std::move(label), .type = Option::Type::kChoice};
  option.set = [names, choose = std::move(choose)](std::string_view text) {
    const auto it = std::ranges::find(names, text);
    if (it == names.end()) {
      return absl::InvalidArgumentError(absl::StrCat(
          QuoteText(text), " is not one of ", absl::StrJoin(names, ", ")));
    }
    choose(it - names.begin());
    return absl::OkStatus();
  };
  option.get = [names, is_chosen = std::move(is_chosen)] {
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_chosen(i)) return std::string(names[i]);
    }
    return std::string(kUnset);
  };
  option.choices = std::move(names);
  return option;
}

}  // namespace solvemill
