#include "batch/formats/json/reader.h"

#include <algorithm>
#include <charconv>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/rows/read_rows.h"

namespace solvemill::json {
namespace {

constexpr int kMaxDepth = 1024;
constexpr std::string_view kMalformedString = "a string is malformed";
constexpr std::string_view kMalformedNumber = "a number is malformed";

bool IsNumberStart(char c) { return c == '-' || absl::ascii_isdigit(c); }

// Returns whether `text` started with a digit.
bool ConsumeDigits(std::string_view& text) {
  const size_t count =
      std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  text.remove_prefix(count);
  return count > 0;
}

bool ConsumeOneOf(std::string_view& text, std::string_view characters) {
  if (text.empty() || !characters.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

bool ConsumeNumber(std::string_view& text) {
  ConsumeOneOf(text, "-");
  if (!ConsumeOneOf(text, "0") && !ConsumeDigits(text)) return false;
  if (ConsumeOneOf(text, ".") && !ConsumeDigits(text)) return false;
  if (!ConsumeOneOf(text, "eE")) return true;
  ConsumeOneOf(text, "+-");
  return ConsumeDigits(text);
}

using Type = Cell::Type;

void ForEachChild(const Cell& cell, Arena& arena, Cell::Visitor visit) {
  Reader reader(cell.json, arena);
  const auto visit_next = [&](std::string_view key) {
    visit(key, ParseCell(reader.SkipValue(), arena));
  };
  cell.type == Type::kStruct ? reader.ReadObject(visit_next)
                             : reader.ReadArray([&] { visit_next(""); });
}

void ReadString(Cell& cell, Arena& arena) {
  cell.type = Type::kText;
  cell.text = cell.json.substr(1, cell.json.size() - 2);
  if (!cell.text.contains('\\')) return;
  if (const std::optional<std::string> content = Unescape(cell.text)) {
    cell.text = arena.Copy(*content);
  } else {
    cell.type = Type::kUnreadable;
    cell.text = "has half a surrogate pair, which is no character";
  }
}

// Also accepts NaN and Infinity, which Python writes.
void ReadNumber(Cell& cell) {
  const char* const end = cell.json.data() + cell.json.size();
  const auto [parse_end, error] =
      std::from_chars(cell.json.data(), end, cell.integer);
  if (parse_end != end) {
    cell.type = Type::kFloat;
    [[maybe_unused]] const bool is_number =
        absl::SimpleAtod(cell.json, &cell.number);
    assert(is_number);
  } else if (error == std::errc()) {
    cell.type = Type::kInteger;
  } else {
    cell.type = Type::kDecimal;
    cell.text = cell.json;
  }
}

absl::Status MakeSyntaxError(std::string_view reason, bool is_complete,
                             Layout layout) {
  const std::string message =
      absl::StrCat("the record is not valid JSON: ", reason);
  if (is_complete) return absl::InvalidArgumentError(message);
  return absl::DataLossError(
      layout == Layout::kDocument
          ? message
          : "the file is truncated: its last line has no newline, and " +
                message);
}

}  // namespace

std::optional<std::string_view> Reader::ReadKey(bool is_first) {
  if (is_first) ++next_;
  if (ConsumeToken('}')) return std::nullopt;
  if ((is_first || ConsumeToken(',')) && Peek() == '"') {
    const char* const text_end = SkipUnescapedText(next_ + 1);
    std::string_view key(next_ + 1, text_end);
    if (text_end < end_ && *text_end == '"') [[likely]] {
      next_ = text_end + 1;
    } else {
      key = SkipString();
      key = arena_.Copy(Unescape(key).value_or(std::string(key)));
    }
    if (ConsumeToken(':')) {
      Peek();
      return key;
    }
  }
  Fail(kUnexpectedToken);
  return std::nullopt;
}

std::string_view Reader::ReadEscapedString() {
  const std::optional<std::string> content = Unescape(SkipString());
  if (content) return arena_.Copy(*content);
  Fail(kMalformedString);
  return "";
}

std::string_view Reader::SkipString() {
  const char* const begin = next_ + 1;
  for (const char* cursor = begin;
       (cursor = SkipUnescapedText(cursor)) < end_;) {
    if (*cursor == '"') {
      next_ = cursor + 1;
      return {begin, cursor};
    }
    const size_t length = *cursor == '\\' ? GetEscapeLength({cursor, end_}) : 0;
    if (length == 0) break;
    cursor += length;
  }
  Fail(kMalformedString);
  return "";
}

void Reader::SkipNumber() {
  std::string_view rest(next_, end_);
  if (!ConsumeNumber(rest) ||
      !(rest.empty() || IsSpace(rest.front()) ||
        std::string_view(",:[]{}").contains(rest.front())))
    return Fail(kMalformedNumber);
  next_ = rest.data();
}

bool Reader::ConsumeLiteral() {
  return !absl::ascii_isdigit(Peek()) &&
         (ConsumeText("null") || ConsumeText("true") || ConsumeText("false") ||
          ConsumeText("NaN") || ConsumeText("Infinity") ||
          ConsumeText("-Infinity"));
}

void Reader::SkipNestedValue(int depth) {
  const char first_char = Peek();
  if (first_char == '"') {
    SkipString();
  } else if (first_char != '{' && first_char != '[') {
    if (int64_t number; TryReadFast(number) || ConsumeLiteral()) return;
    if (!IsNumberStart(first_char)) return Fail(kUnexpectedToken);
    SkipNumber();
  } else if (depth > kMaxDepth) {
    Fail("it is nested too deeply");
  } else if (first_char == '{') {
    ReadObject([&](std::string_view) { SkipNestedValue(depth + 1); });
  } else {
    ReadArray([&] { SkipNestedValue(depth + 1); });
  }
}

void Reader::Fail(std::string_view reason) {
  if (error_.empty()) error_ = reason;
  next_ = end_;
}

Cell ParseCell(std::string_view json, Arena& arena) {
  assert(!json.empty());
  Cell cell{.json = json};
  switch (json.front()) {
    case 'n':
      break;
    case 't':
    case 'f':
      cell.type = Type::kBool;
      cell.integer = json.front() == 't';
      break;
    case '"':
      ReadString(cell, arena);
      break;
    case '[':
      cell.type = Type::kList;
      cell.is_empty = Reader(json.substr(1), arena).Peek() == ']';
      cell.for_each = ForEachChild;
      break;
    case '{':
      cell.type = Type::kStruct;
      cell.for_each = ForEachChild;
      break;
    default:
      ReadNumber(cell);
  }
  return cell;
}

absl::Status Members::Split(std::string_view record, bool is_utf8,
                            Layout layout, Arena& arena) {
  keys.clear();
  values.clear();
  const bool has_line_end = IsLineEnd(record.back());
  if (!is_utf8)
    return MakeSyntaxError("it is not valid UTF-8",
                           has_line_end || record.back() == '}', layout);
  Reader reader(record.starts_with('{') ? record : SkipSpace(record), arena);
  std::string_view non_object;
  if (reader.Peek() == '{') {
    reader.ReadObject([&](std::string_view key) {
      keys.push_back(key);
      values.push_back(reader.SkipValue());
    });
  } else {
    non_object = reader.SkipValue();
  }
  reader.ExpectEnd();
  if (!reader.error().empty())
    return MakeSyntaxError(reader.error(), has_line_end, layout);
  if (non_object.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(FormatCellError(
      "the record",
      MakeTypeError("a JSON object", ParseCell(non_object, arena))));
}

absl::Status RecordReader::Split(std::string_view record, bool is_utf8,
                                 Layout layout, Arena& arena) {
  record_ = record;
  arena_ = &arena;
  has_last_shape_ = is_utf8 && SplitWithLastShape();
  return has_last_shape_ ? absl::OkStatus()
                         : members_.Split(record, is_utf8, layout, arena);
}

absl::StatusOr<RecordReader::RowContext> RecordReader::Read(Row row,
                                                            Batch& batch) {
  assert(arena_ == &batch.arena());
  if (!has_last_shape_) {
    if (const absl::Status status = FindShape(); !status.ok())
      return batch.MakeError(row, status.message());
  }
  Shape& shape = *shape_;
  for (size_t i = 0; i < shape.header.used.size(); ++i)
    shape.columns[i].not_null =
        members_.values[shape.header.used[i]].front() == 'n' ? RowSet()
                                                             : kAllRows;

  ASSIGN_OR_RETURN(const Header::Group* group,
                   ReadRows(plan_, shape.header, shape.columns,
                            RowSet::FromRow(row), batch));
  return RowContext{members_, shape.header, shape.columns, group};
}

// Comparing the text between values is faster than parsing the keys again.
bool RecordReader::SplitWithLastShape() {
  if (shape_ == nullptr) return false;
  const Shape& shape = *shape_;
  if (!has_last_shape_)
    members_.keys.assign(shape.keys.begin(), shape.keys.end());
  members_.values.resize(shape.keys.size());
  Reader reader(record_, *arena_);
  for (size_t i = 0; i < shape.keys.size(); ++i) {
    if (!reader.ConsumeText(shape.separators[i])) return false;
    members_.values[i] = reader.SkipValue();
  }
  return reader.error().empty() && reader.rest() == shape.separators.back();
}

absl::Status RecordReader::FindShape() {
  // Bound the cache: a writer that omits nulls produces a different key list
  // for each combination of null values.
  constexpr size_t kMaxShapeBytes = 4 << 20;
  if (shape_bytes_ > kMaxShapeBytes) {
    shapes_.clear();
    shape_bytes_ = 0;
  }
  joined_keys_.clear();
  // The separator 0xFF cannot occur in UTF-8.
  for (const std::string_view key : members_.keys)
    (joined_keys_ += key) += '\xFF';
  const auto [entry, is_new] = shapes_.try_emplace(joined_keys_);
  shape_ = &entry->second;
  const absl::Status status = is_new ? MakeShape(*shape_) : absl::OkStatus();
  if (!status.ok()) {
    shapes_.erase(entry);
    shape_ = nullptr;
  }
  return status;
}

absl::Status RecordReader::MakeShape(Shape& shape) {
  const std::vector<std::string_view>& keys = members_.keys;
  shape.keys.assign(keys.begin(), keys.end());
  ASSIGN_OR_RETURN(shape.header, plan_.Match(keys));
  shape_bytes_ += sizeof shape + record_.size() +
                  shape.header.kept.size() * sizeof(size_t) +
                  keys.size() * sizeof(CellColumn);
  for (const size_t index : shape.header.used) {
    shape.columns.push_back(
        {.name = shape.keys[index], .get_cell = [this, index](Row) {
           return ParseCell(members_.values[index], *arena_);
         }});
  }

  const char* next = record_.data();
  for (const std::string_view value : members_.values)
    shape.separators.emplace_back(std::exchange(next, value.end()),
                                  value.begin());
  shape.separators.emplace_back(next, record_.end());

  plan_.WarnIgnoredColumns(shape.header, keys);
  if (!shape.header.HasRequiredColumn(plan_.kind()) &&
      !shape.header.ignored.empty())
    plan_.diagnostics().Warn("in some rows, " + plan_.FormatColumnHint(keys));
  return absl::OkStatus();
}

}  // namespace solvemill::json
