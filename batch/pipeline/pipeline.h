// Moves records from a Source, through the Engine, to a Sink: on many threads,
// in order, and in bounded memory. A row reaches the sink soon after it and the
// rows before it are solved, however slow the rows after it are.

#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/record_stream.h"
#include "batch/engine/engine.h"
#include "batch/engine/summary.h"

namespace solvemill {

struct Progress {
  int64_t record_count = 0;        // Written in this run.
  std::optional<double> fraction;  // Of the whole job, if its size is known.
};

struct RunOptions {
  int thread_count = 0;                              // 0: all CPUs.
  std::function<void(const Progress&)> on_progress;  // Called often, serially.
};

// The stages that records pass through, in order. All but the source are
// optional.
struct Stages {
  Source& source;

  // Records already read from `source`, which are processed first.
  std::vector<Slice> initial_slices;

  // Modifies each batch once it is decoded. Called on many threads.
  std::function<void(Batch&)> prepare;
  const Engine* engine = nullptr;

  // Checks each batch after its invalid rows are rejected and before its slow
  // rows are solved. Called on many threads. The rows of a batch that fails are
  // retried one by one, so it may be called more than once for a row.
  std::function<absl::Status(const Batch&)> verify;

  SummaryBuilder* summary_builder = nullptr;
  Sink* sink = nullptr;

  // Called after each slice is flushed to the sink, in order.
  std::function<absl::Status(const Slice&)> on_written;

  // Called about ten times a second, and never during `on_written`.
  std::function<absl::Status()> on_tick;

  // Stops the solvers, and the source too if it was given the token. The
  // pipeline requests the stop when the run has failed. If the caller requests
  // it, the run ends with absl::CancelledError.
  std::stop_source stop;
};

// Returns the failure that comes first in the input, whatever the scheduling.
// The rows before it are written, unless they take too long to solve.
absl::Status RunPipeline(const RunOptions& options, const Stages& stages);

}  // namespace solvemill
