#include "batch/formats/rows/input_plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/ambiguity.h"
#include "batch/formats/rows/read_rows.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

using Layout = InputSchema::Layout;

std::string_view GetRoot(std::string_view path) {
  return path.substr(0, path.find('.'));
}

// A name such as c12, split into its stem and its number.
struct NumberedName {
  explicit NumberedName(std::string_view name)
      : stem(name.substr(0, name.find_last_not_of("0123456789") + 1)) {
    if (int value = 0; absl::SimpleAtoi(name.substr(stem.size()), &value))
      number = value;
  }

  auto operator<=>(const NumberedName&) const = default;

  std::string_view stem;
  std::optional<int> number;
};

// Returns the range A..B that covers `names` in the order of their numbers.
std::string FormatRange(std::span<const std::string_view> names) {
  const auto [first, last] = std::ranges::minmax(
      names, {}, [](std::string_view name) { return NumberedName(name); });
  return absl::StrCat(first, "..", last);
}

// Returns the longest run of names that differ only in their digits.
std::span<const std::string_view> FindNumberedRun(
    std::span<const std::string_view> names) {
  const auto remove_digits = [](std::string_view name) {
    std::string result(name);
    std::erase_if(result, absl::ascii_isdigit);
    return result;
  };
  const auto is_same_run = [&](std::string_view a, std::string_view b) {
    const std::string stem = remove_digits(a);
    return stem != a && stem != b && stem == remove_digits(b);
  };
  std::span<const std::string_view> longest;
  for (const auto run : std::views::chunk_by(names, is_same_run)) {
    if (run.size() > longest.size()) longest = run;
  }
  return longest;
}

// Looks each of `names` up in `index`, which has numbers below `value_count`. A
// number that one of `names`, or a sibling in `schema`, matches exactly is
// removed from the inexact matches.
std::vector<NameIndex::Matches> FindAll(std::span<const std::string_view> names,
                                        const InputSchema& schema,
                                        const NameIndex& index,
                                        size_t value_count) {
  std::vector<NameIndex::Matches> results(names.size());
  std::vector<bool> has_exact(value_count);
  const auto mark_exact = [&](const NameIndex::Matches& matches) {
    for (const size_t number : matches.numbers)
      has_exact[number] = has_exact[number] || matches.is_exact;
  };
  for (size_t i = 0; i < names.size() && value_count > 0; ++i) {
    mark_exact(results[i] = index.Find(names[i]));
    if (results[i].is_exact || results[i].numbers.empty()) continue;
    // A JSON record omits its nulls, which must not change a key's role.
    const std::vector variants = schema.index().ListVariants(names[i]);
    if (!std::ranges::contains(variants, names[i])) continue;
    for (const std::string_view variant : variants)
      mark_exact(index.Find(variant));
  }
  for (NameIndex::Matches& matches : results) {
    std::erase_if(matches.numbers, [&](size_t number) {
      return !matches.is_exact && has_exact[number];
    });
  }
  return results;
}

bool HasBoard(const Schema* schema) {
  return schema != nullptr &&
         schema->FindFieldByRole(FieldRole::kBoard) != nullptr;
}

}  // namespace

void NameIndex::Add(std::string_view name, size_t number) {
  by_normalized_name_[NormalizeName(name)].emplace_back(name, number);
}

NameIndex::Matches NameIndex::Find(std::string_view name) const {
  const auto found = by_normalized_name_.find(NormalizeName(name));
  if (found == by_normalized_name_.end()) return {};
  Matches matches{
      .is_exact = std::ranges::contains(std::views::keys(found->second), name)};
  for (const auto& [variant, number] : found->second) {
    if ((!matches.is_exact || variant == name) &&
        (matches.numbers.empty() || matches.numbers.back() != number))
      matches.numbers.push_back(number);
  }
  return matches;
}

std::vector<std::string_view> NameIndex::ListVariants(
    std::string_view name) const {
  const auto found = by_normalized_name_.find(NormalizeName(name));
  if (found == by_normalized_name_.end()) return {};
  return {std::from_range, std::views::keys(found->second)};
}

void InputSchema::Add(Column column) {
  if (column.name.empty() && layout == Layout::kTable)
    column.name = absl::StrCat(kUnnamedColumnPrefix, columns_.size());
  index_.Add(column.name, columns_.size());
  columns_.push_back(std::move(column));
}

std::optional<size_t> InputSchema::Find(std::string_view name) const {
  const std::vector<size_t> indexes = index_.Find(name).numbers;
  return indexes.empty() ? std::nullopt : std::optional(indexes.front());
}

std::optional<size_t> InputSchema::FindRoot(std::string_view name) const {
  if (const std::optional<size_t> index = Find(name)) return index;
  return Find(GetRoot(name));
}

bool Header::Has(ResultField field) const {
  return std::ranges::contains(result_fields, field, &ResultSource::field);
}

bool Header::HasRequiredColumn(RecordKind kind) const {
  if (kind == RecordKind::kInstances) return !groups.empty();
  // A result with no answer still has a status.
  return Has(ResultField::kAnswer) || Has(ResultField::kSolution) ||
         Has(ResultField::kStatus);
}

// Builds the Header for one list of stored column names.
class InputPlan::Matcher {
 public:
  Matcher(const InputPlan& plan, std::span<const std::string_view> stored_names)
      : plan_(plan),
        stored_count_(stored_names.size()),
        names_(stored_names.begin(), stored_names.end()) {
    AddDerivedNames();
    roles_ =
        FindAll(names_, plan.schema_, plan.role_names_, plan.roles_.size());
    kept_ = FindAll(names_, plan.schema_, plan.kept_names_,
                    plan.kept().columns.size());
    // Without all three statistics, `nodes` and `seconds` are the user's own.
    if (plan.kind() == RecordKind::kInstances ||
        (Find("lower_bound") && Find("nodes") && Find("seconds")))
      return;
    for (NameIndex::Matches& matches : roles_) {
      std::erase_if(matches.numbers, [&](size_t number) {
        return kResultColumns[GetColumnIndex(plan.roles_[number].result_field)]
                   .flag == &ExtraColumns::search_stats;
      });
    }
  }

  absl::StatusOr<Header> Build() && {
    header_.kept.resize(plan_.kept().columns.size(), Header::kNoColumn);
    const bool checks_unread = NeedsAmbiguityCheck();
    // Results name each row's problem, since they may keep another problem's
    // fields.
    const bool has_problem = plan_.kind() == RecordKind::kInstances &&
                             Find("index") &&
                             std::ranges::contains(names_, "status") &&
                             std::ranges::contains(names_, "problem");
    std::vector<Header::Column> columns(names_.size());
    for (size_t i = 0; i < names_.size(); ++i) {
      const bool is_stored = i < stored_count_;
      const bool is_root =
          std::ranges::contains(derived_, i, &Header::Derived::root);
      const bool is_problem = has_problem && names_[i] == "problem";
      const bool is_status = has_problem && names_[i] == "status";
      const bool is_read =
          !roles_[i].numbers.empty() || is_problem || is_status;
      const bool is_candidate =
          !is_read &&
          (MayBeKey(i) ||
           (checks_unread && !plan_.unambiguous_names_.contains(names_[i])));
      const bool is_ignored = !is_read && !is_root && kept_[i].numbers.empty();
      if (is_stored) RETURN_IF_ERROR(CheckIsKept(i));
      if (is_stored && is_ignored) header_.ignored.push_back(i);
      if (is_ignored && !is_candidate) {
        if (is_stored) header_.unused.push_back(i);
        continue;
      }
      const Header::Column column = columns[i] = header_.needs_cells.size();
      header_.needs_cells.push_back(is_read || is_root || is_candidate);
      if (is_stored) {
        header_.used.push_back(i);
      } else {
        Header::Derived& derived =
            header_.derived.emplace_back(derived_[i - stored_count_]);
        if (derived.key == nullptr) derived.root = columns[derived.root];
      }
      if (is_problem) header_.problem = column;
      if (is_status) header_.status = column;
      // A width gives a better hint than a height, so it is tested first.
      if (auto& candidates = header_.ambiguity_candidates; is_candidate)
        candidates.insert(
            IsWidthName(names_[i]) ? candidates.begin() : candidates.end(),
            column);
      RETURN_IF_ERROR(AddKept(i, column));
      for (const size_t number : roles_[i].numbers)
        AddRole(plan_.roles_[number], i, column);
    }
    FinishGroups();
    return std::move(header_);
  }

 private:
  // Returns the index of the name that matches `name` best.
  std::optional<size_t> Find(std::string_view name) const {
    auto found = std::ranges::find(names_, name);
    if (found == names_.end())
      found = std::ranges::find(names_, NormalizeName(name), NormalizeName);
    if (found == names_.end()) return std::nullopt;
    return found - names_.begin();
  }

  // A stored column hides a partition key or a path of the same name.
  void AddDerivedNames() {
    for (const PartitionKey& key : plan_.keys_) {
      if (Find(key.name).value_or(stored_count_) < stored_count_) continue;
      names_.push_back(key.name);
      derived_.push_back({key.name, &key});
    }
    for (const auto& [name, expectation] : plan_.references_) {
      const bool is_found = Find(name).has_value();
      const std::optional<size_t> root = Find(GetRoot(name));
      if (is_found || !root || root >= stored_count_) {
        // An input with no columns does not count as missing this one.
        if (stored_count_ > 0) expectation->Record(is_found);
        continue;
      }
      names_.push_back(name);
      derived_.push_back({name, nullptr, *root, expectation});
    }
  }

  bool MayBeKey(size_t index) const {
    return plan_.kind() == RecordKind::kAnswers &&
           !plan_.options().ignores_keys && IsKeyName(names_[index]) &&
           std::ranges::none_of(kept_[index].numbers, [&](size_t number) {
             return plan_.kept().columns[number].is_group;
           });
  }

  bool NeedsAmbiguityCheck() const {
    if (plan_.kind() != RecordKind::kInstances ||
        (plan_.options().has_goal && plan_.options().board))
      return false;
    const auto has_board = [&](size_t number) {
      return HasBoard(plan_.roles_[number].schema);
    };
    return plan_.schema_.layout >= Layout::kMessages ||
           std::ranges::any_of(roles_, [&](const NameIndex::Matches& matches) {
             return std::ranges::any_of(matches.numbers, has_board);
           });
  }

  absl::Status CheckIsKept(size_t index) const {
    const KeptColumns& kept = plan_.kept();
    if (!kept.is_all || !kept_[index].numbers.empty()) return absl::OkStatus();
    for (const size_t number : roles_[index].numbers) {
      const Role& role = plan_.roles_[number];
      if (role.schema == nullptr ||
          kept.ContainsField(*role.schema, role.field))
        return absl::OkStatus();
    }
    const std::string_view name = names_[index];
    return absl::DataLossError(absl::StrCat(
        "the column ", QuoteText(name),
        " appears after the output's columns were fixed; give ",
        plan_.options().FormatFlags({{"keep", absl::StrCat("all,", name)}}),
        ", or read a regular file"));
  }

  absl::Status AddKept(size_t index, Header::Column column) {
    for (const size_t number : kept_[index].numbers) {
      if (std::exchange(header_.kept[number], column) != Header::kNoColumn)
        return absl::DataLossError(absl::StrCat("cannot keep the column ",
                                                QuoteText(names_[index]),
                                                ", which is given twice"));
      if (plan_.kept().columns[number].is_text())
        header_.needs_cells.back() = true;
    }
    return absl::OkStatus();
  }

  void AddRole(const Role& role, size_t index, Header::Column column) {
    using enum Header::Rank;
    const NameIndex::Matches& matches = roles_[index];
    std::vector<Header::Group>& groups = header_.groups;
    if (role.schema == nullptr)
      return header_.result_fields.push_back({role.result_field, column});
    if (role.field == nullptr)
      return groups.push_back(
          {role.schema, matches.is_exact ? kNested : kInexactNested, column});
    auto group =
        std::ranges::find_if(groups, [&](const Header::Group& candidate) {
          return candidate.is_flat() && candidate.schema == role.schema;
        });
    if (group == groups.end())
      group = groups.insert(group, {role.schema, kInexactFlat});
    // A directory such as size=small must not compete with the file's columns.
    if ((matches.is_exact && index < stored_count_) || role.is_mapped ||
        role.schema->id == plan_.options().problem)
      group->rank = kFlat;
    const bool is_shared =
        std::ranges::any_of(matches.numbers, [&](size_t number) {
          return plan_.roles_[number].field != nullptr &&
                 plan_.roles_[number].schema != role.schema;
        });
    std::vector<Header::FlatColumn>& flat = group->flat;
    if (role.range_size == 0)
      return flat.push_back(
          {role.field, column, {}, is_shared, role.is_mapped});
    auto range = std::ranges::find_if(flat, [&](const auto& candidate) {
      return candidate.field == role.field &&
             candidate.elements[role.element] == Header::kNoColumn;
    });
    if (range == flat.end())
      range =
          flat.insert(range, {role.field, Header::kNoColumn,
                              std::vector(role.range_size, Header::kNoColumn),
                              is_shared, /*is_mapped=*/true});
    range->elements[role.element] = column;
  }

  void FinishGroups() {
    std::vector<Header::Group>& groups = header_.groups;
    // A column that several problems share does not identify the problem.
    std::erase_if(groups, [](const Header::Group& group) {
      return group.is_flat() &&
             std::ranges::all_of(group.flat, &Header::FlatColumn::is_shared);
    });
    std::ranges::stable_sort(groups, {}, &Header::Group::rank);
    // Beside a nested instance, a flat field is read if --column names it, and
    // is otherwise a possible value for that field.
    for (const Header::Group& group : groups) {
      for (const Header::FlatColumn& flat : group.flat) {
        bool has_nested = plan_.schema_.layout == Layout::kMessages;
        for (Header::Group& nested : groups) {
          if (nested.is_flat() || nested.schema != group.schema) continue;
          has_nested = true;
          if (flat.is_mapped) nested.mapped.push_back(flat);
        }
        if (has_nested && !flat.is_mapped &&
            flat.field != &group.schema->fields.front())
          header_.ambiguity_candidates.push_back(flat.column);
      }
    }
  }

  const InputPlan& plan_;
  const size_t stored_count_;
  std::vector<std::string_view> names_;   // Stored ones, then derived ones.
  std::vector<Header::Derived> derived_;  // Each `root` indexes `names_`.
  std::vector<NameIndex::Matches> roles_;
  std::vector<NameIndex::Matches> kept_;
  Header header_;
};

absl::StatusOr<Header> InputPlan::Match(
    std::span<const std::string_view> names) const {
  return Matcher(*this, names).Build();
}

std::vector<std::string_view> InputPlan::ListStoredNames() const {
  std::vector<std::string_view> names;
  for (const InputSchema::Column& column : schema_.columns()) {
    if (!column.key) names.push_back(column.name);
  }
  return names;
}

absl::StatusOr<Header> InputPlan::GetHeader() const {
  absl::StatusOr<Header> header = Match(ListStoredNames());
  return header.ok() ? header : Error(header.status().message());
}

absl::Status InputPlan::Error(std::string_view reason) const {
  return MakeBindError(absl::StrCat(schema_.file_name, ": ", reason));
}

std::string_view InputPlan::Role::GetFieldName() const {
  if (field != nullptr) return field->name;
  return schema != nullptr ? schema->field.name
                           : kResultColumns[GetColumnIndex(result_field)].name;
}

absl::Status InputPlan::AddRoles() {
  const bool has_instances = kind() == RecordKind::kInstances;
  for (const ResultColumn& column : kResultColumns) {
    if (!has_instances || column.field == ResultField::kId)
      RETURN_IF_ERROR(AddRole({column.field}));
  }
  for (const Problem& problem : GetProblems()) {
    if (!has_instances) break;
    const Schema& schema = problem.schema;
    RETURN_IF_ERROR(AddRole({.schema = &schema}));
    if (options_->problem != kNoProblem && options_->problem != schema.id &&
        !options_->is_exclusion)
      continue;
    for (const Field& field : schema.fields)
      RETURN_IF_ERROR(AddRole({.schema = &schema, .field = &field}));
  }
  for (const auto& [field, column] : options_->mappings) {
    if (column == ColumnMapping::kNone ||
        std::ranges::contains(roles_, field, &Role::GetFieldName))
      continue;
    return MakeUsageError(absl::StrCat(
        options_->FormatColumnFlag(field, column), " does not apply: ",
        has_instances ? GetProblemName(options_->problem) : "a result",
        " has no field ", field));
  }
  return absl::OkStatus();
}

absl::Status InputPlan::AddRole(Role role) {
  const std::string_view field_name = role.GetFieldName();
  const ColumnMapping* const mapping = options_->FindMapping(field_name);
  if (mapping == nullptr) {
    // A column that --column gives to another field has only that role. If the
    // answer or the solution is mapped, a column named `answer` or `solution`
    // may be the reference.
    const auto is_answer_field = [&](std::string_view name) {
      return kind() == RecordKind::kAnswers &&
             (name == "answer" || name == "solution");
    };
    for (const ColumnMapping& other : options_->mappings) {
      if (NormalizeName(GetRoot(other.column)) == NormalizeName(field_name) ||
          (is_answer_field(field_name) && is_answer_field(other.field) &&
           other.column != ColumnMapping::kNone))
        return absl::OkStatus();
    }
    if (role.schema != nullptr) {
      const FieldName& name =
          role.field != nullptr ? *role.field : role.schema->field;
      role_names_.Add(name.camel_case_name, roles_.size());
    }
    role_names_.Add(field_name, roles_.size());
    roles_.push_back(role);
    return absl::OkStatus();
  }
  role.is_mapped = true;
  if (!schema_.Find(mapping->column)) {
    if (mapping->column == ColumnMapping::kNone) return absl::OkStatus();
    if (mapping->GetRange() && !schema_.columns().empty())
      return AddRange(role, *mapping);
  }
  role_names_.Add(mapping->column, roles_.size());
  roles_.push_back(role);
  return AddReference(mapping->column,
                      options_->FormatColumnFlag(field_name, mapping->column),
                      /*allow_missing=*/schema_.layout == Layout::kObjects);
}

absl::Status InputPlan::AddRange(Role role, const ColumnMapping& mapping) {
  const auto make_error = [&](const auto&... reason) {
    return MakeUsageError(
        absl::StrCat(options_->FormatColumnFlag(mapping.field, mapping.column),
                     ": in ", schema_.file_name, ", ", reason...));
  };
  if (role.field == nullptr || role.field->type != FieldType::kIntList)
    return make_error("only a list can come from several columns");
  const auto [first_name, last_name] = *mapping.GetRange();
  const std::optional<size_t> first = schema_.Find(first_name);
  const std::optional<size_t> last = schema_.Find(last_name);
  if (!first || !last)
    return make_error("there is no column ",
                      QuoteText(first ? last_name : first_name));
  const std::vector<InputSchema::Column>& columns = schema_.columns();
  std::vector<std::string_view> names;
  for (size_t i = *first; i <= *last; ++i) names.push_back(columns[i].name);

  // Keys that were sorted as text, as c1, c10, c2, are read in numeric order.
  const NumberedName low(columns[*first].name), high(columns[*last].name);
  if (low.stem == high.stem && low.number && low < high) {
    std::map<NumberedName, std::string_view> sorted_names;
    for (const InputSchema::Column& column : columns) {
      const NumberedName name(column.name);
      if (low <= name && name <= high) sorted_names.emplace(name, column.name);
    }
    if (std::ranges::all_of(names, [&](std::string_view name) {
          return sorted_names.contains(NumberedName(name));
        }))
      names.assign_range(std::views::values(sorted_names));
  }
  if (names.empty()) return make_error("the first column comes after the last");
  const auto is_descending = [](std::string_view a, std::string_view b) {
    return NumberedName(a).stem == NumberedName(b).stem &&
           NumberedName(a) > NumberedName(b);
  };
  if (std::ranges::adjacent_find(names, is_descending) != names.end())
    return make_error(
        "the column numbers are not ascending; for their numeric order, give ",
        options_->FormatColumnFlag(mapping.field, FormatRange(names)));
  role.range_size = names.size();
  for (const std::string_view name : names) {
    if (schema_.index().Find(name).numbers.size() > 1)
      return make_error("two columns are named ", QuoteText(name));
    role_names_.Add(name, roles_.size());
    roles_.push_back(role);
    ++role.element;
  }
  return absl::OkStatus();
}

absl::Status InputPlan::AddReference(const std::string& name,
                                     std::string_view flag,
                                     bool allow_missing) {
  const std::string message = absl::StrCat(
      flag, ": ", schema_.file_name, " has no column ", QuoteText(name),
      schema_.layout == Layout::kNumbers
          ? "; it is read as judge text, so if it has a header, give " +
                options_->FormatFlags({{"from", "csv"}})
          : "");
  Diagnostics::Expectation& expectation =
      diagnostics().Expect(NormalizeName(name), message);
  if (schema_.Find(name)) {
    expectation.Record(true);
    return absl::OkStatus();
  }
  if (!schema_.FindRoot(name) && !schema_.is_partial) {
    if (!allow_missing ||
        (options_->paths.size() == 1 && !options_->shares_flags))
      return MakeUsageError(message);
    expectation.Record(false);
  }
  if (!std::ranges::contains(references_, &expectation,
                             &Reference::expectation))
    references_.push_back({name, &expectation});
  return absl::OkStatus();
}

absl::Status InputPlan::Keep(std::shared_ptr<const KeptColumns> kept) {
  kept_ = std::move(kept);
  for (size_t i = 0; i < kept_->columns.size(); ++i) {
    const KeptColumn& column = kept_->columns[i];
    if (column.is_instance_field()) continue;
    kept_names_.Add(column.source, i);
    const std::optional<size_t> index = schema_.Find(column.source);
    if (index)
      RETURN_IF_ERROR(column.CheckType(schema_.columns()[*index].type.get(),
                                       schema_.file_name));
    if (column.must_exist)
      RETURN_IF_ERROR(
          AddReference(column.source, kept_->flag, /*allow_missing=*/true));
  }
  return GetHeader().status();
}

absl::Status InputPlan::CheckFirstRow() {
  Arena arena;
  for (const PartitionKey& key : keys_) {
    if (schema_.columns()[*schema_.Find(key.name)].key &&
        !MayBeGoalOrShape(*options_, {key.name, GetKeyCell(key)}, arena))
      unambiguous_names_.insert(key.name);
  }
  ASSIGN_OR_RETURN(Header header, GetHeader());
  const std::vector<std::string_view> names = ListStoredNames();
  // Only these cases need the row, which a Parquet file has to decode.
  const bool has_board =
      std::ranges::any_of(header.groups, HasBoard, &Header::Group::schema);
  const bool has_flat =
      std::ranges::any_of(header.groups, &Header::Group::is_flat);
  const bool needs_unread = has_board || has_flat || header.groups.empty() ||
                            schema_.layout == Layout::kObjects;
  if (!schema_.read_first_row ||
      (has_board && header.ambiguity_candidates.empty() &&
       (header.groups.size() == 1 || !has_flat)))
    return absl::OkStatus();
  std::vector<size_t> indexes;
  for (size_t i = 0; i < names.size(); ++i) {
    const ForeignType* const type = schema_.columns()[i].type.get();
    if (type != nullptr && !type->has_simple_values) {
      unambiguous_names_.emplace(names[i]);
    } else if (needs_unread || ReadsColumn(names[i])) {
      indexes.push_back(i);
    }
  }
  ASSIGN_OR_RETURN(const std::vector<Cell> cells,
                   schema_.read_first_row(indexes, arena));
  std::vector<NamedCell> row(names.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string_view name = names[indexes[i]];
    row[indexes[i]] = {name, cells[i]};
    if (!MayBeGoalOrShape(*options_, {name, cells[i]}, arena))
      unambiguous_names_.emplace(name);
  }
  ASSIGN_OR_RETURN(header, GetHeader());
  const std::string reason = FindAmbiguityInRow(*this, header, row);
  return reason.empty() ? absl::OkStatus() : Error(reason);
}

void InputPlan::WarnIgnoredColumns(
    const Header& header, std::span<const std::string_view> names) const {
  for (const size_t index : header.ignored) {
    // pandas and R write their row index with no name; `generate` adds
    // `prompt`.
    if (names[index] != absl::StrCat(kUnnamedColumnPrefix, index) &&
        names[index] != "prompt" && !options_->uses_python_syntax)
      diagnostics().Warn("ignoring the column " + QuoteText(names[index]));
  }
}

std::string InputPlan::FormatColumnHint(
    std::span<const std::string_view> names) const {
  if (kind() == RecordKind::kResults) return "no column is named status";
  if (kind() == RecordKind::kAnswers)
    return absl::StrCat("no column is named answer or solution; give ",
                        options_->FormatColumnFlag("answer", "NAME"), " or ",
                        options_->FormatColumnFlag("solution", "NAME"));
  const Schema& schema =
      GetProblem(std::max<ProblemId>(options_->problem, 1)).schema;
  const Field& field = schema.fields.front();
  const std::span<const std::string_view> run = FindNumberedRun(names);
  const bool has_run =
      run.size() >= kMinBoardCells && field.role == FieldRole::kBoard;
  return absl::StrCat("no column is named after ",
                      options_->problem == kNoProblem
                          ? "a problem or a field"
                          : absl::StrCat("a field of ", schema.name),
                      has_run
                          ? "; for a board with a column for each cell, give "
                          : "; name one as in ",
                      options_->FormatColumnFlag(
                          field.name, has_run ? FormatRange(run) : "NAME"));
}

absl::StatusOr<TablePlan> TablePlan::Create(
    std::shared_ptr<const InputPlan> input) {
  ASSIGN_OR_RETURN(Header header, input->GetHeader());
  input->WarnIgnoredColumns(header, input->ListStoredNames());
  return TablePlan{std::move(input), std::move(header)};
}

absl::StatusOr<InputPlan> BindInput(
    InputSchema schema, const std::string& path,
    std::shared_ptr<const ReadOptions> options) {
  InputPlan plan;
  plan.options_ = std::move(options);
  plan.keys_ = ParsePartitionKeys(path);
  for (const PartitionKey& key : plan.keys_) {
    const std::optional<size_t> index = schema.Find(key.name);
    if (!index || schema.columns()[*index].key)
      schema.Add({.name = key.name, .key = key});
  }
  plan.schema_ = std::move(schema);
  RETURN_IF_ERROR(plan.AddRoles());
  if (plan.kind() == RecordKind::kInstances && plan.options().decodes_records)
    RETURN_IF_ERROR(plan.CheckFirstRow());
  plan.schema_.read_first_row = nullptr;
  return plan;
}

bool HasResultColumns(const InputSchema& schema, const ReadOptions& options) {
  const auto maps_field = [](const ColumnMapping& mapping) {
    return mapping.field != "id" && mapping.column != ColumnMapping::kNone;
  };
  const auto has_column = [&](const FieldName& field) {
    return schema.Find(field.name).has_value();
  };
  return schema.Find("status") &&
         std::ranges::none_of(options.mappings, maps_field) &&
         std::ranges::none_of(GetProblems(), [&](const Problem& problem) {
           return has_column(problem.schema.field) ||
                  std::ranges::any_of(problem.schema.fields, has_column);
         });
}

bool IsValueColumnName(std::string_view name, const ReadOptions& options) {
  const std::string normalized = NormalizeName(name);
  const auto matches = [&](std::string_view other) {
    return normalized == NormalizeName(other);
  };
  for (const ColumnMapping& mapping : options.mappings) {
    const auto range = mapping.GetRange();
    if ((matches(mapping.column) && mapping.column != ColumnMapping::kNone) ||
        (range && (matches(range->first) || matches(range->second))))
      return mapping.field != "id" && mapping.field != "index";
  }
  for (const Problem& problem : GetProblems()) {
    if (std::ranges::any_of(problem.schema.fields, matches, &Field::name))
      return true;
  }
  return matches("answer") || matches("solution");
}

}  // namespace solvemill
