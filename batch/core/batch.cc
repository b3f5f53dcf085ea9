#include "batch/core/batch.h"

#include <cstring>
#include <numeric>
#include <variant>

#include "batch/core/record_stream.h"

namespace solvemill {
namespace {

// Whether `rows` is 0 to `batch_size` - 1, so that a column can be bulk-copied.
bool AreAllInOrder(std::span<const Row> rows, size_t batch_size) {
  return std::ranges::equal(rows, GetFirstRows(batch_size));
}

}  // namespace

std::span<const Row> GetFirstRows(size_t count) {
  static constexpr auto kAllRows = [] {
    std::array<Row, kBatchRows> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return std::span(kAllRows).first(count);
}

void TextColumn::MarkInUse() {
  if (!std::exchange(in_use_, true)) cells_.fill({});
}

void ValueColumn::Set(size_t row, const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) Set(row, *integer);
  if (const auto* text = std::get_if<std::string_view>(&value))
    texts.Set(row, text->empty() ? "" : *text);
  if (const auto* number = std::get_if<double>(&value)) {
    MarkInUse(ValueType::kDouble);
    doubles_[row] = *number;
  }
}

void ValueColumn::MarkInUse(ValueType type) {
  switch (type) {
    case ValueType::kInteger:
      return integers_.resize(kBatchRows);
    case ValueType::kText:
      return texts.MarkInUse();
    case ValueType::kDouble:
      return doubles_.resize(kBatchRows);
  }
}

void Batch::Reset(size_t size, int64_t first_index) {
  assert(size <= kBatchRows);
  size_ = size;
  first_index_ = first_index;
  has_explicit_indexes_ = false;
  chunk_ = nullptr;
  ClearRows();
}

void Batch::ClearRows() {
  problems_.fill(kNoProblem);
  statuses_.fill(ResultStatus::kUnspecified);
  for (InstanceArray& array : arrays_)
    array.size_ = array.constructed_count_ = 0;
  for (TextColumn* column : {&ids, &solutions, &errors, &dropped_instances_})
    column->Clear();
  for (ValueColumn& column : extras) column.Clear();
  for (TextColumn& column : kept) column.Clear();
  for (ValueColumn& column : columns) column.Clear();
  for (std::vector<RecordReference>& list : joined) list.clear();
  arena_.Reset();
}

void Batch::SetOrigin(const Chunk& chunk, size_t first_record) {
  chunk_ = &chunk;
  first_record_ = first_record;
}

std::optional<size_t> Batch::FindInvalidRow() const {
  for (size_t row = 0; row < size() && errors.in_use(); ++row) {
    if (status(row) == ResultStatus::kInvalid) return row;
  }
  return std::nullopt;
}

absl::Status Batch::MakeError(size_t row, std::string_view reason) const {
  return chunk_ != nullptr ? chunk_->MakeError(first_record_ + row, reason)
                           : absl::InvalidArgumentError(reason);
}

void Batch::SetIndex(size_t row, int64_t index) {
  if (index == this->index(row)) return;
  if (!std::exchange(has_explicit_indexes_, true))
    std::iota(indexes_.begin(), indexes_.begin() + size_, first_index_);
  indexes_[row] = index;
}

void Batch::ConstructInstances(const Schema& schema, size_t count) {
  InstanceArray& array = arrays_[schema.id];
  assert(array.size_ < count && count <= kBatchRows);
  if (array.memory_ == nullptr) {
    array.instance_bytes_ = schema.instance_bytes;
    array.memory_ = std::make_unique_for_overwrite<char[]>(
        kBatchRows * schema.instance_bytes);
  }
  std::memset(array.memory_.get() + array.size_ * schema.instance_bytes, 0,
              (count - array.size_) * schema.instance_bytes);
  array.constructed_count_ = count;
}

void* Batch::AddInstances(const Schema& schema, std::span<const Row> rows) {
  const ProblemId problem = schema.id;
  InstanceArray& array = arrays_[problem];
  const size_t first = array.size_;
  ConstructInstances(schema, first + rows.size());
  if (AreAllInOrder(rows, size_)) {
    assert(first == 0);
    std::ranges::copy(rows, array.rows_.begin());
    std::ranges::copy(rows, positions_.begin());
    problems_.fill(problem);
  } else {
    for (size_t i = 0; i < rows.size(); ++i)
      LinkInstance(problem, rows[i], first + i);
  }
  array.size_ += rows.size();
  return array[first];
}

void Batch::RemoveLastInstance(size_t row) {
  InstanceArray& array = arrays_[problem(row)];
  assert(array.size_ > 0 && array.rows().back() == row);
  std::memset(array[array.size_ - 1], 0, array.instance_bytes_);
  --array.size_;
  problems_[row] = kNoProblem;
}

void Batch::Reject(size_t row, std::string_view reason) {
  if (status(row) != ResultStatus::kInvalid)
    SetOutcome(row, Outcome::Invalid(arena_.Copy(reason)));
}

void Batch::DropInvalidInstances() {
  if (!errors.in_use()) return;
  for (InstanceArray& array : arrays_) {
    size_t valid_count = 0;
    for (size_t i = 0; i < array.size_; ++i) {
      const Row row = array.rows_[i];
      if (statuses_[row] == ResultStatus::kInvalid) {
        dropped_instances_.Set(row,
                               arena_.Copy({static_cast<const char*>(array[i]),
                                            array.instance_bytes_}));
        continue;
      }
      std::memmove(array[valid_count], array[i], array.instance_bytes_);
      array.rows_[valid_count] = row;
      positions_[row] = valid_count++;
    }
    array.size_ = array.constructed_count_ = valid_count;
  }
}

int64_t Batch::SetAnswers(std::span<const Row> rows, const int64_t* answers) {
  if (AreAllInOrder(rows, size_))
    return CopyAnswers(answers, size_, answers_.data(), statuses_.data());
  int64_t min_answer = 0;
  for (const Row row : rows) {
    min_answer = std::min(min_answer, *answers);
    SetAnswer(row, *answers++);
  }
  return min_answer;
}

Outcome Batch::outcome(size_t row) const {
  Outcome outcome{
      status(row), answer(row),
      solutions.Has(row) ? std::optional(solutions[row]) : std::nullopt,
      errors[row]};
  for (const ResultColumn& column : kExtraColumns)
    outcome.extras[column.field] = extras[column.field][row];
  return outcome;
}

void Batch::SetOutcome(size_t row, const Outcome& outcome) {
  assert(row < size_);
  statuses_[row] = outcome.status;
  answers_[row] = outcome.answer;
  if (outcome.solution)
    solutions.Set(row, outcome.solution->empty() ? "" : *outcome.solution);
  if (!outcome.error.empty()) errors.Set(row, outcome.error);
  for (const ResultColumn& column : kExtraColumns) {
    if (const Value& value = outcome.extras[column.field]; !IsNull(value))
      extras[column.field].Set(row, value);
  }
}

void Batch::ForEachTextColumn(
    absl::FunctionRef<void(const TextColumn&)> visit) const {
  const auto visit_if_used = [&](const TextColumn& column) {
    if (column.in_use()) visit(column);
  };
  for (const TextColumn* column : {&ids, &solutions, &errors})
    visit_if_used(*column);
  for (const ValueColumn& column : extras) visit_if_used(column.texts);
  for (const TextColumn& column : kept) visit_if_used(column);
  for (const ValueColumn& column : columns) visit_if_used(column.texts);
}

size_t Rows::CountTextBytes() const {
  size_t bytes = 0;
  batch.ForEachTextColumn([&](const TextColumn& column) {
    size_t sum = 0;
    for (size_t row = begin; row < end; ++row) sum += column[row].size();
    bytes += sum;
  });
  return bytes;
}

}  // namespace solvemill
