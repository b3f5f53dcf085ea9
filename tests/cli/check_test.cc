// `check`: the verdict on one answer, and the matching of rows to instances.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr std::string_view kBoard =
    R"({"puzzle":{"tiles":[1,0,3,4,2,5,7,8,6]}})";
constexpr std::string_view kPair =
    R"({"hide_and_seek":{"start":5,"target":17}})";

struct Case {
  std::string_view row;
  std::string_view verdict;
  std::string_view substring;  // Expected in the verdict's line.
};

class CheckTest : public testing::Test, protected Shell {
 protected:
  // Grades each case's row against a copy of `instance`.
  void ExpectGrades(std::string_view instance, const std::vector<Case>& cases,
                    std::string_view flags = "") {
    std::string instances;
    std::string rows;
    for (const Case& test_case : cases) {
      absl::StrAppend(&instances, instance, "\n");
      absl::StrAppend(&rows, test_case.row, "\n");
    }
    Write("in.jsonl", instances);
    Write("rows.jsonl", rows);
    const ShellResult run =
        Shell::Run(absl::StrCat("solvemill check in.jsonl rows.jsonl ", flags));
    const std::vector<std::string> lines =
        absl::StrSplit(run.out, '\n', absl::SkipEmpty());
    ASSERT_EQ(lines.size(), cases.size()) << run;
    for (size_t i = 0; i < cases.size(); ++i) {
      EXPECT_THAT(
          lines[i],
          AllOf(HasSubstr(absl::StrCat(R"("verdict":")", cases[i].verdict)),
                HasSubstr(cases[i].substring)))
          << cases[i].row;
    }
  }

  // Writes in.jsonl, whose instance i has the answer i.
  void WriteInstances(const std::vector<std::string_view>& ids) {
    std::string text;
    for (size_t i = 0; i < ids.size(); ++i) {
      absl::StrAppend(&text, R"({"id":")", ids[i],
                      R"(","hide_and_seek":{"target":0,"start":)", i, "}}\n");
    }
    Write("in.jsonl", text);
  }

  // Writes `rows` to the file `name` and checks it against in.jsonl. The
  // result's `out` has only the verdicts' names.
  ShellResult CheckRows(std::string_view rows,
                        std::string_view name = "rows.jsonl") {
    Write(name, rows);
    return Shell::Run(absl::StrCat(
        "solvemill check in.jsonl ", name,
        R"sh( | sed -E 's/.*"verdict":"([a-z]*).*/\1/' | paste -sd ' ')sh"));
  }
};

TEST_F(CheckTest, GradesNumbers) {
  ExpectGrades(
      kBoard,
      {{R"({"answer":3})", "optimal",
        R"({"index":0,"id":null,"verdict":"optimal","expected":3,"given":3,)"
        R"("excess":0,"detail":null})"},
       {R"({"answer":" +3 ","solution":null,"model":{"name":"m"}})", "optimal"},
       {R"({"answer":3.0})", "optimal"},
       {R"({"answer":5})", "wrong", R"("given":5,"excess":null)"},
       {R"({"answer":-7})", "wrong", "the answer is 3, not -7"},
       {R"({"answer":3.5})", "malformed"},
       {R"({"answer":true})", "malformed"},
       {R"({"answer":"three"})", "malformed"},
       {R"({"answer":18446744073709551619})", "malformed", "too large"},
       {R"({"answer":1,"answer":3})", "malformed", "given twice"},
       {R"({"answer":NaN})", "missing", "no answer or solution"},
       {R"({"answer":nan})", "malformed", "not valid JSON"},
       {R"([3])", "malformed"},
       {R"({"prediction":3})", "malformed", "no column named answer"},
       {R"({"answer":null,"solution":null})", "missing"},
       {R"({"answer":""})", "missing"}});
}

TEST_F(CheckTest, ReplaysPuzzleMoves) {
  ExpectGrades(kBoard,
               {{R"({"solution":"DRD"})", "optimal", R"("given":3)"},
                {R"({"solution":" d, r\nD,","answer":"3"})", "optimal"},
                {R"({"solution":["D","R","D"]})", "optimal"},
                {R"({"solution":"LRDRD"})", "suboptimal", R"("excess":2)"},
                {R"({"solution":"DRDUD","answer":5})", "suboptimal"},
                {R"({"solution":"LRDRD","answer":3})", "wrong", "takes 5"},
                {R"({"solution":"DRD","answer":-1})", "wrong"},
                {R"({"solution":"DRRD"})", "wrong", "move 3 (R)"},
                {R"({"solution":"DLL"})", "wrong", "move 3 (L)"},
                {R"({"solution":"DDD"})", "wrong", "move 3 (D)"},
                {R"({"solution":"U"})", "wrong", "move 1 (U)"},
                {R"({"solution":"","answer":3})", "optimal"},
                {R"({"solution":"","answer":0})", "wrong", "after 0 moves"},
                {R"({"solution":"U\u00e9"})", "malformed", "character 2"},
                {R"({"solution":"DRD\u0000"})", "malformed", "character 4"},
                {R"({"solution":7})", "malformed"}});
  ExpectGrades(kBoard,
               {{R"({"solution":"ULU"})", "optimal"},
                {R"({"solution":"DRD"})", "wrong", "move 1 (D)"}},
               "--moves tile");
  ExpectGrades(
      R"({"puzzle":{"tiles":[1,2,3,0,4,5],"width":3,"goal":[0,2,3,1,4,5]}})",
      {{R"({"solution":"U"})", "optimal"}});
  ExpectGrades(R"({"puzzle":{"tiles":[1,2,3,0]}})",
               {{R"({"solution":""})", "optimal"}});
  ExpectGrades(R"({"puzzle":{"tiles":[2,1,3,0]}})",
               {{R"({"answer":-1,"solution":""})", "optimal"},
                {R"({"answer":-1,"solution":"U"})", "wrong"},
                {R"({"solution":""})", "wrong"}});
}

TEST_F(CheckTest, ReplaysWalksWithoutOverflow) {
  ExpectGrades(
      kPair,
      {{R"({"solution":"-1 *2 *2 +1"})", "optimal"},
       {R"({"solution":"x2,-1,X2-1"})", "optimal"},
       {R"({"solution":"+12"})", "suboptimal", R"("excess":10)"},
       {R"({"solution":"+4611686018427387899 -4611686018427387887"})",
        "suboptimal", R"("given":9223372036854775786)"},
       {R"({"solution":"+4611686018427387900"})", "wrong", "beyond 2^62"},
       {R"({"solution":"+4611686018427387899 *2"})", "wrong", "step 2"},
       {R"({"solution":"+18446744073709551628"})", "wrong", "beyond 2^62"},
       {R"({"solution":"-6 +18"})", "wrong", "step 1 goes from 5 to below 0"},
       {R"({"solution":"*2"})", "wrong", "ends at 10, not at 17"},
       {R"({"solution":"+4611686018427387899 -4611686018427387887 +99 -99"})",
        "malformed", "too many"},
       {R"({"solution":"*3 +2"})", "malformed"},
       {R"({"solution":"+1,000"})", "malformed"},
       {R"({"solution":"+"})", "malformed"}});
}

TEST_F(CheckTest, ComparesEvictions) {
  // Sharks 2 and 3 meet at second 1, and 1 and 2 at second 2.
  const auto make_sharks = [](int time_limit) {
    std::string orders;
    for (const char* order : {"4,1,2,3", "3,1,2,4", "1,2,3,4"}) {
      for (int i = 0; i < 4; ++i)
        absl::StrAppend(&orders, orders.empty() ? "" : ",", order);
    }
    return absl::StrCat(
        R"({"sharks":{"size":5,"scent_duration":1,"facing":[1,1,1],"grid":)"
        R"([1,0,0,0,2,0,0,0,3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0],"priorities":[)",
        orders, R"(],"time_limit":)", time_limit, "}}");
  };
  ExpectGrades(make_sharks(0),
               {{R"({"solution":"3@1 2@2","answer":2})", "optimal"},
                {R"({"solution":"2@2, 3@1"})", "optimal"},
                {R"({"solution":"3@1 2@3"})", "wrong", "eviction 2 is 2@2"},
                {R"({"solution":"3@1"})", "wrong", "has none"},
                {R"({"solution":"3@1 2@2 1@3"})", "wrong", "3 is none"},
                {R"({"solution":"3@1 2@4294967298"})", "malformed"},
                {R"({"solution":"3 at 1"})", "malformed"}});
  ExpectGrades(make_sharks(1), {{R"({"answer":-1})", "optimal"},
                                {R"({"solution":"3@1"})", "wrong", "never"}});
}

TEST_F(CheckTest, LeavesAnInvalidInstanceUnchecked) {
  ExpectGrades(R"({"id":"<\"\u001b>","puzzle":{"tiles":[1,1,2,0]}})",
               {{R"({"answer":0})", "unchecked", R"("id":"<\"\u001b>")"}});
}

TEST_F(CheckTest, MatchesByIdThenIndex) {
  WriteInstances({"a", "7", "", "d"});
  const ShellResult run = CheckRows(R"({"id":7,"index":0,"answer":1}
{"index":3,"answer":3}
{"id":"unknown","index":2,"answer":2}
{"id":"a","answer":0}
)");
  EXPECT_EQ(run.out, "optimal optimal optimal optimal\n");
  EXPECT_EQ(run.exit_code, 0) << run;
}

TEST_F(CheckTest, ReportsSurplusAndDuplicateRows) {
  WriteInstances({"a", "b", "c"});
  const ShellResult run = CheckRows(R"(Here are my answers:
{"id":"b","answer":9}
{"id":"b","answer":1}
{"id":"a","answer":0}
{"id":"z\u009b","answer":0}
{"index":3,"answer":0}
{"index":0,"answer":0}
{"id":"b","answer":1}
)");
  EXPECT_EQ(run.out, "optimal wrong missing\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr(R"(row 3 is a duplicate (id "b"))"),
                             HasSubstr(R"(row 5 is surplus (id "z\u009b"))"),
                             HasSubstr("3 surplus, 3 duplicate")));
  EXPECT_THAT(
      RunForStderr(4, "seq 0 3 | solvemill check in.jsonl - --match position"),
      HasSubstr("1 surplus"));
}

TEST_F(CheckTest, RepeatedIdsFailOnlyAMatchById) {
  WriteInstances({"a", "b", "a"});
  const ShellResult run = CheckRows("{\"id\":\"a\",\"answer\":0}\n");
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_THAT(run.err, HasSubstr(R"(instances 0 and 2 have the same id, "a")"));
  RunForStdout("solvemill solve in.jsonl | solvemill check in.jsonl -");
}

TEST_F(CheckTest, ReadsAJsonArrayWithEitherExtension) {
  WriteInstances({"a", "b"});
  for (const char* name : {"rows.json", "rows.jsonl"}) {
    EXPECT_EQ(CheckRows("[\n{\"answer\":0},\n{\"answer\":2}]", name).out,
              "optimal wrong\n");
  }
}

TEST_F(CheckTest, ReadsJudgeText) {
  WriteInstances({"a", "b", "c", "d", "e"});
  EXPECT_EQ(CheckRows("0\r\n\r\n2\r\ntwo\r\ngave_up\r\n4", "rows.ans").out,
            "optimal wrong malformed missing optimal\n");
}

TEST_F(CheckTest, PassesTheSolversOwnResultsInEveryFormat) {
  RunForStdout(R"(set -e
      solvemill generate --problem mixed --count 5000 -o in.binpb
      for name in r.binpb r.jsonl.gz r.binpb.zst; do
        solvemill solve in.binpb --solutions -o $name
        solvemill check in.binpb $name -o $name.jsonl
      done
      solvemill solve in.binpb --solutions --moves tile --to delimited |
        solvemill check in.binpb - --answers-from delimited --moves tile |
        cmp - r.binpb.jsonl)");
}

// The inputs are large enough that they are read twice, and that the ids spill
// to a file.
TEST_F(CheckTest, VerdictsAreIndependentOfRowOrderAndThreadCount) {
  RunForStdout(R"(awk 'BEGIN { for (i = 0; i < 40000; ++i) {
      id = sprintf("{\"id\":\"%0250d\",", i)
      print id "\"hide_and_seek\":{\"target\":0,\"start\":" i "}}" >"in.jsonl"
      if (i % 100 == 1) continue
      for (try = 0; try <= (i % 1000 == 2); ++try)
        print id "\"answer\":" i + (i % 10 == 0) "}" >"rows.jsonl" } }')");
  const std::string totals = RunForStderr(
      4, "solvemill check in.jsonl rows.jsonl --threads 1 -o first.jsonl");
  EXPECT_THAT(totals, AllOf(testing::ContainsRegex("optimal +35,600"),
                            testing::ContainsRegex("wrong +4,000"),
                            testing::ContainsRegex("missing +400"),
                            HasSubstr("0 surplus, 40 duplicate")));
  for (const char* rows : {"cat rows.jsonl", "tac rows.jsonl"}) {
    for (const char* command : {" >r && solvemill check in.jsonl r",
                                " | solvemill check in.jsonl -"}) {
      EXPECT_THAT(RunForStderr(4, absl::StrCat(rows, command,
                                               " --threads 3 -o again.jsonl")),
                  HasSubstr("0 surplus, 40 duplicate"));
      RunForStdout("cmp first.jsonl again.jsonl");
    }
  }
  EXPECT_THAT(RunForStderr(3,
                           "(cat in.jsonl; head -1 in.jsonl) | "
                           "solvemill check - rows.jsonl -o /dev/null"),
              HasSubstr("instances 0 and 40000 have the same id"));
}

// The first instance has no row, and over 4 MiB of rows follow. `check` then
// reads a regular file twice to detect its order, but a pipe only once.
class LongRowsTest : public CheckTest {
 protected:
  // Returns a 1 MiB row for instance `index`, whose verdict is "wrong".
  static std::string MakeRow(int index) {
    return absl::StrCat(R"({"index":)", index, R"(,"solution":"+1)",
                        std::string(1 << 20, ' '), "\"}\n");
  }

  void ExpectVerdicts(std::string_view last_rows, std::string_view verdicts) {
    WriteInstances(std::vector<std::string_view>(9));
    const std::string rows = absl::StrCat(MakeRow(1), MakeRow(2), MakeRow(3),
                                          MakeRow(4), MakeRow(5), last_rows);
    EXPECT_EQ(CheckRows(rows).out,
              absl::StrCat("missing wrong wrong wrong wrong wrong ", verdicts));
    EXPECT_EQ(Shell::Run("solvemill check in.jsonl rows.jsonl").out,
              Shell::Run("cat rows.jsonl | solvemill check in.jsonl -").out);
  }
};

TEST_F(LongRowsTest, AMalformedLineBetweenDuplicatesLosesNoLaterRow) {
  ExpectVerdicts(absl::StrCat(MakeRow(6), "malformed\n", MakeRow(6), MakeRow(7),
                              MakeRow(8)),
                 "wrong wrong wrong\n");
}

TEST_F(LongRowsTest, AMalformedLineIsMatchedByPosition) {
  ExpectVerdicts(absl::StrCat(MakeRow(7), "malformed\n", MakeRow(8)),
                 "malformed wrong wrong\n");
}

// Random instance and answer files, with a reference implementation of the
// matching rules in docs/grading.md.
class IrregularInputs {
 public:
  explicit IrregularInputs(int seed) : random_(seed) {
    const int count = DrawOneIn(8) ? 254 + DrawBelow(5) : 1 + DrawBelow(8);
    const int id_mode = DrawBelow(3);  // No, all or some instances have an id.
    for (int i = 0; i < count; ++i)
      ids_.push_back(id_mode == 1 || (id_mode == 2 && DrawOneIn(2)) ? MakeId(i)
                                                                    : "");
    has_samples_ = DrawOneIn(4);
    instances_are_piped_ = DrawOneIn(4);
    match_ = std::array{"id", "index", "position", "", "", ""}[DrawBelow(6)];

    DrawRows();
  }

  std::string FormatInstances() const {
    std::string text;
    for (const std::string& id : ids_)
      absl::StrAppend(&text, R"({"id":")", id, R"(","start":0,"target":0})",
                      "\n");
    return text;
  }

  // A row's answer is its 1-based number, so `given` identifies the graded row.
  std::string FormatRows() const {
    std::string text;
    for (int number = 1; const Row& row : rows_) {
      absl::StrAppend(&text, R"({"answer":)", number++, R"(,"id":")", row.id,
                      R"(","n":)", row.sample, R"(,"index":)",
                      row.index ? absl::StrCat(*row.index) : "null",
                      row.is_malformed ? ",,\n" : "}\n");
    }
    return text;
  }

  std::string MakeCommand() const {
    return absl::StrCat(
        instances_are_piped_ ? "cat in.jsonl | solvemill check -"
                             : "solvemill check in.jsonl",
        " rows.jsonl --answers-from jsonl", has_samples_ ? " --sample n" : "",
        match_.empty() ? "" : " --match ", match_);
  }

  struct Expected {
    std::string lines;  // Each verdict's index, name and given number.
    size_t ungraded_count = 0;
  };

  // Returns whether no key determines the matching, which is exit code 3.
  bool IsAmbiguous() const {
    if (match_ == "position") return false;
    bool has_keyed = false, has_keyless = false, needs_id = false;
    std::map<int, size_t> counts;
    for (const Row& given : rows_) {
      const Row row = ApplyMatch(given);
      const bool is_keyed = !row.id.empty() || row.index;
      has_keyed |= is_keyed;
      has_keyless |= !is_keyed && !row.is_malformed;
      needs_id |= !row.id.empty() && (!row.index || match_ == "id");
      ++counts[row.sample];
    }
    const auto differs = [&](const auto& count) {
      return count.second != ids_.size();
    };
    return (needs_id && std::ranges::count(ids_, "") == std::ssize(ids_)) ||
           (has_keyless && (has_keyed || !match_.empty())) ||
           (!has_keyed && match_.empty() &&
            std::ranges::any_of(counts, differs));
  }

  // Compares every instance with every row.
  Expected MatchRows() const {
    Expected expected = {.ungraded_count = rows_.size()};
    std::set<const Row*> graded_rows;
    for (int instance = 0; instance < std::ssize(ids_); ++instance) {
      std::map<int, const Row*> best;  // Keyed by the sample's first row.
      for (const Row& row : rows_) {
        if (graded_rows.contains(&row) || !GetRank(row, instance)) continue;
        const Row*& best_row = best[FindFirstRow(row.sample)];
        if (!best_row || GetRank(row, instance) < GetRank(*best_row, instance))
          best_row = &row;
      }
      if (best.empty())
        absl::StrAppend(&expected.lines, instance, " missing null\n");
      for (const auto& [_, row] : best) {
        graded_rows.insert(row);
        --expected.ungraded_count;
        absl::StrAppend(&expected.lines, instance,
                        row->is_malformed
                            ? " malformed null"
                            : absl::StrCat(" wrong ", row - rows_.data() + 1),
                        "\n");
      }
    }
    return expected;
  }

 private:
  struct Row {
    std::string id;
    std::optional<int> index;
    int sample = 0;
    bool is_malformed = false;
    int position = 0;  // Among the rows of its sample.
  };

  static std::string MakeId(int instance) {
    return absl::StrCat("i", instance);
  }
  int DrawBelow(int limit) { return random_() % limit; }
  bool DrawOneIn(int denominator) { return DrawBelow(denominator) == 0; }

  void DrawRows() {
    const int count = std::ssize(ids_);
    const int key_mode = DrawBelow(5);  // Neither, id, index, both, or any.
    const bool is_well_formed = DrawOneIn(4);
    for (int i = 0; i < count + (is_well_formed ? 0 : 2); ++i) {
      const int attempt_count =
          (has_samples_ ? 2 : 1) + (is_well_formed ? 0 : DrawBelow(3) - 1);
      for (int attempt = 0; attempt < attempt_count; ++attempt) {
        const int keys = key_mode == 4 ? DrawBelow(4) : key_mode;
        Row row = {.sample = has_samples_ ? DrawBelow(2) : 0};
        if (keys & 1) row.id = MakeId(i);
        if (keys & 2) row.index = keys & 1 && DrawOneIn(6) ? -1 : i;
        if (!is_well_formed && !has_samples_ && DrawOneIn(8))
          row = {.is_malformed = true};
        rows_.push_back(row);
      }
    }
    // Each swap spans fewer than `window` rows, so 1 preserves the order.
    const int window = std::array{1, 3, 1000}[DrawBelow(3)];
    for (int i = 1; i < std::ssize(rows_); ++i)
      std::swap(rows_[i], rows_[i - DrawBelow(std::min(window, i + 1))]);
    std::map<int, int> counts;
    for (Row& row : rows_) row.position = counts[row.sample]++;
    has_samples_ &= !rows_.empty();
  }

  int FindFirstRow(int sample) const {
    return std::ranges::find(rows_, sample, &Row::sample) - rows_.begin();
  }

  // Returns `row` without the keys that --match excludes.
  Row ApplyMatch(Row row) const {
    if (match_ == "index" || match_ == "position") row.id.clear();
    if (match_ == "position" || (match_ == "id" && row.id.empty()))
      row.index.reset();
    return row;
  }

  // Returns the rank of `given` for `instance`, or nullopt if it does not
  // match. The row with the lowest rank is graded.
  std::optional<int> GetRank(const Row& given, int instance) const {
    const Row row = ApplyMatch(given);
    if (!row.id.empty() && row.id == ids_[instance])
      return row.index.value_or(instance) == instance ? 1 : 2;
    if (!row.id.empty() &&
        (!ids_[instance].empty() || !row.index || match_ == "id"))
      return std::nullopt;
    if (row.index.value_or(row.position) != instance) return std::nullopt;
    return row.is_malformed ? 3 : 1;
  }

  std::string match_;
  std::mt19937 random_;
  std::vector<std::string> ids_;
  std::vector<Row> rows_;
  bool has_samples_ = false;
  bool instances_are_piped_ = false;
};

// Sums the counts in the line "rows not graded: 1 surplus, 2 duplicate" of
// `report`. Returns 0 if there is no such line.
size_t CountUngraded(std::string_view report) {
  const size_t start = report.find("rows not graded: ");
  if (start == std::string_view::npos) return 0;
  const std::vector<std::string> words =
      absl::StrSplit(report.substr(start), ' ');
  return std::stoul(words.at(3)) + std::stoul(words.at(5));
}

TEST_F(CheckTest, MatchesIrregularRowsLikeTheReference) {
  int graded_count = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const IrregularInputs inputs(seed);
    Write("in.jsonl", inputs.FormatInstances());
    Write("rows.jsonl", inputs.FormatRows());
    const ShellResult run = Shell::Run(absl::StrCat(
        inputs.MakeCommand(),
        R"( | sed -E 's/.*"index":(\w+).*"verdict":"(\w+).*"given":(\w+).*/\1 \2 \3/')"));
    ASSERT_EQ(run.exit_code == 3, inputs.IsAmbiguous())
        << "seed " << seed << "\n"
        << run;
    if (inputs.IsAmbiguous()) continue;
    ++graded_count;
    const IrregularInputs::Expected expected = inputs.MatchRows();
    ASSERT_EQ(run.out, expected.lines) << "seed " << seed << "\n" << run;
    ASSERT_EQ(CountUngraded(run.err), expected.ungraded_count)
        << "seed " << seed;
  }
  EXPECT_GT(graded_count, 80);
}

TEST_F(CheckTest, RefusesATruncatedOrCorruptResultFile) {
  WriteInstances({"a"});
  RunForStdout("cat in.jsonl in.jsonl | solvemill solve -o whole.binpb");
  const std::string intact = Read("whole.binpb");
  for (size_t i = 0; i < intact.size(); ++i) {
    Write(absl::StrCat("bad-truncated", i), intact.substr(0, i));
    // Format detection reads the first byte, so flip each of its bits.
    for (size_t bit = 0; bit < 8; ++bit) {
      if (i > 0 && bit != i % 8) continue;
      std::string flipped = intact;
      flipped[i] ^= 1 << bit;
      Write(absl::StrCat("bad-flip", i, "-", bit), flipped);
    }
  }
  Write("old.jsonl", "old");
  EXPECT_EQ(RunForStdout(R"(for name in bad-*; do
      solvemill check in.jsonl $name -o old.jsonl; [ $? = 3 ] || echo $name
    done)"),
            "");
  EXPECT_EQ(Read("old.jsonl"), "old");
}

TEST_F(CheckTest, RefusesAWholeResultFileInJson) {
  ExpectGrades(kPair, {{R"({"results":[],"answer":2})", "optimal"}});
  Write("whole.json",
        "{\n \"results\": [{\"answer\": 2}],\n \"summary\": {}\n}\n");
  EXPECT_THAT(RunForStderr(3, "solvemill check in.jsonl whole.json"),
              HasSubstr("a whole ResultFile"));
}

TEST_F(CheckTest, ReportsUsageErrors) {
  Write("in.jsonl", kPair);
  Write("rows.jsonl", R"({"answer":2})");
  EXPECT_THAT(RunForStderr(2, "solvemill check in.jsonl"),
              HasSubstr("ANSWERS: it is required"));
  EXPECT_THAT(RunForStderr(2, "solvemill check - -"),
              HasSubstr("standard input can be read only once"));
  EXPECT_THAT(
      RunForStderr(2, "solvemill check in.jsonl rows.jsonl -o rows.jsonl"),
      HasSubstr("is also the input rows.jsonl"));
  EXPECT_THAT(
      RunForStderr(2, "solvemill check in.jsonl rows.jsonl -o verdicts.binpb"),
      HasSubstr("binpb cannot hold verdicts"));
}

TEST_F(CheckTest, ErrorsSuggestAFlagForTheAnswersFile) {
  Write("in.jsonl", absl::StrCat(kPair, "\n"));
  EXPECT_THAT(
      RunForStderr(3,
                   "solvemill solve in.jsonl --to delimited | solvemill check "
                   "in.jsonl -"),
      HasSubstr("--answers-from delimited"));
  EXPECT_THAT(
      RunForStderr(
          3, R"(echo '{"id":7,"answer":2}' | solvemill check in.jsonl -)"),
      HasSubstr("--column id=NAME"));
}

TEST_F(CheckTest, AnIndexDisambiguatesASharedIdWhenARowIsMissing) {
  WriteInstances({"x", "x", "x"});
  EXPECT_EQ(CheckRows("id,index,answer\nx,2,2\nx,0,0\n", "rows.csv").out,
            "optimal missing optimal\n");
}

TEST_F(CheckTest, MatchByPositionIgnoresUnparsableKeys) {
  WriteInstances({"a"});
  RunForStdout(
      R"(echo '{"index":"q1","id":[1],"answer":0}' | solvemill check -q in.jsonl - --match position)");
}

TEST_F(CheckTest, KeepAllKeepsColumnsOfBothInputsAndRefusesLateOnes) {
  Write("in.csv", "start,target,note\n0,0,ours\n");
  EXPECT_THAT(
      RunForStdout(
          R"(echo '{"answer":0,"note":"theirs"}' | solvemill check -q in.csv - --keep all)"),
      AllOf(HasSubstr(R"("note":"theirs")"),
            HasSubstr(R"("input_note":"ours")")));
  EXPECT_THAT(
      RunForStderr(
          3,
          R"((seq 2000 | sed 's/.*/{"index":&,"answer":0}/'; echo '{"index":0,"answer":0,"late":1}') >r
                        cat r | solvemill check in.csv - --keep all)"),
      HasSubstr("\"late\" appears after"));
}

TEST_F(CheckTest, IndexesAndPositionsArePerGroupAndFile) {
  RunForStdout(R"(set -e; mkdir -p in keyed/model=x keyed/model=y flat
      printf 'start,target\n0,0\n1,0\n' >in/p.csv; printf 'start,target\n2,0\n' >in/q.csv
      for model in x y; do solvemill solve -q in -o keyed/model=$model/; done
      solvemill check -q in keyed --by model
      printf 'model,answer\nx,2\n' >flat/q.csv)");
  EXPECT_EQ(Shell::Run("solvemill check in flat --by model --to csv | cut -d "
                       ", -f 3 | paste -s")
                .out,
            "\"verdict\"\t\"missing\"\t\"missing\"\t\"optimal\"\n");
}

TEST_F(CheckTest, GradesOnlyTheMappedColumns) {
  Write("in.csv", "id,tiles\na,123456708\nb,123456708\n");
  Write("rows.csv", "id,answer,solution,reply\na,1,R,\nb,1,R,U\n");
  const auto check = [&](std::string_view flags) {
    return Shell::Run(absl::StrCat("solvemill check in.csv rows.csv --to csv ",
                                   flags, " | cut -d , -f 3 | paste -s"))
        .out;
  };
  EXPECT_EQ(check("--answers-column solution=reply"),
            "\"verdict\"\t\"missing\"\t\"wrong\"\n");
  EXPECT_EQ(check("--answers-column answer=reply"),
            "\"verdict\"\t\"missing\"\t\"malformed\"\n");
  EXPECT_EQ(
      check("--answers-column solution=reply --answers-column answer=answer"),
      "\"verdict\"\t\"optimal\"\t\"wrong\"\n");
}

TEST_F(CheckTest, AnEmptySolutionBesideANumberIsAbsent) {
  WriteInstances({"a", "b", "c"});
  EXPECT_EQ(
      CheckRows("answer,solution\n0,\"\"\n1,\"\"\n0,\"\"\n", "rows.csv").out,
      "optimal optimal wrong\n");
}

TEST_F(CheckTest, RefusesAnAmbiguousMatchByPosition) {
  WriteInstances({"a", "b"});
  for (const std::string_view name :
       {"puzzle_id", "rowIdx", "File Name", "_id", "", "uuid", "Key"}) {
    Write("rows.csv", absl::StrCat(name, ",answer\nb,0\na,1\n"));
    EXPECT_THAT(
        RunForStderr(3, "solvemill check in.jsonl rows.csv"),
        AllOf(HasSubstr("could be its key"), HasSubstr("--match position")))
        << name;
    RunForStdout("solvemill check -q in.jsonl rows.csv --match position");
  }
  Write("rows.csv", "model_name,valid,answer\nm,1,0\nm,1,1\n");
  RunForStdout("solvemill check -q in.jsonl rows.csv --by model_name");
  for (const std::string_view command :
       {"echo 0 >r.txt; solvemill check in.jsonl r.txt",
        "seq 0 2 | solvemill check in.jsonl -",
        "mkdir -p i o; cp in.jsonl i/a.jsonl; echo 0 >o/a.txt; solvemill check "
        "i o"})
    EXPECT_THAT(RunForStderr(3, absl::StrCat(command, " -o v.jsonl")),
                HasSubstr(" for 2 instances"))
        << command;
  // A regular file is refused before any verdict.
  EXPECT_EQ(CheckRows("0\n\n", "rows.txt").out, "\n");
  EXPECT_THAT(RunForStderr(3, "echo 0 | solvemill check in.jsonl - --match id"),
              HasSubstr("no id to match by"));
  EXPECT_THAT(
      RunForStderr(3, ": >none.jsonl; solvemill check none.jsonl none.jsonl"),
      HasSubstr("no instances"));
}

TEST_F(CheckTest, RefusesIndexesThatAppearOneBased) {
  WriteInstances({"a", "b", "c"});
  Write("rows.csv", "index,answer\n1,0\n2,1\n3,2\n");
  EXPECT_THAT(RunForStderr(3, "solvemill check in.jsonl rows.csv -o v.jsonl"),
              HasSubstr("indexes run from 1 to 3"));
  RunForStdout("solvemill check -q in.jsonl rows.csv --match position");
  EXPECT_THAT(
      RunForStderr(4, "solvemill check in.jsonl rows.csv --match index"),
      HasSubstr("surplus"));
}

TEST_F(CheckTest, SkipsACodeFenceAroundCsvAnswers) {
  WriteInstances({"a", "b"});
  Write("rows.csv", "```csv\nanswer\n0\n1\n```\n");
  EXPECT_EQ(
      RunForStdout("solvemill check -q in.jsonl rows.csv | grep -c optimal"),
      "2\n");
}

TEST_F(CheckTest, GroupsItsOwnPartitionedResultsByTheInstancesKey) {
  WriteInstances({"a"});
  EXPECT_EQ(RunForStdout(R"(set -e
      for day in 1 2 3; do mkdir -p in/day=$day; cp in.jsonl in/day=$day; done
      solvemill solve -q in -o out/
      solvemill check -q in out --by day --to csv | cut -d , -f 3,8 | paste -s)"),
            "\"verdict\",\"day\"\t\"optimal\",\"1\"\t\"optimal\","
            "\"2\"\t\"optimal\",\"3\"\n");
}

}  // namespace
}  // namespace solvemill
