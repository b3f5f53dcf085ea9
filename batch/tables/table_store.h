// Maps, verifies, builds and saves table files. A TableStore loads each table
// on first use, and holds it for the store's lifetime.

#pragma once

#include <atomic>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/tables/table_format.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/distance_table.h"
#include "solvers/puzzle/search/pattern_tree.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill {

// A table's memory: a mapped file, or anonymous pages to build it in. It uses
// huge pages where available, since tables are read at random and small pages
// would add a TLB miss to nearly every cache miss.
class MemoryMapping {
 public:
  // A regular file, read-only and shared with other processes. Reading it
  // raises SIGBUS if the file has been truncated; see ExitOnBusError().
  static absl::StatusOr<MemoryMapping> MapFile(const std::string& path);

  // Writable, zero-filled memory. An error message begins with `name`.
  static absl::StatusOr<MemoryMapping> MapAnonymous(size_t size,
                                                    std::string_view name);

  MemoryMapping(MemoryMapping&&) noexcept;
  MemoryMapping& operator=(MemoryMapping&&) noexcept;
  ~MemoryMapping();

  // DataLoss if the file has been written to since it was mapped, as far as its
  // size and modification time show. Thread-safe; costs one system call.
  absl::Status CheckUnchanged() const;

  // Requires an anonymous mapping.
  char* data() {
    assert(source_ == nullptr);
    return data_.get();
  }

  std::string_view bytes() const {
    return {data_.get(), data_.get_deleter().size};
  }

 private:
  struct Source;

  struct Unmap {
    void operator()(char* data) const;
    size_t size;
  };

  MemoryMapping(void* data, size_t size);

  std::unique_ptr<char, Unmap> data_;
  std::unique_ptr<const Source> source_;  // Null unless a file is mapped.
};

class OutputFile;

struct TableStoreOptions {
  // If empty, $SOLVEMILL_TABLES, or else solvemill/tables in the XDG cache
  // directory.
  std::string directory;

  // Search 4x4 boards with 4x4-large, which must have been built, even where
  // that changes the output.
  bool large_tables = false;

  // The callbacks are optional, and may be called from any thread, concurrently
  // for different tables. `notice` gets a line of text, without its newline.
  // `progress` gets the fraction of a build that is done, ending with 1.
  std::function<void(std::string_view)> notice;
  std::function<void(std::string_view table, double fraction)> progress;
};

// A whole, verified table file in memory.
class TableImage {
 public:
  explicit TableImage(MemoryMapping mapping) : mapping_(std::move(mapping)) {}

  std::string_view bytes() const { return mapping_.bytes(); }
  std::span<const uint8_t> entries() const;

  // DataLoss, naming the file, if it has been written to since it was verified.
  // Answers computed from it may then be wrong, so call this before saving
  // them. Renaming another file over it does not count as a change.
  // Thread-safe; costs one system call.
  absl::Status CheckUnchanged() const { return mapping_.CheckUnchanged(); }

 private:
  MemoryMapping mapping_;
};

// The table files of one directory, which other processes may be using too.
//
// A method that takes `stop` returns Cancelled soon after it is requested, and
// saves no table that was not saved by then.
class TableDirectory {
 public:
  explicit TableDirectory(TableStoreOptions options);

  // Empty if neither the options nor the environment name a directory.
  const std::string& path() const { return path_; }

  std::string GetPath(TableFile file) const;
  bool Has(TableFile file) const;

  // Whether the directory has TableFile::GetLegacy(id).
  bool HasLegacy(puzzle::TableId id) const;

  // Maps and verifies a file. An error says how to build it.
  absl::StatusOr<TableImage> Open(TableFile file,
                                  const std::stop_token& stop = {}) const;

  // Opens a table, after building it if it is missing. A large table is built
  // only from its legacy file. A table that cannot be saved stays in memory.
  absl::StatusOr<TableImage> OpenOrBuild(
      puzzle::TableId id, const std::stop_token& stop = {}) const;

  // Builds and saves the table `id` if its file is missing or damaged.
  absl::Status Build(puzzle::TableId id,
                     const std::stop_token& stop = {}) const;

  // Passes `text` to the `notice` callback, if there is one.
  void LogNotice(std::string_view text) const;

 private:
  absl::StatusOr<std::unique_ptr<OutputFile>> Lock(
      puzzle::TableId id, const std::stop_token& stop) const;
  absl::StatusOr<std::optional<TableImage>> OpenLegacy(
      puzzle::TableId id, const std::stop_token& stop) const;
  absl::StatusOr<TableImage> BuildInMemory(
      puzzle::TableId id, const std::optional<TableImage>& legacy,
      const std::stop_token& stop) const;
  std::string FormatBuildCommand(puzzle::TableId id) const;

  TableStoreOptions options_;
  std::string path_;
};

// The size of a table's file.
int64_t GetTableFileBytes(puzzle::TableId id);

// Thread-safe: a run's threads that request a table while it is being built
// join the build. A failure is cached, unless `stop` caused it.
class TableStore {
 public:
  explicit TableStore(TableStoreOptions options = {});
  ~TableStore();

  // For the standard goal of a shape that HasDistanceTable.
  absl::StatusOr<const puzzle::DistanceTable*> GetDistanceTable(
      puzzle::Goal goal, const std::stop_token& stop = {});

  // Returns the distance table at `table_index` in GetAllTables(), or null if
  // it is not loaded yet.
  const puzzle::DistanceTable* FindLoadedDistanceTable(int table_index) const;

  // For the standard goal of a shape that HasTable but not HasDistanceTable. If
  // `allow_large`, it may return the large table even without `large_tables`.
  absl::StatusOr<const puzzle::SearchTables*> GetSearchTables(
      puzzle::Goal goal, bool allow_large, const std::stop_token& stop = {});
  bool IsLoadedForSearch(puzzle::Goal goal) const;

  // Fails if the file of a table in use has been written to. Answers that came
  // from it may then be wrong.
  absl::Status CheckUnchanged() const;

 private:
  struct Table;

  absl::StatusOr<const Table*> GetOrLoad(puzzle::TableId id,
                                         const std::stop_token& stop);
  bool HasLargeTable();

  const bool large_tables_;
  const TableDirectory directory_;
  std::vector<Table> tables_;  // One for each of GetAllTables().
  std::once_flag large_table_once_;
  std::atomic<bool> has_large_table_ = false;  // Cleared if it fails to load.
};

}  // namespace solvemill
