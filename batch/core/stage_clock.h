// Measures the serial fraction of a single-threaded run, from which the
// benchmark predicts how a job scales.

#pragma once

#include <array>
#include <chrono>
#include <span>
#include <utility>

namespace solvemill {

// All stages except kParallel are serial.
enum class Stage {
  kOutsidePipeline,  // Before and after the pipeline, when no other stage runs.
  kRead,
  kNumber,
  kParallel,
  kFlush,
  kWriteBehind,
  kKernelWrite,
};

// Measures the time that the constructing thread spends in each Stage.
class StageClock {
 public:
  using Clock = std::chrono::steady_clock;

  // Attributes the time during its lifetime to `stage` only. The cost is
  // negligible in a thread that has no StageClock.
  class Scope {
   public:
    explicit Scope(Stage stage)
        : outer_stage_(current_ != nullptr ? current_->SwitchTo(stage)
                                           : stage) {}
    Scope(const Scope&) = delete;
    ~Scope() {
      if (current_ != nullptr) current_->SwitchTo(outer_stage_);
    }

   private:
    Stage outer_stage_;
  };

  StageClock() { current_ = this; }
  StageClock(const StageClock&) = delete;
  ~StageClock() { current_ = nullptr; }

  // Returns the durations, indexed by Stage.
  std::span<const Clock::duration> Read() {
    SwitchTo(stage_);
    return durations_;
  }

 private:
  // Returns the previous stage.
  Stage SwitchTo(Stage stage) {
    const Clock::time_point now = Clock::now();
    durations_[std::to_underlying(stage_)] +=
        now - std::exchange(stage_start_, now);
    return std::exchange(stage_, stage);
  }

  static inline thread_local StageClock* current_ = nullptr;

  std::array<Clock::duration, std::to_underlying(Stage::kKernelWrite) + 1>
      durations_{};
  Stage stage_ = Stage::kOutsidePipeline;
  Clock::time_point stage_start_ = Clock::now();
};

}  // namespace solvemill
