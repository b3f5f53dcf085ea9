// Tests the pipeline's output order, scheduling, memory limits and
// cancellation.

#include "batch/pipeline/pipeline.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/record_stream.h"
#include "batch/engine/engine.h"
#include "batch/io/output.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/binding/binding.h"
#include "batch/problems/registry.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "solvers/parallel/thread_group.h"

static std::atomic<int> started_thread_count = 0;
static std::atomic<bool> fail_thread_creation = false;

// Interposes libc's function, to count threads and to inject EAGAIN.
// RLIMIT_NPROC would also cause EAGAIN, but does not apply to root.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                   void* (*function)(void*), void* argument) noexcept {
  if (fail_thread_creation) return EAGAIN;
  ++started_thread_count;
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(
      RTLD_NEXT, "pthread_create"))(thread, attributes, function, argument);
}

namespace solvemill {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;

// A problem whose solver calls `on_solve`, then answers with `number`.
struct ScriptedBinding {
  struct Instance {
    int32_t number = 0;
  };
  static constexpr std::string_view kName = "scripted";
  static constexpr std::string_view kEnumName = "PROBLEM_SCRIPTED";
  static constexpr FieldName kField{5, "scripted"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "number"}, &Instance::number)};

  static absl::Status Validate(const Instance&) { return absl::OkStatus(); }
  static bool IsSlow(const Instance& instance) {
    return instance.number >= min_slow_number;
  }
  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext& context) {
    RETURN_IF_ERROR(on_solve(instance.number, context.stop));
    return Outcome::Answer(instance.number);
  }

  static inline int min_slow_number;
  static inline std::function<absl::Status(int, const std::stop_token&)>
      on_solve;
};

// Yields the numbers in [0, `count`), in chunks of `chunk_size`. Each chunk
// that Next() returns has `continuation_count` continuations.
class NumberSource final : public Source {
 public:
  NumberSource(int count, int chunk_size, size_t chunk_bytes = 1 << 20,
               int continuation_count = 0)
      : remaining_count_(count),
        chunk_size_(chunk_size),
        chunk_bytes_(chunk_bytes),
        continuation_count_(continuation_count) {}

  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    if (remaining_count_ == 0) return nullptr;
    const int count =
        std::min(remaining_count_, chunk_size_ * (1 + continuation_count_));
    remaining_count_ -= count;
    return std::make_shared<NumberChunk>(
        *this, std::exchange(next_number_, next_number_ + count), count);
  }

  bool CanReadAhead() const override { return continuation_count_ > 0; }

  std::atomic<int> scanned_chunk_count = 0;
  std::function<void(int first)> on_scan = [](int) {};

 private:
  struct NumberChunk final : Chunk {
    NumberChunk(NumberSource& source, int first, int count)
        : source(source), first(first), count(count) {}

    void Scan() override {
      source.on_scan(first);
      size = std::min(count, source.chunk_size_);
      memory_bytes = source.chunk_bytes_;
      ++source.scanned_chunk_count;
    }

    std::shared_ptr<Chunk> TakeContinuation() override {
      if (std::cmp_equal(size, count)) return nullptr;
      return std::make_shared<NumberChunk>(source, first + size, count - size);
    }

    absl::Status Decode(size_t record, Batch& batch) const override {
      EXPECT_EQ(batch.index(0), first + record);
      for (size_t row = 0; row < batch.size(); ++row)
        static_cast<ScriptedBinding::Instance*>(
            batch.AddInstance(GetProblems().back().schema, row))
            ->number = first + record + row;
      return absl::OkStatus();
    }

    NumberSource& source;
    int first;
    int count;  // Includes the rows of the continuations.
  };

  int remaining_count_;
  int next_number_ = 0;
  int chunk_size_;
  size_t chunk_bytes_;
  int continuation_count_;
};

class AnswerSink final : public Sink {
 public:
  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<AnswerBuffer>(*this);
  }

  std::vector<int> written;
  std::atomic<int> count = 0;
  absl::Status flush_status;  // Returned by every Flush().

 private:
  struct AnswerBuffer final : Buffer {
    explicit AnswerBuffer(AnswerSink& owner) : sink(owner) {}
    absl::Status Add(Rows rows) override {
      for (size_t row = rows.begin; row < rows.end; ++row)
        answers.push_back(rows.batch.answer(row));
      return absl::OkStatus();
    }
    absl::Status Flush() override {
      sink.written.insert(sink.written.end(), answers.begin(), answers.end());
      sink.count += answers.size();
      return sink.flush_status;
    }
    size_t bytes() const override { return answers.size() * sizeof(int); }

    AnswerSink& sink;
    std::vector<int> answers;
  };
};

std::vector<int> MakeSequence(int count) {
  std::vector<int> numbers(count);
  std::ranges::iota(numbers, 0);
  return numbers;
}

// The 30 s timeout makes a deadlocked pipeline fail the test instead of
// hanging.
absl::Status WaitUntil(const std::function<bool()>& condition) {
  for (int i = 0; i < 30'000 && !condition(); ++i)
    std::this_thread::sleep_for(1ms);
  return condition()
             ? absl::OkStatus()
             : absl::DeadlineExceededError("`condition` is false after 30 s");
}

absl::Status ReturnOk(int, const std::stop_token&) { return absl::OkStatus(); }

absl::Status RunUntilStopped(const std::stop_token& stop) {
  RETURN_IF_ERROR(WaitUntil([&] { return stop.stop_requested(); }));
  return absl::CancelledError();
}

// Limits PooledThread::Acquire() to `count` threads during its lifetime.
class ScopedThreadLimit {
 public:
  explicit ScopedThreadLimit(int count) {
    std::vector<std::optional<PooledThread>> available(count);
    std::ranges::generate(available, PooledThread::Acquire);
    fail_thread_creation = true;
    while (std::optional<PooledThread> idle = PooledThread::Acquire())
      reserved_.push_back(*std::move(idle));
  }
  ~ScopedThreadLimit() { fail_thread_creation = false; }

 private:
  std::vector<PooledThread> reserved_;
};

class PipelineTest : public testing::TestWithParam<int> {
 protected:
  static void SetUpTestSuite() {
    RegisterProblem(BindProblem<ScriptedBinding>());
  }

  absl::Status Solve(NumberSource&& source, int min_slow_number,
                     decltype(ScriptedBinding::on_solve) on_solve) {
    ScriptedBinding::min_slow_number = min_slow_number;
    ScriptedBinding::on_solve = std::move(on_solve);
    source_ = &source;
    const Engine engine(EngineOptions{});
    return RunPipeline(
        {.thread_count = GetParam()},
        {.source = source, .engine = &engine, .sink = &sink_, .stop = stop_});
  }

  const NumberSource* source_ = nullptr;
  AnswerSink sink_;
  std::stop_source stop_;
};

TEST_P(PipelineTest, WritesEveryRowOnceInOrderWithUnevenSolveTimes) {
  EXPECT_EQ(Solve({20'000, 3000}, 15'000,
                  [](int number, const auto&) {
                    if (number % 1500 == 0) std::this_thread::sleep_for(30ms);
                    return absl::OkStatus();
                  }),
            absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(20'000));
}

TEST_P(PipelineTest, WritesInOrderUpToTheFirstFailure) {
  const absl::Status status =
      Solve({1000, 7}, 1000, [](int number, const auto&) {
        if (number % 100 == 0) std::this_thread::sleep_for(5ms);
        return number < 500 ? absl::OkStatus()
                            : absl::DataLossError(std::to_string(number));
      });
  EXPECT_EQ(status.message(), "500");
  EXPECT_EQ(sink_.written, MakeSequence(500));
}

TEST_P(PipelineTest, ConvertsExceptionToStatus) {
  for (const int min_slow_number : {0, 100}) {
    stop_ = {};
    EXPECT_EQ(
        Solve({100, 1}, min_slow_number,
              [](int, const auto&) -> absl::Status { throw std::bad_alloc(); }),
        absl::ResourceExhaustedError("out of memory"));
    EXPECT_TRUE(sink_.written.empty());
  }
}

TEST_P(PipelineTest, DistributesSlowRowsToAllThreadsWithAnyCpuCount) {
  std::atomic<int> started_count = 0;
  EXPECT_EQ(
      Solve({GetParam(), 100}, 0,
            [&](int, const auto&) {
              ++started_count;
              return WaitUntil([&] { return started_count == GetParam(); });
            }),
      absl::OkStatus());
}

TEST_P(PipelineTest, WritesSolvedPrefixOfUnfinishedBatch) {
  EXPECT_EQ(Solve({1000, 1000}, 600,
                  [&](int number, const auto&) {
                    return number == 610
                               ? WaitUntil([&] { return sink_.count == 610; })
                               : absl::OkStatus();
                  }),
            absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(1000));
}

TEST_P(PipelineTest, SolvesPastSlowRowUpToMemoryBudget) {
  if (GetParam() == 1) GTEST_SKIP();
  std::atomic<int> solved_count = 0;
  EXPECT_EQ(Solve({5000, 1, 1 << 10}, 0,
                  [&](int number, const auto&) {
                    ++solved_count;
                    return number == 0
                               ? WaitUntil([&] { return solved_count >= 1000; })
                               : absl::OkStatus();
                  }),
            absl::OkStatus());

  EXPECT_EQ(Solve({5000, 1, 16 << 20}, 0,
                  [&](int number, const auto&) {
                    if (number == 0) {
                      std::this_thread::sleep_for(200ms);
                      EXPECT_LE(source_->scanned_chunk_count, 4 * GetParam());
                    }
                    return absl::OkStatus();
                  }),
            absl::OkStatus());
}

TEST_P(PipelineTest, ContinuationsStayOrderedWhenTheyExhaustBudget) {
  EXPECT_EQ(Solve({20'000, 70, 3 << 20, 20}, 19'000, ReturnOk),
            absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(20'000));
}

TEST_P(PipelineTest, ScansChunkGroupsConcurrently) {
  if (GetParam() == 1) GTEST_SKIP();
  NumberSource source(100, 1, 1, 9);
  source.on_scan = [&](int first) {
    if (first != 1) return;
    EXPECT_EQ(WaitUntil([&] { return source.scanned_chunk_count == 91; }),
              absl::OkStatus());
  };
  EXPECT_EQ(Solve(std::move(source), 100, ReturnOk), absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(100));
}

TEST_P(PipelineTest, BatchReaderKeepsOrderWithAnyThreadCount) {
  for (const int continuation_count : {0, 1, 7}) {
    NumberSource source(20'000, 300, 1 << 20, continuation_count);
    std::vector<int> read;
    const auto read_all = [&]() -> absl::Status {
      for (BatchReader reader(source);;) {
        ASSIGN_OR_RETURN(const Batch* batch, reader.Next());
        if (batch == nullptr) return absl::OkStatus();
        for (size_t row = 0; row < batch->size(); ++row)
          read.push_back(static_cast<const ScriptedBinding::Instance*>(
                             batch->instance(row))
                             ->number);
      }
    };
    EXPECT_EQ(RunWithThreads(GetParam(), read_all), absl::OkStatus());
    EXPECT_EQ(read, MakeSequence(20'000));
  }
}

// Simulates other files of a directory having exhausted the memory budget.
TEST_P(PipelineTest, ReadsOneChunkAtATimeWhenBudgetIsExhausted) {
  const auto run = [&] {
    parallel::MemoryBudget& memory = parallel::this_thread_group->memory;
    constexpr size_t kHugeByteCount = size_t{1} << 40;
    memory.AddRowBytes(kHugeByteCount);
    const absl::Status status =
        Solve({50, 1, 1}, 0, [&](int number, const auto&) {
          std::this_thread::sleep_for(1ms);
          EXPECT_LE(source_->scanned_chunk_count, number + 1);
          return absl::OkStatus();
        });
    memory.RemoveRowBytes(kHugeByteCount);
    EXPECT_TRUE(memory.HasRowCapacity());
    return status;
  };
  EXPECT_EQ(RunWithThreads(GetParam(), run), absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(50));
}

TEST(MemoryBudgetTest, ReserveWaitsForCapacityUnlessNothingIsReserved) {
  parallel::MemoryBudget memory(1);
  std::stop_source stopped;
  stopped.request_stop();
  auto reservation = memory.Reserve(500 << 20);
  EXPECT_NE(memory.Reserve(60 << 20, stopped.get_token()), nullptr);
  EXPECT_EQ(memory.Reserve(61 << 20, stopped.get_token()), nullptr);

  std::atomic<bool> is_reserved = false;
  const std::jthread large([&](const std::stop_token& stop) {
    is_reserved = memory.Reserve(1000 << 20, stop) != nullptr;
  });
  std::this_thread::sleep_for(20ms);
  EXPECT_FALSE(is_reserved);
  reservation = nullptr;
  EXPECT_EQ(WaitUntil([&] { return is_reserved.load(); }), absl::OkStatus());
}

TEST(OrderedWriteQueueTest, FailedSegmentPreventsLaterWrites) {
  OrderedWriteQueue queue;
  std::vector<int> written;
  std::atomic<bool> last_is_encoded = false;
  for (const int segment : {0, 1, 2}) {
    queue.Add([&, segment]() -> absl::StatusOr<OrderedWriteQueue::Write> {
      if (segment == 2) last_is_encoded = true;
      if (segment == 1 &&
          WaitUntil([&] { return last_is_encoded.load(); }).ok())
        throw std::bad_alloc();
      return [&, segment] {
        written.push_back(segment);
        return absl::OkStatus();
      };
    });
  }
  const auto drain = [&] {
    EXPECT_TRUE(absl::IsResourceExhausted(queue.Drain()));
  };
  {
    const std::jthread other(drain);
    drain();
  }
  EXPECT_THAT(written, ElementsAre(0));
}

TEST(PoolTest, FreesObjectsBeyondMaxFreeCount) {
  Pool<int> pool(/*max_free_count=*/1);
  for (const int expected : {2, 1}) {
    const std::shared_ptr<int> a = pool.Acquire();
    const std::shared_ptr<int> b = pool.Acquire();
    EXPECT_EQ((*a == 0) + (*b == 0), expected);
    *a = *b = 7;
  }
}

TEST_P(PipelineTest, SecondRunStartsNoThread) {
  EXPECT_EQ(Solve({1000, 10}, 900, ReturnOk), absl::OkStatus());
  const int initial_thread_count = started_thread_count;
  EXPECT_GT(initial_thread_count, 0);
  EXPECT_EQ(Solve({1000, 10}, 900, ReturnOk), absl::OkStatus());
  EXPECT_EQ(started_thread_count, initial_thread_count);
}

TEST_P(PipelineTest, RunsWhenThreadCreationFails) {
  const ScopedThreadLimit limit(0);
  EXPECT_EQ(Solve({1000, 10}, 900, ReturnOk), absl::OkStatus());
  EXPECT_EQ(sink_.written, MakeSequence(1000));
}

// Only the ticker can write row 0 while row 1 is being solved.
TEST_P(PipelineTest, ReservesAThreadForTheTicker) {
  const ScopedThreadLimit limit(1);
  EXPECT_EQ(Solve({2, 2}, 0,
                  [&](int number, const auto&) {
                    return WaitUntil([&] { return sink_.count == number; });
                  }),
            absl::OkStatus());
}

TEST_P(PipelineTest, FailedWriteCancelsSolvers) {
  sink_.flush_status = absl::DataLossError("the disk is full");
  EXPECT_EQ(Solve({100, 100}, 0,
                  [](int number, const auto& stop) {
                    if (number == 0) return absl::OkStatus();
                    absl::Status status = RunUntilStopped(stop);
                    EXPECT_EQ(status, absl::CancelledError());
                    return status;
                  }),
            sink_.flush_status);
  EXPECT_THAT(sink_.written, ElementsAre(0));
}

TEST_P(PipelineTest, FailureCancelsEarlierRunningRow) {
  if (GetParam() == 1) GTEST_SKIP();
  EXPECT_EQ(Solve({2, 1}, 0,
                  [](int number, const auto& stop) {
                    return number == 0 ? RunUntilStopped(stop)
                                       : absl::DataLossError("second");
                  })
                .message(),
            "second");
}

TEST_P(PipelineTest, StopRequestCancelsRun) {
  EXPECT_EQ(Solve({1000, 10}, 0,
                  [&](int number, const auto& stop) {
                    if (number == 5) stop_.request_stop();
                    return number < 5 ? absl::OkStatus()
                                      : RunUntilStopped(stop);
                  }),
            absl::CancelledError());
}

TEST_P(PipelineTest, AnswerBelowMinusOneIsInternalError) {
  ScriptedBinding::min_slow_number = 0;
  ScriptedBinding::on_solve = ReturnOk;
  Batch batch;
  batch.Reset(1, 0);
  static_cast<ScriptedBinding::Instance*>(
      batch.AddInstance(GetProblems().back().schema, 0))
      ->number = -2;
  EXPECT_EQ(Engine(EngineOptions{}).Solve(batch).message(),
            "internal error: the solver of scripted gave the answer -2");
}

TEST(PooledThreadTest, BlocksOnlyAsynchronousSignals) {
  sigset_t blocked;
  PooledThread::Acquire()->Start(
      [&] { pthread_sigmask(SIG_BLOCK, nullptr, &blocked); });
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGWINCH})
    EXPECT_TRUE(sigismember(&blocked, signal)) << signal;
  for (const int signal : {SIGBUS, SIGSEGV, SIGPIPE, SIGTTIN})
    EXPECT_FALSE(sigismember(&blocked, signal)) << signal;
}

INSTANTIATE_TEST_SUITE_P(Threads, PipelineTest, testing::Values(1, 2, 16));

}  // namespace
}  // namespace solvemill
