#include "cli/text_tables.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "batch/core/text.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

std::string FormatRange(const Bucket& bucket) {
  return bucket.low == bucket.high
             ? FormatCount(bucket.low)
             : FormatCount(bucket.low) + ".." + FormatCount(bucket.high);
}

std::string FormatPercent(std::optional<double> fraction) {
  return fraction ? absl::StrFormat("%.2f%%", 100 * *fraction) : "-";
}

std::string FormatMeanExcess(const Score& score) {
  const std::optional<double> mean = score.GetMeanExcess();
  return mean ? absl::StrFormat("%.2f", *mean) : "-";
}

std::string FormatGroupName(const GroupScore& group) {
  constexpr size_t kMaxNameLength = 40;
  const std::string name = absl::StrJoin(
      group.values, ", ", [](std::string* out, std::string_view json) {
        out->append(json.starts_with('"') ? json.substr(1, json.size() - 2)
                                          : json);
      });
  return EscapeUnprintable(TruncateUtf8(name, kMaxNameLength));
}

// The columns of the totals table and the group table.
struct ScoreColumns {
  size_t verdict_count;
  std::span<const int64_t> pass_at;
  bool has_excess;
};

TextTable MakeTotalsTable(const Score& score, const ScoreColumns& columns) {
  TextTable rows;
  for (size_t i = 0; i < columns.verdict_count; ++i) {
    rows.push_back({std::string(kVerdictNames[i]),
                    FormatCount(score.verdicts[i]),
                    FormatPercent(static_cast<double>(score.verdicts[i]) /
                                  score.total())});
  }
  for (const int64_t k : columns.pass_at)
    rows.push_back(
        {absl::StrCat("pass@", k), "", FormatPercent(score.EstimatePassAt(k))});
  if (columns.has_excess)
    rows.push_back({"mean excess", FormatMeanExcess(score)});
  return rows;
}

TextTable MakeGroupTable(const CheckReport& report,
                         const ScoreColumns& columns) {
  TextTable rows = {{EscapeUnprintable(absl::StrJoin(report.by, ", "))}};
  rows[0].insert(rows[0].end(), kVerdictNames.begin(),
                 kVerdictNames.begin() + columns.verdict_count);
  for (const int64_t k : columns.pass_at)
    rows[0].push_back(absl::StrCat("pass@", k));
  if (columns.has_excess) rows[0].emplace_back("mean excess");
  for (const GroupScore& group : report.groups) {
    std::vector<std::string>& row =
        rows.emplace_back(1, FormatGroupName(group));
    for (size_t i = 0; i < columns.verdict_count; ++i)
      row.push_back(FormatCount(group.overall.verdicts[i]));
    for (const int64_t k : columns.pass_at)
      row.push_back(FormatPercent(group.overall.EstimatePassAt(k)));
    if (columns.has_excess) row.push_back(FormatMeanExcess(group.overall));
  }
  return rows;
}

// Returns the first kMaxGroups groups that have instances of `problem`.
std::vector<const GroupScore*> FindProblemGroups(ProblemId problem,
                                                 const CheckReport& report) {
  constexpr size_t kMaxGroups = 8;
  std::vector<const GroupScore*> groups;
  for (const GroupScore& group : report.groups) {
    const auto first = group.by_answer.lower_bound({problem, kUnsolvable});
    if (first != group.by_answer.end() && first->first.first == problem &&
        groups.size() < kMaxGroups)
      groups.push_back(&group);
  }
  return groups;
}

// Returns the scores of `groups` for each expected answer, or with
// `is_bucketed` for each bit length of the answer.
std::map<int64_t, std::vector<Score>> SumScoresByAnswer(
    ProblemId problem, std::span<const GroupScore* const> groups,
    bool is_bucketed) {
  std::map<int64_t, std::vector<Score>> scores;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const auto& [key, score] : groups[i]->by_answer) {
      const auto [key_problem, answer] = key;
      const int64_t low =
          is_bucketed && answer > 0 ? std::bit_floor<uint64_t>(answer) : answer;
      if (key_problem == problem)
        scores.try_emplace(low, groups.size()).first->second[i].Add(score);
    }
  }
  return scores;
}

// Shows for each answer the percentage of optimal verdicts, and any mean
// excess.
TextTable MakeAnswerTable(ProblemId problem,
                          std::span<const GroupScore* const> groups,
                          std::string title) {
  constexpr size_t kMaxRows = 82;
  auto scores = SumScoresByAnswer(problem, groups, /*is_bucketed=*/false);
  const bool is_bucketed =
      scores.size() > kMaxRows || scores.rbegin()->first >= 1024;
  if (is_bucketed) scores = SumScoresByAnswer(problem, groups, is_bucketed);
  std::vector<bool> has_excess(groups.size());
  TextTable rows = {{std::move(title), "instances"}};
  for (size_t i = 0; i < groups.size(); ++i) {
    rows[0].push_back(groups[i]->values.empty() ? "optimal"
                                                : FormatGroupName(*groups[i]));
    has_excess[i] = std::ranges::any_of(
        scores, [i](const auto& row) { return row.second[i].excess > 0; });
    if (has_excess[i]) rows[0].emplace_back("excess");
  }
  for (const auto& [low, group_scores] : scores) {
    // Grouping by an instance column gives each group different instances.
    int64_t instance_count = 0;
    for (const Score& score : group_scores) {
      int64_t group_total = 0;
      for (const auto& [attempt_count, count] : score.instance_counts)
        group_total += count;
      instance_count = std::max(instance_count, group_total);
    }
    std::vector<std::string>& row = rows.emplace_back();
    row = {FormatRange({low, is_bucketed && low > 1 ? low + (low - 1) : low}),
           FormatCount(instance_count)};
    for (size_t i = 0; i < groups.size(); ++i) {
      const Score& score = group_scores[i];
      row.push_back(score.total() == 0
                        ? "-"
                        : FormatPercent(static_cast<double>(
                                            score.count(Verdict::kOptimal)) /
                                        score.total()));
      if (has_excess[i]) row.push_back(FormatMeanExcess(score));
    }
  }
  return rows;
}

// Merges the histogram's buckets into bars: of equal width if that separates
// the answers, else one for each bit length. No bucket is split.
std::vector<Bucket> MakeBars(const ProblemSummary& problem) {
  constexpr int64_t kMaxBars = 40;
  const Bucket& last = problem.histogram.back();
  const uint64_t answer_range = problem.max_answer - problem.min_answer;
  const int64_t width = std::bit_ceil(std::max<uint64_t>(
      answer_range / kMaxBars + 1, last.high - last.low + 1));
  const bool by_bit_length =
      problem.GetPercentile(25).high - problem.min_answer < width / 64;
  std::vector<Bucket> bars;
  for (const Bucket& bucket : problem.histogram) {
    if (bars.empty() || bucket.low > bars.back().high) {
      const int64_t low = by_bit_length ? std::bit_floor<uint64_t>(bucket.low)
                                        : bucket.low / width * width;
      bars.push_back(
          {low,
           low + ((by_bit_length ? std::max<int64_t>(low, 1) : width) - 1)});
    }
    bars.back().count += bucket.count;
  }
  bars.front().low = problem.min_answer;
  bars.back().high = problem.max_answer;
  return bars;
}

std::string FormatDistribution(const ProblemSummary& problem) {
  constexpr int kMaxBarLength = 40;
  if (problem.solved == 0) return "";
  std::string text = absl::StrCat("\n", GetProblemName(problem.problem), ":");
  for (const int percent : {25, 50, 75, 90, 99}) {
    absl::StrAppend(&text, "  p", percent, " ",
                    FormatRange(problem.GetPercentile(percent)));
  }
  text += '\n';

  const std::vector<Bucket> bars = MakeBars(problem);
  TextTable rows;

  for (const Bucket& bar : bars)
    rows.push_back({"", FormatRange(bar), FormatCount(bar.count)});
  const std::vector<std::string> labels =
      absl::StrSplit(FormatTable(rows), '\n');
  const double max_count = std::ranges::max(bars, {}, &Bucket::count).count;
  for (size_t i = 0; i < bars.size(); ++i) {
    const int length =
        std::max<int>(1, kMaxBarLength * (bars[i].count / max_count));
    absl::StrAppend(&text, labels[i], "  ", std::string(length, '#'), "\n");
  }
  return text;
}

}  // namespace

std::string FormatTable(const TextTable& rows) {
  std::vector<int> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    absl::StrAppendFormat(&text, "%-*s", widths[0], row[0]);
    for (size_t i = 1; i < row.size(); ++i)
      absl::StrAppendFormat(&text, "  %*s", widths[i], row[i]);
    text += '\n';
  }
  return text;
}

std::string FormatScores(const CheckReport& report,
                         const GradingOptions& options, bool has_bounds) {
  if (report.instance_count == 0) return "";
  std::vector<const Schema*> problems;
  for (const Problem& problem : GetProblems()) {
    if (!FindProblemGroups(problem.schema.id, report).empty())
      problems.push_back(&problem.schema);
  }
  // A mean over several problems would mix moves and seconds.
  const auto has_one_problem = [](const GroupScore& group) {
    return group.by_answer.empty() || group.by_answer.begin()->first.first ==
                                          group.by_answer.rbegin()->first.first;
  };
  const ScoreColumns columns = {
      CountVerdicts(has_bounds), options.pass_at,
      std::ranges::all_of(report.groups, has_one_problem) &&
          std::ranges::any_of(report.groups, [](const GroupScore& group) {
            return group.overall.excess > 0;
          })};
  std::string text =
      FormatTable(report.by.empty()
                      ? MakeTotalsTable(report.groups.front().overall, columns)
                      : MakeGroupTable(report, columns));
  for (const Schema* problem : problems) {
    absl::StrAppend(
        &text, "\n",
        FormatTable(MakeAnswerTable(
            problem->id, FindProblemGroups(problem->id, report),
            problems.size() > 1 ? absl::StrCat(problem->name, " answer")
                                : "answer")));
  }
  return problems.empty() ? text : text + "\n";
}

std::string FormatCounts(const Summary& summary) {
  if (summary.problems.empty()) return "";
  TextTable rows = {{"problem", "solved", "bounded", "unsolvable", "invalid",
                     "gave up", "min", "mean", "max"}};
  for (const ProblemSummary& problem : summary.problems) {
    const bool has_answers = problem.solved > 0;
    rows.push_back({
        std::string(GetProblemName(problem.problem)),
        FormatCount(problem.solved),
        FormatCount(problem.bounded),
        FormatCount(problem.unsolvable),
        FormatCount(problem.invalid),
        FormatCount(problem.gave_up),
        has_answers ? FormatCount(problem.min_answer) : "-",
        has_answers ? absl::StrFormat("%.2f", problem.mean_answer()) : "-",
        has_answers ? FormatCount(problem.max_answer) : "-",
    });
  }
  if (std::ranges::none_of(summary.problems, &ProblemSummary::bounded)) {
    constexpr int kBoundedColumn = 2;
    for (auto& row : rows) row.erase(row.begin() + kBoundedColumn);
  }
  return FormatTable(rows);
}

std::string FormatStats(const Summary& summary) {
  std::string text =
      absl::StrCat("instances: ", FormatCount(summary.instance_count), "\n",
                   FormatCounts(summary));
  for (const ProblemSummary& problem : summary.problems)
    text += FormatDistribution(problem);
  return text;
}

}  // namespace solvemill
