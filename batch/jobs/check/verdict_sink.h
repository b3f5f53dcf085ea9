// The Sink of `check`: grades solved rows, and passes the verdicts to the
// output format's sink.

#pragma once

#include <memory>
#include <span>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "batch/core/record_stream.h"
#include "batch/engine/engine.h"
#include "batch/formats/base/format.h"
#include "batch/jobs/check/answer_reader.h"
#include "batch/jobs/check/grade.h"
#include "batch/jobs/check/matcher.h"
#include "batch/jobs/check/scores.h"
#include "batch/jobs/check/verdict_columns.h"

namespace solvemill {

struct VerdictTotals {
  ScoreAggregator scores;
  Hints hints;
};

struct VerdictContext {
  const Engine& engine;
  const GradeOptions& options;
  const Grouping& grouping;
  Matcher& matcher;
  std::span<const VerdictColumn> columns;
  const PassthroughColumns& passthrough;
  const Format& format;
  std::span<const std::string> files;  // By instance, if each has its own.
  // Whether answers of 1024 or more are rounded down to a power of two in the
  // scores, to bound their memory.
  bool rounds_answers;
  std::stop_token stop;
  VerdictTotals& totals;  // Receives the totals of the written verdicts.
};

// Returns a sink for batches from MatchAnswers(). `output` and everything that
// `context` refers to must outlive it.
absl::StatusOr<std::unique_ptr<Sink>> MakeVerdictSink(
    const VerdictContext& context, Output& output);

}  // namespace solvemill
