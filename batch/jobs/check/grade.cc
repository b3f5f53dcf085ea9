#include "batch/jobs/check/grade.h"

#include <algorithm>
#include <cassert>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/results.h"
#include "batch/jobs/check/reply.h"
#include "batch/problems/registry.h"
#include "solvers/replay/replay.h"

namespace solvemill {
namespace {

// A row's number, and the cost of its solution as found by a replay.
struct Claim {
  std::optional<int64_t> number;
  std::optional<absl::StatusOr<int64_t>> cost;  // If it has a solution.
  std::optional<std::string_view> text;         // The text that was graded.
  std::string_view missing_reason = "the row gives no answer or solution";
};

class Grader {
 public:
  Grader(const Batch& batch, size_t row, const GradeOptions& options,
         const Engine& engine, const SolveContext& solve_context)
      : batch_(batch),
        row_(row),
        expected_(batch.outcome(row)),
        problem_(GetProblem(batch.problem(row))),
        options_(options),
        engine_(engine),
        solve_context_(solve_context) {}

  absl::StatusOr<Grade> GradeAnswer(const Answer* answer) const {
    const bool is_readable = answer != nullptr && answer->error.empty();
    if (is_readable && answer->solution && problem_.replay == nullptr)
      return problem_.MakeUnsupportedError("replay to check a solution with");
    const Claim claim = is_readable
                            ? ParseClaim(*answer)
                            : Claim{answer ? answer->value : std::nullopt};
    ASSIGN_OR_RETURN(Grade grade, AssignVerdict(answer, claim));
    grade.is_joined_list = is_readable && answer->solution &&
                           IsReplyList(*answer->solution) &&
                           !options_.reads_replies();
    grade.has_moves =
        claim.cost && claim.text && !replay::IsMalformed(claim.cost->status());
    if (grade.has_moves && !claim.cost->ok() && problem_.flag_hint != nullptr)
      grade.flag_hint = problem_.flag_hint(batch_.instance(row_), *claim.text,
                                           solve_context_);
    if (options_.details) RETURN_IF_ERROR(AddDetails(claim, grade));
    return grade;
  }

 private:
  absl::StatusOr<Grade> AssignVerdict(const Answer* answer,
                                      const Claim& claim) const {
    const auto make_grade = [&](Verdict verdict, std::string_view detail) {
      return Grade{verdict, claim.number, std::string(detail)};
    };
    if (expected_.status == ResultStatus::kGaveUp ||
        (claim.cost && absl::IsDeadlineExceeded(claim.cost->status())))
      return MakeUncheckedGrade(claim);
    if (answer == nullptr)
      return make_grade(Verdict::kMissing, "no row is for this instance");
    if (!answer->error.empty())
      return make_grade(Verdict::kMalformed, answer->error);
    if (claim.cost) return GradeSolution(claim);
    if (!claim.number)
      return make_grade(Verdict::kMissing, claim.missing_reason);
    const bool is_correctly_unsolvable =
        claim.number == kUnsolvable &&
        expected_.status == ResultStatus::kUnsolvable;
    if (options_.require_solution && !is_correctly_unsolvable)
      return make_grade(Verdict::kMissing, "the row gives no solution");
    return GradeNumber(*claim.number);
  }

  Claim ParseClaim(const Answer& answer) const {
    // With the answer -1, an empty solution means that none exists.
    if (!answer.solution ||
        (answer.value == kUnsolvable && answer.solution->empty()))
      return {answer.value};
    const std::string_view text = JoinItems(*answer.solution);
    if (!options_.reads_replies()) return MakeClaim(answer.value, text);
    if (IsReplyList(*answer.solution))
      return {answer.value, replay::MakeMalformedError(
                                "the cell is a list of replies; give each a "
                                "row of its own, and --sample")};
    if (options_.extract != nullptr)
      return MakeClaim(
          answer.value,
          ExtractAnswer(text, *options_.extract, problem_.count_moves),
          "--extract matches nothing");
    // A reply that is a legal solution verbatim is not parsed further.
    if (Claim verbatim = MakeClaim(answer.value, text);
        !verbatim.cost || verbatim.cost->ok())
      return verbatim;
    return MakeClaim(answer.value, FindInColumns(text),
                     "the reply gives no answer");
  }

  std::string_view JoinItems(std::string_view list) const {
    if (!list.contains(kItemSeparator)) return list;
    std::string text(list);
    std::ranges::replace(text, kItemSeparator, ' ');
    return solve_context_.arena.Copy(text);
  }

  // If `text` joins a solution column, which may hold reasoning, and an answer
  // column, the answer column takes precedence. A solution of only moves is
  // still replayed, even if the answer column's number is correct.
  ParsedReply FindInColumns(std::string_view text) const {
    const size_t separator_index = text.rfind(kColumnSeparator);
    if (separator_index == text.npos)
      return FindAnswer(text, problem_.count_moves);
    const std::string_view solution = text.substr(0, separator_index);
    ParsedReply parsed =
        FindAnswer(text.substr(separator_index + 1), problem_.count_moves);
    if (parsed.number && !parsed.moves && problem_.count_moves(solution) > 0)
      parsed.moves = solution;
    return parsed;
  }

  bool IsReplyList(std::string_view text) const {
    return HasMultipleReplies(text, problem_.count_moves);
  }

  Claim MakeClaim(std::optional<int64_t> number, const ParsedReply& parsed,
                  std::string_view missing_reason) const {
    const auto& [reply_number, moves, is_tentative, error] = parsed;
    if (!error.empty()) return {number, replay::MakeMalformedError(error)};
    if (!reply_number && !moves)
      return {.number = number, .missing_reason = missing_reason};
    const std::string_view text = solve_context_.arena.Copy(
        moves                         ? *moves
        : reply_number == kUnsolvable ? "unsolvable"
                                      : absl::StrCat(*reply_number));
    Claim claim = {reply_number ? reply_number : number, std::nullopt, text,
                   missing_reason};
    if (moves) claim.cost = ReplaySolution(text);
    const bool is_correct = moves ? claim.cost->ok()
                                  : *reply_number >= GetBounds().lower &&
                                        *reply_number <= GetBounds().upper;
    // An empty solution counts as an answer only if it is correct.
    if (text.empty() && !is_correct)
      return {.number = number, .missing_reason = missing_reason};
    if (moves && reply_number &&
        reply_number !=
            claim.cost->value_or(problem_.count_moves(text).value_or(0)))
      return {number, replay::MakeMalformedError(
                          DescribeConflict(text, absl::StrCat(*reply_number)))};
    if (is_tentative && !is_correct)
      return {number, replay::MakeMalformedError(DescribeUnclearAnswer(text))};
    if (number && reply_number && number != reply_number)
      return {number, replay::MakeWrongSolutionError("the row says ", *number,
                                                     ", but its reply says ",
                                                     *reply_number)};
    return claim;
  }

  Claim MakeClaim(std::optional<int64_t> number,
                  std::string_view solution) const {
    if (!IsUnsolvableText(solution))
      return {number, ReplaySolution(solution), solution};
    if (number.value_or(kUnsolvable) == kUnsolvable)
      return {kUnsolvable, std::nullopt, solution};
    return {number,
            replay::MakeWrongSolutionError("the row says ", *number,
                                           ", and that there is no solution")};
  }

  absl::StatusOr<int64_t> ReplaySolution(std::string_view solution) const {
    return problem_.replay(batch_.instance(row_), solution, solve_context_);
  }

  absl::Status AddDetails(const Claim& claim, Grade& grade) const {
    if (claim.text) grade.extracted.emplace(*claim.text);
    if (!grade.has_moves || problem_.apply_moves == nullptr)
      return absl::OkStatus();
    const auto end_state = std::make_unique<Batch>();
    end_state->Reset(1, 0);
    void* const instance =
        end_state->CopyInstance(problem_.schema, 0, batch_.instance(row_));
    grade.legal_moves =
        problem_.apply_moves(instance, *claim.text, solve_context_);
    if (claim.cost->ok()) {
      grade.remaining = 0;
    } else if (grade.legal_moves == 0 ||
               expected_.status != ResultStatus::kSolved) {
      // Skip the search if no move was applied, or the instance was not solved.
      if (expected_.has_answer()) grade.remaining = expected_.answer;
    } else {
      RETURN_IF_ERROR(engine_.Solve(*end_state, solve_context_.stop));
      if (HasAnswer(end_state->status(0)))
        grade.remaining = end_state->answer(0);
    }
    return absl::OkStatus();
  }

  Grade MakeUncheckedGrade(const Claim& claim) const {
    Grade grade = {
        .given = claim.number,
        .detail = solve_context_.options.timeout
                      ? "it was given up, by --timeout or --max-nodes"
                      : "the search gave up; --bounds grades any board"};
    if (!claim.cost) return grade;
    if (!claim.cost->ok()) {
      absl::StrAppend(&grade.detail, "; in the replay, ",
                      claim.cost->status().message());
      return grade;
    }
    grade.given = claim.number.value_or(**claim.cost);
    absl::StrAppend(&grade.detail, "; the solution is legal, and takes ",
                    **claim.cost);
    return grade;
  }

  Bounds GetBounds() const {
    return expected_.bounds().value_or(
        Bounds{expected_.answer, expected_.answer});
  }

  std::string DescribeAnswer() const {
    return expected_.has_answer()
               ? absl::StrCat("the answer is ", expected_.answer)
               : absl::StrCat("the answer is from ", GetBounds().lower, " to ",
                              GetBounds().upper);
  }

  Grade GradeNumber(int64_t given) const {
    const auto [lower, upper] = GetBounds();
    if (given < lower || given > upper)
      return {Verdict::kWrong, given,
              absl::StrCat(DescribeAnswer(), ", not ", given)};
    if (expected_.has_answer())
      return {.verdict = Verdict::kOptimal, .given = given, .excess = 0};
    return {Verdict::kUnchecked, given, DescribeAnswer()};
  }

  absl::StatusOr<Grade> GradeSolution(const Claim& claim) const {
    assert(claim.cost.has_value());
    if (const absl::Status& error = claim.cost->status(); !error.ok()) {
      return Grade{
          replay::IsMalformed(error) ? Verdict::kMalformed : Verdict::kWrong,
          claim.number, std::string(error.message())};
    }
    const int64_t cost = **claim.cost;
    const auto [lower, upper] = GetBounds();
    if (lower < 0 || cost < lower) {
      return batch_.MakeError(
          row_, absl::StrCat("internal error: a legal solution takes ", cost,
                             ", but the solver finds that ", DescribeAnswer()));
    }
    if (claim.number.value_or(cost) != cost) {
      return Grade{Verdict::kWrong, claim.number,
                   absl::StrCat("the row says ", *claim.number,
                                ", but its solution takes ", cost)};
    }
    if (cost == lower || expected_.has_answer())
      return Grade{
          .verdict = cost == lower ? Verdict::kOptimal : Verdict::kSuboptimal,
          .given = cost,
          .excess = cost - lower};
    return Grade{cost > upper ? Verdict::kSuboptimal : Verdict::kLegal, cost,
                 DescribeAnswer()};
  }

  const Batch& batch_;
  const size_t row_;
  const Outcome expected_;
  const Problem& problem_;
  const GradeOptions& options_;
  const Engine& engine_;
  const SolveContext& solve_context_;
};

}  // namespace

absl::StatusOr<Grade> GradeAnswer(const Batch& batch, size_t row,
                                  const Answer* answer,
                                  const GradeOptions& options,
                                  const Engine& engine,
                                  const SolveContext& solve_context) {
  assert(batch.status(row) != ResultStatus::kUnspecified);
  if (batch.status(row) != ResultStatus::kInvalid)
    return Grader(batch, row, options, engine, solve_context)
        .GradeAnswer(answer);
  return Grade{
      .given = answer != nullptr ? answer->value : std::nullopt,
      .detail = absl::StrCat("the instance is invalid: ", batch.errors[row])};
}

void Hints::Add(ProblemId problem, const Grade& grade) {
  solution_counts_[problem] += grade.has_moves;
  if (!grade.flag_hint.empty()) ++fixable_counts_[{problem, grade.flag_hint}];
  joined_list_count_ += grade.is_joined_list && grade.has_moves;
}

void Hints::Add(const Hints& other) {
  for (size_t i = 0; i < solution_counts_.size(); ++i)
    solution_counts_[i] += other.solution_counts_[i];
  for (const auto& [key, count] : other.fixable_counts_)
    fixable_counts_[key] += count;
  joined_list_count_ += other.joined_list_count_;
}

std::vector<std::string> Hints::FormatMessages() const {
  std::vector<std::string> hints;
  for (const auto& [key, count] : fixable_counts_) {
    const auto [problem, flag] = key;
    if (2 * count > solution_counts_[problem])
      hints.push_back(absl::StrCat(
          FormatCount(count), " of ", FormatCount(solution_counts_[problem]),
          " solutions are wrong, but would reach the goal with ", flag));
  }
  if (joined_list_count_ > 0)
    hints.push_back(absl::StrCat(
        "in ", FormatCount(joined_list_count_),
        joined_list_count_ == 1 ? " row" : " rows",
        ", a list whose items are several moves each was joined into one "
        "solution; if each item is an attempt, give it a row of its own, and "
        "--sample"));
  return hints;
}

}  // namespace solvemill
