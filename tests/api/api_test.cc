// Tests the C interface. The Python tests cover the remaining functions.

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <latch>
#include <string>
#include <utility>
#include <vector>

#include "api/solvemill.hpp"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::array<int8_t, 16> kHardestBoard = {0, 12, 9, 13, 15, 11, 10, 14,
                                                  3, 7,  2, 5,  4,  8,  6,  1};

// Returns the code and message of the exception that `call` throws.
std::pair<solvemill_code, std::string> CatchError(const auto& call) {
  try {
    call();
  } catch (const client::Error& error) {
    return {error.code(), error.what()};
  }
  return {SOLVEMILL_OK, ""};
}

class ApiTest : public testing::Test, protected Shell {
 protected:
  ApiTest() {
    setenv("SOLVEMILL_TABLES", (testing::TempDir() + "/tables").c_str(), 1);
  }
};

TEST_F(ApiTest, ConcurrentCallsMatchCommandLineOutput) {
  const std::string instances = RunForStdout(
      "solvemill generate --problem mixed --count 30000 --to binpb | tee "
      "in.binpb");
  const client::Engine engine({"solutions", "next-moves", "threads=3"});
  std::array<std::future<std::string>, 3> calls;
  for (auto& call : calls)
    call =
        std::async(std::launch::async, [&] { return engine.Solve(instances); });
  const std::string expected = RunForStdout(
      "solvemill solve in.binpb --solutions --next-moves --to binpb");
  for (auto& call : calls) EXPECT_TRUE(call.get() == expected);
  EXPECT_EQ(client::Engine().Solve(""),
            RunForStdout("solvemill solve --from binpb --to binpb"));

  EXPECT_THAT(
      CatchError([&] { engine.Solve(instances.substr(0, 100) + "\n\x7f"); }),
      testing::Pair(SOLVEMILL_BAD_INPUT, HasSubstr("instances: ")));
  EXPECT_TRUE(engine.Solve(instances) == expected);
}

// A signal that the calling thread blocks is delivered to any thread that does
// not block it. Each of these signals would then terminate the test.
TEST_F(ApiTest, LibraryThreadsBlockSignals) {
  client::Engine({"threads=3"}).Solve("");
  for (const int number : {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGRTMIN}) {
    sigset_t signal;
    sigemptyset(&signal);
    sigaddset(&signal, number);
    sigset_t old_mask;
    pthread_sigmask(SIG_BLOCK, &signal, &old_mask);
    EXPECT_FALSE(sigismember(&old_mask, number))
        << "Solve() left signal " << number << " blocked";
    kill(getpid(), number);
    EXPECT_EQ(sigwaitinfo(&signal, nullptr), number);
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
  }
}

// Blocks the first table build of `engine` in its log callback until Release().
class BuildBlocker {
 public:
  explicit BuildBlocker(const client::Engine& engine) {
    solvemill_set_log(
        engine.get(),
        [](void* context, int, const char*) {
          auto& blocker = *static_cast<BuildBlocker*>(context);
          if (blocker.started_.test_and_set()) return;
          blocker.started_.notify_all();
          blocker.released_.wait();
        },
        this);
  }

  void WaitUntilStarted() const { started_.wait(false); }
  void Release() { released_.count_down(); }

 private:
  std::atomic_flag started_;
  std::latch released_{1};
};

class WaitingTest : public ApiTest,
                    public testing::WithParamInterface<std::string> {
 protected:
  static constexpr std::array<int8_t, 9> kBoard = {1, 0, 3, 4, 2, 5, 7, 8, 6};

  static std::future<std::pair<solvemill_code, int32_t>> StartCall(
      const solvemill_engine* engine) {
    return std::async(std::launch::async, [engine] {
      int32_t distance = 0;
      const solvemill_code code = solvemill_distances(
          engine, kBoard.data(), SOLVEMILL_INT8, 1, 3, 3, &distance, nullptr);
      return std::pair(code, distance);
    });
  }

  // Starts a call that needs the table, and expects it to block for 100 ms.
  static auto StartBlockedCall(const solvemill_engine* engine) {
    auto call = StartCall(engine);
    EXPECT_EQ(call.wait_for(std::chrono::milliseconds(100)),
              std::future_status::timeout);
    return call;
  }

  void SetUp() override {
    const char* const options[] = {GetParam().c_str(), nullptr};
    ASSERT_EQ(solvemill_open(options, builder_.get(), &waiter_), SOLVEMILL_OK);
    building_ = StartCall(builder_.get());
    blocker_.WaitUntilStarted();
  }
  void TearDown() override { solvemill_close(waiter_); }

  client::Engine builder_ = {GetParam(), "tables=" + GetPath("tables")};
  BuildBlocker blocker_{builder_};
  solvemill_engine* waiter_ = nullptr;
  std::future<std::pair<solvemill_code, int32_t>> building_;
};

TEST_P(WaitingTest, CallsWaitForTableBuildInProgress) {
  auto same_engine = StartBlockedCall(builder_.get());
  auto other_engine = StartBlockedCall(waiter_);
  blocker_.Release();
  for (auto* call : {&building_, &same_engine, &other_engine})
    EXPECT_THAT(call->get(), testing::Pair(SOLVEMILL_OK, 3));
}

TEST_P(WaitingTest, WaitingCallCanBeCanceled) {
  auto waiting = StartBlockedCall(waiter_);
  solvemill_cancel(waiter_);
  EXPECT_EQ(waiting.get().first, SOLVEMILL_CANCELLED);
  blocker_.Release();
  EXPECT_THAT(building_.get(), testing::Pair(SOLVEMILL_OK, 3));
}

TEST_P(WaitingTest, WaitingCallBuildsTableIfBuilderIsCanceled) {
  auto waiting = StartBlockedCall(waiter_);
  builder_.Cancel();
  blocker_.Release();
  EXPECT_EQ(building_.get().first, SOLVEMILL_CANCELLED);
  EXPECT_THAT(waiting.get(), testing::Pair(SOLVEMILL_OK, 3));
}

INSTANTIATE_TEST_SUITE_P(Threads, WaitingTest,
                         testing::Values("threads=1", "threads=3"));

TEST_F(ApiTest, InvalidOptionOrShapeIsUsageError) {
  for (const char* option :
       {"speed=2", "threads", "threads=0", "solutions=perhaps"})
    EXPECT_EQ(CatchError([&] { const client::Engine engine({option}); }).first,
              SOLVEMILL_USAGE)
        << option;
  EXPECT_EQ(CatchError([] {
              client::Engine().Distances(kHardestBoard.data(), 1, 1, 16);
            }).first,
            SOLVEMILL_USAGE);
}

// Expects `code` and this thread's last message to report a NULL `parameter` of
// `function`.
void ExpectNullError(solvemill_code code, const std::string& function,
                     const std::string& parameter) {
  const std::string expected = function + ": `" + parameter + "` is NULL";
  EXPECT_EQ(code, SOLVEMILL_USAGE) << expected;
  EXPECT_EQ(solvemill_message(), expected);
}

TEST_F(ApiTest, NullArgumentErrorNamesFunctionAndParameter) {
  const client::Engine engine;
  solvemill_bytes bytes = {};
  int32_t distance = 0;
  ExpectNullError(solvemill_open(nullptr, nullptr, nullptr), "solvemill_open",
                  "engine");
  ExpectNullError(solvemill_solve(nullptr, "", 0, nullptr), "solvemill_solve",
                  "engine");
  ExpectNullError(solvemill_solve(engine.get(), nullptr, 1, &bytes),
                  "solvemill_solve", "instances");
  ExpectNullError(solvemill_solve(engine.get(), "", 0, nullptr),
                  "solvemill_solve", "results");
  ExpectNullError(solvemill_generate(engine.get(), nullptr, nullptr, 1, &bytes),
                  "solvemill_generate", "excluded");
  ExpectNullError(
      solvemill_check(engine.get(), nullptr, "", 0, "", 0, nullptr, &bytes),
      "solvemill_check", "verdicts");
  ExpectNullError(solvemill_solve_arrow(engine.get(), nullptr, nullptr, 0,
                                        nullptr, nullptr),
                  "solvemill_solve_arrow", "schema");
  ExpectNullError(solvemill_distances(engine.get(), nullptr, SOLVEMILL_INT8, 1,
                                      4, 4, &distance, nullptr),
                  "solvemill_distances", "tiles");
  ExpectNullError(
      solvemill_distances(engine.get(), kHardestBoard.data(), SOLVEMILL_INT8, 1,
                          4, 4, nullptr, nullptr),
      "solvemill_distances", "distances");

  const std::string path = GetPath("out.binpb");
  solvemill_file* file = nullptr;
  ExpectNullError(solvemill_open_results(nullptr, &file),
                  "solvemill_open_results", "path");
  ExpectNullError(solvemill_read(nullptr, nullptr), "solvemill_read", "file");
  ExpectNullError(solvemill_commit(nullptr), "solvemill_commit", "file");
  ExpectNullError(solvemill_create_instances(path.c_str(), nullptr),
                  "solvemill_create_instances", "file");
  ASSERT_EQ(solvemill_create_instances(path.c_str(), &file), SOLVEMILL_OK);
  ExpectNullError(solvemill_write(file, nullptr, "", 0), "solvemill_write",
                  "format");
  solvemill_close_file(file);
}

TEST_F(ApiTest, DistancesErrorNamesFirstRowWithoutAnswer) {
  const client::Engine engine({"goal=blank-first", "max-nodes=5"});
  std::vector<uint64_t> tiles;
  for (int i = 0; i < 1000; ++i)
    tiles.insert(tiles.end(), {1, 0, 2, 3, 0, 2, 1, 3});
  for (int call = 0; call < 2; ++call) {  // Call 1 uses the loaded table.
    std::vector<uint8_t> next_moves;
    EXPECT_THAT(engine.Distances(tiles.data(), 2, 2, 2, &next_moves),
                ElementsAre(1, -1));
    EXPECT_THAT(next_moves, ElementsAre(0, 0, 1, 0, 0, 0, 0, 0));
  }
  tiles[4 * 700] += uint64_t{1} << 32;
  tiles[4 * 1900] = 9;
  EXPECT_THAT(
      CatchError([&] { engine.Distances(tiles.data(), 2000, 2, 2); }),
      testing::Pair(SOLVEMILL_NO_ANSWER, HasSubstr("row 700: tiles[0]")));
  EXPECT_THAT(CatchError([] {
                client::Engine({"max-nodes=5"})
                    .Distances(kHardestBoard.data(), 1, 4, 4);
              }),
              testing::Pair(SOLVEMILL_NO_ANSWER, "row 0: the search gave up"));
}

TEST_F(ApiTest, CallCanBeCanceledAndForkedChildGetsError) {
  client::Engine engine({"tables=" + testing::TempDir() + "/other"});
  BuildBlocker blocker(engine);
  auto call = std::async(std::launch::async, [&] {
    return CatchError([&] { engine.Distances(kHardestBoard.data(), 1, 4, 4); });
  });
  blocker.WaitUntilStarted();
  const pid_t child = fork();
  int32_t distance;
  if (child == 0)
    _exit(solvemill_distances(engine.get(), kHardestBoard.data(),
                              SOLVEMILL_INT8, 1, 4, 4, &distance, nullptr));
  engine.Cancel();
  blocker.Release();
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_EQ(WEXITSTATUS(status), SOLVEMILL_FAILED);
  EXPECT_EQ(call.get().first, SOLVEMILL_CANCELLED);
  EXPECT_EQ(CatchError([&] { engine.Solve(""); }).first, SOLVEMILL_CANCELLED);
}

}  // namespace
}  // namespace solvemill
