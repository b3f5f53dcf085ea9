// Searches that take seconds: progress reports, checkpoints and resuming.

#include <cstdint>
#include <random>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CheckpointsTest : public testing::Test, protected Shell {
 protected:
  // The board in long.jsonl takes 14 million nodes, and needs no table.
  CheckpointsTest() {
    Write(
        "long.jsonl",
        R"({"width":5,"tiles":"6 2 10 15 8 13 1 3 4 5 11 12 7 9 18 16 17 23 14 0 21 27 29 20 19 22 26 28 25 24"})");
  }

  // Sends `signal` to `command` soon after it writes a checkpoint in
  // `directory`. Until then, the process is mostly suspended, so that the
  // checkpoint interval elapses after few nodes.
  void InterruptAfterCheckpoint(const std::string& command,
                                const std::string& directory,
                                const std::string& signal) {
    RunForStdout(absl::StrCat("sum() { cat ", directory,
                              "/*.search | cksum; }; before=$(sum); ", command,
                              R"sh( &
        while sleep 0.02 && [ "$(sum)" = "$before" ] && kill -STOP $!; do
          sleep 0.35; kill -CONT $!
        done
        sleep 0.0)sh",
                              random_() % 5, "; kill -", signal, " $!; wait"));
  }

  std::mt19937_64 random_{1};
};

TEST_F(CheckpointsTest, AResumedSearchMatchesAnUninterruptedOne) {
  const std::string solve =
      "solvemill solve long.jsonl --solutions --search-stats --max-nodes "
      "999999999 ";
  const std::string strip_seconds = " | sed 's/\"seconds.*//'";
  int64_t previous_node_count = 0;
  for (const int threads : {3, 1, 2}) {
    InterruptAfterCheckpoint(
        absl::StrCat(solve, "--checkpoints saved --threads ", threads), "saved",
        "KILL");
    // With an expired timeout, the run reports the checkpoint's node count.
    const int64_t saved_node_count = std::stoll(
        RunForStdout("(" + solve +
                     "--checkpoints saved --timeout 1e-9 --to csv || true) | "
                     "tail -1 | cut -d, -f9"));
    EXPECT_GT(saved_node_count, previous_node_count);
    previous_node_count = saved_node_count;
  }
  const std::string expected = RunForStdout(solve + strip_seconds);
  EXPECT_EQ(RunForStdout(solve + "--checkpoints saved" + strip_seconds),
            expected);
  EXPECT_EQ(RunForStdout(solve + "--checkpoints saved --timeout 1e-9" +
                         strip_seconds),
            expected);

  const std::string solve_with_low_limit =
      "(solvemill solve long.jsonl --search-stats --max-nodes 200000 ";
  EXPECT_EQ(RunForStdout(solve_with_low_limit + "--checkpoints saved || true)" +
                         strip_seconds),
            RunForStdout(solve_with_low_limit + "|| true)" + strip_seconds));
  EXPECT_THAT(
      RunForStderr(4, "truncate -s -1 saved/*.search; " + solve_with_low_limit +
                          "--checkpoints saved)"),
      HasSubstr("ignoring the checkpoint saved/_6x5-"));
  EXPECT_THAT(RunForStderr(3, solve + "--checkpoints long.jsonl/saved"),
              HasSubstr("cannot create"));
}

TEST_F(CheckpointsTest, ResumeKeepsCheckpointsUntilNoSearchGivesUp) {
  RunForStdout(
      "mkdir in && mv long.jsonl in && echo '{\"tiles\":\"1203\"}' "
      ">in/easy.jsonl");
  for (const auto& [output, directory] :
       {std::pair("out.binpb", "out.binpb.partial.searches"),
        std::pair("out/", "out/_state/_searches")}) {
    const std::string solve = absl::StrCat(
        "solvemill solve in --resume --max-nodes 999999999 -o ", output);
    InterruptAfterCheckpoint(solve + " --timeout 1000 --threads 1", directory,
                             "TERM");
    EXPECT_THAT(RunForStderr(4, solve + " --timeout 1e-9"),
                HasSubstr(absl::StrCat("resumes the searches in ", directory)));
    RunForStdout(solve + " --timeout 2000");
    EXPECT_FALSE(HasFile(directory));
  }
  EXPECT_THAT(ListFiles(), ElementsAre("in", "out", "out.binpb"));
  // A part with no gave_up result is skipped, regardless of --timeout.
  EXPECT_THAT(
      RunForStderr(0,
                   "solvemill solve in --resume --max-nodes 999999999 -o out/ "
                   "--timeout 1e-9"),
      HasSubstr("resumed after 2 results"));
}

TEST_F(CheckpointsTest, ARetryWithOtherLimitsKeepsValidResultsAndCheckpoints) {
  RunForStdout(
      "mkdir out; solvemill generate --problem hide-and-seek --count 9 -o "
      "first.jsonl");
  const std::string solve =
      "solvemill solve first.jsonl long.jsonl --resume -o out/r.binpb "
      "--threads 1 ";
  const std::string directory = "out/r.binpb.partial.searches";
  InterruptAfterCheckpoint(solve + "--max-nodes 99999999 --timeout 1000",
                           directory, "KILL");
  EXPECT_THAT(RunForStderr(4, solve + "--max-nodes 99999999 --timeout 1e-9"),
              HasSubstr("resumed after 9 results"));
  // `stats` ignores the checkpoint, which is kept while its board is bounded.
  RunForStdout("solvemill stats out && " + solve + "--bounds --effort 1");
  EXPECT_TRUE(HasFile(directory));

  InterruptAfterCheckpoint(solve + "--max-nodes 99999999", directory, "KILL");
  EXPECT_THAT(RunForStderr(0, solve + "--max-nodes 999999999 --checkpoints " +
                                  directory + "/"),
              HasSubstr("the 9 results in"));
  EXPECT_TRUE(HasFile(directory));
}

TEST_F(CheckpointsTest, ALongSearchReportsProgress) {
  EXPECT_THAT(
      RunForStderr(
          4,
          "solvemill generate --problem puzzle --board 6x5 --count 1 -q | "
          "solvemill solve --max-nodes 26000000 --threads 1 --progress json"),
      AllOf(
          ContainsRegex(
              R"("nodes":[1-9][0-9]+,"seconds_left":[0-9.]+,"bound":[0-9]+})"),
          HasSubstr("may take hours")));
}

TEST_F(CheckpointsTest, BoundsReturnALegalSolutionAtTheTimeout) {
  RunForStdout(
      R"(solvemill generate --problem puzzle --board 6x5 --count 1 -o in.jsonl &&
         timeout 60 solvemill solve in.jsonl --bounds --effort 9 --timeout 1 -o out.jsonl)");
  EXPECT_THAT(Read("out.jsonl"), HasSubstr("STATUS_BOUNDED"));
  EXPECT_THAT(
      Shell::Run("solvemill check in.jsonl out.jsonl --bounds --effort 1").out,
      HasSubstr(R"("verdict":"legal")"));
}

}  // namespace
}  // namespace solvemill
