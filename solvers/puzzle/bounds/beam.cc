#include "solvers/puzzle/bounds/beam.h"

#include <bit>
#include <cassert>
#include <numeric>
#include <random>
#include <ranges>

namespace solvemill::puzzle {
namespace {

constexpr int kMaxRecentMoves = 32;

class PatternSearchSpace {
 public:
  using Position = PatternHeuristic::Position;

  explicit PatternSearchSpace(const PatternHeuristic& heuristic)
      : heuristic_(heuristic) {}

  Shape shape() const { return heuristic_.shape(); }

  void Evaluate(std::span<Branch<Position>> branches) const {
    std::array<Position, kMaxBranches> successors;
    MoveBatch<kMaxBranches> batch(heuristic_);
    for (size_t i = 0; i < branches.size(); ++i) {
      heuristic_.Copy(*branches[i].position, successors[i]);
      batch.Add(successors[i], branches[i].move);
    }
    batch.Finish();
    for (size_t i = 0; i < branches.size(); ++i)
      branches[i].evaluation = EvaluatePosition(successors[i]);
  }

  void Apply(std::span<const Branch<Position>> branches) const {
    MoveBatch<kMaxBranches> batch(heuristic_);
    for (const Branch<Position>& branch : branches)
      batch.Add(*branch.position, branch.move);
    batch.Finish();
  }

 private:
  // The maximum over the partitions is the best bound; their sum breaks ties.
  static Evaluation EvaluatePosition(const Position& position) {
    const int heuristic = position.GetHeuristic();
    const int sum = std::accumulate(position.heuristics.begin(),
                                    position.heuristics.end(), 0);
    return {.score = sum + 4 * heuristic,
            .is_goal = heuristic == 0,
            .lower_bound = heuristic};
  }

  const PatternHeuristic& heuristic_;
};

}  // namespace

Beam::Beam(Shape shape, const BeamLimits& limits)
    : shape_(shape),
      limits_(limits),
      legal_moves_(shape.cell_count()),
      blank_counts_(shape.cell_count()) {
  std::mt19937_64 random;
  for (int cell = 0; cell < shape.cell_count(); ++cell) {
    for (const Move move : kMoves)
      legal_moves_[cell] |= shape.CanMove(cell, move) << move;
    tile_keys_.push_back(random() | 1);
    cell_keys_.push_back(random());
  }
  const int bits = std::max<int>(12, std::bit_width(16U * limits.width));
  seen_.resize(size_t{1} << bits);
  seen_shift_ = 64 - bits;
}

Moves Beam::DecodeMoves(Path path, int length) const {
  Moves moves(length);
  for (int i = length - 1; i >= 0; --i) {
    moves[i] = static_cast<Move>(path.recent_moves & 3);
    path.recent_moves >>= 2;
    if (i % kMaxRecentMoves == 0 && i > 0) path = prefixes_[path.prefix_index];
  }
  return moves;
}

// A counting sort on the scores' high bits is several times as fast as a
// comparison sort, and accurate enough.
void Beam::RankCandidates() {
  const auto [min_score, max_score] = std::ranges::minmax(
      candidates_ | std::views::transform(&Candidate::score));
  const int bucket_bits =
      std::clamp<int>(std::bit_width(candidates_.size()) + 1, 6, 14);
  const int shift = std::max<int>(
      0, std::bit_width<uint64_t>(max_score - min_score) - bucket_bits);
  bucket_offsets_.assign(((max_score - min_score) >> shift) + 2, 0);
  for (const Candidate& candidate : candidates_)
    ++bucket_offsets_[((candidate.score - min_score) >> shift) + 1];
  std::partial_sum(bucket_offsets_.begin(), bucket_offsets_.end(),
                   bucket_offsets_.begin());
  ranking_.resize(candidates_.size());
  for (uint32_t i = 0; i < candidates_.size(); ++i)
    ranking_[bucket_offsets_[(candidates_[i].score - min_score) >> shift]++] =
        i;
}

void Beam::SelectCandidates() {
  if (candidates_.empty()) return;
  RankCandidates();
  int capacity = limits_.width;
  for (const uint32_t i : ranking_) {
    Candidate& candidate = candidates_[i];
    uint32_t& seen = seen_[candidate.hash >> seen_shift_];
    const uint32_t fingerprint = static_cast<uint32_t>(candidate.hash >> 8) | 1;
    int& blank_count = blank_counts_[candidate.blank];
    candidate.is_selected =
        (seen != fingerprint) & (blank_count < limits_.width_per_cell);
    seen = candidate.is_selected ? fingerprint : seen;
    blank_count += candidate.is_selected;
    capacity -= candidate.is_selected;
    if (capacity == 0) break;
  }
  size_t count = 0;
  for (const Candidate& candidate : candidates_) {
    blank_counts_[candidate.blank] = 0;
    const bool is_selected = candidate.is_selected;
    candidates_[count] = candidate;
    count += is_selected;
  }
  candidates_.resize(count);
}

void Beam::CountChildren() {
  child_counts_.assign(frontier_.size(), 0);
  for (const Candidate& candidate : candidates_)
    ++child_counts_[candidate.parent];
  size_t count = free_slots_.size();
  free_slots_.resize(count + frontier_.size());
  for (size_t i = 0; i < frontier_.size(); ++i) {
    free_slots_[count] = frontier_[i].slot;
    count += child_counts_[i] == 0;
  }
  free_slots_.resize(count);
}

void Beam::ArchivePaths(int length) {
  if (length % kMaxRecentMoves != 0) return;
  for (Node& node : frontier_) {
    prefixes_.push_back(node.path);
    node.path = {0, static_cast<int32_t>(prefixes_.size() - 1)};
  }
}

std::optional<Moves> RunPatternBeam(const PatternHeuristic& heuristic,
                                    const Board& board, int width,
                                    int max_length,
                                    const parallel::Deadline& deadline) {
  assert(board.GetManhattanDistance() > 0);
  BeamResult result =
      Beam(heuristic.shape(),
           {.width = width, .max_length = max_length, .deadline = deadline})
          .Run(PatternSearchSpace(heuristic), heuristic.MakePosition(board),
               std::numeric_limits<int64_t>::max());
  if (!result.reached_goal) return std::nullopt;
  return std::move(result.moves);
}

}  // namespace solvemill::puzzle
