#include "batch/formats/rows/read_options.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/problems/registry.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

// Returns the canonical form of `name`, if records of `kind` have that field.
std::optional<std::string_view> FindFieldName(RecordKind kind,
                                              std::string_view name) {
  if (name == "id") return "id";
  if (kind == RecordKind::kAnswers) {
    for (const std::string_view field : {"index", "answer", "solution"}) {
      if (name == field) return field;
    }
    return std::nullopt;
  }
  for (const Problem& problem : GetProblems()) {
    const Schema& schema = problem.schema;
    if (schema.field.Matches(name)) return schema.field.name;
    if (const Field* field = schema.FindFieldByName(name)) return field->name;
  }
  return std::nullopt;
}

absl::Status AddMapping(RecordKind kind, std::string_view text,
                        std::vector<ColumnMapping>& mappings) {
  const auto [name, column] = std::pair<std::string_view, std::string>(
      absl::StrSplit(text, absl::MaxSplits('=', 1)));
  if (column.empty())
    return absl::InvalidArgumentError(QuoteText(text) + " is not FIELD=NAME");
  const std::optional<std::string_view> field = FindFieldName(kind, name);
  if (!field)
    return absl::InvalidArgumentError("there is no field " + QuoteText(name));
  if (std::ranges::contains(mappings, *field, &ColumnMapping::field))
    return absl::InvalidArgumentError(absl::StrCat(name, " is given twice"));
  if (column != ColumnMapping::kNone &&
      std::ranges::contains(mappings, column, &ColumnMapping::column))
    return absl::InvalidArgumentError(
        absl::StrCat("the column ", QuoteText(column), " is given twice"));
  mappings.push_back({std::string(*field), column});
  return absl::OkStatus();
}

// A plus sign, or a % without two hex digits after it, is kept as it is.
std::string DecodePercentEscapes(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    std::string byte;
    const bool is_escape =
        text[i] == '%' &&
        absl::HexStringToBytes(text.substr(i + 1, 2), &byte) && !byte.empty();
    decoded += is_escape ? byte[0] : text[i];
    if (is_escape) i += 2;
  }
  return decoded;
}

}  // namespace

std::string NormalizeName(std::string_view name) {
  std::string normalized;
  while (!name.empty()) {
    const size_t space_bytes =
        absl::ascii_isspace(name[0]) ? 1 : GetUnicodeSpaceLength(name);
    if (space_bytes == 0 && name[0] != '-')
      normalized += absl::ascii_tolower(name[0]);
    name.remove_prefix(std::max<size_t>(space_bytes, 1));
  }
  const size_t first = normalized.find_first_not_of('_');
  if (first == std::string::npos) return normalized;
  const auto end = normalized.begin() + normalized.find_last_not_of('_');
  normalized.erase(std::remove(normalized.begin() + first, end, '_'), end);
  return normalized;
}

std::optional<std::pair<std::string_view, std::string_view>>
ColumnMapping::GetRange() const {
  const std::pair<std::string_view, std::string_view> bounds =
      absl::StrSplit(column, absl::MaxSplits("..", 1));
  if (bounds.first.empty() || bounds.second.empty()) return std::nullopt;
  return bounds;
}

std::optional<PartitionKey> PartitionKey::Parse(
    std::string_view directory_name) {
  const size_t equals_index = directory_name.find('=');
  if (equals_index == 0 || equals_index == std::string_view::npos)
    return std::nullopt;
  PartitionKey key{
      DecodePercentEscapes(directory_name.substr(0, equals_index))};
  const std::string_view value = directory_name.substr(equals_index + 1);
  if (value != "__HIVE_DEFAULT_PARTITION__")
    key.value = DecodePercentEscapes(value);
  return key;
}

std::vector<PartitionKey> ParsePartitionKeys(const std::string& file_path) {
  std::vector<PartitionKey> keys;
  for (const std::filesystem::path& directory :
       std::filesystem::path(file_path).lexically_normal().parent_path()) {
    std::optional<PartitionKey> key = PartitionKey::Parse(directory.string());
    if (!key) continue;
    std::erase_if(keys, [&](const PartitionKey& outer) {
      return outer.name == key->name;
    });
    keys.push_back(*std::move(key));
  }
  return keys;
}

void Diagnostics::Warn(std::string message) {
  // Bounds the memory for a file whose JSON keys are data.
  constexpr size_t kMaxWarnings = 1000;
  const std::scoped_lock lock(mutex_);
  if (!warn_ || warnings_.size() > kMaxWarnings) return;
  const auto [warning, is_new] = warnings_.insert(std::move(message));
  if (is_new)
    warn_(warnings_.size() > kMaxWarnings
              ? "ignoring further columns without a warning"
              : *warning);
}

Diagnostics::Expectation& Diagnostics::Expect(const std::string& name,
                                              const std::string& message) {
  const std::scoped_lock lock(mutex_);
  return expectations_.try_emplace(name, message).first->second;
}

absl::Status Diagnostics::Verify() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, expectation] : expectations_) {
    if (expectation.was_missing && !expectation.was_found)
      return MakeUsageError(expectation.message);
  }
  return absl::OkStatus();
}

std::string ReadOptions::FormatFlags(const std::vector<Flag>& flags) const {
  std::string text;
  for (size_t i = 0; i < flags.size(); ++i) {
    const auto& [base_name, value] = flags[i];
    const bool is_for_answers = kind == RecordKind::kAnswers &&
                                (base_name == "column" || base_name == "from");
    const std::string name =
        absl::StrCat(is_for_answers ? "answers-" : "", base_name);
    if (!uses_python_syntax) {
      absl::StrAppend(&text, i > 0 ? " --" : "--", name, " ",
                      QuoteForShell(value));
      continue;
    }
    // Consecutive values of one keyword form a list.
    const bool has_previous = i > 0 && flags[i - 1].first == base_name;
    const bool has_next =
        i + 1 < flags.size() && flags[i + 1].first == base_name;
    if (i > 0) text += ", ";
    if (!has_previous)
      absl::StrAppend(&text, absl::StrReplaceAll(name, {{"-", "_"}}),
                      has_next ? "=[" : "=");
    absl::StrAppend(&text, "\"", absl::Utf8SafeCEscape(value),
                    has_previous && !has_next ? "\"]" : "\"");
  }
  return EscapeUnprintable(text);
}

std::string ReadOptions::FormatColumnFlag(std::string_view field,
                                          std::string_view column) const {
  return FormatFlags({{"column", absl::StrCat(field, "=", column)}});
}

const ColumnMapping* ReadOptions::FindMapping(std::string_view field) const {
  const auto found = std::ranges::find(mappings, field, &ColumnMapping::field);
  return found != mappings.end() ? &*found : nullptr;
}

ReadOptions ReadOptions::CopyForInstances(
    const BindingOptions& bindings) const {
  ReadOptions copy = CopyWithKind(RecordKind::kInstances);
  copy.has_goal = HasGoalOption(bindings);
  return copy;
}

ReadOptions ReadOptions::CopyWithKind(RecordKind record_kind) const {
  ReadOptions copy = *this;
  copy.kind = record_kind;
  return copy;
}

Option MakeColumnOption(RecordKind kind, std::vector<ColumnMapping>& mappings) {
  const auto format = [](std::string* text, const ColumnMapping& mapping) {
    absl::StrAppend(text, mapping.field, "=", mapping.column);
  };
  const bool is_for_answers = kind == RecordKind::kAnswers;
  return {
      .label = {is_for_answers ? "answers-column" : "column", "FIELD=NAME",
                is_for_answers
                    ? "Take the answers' id, index, answer or solution from a "
                      "column of another name; may be repeated"
                    : "Take a field from a column of another name or from "
                      "none, or a list from the columns A..B; may be repeated"},
      .set =
          [kind, &mappings](std::string_view text) {
            return AddMapping(kind, text, mappings);
          },
      .get =
          [&mappings, format] {
            return mappings.empty() ? std::string(kUnset)
                                    : absl::StrJoin(mappings, ",", format);
          },
      .is_repeatable = true};
}

Options DeclareInstanceOptions(ReadOptions& options) {
  return {MakeProblemOption(options.problem),
          MakeBoardOption("The shape of boards that have none of their own "
                          "(default: square, and 3x3 in judge text)",
                          options.board),
          MakeColumnOption(RecordKind::kInstances, options.mappings)};
}

}  // namespace solvemill
