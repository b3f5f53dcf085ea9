// Tests jobs under fault injection: failed system calls, a full disk, corrupt
// files and SIGKILL.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <utility>

#include "absl/log/globals.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/jobs/convert.h"
#include "batch/jobs/solve/solve.h"
#include "batch/jobs/stats.h"
#include "batch/problems/puzzle/options.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/faulty_calls.h"
#include "tests/support/files.h"
#include "tests/support/messages.h"

namespace solvemill {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FaultsTest : public testing::Test {
 protected:
  SolveJob MakeJob(const v1::InstanceFile& instances,
                   const std::string& output = "out.binpb") {
    return {.input = {.paths = {directory_.Write(
                          "in.binpb", instances.SerializeAsString())}},
            .output = {directory_.GetPath(output)},
            .run = {.thread_count = 1}};
  }

  // Returns the output of a run without faults, and replaces that file by
  // "old".
  std::string ComputeExpectedOutput(const SolveJob& job) {
    EXPECT_EQ(SolveFiles(job).status(), absl::OkStatus());
    std::string expected = ReadFile(job.output.path);
    directory_.Write(job.output.path, "old");
    return expected;
  }

  // Leaves a partial file with several resume points.
  void RunUntilDiskFull(const SolveJob& job, int64_t free_bytes) {
    FaultyCalls calls;
    calls.free_bytes = free_bytes;
    EXPECT_THAT(SolveFiles(job).status().message(),
                HasSubstr("No space left on device"));
    EXPECT_EQ(ReadFile(job.output.path), "old");
  }

  // The job has three inputs, since the end of each is a resume point.
  SolveJob MakeResumableJob() {
    SolveJob job = MakeJob(MakeValidInstances(1, 3000));
    std::string lines;
    for (int i = 0; i < 3000; ++i) lines += std::to_string(i) + " 77\r\n\r\n";
    job.input.paths.push_back(directory_.Write("second.txt", lines));
    job.input.paths.push_back(directory_.Write(
        "third.binpb", MakeValidInstances(2, 3000).SerializeAsString()));
    job.input.problem = v1::PROBLEM_HIDE_AND_SEEK;
    job.resume = true;
    return job;
  }

  TestDirectory directory_;
};

TEST_F(FaultsTest, OutputIsAtomicWhenAnyCallFails) {
  for (const char* name : {"out.binpb", "out.jsonl.zst"}) {
    SolveJob job = MakeJob(MakeValidInstances(1, 200), name);
    job.summary_path = directory_.GetPath("summary.json");
    const std::string expected = ComputeExpectedOutput(job);
    std::set<std::string> failed_actions;
    for (int64_t call_index = 0;; ++call_index) {
      FaultyCalls calls;
      calls.failing_call_index = call_index;
      directory_.Write(name, "old");
      const absl::Status status = SolveFiles(job).status();
      ASSERT_EQ(directory_.Read(name), status.ok() ? expected : "old")
          << call_index << " " << status;
      for (const char* action :
           {"open", "read", "write", "sync", "close", "rename"}) {
        if (status.message().find(std::string("cannot ") + action) !=
            std::string::npos)
          failed_actions.insert(action);
      }
      if (calls.calls <= call_index) break;
    }
    EXPECT_THAT(failed_actions, ElementsAre("close", "open", "read", "rename",
                                            "sync", "write"));
  }
  EXPECT_THAT(
      directory_.ListFiles(),
      ElementsAre("in.binpb", "out.binpb", "out.jsonl.zst", "summary.json"));
}

TEST_F(FaultsTest, RetriesShortAndInterruptedCalls) {
  SolveJob job = MakeJob(MakeArbitraryInstances(1, 300));
  job.run.thread_count = 2;
  const std::string expected = ComputeExpectedOutput(job);
  FaultyCalls calls;
  calls.interrupts = true;
  calls.max_transfer_bytes = 5;
  ASSERT_EQ(SolveFiles(job).status(), absl::OkStatus());
  EXPECT_EQ(directory_.Read("out.binpb"), expected);
}

TEST_F(FaultsTest, FailsIfInputShrinksToRecordBoundary) {
  const SolveJob job = MakeJob(MakeValidInstances(1, 100));
  FaultyCalls calls;
  calls.before_read = [&] {
    std::filesystem::resize_file(job.input.paths[0],
                                 MakeValidInstances(1, 50).ByteSizeLong());
  };
  EXPECT_THAT(SolveFiles(job).status().message(),
              HasSubstr("in.binpb: the file shrank"));
  EXPECT_FALSE(directory_.HasFile("out.binpb"));
}

TEST_F(FaultsTest, RejectsEveryTruncationInsideAnInstance) {
  const v1::InstanceFile complete = MakeArbitraryInstances(2, 8);
  const std::string bytes = complete.SerializeAsString();
  const SolveJob job = MakeJob(complete);
  const FaultyCalls skip_syncs;
  v1::InstanceFile prefix;
  for (const v1::Instance& instance : complete.instances()) {
    const size_t start = prefix.ByteSizeLong();
    *prefix.add_instances() = instance;
    directory_.Write("out.binpb", "old");
    for (size_t size = start + 1; size < prefix.ByteSizeLong(); ++size) {
      directory_.Write("in.binpb", bytes.substr(0, size));
      ASSERT_THAT(
          SolveFiles(job).status().message(),
          HasSubstr("record " + std::to_string(prefix.instances_size()) +
                    ", byte " + std::to_string(start) +
                    ": the file is truncated"));
      ASSERT_EQ(directory_.Read("out.binpb"), "old");
      ASSERT_THAT(directory_.ListFiles(), ElementsAre("in.binpb", "out.binpb"));
    }
  }
}

TEST_F(FaultsTest, RejectsEveryTruncationAndBitFlipOfResultFile) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  SolveJob job = MakeJob(MakeValidInstances(3, 3));
  job.engine.solve.solutions = true;
  const std::string complete = ComputeExpectedOutput(job);
  const FaultyCalls skip_syncs;
  const auto count_acceptances = [&](const std::string& name,
                                     const std::string& bytes) {
    const ReadOptions input{.paths = {directory_.Write(name, bytes)}};
    return SummarizeFiles(input, job.run).ok() +
           MergeResultFiles({.input = input,
                             .output = job.output,
                             .count = 3,
                             .run = job.run})
               .ok() +
           ConvertFiles({.input = input.CopyWithKind(RecordKind::kResults),
                         .output = job.output,
                         .run = job.run})
               .ok();
  };
  for (const char* name : {"corrupt.binpb", "no_extension"}) {
    for (size_t byte = 0; byte < complete.size(); ++byte) {
      ASSERT_EQ(count_acceptances(name, complete.substr(0, byte)), 0) << byte;
      for (int bit = 0; bit < 8; ++bit) {
        std::string flipped = complete;
        flipped[byte] ^= 1 << bit;
        ASSERT_EQ(count_acceptances(name, flipped), 0) << byte << " " << bit;
      }
    }
  }
  EXPECT_EQ(count_acceptances("twice.binpb", complete + complete), 0);
  EXPECT_EQ(directory_.Read("out.binpb"), "old");
  EXPECT_EQ(count_acceptances("complete.binpb", complete), 3);
}

TEST_F(FaultsTest, ResumeAfterFullDiskSolvesOnlyRemainingRows) {
  const SolveJob job = MakeResumableJob();
  const std::string expected = ComputeExpectedOutput(job);
  RunUntilDiskFull(job, expected.size() * 0.5);
  RunUntilDiskFull(job, expected.size() * 0.5);
  const absl::StatusOr<SolveReport> report = SolveFiles(job);
  ASSERT_EQ(report.status(), absl::OkStatus());
  EXPECT_GE(report->resumed_count, 6000);
  EXPECT_EQ(directory_.Read("out.binpb"), expected);
  EXPECT_THAT(directory_.ListFiles(), ElementsAre("in.binpb", "out.binpb",
                                                  "second.txt", "third.binpb"));
}

TEST_F(FaultsTest, ResumesWithoutLocksAndWithMandatoryLocks) {
  const SolveJob job = MakeResumableJob();
  const std::string expected = ComputeExpectedOutput(job);
  for (const auto locks :
       {FaultyCalls::Locks::kNone, FaultyCalls::Locks::kMandatory}) {
    directory_.Write("out.binpb", "old");
    RunUntilDiskFull(job, expected.size() * 0.9);
    FaultyCalls calls;
    calls.locks = locks;
    EXPECT_GE(SolveFiles(job).value().resumed_count, 6000);
    EXPECT_EQ(directory_.Read("out.binpb"), expected);
  }
}

TEST_F(FaultsTest, ResumeDiscardsCorruptPartialOutputOrState) {
  const SolveJob job = MakeResumableJob();
  const std::string expected = ComputeExpectedOutput(job);
  TestRandom random(4);
  std::set<int64_t> resumed_counts;
  for (int round = 0; round < 40; ++round) {
    directory_.Write("out.binpb", "old");
    RunUntilDiskFull(job, expected.size() * 0.9);
    const char* const name =
        round % 2 == 0 ? "out.binpb.partial" : "out.binpb.partial.state";
    std::string bytes = directory_.Read(name);
    const size_t position = random() % bytes.size();
    if (round % 4 < 2) {
      bytes.resize(position);
    } else {
      bytes[position] ^= 1 << random() % 8;
    }
    directory_.Write(name, bytes);
    const FaultyCalls skip_syncs;
    const absl::StatusOr<SolveReport> report = SolveFiles(job);
    ASSERT_EQ(report.status(), absl::OkStatus());
    ASSERT_TRUE(directory_.Read("out.binpb") == expected) << round;
    resumed_counts.insert(report->resumed_count);
  }
  EXPECT_LT(*resumed_counts.begin(), 3000);
  EXPECT_GE(*resumed_counts.rbegin(), 6000);
}

TEST_F(FaultsTest, ResumeNamesChangedOptionOrInputAndKeepsProgress) {
  const SolveJob job = MakeResumableJob();
  const std::string expected = ComputeExpectedOutput(job);
  RunUntilDiskFull(job, expected.size() * 0.9);

  SolveJob other = job;
  other.engine.solve.solutions = true;
  EXPECT_THAT(SolveFiles(other).status().message(),
              HasSubstr("--solutions was off and is now on"));
  other = job;
  other.engine.solve.bindings.GetMutable<PuzzleOptions>().blank = -1;
  EXPECT_THAT(SolveFiles(other).status().message(),
              HasSubstr("--blank was unset and is now -1"));
  const std::string second = directory_.Read("second.txt");
  directory_.Write("second.txt", second + "1 2\n");
  EXPECT_THAT(SolveFiles(job).status().message(),
              HasSubstr("second.txt of " + std::to_string(second.size())));
  directory_.Write("second.txt", "9" + second.substr(1));
  EXPECT_THAT(SolveFiles(job).status().message(),
              HasSubstr("second.txt has changed"));

  directory_.Write("second.txt", second);
  EXPECT_GE(SolveFiles(job).value().resumed_count, 6000);
  EXPECT_EQ(directory_.Read("out.binpb"), expected);
}

// Raises SIGKILL at the kill point with index `kill_index`. There is one before
// each open, write and rename, and one after each rename.
class KillingCalls final : public SystemCalls {
 public:
  explicit KillingCalls(int64_t kill_index) : remaining_count_(kill_index) {
    Replace(this);
  }
  ~KillingCalls() override { Replace(nullptr); }

  int Open(const char* path, int flags) override {
    CountKillPoint();
    return SystemCalls::Open(path, flags);
  }
  ssize_t Write(int descriptor, const char* data, size_t size) override {
    CountKillPoint();
    return SystemCalls::Write(descriptor, data, size);
  }
  int Rename(const char* from, const char* to) override {
    CountKillPoint();
    const int result = SystemCalls::Rename(from, to);
    CountKillPoint();
    return result;
  }
  int Sync(int) override { return 0; }

 private:
  void CountKillPoint() {
    if (remaining_count_-- == 0) raise(SIGKILL);
  }

  std::atomic<int64_t> remaining_count_;
};

// Three runs share one output directory. The second replaces a result, adds one
// and prunes one, and is interrupted. The third has none of those inputs, so it
// must prune every file that the first two wrote.
class PruningTest : public testing::Test {
 protected:
  PruningTest() {
    for (const char* name : {"1/old", "2/new", "3"})
      std::filesystem::create_directories(directory_.GetPath(name));
    int seed = 0;
    for (const char* name : {"1/a.binpb", "1/old/b.binpb", "2/a.binpb",
                             "2/new/c.binpb", "3/d.binpb"})
      directory_.Write(name, MakeValidInstances(++seed, 3).SerializeAsString());
  }

  absl::Status SolveDirectory(const std::string& input_directory) const {
    return SolveFiles(
               {.input = {.paths = {directory_.GetPath(input_directory)}},
                .output = {directory_.GetPath("out/")},
                .run = {.thread_count = 1},
                .resume = true,
                .prune = true})
        .status();
  }

  void SolveFirstDirectory() const {
    const FaultyCalls skip_syncs;
    std::filesystem::remove_all(directory_.GetPath("out"));
    ASSERT_EQ(SolveDirectory("1"), absl::OkStatus());
    directory_.Write("out/foreign.binpb", "foreign");
  }

  void ExpectThirdRunPrunesStaleFiles() const {
    const FaultyCalls skip_syncs;
    ASSERT_EQ(SolveDirectory("3"), absl::OkStatus());
    const std::filesystem::path output_directory = directory_.GetPath("out");
    std::set<std::string> names;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(output_directory))
      names.insert(entry.path().lexically_relative(output_directory));
    EXPECT_THAT(names,
                ElementsAre("_SUCCESS", "_state", "_state/d.binpb.state",
                            "_summary.json", "d.binpb", "foreign.binpb"));
  }

  TestDirectory directory_;
};

TEST_F(PruningTest, FailedCallLeavesNoUntrackedFile) {
  for (int64_t call_index = 0, call_count = 1;
       call_index < call_count && !HasFailure(); ++call_index) {
    SCOPED_TRACE(call_index);
    SolveFirstDirectory();
    {
      FaultyCalls calls;
      calls.failing_call_index = call_index;
      SolveDirectory("2").IgnoreError();
      call_count = calls.calls + 1;
    }
    ExpectThirdRunPrunesStaleFiles();
  }
}

TEST_F(PruningTest, KeepsFileModifiedDuringTheRun) {
  for (const auto& [name, message] :
       {std::pair("out/a.binpb", "add --overwrite"),
        std::pair("out/old/b.binpb", "changed during the run")}) {
    SolveFirstDirectory();
    const std::string path = directory_.GetPath(name);
    FaultyCalls calls;
    calls.before_read = [&] {
      if (directory_.HasFile("out/_SUCCESS")) return;
      directory_.Write(path, "foreign");
      // Two writes within one clock tick would have the same modification time.
      std::filesystem::last_write_time(
          path, std::filesystem::last_write_time(path) + std::chrono::hours(1));
    };
    EXPECT_THAT(SolveDirectory("2").message(), HasSubstr(message));
    EXPECT_EQ(ReadFile(path), "foreign");
    EXPECT_FALSE(directory_.HasFile("out/_SUCCESS"));
  }
}

TEST_F(PruningTest, FullDiskLeavesNoUntrackedFile) {
  absl::Status status = absl::UnknownError("");
  for (int64_t bytes = 0; !status.ok() && !HasFailure(); bytes += 40) {
    SCOPED_TRACE(bytes);
    SolveFirstDirectory();
    {
      FaultyCalls calls;
      calls.free_bytes = bytes;
      status = SolveDirectory("2");
    }
    EXPECT_EQ(directory_.HasFile("out/_SUCCESS"), status.ok());
    EXPECT_TRUE(status.ok() || absl::IsResourceExhausted(status)) << status;
    ExpectThirdRunPrunesStaleFiles();
  }
}

TEST_F(PruningTest, SigkillLeavesNoUntrackedFile) {
  int64_t call_index = 0;
  for (bool was_killed = true; was_killed && !HasFailure(); ++call_index) {
    SCOPED_TRACE(call_index);
    SolveFirstDirectory();
    const pid_t child = fork();
    if (child == 0) {
      const KillingCalls calls(call_index);
      _exit(SolveDirectory("2").ok() ? 0 : 1);
    }
    int wait_status = 0;
    ASSERT_EQ(waitpid(child, &wait_status, 0), child);
    was_killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    ASSERT_TRUE(was_killed || wait_status == 0) << wait_status;
    ExpectThirdRunPrunesStaleFiles();
  }
  EXPECT_GT(call_index, 20);
}

}  // namespace
}  // namespace solvemill
