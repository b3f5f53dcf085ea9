// Tests puzzle validation, distance tables, pattern tables and move pruning.

#include "tests/reference/puzzle.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <stop_token>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/problems/puzzle/binding.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/locate.h"
#include "solvers/puzzle/pattern.h"
#include "solvers/puzzle/search/move_pruning.h"
#include "solvers/puzzle/table_builder.h"
#include "tests/solvers/puzzle/harness.h"

namespace solvemill::puzzle {
namespace {

using ::solvemill::reference::ListBoardsByDistance;
using ::solvemill::reference::MakeDefaultGoal;
using ::testing::HasSubstr;

constexpr int kAnyDistance = 100;

class PuzzleTest : public testing::Test, protected Harness {};

TEST(PermutationRankTest, RanksFollowLexicographicOrder) {
  std::vector<uint8_t> order = {0, 1, 2, 3, 4, 5};
  int64_t rank = 0;
  do {
    PermutationRanker ranker;
    for (int index = 5; index >= 0; --index) ranker.Prepend(order[index]);
    EXPECT_EQ(ranker.rank(), rank);
    std::vector<uint8_t> unranked(6);
    Unrank(rank++, unranked);
    EXPECT_EQ(unranked, order);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(PuzzleTest, InvalidInstancesNameTheFieldAndValue) {
  const auto get_error = [&](const Tiles& tiles, int width = 0,
                             const Tiles& goal = {}) {
    const Outcome outcome = Solve({tiles, width, goal});
    EXPECT_EQ(outcome.status, ResultStatus::kInvalid);
    return std::string(outcome.error);
  };
  const Tiles classic_tiles = MakeDefaultGoal(9);
  ASSERT_EQ(Solve({classic_tiles}).answer, 0);

  EXPECT_EQ(get_error({}), "tiles is empty");
  EXPECT_EQ(get_error({1, 2, 3, 4, 5, 6, 7, 9, 0}),
            "tiles[7] is 9, outside 0..8");
  EXPECT_EQ(get_error({1, -2, 3, 0}), "tiles[1] is -2, outside 0..3");
  EXPECT_EQ(get_error({1, 2, 3, 4, 2, 6, 7, 8, 0}),
            "tiles[4] is 2, which repeats tiles[1]");
  EXPECT_THAT(get_error(classic_tiles, -3), HasSubstr("width is -3"));
  EXPECT_THAT(get_error(classic_tiles, 2),
              HasSubstr("9 values, which do not fill rows of width 2"));
  EXPECT_THAT(get_error(classic_tiles, INT32_MAX),
              HasSubstr("width 2147483647"));
  EXPECT_THAT(get_error(MakeDefaultGoal(6)),
              HasSubstr("6 values, which make no square"));
  EXPECT_EQ(get_error(classic_tiles, 0, {1, 2, 3, 0}),
            "goal has 4 values, but tiles has 9");
  EXPECT_EQ(get_error({1, 2, 3, 0}, 0, {1, 1, 3, 0}),
            "goal[1] is 1, which repeats goal[0]");

  for (const Shape shape :
       {Shape{1, 1}, {1, 9}, {9, 1}, {2, 101}, {101, 101}}) {
    EXPECT_THAT(
        get_error(MakeDefaultGoal(shape.cell_count()), shape.column_count),
        HasSubstr(shape.ToString() +
                  " board; supported are sides from 2 to 100"));
  }
}

TEST_F(PuzzleTest, All3x3BoardsMatchBfs) {
  const auto levels = ListBoardsByDistance(MakeDefaultGoal(9), 3, kAnyDistance);
  ASSERT_EQ(levels.size(), 32);
  int solvable_count = 0;
  for (int distance = 0; distance < std::ssize(levels); ++distance) {
    for (Tiles tiles : levels[distance]) {
      ASSERT_EQ(SolveAndVerify({tiles}), distance);
      // One swap pairs each solvable board with an unsolvable one.
      std::iter_swap(std::ranges::find(tiles, 1), std::ranges::find(tiles, 2));
      ASSERT_EQ(SolveAndVerify({tiles}), -1);
      ++solvable_count;
    }
  }
  EXPECT_EQ(solvable_count, 181'440);
}

// Replaces up to two elements of `tiles`, often with out-of-range values that
// truncation to fewer bits would turn into valid tiles.
void CorruptTiles(Tiles& tiles, std::mt19937_64& random) {
  const Tiles offsets = {0,   0,    0,       0,       16,
                         256, -256, 1 << 15, 1 << 16, INT32_MIN};
  for (int change_count = random() % 5; change_count > 2 && !tiles.empty();
       --change_count) {
    const int32_t value =
        random() % (tiles.size() + 1) + offsets[random() % offsets.size()];
    tiles[random() % tiles.size()] = value;
  }
}

void ExpectLocated(const Instance& instance, const Orientation* orientation,
                   int32_t entry) {
  SCOPED_TRACE(testing::PrintToString(
      std::tie(instance.tiles, instance.width, instance.goal)));
  const absl::StatusOr<Shape> shape = Validate(instance);
  ASSERT_EQ(entry != Locations::kNone, shape.ok() && HasDistanceTable(*shape));
  if (entry == Locations::kNone) return;
  const Board board = Standardize(instance, GetSymmetry(instance, *shape));
  ASSERT_EQ(GetAllTables()[orientation->table].goal, board.goal);
  const int64_t state = board.FindBlank() * Factorial(shape->cell_count() - 1) +
                        RankTiles(board.tiles);
  ASSERT_EQ(entry, !board.IsSolvable()                ? Locations::kUnsolvable
                   : Pattern::ShouldPairRanks(*shape) ? state / 2
                                                      : state);
}

TEST(LocateTest, EveryVectorTargetMatchesScalarCode) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    std::mt19937_64 random(2);
    const std::vector<Shape> shapes = ListShapes(16);
    for (int round = 0; round < 150; ++round) {
      std::vector<Tiles> boards(1 + random() % kMaxLocateBatch);
      std::vector<Tiles> goals(boards.size());
      std::vector<Instance> instances;
      Shape shape;
      for (size_t i = 0; i < boards.size(); ++i) {
        // Runs of boards share a shape and a goal.
        if (i == 0 || random() % 8 == 0) {
          shape = shapes[random() % shapes.size()];
          if (random() % 2 == 0) shape = shape.GetTranspose();
          if (random() % 3 != 0)
            goals[i] = reference::MakeRandomTiles(shape.cell_count(), random);
          CorruptTiles(goals[i], random);
        } else {
          goals[i] = goals[i - 1];
        }
        boards[i] = reference::MakeRandomTiles(shape.cell_count(), random);
        CorruptTiles(boards[i], random);
        instances.push_back(
            {boards[i], random() % 8 == 0 ? 0 : shape.column_count, goals[i]});
      }
      Locations locations;
      LocateBoards(instances, locations);
      size_t i = 0;
      for (const Locations::Run& run : locations.runs()) {
        ASSERT_EQ(run.begin, i);
        for (; i < run.end; ++i)
          ASSERT_NO_FATAL_FAILURE(ExpectLocated(instances[i], run.orientation,
                                                locations.entries[i]));
      }
      ASSERT_EQ(i, instances.size());
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_F(PuzzleTest, AnyGoalOnAnySmallShapeMatchesBfs) {
  std::mt19937_64 random(3);
  for (const Shape listed_shape : ListShapes(10)) {
    const int max_moves = listed_shape.cell_count() < 9 ? kAnyDistance : 16;
    for (const Shape shape : {listed_shape, listed_shape.GetTranspose()}) {
      for (int blank = 0; blank < shape.cell_count(); ++blank) {
        CompareWithBfs(MakeRandomGoal(shape.cell_count(), blank, random),
                       shape.column_count, max_moves, 10);
      }
    }
  }
}

TEST_F(PuzzleTest, SpiralGoalMatchesBfs) {
  const Tiles goal = {1, 2, 3, 8, 0, 4, 7, 6, 5};
  for (const Tiles& tiles : {Tiles{2, 8, 3, 1, 6, 4, 7, 0, 5},
                             {5, 6, 7, 4, 0, 8, 3, 2, 1},
                             MakeDefaultGoal(9)}) {
    const Instance instance = {.tiles = tiles, .goal = goal};
    EXPECT_EQ(SolveAndVerify(instance), reference::SolvePuzzleByBfs(instance));
  }
}

TEST_F(PuzzleTest, TenCellTableHoldsEachSolvableBoardOnce) {
  const DistanceTable& table =
      **tables().GetDistanceTable(GetDefaultTable({2, 5}).goal);
  const std::vector<int64_t> counts = table.CountByDistance();
  EXPECT_EQ(std::ssize(table.entries()), Factorial(10) / 2);
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), Factorial(10) / 2);
  EXPECT_EQ(counts.size() - 1, 55);
  CheckNeighborDistances({2, 5}, 2000);
  CheckNeighborDistances({5, 2}, 2000);
}

TEST_F(PuzzleTest, UnrankBoardInvertsEntryIndex) {
  for (const Shape shape : {Shape{2, 3}, {3, 2}, {3, 3}, {2, 5}, {5, 2}}) {
    const DistanceTable& table =
        **tables().GetDistanceTable(GetDefaultTable(shape).goal);
    const int64_t entry_count = std::ssize(table.entries());
    std::set<Tiles> boards;
    for (int64_t entry = 0; entry < entry_count;
         entry += entry_count / 1000 + 1) {
      const Tiles goal = MakeDefaultGoal(shape.cell_count());
      const Tiles tiles = Unstandardize(table.UnrankBoard(entry), shape, goal);
      ASSERT_EQ(Solve({tiles, shape.column_count}).answer,
                static_cast<int8_t>(table.entries()[entry]));
      ASSERT_TRUE(boards.insert(tiles).second);
    }
  }
}

TEST_F(PuzzleTest, MissingBlankErrorIncludesHint) {
  constexpr char kLeadingZero[] = "a spreadsheet may have dropped a leading 0";
  struct Case {
    Tiles tiles;
    int width;
    Tiles goal;
    std::string hint;
  };
  const Case kCases[] = {
      {{1, 2, -1, 3}, 0, {}, "if -1 is the blank, give --blank -1"},
      {{1, 2, 4, 3}, 0, {}, "if 4 is the blank, give --blank 4"},
      {{1, 2, 0, 3}, 0, {1, 2, 3, -1}, "if -1 is the blank, give --blank -1"},
      {{1, 2, 3, 4, 5, 6, 7, 8}, 4, {}, "if 8 is the blank, give --blank 8"},
      {{1, 3, 4, 2, 5, 7, 8, 6}, 0, {}, kLeadingZero},
      {{1, 3, 4, 2, 5, 7, 8, 6}, 3, {}, kLeadingZero},
      {{1, 2, 3, 4, 5, 6, 7, 8, 9}, 5, {}, kLeadingZero},
      {{132}, 0, {}, kLeadingZero},
      {{1, 2, 0, 3}, 0, {123}, kLeadingZero},
      {{1, -1, -1, 3}, 0, {}, ""},
      {{1, 0, -1, 3}, 0, {}, ""},
      {{1, 3, 4, 2, 5, 7, 6, 6}, 0, {}, ""},
  };
  for (const auto& [tiles, width, goal, hint] : kCases) {
    const std::string error(Solve({tiles, width, goal}).error);
    ASSERT_NE(error, "");
    const size_t separator = std::min(error.find("; if "), error.find("; a "));
    EXPECT_EQ(separator == std::string::npos ? "" : error.substr(separator + 2),
              hint)
        << error;
  }
}

TEST_F(PuzzleTest, BlankOptionDoesNotModifyInputTiles) {
  const Tiles tiles = {1, 2, -1, 3};
  EXPECT_EQ(Solve({tiles}, {}, {.blank = -1}).answer, 1);
  EXPECT_EQ(tiles, (Tiles{1, 2, -1, 3}));
}

TEST_F(PuzzleTest, TileConventionReversesMoveDirections) {
  const Tiles tiles = {1, 2, 3, 0, 4, 5, 7, 8, 6};
  EXPECT_EQ(Solve({tiles}, {.solutions = true}).solution, "RRD");
  EXPECT_EQ(
      Solve({tiles}, {.solutions = true}, {.moves = MoveConvention::kTile})
          .solution,
      "LLU");
}

// Stands for every tile outside the pattern.
constexpr uint8_t kOther = 99;

// Computes the distances of `pattern` by their definition: 0-1 breadth-first
// search in which kOther tiles move at no cost.
std::map<Tiles, int> ComputePatternDistances(const Pattern& pattern) {
  const Goal goal = pattern.goal();
  Tiles start(goal.shape.cell_count(), kOther);
  for (int cell = 0; cell < goal.shape.cell_count(); ++cell) {
    if (pattern.goal_cells() & ToCellSet(cell))
      start[cell] = goal.GetTile(cell);
  }
  start[goal.blank] = 0;
  std::map<Tiles, int> distances;
  for (std::deque<std::pair<Tiles, int>> queue = {{start, 0}};
       !queue.empty();) {
    const auto [tiles, distance] = queue.front();
    queue.pop_front();
    if (!distances.emplace(tiles, distance).second) continue;
    const int blank = std::ranges::find(tiles, 0) - tiles.begin();
    for (const Move move : kMoves) {
      if (!goal.shape.CanMove(blank, move)) continue;
      Tiles next = tiles;
      std::swap(next[blank], next[blank + goal.shape.GetOffset(move)]);
      if (next[blank] == kOther) {
        queue.emplace_front(next, distance);
      } else {
        queue.emplace_back(next, distance + 1);
      }
    }
  }
  return distances;
}

TEST(PatternTest, TablesMatchTheirDefinition) {
  for (const Pattern& pattern :
       {Pattern(kLargeTable.goal, 0x0103), Pattern(Goal{{5, 5}, 12}, 0x0022),
        Pattern(Goal{{3, 3}, 8}, 0b001'010'011)}) {
    std::vector<uint8_t> table(pattern.entry_count());
    ASSERT_TRUE(BuildDistances(pattern, table, [](double) {}).ok());

    std::vector<uint8_t> expected(table.size(), kUnreachable);
    for (const auto& [tiles, distance] : ComputePatternDistances(pattern)) {
      CellSet occupied = 0;
      PermutationRanker order;
      for (int cell = std::ssize(tiles) - 1; cell >= 0; --cell) {
        if (tiles[cell] == 0 || tiles[cell] == kOther) continue;
        occupied |= ToCellSet(cell);
        order.Prepend(tiles[cell]);
      }
      const int blank = std::ranges::find(tiles, 0) - tiles.begin();
      expected[pattern.GetEntryIndex(
          pattern.layouts().GetLayoutIndex(occupied, blank), order.rank())] =
          distance;
    }
    EXPECT_EQ(table, expected);

    std::vector<Word> bits(pattern.word_count());
    ASSERT_TRUE(BuildBits(pattern, bits, [](double) {}).ok());
    for (int64_t entry = 0; entry < pattern.entry_count(); ++entry) {
      const int64_t layout = entry / pattern.permutation_count();
      const Word word =
          bits[entry % pattern.permutation_count() * pattern.words_per_rank() +
               layout / 64];
      ASSERT_EQ(word >> layout % 64 & 1,
                table[entry] != kUnreachable && (table[entry] & 2) != 0);
    }
  }
}

TEST(MovePrunerTest, StopRequestCancelsConstruction) {
  std::stop_source stop;
  const auto prunes_reverse_move = [&] {
    const MovePruner pruner({3, 3}, 4, stop.get_token());
    return pruner.GetTransitions(pruner.GetTransitions(0)[kRight])[kLeft] ==
           MovePruner::kPruned;
  };
  EXPECT_TRUE(prunes_reverse_move());
  stop.request_stop();
  EXPECT_FALSE(prunes_reverse_move());
}

TEST(MovePrunerTest, KeepsAShortestPathToEveryBoard) {
  constexpr Shape kShape = {4, 4};
  constexpr int kPrunedLength = 8;
  const MovePruner pruner(kShape, kPrunedLength);
  std::mt19937_64 random(4);
  for (const int start : {0, 2, 9}) {
    const Tiles origin = MakeRandomGoal(16, start, random);
    const auto levels = ListBoardsByDistance(origin, 4, kPrunedLength + 3);
    std::vector<std::pair<Tiles, MovePruner::State>> paths = {
        {origin, MovePruner::GetStartState(start)}};
    for (int moves = 1; moves < std::ssize(levels); ++moves) {
      std::set<Tiles> reached;
      for (const auto& [tiles, state] : std::exchange(paths, {})) {
        for (const Move move : kMoves) {
          if (pruner.GetTransitions(state)[move] == MovePruner::kPruned)
            continue;
          Tiles next = tiles;
          const auto blank = std::ranges::find(next, 0);
          std::iter_swap(blank, blank + kShape.GetOffset(move));
          reached.insert(next);
          paths.emplace_back(next, pruner.GetTransitions(state)[move]);
        }
      }
      for (const Tiles& tiles : levels[moves]) {
        ASSERT_TRUE(reached.contains(tiles));
      }
      if (moves <= kPrunedLength) {
        EXPECT_EQ(paths.size(), levels[moves].size());
      }
    }
  }
}

TEST_F(PuzzleTest, FifteenMatchesBfsForEachBlankCorner) {
  std::mt19937_64 random(5);
  for (const int corner : {0, 3, 12, 15}) {
    CompareWithBfs(MakeRandomGoal(16, corner, random), 4, 13, 20);
  }
}

TEST(PartitionsTest, CoverEachTileOnceWithinSearchLimits) {
  for (const TableId id : GetAllTables()) {
    if (HasDistanceTable(id.goal.shape)) continue;
    std::set<CellSet> views;
    const std::vector<Partition> partitions = GetPartitions(id.goal, id.large);
    for (const Partition& partition : partitions) {
      EXPECT_EQ(std::reduce(partition.begin(), partition.end()),
                id.goal.shape.all_cells() ^ ToCellSet(id.goal.blank));
      EXPECT_EQ(std::accumulate(partition.begin(), partition.end(), 0,
                                [](int sum, CellSet cells) {
                                  return sum + CountCells(cells);
                                }),
                id.goal.shape.cell_count() - 1);
      views.insert(partition.begin(), partition.end());
    }
    EXPECT_LE(partitions.size(), kMaxPartitions);
    EXPECT_LE(views.size(), PatternHeuristic::kMaxViews);
  }
}

TEST_F(PuzzleTest, OpensLegacyFifteenTable) {
  const TableId id = GetDefaultTable({4, 4});
  WriteLegacyTable(id, 0x5ad4f643);
  EXPECT_EQ(TableDirectory({.directory = GetTableDirectory()})
                .Open(*TableFile::GetLegacy(id))
                .status(),
            absl::OkStatus());
}

TEST(IsSlowTest, OnlySearchedBoardsAreSlow) {
  EXPECT_TRUE(PuzzleBinding::IsSlow({MakeDefaultGoal(16)}));
  EXPECT_FALSE(PuzzleBinding::IsSlow({MakeDefaultGoal(12), 3}));
}

}  // namespace
}  // namespace solvemill::puzzle
