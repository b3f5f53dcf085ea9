// Beam search: a breadth-first search that keeps only the best-scored boards of
// each level. Its solutions are short, but not proven optimal.

#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "solvers/parallel/deadline.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/heuristic.h"

namespace solvemill::puzzle {

// The evaluation of the position after a move.
struct Evaluation {
  int64_t score;  // Lower is better.
  bool is_goal;
  int lower_bound = 0;  // On the moves from there to a goal.
};

// One move from one position.
template <typename Position>
struct Branch {
  Position* position;
  Move move;
  Evaluation evaluation;
};

// The maximum branches per SearchSpace call. Batching overlaps cache misses.
inline constexpr size_t kMaxBranches = 64;

// Defines the positions that a beam searches, and their scores.
template <typename T>
concept SearchSpace =
    requires(const T& space, typename T::Position position, int cell,
             std::span<Branch<typename T::Position>> branches) {
      { space.shape() } -> std::same_as<Shape>;
      { position.blank } -> std::convertible_to<int>;
      { position.tiles[cell] } -> std::convertible_to<int>;
      // Sets each branch's `evaluation`, without modifying its position.
      space.Evaluate(branches);
      // Applies the moves. Each branch has a distinct position, and the score
      // from Evaluate().
      space.Apply(branches);
    };

struct BeamLimits {
  int width = 1;
  // The maximum number of nodes with the blank on the same cell. It prevents
  // the beam from converging on one corner whose tiles are already ordered.
  int width_per_cell = width;
  int max_length = std::numeric_limits<int>::max();

  // If no goal is reached, the best board minimizes its score plus `move_cost`
  // per move. The search ends after `stall_limit` levels without improvement.
  int64_t move_cost = 0;
  int stall_limit = std::numeric_limits<int>::max();

  // Checked within each level, because a wide level is slow.
  parallel::Deadline deadline;
};

struct BeamResult {
  Moves moves;  // To a goal, or else to the best board.
  bool reached_goal = false;
};

// The state of a beam search. Only the positions depend on the SearchSpace.
class Beam {
 public:
  Beam(Shape shape, const BeamLimits& limits);

  template <SearchSpace Space>
  BeamResult Run(const Space& space, const typename Space::Position& start,
                 int64_t score);

 private:
  // The moves from the start. Paths that differ only in `recent_moves` share an
  // entry of `prefixes_`.
  struct Path {
    uint64_t recent_moves;  // Two bits a move, the last lowest.
    int32_t prefix_index;
  };

  struct Node {
    Path path;
    uint64_t hash;
    uint32_t slot;  // An index into `positions`.
    MoveSet moves;  // Legal moves, except the reverse of the last.
  };

  struct Candidate {
    int64_t score;
    uint64_t hash;
    uint32_t parent;
    uint16_t blank;
    Move move;
    bool is_selected = false;
  };

  // A hash is a sum over the tiles, relative to the start position.
  uint64_t UpdateHash(const Node& node, int tile, int from, int to) const {
    return node.hash + tile_keys_[tile] * (cell_keys_[to] - cell_keys_[from]);
  }

  Path GetPath(const Candidate& candidate) const {
    const Path parent_path = frontier_[candidate.parent].path;
    return {parent_path.recent_moves << 2 | candidate.move,
            parent_path.prefix_index};
  }
  Moves DecodeMoves(Path path, int length) const;

  template <SearchSpace Space>
  std::optional<Candidate> Expand(
      const Space& space, std::vector<typename Space::Position>& positions,
      int length);

  // Fills `ranking_` with the candidates, best first.
  void RankCandidates();

  // Keeps the best candidates that are not in `seen_`, preserving their order.
  void SelectCandidates();

  // Counts each node's candidates, and frees the slots of nodes that have none.
  void CountChildren();

  template <SearchSpace Space>
  void Advance(const Space& space,
               std::vector<typename Space::Position>& positions);

  // Moves `recent_moves` to `prefixes_` when it is full.
  void ArchivePaths(int length);

  const Shape shape_;
  const BeamLimits limits_;
  std::vector<MoveSet> legal_moves_;
  std::vector<uint64_t> tile_keys_;
  std::vector<uint64_t> cell_keys_;

  // Fingerprints of recent nodes, to reject duplicates and cycles.
  std::vector<uint32_t> seen_;
  int seen_shift_;

  std::vector<Node> frontier_;
  std::vector<Node> next_frontier_;
  std::vector<Candidate> candidates_;
  std::vector<uint32_t> bucket_offsets_;
  std::vector<uint32_t> ranking_;
  std::vector<int> blank_counts_;  // Selected candidates, by blank cell.
  std::vector<uint8_t> child_counts_;
  std::vector<uint32_t> free_slots_;
  std::deque<Path> prefixes_;
};

template <SearchSpace Space>
BeamResult Beam::Run(const Space& space, const typename Space::Position& start,
                     int64_t score) {
  std::vector<typename Space::Position> positions = {start};
  frontier_ = {{.path = {0, -1}, .moves = legal_moves_[start.blank]}};
  Path best = frontier_.front().path;
  int best_length = 0;
  for (int length = 1; length <= limits_.max_length &&
                       length - best_length <= limits_.stall_limit;
       ++length) {
    if (const std::optional<Candidate> goal = Expand(space, positions, length))
      return {DecodeMoves(GetPath(*goal), length), /*reached_goal=*/true};
    if (limits_.deadline.IsExpired()) break;
    SelectCandidates();
    if (candidates_.empty()) break;
    const Candidate& best_candidate =
        *std::ranges::min_element(candidates_, {}, &Candidate::score);
    if (best_candidate.score + length * limits_.move_cost < score) {
      score = best_candidate.score + length * limits_.move_cost;
      best = GetPath(best_candidate);
      best_length = length;
    }
    Advance(space, positions);
    ArchivePaths(length);
  }
  return {DecodeMoves(best, best_length)};
}

// Fills `candidates_`, and returns the best goal among them, if any.
template <SearchSpace Space>
std::optional<Beam::Candidate> Beam::Expand(
    const Space& space, std::vector<typename Space::Position>& positions,
    int length) {
  std::optional<Candidate> goal;
  candidates_.clear();
  std::array<Branch<typename Space::Position>, kMaxBranches> branches;
  std::array<uint32_t, kMaxBranches> parents;
  for (uint32_t next = 0;
       next < frontier_.size() && !limits_.deadline.IsExpired();) {
    size_t count = 0;
    for (; next < frontier_.size() && count + kMoves.size() <= kMaxBranches;
         ++next) {
      for (const Move move : kMoves) {
        branches[count].position = &positions[frontier_[next].slot];
        branches[count].move = move;
        parents[count] = next;
        count += frontier_[next].moves >> move & 1;
      }
    }
    space.Evaluate(std::span(branches).first(count));
    for (size_t i = 0; i < count; ++i) {
      const auto& [position, move, evaluation] = branches[i];
      if (evaluation.lower_bound > limits_.max_length - length) continue;
      const int cell = position->blank + shape_.GetOffset(move);
      candidates_.push_back(
          {evaluation.score,
           UpdateHash(frontier_[parents[i]], position->tiles[cell], cell,
                      position->blank),
           parents[i], static_cast<uint16_t>(cell), move});
      if (evaluation.is_goal && (!goal || evaluation.score < goal->score))
        goal = candidates_.back();
    }
  }
  return goal;
}

// A node's last child reuses its position, so most children need no copy.
template <SearchSpace Space>
void Beam::Advance(const Space& space,
                   std::vector<typename Space::Position>& positions) {
  CountChildren();
  for (; positions.size() < candidates_.size(); positions.emplace_back())
    free_slots_.push_back(positions.size());
  next_frontier_.clear();
  std::array<Branch<typename Space::Position>, kMaxBranches> branches;
  size_t count = 0;
  for (const Candidate& candidate : candidates_) {
    uint32_t slot = frontier_[candidate.parent].slot;
    if (--child_counts_[candidate.parent] > 0) {
      positions[free_slots_.back()] = positions[slot];
      slot = free_slots_.back();
      free_slots_.pop_back();
    }
    const MoveSet moves =
        legal_moves_[candidate.blank] & ~(1 << ReverseMove(candidate.move));
    next_frontier_.push_back({GetPath(candidate), candidate.hash, slot, moves});
    branches[count++] = {&positions[slot], candidate.move, {candidate.score}};
    if (count < kMaxBranches && &candidate != &candidates_.back()) continue;
    space.Apply(std::span(branches).first(std::exchange(count, 0)));
    if (limits_.deadline.IsExpired()) break;
  }
  std::swap(frontier_, next_frontier_);
}

// Searches for a solution of at most `max_length` moves, with a beam of `width`
// nodes scored by `heuristic`. `board` must be solvable and not solved.
std::optional<Moves> RunPatternBeam(const PatternHeuristic& heuristic,
                                    const Board& board, int width,
                                    int max_length,
                                    const parallel::Deadline& deadline);

}  // namespace solvemill::puzzle
