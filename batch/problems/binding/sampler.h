// The interface through which `generate` samples a binding's instances.

#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/memory.h"
#include "batch/core/option.h"
#include "batch/core/random.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

inline constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

struct SampleOptions {
  // The requested answers, clamped to `upper_limit`, or nullopt if every answer
  // is accepted, including -1.
  std::optional<Range> GetAnswerRange(int64_t upper_limit) const;

  std::optional<int64_t> min_answer;
  std::optional<int64_t> max_answer;
  bool solvable = false;
  bool unsolvable = false;
  // The caller drops duplicates, so an exact `population` is worth computing.
  bool unique = false;

  // Each draw also returns the instances along one optimal solution.
  bool along = false;
  // Label columns that a draw should report if it solves its instance.
  bool solutions = false;
  bool next_moves = false;

  // Shared, since the judge text of --exclude is read with this size too.
  std::optional<BoardSize> board;
  BindingOptions bindings;

  // The solving options of labels and prompts, and whether --moves set one.
  BindingOptions solving;
  bool has_moves_flag = false;

  std::stop_token stop;  // For a table that the sampler needs.
};

// An instance on the solution path of a sampled instance.
struct PathInstance {
  const void* instance;
  Outcome outcome;
};

struct DrawContext {
  Arena& arena;  // Owns the lists, the solutions and the instances in `along`.

  // A long-running draw must poll this, and return absl::CancelledError.
  const std::stop_token& stop;

  // Set by a draw that solves its instance, so that --labels need not solve it
  // again. A sampler with `uses_rejection` must set the answer. Strings other
  // than the solution must have static storage duration.
  Outcome& outcome;

  // Receives the successors of the instance whose answers are in range.
  std::vector<PathInstance>& along;

  int64_t draw_index = 0;  // The number of earlier draws.
};

// `Instance` is the solver's struct, or void where that type is erased.
template <typename Instance>
struct Sampler {
  // Samples a valid instance, which depends only on `random` and
  // `context.draw_index`. Thread-safe.
  std::function<absl::Status(Random& random, const DrawContext& context,
                             Instance* instance)>
      draw;
  // An upper bound on the number of distinct instances.
  int64_t population = kUnbounded;
  // An estimate of the maximum number of integers in one draw.
  int64_t max_values = 0;
  // Each of the `population` instances has a nonzero probability.
  bool covers_population = false;
  // `draw` uses rejection sampling, so one pass can serve many answers.
  bool uses_rejection = false;
  // Appended to the error for a missing answer, such as "; try --scent 9".
  std::string hint;
};

// Parses A..B, or A as A..A. The caller must check the upper limit.
Option MakeRangeOption(std::string name, std::string help,
                       std::optional<Range>& target);

// Returns a usage error unless both ends of `size` are within `allowed`.
absl::Status CheckSize(std::string_view flag, Range size, Range allowed);

// The error for a valid request that no instance satisfies.
inline absl::Status MakeUnsatisfiableError(std::string_view reason) {
  return absl::FailedPreconditionError(reason);
}
inline bool IsUnsatisfiable(const absl::Status& status) {
  return absl::IsFailedPrecondition(status);
}

// The error for a request whose instances would take too long to find.
inline absl::Status MakeIntractableError(std::string_view reason) {
  return absl::OutOfRangeError(reason);
}

}  // namespace solvemill
