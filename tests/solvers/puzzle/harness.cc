#include "tests/solvers/puzzle/harness.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "batch/engine/engine.h"
#include "batch/problems/registry.h"
#include "gtest/gtest.h"
#include "solvers/puzzle/table_builder.h"
#include "tests/reference/puzzle.h"

namespace solvemill::puzzle {

Harness::Harness(bool large_tables)
    : tables_(std::make_shared<TableStore>(TableStoreOptions{
          .directory = GetTableDirectory(), .large_tables = large_tables})) {}

std::string Harness::GetTableDirectory() {
  return testing::TempDir() + "/tables";
}

Outcome Harness::Solve(const Instance& instance, SolveOptions options,
                       const PuzzleOptions& puzzle_options) {
  options.bindings.GetMutable<PuzzleOptions>() = puzzle_options;
  batch_.Reset(1, 0);
  new (batch_.AddInstance(GetProblems().front().schema, 0)) Instance(instance);
  const absl::Status status = Engine(options, tables_).Solve(batch_);
  EXPECT_TRUE(status.ok()) << status;
  return status.ok() ? batch_.outcome(0) : Outcome();
}

int64_t Harness::SolveAndVerify(const Instance& instance) {
  const Outcome answer_only = Solve(instance);
  EXPECT_TRUE(answer_only.has_answer()) << answer_only.error;
  EXPECT_FALSE(answer_only.solution.has_value());
  const Outcome with_solution = Solve(instance, {.solutions = true});
  EXPECT_EQ(with_solution.answer, answer_only.answer);
  EXPECT_EQ(with_solution.solution.has_value(), answer_only.answer >= 0);
  if (with_solution.solution) {
    EXPECT_EQ(std::ssize(*with_solution.solution), answer_only.answer);
    EXPECT_TRUE(reference::ReplayPuzzle(instance, *with_solution.solution));
  }
  return answer_only.answer;
}

void Harness::CompareWithBfs(const Tiles& goal, int width, int max_moves,
                             int sample_count) {
  SCOPED_TRACE(testing::PrintToString(std::pair(goal, width)));
  const auto levels = reference::ListBoardsByDistance(goal, width, max_moves);
  for (int distance = 0; distance < std::ssize(levels); ++distance) {
    const size_t stride = levels[distance].size() / sample_count + 1;
    for (size_t i = 0; i < levels[distance].size(); i += stride) {
      Tiles tiles = levels[distance][i];
      ASSERT_EQ(SolveAndVerify({tiles, width, goal}), distance);
      std::iter_swap(std::ranges::find(tiles, 1), std::ranges::find(tiles, 2));
      ASSERT_EQ(SolveAndVerify({tiles, width, goal}), -1);
    }
  }
}

void Harness::CheckNeighborDistances(Shape shape, int sample_count) {
  std::mt19937_64 random(shape.cell_count());
  for (int i = 0; i < sample_count; ++i) {
    const Tiles tiles = reference::MakeRandomSolvableTiles(shape, random);
    const auto levels =
        reference::ListBoardsByDistance(tiles, shape.column_count, 1);
    const int64_t distance = SolveAndVerify({tiles, shape.column_count});
    int64_t min_distance = INT64_MAX;
    for (const Tiles& neighbor : levels[1]) {
      min_distance =
          std::min(min_distance, Solve({neighbor, shape.column_count}).answer);
    }
    ASSERT_EQ(distance, min_distance + 1) << testing::PrintToString(tiles);
  }
}

SearchResult Harness::SearchFifteen(const Tiles& tiles,
                                    const SearchLimits& limits) {
  const Board board = {kLargeTable.goal, {tiles.begin(), tiles.end()}};
  return Search(
      board, PatternTree(**tables_->GetSearchTables(board.goal, false), board),
      limits);
}

void Harness::CompareTablesWithIdaStar(Goal goal, int move_count,
                                       int sample_count,
                                       std::mt19937_64& random) {
  SCOPED_TRACE(goal.shape.ToString());
  const SearchTables& tables = **tables_->GetSearchTables(goal, false);
  const Board solved = Board::MakeSolved(goal);
  const Tiles goal_tiles(solved.tiles.begin(), solved.tiles.end());
  for (int i = 0; i < sample_count; ++i) {
    const Tiles tiles =
        ScrambleTiles(goal_tiles, goal.shape, move_count - i, random);
    const Board board = {goal, {tiles.begin(), tiles.end()}};
    const Instance instance = {tiles, goal.shape.column_count, goal_tiles};
    const Moves found = *Search(board, PatternTree(tables, board)).moves;
    EXPECT_EQ(std::ssize(found), reference::SolvePuzzleByIdaStar(instance));
    EXPECT_TRUE(reference::ReplayPuzzle(
        instance, FormatMoves(found, {goal.shape, goal.blank}, Mover::kBlank)));
  }
}

Tiles MakeRandomGoal(int cell_count, int blank, std::mt19937_64& random) {
  Tiles goal = reference::MakeRandomTiles(cell_count, random);
  std::swap(*std::ranges::find(goal, 0), goal[blank]);
  return goal;
}

Tiles ScrambleTiles(Tiles tiles, Shape shape, int move_count,
                    std::mt19937_64& random) {
  int blank = std::ranges::find(tiles, 0) - tiles.begin();
  for (int previous = blank; move_count > 0;) {
    const Move move = kMoves[random() % kMoves.size()];
    if (!shape.CanMove(blank, move) ||
        blank + shape.GetOffset(move) == previous)
      continue;
    previous = std::exchange(blank, blank + shape.GetOffset(move));
    std::swap(tiles[previous], tiles[blank]);
    --move_count;
  }
  return tiles;
}

void WriteLegacyTable(TableId id, uint32_t expected_crc) {
  const TableFile legacy = *TableFile::GetLegacy(id);
  std::vector<uint8_t> entries(legacy.CountEntryBytes(legacy.GetPatterns()));
  std::span<uint8_t> remaining = entries;
  for (const Pattern& pattern : legacy.GetPatterns()) {
    ASSERT_TRUE(BuildDistances(pattern, remaining.first(pattern.entry_count()),
                               [](double) {})
                    .ok());
    remaining = remaining.subspan(pattern.entry_count());
  }
  const std::string_view bytes(reinterpret_cast<const char*>(entries.data()),
                               entries.size());
  const TableHeader header = *TableHeader::Create(legacy, bytes);
  EXPECT_EQ(header.entries.crc, expected_crc);
  EXPECT_EQ(header.fingerprint, id.large ? 0x7f00'00ff : 0x7000'0ccc'0333);
  std::filesystem::create_directories(Harness::GetTableDirectory());
  std::ofstream(TableDirectory({.directory = Harness::GetTableDirectory()})
                    .GetPath(legacy))
      << header.Encode() << bytes;
}

}  // namespace solvemill::puzzle
