#include "tests/fuzz/irregular_table.h"

#include <cstdlib>
#include <numeric>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/checksum.h"
#include "batch/engine/engine.h"
#include "tests/fuzz/require.h"
#include "tests/reference/hide_and_seek.h"
#include "tests/reference/puzzle.h"
#include "tests/reference/sharks.h"

namespace solvemill {
namespace {

using Values = IrregularTable::Values;

constexpr IrregularTable::Field kFields[] = {
    {"puzzle", "tiles", true},
    {"puzzle", "width", false},
    {"puzzle", "goal", true},
    {"hide_and_seek", "start", false},
    {"hide_and_seek", "target", false},
    {"sharks", "size", false},
    {"sharks", "scent_duration", false},
    {"sharks", "grid", true},
    {"sharks", "facing", true},
    {"sharks", "priorities", true},
};

struct SolvedInstance {
  Values values;
  int64_t answer;
};

std::vector<int32_t> MakePermutation(int32_t first, size_t count,
                                     ChoiceSource& choices) {
  std::vector<int32_t> values(count);
  std::ranges::iota(values, first);
  for (size_t i = 1; i < count; ++i)
    std::swap(values[i], values[choices.PickIndex(i + 1)]);
  return values;
}

std::vector<int64_t> ToInt64(const std::vector<int32_t>& values) {
  return {values.begin(), values.end()};
}

SolvedInstance GeneratePuzzle(ChoiceSource& choices) {
  const int32_t width = choices.PickOneIn(12) ? 3 : 0;
  const size_t cell_count = width == 0 ? 4 : 6;
  const std::vector tiles = MakePermutation(0, cell_count, choices);
  const std::vector goal =
      MakePermutation(0, choices.PickOneIn(3) ? cell_count : 0, choices);
  SolvedInstance instance{{{"tiles", ToInt64(tiles)}},
                          reference::SolvePuzzleByBfs({tiles, width, goal})};
  if (width != 0) instance.values["width"] = {width};
  if (!goal.empty()) instance.values["goal"] = ToInt64(goal);
  return instance;
}

SolvedInstance GenerateHideAndSeek(ChoiceSource& choices) {
  const int64_t start = choices.PickIndex(40);
  const int64_t target = choices.PickIndex(200);
  return {{{"start", {start}}, {"target", {target}}},
          reference::SolveHideAndSeekByHalving(start, target)};
}

SolvedInstance GenerateSharks(ChoiceSource& choices) {
  const auto scent_duration = static_cast<int32_t>(1 + choices.PickIndex(2));
  const std::vector<int32_t> grid = {1, 0, 0, 2};
  std::vector facing = MakePermutation(1, 4, choices);
  facing.resize(2);
  std::vector<int32_t> priorities;
  for (int order = 0; order < 8; ++order) {
    const std::vector directions = MakePermutation(1, 4, choices);
    priorities.insert(priorities.end(), directions.begin(), directions.end());
  }
  return {
      {{"size", {2}},
       {"scent_duration", {scent_duration}},
       {"grid", ToInt64(grid)},
       {"facing", ToInt64(facing)},
       {"priorities", ToInt64(priorities)}},
      reference::SharkSimulator({2, scent_duration, grid, facing, priorities})
          .Solve()};
}

SolvedInstance GenerateInstance(std::string_view problem,
                                ChoiceSource& choices) {
  return problem == "puzzle"   ? GeneratePuzzle(choices)
         : problem == "sharks" ? GenerateSharks(choices)
                               : GenerateHideAndSeek(choices);
}

IrregularTable::Row GenerateRow(const IrregularTable& table,
                                ChoiceSource& choices) {
  const auto pick_problem = [&] {
    return table.fields[choices.PickIndex(table.fields.size())].problem;
  };
  IrregularTable::Row row;
  // Some writers encode a missing struct as a struct without values.
  if (table.has_nested && choices.PickOneIn(4)) row.nested[pick_problem()];
  if (choices.PickOneIn(8)) return row;

  const bool is_nested =
      table.has_nested && (!table.has_flat || choices.PickOneIn(2));
  const std::string_view problem = pick_problem();
  Values& values = is_nested ? row.nested[problem] : row.flat;
  SolvedInstance instance = GenerateInstance(problem, choices);
  values = std::move(instance.values);
  row.answer = instance.answer;
  if (choices.PickOneIn(12)) {
    values.begin()->second.front() = -7;
    row.answer.reset();
  }
  if (const std::string_view second_problem = pick_problem();
      second_problem != problem && choices.PickOneIn(8)) {
    (is_nested ? row.nested[second_problem] : row.flat)
        .merge(GenerateInstance(second_problem, choices).values);
    row.answer.reset();
  }
  // In a row with a nested problem, flat fields are user data and are ignored.
  if (is_nested && table.has_flat && choices.PickOneIn(4)) {
    const std::string_view ignored_problem = pick_problem();
    row.flat = GenerateInstance(ignored_problem, choices).values;
    // A field that the nested problem lacks would be ambiguous.
    if (const auto nested = row.nested.find(ignored_problem);
        nested != row.nested.end())
      std::erase_if(row.flat, [&](const auto& entry) {
        return !nested->second.contains(entry.first);
      });
  }
  return row;
}

std::string FormatInteger(int64_t number, ChoiceSource& choices) {
  return absl::StrCat(number >= 0 ? choices.PickString({"", "", "+", " "}) : "",
                      number,
                      choices.PickString({"", "", "", ".0", "e0", ".00e+00"}));
}

}  // namespace

ChoiceSource::ChoiceSource(std::string_view bytes)
    : bytes_(bytes), random_(Checksum::Compute(bytes).crc) {}

size_t ChoiceSource::PickIndex(size_t count) {
  // The first choices also come from the seeded generator, so that each prefix
  // of an input yields a different kind of table.
  constexpr int kSeededChoiceCount = 8;
  if (++choice_count_ <= kSeededChoiceCount || bytes_.empty())
    return random_() % count;
  const auto byte = static_cast<uint8_t>(bytes_.front());
  bytes_.remove_prefix(1);
  return byte % count;
}

IrregularTable IrregularTable::Generate(ChoiceSource& choices,
                                        bool allow_nested) {
  IrregularTable table;
  const size_t problem_mask = 1 + choices.PickIndex(7);
  for (const IrregularTable::Field& field : kFields) {
    const int bit = field.problem == "puzzle"   ? 1
                    : field.problem == "sharks" ? 2
                                                : 4;
    if ((problem_mask & bit) != 0) table.fields.push_back(field);
  }
  table.has_nested = allow_nested && !choices.PickOneIn(3);
  table.has_flat = !table.has_nested || choices.PickOneIn(2);
  table.has_uppercase_names = choices.PickOneIn(3);
  table.name_padding = choices.PickString({"", "", " "});
  const size_t row_count = choices.PickOneIn(4)
                               ? kBatchRows - 2 + choices.PickIndex(5)
                               : 1 + choices.PickIndex(12);
  while (table.rows.size() < row_count) {
    table.rows.push_back(GenerateRow(table, choices));
    if (!choices.PickOneIn(4))
      table.rows.back().id =
          choices.PickOneIn(4) ? std::string(choices.PickString({"NaN", "[]"}))
                               : absl::StrCat("r", table.rows.size());
  }
  return table;
}

void IrregularTable::RequireResults(Source& source) const {
  static const Engine* const engine = [] {
    const char* const directory = std::getenv("TEST_TMPDIR");
    return new Engine(
        {.tables = {.directory = directory != nullptr ? directory : ""}});
  }();
  BatchReader reader(source);
  size_t row_count = 0;
  while (true) {
    const absl::StatusOr<Batch*> next = reader.Next();
    Require(next.ok(), "BatchReader::Next succeeds");
    if (*next == nullptr) break;
    Batch& batch = **next;
    Require(engine->Solve(batch, {}).ok(), "Engine::Solve succeeds");
    Require(row_count + batch.size() <= rows.size(),
            "the source has no extra rows");
    for (size_t i = 0; i < batch.size(); ++i) {
      const Row& row = rows[row_count++];
      const std::string message =
          absl::StrCat("row ", row_count, " has the expected id and result; ",
                       batch.errors[i]);
      Require(batch.ids[i] == row.id, message.c_str());
      Require(row.answer
                  ? HasAnswer(batch.status(i)) && batch.answer(i) == row.answer
                  : batch.status(i) == ResultStatus::kInvalid,
              message.c_str());
    }
  }
  Require(row_count == rows.size(), "the source has no missing rows");
}

std::string IrregularTable::GetColumnName(const Field& field) const {
  return absl::StrCat(
      name_padding,
      has_uppercase_names ? absl::AsciiStrToUpper(field.name) : field.name,
      name_padding);
}

std::string FormatValue(const IrregularTable::Field& field,
                        const Values& values, ChoiceSource& choices) {
  const auto found = values.find(field.name);
  if (found == values.end())
    return std::string(choices.PickString({"", " ", "NaN", "[ ]"}));
  if (!field.is_list) return FormatInteger(found->second.front(), choices);
  const bool is_board = field.name == "tiles" || field.name == "goal";
  std::vector<std::string> tokens;
  for (const int64_t value : found->second)
    tokens.push_back(is_board && value == 0
                         ? std::string(choices.PickString({"0", "x", "_"}))
                         : absl::StrCat(value));
  if (is_board && found->second.front() >= 0 && choices.PickOneIn(3))
    return absl::StrJoin(tokens, "");
  const std::string_view brackets =
      choices.PickString({"  ", "[]", "()", "{}"});
  return brackets[0] +
         absl::StrJoin(tokens, choices.PickString({" ", ",", ", "})) +
         brackets[1];
}

}  // namespace solvemill
