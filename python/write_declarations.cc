// Prints solvemill/_declared.py, which gives Python the engine's options and
// its columns.

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "api/engine.h"
#include "batch/core/schema.h"
#include "batch/jobs/check/verdict_columns.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

std::string GetPythonType(const Option& option) {
  switch (option.type) {
    case Option::Type::kFlag:
      return "bool";
    case Option::Type::kInteger:
      return "int | None";
    case Option::Type::kSeconds:
      return "float | None";
    case Option::Type::kChoice:
      return absl::StrCat("Literal[\"", absl::StrJoin(option.choices, "\", \""),
                          "\"] | None");
    case Option::Type::kPath:
      return "str | os.PathLike[str] | None";
    case Option::Type::kText:
      break;
  }
  return "object";
}

std::string GetKeyword(const Option& option) {
  return absl::StrReplaceAll(option.label.name, {{"-", "_"}});
}

// Prints the TypedDict `name`, and the dict `kinds_name` of its members' kinds.
void PrintOptions(std::string_view name, std::string_view kinds_name,
                  const Options& options) {
  constexpr std::string_view kKinds[] = {"flag",   "integer", "seconds",
                                         "choice", "path",    "text"};
  std::string help;
  std::string members;
  std::string kinds;
  for (const Option& option : options) {
    const std::string keyword = GetKeyword(option);
    absl::StrAppend(&help, "    ", keyword, ": ", option.label.help, ".\n");
    absl::StrAppend(&members, "    ", keyword, ": ", GetPythonType(option),
                    "\n");
    absl::StrAppend(&kinds, "    \"", keyword, "\": \"",
                    option.is_repeatable
                        ? "pairs"
                        : kKinds[std::to_underlying(option.type)],
                    "\",\n");
  }
  absl::PrintF(
      "\nclass %s(TypedDict, total=False):\n    \"\"\"The command line's "
      "flags.\n\n%s    \"\"\"\n\n%s\n\n%s = {\n%s}\n\n",
      name, help, members, kinds_name, kinds);
}

// Prints the list separators of the options that do not use commas.
void PrintSeparators(const Options& options) {
  std::string separators;
  for (const Option& option : options) {
    if (option.separator != ",")
      absl::StrAppendFormat(&separators, R"("%s": "%s", )", GetKeyword(option),
                            option.separator);
  }
  absl::PrintF("SEPARATORS = {%s}\n", separators);
}

// Prints each column with the keywords that enable it, if it is optional.
void PrintColumns(std::string_view name, const auto& columns) {
  constexpr std::string_view kTypes[] = {"int64", "string", "float64"};
  absl::PrintF("%s = [\n", name);
  for (const auto& column : columns) {
    std::string keywords = absl::StrReplaceAll(column.flag_name, {{"-", "_"}});
    if constexpr (requires { column.also_with_search_stats; }) {
      if (column.also_with_search_stats) keywords += " search_stats";
    }
    absl::PrintF("    (pa.field(\"%s\", pa.%s()), \"%s\"),\n", column.name,
                 kTypes[std::to_underlying(column.type)], keywords);
  }
  absl::PrintF("]\n");
}

void PrintProblems() {
  absl::PrintF("PROBLEM_TYPES = {\n");
  for (const Problem& problem : GetProblems()) {
    absl::PrintF("    \"%s\": pa.struct([", problem.schema.field.name);
    for (const Field& field : problem.schema.fields) {
      absl::PrintF(R"(("%s", %s), )", field.name,
                   field.type == FieldType::kIntList ? "pa.list_(pa.int32())"
                   : field.type == FieldType::kInt32 ? "pa.int32()"
                                                     : "pa.int64()");
    }
    absl::PrintF("]),\n");
  }
  absl::PrintF("}\n");
}

void PrintModule() {
  absl::PrintF(R"("""Generated from the engine's declarations."""

import os
from typing import Literal, TypedDict

import pyarrow as pa

)");
  api::EngineSettings settings;
  const Options solve_options = api::DeclareOptions(settings);
  const auto select_options =
      [&](std::initializer_list<std::string_view> names) {
        Options subset = solve_options;
        std::erase_if(subset, [&](const Option& option) {
          return !std::ranges::contains(names, option.label.name);
        });
        return subset;
      };
  GenerateOptions generate_options;
  api::CheckSettings check_settings;
  PrintOptions("Options", "SOLVE_KINDS", solve_options);
  PrintOptions(
      "DistanceOptions", "DISTANCE_KINDS",
      JoinOptions(
          {select_options({"blank", "moves", "max-nodes", "timeout",
                           "checkpoints", "threads", "tables", "large-tables"}),
           {api::MakeGivenUpOption(settings.given_up_distance)}}));
  PrintOptions("GenerateOptions", "GENERATE_KINDS",
               JoinOptions({api::DeclareAllOptions(generate_options),
                            select_options({"column", "threads", "tables",
                                            "large-tables"})}));
  PrintOptions(
      "CheckOptions", "CHECK_KINDS",
      JoinOptions({api::DeclareOptions(check_settings),
                   select_options({"problem", "board", "column", "threads",
                                   "tables", "large-tables"})}));
  PrintSeparators(
      JoinOptions({solve_options, api::DeclareAllOptions(generate_options)}));
  PrintColumns("RESULT_COLUMNS", kResultColumns);
  PrintColumns("VERDICT_COLUMNS",
               GetVerdictColumns(/*bounds=*/true, /*details=*/true));
  PrintProblems();
}

}  // namespace
}  // namespace solvemill

int main() { solvemill::PrintModule(); }
