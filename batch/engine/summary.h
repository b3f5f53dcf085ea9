// The Summary message as plain structs, and its accumulation from results.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/schema.h"

namespace solvemill {

struct Bucket {
  int64_t low = 0;
  int64_t high = 0;  // Inclusive.
  int64_t count = 0;
};

struct ProblemSummary {
  void Add(const ProblemSummary& other);

  // Requires solved > 0.
  double mean_answer() const;

  // Returns the range that contains the nearest-rank `percent` percentile,
  // which is a single value below 1024. Requires solved > 0.
  Bucket GetPercentile(int percent) const;

  ProblemId problem = kNoProblem;
  int64_t solved = 0;
  int64_t unsolvable = 0;
  int64_t invalid = 0;
  int64_t gave_up = 0;
  int64_t bounded = 0;

  // Over the solved instances, if there are any.
  int64_t min_answer = 0;
  int64_t max_answer = 0;
  absl::uint128 answer_sum = 0;
  std::vector<Bucket> histogram;
};

struct InputRange {
  uint64_t offset = 0;
  uint64_t length = 0;
  uint64_t input_size = 0;
  std::string flags;
};

struct Summary {
  void Add(const Summary& other);

  // Whether no instance was invalid or given up.
  bool all_answered() const;

  int64_t instance_count = 0;
  std::vector<ProblemSummary> problems;  // Nonempty ones, in enum order.
  std::optional<InputRange> range;       // Add() ignores it.
};

// Accumulates results into a Summary. It uses only integer arithmetic, so the
// summary does not depend on the order in which threads add rows.
class SummaryBuilder {
 public:
  SummaryBuilder();
  ~SummaryBuilder();

  // Thread-safe. Fails without counting any row if an answer is below -1.
  absl::Status Add(Rows rows);

  // Must not run concurrently with Add().
  Summary Summarize() const;

 private:
  struct PerThread;

  std::unique_ptr<PerThread> per_thread_;
};

// Calls `warn` for each problem that has many instances, all unsolvable.
void WarnIfAllUnsolvable(const Summary& summary,
                         absl::FunctionRef<void(std::string_view)> warn);

}  // namespace solvemill
