// The columns that an output copies from its inputs.
//
// A sink takes an instance's own fields from the Batch, and a typed column from
// the batch's chunk. For any other column, the source fills Batch::kept with
// text in the output's KeptForm.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/memory.h"
#include "batch/core/schema.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/column_type.h"

namespace solvemill {

// Returns the instance in `row` whose fields are written, or null. An invalid
// row has one only if it has no board and would be invalid when read back.
const void* GetWrittenInstance(const Batch& batch, size_t row);

// An instance's field as an output column. Problems that have a field of the
// same name share the column.
struct FlatField {
  FlatField(const Schema& schema, const Field& field);

  // The fields of all problems, each name once.
  static std::vector<FlatField> ListAll();

  // Returns null if `row` has no such field, or it could not be read.
  template <typename T>
  const T* GetValue(const Batch& batch, size_t row) const {
    const Field* const problem_field = by_problem[batch.problem(row)];
    if (problem_field == nullptr) return nullptr;
    if (batch.status(row) != ResultStatus::kInvalid && batch.has_instance(row))
      return &problem_field->GetValue<T>(batch.instance(row));
    const void* const instance = GetWrittenInstance(batch, row);
    return instance != nullptr && problem_field->IsSetIn(instance)
               ? &problem_field->GetValue<T>(instance)
               : nullptr;
  }

  const Field* field;  // The first problem's, which gives the name and type.
  std::array<const Field*, kMaxProblemIds> by_problem{};
};

// How an output stores kept columns.
enum class KeptForm {
  kNone,             // Not supported.
  kJson,             // As JSON values.
  kSpreadsheetText,  // As text that a spreadsheet will not evaluate.
  kTyped,            // In their own types if they have any, else as text.
};

// The columns that a command requests to keep.
struct KeepRequest {
  // Each is a column's name, NEW=OLD, or "all".
  std::vector<std::string> names;
  bool expands_all = true;            // If false, "all" is a column's name.
  std::vector<std::string> reserved;  // The output's own columns.
  std::string flag = "--keep";        // For messages.
  KeptForm form = KeptForm::kNone;
  std::string output_path;        // Its partition keys are not written again.
  bool writes_instances = false;  // The output has the instances' fields.
};

// Splits NEW=OLD, and strips the spaces around each. Other text is both names.
std::pair<std::string_view, std::string_view> ParseRenaming(
    std::string_view text);

struct KeptColumn {
  // The source of a typed column in rows that join several inputs.
  struct Joined {
    size_t list_index;  // In Batch::joined.
    size_t index;       // Among the kept columns of that list's input.
  };

  bool is_instance_field() const {
    return problem != nullptr || field.has_value();
  }
  bool is_text() const { return !is_instance_field() && type == nullptr; }

  // Fails unless `actual_type`, the column's type in `file_name`, matches
  // `type`.
  absl::Status CheckType(const ForeignType* actual_type,
                         std::string_view file_name) const;

  std::string name;
  std::string source = name;        // Its name in the input.
  const Schema* problem = nullptr;  // For a problem's nested column.
  std::optional<FlatField> field;
  // These are only for KeptForm::kTyped. A text column is written as
  // `number_type` if it holds JSON numbers.
  std::shared_ptr<const ForeignType> type;
  ColumnType::Kind number_type = ColumnType::Kind::kText;
  std::optional<Joined> joined;
  bool is_group = false;    // It is a column of --by or --sample.
  bool must_exist = false;  // A flag names it, and no schema has shown it.
};

struct KeptColumns {
  // Whether the output has `field` of `schema`; a null `field` means all
  // fields.
  bool ContainsField(const Schema& schema, const Field* field) const;

  KeptForm form = KeptForm::kNone;
  std::vector<KeptColumn> columns;
  std::string flag = "--keep";
  bool is_all = false;  // A column that is not kept is an error.
  bool writes_instances = false;
};

// Returns the InputSchema::ValueTypes bit of a JSON value, or 0 for null.
uint8_t ClassifyJson(std::string_view json);

// Returns the text that `cell` is kept as, or a default view for null. `cell`
// must be readable, or have come from JSON.
std::string_view FormatKeptCell(const Cell& cell, KeptForm form, Arena& arena);

// Like FormatKeptCell() in KeptForm::kJson, for a value that is JSON already.
std::string_view FormatKeptJson(std::string_view json, Arena& arena);

// Whether `column` can hold the JSON value `json` unchanged.
bool CanStoreValue(const KeptColumn& column, std::string_view json);

}  // namespace solvemill
