// The `check` job: grades answers from any source against the engine's, and
// writes verdicts.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/engine/engine.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/jobs/check/answer_reader.h"
#include "batch/jobs/check/grade.h"
#include "batch/jobs/check/matcher.h"
#include "batch/jobs/check/scores.h"
#include "batch/jobs/check/verdict_columns.h"
#include "batch/pipeline/pipeline.h"

namespace solvemill {

struct GradingOptions {
  GradeOptions grade;
  PassthroughRequest columns;
  std::optional<MatchKey> match;
  std::vector<int64_t> pass_at;
  bool scores_every_answer = false;  // See VerdictContext::rounds_answers.
};

// Returns `answers` with the read options that `grading` implies.
ReadOptions MakeAnswerOptions(const ReadOptions& answers,
                              const GradingOptions& grading);

// Declares the engine's options, with an extra --moves choice, and those of
// `grading`.
Options DeclareOptions(EngineOptions& engine, GradingOptions& grading);

// Open inputs and output, so that `check` and the C library share GradeAll().
struct GradingStreams {
  InputFiles& instances;
  InputFiles& answers;  // Of RecordKind::kAnswers.
  Rescanner rescanner;
  PartRanges part_ranges;
  // For messages: each instance's file, if there is one instance per file, and
  // the files in a directory of answers.
  std::vector<std::string> instance_files;
  std::vector<std::string> answer_files;
  const Format& format;  // Of the verdicts. It must have a KeptForm.
  Output& verdicts;
  std::function<void(std::string_view)> warn;  // May be null.
  std::stop_source stop;                       // As in Stages.
};

struct CheckReport {
  bool all_optimal() const;

  int64_t instance_count = 0;
  std::vector<std::string> by;  // The names of the --by columns.
  std::vector<GroupScore> groups;
  UngradedRows ungraded;
};

// Writes the verdicts in the instances' order.
absl::StatusOr<CheckReport> GradeAll(const GradingStreams& streams,
                                     const GradingOptions& options,
                                     const Engine& engine,
                                     const RunOptions& run);

// Returns the JSON that --summary writes.
std::string EncodeScores(const CheckReport& report,
                         const GradingOptions& options, bool bounds);

struct CheckJob {
  ReadOptions instances;  // One path each.
  ReadOptions answers;
  OutputOptions verdicts;
  std::optional<std::string> summary_path;
  GradingOptions grading;
  EngineOptions engine;
  RunOptions run;
};

absl::StatusOr<CheckReport> CheckAnswerFiles(const CheckJob& job);

}  // namespace solvemill
