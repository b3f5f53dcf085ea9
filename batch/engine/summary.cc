#include "batch/engine/summary.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/engine/find_counters.h"
#include "batch/problems/registry.h"
#include "tbb/enumerable_thread_specific.h"

namespace solvemill {
namespace {

Bucket GetWideBucketBounds(int bucket) {
  const int shift = kExactBits - kSplitBits + (bucket >> kSplitBits);
  const int64_t low = int64_t{(1 << kSplitBits) + bucket % (1 << kSplitBits)}
                      << shift;
  return {low, low + ((int64_t{1} << shift) - 1)};
}

struct Counts {
  void Add(const Counts& other) {
    std::ranges::transform(counters, other.counters, counters.begin(),
                           std::plus());
    for (size_t id = 0; id < wide_totals.size(); ++id)
      wide_totals[id].Add(other.wide_totals[id]);
  }

  ProblemSummary Summarize(ProblemId problem) const {
    const int64_t* const values = &counters[problem * kCountersPerProblem];
    const WideTotals& totals = wide_totals[problem];
    ProblemSummary summary{.problem = problem,
                           .unsolvable = values[kUnsolvableCounter],
                           .invalid = values[kInvalidCounter],
                           .gave_up = values[kGaveUpCounter],
                           .bounded = values[kBoundedCounter],
                           .answer_sum = totals.sum};
    for (int i = 0; i < kExactBuckets + kWideBuckets; ++i) {
      const int64_t count = values[kFirstBucketCounter + i];
      if (count == 0) continue;
      const bool is_exact = i < kExactBuckets;
      if (summary.solved == 0) summary.min_answer = is_exact ? i : totals.min;
      summary.max_answer = is_exact ? i : totals.max;
      summary.solved += count;
      if (is_exact) summary.answer_sum += absl::uint128(count) * i;
      summary.histogram.push_back(
          is_exact ? Bucket{i, i} : GetWideBucketBounds(i - kExactBuckets));
      summary.histogram.back().count = count;
    }
    return summary;
  }

  // The two vectors are indexed by ProblemId, including kNoProblem.
  std::vector<WideTotals> wide_totals =
      std::vector<WideTotals>(GetProblems().size() + 1);
  std::vector<int64_t> counters =
      std::vector<int64_t>(wide_totals.size() * kCountersPerProblem);
};

}  // namespace

double ProblemSummary::mean_answer() const {
  // NOLINTNEXTLINE(google-runtime-float): a double would round a large sum.
  return static_cast<double>(static_cast<long double>(answer_sum) / solved);
}

Bucket ProblemSummary::GetPercentile(int percent) const {
  int64_t rank =
      static_cast<int64_t>((absl::int128{solved} * percent + 99) / 100);
  Bucket result;
  for (const Bucket& bucket : histogram) {
    result = bucket;
    rank -= bucket.count;
    if (rank <= 0) break;
  }
  result.low = std::max(result.low, min_answer);
  result.high = std::min(result.high, max_answer);
  return result;
}

void ProblemSummary::Add(const ProblemSummary& other) {
  if (other.solved > 0) {
    min_answer =
        solved > 0 ? std::min(min_answer, other.min_answer) : other.min_answer;
    max_answer = std::max(max_answer, other.max_answer);
  }
  solved += other.solved;
  unsolvable += other.unsolvable;
  invalid += other.invalid;
  gave_up += other.gave_up;
  bounded += other.bounded;
  answer_sum += other.answer_sum;
  for (const Bucket& bucket : other.histogram) {
    auto it = std::ranges::lower_bound(histogram, bucket.low, {}, &Bucket::low);
    if (it == histogram.end() || it->low != bucket.low)
      it = histogram.insert(it, {bucket.low, bucket.high});
    it->count += bucket.count;
  }
}

void Summary::Add(const Summary& other) {
  instance_count += other.instance_count;
  for (const ProblemSummary& problem : other.problems) {
    auto it = std::ranges::lower_bound(problems, problem.problem, {},
                                       &ProblemSummary::problem);
    if (it == problems.end() || it->problem != problem.problem)
      it = problems.insert(it, {problem.problem});
    it->Add(problem);
  }
}

bool Summary::all_answered() const {
  return std::ranges::all_of(problems, [](const ProblemSummary& problem) {
    return problem.invalid == 0 && problem.gave_up == 0;
  });
}

struct SummaryBuilder::PerThread : tbb::enumerable_thread_specific<Counts> {};

SummaryBuilder::SummaryBuilder() : per_thread_(std::make_unique<PerThread>()) {}
SummaryBuilder::~SummaryBuilder() = default;

absl::Status SummaryBuilder::Add(Rows rows) {
  Counters indexes;
  FindCounters(rows, indexes);
  for (size_t row = rows.begin; indexes.min_answer < kUnsolvable; ++row) {
    if (rows.batch.answer(row) == indexes.min_answer)
      return rows.batch.MakeError(
          row, absl::StrCat(indexes.min_answer,
                            " is not a valid answer: the minimum is -1"));
  }
  Counts& counts = per_thread_->local();
  int64_t* const counters = counts.counters.data();
  for (size_t row = rows.begin; row < rows.end; ++row) {
    assert(indexes.by_row[row] < counts.counters.size());
    ++counters[indexes.by_row[row]];
  }
  for (size_t id = 0; id < counts.wide_totals.size(); ++id) {
    if ((indexes.wide_problems >> id & 1) != 0)
      counts.wide_totals[id].Add(SumWideAnswers(rows, id));
  }
  return absl::OkStatus();
}

Summary SummaryBuilder::Summarize() const {
  Counts total;
  for (const Counts& counts : *per_thread_) total.Add(counts);
  Summary summary;
  for (size_t id = 0; id <= GetProblems().size(); ++id) {
    ProblemSummary problem = total.Summarize(id);
    const int64_t count = problem.solved + problem.unsolvable +
                          problem.invalid + problem.gave_up + problem.bounded;
    summary.instance_count += count;
    if (count > 0) summary.problems.push_back(std::move(problem));
  }
  return summary;
}

void WarnIfAllUnsolvable(const Summary& summary,
                         absl::FunctionRef<void(std::string_view)> warn) {
  constexpr int64_t kMinInstances = 10;
  for (const ProblemSummary& problem : summary.problems) {
    if (problem.problem == kNoProblem || problem.unsolvable < kMinInstances ||
        problem.solved + problem.gave_up + problem.bounded > 0)
      continue;
    const std::string_view warning =
        GetProblem(problem.problem).all_unsolvable_warning;
    if (!warning.empty()) warn(warning);
  }
}

}  // namespace solvemill
