// A directory with one checkpoint file per long search, which concurrent runs
// may share. Errors here are warnings: the search continues without a
// checkpoint.

#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "batch/problems/binding/context.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/search.h"
#include "solvers/puzzle/solver.h"

namespace solvemill {

class CheckpointDirectory final : public puzzle::Checkpoints {
 public:
  // `options` provides `checkpoint_directory` and `warn`, and must outlive this
  // object.
  explicit CheckpointDirectory(const SolveOptions& options)
      : options_(options) {}

  std::optional<puzzle::SearchState> Load(
      const puzzle::Board& board, std::string_view method) const override;

  // Does nothing if the saved state has at least as much progress as `state`.
  void Save(const puzzle::Board& board, std::string_view method,
            const puzzle::SearchState& state) const override;

 private:
  const SolveOptions& options_;
  mutable std::atomic<bool> has_warned_ = false;
};

}  // namespace solvemill
