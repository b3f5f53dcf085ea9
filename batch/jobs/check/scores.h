// Counts verdicts by group and by expected answer. Only integers are
// accumulated, so the scores do not depend on the order in which threads add
// them.

#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "batch/jobs/check/grade.h"

namespace solvemill {

// Indexed by Verdict.
using VerdictCounts = std::array<int64_t, kVerdictNames.size()>;

// The verdicts of a set of instances in one group.
struct Score {
  // An instance's sample count, and its count of optimal samples.
  using SampleCounts = std::pair<int64_t, int64_t>;

  // To score one instance, call Add() for each row, then EndInstance() once.
  void Add(const Grade& grade);
  void EndInstance(int64_t sample_count);

  void Add(const Score& other);

  int64_t count(Verdict verdict) const {
    return verdicts[std::to_underlying(verdict)];
  }
  int64_t total() const {
    return std::reduce(verdicts.begin(), verdicts.end());
  }

  // The probability that one of `k` samples is optimal: the mean, over the
  // checked instances, of its unbiased estimate (Chen et al., 2021). Missing
  // samples count as failures. Nullopt if no instance was checked.
  std::optional<double> EstimatePassAt(int64_t k) const;

  // Means over the solutions that reach the goal; nullopt if there are none.
  std::optional<double> GetMeanExcess() const;
  std::optional<double> GetMeanRatio() const;

  VerdictCounts verdicts{};
  int64_t solution_count = 0;  // That reach the goal, with a known excess.
  absl::int128 excess = 0;     // Summed over those solutions.
  // Count and sum of cost / expected answer, over the solutions whose expected
  // answer is positive. Set by ListGroups().
  int64_t ratio_count = 0;
  double ratio_sum = 0;
  // The number of checked instances for each SampleCounts, sorted by key.
  absl::InlinedVector<std::pair<SampleCounts, int64_t>, 2> instance_counts;
};

struct GroupScore {
  using AnswerKey = std::pair<ProblemId, int64_t>;

  std::vector<std::string> values;  // Of the --by columns, as JSON.
  Score overall;
  std::map<AnswerKey, Score> by_answer;  // Omits unknown answers.
};

class ScoreAggregator {
 public:
  struct Key {
    bool operator==(const Key&) const = default;
    template <typename H>
    friend H AbslHashValue(H hash, const Key& key) {
      return H::combine(std::move(hash), key.group, key.problem, key.answer,
                        key.instance_values);
    }

    uint32_t group;
    ProblemId problem;
    std::optional<int64_t> answer;
    std::string instance_values;  // --by values as JSON, one per line.
  };

  // Adds the score of the instance at `index` in one group.
  void Add(const Key& key, int64_t index, const Score& score);
  void Add(const ScoreAggregator& other);

  // Returns the groups, ordered by `Key::group` and then by first instance.
  // `get_values(key)` returns a group's --by values.
  std::vector<GroupScore> ListGroups(
      absl::FunctionRef<std::vector<std::string>(const Key&)> get_values) const;

 private:
  struct Entry {
    Score score;
    int64_t first_index = std::numeric_limits<int64_t>::max();
  };

  absl::flat_hash_map<Key, Entry> entries_;
};

}  // namespace solvemill
