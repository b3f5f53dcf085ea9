// The binary under time, memory and size limits, and its handling of signals,
// file descriptors and arguments.

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/messages.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

#ifdef __SANITIZE_ADDRESS__
constexpr bool kReservesAddressSpace = true;
#else
constexpr bool kReservesAddressSpace = false;
#endif

// With the small tables, one of the hardest 4x4 boards takes a minute or more.
// The `timeout` commands only make a test fail if a run keeps searching.
constexpr std::string_view kHardBoard =
    R"({"puzzle":{"tiles":[0,12,9,13,15,11,10,14,3,7,2,5,4,8,6,1]}})";
constexpr std::string_view kGame =
    R"({"hide_and_seek":{"start":5,"target":17}})";

class LimitsTest : public testing::Test, protected Shell {
 protected:
  void WriteLines(
      std::string_view name,
      std::initializer_list<std::pair<std::string_view, int>> repeated_lines) {
    std::string text;
    for (const auto& [line, count] : repeated_lines) {
      for (int i = 0; i < count; ++i) absl::StrAppend(&text, line, "\n");
    }
    Write(name, text);
  }
};

TEST_F(LimitsTest, ResultsBeforeALongSearchAreFlushedAndResumable) {
  WriteLines("in.jsonl", {{kGame, 1000}, {kHardBoard, 1000}});
  EXPECT_EQ(RunForStdout(
                R"(mkfifo pipe; solvemill solve in.jsonl --threads 1 -o pipe &
                   timeout 60 head -1000 pipe | wc -l; kill $!; wait)"),
            "1000\n");
  RunForStdout(R"sh(solvemill solve in.jsonl --threads 1 -o out.binpb &
         timeout 60 sh -c 'until grep -qP "^point\t1000\t" out.binpb.partial.state; do sleep 0.05; done'
         code=$?; kill -KILL $!; wait; exit $code)sh");
}

TEST_F(LimitsTest, AFailedRunCancelsItsSearches) {
  WriteLines("near.jsonl", {{kHardBoard, 5}, {"{}", 1}, {kHardBoard, 500}});
  WriteLines("full.jsonl", {{kGame, 1}, {kHardBoard, 500}});
  for (const char* threads : {" --threads 1", " --threads 4"}) {
    EXPECT_THAT(RunForStderr(
                    3, absl::StrCat(
                           "timeout 60 solvemill solve full.jsonl -o /dev/full",
                           threads)),
                HasSubstr("No space left"));
    EXPECT_THAT(
        RunForStderr(
            3, absl::StrCat("timeout 60 solvemill solve near.jsonl --strict",
                            threads)),
        HasSubstr("record 6,"));
  }
}

TEST_F(LimitsTest, AFailedRunDoesNotWaitForItsNextInput) {
  Write("in.jsonl", "{}\n");
  EXPECT_THAT(
      RunForStderr(3,
                   "mkfifo next; timeout 60 solvemill solve in.jsonl next "
                   "--strict --threads 4"),
      HasSubstr("--strict found an invalid instance"));
}

TEST_F(LimitsTest, ManyThreadsSucceedUnderAMemoryLimit) {
  if (kReservesAddressSpace) GTEST_SKIP();
  RunForStdout(R"(solvemill generate --problem mixed --count 9999 -o in.jsonl
         solvemill solve in.jsonl -o expected.jsonl)");
  for (const char* limit :
       {"--as=150000000", "--as=400000000", "--as=700000000", "--as=1500000000",
        "--as=1500000000 --stack=1500000000", "--data=50000000",
        "--data=300000000"}) {
    RunForStdout(absl::StrCat("prlimit ", limit,
                              " solvemill solve in.jsonl --threads 64 | cmp - "
                              "expected.jsonl"));
  }
}

TEST_F(LimitsTest, ACommandSucceedsOrReportsAnErrorUnderAnyMemoryLimit) {
  if (kReservesAddressSpace) GTEST_SKIP();
  RunForStdout(
      R"(solvemill generate --problem mixed --count 50000 -o in.binpb && solvemill solve in.binpb --solutions -o answers.binpb)");
  int success_count = 0;
  int error_count = 0;
  for (const char* command :
       {"solve in.binpb --solutions --threads 64 -o out.binpb",
        "check in.binpb answers.binpb --threads 64 -o out.jsonl.zst",
        "show in.binpb --index 7 -o out.svg", "split in.binpb --parts 3",
        "generate --problem mixed --count 9999 --unique -o out.jsonl"}) {
    for (int megabytes = 24; megabytes < 1100; megabytes += 1 + megabytes / 4) {
      const std::string limit =
          absl::StrCat("prlimit --as=", megabytes, "000000 solvemill ");
      // Skip limits under which the program cannot be loaded.
      if (Shell::Run(limit + "--version").exit_code != 0) continue;
      const ShellResult run = Shell::Run(
          absl::StrCat("rm -f out.binpb.partial*; ", limit, command, " -q"));
      ASSERT_TRUE(run.exit_code == 0 ||
                  (run.exit_code == 3 && run.err.starts_with("solvemill: ")))
          << limit << command << run;
      // Every command must succeed with 250 MB or more.
      ASSERT_TRUE(run.exit_code == 0 || megabytes < 250)
          << limit << command << run;
      ++(run.exit_code == 0 ? success_count : error_count);
      // A partial file may stay only if it can be resumed.
      EXPECT_EQ(RunForStdout("ls | grep partial | grep -v out.binpb; true"),
                "");
      EXPECT_EQ(HasFile("out.binpb.partial"),
                HasFile("out.binpb.partial.state"));
    }
  }
  EXPECT_GT(success_count, 0);
  EXPECT_GT(error_count, 0);
}

TEST_F(LimitsTest, CheckUsesBoundedMemoryForLargeAnswers) {
  if (kReservesAddressSpace) GTEST_SKIP();
  // 200 MB of answers, in order, with none for the second instance.
  WriteLines("in.jsonl", {{kGame, 10'000}});
  std::string answers;
  for (int i = 0; i < 10'000; ++i) {
    if (i != 1)
      absl::StrAppend(&answers, R"({"index":)", i, R"(,"solution":")",
                      std::string(20'000, '?'), "\"}\n");
  }
  Write("answers.jsonl", answers);
  EXPECT_THAT(RunForStderr(4,
                           "prlimit --data=100000000 solvemill check in.jsonl "
                           "answers.jsonl --threads 2 -o /dev/null"),
              HasSubstr("9,999"));
}

TEST_F(LimitsTest, CheckUsesBoundedMemoryForMissingVerdicts) {
  if (kReservesAddressSpace) GTEST_SKIP();
  // Each of 2,000 groups has one row, so 4 million verdicts are `missing`.
  WriteLines("in.jsonl", {{kGame, 2'000}});
  RunForStdout(
      "(echo index,group,answer; seq 0 1999 | sed 's/.*/&,&,0/') >answers.csv");
  EXPECT_THAT(RunForStderr(4,
                           "prlimit --data=100000000 solvemill check in.jsonl "
                           "answers.csv --by group --threads 2 -o /dev/null"),
              HasSubstr("1,999"));
}

// docs/generate.md gives up to 60 bytes per instance, or 60 MB here. Each limit
// is the data size without --unique (12 MB on one thread, over 110 MB on eight)
// plus at most 1.5 times that. One thread needs 65 MB with --unique.
TEST_F(LimitsTest, UniqueStaysNearItsDocumentedMemoryUse) {
  if (kReservesAddressSpace) GTEST_SKIP();
  for (const auto& [thread_count, megabytes] :
       {std::pair(1, 100), std::pair(8, 200)}) {
    RunForStdout(absl::StrCat(
        "prlimit --data=", megabytes,
        "000000 solvemill generate -q --problem hide-and-seek --unique --count "
        "1000000 --to binpb -o /dev/null --threads ",
        thread_count));
  }
}

TEST_F(LimitsTest, AMaxSizeRecordRoundTripsOrIsNotWritten) {
  v1::InstanceFile file = MakeValidInstances(1, 1);
  v1::Instance& instance = *file.mutable_instances(0);
  // JSON escapes each \x01 as six bytes.
  instance.mutable_id()->assign((16 << 20) - instance.ByteSizeLong() - 5,
                                '\x01');
  ASSERT_EQ(instance.ByteSizeLong(), 16 << 20);
  Write("in.binpb", file.SerializeAsString());
  RunForStdout(
      R"(set -e; solvemill solve in.binpb -o out.binpb; solvemill solve in.binpb -o out.jsonl
         solvemill convert out.jsonl --to binpb | cmp - out.binpb; rm out.*)");
  EXPECT_THAT(RunForStderr(3, "solvemill convert in.binpb -o in.jsonl"),
              HasSubstr("record 1, byte 5: in the output's format it would be "
                        "over the limit of 16 MiB"));
  EXPECT_THAT(ListFiles(), ElementsAre("in.binpb"));
}

TEST_F(LimitsTest, TheFirstRecordDeterminesTheLayoutOfJudgeText) {
  WriteLines("games.jsonl", {{kGame, 8}});
  WriteLines("boards.jsonl", {{R"({"puzzle":{"tiles":[1,2,3,0]}})", 200}});
  EXPECT_THAT(
      RunForStdout(
          R"(for i in $(seq 40); do solvemill convert games.jsonl boards.jsonl -o out.txt --threads 8 2>&1; done | uniq; true)"),
      testing::MatchesRegex("solvemill: boards.jsonl: record 1, line 1, byte "
                            "0: judge text cannot hold both [^\n]*\n"));
}

TEST_F(LimitsTest, OutputIsIdenticalAfterRandomKillsAndWriteErrors) {
  const std::vector<std::string> record_groups = {
      RunForStdout("solvemill generate --problem mixed --count 4000"),
      RunForStdout("solvemill generate --problem puzzle --board 4x4 --count 12 "
                   "--min-answer 36 --max-answer 46"),
      RunForStdout(
          "solvemill generate --problem sharks --grid-size 20 --sharks 100 "
          "--count 20"),
      "{}\nnot JSON\n{\"id\":7,\"puzzle\":{\"tiles\":[1,1]}}\n\n",
  };
  TestRandom random(1);
  for (const char* name : {"a.jsonl", "b.jsonl"}) {
    std::string text;
    for (size_t i = 0; i < 12; ++i)
      text += record_groups[i < record_groups.size()
                                ? i
                                : random() % record_groups.size()];
    Write(name, text);
  }
  const std::string solve =
      "solvemill solve a.jsonl b.jsonl --solutions --resume";
  EXPECT_THAT(RunForStderr(4, solve + " -o expected.binpb"),
              HasSubstr("no problem is set"));
  const size_t size = Read("expected.binpb").size();
  int resumed_count = 0;
  for (int round = 0; round < 3; ++round) {
    const auto make_command = [&] {
      return absl::StrCat(solve, " -o out.binpb --threads ", 1 + random() % 8);
    };
    for (size_t stop_offset = random() % (size / 3);
         stop_offset < size && !HasFile("out.binpb");
         stop_offset += random() % (size / 2)) {
      const std::string command = make_command();
      Shell::Run(
          random() % 2 == 0
              ? absl::StrCat("ulimit -f ", stop_offset / 1024, "; ", command)
              : absl::StrCat(command,
                             " & while kill -0 $! && ! [ $(stat -c %s "
                             "out.binpb.partial) -ge ",
                             stop_offset,
                             " ]; do :; done; kill -KILL $!; wait"));
    }
    resumed_count +=
        RunForStderr(4, make_command()).starts_with("resumed after");
    ASSERT_TRUE(Read("out.binpb") == Read("expected.binpb")) << round;
    RunForStdout("rm out.binpb");
    ASSERT_THAT(ListFiles(),
                ElementsAre("a.jsonl", "b.jsonl", "expected.binpb"));
  }
  EXPECT_GT(resumed_count, 0);
}

class SystemTest : public testing::Test, protected Shell {
 protected:
  SystemTest() { Write("in.txt", "5 17\n"); }

  // Starts a run under `env OPTION`, sends it `signal` after its first write,
  // and closes its input. Returns its exit code.
  int RunAndSignal(const std::string& option, const std::string& signal) const {
    return Shell::Run(absl::StrCat("option=", option, " signal=", signal, R"(
        mkfifo fifo
        env $option solvemill solve fifo --problem hide-and-seek -o out.txt &
        exec 3>fifo; rm fifo; cat in.txt >&3
        until [ -s out.txt.partial ]; do sleep 0.01; done
        kill -$signal $!; exec 3>&-; wait $!)"))
        .exit_code;
  }
};

TEST_F(SystemTest, EachSignalGivesItsCodeAndLeavesNoPartialFile) {
  EXPECT_EQ(RunAndSignal("--default-signal", "INT"), 130);
  EXPECT_EQ(RunAndSignal("--default-signal", "TERM"), 143);
  EXPECT_EQ(RunAndSignal("--default-signal", "HUP"), 129);
  EXPECT_EQ(RunAndSignal("--default-signal", "PIPE"), 141);
  EXPECT_THAT(ListFiles(), ElementsAre("in.txt"));
}

TEST_F(SystemTest, AnIgnoredSignalStaysIgnored) {
  for (const std::string signal : {"INT", "TERM", "HUP", "PIPE"}) {
    Write("out.txt", "old");
    EXPECT_EQ(RunAndSignal("--ignore-signal=" + signal, signal), 0) << signal;
    EXPECT_EQ(Read("out.txt"), "2\n") << signal;
  }
}

TEST_F(SystemTest, AClosedPipeIsAFailedWriteIfItsSignalIsIgnored) {
  EXPECT_EQ(RunForStderr(3, R"(
      yes 5 17 2>/dev/null |
        env --ignore-signal=PIPE solvemill solve --problem hide-and-seek |
        head -1)"),
            "solvemill: standard output: cannot write: Broken pipe\n");
}

// Ctrl-C sends SIGINT to the whole process group: the shell and its child.
TEST_F(SystemTest, CtrlCStopsAShellLoop) {
  EXPECT_EQ(RunForStdout(R"(
      mkfifo fifo; exec 3<>fifo; cat in.txt >&3
      setsid env --default-signal bash -c '
        for input in fifo in.txt; do
          solvemill solve $input --problem hide-and-seek -o out.txt
        done' &
      until [ -s out.txt.partial ]; do sleep 0.01; done
      kill -INT -- -$!; wait $!; echo $?)"),
            "130\n");
  EXPECT_THAT(ListFiles(), ElementsAre("fifo", "in.txt"));
}

TEST_F(SystemTest, ADescriptorPathSharesTheFileOffset) {
  RunForStdout(
      "ln -s /dev/stdout link; ln -s link link2; ln -s /dev/fd directory");
  for (const char* name :
       {"/dev/stdout", "/dev/fd/1", "/dev/fd/7", "//dev/./fd/1",
        "/proc/self/fd/1", "/proc/thread-self/fd/1", "link2", "directory/1"}) {
    RunForStdout(
        absl::StrCat("{ echo before; solvemill solve in.txt --problem "
                     "hide-and-seek --to judge 7>&1 -o ",
                     name, "; echo after; } >log"));
    EXPECT_EQ(Read("log"), "before\n2\nafter\n") << name;
  }
}

TEST_F(SystemTest, ASummaryOnStandardErrorIsNotOverwritten) {
  const std::string solve = "solvemill solve in.txt --problem hide-and-seek";
  RunForStdout(solve + " --summary summary.json");
  RunForStdout(solve + " --summary /dev/stderr 2>log");
  EXPECT_THAT(Read("log"), AllOf(StartsWith(Read("summary.json")),
                                 testing::Ne(Read("summary.json"))));
}

TEST_F(SystemTest, ADescriptorOfAnotherProcessIsAppendedTo) {
  RunForStdout(R"(exec 7>>log; echo before >&7
         solvemill solve in.txt --problem hide-and-seek -o /proc/$$/fd/7 7>&-
         echo after >&7)");
  EXPECT_EQ(Read("log"), "before\n2\nafter\n");
}

// The run itself opens its input and summary on some of descriptors 3 to 7.
TEST_F(SystemTest, ADescriptorThatWasNotInheritedIsRefused) {
  for (int descriptor = 3; descriptor < 8; ++descriptor) {
    EXPECT_THAT(
        RunForStderr(
            3, absl::StrCat("solvemill solve in.txt --problem hide-and-seek "
                            "--summary s.json -o /dev/fd/",
                            descriptor, " ", descriptor, ">&-")),
        HasSubstr("cannot open: Bad file descriptor"));
  }
  EXPECT_THAT(ListFiles(), ElementsAre("in.txt"));
}

TEST_F(SystemTest, ATableTruncatedWhileInUseIsReported) {
  const std::string error = RunForStderr(3, R"(
      mkfifo fifo
      board='{"puzzle":{"tiles":[1,2,3,4,0,5],"width":3}}'
      solvemill solve fifo --from jsonl --tables t -o out.jsonl --quiet &
      exec 3>fifo; echo "$board" >&3
      until [ -s out.jsonl.partial ]; do sleep 0.01; done
      : >t/2x3.v1.table
      echo "$board" >&3; exec 3>&-; wait $!)");
  EXPECT_THAT(error, AllOf(StartsWith("solvemill: t/2x3.v1.table: the table "),
                           EndsWith("renaming another file over it\n")));
  EXPECT_THAT(ListFiles(), ElementsAre("fifo", "in.txt", "t"));
}

TEST_F(SystemTest, AFileNameIsUsedVerbatim) {
  Write("x", "5 5\n");
  for (const std::string name :
       {"[x]", "[x,x]", "[[xx]]", "[]", "{}", "%%", "++", "x,x", "x=", "x x",
        "\"x\"", "solve", "stats"}) {
    const std::string solve = absl::StrCat(
        "name='", name, "'; solvemill solve --problem hide-and-seek ");
    Write(name, "5 17\n");
    EXPECT_EQ(RunForStdout(solve + R"("$name")"), "2\n") << name;
    EXPECT_EQ(RunForStdout(solve + R"(x "$name" x)"), "0\n2\n0\n") << name;
    for (const char* flag : {R"(-o "$name")", R"(--output="$name")"}) {
      Write(name, "old");
      RunForStdout(solve + "in.txt " + flag);
      EXPECT_EQ(Read(name), "2\n") << name;
    }
  }
}

TEST_F(SystemTest, AFileNameMayStartWithADash) {
  const std::string solve = "solvemill solve --problem hide-and-seek ";
  for (const std::string name : {"-1", "-.5", "---", "-q", "--help", "--"})
    Write(name, "5 17\n");
  EXPECT_EQ(RunForStdout(solve + "-1 -.5"), "2\n2\n");
  EXPECT_THAT(RunForStderr(2, solve + "---"),
              HasSubstr("---: there is no such option"));
  EXPECT_EQ(RunForStdout(solve + "-- ---"), "2\n");
  EXPECT_EQ(RunForStdout(solve + "-- -q --help --"), "2\n2\n2\n");
  EXPECT_EQ(RunForStdout(solve + "in.txt -- -q"), "2\n2\n");
}

TEST_F(SystemTest, AnOptionHasSeveralSyntaxes) {
  for (const char* output : {"-o out", "-oout", "-qo out", "-qoout",
                             "--output out", "--output=out"}) {
    EXPECT_EQ(RunForStdout(
                  absl::StrCat("solvemill solve ", output,
                               " in.txt --problem=hide-and-seek && cat out && "
                               "rm out")),
              "2\n")
        << output;
  }
  EXPECT_EQ(RunForStdout("solvemill -- tables list"),
            RunForStdout("solvemill tables list"));
  EXPECT_THAT(RunForStderr(2, "solvemill tables.list"),
              HasSubstr("tables.list: there is no such command"));
}

TEST_F(SystemTest, AFlagMayHaveAValue) {
  const std::string solve = "solvemill solve in.txt --problem hide-and-seek ";
  for (const char* on :
       {"-q -q", "--quiet=true", "--quiet=YES", "--quiet=y", "--quiet=1"})
    EXPECT_EQ(RunForStderr(0, solve + on), "") << on;
  for (const char* off : {"--quiet=false", "--quiet=N", "--quiet=0",
                          "-q --quiet=no", "-q -q --quiet=no"})
    EXPECT_THAT(RunForStderr(0, solve + off), HasSubstr("1 instance in"))
        << off;
  for (const char* value : {"on", "off", "enable", "disable", "2"})
    EXPECT_THAT(RunForStderr(2, solve + "--quiet=" + value),
                HasSubstr("--quiet: its value can only be yes or no"))
        << value;
}

TEST_F(SystemTest, AUsageErrorIsReportedAndDoesNotPreventHelpOrReport) {
  for (const auto& [arguments, message] :
       {std::pair{"solve --thread 2", "--thread: there is no such option"},
        {"solve -x", "-x: there is no such option"},
        {"solve -o a -o b", "--output: it may be given only once"},
        {"solve --threads 0", "--threads: "},
        {"check a", "ANSWERS: it is required"},
        {"check a b c", "c: there are too many arguments"}}) {
    const std::string command = absl::StrCat("solvemill ", arguments);
    EXPECT_THAT(RunForStderr(2, command + " --report report.json"),
                HasSubstr(message));
    EXPECT_THAT(Read("report.json"), HasSubstr(message));
    EXPECT_THAT(RunForStdout(command + " -h"), HasSubstr("OPTIONS:"));
  }
  EXPECT_EQ(RunForStderr(2, "solvemill solve -o"),
            "solvemill: -o: it needs a value; see `solvemill solve --help`\n");
  EXPECT_THAT(RunForStderr(2, "solvemill tables make"),
              HasSubstr("make: there is no such command"));
}

TEST_F(SystemTest, HelpIsAlignedInColumns) {
  EXPECT_THAT(RunForStdout("solvemill tables build --help"), AllOf(HasSubstr(R"(
solvemill tables build [OPTIONS] NAME...


POSITIONALS:
  NAME ... REQUIRED           Rows x columns, such as 3x3 or 4x4, or 4x4-large
)"),
                                                                   HasSubstr(R"(
          --progress HOW      A line on a terminal (the default), a JSON line each second, or
                              none: auto, json, none
)"),
                                                                   HasSubstr(R"(
  -q,     --quiet             Print only warnings and errors on standard error
)")));
}

TEST_F(SystemTest, AnEmptyPathIsAUsageError) {
  for (const char* arguments :
       {"''", "in.txt ''", "in.txt -o ''", "--output= in.txt"}) {
    EXPECT_THAT(
        RunForStderr(2, absl::StrCat("solvemill solve --problem hide-and-seek ",
                                     arguments)),
        HasSubstr("it is empty"));
  }
  EXPECT_EQ(Read("in.txt"), "5 17\n");
}

}  // namespace
}  // namespace solvemill
