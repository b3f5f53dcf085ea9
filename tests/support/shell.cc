#include "tests/support/shell.h"

#include <sys/wait.h>

#include <cstdlib>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"

namespace solvemill {

std::ostream& operator<<(std::ostream& stream, const ShellResult& result) {
  return stream << "exit code " << result.exit_code
                << ", stderr: " << result.err;
}

ShellResult Shell::Run(std::string_view script) const {
  const TestDirectory captures;
  // Bazel starts a test in its runfiles directory. All scripts of one test
  // binary share a table directory.
  captures.Write("script",
                 absl::StrFormat(R"(
      export SOURCE=$PWD PATH=$PWD:$PWD/external/libs/bin:$PATH
      export SOLVEMILL_TABLES='%stables'
      cd '%s' && set -o pipefail
      %s)",
                                 testing::TempDir(), GetPath(""), script));
  const std::string command = absl::StrFormat(
      "bash '%s' </dev/null >'%s' 2>'%s'", captures.GetPath("script"),
      captures.GetPath("out"), captures.GetPath("err"));
  // NOLINTNEXTLINE(bugprone-command-processor): a shell is required.
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, captures.Read("out"),
          captures.Read("err")};
}

std::string Shell::RunForStdout(std::string_view script) const {
  ShellResult result = Run(script);
  EXPECT_EQ(result.exit_code, 0) << script << "\n" << result;
  return std::move(result.out);
}

std::string Shell::RunForStderr(int exit_code, std::string_view script) const {
  ShellResult result = Run(script);
  EXPECT_EQ(result.exit_code, exit_code) << script << "\n" << result;
  return std::move(result.err);
}

}  // namespace solvemill
