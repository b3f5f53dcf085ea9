// The names of tables, and the format of a table file: a header, then the
// entries. docs/tables.md has the layout. Any change to it, or to the meaning
// of an entry, requires a new version.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill {

// The name of a table on the command line, such as "3x4" or "4x4-large". The
// tables of one shape's goals share a name.
std::string GetTableName(puzzle::TableId id);

// A name that is unique to one table: "3x3" for the default goal's, and names
// such as "3x3-blank4" for the other goals'.
std::string GetTableLabel(puzzle::TableId id);

// Returns the table `name` for the default goal or, with `all_goals`, for each
// goal. A shape and its transpose name the same table.
absl::StatusOr<std::vector<puzzle::TableId>> FindTablesByName(
    std::string_view name, bool all_goals);

// The arguments of `solvemill tables build` that include this table.
std::string FormatBuildArguments(puzzle::TableId id);

inline constexpr size_t kTableHeaderBytes = 64;

// A table in one version of the format. Version 1 has a byte for each entry,
// and is still used for distance tables. Version 2 has a bit for each entry,
// and is used for pattern databases.
struct TableFile {
  // Uses the version that this release writes.
  TableFile(puzzle::TableId id)  // NOLINT(google-explicit-constructor)
      : TableFile(id, puzzle::HasDistanceTable(id.goal.shape) ? 1 : 2) {}
  TableFile(puzzle::TableId id, uint32_t version) : id(id), version(version) {}

  // The file that an earlier release wrote for `id`, if its format differs.
  static std::optional<TableFile> GetLegacy(puzzle::TableId id);

  std::vector<puzzle::Pattern> GetPatterns() const;
  int64_t CountEntryBytes(std::span<const puzzle::Pattern> patterns) const;

  puzzle::TableId id;
  uint32_t version;
};

struct TableHeader {
  // The header of `file` when it holds `entries`. Fails only if stopped.
  static absl::StatusOr<TableHeader> Create(TableFile file,
                                            std::string_view entries,
                                            const std::stop_token& stop = {});

  // Parses the header at the start of `bytes`, which are untrusted.
  static absl::StatusOr<TableHeader> Parse(std::string_view bytes);

  std::string Encode() const;

  bool operator==(const TableHeader&) const = default;

  uint32_t version = 0;
  puzzle::Goal goal;
  uint64_t fingerprint = 0;  // Identifies the list of patterns.
  Checksum entries;
};

// Fails unless the untrusted `bytes` are a complete, intact `file`. The error
// is Cancelled if `stop` was requested. Any other error begins with "too
// short", "too long", "wrong kind", "wrong version" or "bad checksum".
absl::Status CheckTableFile(std::string_view bytes, TableFile file,
                            const std::stop_token& stop = {});

}  // namespace solvemill
