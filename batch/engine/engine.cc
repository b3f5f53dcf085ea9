#include "batch/engine/engine.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/problems/registry.h"
#include "solvers/parallel/deadline.h"

namespace solvemill {
namespace {

using Clock = parallel::Deadline::Clock;

OptionGroups DeclareOptionGroups(EngineOptions& options) {
  return DeclareBindingOptions(options.solve.bindings, options.solve.extras);
}

// A subset of a batch's rows, without heap allocation.
class RowList {
 public:
  void Add(Row row) {
    assert(size_ < rows_.size());
    rows_[size_++] = row;
  }
  std::span<const Row> rows() const { return {rows_.data(), size_}; }

 private:
  std::array<Row, kBatchRows> rows_;
  size_t size_ = 0;
};

// Sets the defaults of the enabled `extras`: both bounds of a solved row equal
// its answer, and a row that was not searched has 0 nodes.
void CompleteExtras(ExtraColumns extras, double seconds, Batch& batch,
                    Row row) {
  using enum ResultField;
  if (batch.status(row) == ResultStatus::kSolved) {
    batch.extras[kLowerBound].Set(row, batch.answer(row));
    if (extras.bounds) batch.extras[kUpperBound].Set(row, batch.answer(row));
  }
  // A solver that searches sets both kNodes and kSeconds.
  if (extras.search_stats && IsNull(batch.extras[kNodes][row])) {
    batch.extras[kNodes].Set(row, 0);
    batch.extras[kSeconds].Set(row, seconds);
  }
}

// Runs the problem's SolveMany(), and adds the unsolved rows to `remaining`.
absl::Status SolveMany(const Problem& problem, const SolveContext& context,
                       Batch& batch, RowList& remaining) {
  const InstanceArray& instances = batch.instances(problem.schema.id);
  const std::span<const Row> rows = instances.rows();
  std::array<int64_t, kBatchRows> answers;
  std::vector<std::string_view> solutions(
      context.options.needs_solutions() ? rows.size() : 0);
  std::vector<std::string_view> next_moves(
      context.options.extras.next_moves ? rows.size() : 0);
  RETURN_IF_ERROR(problem.solve_many(
      instances[0], rows.size(), context,
      {answers.data(), solutions.data(), next_moves.data()}));
  const int64_t min_answer = batch.SetAnswers(rows, answers.data());
  for (size_t i = 0; i < rows.size() && min_answer < kUnsolvable; ++i) {
    if (answers[i] >= kUnsolvable) continue;
    batch.SetOutcome(rows[i], {});
    remaining.Add(rows[i]);
  }
  for (size_t i = 0; i < solutions.size(); ++i)
    batch.solutions.Set(rows[i], solutions[i]);
  for (size_t i = 0; i < next_moves.size(); ++i)
    batch.extras[ResultField::kNextMoves].texts.Set(rows[i], next_moves[i]);
  const ExtraColumns extras = context.options.extras;
  for (size_t i = 0; i < rows.size() && (extras.bounds || extras.search_stats);
       ++i) {
    if (answers[i] >= kUnsolvable) CompleteExtras(extras, 0, batch, rows[i]);
  }
  return absl::OkStatus();
}

absl::Status SolveRow(const Problem& problem, const SolveContext& context,
                      Batch& batch, Row row) {
  assert(problem.validate(batch.instance(row)).ok());
  if (context.stop.stop_requested()) return absl::CancelledError();
  const ExtraColumns extras = context.options.extras;
  const Clock::time_point start =
      extras.search_stats ? Clock::now() : Clock::time_point();
  ASSIGN_OR_RETURN(const Outcome outcome,
                   problem.solve(batch.instance(row), context));
  if (outcome.answer < kUnsolvable) {
    return absl::InternalError(
        absl::StrCat("internal error: the solver of ", problem.schema.name,
                     " gave the answer ", outcome.answer));
  }
  batch.SetOutcome(row, outcome);
  if (extras.search_stats) {
    CompleteExtras(extras, parallel::GetSecondsSince(start), batch, row);
  } else if (extras.bounds) {
    CompleteExtras(extras, 0, batch, row);
  }
  return absl::OkStatus();
}

// A source may answer rows itself, as `generate` does for those it has
// searched. If any row of a problem is unanswered, all its rows are solved.
bool AreAllAnswered(const Batch& batch, std::span<const Row> rows) {
  return std::ranges::none_of(rows, [&](Row row) {
    return batch.status(row) == ResultStatus::kUnspecified;
  });
}

void RejectRowsWithNoProblem(Batch& batch) {
  static const absl::NoDestructor<std::string> reason(
      absl::StrCat("no problem is set; give one of ",
                   absl::StrJoin(GetProblems(), ", ",
                                 [](std::string* text, const Problem& problem) {
                                   text->append(problem.schema.field.name);
                                 })));
  for (size_t row = 0; row < batch.size(); ++row) {
    if (batch.problem(row) == kNoProblem) batch.Reject(row, *reason);
  }
}

}  // namespace

Option MakeTableDirectoryOption(TableStoreOptions& options) {
  return MakePathOption(
             {"tables", "DIR",
              "The table directory (default: $SOLVEMILL_TABLES, else the "
              "user's cache directory)"},
             options.directory)
      .MarkOutputNeutral();
}

Options DeclareOptions(TableStoreOptions& options) {
  return {
      MakeTableDirectoryOption(options),
      MakeFlagOption(
          "large-tables",
          "Always search 4x4 boards with 4x4-large, built by `tables build`",
          options.large_tables),
  };
}

Options DeclareOptions(EngineOptions& options) {
  const OptionGroups groups = DeclareOptionGroups(options);
  const Options engine_options = {
      MakeSecondsOption({"timeout", "SECONDS",
                         "Give up on an instance after SECONDS; "
                         "with --bounds, keep the best found"},
                        options.solve.timeout),
      MakePathOption({"checkpoints", "DIR",
                      "Save searches longer than a second in DIR, and resume "
                      "those saved there"},
                     options.solve.checkpoint_directory)
          .MarkOutputNeutral()};
  return JoinOptions({groups.reading, groups.solving, engine_options,
                      DeclareOptions(options.tables)});
}

Options DeclareResultOptions(EngineOptions& options) {
  return JoinOptions(
      {{MakeFlagOption("solutions", "Give each solved instance's moves too",
                       options.solve.solutions)},
       DeclareOptionGroups(options).results,
       {MakeFlagOption("search-stats",
                       "Give each instance's nodes, lower bound and seconds",
                       options.solve.extras.search_stats)}});
}

Options DeclareGradingOptions(EngineOptions& options) {
  Options declared_options = DeclareOptions(options);
  for (const Option& option : DeclareOptionGroups(options).grading) {
    const auto it =
        std::ranges::find_if(declared_options, [&](const Option& other) {
          return other.label.name == option.label.name;
        });
    if (it == declared_options.end()) {
      declared_options.push_back(option);
    } else {
      *it = option;
    }
  }
  return declared_options;
}

Engine::Engine(const EngineOptions& options)
    : Engine(options.solve, std::make_shared<TableStore>(options.tables)) {}

Engine::Engine(SolveOptions options, std::shared_ptr<TableStore> tables)
    : options_(std::move(options)), tables_(std::move(tables)) {}

absl::Status Engine::Solve(Batch& batch, const std::stop_token& stop) const {
  ASSIGN_OR_RETURN(const std::vector<Row> slow_rows,
                   SolveFastRows(batch, stop));
  for (const Row row : slow_rows)
    RETURN_IF_ERROR(SolveSlowRow(batch, row, stop));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Row>> Engine::SolveFastRows(
    Batch& batch, const std::stop_token& stop) const {
  const SolveContext context = MakeContext(batch.arena(), stop);
  NormalizeBatch(options_.bindings, batch);
  batch.DropInvalidInstances();
  if (options_.needs_solutions()) batch.solutions.MarkInUse();
  for (const ResultColumn& column : kExtraColumns) {
    if (column.IsEnabled(options_.extras))
      batch.extras[column.field].MarkInUse(column.type);
  }
  std::vector<Row> slow_rows;
  size_t instance_count = 0;
  for (const Problem& problem : GetProblems()) {
    std::span<const Row> rows = batch.instances(problem.schema.id).rows();
    instance_count += rows.size();
    if (AreAllAnswered(batch, rows)) continue;
    RowList remaining;
    if (problem.solve_many != nullptr) {
      RETURN_IF_ERROR(SolveMany(problem, context, batch, remaining));
      rows = remaining.rows();
    }
    for (const Row row : rows) {
      const void* const instance = batch.instance(row);
      if (const absl::Status status = problem.validate(instance);
          !status.ok()) {
        batch.Reject(row, status.message());
        continue;
      }
      const bool is_slow =
          problem.is_slow != nullptr && problem.is_slow(instance);
      const absl::Status status = is_slow || stop.stop_requested()
                                      ? absl::CancelledError()
                                      : SolveRow(problem, context, batch, row);
      if (absl::IsCancelled(status)) {
        slow_rows.push_back(row);
      } else {
        RETURN_IF_ERROR(status);
      }
    }
  }
  if (instance_count < batch.size()) RejectRowsWithNoProblem(batch);
  std::ranges::sort(slow_rows);
  return slow_rows;
}

absl::Status Engine::SolveSlowRow(Batch& batch, Row row,
                                  const std::stop_token& stop) const {
  return SolveRow(GetProblem(batch.problem(row)),
                  MakeContext(batch.arena(), stop), batch, row);
}

void Engine::Validate(Batch& batch) const {
  NormalizeBatch(options_.bindings, batch);
  batch.DropInvalidInstances();
  for (const Problem& problem : GetProblems()) {
    for (const Row row : batch.instances(problem.schema.id).rows()) {
      if (const absl::Status status = problem.validate(batch.instance(row));
          !status.ok())
        batch.Reject(row, status.message());
    }
  }
  RejectRowsWithNoProblem(batch);
}

absl::Status Engine::CheckTables() const { return tables_->CheckUnchanged(); }

}  // namespace solvemill
