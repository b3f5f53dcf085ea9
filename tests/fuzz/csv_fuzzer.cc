// Fuzzes the CSV reader with raw bytes and generated tables.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "batch/formats/csv/format.h"
#include "tests/fuzz/irregular_table.h"
#include "tests/fuzz/reading.h"
#include "tests/fuzz/require.h"

namespace solvemill {
namespace {

std::string FormatCsv(const IrregularTable& table, ChoiceSource& choices) {
  const std::string_view delimiter = choices.PickString({",", ";", "\t"});
  const std::string_view line_end = choices.PickString({"\n", "\r\n"});
  std::string text(
      choices.PickString({"", "", "\xEF\xBB\xBF", "\"Title\nstart\"\n"}));
  const auto add_cell = [&](std::string_view cell) {
    const bool is_quoted =
        cell.find_first_of(",\"\n") != std::string_view::npos ||
        choices.PickOneIn(8);
    const std::string_view quote = is_quoted ? "\"" : "";
    absl::StrAppend(&text, delimiter, quote,
                    absl::StrReplaceAll(cell, {{"\"", "\"\""}}), quote);
  };
  // The `line` column keeps each row non-empty: the reader skips empty rows.
  text += "line";
  add_cell("id");
  for (const IrregularTable::Field& field : table.fields)
    add_cell(table.GetColumnName(field));
  add_cell("note");
  for (const IrregularTable::Row& row : table.rows) {
    absl::StrAppend(&text, line_end, choices.PickOneIn(16) ? line_end : "",
                    "7");
    add_cell(row.id);
    for (const IrregularTable::Field& field : table.fields)
      add_cell(FormatValue(field, row.flat, choices));
    add_cell(choices.PickString({"", "a", "3\" wide", "two\nlines", "\xFF"}));
  }
  return absl::StrCat(text, choices.PickOneIn(2) ? line_end : "");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  ReadAtTwoBlockSizes(bytes, csv::kCsv, RecordKind::kInstances);
  ReadAtTwoBlockSizes(bytes, csv::kCsv, RecordKind::kAnswers);

  ChoiceSource choices(bytes);
  const IrregularTable table =
      IrregularTable::Generate(choices, /*allow_nested=*/false);
  const std::string text = FormatCsv(table, choices);
  table.RequireResults(*OpenInstances(text, csv::kCsv));
  return 0;
}

}  // namespace solvemill
