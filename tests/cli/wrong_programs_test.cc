// `stress` and `generate --suite` against programs with common bugs.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

// Pairs of a bug in contestant.cc and a prefix of its smallest failing input.
using Bugs = std::vector<std::pair<std::string_view, std::string_view>>;

void ExpectBugsDetected(std::string_view problem, const Bugs& bugs) {
  const Shell shell;
  const std::string stress =
      absl::StrCat("solvemill stress --problem ", problem);
  const std::string program =
      absl::StrCat(" -- $SOURCE/tests/cli/contestant ", problem, " ");
  shell.RunForStdout(absl::StrCat(
      "solvemill generate --suite --count 50 -o suite/ --problem ", problem));
  EXPECT_EQ(shell.RunForStdout(absl::StrCat(stress, " --runs 450", program)),
            "");
  EXPECT_EQ(shell.RunForStdout(absl::StrCat(stress, " --tests suite", program)),
            "");
  for (const auto& [bug, expected_prefix] : bugs) {
    const ShellResult run = shell.Run(absl::StrCat(stress, program, bug));
    EXPECT_EQ(run.exit_code, 4) << bug;
    EXPECT_THAT(run.out, StartsWith(expected_prefix)) << bug;
    EXPECT_THAT(shell.RunForStderr(
                    4, absl::StrCat(stress, " --tests suite", program, bug)),
                HasSubstr(".in: "))
        << bug;
  }
}

TEST(WrongProgramsTest, DetectsHideAndSeekBugs) {
  ExpectBugsDetected("hide-and-seek", {{"start-equals-target", "0 0\n"},
                                       {"no-zero", "1 0\n"},
                                       {"max-position-99999", "0 99999\n"},
                                       {"no-overshoot", "0 7\n"},
                                       {"16-bits", "32768 0\n"},
                                       {"no-bounds-check", "1 0\n"},
                                       {"marks-on-push", "0 2\n"},
                                       {"fifo-queue", "0 2\n"},
                                       {"only-forward", "4 6\n"},
                                       {"teleport-costs-1", "0 2\n"}});
}

TEST(WrongProgramsTest, DetectsPuzzleBugs) {
  ExpectBugsDetected("puzzle",
                     {{"blank-in-parity", "1 2 3\n4 5 0\n7 8 6\n"},
                      {"marks-on-push", "1 6 2\n4 8 0\n7 3 5\n"},
                      {"inadmissible-heuristic", "1 2 3\n7 6 4\n8 5 0\n"},
                      {"late-goal-test", "1 2 3\n4 5 6\n7 8 0\n"},
                      {"leading-zero", "0 1 2\n4 5 3\n7 8 6\n"},
                      {"zero-if-unsolvable", "1 2 3\n4 5 6\n8 7 0\n"},
                      {"depth-30", "6 4 7\n8 5 0\n3 2 1\n"},
                      {"no-cell-zero", "2 0 3\n1 4 5\n7 8 6\n"},
                      {"wraps", "1 2 3\n7 4 0\n5 8 6\n"}});
}

TEST(WrongProgramsTest, DetectsSharksBugs) {
  ExpectBugsDetected("sharks", {{"back-in-any-order", "3 2 "},
                                {"back-without-turning", "3 2 "},
                                {"small-arrays", "7 21 1\n"},
                                {"scent-999", "3 2 1000\n"},
                                {"long-scent", "2 2 1\n"},
                                {"short-scent", "2 2 2\n"},
                                {"second-1001", "3 2 "},
                                {"second-999", "3 2 "},
                                {"no-first-scent", "2 2 "},
                                {"scents-at-once", "2 2 1\n"},
                                {"one-eviction-a-cell", "3 3 "}});
}

}  // namespace
}  // namespace solvemill
