// The files under vN/ were written by release N, and are never rewritten: every
// later release must read them the same.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "google/protobuf/descriptor.pb.h"
#include "gtest/gtest.h"
#include "proto/instance.pb.h"
#include "proto/result.pb.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

constexpr std::string_view kGoldenDirectory = "tests/compatibility/";

std::string ReadGoldenFile(std::string_view name) {
  return ReadFile(absl::StrCat(kGoldenDirectory, name));
}

// Runs `script` in kGoldenDirectory and returns its standard output.
std::string RunInGoldenDirectory(std::string_view script) {
  return Shell().RunForStdout(
      absl::StrCat("cd $SOURCE/", kGoldenDirectory, "; ", script));
}

TEST(GoldenFilesTest, ReadsInstanceFilesOfRelease1) {
  for (const std::string input : {"instances.binpb", "instances.jsonl",
                                  "instances.delimited --from delimited"}) {
    EXPECT_EQ(RunInGoldenDirectory("cd v1; solvemill convert " + input),
              ReadGoldenFile("v1/instances.jsonl"));
  }
}

TEST(GoldenFilesTest, ReadsResultFilesOfRelease1) {
  for (const std::string input : {"results.binpb", "results.jsonl",
                                  "results.delimited --from delimited"}) {
    EXPECT_EQ(RunInGoldenDirectory("cd v1; solvemill convert " + input),
              ReadGoldenFile("v1/results.jsonl"));
    EXPECT_EQ(RunInGoldenDirectory("cd v1; solvemill stats --json " + input),
              ReadGoldenFile("v1/summary.json"));
  }
}

TEST(GoldenFilesTest, InstancesHaveTheSameAnswers) {
  EXPECT_EQ(
      RunInGoldenDirectory(
          "cd v1; solvemill solve instances.binpb --to judge; test $? = 4"),
      "3\n31\n-1\n2\n15\n4\n1\n-1\n5000\ninvalid\ninvalid\n");
}

TEST(GoldenFilesTest, ReadsTablesOfRelease2) {
  for (const std::string format : {"binpb", "csv", "parquet", "arrow"}) {
    EXPECT_EQ(RunInGoldenDirectory("solvemill convert v2/instances." + format),
              ReadGoldenFile("v2/instances.jsonl"));
    EXPECT_EQ(RunInGoldenDirectory("solvemill convert v2/results." + format),
              ReadGoldenFile("v2/results.jsonl"));
    EXPECT_EQ(
        RunInGoldenDirectory("solvemill stats --json v2/results." + format),
        ReadGoldenFile("v2/summary.json"));
  }
}

TEST(GoldenFilesTest, ReadsFilesOfRelease3) {
  for (const std::string format : {"binpb", "jsonl", "csv", "tsv", "parquet",
                                   "arrow", "delimited --from delimited"}) {
    SCOPED_TRACE(format);
    EXPECT_EQ(RunInGoldenDirectory("solvemill convert v3/instances." + format),
              ReadGoldenFile("v3/instances.jsonl"));
    EXPECT_EQ(RunInGoldenDirectory("solvemill convert v3/results." + format),
              ReadGoldenFile("v3/results.jsonl"));
    EXPECT_EQ(
        RunInGoldenDirectory("solvemill stats --json v3/results." + format),
        ReadGoldenFile("v3/summary.json"));
  }
}

TEST(GoldenFilesTest, ReadsKeptColumnsOfRelease3) {
  for (const std::string format : {"jsonl", "csv", "tsv", "parquet", "arrow"}) {
    SCOPED_TRACE(format);
    // Read as results: binpb drops the kept columns.
    EXPECT_EQ(
        RunInGoldenDirectory("solvemill convert v3/kept." + format +
                             " --kind results --to binpb | solvemill convert"),
        RunInGoldenDirectory(R"(sed 's/,"customer".*/}/' v3/kept.jsonl)"));
    // Read as instances.
    EXPECT_EQ(
        RunInGoldenDirectory("{ solvemill solve v3/kept." + format +
                             " --keep customer --solutions; test $? = 4; }"),
        RunInGoldenDirectory(R"(sed 's/,"start".*/}/' v3/kept.jsonl)"));
  }
}

TEST(GoldenFilesTest, RangesOfRelease3MergeToTheSameBytes) {
  EXPECT_THAT(Shell().RunForStderr(
                  2, "solvemill merge $SOURCE/tests/compatibility/v3/part-*"),
              testing::HasSubstr("add --count N"));
  EXPECT_EQ(
      RunInGoldenDirectory("solvemill merge v3/part-* --count 11 --to binpb"),
      ReadGoldenFile("v3/merged.binpb"));
}

TEST(GoldenFilesTest, AnOutputDirectoryOfRelease3IsReplacedAndPruned) {
  const Shell shell;
  shell.RunForStdout(
      "cp -rL --no-preserve=mode $SOURCE/tests/compatibility/v3/*put .");
  EXPECT_EQ(shell.RunForStdout("solvemill stats --json output"),
            ReadGoldenFile("v3/output/_summary.json"));

  shell.RunForStdout("rm -r input/day=2");
  shell.Write("input/day=1/a.csv", "start,target\n5,17\n");
  shell.RunForStdout("solvemill solve input -o output/ --resume --prune");
  EXPECT_EQ(
      shell.RunForStdout("cd output; find * -type f | LC_ALL=C sort | xargs"),
      "_SUCCESS _state/day=1/a.csv.state _summary.json day=1/a.csv\n");
  EXPECT_EQ(shell.RunForStdout("solvemill convert output --to judge"), "2\n");
}

// Adds a line for each field and enum value of `file` to `lines`, in the format
// of vN/schema.txt.
void DescribeSchema(const google::protobuf::FileDescriptor& file,
                    std::set<std::string>& lines) {
  for (int m = 0; m < file.message_type_count(); ++m) {
    for (int f = 0; f < file.message_type(m)->field_count(); ++f) {
      const google::protobuf::FieldDescriptor& field =
          *file.message_type(m)->field(f);
      const std::string_view type =
          field.message_type() != nullptr ? field.message_type()->name()
          : field.enum_type() != nullptr  ? field.enum_type()->name()
                                          : field.type_name();
      const std::string_view label = field.is_repeated() ? "repeated"
                                     : field.real_containing_oneof() != nullptr
                                         ? "oneof"
                                     : field.has_presence() ? "optional"
                                                            : "plain";
      lines.insert(absl::StrCat(field.full_name(), " ", field.number(), " ",
                                label, " ", type));
    }
  }
  for (int e = 0; e < file.enum_type_count(); ++e) {
    for (int v = 0; v < file.enum_type(e)->value_count(); ++v) {
      const google::protobuf::EnumValueDescriptor& value =
          *file.enum_type(e)->value(v);
      lines.insert(absl::StrCat(value.full_name(), " ", value.number()));
    }
  }
}

TEST(SchemaTest, KeepsEveryReleasedFieldAndValue) {
  std::set<std::string> current;
  DescribeSchema(*v1::Instance::descriptor()->file(), current);
  DescribeSchema(*v1::Result::descriptor()->file(), current);
  const std::vector<std::string> released = absl::StrSplit(
      ReadGoldenFile("v1/schema.txt") + ReadGoldenFile("v2/schema.txt") +
          ReadGoldenFile("v3/schema.txt"),
      '\n', absl::SkipEmpty());
  ASSERT_FALSE(released.empty());
  for (const std::string& line : released)
    EXPECT_TRUE(current.contains(line)) << line;
}

}  // namespace
}  // namespace solvemill
