// Tests the release tarball, //:dist.

#include <string>

#include "batch/core/version.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::HasSubstr;

class DistTest : public testing::Test, public Shell {
 protected:
  // Moves the extracted tree and runs it through a symlink, to test relocation.
  DistTest() {
    RunForStdout(
        R"(mkdir first && tar -xf "$SOURCE/solvemill.tar.gz" -C first &&
           mv first 'a prefix' && ln -s 'a prefix/bin/solvemill' installed)");
  }
};

TEST_F(DistTest, MatchesBuiltBinaryInEmptyEnvironment) {
  EXPECT_THAT(RunForStdout("env -i ./installed --version"),
              HasSubstr(std::string(kVersion)));
  RunForStdout(R"(set -e
         env -i ./installed solve "$SOURCE/examples/mixed.jsonl" \
           --tables tables -o installed.binpb.zst
         solvemill solve "$SOURCE/examples/mixed.jsonl" -o built.binpb.zst
         cmp installed.binpb.zst built.binpb.zst)");
}

TEST_F(DistTest, LoadsOnlyBundledLibrariesAndLibc) {
  // LD_DEBUG also logs the libraries loaded with dlopen().
  RunForStdout(R"(env -i LD_DEBUG=libs LD_DEBUG_OUTPUT=log ./installed solve \
           "$SOURCE/examples/mixed.jsonl" --tables tables &&
         sed -n 's/.*calling init: //p' log.* >loaded)");
  EXPECT_THAT(Read("loaded"),
              HasSubstr("/a prefix/bin/../lib/solvemill/libstdc++"));
  EXPECT_EQ(RunForStdout(R"(sed -E '\|/a prefix/|d
                           \,^(/usr)?/lib.*/(ld-linux.*|lib(c|m|dl|rt|pthread))\.so,d' loaded)"),
            "");
}

TEST_F(DistTest, LoadsArrowLibrariesOnDemand) {
  const auto list_loaded_libraries = [&](const std::string& output) {
    return RunForStdout(
        R"(env -i LD_DEBUG=libs ./installed generate --problem sharks \
                    --count 1 -o )" +
        output + " 2>&1 | grep 'calling init'");
  };
  EXPECT_THAT(list_loaded_libraries("a.jsonl.zst"),
              testing::Not(HasSubstr("arrow")));
  const std::string libraries = list_loaded_libraries("a.parquet");
  EXPECT_THAT(libraries,
              testing::ContainsRegex("/lib/solvemill/[./]*libparquet"));
  // A library from the build environment would be missing on another machine.
  Write("loaded", libraries);
  EXPECT_EQ(
      RunForStdout(R"(sed -E '\|/a prefix/|d; \,init: (/usr)?/lib,d' loaded)"),
      "");
}

TEST_F(DistTest, ContainsSchemaAndLicenses) {
  RunForStdout(R"(set -e; cd 'a prefix/share/solvemill'
         protoc --descriptor_set_out=/dev/null proto/{instance,result}.proto
         grep -q 'Apache License' licenses/LICENSE
         for package in tbb libparquet; do grep -qr 'Apache License' licenses/$package; done
         grep -q 'GCC RUNTIME LIBRARY EXCEPTION' licenses/gcc.txt)");
}

}  // namespace
}  // namespace solvemill
