// The puzzle's solving hooks: table lookups for small boards, search for
// others.

#include <array>
#include <cassert>

#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/puzzle/checkpoints.h"
#include "batch/problems/puzzle/options.h"
#include "batch/problems/puzzle/request.h"
#include "batch/tables/table_store.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/distance_table.h"
#include "solvers/puzzle/locate.h"
#include "solvers/puzzle/solver.h"

namespace solvemill {
namespace {

using puzzle::Locations;

static_assert(kBatchRows <= puzzle::kMaxLocateBatch);
static_assert(Locations::kUnsolvable == kUnsolvable &&
              Locations::kNone == BatchOutcomes::kDeferred);

puzzle::Mover GetMover(const SolveContext& context) {
  return GetMoveConvention(context.options.bindings) == MoveConvention::kTile
             ? puzzle::Mover::kTile
             : puzzle::Mover::kBlank;
}

// Returns the table for `orientation`, or null if no entry needs one. Parity
// decides the unsolvable boards, so they alone do not load a table.
absl::StatusOr<const puzzle::DistanceTable*> GetDistanceTable(
    const puzzle::Orientation* orientation, std::span<const int32_t> entries,
    const SolveContext& context) {
  if (orientation == nullptr) return nullptr;
  const puzzle::DistanceTable* const table =
      context.tables.FindLoadedDistanceTable(orientation->table);
  if (table != nullptr || std::ranges::max(entries) < 0) return table;
  return context.tables.GetDistanceTable(orientation->symmetry.goal(),
                                         context.stop);
}

// Branchless, so that the cache misses of the lookups overlap.
void LookUpDistances(std::span<const int32_t> entries,
                     const puzzle::DistanceTable& table, int64_t* answers) {
  const uint8_t* const distances = table.entries().data();
  for (const int64_t entry : entries) {
    const int64_t sign_mask = entry >> 63;
    const int64_t distance = distances[entry & ~sign_mask];
    *answers++ = distance ^ ((distance ^ entry) & sign_mask);
  }
}

// Collects the solved boards of a batch for one WriteSolutions() call.
class SolutionRequests {
 public:
  // Allocates each board's solution in the arena.
  void Add(const puzzle::Symmetry& symmetry, std::span<const int32_t> entries,
           const puzzle::DistanceTable& table, const SolveContext& context,
           BatchOutcomes outcomes) {
    const puzzle::MoveFormatter formatter(symmetry, GetMover(context));
    for (size_t i = 0; i < entries.size(); ++i) {
      const size_t length = std::max<int64_t>(outcomes.answers[i], 0);
      char* const text =
          context.arena
              .Allocate<char>(length + puzzle::SolutionRequest::kScratchBytes)
              .data();
      outcomes.solutions[i] = {outcomes.answers[i] < 0 ? nullptr : text,
                               length};
      requests_[count_] = {&table, entries[i], formatter, text};
      count_ += length > 0;
    }
  }

  void Write() const { puzzle::WriteSolutions({requests_.data(), count_}); }

 private:
  std::array<puzzle::SolutionRequest, kBatchRows> requests_;
  size_t count_ = 0;
};

void LookUpNextMoves(const puzzle::Symmetry& symmetry,
                     std::span<const int32_t> entries,
                     const puzzle::DistanceTable& table,
                     const SolveContext& context,
                     std::string_view* next_moves) {
  const auto move_sets =
      puzzle::MoveFormatter(symmetry, GetMover(context)).FormatMoveSets();
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] >= 0)
      next_moves[i] = move_sets[puzzle::FindNextMoves(table, entries[i])];
  }
}

absl::StatusOr<puzzle::SolverResult> RunSearch(const puzzle::Board& board,
                                               const SolveContext& context) {
  const SolveOptions& options = context.options;
  const auto& flags = options.bindings.Get<PuzzleOptions>();
  const bool distance_only = !options.needs_solutions() &&
                             !options.extras.search_stats && !flags.max_nodes;
  puzzle::Request request = MakeSearchRequest(board.goal, distance_only,
                                              context.tables, context.stop);
  request.max_nodes = flags.max_nodes;
  if (options.extras.bounds)
    request.effort = flags.effort.value_or(kDefaultEffort);
  request.next_moves = options.extras.next_moves;
  request.timeout = options.timeout;
  const CheckpointDirectory checkpoints(options);
  if (!options.checkpoint_directory.empty()) request.checkpoints = &checkpoints;
  if (!options.on_search) return puzzle::Solve(board, request);

  SearchReport report = {.start = parallel::Deadline::Clock::now()};
  request.on_progress = [&](const puzzle::SearchProgress& progress) {
    report.bound = progress.bound;
    report.new_node_count =
        std::max(progress.expanded, report.nodes) - report.nodes;
    report.nodes += report.new_node_count;
    report.seconds_left = progress.seconds_left;
    options.on_search(report);
  };
  absl::StatusOr<puzzle::SolverResult> result = puzzle::Solve(board, request);
  report.has_ended = true;
  request.on_progress({report.bound, result.ok() ? result->nodes : 0});
  return result;
}

Outcome MakeOutcome(const puzzle::SolverResult& result,
                    const puzzle::Symmetry& symmetry,
                    const SolveContext& context) {
  const SolveOptions& options = context.options;
  const bool lacks_next_moves = options.extras.next_moves && !result.next_moves;
  if (!result.moves || (lacks_next_moves && !options.extras.bounds))
    return Outcome::GaveUp();

  Outcome outcome = result.is_optimal()
                        ? Outcome::Answer(result.lower_bound)
                        : Outcome{.status = ResultStatus::kBounded};
  if (!result.is_optimal())
    outcome.set_bounds({result.lower_bound, std::ssize(*result.moves)});
  if (options.needs_solutions())
    outcome.solution = context.arena.Adopt(
        puzzle::FormatMoves(*result.moves, symmetry, GetMover(context)));
  if (result.next_moves)
    outcome.extras[ResultField::kNextMoves] =
        puzzle::MoveFormatter(symmetry, GetMover(context))
            .FormatMoveSets()[*result.next_moves];
  return outcome;
}

}  // namespace

bool PuzzleBinding::IsSlow(const Instance& instance) {
  return instance.tiles.size() > puzzle::kMaxDistanceTableCells;
}

absl::StatusOr<Outcome> PuzzleBinding::Solve(const Instance& instance,
                                             const SolveContext& context) {
  assert(IsSlow(instance) &&
         "SolveMany leaves no valid board that has a table");
  ASSIGN_OR_RETURN(const puzzle::Shape shape, puzzle::Validate(instance));
  const puzzle::Symmetry symmetry = puzzle::GetSymmetry(instance, shape);
  const puzzle::Board board = puzzle::Standardize(instance, symmetry);
  if (!board.IsSolvable()) return Outcome::Answer(kUnsolvable);

  ASSIGN_OR_RETURN(const puzzle::SolverResult result,
                   RunSearch(board, context));
  Outcome outcome = MakeOutcome(result, symmetry, context);
  if (context.options.extras.search_stats) {
    outcome.extras[ResultField::kLowerBound] = int64_t{result.lower_bound};
    outcome.extras[ResultField::kNodes] = static_cast<int64_t>(result.nodes);
    outcome.extras[ResultField::kSeconds] = result.seconds;
  }
  return outcome;
}

absl::Status PuzzleBinding::SolveMany(std::span<const Instance> instances,
                                      const SolveContext& context,
                                      BatchOutcomes outcomes) {
  assert(instances.size() <= kBatchRows);
  Locations locations;
  puzzle::LocateBoards(instances, locations);
  SolutionRequests solutions;
  for (const auto& [orientation, begin, end] : locations.runs()) {
    const std::span<const int32_t> entries(&locations.entries[begin],
                                           end - begin);
    ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                     GetDistanceTable(orientation, entries, context));
    if (table == nullptr) {
      std::ranges::copy(entries, outcomes.answers + begin);
      continue;
    }
    LookUpDistances(entries, *table, outcomes.answers + begin);
    if (context.options.extras.next_moves)
      LookUpNextMoves(orientation->symmetry, entries, *table, context,
                      outcomes.next_moves + begin);
    if (context.options.needs_solutions())
      solutions.Add(orientation->symmetry, entries, *table, context,
                    {outcomes.answers + begin, outcomes.solutions + begin});
  }
  solutions.Write();
  return absl::OkStatus();
}

}  // namespace solvemill
