// `generate`: determinism, distributions, filters, labels and prompts.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "re2/re2.h"
#include "solvers/hide_and_seek/solver.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Le;
using ::testing::Not;
using ::testing::SizeIs;
using ::testing::StartsWith;

using Numbers = std::vector<int64_t>;
using Counts = std::map<std::string, int>;

Numbers ParseNumbers(const std::string& text) {
  std::istringstream stream(text);
  Numbers numbers;
  for (int64_t number = 0; stream >> number;) numbers.push_back(number);
  return numbers;
}

Counts CountLines(const std::string& text) {
  Counts counts;
  for (const std::string_view line :
       absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    ++counts[std::string(line)];
  }
  return counts;
}

// Pearson's chi-squared test, with a tolerance of five standard deviations.
void ExpectUniform(const Counts& counts, size_t outcome_count) {
  ASSERT_EQ(counts.size(), outcome_count);
  double draw_count = 0;
  for (const auto& [outcome, count] : counts) draw_count += count;
  const double mean = draw_count / static_cast<double>(outcome_count);
  double chi_squared = 0;
  for (const auto& [outcome, count] : counts)
    chi_squared += (count - mean) * (count - mean) / mean;
  const auto degrees_of_freedom = static_cast<double>(outcome_count - 1);
  EXPECT_NEAR(chi_squared, degrees_of_freedom,
              5 * std::sqrt(2 * degrees_of_freedom));
}

class GenerateTest : public testing::Test, protected Shell {
 protected:
  static std::string MakeCommand(std::string_view flags) {
    return absl::StrCat("solvemill generate --problem ", flags);
  }

  std::string Generate(std::string_view flags) const {
    return RunForStdout(MakeCommand(flags));
  }

  // Returns the generated instances' answers. Fails if an instance is invalid.
  Numbers GetAnswers(std::string_view flags) const {
    return ParseNumbers(RunForStdout(
        MakeCommand(flags) + " --to binpb | solvemill solve --to judge"));
  }

  Counts CountInstances(std::string_view flags) const {
    return CountLines(Generate(flags));
  }

  // Returns the generated instances' answers, run-length encoded: "2x1 4x2" is
  // two answers of 1, then four of 2.
  std::string CountAnswers(std::string_view flags) const {
    return RunForStdout(
        MakeCommand(flags) +
        R"( | solvemill solve --to judge | uniq -c | awk '{ print $1 "x" $2 }' | paste -sd ' ')");
  }
};

TEST_F(GenerateTest, OutputMatchesGoldenChecksumsAtAnyThreadCount) {
  const std::pair<std::string_view, std::string_view> kGolden[] = {
      {"mixed --count 30000", "1aee995b6fb21d19"},
      {"mixed --count 3000 --min-answer 5 --max-answer 9 --unique",
       "da1da41817c02eda"},
      {"puzzle --count 500 --board 5x2 --min-answer 40", "5f909aa64dd4dce7"},
      {"puzzle --count 500 --board 4x4", "a8f5145aae2bb34e"},
      {"puzzle --count 20 --board 4x4 --max-answer 25", "f1b911c902d8c753"},
      {"sharks --count 200 --grid-size 2..20 --sharks 2..200 --any-colour",
       "a9b168a6ebeec218"},
  };
  for (const auto& [flags, checksum] : kGolden) {
    for (const int threads : {1, 2, 16}) {
      EXPECT_THAT(
          Generate(absl::StrCat(flags, " --seed 7 --to binpb --threads ",
                                threads, " | sha256sum")),
          StartsWith(std::string(checksum)))
          << flags << " on " << threads;
    }
  }
}

TEST_F(GenerateTest, ASmallerCountGivesAPrefix) {
  for (const std::string flags :
       {"mixed", "hide-and-seek --max-position 40 --unique"}) {
    EXPECT_THAT(Generate(flags + " --count 1500"),
                StartsWith(Generate(flags + " --count 333")));
    EXPECT_EQ(Generate(flags + " --count 0"), "");
  }
}

TEST_F(GenerateTest, SeedsGiveDisjointNumbers) {
  std::set<int64_t> seen;
  for (const int seed : {0, 1, 2, 3}) {
    const Numbers numbers = ParseNumbers(Generate(
        absl::StrCat("hide-and-seek --max-position 1000000000000000000 "
                     "--count 5000 --to judge --seed ",
                     seed)));
    seen.insert(numbers.begin(), numbers.end());
  }
  EXPECT_EQ(seen.size(), 4 * 2 * 5000);
}

TEST_F(GenerateTest, MixedHasTheDocumentedProportions) {
  Generate("mixed --count 40000 -o mixed.jsonl");
  const auto get_fraction = [&](std::string_view field) {
    return std::stod(RunForStdout(
               absl::StrCat("grep -c '", field, "' mixed.jsonl"))) /
           40000;
  };
  EXPECT_NEAR(get_fraction("tiles"), 0.50, 0.01);
  EXPECT_NEAR(get_fraction("target"), 0.49, 0.01);
  EXPECT_NEAR(get_fraction("grid"), 0.01, 0.002);
}

TEST_F(GenerateTest, EveryInstanceIsValid) {
  for (const std::string flags : {
           "mixed",
           "puzzle --board 2x2",
           "puzzle --board 4x2",
           "hide-and-seek --max-position 0",
           "sharks --grid-size 2..9 --sharks 2..99 --scent 1..1000",
           "sharks --grid-size 2..9 --sharks 2..99 --any-colour",
           "sharks --grid-size 2..5 --sharks 13",
           "sharks --grid-size 5 --sharks 13 --any-colour",
           "sharks --grid-size 6 --sharks 18 --any-colour",
       }) {
    EXPECT_THAT(GetAnswers(flags + " --count 400"), SizeIs(400)) << flags;
  }
}

TEST_F(GenerateTest, JudgeTextHoldsTheSameInstances) {
  for (const std::string problem : {"puzzle", "hide-and-seek", "sharks"}) {
    EXPECT_EQ(Generate(absl::StrCat(problem,
                                    " --count 50 --to judge | solvemill "
                                    "convert --to jsonl --problem ",
                                    problem)),
              Generate(problem + " --count 50"));
  }
}

TEST_F(GenerateTest, SharksStartOnOneColorByDefault) {
  const auto count_colors = [&](const std::string& flags) {
    const Numbers numbers = ParseNumbers(Generate(
        "sharks --count 1 --grid-size 10 --sharks 30 --to judge" + flags));
    std::set<int> colors;
    for (int cell = 0; cell < 100; ++cell) {
      if (numbers.at(3 + cell) != 0) colors.insert((cell / 10 + cell) % 2);
    }
    return colors.size();
  };
  EXPECT_EQ(count_colors(""), 1);
  EXPECT_EQ(count_colors(" --any-colour"), 2);
}

TEST_F(GenerateTest, AnswersLieInTheRange) {
  struct Case {
    std::string_view flags;
    int64_t low;
    int64_t high;
  };
  constexpr std::string_view kLargePositions =
      "hide-and-seek --count 50 --max-position 1000000000000000000";
  const Case kCases[] = {
      {"puzzle --count 300", 0, 3},
      {"puzzle --count 300 --board 2x4", 30, 33},
      {"puzzle --count 300 --board 4x2", 30, 33},
      {"puzzle --count 10 --board 4x4", 29, 29},
      {"puzzle --count 1 --board 4x4", 0, 45},
      {"hide-and-seek --count 300", 12, 12},
      {"hide-and-seek --count 300", 100'000, 100'000},
      {kLargePositions, 0, 0},
      {kLargePositions, 500, 501},
      {kLargePositions, 999'999'999'999'999'990, 1'000'000'000'000'000'000},
      {"sharks --count 50", 40, 45},
      {"mixed --count 1000", 10, 12},
  };
  for (const auto& [flags, low, high] : kCases) {
    EXPECT_THAT(GetAnswers(absl::StrCat(flags, " --min-answer ", low,
                                        " --max-answer ", high)),
                AllOf(Not(SizeIs(0)), Each(AllOf(Ge(low), Le(high)))))
        << flags;
  }
}

TEST_F(GenerateTest, SolvableExcludesMinusOne) {
  for (const std::string flags :
       {"puzzle --count 300", "puzzle --board 3x2 --count 300",
        "sharks --any-colour --count 300"}) {
    EXPECT_THAT(GetAnswers(flags), Contains(-1)) << flags;
    EXPECT_THAT(GetAnswers(flags + " --solvable"), Each(Ge(0))) << flags;
  }
  // With --max-nodes 0, every solvable board is reported as gave_up.
  EXPECT_EQ(
      Shell::Run(MakeCommand("puzzle --board 4x4 --count 100 | solvemill solve "
                             "--max-nodes 0 --to judge | sort -u"))
          .out,
      "gave_up\n");
}

TEST_F(GenerateTest, BoardsAreUniform) {
  ExpectUniform(CountInstances("puzzle --board 2x3 --count 20000"), 720);
  ExpectUniform(CountInstances("puzzle --board 3x2 --count 20000 --solvable"),
                360);
  // 221 boards take 30 moves and 2 take 31.
  ExpectUniform(CountInstances("puzzle --min-answer 30 --count 20000"), 223);
}

TEST_F(GenerateTest, SharksAreUniform) {
  const auto count = [&](std::string_view flags, std::string_view pattern) {
    return CountLines(
        Generate(absl::StrCat("sharks --count 5000 --grid-size ", flags,
                              " | grep -o '", pattern, "'")));
  };
  ExpectUniform(count("4 --sharks 2", R"(grid":[^]]*)"), 112);  // 2 * 8 * 7
  ExpectUniform(count("3 --sharks 2 --any-colour", R"(grid":[^]]*)"), 72);
  ExpectUniform(count("3 --sharks 3", R"(facing":[^]]*)"), 64);
  ExpectUniform(count("3", R"(priorities":.\{8\})"), 24);
}

TEST_F(GenerateTest, PairsAreUniformWithinAnAnswerRange) {
  constexpr int64_t kMaxPosition = 700;
  const std::pair<int64_t, int64_t> kRanges[] = {
      {0, 0}, {3, 3}, {20, 20}, {150, 150}, {400, 401}, {690, 700}};
  for (const auto& [low, high] : kRanges) {
    size_t pair_count = 0;
    for (int64_t start = 0; start <= kMaxPosition; ++start) {
      for (int64_t target = 0; target <= kMaxPosition; ++target) {
        const int64_t answer = hide_and_seek::Solve({start, target});
        if (low <= answer && answer <= high) ++pair_count;
      }
    }
    const std::string flags = absl::StrCat(
        "hide-and-seek --to judge --max-position ", kMaxPosition,
        " --min-answer ", low, " --max-answer ", high, " --count ");
    SCOPED_TRACE(flags);
    ExpectUniform(CountInstances(absl::StrCat(flags, 16 * pair_count)),
                  pair_count);
    EXPECT_THAT(RunForStderr(3, MakeCommand(absl::StrCat(flags, pair_count + 1,
                                                         " --unique"))),
                HasSubstr("allow at most"));
  }
}

TEST_F(GenerateTest, UniqueExhaustsSmallSpaces) {
  const std::pair<std::string_view, int> kSpaces[] = {
      {"puzzle --min-answer 31", 2},
      {"puzzle --board 2x4 --solvable", 20160},
      {"puzzle --board 4x4 --max-answer 5", 1 + 2 + 4 + 10 + 24 + 54},
      {"hide-and-seek --max-position 49", 2500},
      {"hide-and-seek --max-position 9 --max-answer 0", 10 + 7},
  };
  for (const auto& [flags, size] : kSpaces) {
    const std::string unique = absl::StrCat(flags, " --unique --count ");
    EXPECT_THAT(CountInstances(absl::StrCat(unique, size)), SizeIs(size));
    EXPECT_THAT(RunForStderr(3, MakeCommand(absl::StrCat(unique, size + 1))),
                HasSubstr("different instances"));
  }
}

TEST_F(GenerateTest, AlongFollowsEachSolutionToTheMinAnswer) {
  struct Case {
    std::string flags;
    size_t cell_count;
    int64_t min_answer;
  };
  const Case kCases[] = {
      {"--board 2x4 --goal snail", 8, 0},
      {"--min-answer 20", 9, 20},
      {"--board 3x5 --goal blank-first --scramble 14", 15, 0},
      {"--board 4x4 --min-answer 6 --max-answer 16", 16, 6},
      {"--board 6x5 --max-answer 12", 30, 0},
  };
  for (const auto& [case_flags, cell_count, min_answer] : kCases) {
    SCOPED_TRACE(case_flags);
    const std::string flags = "puzzle " + case_flags;
    const auto generate_boards = [&](std::string_view extra_flags) {
      const Numbers tiles = ParseNumbers(Generate(
          absl::StrCat(flags, extra_flags,
                       R"( | grep -o 'tiles":[^]]*' | tr -c '0-9\n' ' ')")));
      std::vector<Numbers> boards;
      for (auto first = tiles.begin(); first < tiles.end(); first += cell_count)
        boards.emplace_back(first, first + cell_count);
      return boards;
    };
    const std::vector<Numbers> boards = generate_boards(" --along --count 200");
    const Numbers answers = GetAnswers(flags + " --along --count 200");
    ASSERT_THAT(boards, SizeIs(200));
    ASSERT_THAT(answers, SizeIs(200));
    std::vector<Numbers> drawn;
    for (size_t i = 0; i < boards.size(); ++i) {
      if (i == 0 || answers[i - 1] <= min_answer) {
        drawn.push_back(boards[i]);
        continue;
      }
      EXPECT_EQ(answers[i], answers[i - 1] - 1);
      EXPECT_EQ(std::inner_product(boards[i].begin(), boards[i].end(),
                                   boards[i - 1].begin(), 0, std::plus(),
                                   std::not_equal_to()),
                2);
    }
    EXPECT_EQ(drawn, generate_boards(absl::StrCat(" --count ", drawn.size())));
  }
}

TEST_F(GenerateTest, AlongAppliesUniqueAndExcludeToEveryBoard) {
  const std::string flags = "puzzle --board 2x3 --solvable --unique --ids ";
  const Counts excluded = CountInstances(flags + "--count 60 | tee out.jsonl");
  const std::string remaining_flags =
      flags + "--along --exclude out.jsonl --count ";
  Counts boards = CountInstances(remaining_flags + "300");
  boards.insert(excluded.begin(), excluded.end());
  EXPECT_EQ(boards, CountInstances(flags + "--count 360"));
  EXPECT_THAT(RunForStderr(3, MakeCommand(remaining_flags + "301")),
              HasSubstr("there are no more"));
}

TEST_F(GenerateTest, AlongDependsOnNeitherThreadsNorCount) {
  const std::string flags =
      "puzzle --board 4x4 --scramble 16 --along --unique --labels --solutions";
  const std::string boards = Generate(flags + " --count 700 --threads 1");
  EXPECT_TRUE(boards == Generate(flags + " --count 700 --threads 16"));
  EXPECT_TRUE(boards.starts_with(Generate(flags + " --count 99")));
}

TEST_F(GenerateTest, LabelsEqualTheOutputOfSolve) {
  const std::pair<std::string_view, std::string_view> kCases[] = {
      {"mixed --count 600 --ids", "--solutions --next-moves"},
      {"mixed --count 600 --along --max-answer 9", "--solutions --to csv"},
      {"sharks --per-answer 3 --min-answer 5 --max-answer 9", "--to arrow"},
      {"sharks --count 9 --solvable", "--solutions"},
      {"sharks --count 9 --unsolvable", "--solutions"},
      {"hide-and-seek --count 9 --suite", "--solutions"},
      {"puzzle --board 4x4 --per-answer 2 --max-answer 9", "--solutions"},
      {"puzzle --board 3x5 --goal snail --scramble 14 --along --count 99",
       "--next-moves"},
      {"puzzle --board 6x6 --max-answer 9 --along --count 50", "--next-moves"},
  };
  for (const auto& [flags, result_flags] : kCases) {
    EXPECT_EQ(Generate(absl::StrCat(flags, " --labels ", result_flags)),
              Generate(absl::StrCat(flags, " | solvemill solve --keep all ",
                                    result_flags)))
        << flags;
  }
}

// A solution found while drawing a board may differ from that of `solve`.
TEST_F(GenerateTest, SolutionsFoundWhileDrawingAreOptimal) {
  for (const std::string flags :
       {"--board 3x5 --goal snail --scramble 14 --along",
        "--board 4x4 --goal blank-first --max-answer 9 --unique"}) {
    Generate("puzzle --count 200 --labels --solutions -o out.jsonl " + flags);
    EXPECT_THAT(Read("out.jsonl"), Not(HasSubstr(R"("solution":null)")));
    EXPECT_EQ(RunForStdout("solvemill check out.jsonl out.jsonl --to jsonl | "
                           "grep -c '\"optimal\"'"),
              "200\n");
  }
}

// Returns the groups of each match of `pattern` in `text`.
std::vector<std::vector<std::string>> FindMatches(std::string_view text,
                                                  const RE2& pattern) {
  std::vector<std::vector<std::string>> matches;
  std::vector<std::string_view> groups(pattern.NumberOfCapturingGroups() + 1);
  while (pattern.Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(),
                       std::ssize(groups))) {
    matches.emplace_back(groups.begin() + 1, groups.end());
    text = {groups[0].end(), text.end()};
  }
  return matches;
}

// Returns the instances that the prompts in `text` describe, as JSON Lines.
std::string ParsePrompts(std::string_view text) {
  const auto format_list = [](const std::string& numbers) {
    return absl::StrCat("[", absl::StrJoin(ParseNumbers(numbers), ","), "]");
  };
  std::string json;
  for (
      const auto& group : FindMatches(
          text,
          R"((\d+) rows and (\d+) columns[^:]*Start:\n([\d\s]+)Goal:\n([\d\s]+))")) {
    EXPECT_EQ(std::ranges::count(group[2], '\n'), std::stoi(group[0]) + 1);
    absl::StrAppend(&json, R"({"width":)", group[1], R"(,"tiles":)",
                    format_list(group[2]), R"(,"goal":)", format_list(group[3]),
                    "}\n");
  }
  for (const auto& group : FindMatches(text, R"(Start: (\d+)\nTarget: (\d+))"))
    absl::StrAppend(&json, R"({"start":)", group[0], R"(,"target":)", group[1],
                    "}\n");
  const RE2 facing_pattern(R"(starts facing (\d))");
  const RE2 orders_pattern(
      R"(facing 1:(.*)\n  facing 2:(.*)\n  facing 3:(.*)\n  facing 4:(.*))");
  for (
      const auto& group : FindMatches(
          text,
          R"((?s)k: (\d+)\nLast second: (\d+).*?:\n([\d\s]+)Orders(.*?)\n\n)")) {
    const std::string sharks = absl::StrReplaceAll(
        group[3], {{"up", "1"}, {"down", "2"}, {"left", "3"}, {"right", "4"}});
    const auto collect_groups = [&](const RE2& pattern) {
      std::string numbers;
      for (const auto& match : FindMatches(sharks, pattern))
        absl::StrAppend(&numbers, " ", absl::StrJoin(match, " "));
      return format_list(numbers);
    };
    absl::StrAppend(
        &json, R"({"scent_duration":)", group[0], R"(,"time_limit":)", group[1],
        R"(,"size":)", std::ranges::count(group[2], '\n') - 1, R"(,"grid":)",
        format_list(group[2]), R"(,"facing":)", collect_groups(facing_pattern),
        R"(,"priorities":)", collect_groups(orders_pattern), "}\n");
  }
  return json;
}

TEST_F(GenerateTest, EachInstanceCanBeParsedFromItsPrompt) {
  for (const char* flags :
       {"puzzle --board 2x5 --goal blank-first",
        "puzzle --board 4x3 --goal snail --moves tile",
        "puzzle --board 2x3 --goal '3 1 0 2 5 4'",
        "hide-and-seek --max-position 1000000000000000000",
        "sharks --grid-size 2..12 --sharks 2..30 --time-limit 77"}) {
    Write("parsed.jsonl",
          ParsePrompts(Generate(absl::StrCat(
              flags, " --seed 5 --count 300 --prompts --to csv"))));
    EXPECT_EQ(RunForStdout("solvemill convert parsed.jsonl --to jsonl"),
              Generate(absl::StrReplaceAll(flags, {{" --moves tile", ""}}) +
                       " --seed 5 --count 300"))
        << flags;
  }
}

TEST_F(GenerateTest, APromptStatesDefaultsAndTheMoveConvention) {
  EXPECT_THAT(Generate("puzzle --count 1 --prompts --to csv"),
              AllOf(HasSubstr("3 rows and 3 columns"),
                    HasSubstr("Goal:\n1 2 3\n4 5 6\n7 8 0\n"),
                    HasSubstr("in which the blank moves"),
                    HasSubstr("U swaps the blank with the tile above")));
  EXPECT_THAT(Generate("puzzle --suite --count 1 --prompts --moves tile"),
              AllOf(HasSubstr("in which the tile moves"),
                    HasSubstr("U swaps the blank with the tile below")));
  EXPECT_THAT(Generate("sharks --count 1 --prompts --to csv"),
              HasSubstr("Last second: 1000\n"));
  EXPECT_THAT(
      RunForStderr(2, MakeCommand("puzzle --suite --count 1 --prompts -o s/")),
      HasSubstr("takes no --ids, --labels, --prompts"));
}

TEST_F(GenerateTest, OutputWithPromptsIsSolvedAndCheckedWithNoFlag) {
  const std::string flags = "mixed --count 400 --seed 2 --ids --board 2x4 ";
  RunForStdout(MakeCommand(flags) +
               "| solvemill solve --solutions -o results.jsonl");
  const std::string expected = RunForStdout(
      MakeCommand(flags) + "--prompts | solvemill solve --keep prompt");
  EXPECT_THAT(expected, HasSubstr("<answer>"));
  for (const char* format : {"jsonl", "csv", "tsv", "parquet", "arrow"}) {
    for (const char* labels : {"", "--labels"}) {
      EXPECT_TRUE(
          RunForStdout(absl::StrCat(
              "set -e; f=out.", format, "; ", MakeCommand(flags), labels,
              " --prompts -o $f; solvemill check $f results.jsonl "
              ">/dev/null; solvemill solve $f --keep prompt --to "
              "jsonl")) == expected)
          << format << labels;
    }
  }
}

TEST_F(GenerateTest, LabelsFollowTheMoveConvention) {
  RunForStdout(MakeCommand(
      "puzzle --board 4x4 --scramble 14 --along --count 40 --labels "
      "--solutions --prompts --moves tile -o out.jsonl"));
  EXPECT_THAT(RunForStdout(
                  "solvemill check out.jsonl out.jsonl --moves tile --to jsonl "
                  "-o - | grep -c '\"verdict\":\"optimal\"'"),
              "40\n");
}

TEST_F(GenerateTest, ErrorsGiveTheReasonAndPreserveTheOutputFile) {
  struct Case {
    std::string_view flags;
    int exit_code;
    std::string_view reason;
  };
  const Case kCases[] = {
      {"puzzle --min-answer 9 --max-answer 8", 2, "9..8 is empty"},
      {"puzzle --scent 3", 2, "--scent does not apply to --problem puzzle"},
      {"sharks --board 3x3", 2, "--board does not apply"},
      {"sharks --blank -1", 2, "--blank does not apply"},
      {"hide-and-seek --any-colour", 2, "--any-colour does not apply"},
      {"sharks --scent 5..3", 2, "--scent: 5..3 is empty"},
      {"mixed --scramble 3 --unsolvable", 2,
       "--scramble cannot be combined with"},
      {"puzzle --board 101x5", 2, "101x5"},
      {"sharks --sharks 14", 2, "--grid-size 5 takes at most 13"},
      {"sharks --grid-size 1..4", 2, "1 is not from 2 to 256"},
      {"sharks --scent 4..", 2, "--scent"},
      {"hide-and-seek --max-position 1000000000000000001", 2, "is not from"},
      {"mixed --to judge", 2, "cannot hold"},
      {"puzzle --labels", 2, "binpb output cannot hold --labels"},
      {"puzzle --prompts", 2, "binpb output cannot hold --prompts"},
      {"puzzle --prompts --to judge", 2, "judge output cannot hold --prompts"},
      {"puzzle --moves blank", 2, "--moves needs --prompts, --solutions or"},
      {"sharks --prompts --moves blank", 2, "--moves does not apply"},
      {"puzzle --next-moves", 2, "--next-moves needs --labels"},
      {"sharks --along", 2, "--along does not apply"},
      {"puzzle --along --unsolvable", 2, "--along cannot be combined with"},
      {"puzzle --along --suite", 2, "--suite cannot be combined with --along"},
      {"puzzle --along --board 6x6", 2, "too hard to solve"},
      {"puzzle --min-answer 31 --unique", 3, "allow at most 2"},
      {"mixed --min-answer 32", 3, "the hardest take 31"},
      {"puzzle --min-answer 300", 3, "the hardest take 31"},
      {"puzzle --board 4x4 --min-answer 81", 3, "the hardest take 80"},
      {"puzzle --board 4x4 --min-answer 80", 3, "too rare"},
      {"hide-and-seek --min-answer 100001", 3, "--max-position is 100000"},
      {"sharks --max-answer 0", 3, "they take 1 to 1000"},
      {"sharks --grid-size 256 --max-answer 1 --sharks 50", 3, "widen"},
  };
  Write("out.binpb", "old");
  for (const auto& [flags, exit_code, reason] : kCases) {
    EXPECT_THAT(
        RunForStderr(exit_code, MakeCommand(flags) + " --count 3 -o out.binpb"),
        HasSubstr(std::string(reason)));
  }
  EXPECT_THAT(
      RunForStderr(2,
                   MakeCommand("puzzle --along --per-answer 1 --max-answer 3")),
      HasSubstr("--along cannot be combined with --per-answer"));
  EXPECT_EQ(Read("out.binpb"), "old");
  EXPECT_THAT(ListFiles(), ElementsAre("out.binpb"));
}

TEST_F(GenerateTest, PerAnswerGivesEachAnswerInAscendingOrder) {
  EXPECT_EQ(
      CountAnswers("puzzle --per-answer 5 --max-answer 3 --unique --at-most"),
      "1x0 2x1 4x2 5x3\n");
  EXPECT_EQ(CountAnswers("puzzle --per-answer 3 --min-answer 31 --max-answer "
                         "1000000000 --unique --at-most"),
            "2x31\n");
  EXPECT_EQ(
      CountAnswers(
          "puzzle --board 4x4 --per-answer 2 --min-answer 44 --max-answer 47"),
      "2x44 2x45 2x46 2x47\n");
  EXPECT_EQ(
      CountAnswers(
          "puzzle --board 6x7 --per-answer 2 --min-answer 19 --max-answer 20"),
      "2x19 2x20\n");
  EXPECT_EQ(CountAnswers(
                "hide-and-seek --per-answer 4 --min-answer 7 --max-answer 8"),
            "4x7 4x8\n");
  EXPECT_EQ(CountAnswers("sharks --per-answer 30 --max-answer 3 --at-most"),
            "30x1 30x2 30x3\n");
  EXPECT_THAT(
      RunForStderr(
          3, MakeCommand("puzzle --per-answer 5 --max-answer 3 --unique")),
      HasSubstr("--at-most"));
}

TEST_F(GenerateTest, PerAnswerIsIndependentOfThreadCount) {
  for (const std::string flags :
       {"sharks --per-answer 40 --min-answer 1 --max-answer 30 --ids",
        "puzzle --per-answer 300 --max-answer 31 --unique --at-most"}) {
    EXPECT_EQ(Generate(flags + " --threads 1"),
              Generate(flags + " --threads 5"));
  }
}

TEST_F(GenerateTest, ExcludeMatchesAnyRepresentationOfAnInstance) {
  Write("a.csv", "tiles,width,goal\n1 2 0 3,2,1 2 3 0\n1032,,\n");
  Write("b.txt", "1 2\n3 0\n");
  const std::string flags =
      "puzzle --board 2x2 --max-answer 2 --exclude a.csv --exclude b.txt ";
  EXPECT_EQ(CountAnswers(flags + "--per-answer 9 --unique --at-most"), "2x2\n");
  EXPECT_EQ(CountAnswers(flags + "--count 50"), "50x2\n");
  EXPECT_THAT(RunForStderr(3, MakeCommand(flags + "--count 3 --unique")),
              HasSubstr("there are no more"));
  EXPECT_THAT(RunForStderr(2, MakeCommand(flags + "--count 1 -o a.csv")),
              HasSubstr("is also the input a.csv"));
}

// Users store ids in their files, so the expected id must never change.
TEST_F(GenerateTest, AnIdDependsOnlyOnTheInstance) {
  const std::string flags = "puzzle --ids --count 1 ";
  EXPECT_THAT(Generate(flags + "--scramble 0"),
              HasSubstr(R"("id":"p-cca8e8577a8fe49ee8da")"));
  EXPECT_EQ(Generate(flags + "--scramble 0"),
            Generate(flags + "--max-answer 0 --seed 5 --goal 123456780"));
  EXPECT_THAT(Generate(flags + "--scramble 0 --goal snail"),
              Not(HasSubstr("p-cca8e8577a8fe49ee8da")));
}

TEST_F(GenerateTest, GeneratesUnsolvableAndScrambledInstances) {
  EXPECT_EQ(
      CountAnswers("puzzle --board 9x7 --goal snail --unsolvable --count 20"),
      "20x-1\n");
  EXPECT_EQ(CountAnswers("sharks --unsolvable --count 20"), "20x-1\n");
  EXPECT_EQ(CountAnswers("puzzle --board 30x30 --scramble 5 --count 20"),
            "20x5\n");
  EXPECT_THAT(
      RunForStderr(3, MakeCommand("hide-and-seek --unsolvable --count 1")),
      HasSubstr("no game of hide and seek is unsolvable"));
  EXPECT_THAT(
      RunForStderr(2,
                   MakeCommand("puzzle --unsolvable --max-answer 3 --count 1")),
      HasSubstr("--solvable or a range of answers"));
}

TEST_F(GenerateTest, UniqueFindsEverySearchedBoard) {
  EXPECT_EQ(Generate("puzzle --board 4x4 --max-answer 10 --count 3754 --unique "
                     "| sort -u | wc -l"),
            "3754\n");
}

TEST_F(GenerateTest, HardFifteenPuzzlesAreNotSelectedByManhattanDistance) {
  // The script counts the boards whose answer exceeds their Manhattan distance
  // by more than 18 or less than 10.
  EXPECT_GT(
      std::stoi(RunForStdout(
          R"(solvemill generate --problem puzzle --board 4x4 --min-answer 50 --max-answer 50 --count 40 --to judge |
      awk 'function abs(x) { return x < 0 ? -x : x }
           { for (i = 1; i <= NF; ++i) { c = n++ % 16; if ($i) m += abs(c % 4 - ($i - 1) % 4) + abs(int(c / 4) - int(($i - 1) / 4))
               if (c == 15) { outliers += 50 - m > 18 || 50 - m < 10; m = 0 } } } END { print outliers }')")),
      0);
}

TEST_F(GenerateTest, AnyColorAllowsTheMaxValidSharkCount) {
  for (const auto& [size, max_sharks] : {std::pair(2, 2),
                                         {3, 6},
                                         {5, 18},
                                         {9, 61},
                                         {13, 129},
                                         {16, 196},
                                         {20, 308}}) {
    const std::string command = absl::StrCat(
        "solvemill generate --problem sharks --any-colour --count 5 "
        "--grid-size ",
        size, " --sharks ");
    RunForStdout(
        absl::StrCat(command, max_sharks, " | solvemill solve --strict"));
    EXPECT_THAT(RunForStderr(2, absl::StrCat(command, max_sharks + 1)),
                HasSubstr(absl::StrCat("takes at most ", max_sharks)));
  }
}

}  // namespace
}  // namespace solvemill
