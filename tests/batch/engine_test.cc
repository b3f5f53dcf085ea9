// Tests how a Batch maps answers to rows, and the summary of the answers.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/engine/summary.h"
#include "gtest/gtest.h"
#include "tests/support/vector_targets.h"

namespace solvemill {
namespace {

// Each instance is one number, which is also its answer.
TEST(BatchTest, MapsAnswersToRowsInAnyInsertionOrder) {
  const Schema schema = {
      .id = 1, .field = {2, "number"}, .instance_bytes = sizeof(int64_t)};
  std::vector<Row> order = {0, 1, 2, 3};
  Batch batch;
  do {
    for (const size_t split_index : {1, 3, 4}) {
      batch.Reset(order.size(), 0);
      for (const std::span<Row> part :
           {std::span(order).first(split_index),
            std::span(order).subspan(split_index)}) {
        if (part.empty()) continue;
        auto* numbers = static_cast<int64_t*>(batch.AddInstances(schema, part));
        for (const Row row : part) *numbers++ = 10 * row;
      }
      const InstanceArray& instances = batch.instances(schema.id);
      batch.SetAnswers(instances.rows(),
                       static_cast<const int64_t*>(instances[0]));
      for (const Row row : order) {
        EXPECT_EQ(*static_cast<const int64_t*>(batch.instance(row)), 10 * row);
        EXPECT_EQ(batch.answer(row), 10 * row);
      }
    }
  } while (std::ranges::next_permutation(order).found);
}

ProblemSummary SummarizeAnswers(const std::vector<int64_t>& answers) {
  SummaryBuilder summary_builder;
  Batch batch;
  for (size_t first = 0; first < answers.size(); first += kBatchRows) {
    batch.Reset(std::min(kBatchRows, answers.size() - first), first);
    for (size_t row = 0; row < batch.size(); ++row) batch.SetProblem(row, 2);
    batch.SetAnswers(GetFirstRows(batch.size()), &answers[first]);
    EXPECT_EQ(summary_builder.Add(Rows(batch)), absl::OkStatus());
  }
  return summary_builder.Summarize().problems.at(0);
}

void ExpectReferenceSummaryForAllMagnitudes() {
  std::mt19937_64 random(1);
  std::vector<int64_t> answers = {1023, 1024, INT64_MAX};
  for (int i = 0; i < 10'000; ++i)
    answers.push_back(random() >> (1 + random() % 63));

  std::map<std::pair<int64_t, int64_t>, int64_t> expected;
  absl::uint128 sum = 0;
  for (const int64_t answer : answers) {
    const int64_t low_bits =
        answer < 1024
            ? 0
            : (int64_t{1} << (std::bit_width<uint64_t>(answer) - 5)) - 1;
    ++expected[{answer & ~low_bits, answer | low_bits}];
    sum += answer;
  }
  const ProblemSummary summary = SummarizeAnswers(answers);
  decltype(expected) actual;
  for (const Bucket& bucket : summary.histogram)
    actual[{bucket.low, bucket.high}] = bucket.count;
  EXPECT_EQ(actual, expected);
  EXPECT_TRUE(std::ranges::is_sorted(summary.histogram, {}, &Bucket::low));
  EXPECT_EQ(summary.answer_sum, sum);
  EXPECT_EQ(summary.min_answer, std::ranges::min(answers));
  EXPECT_EQ(summary.max_answer, INT64_MAX);
}

TEST(SummaryBuilder, MatchesReferenceOnEveryVectorTarget) {
  ForEachVectorTarget(ExpectReferenceSummaryForAllMagnitudes);
}

TEST(SummaryBuilder, KeepsExactMinAndMaxInWideBuckets) {
  const ProblemSummary summary = SummarizeAnswers({5001, -1, 2001});
  EXPECT_EQ(summary.min_answer, 2001);
  EXPECT_EQ(summary.max_answer, 5001);
  EXPECT_EQ(summary.mean_answer(), 3501);
  EXPECT_EQ(summary.unsolvable, 1);
}

TEST(SummaryBuilder, ListsOnlyTheProblemsSeenInEnumOrder) {
  Batch batch;
  batch.Reset(2, 0);
  batch.SetProblem(0, 3);
  batch.SetOutcome(0, Outcome::GaveUp());
  batch.Reject(1, "reason");
  SummaryBuilder summary_builder;
  ASSERT_EQ(summary_builder.Add(Rows(batch)), absl::OkStatus());
  const Summary summary = summary_builder.Summarize();
  EXPECT_EQ(summary.instance_count, 2);
  ASSERT_EQ(summary.problems.size(), 2);
  EXPECT_EQ(summary.problems[0].invalid, 1);
  EXPECT_EQ(summary.problems[1].problem, 3);
  EXPECT_EQ(summary.problems[1].gave_up, 1);
  EXPECT_FALSE(summary.all_answered());
}

TEST(SummaryBuilder, RejectsAnswerBelowMinusOne) {
  for (const int64_t answer : {int64_t{-2}, INT64_MIN}) {
    Batch batch;
    batch.Reset(1, 0);
    batch.SetProblem(0, 1);
    batch.SetAnswer(0, answer);
    EXPECT_FALSE(SummaryBuilder().Add(Rows(batch)).ok());
  }
}

TEST(Percentile, UsesNearestRank) {
  const ProblemSummary summary = SummarizeAnswers({1, 2, 3, 2050});
  EXPECT_EQ(summary.GetPercentile(50).high, 2);
  EXPECT_EQ(summary.GetPercentile(51).low, 3);
  EXPECT_EQ(summary.GetPercentile(99).low, 2048);
  EXPECT_EQ(summary.GetPercentile(99).high, 2050);
}

}  // namespace
}  // namespace solvemill
