// Runs the real binary from a shell, for tests.

#pragma once

#include <ostream>
#include <string>
#include <string_view>

#include "tests/support/files.h"

namespace solvemill {

struct ShellResult {
  int exit_code = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const ShellResult& result);

// A test directory in which to run shell scripts, with `solvemill` and `protoc`
// on the PATH, and $SOURCE set to the tree that holds examples/ and proto/.
class Shell : public TestDirectory {
 public:
  // Runs `script` in bash, with pipefail and an empty standard input.
  ShellResult Run(std::string_view script) const;

  // Returns the standard output of `script`. Fails the test unless it exits
  // with 0.
  std::string RunForStdout(std::string_view script) const;

  // Returns the standard error of `script`. Fails the test unless it exits with
  // `exit_code`.
  [[nodiscard]] std::string RunForStderr(int exit_code,
                                         std::string_view script) const;
};

}  // namespace solvemill
