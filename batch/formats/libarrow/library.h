// The interface of libsolvemill_arrow.so, the only module that is linked to
// Apache Arrow's C++ libraries, which are large and slow to load. It is built
// with the program, and they share only this header and column_type.h.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/formats/rows/column_type.h"

struct ArrowArray;
struct ArrowSchema;

namespace solvemill::libarrow {

enum class FileType { kParquet, kIpc };

// Fills `buffer` unless the file ends first, and returns the byte count.
using ReadAt = std::function<absl::StatusOr<size_t>(uint64_t offset,
                                                    std::span<char> buffer)>;
using WriteBytes = std::function<absl::Status(std::string_view bytes)>;

struct ReadableFile {
  uint64_t size;
  ReadAt read_at;
};

// A temporary file, which is written and then read.
struct ScratchFile {
  WriteBytes append;
  ReadAt read_at;
};

struct WritableFile {
  WriteBytes write;
  std::function<absl::StatusOr<ScratchFile>()> create_scratch;
};

// Reads one row group or record batch, independently of the other groups and of
// its FileReader.
class GroupReader {
 public:
  virtual ~GroupReader() = default;

  // Exports the next rows as validated arrays and returns their decoded size,
  // which is at most 8 MiB unless there is only one row. `cells` and `kept`
  // each have every requested column, as nulls if it was not requested in that
  // form. Rows must be left.
  virtual absl::StatusOr<size_t> Next(ArrowSchema& schema, ArrowArray& cells,
                                      ArrowArray& kept) = 0;

  int64_t row_count = 0;    // At least one.
  double fraction = 0;      // Of the file read, including this group.
  size_t memory_bytes = 0;  // Estimated usage while rows are left.
};

// An error from ReadableFile is returned unchanged. A corrupt file gives
// absl::DataLossError with Arrow's message, and a possibly valid file that
// Arrow cannot read gives absl::UnimplementedError.
class FileReader {
 public:
  struct ColumnRequest {
    size_t index;
    bool as_cells = false;  // In a type that arrow::Array can read.
    bool as_kept = false;   // In the type that GetColumns() gives.
  };

  virtual ~FileReader() = default;

  // Every column's kind is kForeign.
  virtual std::vector<ColumnType> GetColumns() const = 0;

  // Exports the first row as a struct of the columns at the ascending
  // `column_indexes`, as cells. An unreadable value is null. Returns false and
  // exports nothing if the file has no rows. Call it only before
  // SelectColumns().
  virtual absl::StatusOr<bool> ExportFirstRow(
      std::span<const size_t> column_indexes, ArrowSchema& schema,
      ArrowArray& cells) = 0;

  // Call once, before ReadNextGroup(), with ascending indexes. Returns an
  // absl::UnimplementedError that names a column which is unreadable as cells.
  virtual absl::Status SelectColumns(std::vector<ColumnRequest> columns) = 0;

  // Returns null at the end of the file.
  virtual absl::StatusOr<std::shared_ptr<GroupReader>> ReadNextGroup() = 0;
};

// Encodes and writes one row group or record batch.
class GroupWriter {
 public:
  virtual ~GroupWriter() = default;

  // The memory in use between Encode() and Write(), for `value_bytes` of data.
  virtual size_t EstimateMemoryBytes(size_t value_bytes) const = 0;

  // Does most of the work. Different groups may call it concurrently.
  virtual absl::Status Encode() = 0;

  // Call after Encode(), in the order of the groups.
  virtual absl::Status Write() = 0;
};

class FileWriter {
 public:
  virtual ~FileWriter() = default;

  // Consumes `array`, a struct of the columns, and returns its decoded size as
  // GroupReader::Next() counts it. Thread-safe.
  virtual absl::StatusOr<size_t> CountBytes(ArrowArray& array) const = 0;

  // Consumes `array`, a struct of the columns.
  virtual absl::Status Append(ArrowArray& array) = 0;

  // Takes the next `row_count` appended rows. The output does not depend on how
  // they were split among Append() calls. The group must not outlive this.
  virtual std::unique_ptr<GroupWriter> TakeGroup(int64_t row_count) = 0;

  // `has_later_inputs` means that some rows are not from the first input, so
  // metadata that describes only that input's rows is omitted.
  virtual absl::Status Finish(bool has_later_inputs) = 0;
};

// Thread-safe.
class Library {
 public:
  virtual absl::StatusOr<std::unique_ptr<FileReader>> OpenFile(
      FileType type, const ReadableFile& file) const = 0;

  // Returns an absl::UnimplementedError that names a column which the format
  // cannot store.
  virtual absl::StatusOr<std::unique_ptr<FileWriter>> CreateFile(
      FileType type, std::span<const ColumnType> columns,
      const WritableFile& file) const = 0;

  // Consumes `rows`, a struct of `columns`. If it is null, writes the header.
  virtual absl::Status WriteCsv(std::span<const ColumnType> columns,
                                ArrowArray* rows, char delimiter,
                                const WriteBytes& write) const = 0;

 protected:
  ~Library() = default;
};

// The name of the module's one exported function, and its type.
inline constexpr char kEntryPoint[] = "SolvemillArrowLibrary";
using EntryPoint = const Library* (*)();

// Loads the module on the first call, and never unloads it. Thread-safe.
absl::StatusOr<const Library*> LoadLibrary();

}  // namespace solvemill::libarrow
