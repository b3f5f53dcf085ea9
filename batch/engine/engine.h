// The Engine solves batches in place, given options and tables. The command
// line, Python and every job use it.

#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/option.h"
#include "batch/problems/binding/context.h"
#include "batch/problems/binding/problem.h"
#include "batch/tables/table_store.h"

namespace solvemill {

// The engine's options and those that the bindings declare. Each is a flag, a
// Python keyword and a C library option, and --resume compares it.
struct EngineOptions {
  SolveOptions solve;
  TableStoreOptions tables;
};

// Returns the --tables option.
Option MakeTableDirectoryOption(TableStoreOptions& options);

// The table options, for the commands that solve nothing.
Options DeclareOptions(TableStoreOptions& options);

// For every command that solves.
Options DeclareOptions(EngineOptions& options);

// The options that add result columns, for the commands that write results.
Options DeclareResultOptions(EngineOptions& options);

// Replaces DeclareOptions() for `check`.
Options DeclareGradingOptions(EngineOptions& options);

// Thread-safe. A returned error, such as a corrupt table, fails the run; an
// invalid instance only sets its row's status. Work that `stop` interrupts
// returns absl::CancelledError.
class Engine {
 public:
  explicit Engine(const EngineOptions& options);

  // `tables` may be shared with other engines.
  Engine(SolveOptions options, std::shared_ptr<TableStore> tables);

  // Sets the outcome of every row, on the calling thread.
  absl::Status Solve(Batch& batch, const std::stop_token& stop = {}) const;

  // The first step of Solve(), for callers that distribute slow rows among
  // threads. Rejects every invalid row, solves the fast rows, and returns the
  // others in ascending order. After a stop request, only SolveMany() runs.
  absl::StatusOr<std::vector<Row>> SolveFastRows(
      Batch& batch, const std::stop_token& stop) const;

  // Threads may solve different rows of one batch at the same time.
  absl::Status SolveSlowRow(Batch& batch, Row row,
                            const std::stop_token& stop) const;

  // Rejects the invalid rows, without solving.
  void Validate(Batch& batch) const;

  const SolveOptions& options() const { return options_; }

  // For calling a binding's other functions, such as Replay().
  SolveContext MakeContext(Arena& arena, const std::stop_token& stop) const {
    return {options_, *tables_, arena, stop};
  }

  // Fails if a table's file has changed, which makes the answers so far
  // unreliable. Call it before publishing them.
  absl::Status CheckTables() const;

 private:
  SolveOptions options_;
  std::shared_ptr<TableStore> tables_;
};

}  // namespace solvemill
