// Tests the table file format, and how tables are built, stored and loaded.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <future>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/core/errors.h"
#include "batch/engine/engine.h"
#include "batch/io/file.h"
#include "batch/io/interrupt.h"
#include "batch/io/output_file.h"
#include "batch/problems/registry.h"
#include "batch/tables/table_format.h"
#include "batch/tables/table_store.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "oneapi/tbb/global_control.h"
#include "oneapi/tbb/parallel_for.h"
#include "oneapi/tbb/task_arena.h"
#include "oneapi/tbb/task_group.h"
#include "tests/reference/puzzle.h"
#include "tests/support/faulty_calls.h"
#include "tests/support/files.h"

namespace solvemill {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

const puzzle::TableId kTable2x3 = puzzle::GetDefaultTable({2, 3});
const puzzle::TableId kTable2x5 = puzzle::GetDefaultTable({2, 5});
const puzzle::TableId kTable2x7 = puzzle::GetDefaultTable({2, 7});
constexpr uint32_t kTable2x7Crc = 0xe9dc4a9f;
constexpr uint32_t kTable4x4Crc = 0xffaec37a;
constexpr char kGoldenDirectory[] = "tests/batch/golden";

std::string ReadGoldenFile() {
  return ReadFile(
      TableDirectory({.directory = kGoldenDirectory}).GetPath(kTable2x3));
}

std::string GetTableError(std::string_view bytes,
                          puzzle::TableId id = kTable2x3) {
  return std::string(CheckTableFile(bytes, id).message());
}

TEST(TableFormatTest, GoldenFileMatchesReferenceDistances) {
  ASSERT_EQ(ReadGoldenFile().size(), 784);
  TableStore store(
      {.directory = kGoldenDirectory,
       .notice = [](std::string_view text) { ADD_FAILURE() << text; }});
  const auto table = store.GetDistanceTable(kTable2x3.goal);
  ASSERT_TRUE(table.ok()) << table.status();
  const auto levels =
      reference::ListBoardsByDistance(reference::MakeDefaultGoal(6), 2, 100);
  for (int distance = 0; distance < std::ssize(levels); ++distance) {
    for (const std::vector<int32_t>& tiles : levels[distance]) {
      const puzzle::Board board =
          puzzle::Standardize({tiles}, puzzle::Symmetry({3, 2}, 5));
      EXPECT_EQ((*table)->GetDistance(board), distance);
    }
  }
}

TEST(TableFormatTest, RejectsEveryTruncation) {
  const std::string bytes = ReadGoldenFile();
  EXPECT_EQ(GetTableError(bytes), "");
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THAT(GetTableError(bytes.substr(0, size)), StartsWith("too short"));
  }
  EXPECT_THAT(GetTableError(bytes + '\0'), StartsWith("too long"));
}

TEST(TableFormatTest, DetectsEveryBitFlip) {
  for (size_t bit = 0, bit_count = 8 * ReadGoldenFile().size(); bit < bit_count;
       ++bit) {
    std::string bytes = ReadGoldenFile();
    bytes[bit / 8] ^= 1 << (bit % 8);
    EXPECT_THAT(GetTableError(bytes),
                StartsWith(bit < 64 ? "wrong kind" : "bad checksum"));
  }
}

TEST(TableFormatTest, ReportsWrongKindOrVersion) {
  EXPECT_THAT(GetTableError("{}"), StartsWith("wrong kind"));
  EXPECT_EQ(GetTableError(ReadGoldenFile(), {{{3, 2}, 3}}),
            "wrong kind: this is another table than 2x3-blank3");

  std::string newer_version = ReadGoldenFile();
  newer_version[8] = 2;
  const uint32_t crc = Checksum::Compute(newer_version.substr(0, 60)).crc;
  for (int i = 0; i < 4; ++i)
    newer_version[60 + i] = static_cast<char>(crc >> (8 * i));
  EXPECT_THAT(GetTableError(newer_version), StartsWith("wrong version"));

  TableHeader huge = *TableHeader::Parse(ReadGoldenFile());
  huge.entries.length = UINT64_MAX;
  EXPECT_EQ(*TableHeader::Parse(huge.Encode()), huge);
  EXPECT_THAT(GetTableError(huge.Encode()), StartsWith("wrong kind"));
}

TEST(TableNameTest, TransposesAndGoals) {
  EXPECT_EQ(*FindTablesByName("4x3", false), *FindTablesByName("3x4", false));
  EXPECT_THAT(*FindTablesByName("2x3", false), ElementsAre(kTable2x3));
  EXPECT_EQ(FindTablesByName("3x3", true)->size(), 3);
  EXPECT_EQ(FindTablesByName("3x4", true)->size(), 4);
  EXPECT_EQ(FindTablesByName("4x4", true)->size(), 3);
  EXPECT_TRUE(FindTablesByName("4x4-large", false)->front().large);
  EXPECT_THAT(FindTablesByName("6x5", false).status().message(),
              HasSubstr("at most 25 cells"));

  std::set<std::string> labels;
  for (const puzzle::TableId id : puzzle::GetAllTables()) {
    EXPECT_TRUE(labels.insert(GetTableLabel(id)).second);
  }
}

class TableStoreTest : public testing::Test {
 protected:
  TableStoreTest() { std::filesystem::remove_all(options_.directory); }
  ~TableStoreTest() override { SystemCalls::Replace(nullptr); }

  std::vector<std::string> ListFiles() const {
    std::vector<std::string> names;
    std::error_code ignored_error;
    for (const auto& file : std::filesystem::directory_iterator(
             options_.directory, ignored_error)) {
      names.push_back(file.path().filename());
    }
    return names;
  }

  absl::StatusOr<int64_t> SolveBoard(const std::vector<int32_t>& tiles,
                                     int width) {
    Batch batch;
    batch.Reset(1, 0);
    new (batch.AddInstance(GetProblems().front().schema, 0))
        puzzle::Instance{tiles, width};
    RETURN_IF_ERROR(Engine({.tables = options_}).Solve(batch));
    return batch.answer(0);
  }

  absl::StatusOr<int64_t> SolveOneMoveBoard() {
    return SolveBoard({1, 2, 3, 4, 0, 5}, 3);
  }

  std::vector<std::string> notices_;
  TableStoreOptions options_ = {
      .directory = testing::TempDir() + "/tables",
      .notice = [this](std::string_view text) { notices_.emplace_back(text); }};
};

TEST_F(TableStoreTest, BuildsOnFirstUseThenLoads) {
  std::vector<double> progress;
  options_.progress = [&](std::string_view table, double fraction) {
    EXPECT_EQ(table, "2x3");
    EXPECT_EQ(notices_.size(), 1);
    progress.push_back(fraction);
  };
  EXPECT_EQ(*SolveOneMoveBoard(), 1);
  EXPECT_EQ(*SolveOneMoveBoard(), 1);
  EXPECT_THAT(notices_,
              ElementsAre(AllOf(HasSubstr("of disk"), HasSubstr("of memory"))));
  EXPECT_TRUE(std::ranges::is_sorted(progress));
  EXPECT_EQ(progress.back(), 1);
  EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table"));
  EXPECT_EQ(ReadFile(TableDirectory(options_).GetPath(kTable2x3)),
            ReadGoldenFile());
}

// These checksums pin the table types that are too large for a golden file. If
// one changes, increment that type's version.
TEST_F(TableStoreTest, EntryChecksumsMatchFormatVersion) {
  const auto compute_crc = [&](puzzle::TableId id) {
    const auto image = TableDirectory(options_).OpenOrBuild(id);
    return TableHeader::Parse(image->bytes())->entries.crc;
  };
  EXPECT_EQ(compute_crc({{{3, 3}, 7}}), 0xd8e44864);
  EXPECT_EQ(compute_crc(kTable2x5), 0x45bf372e);
  EXPECT_EQ(compute_crc(kTable2x7), kTable2x7Crc);
  EXPECT_EQ(compute_crc(puzzle::GetDefaultTable({4, 4})), kTable4x4Crc);
}

TEST_F(TableStoreTest, ParityAndInvalidBoardsNeedNoTable) {
  options_.large_tables = true;
  for (const int cell_count : {12, 16}) {
    std::vector<int32_t> tiles = reference::MakeDefaultGoal(cell_count);
    std::swap(tiles[0], tiles[1]);
    EXPECT_EQ(*SolveBoard(tiles, 4), -1);
  }
  EXPECT_TRUE(SolveBoard(std::vector<int32_t>(9), 3).ok());
  EXPECT_FALSE(std::filesystem::exists(options_.directory));
}

TEST_F(TableStoreTest, LargeTableIsNeverBuiltByARun) {
  options_.large_tables = true;
  EXPECT_THAT(
      SolveBoard({2, 5, 13, 12, 1, 0, 3, 15, 9, 7, 14, 6, 10, 11, 8, 4}, 4)
          .status()
          .message(),
      HasSubstr("build it with: solvemill tables build 4x4-large"));
  EXPECT_THAT(ListFiles(), IsEmpty());
}

TEST_F(TableStoreTest, CorruptTableFailsRunUntilRebuilt) {
  options_.directory += "/it's";
  const TableDirectory directory(options_);
  for (const std::string& corrupt :
       {std::string(), ReadGoldenFile().replace(99, 1, "x")}) {
    ASSERT_TRUE(directory.Build(kTable2x3).ok());
    std::ofstream(directory.GetPath(kTable2x3)) << corrupt;
    EXPECT_THAT(SolveOneMoveBoard().status().message(),
                AllOf(StartsWith(directory.GetPath(kTable2x3)),
                      HasSubstr("rebuild it with: solvemill tables build 2x3"),
                      EndsWith(R"(/it'\''s')")));
    ASSERT_TRUE(directory.Build(kTable2x3).ok());
    EXPECT_EQ(*SolveOneMoveBoard(), 1);
  }
}

TEST_F(TableStoreTest, RejectsFifoAtTablePath) {
  const TableDirectory directory(options_);
  std::filesystem::create_directories(directory.path());
  ASSERT_EQ(mkfifo(directory.GetPath(kTable2x3).c_str(), 0600), 0);
  EXPECT_THAT(SolveOneMoveBoard().status().message(),
              HasSubstr("not a regular file"));
  EXPECT_THAT(directory.Build(kTable2x3).message(),
              HasSubstr("not a regular file"));
}

int FailWithErrno(int error) {
  errno = error;
  return -1;
}

TEST_F(TableStoreTest, UnwritableDirectoryFailsBuildButNotSolve) {
  struct ReadOnly : SystemCalls {
    int Open(const char* path, int flags) override {
      return flags & O_CREAT ? FailWithErrno(EROFS)
                             : SystemCalls::Open(path, flags);
    }
  } read_only;
  struct DiskFull : SystemCalls {
    ssize_t Write(int, const char*, size_t) override {
      return FailWithErrno(ENOSPC);
    }
  } disk_full;
  struct FailingSync : SystemCalls {
    int Sync(int) override { return FailWithErrno(EIO); }
  } failing_sync;
  for (SystemCalls* calls :
       std::vector<SystemCalls*>{&read_only, &disk_full, &failing_sync}) {
    SystemCalls::Replace(calls);
    EXPECT_EQ(*SolveOneMoveBoard(), 1);
    EXPECT_THAT(notices_.back(), HasSubstr("kept for this run only"));
    EXPECT_FALSE(TableDirectory(options_).Build(kTable2x3).ok());
    EXPECT_THAT(ListFiles(), IsEmpty());
  }
}

TEST_F(TableStoreTest, KilledBuildLeavesOnlyPartialFile) {
  struct KilledMidWrite : SystemCalls {
    ssize_t Write(int descriptor, const char* data, size_t size) override {
      SystemCalls::Write(descriptor, data, size / 2);
      return raise(SIGKILL);
    }
  } killed;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      (SystemCalls::Replace(&killed), SolveOneMoveBoard().IgnoreError()),
      testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table.partial"));
  EXPECT_EQ(*SolveOneMoveBoard(), 1);
  EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table"));
}

TEST_F(TableStoreTest, SecondBuilderWaitsAndReusesFile) {
  std::promise<void> waiting;
  std::future<bool> second;
  TableStoreOptions second_options = options_;
  second_options.notice = [&](std::string_view text) {
    EXPECT_THAT(text, StartsWith("waiting"));
    waiting.set_value();
  };
  options_.notice =
      [&](std::string_view) {  // The first builder holds the lock.
        second = std::async(std::launch::async, [&] {
          return TableDirectory(second_options).OpenOrBuild(kTable2x3).ok();
        });
        waiting.get_future().wait();
      };
  EXPECT_EQ(*SolveOneMoveBoard(), 1);
  EXPECT_TRUE(second.get());
  EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table"));
}

TEST_F(TableStoreTest, TasksThatNeedOneTableShareOneBuild) {
  for (const int thread_count : {1, 8}) {
    std::filesystem::remove_all(options_.directory);
    notices_.clear();
    const tbb::global_control limit(
        tbb::global_control::max_allowed_parallelism, thread_count);
    TableStore store(options_);
    std::vector<const puzzle::DistanceTable*> tables(100);
    tbb::task_arena(thread_count).execute([&] {
      tbb::parallel_for(0, 100, [&](int i) {
        tables[i] = *store.GetDistanceTable(kTable2x5.goal);
      });
    });
    EXPECT_THAT(tables, testing::Each(tables[0]));
    EXPECT_EQ(tables[0]->CountByDistance().size(), 56);
    EXPECT_EQ(notices_.size(), 1);
  }
}

TEST_F(TableStoreTest, BuildsWithoutLocksAndWithMandatoryLocks) {
  using enum FaultyCalls::Locks;
  for (const FaultyCalls::Locks locks : {kNone, kMandatory}) {
    std::filesystem::remove_all(options_.directory);
    FaultyCalls calls;
    calls.locks = locks;
    EXPECT_EQ(TableDirectory(options_).OpenOrBuild(kTable2x3).value().bytes(),
              ReadGoldenFile());
    EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table"));
  }
}

TEST_F(TableStoreTest, BuildCompletesInCanceledTaskGroup) {
  // The checksum of this table is computed in parallel segments.
  const puzzle::TableId id = puzzle::GetDefaultTable({4, 4});
  const TableDirectory directory(options_);
  tbb::task_group group;
  group.run_and_wait([&] {
    group.cancel();
    EXPECT_EQ(directory.Build(id), absl::OkStatus());
  });
  EXPECT_EQ(TableHeader::Parse(directory.Open(id).value().bytes())->entries.crc,
            kTable4x4Crc);
}

TEST_F(TableStoreTest, CanceledBuildStopsAndSavesNothing) {
  // After the first level, midway, and just before the checksum.
  for (const double fraction : {0.0, 0.5, 1.0}) {
    std::stop_source stop;
    options_.progress = [&](std::string_view, double done_fraction) {
      EXPECT_FALSE(stop.stop_requested());
      if (done_fraction >= fraction) stop.request_stop();
    };
    const TableDirectory directory(options_);
    EXPECT_TRUE(
        absl::IsCancelled(directory.Build(kTable2x3, stop.get_token())));
    stop = {};
    EXPECT_TRUE(absl::IsCancelled(
        directory.OpenOrBuild(kTable2x3, stop.get_token()).status()));
    EXPECT_THAT(ListFiles(), IsEmpty());
  }
}

TEST_F(TableStoreTest, CancellationDuringSaveLeavesNoFile) {
  struct StopOnSync : SystemCalls {
    int Sync(int) override {
      return stop.request_stop() ? 0 : FailWithErrno(EIO);
    }
    std::stop_source stop;
  } calls;
  SystemCalls::Replace(&calls);
  EXPECT_TRUE(
      absl::IsCancelled(TableDirectory(options_)
                            .OpenOrBuild(kTable2x3, calls.stop.get_token())
                            .status()));
  EXPECT_THAT(ListFiles(), IsEmpty());
}

TEST_F(TableStoreTest, CancellationEndsWaitForLock) {
  struct StopOnThirdAttempt : SystemCalls {
    int Lock(int descriptor, int operation) override {
      if (++attempt_count == 3) stop.request_stop();
      return SystemCalls::Lock(descriptor, operation);
    }
    int attempt_count = 0;
    std::stop_source stop;
  } calls;
  const TableDirectory directory(options_);
  std::filesystem::create_directories(directory.path());
  const auto other = OutputFile::Create(directory.GetPath(kTable2x3));
  SystemCalls::Replace(&calls);
  EXPECT_TRUE(absl::IsCancelled(
      directory.OpenOrBuild(kTable2x3, calls.stop.get_token()).status()));
  EXPECT_EQ(calls.attempt_count, 3);
  EXPECT_THAT(notices_, ElementsAre(StartsWith("waiting")));
  EXPECT_THAT(ListFiles(), ElementsAre("2x3.v1.table.partial"));
}

TEST_F(TableStoreTest, CanceledVerificationIsNotReportedAsCorruption) {
  const TableDirectory directory(options_);
  ASSERT_EQ(directory.Build(kTable2x3), absl::OkStatus());
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(
      absl::IsCancelled(directory.Open(kTable2x3, stop.get_token()).status()));
  EXPECT_TRUE(absl::IsCancelled(directory.Build(kTable2x3, stop.get_token())));
  EXPECT_EQ(notices_.size(), 1);
}

TEST_F(TableStoreTest, CheckUnchangedDetectsWriteButNotRename) {
  const TableDirectory directory(options_);
  const std::string path = directory.GetPath(kTable2x3);
  const TableImage replaced = directory.OpenOrBuild(kTable2x3).value();
  std::ofstream(path + ".new") << ReadGoldenFile();
  std::filesystem::rename(path + ".new", path);
  // Two writes within one clock tick would have the same modification time.
  const auto earlier =
      std::filesystem::last_write_time(path) - std::chrono::hours(1);
  std::filesystem::last_write_time(path, earlier);
  const TableImage image = directory.Open(kTable2x3).value();
  EXPECT_EQ(image.CheckUnchanged(), absl::OkStatus());

  const auto changed =
      StartsWith(path + ": the table was changed while in use");
  std::ofstream(path) << std::string(ReadGoldenFile().size(), 'x');
  EXPECT_THAT(image.CheckUnchanged().message(), changed);
  std::filesystem::resize_file(path, 100);
  std::filesystem::last_write_time(path, earlier);
  EXPECT_THAT(image.CheckUnchanged().message(), changed);
  EXPECT_EQ(replaced.CheckUnchanged(), absl::OkStatus());
}

TEST_F(TableStoreTest, TruncatedMappingExitsAndKeepsOnlyResumableOutputs) {
  const auto read_truncated_table = [&] {
    ExitOnBusError("prefix: ", 3);
    const TableDirectory directory(options_);
    const TableImage image = directory.OpenOrBuild(kTable2x3).value();
    const auto non_resumable =
        OutputFile::Create(directory.path() + "/non_resumable");
    const auto resumable = OutputFile::Create(directory.path() + "/resumable",
                                              {.resumable = true});
    std::filesystem::resize_file(directory.GetPath(kTable2x3), 0);
    std::exit(image.entries().front());
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(read_truncated_table(), testing::ExitedWithCode(3),
              "prefix: .*/2x3.v1.table: the table was truncated");
  EXPECT_THAT(ListFiles(), testing::UnorderedElementsAre("2x3.v1.table",
                                                         "resumable.partial"));
}

TEST(TableDirectoryTest, OptionTakesPrecedenceOverEnvironment) {
  const auto get_default_path = [] { return TableDirectory({}).path(); };
  for (const char* name : {"SOLVEMILL_TABLES", "XDG_CACHE_HOME", "HOME"}) {
    unsetenv(name);
  }
  EXPECT_EQ(get_default_path(), "");
  EXPECT_TRUE(TableDirectory({}).OpenOrBuild(kTable2x3).ok());
  setenv("HOME", "/home", 1);
  setenv("XDG_CACHE_HOME", "relative", 1);
  EXPECT_EQ(get_default_path(), "/home/.cache/solvemill/tables");
  setenv("XDG_CACHE_HOME", "/cache", 1);
  EXPECT_EQ(get_default_path(), "/cache/solvemill/tables");
  setenv("SOLVEMILL_TABLES", "/chosen", 1);
  EXPECT_EQ(get_default_path(), "/chosen");
  EXPECT_EQ(TableDirectory({.directory = "given"}).path(), "given");
}

}  // namespace
}  // namespace solvemill
