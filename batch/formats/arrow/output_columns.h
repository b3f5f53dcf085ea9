// The columns of an output table. Threads fill segments of them, and
// consecutive segments are concatenated into Arrow arrays.

#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/record_stream.h"
#include "batch/formats/arrow/c_data.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/column_type.h"

namespace solvemill::arrow {

class OutputColumn {
 public:
  class Segment {
   public:
    virtual ~Segment() = default;
    // `rows` must be consecutive rows of one chunk.
    virtual void Append(Rows rows) = 0;
    virtual size_t bytes() const = 0;
  };

  explicit OutputColumn(ColumnType type) : type_(std::move(type)) {}
  virtual ~OutputColumn() = default;

  const ColumnType& type() const { return type_; }

  // Thread-safe. The segment must not outlive the column.
  virtual std::unique_ptr<Segment> NewSegment() const = 0;

  // Uses the threads of the current oneTBB arena. A typed kept column allows
  // only one segment. The caller releases the array.
  virtual absl::StatusOr<ArrowArray> Concatenate(
      std::span<const Segment* const> segments) const = 0;

 private:
  ColumnType type_;
};

enum class TableLayout {
  kArrays,
  kArraysAndEnums,  // Enums are dictionaries; see ColumnType::Kind::kEnum.
  // For CSV: flat, with lists as text and spreadsheet formulas escaped.
  kCells,
};

// Returns a struct column of all columns that `options` specifies.
std::unique_ptr<OutputColumn> MakeTableColumn(const SinkOptions& options,
                                              TableLayout layout);

// Returns a deterministic estimate of the output size of each of `rows`,
// indexed by row in the batch.
std::array<size_t, kBatchRows> EstimateRowBytes(Rows rows,
                                                const SinkOptions& options);

// The Sink that gathers all results into one record batch in memory.
class ResultSink final : public Sink {
 public:
  explicit ResultSink(const SinkOptions& options)
      : table_(MakeTableColumn(options, TableLayout::kArrays)) {}

  const ColumnType& type() const { return table_->type(); }

  std::unique_ptr<Buffer> NewBuffer() override;

  // Uses the current oneTBB arena's threads. The caller releases the array.
  absl::StatusOr<ArrowArray> MakeRecordBatch() const;

 private:
  class SegmentBuffer;

  const std::unique_ptr<OutputColumn> table_;
  std::vector<std::unique_ptr<OutputColumn::Segment>> segments_;
};

}  // namespace solvemill::arrow
