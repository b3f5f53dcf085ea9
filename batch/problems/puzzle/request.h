// Connects the puzzle's solver to a run's tables.

#pragma once

#include <stop_token>

#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/solver.h"

namespace solvemill {

// A request without limits for a board with `goal`. If `distance_only`, it uses
// the best available tables, on which the moves may depend. `tables` must
// outlive the request.
inline puzzle::Request MakeSearchRequest(puzzle::Goal goal, bool distance_only,
                                         TableStore& tables,
                                         const std::stop_token& stop) {
  return {.tables =
              [=, &tables] {
                return tables.GetSearchTables(goal, distance_only, stop);
              },
          .skip_brief_search = distance_only && puzzle::HasTable(goal.shape) &&
                               tables.IsLoadedForSearch(goal),
          .stop = stop};
}

}  // namespace solvemill
