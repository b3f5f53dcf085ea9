// Fuzzes the JSON readers with raw bytes and generated tables.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/formats/json/format.h"
#include "tests/fuzz/irregular_table.h"
#include "tests/fuzz/reading.h"
#include "tests/fuzz/require.h"

namespace solvemill {
namespace {

// Two rows in three use regular syntax, so that irregular rows occur between
// rows that match one of the decoder's cached patterns.
class JsonWriter {
 public:
  JsonWriter(const IrregularTable& table, ChoiceSource& choices)
      : table_(table), choices_(choices) {}

  std::string FormatRow(const IrregularTable::Row& row) {
    is_regular_ = !choices_.PickOneIn(3);
    std::vector<std::string> members = FormatMembers("", row.flat);
    if (!row.id.empty())
      members.push_back(absl::StrCat(R"("id":")", row.id, "\""));
    for (const auto& [problem, values] : row.nested)
      members.push_back(absl::StrCat(
          "\"", problem, "\":{",
          absl::StrJoin(FormatMembers(problem, values), ","), "}"));
    if (!is_regular_) members.emplace_back(R"("note":{"\ud83d":[NaN,1e999]})");
    return absl::StrCat("{", absl::StrJoin(members, is_regular_ ? "," : " , "),
                        "}\n");
  }

 private:
  // Formats the members of the struct for `problem`, or the flat members if
  // `problem` is empty.
  std::vector<std::string> FormatMembers(std::string_view problem,
                                         const IrregularTable::Values& values) {
    std::vector<std::string> members;
    for (const IrregularTable::Field& field : table_.fields) {
      if (problem.empty() ? !table_.has_flat : field.problem != problem)
        continue;
      const auto found = values.find(field.name);
      std::string json = "null";
      if (!is_regular_ && choices_.PickOneIn(2)) {
        json = absl::StrCat("\"", FormatValue(field, values, choices_), "\"");
      } else if (found != values.end()) {
        json = absl::StrJoin(found->second, is_regular_ ? "," : ".0, ");
        if (field.is_list) json = absl::StrCat("[", json, "]");
      } else if (!is_regular_) {
        json = choices_.PickString({"", "NaN", "[]", "[ ]"});
      }
      if (!json.empty())
        members.push_back(absl::StrCat("\"", field.name, "\":", json));
    }
    return members;
  }

  const IrregularTable& table_;
  ChoiceSource& choices_;
  bool is_regular_ = true;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const RecordKind kind :
       {RecordKind::kInstances, RecordKind::kResults, RecordKind::kAnswers}) {
    ReadAtTwoBlockSizes(text, json::kJsonl, kind);
    ReadAtTwoBlockSizes(text, json::kJson, kind);
  }

  // A generated table is much slower than the reads above, so only one input in
  // 16 gets one.
  if (size % 16 != 0) return 0;
  ChoiceSource choices(text);
  const IrregularTable table =
      IrregularTable::Generate(choices, /*allow_nested=*/true);
  JsonWriter writer(table, choices);
  std::string lines;
  for (const IrregularTable::Row& row : table.rows)
    lines += writer.FormatRow(row);
  table.RequireResults(*OpenInstances(lines, json::kJsonl));
  return 0;
}

}  // namespace solvemill
