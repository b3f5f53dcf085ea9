#include "solvers/puzzle/solver.h"

#include <algorithm>
#include <cassert>
#include <chrono>
#include <cstddef>
#include <limits>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "solvers/parallel/deadline.h"
#include "solvers/parallel/thread_group.h"
#include "solvers/puzzle/bounds/beam.h"
#include "solvers/puzzle/bounds/descent.h"
#include "solvers/puzzle/search/manhattan_tree.h"

namespace solvemill::puzzle {
namespace {

using Clock = parallel::Deadline::Clock;

// Also the minimum duration of work that is checkpointed.
constexpr double kSecondsBetweenCheckpoints = 1;

// Most searches end within this many nodes, and so never load a checkpoint.
constexpr uint64_t kNodesBeforeLoading = 100'000;

// The node limit of a search at `effort`, and the approximate size of a beam
// search.
uint64_t GetEffortNodeLimit(int effort) {
  uint64_t nodes = 37'000;
  for (int step = kMinEffort; step < effort; ++step) nodes *= 3;
  return nodes;
}

// The limit is higher for shapes whose tables take longer to build.
uint64_t GetBriefNodeLimit(Shape shape) {
  return shape.cell_count() <= 16 ? 2'000 : 50'000;
}

int ComputeBeamWidth(const Board& board, int effort) {
  // This bounds the memory, at about 200 MB.
  constexpr uint64_t kMaxWidth = 500'000;
  // A long solution gets more nodes, as a narrow beam would stall.
  constexpr int kMaxExpectedMoves = 30'000;
  const int expected_moves =
      std::clamp(3 * board.GetManhattanDistance() / 2,
                 2 * board.goal.shape.cell_count(), kMaxExpectedMoves);
  // A node with pattern databases takes three times as long.
  const uint64_t nodes =
      GetEffortNodeLimit(effort) / (HasTable(board.goal.shape) ? 3 : 1);
  return std::clamp<uint64_t>(nodes / expected_moves, 1, kMaxWidth);
}

// Each beam node stores a board, candidates and a path.
size_t EstimateBeamBytes(const Board& board, int effort) {
  return ComputeBeamWidth(board, effort) * (400 + 2 * board.tiles.size()) +
         GetEffortNodeLimit(effort) / 2;
}

bool IsConclusive(const SearchResult& result, int max_length) {
  return result.moves || result.lower_bound > max_length;
}

class Solver {
 public:
  explicit Solver(const Request& request)
      : request_(request), deadline_(request.stop, request.timeout) {}

  absl::StatusOr<SolverResult> Run(const Board& board) {
    SolverResult result;
    if (request_.solution) {
      result = {request_.solution, static_cast<int>(request_.solution->size())};
    } else if (request_.effort) {
      FindBounds(board, result);
    } else {
      SearchState state;
      MergeResult(
          SearchWithin(board, request_.max_length, GetNodeBudget(board), state),
          result);
    }
    if (request_.next_moves && result.is_optimal())
      result.next_moves = FindNextMoves(board, result);
    if (request_.stop.stop_requested()) return absl::CancelledError();
    if (!tables_.ok()) return tables_.status();
    result.seconds = GetElapsedSeconds();
    return result;
  }

 private:
  static void MergeResult(SearchResult search_result, SolverResult& result) {
    if (search_result.moves) result.moves = std::move(search_result.moves);
    result.lower_bound = search_result.lower_bound;
    result.nodes = search_result.expanded;
  }

  bool ShouldStop() const { return !tables_.ok() || deadline_.IsExpired(); }

  double GetElapsedSeconds() const { return parallel::GetSecondsSince(start_); }

  uint64_t GetNodeBudget(const Board& board) const {
    constexpr uint64_t kNoLimit = std::numeric_limits<uint64_t>::max();
    if (request_.effort)
      return std::min(GetEffortNodeLimit(*request_.effort),
                      request_.max_nodes.value_or(kNoLimit));
    return request_.max_nodes.value_or(
        HasTable(board.goal.shape) ? kNoLimit : kDefaultManhattanNodes);
  }

  SearchResult SearchWithin(const Board& board, int max_length,
                            uint64_t max_nodes, SearchState& state) {
    const Shape shape = board.goal.shape;
    if (!HasTable(shape))
      return SearchAndSave(board, ManhattanTree(board), {max_nodes, max_length},
                           state);

    if (!request_.skip_brief_search && state.subtrees.empty()) {
      SearchResult brief_result = Search(
          board, ManhattanTree(board), {GetBriefNodeLimit(shape), max_length});
      if (brief_result.expanded <= GetNodeBudget(board) &&
          IsConclusive(brief_result, max_length))
        return brief_result;
    }
    if (tables_.ok() && *tables_ == nullptr) WaitForTables();
    if (!tables_.ok()) return {};
    return SearchAndSave(board, PatternTree(**tables_, board),
                         {max_nodes, max_length}, state);
  }

  void WaitForTables() {
    const Clock::time_point start_time = Clock::now();
    tables_ = request_.tables();
    const Clock::duration wait_time = Clock::now() - start_time;
    deadline_.Extend(wait_time);
    start_ += wait_time;
  }

  SearchResult SearchAndSave(const Board& board, const SearchTree& tree,
                             SearchLimits limits, SearchState& state) {
    limits.deadline = deadline_;
    const Checkpoints* const checkpoints = request_.checkpoints;
    if (checkpoints != nullptr && limits.max_nodes > kNodesBeforeLoading &&
        state.CountNodes() <= kNodesBeforeLoading) {
      SearchResult initial_result =
          Search(board, tree,
                 {kNodesBeforeLoading, limits.max_length, deadline_}, state);
      if (IsConclusive(initial_result, limits.max_length))
        return initial_result;
      LoadCheckpoint(board, GetMethodName("search"), state);
    }
    double saved_at = GetElapsedSeconds();
    limits.on_progress = [&](SearchProgress progress,
                             SearchLimits::CopyState copy_state) {
      progress.expanded += previous_nodes_;
      if (request_.on_progress) request_.on_progress(progress);
      if (checkpoints != nullptr &&
          GetElapsedSeconds() >= saved_at + kSecondsBetweenCheckpoints) {
        saved_at = GetElapsedSeconds();
        checkpoints->Save(board, GetMethodName("search"), copy_state());
      }
    };
    SearchResult result = Search(board, tree, limits, state);
    if (checkpoints != nullptr &&
        GetElapsedSeconds() >= kSecondsBetweenCheckpoints)
      checkpoints->Save(board, GetMethodName("search"), state);
    return result;
  }

  std::string GetMethodName(std::string_view kind) const {
    return absl::StrCat(kind, *tables_ == nullptr    ? " without tables"
                              : (*tables_)->is_large ? " with large tables"
                                                     : " with tables");
  }

  bool LoadCheckpoint(const Board& board, std::string_view method,
                      SearchState& state) {
    std::optional<SearchState> saved_state =
        request_.checkpoints != nullptr
            ? request_.checkpoints->Load(board, method)
            : std::nullopt;
    if (!saved_state) return false;
    // With a lower node budget, count only that fraction of the saved time.
    const double fraction =
        std::min(1.0, static_cast<double>(GetNodeBudget(board)) /
                          std::max<uint64_t>(saved_state->CountNodes(), 1));
    start_ -= std::chrono::round<Clock::duration>(
        std::chrono::duration<double>(fraction * saved_state->seconds));
    state = *std::move(saved_state);
    return true;
  }

  // Each effort level repeats the beams of the lower levels and keeps the best
  // solution, so that a higher effort never gives a longer one. That adds 50%
  // to the time. With a timeout, the search budget also rises level by level,
  // so that a solution exists when it expires; the final result is the same.
  void FindBounds(const Board& board, SolverResult& result) {
    SearchState state;
    for (int effort = kMinEffort; effort <= *request_.effort; ++effort) {
      if (effort == kMinEffort || deadline_.is_timed()) {
        const uint64_t budget =
            deadline_.is_timed()
                ? std::min(GetNodeBudget(board), GetEffortNodeLimit(effort))
                : GetNodeBudget(board);
        SearchResult search_result =
            SearchWithin(board, request_.max_length, budget, state);
        const bool is_solved = search_result.moves.has_value();
        MergeResult(std::move(search_result), result);
        if (is_solved) return;
      }
      if (ShouldStop()) return;
      if (!result.is_optimal()) RunOrLoadBeams(board, effort, result.moves);
    }
  }

  void RunOrLoadBeams(const Board& board, int effort,
                      std::optional<Moves>& best) {
    const std::string method =
        GetMethodName(absl::StrCat("beams of effort ", effort));
    if (SearchState saved_state; LoadCheckpoint(board, method, saved_state)) {
      best = std::move(saved_state.solution);
      return;
    }
    const Clock::time_point start_time = Clock::now();
    RunBeams(board, effort, best);
    const double seconds = parallel::GetSecondsSince(start_time);
    if (request_.checkpoints != nullptr && !ShouldStop() &&
        seconds >= kSecondsBetweenCheckpoints)
      request_.checkpoints->Save(board, method,
                                 {.solution = best, .seconds = seconds});
  }

  void RunBeams(const Board& board, int effort,
                std::optional<Moves>& best) const {
    const auto memory =
        parallel::ReserveMemory(EstimateBeamBytes(board, effort), deadline_);
    if (ShouldStop()) return;
    const int width = ComputeBeamWidth(board, effort);
    const auto update_best = [&](std::optional<Moves> moves) {
      if (moves && (!best || moves->size() < best->size()))
        best = std::move(moves);
    };
    if (!best || *tables_ == nullptr)
      update_best(RunDescent(board, width, deadline_));
    if (best && *tables_ != nullptr)
      update_best(RunPatternBeam((*tables_)->heuristic, board, width,
                                 std::ssize(*best) - 2, deadline_));
  }

  // A neighbor's distance is either one less or one more than that of `board`.
  std::optional<MoveSet> FindNextMoves(const Board& board,
                                       const SolverResult& result) {
    const Moves& solution = *result.moves;
    if (solution.empty()) return 0;
    const int remaining_length = std::ssize(solution) - 1;
    MoveSet moves = 1 << solution.front();
    previous_nodes_ = result.nodes;
    for (const Move move : kMoves) {
      if (move == solution.front() ||
          (request_.suboptimal_moves >> move & 1) != 0 ||
          !board.goal.shape.CanMove(board.FindBlank(), move))
        continue;
      SearchState state;
      const SearchResult search_result = SearchWithin(
          board.ApplyMove(move), remaining_length, GetNodeBudget(board), state);
      if (!IsConclusive(search_result, remaining_length)) return std::nullopt;
      moves |= search_result.moves.has_value() << move;
      previous_nodes_ += search_result.expanded;
    }
    return moves;
  }

  const Request& request_;

  // Shifted to exclude the wait for tables and include checkpointed time.
  Clock::time_point start_ = Clock::now();
  parallel::Deadline deadline_;

  // Expanded by earlier searches for this board.
  uint64_t previous_nodes_ = 0;

  // Null until they are needed.
  absl::StatusOr<const SearchTables*> tables_ = nullptr;
};

}  // namespace

absl::StatusOr<SolverResult> Solve(const Board& board, const Request& request) {
  assert(!HasDistanceTable(board.goal.shape) && board.IsSolvable());
  assert(!request.effort ||
         (*request.effort >= kMinEffort && *request.effort <= kMaxEffort));
  return Solver(request).Run(board);
}

}  // namespace solvemill::puzzle
