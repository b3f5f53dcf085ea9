// Resuming an interrupted run, and splitting a run into parts that are merged.

#include <cstddef>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/messages.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class LongRunsTest : public testing::Test, protected Shell {};

TEST_F(LongRunsTest, AKilledRunResumesToTheSameBytes) {
  const char* const kill_rounds = std::getenv("KILL_ROUNDS");
  const int round_count = kill_rounds != nullptr ? std::stoi(kill_rounds) : 4;
  RunForStdout(
      R"(solvemill generate --problem sharks --grid-size 10 --count 20000 -o in.binpb &&
         solvemill solve in.binpb --solutions -o expected.binpb)");
  const size_t size = Read("expected.binpb").size();
  TestRandom random(1);
  int resumed_count = 0;
  for (int round = 0; round < round_count; ++round) {
    Write("out.binpb", "old");
    // Kill the run up to twice, each time when its output reaches a random
    // size.
    for (int kill_count = 1 + random() % 2;
         kill_count > 0 && Read("out.binpb") == "old"; --kill_count) {
      Shell::Run(absl::StrCat(
          "solvemill solve in.binpb --solutions -o out.binpb --resume "
          "--threads ",
          1 + random() % 3, R"( &
          while kill -0 $! && ! [ $(stat -c %s out.binpb.partial) -ge )",
          random() % size, " ]; do :; done\n",
          random() % 4 == 0 ? "kill -TERM" : "kill -KILL", " $!; wait"));
      ASSERT_TRUE(Read("out.binpb") == "old" ||
                  Read("out.binpb") == Read("expected.binpb"));
    }
    resumed_count +=
        RunForStderr(
            0, "solvemill solve in.binpb --solutions -o out.binpb --resume")
            .starts_with("resumed after");
    ASSERT_TRUE(Read("out.binpb") == Read("expected.binpb")) << round;
    ASSERT_THAT(ListFiles(),
                ElementsAre("expected.binpb", "in.binpb", "out.binpb"));
  }
  EXPECT_GT(resumed_count, 0);
  RecordProperty("resumed", resumed_count);
}

TEST_F(LongRunsTest, ARunThatExceedsTheFileSizeLimitResumes) {
  Write("in.binpb", MakeValidInstances(1, 100'000).SerializeAsString());
  EXPECT_THAT(
      RunForStderr(3, "ulimit -f 1000; solvemill solve in.binpb -o out.binpb"),
      HasSubstr("File too large"));
  EXPECT_THAT(
      RunForStderr(
          3, "solvemill solve in.binpb -o out.binpb --resume --moves tile"),
      HasSubstr("--moves"));
  EXPECT_THAT(RunForStderr(0, "solvemill solve in.binpb -o out.binpb --resume"),
              HasSubstr("resumed after"));
  RunForStdout("solvemill solve in.binpb --to binpb | cmp - out.binpb");
}

TEST_F(LongRunsTest, ARunFromAPipeClearsAnEarlierRunsState) {
  Write("in.binpb", MakeValidInstances(1, 100'000).SerializeAsString());
  EXPECT_THAT(
      RunForStderr(3, "ulimit -f 500; solvemill solve in.binpb -o out.binpb"),
      HasSubstr("File too large"));
  RunForStdout(
      "test -e out.binpb.partial.state && solvemill solve -o out.binpb "
      "<in.binpb");
  EXPECT_THAT(ListFiles(), ElementsAre("in.binpb", "out.binpb"));
}

TEST_F(LongRunsTest, AConcurrentRunWithTheSameOutputIsRefused) {
  EXPECT_THAT(RunForStderr(3, R"(
      mkfifo in; exec 3<>in; echo 5 17 >&3
      solvemill solve in --problem hide-and-seek -o out.binpb 3>&- &
      until [ -s out.binpb.partial ]; do sleep 0.01; done
      solvemill solve $SOURCE/examples/mixed.jsonl -o out.binpb --resume; code=$?
      exec 3>&-; wait; exit $code)"),
              HasSubstr("another run is writing"));
  EXPECT_EQ(RunForStdout("solvemill convert out.binpb --to judge"), "2\n");
}

class PartsTest : public LongRunsTest {
 protected:
  // Solves each range of `input` into part-FIRST_INDEX.binpb.
  void SolveInParts(const std::string& input, int part_count) {
    RunForStdout(absl::StrCat(
        "rm -f part-*; solvemill split ", input, " --parts ", part_count,
        R"( | tr -c '0-9\n' ' ' |
        while read -r offset length first count; do
          solvemill solve )",
        input,
        R"( --range $offset:$length --first-index $first -o part-$first.binpb || exit
          solvemill stats --json part-$first.binpb | grep -q "\"instances\":$count," || exit
        done)"));
  }
};

TEST_F(PartsTest, MergedPartsAreIdenticalToASingleRun) {
  RunForStdout(R"(set -e
      solvemill generate --problem mixed --count 30000 -o in.binpb
      solvemill solve in.binpb -o expected.binpb
      (printf '\xEF\xBB\xBF'; solvemill convert in.binpb | sed 's/$/\r\n\r/') >in.jsonl)");
  for (const char* input : {"in.binpb", "in.jsonl"}) {
    SolveInParts(input, 5);
    EXPECT_EQ(RunForStdout("ls part-* | wc -l"), "5\n");
    RunForStdout(
        "solvemill merge $(ls -r part-*) -o merged.binpb && cmp "
        "expected.binpb merged.binpb");
  }
}

TEST_F(PartsTest, PartsWithoutARangeNeedACount) {
  RunForStdout("solvemill generate --problem mixed --count 3 -o in.binpb");
  for (const std::string part :
       {"part.jsonl --range 0:$(stat -c %s in.binpb) --first-index 0",
        "part.binpb"}) {
    RunForStdout("rm -f part.*; solvemill solve in.binpb -o " + part);
    EXPECT_THAT(RunForStderr(2, "solvemill merge part.* -o merged.binpb"),
                HasSubstr("records no input range, so a missing last part "
                          "would go unnoticed; add --count N"));
    EXPECT_EQ(
        RunForStderr(0, "solvemill merge -q part.* --count 3 -o merged.binpb"),
        "");
  }
}

TEST_F(PartsTest, MergeRefusesPartsOfAnotherInputOrOtherFlags) {
  const std::string line = "{\"tiles\":[1,2,0,3]}\n";
  Write("in.jsonl", line + line);
  Write("longer.jsonl", line + line + line);
  RunForStdout(
      "solvemill solve in.jsonl --range 0:20 --first-index 0 -o a.binpb");
  const std::string solve =
      "solvemill solve -q --first-index 1 -o b.binpb.zst ";
  const std::string merge = " && solvemill merge a.binpb b.binpb.zst --count 2";
  for (const auto& [arguments, message] :
       {std::pair("longer.jsonl --range 20:20",
                  "a.binpb is part of an input of 40 bytes, but b.binpb.zst of "
                  "an input of 60"),
        std::pair("in.jsonl --range 20:20 --goal blank-first",
                  "b.binpb.zst with \"--goal "),
        std::pair("in.jsonl --range 0:20",
                  "overlaps another part's at byte 0")})
    EXPECT_THAT(RunForStderr(3, absl::StrCat(solve, arguments, merge)),
                HasSubstr(message));
  RunForStdout(solve + "in.jsonl --range 20:20 --timeout 60" + merge);
}

TEST_F(PartsTest, ALabeledRowWithNoProblemIsOneInvalidResultInAnyPart) {
  Write("in.jsonl", R"({"status":"STATUS_SOLVED","puzzle":{"tiles":[1,2,3,0]}}
{"status":"STATUS_INVALID"}
)");
  EXPECT_EQ(RunForStdout("solvemill solve in.jsonl --to judge || echo $?"),
            "0\ninvalid\n4\n");
  EXPECT_EQ(RunForStdout("solvemill solve in.jsonl --to judge --range 56:28 "
                         "--first-index 1 || echo $?"),
            "invalid\n4\n");
}

TEST_F(PartsTest, SplitGivesNearEqualPartsAndNoEmptyOne) {
  Write("in.jsonl", "{}\n{}\n{}\n{}\n{}\n{}");
  EXPECT_EQ(RunForStdout("solvemill split in.jsonl --parts 2"),
            "{\"offset\":0,\"length\":9,\"first_index\":0,\"count\":3}\n"
            "{\"offset\":9,\"length\":8,\"first_index\":3,\"count\":3}\n");
  EXPECT_EQ(
      RunForStdout("solvemill split in.jsonl --parts 1000000000000 | wc -l"),
      "6\n");
  EXPECT_EQ(RunForStdout(
                "touch empty.binpb && solvemill split empty.binpb --parts 3"),
            "");
}

TEST_F(PartsTest, ARangeNotAlignedToRecordsIsRefused) {
  Write("in.jsonl", "{}\n{}\n{}\n");
  Write("in.binpb", MakeValidInstances(1, 5).SerializeAsString());
  for (const auto& [range, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"in.jsonl --range 1:5", "inside a line"},
           {"in.jsonl --range 3:2", "inside a line"},
           {"in.jsonl --range 3:7", "passes the file's end"},
           {"in.binpb --range 0:13",
            "record 2, byte " +
                std::to_string(MakeValidInstances(1, 1).ByteSizeLong())},
           {"in.binpb --range 2:10", "byte 2"},
       }) {
    EXPECT_THAT(RunForStderr(3, "solvemill solve --first-index 0 " + range),
                HasSubstr(message));
  }
}

TEST_F(PartsTest, MergeRefusesGapsOverlapsAndAShortCount) {
  RunForStdout(
      "for i in 1 2 3 4 5 6; do echo "
      "'{\"hide_and_seek\":{\"start\":1,\"target\":2}}'; done >in.jsonl");
  SolveInParts("in.jsonl", 3);
  for (const auto& [parts, message] :
       std::vector<std::pair<std::string, std::string>>{
           {"part-{2,4}.binpb", "results 0 to 1 are missing"},
           {"part-{4,0}.binpb", "results 2 to 3 are missing"},
           {"part-{0,2,2,4}.binpb", "an overlap: index 2"},
           {"part-{0,2}.binpb",
            "a part is missing: none covers --range 164:82"},
           {"part-{0,2}.binpb --count 6", "hold 4 results, but --count is 6"},
       }) {
    EXPECT_THAT(RunForStderr(3, "solvemill merge -o merged.binpb " + parts),
                HasSubstr(message));
  }
  EXPECT_FALSE(HasFile("merged.binpb"));
}

}  // namespace
}  // namespace solvemill
