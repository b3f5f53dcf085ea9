// The Source that reads Arrow record batches in place: those of Python, or of a
// Parquet or Arrow file.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/record_stream.h"
#include "batch/formats/arrow/c_data.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill::arrow {

struct RecordBatch {
  const ArrowSchema* schema;
  const ArrowArray* array;
  std::shared_ptr<const void> owner;  // Null if both outlive the source.
  size_t memory_bytes = 0;
  // The columns in their original types, if any is kept with its type.
  const ArrowArray* kept = nullptr;
};

// A sequence of record batches. Different groups are read in parallel.
struct RowGroup {
  static RowGroup FromBatch(RecordBatch batch);

  int64_t row_count = 0;
  uint64_t progress_bytes = 0;
  size_t memory_bytes = 0;  // The reader's own, without the batches.
  // Called at least once, and then until `row_count` rows have been read.
  std::function<absl::StatusOr<RecordBatch>()> read_batch;
};

// Returns nullopt at the end of the input.
using RowGroupGenerator =
    std::function<absl::StatusOr<std::optional<RowGroup>>()>;

struct BatchSourceOptions {
  Position start;
  int64_t first_index = 0;
  InputMark mark;                  // For every record.
  std::function<void()> on_empty;  // Called if there are no rows. May be null.
};

// Each record batch has either the columns that `plan` uses, or all columns of
// the schema that `plan` was made from.
std::unique_ptr<Source> OpenRowGroups(RowGroupGenerator next_group,
                                      TablePlan plan,
                                      BatchSourceOptions options);

// Returns the cells of the first row of `batch` in the columns at `indexes`.
std::vector<Cell> ReadFirstRow(const RecordBatch& batch,
                               std::span<const size_t> indexes, Arena& arena);

// Returns the schema of `batch`, whose arrays must outlive the result.
InputSchema ReadSchema(const RecordBatch& batch);

// Returns a view of the typed kept column `kept_index` of `chunk`, or nullopt
// if `chunk` is null or its input lacks the column. The view keeps its memory
// alive until the caller releases it.
std::optional<ArrowArray> GetKeptArray(const Chunk* chunk, size_t kept_index);

// Estimates the bytes per row of the typed kept columns. Returns 0 if `chunk`
// is from another kind of source.
size_t EstimateKeptRowBytes(const Chunk* chunk);

}  // namespace solvemill::arrow
