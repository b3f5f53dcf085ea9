#include "batch/problems/registry.h"

#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "batch/problems/binding/binding.h"
#include "batch/problems/hide_and_seek/binding.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/puzzle/options.h"
#include "batch/problems/sharks/binding.h"

namespace solvemill {
namespace {

void AppendProblem(Problem problem, std::vector<Problem>& problems) {
  problem.schema.id = problems.size() + 1;
  assert(problem.schema.id < kMaxProblemIds);
  problems.push_back(std::move(problem));
}

std::vector<Problem>& GetMutableProblems() {
  static absl::NoDestructor<std::vector<Problem>> problems([] {
    std::vector<Problem> list;
    AppendProblem(BindProblem<PuzzleBinding>(), list);
    AppendProblem(BindProblem<HideAndSeekBinding>(), list);
    AppendProblem(BindProblem<SharksBinding>(), list);
    return list;
  }());
  return *problems;
}

}  // namespace

std::span<const Problem> GetProblems() { return GetMutableProblems(); }

std::string_view GetProblemName(ProblemId id) {
  return id == kNoProblem ? "(none)" : GetProblem(id).schema.name;
}

std::string_view GetProblemEnumName(ProblemId id) {
  return id == kNoProblem ? "PROBLEM_UNSPECIFIED"
                          : GetProblem(id).schema.enum_name;
}

Choices<ProblemId> GetProblemChoices() {
  Choices<ProblemId> choices;
  for (const Problem& problem : GetProblems())
    choices.emplace_back(problem.schema.name, problem.schema.id);
  return choices;
}

Option MakeProblemOption(ProblemId& problem) {
  return MakeChoiceOption(
      {"problem", "P", "The problem of judge text and of flat columns"},
      GetProblemChoices(), problem);
}

OptionGroups DeclareBindingOptions(BindingOptions& options,
                                   ExtraColumns& extras) {
  OptionGroups merged;
  for (const Problem& problem : GetProblems()) {
    if (problem.declare_options == nullptr) continue;
    const OptionGroups groups = problem.declare_options(options, extras);
    merged = {.reading = JoinOptions({merged.reading, groups.reading}),
              .solving = JoinOptions({merged.solving, groups.solving}),
              .results = JoinOptions({merged.results, groups.results}),
              .grading = JoinOptions({merged.grading, groups.grading})};
  }
  return merged;
}

bool HasGoalOption(const BindingOptions& options) {
  return options.Get<PuzzleOptions>().goal.is_given;
}

void NormalizeBatch(const BindingOptions& options, Batch& batch) {
  for (const Problem& problem : GetProblems()) {
    InstanceArray& instances = batch.instances(problem.schema.id);
    if (problem.normalize == nullptr || instances.size() == 0) continue;
    problem.normalize(instances[0], instances.size(), options, batch.arena(),
                      [&](size_t index, std::string_view reason) {
                        batch.Reject(instances.rows()[index], reason);
                      });
  }
}

void RegisterProblem(Problem problem) {
  AppendProblem(std::move(problem), GetMutableProblems());
}

}  // namespace solvemill
