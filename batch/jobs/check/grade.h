// Assigns a verdict to one answer, and collects hints about flags from many
// grades.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/engine/engine.h"
#include "batch/jobs/check/answer_reader.h"
#include "batch/problems/binding/context.h"

namespace re2 {
class RE2;
}

namespace solvemill {

enum class Verdict {
  kOptimal,
  kSuboptimal,
  kWrong,
  kMalformed,
  kMissing,
  kUnchecked,
  kLegal
};

// Indexed by Verdict.
inline constexpr std::array<std::string_view, 7> kVerdictNames = {
    "optimal", "suboptimal", "wrong", "malformed",
    "missing", "unchecked",  "legal"};

// Returns the number of possible verdicts. The last, kLegal, requires --bounds.
constexpr size_t CountVerdicts(bool bounds) {
  return kVerdictNames.size() - (bounds ? 0 : 1);
}

struct Grade {
  Verdict verdict = Verdict::kUnchecked;
  std::optional<int64_t> given;
  std::string detail;
  std::optional<int64_t> excess;  // Moves beyond the optimum.

  // Only with GradeOptions::details.
  std::optional<std::string> extracted;
  std::optional<int64_t> legal_moves;
  std::optional<int64_t> remaining;

  bool has_moves = false;      // The row has a solution that could be replayed.
  std::string_view flag_hint;  // A flag that would make the solution legal.
  bool is_joined_list = false;  // The cell may be a list of several replies.
};

struct GradeOptions {
  bool reads_replies() const { return lenient || extract != nullptr; }

  bool lenient = false;
  std::shared_ptr<const re2::RE2> extract;
  bool require_solution = false;
  bool details = false;
};

// Grades `answer`, which may be null, against the solved `row` of `batch`.
// Fails if a legal solution is shorter than the solver's lower bound, or if the
// problem has no replay function.
absl::StatusOr<Grade> GradeAnswer(const Batch& batch, size_t row,
                                  const Answer* answer,
                                  const GradeOptions& options,
                                  const Engine& engine,
                                  const SolveContext& solve_context);

// Counts grades that a flag would change, in order to suggest that flag.
class Hints {
 public:
  void Add(ProblemId problem, const Grade& grade);
  void Add(const Hints& other);

  std::vector<std::string> FormatMessages() const;

 private:
  std::array<int64_t, kMaxProblemIds> solution_counts_{};
  // The number of wrong solutions that each flag would make legal.
  std::map<std::pair<ProblemId, std::string_view>, int64_t> fixable_counts_;
  int64_t joined_list_count_ = 0;
};

}  // namespace solvemill
