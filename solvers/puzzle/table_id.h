// The catalog of tables: their patterns, sizes and construction.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/pattern.h"

namespace solvemill::puzzle {

// The goal cells of disjoint patterns that cover all tiles. The sum of their
// distances is an admissible heuristic.
using Partition = std::vector<CellSet>;

inline constexpr int kMaxPartitions = 16;
inline constexpr int kMaxPatternTiles = 8;

// `goal.shape` must satisfy HasTable() but not HasDistanceTable(). `large`
// requires the default 4x4 goal. Table files depend on the result.
std::vector<Partition> GetPartitions(Goal goal, bool large);

// Identifies the table for a goal. Its bytes are the concatenated tables of its
// patterns: a byte per state if HasDistanceTable(), otherwise a bit.
struct TableId {
  Goal goal;
  bool large = false;  // For 4x4: patterns of 7 and 8 tiles.

  bool operator==(const TableId&) const = default;
};

// The first table of each shape is for its default goal.
std::span<const TableId> GetAllTables();

// The index of `id` in GetAllTables().
int GetTableIndex(TableId id);

// The table for the default goal of `shape`, which must satisfy HasTable().
TableId GetDefaultTable(Shape shape);

inline constexpr TableId kLargeTable = {{{4, 4}, 15}, /*large=*/true};

// Returns a reflection under which `pattern` applies to the tiles whose goal
// cells, in pattern.goal(), are `cells`.
std::optional<Reflection> FindReflection(const Pattern& pattern, CellSet cells);

// The patterns that a table holds. None is a reflection of another.
std::vector<Pattern> MakePatterns(TableId id);

int64_t GetTableBytes(const Pattern& pattern);
int64_t GetTableBytes(std::span<const Pattern> patterns);

// The peak memory of BuildTable(), including the table.
int64_t GetBuildBytes(std::span<const Pattern> patterns);

// Fills `table`, using all threads of the caller's TBB arena. `table` must have
// GetTableBytes(patterns) bytes and be Word-aligned. Calls `progress` on the
// calling thread with the fraction done, ending with 1. Unless it is empty,
// `known_distances` has the patterns' distances, a byte each, and is packed
// instead of searching. After `stop`, returns Cancelled and leaves `table`
// incomplete.
absl::Status BuildTable(std::span<const Pattern> patterns,
                        std::span<const uint8_t> known_distances,
                        std::span<uint8_t> table,
                        absl::FunctionRef<void(double)> progress,
                        const std::stop_token& stop = {});

}  // namespace solvemill::puzzle
