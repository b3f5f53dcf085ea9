// Tests the puzzle search: every shape against the reference IDA*, resumption
// and bounds.

#include "solvers/puzzle/search/search.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/puzzle/checkpoints.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "solvers/puzzle/bounds/descent.h"
#include "solvers/puzzle/search/manhattan_tree.h"
#include "solvers/puzzle/search/pattern_tree.h"
#include "solvers/puzzle/solver.h"
#include "tests/reference/puzzle.h"
#include "tests/solvers/puzzle/harness.h"

namespace solvemill::puzzle {
namespace {

using ::solvemill::reference::MakeDefaultGoal;

class SearchTest : public testing::Test, protected Harness {};

Board MakeStandardBoard(const Instance& instance, Shape shape) {
  return Standardize(instance, GetSymmetry(instance, shape));
}

TEST_F(SearchTest, EveryShapeMatchesReferenceIdaStarNearGoal) {
  std::mt19937_64 random(1);
  std::vector<Shape> shapes = ListShapes(40);
  shapes.insert(shapes.end(), {{100, 2}, {17, 33}, {100, 100}});
  for (const Shape listed_shape : shapes) {
    if (HasDistanceTable(listed_shape)) continue;
    for (const Shape shape : {listed_shape, listed_shape.GetTranspose()}) {
      SCOPED_TRACE(shape.ToString());
      const Tiles goal = reference::MakeRandomTiles(shape.cell_count(), random);
      Tiles tiles = ScrambleTiles(goal, shape, 14, random);
      const Instance instance = {tiles, shape.column_count, goal};
      EXPECT_EQ(SolveAndVerify(instance),
                reference::SolvePuzzleByIdaStar(instance));
      std::iter_swap(std::ranges::find(tiles, 1), std::ranges::find(tiles, 2));
      EXPECT_EQ(SolveAndVerify(instance), -1);
    }
  }
}

TEST(BriefSearchTest, EasyBoardBuildsNoTable) {
  std::mt19937_64 random(2);
  const Tiles tiles = ScrambleTiles(MakeDefaultGoal(25), {5, 5}, 25, random);
  const absl::StatusOr<SolverResult> result =
      Solve(MakeStandardBoard({tiles}, {5, 5}),
            {.tables = [] { return absl::InternalError("tables"); }});
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_TRUE(result->is_optimal());
}

TEST_F(SearchTest, GeneratedPartitionsMatchReferenceIdaStar) {
  std::mt19937_64 random(3);
  for (const Goal goal :
       {Goal{{7, 2}, 7}, Goal{{5, 3}, 7}, Goal{{4, 4}, 10}, Goal{{4, 4}, 14}})
    CompareTablesWithIdaStar(goal, /*move_count=*/36, /*sample_count=*/6,
                             random);
}

TEST_F(SearchTest, FifteenDistanceIsSymmetric) {
  std::mt19937_64 random(6);
  const Tiles goal = MakeDefaultGoal(16);
  for (int solved_count = 0; solved_count < 4;) {
    const Tiles tiles = MakeRandomGoal(16, 3, random);
    const int64_t distance = SolveAndVerify({.tiles = tiles, .goal = goal});
    EXPECT_EQ(Solve({.tiles = goal, .goal = tiles}).answer, distance);
    if (distance >= 0) ++solved_count;
  }
}

// Any change to the search, its tables or its pruning changes the node count.
TEST_F(SearchTest, FifteenNodeCountIsPinned) {
  std::mt19937_64 random(7);
  uint64_t moves = 0;
  uint64_t expanded = 0;
  for (int i = 0; i < 10; ++i) {
    const SearchResult result =
        SearchFifteen(reference::MakeRandomSolvableTiles({4, 4}, random));
    moves += result.moves->size();
    expanded += result.expanded;
  }
  EXPECT_EQ(moves, 524);
  EXPECT_EQ(expanded, 55'410);
}

TEST_F(SearchTest, SolutionAndNodeBudgetAreIndependentOfThreadCount) {
  std::mt19937_64 random(8);
  for (int hard_count = 0; hard_count < 2;) {
    const Tiles tiles = reference::MakeRandomSolvableTiles({4, 4}, random);
    const auto search = [&](int threads, uint64_t max_nodes) {
      SearchResult result;
      EXPECT_EQ(RunWithThreads(threads,
                               [&] {
                                 result = SearchFifteen(
                                     tiles, {.max_nodes = max_nodes});
                                 return absl::OkStatus();
                               }),
                absl::OkStatus());
      return result;
    };
    const SearchResult single_threaded = search(1, UINT64_MAX);
    if (single_threaded.expanded < 40'000) continue;
    ++hard_count;
    for (const int threads : {1, 2, 7}) {
      const SearchResult at_budget = search(threads, single_threaded.expanded);
      EXPECT_EQ(at_budget.moves, single_threaded.moves);
      EXPECT_EQ(at_budget.expanded, single_threaded.expanded);
      const SearchResult below_budget =
          search(threads, single_threaded.expanded - 1);
      EXPECT_EQ(below_budget.moves, std::nullopt);
      EXPECT_EQ(below_budget.lower_bound, single_threaded.lower_bound);
    }
  }
}

// Every third step lowers `max_nodes`, so that `state` may already exceed it.
TEST_F(SearchTest, ResumedSearchMatchesFreshSearch) {
  std::mt19937_64 random(12);
  const auto compare = [&](const Board& board, const SearchTree& tree) {
    const SearchResult uninterrupted = Search(board, tree);
    SearchState state;
    for (uint64_t step = 1; step <= 14; ++step) {
      const uint64_t node_budget = uninterrupted.expanded * step / 10;
      const SearchLimits limits = {step % 3 == 0 ? random() % node_budget
                                                 : node_budget};
      SearchResult resumed;
      ASSERT_EQ(RunWithThreads(1 + random() % 3,
                               [&] {
                                 resumed = Search(board, tree, limits, state);
                                 return absl::OkStatus();
                               }),
                absl::OkStatus());
      const SearchResult fresh = Search(board, tree, limits);
      EXPECT_EQ(resumed.moves, fresh.moves);
      EXPECT_EQ(resumed.lower_bound, fresh.lower_bound);
      EXPECT_EQ(resumed.expanded, fresh.expanded);
    }
    EXPECT_EQ(state.solution, uninterrupted.moves);
  };
  for (int i = 0; i < 3; ++i) {
    const Board random_board = MakeStandardBoard(
        {reference::MakeRandomSolvableTiles({4, 4}, random)}, {4, 4});
    compare(random_board,
            PatternTree(**tables().GetSearchTables(random_board.goal, false),
                        random_board));
    const Board scrambled_board = MakeStandardBoard(
        {ScrambleTiles(MakeDefaultGoal(16), {4, 4}, 40, random)}, {4, 4});
    compare(scrambled_board, ManhattanTree(scrambled_board));
  }
}

TEST_F(SearchTest, PausedVisitMatchesUninterruptedVisit) {
  std::mt19937_64 random(13);
  const Board board = MakeStandardBoard(
      {Tiles{6, 1, 0, 4, 5, 9, 3, 15, 11, 7, 2, 12, 13, 10, 14, 8}}, {4, 4});
  const PatternTree patterns(**tables().GetSearchTables(board.goal, false),
                             board);
  const ManhattanTree manhattan(board);
  const int distance = Search(board, patterns).lower_bound;
  for (const SearchTree* tree :
       std::vector<const SearchTree*>{&patterns, &manhattan}) {
    for (const int bound : {distance - 2, distance}) {
      SearchTree::Visit uninterrupted;
      tree->Explore({}, bound, UINT64_MAX, uninterrupted);
      SearchTree::Visit paused;
      int time_slice_count = 0;
      for (; !paused.is_done; ++time_slice_count)
        tree->Explore({}, bound, paused.expanded + random() % 8, paused);
      EXPECT_GT(time_slice_count, 1);
      EXPECT_EQ(paused.expanded, uninterrupted.expanded);
      EXPECT_EQ(paused.max_depth, uninterrupted.max_depth);
      EXPECT_EQ(paused.solution, uninterrupted.solution);
      EXPECT_EQ(uninterrupted.solution.has_value(), bound == distance);
    }
  }
}

TEST_F(SearchTest, PatternSearchResumesFromCheckpoint) {
  std::mt19937_64 random(16);
  const Board board = MakeStandardBoard(
      {reference::MakeRandomSolvableTiles({4, 4}, random)}, {4, 4});
  const PatternTree tree(**tables().GetSearchTables(board.goal, false), board);
  const SearchResult uninterrupted = Search(board, tree);
  const SolveOptions options = {.checkpoint_directory =
                                    testing::TempDir() + "/patterns"};
  const CheckpointDirectory directory(options);
  SearchResult resumed;
  int paused_count = 0;
  for (uint64_t step = 1; step <= 9; ++step) {
    SearchState state = directory.Load(board, "tables").value_or(SearchState());
    for (const Subtree& subtree : state.subtrees)
      paused_count += !subtree.visit.continuation.empty();
    resumed = Search(board, tree, {uninterrupted.expanded * step / 9}, state);
    directory.Save(board, "tables", state);
  }
  EXPECT_GT(paused_count, 0);
  EXPECT_EQ(resumed.moves, uninterrupted.moves);
  EXPECT_EQ(resumed.expanded, uninterrupted.expanded);
}

TEST(BeamSearchTest, ReusesCheckpointedSolution) {
  std::mt19937_64 random(17);
  const Board board = MakeStandardBoard(
      {reference::MakeRandomSolvableTiles({6, 5}, random), 5}, {6, 5});
  const Moves saved = *RunDescent(board, /*width=*/1, {});
  const SolveOptions options = {.checkpoint_directory =
                                    testing::TempDir() + "/beams"};
  const CheckpointDirectory directory(options);
  directory.Save(board, "beams of effort 1 without tables",
                 {.solution = saved, .seconds = 500});
  const SolverResult result =
      *Solve(board, {.effort = 1, .checkpoints = &directory});
  EXPECT_EQ(result.moves, saved);
  EXPECT_GE(result.seconds, 500);
  EXPECT_NE(Solve(board, {.effort = 1})->moves, saved);
}

TEST(TimeEstimatorTest, UsesLastGrowthRateThenThatOfFinishedSubtrees) {
  SearchState state = {.iterations = {10'000, 100'000},
                       .subtrees = {{.size = 90'000}, {.size = 10'000}}};
  TimeEstimator estimator;
  EXPECT_EQ(estimator.EstimateSecondsLeft(state), std::nullopt);
  estimator.AddWork(100'000, 1);
  EXPECT_EQ(estimator.EstimateSecondsLeft(state), 10);
  state.subtrees[0].visit = {.is_done = true, .expanded = 400'000};
  state.subtrees[1].visit.expanded = 25'000;
  EXPECT_EQ(estimator.EstimateSecondsLeft(state), 0.25);
}

TEST_F(SearchTest, UnexpiredTimeoutDoesNotChangeBounds) {
  std::mt19937_64 random(14);
  for (const Shape shape : {Shape{4, 4}, {4, 4}, {6, 5}}) {
    const Tiles tiles = reference::MakeRandomSolvableTiles(shape, random);
    const auto solve = [&](std::optional<double> timeout) {
      const Outcome outcome = Solve(
          {tiles, shape.column_count},
          {.extras = {.bounds = true}, .timeout = timeout}, {.effort = 2});
      return std::pair(outcome.bounds(), std::string(*outcome.solution));
    };
    EXPECT_EQ(solve(1e6), solve(std::nullopt));
  }
}

TEST_F(SearchTest, TimeoutExcludesTableLoading) {
  std::mt19937_64 random(15);
  const Board board = MakeStandardBoard(
      {ScrambleTiles(MakeDefaultGoal(16), {4, 4}, 12, random)}, {4, 4});
  const absl::StatusOr<SolverResult> result = puzzle::Solve(
      board, {.tables =
                  [&] {
                    std::this_thread::sleep_for(std::chrono::milliseconds(600));
                    return tables().GetSearchTables(board.goal, false);
                  },
              .skip_brief_search = true,
              .timeout = 0.5});
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_TRUE(result->is_optimal());
}

TEST_F(SearchTest, SolvedBoardAndLookupNeedNoNodeBudget) {
  EXPECT_EQ(Solve({MakeDefaultGoal(16)}, {}, {.max_nodes = 0}).status,
            ResultStatus::kSolved);
  EXPECT_EQ(Solve({Tiles{1, 2, 0, 3}}, {}, {.max_nodes = 0}).answer, 1);
}

TEST_F(SearchTest, NextMovesAreThoseThatReduceDistance) {
  std::mt19937_64 random(9);
  for (const Shape shape : {Shape{3, 3}, {2, 5}, {4, 4}, {6, 7}}) {
    for (int moves = 0; moves < 24; ++moves) {
      const Tiles goal = MakeRandomGoal(
          shape.cell_count(), moves % 2 * (shape.cell_count() - 1), random);
      const Tiles tiles = ScrambleTiles(goal, shape, moves, random);
      const int64_t distance = Solve({tiles, shape.column_count, goal}).answer;
      std::string expected;
      for (const Move move : kMoves) {
        Tiles next = tiles;
        const int blank = std::ranges::find(next, 0) - next.begin();
        if (!shape.CanMove(blank, move)) continue;
        std::swap(next[blank], next[blank + shape.GetOffset(move)]);
        if (Solve({next, shape.column_count, goal}).answer < distance)
          expected += kMoveLetters[move];
      }
      EXPECT_EQ(Solve({tiles, shape.column_count, goal},
                      {.extras = {.next_moves = true}})
                    .extras[ResultField::kNextMoves],
                Value(expected));
    }
  }
}

TEST(DescentTest, SolvesEveryShapeAndGoalWithSmallBeamWidth) {
  std::mt19937_64 random(10);
  std::vector<Shape> shapes = ListShapes(30);
  shapes.insert(shapes.end(), {{41, 2}, {23, 3}, {14, 13}});
  for (const Shape shape : shapes) {
    for (int solved_count = 0;
         solved_count < (shape.cell_count() < 40 ? 8 : 1);) {
      const Tiles goal = reference::MakeRandomTiles(shape.cell_count(), random);
      const Tiles tiles =
          reference::MakeRandomTiles(shape.cell_count(), random);
      const Instance instance = {tiles, shape.column_count, goal};
      if (!IsSolvable(instance, shape)) continue;
      const Moves moves = *RunDescent(MakeStandardBoard(instance, shape),
                                      1 + solved_count++ % 2 * 5, {});
      EXPECT_TRUE(reference::ReplayPuzzle(
          instance,
          FormatMoves(moves, GetSymmetry(instance, shape), Mover::kBlank)))
          << shape.ToString();
    }
  }
}

TEST_F(SearchTest, BoundsContainOptimumAndTightenWithEffort) {
  std::mt19937_64 random(11);
  int bounded_count = 0;
  for (const Shape shape : {Shape{4, 4}, {4, 4}, {4, 4}, {6, 5}, {2, 14}}) {
    const Tiles tiles = reference::MakeRandomSolvableTiles(shape, random);
    const Instance instance = {tiles, shape.column_count};
    Bounds previous = {0, INT64_MAX};
    for (int effort = 1; effort <= 2; ++effort) {
      const Outcome outcome =
          Solve(instance, {.extras = {.bounds = true}},
                {.max_nodes = 1000 * effort, .effort = effort});
      const auto [lower, upper] = *outcome.bounds();
      EXPECT_TRUE(reference::ReplayPuzzle(instance, *outcome.solution));
      EXPECT_EQ(std::ssize(*outcome.solution), upper);
      EXPECT_EQ(lower % 2, upper % 2);
      EXPECT_EQ(outcome.status, lower == upper ? ResultStatus::kSolved
                                               : ResultStatus::kBounded);
      EXPECT_GE(lower, previous.lower);
      EXPECT_LE(upper, previous.upper);
      previous = {lower, upper};
      bounded_count += lower < upper;
    }
    if (!HasTable(shape)) continue;
    EXPECT_THAT(Solve(instance).answer,
                testing::AllOf(testing::Ge(previous.lower),
                               testing::Le(previous.upper)));
  }
  EXPECT_GE(bounded_count, 6);
}

}  // namespace
}  // namespace solvemill::puzzle
