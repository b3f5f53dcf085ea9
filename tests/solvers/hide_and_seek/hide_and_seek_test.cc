// Tests the hide-and-seek solver against the reference solvers.

#include "tests/reference/hide_and_seek.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "hwy/targets.h"
#include "solvers/hide_and_seek/instance.h"
#include "solvers/hide_and_seek/solver.h"

namespace solvemill::hide_and_seek {
namespace {

using reference::SolveHideAndSeekByBfs;
using reference::SolveHideAndSeekByHalving;

std::string GetRouteText(int64_t start, int64_t target) {
  return FormatRoute(FindRoute({start, target}));
}

// Succeeds if the answer is `seconds` and replaying the route takes `seconds`.
testing::AssertionResult VerifySeconds(int64_t start, int64_t target,
                                       int64_t seconds) {
  const int64_t answer = Solve({start, target});
  const std::string route = GetRouteText(start, target);
  if (answer == seconds &&
      reference::ReplayHideAndSeek(start, target, route) == seconds) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << start << " to " << target << " takes " << seconds << ", but got "
         << answer << " by " << route;
}

TEST(HideAndSeekTest, MatchesBfsOnEverySmallPair) {
  for (int64_t start = 0; start <= 300; ++start) {
    for (int64_t target = 0; target <= 300; ++target) {
      const int64_t seconds = SolveHideAndSeekByBfs(start, target);
      ASSERT_TRUE(VerifySeconds(start, target, seconds));
      ASSERT_EQ(SolveHideAndSeekByHalving(start, target), seconds);
    }
  }
}

TEST(HideAndSeekTest, MatchesBfsInJudgeRange) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 300; ++i) {
    const int64_t start = random() % 100'001 >> i % 16;
    const int64_t target = random() % 100'001;
    ASSERT_TRUE(
        VerifySeconds(start, target, SolveHideAndSeekByBfs(start, target)));
  }
}

TEST(HideAndSeekTest, MatchesHalvingAtEveryMagnitude) {
  std::mt19937_64 random(2);
  const auto pick_position = [&random]() -> int64_t {
    const uint64_t shift = random() % 60;
    return random() % (kMaxPosition + 1) >> shift;
  };
  for (int i = 0; i < 30'000; ++i) {
    const int64_t start = pick_position();
    const int64_t target = pick_position();
    ASSERT_TRUE(
        VerifySeconds(start, target, SolveHideAndSeekByHalving(start, target)));
  }
}

TEST(HideAndSeekTest, MatchesHalvingAroundPowersOfTwoAndMaxPosition) {
  std::vector<int64_t> positions = {kMaxPosition - 1, kMaxPosition};
  for (int64_t power = 1; power < kMaxPosition; power *= 2) {
    positions.insert(positions.end(), {power - 1, power, power + 1, power / 3});
  }
  for (const int64_t start : positions) {
    for (const int64_t target : positions) {
      ASSERT_TRUE(VerifySeconds(start, target,
                                SolveHideAndSeekByHalving(start, target)));
    }
  }
}

TEST(HideAndSeekTest, EveryVectorTargetMatchesHalving) {
  using Limits = std::numeric_limits<int64_t>;
  const std::vector<std::optional<int64_t>> edge_values = {0,
                                                           1,
                                                           kMaxPosition,
                                                           std::nullopt,
                                                           -1,
                                                           kMaxPosition + 1,
                                                           Limits::min(),
                                                           Limits::max()};
  std::mt19937_64 random(3);
  const auto pick_position = [&]() -> std::optional<int64_t> {
    if (random() % 8 == 0) return edge_values[random() % edge_values.size()];
    const uint64_t shift = random() % 60;
    return random() % (kMaxPosition + 1) >> shift;
  };
  std::vector<Instance> instances;
  std::vector<int64_t> expected;
  for (int i = 0; i < 20'003; ++i) {
    const Instance instance{pick_position(), pick_position()};
    instances.push_back(instance);
    expected.push_back(
        Validate(instance).ok()
            ? SolveHideAndSeekByHalving(*instance.start, *instance.target)
            : kInvalid);
  }
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    std::vector<int64_t> answers(instances.size());
    hwy::SetSupportedTargetsForTest(target);
    SolveMany(instances, answers.data());
    hwy::SetSupportedTargetsForTest(0);
    EXPECT_EQ(answers, expected) << hwy::TargetName(target);
  }
}

TEST(HideAndSeekTest, MergesConsecutiveStepsInRoute) {
  EXPECT_EQ(GetRouteText(7, 7), "");
  EXPECT_EQ(GetRouteText(0, 4), "+1 *2 *2");
  EXPECT_EQ(GetRouteText(100, 103), "+3");
  EXPECT_EQ(GetRouteText(kMaxPosition, 0), "-1000000000000000000");
}

TEST(HideAndSeekTest, AcceptsMinAndMaxPosition) {
  EXPECT_EQ(Validate({0, kMaxPosition}), absl::OkStatus());
  EXPECT_EQ(Validate({kMaxPosition, 0}), absl::OkStatus());
}

TEST(HideAndSeekTest, ErrorNamesInvalidFieldAndValue) {
  const auto make_error = [](const std::string& message) {
    return absl::InvalidArgumentError(message + "; it must be from 0 to 10^18");
  };
  EXPECT_EQ(Validate({std::nullopt, 1}), make_error("start is missing"));
  EXPECT_EQ(Validate({1, std::nullopt}), make_error("target is missing"));
  EXPECT_EQ(Validate({-1, 1}), make_error("start is -1"));
  EXPECT_EQ(Validate({1, kMaxPosition + 1}),
            make_error("target is 1000000000000000001"));
  EXPECT_EQ(Validate({1, std::numeric_limits<int64_t>::min()}),
            make_error("target is -9223372036854775808"));
}

}  // namespace
}  // namespace solvemill::hide_and_seek
