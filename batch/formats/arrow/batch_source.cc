#include "batch/formats/arrow/batch_source.h"

#include <algorithm>
#include <cassert>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/formats/arrow/array.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/read_rows.h"

namespace solvemill::arrow {
namespace {

using ArrayKind = Array::Kind;

bool HasScalarType(const Array& array) {
  const ArrayKind kind = array.kind();
  return kind == ArrayKind::kNull || kind == ArrayKind::kNumber ||
         kind == ArrayKind::kText;
}

bool MatchesFieldType(const Array& array, const Field& field) {
  if (field.type != FieldType::kIntList) return HasScalarType(array);
  if (array.kind() != ArrayKind::kList)
    return array.kind() == ArrayKind::kNull || array.kind() == ArrayKind::kText;
  const Array& elements = array.children().front();
  return HasScalarType(elements) ||
         (field.role == FieldRole::kBoard &&
          elements.kind() == ArrayKind::kList &&
          HasScalarType(elements.children().front()));
}

absl::Status CheckField(std::string_view name, const Array& array,
                        const Field* field) {
  if (field == nullptr || MatchesFieldType(array, *field))
    return absl::OkStatus();
  return MakeUsageError(absl::StrCat(
      "column ", name, " must hold ",
      field->type == FieldType::kIntList ? "lists of integers" : "integers",
      ", or text"));
}

absl::Status CheckGroup(const Header::Group& group,
                        const std::vector<Array>& arrays) {
  for (const Header::FlatColumn& flat : group.flat) {
    if (flat.column < arrays.size())
      RETURN_IF_ERROR(CheckField(arrays[flat.column].name(),
                                 arrays[flat.column], flat.field));
  }
  if (group.is_flat()) return absl::OkStatus();
  const Array& array = arrays[group.nested];
  if (array.kind() == ArrayKind::kNull) return absl::OkStatus();
  if (!array.is_struct())
    return MakeUsageError(
        absl::StrCat("column ", array.name(),
                     " must hold structs; --column takes a field "
                     "from a column of any name"));
  for (const Array& member : array.children())
    RETURN_IF_ERROR(CheckField(absl::StrCat(array.name(), ".", member.name()),
                               member,
                               FindMemberField(*group.schema, member.name())));
  return absl::OkStatus();
}

// Returns a usage error if a column's type cannot give any row a valid
// instance. `arrays` has the columns that `plan` uses, except partition keys.
absl::Status CheckTypes(const TablePlan& plan,
                        const std::vector<Array>& arrays) {
  if (plan.input->kind() != RecordKind::kInstances) return absl::OkStatus();
  for (const Header::ResultSource& id : plan.header.result_fields) {
    if (id.column >= arrays.size()) continue;
    const Array& array = arrays[id.column];
    if (!HasScalarType(array) && array.kind() != ArrayKind::kBool)
      return MakeUsageError(
          absl::StrCat("column ", array.name(), " must hold text or numbers"));
  }
  // Only the best-ranked groups are checked, since the columns of others may be
  // user data. If a flat group exists, so may a non-struct column that has a
  // problem's name.
  const Header::Group* best = nullptr;
  for (const Header::Group& group : plan.header.groups) {
    if (!group.is_flat()) {
      if (group.nested >= arrays.size()) continue;
      const Array& array = arrays[group.nested];
      if (!array.is_struct() && array.kind() != ArrayKind::kNull &&
          std::ranges::any_of(plan.header.groups, &Header::Group::is_flat))
        continue;
    }
    if (best == nullptr) best = &group;
    if (group.rank == best->rank) RETURN_IF_ERROR(CheckGroup(group, arrays));
  }
  return absl::OkStatus();
}

// Fills `batch` from `arrays`, starting at `first_row`. Thread-safe.
absl::Status DecodeRows(const TablePlan& plan, const std::vector<Array>& arrays,
                        int64_t first_row, Batch& batch) {
  const auto make_column = [&](const Array& array, const RowSet& rows) {
    return array.MakeCellColumn(first_row, batch.size(), rows, batch.arena());
  };
  const Header& header = plan.header;
  const RowSet rows = RowSet::First(batch.size());
  std::vector<CellColumn> columns;
  columns.reserve(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    columns.push_back(
        make_column(arrays[i], header.needs_cells[i] ? rows : RowSet()));
    columns.back().name = plan.GetName(i);
  }
  for (const Header::Group& group : header.groups) {
    if (group.nested >= arrays.size() || !arrays[group.nested].is_struct())
      continue;
    CellColumn& column = columns[group.nested];
    for (const Array& member : arrays[group.nested].children())
      column.members.push_back(make_column(member, column.not_null));
    column.has_structs = true;
  }
  RETURN_IF_ERROR(ReadRows(*plan.input, header, columns, rows, batch).status());
  ApplyBoardShape(*plan.input, batch);
  return absl::OkStatus();
}

// Large enough to amortize the cost of scheduling a chunk.
constexpr int64_t kChunkRows = 32 * kBatchRows;

struct BoundBatch {
  RecordBatch batch;
  std::shared_ptr<const TablePlan> plan;
  std::vector<Array> arrays;
};

// The read position in a row group. Each chunk passes it to its continuation.
struct Cursor {
  absl::Status ReadBatch() {
    bound = nullptr;
    ASSIGN_OR_RETURN(RecordBatch batch, group.read_batch());
    // A record batch has no null rows, whatever its struct says.
    ArrowArray rows = *batch.array;
    rows.null_count = 0;
    assert(rows.length <= group.row_count &&
           (rows.length > 0 || group.row_count == 0));
    const Array struct_array(*batch.schema, rows);
    const std::span<const Array> columns = struct_array.children();
    const std::vector<size_t>& used = plan->header.used;
    std::vector<Array> arrays;
    arrays.reserve(used.size());
    for (size_t i = 0; i < used.size(); ++i)
      arrays.push_back(columns[columns.size() == used.size() ? i : used[i]]);
    const absl::Status type_status = CheckTypes(*plan, arrays);
    // In a file, a wrong type is an input error instead of a usage error.
    if (!type_status.ok() && position.file_name != nullptr)
      return MakeInputError(
          absl::StrCat(*position.file_name, ": ", type_status.message()));
    RETURN_IF_ERROR(type_status);
    // A file's reader returns an oversized row as a batch of one row.
    const size_t max_bytes = GetMaxRecordBytes(plan->input->kind());
    if (rows.length == 1 && batch.memory_bytes > max_bytes)
      return position.MakeError("it is " + FormatLimitExceeded(max_bytes));
    bound =
        std::make_shared<BoundBatch>(std::move(batch), plan, std::move(arrays));
    next_row = 0;
    return absl::OkStatus();
  }

  RowGroup group;
  std::shared_ptr<const TablePlan> plan;
  InputMark mark;
  Position position;
  std::shared_ptr<const BoundBatch> bound;
  int64_t next_row = 0;  // In `bound`.
};

// Takes its rows from the cursor in Scan().
class RowRangeChunk final : public Chunk {
 public:
  explicit RowRangeChunk(std::unique_ptr<Cursor> cursor)
      : cursor_(std::move(cursor)),
        start_(cursor_->position),
        mark_(cursor_->mark) {
    input_index = mark_.input_index;
    memory_bytes = cursor_->group.memory_bytes;  // Until Scan() replaces it.
  }

  void Scan() override {
    Cursor& cursor = *cursor_;
    if (cursor.bound == nullptr ||
        cursor.next_row == cursor.bound->batch.array->length)
      status_ = cursor.ReadBatch();
    if (!status_.ok() || cursor.group.row_count == 0) return;
    bound_ = cursor.bound;
    first_row_ = cursor.next_row;
    size = std::min(kChunkRows, bound_->batch.array->length - first_row_);
    memory_bytes = bytes_per_row() * size;
    progress_bytes =
        static_cast<uint64_t>(absl::uint128(cursor.group.progress_bytes) *
                              size / cursor.group.row_count);
    cursor.next_row += size;
    cursor.group.row_count -= size;
    cursor.group.progress_bytes -= progress_bytes;
    cursor.position.Advance(size, 0, 0);
  }

  std::shared_ptr<Chunk> TakeContinuation() override {
    std::unique_ptr<Cursor> cursor = std::move(cursor_);
    if (!status_.ok() || cursor->group.row_count == 0) return nullptr;
    return std::make_shared<RowRangeChunk>(std::move(cursor));
  }

  absl::Status NumberRecords() override { return status_; }

  size_t bytes_per_row() const {
    return bound_->batch.memory_bytes / bound_->batch.array->length;
  }

  std::optional<ArrowArray> ExportKeptArray(size_t kept_index) const {
    const Header::Column column = bound_->plan->header.kept[kept_index];
    if (column == Header::kNoColumn) return std::nullopt;
    const ArrowArray& batch = *bound_->batch.kept;
    assert(std::cmp_less(column, batch.n_children));
    ArrowArray view = *batch.children[column];
    if (view.null_count != 0) view.null_count = -1;
    view.offset += batch.offset + first_row_;
    view.length = size;
    view.private_data = new std::shared_ptr(bound_);
    view.release = [](ArrowArray* array) {
      delete static_cast<std::shared_ptr<const BoundBatch>*>(
          array->private_data);
      array->release = nullptr;
    };
    return view;
  }

  Position Locate(size_t record) const override {
    Position position = start_;
    position.Advance(record, 0, 0);
    return position;
  }

  InputMark GetMarkAfter(size_t) const override { return mark_; }

 private:
  absl::Status Decode(size_t first_record, Batch& batch) const override {
    return DecodeRows(*bound_->plan, bound_->arrays, first_row_ + first_record,
                      batch);
  }

  std::unique_ptr<Cursor> cursor_;
  Position start_;
  InputMark mark_;
  absl::Status status_;
  std::shared_ptr<const BoundBatch> bound_;
  int64_t first_row_ = 0;
};

class RowGroupSource final : public Source {
 public:
  RowGroupSource(RowGroupGenerator next_group, TablePlan plan,
                 BatchSourceOptions options)
      : Source(options.first_index),
        next_group_(std::move(next_group)),
        plan_(std::make_shared<TablePlan>(std::move(plan))),
        options_(std::move(options)) {}

  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    ASSIGN_OR_RETURN(std::optional<RowGroup> group, next_group_());
    if (!group && options_.on_empty) std::exchange(options_.on_empty, {})();
    if (!group) return nullptr;
    if (group->row_count > 0) options_.on_empty = nullptr;
    const Position start = options_.start;
    options_.start.Advance(group->row_count, 0, 0);
    return std::make_shared<RowRangeChunk>(std::make_unique<Cursor>(
        *std::move(group), plan_, options_.mark, start));
  }

  // Reading happens in Chunk::Scan(), not in Next().
  bool CanReadAhead() const override { return true; }

 private:
  const RowGroupGenerator next_group_;
  const std::shared_ptr<const TablePlan> plan_;
  BatchSourceOptions options_;  // `start` is the next group's position.
};

}  // namespace

RowGroup RowGroup::FromBatch(RecordBatch batch) {
  return {.row_count = batch.array->length,
          .read_batch = [batch = std::move(batch)] { return batch; }};
}

std::unique_ptr<Source> OpenRowGroups(RowGroupGenerator next_group,
                                      TablePlan plan,
                                      BatchSourceOptions options) {
  return std::make_unique<RowGroupSource>(std::move(next_group),
                                          std::move(plan), std::move(options));
}

std::vector<Cell> ReadFirstRow(const RecordBatch& batch,
                               std::span<const size_t> indexes, Arena& arena) {
  std::vector<Cell> cells;
  if (batch.array->length == 0) return cells;
  arena.Adopt(batch.owner);
  for (const size_t index : indexes) {
    // A cell of a list or a struct points to its array.
    const auto array = std::make_shared<Array>(*batch.schema->children[index],
                                               *batch.array->children[index],
                                               batch.array->offset);
    arena.Adopt(array);
    cells.push_back(array->GetCell(0, arena));
  }
  return cells;
}

InputSchema ReadSchema(const RecordBatch& batch) {
  InputSchema schema;
  schema.file_name = "the record batch";
  for (const ArrowSchema* child :
       std::span(batch.schema->children, batch.schema->n_children)) {
    const std::string_view format = child->format;
    schema.Add({child->name != nullptr ? child->name : "",
                format == "+s" || format == "n" ? InputSchema::kObject
                                                : InputSchema::kOther});
  }
  schema.read_first_row = std::bind_front(ReadFirstRow, batch);
  return schema;
}

std::optional<ArrowArray> GetKeptArray(const Chunk* chunk, size_t kept_index) {
  const auto* const row_chunk = dynamic_cast<const RowRangeChunk*>(chunk);
  if (row_chunk == nullptr) return std::nullopt;
  return row_chunk->ExportKeptArray(kept_index);
}

size_t EstimateKeptRowBytes(const Chunk* chunk) {
  const auto* const row_chunk = dynamic_cast<const RowRangeChunk*>(chunk);
  return row_chunk != nullptr ? row_chunk->bytes_per_row() : 0;
}

}  // namespace solvemill::arrow
