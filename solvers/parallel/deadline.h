// A stop token with an optional time limit. Long-running work polls it, so no
// timer thread is needed.

#pragma once

#include <cassert>
#include <chrono>
#include <optional>
#include <stop_token>
#include <utility>

namespace solvemill::parallel {

class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  Deadline() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): most work has no time limit.
  Deadline(std::stop_token stop, std::optional<double> seconds = std::nullopt)
      : stop_(std::move(stop)) {
    if (seconds)
      end_ = Clock::now() + std::chrono::ceil<Clock::duration>(
                                std::chrono::duration<double>(*seconds));
  }

  bool IsExpired() const {
    return stop_.stop_requested() || (is_timed() && Clock::now() >= end_);
  }

  // Excludes `duration` from the time limit.
  void Extend(Clock::duration duration) {
    if (is_timed()) end_ += duration;
  }

  bool is_timed() const { return end_ != Clock::time_point::max(); }
  Clock::time_point end() const {
    assert(is_timed());
    return end_;
  }
  const std::stop_token& stop() const { return stop_; }

 private:
  std::stop_token stop_;
  Clock::time_point end_ = Clock::time_point::max();
};

// Rounds up to whole microseconds, so that the result prints with few digits.
inline double GetSecondsSince(Deadline::Clock::time_point start) {
  return std::chrono::duration<double>(
             std::chrono::ceil<std::chrono::microseconds>(
                 Deadline::Clock::now() - start))
      .count();
}

}  // namespace solvemill::parallel
