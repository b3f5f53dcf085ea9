// `check`: free-form answers and replies, and scores by group and sample.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class ScoresTest : public testing::Test, protected Shell {
 protected:
  ScoresTest() {
    Write("in.jsonl", R"({"id":"a","tiles":"123406758"}
{"id":"b","tiles":"123056478"}
{"id":"c","tiles":"132456780"}
)");
  }

  // Writes `rows` to the file `name` and checks it against in.jsonl. The
  // result's `out` has only the verdicts' names.
  ShellResult CheckRows(std::string_view name, std::string_view rows,
                        std::string_view flags = "") {
    Write(name, rows);
    return Shell::Run(absl::StrCat(
        "solvemill check in.jsonl ", name, " ", flags,
        R"sh( | sed -E 's/.*"verdict":"([a-z]*).*/\1/' | paste -sd ' ')sh"));
  }

  // Returns the verdict on `json` as the solution of instance "b".
  std::string GradeSolution(std::string_view json,
                            std::string_view flags = "") {
    const std::string out =
        CheckRows("b.jsonl",
                  absl::StrCat(R"({"id":"b","solution":)", json, "}\n"), flags)
            .out;
    return std::vector<std::string>(absl::StrSplit(out, ' ')).at(1);
  }
};

TEST_F(ScoresTest, MovesHaveOneGrammar) {
  for (const char* correct :
       {R"("Down, right; RIGHT.")", R"("DR2")", R"("D -> R → R")",
        R"("['d', 'r', 'r']")", R"x("(4 7 8)")x", "[4,7,8]", R"(["Down","R2"])",
        R"("DownRight2")"})
    EXPECT_EQ(GradeSolution(correct), "optimal") << correct;
  for (const char* wrong : {R"("D R99999999999999999999999")", R"("4 8")",
                            R"("unsolvable")", R"("U L L")"})
    EXPECT_EQ(GradeSolution(wrong), "wrong") << wrong;
  for (const char* malformed : {R"("D 7 8")", R"("D R 2")", R"("DR0R2")",
                                R"("The moves: DRR")", R"("D. R. R")"})
    EXPECT_EQ(GradeSolution(malformed), "malformed") << malformed;
  EXPECT_EQ(GradeSolution(R"("U L L")", "--moves auto"), "optimal");
}

TEST_F(ScoresTest, LenientFindsTheAnswerInAReply) {
  for (const char* correct :
       {R"("So I'd say **down, right and then right**, in 3 moves.")",
        R"("```text\nDRR\n```\nDone.")",
        R"("Steps:\n1. Down\n2. Right\n3. Right")", R"("Slide tiles 4, 7, 8!")",
        R"("Answer: *DRR*.")",
        R"("1. Move down\n2. Move right\n3. Move right")"})
    EXPECT_EQ(GradeSolution(correct, "--lenient"), "optimal") << correct;
  EXPECT_EQ(GradeSolution(R"("DRR fails, so it is unsolvable.")", "--lenient"),
            "malformed");
  EXPECT_EQ(GradeSolution(R"("No idea.")", "--lenient"), "malformed");
}

TEST_F(ScoresTest, AReplyIsReadFromEitherColumn) {
  EXPECT_EQ(CheckRows("a.csv",
                      "answer,solution\nFinal answer: 2,\nDRR,I think "
                      "DDD.\n-1,<answer>0</answer>\n",
                      "--lenient")
                .out,
            "optimal optimal wrong\n");
  EXPECT_EQ(CheckRows("a.csv", "answer\nDR\n\\boxed{3}\n\"\"\n",
                      "--lenient --require-solution")
                .out,
            "optimal missing missing\n");
  EXPECT_EQ(
      CheckRows("a.csv", "answer,solution\n2 moves,UU\n3 moves,<think>so\n",
                "--lenient --match position")
          .out,
      "wrong optimal missing\n");
  EXPECT_EQ(CheckRows("a.csv", "answer,solution\nDR,no tags\n",
                      "--extract '<answer>(.*)<' --match position")
                .out,
            "missing missing missing\n");
  EXPECT_EQ(GradeSolution(R"("<think>DRR")", "--lenient"), "missing");
  EXPECT_EQ(GradeSolution(R"("")", "--lenient"), "missing");
  EXPECT_EQ(GradeSolution(R"("DRR")", "--extract '=(.*)'"), "missing");
  EXPECT_EQ(GradeSolution(R"("DDD=DRR")", "--extract '=(.*)'"), "optimal");
  EXPECT_THAT(RunForStderr(2, "solvemill check in.jsonl a.csv --extract a"),
              HasSubstr("needs a group"));
  EXPECT_THAT(RunForStderr(2, "solvemill check in.jsonl a.csv --extract '('"),
              HasSubstr("missing )"));
}

TEST_F(ScoresTest, AListOfRepliesIsNotSilentlyConcatenated) {
  EXPECT_EQ(GradeSolution(R"(["DR","R"])", "--lenient"), "malformed");
  EXPECT_EQ(GradeSolution(R"("['DR', 'R']")", "--lenient"), "malformed");
  EXPECT_EQ(GradeSolution(R"(["move down","R2"])", "--lenient"), "optimal");
  EXPECT_EQ(GradeSolution(R"(["D","R","R"])", "--extract '(D R R)'"),
            "optimal");
  EXPECT_THAT(CheckRows("a.jsonl", "{\"solution\":[\"DR\",\"DR\"]}\n",
                        "--match position")
                  .err,
              HasSubstr("in 1 row, a list"));
}

TEST_F(ScoresTest, DetailsReportLegalMovesAndRemainingDistance) {
  Write("in.jsonl", R"({"id":"b","tiles":"123056478"}
{"id":"w","start":5,"target":17}
{"id":"f","tiles":[1,2,3,4,5,6,7,8,9,10,11,12,0,13,14,15]}
)");
  Write("a.csv",
        "id,n,solution\nb,1,Go "
        "DR.\nb,2,L\nb,3,UUD\nb,4,DUDRR\nb,5,\\boxed{3}\nb,6,DRR\nw,1,-1 *2 "
        "*2\nw,2,+12\nf,1,UR\n");
  const ShellResult run = Shell::Run(
      "solvemill check in.jsonl a.csv --sample n --lenient --details --summary "
      "s.json --to tsv | cut -f 3,8-11");
  EXPECT_EQ(
      absl::StrReplaceAll(run.out, {{"\"", ""}, {"\t", "|"}, {"PROBLEM_", ""}}),
      R"(verdict|problem|extracted|legal_moves|remaining
wrong|PUZZLE|DR|2|1
wrong|PUZZLE|L|0|3
wrong|PUZZLE|UUD|1|4
suboptimal|PUZZLE|DUDRR|5|0
optimal|PUZZLE|3||
optimal|PUZZLE|DRR|3|0
wrong|HIDE_AND_SEEK|'-1 *2 *2|3|1
suboptimal|HIDE_AND_SEEK|'+12|1|0
wrong|PUZZLE|UR|2|5
)");
  EXPECT_THAT(
      Read("s.json"),
      AllOf(
          HasSubstr(
              R"("mean_excess":4,"mean_ratio":2.888888888888889,"by_answer":[{"problem":"PROBLEM_PUZZLE","expected":3,)"),
          HasSubstr(R"("mean_excess":10,"mean_ratio":6})")));
  EXPECT_THAT(
      run.err,
      AllOf(
          ContainsRegex(
              "puzzle answer +instances +optimal +excess\n3 +2 +28.57% +1.00"),
          ContainsRegex("hide-and-seek answer.*\n2 +1 +0.00% +10.00")));
}

TEST_F(ScoresTest, VerdictsKeepColumnsOfBothInputs) {
  Write("in.csv",
        "id,level,start,target,note\nx,easy,1,0,of x\ny,hard,2,0,of "
        "y\nz,easy,3,0,of z\n");
  Write("a.csv", "id,heat,answer,note\nz,0.5,3,=z\nx,0.5,9,\ny,0.5,2,mine\n");
  const std::string check =
      "solvemill check in.csv a.csv --by level,heat,problem --keep "
      "note,from=start ";
  const ShellResult run = Shell::Run(
      check + "--summary s.json --to tsv | cut -f2,3,8- | tr '\\t' ,");
  EXPECT_EQ(absl::StrReplaceAll(run.out, {{"\"", ""}}),
            R"(id,verdict,level,heat,problem,note,from
x,wrong,easy,0.5,PROBLEM_HIDE_AND_SEEK,,1
y,optimal,hard,0.5,PROBLEM_HIDE_AND_SEEK,mine,2
z,optimal,easy,0.5,PROBLEM_HIDE_AND_SEEK,'=z,3
)");
  EXPECT_THAT(
      Read("s.json"),
      ContainsRegex(
          R"("level":"easy","heat":"0.5","problem":"PROBLEM_HIDE_AND_SEEK"},"verdicts":\{"optimal":1,"suboptimal":0,"wrong":1,"malformed":0,"missing":0.*"hard")"));
  EXPECT_THAT(RunForStderr(2, "solvemill check in.csv a.csv --keep nothing"),
              HasSubstr("a.csv has no column"));
  EXPECT_THAT(RunForStderr(2, check + "-o v.binpb"),
              HasSubstr("cannot hold verdicts"));
  EXPECT_THAT(RunForStderr(2, "solvemill check in.csv a.csv --sample level"),
              HasSubstr(R"(a.csv has no column "level")"));
}

TEST_F(ScoresTest, HintsSuggestTheMovesOrGoalFlag) {
  EXPECT_THAT(CheckRows("a.txt", "UL\nULL\n-1\n").err,
              HasSubstr("2 of 2 solutions are wrong, but would reach the goal "
                        "with --moves tile"));
  EXPECT_THAT(CheckRows("a.txt", "DR\nULL\n-1\n").err,
              testing::Not(HasSubstr("--moves")));
  RunForStdout(
      "solvemill generate -q --problem puzzle --unsolvable --count 10 -o "
      "in.jsonl");
  EXPECT_THAT(CheckRows("a.txt", "DR\n", "--match position").err,
              HasSubstr("give --goal"));
}

TEST_F(ScoresTest, MessagesNameTheFileInADirectory) {
  RunForStdout(
      "mkdir in out; echo 5 17 >in/a.in; echo 1 0 >in/b.in; echo 7 >out/b.out; "
      "printf '2\\n1\\n' >out/a.out");
  const ShellResult run = Shell::Run(
      "solvemill check in out --problem hide-and-seek --match position");
  EXPECT_THAT(run.out, HasSubstr(R"("detail":"b.in: the answer is 1, not 7")"));
  EXPECT_THAT(run.err, HasSubstr("row 2, in a.out, is surplus"));
}

TEST_F(ScoresTest, ANullRowKeepsItsPosition) {
  EXPECT_EQ(CheckRows("a.json", R"([{"answer":2}, null, {"answer":-1}])").out,
            "optimal malformed optimal\n");
  EXPECT_EQ(CheckRows("a.json", R"([null,{"answer":3},null])").out,
            "malformed optimal malformed\n");
  EXPECT_EQ(CheckRows("a.txt", "2\n#N/A\n-1\n").out,
            "optimal malformed optimal\n");
}

TEST_F(ScoresTest, ALineMayHoldASolutionAndCodeFencesAreSkipped) {
  EXPECT_EQ(CheckRows("a.txt", "```\nd r\n4 7 8\nUnsolvable.\n```").out,
            "optimal optimal optimal\n");
  EXPECT_EQ(CheckRows("a",
                      "```json\n{\"answer\":2}\n{\"answer\":3}\n{\"answer\":"
                      "\"unsolvable\"}\n```")
                .out,
            "optimal optimal optimal\n");
  EXPECT_EQ(CheckRows("a.txt", "2\nDRR\n-1\n", "--require-solution").out,
            "missing optimal optimal\n");
  EXPECT_THAT(CheckRows("a.txt", "2\n\n# lost\n-1\n").err,
              AllOf(HasSubstr("there are 2 for 3 instances"),
                    HasSubstr("1 blank line (line 2)"),
                    HasSubstr("1 comment (line 3)")));
}

TEST_F(ScoresTest, MatchesRowsWithSharedOrMissingIds) {
  Write("in.jsonl", R"({"id":"x","start":1,"target":0}
{"id":"x","start":2,"target":0}
)");
  const ShellResult shared_id =
      CheckRows("r.jsonl", R"({"id":"x","index":1,"answer":2}
{"id":"x","index":0,"answer":1}
)");
  EXPECT_EQ(shared_id.out, "optimal optimal\n");
  EXPECT_EQ(shared_id.exit_code, 0);

  Write("in.jsonl", R"({"start":1,"target":0}
{"id":"y","start":2,"target":0}
)");
  EXPECT_EQ(
      CheckRows("r.jsonl",
                "{\"id\":\"y\",\"answer\":2}\n{\"index\":0,\"answer\":1}\n")
          .out,
      "optimal optimal\n");
  EXPECT_EQ(CheckRows("r.jsonl", "{\"id\":\"y\",\"answer\":2}\n").out,
            "missing optimal\n");
  Write("in.jsonl", "");
  EXPECT_THAT(CheckRows("r.jsonl", "").err, HasSubstr("no instances"));
}

TEST_F(ScoresTest, GroupsAndSamplesAreScoredSeparately) {
  const ShellResult run = CheckRows(
      "a.csv",
      "size,n,id,solution\nbig,1,a,DR\nbig,2,a,UD\nbig,3,a,UD\nbig,4,a,"
      "DR\nbig,1,b,DRR\nbig,1,b,U\n"
      "small,1,c,unsolvable\nsmall,1,a,UDDR\n",
      "--by size --sample n --pass-at 1,2 --summary s.json");
  EXPECT_EQ(run.out,
            "optimal wrong wrong optimal suboptimal optimal missing missing "
            "optimal\n");
  // pass@2 of the group "big": (5/6 + 1 + 0) / 3.
  EXPECT_THAT(run.err,
              AllOf(ContainsRegex("big +3 +0 +2 +0 +1 +0 +50.00% +61.11%"),
                    HasSubstr("1 duplicate"), HasSubstr("fewer than 2 samples"),
                    ContainsRegex("\n2 +1 +50.00% +0.00%")));
  EXPECT_THAT(
      Read("s.json"),
      AllOf(
          testing::StartsWith(
              R"({"groups":[{"by":{"size":"big"},"verdicts":{"optimal":3,)"),
          HasSubstr(
              R"({"expected":3,"verdicts":{"optimal":1,"suboptimal":0,"wrong":0,"malformed":0,)"
              R"("missing":0,"unchecked":0},"pass_at":{"1":1,"2":1}})")));
  EXPECT_THAT(
      Shell::Run("solvemill check in.jsonl a.csv --by size --sample n").out,
      HasSubstr(R"("detail":null,"size":"big","n":"4"})"));
  EXPECT_THAT(RunForStderr(2, "solvemill check in.jsonl a.csv --by model"),
              HasSubstr(R"(a.csv has no column "model")"));
  EXPECT_THAT(RunForStderr(2, "solvemill check in.jsonl a.csv --by id"),
              HasSubstr(R"(two columns named "id")"));
}

TEST_F(ScoresTest, BoundsGradeAnySizeAndASolutionIsAlwaysReplayed) {
  RunForStdout(R"(set -e
      solvemill generate --problem puzzle --board 6x6 --count 2 -o in.jsonl
      solvemill solve in.jsonl --bounds --effort 2 -o good.jsonl
      solvemill solve in.jsonl --bounds --effort 1 | sed -E 's/"solution":"(.)/&\1\1\1\1\1\1/' >wrong.jsonl)");
  EXPECT_EQ(CheckRows("r.jsonl", Read("good.jsonl"), "--bounds --effort 1").out,
            "legal legal\n");
  EXPECT_EQ(
      CheckRows("r.jsonl", Read("good.jsonl"), "--bounds --effort 1").exit_code,
      4);
  EXPECT_EQ(
      CheckRows("r.jsonl", Read("wrong.jsonl"), "--bounds --effort 1").out,
      "wrong wrong\n");
  EXPECT_EQ(
      CheckRows("r.jsonl",
                RunForStdout("solvemill solve in.jsonl --bounds --effort 1"),
                "--bounds --effort 3")
          .out,
      "suboptimal suboptimal\n");
  EXPECT_THAT(
      Shell::Run("solvemill check in.jsonl good.jsonl --max-nodes 10").out,
      ContainsRegex("unchecked.*the solution is legal, and takes [0-9]+"));
}

// Pairs of a language model's reply and its expected verdict.
using Cases = std::vector<std::pair<std::string_view, std::string_view>>;

class RepliesTest : public testing::Test, protected Shell {
 protected:
  // Returns the verdict line for each JSON value. The board's solution is DRR,
  // which slides tile 4 up, and 7 and 8 left.
  std::vector<std::string> CheckValues(const std::vector<std::string>& values,
                                       std::string_view flags) {
    std::string instances, answers;
    for (const std::string& value : values) {
      instances += "{\"tiles\":\"123056478\"}\n";
      absl::StrAppend(&answers, "{\"solution\":", value, "}\n");
    }
    Write("in.jsonl", instances);
    Write("a.jsonl", answers);
    return absl::StrSplit(
        Shell::Run(absl::StrCat("solvemill check in.jsonl a.jsonl ", flags))
            .out,
        '\n', absl::SkipEmpty());
  }

  static std::string ToJson(std::string_view text) {
    return absl::StrCat(
        "\"",
        absl::StrReplaceAll(text,
                            {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}),
        "\"");
  }

  std::string CheckReply(std::string_view reply, std::string_view flags) {
    return CheckValues({ToJson(reply)}, flags).at(0);
  }

  void ExpectVerdicts(const Cases& cases, std::string_view flags = "--lenient",
                      bool is_json = false) {
    std::vector<std::string> values;
    for (const auto& [reply, verdict] : cases)
      values.push_back(is_json ? std::string(reply) : ToJson(reply));
    const std::vector<std::string> lines = CheckValues(values, flags);
    ASSERT_EQ(lines.size(), cases.size());
    for (auto line = lines.begin(); const auto& [reply, verdict] : cases)
      EXPECT_THAT(*line++, HasSubstr(absl::StrCat("\"verdict\":\"", verdict)))
          << reply;
  }
};

TEST_F(RepliesTest, GradesTheLastAssistantMessage) {
  const Cases cases = {
      {R"({"role":"assistant","content":"<answer>DRR</answer>"})", "optimal"},
      {R"([{"role":"assistant","content":"<answer>DRR</answer>"},)"
       R"({"content":"<answer>DR</answer>","role":"assistant"},)"
       R"({"role":"user","content":"<answer>DRR</answer>"}])",
       "wrong"},
      {R"([{"role":"assistant","content":[{"type":"text","text":"<answer>DRR</answer>"},)"
       R"({"type":"thinking","text":"<answer>U</answer>"}]}])",
       "optimal"},
      {R"([{"role":"user","content":"<answer>DRR</answer>"}])", "missing"},
      {R"("[{'role': 'assistant', 'content': 'So:\\n<answer>DRR</answer>'}]")",
       "optimal"},
      {R"("[{'content': '<answer>DRR</answer>', 'role': 'user'}, {'content': '<answer>U</answer>', 'role': 'assistant'}]")",
       "wrong"},
      {R"("[{'content': '<answer>DRR</answer>', 'role': 'user'}]")", "missing"},
      {R"("{'role': 'assistant', 'reasoning_content': 'U}', 'content': '<answer>DRR</answer>'}")",
       "optimal"},
      {R"("[{'role': 'user', 'content': '<answer>DRR</answer>'}]")",
       "missing"}};
  ExpectVerdicts(cases, "--lenient", /*is_json=*/true);
  ExpectVerdicts(cases, "--extract '<answer>(.*?)<'", /*is_json=*/true);
}

TEST_F(RepliesTest, AllowsReasoningHeadingsAndRejectsPartialSequences) {
  ExpectVerdicts(
      {{"[Reasoning]\nTile 4 is low.\n<answer>DRR</answer>", "optimal"},
       {"analysis: tile 4 is low.\n<answer>DRR</answer>", "optimal"},
       {"First two moves: L L\nLast three moves: D R R", "malformed"},
       {"First half: D R\nSecond half: R", "malformed"}});
}

TEST_F(RepliesTest, ReasoningAndEndTokensAreDropped) {
  const Cases cases = {
      {"<reasoning>Answer: DRR", "missing"},
      {"<think><reasoning>So.</reasoning>Answer: DRR", "missing"},
      {"<|channel|>analysis<|message|>Answer: DRR", "missing"},
      {"<|channel|>analysis<|message|>Answer: U<|end|><|start|>assistant"
       "<|channel|>final<|message|>Answer: DRR<|return|>",
       "optimal"},
      {"analysisAnswer: U.assistantfinalAnswer: DRR", "optimal"},
      {"Answer: DRR</think>Answer: DR<|im_end|>\n", "wrong"}};
  ExpectVerdicts(cases);
  ExpectVerdicts(cases, R"(--extract 'Answer: (\w+)$')");
  ExpectVerdicts({{"<think>U</think>DRR", "optimal"}},
                 "--extract '^<think>.*</think>(.*)'");
}

TEST_F(RepliesTest, AnAmbiguousReplyIsMalformed) {
  ExpectVerdicts({{"Answer: DRR. Wait, that is wrong.", "malformed"},
                  {"Answer: DRR\nSo it takes 5 moves.", "malformed"},
                  {"Answer: DRR\nSo it takes three moves.", "optimal"},
                  {"Answer: RDR. No.\nFinal answer: DRR", "optimal"},
                  {"Moves: DRR\nTotal: 4", "malformed"},
                  {"Moves: RDR\nAnswer: 3", "malformed"},
                  {"DRR does not solve it.", "malformed"},
                  {"Perhaps DRR solves it.", "malformed"},
                  {"DRR solves it.", "optimal"},
                  {"It takes 5 moves.", "wrong"},
                  {"Possible moves: up, down, right.", "malformed"},
                  {"The answer is DRR. To check it, I", "malformed"},
                  {"<answer>DR", "malformed"},
                  {"<answer>DRR", "optimal"},
                  {"<solution>DR</solution>", "wrong"},
                  {"Result:\n1 2 3\n4 5 6\n7 8 0", "malformed"}});
  EXPECT_THAT(
      CheckReply("Answer: DRR. The correct sequence is RDD.", "--lenient"),
      HasSubstr(R"(gives both \"DRR\" and \"RDD\")"));
}

TEST_F(RepliesTest, ArrowsAreMovesOrSeparators) {
  ExpectVerdicts({{"↓ → →", "optimal"},
                  {R"(\boxed{\downarrow \rightarrow \rightarrow})", "optimal"},
                  {"Path: down → right → right", "optimal"},
                  {"Path: D → R", "wrong"}});
}

TEST_F(RepliesTest, AStepThatNamesATileMovesThatTile) {
  for (const char* moves : {"blank", "tile", "auto"}) {
    ExpectVerdicts(
        {{"<answer>4 up, 7 left, 8 left</answer>", "optimal"},
         {"1. Slide tile 4 up\n2. Tile 7 moves left\n3. 8 left", "optimal"},
         {"<answer>4 down, 7 right, 8 right</answer>", "wrong"},
         {"<answer>1 up, 7 left, 8 left</answer>", "wrong"},
         {"<answer>3 left</answer>", "wrong"},
         {"<answer>4 up, right, right</answer>", "malformed"}},
        absl::StrCat("--lenient --moves ", moves));
  }
  EXPECT_THAT(CheckReply("4 up, 7 left, 8 up", "--details"),
              HasSubstr(R"("legal_moves":2,"remaining":1)"));
}

// Quadratic work on 2 MB would exceed the test's timeout.
TEST_F(RepliesTest, ExtractTakesLinearTime) {
  std::string reply;
  while (reply.size() < 2'000'000) reply += "Answer: 5 ";
  EXPECT_THAT(CheckReply(reply + "Answer: 3",
                         R"(--extract '(?s)Answer: (\d+)(?:.*</end>)?')"),
              HasSubstr(R"("verdict":"optimal")"));
}

}  // namespace
}  // namespace solvemill
