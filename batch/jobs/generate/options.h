// The options of `generate`, shared by the command line and the C library.

#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/sampler.h"

namespace solvemill {

struct GenerateOptions {
  std::optional<ProblemId> problem;  // If unset, the mixed workload.
  // Exactly one of `count` and `per_answer` must be set.
  std::optional<int64_t> count;
  std::optional<int64_t> per_answer;
  uint64_t seed = 0;
  bool at_most = false;
  bool ids = false;
  bool suite = false;
  bool labels = false;
  bool prompts = false;
  SampleOptions sample;
};

// Declares --problem separately, since the command line requires it.
Option MakeProblemOption(GenerateOptions& options);

// Declares all other options, including those of the bindings.
Options DeclareOptions(GenerateOptions& options);

// Returns a usage error for missing or conflicting options.
absl::Status CheckOptions(const GenerateOptions& options);

}  // namespace solvemill
