#include "batch/formats/rows/ambiguity.h"

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/text.h"
#include "batch/problems/registry.h"
#include "batch/text/grid.h"
#include "re2/re2.h"

namespace solvemill {
namespace {

// Whether the last word of `name` is one of `words`.
bool EndsWithWord(std::string_view name,
                  std::initializer_list<std::string_view> words) {
  name = absl::StripAsciiWhitespace(name);
  return std::ranges::any_of(words, [name](std::string_view word) {
    if (!absl::EndsWithIgnoreCase(name, word)) return false;
    const size_t start = name.size() - word.size();
    return start == 0 || !absl::ascii_isalpha(name[start - 1]) ||
           (absl::ascii_isupper(name[start]) &&
            absl::ascii_islower(name[start - 1]));
  });
}

bool IsHeightName(std::string_view name) {
  return EndsWithWord(name, {"rows", "height", "nrows"});
}

// Parses text such as 2x8, or a pair of numbers under a name such as shape.
std::optional<std::pair<int64_t, int64_t>> ParseShape(const NamedCell& column,
                                                      Arena& arena) {
  const Cell& cell = column.cell;
  if (cell.type == Cell::Type::kText && cell.text.size() <= 7 &&
      cell.text.contains('x')) {
    const auto dimensions = ParseIntegerPair(cell.text, "x", 2, 100);
    return dimensions.ok() ? std::optional(*dimensions) : std::nullopt;
  }
  if (!EndsWithWord(column.name, {"shape"})) return std::nullopt;
  const absl::StatusOr<Grid> pair = ToGrid(cell, FieldRole::kOther, arena);
  if (!pair.ok() || pair->values.size() != 2) return std::nullopt;
  return std::pair(pair->values[0], pair->values[1]);
}

// Returns the sorted tiles of the board in `cell`, or none if it holds no
// board. A run of eight digits may have lost its leading 0.
std::vector<int32_t> ReadSortedTiles(Cell cell, Arena& arena) {
  // pandas saves an integer column that has a null as floats.
  if (cell.type == Cell::Type::kInteger || cell.type == Cell::Type::kFloat ||
      cell.type == Cell::Type::kDecimal || cell.text.ends_with(".0"))
    cell = {.type = Cell::Type::kText,
            .text = arena.Copy(absl::StrCat(ToInteger(cell).value_or(0)))};
  // Testing the first letter avoids formatting an error message for most prose.
  if (cell.type != Cell::Type::kList &&
      (cell.type != Cell::Type::kText || cell.text.empty() ||
       (absl::ascii_isalpha(cell.text[0]) &&
        !IsBlankTile(cell.text.substr(0, 1)))))
    return {};
  const absl::StatusOr<Grid> grid = ToGrid(cell, FieldRole::kBoard, arena);
  if (!grid.ok() || grid->values.size() < kMinBoardCells) return {};
  std::vector<int32_t> tiles(grid->values.begin(), grid->values.end());
  if (cell.text.size() == 8 && tiles.size() == 8 &&
      !std::ranges::contains(tiles, 0))
    tiles.push_back(0);
  std::ranges::sort(tiles);
  // One tile is the blank, which --blank may give any number.
  const auto is_in_range = [&](int32_t tile) {
    return tile >= 1 && tile < std::ssize(tiles);
  };
  const bool is_board =
      std::ranges::adjacent_find(tiles) == tiles.end() &&
      std::ranges::count_if(tiles, is_in_range) + 1 == std::ssize(tiles);
  return is_board ? tiles : std::vector<int32_t>();
}

std::string FormatGoalHint(const ReadOptions& options, std::string_view name) {
  return absl::StrCat(
      "the column ", QuoteText(name),
      " holds a board of the same tiles, but is not read; if it is the goal, "
      "give ",
      options.FormatColumnFlag("goal", name), ", and for the default goal, ",
      options.FormatFlags({{"goal", "blank-last"}}));
}

std::string FindPossibleGoal(const ReadOptions& options,
                             const NamedCell& candidate, IntList tiles,
                             Arena& arena) {
  // --keep gives these names to columns that were known not to be goals.
  if (options.IsGoalSpecified() || tiles.empty() ||
      candidate.name == absl::StrCat(kInputPrefix, "goal") ||
      candidate.name == absl::StrCat(kInputPrefix, "tiles") ||
      ReadSortedTiles(candidate.cell, arena).size() != tiles.size())
    return "";
  return FormatGoalHint(options, candidate.name);
}

std::string FindPossibleShape(const ReadOptions& options,
                              const NamedCell& candidate, int64_t cell_count,
                              Arena& arena) {
  if (options.IsShapeSpecified()) return "";
  const bool is_width = IsWidthName(candidate.name);
  auto shape = ParseShape(candidate, arena);
  if (!shape && (is_width || IsHeightName(candidate.name))) {
    const int64_t side = ToInteger(candidate.cell).value_or(0);
    if (side < 2 || side > cell_count / 2) return "";
    shape = is_width ? std::pair(cell_count / side, side)
                     : std::pair(side, cell_count / side);
  }
  if (!shape || shape->first == shape->second ||
      shape->first * shape->second != cell_count)
    return "";
  const std::string size = absl::StrCat(shape->first, "x", shape->second);
  return absl::StrCat(
      "the column ", QuoteText(candidate.name), " suggests a ", size,
      " board, but is not read; if that is the shape, give ",
      is_width ? options.FormatColumnFlag("width", candidate.name)
               : options.FormatFlags({{"board", size}}),
      ", and for square boards, ",
      options.FormatColumnFlag("width", ColumnMapping::kNone));
}

}  // namespace

bool IsKeyName(std::string_view name) {
  static constexpr LazyRE2 kUnnamed = {
      R"(|column\d+|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+)"};
  return EndsWithWord(name, {"id", "idx", "index", "name", "uuid", "guid",
                             "uid", "qid"}) ||
         NormalizeName(name) == "key" || RE2::FullMatch(name, *kUnnamed);
}

bool IsWidthName(std::string_view name) {
  return EndsWithWord(name, {"width", "cols", "columns", "ncols"});
}

bool MayBeGoalOrShape(const ReadOptions& options, const NamedCell& column,
                      Arena& arena) {
  bool is_possible =
      (!options.IsShapeSpecified() &&
       (IsWidthName(column.name) || IsHeightName(column.name) ||
        ParseShape(column, arena))) ||
      (!options.IsGoalSpecified() &&
       (IsAbsent(column.cell) || !ReadSortedTiles(column.cell, arena).empty()));
  if (column.cell.type == Cell::Type::kStruct) {
    column.cell.ForEach(arena, [&](std::string_view name, const Cell& member) {
      is_possible =
          is_possible || MayBeGoalOrShape(options, {name, member}, arena);
    });
  }
  return is_possible;
}

std::string FindAmbiguity(const InputPlan& plan, const NamedCell& candidate,
                          const Schema& schema, const void* instance,
                          Arena& arena) {
  const ReadOptions& options = plan.options();
  std::string reason;
  if (IsAbsent(candidate.cell)) return reason;
  if (candidate.cell.type == Cell::Type::kStruct) {
    candidate.cell.ForEach(arena, [&](std::string_view name,
                                      const Cell& member) {
      const std::string path = absl::StrCat(candidate.name, ".", name);
      if (reason.empty() && !plan.ReadsColumn(path))
        reason = FindAmbiguity(plan, {path, member}, schema, instance, arena);
    });
    return reason;
  }
  const Field* const board = schema.FindFieldByRole(FieldRole::kBoard);
  for (const Field& field : schema.fields) {
    if (!reason.empty() || &field == board || field.IsSetIn(instance)) continue;
    if (field.role == FieldRole::kBoard) {
      reason = FindPossibleGoal(options, candidate,
                                board->GetValue<IntList>(instance), arena);
    } else if (field.role == FieldRole::kWidth) {
      reason = FindPossibleShape(options, candidate,
                                 std::ssize(board->GetValue<IntList>(instance)),
                                 arena);
    } else if (options.FindMapping(field.name) == nullptr &&
               MatchesField(candidate.name, field) &&
               ToInteger(candidate.cell).value_or(0) != 0) {
      reason = absl::StrCat(
          "the column ", QuoteText(candidate.name), " is not read beside ",
          schema.field.name, "; to read it, give ",
          options.FormatColumnFlag(field.name, candidate.name),
          ", and to ignore it, ",
          options.FormatColumnFlag(field.name, ColumnMapping::kNone));
    }
  }
  return reason;
}

std::string FindMisreadBoards(const InputPlan& plan, const Header& header,
                              const Header::Group* group,
                              std::span<const NamedCell> first_row,
                              Arena& arena) {
  const ReadOptions& options = plan.options();
  const Schema& puzzle = GetProblems().front().schema;
  const auto has_tiles = [&](const Header::Group& candidate) {
    return candidate.schema == &puzzle &&
           std::ranges::contains(candidate.flat, &puzzle.fields.front(),
                                 &Header::FlatColumn::field);
  };
  const bool reads_numbers = group != nullptr && group->schema != &puzzle;
  if ((group != nullptr && !group->is_flat()) ||
      header.problem != Header::kNoColumn ||
      (reads_numbers ? options.problem != kNoProblem && !options.is_exclusion
                     : std::ranges::any_of(header.groups, has_tiles) ||
                           (options.problem != kNoProblem &&
                            options.problem != puzzle.id)))
    return "";
  // Shorter runs of digits are plausible as numbers.
  constexpr size_t kMinDistinctiveCells = 6;
  std::vector<ReadOptions::Flag> flags;
  for (const auto& [name, cell] : first_row) {
    if (flags.size() < 2 && (!reads_numbers || plan.ReadsColumn(name)) &&
        ReadSortedTiles(cell, arena).size() >=
            (header.groups.empty() ? kMinBoardCells : kMinDistinctiveCells))
      flags.emplace_back(
          "column", absl::StrCat(flags.empty() ? "tiles=" : "goal=", name));
  }
  if (flags.empty()) return "";
  if (!reads_numbers)
    return "no column is named tiles; for the board in the first row, give " +
           options.FormatFlags(flags);
  const Schema& schema = *group->schema;
  if (flags.size() < schema.fields.size()) return "";
  return absl::StrCat(
      "the columns of ", schema.name, " hold two boards; for puzzles, give ",
      options.FormatFlags(flags), ", and for numbers, ",
      options.FormatFlags({{"problem", std::string(schema.name)}}));
}

std::string FindGoalRange(const InputPlan& plan, const Header::Group& group,
                          std::span<const NamedCell> first_row, Arena& arena) {
  size_t size = 0;
  for (const Header::FlatColumn& flat : group.flat) {
    if (flat.field->name == "goal") return "";
    if (flat.field->role == FieldRole::kBoard) size = flat.elements.size();
  }
  if (size == 0 || plan.options().IsGoalSpecified()) return "";
  std::vector<int64_t> run;  // The integers of the last unread columns.
  for (size_t i = 0; i < first_row.size(); ++i) {
    const absl::StatusOr<int64_t> tile = ToInteger(first_row[i].cell);
    tile.ok() && !plan.ReadsColumn(first_row[i].name) ? run.push_back(*tile)
                                                      : run.clear();
    if (run.size() < size) continue;
    const std::string text = absl::StrJoin(std::span(run).last(size), " ");
    if (!ReadSortedTiles(MakeUntypedCell(text), arena).empty())
      return FormatGoalHint(
          plan.options(),
          absl::StrCat(first_row[i + 1 - size].name, "..", first_row[i].name));
  }
  return "";
}

}  // namespace solvemill
