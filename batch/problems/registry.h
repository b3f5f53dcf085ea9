// The list of problems.

#pragma once

#include <cassert>
#include <span>
#include <string_view>

#include "batch/core/batch.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/problem.h"

namespace solvemill {

// In the order of the schema's Problem enum. Ids start at 1.
std::span<const Problem> GetProblems();

inline const Problem& GetProblem(ProblemId id) {
  assert(id != kNoProblem && id <= GetProblems().size());
  return GetProblems()[id - 1];
}

// `id` may be kNoProblem.
std::string_view GetProblemName(ProblemId id);
std::string_view GetProblemEnumName(ProblemId id);

// For --problem.
Choices<ProblemId> GetProblemChoices();
Option MakeProblemOption(ProblemId& problem);

// The options of all the bindings, in the order of the problems.
OptionGroups DeclareBindingOptions(BindingOptions& options,
                                   ExtraColumns& extras);

// Whether --goal was given.
bool HasGoalOption(const BindingOptions& options);

// Applies the bindings' reading options to a batch that was just decoded.
void NormalizeBatch(const BindingOptions& options, Batch& batch);

// Appends `problem` with the next id. This invalidates references to problems,
// so call it before any other function here.
void RegisterProblem(Problem problem);

}  // namespace solvemill
