// The `stress` job: finds the smallest input on which the user's program fails.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/jobs/cases.h"
#include "batch/pipeline/pipeline.h"
#include "batch/tables/table_store.h"

namespace solvemill {

struct Failure {
  enum class Kind { kWrong, kCrash, kTimeout };

  Kind kind;
  Case test_case;
  std::string actual;       // A prefix of the output, with whitespace stripped.
  std::string description;  // As "wrong answer: expected 1, got 2".
  std::string error_output;  // See ProcessResult.
};

struct StressJob {
  ProblemId problem = kNoProblem;
  std::vector<std::string> command;
  std::optional<int64_t> run_count;
  std::optional<uint64_t> seed;
  std::optional<double> timeout_seconds;
  std::optional<std::string> test_directory;  // Replaces the generated cases.
  std::optional<std::string> output_directory;
  bool overwrite = false;
  TableStoreOptions tables;
  RunOptions run;
};

// Declares --runs, --seed, --timeout, --tests and --overwrite.
Options DeclareOptions(StressJob& job);

struct StressReport {
  // The runs up to the first failure, excluding shrinking, or the number of
  // files in `test_directory`.
  int64_t run_count = 0;
  std::optional<Failure> failure;
  // The path and description of each failing file in `test_directory`.
  std::vector<std::string> failed_tests;
  std::vector<std::string> warnings;
};

absl::StatusOr<StressReport> StressProgram(const StressJob& job);

// Writes 1.in, 1.ans and 1.svg in `job.output_directory`, which must be set.
absl::Status SaveFailure(const Case& test_case, const StressJob& job);

}  // namespace solvemill
