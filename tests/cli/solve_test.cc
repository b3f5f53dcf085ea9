// The solve, stats and tables commands, end to end.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/messages.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class SolveTest : public testing::Test, protected Shell {
 protected:
  v1::ResultFile ReadResults(const std::string& name) const {
    v1::ResultFile file;
    EXPECT_TRUE(file.ParseFromString(Read(name)));
    return file;
  }
};

TEST_F(SolveTest, SolvesTheExampleAndEndsWithASummaryAndChecksum) {
  const std::string report = RunForStderr(
      0, "solvemill solve $SOURCE/examples/mixed.jsonl -o out.binpb");
  EXPECT_THAT(report, AllOf(ContainsRegex("puzzle +2 +1 +0 +0 +3 +17.00 +31"),
                            HasSubstr("6 instances in")));
  const v1::ResultFile file = ReadResults("out.binpb");
  std::vector<int64_t> answers;
  for (const v1::Result& result : file.results())
    answers.push_back(result.answer());
  EXPECT_THAT(answers, ElementsAre(3, 31, -1, 2, 15, 4));
  EXPECT_EQ(file.summary().instances(), 6);
  EXPECT_EQ(file.summary().problems(0).answer_sum(), "34");
  const std::string bytes = Read("out.binpb");
  EXPECT_EQ(absl::crc32c_t{file.crc32c()},
            absl::ComputeCrc32c(bytes.substr(0, bytes.size() - 5)));
  EXPECT_EQ(file.SerializeAsString(), bytes);
  EXPECT_THAT(ListFiles(), ElementsAre("out.binpb"));
}

TEST_F(SolveTest, StockProtocWritesTheInputAndReadsTheOutput) {
  EXPECT_THAT(
      RunForStdout(R"(
      echo 'instances { id: "a" hide_and_seek { start: 5 target: 17 } }' |
        protoc -I $SOURCE --encode=solvemill.v1.InstanceFile proto/instance.proto |
        solvemill solve --to binpb |
        protoc -I $SOURCE --decode=solvemill.v1.ResultFile proto/result.proto | tr -d ' \n')"),
      HasSubstr(
          R"(results{id:"a"problem:PROBLEM_HIDE_AND_SEEKstatus:STATUS_SOLVEDanswer:2}summary{instances:1)"));
}

TEST_F(SolveTest, WritesEveryKeyOfAResultAndOfTheSummary) {
  EXPECT_EQ(
      RunForStdout(
          "echo 5 5 | solvemill solve --problem hide-and-seek --to jsonl "
          "--solutions --summary s.json"),
      R"({"index":0,"id":null,"problem":"PROBLEM_HIDE_AND_SEEK","status":"STATUS_SOLVED","answer":0,"solution":"","error":null})"
      "\n");
  EXPECT_EQ(
      Read("s.json"),
      R"({"instances":1,"problems":[{"problem":"PROBLEM_HIDE_AND_SEEK","solved":1,"unsolvable":0,"invalid":0,"gave_up":0,)"
      R"("min_answer":0,"max_answer":0,"mean_answer":0.0,"histogram":[{"low":0,"high":0,"count":1}],"answer_sum":"0"}]})"
      "\n");
}

TEST_F(SolveTest, OutputDoesNotDependOnThreadsPipesOrInputPartitioning) {
  RunForStdout(R"(set -e
      solvemill generate --problem mixed --count 40000 -o a.binpb
      solvemill generate --problem sharks --grid-size 20 --count 50 -o b.jsonl
      solvemill convert a.binpb b.jsonl a.binpb -o all.binpb
      for out in binpb jsonl.gz binpb.zst; do
        solvemill solve all.binpb --solutions --threads 1 -o 1.$out
        solvemill solve a.binpb b.jsonl - --solutions --threads 2 -o 2.$out <a.binpb
        cat all.binpb | solvemill solve --solutions --threads 16 -o 16.$out
        cmp 1.$out 2.$out
        cmp 1.$out 16.$out
      done)");
  EXPECT_EQ(ReadResults("16.binpb").results(80'049).index(), 80'049);
}

// binpb to binpb has a fast path for regular batches; JSON Lines does not.
TEST_F(SolveTest, ResultsDoNotDependOnTheInputsFormat) {
  Write("arbitrary.binpb", MakeArbitraryInstances(1, 5).SerializeAsString());
  RunForStdout(R"(set -e
      solvemill generate --problem puzzle --count 3000 -o a.binpb
      solvemill generate --problem hide-and-seek --count 3000 --max-position 2000000 -o b.binpb
      solvemill generate --problem puzzle --board 2x3 --count 300 -o c.binpb
      echo 111111111 | solvemill convert --problem puzzle -o invalid.binpb
      cat {a,invalid,a,b,arbitrary,b,c}.binpb >in.binpb
      solvemill convert in.binpb -o in.jsonl
      solvemill solve in.binpb -o binary.binpb || test $? = 4
      solvemill solve in.jsonl -o json.binpb || test $? = 4
      cmp binary.binpb json.binpb)");
}

TEST_F(SolveTest, CompressedBytesDoNotDependOnThreads) {
  EXPECT_EQ(RunForStdout(R"(set -e
      solvemill generate --problem hide-and-seek --count 30000 -o in.binpb
      for name in jsonl.zst jsonl.gz; do
        solvemill solve in.binpb --threads 1 -o one.$name
        cat in.binpb | solvemill solve --threads 5 -o five.$name
        cmp one.$name five.$name
      done
      solvemill solve in.binpb | cmp - <(gzip -dc five.jsonl.gz)
      solvemill convert five.jsonl.zst | wc -l)"),
            "30000\n");
}

TEST_F(SolveTest, AnEmptyInputGivesACompleteEmptyResultFile) {
  EXPECT_EQ(RunForStdout(
                "touch in.binpb && solvemill solve in.binpb - -o out.binpb && "
                "solvemill stats --json out.binpb"),
            "{\"instances\":0,\"problems\":[]}\n");
}

TEST_F(SolveTest, InvalidInstancesAreResultsAndTheRestAreSolved) {
  Write("in.jsonl", R"({"puzzle":{"tiles":[1,2,3,4,5,6,7,7,0]}}
                       {"hide_and_seek":{"start":-5,"target":1}}
                       {"id":"kept","hide_and_seek":{"start":1,"tagret":1}}
                       {}
                       not JSON
                       {"hide_and_seek":{"start":5,"target":17}})");
  Write("in.binpb", "\x0A\x02\x12\x7F\x0A\x03\x0A\x01\xFF");
  EXPECT_THAT(
      RunForStderr(4, "solvemill solve in.jsonl in.binpb -o out.binpb --quiet"),
      HasSubstr("warning: in.jsonl: record 2, line 2, byte 41: start is -5"));
  const v1::ResultFile file = ReadResults("out.binpb");
  std::vector<std::string> errors;
  for (const v1::Result& result : file.results())
    errors.emplace_back(result.error());
  EXPECT_THAT(errors, ElementsAre(AllOf(HasSubstr("tiles"), HasSubstr("7")),
                                  AllOf(HasSubstr("start"), HasSubstr("-5")),
                                  HasSubstr("tagret"), HasSubstr("no problem"),
                                  HasSubstr("not valid JSON"), "",
                                  HasSubstr("does not parse"),
                                  HasSubstr("not valid UTF-8")));
  EXPECT_EQ(file.results(2).id(), "kept");
  EXPECT_EQ(file.results(5).answer(), 2);
  EXPECT_EQ(file.summary().problems(0).invalid(), 4);

  EXPECT_THAT(
      RunForStderr(3, "solvemill solve in.jsonl --strict -o strict.binpb"),
      HasSubstr("in.jsonl: record 1, line 1"));
  EXPECT_FALSE(HasFile("strict.binpb"));
}

TEST_F(SolveTest, JudgeTextInGivesJudgeTextOut) {
  EXPECT_EQ(
      Shell::Run("printf '103425786\\n213456780\\n111111111' | solvemill solve "
                 "--problem puzzle")
          .out,
      "3\n-1\ninvalid\n");
  EXPECT_EQ(
      RunForStdout(
          "echo 1 2 3 4 0 5 | solvemill solve --problem puzzle --board 2x3"),
      "1\n");
}

TEST_F(SolveTest, AFailedRunLeavesTheOldOutput) {
  const std::string games = MakeValidInstances(1, 1000).SerializeAsString();
  Write("truncated.binpb", games.substr(0, games.size() - 1));
  Write("out.binpb", "old");
  EXPECT_THAT(
      RunForStderr(3, "solvemill solve truncated.binpb -o out.binpb"),
      ContainsRegex(
          "truncated.binpb: record 1000, byte [0-9]+: the file is truncated"));
  EXPECT_THAT(
      RunForStderr(3, "solvemill solve truncated.binpb absent -o out.binpb"),
      HasSubstr("absent: cannot open"));
  EXPECT_THAT(
      RunForStderr(
          3, "mkdir d; solvemill solve d -o out.binpb; e=$?; rmdir d; exit $e"),
      HasSubstr("d: the directory contains no input file"));
  EXPECT_EQ(Read("out.binpb"), "old");
  EXPECT_THAT(ListFiles(), ElementsAre("out.binpb", "truncated.binpb"));
}

TEST_F(SolveTest, AUsageErrorExitsWithCode2) {
  Write("in.binpb", MakeValidInstances(1, 1).SerializeAsString());
  RunForStdout(
      "ln in.binpb hard.binpb && ln -s in.binpb soft.binpb && echo 1 2 "
      ">in.txt");
  for (const auto& [arguments, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"", "a command is required"},
           {"solve --frobnicate", "--frobnicate"},
           {"solve --threads 0", "--threads"},
           {"solve --from xlsx", "not one of"},
           {"solve --board 3", "--board"},
           {"solve in.binpb -o out.xlsx", "--to"},
           {"solve in.binpb -o out.json", "input only"},
           {"solve in.binpb -o ./in.binpb", "is also the input"},
           {"solve in.binpb -o hard.binpb", "is also the input"},
           {"solve -o soft.binpb <in.binpb", "is also the input"},
           {"solve in.binpb >>in.binpb", "is also the input"},
           {"solve in.binpb --summary in.binpb", "is also the input"},
           {"solve in.binpb -o a.jsonl --summary ./a.jsonl", "the same file"},
           {"solve in.binpb -o a.binpb --summary a.binpb.partial",
            "the same file"},
           {"solve in.binpb --summary in.txt >>in.txt", "the same file"},
           {"solve in.txt", "--problem"},
           {"solve in.txt --problem hide-and-seek --solutions", "--solutions"},
           {"solve in.binpb --range 0:5", "--first-index"},
           {"solve in.binpb --resume -o out.jsonl", "--resume"},
           {"solve in.binpb --resume -o out.binpb.zst", "--resume"},
           {"solve <(cat in.binpb) --resume -o out.binpb", "--resume"},
           {"merge in.txt in.txt", "no indexes to merge by"},
           {"split in.txt --parts 2", "only an uncompressed binpb"},
       }) {
    EXPECT_THAT(RunForStderr(2, "solvemill " + arguments), HasSubstr(message));
  }
  EXPECT_THAT(ListFiles(),
              ElementsAre("hard.binpb", "in.binpb", "in.txt", "soft.binpb"));
}

TEST_F(SolveTest, EveryHelpHasAnExample) {
  for (const std::string command :
       {"", "solve", "generate", "stats", "tables", "tables build", "convert",
        "check", "show", "split", "merge"}) {
    EXPECT_THAT(RunForStdout("solvemill " + command + " --help"),
                ContainsRegex("Example:\n.*solvemill " + command));
  }
  EXPECT_THAT(RunForStdout("solvemill --version"),
              ContainsRegex("^solvemill [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(SolveTest, DevicesFifosAndLinksAreWrittenThrough) {
  Write("in.txt", "5 17\n");
  EXPECT_EQ(RunForStdout(R"(set -e
      solve() { solvemill solve in.txt --problem hide-and-seek -o $1; }
      solve /dev/null; test -c /dev/null
      mkfifo fifo; solve fifo & cat fifo; wait $!; test -p fifo
      touch real; chmod 440 real; ln -s real link; solve link; test -L link
      cat real; stat -c %a real)"),
            "2\n2\n440\n");
  EXPECT_THAT(
      RunForStderr(
          3, "solvemill solve in.txt --problem hide-and-seek -o /dev/full"),
      HasSubstr("No space left"));
}

TEST_F(SolveTest, AClosedPipeEndsTheRunQuietly) {
  const ShellResult run = Shell::Run(
      "yes 5 17 | solvemill solve --problem hide-and-seek | head -1; exit "
      "${PIPESTATUS[1]}");
  EXPECT_EQ(run.exit_code, 141);
  EXPECT_EQ(run.out, "2\n");
  EXPECT_EQ(run.err, "");
}

TEST_F(SolveTest, ASignalEndsTheRunAndLeavesNoPartialFile) {
  EXPECT_EQ(RunForStdout(R"(
      for signal in INT TERM; do
        yes 5 17 | env --default-signal \
          solvemill solve --problem hide-and-seek -o out.jsonl &
        until [ -s out.jsonl.partial ]; do sleep 0.01; done
        kill -$signal $!
        wait $!; echo $?
      done)"),
            "130\n143\n");
  EXPECT_THAT(ListFiles(), testing::IsEmpty());
}

// The producer waits for each answer, so a run that buffered one would hang.
TEST_F(SolveTest, EachResultIsFlushedBeforeMoreInputArrives) {
  EXPECT_EQ(RunForStdout(R"(
      exchange_records() {
        coproc { solvemill solve --to judge $2 | cat; }
        for i in 1 2 3; do
          $1 >&${COPROC[1]}
          read -r -t 20 -u ${COPROC[0]} answer && printf $answer
        done
        exec {COPROC[1]}>&-; wait
      }
      judge() { echo 5 17; }
      board() { echo 103425786; }
      json() { echo '{"hide_and_seek":{"start":5,"target":17}}'; }
      binary() { printf '\x0A\x06\x1A\x04\x08\x05\x10\x11'; }
      gzipped() { json | gzip; }
      exchange_records judge '--problem hide-and-seek --threads 1'
      exchange_records board '--problem puzzle'
      exchange_records json '--threads 4'
      exchange_records binary
      exchange_records gzipped)"),
            "222333222222222");
}

TEST_F(SolveTest, AFailureEndsTheRunWhileTheProducerIsStillOpen) {
  EXPECT_THAT(RunForStderr(
                  3,
                  "mkfifo in; exec 3<>in; echo {} >&3; echo {} >&3; timeout 20 "
                  "solvemill solve --strict --threads 4 <in"),
              HasSubstr("--strict"));
}

TEST_F(SolveTest, AnUnboundedRecordIsRefused) {
  for (const char* format : {"jsonl", "json", "judge --problem puzzle",
                             "judge --problem hide-and-seek"}) {
    EXPECT_THAT(
        RunForStderr(3, std::string("solvemill solve <(printf '{\"id\":\"'; tr "
                                    "'\\0' 7 </dev/zero) --from ") +
                            format),
        HasSubstr("over the limit of 16 MiB"));
  }
}

TEST_F(SolveTest, StatsPrintsPercentilesAndAHistogram) {
  const std::string stats = RunForStdout(
      R"(seq 100 | sed 's/$/ 0/' | solvemill solve --problem hide-and-seek -o r.binpb &&
                                   solvemill stats r.binpb r.binpb)");
  EXPECT_THAT(stats,
              AllOf(HasSubstr("instances: 200\n"),
                    HasSubstr("p50 50  p75 75  p90 90  p99 99"),
                    ContainsRegex("4\\.\\.7 +8  #{40}\n"),
                    EndsWith("  ##########\n"), Not(HasSubstr("puzzle"))));
}

class TablesCommandTest : public testing::Test, protected Shell {};

const std::string kSolve3x3 =
    "echo 1 0 3 4 2 5 7 8 6 | solvemill solve --problem puzzle --tables t";

TEST_F(TablesCommandTest, BuildsListsAndVerifies) {
  EXPECT_THAT(RunForStderr(0, "solvemill tables verify --tables t"),
              HasSubstr("no tables"));
  EXPECT_THAT(RunForStderr(0, "solvemill tables build 3x2 --tables t"),
              StartsWith("building table 2x3, which needs"));
  EXPECT_EQ(RunForStderr(
                0, "solvemill tables build 3x3 --all-goals --tables t --quiet"),
            "");
  EXPECT_THAT(RunForStdout("solvemill tables list --tables t"),
              AllOf(ContainsRegex("\n2x3 +784 +present\n"),
                    ContainsRegex("\n3x3-blank4 +362,944 +present\n"),
                    ContainsRegex("\n3x4 +239,500,864 +missing\n")));
  EXPECT_EQ(RunForStdout("SOLVEMILL_TABLES=t solvemill tables verify"),
            "2x3 ok\n3x3 ok\n3x3-blank7 ok\n3x3-blank4 ok\n");
}

TEST_F(TablesCommandTest, CountsDepths) {
  // The twelve solvable 2x2 boards form a cycle.
  EXPECT_EQ(RunForStdout("solvemill tables depths 2x2 --tables t"),
            "2x2\t1,2,2,2,2,2,1\n");
}

TEST_F(TablesCommandTest, AUsageErrorBuildsNothing) {
  EXPECT_THAT(RunForStderr(2, "solvemill tables build 3x3 6x6 --tables t"),
              HasSubstr("no table is named"));
  EXPECT_THAT(RunForStderr(2, "solvemill tables"),
              HasSubstr("a command is required"));
  EXPECT_THAT(RunForStderr(2, "solvemill tables build --tables t"),
              HasSubstr("NAME: it is required"));
  EXPECT_THAT(RunForStderr(2, "solvemill tables depths 4x4 --tables t"),
              HasSubstr("4x4 holds estimates, not distances"));
  EXPECT_FALSE(HasFile("t"));
}

TEST_F(TablesCommandTest, TheSuggestedCommandRebuildsACorruptTable) {
  EXPECT_EQ(RunForStdout(kSolve3x3), "3\n");
  RunForStdout("truncate -s 1000 t/3x3.v1.table");
  EXPECT_THAT(RunForStderr(3, "solvemill tables verify --tables t"),
              HasSubstr("too short"));
  const std::string error = RunForStderr(3, kSolve3x3);
  RunForStdout(error.substr(error.find("solvemill tables build")));
  EXPECT_EQ(RunForStdout(kSolve3x3), "3\n");
}

TEST_F(TablesCommandTest, ADirectoryThatCannotBeCreatedFailsOnlyABuild) {
  Write("t", "a file");
  EXPECT_EQ(RunForStdout(kSolve3x3), "3\n");
  EXPECT_THAT(RunForStderr(3, "solvemill tables build 3x3 --tables t"),
              HasSubstr("cannot create the directory"));
}

TEST_F(TablesCommandTest, ConcurrentBuildsLeaveOneValidFile) {
  EXPECT_EQ(
      RunForStdout("for i in 1 2 3 4; do (" + kSolve3x3 + ") & done; wait"),
      "3\n3\n3\n3\n");
  EXPECT_EQ(RunForStdout("ls t; solvemill tables verify --tables t"),
            "3x3.v1.table\n3x3 ok\n");
}

TEST_F(TablesCommandTest, Searches4x4Boards) {
  Write("in.txt",
        "5 1 7 3 9 2 11 4 13 6 15 8 0 10 14 12\n"
        "2 5 13 12 1 0 3 15 9 7 14 6 10 11 8 4\n"
        "2 1 3 4 5 6 7 8 9 10 11 12 13 14 15 0\n");
  const std::string solve =
      "solvemill solve in.txt --problem puzzle --board 4x4 --tables t ";
  EXPECT_EQ(RunForStdout(solve + "--solutions --to jsonl --threads 4"),
            RunForStdout(solve + "--solutions --to jsonl --threads 1"));

  const ShellResult bounded = Shell::Run(solve + "--max-nodes 300");
  EXPECT_EQ(bounded.exit_code, 4);
  EXPECT_EQ(bounded.out, "15\ngave_up\n-1\n");

  EXPECT_THAT(RunForStderr(3, solve + "--large-tables"),
              HasSubstr("solvemill tables build 4x4-large"));
}

// The optional result columns of --bounds and --next-moves, in every format.
class BoundsTest : public testing::Test, protected Shell {
 protected:
  BoundsTest() {
    Write("in.jsonl",
          "{\"tiles\":\"2130\"}\n{\"tiles\":\"0213\"}\n{\"tiles\":\"1230\"}\n{"
          "\"start\":5,\"target\":17}\n{}\n");
    RunForStdout(
        "solvemill generate --problem puzzle --board 6x7 --count 2 >>in.jsonl");
  }

  const std::string solve_ =
      "solvemill solve in.jsonl --bounds --effort 1 --next-moves ";
};

TEST_F(BoundsTest, EachStatusHasItsBoundsAndNextMoves) {
  const ShellResult run = Shell::Run(solve_ + "--summary s.json");
  EXPECT_THAT(
      run.out,
      AllOf(
          HasSubstr(
              R"("answer":-1,"solution":null,"error":null,"lower_bound":null,"upper_bound":null,"next_moves":null})"),
          HasSubstr(
              R"("solution":"DR","error":null,"lower_bound":2,"upper_bound":2,"next_moves":"D"})"),
          HasSubstr(R"("lower_bound":0,"upper_bound":0,"next_moves":""})"),
          HasSubstr(
              R"("answer":2,"solution":null,"error":null,"lower_bound":2,"upper_bound":2,"next_moves":null})"),
          ContainsRegex(
              R"("STATUS_BOUNDED","answer":null,"solution":"[UDLR]+")")));
  EXPECT_THAT(Read("s.json"), HasSubstr(R"("gave_up":0,"bounded":2,)"));
  EXPECT_EQ(run.out, Shell::Run(solve_ + "--threads 5").out);
  RunForStdout("tail -2 in.jsonl | solvemill solve --bounds --effort 1");
  EXPECT_THAT(Shell::Run(solve_ + "--moves tile").out,
              HasSubstr(R"("next_moves":"U")"));
}

TEST_F(BoundsTest, WithoutBoundsALargeBoardGivesUpAndAddsNoColumn) {
  const ShellResult run =
      Shell::Run("solvemill solve in.jsonl --max-nodes 1000");
  EXPECT_THAT(
      run.out,
      HasSubstr(
          R"("STATUS_GAVE_UP","answer":null,"solution":null,"error":null})"));
  EXPECT_THAT(run.err, HasSubstr("--bounds"));
  EXPECT_THAT(RunForStderr(2, solve_ + "--to judge"),
              HasSubstr("judge output cannot hold --bounds"));
  EXPECT_THAT(RunForStderr(2, solve_ + "--keep next_moves"),
              HasSubstr("two columns named \"next_moves\""));
}

TEST_F(BoundsTest, BoundsRoundTripThroughEveryFormat) {
  const std::string expected = Shell::Run(solve_).out;
  for (const std::string name :
       {"r.binpb", "r.jsonl", "r.parquet", "r.arrow"}) {
    EXPECT_THAT(RunForStderr(4, absl::StrCat(solve_, "-o ", name)),
                HasSubstr("line 5, byte 75: no problem is set"));
    EXPECT_EQ(RunForStdout("solvemill convert " + name), expected) << name;
    EXPECT_THAT(RunForStdout("solvemill stats " + name), HasSubstr("bounded"));
  }
  EXPECT_THAT(RunForStderr(4, solve_ + "-o r.csv"),
              HasSubstr("line 5, byte 75: no problem is set"));
  EXPECT_EQ(RunForStdout("solvemill merge r.binpb --count 7 --to csv"),
            Read("r.csv"));
  EXPECT_THAT(RunForStderr(3, "cat r.binpb | solvemill convert --to csv"),
              HasSubstr("add --bounds"));
  EXPECT_THAT(
      RunForStderr(
          3,
          R"(sed 's/"lower_bound":2/"lower_bound":1/' r.jsonl | solvemill stats)"),
      HasSubstr("its bounds are inconsistent with"));
}

// --search-stats and --timeout. Boards of 30 cells are searched without tables,
// so these tests build none.
class SearchesTest : public testing::Test, protected Shell {
 protected:
  SearchesTest() {
    Write(
        "easy.jsonl",
        R"({"tiles":"1 8 14 6 9 3 7 2 4 5 12 13 23 15 10 11 17 19 18 20 16 26 29 0 24 28 21 22 27 25","width":5})"
        "\n");
    RunForStdout(
        "solvemill generate --problem puzzle --board 6x5 --solvable --count 1 "
        "-o hard.jsonl");
  }
};

TEST_F(SearchesTest, EachStatusHasItsStatistics) {
  Write("in.jsonl", R"({"tiles":"0213"}
{"tiles":"2130"}
{"start":5,"target":17}
{}
)");
  RunForStdout(
      "cat easy.jsonl hard.jsonl >>in.jsonl; solvemill generate --problem "
      "sharks --solvable --count 1 >>in.jsonl");
  const std::string solve =
      "solvemill solve in.jsonl --search-stats --max-nodes 90000";
  EXPECT_THAT(
      Shell::Run(solve).out,
      AllOf(
          HasSubstr(
              R"("answer":2,"solution":null,"error":null,"lower_bound":2,"nodes":0,"seconds":0.0})"),
          HasSubstr(
              R"("answer":-1,"solution":null,"error":null,"lower_bound":null,"nodes":0,"seconds":0.0})"),
          HasSubstr(R"("lower_bound":null,"nodes":null,"seconds":null})"),
          ContainsRegex(
              R"(GAVE_UP.*"lower_bound":[0-9]+,"nodes":90000,"seconds":[0-9])"),
          ContainsRegex(
              R"(SHARKS.*"lower_bound":[0-9]+,"nodes":0,"seconds":[0-9])")));
  EXPECT_THAT(RunForStderr(2, solve + " --to judge"),
              HasSubstr("--search-stats"));

  EXPECT_THAT(RunForStderr(4, solve + " -o out.jsonl"),
              HasSubstr("gave up on 1 instance"));
  for (const std::string format : {"binpb", "csv", "parquet", "arrow"})
    RunForStdout(absl::StrCat("solvemill convert out.jsonl -o out.", format,
                              " && solvemill convert out.", format,
                              " --to jsonl | cmp - out.jsonl"));
  EXPECT_THAT(RunForStdout("protoc -I$SOURCE --decode solvemill.v1.ResultFile "
                           "proto/result.proto <out.binpb"),
              ContainsRegex("nodes: 90000\n  seconds: [0-9]"));
  EXPECT_THAT(RunForStderr(3, "cat out.jsonl | solvemill convert --to csv"),
              HasSubstr("add --search-stats"));
}

TEST_F(SearchesTest, KeptNodesAndSecondsColumnsAreNotStatistics) {
  Write("in.jsonl",
        R"({"start":5,"target":17,"nodes":"many","seconds":"1.5 s"})");
  RunForStdout(
      "solvemill solve in.jsonl --bounds --keep nodes,seconds --to csv | "
      "solvemill stats --from csv");
  RunForStdout("solvemill solve in.jsonl --keep nodes,seconds -o out.csv");
  EXPECT_THAT(RunForStdout("solvemill convert out.csv --to jsonl"),
              HasSubstr(R"("error":null,"nodes":"many","seconds":"1.5 s"})"));
  EXPECT_THAT(RunForStdout("solvemill check in.jsonl out.csv --by seconds"),
              HasSubstr("optimal"));
}

TEST_F(SearchesTest, TheNodeCountMatchesMaxNodes) {
  const std::string solve = "solvemill solve easy.jsonl ";
  const int64_t node_count = std::stoll(RunForStdout(
      solve + "--search-stats --threads 3 --to csv | tail -1 | cut -d, -f9"));
  EXPECT_THAT(
      RunForStderr(
          0, absl::StrCat(solve, "--progress json --max-nodes ", node_count)),
      HasSubstr(
          absl::StrCat(R"("nodes":)", node_count, R"(,"seconds_left":null})")));
  EXPECT_THAT(
      RunForStderr(4, absl::StrCat(solve, "--max-nodes ", node_count - 1)),
      HasSubstr("gave up on 1 instance; run again with a larger --max-nodes"));
}

TEST_F(SearchesTest, ATimeoutStopsSearchesButNotLookups) {
  RunForStdout(
      "solvemill generate --problem sharks --solvable --count 1 -o "
      "sharks.jsonl");
  Write("quick.jsonl", R"({"tiles":"0213"}
{"start":5,"target":17})");
  const std::string limits = " --max-nodes 999999999999 --timeout 1e-9";
  const ShellResult run = Shell::Run(
      "solvemill solve hard.jsonl sharks.jsonl quick.jsonl --to judge" +
      limits);
  EXPECT_EQ(run.out, "gave_up\ngave_up\n2\n2\n");
  EXPECT_THAT(
      run.err,
      HasSubstr("gave up on 2 instances; run again with a larger --timeout"));
  EXPECT_EQ(run.exit_code, 4);

  Write("answers.jsonl", R"({"answer":5,"solution":"2@5"})");
  EXPECT_THAT(
      Shell::Run("solvemill check sharks.jsonl answers.jsonl" + limits).out,
      AllOf(HasSubstr("unchecked"), HasSubstr("--timeout")));
  EXPECT_THAT(
      RunForStdout("solvemill show sharks.jsonl --solution 2@5" + limits),
      AllOf(HasSubstr("Given up"), HasSubstr("not checked")));
  for (const std::string timeout : {"0", "-1", "nan", "5s"})
    EXPECT_THAT(
        RunForStderr(2, "solvemill solve easy.jsonl --timeout=" + timeout),
        HasSubstr("not a number of seconds"));
}

}  // namespace
}  // namespace solvemill
