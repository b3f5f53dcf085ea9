// Tests the shark solver against the reference simulation.

#include "tests/reference/sharks.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "solvers/sharks/instance.h"
#include "solvers/sharks/solver.h"

namespace solvemill::sharks {
namespace {

// An instance that owns its lists.
struct OwnedInstance {
  int32_t size = 0;
  int32_t scent_duration = 0;
  std::vector<int32_t> grid;
  std::vector<int32_t> facing;
  std::vector<int32_t> priorities;
  int32_t time_limit = 0;

  Instance instance() const {
    return {size, scent_duration, grid, facing, priorities, time_limit};
  }
};

// Generates valid instances, the same ones with any standard library.
class InstanceGenerator {
 public:
  struct Range {
    int32_t min;
    int32_t max;
  };
  struct Parameters {
    Range size;
    Range shark_count;  // Capped at half the cell count.
    Range scent_duration;
    Range time_limit = {0, 0};
    bool any_color = false;
  };

  explicit InstanceGenerator(uint64_t seed) : random_(seed) {}

  OwnedInstance Generate(const Parameters& parameters) {
    OwnedInstance owned = GenerateUnchecked(parameters);
    // With sharks on both checkerboard colors, one may have no empty neighbor,
    // which is invalid.
    while (parameters.any_color && !Validate(owned.instance()).ok()) {
      owned = GenerateUnchecked(parameters);
    }
    return owned;
  }

 private:
  int32_t PickInRange(Range range) {
    return range.min + random_() % (range.max - range.min + 1);
  }

  void Shuffle(std::span<int32_t> values) {
    for (size_t i = values.size(); i > 1; --i) {
      std::swap(values[i - 1], values[random_() % i]);
    }
  }

  OwnedInstance GenerateUnchecked(const Parameters& parameters) {
    const int32_t size = PickInRange(parameters.size);
    OwnedInstance owned = {
        .size = size,
        .scent_duration = PickInRange(parameters.scent_duration),
        .grid = std::vector<int32_t>(size * size),
        .time_limit = PickInRange(parameters.time_limit)};
    const int32_t color = PickInRange({0, 1});
    std::vector<int32_t> cells;
    for (int32_t cell = 0; cell < size * size; ++cell) {
      if (parameters.any_color || (cell / size + cell % size) % 2 == color) {
        cells.push_back(cell);
      }
    }
    Shuffle(cells);
    const int32_t shark_count =
        std::min(PickInRange(parameters.shark_count), size * size / 2);
    for (int32_t shark = 1; shark <= shark_count; ++shark) {
      owned.grid[cells[shark - 1]] = shark;
      owned.facing.push_back(PickInRange({1, 4}));
      for (int facing = 0; facing < 4; ++facing) {
        std::array<int32_t, 4> order = {1, 2, 3, 4};
        Shuffle(order);
        owned.priorities.append_range(order);
      }
    }
    return owned;
  }

  std::mt19937_64 random_;
};

using ::testing::ElementsAre;
using ::testing::StartsWith;

constexpr InstanceGenerator::Parameters kSmall = {{5, 5}, {2, 8}, {1, 12}};
constexpr InstanceGenerator::Parameters kMedium = {{10, 10}, {2, 20}, {1, 30}};
constexpr InstanceGenerator::Parameters kFull = {{20, 20}, {2, 200}, {1, 1000}};

// Two sharks in the top corners that move toward each other.
OwnedInstance MakeHeadOnInstance() {
  return {.size = 3,
          .scent_duration = 2,
          .grid = {1, 0, 2, 0, 0, 0, 0, 0, 0},
          .facing = {1, 2},
          .priorities = {4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3,
                         3, 1, 2, 4, 3, 1, 2, 4, 3, 1, 2, 4, 3, 1, 2, 4}};
}

bool IsOnOneColor(const OwnedInstance& owned) {
  std::set<int> colors;
  for (int cell = 0; cell < std::ssize(owned.grid); ++cell) {
    if (owned.grid[cell] == 0) continue;
    colors.insert((cell / owned.size + cell % owned.size) % 2);
  }
  return colors.size() == 1;
}

void ExpectMatchesReference(const OwnedInstance& owned) {
  const Instance instance = owned.instance();
  ASSERT_EQ(Validate(instance), absl::OkStatus());
  reference::SharkSimulator simulator(instance);
  const int32_t answer = simulator.Solve();
  std::vector<Eviction> evictions = {{.second = 9, .shark = 9}};
  EXPECT_EQ(Solve(instance, &evictions), answer);
  EXPECT_EQ(FormatEvictions(evictions),
            IsOnOneColor(owned) ? simulator.Evictions() : "");
  EXPECT_EQ(Solve(instance), answer);
}

void ExpectMatchesReference(const InstanceGenerator::Parameters& parameters,
                            int count) {
  InstanceGenerator generator(1);
  for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
    SCOPED_TRACE(i);
    ExpectMatchesReference(generator.Generate(parameters));
  }
}

TEST(SharksTest, LowerNumberSurvivesCollision) {
  std::vector<Eviction> evictions;
  EXPECT_EQ(Solve(MakeHeadOnInstance().instance(), &evictions), 1);
  EXPECT_EQ(FormatEvictions(evictions), "2@1");
}

TEST(SharksTest, MatchesReferenceOnSmallGrids) {
  ExpectMatchesReference(kSmall, 4000);
}

TEST(SharksTest, MatchesReferenceOnMediumGrids) {
  ExpectMatchesReference(kMedium, 1000);
}

TEST(SharksTest, MatchesReferenceOnFullGrids) {
  ExpectMatchesReference(kFull, 100);
}

TEST(SharksTest, MatchesReferenceOnAnyColor) {
  ExpectMatchesReference({{2, 7}, {2, 4}, {1, 9}, {1, 200}, true}, 2000);
}

TEST(SharksTest, MatchesReferenceWhenScentLastsOneMove) {
  ExpectMatchesReference({{2, 9}, {2, 30}, {1, 1}}, 1000);
}

TEST(SharksTest, MatchesReferenceWhenSharksArePenned) {
  ExpectMatchesReference({{2, 8}, {2, 20}, {40, 200}, {1, 1500}}, 2000);
}

TEST(SharksTest, MatchesReferenceOverLongTimeLimits) {
  ExpectMatchesReference({{3, 7}, {2, 12}, {1, 40}, {5000, 20'000}}, 100);
  ExpectMatchesReference({{3, 7}, {2, 12}, {500, 5000}, {5000, 20'000}}, 100);
  ExpectMatchesReference({{3, 4}, {3, 6}, {1, 300'000}, {999'999, 1'000'000}},
                         4);
}

TEST(SharksTest, MatchesReferenceAtMaxSize) {
  ExpectMatchesReference({{256, 256}, {32'768, 32'768}, {3, 3}, {60, 60}}, 1);
  ExpectMatchesReference({{255, 255}, {30'000, 30'000}, {90, 90}, {200, 200}},
                         1);
}

TEST(SharksTest, SimulatesMaxSizeToMaxTimeLimit) {
  // Scents never expire here, so no sharks collide once all are penned, and 600
  // seconds of the reference simulation include every eviction.
  OwnedInstance owned = InstanceGenerator(6).Generate(
      {{256, 256}, {500, 500}, {1'000'000, 1'000'000}, {600, 600}});
  reference::SharkSimulator simulator(owned.instance());
  ASSERT_EQ(simulator.Solve(), kNoAnswer);
  owned.time_limit = kMaxTimeLimit;
  std::vector<Eviction> evictions;
  EXPECT_EQ(Solve(owned.instance(), &evictions), kNoAnswer);
  EXPECT_EQ(FormatEvictions(evictions), simulator.Evictions());
}

TEST(SharksTest, TimeLimitIsInclusive) {
  InstanceGenerator generator(2);
  int checked_count = 0;
  for (int i = 0; i < 2000; ++i) {
    OwnedInstance owned = generator.Generate({{3, 6}, {2, 6}, {1, 120}});
    const int32_t answer = reference::SharkSimulator(owned.instance()).Solve();
    if (answer < 2) continue;
    ++checked_count;
    owned.time_limit = answer;
    ASSERT_EQ(Solve(owned.instance()), answer) << i;
    owned.time_limit = answer - 1;
    ASSERT_EQ(Solve(owned.instance()), kNoAnswer) << i;
  }
  EXPECT_GT(checked_count, 500);
}

TEST(SharksTest, DefaultTimeLimitIs1000) {
  InstanceGenerator generator(3);
  std::set<int32_t> unseen_answers = {1000, 1001};
  for (int i = 0; i < 5000 && !unseen_answers.empty(); ++i) {
    // These instances tend to end soon after their first scents expire.
    OwnedInstance owned =
        generator.Generate({{4, 4}, {2, 4}, {990, 999}, {1001, 1001}});
    const int32_t answer = reference::SharkSimulator(owned.instance()).Solve();
    if (unseen_answers.erase(answer) == 0) continue;
    owned.time_limit = 0;
    EXPECT_EQ(Solve(owned.instance()), answer == 1000 ? 1000 : kNoAnswer);
  }
  EXPECT_THAT(unseen_answers, testing::IsEmpty());
}

TEST(SharksTest, StopRequestReturnsStopped) {
  for (const int32_t scent_duration : {2, 1000}) {
    OwnedInstance owned = MakeHeadOnInstance();
    owned.scent_duration = scent_duration;
    std::stop_source stop;
    EXPECT_EQ(Solve(owned.instance(), nullptr, stop.get_token()), 1);
    stop.request_stop();
    EXPECT_EQ(Solve(owned.instance(), nullptr, stop.get_token()), kStopped);
  }
}

TEST(SharksSnapshotTest, ContainsSharksAndRemainingScents) {
  const CellView empty_cell;
  EXPECT_THAT(Playback(MakeHeadOnInstance().instance()).TakeSnapshot(1),
              ElementsAre(CellView{0, 0, 1, 1}, CellView{1, 4, 1, 2},
                          CellView{0, 0, 2, 1}, empty_cell, empty_cell,
                          empty_cell, empty_cell, empty_cell, empty_cell));
}

TEST(SharksSnapshotTest, MatchesReferenceAtEverySecond) {
  InstanceGenerator generator(4);
  for (int i = 0; i < 200; ++i) {
    const OwnedInstance owned =
        generator.Generate({{2, 7}, {2, 12}, {1, 20}, {}, true});
    reference::SharkSimulator simulator(owned.instance());
    Playback playback(owned.instance());
    for (int32_t second = 0; second < 40; ++second, simulator.Step()) {
      std::vector<CellView> expected(owned.grid.size());
      for (int cell = 0; cell < std::ssize(expected); ++cell) {
        const int32_t shark = simulator.shark_at(cell);
        expected[cell] = {shark, shark == 0 ? 0 : simulator.facing(shark),
                          simulator.scent_owner(cell),
                          simulator.scent_left(cell)};
      }
      ASSERT_EQ(playback.TakeSnapshot(second), expected)
          << "instance " << i << ", second " << second;
    }
  }
}

// Returns the validation error of MakeHeadOnInstance() with `member` set to
// `value`, or "" if it is valid.
template <typename T>
std::string GetValidationError(T OwnedInstance::* member, const T& value) {
  OwnedInstance owned = MakeHeadOnInstance();
  owned.*member = value;
  const absl::Status status = Validate(owned.instance());
  EXPECT_TRUE(status.ok() || absl::IsInvalidArgument(status));
  return std::string(status.message());
}

TEST(SharksValidateTest, ChecksScalarRanges) {
  EXPECT_THAT(GetValidationError(&OwnedInstance::size, 1),
              StartsWith("size is 1;"));
  EXPECT_THAT(GetValidationError(&OwnedInstance::size, 257),
              StartsWith("size is 257;"));
  EXPECT_THAT(GetValidationError(&OwnedInstance::scent_duration, 0),
              StartsWith("scent_duration is 0;"));
  EXPECT_EQ(GetValidationError(&OwnedInstance::scent_duration, 1'000'000), "");
  EXPECT_THAT(GetValidationError(&OwnedInstance::scent_duration, 1'000'001),
              StartsWith("scent_duration is 1000001;"));
  EXPECT_THAT(GetValidationError(&OwnedInstance::time_limit, -1),
              StartsWith("time_limit is -1;"));
  EXPECT_EQ(GetValidationError(&OwnedInstance::time_limit, 1'000'000), "");
  EXPECT_THAT(GetValidationError(&OwnedInstance::time_limit, 1'000'001),
              StartsWith("time_limit is 1000001;"));
}

TEST(SharksValidateTest, ChecksListLengths) {
  EXPECT_EQ(GetValidationError(&OwnedInstance::size, 4),
            "grid has length 9; size 4 needs 16");
  EXPECT_THAT(GetValidationError(&OwnedInstance::facing, {1}),
              StartsWith("facing has length 1;"));
  EXPECT_THAT(
      GetValidationError(&OwnedInstance::facing, std::vector<int32_t>(10, 1)),
      StartsWith("facing has length 10;"));
  EXPECT_EQ(GetValidationError(&OwnedInstance::facing, {1, 1, 1}),
            "priorities has length 32; the 3 sharks in facing need 48");
}

TEST(SharksValidateTest, ChecksTheGrid) {
  EXPECT_THAT(
      GetValidationError(&OwnedInstance::grid, {1, 0, 2, 0, 3, 0, 0, 0, 0}),
      StartsWith("grid[4] is 3;"));
  EXPECT_THAT(
      GetValidationError(&OwnedInstance::grid, {1, 0, 2, 0, 0, 0, 0, 0, -1}),
      StartsWith("grid[8] is -1;"));
  EXPECT_EQ(
      GetValidationError(&OwnedInstance::grid, {1, 0, 2, 0, 2, 0, 0, 0, 0}),
      "grid has shark 2 twice, at grid[2] and grid[4]");
  EXPECT_EQ(
      GetValidationError(&OwnedInstance::grid, {0, 0, 2, 0, 0, 0, 0, 0, 0}),
      "grid lacks shark 1 of the 2 in facing");
}

TEST(SharksValidateTest, RejectsSharkWithoutEmptyNeighbor) {
  OwnedInstance owned = InstanceGenerator(5).Generate({{3, 3}, {3, 3}, {1, 1}});
  // An empty cell is adjacent to the shark in `grid`, but on another row.
  owned.grid = {0, 1, 2, 0, 0, 3, 0, 0, 0};
  EXPECT_THAT(Validate(owned.instance()).message(),
              StartsWith("shark 2 at grid[2] is boxed in;"));
  owned.grid = {0, 0, 0, 1, 0, 0, 3, 2, 0};
  EXPECT_THAT(Validate(owned.instance()).message(),
              StartsWith("shark 3 at grid[6] is boxed in;"));
}

TEST(SharksValidateTest, ChecksTheDirections) {
  EXPECT_THAT(GetValidationError(&OwnedInstance::facing, {0, 1}),
              StartsWith("facing[0] is 0;"));
  EXPECT_THAT(GetValidationError(&OwnedInstance::facing, {1, 5}),
              StartsWith("facing[1] is 5;"));
  for (const int32_t value :
       {0, 3, 5, 257, 65'537, -3, std::numeric_limits<int32_t>::min()}) {
    std::vector<int32_t> priorities = MakeHeadOnInstance().priorities;
    priorities[25] = value;
    EXPECT_THAT(GetValidationError(&OwnedInstance::priorities, priorities),
                StartsWith("priorities of shark 2 facing left are 3 " +
                           std::to_string(value) + " 2 4;"));
  }
}

TEST(SharksValidateTest, AcceptsOnlyPermutationsOfDirections) {
  for (int code = 0; code < 6 * 6 * 6 * 6; ++code) {
    const std::array order = {code % 6, code / 6 % 6, code / 36 % 6,
                              code / 216};
    OwnedInstance owned = MakeHeadOnInstance();
    std::ranges::copy(order, owned.priorities.begin() + code % 7 * 4);
    EXPECT_EQ(Validate(owned.instance()).ok(),
              std::ranges::is_permutation(order, std::array{1, 2, 3, 4}))
        << code;
  }
}

}  // namespace
}  // namespace solvemill::sharks
