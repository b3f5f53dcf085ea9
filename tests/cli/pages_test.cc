// Runs the example commands in docs/.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

// Runs each `sh` block of the Markdown file `path`, and expects each `text`
// block in the output of the preceding one. Returns the number of `text`
// blocks.
int RunPageExamples(const Shell& shell, const std::string& path) {
  const std::vector<std::string> segments =
      absl::StrSplit(ReadFile(path), "```");
  ShellResult last_run;
  int text_block_count = 0;
  for (size_t i = 1; i < segments.size(); i += 2) {
    const std::string_view block = segments[i];
    const std::string_view body = block.substr(block.find('\n') + 1);
    if (block.starts_with("sh\n")) {
      last_run = shell.Run(absl::StrCat("set -e\n", body));
      EXPECT_EQ(last_run.exit_code, 0) << body << last_run;
    } else if (block.starts_with("text\n")) {
      EXPECT_THAT(last_run.out + last_run.err, testing::HasSubstr(body));
      ++text_block_count;
    }
  }
  return text_block_count;
}

TEST(PagesTest, LongRunsSplitAndMerge) {
  const Shell shell;
  RunPageExamples(shell, "docs/long-runs.md");
  EXPECT_TRUE(shell.Read("merged.binpb") == shell.Read("results.binpb"));
}

TEST(PagesTest, SearchesOutputIsCurrent) {
  EXPECT_EQ(RunPageExamples(Shell(), "docs/searches.md"), 1);
}

TEST(PagesTest, ShowImagesAreCurrent) {
  const Shell shell;
  shell.RunForStdout("ln -s $SOURCE/examples .");
  EXPECT_EQ(RunPageExamples(shell, "docs/show.md"), 2);
  EXPECT_EQ(shell.RunForStdout("diff -rq docs/images $SOURCE/docs/images"), "")
      << "run the commands in docs/show.md";
}

}  // namespace
}  // namespace solvemill
