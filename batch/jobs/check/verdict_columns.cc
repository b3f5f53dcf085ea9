#include "batch/jobs/check/verdict_columns.h"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/output.h"
#include "batch/formats/rows/ambiguity.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

Value ToValue(std::optional<int64_t> number) {
  return number ? Value(*number) : Value();
}

Value ToValue(std::string_view text) {
  return text.empty() ? Value() : Value(text);
}

template <auto kMember>
Value GetGradeMember(const GradedRow& graded) {
  return ToValue(graded.grade.*kMember);
}

template <ResultField kField>
constexpr VerdictColumn CopyResultColumn() {
  const ResultColumn& column = kResultColumns[GetColumnIndex(kField)];
  return {column.name, column.type,
          [](const GradedRow& graded) {
            return graded.batch.extras[kField][graded.row];
          },
          column.flag_name};
}

using enum ValueType;

constexpr VerdictColumn kColumns[] = {
    {"index", kInteger,
     [](const GradedRow& graded) {
       return Value(graded.batch.index(graded.row));
     }},
    {"id", kText,
     [](const GradedRow& graded) {
       return ToValue(graded.batch.ids[graded.row]);
     }},
    {"verdict", kText,
     [](const GradedRow& graded) {
       return Value(kVerdictNames[std::to_underlying(graded.grade.verdict)]);
     }},
    {"expected", kInteger,
     [](const GradedRow& graded) {
       const auto& [batch, row, grade] = graded;
       return HasAnswer(batch.status(row)) ? Value(batch.answer(row)) : Value();
     }},
    {"given", kInteger, GetGradeMember<&Grade::given>},
    {"excess", kInteger, GetGradeMember<&Grade::excess>},
    {"detail", kText, GetGradeMember<&Grade::detail>},
    CopyResultColumn<ResultField::kLowerBound>(),
    CopyResultColumn<ResultField::kUpperBound>(),
    {"problem", kText,
     [](const GradedRow& graded) {
       return Value(GetProblemEnumName(graded.batch.problem(graded.row)));
     },
     "details"},
    {"extracted", kText,
     [](const GradedRow& graded) {
       return graded.grade.extracted ? Value(*graded.grade.extracted) : Value();
     },
     "details"},
    {"legal_moves", kInteger, GetGradeMember<&Grade::legal_moves>, "details"},
    {"remaining", kInteger, GetGradeMember<&Grade::remaining>, "details"},
};

using Origin = PassthroughColumn::Origin;

bool HasColumn(std::span<const InputPlan> inputs, std::string_view name) {
  return std::ranges::any_of(inputs, [name](const InputPlan& input) {
    return input.schema().FindRoot(name).has_value();
  });
}

class Planner {
 public:
  Planner(std::span<const InputPlan> answers,
          std::span<const InputPlan> instances,
          std::span<const VerdictColumn> verdict_columns, KeptForm form)
      : answers_(answers), instances_(instances), form_(form) {
    for (const VerdictColumn& column : verdict_columns)
      used_names_.emplace_back(column.name);
  }

  absl::StatusOr<PassthroughColumns> Plan(const PassthroughRequest& request) {
    const size_t verdict_column_count = used_names_.size();
    for (const std::string& name : request.by)
      RETURN_IF_ERROR(AddGroupByColumn(name));
    if (request.sample)
      RETURN_IF_ERROR(Add("--sample", *request.sample, Origin::kSample));
    for (const std::string& name : request.keep) {
      // Skip input columns that are already in the output. BindOutput() rejects
      // the names of the other verdict columns.
      const size_t index =
          std::ranges::find(used_names_, name) - used_names_.begin();
      if (index < used_names_.size() &&
          (index >= verdict_column_count || name == "index" || name == "id" ||
           name == "problem"))
        continue;
      RETURN_IF_ERROR(Add("--keep", name, Origin::kAnswer));
      if (name == "all")
        RETURN_IF_ERROR(Add("--keep", name, Origin::kInstance));
    }
    // The inputs' typed columns come last, since the others are found by index.
    for (PassthroughColumn& column : plan_.outputs) {
      KeptColumn& kept = column.kept;
      if (kept.type == nullptr) continue;
      std::vector<KeptColumn>& columns =
          (column.is_from_instance() ? instance_columns : answer_columns)
              .columns;
      kept.joined = {column.is_from_instance()         ? kInstanceRecords
                     : column.origin == Origin::kGroup ? kGroupRecords
                                                       : kAnswerRecords,
                     columns.size()};
      columns.push_back(kept);
      plan_.has_typed_columns = true;
    }
    return std::move(plan_);
  }

  // The columns that each input must keep.
  KeptColumns answer_columns{KeptForm::kJson, {}, "--by, --sample or --keep"};
  KeptColumns instance_columns = answer_columns;

 private:
  bool HasResults() const {
    return HasColumn(answers_, "status") && HasColumn(answers_, "error");
  }

  // Whether `name` is a partition key of the instances that the answers repeat.
  bool IsSharedKey(std::string_view name) const {
    const auto is_key = [name](const InputPlan& input) {
      const std::optional<size_t> index = input.schema().Find(name);
      return index && input.schema().columns()[*index].key;
    };
    return std::ranges::any_of(instances_, is_key) &&
           (std::ranges::any_of(answers_, is_key) || HasResults());
  }

  absl::Status AddGroupByColumn(const std::string& name) {
    // In the results of `solve`, "problem" only repeats the instance's problem.
    const bool has_problem_column =
        HasColumn(answers_, "problem") && !HasResults();
    const bool is_in_output = std::ranges::contains(used_names_, "problem");
    if (NormalizeName(name) == "problem" &&
        (is_in_output || !has_problem_column)) {
      plan_.by.push_back({{"problem"}, Origin::kProblem});
      if (is_in_output) return absl::OkStatus();
      used_names_.emplace_back("problem");
      plan_.outputs.push_back(plan_.by.back());
      return absl::OkStatus();
    }
    const size_t first = plan_.outputs.size();
    RETURN_IF_ERROR(Add("--by", name, Origin::kGroup));
    const std::span new_columns = std::span(plan_.outputs).subspan(first);
    const KeptColumn& kept = new_columns.front().kept;
    if (kept.problem != nullptr ||
        (kept.field && kept.field->field->type == FieldType::kIntList) ||
        (new_columns.size() > 1 && kept.is_instance_field()))
      return MakeUsageError(
          absl::StrCat("--by: ", QuoteText(name),
                       " holds lists; name a column of single values"));
    plan_.by.push_back(new_columns.front());
    plan_.group_column_count += !new_columns.front().is_from_instance();
    return absl::OkStatus();
  }

  // Appends the columns for `name` to `plan_.outputs`. They get `origin` if
  // they come from the answers.
  absl::Status Add(std::string flag, const std::string& name, Origin origin) {
    const std::string_view source =
        HasColumn(answers_, name) || HasColumn(instances_, name)
            ? name
            : ParseRenaming(name).second;
    const bool is_grouping =
        origin == Origin::kGroup || origin == Origin::kSample;
    const bool is_all = name == "all" && !is_grouping;
    const bool is_in_answers =
        origin != Origin::kInstance &&
        (is_all || origin == Origin::kSample ||
         (HasColumn(answers_, source) && !IsSharedKey(source)) ||
         !(HasColumn(instances_, source) || IsFieldName(source)));
    ASSIGN_OR_RETURN(
        KeptColumns kept,
        BindOutput({{name}, is_all, used_names_, std::move(flag), form_},
                   is_in_answers ? answers_ : instances_));
    (is_in_answers ? answer_columns : instance_columns).is_all |= is_all;
    for (KeptColumn& column : kept.columns) {
      if (is_all && IsAlreadyAdded(column, is_in_answers)) continue;
      used_names_.push_back(column.name);
      sources_.emplace(is_in_answers, column.source);
      plan_.outputs.push_back(MakePassthrough(
          std::move(column), is_in_answers ? origin : Origin::kInstance,
          is_grouping));
    }
    return absl::OkStatus();
  }

  bool IsAlreadyAdded(const KeptColumn& column, bool is_in_answers) const {
    return sources_.contains({is_in_answers, column.source}) ||
           (sources_.contains({!is_in_answers, column.source}) &&
            IsSharedKey(column.source)) ||
           (column.source == "problem" && HasResults() && is_in_answers &&
            std::ranges::contains(used_names_, "problem"));
  }

  // `is_grouping` is true for a column of --by or --sample.
  PassthroughColumn MakePassthrough(KeptColumn kept, Origin origin,
                                    bool is_grouping) {
    if (kept.is_instance_field()) {
      instance_columns.columns.push_back(kept);
      return {std::move(kept), Origin::kInstanceField};
    }
    // Scores need the JSON of a typed column too, if it is one of --by.
    if (kept.type != nullptr && !is_grouping) return {std::move(kept), origin};
    std::vector<KeptColumn>& columns =
        (origin == Origin::kInstance ? instance_columns : answer_columns)
            .columns;
    columns.push_back({.name = kept.name,
                       .source = kept.source,
                       .is_group = is_grouping,
                       .must_exist = kept.must_exist});
    return {
        std::move(kept), origin,
        origin == Origin::kAnswer ? kept_answer_count_++ : columns.size() - 1};
  }

  const std::span<const InputPlan> answers_;
  const std::span<const InputPlan> instances_;
  const KeptForm form_;
  std::vector<std::string> used_names_;
  // (is_in_answers, source name) of each column added so far.
  absl::flat_hash_set<std::pair<bool, std::string>> sources_;
  size_t kept_answer_count_ = 0;
  PassthroughColumns plan_;
};

}  // namespace

std::vector<VerdictColumn> GetVerdictColumns(bool bounds, bool details) {
  std::vector<VerdictColumn> columns;
  for (const VerdictColumn& column : kColumns) {
    if (column.flag_name.empty() ||
        (column.flag_name == "bounds" ? bounds : details))
      columns.push_back(column);
  }
  return columns;
}

std::string_view PassthroughColumn::GetJson(const Batch& batch, size_t row,
                                            Arena& arena) const {
  assert(is_from_instance());
  if (origin == Origin::kProblem)
    return arena.Copy(
        absl::StrCat("\"", GetProblemEnumName(batch.problem(row)), "\""));
  if (origin == Origin::kInstance)
    return index < batch.kept.size() && batch.kept[index].Has(row)
               ? batch.kept[index][row]
               : "null";
  std::optional<int64_t> value;
  if (kept.field->field->type == FieldType::kInt32) {
    if (const auto* int32_value = kept.field->GetValue<int32_t>(batch, row))
      value = *int32_value;
  } else if (const auto* int64_value =
                 kept.field->GetValue<std::optional<int64_t>>(batch, row)) {
    value = *int64_value;
  }
  return value ? arena.Copy(absl::StrCat(*value)) : "null";
}

absl::StatusOr<PassthroughColumns> PassthroughColumns::Plan(
    const PassthroughRequest& request, InputFiles& answers,
    InputFiles& instances, std::span<const VerdictColumn> verdict_columns,
    KeptForm form) {
  KeepRequest keep_request{.names = request.by, .form = form};
  if (request.sample) keep_request.names.push_back(*request.sample);
  keep_request.names.append_range(request.keep);
  ASSIGN_OR_RETURN(const std::span instance_plans,
                   instances.BindInputs(keep_request));
  ASSIGN_OR_RETURN(const std::span answer_plans,
                   answers.BindInputs(keep_request));
  Planner planner(answer_plans, instance_plans, verdict_columns, form);
  ASSIGN_OR_RETURN(PassthroughColumns plan, planner.Plan(request));
  for (const std::string_view name :
       instance_plans.front().ListStoredNames() | std::views::reverse) {
    if (IsKeyName(name) && !instance_plans.front().ReadsColumn(name))
      plan.id_column_hint = name;
  }
  RETURN_IF_ERROR(answers.Keep(std::move(planner.answer_columns)));
  RETURN_IF_ERROR(instances.Keep(std::move(planner.instance_columns)));
  return plan;
}

}  // namespace solvemill
