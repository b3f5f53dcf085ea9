#include "batch/formats/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/registry.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

// Returns the kept column for the problem or field `name`, if there is one.
KeptColumn MakeInstanceColumn(std::string_view name) {
  KeptColumn column{std::string(name)};
  for (const Problem& problem : GetProblems()) {
    if (MatchesField(name, problem.schema.field))
      column.problem = &problem.schema;
  }
  static const absl::NoDestructor<std::vector<FlatField>> fields(
      FlatField::ListAll());
  for (const FlatField& flat : *fields) {
    if (MatchesField(name, *flat.field)) column.field = flat;
  }
  return column;
}

// What the columns of one input are read as.
struct ColumnRoles {
  struct Usage {
    bool is_consumed = false;  // It is the id, or a result's field.
    const Schema* schema = nullptr;
    const Field* field = nullptr;  // Null for a nested problem.
    // It is read in every row that has a value in it. If not, some rows may
    // hold the user's own data there.
    bool is_always_read = false;
    bool is_mapped = false;
  };

  ColumnRoles(const InputPlan& input, const Header& header)
      : plan(&input), usages(input.schema().columns().size()) {
    const InputSchema& schema = input.schema();
    Usage path_usage;
    const auto get_usage = [&](Header::Column column) -> Usage& {
      if (column == Header::kNoColumn) return path_usage;
      const std::optional<size_t> index =
          column < header.used.size()
              ? header.used[column]
              : schema.Find(header.derived[column - header.used.size()].name);
      return index ? usages[*index] : path_usage;
    };
    for (const auto [field, column] : header.result_fields)
      get_usage(column).is_consumed = input.kind() != RecordKind::kAnswers ||
                                      field == ResultField::kId ||
                                      field == ResultField::kIndex;
    std::optional<Header::Rank> best_rank;
    if (schema.layout == InputSchema::Layout::kMessages)
      best_rank = Header::Rank::kNested;
    for (const Header::Group& group : header.groups) {
      if (!group.is_flat() && group.nested < header.used.size() &&
          (schema.columns()[header.used[group.nested]].value_types &
           ~InputSchema::kObject) != 0) {
        get_usage(group.nested) = {.schema = group.schema};
        continue;
      }
      if (!best_rank) best_rank = group.rank;
      const bool is_best = group.rank == best_rank;
      if (!group.is_flat())
        get_usage(group.nested) = {
            false, group.schema, nullptr, is_best,
            input.options().FindMapping(group.schema->field.name) != nullptr};
      for (const Header::FlatColumn& flat : group.flat) {
        const Usage usage{false, group.schema, flat.field,
                          is_best || flat.is_mapped, flat.is_mapped};
        get_usage(flat.column) = usage;
        for (const Header::Column element : flat.elements)
          get_usage(element) = usage;
      }
    }
  }

  // Whether the column at `index` is kept as the instance's own field.
  bool IsInstanceField(size_t index) const {
    const Usage& usage = usages[index];
    return usage.is_always_read &&
           MatchesField(
               plan->schema().columns()[index].name,
               usage.field != nullptr ? *usage.field : usage.schema->field);
  }

  const InputPlan* plan;
  std::vector<Usage> usages;  // By index in the schema.
};

class OutputBinder {
 public:
  OutputBinder(const KeepRequest& request, std::vector<ColumnRoles> inputs)
      : request_(request),
        inputs_(std::move(inputs)),
        output_keys_(ParsePartitionKeys(request.output_path)),
        kept_{.form = request.form,
              .flag = request.flag,
              .writes_instances = request.writes_instances} {}

  absl::StatusOr<KeptColumns> Bind() && {
    std::vector<std::pair<std::string_view, std::string_view>> named_columns;
    std::optional<size_t> all_index;
    for (const std::string_view text : request_.names) {
      if (text == "all" && request_.expands_all &&
          (request_.names.size() == 1 || !HasColumn(text))) {
        all_index = named_columns.size();
      } else {
        named_columns.push_back(HasColumn(text) ? std::pair(text, text)
                                                : ParseRenaming(text));
      }
    }
    for (const auto& [name, source] : named_columns) sources_.Add(source, 0);
    for (size_t i = 0; i <= named_columns.size(); ++i) {
      if (i == all_index) AddAll();
      if (i < named_columns.size())
        AddNamed(named_columns[i].first, named_columns[i].second);
    }
    for (const std::string_view name : implied_names_) {
      if (HasInstances()) {
        AddInstanceField(name, Origin::kImplied);
      } else if (HasColumn(name) && sources_.Find(name).numbers.empty()) {
        sources_.Add(name, 1);
        Add({std::string(name)}, Origin::kImplied);
      }
    }
    RETURN_IF_ERROR(AssignNames());
    for (KeptColumn& column : kept_.columns) {
      if (!column.is_instance_field() && request_.form == KeptForm::kTyped)
        AssignType(column);
    }
    return std::move(kept_);
  }

 private:
  // In order of precedence: of two columns with one name, the one with the
  // later origin gets kInputPrefix.
  enum class Origin { kRenamed, kImplied, kNamed, kAll };

  bool HasColumn(std::string_view name) const {
    return std::ranges::any_of(inputs_, [&](const ColumnRoles& input) {
      return input.plan->schema().Find(name).has_value();
    });
  }

  bool HasInstances() const {
    return inputs_.front().plan->kind() == RecordKind::kInstances &&
           !request_.writes_instances;
  }

  bool IsInOutputPath(const InputSchema::Column& column) const {
    return std::ranges::any_of(output_keys_, [&](const PartitionKey& key) {
      return column.key && key.value == column.key->value &&
             (key.name == column.name ||
              key.name == absl::StrCat(kInputPrefix, column.name));
    });
  }

  // Whether each input has `name` as a partition key of the output's path.
  // With `is_instance_field`, it must be read as the field of that name.
  bool IsInOutputPath(std::string_view name, bool is_instance_field) const {
    return std::ranges::all_of(inputs_, [&](const ColumnRoles& input) {
      const InputSchema& schema = input.plan->schema();
      const std::optional<size_t> index = schema.Find(name);
      return index && IsInOutputPath(schema.columns()[*index]) &&
             (!is_instance_field || input.IsInstanceField(*index));
    });
  }

  void Add(KeptColumn column, Origin origin) {
    kept_.columns.push_back(std::move(column));
    origins_.push_back(origin);
  }

  // Adds the problem or field `source`, unless the output has it by that name.
  void AddInstanceField(std::string_view source, Origin origin,
                        std::string_view name = "") {
    KeptColumn column = MakeInstanceColumn(source);
    // CSV has no structs, so there a nested problem has a column for each
    // field.
    if (column.problem != nullptr &&
        request_.form == KeptForm::kSpreadsheetText) {
      for (const Field& field : column.problem->fields)
        AddInstanceField(field.name, origin,
                         origin == Origin::kRenamed
                             ? absl::StrCat(name, ".", field.name)
                             : "");
      return;
    }
    if (origin == Origin::kRenamed) {
      column.name = name;
    } else if (IsInOutputPath(source, /*is_instance_field=*/true) ||
               (!instance_field_names_.insert(NormalizeName(source)).second &&
                origin != Origin::kNamed)) {
      return;
    }
    for (const Problem& problem : GetProblems()) {
      if (column.field && origin != Origin::kImplied)
        AddImpliedBoardFields(problem.schema,
                              column.field->by_problem[problem.schema.id]);
    }
    Add(std::move(column), origin);
  }

  // A kept board implies its width and goal, so that it is read back unchanged.
  void AddImpliedBoardFields(const Schema& schema, const Field* field) {
    if (field == nullptr || field != schema.FindFieldByRole(FieldRole::kBoard))
      return;
    for (const Field& other : schema.fields) {
      if (&other != field) implied_names_.push_back(other.name);
    }
  }

  void AddNamed(std::string_view name, std::string_view source) {
    const Origin origin = name == source ? Origin::kNamed : Origin::kRenamed;
    bool is_instance_field = HasInstances() && IsFieldName(source);
    for (const ColumnRoles& input : inputs_) {
      const std::optional<size_t> index = input.plan->schema().Find(source);
      if (!index || input.IsInstanceField(*index)) continue;
      is_instance_field = false;
      if (const ColumnRoles::Usage& usage = input.usages[*index];
          usage.is_mapped && HasInstances())
        AddImpliedBoardFields(*usage.schema, usage.field);
    }
    for (const Problem& problem : GetProblems()) {
      if (inputs_.front().plan->kind() == RecordKind::kResults)
        AddImpliedBoardFields(problem.schema,
                              problem.schema.FindFieldByName(source));
    }
    if (is_instance_field) return AddInstanceField(source, origin, name);
    if (origin == Origin::kRenamed ||
        !IsInOutputPath(source, /*is_instance_field=*/false))
      Add({.name = std::string(name),
           .source = std::string(source),
           .must_exist = !HasColumn(source)},
          origin);
  }

  void AddAll() {
    kept_.is_all = true;
    for (const ColumnRoles& input : inputs_) {
      const InputSchema& schema = input.plan->schema();
      const ReadOptions& options = input.plan->options();
      for (const Problem& problem : GetProblems()) {
        if (HasInstances())
          AddUnstoredFields(problem.schema, schema.layout, options);
      }
      for (size_t i = 0; i < input.usages.size(); ++i) {
        const ColumnRoles::Usage& usage = input.usages[i];
        const InputSchema::Column& column = schema.columns()[i];
        const bool is_id =
            usage.is_consumed && input.plan->kind() != RecordKind::kResults;
        // An id under another name stays, so that the user can join on it.
        if ((usage.is_consumed && (!is_id || request_.writes_instances ||
                                   options.FindMapping("id") == nullptr)) ||
            (usage.is_always_read && request_.writes_instances) ||
            IsInOutputPath(column))
          continue;
        if (input.IsInstanceField(i)) {
          if (!IsNamed(column.name))
            AddInstanceField(column.name, Origin::kImplied);
          AddImpliedBoardFields(*usage.schema, usage.field);
          continue;
        }
        // Some rows may take their board from a column that is kept as text.
        if (HasInstances() && !usage.is_mapped && usage.field != nullptr &&
            usage.field == usage.schema->FindFieldByRole(FieldRole::kBoard))
          implied_names_.push_back(usage.schema->field.name);
        if (IsListed(column.name, schema)) continue;
        sources_.Add(column.name, 1);
        Add({column.name}, Origin::kAll);
      }
    }
  }

  // Adds the fields of `problem` that no column of their own name holds.
  void AddUnstoredFields(const Schema& problem, InputSchema::Layout layout,
                         const ReadOptions& options) {
    if (layout == InputSchema::Layout::kMessages &&
        !IsNamed(problem.field.name))
      AddInstanceField(problem.field.name, Origin::kImplied);
    if (options.FindMapping(problem.field.name) != nullptr)
      implied_names_.push_back(problem.field.name);
    for (const Field& field : problem.fields) {
      if (layout == InputSchema::Layout::kNumbers &&
          options.problem == problem.id) {
        if (!IsNamed(field.name))
          AddInstanceField(field.name, Origin::kImplied);
      } else if (options.FindMapping(field.name) != nullptr) {
        implied_names_.push_back(field.name);
        AddImpliedBoardFields(problem, &field);
      }
    }
  }

  bool IsNamed(std::string_view name) const {
    return std::ranges::contains(sources_.Find(name).numbers, 0);
  }

  // Whether a column of the output takes its values from `name` in `schema`.
  // Two columns of one input are distinct, even if their names normalize
  // equally.
  bool IsListed(std::string_view name, const InputSchema& schema) const {
    const NameIndex::Matches matches = sources_.Find(name);
    if (matches.numbers.empty() || matches.is_exact) return matches.is_exact;
    return std::ranges::none_of(
        sources_.ListVariants(name), [&](const auto& other) {
          return schema.columns()[*schema.Find(other)].name == other;
        });
  }

  // Spreadsheets and SQL engines compare names case-insensitively.
  absl::Status AssignNames() {
    absl::flat_hash_map<std::string, Origin> used_names;
    for (const std::string& name : request_.reserved)
      used_names.emplace(absl::AsciiStrToLower(name), Origin::kRenamed);
    for (const Origin origin :
         {Origin::kRenamed, Origin::kImplied, Origin::kNamed, Origin::kAll}) {
      for (size_t i = 0; i < origins_.size(); ++i) {
        if (origins_[i] != origin) continue;
        std::string& name = kept_.columns[i].name;
        if (!IsUtf8(name))
          return MakeUsageError(absl::StrCat("cannot keep the column ",
                                             QuoteText(name),
                                             ": its name is not valid UTF-8"));
        while (true) {
          const auto [other, is_new] =
              used_names.emplace(absl::AsciiStrToLower(name), origin);
          if (is_new) break;
          if (origin != Origin::kAll &&
              (origin != Origin::kNamed || other->second != Origin::kImplied))
            return MakeUsageError(absl::StrCat(
                kept_.flag, ": the output would have two columns named ",
                QuoteText(name), "; NEW=OLD keeps one under another name"));
          name.insert(0, kInputPrefix);
        }
      }
    }
    return absl::OkStatus();
  }

  // A column keeps its type if all inputs that have it agree. If one of them
  // holds text, it is text.
  void AssignType(KeptColumn& column) const {
    uint8_t untyped_values = 0;
    for (const ColumnRoles& input : inputs_) {
      const InputSchema& schema = input.plan->schema();
      const std::optional<size_t> index = schema.Find(column.source);
      if (!index) continue;
      const InputSchema::Column& input_column = schema.columns()[*index];
      if (input_column.type == nullptr)
        untyped_values |= input_column.value_types | kIsPresent;
      if (column.type == nullptr) column.type = input_column.type;
    }
    if (untyped_values == 0 || std::exchange(column.type, nullptr) != nullptr)
      return;
    const auto has_only = [&](uint8_t types) {
      return untyped_values != kIsPresent &&
             (untyped_values & ~(types | kIsPresent)) == 0;
    };
    if (has_only(InputSchema::kInteger | InputSchema::kLargeInteger)) {
      column.number_type = ColumnType::Kind::kInt64;
    } else if (has_only(InputSchema::kInteger | InputSchema::kFloat)) {
      column.number_type = ColumnType::Kind::kDouble;
    }
  }

  // A bit beside InputSchema::ValueTypes, for a column that holds only nulls.
  static constexpr uint8_t kIsPresent = 0x80;

  const KeepRequest& request_;
  const std::vector<ColumnRoles> inputs_;
  const std::vector<PartitionKey> output_keys_;
  KeptColumns kept_;
  std::vector<Origin> origins_;  // Of each kept column.
  NameIndex sources_;  // Numbered 0 if the request names them, else 1.
  absl::flat_hash_set<std::string> instance_field_names_;
  std::vector<std::string_view> implied_names_;  // Instance fields to add last.
};

}  // namespace

bool IsFieldName(std::string_view name) {
  return MakeInstanceColumn(name).is_instance_field();
}

Option MakeKeepOption(std::optional<std::string>& names) {
  return MakeTextOption(
      {"keep", "A,B",
       "Copy these input columns into each row of the output, or "
       "all of them; NEW=OLD renames one"},
      names);
}

KeepRequest MakeKeepRequest(std::string_view names, ExtraColumns extras) {
  KeepRequest request;
  for (const std::string_view name : GetResultColumnNames(extras))
    request.reserved.emplace_back(name);
  for (const std::string_view name :
       absl::StrSplit(names, ',', absl::SkipWhitespace()))
    request.names.emplace_back(absl::StripAsciiWhitespace(name));
  return request;
}

absl::StatusOr<KeptColumns> BindOutput(const KeepRequest& request,
                                       std::span<const InputPlan> inputs) {
  if (request.names.empty()) return KeptColumns();
  std::vector<ColumnRoles> roles;
  for (const InputPlan& input : inputs) {
    ASSIGN_OR_RETURN(const Header header, input.GetHeader());
    roles.emplace_back(input, header);
  }
  return OutputBinder(request, std::move(roles)).Bind();
}

Option MakeToOption(OutputOptions& options) {
  Choices<const Format*> choices = GetFormatChoices();
  std::erase_if(choices, [](const auto& choice) {
    return choice.second->create_sink == nullptr;
  });
  return MakeChoiceOption(
      {"to", "F", "The output's format, if not by extension"}, choices,
      options.format);
}

void OutputPlan::InheritInputFormat(const Format& input_format) {
  if (format_is_default && input_format.is_numbers_only) format = &input_format;
}

bool OutputPlan::is_resumable() const {
  return format->open_unfinished_results != nullptr &&
         compression == Compression::kNone && !IsWrittenInPlace(path);
}

absl::StatusOr<OutputPlan> PlanOutput(const OutputOptions& options,
                                      std::span<const std::string> inputs) {
  if (options.path.ends_with('/'))
    return MakeUsageError(absl::StrCat(
        options.path,
        ": only `solve` and `generate --suite` write to a directory"));
  RETURN_IF_ERROR(CheckOutputPath(options.path, inputs));
  const NameHints hints = NameHints::FromPath(options.path);
  const Format* const format =
      options.format != nullptr ? options.format : hints.format;
  if (format == nullptr) {
    if (!hints.has_extension || IsWrittenInPlace(options.path))
      return OutputPlan{options.path, &GetDefaultFormat(), true,
                        hints.compression};
    return MakeUsageError(
        absl::StrCat(options.path,
                     ": its extension names no format; use "
                     ".binpb, .jsonl, .csv, .parquet or .txt, or give --to"));
  }
  if (format->create_sink == nullptr)
    return MakeUsageError(absl::StrCat(
        format->name,
        " is for input only; write .jsonl or .binpb, or give --to"));
  return OutputPlan{options.path, format, false, hints.compression};
}

absl::StatusOr<Output> CreateOutput(const OutputPlan& plan,
                                    const OutputFileOptions& options) {
  ASSIGN_OR_RETURN(Output output,
                   Output::Create(plan.path, plan.compression, options));
  if ((!plan.format->is_text || plan.compression != Compression::kNone) &&
      isatty(output.file().file().descriptor()))
    return MakeUsageError(
        "binary output is not written to a terminal; give -o FILE, or redirect "
        "it");
  return output;
}

absl::Status WriteResultTrailer(const Format& format, const Summary& summary,
                                Output& output) {
  if (format.make_trailer == nullptr) return absl::OkStatus();
  return output.Write(format.make_trailer(summary, output.checksum()));
}

}  // namespace solvemill
