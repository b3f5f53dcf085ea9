#include "batch/jobs/check/verdict_sink.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/formats/json/reader.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

using Origin = PassthroughColumn::Origin;

// Collects verdicts in `batch`, and adds it to `table` whenever it is full.
class VerdictBatchBuilder {
 public:
  VerdictBatchBuilder(const VerdictContext& context, Batch& batch,
                      Sink::Buffer& table)
      : context_(context), batch_(batch), table_(table) {
    batch_.columns.resize(context.columns.size());
    batch_.kept.resize(context.passthrough.outputs.size());
    if (context.passthrough.has_typed_columns)
      batch_.joined.resize(kJoinedListCount);
    batch_.Reset(kBatchRows, 0);
  }

  absl::Status Add(const GradedRow& graded, uint32_t group,
                   const Answer* answer) {
    for (size_t i = 0; i < context_.columns.size(); ++i) {
      const Value value = context_.columns[i].value(graded);
      if (const auto* integer = std::get_if<int64_t>(&value))
        batch_.columns[i].Set(size_, *integer);
      if (const auto* text = std::get_if<std::string_view>(&value))
        batch_.columns[i].texts.Set(
            size_, text->empty() ? "" : batch_.arena().Copy(*text));
    }
    if (context_.passthrough.has_typed_columns) {
      batch_.joined[kGroupRecords].push_back(
          context_.grouping.GetSource(group));
      batch_.joined[kAnswerRecords].push_back(
          answer != nullptr ? answer->source : RecordReference());
      batch_.joined[kInstanceRecords].push_back(
          GetInstanceRecord(graded.batch, graded.row));
    }
    kept_values_.clear();
    if (answer != nullptr && !answer->kept.empty())
      kept_values_ = absl::StrSplit(answer->kept, '\n', absl::SkipEmpty());
    for (size_t i = 0; i < context_.passthrough.outputs.size(); ++i) {
      const PassthroughColumn& column = context_.passthrough.outputs[i];
      if (column.origin == Origin::kInstanceField) {
        CopyInstance(graded.batch, graded.row);
      } else if (!column.kept.joined) {
        batch_.kept[i].Set(
            size_, FormatKeptJson(GetJson(column, graded, group, answer)));
      }
    }
    return ++size_ == kBatchRows ? Flush() : absl::OkStatus();
  }

  // Call after the last Add(), while the graded batch is still valid.
  absl::Status Flush() {
    if (size_ > 0)
      RETURN_IF_ERROR(table_.Add({batch_, 0, std::exchange(size_, 0)}));
    batch_.Reset(kBatchRows, 0);
    return absl::OkStatus();
  }

 private:
  void CopyInstance(const Batch& source, size_t row) {
    if (source.status(row) == ResultStatus::kInvalid ||
        !source.has_instance(row) || batch_.has_instance(size_))
      return;
    const Schema& schema = GetProblem(source.problem(row)).schema;
    batch_.CopyInstance(schema, size_, source.instance(row));
  }

  std::string_view GetJson(const PassthroughColumn& column,
                           const GradedRow& graded, uint32_t group,
                           const Answer* answer) {
    if (column.is_from_instance())
      return column.GetJson(graded.batch, graded.row, batch_.arena());
    if (column.origin == Origin::kGroup)
      return context_.grouping.GetValues(group)[column.index];
    if (answer == nullptr) return "null";
    if (column.origin == Origin::kSample)
      return context_.grouping.GetSample(answer->subgroup);
    return column.index < kept_values_.size() ? kept_values_[column.index]
                                              : "null";
  }

  std::string_view FormatKeptJson(std::string_view json) {
    const KeptForm form = context_.format.kept_form;
    if (form == KeptForm::kJson) return json;
    // The JSON parser needs the padding of an arena copy.
    Arena& arena = batch_.arena();
    return FormatKeptCell(json::ParseCell(arena.Copy(json), arena), form,
                          arena);
  }

  const VerdictContext& context_;
  Batch& batch_;
  Sink::Buffer& table_;
  size_t size_ = 0;
  std::vector<std::string_view> kept_values_;  // Of the current answer.
};

class VerdictBuffer final : public Sink::Buffer {
 public:
  VerdictBuffer(const VerdictContext& context, Pool<Batch>& batches,
                Sink& table)
      : context_(context), batches_(batches), table_(table.NewBuffer()) {}

  absl::Status Add(Rows rows) override {
    const Batch& batch = rows.batch;
    const std::shared_ptr<Batch> verdict_batch = batches_.Acquire();
    VerdictBatchBuilder verdicts(context_, *verdict_batch, *table_);
    Arena arena;
    const SolveContext solve_context =
        context_.engine.MakeContext(arena, context_.stop);
    for (size_t row = rows.begin; row < rows.end; ++row) {
      std::span<const Answer> rest = GetAnswers(batch, row);
      RETURN_IF_ERROR(
          context_.matcher.LogId({batch.ids[row], batch.index(row)}, rest));
      ScoreAggregator::Key key = MakeKey(batch, row, arena);
      for (; key.group < context_.grouping.group_count(); ++key.group) {
        if (solve_context.stop.stop_requested()) return absl::CancelledError();
        const auto end = std::ranges::find_if(rest, [&](const Answer& answer) {
          return context_.grouping.GetGroup(answer.subgroup) != key.group;
        });
        RETURN_IF_ERROR(AddGroup(batch, row, key, {rest.begin(), end},
                                 solve_context, verdicts));
        rest = {end, rest.end()};
      }
    }
    return verdicts.Flush();
  }

  absl::Status Seal() override { return table_->Seal(); }

  absl::Status Flush() override {
    context_.totals.scores.Add(totals_.scores);
    context_.totals.hints.Add(totals_.hints);
    return table_->Flush();
  }

  size_t bytes() const override { return table_->bytes(); }

 private:
  // A group without a row for the instance still gets one verdict.
  absl::Status AddGroup(const Batch& batch, size_t row,
                        const ScoreAggregator::Key& key,
                        std::span<const Answer> answers,
                        const SolveContext& solve_context,
                        VerdictBatchBuilder& verdicts) {
    const int64_t index = batch.index(row);
    Score score;
    for (size_t i = 0; i < std::max<size_t>(answers.size(), 1); ++i) {
      const Answer* const answer = answers.empty() ? nullptr : &answers[i];
      ASSIGN_OR_RETURN(Grade grade,
                       GradeAnswer(batch, row, answer, context_.options,
                                   context_.engine, solve_context));
      if (index < std::ssize(context_.files) &&
          grade.verdict != Verdict::kOptimal)
        grade.detail =
            absl::StrCat(context_.files[index],
                         grade.detail.empty() ? "" : ": ", grade.detail);
      score.Add(grade);
      totals_.hints.Add(key.problem, grade);
      RETURN_IF_ERROR(verdicts.Add({batch, row, grade}, key.group, answer));
    }
    score.EndInstance(std::ssize(answers));
    totals_.scores.Add(key, index, score);
    return absl::OkStatus();
  }

  // Returns the score key of `row` in group 0.
  ScoreAggregator::Key MakeKey(const Batch& batch, size_t row,
                               Arena& arena) const {
    constexpr int64_t kMinRoundedAnswer = 1024;
    ScoreAggregator::Key key{0, batch.problem(row)};
    if (HasAnswer(batch.status(row))) key.answer = batch.answer(row);
    if (key.answer >= kMinRoundedAnswer && context_.rounds_answers)
      key.answer = std::bit_floor<uint64_t>(*key.answer);
    for (const PassthroughColumn& column : context_.passthrough.by) {
      if (column.is_from_instance())
        absl::StrAppend(&key.instance_values, column.GetJson(batch, row, arena),
                        "\n");
    }
    return key;
  }

  const VerdictContext& context_;
  Pool<Batch>& batches_;
  const std::unique_ptr<Buffer> table_;
  VerdictTotals totals_;
};

class VerdictSink final : public Sink {
 public:
  VerdictSink(VerdictContext context, std::unique_ptr<Sink> table)
      : context_(std::move(context)), table_(std::move(table)) {}

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<VerdictBuffer>(context_, batches_, *table_);
  }
  absl::Status WriteBehind() override { return table_->WriteBehind(); }
  absl::Status Finish() override { return table_->Finish(); }

 private:
  const VerdictContext context_;
  const std::unique_ptr<Sink> table_;
  Pool<Batch> batches_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sink>> MakeVerdictSink(
    const VerdictContext& context, Output& output) {
  const Format& format = context.format;
  assert(format.kept_form != KeptForm::kNone);
  SinkOptions options{.kind = RecordKind::kResults, .kept = {format.kept_form}};
  for (const VerdictColumn& column : context.columns)
    options.columns.push_back({column.name, column.type});
  for (const PassthroughColumn& column : context.passthrough.outputs)
    options.kept.columns.push_back(column.kept);
  ASSIGN_OR_RETURN(std::unique_ptr<Sink> table,
                   format.create_sink(output, options));
  return std::make_unique<VerdictSink>(context, std::move(table));
}

}  // namespace solvemill
