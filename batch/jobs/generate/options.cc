#include "batch/jobs/generate/options.h"

#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

// Returns the name of the first of `options` that differs from `defaults`.
std::optional<std::string> FindFirstDifference(const Options& options,
                                               const Options& defaults) {
  for (size_t i = 0; i < options.size(); ++i) {
    if (options[i].get() != defaults[i].get()) return options[i].label.name;
  }
  return std::nullopt;
}

// Fails if `problem` cannot be drawn, or a flag of another problem was given.
absl::Status CheckProblem(const Problem& problem, SampleOptions options) {
  if (!problem.generator) return problem.MakeUnsupportedError("generator");
  SampleOptions defaults;
  for (const Problem& other : GetProblems()) {
    if (&other == &problem || !other.generator) continue;
    if (const auto flag =
            FindFirstDifference(other.generator->declare_options(options),
                                other.generator->declare_options(defaults)))
      return MakeUsageError(absl::StrCat(
          "--", *flag, " does not apply to --problem ", problem.schema.name));
  }
  return absl::OkStatus();
}

// The suite chooses its own sizes and answers.
absl::Status CheckSuite(GenerateOptions options) {
  constexpr int64_t kMaxCases = 10'000;
  if (!options.problem)
    return MakeUsageError("--suite is for one problem, not mixed");
  if (options.count > kMaxCases)
    return MakeUsageError("--suite: --count may be at most 10,000");
  GenerateOptions allowed = {.count = options.count,
                             .seed = options.seed,
                             .ids = options.ids,
                             .suite = true,
                             .labels = options.labels,
                             .prompts = options.prompts};
  allowed.sample.solving = options.sample.solving;
  allowed.sample.has_moves_flag = options.sample.has_moves_flag;
  allowed.sample.unique = options.sample.unique;
  allowed.sample.solutions = options.sample.solutions;
  allowed.sample.next_moves = options.sample.next_moves;
  const std::optional<std::string> flag =
      FindFirstDifference(DeclareOptions(options), DeclareOptions(allowed));
  return flag ? MakeUsageError(
                    absl::StrCat("--suite cannot be combined with --", *flag))
              : absl::OkStatus();
}

}  // namespace

Option MakeProblemOption(GenerateOptions& options) {
  Choices<std::optional<ProblemId>> choices;
  for (const auto& [name, id] : GetProblemChoices())
    choices.emplace_back(name, id);
  choices.emplace_back("mixed", std::nullopt);
  return MakeChoiceOption({"problem", "P", "What to draw"}, choices,
                          options.problem);
}

Options DeclareOptions(GenerateOptions& options) {
  SampleOptions& sample = options.sample;
  Options result = {
      MakeIntegerOption({"count", "N", "How many instances"}, 0, kMaxInt64,
                        options.count),
      MakeIntegerOption({"per-answer", "N",
                         "Instead of --count: N for each answer of the range, "
                         "in ascending order"},
                        0, kMaxInt64, options.per_answer),
      MakeFlagOption("at-most", "Give all there are where too few exist",
                     options.at_most),
      MakeIntegerOption({"seed", "S", "The random seed (default 0)"}, 0,
                        kMaxInt64, options.seed),
      MakeFlagOption("ids", "Give each instance an id that depends on it alone",
                     options.ids),
      MakeIntegerOption(
          {"min-answer", "A", "Only instances whose answer is at least this"},
          0, kMaxInt64, sample.min_answer),
      MakeIntegerOption(
          {"max-answer", "B",
           "Only solvable instances whose answer is at most this"},
          0, kMaxInt64, sample.max_answer),
      MakeFlagOption("solvable", "Leave out instances whose answer is -1",
                     sample.solvable),
      MakeFlagOption("unsolvable", "Only instances whose answer is -1",
                     sample.unsolvable),
      MakeFlagOption("unique", "Give no instance twice", sample.unique),
      MakeFlagOption(
          "suite",
          "A judge's tests: edge cases, extremes, then a spread; with "
          "-o DIR/ as .in and .ans files",
          options.suite),
      MakeFlagOption(
          "labels",
          "Write each instance with its result, as `solve --keep all` "
          "would",
          options.labels),
      MakeFlagOption(
          "prompts",
          "Add the column `prompt`, which asks a language model for the "
          "solution",
          options.prompts),
      MakeFlagOption("solutions",
                     "With --labels: give each solved instance's moves too",
                     sample.solutions),
      MakeFlagOption(
          "next-moves",
          "With --labels: give every optimal first move of each solved "
          "puzzle",
          sample.next_moves),
  };
  for (const Problem& problem : GetProblems()) {
    if (problem.generator)
      result.append_range(problem.generator->declare_options(sample));
  }
  return result;
}

absl::Status CheckOptions(const GenerateOptions& options) {
  const SampleOptions& sample = options.sample;
  if (options.count.has_value() == options.per_answer.has_value())
    return MakeUsageError(options.count
                              ? "give --count or --per-answer, not both"
                              : "--count is required, or --per-answer");
  if (options.suite) RETURN_IF_ERROR(CheckSuite(options));
  if (options.per_answer && !sample.max_answer)
    return MakeUsageError("--per-answer needs --max-answer");
  if (!options.labels && (sample.solutions || sample.next_moves))
    return MakeUsageError(absl::StrCat(
        sample.solutions ? "--solutions" : "--next-moves", " needs --labels"));
  if (sample.has_moves_flag && !options.prompts && !sample.solutions &&
      !sample.next_moves)
    return MakeUsageError(
        "--moves needs --prompts, --solutions or --next-moves");
  for (const Problem& problem : GetProblems()) {
    const bool is_drawn = options.problem ? options.problem == problem.schema.id
                                          : problem.generator.has_value();
    if (options.prompts && is_drawn && problem.format_prompt == nullptr)
      return problem.MakeUnsupportedError("template for --prompts");
  }
  if (sample.along && options.per_answer)
    return MakeUsageError(
        "--along cannot be combined with --per-answer, which draws each answer "
        "by "
        "itself; give --count");
  if (sample.along && sample.unsolvable)
    return MakeUsageError("--along cannot be combined with --unsolvable");
  const bool has_range = sample.min_answer || sample.max_answer;
  if (sample.unsolvable && (has_range || sample.solvable))
    return MakeUsageError(
        "--unsolvable cannot be combined with --solvable or a range of "
        "answers");
  if (sample.max_answer && sample.min_answer > sample.max_answer)
    return MakeUsageError(
        absl::StrCat("--min-answer and --max-answer: ", *sample.min_answer,
                     "..", *sample.max_answer, " is empty"));
  return options.problem ? CheckProblem(GetProblem(*options.problem), sample)
                         : absl::OkStatus();
}

}  // namespace solvemill
