#include "solvers/puzzle/table_id.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_split.h"
#include "solvers/puzzle/table_builder.h"

namespace solvemill::puzzle {
namespace {

// A diagram has a pattern's letter for each cell, in row-major order, and a dot
// for the blank.
std::vector<Partition> ParsePartitions(
    std::initializer_list<std::string_view> diagrams) {
  std::vector<Partition> partitions;
  for (const std::string_view diagram : diagrams) {
    Partition& partition = partitions.emplace_back();
    int cell = 0;
    for (const char letter : diagram) {
      if (letter == '.') ++cell;
      if (letter == ' ' || letter == '.') continue;
      const size_t pattern = letter - 'a';
      partition.resize(std::max(partition.size(), pattern + 1));
      partition[pattern] |= ToCellSet(cell++);
    }
  }
  return partitions;
}

// Lists the cells in serpentine order over bands of two rows, which preserves
// locality.
std::vector<int> ListSerpentineCells(Shape shape) {
  std::vector<int> cells;
  for (int top = 0; top < shape.row_count; top += 2) {
    for (int step = 0; step < shape.column_count; ++step) {
      const int column = top % 4 == 0 ? step : shape.column_count - 1 - step;
      for (int row = top; row < std::min(top + 2, shape.row_count); ++row)
        cells.push_back(row * shape.column_count + column);
    }
  }
  return cells;
}

// Splits the serpentine orders by row and by column into patterns of six tiles,
// starting from each end.
std::vector<Partition> GeneratePartitions(Goal goal) {
  constexpr size_t kTilesPerPattern = 6;
  const Reflection transposition = {.shape = goal.shape.GetTranspose(),
                                    .transpose = true};
  std::vector<int> column_order = ListSerpentineCells(transposition.shape);
  for (int& cell : column_order) cell = transposition.Apply(cell);

  std::vector<Partition> partitions;
  for (std::vector<int> cells :
       {ListSerpentineCells(goal.shape), column_order}) {
    std::erase(cells, goal.blank);
    for (int pass = 0; pass < 2; ++pass) {
      Partition& partition = partitions.emplace_back(
          (cells.size() + kTilesPerPattern - 1) / kTilesPerPattern);
      for (size_t i = 0; i < cells.size(); ++i)
        partition[i / kTilesPerPattern] |= ToCellSet(cells[i]);
      std::ranges::reverse(cells);
    }
  }
  return partitions;
}

std::vector<Partition> GetBasePartitions(Goal goal, bool large) {
  if (large) return ParsePartitions({"aaaa aaaa bbbb bbb."});
  if (goal == Goal{{4, 4}, 15})
    return ParsePartitions({"aaaa aaac bbbb bbb.", "aaaa caaa bbbb bbb."});
  // R. Clausecker's partitions.
  if (goal == Goal{{5, 5}, 24}) {
    return ParsePartitions({
        "ccddd ccddd ccaaa bbbaa bbba.",
        "ccddd ccddd ccbaa bbbaa bbaa.",
        "ddddd dcccc ccaaa bbbaa bbba.",
        "ddddd dcccc ccbaa bbbaa bbaa.",
        "ddcca ddcca ddcca bbbaa bbba.",
        "bcddd bcddd bccaa bccaa bbaa.",
        "dddda dccca dccca bbbaa bbba.",
    });
  }
  return GeneratePartitions(goal);
}

}  // namespace

std::vector<Partition> GetPartitions(Goal goal, bool large) {
  assert(HasTable(goal.shape) && !HasDistanceTable(goal.shape));
  assert(!large || goal == (Goal{{4, 4}, 15}));
  const std::vector<Partition> base_partitions = GetBasePartitions(goal, large);
  std::vector<Partition> all;
  // Reflections that fix the blank's cell need no additional tables.
  for (const Reflection& reflection : Reflection::ListAll(goal.shape)) {
    if (reflection.Apply(goal.blank) != goal.blank) continue;
    for (Partition image : base_partitions) {
      for (CellSet& cells : image) cells = reflection.ApplyToAll(cells);
      const auto is_image = [&](const Partition& other) {
        return std::ranges::is_permutation(other, image);
      };
      // The base partitions have at most 16 patterns, and a search supports 32.
      if (all.size() < 2 * base_partitions.size() &&
          std::ranges::none_of(all, is_image))
        all.push_back(image);
    }
  }
  assert(all.size() <= kMaxPartitions);
  return all;
}

std::span<const TableId> GetAllTables() {
  static const absl::NoDestructor<std::vector<TableId>> all([] {
    std::vector<TableId> ids;
    for (const Shape shape : ListShapes(kMaxPatternCells)) {
      for (int blank = shape.cell_count() - 1; blank >= 0; --blank) {
        const Goal goal = {shape, blank};
        if (Symmetry(shape, blank).goal() != goal) continue;
        ids.push_back({goal});
        if (goal == kLargeTable.goal) ids.push_back(kLargeTable);
      }
    }
    return ids;
  }());
  return *all;
}

int GetTableIndex(TableId id) {
  const std::span<const TableId> all = GetAllTables();
  assert(std::ranges::contains(all, id));
  return std::ranges::find(all, id) - all.begin();
}

TableId GetDefaultTable(Shape shape) {
  assert(HasTable(shape));
  return {{shape.ToPortrait(), shape.cell_count() - 1}};
}

std::optional<Reflection> FindReflection(const Pattern& pattern,
                                         CellSet cells) {
  const auto [shape, blank] = pattern.goal();
  const CellSet region =
      FindRegion(shape, shape.all_cells() ^ pattern.goal_cells(), blank);
  for (const Reflection& reflection : Reflection::ListAll(shape)) {
    if (reflection.ApplyToAll(cells) == pattern.goal_cells() &&
        (region & ToCellSet(reflection.Apply(blank))) != 0)
      return reflection;
  }
  return std::nullopt;
}

std::vector<Pattern> MakePatterns(TableId id) {
  const auto [shape, blank] = id.goal;
  if (HasDistanceTable(shape))
    return {Pattern(id.goal, shape.all_cells() ^ ToCellSet(blank))};
  std::vector<Pattern> patterns;
  std::array<std::shared_ptr<const Layouts>, kMaxPatternTiles + 1> layouts;
  for (const Partition& partition : GetPartitions(id.goal, id.large)) {
    for (const CellSet cells : partition) {
      const auto is_equivalent = [&](const Pattern& pattern) {
        return FindReflection(pattern, cells).has_value();
      };
      if (std::ranges::any_of(patterns, is_equivalent)) continue;
      const int tile_count = CountCells(cells);
      if (layouts[tile_count] == nullptr)
        layouts[tile_count] = std::make_shared<Layouts>(shape, tile_count);
      patterns.emplace_back(id.goal, cells, layouts[tile_count]);
    }
  }
  return patterns;
}

int64_t GetTableBytes(const Pattern& pattern) {
  return HasDistanceTable(pattern.goal().shape)
             ? pattern.entry_count()
             : pattern.word_count() * int64_t{sizeof(Word)};
}

int64_t GetTableBytes(std::span<const Pattern> patterns) {
  int64_t bytes = 0;
  for (const Pattern& pattern : patterns) bytes += GetTableBytes(pattern);
  return bytes;
}

int64_t GetBuildBytes(std::span<const Pattern> patterns) {
  int64_t scratch = 0;
  for (const Pattern& pattern : patterns)
    scratch = std::max(scratch, GetBuildScratchBytes(pattern));
  return GetTableBytes(patterns) + scratch;
}

absl::Status BuildTable(std::span<const Pattern> patterns,
                        std::span<const uint8_t> known_distances,
                        std::span<uint8_t> table,
                        absl::FunctionRef<void(double)> progress,
                        const std::stop_token& stop) {
  assert(std::ssize(table) == GetTableBytes(patterns));
  assert(reinterpret_cast<uintptr_t>(table.data()) % alignof(Word) == 0);
  size_t start = 0;
  for (const Pattern& pattern : patterns) {
    const std::span<uint8_t> bytes =
        table.subspan(start, GetTableBytes(pattern));
    const std::span words(reinterpret_cast<Word*>(bytes.data()),
                          bytes.size() / sizeof(Word));
    const auto report = [&](double fraction) {
      if (fraction < 1)
        progress((start + fraction * bytes.size()) / table.size());
    };
    const std::span<const uint8_t> distances = known_distances.first(
        known_distances.empty() ? 0 : pattern.entry_count());
    known_distances = known_distances.subspan(distances.size());
    absl::Status status = HasDistanceTable(pattern.goal().shape)
                              ? BuildDistances(pattern, bytes, report, stop)
                          : distances.empty()
                              ? BuildBits(pattern, words, report, stop)
                              : PackBits(pattern, distances, words, stop);
    if (!status.ok()) return status;
    start += bytes.size();
  }
  assert(known_distances.empty());  // All of it was consumed.
  progress(1);
  return absl::OkStatus();
}

}  // namespace solvemill::puzzle
