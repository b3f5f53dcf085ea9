// Tests File, the atomic commit of OutputFile, and cleanup on a signal.

#include "tests/support/files.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/io/file.h"
#include "batch/io/interrupt.h"
#include "batch/io/output_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/faulty_calls.h"

namespace solvemill {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// Returns the bytes read, or the error message.
std::string ReadAt(const File& file, uint64_t offset, size_t size) {
  std::string bytes(size, '?');
  const absl::StatusOr<size_t> byte_count = file.ReadAt(offset, bytes);
  return byte_count.ok() ? bytes.substr(0, *byte_count)
                         : std::string(byte_count.status().message());
}

TEST(FileTest, ReadAtFillsTheBufferUnlessTheFileEnds) {
  const TestDirectory directory;
  const File file = *File::Open(directory.Write("in", "0123456789"), O_RDONLY);
  FaultyCalls calls;
  calls.interrupts = true;
  calls.max_transfer_bytes = 2;
  EXPECT_EQ(ReadAt(file, 1, 7), "1234567");
  EXPECT_EQ(ReadAt(file, 7, 7), "789");
  EXPECT_EQ(ReadAt(file, 11, 7), "");
  EXPECT_EQ(file.GetRemainingBytes(), 10);
  calls.failing_call_index = calls.calls + 2;
  EXPECT_THAT(ReadAt(file, 0, 10), HasSubstr("in: cannot read"));
}

// Fails each rename to "out" if `should_fail`, and otherwise calls `on_renamed`
// after it.
struct RenameInterceptor : SystemCalls {
  RenameInterceptor() { Replace(this); }
  ~RenameInterceptor() override { Replace(nullptr); }

  int Rename(const char* from, const char* to) override {
    if (!std::string_view(to).ends_with("/out")) {
      return SystemCalls::Rename(from, to);
    }
    errno = EIO;
    if (should_fail || SystemCalls::Rename(from, to) != 0) return -1;
    if (on_renamed) on_renamed();
    return 0;
  }

  bool should_fail = false;
  std::function<void()> on_renamed;
};

class OutputFileTest : public testing::Test, protected TestDirectory {
 protected:
  std::unique_ptr<OutputFile> StartOutput(std::string_view bytes,
                                          bool resumable = false) {
    std::unique_ptr<OutputFile> output =
        OutputFile::Create(GetPath("out"), {.resumable = resumable}).value();
    EXPECT_EQ(output->Write(bytes), absl::OkStatus());
    if (resumable) Write(output->state_path(), bytes);
    return output;
  }
};

TEST_F(OutputFileTest, ResumesWithEveryLockType) {
  using enum FaultyCalls::Locks;
  for (const FaultyCalls::Locks locks : {kAdvisory, kNone, kMandatory}) {
    FaultyCalls calls;
    calls.locks = locks;
    StartOutput("resumed, torn", /*resumable=*/true);
    const std::unique_ptr<OutputFile> output =
        OutputFile::Create(GetPath("out"), {.resumable = true}).value();
    EXPECT_EQ(File::Open(GetPath("out.partial"), O_RDONLY).ok(),
              locks != kMandatory);
    EXPECT_EQ(ReadAt(output->file(), 0, 99), "resumed, torn");
    EXPECT_EQ(Read("out.partial.state"), "resumed, torn");
    EXPECT_EQ(output->file().Truncate(9), absl::OkStatus());
    EXPECT_EQ(output->Write("new"), absl::OkStatus());
    EXPECT_EQ(output->Commit(), absl::OkStatus());
    EXPECT_EQ(Read("out"), "resumed, new");
    EXPECT_THAT(ListFiles(), ElementsAre("out"));
  }
}

TEST_F(OutputFileTest, TwoWritersWithoutLocksEachCommitACompleteFile) {
  FaultyCalls calls;
  calls.locks = FaultyCalls::Locks::kNone;
  const std::unique_ptr<OutputFile> first = StartOutput("the first");
  const std::unique_ptr<OutputFile> second = StartOutput("second");
  EXPECT_EQ(first->Commit(), absl::OkStatus());
  EXPECT_EQ(Read("out"), "the first");
  EXPECT_EQ(second->Commit(), absl::OkStatus());
  EXPECT_EQ(Read("out"), "second");
  StartOutput("abandoned");
  EXPECT_THAT(ListFiles(), ElementsAre("out"));
}

TEST_F(OutputFileTest, CommitKeepsStateOfRunStartedAfterRename) {
  RenameInterceptor rename;
  std::unique_ptr<OutputFile> next;
  rename.on_renamed = [&] { next = StartOutput("next", /*resumable=*/true); };
  EXPECT_EQ(StartOutput("first", /*resumable=*/true)->Commit(),
            absl::OkStatus());
  EXPECT_THAT(ListFiles(),
              ElementsAre("out", "out.partial", "out.partial.state"));
  EXPECT_EQ(Read("out.partial.state"), "next");
}

TEST_F(OutputFileTest, FailedRenameKeepsResumableFiles) {
  RenameInterceptor rename;
  rename.should_fail = true;
  EXPECT_THAT(StartOutput("work", /*resumable=*/true)->Commit().message(),
              HasSubstr("cannot rename"));
  EXPECT_THAT(ListFiles(), ElementsAre("out.partial", "out.partial.state"));
  EXPECT_EQ(Read("out.partial"), "work");
  EXPECT_EQ(Read("out.partial.state"), "work");
}

TEST_F(OutputFileTest, RemovesStateFileWithPartialFile) {
  StartOutput("work", /*resumable=*/true)->Discard();
  EXPECT_THAT(ListFiles(), IsEmpty());
  StartOutput("work", /*resumable=*/true);
  const std::unique_ptr<OutputFile> restarted = StartOutput("");
  EXPECT_THAT(ListFiles(), ElementsAre("out.partial"));
}

TEST_F(OutputFileTest, RejectsStateFileThatIsAnInput) {
  const std::string input = Write("out.partial.state", "");
  EXPECT_THAT(CheckOutputPath(GetPath("out"), {&input, 1}).message(),
              HasSubstr("is also the input"));
}

TEST_F(OutputFileTest, DiscardKeepsPartialFileOfAnotherRun) {
  const std::unique_ptr<OutputFile> first =
      StartOutput("first", /*resumable=*/true);
  std::filesystem::remove(GetPath("out.partial"));
  const std::unique_ptr<OutputFile> next =
      StartOutput("next", /*resumable=*/true);
  EXPECT_THAT(first->Commit().message(), HasSubstr("removed or replaced"));
  first->Discard();
  EXPECT_THAT(ListFiles(), ElementsAre("out.partial", "out.partial.state"));
}

[[noreturn]] void InterruptWithManyFiles(const TestDirectory& directory) {
  std::signal(SIGINT, SIG_DFL);
  ExitOnInterrupt();
  std::list<RemoveOnInterrupt> files;
  files.emplace_back(directory.Write("unregistered", ""));
  files.clear();
  for (int i = 0; i < 100; ++i) {
    files.emplace_back(directory.Write(std::to_string(i), ""));
  }
  std::raise(SIGINT);
  std::abort();
}

TEST(InterruptTest, RemovesRegisteredFilesAndReraisesSignal) {
  const TestDirectory directory;
  EXPECT_EXIT(InterruptWithManyFiles(directory),
              testing::KilledBySignal(SIGINT), "");
  EXPECT_THAT(directory.ListFiles(), ElementsAre("unregistered"));
}

TEST(InterruptTest, BusErrorOutsideEveryRegionStillCrashes) {
  const BusErrorRegion unrelated("bytes", "unexpected message");
  EXPECT_EXIT((ExitOnBusError("", 3), std::raise(SIGBUS)),
              testing::KilledBySignal(SIGBUS), "");
}

}  // namespace
}  // namespace solvemill
