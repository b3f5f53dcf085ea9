#include "batch/formats/rows/results.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/charset.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

bool AreBoundsConsistent(const RawResult& result) {
  const auto status = static_cast<ResultStatus>(result.status);
  const auto get_bound = [&](ResultField field) {
    const int64_t* const value = std::get_if<int64_t>(&result.extras[field]);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  };
  const std::optional<int64_t> lower = get_bound(ResultField::kLowerBound);
  const std::optional<int64_t> upper = get_bound(ResultField::kUpperBound);
  // Search statistics include the lower bound but not the upper bound.
  if (lower && !upper && !IsNull(result.extras[ResultField::kNodes]))
    return status == ResultStatus::kGaveUp
               ? *lower >= 0
               : status == ResultStatus::kSolved && lower == result.answer;
  if (!lower || !upper)
    return !lower && !upper && status != ResultStatus::kBounded;
  return status == ResultStatus::kBounded
             ? *lower >= 0 && lower < upper
             : status == ResultStatus::kSolved && lower == result.answer &&
                   upper == lower;
}

absl::Status ValidateResult(const RawResult& result) {
  if (result.status == 0)
    return absl::DataLossError("it has no status, so it is not a result");
  if (result.status < 0 || result.status >= std::ssize(kStatusEnumNames))
    return absl::DataLossError(
        absl::StrCat("status ", result.status, " is unknown to this version"));
  if (result.problem < 0 || result.problem > std::ssize(GetProblems()))
    return absl::DataLossError(absl::StrCat("problem ", result.problem,
                                            " is unknown to this version"));
  if (!AreBoundsConsistent(result))
    return absl::DataLossError(absl::StrCat("its bounds are inconsistent with ",
                                            kStatusEnumNames[result.status],
                                            " and its answer"));
  if (const auto* seconds =
          std::get_if<double>(&result.extras[ResultField::kSeconds]);
      seconds != nullptr && !std::isfinite(*seconds))
    return absl::DataLossError("its seconds are not a finite number");
  const auto status = static_cast<ResultStatus>(result.status);
  const std::optional<int64_t> answer = result.answer;
  if (answer ? *answer >= kUnsolvable && GetAnswerStatus(*answer) == status
             : !HasAnswer(status))
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      kStatusEnumNames[result.status], " is inconsistent with ",
      answer ? absl::StrCat("the answer ", *answer) : "no answer"));
}

// Parses `cell` as the name or the number of one of `value_count` enum values.
absl::StatusOr<int64_t> ToEnum(const Cell& cell, size_t value_count,
                               const auto& get_name) {
  if (cell.type != Cell::Type::kText) return ToInteger(cell);
  for (size_t number = 0; number < value_count; ++number) {
    if (get_name(number) == cell.text) return number;
  }
  if (absl::StatusOr<int64_t> number = ToInteger(cell); number.ok())
    return number;
  return absl::InvalidArgumentError(absl::StrCat(
      "is ", QuoteText(cell.text), ", which is unknown to this version"));
}

absl::Status ReadColumn(const ResultColumn& column, const Cell& cell,
                        RawResult& result, Arena& arena) {
  const auto store = [](auto& target, const auto& parsed_value) {
    if (parsed_value.ok()) target = *parsed_value;
    return parsed_value.status();
  };
  if (column.field == ResultField::kId)
    return store(result.id, ToId(cell, arena));
  if (column.type == ValueType::kText ? IsNull(cell) : IsAbsent(cell))
    return absl::OkStatus();
  switch (column.field) {
    case ResultField::kIndex:
      return store(result.index, ToInteger(cell));
    case ResultField::kProblem:
      return store(result.problem,
                   ToEnum(cell, GetProblems().size() + 1, GetProblemEnumName));
    case ResultField::kStatus:
      return store(result.status,
                   ToEnum(cell, kStatusEnumNames.size(),
                          [](size_t i) { return kStatusEnumNames[i]; }));
    case ResultField::kAnswer:
      return store(result.answer, ToInteger(cell));
    case ResultField::kSolution:
      return store(result.solution, ToMoves(cell, arena));
    case ResultField::kError:
      return store(result.error, ToText(cell));
    default:
      break;
  }
  Value& value = result.extras[column.field];
  if (column.type == ValueType::kInteger) return store(value, ToInteger(cell));
  return column.type == ValueType::kDouble ? store(value, ToDouble(cell))
                                           : store(value, ToText(cell));
}

Cell FindMember(const Cell& object, std::string_view name, Arena& arena) {
  Cell found;
  if (object.type == Cell::Type::kStruct) {
    object.ForEach(arena, [&](std::string_view key, const Cell& member) {
      if (key == name) found = member;
    });
  }
  return found;
}

// Returns the last assistant's content if `cell` is a chat message or a list of
// them, and otherwise `cell`. Of a content's parts, only the text counts.
Cell UnwrapChat(const Cell& cell, Arena& arena) {
  std::optional<Cell> content;
  const auto read_message = [&](std::string_view, const Cell& message) {
    const Cell role = FindMember(message, "role", arena);
    if (role.type != Cell::Type::kText) return;
    if (role.text == "assistant" &&
        FindMember(message, "channel", arena).text != "analysis")
      content = FindMember(message, "content", arena);
    if (!content) content.emplace();
  };
  read_message("", cell);
  if (cell.type == Cell::Type::kList) cell.ForEach(arena, read_message);
  if (!content || content->type != Cell::Type::kList)
    return content.value_or(cell);
  std::string text;
  content->ForEach(arena, [&](std::string_view, const Cell& part) {
    const std::string_view type = FindMember(part, "type", arena).text;
    if (type == "text" || type == "output_text")
      text += FindMember(part, "text", arena).text;
  });
  return {.type = Cell::Type::kText, .text = arena.Copy(text)};
}

// The fields of an answer row that have been read so far.
struct Claim {
  absl::Status Read(ResultField field, Cell cell, Arena& arena) {
    if (reads_replies) cell = UnwrapChat(cell, arena);
    if (field == ResultField::kSolution) {
      if (IsNull(cell)) return absl::OkStatus();
      if (solution) return MakeDuplicateError();
      ASSIGN_OR_RETURN(solution, ToMoves(cell, arena, kItemSeparator));
    } else if (field == ResultField::kId) {
      ASSIGN_OR_RETURN(const std::string_view cell_id, ToId(cell, arena));
      if (!id.empty() && !cell_id.empty()) return MakeDuplicateError();
      if (id.empty()) id = cell_id;
    } else if (!IsAbsent(cell)) {
      const bool is_answer = field == ResultField::kAnswer;
      std::optional<int64_t>& number = is_answer ? answer : index;
      if (number) return MakeDuplicateError();
      const bool is_word = is_answer && cell.type == Cell::Type::kText &&
                           IsUnsolvableText(cell.text);
      const absl::StatusOr<int64_t> integer =
          is_word ? kUnsolvable : ToInteger(cell);
      if (!integer.ok() && is_answer && reads_replies &&
          (cell.type == Cell::Type::kText || cell.type == Cell::Type::kList)) {
        ASSIGN_OR_RETURN(reply, ToMoves(cell, arena, kItemSeparator));
      } else {
        ASSIGN_OR_RETURN(number, integer);
      }
    }
    return absl::OkStatus();
  }

  bool reads_replies;
  std::string_view id;
  std::optional<int64_t> index;
  std::optional<int64_t> answer;
  std::optional<std::string_view> solution;
  std::optional<std::string_view> reply;  // From the column `answer`.
};

}  // namespace

absl::Status StoreResult(const RawResult& result, size_t row, Batch& batch) {
  if (const absl::Status status = ValidateResult(result); !status.ok())
    return batch.MakeError(row, status.message());
  batch.SetIndex(row, result.index);
  if (!result.id.empty()) batch.ids.Set(row, result.id);
  batch.SetProblem(row, result.problem);
  batch.SetOutcome(
      row, {static_cast<ResultStatus>(result.status), result.answer.value_or(0),
            result.solution, result.error, result.extras});
  return absl::OkStatus();
}

absl::Status ReadResult(const Header& header,
                        std::span<const CellColumn> columns, Row row,
                        Batch& batch) {
  RawResult result;
  bool is_csv = false;
  for (const auto [field, column_index] : header.result_fields) {
    if (!columns[column_index].not_null.Has(row)) continue;
    const ResultColumn& column = kResultColumns[GetColumnIndex(field)];
    const absl::Status status = ReadColumn(
        column, columns[column_index].At(row), result, batch.arena());
    // With --bounds, the columns of search statistics may instead be kept
    // columns of any type.
    const bool may_be_kept = column.flag == &ExtraColumns::search_stats &&
                             header.Has(ResultField::kUpperBound);
    if (!status.ok() && !may_be_kept)
      return batch.MakeError(row, FormatCellError(column.name, status));
    is_csv |= columns[column_index].is_untyped;
  }
  // A program that quotes every CSV cell turns a null solution into empty text.
  if (is_csv && result.solution == "" && result.answer.value_or(0) != 0)
    result.solution.reset();
  return StoreResult(result, row, batch);
}

bool IsUnsolvableText(std::string_view text) {
  static constexpr absl::CharSet kPunctuation(" \t\r\n.!\"'`*[]()");
  while (!text.empty() && kPunctuation.contains(text.front()))
    text.remove_prefix(1);
  while (!text.empty() && kPunctuation.contains(text.back()))
    text.remove_suffix(1);
  return absl::EqualsIgnoreCase(text, "unsolvable");
}

bool SkipNonRowLine(std::string_view line, size_t row, Batch& batch) {
  if (line.starts_with('{')) return false;
  line = absl::StripLeadingAsciiWhitespace(
      absl::StripPrefix(line, kUtf8ByteOrderMark));
  // A fence that opens and closes on one line has content.
  const bool is_fence =
      line.starts_with("```") && line.find("```", 3) == std::string_view::npos;
  if (!line.empty() && !is_fence) return false;
  batch.SetIndex(row, kNotARow);
  batch.errors.Set(row, is_fence ? "code fence" : "blank line");
  return true;
}

void ReadAnswer(const ReadOptions& options, const Header& header,
                std::span<const CellColumn> columns, Row row, Batch& batch) {
  using enum ResultField;
  Claim claim{options.reads_replies};
  std::string error;
  std::string index_error;
  bool has_invalid_id = false;
  for (const auto [field, column] : header.result_fields) {
    if (field != kId && field != kIndex && field != kAnswer &&
        field != kSolution)
      continue;
    if (options.ignores_keys && (field == kId || field == kIndex)) continue;
    const absl::Status status =
        claim.Read(field, columns[column].At(row), batch.arena());
    if (status.ok()) continue;
    has_invalid_id |= field == kId;
    std::string& first_error = field == kIndex ? index_error : error;
    if (first_error.empty())
      first_error =
          FormatCellError(kResultColumns[GetColumnIndex(field)].name, status);
  }
  // If the row has an id, the matcher decides whether the index is needed.
  if (claim.id.empty() && !index_error.empty()) error = index_error;
  if (error.empty() && !header.HasRequiredColumn(RecordKind::kAnswers))
    error = "the row has no column named answer or solution";

  const bool has_invalid_key =
      !index_error.empty() ||
      (has_invalid_id && claim.id.empty() && !claim.index);
  batch.SetIndex(row, has_invalid_key ? kUnreadableKey
                      : claim.index   ? std::max(*claim.index, kMinIndex)
                                      : kNoIndex);
  batch.ids.Set(row, claim.id);
  if (claim.answer) batch.SetAnswer(row, *claim.answer);
  if (claim.reply) {
    claim.solution =
        !claim.solution
            ? *claim.reply
            : batch.arena().Copy(std::string(*claim.solution) +
                                 kColumnSeparator + std::string(*claim.reply));
  }
  if (claim.solution) batch.solutions.Set(row, *claim.solution);
  if (!error.empty()) batch.errors.Set(row, batch.arena().Copy(error));
}

}  // namespace solvemill
