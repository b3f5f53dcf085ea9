#include "batch/tables/table_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/io/file.h"
#include "batch/io/interrupt.h"
#include "batch/io/output_file.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill {
namespace {

constexpr std::string_view kReplaceHint =
    "; replace a table only by renaming another file over it";

std::string GetEnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string GetDefaultDirectory() {
  std::string directory = GetEnvironmentVariable("SOLVEMILL_TABLES");
  if (!directory.empty()) return directory;
  // The XDG rules say to ignore a relative path.
  const std::string cache = GetEnvironmentVariable("XDG_CACHE_HOME");
  if (cache.starts_with('/')) return cache + "/solvemill/tables";
  const std::string home = GetEnvironmentVariable("HOME");
  return home.empty() ? "" : home + "/.cache/solvemill/tables";
}

std::string FormatMebibytes(int64_t bytes) {
  constexpr int64_t kMebibyte = 1 << 20;
  return FormatCount((bytes + kMebibyte - 1) / kMebibyte) + " MiB";
}

absl::Status SaveTable(const TableImage& image, OutputFile& output,
                       const std::stop_token& stop) {
  // A sync cannot be canceled, so each one writes at most this many bytes.
  constexpr size_t kSegmentBytes = size_t{32} << 20;
  std::string_view rest = image.bytes();
  while (!stop.stop_requested()) {
    if (rest.empty()) return output.Commit();
    const std::string_view segment = rest.substr(0, kSegmentBytes);
    rest.remove_prefix(segment.size());
    RETURN_IF_ERROR(output.Write(segment));
    RETURN_IF_ERROR(rest.empty() ? output.Seal() : output.file().Sync());
  }
  return absl::CancelledError("stopped");
}

// Whether Open() failed in a way that building the table would fix.
bool NeedsBuild(const absl::Status& status) {
  return !status.ok() && !absl::IsCancelled(status);
}

}  // namespace

// The file behind a mapping.
struct MemoryMapping::Source {
  Source(File mapped_file, const struct stat& info, std::string_view bytes)
      : file(std::move(mapped_file)),
        initial_stat(info),
        bus_error(bytes,
                  absl::StrCat(EscapeUnprintable(file.name()),
                               ": the table was truncated or became unreadable "
                               "while in use",
                               kReplaceHint)) {}

  File file;
  struct stat initial_stat;
  BusErrorRegion bus_error;
};

absl::StatusOr<MemoryMapping> MemoryMapping::MapFile(const std::string& path) {
  // Without O_NONBLOCK, open() would block if `path` is a FIFO.
  ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY | O_NONBLOCK));
  struct stat info;
  if (fstat(file.descriptor(), &info) != 0)
    return MakeSystemError(path, "stat");
  if (!S_ISREG(info.st_mode))
    return absl::FailedPreconditionError(
        absl::StrCat(path, ": not a regular file; remove it"));
  if (info.st_size == 0) return MemoryMapping(nullptr, 0);
  void* data =
      mmap(nullptr, info.st_size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (data == MAP_FAILED) return MakeSystemError(path, "map");
  MemoryMapping mapping(data, info.st_size);
  mapping.source_ =
      std::make_unique<Source>(std::move(file), info, mapping.bytes());
  return mapping;
}

absl::StatusOr<MemoryMapping> MemoryMapping::MapAnonymous(
    size_t size, std::string_view name) {
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return MakeSystemError(name, "allocate memory");
  return MemoryMapping(data, size);
}

MemoryMapping::MemoryMapping(void* data, size_t size)
    : data_(static_cast<char*>(data), Unmap{size}) {
  madvise(data, size, MADV_HUGEPAGE);  // Only a hint.
}

MemoryMapping::MemoryMapping(MemoryMapping&&) noexcept = default;
MemoryMapping& MemoryMapping::operator=(MemoryMapping&&) noexcept = default;
MemoryMapping::~MemoryMapping() = default;

absl::Status MemoryMapping::CheckUnchanged() const {
  if (source_ == nullptr) return absl::OkStatus();
  const File& file = source_->file;
  const struct stat& initial = source_->initial_stat;
  struct stat current;
  if (fstat(file.descriptor(), &current) != 0)
    return MakeSystemError(file.name(), "stat");
  if (current.st_size == initial.st_size &&
      current.st_mtim.tv_sec == initial.st_mtim.tv_sec &&
      current.st_mtim.tv_nsec == initial.st_mtim.tv_nsec)
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      file.name(), ": the table was changed while in use", kReplaceHint));
}

void MemoryMapping::Unmap::operator()(char* data) const { munmap(data, size); }

std::span<const uint8_t> TableImage::entries() const {
  assert(bytes().size() >= kTableHeaderBytes);
  const std::string_view entries = bytes().substr(kTableHeaderBytes);
  return {reinterpret_cast<const uint8_t*>(entries.data()), entries.size()};
}

int64_t GetTableFileBytes(puzzle::TableId id) {
  return int64_t{kTableHeaderBytes} +
         puzzle::GetTableBytes(puzzle::MakePatterns(id));
}

TableDirectory::TableDirectory(TableStoreOptions options)
    : options_(std::move(options)),
      path_(options_.directory.empty() ? GetDefaultDirectory()
                                       : options_.directory) {}

std::string TableDirectory::GetPath(TableFile file) const {
  // With the version in the name, two releases can share a directory.
  return std::filesystem::path(path_) /
         absl::StrCat(GetTableLabel(file.id), ".v", file.version, ".table");
}

bool TableDirectory::Has(TableFile file) const {
  std::error_code error;
  return !path_.empty() && std::filesystem::exists(GetPath(file), error);
}

bool TableDirectory::HasLegacy(puzzle::TableId id) const {
  const std::optional<TableFile> legacy = TableFile::GetLegacy(id);
  return legacy && Has(*legacy);
}

absl::StatusOr<TableImage> TableDirectory::Open(
    TableFile file, const std::stop_token& stop) const {
  if (!Has(file))
    return absl::NotFoundError(absl::StrCat(
        GetPath(file),
        ": no such table; build it with: ", FormatBuildCommand(file.id)));
  ASSIGN_OR_RETURN(MemoryMapping mapping,
                   MemoryMapping::MapFile(GetPath(file)));
  absl::Status status = CheckTableFile(mapping.bytes(), file, stop);
  if (status.ok()) return TableImage(std::move(mapping));
  if (absl::IsCancelled(status)) return status;
  return absl::DataLossError(absl::StrCat(
      GetPath(file), ": ", status.message(),
      file.version == TableFile(file.id).version ? "; rebuild it with: "
                                                 : "; delete it, and run: ",
      FormatBuildCommand(file.id)));
}

absl::StatusOr<TableImage> TableDirectory::OpenOrBuild(
    puzzle::TableId id, const std::stop_token& stop) const {
  if (Has(id) || (id.large && !HasLegacy(id))) return Open(id, stop);
  const absl::StatusOr<std::unique_ptr<OutputFile>> output = Lock(id, stop);
  if (absl::IsCancelled(output.status())) return output.status();
  // The lock's last holder may have built it.
  if (Has(id)) return Open(id, stop);
  ASSIGN_OR_RETURN(const auto legacy, OpenLegacy(id, stop));
  ASSIGN_OR_RETURN(TableImage image, BuildInMemory(id, legacy, stop));
  absl::Status save_status =
      output.ok() ? SaveTable(image, **output, stop) : output.status();
  // The file's pages are shared with other processes; the image's are not.
  if (save_status.ok()) return Open(id, stop);
  if (absl::IsCancelled(save_status)) return save_status;
  LogNotice(
      absl::StrCat("table ", GetTableLabel(id),
                   " is kept for this run only: ", save_status.message()));
  return image;
}

absl::Status TableDirectory::Build(puzzle::TableId id,
                                   const std::stop_token& stop) const {
  absl::Status status = Open(id, stop).status();
  if (!NeedsBuild(status)) return status;
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> output, Lock(id, stop));
  // The lock's last holder may have built it.
  status = Open(id, stop).status();
  if (!NeedsBuild(status)) return status;
  // If the legacy file is damaged, build without it.
  ASSIGN_OR_RETURN(
      const TableImage image,
      BuildInMemory(id, OpenLegacy(id, stop).value_or(std::nullopt), stop));
  return SaveTable(image, *output, stop);
}

absl::StatusOr<std::unique_ptr<OutputFile>> TableDirectory::Lock(
    puzzle::TableId id, const std::stop_token& stop) const {
  if (path_.empty())
    return absl::FailedPreconditionError(
        "there is no directory for tables; give --tables or set "
        "SOLVEMILL_TABLES");
  std::error_code error;
  std::filesystem::create_directories(path_, error);
  if (error)
    return absl::ErrnoToStatus(
        error.value(), absl::StrCat(path_, ": cannot create the directory"));
  const std::string path = GetPath(id);
  // Reject a FIFO or device at `path` with the same error as Open().
  if (Has(id) && IsWrittenInPlace(path))
    return MemoryMapping::MapFile(path).status();
  absl::StatusOr<std::unique_ptr<OutputFile>> output =
      OutputFile::Create(path, {.stop = stop});
  if (!absl::IsAborted(output.status())) return output;
  LogNotice(absl::StrCat("waiting for another run to build table ",
                         GetTableLabel(id)));
  return OutputFile::Create(path, {.wait_for_lock = true, .stop = stop});
}

// Only the large table has the same patterns as its legacy file, so only it can
// be converted.
absl::StatusOr<std::optional<TableImage>> TableDirectory::OpenLegacy(
    puzzle::TableId id, const std::stop_token& stop) const {
  if (!id.large || !HasLegacy(id)) return std::nullopt;
  return Open(*TableFile::GetLegacy(id), stop);
}

absl::StatusOr<TableImage> TableDirectory::BuildInMemory(
    puzzle::TableId id, const std::optional<TableImage>& legacy,
    const std::stop_token& stop) const {
  const std::string label = GetTableLabel(id);
  const std::vector<puzzle::Pattern> patterns = puzzle::MakePatterns(id);
  const int64_t file_bytes = GetTableFileBytes(id);
  LogNotice(legacy
                ? absl::StrCat("converting table ", label, ", which needs ",
                               FormatMebibytes(file_bytes),
                               " of disk; after that, only release 1 needs ",
                               GetPath(*TableFile::GetLegacy(id)))
                : absl::StrCat("building table ", label, ", which needs ",
                               FormatMebibytes(file_bytes), " of disk and ",
                               FormatMebibytes(puzzle::GetBuildBytes(patterns)),
                               " of memory"));
  ASSIGN_OR_RETURN(MemoryMapping mapping,
                   MemoryMapping::MapAnonymous(file_bytes, "table " + label));
  const std::span image(reinterpret_cast<uint8_t*>(mapping.data()), file_bytes);
  const auto progress = [&](double fraction) {
    if (options_.progress) options_.progress(label, fraction);
  };
  try {
    RETURN_IF_ERROR(puzzle::BuildTable(
        patterns, legacy ? legacy->entries() : std::span<const uint8_t>(),
        image.subspan(kTableHeaderBytes), progress, stop));
    if (legacy) RETURN_IF_ERROR(legacy->CheckUnchanged());
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        absl::StrCat("table ", label, ": cannot allocate memory"));
  }
  ASSIGN_OR_RETURN(
      const TableHeader header,
      TableHeader::Create(id, mapping.bytes().substr(kTableHeaderBytes), stop));
  std::ranges::copy(header.Encode(), mapping.data());
  return TableImage(std::move(mapping));
}

std::string TableDirectory::FormatBuildCommand(puzzle::TableId id) const {
  std::string command = "solvemill tables build " + FormatBuildArguments(id);
  if (options_.directory.empty()) return command;
  return absl::StrCat(command, " --tables ", QuoteForShell(path_));
}

void TableDirectory::LogNotice(std::string_view text) const {
  if (options_.notice) options_.notice(text);
}

struct TableStore::Table {
  parallel::Once once;
  std::atomic<bool> is_loaded = false;
  std::optional<TableImage> image;
  std::optional<puzzle::DistanceTable> distances;
  std::optional<puzzle::SearchTables> search;
};

TableStore::TableStore(TableStoreOptions options)
    : large_tables_(options.large_tables),
      directory_(std::move(options)),
      tables_(puzzle::GetAllTables().size()) {}

TableStore::~TableStore() = default;

absl::StatusOr<const puzzle::DistanceTable*> TableStore::GetDistanceTable(
    puzzle::Goal goal, const std::stop_token& stop) {
  assert(puzzle::HasDistanceTable(goal.shape));
  ASSIGN_OR_RETURN(const Table* table, GetOrLoad({goal}, stop));
  return &*table->distances;
}

const puzzle::DistanceTable* TableStore::FindLoadedDistanceTable(
    int table_index) const {
  assert(
      table_index >= 0 && table_index < std::ssize(tables_) &&
      puzzle::HasDistanceTable(puzzle::GetAllTables()[table_index].goal.shape));
  return tables_[table_index].is_loaded ? &*tables_[table_index].distances
                                        : nullptr;
}

absl::StatusOr<const puzzle::SearchTables*> TableStore::GetSearchTables(
    puzzle::Goal goal, bool allow_large, const std::stop_token& stop) {
  assert(puzzle::HasTable(goal.shape) && !puzzle::HasDistanceTable(goal.shape));
  if (goal == puzzle::kLargeTable.goal &&
      (large_tables_ || (allow_large && HasLargeTable()))) {
    const absl::StatusOr<const Table*> large =
        GetOrLoad(puzzle::kLargeTable, stop);
    if (large.ok()) return &*(*large)->search;
    if (large_tables_ || absl::IsCancelled(large.status()))
      return large.status();
    if (has_large_table_.exchange(false))
      directory_.LogNotice(
          absl::StrCat("continuing without ", large.status().message()));
  }
  ASSIGN_OR_RETURN(const Table* table, GetOrLoad({goal}, stop));
  return &*table->search;
}

bool TableStore::IsLoadedForSearch(puzzle::Goal goal) const {
  return tables_[puzzle::GetTableIndex({goal})].is_loaded ||
         (goal == puzzle::kLargeTable.goal &&
          tables_[puzzle::GetTableIndex(puzzle::kLargeTable)].is_loaded);
}

bool TableStore::HasLargeTable() {
  std::call_once(large_table_once_, [this] {
    has_large_table_ = directory_.Has(puzzle::kLargeTable) ||
                       directory_.HasLegacy(puzzle::kLargeTable);
  });
  return has_large_table_;
}

absl::Status TableStore::CheckUnchanged() const {
  for (const Table& table : tables_) {
    if (table.is_loaded) RETURN_IF_ERROR(table.image->CheckUnchanged());
  }
  return absl::OkStatus();
}

absl::StatusOr<const TableStore::Table*> TableStore::GetOrLoad(
    puzzle::TableId id, const std::stop_token& stop) {
  Table& table = tables_[puzzle::GetTableIndex(id)];
  const auto load = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(table.image, directory_.OpenOrBuild(id, stop));
    const std::span<const uint8_t> entries = table.image->entries();
    std::vector<puzzle::Pattern> patterns = puzzle::MakePatterns(id);
    if (puzzle::HasDistanceTable(id.goal.shape)) {
      table.distances.emplace(std::move(patterns.front()), entries);
    } else {
      table.search.emplace(id, std::move(patterns), entries, stop);
      if (stop.stop_requested()) return absl::CancelledError();
    }
    table.is_loaded = true;
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(table.once.Run(stop, load));
  return &table;
}

}  // namespace solvemill
