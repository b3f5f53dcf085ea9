#include "batch/tables/table_format.h"

#include <algorithm>
#include <cassert>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "solvers/parallel/thread_group.h"
#include "solvers/puzzle/board.h"

namespace solvemill {
namespace {

std::string FormatName(puzzle::Shape shape, bool large) {
  return absl::StrCat(shape.ToString(), large ? "-large" : "");
}

bool IsForDefaultGoal(puzzle::TableId id) {
  return id.goal == puzzle::GetDefaultTable(id.goal.shape).goal;
}

// As in PNG, the first byte is not ASCII, and the line ending is changed by any
// transfer that treats the file as text.
constexpr std::string_view kMagic = "\x89SMTB\r\n\x1a";

// The byte range of a little-endian number in the header. Unused bytes are
// zero.
struct HeaderField {
  uint64_t Read(std::string_view header) const {
    assert(offset + bytes <= header.size());
    uint64_t value = 0;
    for (size_t i = bytes; i-- > 0;)
      value = value << 8 | static_cast<uint8_t>(header[offset + i]);
    return value;
  }

  void Write(uint64_t value, std::string& header) const {
    assert(offset + bytes <= header.size());
    for (size_t i = 0; i < bytes; ++i)
      header[offset + i] = static_cast<char>(value >> (8 * i));
  }

  size_t offset;
  size_t bytes;
};

constexpr HeaderField kVersion = {8, 4};
constexpr HeaderField kRows = {12, 1};
constexpr HeaderField kColumns = {13, 1};
constexpr HeaderField kGoalBlank = {14, 1};
constexpr HeaderField kFingerprint = {16, 8};
constexpr HeaderField kEntryCount = {24, 8};
constexpr HeaderField kEntriesCrc = {32, 4};
constexpr HeaderField kHeaderCrc = {60, 4};

uint32_t ComputeHeaderCrc(std::string_view header) {
  return Checksum::Compute(header.substr(0, kHeaderCrc.offset)).crc;
}

absl::StatusOr<Checksum> ComputeChecksumInParallel(
    std::string_view bytes, const std::stop_token& stop) {
  // Bounds the delay of a stop: each segment may be read from a slow disk.
  constexpr size_t kSegmentBytes = size_t{8} << 20;
  std::vector<Checksum> segments((bytes.size() + kSegmentBytes - 1) /
                                 kSegmentBytes);
  RETURN_IF_ERROR(parallel::ForEach(std::ssize(segments), stop, [&](int64_t i) {
    segments[i] =
        Checksum::Compute(bytes.substr(i * kSegmentBytes, kSegmentBytes));
  }));
  Checksum total;
  for (const Checksum& segment : segments) total.Append(segment);
  return total;
}

// Version 1 stores each pattern's cells. Version 2 stores the pattern count and
// a CRC of the cells.
uint64_t ComputeFingerprint(std::span<const puzzle::Pattern> patterns,
                            uint32_t version) {
  const size_t width = version == 1 ? 2 : 4;
  std::string cells(std::max<size_t>(8, patterns.size() * width), '\0');
  for (size_t i = 0; i < patterns.size(); ++i)
    HeaderField{i * width, width}.Write(patterns[i].goal_cells(), cells);
  return version == 1
             ? HeaderField{0, 8}.Read(cells)
             : patterns.size() | uint64_t{Checksum::Compute(cells).crc} << 32;
}

// Leaves `entries.crc` unset.
TableHeader MakeExpectedHeader(TableFile file) {
  const std::vector<puzzle::Pattern> patterns = file.GetPatterns();
  return {file.version,
          file.id.goal,
          ComputeFingerprint(patterns, file.version),
          {.length = static_cast<uint64_t>(file.CountEntryBytes(patterns))}};
}

absl::Status MakeLengthError(size_t actual, size_t expected,
                             std::string_view description) {
  return absl::DataLossError(absl::StrCat(
      actual < expected ? "too short: " : "too long: ", FormatCount(actual),
      " bytes, but ", description, " takes ", FormatCount(expected)));
}

}  // namespace

std::string GetTableName(puzzle::TableId id) {
  return FormatName(id.goal.shape.GetTranspose(), id.large);
}

std::string GetTableLabel(puzzle::TableId id) {
  if (IsForDefaultGoal(id)) return GetTableName(id);
  return absl::StrCat(GetTableName(id), "-blank", id.goal.blank);
}

absl::StatusOr<std::vector<puzzle::TableId>> FindTablesByName(
    std::string_view name, bool all_goals) {
  std::vector<puzzle::TableId> ids;
  for (const puzzle::TableId id : puzzle::GetAllTables()) {
    if (name != GetTableName(id) && name != FormatName(id.goal.shape, id.large))
      continue;
    if (all_goals || IsForDefaultGoal(id)) ids.push_back(id);
  }
  if (!ids.empty()) return ids;
  return absl::InvalidArgumentError(absl::StrCat(
      "no table is named ", QuoteText(name), "; a name is a shape of at most ",
      puzzle::kMaxPatternCells, " cells, such as 3x4 or 5x5, or 4x4-large"));
}

std::string FormatBuildArguments(puzzle::TableId id) {
  return absl::StrCat(GetTableName(id),
                      IsForDefaultGoal(id) ? "" : " --all-goals");
}

std::optional<TableFile> TableFile::GetLegacy(puzzle::TableId id) {
  if (id.goal != puzzle::kLargeTable.goal) return std::nullopt;
  return TableFile(id, 1);
}

std::vector<puzzle::Pattern> TableFile::GetPatterns() const {
  if (version == TableFile(id).version) return puzzle::MakePatterns(id);
  assert(version == 1 && GetLegacy(id).has_value());
  if (id.large) return {{id.goal, 0x00ff}, {id.goal, 0x7f00}};
  return {{id.goal, 0x0333}, {id.goal, 0x0ccc}, {id.goal, 0x7000}};
}

int64_t TableFile::CountEntryBytes(
    std::span<const puzzle::Pattern> patterns) const {
  if (version > 1) return puzzle::GetTableBytes(patterns);
  int64_t bytes = 0;
  for (const puzzle::Pattern& pattern : patterns)
    bytes += pattern.entry_count();
  return bytes;
}

absl::StatusOr<TableHeader> TableHeader::Create(TableFile file,
                                                std::string_view entries,
                                                const std::stop_token& stop) {
  TableHeader header = MakeExpectedHeader(file);
  assert(entries.size() == header.entries.length);
  ASSIGN_OR_RETURN(header.entries, ComputeChecksumInParallel(entries, stop));
  return header;
}

absl::StatusOr<TableHeader> TableHeader::Parse(std::string_view bytes) {
  if (!kMagic.starts_with(bytes.substr(0, kMagic.size())))
    return absl::DataLossError("wrong kind: this is not a solvemill table");
  if (bytes.size() < kTableHeaderBytes)
    return MakeLengthError(bytes.size(), kTableHeaderBytes, "the header alone");
  if (kHeaderCrc.Read(bytes) != ComputeHeaderCrc(bytes))
    return absl::DataLossError("bad checksum: the header is damaged");
  TableHeader header;
  header.version = kVersion.Read(bytes);
  header.goal.shape.row_count = static_cast<int>(kRows.Read(bytes));
  header.goal.shape.column_count = static_cast<int>(kColumns.Read(bytes));
  header.goal.blank = static_cast<int>(kGoalBlank.Read(bytes));
  header.fingerprint = kFingerprint.Read(bytes);
  header.entries.length = kEntryCount.Read(bytes);
  header.entries.crc = kEntriesCrc.Read(bytes);
  return header;
}

std::string TableHeader::Encode() const {
  std::string bytes(kMagic);
  bytes.resize(kTableHeaderBytes);
  kVersion.Write(version, bytes);
  kRows.Write(goal.shape.row_count, bytes);
  kColumns.Write(goal.shape.column_count, bytes);
  kGoalBlank.Write(goal.blank, bytes);
  kFingerprint.Write(fingerprint, bytes);
  kEntryCount.Write(entries.length, bytes);
  kEntriesCrc.Write(entries.crc, bytes);
  kHeaderCrc.Write(ComputeHeaderCrc(bytes), bytes);
  return bytes;
}

absl::Status CheckTableFile(std::string_view bytes, TableFile file,
                            const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const TableHeader header, TableHeader::Parse(bytes));
  if (header.version != file.version)
    return absl::DataLossError(
        absl::StrCat("wrong version: the table has version ", header.version,
                     ", not ", file.version));
  const auto make_kind_error = [&] {
    return absl::DataLossError(absl::StrCat(
        "wrong kind: this is another table than ", GetTableLabel(file.id)));
  };
  if (header.goal != file.id.goal) return make_kind_error();
  const TableHeader expected = MakeExpectedHeader(file);
  if (header.fingerprint != expected.fingerprint ||
      header.entries.length != expected.entries.length)
    return make_kind_error();
  const size_t file_bytes = kTableHeaderBytes + expected.entries.length;
  if (bytes.size() != file_bytes)
    return MakeLengthError(bytes.size(), file_bytes, "the table");
  ASSIGN_OR_RETURN(
      const Checksum actual,
      ComputeChecksumInParallel(bytes.substr(kTableHeaderBytes), stop));
  if (actual != header.entries)
    return absl::DataLossError("bad checksum: the entries are damaged");
  return absl::OkStatus();
}

}  // namespace solvemill
