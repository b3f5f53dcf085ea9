// The in-memory form of records: a Source fills a Batch, the Engine solves it,
// and a Sink encodes it.

#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "batch/core/memory.h"
#include "batch/core/schema.h"

namespace solvemill {

// Zero-extends `count` bytes into `values`, with vector code. Returns whether
// all are below 128.
bool WidenBytes(const char* bytes, size_t count, int32_t* values);

// Copies `count` answers from `source` and derives their `statuses`, with
// vector code. Returns the minimum of 0 and the answers.
int64_t CopyAnswers(const int64_t* source, size_t count, int64_t* answers,
                    ResultStatus* statuses);

class Chunk;

// Large enough to amortize an indirect call, and small enough for the L1 cache.
inline constexpr size_t kBatchRows = 256;

// A row's index within its batch.
using Row = uint16_t;

// Rows 0 to `count` - 1.
std::span<const Row> GetFirstRows(size_t count);

// A record of an input. If `chunk` is null, all its values are null.
struct RecordReference {
  std::shared_ptr<const Chunk> chunk;
  size_t record = 0;
};

// Optional text for each row. The cells are initialized on first use.
class TextColumn {
 public:
  // False if no row has text.
  bool in_use() const { return in_use_; }

  // Empty if `row` has no text.
  std::string_view operator[](size_t row) const {
    return in_use_ ? cells_[row] : std::string_view();
  }

  // Distinguishes empty text (true) from null (false).
  bool Has(size_t row) const { return (*this)[row].data() != nullptr; }

  // Does not copy `text`. A default-constructed view represents null.
  void Set(size_t row, std::string_view text) {
    if (!in_use_) [[unlikely]]
      MarkInUse();
    cells_[row] = text;
  }

  // After this, threads may set different rows at the same time.
  void MarkInUse();

  void Clear() { in_use_ = false; }

 private:
  bool in_use_ = false;
  std::array<std::string_view, kBatchRows> cells_;
};

// An optional number or text for each row.
class ValueColumn {
 public:
  bool in_use() const {
    return !integers_.empty() || !doubles_.empty() || texts.in_use();
  }

  Value operator[](size_t row) const {
    if (texts.Has(row)) return texts[row];
    if (!integers_.empty() && integers_[row]) return *integers_[row];
    return doubles_.empty() || !doubles_[row] ? Value() : *doubles_[row];
  }

  void Set(size_t row, std::integral auto integer) {
    integers_.resize(kBatchRows);
    integers_[row] = integer;
  }
  void Set(size_t row, const Value& value);

  // After this, threads may set different rows at the same time.
  void MarkInUse(ValueType type);
  void Clear() {
    integers_.clear();
    doubles_.clear();
    texts.Clear();
  }

  // Public, so that loops over a text column can skip the type dispatch.
  TextColumn texts;

 private:
  std::vector<std::optional<int64_t>> integers_;
  std::vector<std::optional<double>> doubles_;
};

// A batch's instances of one problem, as an array of its solver's structs.
class InstanceArray {
 public:
  size_t size() const { return size_; }

  // The row that each instance is in.
  std::span<const Row> rows() const { return {rows_.data(), size_}; }

  const void* operator[](size_t i) const {
    assert(i < size_);
    return memory_.get() + i * instance_bytes_;
  }
  void* operator[](size_t i) {
    return const_cast<void*>(std::as_const(*this)[i]);
  }

 private:
  friend class Batch;

  size_t size_ = 0;
  size_t instance_bytes_ = 0;
  size_t constructed_count_ = 0;  // Instances zeroed for the current batch.
  std::unique_ptr<char[]> memory_;
  std::array<Row, kBatchRows> rows_;
};

// Consecutive records, stored by column. Lists and text are views into the
// arena or into the source chunk, which must outlive them.
class Batch {
 public:
  // Reinitializes to `size` rows that have no problem, id or outcome.
  void Reset(size_t size, int64_t first_index);

  // Clears the rows, but keeps their count, indexes and origin.
  void ClearRows();

  size_t size() const { return size_; }
  Arena& arena() { return arena_; }

  // Records that row 0 is record `first_record` of `chunk`, which provides the
  // rows' input positions and other input columns.
  void SetOrigin(const Chunk& chunk, size_t first_record);
  const Chunk* chunk() const { return chunk_; }
  size_t first_record() const { return first_record_; }

  // Returns the first row whose status is kInvalid.
  std::optional<size_t> FindInvalidRow() const;

  // Returns an error that includes the input position of `row`.
  absl::Status MakeError(size_t row, std::string_view reason) const;

  // `first_index` + `row`, unless overridden by SetIndex().
  int64_t index(size_t row) const {
    assert(row < size_);
    return has_explicit_indexes_ ? indexes_[row] : first_index_ + row;
  }
  bool has_explicit_indexes() const { return has_explicit_indexes_; }
  void SetIndex(size_t row, int64_t index);

  ProblemId problem(size_t row) const {
    assert(row < size_);
    return problems_[row];
  }

  // For a result, which names its problem and has no instance.
  void SetProblem(size_t row, ProblemId problem) {
    assert(row < size_ && problem < kMaxProblemIds);
    problems_[row] = problem;
  }

  // Adds a zeroed instance for each of `rows`, which may be in any order and
  // must have no problem yet. Returns the first of the contiguous instances.
  void* AddInstances(const Schema& schema, std::span<const Row> rows);
  void* AddInstance(const Schema& schema, Row row) {
    InstanceArray& array = arrays_[schema.id];
    if (array.size_ >= array.constructed_count_) [[unlikely]]
      ConstructInstances(schema, size_);
    LinkInstance(schema.id, row, array.size_++);
    return array[array.size_ - 1];
  }

  // Adds a shallow copy of `instance` for `row`, and returns the copy.
  void* CopyInstance(const Schema& schema, Row row, const void* instance) {
    return std::memcpy(AddInstance(schema, row), instance,
                       schema.instance_bytes);
  }

  // Removes the instance of `row`, which must be the most recently added.
  void RemoveLastInstance(size_t row);

  const InstanceArray& instances(ProblemId problem) const {
    return arrays_[problem];
  }
  InstanceArray& instances(ProblemId problem) { return arrays_[problem]; }

  // False for a row that could not be decoded.
  bool has_instance(size_t row) const {
    const std::span<const Row> rows = arrays_[problem(row)].rows();
    return positions_[row] < rows.size() && rows[positions_[row]] == row;
  }

  // Requires has_instance(row).
  const void* instance(size_t row) const {
    assert(has_instance(row));
    return arrays_[problem(row)][positions_[row]];
  }
  void* instance(size_t row) {
    return const_cast<void*>(std::as_const(*this).instance(row));
  }

  // Marks `row` as invalid. If it already is, keeps the earlier reason.
  void Reject(size_t row, std::string_view reason);

  // Removes the instances of invalid rows from the arrays that solvers receive.
  void DropInvalidInstances();

  // The partially decoded instance of `row` if it was dropped, otherwise null.
  const void* dropped_instance(size_t row) const {
    return dropped_instances_[row].data();
  }

  ResultStatus status(size_t row) const {
    assert(row < size_);
    return statuses_[row];
  }

  // 0 if the row's status has no answer.
  int64_t answer(size_t row) const {
    assert(row < size_ && status(row) != ResultStatus::kUnspecified);
    return answers_[row];
  }

  void SetAnswer(size_t row, int64_t answer) {
    assert(row < size_);
    statuses_[row] = GetAnswerStatus(answer);
    answers_[row] = answer;
  }

  // Sets the answers of `rows`, which may be in any order. Returns the minimum
  // of 0 and the answers.
  int64_t SetAnswers(std::span<const Row> rows, const int64_t* answers);

  Outcome outcome(size_t row) const;
  void SetOutcome(size_t row, const Outcome& outcome);

  // False if the rows have nothing but indexes, problems, statuses and answers.
  bool has_optional_columns() const {
    return ids.in_use() || solutions.in_use() || errors.in_use() ||
           has_extras();
  }
  bool has_extras() const {
    return std::ranges::any_of(extras, &ValueColumn::in_use);
  }

  // Visits each text column that is in use.
  void ForEachTextColumn(
      absl::FunctionRef<void(const TextColumn&)> visit) const;

  // An empty id or error is equivalent to null.
  TextColumn ids;
  TextColumn solutions;
  TextColumn errors;
  ByExtraColumn<ValueColumn> extras;

  // The input's other columns, as formats/rows/kept_columns.h describes. A
  // source that has none may leave it empty.
  std::vector<TextColumn> kept;

  // For rows that are not results, such as verdicts: see SinkOptions::columns.
  std::vector<ValueColumn> columns;
  // For rows that join several inputs: lists of each row's record in one input.
  // KeptColumn::joined selects a list.
  std::vector<std::vector<RecordReference>> joined;

 private:
  // Zeroes the instances of `schema` from the array's size up to `count`.
  void ConstructInstances(const Schema& schema, size_t count);

  void LinkInstance(ProblemId problem, Row row, size_t position) {
    assert(row < size_ && problems_[row] == kNoProblem);
    arrays_[problem].rows_[position] = row;
    positions_[row] = position;
    problems_[row] = problem;
  }

  size_t size_ = 0;
  int64_t first_index_ = 0;
  bool has_explicit_indexes_ = false;
  const Chunk* chunk_ = nullptr;
  size_t first_record_ = 0;
  std::array<ProblemId, kBatchRows> problems_;
  std::array<ResultStatus, kBatchRows> statuses_;
  std::array<int64_t, kBatchRows> answers_{};
  std::array<Row, kBatchRows> positions_{};  // In the problem's array.
  std::array<int64_t, kBatchRows> indexes_;
  std::array<InstanceArray, kMaxProblemIds> arrays_;
  TextColumn dropped_instances_;  // The bytes of instances.
  Arena arena_;
};

// The rows [begin, end) of a batch.
struct Rows {
  explicit Rows(const Batch& batch) : Rows(batch, 0, batch.size()) {}
  Rows(const Batch& batch, size_t begin, size_t end)
      : batch(batch), begin(begin), end(end) {
    assert(begin <= end && end <= batch.size());
  }

  size_t size() const { return end - begin; }

  size_t CountTextBytes() const;

  const Batch& batch;
  size_t begin;
  size_t end;
};

}  // namespace solvemill
