// Tests the tables that take seconds to build and hundreds of megabytes. Each
// test removes its tables, to limit disk usage.

#include <sys/resource.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/checksum.h"
#include "batch/tables/table_format.h"
#include "batch/tables/table_store.h"
#include "gtest/gtest.h"
#include "solvers/puzzle/table_builder.h"
#include "tests/reference/puzzle.h"
#include "tests/solvers/puzzle/harness.h"

namespace solvemill::puzzle {
namespace {

class LargeTablesTest : public testing::Test {
 protected:
  ~LargeTablesTest() override {
    std::filesystem::remove_all(Harness::GetTableDirectory());
  }

  static uint32_t ReadEntriesCrc(TableId id) {
    return TableHeader::Parse(
               TableDirectory({.directory = Harness::GetTableDirectory()})
                   .Open(id)
                   ->bytes())
        ->entries.crc;
  }
};

TEST_F(LargeTablesTest, TwelveCellTablesHoldExactDistances) {
  for (const auto& [shape, max_distance] :
       {std::pair(Shape{3, 4}, 53), std::pair(Shape{2, 6}, 80)}) {
    Harness harness;
    const DistanceTable& table =
        **harness.tables().GetDistanceTable(GetDefaultTable(shape).goal);
    const std::vector<int64_t> counts = table.CountByDistance();
    EXPECT_EQ(table.entries().size(), 239'500'800);
    EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 239'500'800);
    EXPECT_EQ(counts.size() - 1, max_distance);
    harness.CheckNeighborDistances(shape, 5000);
    harness.CheckNeighborDistances(shape.GetTranspose(), 5000);
    std::mt19937_64 random(1);
    harness.CompareWithBfs(MakeRandomGoal(12, shape.column_count + 1, random),
                           shape.column_count, 14, 20);
  }
  rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  EXPECT_LT(usage.ru_maxrss, 1 << 20);  // In KiB.
}

// Pinned, because existing files of format version 2 must stay compatible.
constexpr uint32_t kLargeCrc = 0xb6bd1fc6;
constexpr uint32_t kTwentyFourCrc = 0x8960d48f;

TEST_F(LargeTablesTest, LargeFifteenTableMatchesSmallTable) {
  ASSERT_EQ(TableDirectory({.directory = Harness::GetTableDirectory()})
                .Build(kLargeTable),
            absl::OkStatus());
  EXPECT_EQ(ReadEntriesCrc(kLargeTable), kLargeCrc);
  Harness small;
  Harness large(/*large_tables=*/true);
  std::mt19937_64 random(2);
  uint64_t expanded = 0;
  for (int i = 0; i < 100; ++i) {
    const Tiles tiles = reference::MakeRandomSolvableTiles({4, 4}, random);
    EXPECT_EQ(large.SolveAndVerify({tiles}),
              small.SearchFifteen(tiles).lower_bound);
    expanded += large.SearchFifteen(tiles).expanded;
  }
  EXPECT_EQ(expanded, 728'450);
  large.CheckNeighborDistances({4, 4}, 100);

  // Without `large_tables`, the large table is used only if `allow_large` is
  // set.
  EXPECT_EQ((*small.tables().GetSearchTables(kLargeTable.goal, true))
                ->heuristic.partition_count(),
            2);
  EXPECT_EQ((*small.tables().GetSearchTables(kLargeTable.goal, false))
                ->heuristic.partition_count(),
            4);
}

TEST_F(LargeTablesTest, ConvertsLegacyLargeTable) {
  WriteLegacyTable(kLargeTable, 0x4f726b42);
  std::vector<std::string> notices;
  const TableDirectory directory(
      {.directory = Harness::GetTableDirectory(),
       .notice = [&](std::string_view text) { notices.emplace_back(text); }});
  ASSERT_EQ(directory.OpenOrBuild(kLargeTable).status(), absl::OkStatus());
  EXPECT_TRUE(notices.at(0).starts_with("converting"));
  EXPECT_EQ(ReadEntriesCrc(kLargeTable), kLargeCrc);
  EXPECT_EQ(directory.Open(*TableFile::GetLegacy(kLargeTable)).status(),
            absl::OkStatus());
}

TEST_F(LargeTablesTest, TwentyFourTableMatchesIdaStar) {
  Harness harness;
  std::mt19937_64 random(3);
  const TableId id = GetDefaultTable({5, 5});
  harness.CompareTablesWithIdaStar(id.goal, /*move_count=*/40,
                                   /*sample_count=*/10, random);
  EXPECT_EQ(ReadEntriesCrc(id), kTwentyFourCrc);
  EXPECT_LT(GetTableFileBytes(id), 400'000'000);
  // Distance is symmetric in the board and the goal.
  const Tiles goal = reference::MakeDefaultGoal(25);
  for (int solved_count = 0; solved_count < 2;) {
    const Tiles tiles = ScrambleTiles(goal, {5, 5}, 110, random);
    if (tiles.back() != 0) continue;
    ++solved_count;
    EXPECT_EQ(harness.SolveAndVerify({.tiles = tiles}),
              harness.Solve({.tiles = goal, .goal = tiles}).answer);
  }
}

TEST_F(LargeTablesTest, GeneratedPartitionsMatchIdaStarOnExtremeShapes) {
  std::mt19937_64 random(4);
  for (const Goal goal : {Goal{{9, 2}, 17}, Goal{{6, 3}, 10}, Goal{{5, 4}, 19}})
    Harness().CompareTablesWithIdaStar(goal, /*move_count=*/40,
                                       /*sample_count=*/6, random);
}

}  // namespace
}  // namespace solvemill::puzzle
