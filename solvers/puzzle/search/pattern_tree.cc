// Memory latency would dominate a recursive depth-first search. This one pops a
// batch of nodes from an explicit stack and processes their children in short
// loops, so that cache misses overlap.

#include "solvers/puzzle/search/pattern_tree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstring>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "hwy/highway.h"

namespace solvemill::puzzle {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A larger batch overlaps more misses, but wastes more of the last iteration.
constexpr size_t kBatchSize = 16;
constexpr size_t kMaxChildren = kBatchSize * kMoves.size();

// The maximum sequence length for move pruning. Each additional move saves a
// few percent of the nodes, and more than doubles the construction time.
int GetPruningDepth(Shape shape) { return shape.cell_count() <= 16 ? 11 : 14; }

// A node stores only the first moves below the subtree's root.
constexpr int kMaxStoredMoves = 32;

struct alignas(64) Node {
  uint64_t moves;  // Two bits each, the first lowest.
  MovePruner::State state;
  uint16_t depth;  // Below the subtree's root.
  // A bit for each partition whose heuristic is at the threshold.
  uint16_t tight_mask;
  PatternHeuristic::Position position;
};

// Returns a bit for each partition whose heuristic exceeds `limit`.
uint32_t FindPartitionsAbove(const PatternHeuristic::Position& position,
                             int limit) {
  static_assert(kMaxPartitions == 16);
  const hn::Full128<uint8_t> tag;
  const auto min_value = hn::Set(tag, std::min(limit + 1, 255));
  const auto heuristics = hn::LoadU(tag, position.heuristics.data());
  return hn::BitsFromMask(tag,
                          hn::Eq(hn::Max(heuristics, min_value), heuristics));
}

class Explorer {
 public:
  // Searches to a depth of `moves_left` below `root`. Resumes from
  // `continuation` unless it is empty.
  Explorer(const SearchTables& tables, const Node& root, int moves_left,
           std::string_view continuation)
      : heuristic_(tables.heuristic),
        pruner_(tables.pruner),
        moves_left_(moves_left) {
    assert(continuation.size() % node_bytes_ == 0);
    if (continuation.empty()) Push(&(*AllocateNode() = root));
    for (; !continuation.empty(); continuation.remove_prefix(node_bytes_))
      std::memcpy(stack_.emplace_back(AllocateNode()), continuation.data(),
                  node_bytes_);
  }

  // Copies raw nodes, since a node deeper than kMaxStoredMoves cannot be
  // rebuilt from its path.
  std::string SerializeStack() const {
    std::string continuation;
    continuation.reserve(stack_.size() * node_bytes_);
    for (const Node* node : stack_)
      continuation.append(reinterpret_cast<const char*>(node), node_bytes_);
    return continuation;
  }

  // Returns the goal's node, or null. `max_depth` counts from the root.
  const Node* Run(uint64_t max_nodes, uint64_t& expanded, int& max_depth) {
    while (!stack_.empty() && expanded <= max_nodes) {
      const size_t count = std::min(kBatchSize, stack_.size());
      const std::span<Node* const> parents = std::span(stack_).last(count);
      expanded += count;
      const std::span<const Child> children = MakeMoves(SelectMoves(parents));
      free_list_.insert(free_list_.end(), parents.begin(), parents.end());
      stack_.resize(stack_.size() - count);
      if (const Node* goal = PushChildren(children, max_depth)) return goal;
    }
    return nullptr;
  }

 private:
  struct Child {
    Node* node;  // The parent, until MakeMoves() replaces it.
    MovePruner::State state;
    Move move;
  };

  // Returns the moves that may stay within the threshold. One lookup, in a
  // partition of the parent's `tight_mask`, rejects most other moves.
  std::span<Child> SelectMoves(std::span<Node* const> parents) {
    size_t count = 0;
    for (Node* const parent : parents) {
      const std::array<MovePruner::State, 4>& next =
          pruner_.GetTransitions(parent->state);
#pragma GCC unroll 4
      for (const Move move : kMoves) {
        children_[count].node = parent;
        children_[count].state = next[move];
        children_[count].move = move;
        count += next[move] != MovePruner::kPruned;
      }
    }
    const std::span<Child> children = std::span(children_).first(count);
    for (size_t i = 0; i < children.size(); ++i) {
      const Node& parent = *children[i].node;
      heuristic_.StartLookup(
          parent.position, children[i].move,
          std::countr_zero(parent.tight_mask) % kMaxPartitions, lookups_[i]);
    }
    for (size_t i = 0; i < children.size(); ++i) lookups_[i].Continue();
    count = 0;
    for (size_t i = 0; i < children.size(); ++i) {
      const bool has_slack = children[i].node->tight_mask == 0;
      children[count] = children[i];
      count += has_slack | !lookups_[i].IsIncrease();
    }
    return children.first(count);
  }

  std::span<const Child> MakeMoves(std::span<Child> children) {
    for (Child& child : children) {
      const Node& parent = *std::exchange(child.node, AllocateNode());
      Node& node = *child.node;
      node.moves = parent.moves;
      if (parent.depth < kMaxStoredMoves)
        node.moves |= uint64_t{child.move} << 2 * parent.depth;
      node.state = child.state;
      node.depth = parent.depth + 1;
      __builtin_prefetch(&pruner_.GetTransitions(node.state));
      heuristic_.Copy(parent.position, node.position);
      move_batch_.Add(node.position, child.move);
    }
    move_batch_.Finish();
    return children;
  }

  // Pushes the `children` that are within the threshold. Returns early with the
  // goal node if there is one, and otherwise returns null.
  const Node* PushChildren(std::span<const Child> children, int& max_depth) {
    for (const Child& child : children) {
      Node* const node = child.node;
      if (FindPartitionsAbove(node->position, moves_left_ - node->depth) != 0) {
        free_list_.push_back(node);
        continue;
      }
      if (node->depth == moves_left_) return node;
      max_depth = std::max<int>(max_depth, node->depth);
      Push(node);
    }
    return nullptr;
  }

  void Push(Node* node) {
    node->tight_mask =
        FindPartitionsAbove(node->position, moves_left_ - node->depth - 1);
    stack_.push_back(node);
  }

  Node* AllocateNode() {
    if (free_list_.empty()) AddBlock();
    Node* const node = free_list_.back();
    free_list_.pop_back();
    return node;
  }

  [[gnu::noinline]] void AddBlock() {
    blocks_.push_back(std::make_unique_for_overwrite<Node[]>(kMaxChildren));
    for (size_t i = 0; i < kMaxChildren; ++i)
      free_list_.push_back(&blocks_.back()[i]);
  }

  const PatternHeuristic& heuristic_;
  const MovePruner& pruner_;
  const int moves_left_;
  const size_t node_bytes_ =
      offsetof(Node, position) + heuristic_.position_bytes();
  std::vector<std::unique_ptr<Node[]>> blocks_;
  std::vector<Node*> free_list_;
  std::vector<Node*> stack_;
  std::array<Child, kMaxChildren + 1> children_;
  std::array<Lookup, kMaxChildren> lookups_;
  MoveBatch<kMaxChildren> move_batch_{heuristic_};
};

}  // namespace

SearchTables::SearchTables(TableId id, std::vector<Pattern> patterns,
                           std::span<const uint8_t> table,
                           const std::stop_token& stop)
    : is_large(id.large),
      heuristic(id, std::move(patterns), table),
      pruner(id.goal.shape, GetPruningDepth(id.goal.shape), stop) {}

PatternTree::PatternTree(const SearchTables& tables, const Board& board)
    : tables_(tables), root_(tables.heuristic.MakePosition(board)) {}

int PatternTree::GetCost(std::span<const Move> path) const {
  PatternHeuristic::Position position = root_;
  MovePruner::State state = MovePruner::GetStartState(root_.blank);
  int cost = position.GetHeuristic();
  for (int depth = 1; const Move move : path) {
    state = tables_.pruner.GetTransitions(state)[move];
    if (state == MovePruner::kPruned) return kInfiniteCost;
    ApplyMove(tables_.heuristic, position, move);
    cost = std::max(cost, depth++ + position.GetHeuristic());
  }
  return cost;
}

void PatternTree::Explore(std::span<const Move> path, int threshold,
                          uint64_t max_nodes, Visit& visit) const {
  assert(GetCost(path) <= threshold && !visit.is_done);
  Moves moves(path.begin(), path.end());
  if (std::ssize(path) == threshold) {
    visit = {.is_done = true, .solution = moves};
    return;
  }
  Node root = {.state = MovePruner::GetStartState(root_.blank),
               .position = root_};
  for (const Move move : path) {
    root.state = tables_.pruner.GetTransitions(root.state)[move];
    ApplyMove(tables_.heuristic, root.position, move);
  }
  Explorer explorer(tables_, root, threshold - std::ssize(path),
                    visit.continuation);
  int max_depth = 0;
  const Node* const goal = explorer.Run(max_nodes, visit.expanded, max_depth);
  visit.max_depth =
      std::max<int>(visit.max_depth, max_depth + std::ssize(path));
  visit.continuation = goal == nullptr ? explorer.SerializeStack() : "";
  visit.is_done = visit.continuation.empty();
  if (goal == nullptr) return;

  for (int i = 0; i < std::min<int>(goal->depth, kMaxStoredMoves); ++i)
    moves.push_back(static_cast<Move>(goal->moves >> 2 * i & 3));
  // Search again for the moves beyond kMaxStoredMoves. That subtree is small.
  Visit suffix_visit;
  Explore(moves, threshold, std::numeric_limits<uint64_t>::max(), suffix_visit);
  visit.solution = std::move(suffix_visit.solution);
}

}  // namespace solvemill::puzzle
