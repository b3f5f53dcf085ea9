// Usage: sleep_workload THREADS ROWS FIRST_ROW_MILLISECONDS
//
// Runs the pipeline on a problem whose solver sleeps for 1 ms, so that a few
// cores can simulate many. Prints the ideal time on THREADS threads divided by
// the elapsed time, then the mean sleep in seconds.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/engine/engine.h"
#include "batch/pipeline/pipeline.h"
#include "batch/problems/binding/binding.h"
#include "batch/problems/registry.h"

namespace solvemill::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct SleepProblem {
  struct Instance {
    int32_t milliseconds = 0;
  };
  static constexpr std::string_view kName = "sleeper";
  static constexpr std::string_view kEnumName = "PROBLEM_SLEEPER";
  static constexpr FieldName kField{5, "sleeper"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "milliseconds"}, &Instance::milliseconds)};

  static absl::Status Validate(const Instance&) { return absl::OkStatus(); }
  static bool IsSlow(const Instance&) { return true; }
  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext&) {
    const Clock::time_point start = Clock::now();
    std::this_thread::sleep_for(
        std::chrono::milliseconds(instance.milliseconds));
    // Count the actual duration: sleep_for() oversleeps, and that is not
    // scheduling overhead.
    total_sleep_seconds += Seconds(Clock::now() - start).count();
    return Outcome::Answer(0);
  }

  static inline std::atomic<double> total_sleep_seconds = 0;
};

// Produces chunks of the same size as a file of 4x4 boards does.
class SleepSource final : public Source {
 public:
  SleepSource(size_t row_count, int first_milliseconds)
      : remaining_row_count_(row_count),
        first_milliseconds_(first_milliseconds) {}

  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    if (remaining_row_count_ == 0) return nullptr;
    auto chunk = std::make_shared<SleepChunk>();
    chunk->first_milliseconds = first_milliseconds_;
    remaining_row_count_ -= chunk->size =
        std::min<size_t>(remaining_row_count_, 6000);
    chunk->memory_bytes = 192 << 10;
    return chunk;
  }

 private:
  struct SleepChunk final : Chunk {
    absl::Status Decode(size_t, Batch& batch) const override {
      for (size_t row = 0; row < batch.size(); ++row)
        static_cast<SleepProblem::Instance*>(
            batch.AddInstance(GetProblems().back().schema, row))
            ->milliseconds = batch.index(row) == 0 ? first_milliseconds : 1;
      return absl::OkStatus();
    }

    int first_milliseconds = 0;
  };

  size_t remaining_row_count_;
  int first_milliseconds_;
};

bool Run(int thread_count, int row_count, int first_milliseconds) {
  RegisterProblem(BindProblem<SleepProblem>());
  const Engine engine(EngineOptions{});
  SleepSource source(row_count, first_milliseconds);
  const Clock::time_point start = Clock::now();
  if (!RunPipeline({.thread_count = thread_count},
                   {.source = source, .engine = &engine})
           .ok())
    return false;
  const double ideal_seconds =
      std::max(SleepProblem::total_sleep_seconds / thread_count,
               first_milliseconds / 1e3);
  std::printf("%f %f\n", ideal_seconds / Seconds(Clock::now() - start).count(),
              SleepProblem::total_sleep_seconds / row_count);
  return true;
}

}  // namespace
}  // namespace solvemill::bench

int main(int argc, char** argv) {
  return argc == 4 &&
                 solvemill::bench::Run(std::stoi(argv[1]), std::stoi(argv[2]),
                                       std::stoi(argv[3]))
             ? 0
             : 1;
}
