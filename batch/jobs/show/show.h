// The `show` job: draws one instance and its solution.

#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "batch/core/random.h"
#include "batch/engine/engine.h"
#include "batch/formats/rows/read_options.h"
#include "batch/pipeline/pipeline.h"

namespace solvemill {

struct ShowJob {
  ReadOptions input;
  std::optional<int64_t> index;  // 0 unless it or `id` is given.
  std::optional<std::string> id;
  std::optional<std::string> attempt;   // Drawn instead of the solver's moves.
  std::optional<std::string> svg_path;  // Default: text on standard output.
  std::optional<Range> steps;           // Default: all steps.
  bool animate = false;                 // Requires `svg_path`.
  bool trace = false;                   // Plain lines instead of a picture.
  EngineOptions engine;
  RunOptions run;  // For a table that has to be built.
};

// Reads the input only up to the selected instance.
absl::Status ShowInstance(const ShowJob& job);

}  // namespace solvemill
