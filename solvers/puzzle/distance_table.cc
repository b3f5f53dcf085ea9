#include "solvers/puzzle/distance_table.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace solvemill::puzzle {
namespace {

Board MakeBoard(Goal goal, int blank, int64_t rank) {
  std::array<uint8_t, kMaxDistanceTableCells> permutation;
  Unrank(rank, std::span(permutation).first(goal.shape.cell_count() - 1));
  Board board = {.goal = goal};
  board.tiles.resize(goal.shape.cell_count());
  for (int cell = 0, index = 0; cell < goal.shape.cell_count(); ++cell) {
    if (cell != blank) board.tiles[cell] = permutation[index++] + 1;
  }
  return board;
}

// Traces one board's optimal path. A step is split into PrefetchNeighbors() and
// Advance(), so that the cache misses of many boards overlap.
class PathTracer {
 public:
  explicit PathTracer(const SolutionRequest& request)
      : request_(request), length_(table().entries()[request.entry]) {
    assert(length_ != kUnreachable);
    const Board board = table().UnrankBoard(request.entry);
    shape_ = board.goal.shape;
    std::ranges::copy(board.tiles, tiles_.begin());
    blank_ = board.FindBlank();
    rank_ = RankTiles(board.tiles);
  }

  // Ranks the neighbors, and prefetches their distances.
  void PrefetchNeighbors() {
    neighbor_count_ = 0;
    for (const Move move : kMoves) {
      if (!shape_.CanMove(blank_, move) || ReverseMove(move) == last_move_)
        continue;
      const int blank = blank_ + shape_.GetOffset(move);
      int64_t rank = rank_;
      // A horizontal move preserves the tile permutation.
      if (IsVertical(move)) {
        auto next = tiles_;
        std::swap(next[blank_], next[blank]);
        rank = RankTiles(std::span(next).first(shape_.cell_count()));
      }
      const int64_t entry = table().GetEntryIndex(blank, rank);
      __builtin_prefetch(&table().entries()[entry]);
      neighbors_[neighbor_count_++] = {move, blank, rank, entry};
    }
  }

  MoveSet GetOptimalMoves() const {
    MoveSet moves = 0;
    for (const Neighbor& next : std::span(neighbors_).first(neighbor_count_))
      moves |= (table().entries()[next.entry] < length_ - step_count_)
               << next.move;
    return moves;
  }

  // Moves to the first neighbor with a lower distance. Returns whether the
  // solution is complete.
  bool Advance() {
    const Neighbor* next = neighbors_.data();
    const Neighbor* const last = next + neighbor_count_ - 1;
    while (next != last &&
           table().entries()[next->entry] >= length_ - step_count_)
      ++next;
    std::swap(tiles_[blank_], tiles_[next->blank]);
    blank_ = next->blank;
    rank_ = next->rank;
    last_move_ = next->move;
    request_.out[step_count_] = request_.formatter.GetLetter(next->move);
    AppendMoves(next->move, 1);

    if (const uint64_t suffix = table().GetCachedSolution(next->entry)) {
      request_.formatter.Write(suffix, request_.out + step_count_);
      AppendMoves(suffix, length_ - step_count_);
    }
    if (step_count_ < length_) return false;
    if (length_ <= DistanceTable::kMaxCachedMoves)
      table().CacheSolution(request_.entry, moves_);
    return true;
  }

 private:
  struct Neighbor {
    Move move;
    int blank;
    int64_t rank;
    int64_t entry;
  };

  const DistanceTable& table() const { return *request_.table; }

  void AppendMoves(uint64_t moves, int count) {
    if (step_count_ < DistanceTable::kMaxCachedMoves)
      moves_ |= moves << 2 * step_count_;
    step_count_ += count;
  }

  SolutionRequest request_;
  Shape shape_;
  std::array<Tile, kMaxDistanceTableCells> tiles_;
  int blank_;
  int64_t rank_;
  int length_;
  int step_count_ = 0;
  uint64_t moves_ = 0;
  std::optional<Move> last_move_;
  std::array<Neighbor, 4> neighbors_;
  int neighbor_count_ = 0;
};

}  // namespace

DistanceTable::DistanceTable(Pattern pattern, std::span<const uint8_t> entries)
    : pattern_(std::move(pattern)), entries_(entries) {
  assert(pattern_.tile_count() == pattern_.goal().shape.cell_count() - 1);
  assert(std::ssize(entries) == pattern_.entry_count());
  if (pattern_.pairs_ranks()) return;
  // calloc leaves the pages untouched, so an unused cache costs nothing.
  solutions_.reset(static_cast<uint64_t*>(
      std::calloc(entries.size() / 2, sizeof(uint64_t))));
  next_moves_.reset(
      static_cast<MoveSet*>(std::calloc(entries.size() / 2, sizeof(MoveSet))));
}

int DistanceTable::GetDistance(const Board& board) const {
  assert(board.goal == pattern_.goal() && board.IsSolvable());
  return entries_[GetEntryIndex(board.FindBlank(), RankTiles(board.tiles))];
}

Board DistanceTable::UnrankBoard(int64_t entry) const {
  assert(entry >= 0 && entry < std::ssize(entries_));
  const int64_t state = pattern_.pairs_ranks() ? 2 * entry : entry;
  const int blank = static_cast<int>(state / pattern_.permutation_count());
  const int64_t rank = state % pattern_.permutation_count();
  Board board = MakeBoard(pattern_.goal(), blank, rank);
  if (!pattern_.pairs_ranks() || board.IsSolvable()) return board;
  return MakeBoard(pattern_.goal(), blank, rank + 1);
}

std::vector<int64_t> DistanceTable::CountByDistance() const {
  std::vector<int64_t> counts(kUnreachable + 1);
  for (const uint8_t distance : entries_) ++counts[distance];
  counts.pop_back();
  while (!counts.empty() && counts.back() == 0) counts.pop_back();
  return counts;
}

MoveFormatter::MoveFormatter(const Symmetry& symmetry, Mover mover) {
  // Reflections permute the moves in eight ways, identified by the images of
  // kUp (any move) and kLeft (a move on the other axis).
  static constexpr auto kAllLetters = [] {
    std::array<Letters, 8> tables{};
    for (int variant = 0; variant < 8; ++variant) {
      const int up = variant / 2;
      const int left = (~up & 2) | variant % 2;
      const std::array images = {up, up ^ 1, left, left ^ 1};
      for (int moves = 0; moves < 256; ++moves) {
        for (int i = 0; i < 4; ++i)
          tables[variant][moves][i] = kMoveLetters[images[moves >> 2 * i & 3]];
      }
    }
    return tables;
  }();
  const auto map_move = [&](Move move) {
    return symmetry.ApplyInverse(mover == Mover::kTile ? ReverseMove(move)
                                                       : move);
  };
  letters_ = &kAllLetters[2 * map_move(kUp) + map_move(kLeft) % 2];
}

MoveSet FindNextMoves(const DistanceTable& table, int64_t entry) {
  if (const MoveSet cached_moves = table.GetCachedNextMoves(entry))
    return cached_moves;
  PathTracer tracer({.table = &table, .entry = entry});
  tracer.PrefetchNeighbors();
  const MoveSet moves = tracer.GetOptimalMoves();
  table.CacheNextMoves(entry, moves);
  return moves;
}

std::array<std::string_view, 16> MoveFormatter::FormatMoveSets() const {
  static constexpr std::array<std::string_view, 16> kSets = {
      "",  "U",  "D",  "UD",  "L",  "UL",  "DL",  "UDL",
      "R", "UR", "DR", "UDR", "LR", "ULR", "DLR", "UDLR"};
  std::array<MoveSet, 16> images = {};
  std::array<std::string_view, 16> sets = {kSets[0]};
  for (unsigned set = 1; set < sets.size(); ++set) {
    const char letter = GetLetter(static_cast<Move>(std::countr_zero(set)));
    images[set] =
        images[set & (set - 1)] |
        1 << (std::ranges::find(kMoveLetters, letter) - kMoveLetters.begin());
    sets[set] = kSets[images[set]];
  }
  return sets;
}

void WriteSolutions(std::span<const SolutionRequest> requests) {
  std::vector<PathTracer> tracers;
  for (const SolutionRequest& request : requests) {
    if (const uint64_t moves =
            request.table->GetCachedSolution(request.entry)) {
      request.formatter.Write(moves, request.out);
    } else if (request.table->entries()[request.entry] > 0) {
      tracers.emplace_back(request);
    }
  }
  while (!tracers.empty()) {
    for (PathTracer& tracer : tracers) tracer.PrefetchNeighbors();
    for (size_t i = tracers.size(); i-- > 0;) {
      if (!tracers[i].Advance()) continue;
      tracers[i] = tracers.back();
      tracers.pop_back();
    }
  }
}

}  // namespace solvemill::puzzle
