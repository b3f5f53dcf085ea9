// Private functions for the Python package, so that it need not duplicate the
// column rules. The package bundles its own copy of the library, so they may
// change in any release.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "api/engine.h"
#include "api/solvemill.h"
#include "batch/core/errors.h"
#include "batch/core/option.h"
#include "batch/core/text.h"
#include "batch/formats/json/reader.h"
#include "batch/formats/output.h"
#include "batch/formats/rows/kept_columns.h"

namespace solvemill::api {
namespace {

Option MakeRepeatedOption(std::string name, std::vector<std::string>& list) {
  return {.label = {std::move(name)}, .set = [&list](std::string_view text) {
            list.emplace_back(text);
            return absl::OkStatus();
          }};
}

// The columns of some Python rows, and the options to bind them with.
struct BindRequest {
  Options DeclareOptions() {
    return JoinOptions({DeclareInstanceOptions(input),
                        {MakeColumnOption(RecordKind::kAnswers, input.mappings),
                         MakeRepeatedOption("name", names),
                         MakeRepeatedOption("value", first_row),
                         MakeRepeatedOption("also", extra_names),
                         MakeRepeatedOption("keep", keep.names),
                         MakeRepeatedOption("reserved", keep.reserved),
                         MakeFlagOption("answers", "", has_answers),
                         MakeFlagOption("partial", "", is_partial),
                         MakeFlagOption("goal", "", input.has_goal),
                         MakeFlagOption("blank", "", has_blank),
                         MakeFlagOption("exclusion", "", input.is_exclusion),
                         MakeFlagOption("all", "", keep.expands_all)}});
  }

  ReadOptions input{.uses_python_syntax = true,
                    .diagnostics = std::make_shared<Diagnostics>()};
  KeepRequest keep{
      .expands_all = false, .flag = "keep", .form = KeptForm::kTyped};
  std::vector<std::string> names;
  std::vector<std::string> first_row;    // JSON values, if there is a row.
  std::vector<std::string> extra_names;  // Names or paths to look up.
  bool has_answers = false;
  bool is_partial = false;  // Other rows may have other columns.
  bool has_blank = false;
};

InputSchema MakeSchema(const BindRequest& request) {
  InputSchema schema;
  schema.file_name = "the input";
  schema.is_partial = request.is_partial;
  for (size_t i = 0; i < request.names.size(); ++i)
    schema.Add({request.names[i], i < request.first_row.size()
                                      ? ClassifyJson(request.first_row[i])
                                      : uint8_t{0}});
  schema.read_first_row = [&request](std::span<const size_t> indexes,
                                     Arena& arena) {
    std::vector<Cell> cells;
    for (size_t i = 0; i < indexes.size() && !request.first_row.empty(); ++i)
      cells.push_back(
          json::ParseCell(arena.Copy(request.first_row[indexes[i]]), arena));
    return cells;
  };
  return schema;
}

std::string ToJson(std::string_view text) {
  Arena arena;
  return std::string(FormatKeptCell({.type = Cell::Type::kText, .text = text},
                                    KeptForm::kJson, arena));
}

// Python copies a kept column itself, unless the input lacks it or an option
// changes it. The engine then keeps it.
std::string EncodeKept(const BindRequest& request, const InputSchema& schema,
                       const KeptColumn& column) {
  const Field* const field = column.field ? column.field->field : nullptr;
  const bool is_board =
      field != nullptr
          ? field->role != FieldRole::kOther
          : column.problem != nullptr &&
                column.problem->FindFieldByRole(FieldRole::kBoard) != nullptr;
  const bool is_changed =
      is_board &&
      (request.has_blank || ((request.input.has_goal || request.input.board) &&
                             (field == nullptr || field->name != "tiles")));
  const std::optional<size_t> index = schema.Find(column.source);
  const auto is_mapped = [&](const Field& member) {
    return request.input.FindMapping(member.name) != nullptr;
  };
  const bool is_copied =
      index && !is_changed && (field == nullptr || !is_mapped(*field)) &&
      (column.problem == nullptr ||
       std::ranges::none_of(column.problem->fields, is_mapped));
  return absl::StrCat("[", ToJson(column.name), ",", ToJson(column.source), ",",
                      is_copied ? absl::StrCat(*index) : "null", ",",
                      is_board ? "true" : "false", "]");
}

// Returns the members of _columns.Plan as a JSON array.
absl::StatusOr<std::string> BindColumns(BindRequest& request) {
  request.input.kind =
      request.has_answers ? RecordKind::kAnswers : RecordKind::kInstances;
  // One row may lack the ends of a range, so the engine gets all its columns.
  const bool reads_all =
      request.is_partial && request.keep.names.empty() &&
      std::erase_if(request.input.mappings, [](const ColumnMapping& mapping) {
        return mapping.GetRange().has_value();
      }) > 0;
  request.input.decodes_records = !reads_all && request.keep.names.empty();
  ASSIGN_OR_RETURN(const InputPlan plan,
                   BindInput(MakeSchema(request), "",
                             std::make_shared<ReadOptions>(request.input)));
  ASSIGN_OR_RETURN(const Header header, plan.GetHeader());
  ASSIGN_OR_RETURN(const KeptColumns kept,
                   BindOutput(request.keep, {&plan, 1}));
  std::vector<size_t> id_indexes;
  for (const auto [field, column] : header.result_fields) {
    if (field == ResultField::kId && column < header.used.size())
      id_indexes.push_back(header.used[column]);
  }
  std::vector<size_t> read_indexes = header.used;
  std::vector<size_t> optional_indexes;
  if (reads_all) {
    optional_indexes = header.unused;
    read_indexes.append_range(header.unused);
  }
  std::vector<std::string> extra_indexes;
  for (const std::string& name :
       request.extra_names == std::vector<std::string>{"all"}
           ? request.names
           : request.extra_names) {
    const std::optional<size_t> index = plan.schema().FindRoot(name);
    extra_indexes.push_back(index ? absl::StrCat(*index) : "null");
    if (index) read_indexes.push_back(*index);
  }
  std::ranges::sort(read_indexes);
  read_indexes.erase(std::ranges::unique(read_indexes).begin(),
                     read_indexes.end());
  const auto add_optional = [&](Header::Column column) {
    if (column < header.used.size())
      optional_indexes.push_back(header.used[column]);
  };
  std::ranges::for_each(header.ambiguity_candidates, add_optional);
  for (const Header::Group& group : header.groups) {
    if (group.rank == header.groups.front().rank) continue;
    add_optional(group.nested);
    for (const Header::FlatColumn& flat : group.flat) add_optional(flat.column);
  }
  std::vector<std::string> columns;
  for (const KeptColumn& column : kept.columns) {
    // InputPlan::Keep() would defer this error, since the schema is partial.
    if (column.must_exist && !plan.schema().FindRoot(column.source) &&
        !request.names.empty())
      return MakeUsageError("keep: the input has no column " +
                            QuoteText(column.source));
    columns.push_back(EncodeKept(request, plan.schema(), column));
  }
  const bool needs_advice = !reads_all &&
                            !header.HasRequiredColumn(plan.kind()) &&
                            !header.ignored.empty();
  return absl::StrCat(
      "[[", absl::StrJoin(read_indexes, ","), "],[",
      absl::StrJoin(id_indexes, ","), "],[",
      absl::StrJoin(optional_indexes, ","), "],[",
      absl::StrJoin(extra_indexes, ","), "],",
      ToJson(needs_advice ? plan.FormatColumnHint(plan.ListStoredNames()) : ""),
      ",[", absl::StrJoin(columns, ","), "]]");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Runs BindInput() and BindOutput() on the columns that `options` describe.
solvemill_code solvemill_python_bind(const char* const* options,
                                     solvemill_bytes* plan) {
  return RunLockFreeCall([&]() -> absl::Status {
    BindRequest request;
    RETURN_IF_ERROR(
        SetOptions(request.DeclareOptions(), options, request.input));
    ASSIGN_OR_RETURN(std::string json, BindColumns(request));
    *plan = ToOwnedBytes(std::move(json));
    return absl::OkStatus();
  });
}

// Fails if a column that an option names was in none of the engine's inputs.
solvemill_code solvemill_python_verify(const solvemill_engine* engine) {
  return RunLockFreeCall(
      [&] { return engine->settings.input.diagnostics->Verify(); });
}

// Returns and clears the engine's pending warnings about columns.
solvemill_code solvemill_python_warnings(solvemill_engine* engine,
                                         solvemill_bytes* lines) {
  return RunLockFreeCall([&] {
    const std::scoped_lock lock(engine->mutex);
    *lines = ToOwnedBytes(std::exchange(engine->pending_warnings, ""));
    return absl::OkStatus();
  });
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace solvemill::api
