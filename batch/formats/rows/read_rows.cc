#include "batch/formats/rows/read_rows.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/field_reader.h"
#include "batch/formats/rows/results.h"
#include "batch/problems/registry.h"
#include "batch/text/grid.h"

namespace solvemill {
namespace {

using Group = Header::Group;
using FlatColumn = Header::FlatColumn;

class InstanceReader {
 public:
  // `diagnostics` gets the warnings, and may be null.
  InstanceReader(const InputPlan& plan, const Header& header,
                 std::span<const CellColumn> columns, Batch& batch,
                 Diagnostics* diagnostics)
      : plan_(plan),
        header_(header),
        columns_(columns),
        batch_(batch),
        diagnostics_(diagnostics) {}

  const Group* Read(const RowSet& rows) {
    for (const Header::ResultSource& id : header_.result_fields)
      ReadIds(columns_[id.column], rows);
    const Group* last_group = nullptr;
    size_t group_count = 0;
    for (const Group& group : header_.groups) {
      if (!group.is_flat() && (rows & columns_[group.nested].not_null).empty())
        continue;
      last_group = &group;
      ++group_count;
    }
    if (group_count > 1) {
      const std::vector<RowSet> group_rows = AssignRowsToGroups(rows);
      for (size_t i = 0; i < group_rows.size(); ++i)
        ReadGroup(header_.groups[i], group_rows[i]);
    } else if (group_count == 1) {
      // If the only group is flat, even an empty row belongs to its problem.
      ReadGroup(*last_group, header_.groups.size() == 1 && last_group->is_flat()
                                 ? rows
                                 : FindPresentRows(*last_group, rows));
    }
    return last_read_group_;
  }

 private:
  void ReadIds(const CellColumn& column, const RowSet& rows) {
    const bool is_first = &column == &columns_[header_.result_fields[0].column];
    (rows & column.not_null).ForEach([&](Row row) {
      if (is_first && column.texts != nullptr)
        return batch_.ids.Set(row, column.texts[row]);
      absl::StatusOr<std::string_view> id =
          ToId(column.At(row), batch_.arena());
      if (id.ok() && id->empty()) return;
      if (!batch_.ids[row].empty()) id = MakeDuplicateError();
      id.ok() ? batch_.ids.Set(row, *id)
              : batch_.Reject(row, FormatCellError("id", id.status()));
    });
  }

  // Returns the rows of each group. A row goes to the group of lowest rank that
  // has values for it. Values in two groups of that rank make it invalid.
  std::vector<RowSet> AssignRowsToGroups(const RowSet& rows) {
    const std::span<const Group> groups = header_.groups;
    std::vector<RowSet> group_rows(groups.size());
    RowSet unassigned_rows = rows;
    RowSet outranked_rows;
    RowSet mismatched_rows;  // Their group contradicts the `problem` column.
    for (size_t i = 0; i < groups.size(); ++i) {
      if (i > 0 && groups[i].rank != groups[i - 1].rank)
        outranked_rows = rows - unassigned_rows;
      // A row that was invalid because it held two problems stays invalid.
      const RowSet other_problem_rows = FindOtherProblemRows(groups[i], rows);
      const RowSet skipped_rows = other_problem_rows.Filter([&](Row row) {
        return columns_[header_.status].At(row).text != "STATUS_INVALID";
      });
      const RowSet rows_with_value =
          FindRowsWithAnyField(groups[i], rows - skipped_rows);
      WarnUnreadColumns(groups[i], rows_with_value & outranked_rows);
      for (size_t j = 0; j < i; ++j)
        RejectConflictingRows(
            groups[j], groups[i],
            (rows_with_value & group_rows[j]) - outranked_rows);
      group_rows[i] = rows_with_value & unassigned_rows;
      unassigned_rows = unassigned_rows - rows_with_value;
      mismatched_rows = mismatched_rows | (group_rows[i] & other_problem_rows);
    }
    mismatched_rows.ForEach([&](Row row) {
      batch_.Reject(row, "it has the columns of another problem than it names");
    });
    // A row with no values goes to the first group that is not absent in it,
    // such as an empty struct. Its error can then name that problem.
    for (size_t i = 0; i < groups.size(); ++i) {
      if (!groups[i].is_flat() && !columns_[groups[i].nested].has_structs)
        WarnUnreadColumns(groups[i],
                          (rows - unassigned_rows).Filter([&](Row row) {
                            return columns_[groups[i].nested].At(row).type !=
                                   Cell::Type::kStruct;
                          }));
      const RowSet present_rows = FindPresentRows(groups[i], unassigned_rows);
      group_rows[i] = group_rows[i] | present_rows;
      unassigned_rows = unassigned_rows - present_rows;
    }
    return group_rows;
  }

  RowSet FindOtherProblemRows(const Group& group, const RowSet& rows) const {
    if (header_.problem == Header::kNoColumn) return {};
    return rows.Filter([&](Row row) {
      const std::string_view name = columns_[header_.problem].At(row).text;
      return std::ranges::any_of(GetProblems(), [&](const Problem& other) {
        return &other.schema != group.schema && other.schema.enum_name == name;
      });
    });
  }

  // Calls `visit(column, field)` for each unshared column of `group`.
  void ForEachColumn(const Group& group, const auto& visit) const {
    if (!group.is_flat()) {
      for (const CellColumn& member : columns_[group.nested].members)
        visit(member, FindMemberField(*group.schema, member.name));
    }
    for (const FlatColumn& flat : group.flat) {
      if (flat.is_shared) continue;
      if (flat.elements.empty()) visit(columns_[flat.column], flat.field);
      for (const Header::Column element : flat.elements) {
        if (element != Header::kNoColumn) visit(columns_[element], flat.field);
      }
    }
  }

  RowSet FindRowsWithAnyField(const Group& group, RowSet rows) const {
    if (!group.is_flat()) rows = rows & columns_[group.nested].not_null;
    RowSet rows_with_value;
    if (rows.empty()) return rows_with_value;
    ForEachColumn(group, [&](const CellColumn& column, const Field* field) {
      rows_with_value =
          rows_with_value |
          FindRowsWithValue(column, field, rows - rows_with_value);
    });
    return rows_with_value;
  }

  RowSet FindPresentRows(const Group& group, const RowSet& rows) const {
    if (!group.is_flat()) {
      const CellColumn& column = columns_[group.nested];
      return column.has_structs ? rows & column.not_null
                                : FindRowsWithValue(column, nullptr, rows);
    }
    RowSet present_rows;
    ForEachColumn(group, [&](const CellColumn& column, const Field*) {
      present_rows = present_rows | FindRowsWithValue(column, nullptr, rows);
    });
    return present_rows;
  }

  void WarnUnreadColumns(const Group& group, const RowSet& rows) const {
    if (rows.empty() || diagnostics_ == nullptr) return;
    const auto warn = [&](const CellColumn& column, const Field* field) {
      const Header::Column index = &column - columns_.data();
      if (index >= header_.used.size() ||
          std::ranges::contains(header_.kept, index) ||
          (field != nullptr &&
           plan_.options().FindMapping(field->name) != nullptr) ||
          FindRowsWithValue(column, field, rows).empty())
        return;
      diagnostics_->Warn(absl::StrCat(
          "ignoring the column ", QuoteText(column.name),
          "; beside a problem, it is not read as ", group.schema->field.name,
          field != nullptr ? "." : "", field != nullptr ? field->name : ""));
    };
    group.is_flat() ? ForEachColumn(group, warn)
                    : warn(columns_[group.nested], nullptr);
  }

  void RejectConflictingRows(const Group& first, const Group& group,
                             const RowSet& rows) {
    const std::string_view name = group.schema->field.name;
    rows.ForEach([&](Row row) {
      batch_.Reject(
          row, first.schema == group.schema
                   ? FormatCellError(name, MakeDuplicateError())
               : group.is_flat()
                   ? absl::StrCat("columns of ", name,
                                  " are set beside another problem's; choose "
                                  "with --problem")
                   : absl::StrCat(name,
                                  " is set beside another problem; an instance "
                                  "holds one"));
    });
  }

  void ReadGroup(const Group& group, const RowSet& rows) {
    if (rows.empty()) return;
    last_read_group_ = &group;
    std::array<Row, kBatchRows> row_list;
    size_t row_count = 0;
    rows.ForEach([&](Row row) { row_list[row_count++] = row; });
    batch_.AddInstances(*group.schema, {row_list.data(), row_count});

    FieldReader reader(*group.schema, group.is_flat(), rows, batch_);
    if (!group.is_flat())
      ReadStructs(*group.schema, columns_[group.nested], rows, reader);
    for (const FlatColumn& flat : group.is_flat() ? group.flat : group.mapped) {
      flat.elements.empty() ? reader.Read(columns_[flat.column], *flat.field)
                            : ReadRange(flat, reader);
    }
    reader.Finish(plan_.options().board.has_value());
  }

  void ReadStructs(const Schema& schema, const CellColumn& column,
                   const RowSet& rows, FieldReader& reader) {
    const std::string_view name = schema.field.name;
    if (!column.has_structs) {
      const Field* const board = schema.FindFieldByRole(FieldRole::kBoard);
      const std::string expected =
          board == nullptr
              ? "an object"
              : absl::StrCat("an object; for a board, give --column ",
                             board->name, "=", name);
      rows.ForEach([&](Row row) {
        if (const Cell cell = column.At(row); cell.type != Cell::Type::kStruct)
          batch_.Reject(row,
                        FormatCellError(name, MakeTypeError(expected, cell)));
      });
    }
    for (const CellColumn& member : column.members) {
      if (const Field* const field = FindMemberField(schema, member.name)) {
        reader.Read(member, *field);
        continue;
      }
      // A mistyped goal must not be solved as the default one.
      FindRowsWithValue(member, nullptr, rows).ForEach([&](Row row) {
        batch_.Reject(
            row, absl::StrCat(name, " has no field ", QuoteText(member.name)));
      });
    }
  }

  // Reads the element columns of `range` as one column of lists.
  void ReadRange(const FlatColumn& range, FieldReader& reader) const {
    std::vector<Cell> cells;
    const auto get_list = [&](Row row) {
      cells.clear();
      for (const Header::Column element : range.elements)
        cells.push_back(element != Header::kNoColumn ? columns_[element].At(row)
                                                     : Cell());
      return Cell{
          .type = Cell::Type::kList,
          .is_empty = std::ranges::all_of(cells, IsAbsent),
          .for_each =
              [](const Cell& list, Arena&, Cell::Visitor visit) {
                for (const Cell& cell :
                     *static_cast<const std::vector<Cell>*>(list.source))
                  visit("", IsAbsent(cell) ? Cell() : cell);
              },
          .source = &cells};
    };
    reader.Read({.get_cell = get_list}, *range.field);
  }

  const InputPlan& plan_;
  const Header& header_;
  const std::span<const CellColumn> columns_;
  Batch& batch_;
  Diagnostics* const diagnostics_;
  const Group* last_read_group_ = nullptr;
};

// Returns the part of `cell` at `path`, such as b.0.c, or nothing.
std::optional<Cell> FindCellAtPath(const Cell& cell, std::string_view path,
                                   Arena& arena) {
  if (cell.type != Cell::Type::kList && cell.type != Cell::Type::kStruct)
    return std::nullopt;
  const auto [segment, rest] = std::pair<std::string_view, std::string_view>(
      absl::StrSplit(path, absl::MaxSplits('.', 1)));
  std::optional<Cell> found;
  bool is_exact = false;
  size_t index = 0;
  cell.ForEach(arena, [&](std::string_view name, const Cell& child) {
    if (is_exact) return;
    is_exact = cell.type == Cell::Type::kList
                   ? absl::AlphaNum(index++).Piece() == segment
                   : name == segment;
    if (is_exact || (!found && NormalizeName(name) == NormalizeName(segment)))
      found = child;
  });
  return found && !rest.empty() ? FindCellAtPath(*found, rest, arena) : found;
}

// Returns a column with `cells[0]` in row `first`, and no rows yet.
CellColumn MakeColumn(std::string_view name, const Cell* cells, Row first) {
  return {name, RowSet(),
          [cells, first](Row row) { return cells[row - first]; }};
}

CellColumn MakePathColumn(const Header::Derived& path, const CellColumn& root,
                          const RowSet& rows, Arena& arena) {
  Cell* const cells =
      arena.Allocate<Cell>(rows.back() - rows.front() + 1).data();
  CellColumn column = MakeColumn(path.name, cells, rows.front());
  column.not_null = (rows & root.not_null).Filter([&](Row row) {
    const std::optional<Cell> cell = FindCellAtPath(
        root.At(row), path.name.substr(path.name.find('.') + 1), arena);
    path.expectation->Record(cell.has_value());
    return (cells[row - rows.front()] = cell.value_or(Cell())).type !=
           Cell::Type::kNull;
  });
  return column;
}

// Gives a nested problem's `column` a column for each member of its structs.
void SplitStructs(CellColumn& column, const RowSet& rows, Arena& arena) {
  const Row first = rows.front();
  const size_t row_count = rows.back() - first + 1;
  absl::InlinedVector<Cell*, 8> cells;
  std::vector<CellColumn>& members = column.members;
  members.clear();
  (rows & column.not_null).ForEach([&](Row row) {
    const Cell cell = column.At(row);
    if (cell.type != Cell::Type::kStruct) return;
    cell.ForEach(arena, [&](std::string_view name, const Cell& member) {
      if (member.type == Cell::Type::kNull) return;
      size_t i = row == first ? members.size() : 0;
      while (i < members.size() &&
             (members[i].name != name || members[i].not_null.Has(row)))
        ++i;
      if (i == members.size()) {
        cells.push_back(arena.Allocate<Cell>(row_count).data());
        members.push_back(MakeColumn(name, cells.back(), first));
      }
      cells[i][row - first] = member;
      members[i].not_null.Add(row);
    });
  });
}

// Appends the derived columns, and splits the nested ones.
void CompleteColumns(const Header& header, std::vector<CellColumn>& columns,
                     const RowSet& rows, Arena& arena) {
  columns.resize(header.used.size());
  for (const Header::Derived& derived : header.derived) {
    columns.push_back(
        derived.key == nullptr
            ? MakePathColumn(derived, columns[derived.root], rows, arena)
            : CellColumn{
                  derived.name, derived.key->value ? kAllRows : RowSet(),
                  [key = derived.key](Row) { return GetKeyCell(*key); }});
  }
  for (const Group& group : header.groups) {
    if (!group.is_flat() && !columns[group.nested].has_structs)
      SplitStructs(columns[group.nested], rows, arena);
  }
}

// Returns the first of `rows` that is ambiguous, with the reason.
std::optional<std::pair<Row, std::string>> FindAmbiguousRow(
    const InputPlan& plan, const Header& header,
    std::span<const CellColumn> columns, const RowSet& rows, Batch& batch) {
  std::optional<std::pair<Row, std::string>> found;
  if (header.ambiguity_candidates.empty()) return found;
  rows.ForEach([&](Row row) {
    if (!batch.has_instance(row) || batch.status(row) == ResultStatus::kInvalid)
      return;
    for (const Header::Column candidate : header.ambiguity_candidates) {
      const CellColumn& column = columns[candidate];
      if (found || !column.not_null.Has(row)) continue;
      std::string reason = FindAmbiguity(plan, {column.name, column.At(row)},
                                         GetProblem(batch.problem(row)).schema,
                                         batch.instance(row), batch.arena());
      if (!reason.empty()) found.emplace(row, std::move(reason));
    }
  });
  return found;
}

// Fails if `row`, an answer that would be matched by position, has a value in
// an unread column that could be its key.
absl::Status CheckNoUnreadKey(const InputPlan& plan, const Header& header,
                              std::span<const CellColumn> columns, Row row,
                              const Batch& batch) {
  for (const Header::Column candidate : header.ambiguity_candidates) {
    const CellColumn& column = columns[candidate];
    if (IsAbsent(column.At(row))) continue;
    const ReadOptions& options = plan.options();
    return batch.MakeError(
        row, absl::StrCat("the row has no id or index, but the column ",
                          QuoteText(column.name),
                          " could be its key; if it holds ids, give ",
                          options.FormatColumnFlag("id", column.name),
                          ", if it holds indexes from 0, ",
                          options.FormatColumnFlag("index", column.name),
                          ", and to ignore it, ",
                          options.FormatFlags({{"match", "position"}})));
  }
  return absl::OkStatus();
}

// Tests the ambiguity candidates, and copies the kept text columns.
absl::Status FinishRows(const InputPlan& plan, const Header& header,
                        std::span<const CellColumn> columns, const RowSet& rows,
                        Batch& batch) {
  if (const auto found = FindAmbiguousRow(plan, header, columns, rows, batch))
    return batch.MakeError(found->first, found->second);
  const KeptColumns& kept = plan.kept();
  batch.kept.resize(kept.columns.size());
  absl::Status status;
  for (size_t i = 0; i < kept.columns.size(); ++i) {
    if (header.kept[i] == Header::kNoColumn || !kept.columns[i].is_text())
      continue;
    const CellColumn& column = columns[header.kept[i]];
    (column.verbatim != nullptr ? rows : rows & column.not_null)
        .ForEach([&](Row row) {
          const Cell cell = column.GetVerbatim(row);
          const bool is_readable =
              cell.type != Cell::Type::kUnreadable ||
              (kept.form == KeptForm::kJson && !cell.json.empty());
          // Only a whole column's type is known before the rows are read.
          if (kept.form == KeptForm::kTyped &&
              header.kept[i] >= header.used.size() &&
              cell.type >= Cell::Type::kInteger &&
              cell.type <= Cell::Type::kFloat)
            return status.Update(batch.MakeError(
                row, absl::StrCat(
                         "cannot keep the number at ", QuoteText(column.name),
                         " with its type; keep the column that holds it")));
          if (is_readable && CanStoreValue(kept.columns[i], cell.json))
            return batch.kept[i].Set(
                row, FormatKeptCell(cell, kept.form, batch.arena()));
          status.Update(batch.MakeError(
              row,
              absl::StrCat("cannot keep the column ", QuoteText(column.name),
                           ": it ",
                           is_readable ? "has another type than in the first "
                                         "records; read a regular file"
                                       : cell.text)));
        });
  }
  return status;
}

}  // namespace

absl::StatusOr<const Header::Group*> ReadRows(const InputPlan& plan,
                                              const Header& header,
                                              std::vector<CellColumn>& columns,
                                              const RowSet& rows,
                                              Batch& batch) {
  if (rows.empty()) return nullptr;
  CompleteColumns(header, columns, rows, batch.arena());
  const Group* group = nullptr;
  absl::Status status;
  if (plan.kind() == RecordKind::kInstances) {
    group = InstanceReader(plan, header, columns, batch, &plan.diagnostics())
                .Read(rows);
  } else if (plan.kind() == RecordKind::kAnswers) {
    rows.ForEach([&](Row row) {
      ReadAnswer(plan.options(), header, columns, row, batch);
      if (batch.index(row) == kNoIndex && batch.ids[row].empty() &&
          batch.errors[row].empty())
        status.Update(CheckNoUnreadKey(plan, header, columns, row, batch));
    });
  } else {
    rows.ForEach([&](Row row) {
      if (status.ok()) status = ReadResult(header, columns, row, batch);
    });
  }
  RETURN_IF_ERROR(status);
  RETURN_IF_ERROR(FinishRows(plan, header, columns, rows, batch));
  return group;
}

std::string FindAmbiguityInRow(const InputPlan& plan, const Header& header,
                               std::span<const NamedCell> first_row) {
  const auto storage = std::make_unique<Batch>();
  Batch& batch = *storage;
  batch.Reset(1, 0);
  std::vector<CellColumn> columns;
  for (const size_t index : header.used) {
    const NamedCell& column = first_row[index];
    columns.push_back(
        {column.name, kAllRows, [&column](Row) { return column.cell; }});
  }
  const RowSet rows = RowSet::FromRow(0);
  CompleteColumns(header, columns, rows, batch.arena());
  const Group* group =
      InstanceReader(plan, header, columns, batch, nullptr).Read(rows);
  if (group != nullptr && group->is_flat() &&
      (batch.status(0) == ResultStatus::kInvalid ||
       !GetProblem(group->schema->id).validate(batch.instance(0)).ok()))
    group = nullptr;
  std::string reason =
      FindMisreadBoards(plan, header, group, first_row, batch.arena());
  for (const Group& candidate : header.groups) {
    if (reason.empty())
      reason = FindGoalRange(plan, candidate, first_row, batch.arena());
  }
  const auto found = FindAmbiguousRow(plan, header, columns, rows, batch);
  return reason.empty() && found ? found->second : reason;
}

absl::Status ReadPartitionKeys(const InputPlan& plan, const Header& header,
                               Batch& batch) {
  const RowSet rows = RowSet::First(batch.size());
  std::vector<CellColumn> columns;
  CompleteColumns(header, columns, rows, batch.arena());
  for (const auto [field, column] : header.result_fields) {
    if (field != ResultField::kId) continue;
    rows.ForEach([&](Row row) {
      if (batch.ids[row].empty())
        batch.ids.Set(
            row, ToId(columns[column].At(row), batch.arena()).value_or(""));
    });
  }
  const bool is_flat = plan.schema().layout == InputSchema::Layout::kNumbers;
  for (const Group& group : header.groups) {
    for (const FlatColumn& flat : group.flat) {
      if (!flat.elements.empty() || !(is_flat || flat.is_mapped)) continue;
      const RowSet unset_rows = rows.Filter([&](Row row) {
        return batch.problem(row) == group.schema->id &&
               batch.has_instance(row) &&
               !flat.field->IsSetIn(batch.instance(row));
      });
      FieldReader reader(*group.schema, is_flat, unset_rows, batch);
      reader.Read(columns[flat.column], *flat.field);
      reader.Finish(plan.options().board.has_value());
    }
  }
  return FinishRows(plan, header, columns, rows, batch);
}

void ApplyBoardShape(const InputPlan& plan, Batch& batch) {
  const ReadOptions& options = plan.options();
  if (!options.IsShapeSpecified()) return;
  // A kept column may suggest another shape, so a square's width is written
  // too.
  const bool is_kept = !plan.kept().columns.empty();
  for (const Problem& problem : GetProblems()) {
    const Field* const board =
        problem.schema.FindFieldByRole(FieldRole::kBoard);
    const Field* const width =
        problem.schema.FindFieldByRole(FieldRole::kWidth);
    if (board == nullptr || width == nullptr) continue;
    InstanceArray& instances = batch.instances(problem.schema.id);
    for (size_t i = 0; i < instances.size(); ++i) {
      const size_t cell_count = board->GetValue<IntList>(instances[i]).size();
      if (width->IsSetIn(instances[i]) || cell_count == 0) continue;
      const int side = std::lround(std::sqrt(cell_count));
      const BoardSize size = options.board.value_or(BoardSize{side, side});
      if (cell_count == size.cell_count()) {
        if (size.rows != size.columns || is_kept)
          width->GetValue<int32_t>(instances[i]) = size.columns;
      } else if (options.board && !options.is_exclusion) {
        batch.Reject(instances.rows()[i],
                     absl::StrCat(board->name, " has ", cell_count,
                                  " values, but --board is ", size.rows, "x",
                                  size.columns));
      }
    }
  }
}

const Field* FindMemberField(const Schema& schema, std::string_view name) {
  if (const Field* const exact_match = schema.FindFieldByName(name))
    return exact_match;
  for (const Field& field : schema.fields) {
    if (MatchesField(name, field)) return &field;
  }
  return nullptr;
}

absl::Status RejectRecord(RecordKind kind, std::string_view reason, Row row,
                          Batch& batch) {
  if (kind == RecordKind::kResults) return batch.MakeError(row, reason);
  if (kind == RecordKind::kInstances) {
    batch.Reject(row, reason);
  } else {
    batch.SetIndex(row, kUnreadableKey);
    batch.errors.Set(row, batch.arena().Copy(reason));
  }
  return absl::OkStatus();
}

}  // namespace solvemill
