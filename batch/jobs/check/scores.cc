#include "batch/jobs/check/scores.h"

#include <algorithm>
#include <cassert>
#include <ranges>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/jobs/check/check.h"
#include "batch/problems/registry.h"
#include "batch/text/escapes.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

std::optional<double> GetMean(double sum, int64_t count) {
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

std::string FormatJsonKey(std::string_view name) {
  std::string key;
  json::AppendString(name, key);
  return key + ':';
}

std::string FormatJsonNumber(std::optional<double> number) {
  return number ? FormatShortest(*number) : "null";
}

// Returns the JSON members "verdicts" and "pass_at", and the means of
// --details.
std::string FormatMembers(const Score& score, const GradingOptions& options,
                          bool bounds) {
  std::string text = R"("verdicts":{)";
  for (size_t i = 0; i < CountVerdicts(bounds); ++i)
    absl::StrAppend(&text, i > 0 ? "," : "", FormatJsonKey(kVerdictNames[i]),
                    score.verdicts[i]);
  const auto append_pass = [&](std::string* out, int64_t k) {
    absl::StrAppend(out, FormatJsonKey(absl::StrCat(k)),
                    FormatJsonNumber(score.EstimatePassAt(k)));
  };
  absl::StrAppend(&text, R"(},"pass_at":{)",
                  absl::StrJoin(options.pass_at, ",", append_pass), "}");
  if (options.grade.details)
    absl::StrAppend(
        &text, R"(,"mean_excess":)", FormatJsonNumber(score.GetMeanExcess()),
        R"(,"mean_ratio":)", FormatJsonNumber(score.GetMeanRatio()));
  return text;
}

std::map<GroupScore::AnswerKey, Score> MergeProblems(const GroupScore& group) {
  std::map<GroupScore::AnswerKey, Score> merged;
  for (const auto& [key, score] : group.by_answer)
    merged[{kNoProblem, key.second}].Add(score);
  return merged;
}

}  // namespace

void Score::Add(const Grade& grade) {
  ++verdicts[std::to_underlying(grade.verdict)];
  if (!grade.has_moves || !grade.excess) return;
  ++solution_count;
  excess += *grade.excess;
}

void Score::EndInstance(int64_t sample_count) {
  assert(instance_counts.empty());
  if (count(Verdict::kUnchecked) < total())
    instance_counts.push_back({{sample_count, count(Verdict::kOptimal)}, 1});
}

void Score::Add(const Score& other) {
  solution_count += other.solution_count;
  excess += other.excess;
  ratio_count += other.ratio_count;
  ratio_sum += other.ratio_sum;
  for (size_t i = 0; i < verdicts.size(); ++i) verdicts[i] += other.verdicts[i];
  assert(std::ranges::is_sorted(instance_counts));
  for (const auto& [sample_counts, count] : other.instance_counts) {
    auto it = std::ranges::lower_bound(instance_counts,
                                       std::pair(sample_counts, int64_t{0}));
    if (it == instance_counts.end() || it->first != sample_counts)
      it = instance_counts.insert(it, {sample_counts, 0});
    it->second += count;
  }
}

std::optional<double> Score::EstimatePassAt(int64_t k) const {
  assert(k >= 1);
  double pass_sum = 0;
  int64_t checked_count = 0;
  for (const auto& [sample_counts, count] : instance_counts) {
    const int64_t sample_count = std::max(sample_counts.first, k);
    // The probability that k samples drawn without replacement include no
    // optimal one.
    double miss_probability = 1;
    for (int64_t i = 0; i < sample_counts.second; ++i)
      miss_probability *=
          std::max(0.0, 1 - static_cast<double>(k) / (sample_count - i));
    pass_sum += count * (1 - miss_probability);
    checked_count += count;
  }
  return GetMean(pass_sum, checked_count);
}

std::optional<double> Score::GetMeanExcess() const {
  return GetMean(static_cast<double>(excess), solution_count);
}

std::optional<double> Score::GetMeanRatio() const {
  return GetMean(ratio_sum, ratio_count);
}

void ScoreAggregator::Add(const Key& key, int64_t index, const Score& score) {
  Entry& entry = entries_[key];
  entry.score.Add(score);
  entry.first_index = std::min(entry.first_index, index);
}

void ScoreAggregator::Add(const ScoreAggregator& other) {
  for (const auto& [key, entry] : other.entries_)
    Add(key, entry.first_index, entry.score);
}

std::vector<GroupScore> ScoreAggregator::ListGroups(
    absl::FunctionRef<std::vector<std::string>(const Key&)> get_values) const {
  // Sort the keys, so that floating-point sums do not depend on scheduling.
  std::map<std::pair<uint32_t, int64_t>, const Key*> keys;
  for (const auto& [key, entry] : entries_)
    keys[{key.group, entry.first_index}] = &key;
  std::vector<GroupScore> groups;
  absl::flat_hash_map<std::pair<uint32_t, std::string_view>, size_t>
      group_indexes;
  for (const Key* key : keys | std::views::values) {
    const auto [it, is_new] = group_indexes.try_emplace(
        {key->group, key->instance_values}, groups.size());
    if (is_new) groups.push_back({get_values(*key)});
    Score score = entries_.at(*key).score;
    if (key->answer > 0) {
      score.ratio_count = score.solution_count;
      score.ratio_sum = score.solution_count +
                        static_cast<double>(score.excess) / *key->answer;
    }
    groups[it->second].overall.Add(score);
    if (key->answer)
      groups[it->second].by_answer[{key->problem, *key->answer}] = score;
  }
  return groups;
}

std::string EncodeScores(const CheckReport& report,
                         const GradingOptions& options, bool bounds) {
  const auto append_answer = [&](std::string* out, const auto& entry) {
    const auto [problem, expected] = entry.first;
    absl::StrAppend(
        out, "{",
        options.grade.details
            ? absl::StrCat(R"("problem":")", GetProblemEnumName(problem), "\",")
            : "",
        R"("expected":)", expected, ",",
        FormatMembers(entry.second, options, bounds), "}");
  };
  const auto append_group = [&](std::string* out, const GroupScore& group) {
    absl::StrAppend(out, R"({"by":{)");
    for (size_t i = 0; i < report.by.size(); ++i)
      absl::StrAppend(out, i > 0 ? "," : "", FormatJsonKey(report.by[i]),
                      group.values[i]);
    absl::StrAppend(out, "},", FormatMembers(group.overall, options, bounds),
                    R"(,"by_answer":[)",
                    absl::StrJoin(options.grade.details ? group.by_answer
                                                        : MergeProblems(group),
                                  ",", append_answer),
                    "]}");
  };
  return absl::StrCat(R"({"groups":[)",
                      absl::StrJoin(report.groups, ",", append_group), "]}\n");
}

}  // namespace solvemill
