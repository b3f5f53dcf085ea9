// The tree is split into subtrees, which are the parallel tasks. Each iteration
// starts with the subtrees that were deepest in the previous one, which most
// likely contain a solution; that skips most of the last and largest iteration.
// The result always equals that of a sequential search in that order.

#include "solvers/puzzle/search/search.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <mutex>
#include <tuple>
#include <utility>

#include "solvers/parallel/thread_group.h"

namespace solvemill::puzzle {
namespace {

using Clock = parallel::Deadline::Clock;
using Lock = std::unique_lock<std::mutex>;

// A subtree is split if it had over 1 / kTargetSubtreeCount of an iteration's
// nodes and over kMinSplitNodes. Below that, replaying the path to its root
// costs more than reordering saves.
constexpr uint64_t kTargetSubtreeCount = 4000;
constexpr uint64_t kMinSplitNodes = 200;

// An iteration runs on one thread, with no initial progress report, if the
// previous one had fewer nodes than this.
constexpr uint64_t kMinLargeNodes = 5000;

// A thread publishes its progress after this many nodes (a few milliseconds),
// so that any subtree can be stopped and checkpointed.
constexpr uint64_t kTimeSliceNodes = 8192;

constexpr double kSecondsBetweenReports = 0.1;

// The time constant of TimeEstimator's exponential decay.
constexpr double kDecaySeconds = 2;

// Smaller samples predict neither the next iteration's size nor the speed.
constexpr uint64_t kMinNodes = 10'000;
constexpr double kMinSeconds = 0.01;

// Assumes that all subtrees grow by the same factor. It starts as the previous
// iteration's growth, and converges to that of the finished subtrees.
double EstimateNodesLeft(const SearchState& state) {
  double finished_previous = 0;
  double finished_current = 0;
  double pending_previous = 0;
  double pending_current = 0;
  for (const Subtree& subtree : state.subtrees) {
    const bool is_done = subtree.visit.is_done;
    (is_done ? finished_previous : pending_previous) += subtree.size;
    (is_done ? finished_current : pending_current) += subtree.visit.expanded;
  }
  const double last = state.iterations.rbegin()[0];
  const double before_last = state.iterations.rbegin()[1];
  const double growth =
      (finished_current + last) / (finished_previous + before_last);
  return std::max(0.0, growth * pending_previous - pending_current);
}

// Splits the `subtrees` that had more than `max_size` nodes in the iteration
// with `threshold`.
void SplitSubtrees(const Board& board, const SearchTree& tree, int threshold,
                   uint64_t max_size, std::vector<Subtree>& subtrees) {
  const Shape shape = board.goal.shape;
  std::vector<Subtree> queue = std::exchange(subtrees, {});
  for (size_t i = 0; i < queue.size(); ++i) {
    Subtree parent = std::move(queue[i]);
    if (parent.size <= max_size ||
        parent.max_depth <= std::ssize(parent.path)) {
      subtrees.push_back(std::move(parent));
      continue;
    }
    int blank = board.FindBlank();
    for (const Move move : parent.path) blank += shape.GetOffset(move);
    const size_t first_explored = queue.size();
    for (const Move move : kMoves) {
      if (!shape.CanMove(blank, move) ||
          (!parent.path.empty() && move == ReverseMove(parent.path.back())))
        continue;
      Subtree child = {parent.path};
      child.path.push_back(move);
      child.cost = tree.GetCost(child.path);
      if (child.cost != SearchTree::kInfiniteCost)
        (child.cost <= threshold ? queue : subtrees)
            .push_back(std::move(child));
    }
    const std::span explored_children =
        std::span(queue).subspan(first_explored);
    for (Subtree& child : explored_children) {
      child.size = parent.size / explored_children.size();
      child.max_depth = parent.max_depth;
    }
  }
}

class IterativeDeepening {
 public:
  IterativeDeepening(const Board& board, const SearchTree& tree,
                     const SearchLimits& limits, SearchState& state)
      : board_(board), tree_(tree), limits_(limits), state_(state) {}

  // Iterations already in `state_` are counted but not repeated.
  SearchResult Run() {
    SearchResult result = {.lower_bound = tree_.GetCost({})};
    // Every solution has the parity of every cost.
    for (size_t i = 0; result.lower_bound <= limits_.max_length;
         ++i, result.lower_bound += 2) {
      const uint64_t nodes_left = limits_.max_nodes - result.expanded;
      if (i == state_.iterations.size())
        RunIteration(result.lower_bound, nodes_left);
      if (i == state_.iterations.size() || state_.iterations[i] > nodes_left) {
        result.expanded = std::min(state_.CountNodes(), limits_.max_nodes);
        break;
      }
      result.expanded += state_.iterations[i];
      if (state_.solution && i + 1 == state_.iterations.size()) {
        result.moves = state_.solution;
        break;
      }
    }
    state_.seconds += parallel::GetSecondsSince(reported_at_);
    return result;
  }

 private:
  // One pass over the subtrees whose cost is within `threshold`.
  struct Iteration {
    int threshold;
    uint64_t max_nodes;
    size_t task_limit;  // Later subtrees cannot change the result.
    size_t next_task = 0;
    uint64_t node_count = 0;  // In the subtrees that workers have finished.
  };

  uint64_t last_size() const {
    return state_.iterations.empty() ? 0 : state_.iterations.back();
  }

  // Appends to `state_.iterations`, unless a limit is reached first.
  void RunIteration(int threshold, uint64_t max_nodes) {
    if (!std::exchange(state_.is_in_iteration, true))
      PrepareSubtrees(threshold);
    Iteration iteration = {threshold, max_nodes};
    for (const Subtree& subtree : state_.subtrees)
      iteration.task_limit += subtree.cost <= threshold;
    const bool is_large = last_size() >= kMinLargeNodes;
    if (Lock lock(mutex_); is_large && limits_.on_progress)
      ReportProgress(threshold, lock);
    parallel::ForEach(is_large ? parallel::GetThreadCount() : 1, {},
                      [&](int64_t) { RunWorker(iteration); })
        .IgnoreError();
    FinishIterationIfDone(threshold);
  }

  void PrepareSubtrees(int threshold) {
    if (state_.iterations.empty()) state_.subtrees = {{.cost = threshold}};
    const uint64_t max_size =
        std::max(last_size() / kTargetSubtreeCount, kMinSplitNodes);
    if (last_size() > max_size)
      SplitSubtrees(board_, tree_, threshold - 2, max_size, state_.subtrees);
    std::ranges::stable_sort(
        state_.subtrees, std::greater(), [&](const Subtree& subtree) {
          return std::tuple(subtree.cost <= threshold, subtree.max_depth,
                            subtree.size);
        });
  }

  void RunWorker(Iteration& iteration) {
    Lock lock(mutex_);
    while (iteration.next_task < iteration.task_limit) {
      const size_t task = iteration.next_task++;
      Subtree& subtree = state_.subtrees[task];
      // `node_count` has only earlier subtrees, so this limit is never too low.
      const uint64_t max_nodes = iteration.max_nodes - iteration.node_count;
      while (!subtree.visit.is_done && subtree.visit.expanded <= max_nodes) {
        if (task >= iteration.task_limit || limits_.deadline.IsExpired())
          return;
        RunTimeSlice(subtree, iteration.threshold, max_nodes, lock);
        if (IsReportDue()) ReportProgress(iteration.threshold, lock);
      }
      iteration.node_count += subtree.visit.expanded;
      if (iteration.node_count > iteration.max_nodes)
        iteration.task_limit =
            std::min(iteration.task_limit, iteration.next_task);
      if (subtree.visit.solution)
        iteration.task_limit = std::min(iteration.task_limit, task + 1);
    }
  }

  // Explores a copy of the visit, so that `state_` is consistent whenever
  // `mutex_` is unlocked.
  void RunTimeSlice(Subtree& subtree, int threshold, uint64_t max_nodes,
                    Lock& lock) {
    lock.unlock();
    SearchTree::Visit visit = subtree.visit;
    tree_.Explore(subtree.path, threshold,
                  std::min(max_nodes, visit.expanded + kTimeSliceNodes), visit);
    lock.lock();
    unreported_nodes_ += visit.expanded - subtree.visit.expanded;
    subtree.visit = std::move(visit);
  }

  void FinishIterationIfDone(int threshold) {
    uint64_t nodes = 0;
    for (const Subtree& subtree : state_.subtrees) {
      if (subtree.cost > threshold || state_.solution) break;
      if (!subtree.visit.is_done) return;
      nodes += subtree.visit.expanded;
      state_.solution = subtree.visit.solution;
    }
    state_.iterations.push_back(nodes);
    state_.is_in_iteration = false;
    if (state_.solution) state_.subtrees.clear();
    for (Subtree& subtree : state_.subtrees) {
      subtree.size = subtree.visit.expanded;
      subtree.max_depth = subtree.visit.max_depth;
      subtree.visit = {};
    }
  }

  bool IsReportDue() const {
    return limits_.on_progress && !is_reporting_ &&
           parallel::GetSecondsSince(reported_at_) >= kSecondsBetweenReports;
  }

  void ReportProgress(int threshold, Lock& lock) {
    const double seconds =
        parallel::GetSecondsSince(std::exchange(reported_at_, Clock::now()));
    state_.seconds += seconds;
    time_estimator_.AddWork(std::exchange(unreported_nodes_, 0), seconds);
    const SearchProgress progress = {
        threshold, state_.CountNodes(),
        time_estimator_.EstimateSecondsLeft(state_)};
    is_reporting_ = true;
    lock.unlock();
    limits_.on_progress(progress, [this] {
      const Lock state_lock(mutex_);
      return state_;
    });
    lock.lock();
    is_reporting_ = false;
  }

  const Board& board_;
  const SearchTree& tree_;
  const SearchLimits& limits_;

  // Guards the workers' Iteration and the members below.
  std::mutex mutex_;
  SearchState& state_;
  TimeEstimator time_estimator_;
  Clock::time_point reported_at_ = Clock::now();
  uint64_t unreported_nodes_ = 0;
  bool is_reporting_ = false;
};

}  // namespace

void TimeEstimator::AddWork(uint64_t nodes, double seconds) {
  const double decay = std::exp(-seconds / kDecaySeconds);
  nodes_ = decay * nodes_ + nodes;
  seconds_ = decay * seconds_ + seconds;
}

std::optional<double> TimeEstimator::EstimateSecondsLeft(
    const SearchState& state) const {
  if (state.iterations.size() < 2 || state.iterations.back() < kMinNodes ||
      nodes_ < kMinNodes || seconds_ < kMinSeconds)
    return std::nullopt;
  return EstimateNodesLeft(state) * seconds_ / nodes_;
}

SearchResult Search(const Board& board, const SearchTree& tree,
                    const SearchLimits& limits, SearchState& state) {
  assert(board.IsSolvable());
  return IterativeDeepening(board, tree, limits, state).Run();
}

}  // namespace solvemill::puzzle
