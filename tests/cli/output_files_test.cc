// Output files and directories: which existing files a command replaces,
// removes or refuses to modify, and how a directory of parts is solved.

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr std::string_view kSuite =
    "solvemill generate --problem hide-and-seek --suite --count 3 ";
constexpr std::string_view kStress =
    "solvemill stress --problem hide-and-seek --runs 9 ";

class OutputFilesTest : public testing::Test, protected Shell {
 protected:
  OutputFilesTest() {
    RunForStdout("mkdir new data");
    Write("new/jan.csv", "start,target\n5,17\n");
    Write("new/feb.csv", "start,target\n4,6\n3,3\n");
  }

  // The contents of all files and directories, by relative path.
  std::map<std::string, std::string> TakeSnapshot() const {
    std::map<std::string, std::string> contents;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(GetPath(""))) {
      contents[entry.path().lexically_relative(GetPath(""))] =
          entry.is_regular_file() ? ReadFile(entry.path()) : "no regular file";
    }
    return contents;
  }

  // Expects a usage error with `message` that changes no file.
  void ExpectRefused(std::string_view command, std::string_view message) const {
    const auto before = TakeSnapshot();
    EXPECT_THAT(RunForStderr(2, command), HasSubstr(message)) << command;
    EXPECT_EQ(TakeSnapshot(), before) << command;
  }

  void ExpectCompleteDirectory(int result_count) const {
    EXPECT_TRUE(HasFile("data/_SUCCESS"));
    EXPECT_EQ(Read("data/_summary.json"),
              RunForStdout("solvemill stats --json data"));
    EXPECT_THAT(
        Read("data/_summary.json"),
        StartsWith(absl::StrCat(R"({"instances":)", result_count, ",")));
  }
};

TEST_F(OutputFilesTest, AUsersFileIsReplacedOnlyWithOverwrite) {
  for (const std::string name : {"jan.csv", "_summary.json", "_SUCCESS"}) {
    RunForStdout("rm -r data; mkdir data; touch data/_SUCCESS");
    Write("data/" + name, "start,target\n1,2\n");
    ExpectRefused("solvemill solve new -o data/ --resume --prune",
                  "data/" + name +
                      " exists, and is not an unchanged output of an earlier "
                      "run; choose another directory, or add --overwrite");
    RunForStdout("solvemill solve new -o data/ --resume --prune --overwrite");
    ExpectCompleteDirectory(3);
  }
}

TEST_F(OutputFilesTest, AResultIsReplacedUnlessItHasChanged) {
  RunForStdout(
      "solvemill solve new -o data/ && solvemill solve new -o data/ "
      "--solutions");
  RunForStdout("sed -i s/,2,/,3,/ data/jan.csv");
  ExpectRefused("solvemill solve new -o data/ --solutions",
                "data/jan.csv exists");
}

TEST_F(OutputFilesTest, AnIdenticalFileNeedsNoOverwrite) {
  for (const std::string format : {"csv", "binpb", "parquet", "judge"}) {
    const std::string solve = "solvemill solve new -o data/ --to " + format;
    RunForStdout("rm -r data; " + solve + " && rm -r data/_state");
    ExpectRefused("echo 1,2 >>new/jan.csv; " + solve +
                      "; code=$?; sed -i '$d' new/jan.csv; exit $code",
                  "add --overwrite");
    RunForStdout(solve + " && test -s data/_state/jan.*.state");
  }
}

TEST_F(OutputFilesTest, StaleResultsNeedPruneOrAppend) {
  RunForStdout("solvemill solve new -o data/ && mv new/jan.csv new/mar.csv");
  ExpectRefused("solvemill solve new -o data/ --overwrite",
                "data/jan.csv is stale: it has no input in this run (stale "
                "files: 1); add --prune to remove stale files, or --append");
  RunForStdout("solvemill solve new -o data/ --append --summary run.json");
  ExpectCompleteDirectory(4);
  EXPECT_THAT(Read("run.json"), StartsWith(R"({"instances":3,)"));
  RunForStdout("solvemill solve new -o data/ --prune");
  ExpectCompleteDirectory(3);
}

TEST_F(OutputFilesTest, ForeignResultsAreCountedOrStopTheRun) {
  for (const std::string name : {"old.jsonl.gz", "old.parquet", "old.binpb"}) {
    RunForStdout(
        "rm -r data; mkdir -p data/2025; solvemill solve new -o data/2025/" +
        name);
    for (const std::string flag : {"", "--prune", "--overwrite"}) {
      ExpectRefused(
          "solvemill solve new -o data/ " + flag,
          name +
              " holds results that this run does not write and "
              "--prune does not remove; move the file, or add --append");
    }
    RunForStdout("solvemill solve new -o data/ --append");
    ExpectCompleteDirectory(6);
  }
}

TEST_F(OutputFilesTest, AppendFailsOnAResultThatItCannotCount) {
  RunForStdout(
      "solvemill solve new -o data/old.binpb && truncate -s -1 data/old.binpb");
  EXPECT_THAT(RunForStderr(3, "solvemill solve new -o data/ --append"),
              AllOf(HasSubstr("data/old.binpb"), HasSubstr("incomplete")));
  EXPECT_EQ(RunForStdout("ls data"), "old.binpb\n");
}

TEST_F(OutputFilesTest, UnrelatedFilesNeedNoFlagAndGetNoWarning) {
  Write("data/README.md", "# Results\n");
  Write("data/numbers.txt", "1\n2\n");
  Write("data/orders.csv", "name,status,answer\nann,paid,4\n");
  Write("data/jan.csv.partial.20260301", "a backup");
  RunForStdout(
      "cp new/feb.csv data/instances.csv; cp $(type -P cat) data/a.out");
  const auto before = TakeSnapshot();
  EXPECT_EQ(RunForStderr(0, "solvemill solve -q new -o data/ --prune"), "");
  EXPECT_THAT(TakeSnapshot(), testing::IsSupersetOf(before));
}

TEST_F(OutputFilesTest, AFlagForADirectoryIsAppliedOrRefused) {
  for (const std::string flag : {"--append", "--overwrite"}) {
    ExpectRefused("solvemill solve new -o out.csv " + flag,
                  flag + " needs an output directory, as in -o DIR/");
    RunForStdout("solvemill solve new -o out/ " + flag);
  }
  ExpectRefused("solvemill solve new -o other/ --append --prune",
                "give --prune or --append, not both");
  ExpectRefused(absl::StrCat(kStress, "--overwrite -- true"),
                "--overwrite needs an output directory");
  ExpectRefused(absl::StrCat(kSuite, "--overwrite -o suite.jsonl"),
                "--overwrite needs --suite and -o DIR/");
}

TEST_F(OutputFilesTest, ASuiteReplacesOnlyItsOwnCases) {
  const std::string generate = absl::StrCat(kSuite, "-o data/");
  Write("data/03.ans", "a setter's");
  ExpectRefused(generate, "data/03.ans exists");
  RunForStdout(generate + " --overwrite");
  RunForStdout(
      "solvemill generate --problem sharks --suite --count 3 -o data/");
  RunForStdout(generate + " && rm data/.solvemill-files && " + generate);
  Write("data/01.in", "1 1\n");
  ExpectRefused(generate, "add --overwrite");
}

TEST_F(OutputFilesTest, StressReplacesOnlyItsOwnFailure) {
  const std::string stress = absl::StrCat(kStress, "-o data/ ");
  EXPECT_THAT(RunForStderr(4, stress + "-- echo 0"),
              HasSubstr("expected 1, got 0"));
  EXPECT_THAT(RunForStderr(4, stress + "-- echo 1"),
              HasSubstr("expected 0, got 1"));
  EXPECT_EQ(Read("data/1.in"), "0 0\n");
  Write("data/1.svg", "a drawing");
  ExpectRefused(stress + "-- echo 0", "data/1.svg exists");
  EXPECT_EQ(Shell::Run(stress + "-- echo 0").out, "0 1\n");
  EXPECT_THAT(RunForStderr(4, stress + "--overwrite -- echo 0"),
              HasSubstr("got 0"));
  EXPECT_THAT(Read("data/1.svg"), StartsWith("<svg"));
}

TEST_F(OutputFilesTest, AUsersPartialFileIsNeverReplaced) {
  for (const auto& [command, output] : std::map<std::string, std::string>{
           {"solvemill solve new -o a.binpb --resume", "a.binpb"},
           {"solvemill solve new -o data/ --overwrite", "data/jan.csv"},
           {"solvemill solve new --rejects b", "b"},
           {"solvemill convert new -o c.jsonl --report d", "d"},
           {"solvemill show new/jan.csv -o e.svg", "e.svg"},
           {absl::StrCat(kSuite, "-o data/"), "data/02.in"}}) {
    for (const char* suffix : {".partial", ".partial.state"}) {
      const std::string path = output + suffix;
      Write(path, "a download");
      ExpectRefused(command, path + " is not a partial file of an earlier run");
      RunForStdout(absl::StrCat("rm ", path, " && ", command, " && test ! -k ",
                                output, " && rm -r data && mkdir data"));
    }
  }
}

TEST_F(OutputFilesTest, AKilledRunsPartialFileIsReplaced) {
  RunForStdout(R"(mkfifo in; exec 3<>in; echo 5 17 >&3
      solvemill solve in --problem hide-and-seek -o out.jsonl 3>&- &
      until [ -s out.jsonl.partial ]; do sleep 0.01; done
      kill -KILL $!; wait; solvemill solve new -o out.jsonl)");
  EXPECT_FALSE(HasFile("out.jsonl.partial"));
}

TEST_F(OutputFilesTest, AfterAUsageErrorAReportReplacesOnlyAReport) {
  ExpectRefused("solvemill check --report new/jan.csv a.txt",
                "--report new/jan.csv is not an earlier report");
  RunForStdout(
      "solvemill solve new --report r.json && cat r.json r.json >log.jsonl");
  ExpectRefused("solvemill check --report log.jsonl a.txt", "is unchanged");
  EXPECT_THAT(RunForStderr(2, "solvemill check --report r.json a.txt"),
              HasSubstr("ANSWERS: it is required"));
  EXPECT_THAT(Read("r.json"), StartsWith(R"({"exit_code":2,)"));
}

TEST_F(OutputFilesTest, AuxiliaryOutputsMustNotCollideWithOtherFiles) {
  RunForStdout(
      "solvemill solve new -o r.binpb; ln -s out.jsonl link; echo true >p.sh");
  for (const std::string command :
       {"solve new", "convert new", "check new r.binpb",
        "merge r.binpb --count 3", "generate --problem sharks --count 1"}) {
    for (const std::string report :
         {"./out.jsonl", "link", "out.jsonl.partial"})
      ExpectRefused(absl::StrCat("solvemill ", command,
                                 " -o out.jsonl --report ", report),
                    "--report and the output are the same file");
  }
  for (const char* command :
       {"solve new --rejects new/jan.csv", "solve new --summary new/jan.csv",
        "check new r.binpb --summary r.binpb", "stats r.binpb --report r.binpb",
        "check new r.binpb --report new/feb.csv",
        "show new/jan.csv --report new/jan.csv",
        ("generate --problem sharks --count 1 --exclude new --report "
         "new/jan.csv"),
        "stress --problem sharks --report p.sh -- sh p.sh"})
    ExpectRefused(absl::StrCat("solvemill ", command), "is also the input");
  ExpectRefused("solvemill check new r.binpb --summary s --report s",
                "--report and --summary are the same file");
  ExpectRefused("solvemill solve new --summary s --rejects s",
                "--summary and --rejects are the same file");
  ExpectRefused(absl::StrCat(kSuite, "-o data --report data/01.in"),
                "is in the output directory");
  for (const std::string name : {"r.json", "_SUCCESS", "_state/r"})
    ExpectRefused(
        "solvemill solve new -o data --report data/" + name,
        "is in the output directory; give it a name such as _report.json");
  RunForStdout("solvemill solve new -o data --report data/_report.json");
}

// Mutates valid command lines. Whenever the result is a usage error, all files
// are as before, apart from one report.
TEST_F(OutputFilesTest, AUsageErrorChangesNothingButAReport) {
  RunForStdout(
      R"(set -e; mkdir cases; echo 5 17 | tee a.txt cases/01.in >cases/1.in
      solvemill solve new -o done/ --report earlier.json
      solvemill solve new -o r.binpb
      cp new/jan.csv i.csv; cp i.csv data/jan.csv; cp i.csv o.csv.partial
      touch data/_SUCCESS; echo '{}' >data/_summary.json
      mkdir .original; cp -a * .original)");
  const std::vector<std::string> commands = {
      "solve i.csv -o out.csv --summary s.json --rejects bad.jsonl",
      "solve new -o fresh/sub/ --resume --checkpoints saved/sub",
      "solve new a.txt -o fresh/ --summary fresh/_s.json",
      "solve new -o data/ --prune",
      "solve new/jan.csv -o done/",
      "check i.csv a.txt -o out.csv --summary s.json",
      "convert new -o out.jsonl",
      "merge r.binpb -o out.binpb --count 3",
      "stats r.binpb",
      "show i.csv -o out.svg",
      "generate --problem hide-and-seek --suite --count 2 -o cases/",
      "generate --problem hide-and-seek --count 2 --exclude i.csv -o out.csv",
      "stress --problem hide-and-seek -o fresh/ ./absent",
      "tables list"};
  const std::vector<std::string> flags = {
      "--bogus",       "--threads=0",
      "--keep=absent", "--to=judge",
      "--solutions",   "--append",
      "--prune",       "--range=0:1",
      "--resume",      "--column=start=absent"};
  const std::vector<std::string> path_flags = {"--report", "--report",
                                               "--summary", "--rejects", "-o"};
  const std::vector<std::string> paths = {
      "i.csv",        "a.txt",         "r.binpb",    "earlier.json",
      "s.json",       "out.csv",       "o.csv",      "new/jan.csv",
      "data/jan.csv", "data/_SUCCESS", "cases/01.in"};
  std::mt19937_64 random(28);
  const auto choose = [&](const std::vector<std::string>& choices) {
    return choices[random() % choices.size()];
  };
  const auto before = TakeSnapshot();
  int usage_error_count = 0;
  for (int round = 0; round < 250 && !HasFailure(); ++round) {
    std::vector<std::string> tokens = absl::StrSplit(choose(commands), ' ');
    const auto choose_position = [&] {
      return tokens.begin() + 1 + random() % (tokens.size() - 1);
    };
    if (random() % 2 == 0) tokens.push_back(choose(flags));
    if (random() % 2 == 0)
      tokens.push_back(choose(path_flags) + " " + choose(paths));
    if (random() % 4 == 0) tokens.insert(choose_position(), "--report");
    if (random() % 4 == 0) tokens.erase(choose_position());
    const std::string command = "solvemill " + absl::StrJoin(tokens, " ");
    const int exit_code = Shell::Run(command).exit_code;
    auto after = TakeSnapshot();
    const bool has_changed = after != before;
    if (exit_code == 2) {
      ++usage_error_count;
      const auto report = std::ranges::find_if(after, [](const auto& file) {
        return file.second.starts_with(R"({"exit_code":2,)");
      });
      if (report != after.end() && report->first == "earlier.json") {
        report->second = before.at("earlier.json");
      } else if (report != after.end()) {
        after.erase(report);
      }
      EXPECT_EQ(after, before) << command;
    }
    if (has_changed) RunForStdout("rm -rf ./* && cp -a .original/* .");
  }
  EXPECT_GT(usage_error_count, 125);
}

constexpr std::string_view kInvalidRowWarning =
    "warning: in/b.csv: record 2, line 3, byte 18: start is -1";

// Input and output directories, with one output part per input file.
class DirectoriesTest : public testing::Test, protected Shell {
 protected:
  DirectoriesTest() {
    RunForStdout("mkdir -p in/day in/_skipped");
    Write("in/b.csv", "start,target\n5,17\n-1,2\n");
    Write("in/a.jsonl", R"({"start":3,"target":3})");
    RunForStdout(R"(echo '{"start":9,"target":4}' | gzip >in/day/c.jsonl.gz)");
    for (const auto* name : {"in/_SUCCESS", "in/.a.crc", "in/_skipped/d.csv"})
      Write(name, "not instances");
  }

  // Rewriting a file changes its inode number.
  std::string GetInode(const std::string& name) const {
    return RunForStdout("stat -c %i " + name);
  }

  // Lists out/ recursively, including _state/.
  std::string ListOutputDirectory() const {
    return RunForStdout("cd out; find * | LC_ALL=C sort | xargs");
  }

  // The states of the parts in run.json.
  std::string GetPartStates() const {
    return RunForStdout(
        R"(grep -o '"state":"[a-z_]*' run.json | cut -c10- | xargs)");
  }
};

TEST_F(DirectoriesTest, AnInputDirectoryExpandsToItsSortedFiles) {
  EXPECT_EQ(Shell::Run("solvemill solve in --to judge").out,
            "0\n2\ninvalid\n5\n");
}

TEST_F(DirectoriesTest, EachPartKeepsItsPathFormatAndCompression) {
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o out/"),
              HasSubstr(kInvalidRowWarning));
  EXPECT_EQ(RunForStdout("cd out; LC_ALL=C ls -d * day/*"),
            "_SUCCESS\n_state\n_summary.json\na.jsonl\nb.csv\nday\n"
            "day/c.jsonl.gz\n");
  EXPECT_THAT(RunForStdout("gzip -dc out/day/c.jsonl.gz"),
              StartsWith(R"({"index":0,)"));
  EXPECT_EQ(RunForStdout("solvemill stats --json out"),
            Read("out/_summary.json"));
  EXPECT_EQ(Shell::Run("solvemill check in out | grep -c '\"optimal\"'").out,
            "3\n");
}

TEST_F(DirectoriesTest, ResumingRedoesOnlyWhatIsMissingOrChanged) {
  const std::string solve =
      "solvemill solve in -o out/ --to parquet --resume --rejects bad.jsonl";
  EXPECT_THAT(RunForStderr(4, solve), HasSubstr(kInvalidRowWarning));
  const std::string rejects = Read("bad.jsonl");
  const std::string original_inode = GetInode("out/b.parquet");
  RunForStdout("rm out/day/c.parquet");
  Write("in/a.jsonl", R"({"start":3,"target":2})");

  EXPECT_THAT(RunForStderr(4, solve), HasSubstr("resumed after 2 results"));
  EXPECT_EQ(GetInode("out/b.parquet"), original_inode);
  EXPECT_EQ(Read("bad.jsonl"), rejects);
  EXPECT_EQ(RunForStdout("solvemill convert -q out --to judge"),
            "1\n2\ninvalid\n5\n");

  EXPECT_THAT(RunForStderr(4, solve + " --solutions"),
              HasSubstr(kInvalidRowWarning));
  EXPECT_NE(GetInode("out/b.parquet"), original_inode);
}

TEST_F(DirectoriesTest, AFailedRunLeavesNoSuccessMarkerOrPartialFile) {
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o out/"),
              HasSubstr(kInvalidRowWarning));
  Write("in/truncated.jsonl", "{\"start\":1,\"target\":2}\n{\"start\":");
  EXPECT_THAT(RunForStderr(3, "solvemill solve in -o out/"),
              HasSubstr("in/truncated.jsonl"));
  EXPECT_EQ(
      RunForStdout(
          "find out -name _SUCCESS -o -name 'truncated*' -o -name '*.partial'"),
      "");
}

TEST_F(DirectoriesTest, StaleResultsAreReportedAndThenPruned) {
  const std::string solve =
      "solvemill solve in -o out/ --resume --rejects bad --report run.json";
  EXPECT_THAT(RunForStderr(4, solve), HasSubstr(kInvalidRowWarning));
  RunForStdout("rm -r in/day in/b.csv && mv in/a.jsonl in/e.jsonl");
  EXPECT_THAT(RunForStderr(2, solve), HasSubstr("stale files: 3"));
  EXPECT_THAT(Read("run.json"), HasSubstr(R"("stale":["out/a.jsonl",)"));
  RunForStdout(solve + " --append");
  EXPECT_THAT(
      Read("run.json"),
      AllOf(HasSubstr(R"("warnings":[],)"),
            HasSubstr(R"("stale":["out/a.jsonl","out/b.csv",)"
                      R"("out/day/c.jsonl.gz"],"parts":[{"input":"in/e.jsonl",)"
                      R"("output":"out/e.jsonl","state":"solved","error":null,)"
                      R"("summary":{"instances":1,)")));

  EXPECT_THAT(RunForStderr(0, solve + " --prune"),
              HasSubstr("removed 3 stale files"));
  EXPECT_EQ(ListOutputDirectory(),
            "_SUCCESS _state _state/e.jsonl.state _summary.json e.jsonl\n");
  EXPECT_EQ(GetPartStates(), "skipped\n");
  EXPECT_THAT(Read("run.json"), AllOf(HasSubstr(R"("warnings":[],)"),
                                      HasSubstr(R"("stale":[],)")));
}

TEST_F(DirectoriesTest, PruneKeepsForeignModifiedAndInputFiles) {
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o out/ --keep all"),
              HasSubstr(kInvalidRowWarning));
  RunForStdout(
      R"(cp out/b.csv out/copy.csv && cp out/b.csv out/copy.csv.partial &&
         cp out/b.csv out/b.csv.partial.mine && mkdir out/empty &&
         sed -i s/17/18/ out/b.csv && echo 42 >out/_state/run_id)");
  const std::string solve =
      "solvemill solve out/day/c.jsonl.gz -o out/ --prune";
  for (const std::string name :
       {"b.csv", "b.csv.partial.mine", "copy.csv", "day/c.jsonl.gz"}) {
    EXPECT_THAT(RunForStderr(2, solve),
                HasSubstr("out/" + name + " holds results"));
    RunForStdout("mv out/" + name + " .");
  }
  RunForStdout("solvemill solve c.jsonl.gz -o out/ --prune");
  EXPECT_EQ(RunForStdout("cd out; LC_ALL=C ls -d [a-z]* | xargs"),
            "c.jsonl.gz copy.csv.partial empty\n");
  EXPECT_EQ(Read("out/_state/run_id"), "42\n");
}

TEST_F(DirectoriesTest, ARelease2OutputDirectoryIsUpgraded) {
  // Release 2's output and state files, for in/a.jsonl and a deleted input.
  RunForStdout("rm -r in/b.csv in/day && mkdir -p out/_state");
  for (const std::string name : {"a.out", "gone.out"}) {
    Write("out/" + name, "0\n");
    Write("out/_state/" + name,
          "1471070494 22 657360543 2 3670887785 0 0 1 1 2 1 0 0 0 0 0 0 0 1 0 "
          "0 1 \n3808604855\n");
  }
  Write("out/_state/empty.out", "");
  EXPECT_THAT(
      RunForStderr(
          0,
          "solvemill solve in -o out/ --to judge --resume --prune --report "
          "run.json"),
      HasSubstr("removed 1 stale file"));
  // Another version's results are not skipped, as they may have been wrong.
  EXPECT_EQ(GetPartStates(), "solved\n");
  EXPECT_EQ(ListOutputDirectory(),
            "_SUCCESS _state _state/a.out.state _summary.json a.out\n");
}

TEST_F(DirectoriesTest, KeepGoingSolvesTheOtherPartsAndPrunesNothing) {
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o out/ --keep start"),
              HasSubstr(kInvalidRowWarning));
  RunForStdout("mv in/b.csv in/e.csv");
  Write("in/b.jsonl", "{\"start\":1,\"target\":2}\n{\"start\":");
  Write("in/f.jsonl", Read("in/b.jsonl") + "         ");
  EXPECT_THAT(
      RunForStderr(3,
                   "solvemill solve in -o out/ --keep start --resume --prune "
                   "--keep-going --report run.json"),
      AllOf(HasSubstr("solvemill: in/b.jsonl"),
            HasSubstr("warning: in/f.jsonl")));
  EXPECT_EQ(GetPartStates(), "skipped failed skipped solved failed\n");
  EXPECT_THAT(Read("run.json"),
              AllOf(HasSubstr(R"("inputs":["in"],"summary":{"instances":4,)"),
                    HasSubstr(R"("stale":["out/b.csv"])"),
                    HasSubstr(R"("state":"failed","error":"in/b.jsonl)")));
  EXPECT_TRUE(HasFile("out/b.csv"));
  EXPECT_FALSE(HasFile("out/_SUCCESS"));

  // A column that no part has is a usage error, even with --keep-going.
  EXPECT_THAT(RunForStderr(
                  2,
                  "solvemill solve in/e.csv -o out/ --keep absent --keep-going "
                  "--append"),
              HasSubstr("absent"));
}

TEST_F(DirectoriesTest, TheFirstErrorInInputOrderIsReported) {
  // The largest part runs first, and its failure cancels those not started.
  Write("in/b.jsonl", "{\"start\":1,\"target\":2}\n{\"start\":");
  Write("in/z.jsonl", Read("in/b.jsonl") + std::string(100, ' '));
  const std::string solve =
      "solvemill solve in -o out/ --threads 1 --report run.json";
  EXPECT_THAT(RunForStderr(3, solve), HasSubstr("solvemill: in/b.jsonl"));
  EXPECT_EQ(GetPartStates(), "not_run not_run failed not_run failed\n");
  EXPECT_THAT(RunForStderr(3, solve + " --strict"),
              HasSubstr("solvemill: in/b.csv"));
}

TEST_F(DirectoriesTest, PartsWhoseColumnsDifferGetAWarning) {
  const std::string solve =
      "solvemill solve in -o out/ --keep all --to parquet --resume";
  EXPECT_THAT(RunForStderr(4, solve), Not(HasSubstr("differ")));
  Write("in/e.csv", "start,target,shop\n1,2,x\n");
  EXPECT_THAT(RunForStderr(4, solve),
              HasSubstr(R"("shop" is in out/e.parquet, but not)"));
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o text/ --keep all"),
              HasSubstr(R"("shop" is in text/e.csv, but not)"));

  // lower_bound is int64 in one input, and text in the other.
  RunForStdout(
      R"(mkdir typed && printf 'start,target,lower_bound\n1,2,3\n' >typed/b.csv &&
         solvemill solve in/e.csv --keep start,target --bounds -o typed/a.parquet)");
  EXPECT_THAT(
      RunForStderr(
          0, "solvemill solve typed -o both/ --keep lower_bound --to arrow"),
      HasSubstr(R"("lower_bound" holds int64 in both/a.arrow, but)"));
}

TEST_F(DirectoriesTest, PruneAndKeepGoingNeedAnOutputDirectory) {
  for (const std::string flag : {"--prune", "--keep-going"}) {
    EXPECT_THAT(RunForStderr(2, "solvemill solve in -o out.csv " + flag),
                HasSubstr(flag + " needs an output directory"));
  }
}

TEST_F(DirectoriesTest, ControlCharactersInPathsAreEscaped) {
  Write("in/\x1B[2J\n.csv", "start,target\n-1,2\n");
  EXPECT_THAT(RunForStderr(4, "solvemill solve in -o out/"),
              HasSubstr(R"(warning: in/\u001b[2J\u000a.csv)"));
  EXPECT_THAT(RunForStderr(3, R"(solvemill stats $'\e[2J\x9b')"),
              StartsWith(R"(solvemill: \x1b[2J\x9b: )"));
  EXPECT_THAT(RunForStderr(0, R"(solvemill tables list --tables $'\e[2J')"),
              HasSubstr(R"(\u001b[2J)"));
}

TEST_F(DirectoriesTest, ConflictingOutputPathsAreRefused) {
  EXPECT_THAT(RunForStderr(2, "solvemill solve in -o in/out/"),
              HasSubstr("inside the input directory"));
  Write("in/a.csv", "start,target\n1,2\n");
  EXPECT_THAT(RunForStderr(2, "solvemill solve in -o out/ --to arrow"),
              HasSubstr("both in/a.csv and in/a.jsonl"));
  EXPECT_FALSE(HasFile("out"));
}

}  // namespace
}  // namespace solvemill
