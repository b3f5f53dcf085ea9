// Distance tables, which store every board's distance from the goal, and the
// optimal solutions that are traced from them.

#pragma once

#include <array>
#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "solvers/puzzle/board.h"
#include "solvers/puzzle/pattern.h"

namespace solvemill::puzzle {

// The rank of the permutation of `tiles`, ignoring the blank.
inline int64_t RankTiles(std::span<const Tile> tiles) {
  PermutationRanker ranker;
  for (size_t cell = tiles.size(); cell-- > 0;) {
    if (tiles[cell] != 0) ranker.Prepend(tiles[cell]);
  }
  return ranker.rank();
}

class DistanceTable {
 public:
  // A word holds this many moves, at two bits each.
  static constexpr int kMaxCachedMoves = 32;

  // `entries` must outlive this.
  DistanceTable(Pattern pattern, std::span<const uint8_t> entries);

  // `board` must be solvable.
  int GetDistance(const Board& board) const;

  // One entry for each solvable board; all others are kUnreachable.
  std::span<const uint8_t> entries() const { return entries_; }

  // With one free cell, the layout index equals `blank`.
  int64_t GetEntryIndex(int blank, int64_t rank) const {
    return pattern_.GetEntryIndex(blank, rank);
  }

  // Returns the board with index `entry`.
  Board UnrankBoard(int64_t entry) const;

  // The number of boards at each distance, up to the maximum.
  std::vector<int64_t> CountByDistance() const;

  // Boards of a small shape repeat in a large input, so tables of up to nine
  // cells cache solutions: two bits a move, the first lowest. 0 is a cache
  // miss. Thread-safe.
  uint64_t GetCachedSolution(int64_t entry) const {
    if (solutions_ == nullptr) return 0;
    return GetSolutionSlot(entry).load(std::memory_order_relaxed);
  }
  void CacheSolution(int64_t entry, uint64_t moves) const {
    if (solutions_ != nullptr)
      GetSolutionSlot(entry).store(moves, std::memory_order_relaxed);
  }

  // A thread-safe cache of optimal first moves. 0 is a cache miss.
  MoveSet GetCachedNextMoves(int64_t entry) const {
    if (next_moves_ == nullptr) return 0;
    return std::atomic_ref(next_moves_[entry / 2])
        .load(std::memory_order_relaxed);
  }
  void CacheNextMoves(int64_t entry, MoveSet moves) const {
    if (next_moves_ != nullptr)
      std::atomic_ref(next_moves_[entry / 2])
          .store(moves, std::memory_order_relaxed);
  }

 private:
  struct FreeDeleter {
    void operator()(void* memory) const { std::free(memory); }
  };

  // Of entries 2i and 2i+1, only one is solvable.
  std::atomic_ref<uint64_t> GetSolutionSlot(int64_t entry) const {
    assert(entries_[entry] != kUnreachable);
    return std::atomic_ref(solutions_[entry / 2]);
  }

  Pattern pattern_;
  std::span<const uint8_t> entries_;
  std::unique_ptr<uint64_t[], FreeDeleter> solutions_;
  std::unique_ptr<MoveSet[], FreeDeleter> next_moves_;
};

// Formats moves on a standard board as letters for the original board.
class MoveFormatter {
 public:
  // Uninitialized, so that constructing an array of requests is free.
  MoveFormatter() = default;
  MoveFormatter(const Symmetry& symmetry, Mover mover);

  char GetLetter(Move move) const { return (*letters_)[move][0]; }

  // The letters of each MoveSet, in the order UDLR.
  std::array<std::string_view, 16> FormatMoveSets() const;

  // Writes all 32 moves of `moves`, which has two bits for each, first lowest.
  void Write(uint64_t moves, char* out) const {
    for (int i = 0; i < 8; ++i, moves >>= 8)
      std::memcpy(out + 4 * i, &(*letters_)[moves & 0xff], 4);
  }

 private:
  // Four letters for each byte of moves.
  using Letters = std::array<std::array<char, 4>, 256>;

  const Letters* letters_;
};

struct SolutionRequest {
  // The number of bytes after a solution that may be overwritten.
  static constexpr size_t kScratchBytes = 32;

  const DistanceTable* table;
  int64_t entry;  // Of a solvable board.
  MoveFormatter formatter;
  char* out;  // Receives table->entries()[entry] letters.
};

// Writes an optimal solution for each request, by repeatedly moving to a
// neighbor with a lower distance.
void WriteSolutions(std::span<const SolutionRequest> requests);

// The first moves of all the optimal solutions of a solvable board.
MoveSet FindNextMoves(const DistanceTable& table, int64_t entry);

}  // namespace solvemill::puzzle
