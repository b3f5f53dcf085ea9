#include "batch/formats/rows/cell.h"

#include <cmath>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

using Type = Cell::Type;

std::string DescribeCell(const Cell& cell) {
  constexpr size_t kMaxLength = 40;
  switch (cell.type) {
    case Type::kBool:
      return cell.integer != 0 ? "true" : "false";
    case Type::kInteger:
      return absl::StrCat(cell.integer);
    case Type::kDecimal:
      return absl::StrCat(cell.text.substr(0, kMaxLength),
                          cell.text.size() > kMaxLength ? "..." : "");
    case Type::kFloat:
      return FormatShortest(cell.number, cell.precision);
    case Type::kText:
      return QuoteText(cell.text);
    case Type::kList:
      return "a list";
    case Type::kStruct:
      return "an object";
    default:
      return "null";
  }
}

bool IsNanText(std::string_view text, bool ignore_case) {
  return ignore_case ? absl::EqualsIgnoreCase(text, "nan") : text == "NaN";
}

// Returns a decimal's `digits` without the fraction, if that is zero.
std::string_view StripZeroFraction(std::string_view digits) {
  const size_t point = digits.find('.');
  const bool is_zero =
      point != std::string_view::npos && digits.find_last_not_of('0') == point;
  return is_zero ? digits.substr(0, point) : digits;
}

absl::StatusOr<int32_t> ToElement(const Cell& cell, FieldRole role) {
  if (role == FieldRole::kBoard && cell.type == Type::kText &&
      IsBlankTile(absl::StripAsciiWhitespace(cell.text)))
    return 0;
  if (IsNull(cell)) return MakeNotIntegerError("null");
  ASSIGN_OR_RETURN(const int64_t value, ToInteger(cell));
  return ToInt32(value);
}

// Appends the elements of `list` to `values`. If `grid` is not null, an element
// may be a list, which is one row of the grid.
absl::Status AddElements(const Cell& list, FieldRole role, Grid* grid,
                         std::vector<int32_t>& values, Arena& arena) {
  absl::Status status;
  size_t index = 0;
  list.ForEach(arena, [&](std::string_view, const Cell& element) {
    if (!status.ok()) return;
    const bool is_row = grid != nullptr && element.type == Type::kList;
    if (is_row) {
      status = grid->EndRow(values.size());
      if (!status.ok()) return;
      status = AddElements(element, role, nullptr, values, arena);
    } else {
      const absl::StatusOr<int32_t> value = ToElement(element, role);
      values.push_back(value.value_or(0));
      status = value.status();
    }
    if (!status.ok())
      status = absl::InvalidArgumentError(
          FormatCellError(absl::StrCat("[", index, "]"), status));
    if (is_row) status.Update(grid->EndRow(values.size()));
    ++index;
  });
  return status;
}

}  // namespace

bool IsNull(const Cell& cell) {
  return cell.type == Type::kNull || std::isnan(cell.number) ||
         (cell.is_untyped && IsNanText(cell.text, /*ignore_case=*/true));
}

bool IsAbsent(const Cell& cell) {
  if (cell.type != Type::kText) return IsNull(cell) || cell.is_empty;
  if (!cell.text.empty() && absl::ascii_isdigit(cell.text[0])) return false;
  const std::string_view text = absl::StripAsciiWhitespace(cell.text);
  const bool is_empty_list =
      text.size() >= 2 && GetBracketDelta(text.front()) > 0 &&
      GetBracketDelta(text.back()) < 0 &&
      absl::StripLeadingAsciiWhitespace(text.substr(1)).size() == 1;
  return text.empty() || is_empty_list || IsNanText(text, cell.is_untyped);
}

absl::StatusOr<int64_t> ToInteger(const Cell& cell) {
  switch (cell.type) {
    case Type::kInteger:
      return cell.integer;
    case Type::kDecimal: {
      absl::StatusOr<int64_t> integer = ParseIntegerText(cell.text);
      if (integer.ok()) return integer;
      return StripZeroFraction(cell.text).contains('.')
                 ? MakeTypeError("an integer", cell)
                 : MakeTooLargeError(DescribeCell(cell));
    }
    case Type::kFloat:
      return FloatToInteger(cell.number, cell.precision, cell.json);
    case Type::kText:
      return cell.is_untyped ? ParseIntegerCell(cell.text)
                             : ParseIntegerText(cell.text);
    default:
      return MakeTypeError("an integer", cell);
  }
}

absl::StatusOr<double> ToDouble(const Cell& cell) {
  if (cell.type == Type::kInteger) return cell.integer;
  if (cell.type == Type::kFloat) return cell.number;
  if (double number = 0;
      (cell.type == Type::kDecimal || cell.type == Type::kText) &&
      absl::SimpleAtod(cell.text, &number))
    return number;
  return MakeTypeError("a number", cell);
}

absl::StatusOr<Grid> ToGrid(const Cell& cell, FieldRole role, Arena& arena) {
  if (cell.type == Type::kText) return ParseGrid(cell.text, role, arena);
  const bool is_board = role == FieldRole::kBoard;
  if (is_board && cell.type == Type::kInteger)
    return MakeTypeError(
        "a list; save it as text, as a number loses a leading 0", cell);
  if (cell.type != Type::kList) return MakeTypeError("a list", cell);
  Grid grid;
  std::vector<int32_t> values;
  RETURN_IF_ERROR(
      AddElements(cell, role, is_board ? &grid : nullptr, values, arena));
  RETURN_IF_ERROR(grid.EndRow(values.size()));
  const std::span<int32_t> copy = arena.Allocate<int32_t>(values.size());
  std::ranges::copy(values, copy.begin());
  grid.values = copy;
  return grid;
}

absl::StatusOr<std::string_view> ToText(const Cell& cell) {
  if (cell.type != Type::kText) return MakeTypeError("a string", cell);
  // A view with null data would mean a missing value.
  return cell.text.empty() ? "" : cell.text;
}

absl::StatusOr<std::string_view> ToMoves(const Cell& cell, Arena& arena,
                                         char separator) {
  if (cell.type != Type::kList) return ToText(cell);
  std::string moves;
  absl::Status status;
  cell.ForEach(arena, [&](std::string_view, const Cell& move) {
    if (!moves.empty()) moves += separator;
    if (move.type == Type::kText) {
      moves += move.text;
    } else if (const absl::StatusOr<int64_t> tile = ToInteger(move);
               tile.ok()) {
      absl::StrAppend(&moves, *tile);
    } else {
      status.Update(absl::InvalidArgumentError(
          move.type == Type::kUnreadable
              ? move.text
              : absl::StrCat("holds ", DescribeCell(move), ", not a move")));
    }
  });
  RETURN_IF_ERROR(status);
  return arena.Copy(moves);
}

absl::StatusOr<std::string_view> ToId(const Cell& cell, Arena& arena) {
  if (cell.type == Type::kText) return cell.text;
  if (cell.type == Type::kDecimal) return StripZeroFraction(cell.text);
  if (IsAbsent(cell)) return std::string_view();
  if (cell.type == Type::kInteger) {
    // An integer's JSON text is canonical, except for -0.
    return !cell.json.empty() && cell.integer != 0
               ? cell.json
               : arena.Copy(absl::AlphaNum(cell.integer).Piece());
  }
  if (cell.type != Type::kFloat)
    return MakeTypeError("a string or a number", cell);
  if (cell.number != std::trunc(cell.number))
    return arena.Copy(DescribeCell(cell));
  ASSIGN_OR_RETURN(const int64_t integer,
                   FloatToInteger(cell.number, cell.precision));
  return arena.Copy(absl::AlphaNum(integer).Piece());
}

absl::Status MakeTypeError(std::string_view expected, const Cell& cell) {
  return absl::InvalidArgumentError(
      cell.type == Type::kUnreadable
          ? cell.text
          : absl::StrCat("is ", DescribeCell(cell), ", not ", expected));
}

std::string FormatCellError(std::string_view name, const absl::Status& error) {
  return absl::StrCat(name, error.message().starts_with('[') ? "" : " ",
                      error.message());
}

}  // namespace solvemill
