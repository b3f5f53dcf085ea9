#include "batch/formats/rows/kept_columns.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/problems/registry.h"
#include "batch/text/escapes.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

using Type = Cell::Type;

// A JSON reader would parse a decimal with a fraction as a float.
bool IsKeptAsString(const Cell& cell) {
  return cell.type == Type::kText ||
         (cell.type == Type::kDecimal && cell.text.contains('.'));
}

// JSON has no infinity, so it is written as a string, as protobuf does.
std::string_view FormatInfinity(const Cell& cell) {
  return cell.number < 0 ? "-Infinity" : "Infinity";
}

// Removes line breaks from `json`, and replaces Python's NaN and Infinity
// literals with valid JSON.
std::string ToStrictJson(std::string_view json) {
  std::string result;
  while (!json.empty()) {
    // [begin, end) is the next string literal, which is copied unchanged.
    const size_t begin = std::min(json.find('"'), json.size());
    size_t end = begin + 1;
    while (end < json.size() && json[end] != '"')
      end += json[end] == '\\' ? 2 : 1;
    end = std::min(end + 1, json.size());
    absl::StrAppend(&result,
                    absl::StrReplaceAll(json.substr(0, begin),
                                        {{"\n", ""},
                                         {"\r", ""},
                                         {"NaN", "null"},
                                         {"Infinity", R"("Infinity")"},
                                         {"-Infinity", R"("-Infinity")"}}),
                    json.substr(begin, end - begin));
    json.remove_prefix(end);
  }
  return result;
}

void AppendJson(const Cell& cell, Arena& arena, std::string& out) {
  if (IsKeptAsString(cell)) {
    json::AppendString(cell.text, out);
  } else if (cell.type == Type::kList || cell.type == Type::kStruct) {
    const bool is_list = cell.type == Type::kList;
    std::string_view separator;
    out += is_list ? '[' : '{';
    cell.ForEach(arena, [&](std::string_view name, const Cell& child) {
      out += std::exchange(separator, ",");
      if (!is_list) json::AppendString(name, out);
      AppendJson(child, arena, out += is_list ? "" : ":");
    });
    out += is_list ? ']' : '}';
  } else if (cell.type == Type::kBool) {
    out += cell.integer != 0 ? "true" : "false";
  } else if (cell.type == Type::kInteger) {
    absl::StrAppend(&out, cell.integer);
  } else if (cell.type == Type::kDecimal) {
    out += cell.text;
  } else if (cell.type != Type::kFloat || std::isnan(cell.number)) {
    out += "null";
  } else if (std::isinf(cell.number)) {
    json::AppendString(FormatInfinity(cell), out);
  } else {
    out += FormatFloat(cell.number, cell.precision);
  }
}

}  // namespace

std::pair<std::string_view, std::string_view> ParseRenaming(
    std::string_view text) {
  const size_t index = text.find('=');
  if (index == text.npos || index == 0) return {text, text};
  return {absl::StripAsciiWhitespace(text.substr(0, index)),
          absl::StripAsciiWhitespace(text.substr(index + 1))};
}

const void* GetWrittenInstance(const Batch& batch, size_t row) {
  const void* const instance = batch.has_instance(row)
                                   ? batch.instance(row)
                                   : batch.dropped_instance(row);
  if (instance == nullptr || batch.status(row) != ResultStatus::kInvalid)
    return instance;
  const Problem& problem = GetProblem(batch.problem(row));
  return problem.schema.FindFieldByRole(FieldRole::kBoard) != nullptr ||
                 problem.validate(instance).ok()
             ? nullptr
             : instance;
}

FlatField::FlatField(const Schema& schema, const Field& field) : field(&field) {
  by_problem[schema.id] = &field;
}

std::vector<FlatField> FlatField::ListAll() {
  std::vector<FlatField> flat_fields;
  for (const Problem& problem : GetProblems()) {
    for (const Field& field : problem.schema.fields) {
      const auto existing =
          std::ranges::find_if(flat_fields, [&](const FlatField& flat) {
            return flat.field->name == field.name;
          });
      if (existing == flat_fields.end()) {
        flat_fields.emplace_back(problem.schema, field);
      } else {
        assert(existing->field->type == field.type);
        existing->by_problem[problem.schema.id] = &field;
      }
    }
  }
  return flat_fields;
}

absl::Status KeptColumn::CheckType(const ForeignType* actual_type,
                                   std::string_view file_name) const {
  if (type == nullptr ||
      (actual_type != nullptr && actual_type->description == type->description))
    return absl::OkStatus();
  return MakeUsageError(absl::StrCat(
      "cannot keep the column ", QuoteText(source), ": it holds ",
      type->description, " in an earlier input, but ",
      actual_type != nullptr ? actual_type->description : "text", " in ",
      file_name, "; solve with -o DIR/, or write jsonl or csv"));
}

bool KeptColumns::ContainsField(const Schema& schema,
                                const Field* field) const {
  if (writes_instances) return true;
  if (field == nullptr)
    return std::ranges::all_of(schema.fields, [&](const Field& member) {
      return ContainsField(schema, &member);
    });
  return std::ranges::any_of(columns, [&](const KeptColumn& column) {
    return column.problem == &schema ||
           (column.field && column.field->by_problem[schema.id] == field);
  });
}

uint8_t ClassifyJson(std::string_view json) {
  if (json[0] == 'n' || json[0] == 'N') return 0;
  if (json[0] == '{') return InputSchema::kObject;
  if (json[0] != '-' && json[0] != 'I' && !absl::ascii_isdigit(json[0]))
    return InputSchema::kOther;
  if (!std::ranges::all_of(
          json, [](char c) { return c == '-' || absl::ascii_isdigit(c); })) {
    double number = 0;
    return json.ends_with('y') ||
                   (absl::SimpleAtod(json, &number) && std::isfinite(number))
               ? InputSchema::kFloat
               : InputSchema::kOther;
  }
  constexpr size_t kMaxExactDigits = 15;
  if (json.size() <= kMaxExactDigits) return InputSchema::kInteger;
  int64_t integer = 0;
  return absl::SimpleAtoi(json, &integer) ? InputSchema::kLargeInteger
                                          : InputSchema::kOther;
}

bool CanStoreValue(const KeptColumn& column, std::string_view json) {
  if (column.number_type == ColumnType::Kind::kText) return true;
  const uint8_t allowed_types =
      InputSchema::kInteger | (column.number_type == ColumnType::Kind::kDouble
                                   ? InputSchema::kFloat
                                   : InputSchema::kLargeInteger);
  return !json.empty() && (ClassifyJson(json) & ~allowed_types) == 0;
}

std::string_view FormatKeptCell(const Cell& cell, KeptForm form, Arena& arena) {
  if (IsKeptAsString(cell) && form != KeptForm::kJson) {
    const std::string_view text = cell.text.empty() ? "" : cell.text;
    return form == KeptForm::kSpreadsheetText ? EscapeFormula(text, arena)
                                              : text;
  }
  if (std::isinf(cell.number) && form != KeptForm::kJson)
    return cell.json.empty() ? FormatInfinity(cell) : cell.json;
  if (!cell.json.empty()) return FormatKeptJson(cell.json, arena);
  std::string json;
  AppendJson(cell, arena, json);
  return json == "null" ? std::string_view() : arena.Copy(json);
}

std::string_view FormatKeptJson(std::string_view json, Arena& arena) {
  if (json == "null" || json == "NaN") return {};
  const bool is_nested = json.starts_with('[') || json.starts_with('{');
  // A cheap filter, since most values need no rewriting.
  const auto may_need_rewrite = [](char c) {
    return c == '\n' || c == '\r' || c == 'N' || c == 'I';
  };
  if (is_nested ? std::ranges::any_of(json, may_need_rewrite)
                : json.ends_with("Infinity"))
    return arena.Copy(ToStrictJson(json));
  return is_nested ? arena.Copy(json) : json;
}

}  // namespace solvemill
