#include "batch/text/grid.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/charset.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

bool IsRowDelimiter(char c) { return GetBracketDelta(c) != 0 || c == '/'; }

void ReadCells(std::string_view run, std::span<int32_t> values) {
  for (size_t i = 0; i < run.size(); ++i)
    values[i] = run[i] <= '9' ? run[i] - '0' : 0;
}

class GridParser {
 public:
  GridParser(FieldRole role, std::span<int32_t> values, bool is_one_word)
      : is_board_(role == FieldRole::kBoard),
        is_one_word_(is_one_word),
        values_(values) {}

  // `token` may contain row delimiters, since they do not separate words.
  absl::Status AddWord(const Word& token) {
    std::string_view word = token.text;
    if (!is_one_word_ && std::in_range<int32_t>(token.number)) {
      values_[value_count_++] = token.number;
      return absl::OkStatus();
    }
    if (IsErrorValue(word)) return MakeNotIntegerError(QuoteText(word));
    while (!word.empty()) {
      const size_t length =
          std::ranges::find_if(word, IsRowDelimiter) - word.begin();
      RETURN_IF_ERROR(length > 0 ? AddNumber(word.substr(0, length))
                                 : AddRowDelimiter(word.front()));
      word.remove_prefix(std::max<size_t>(length, 1));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Grid> Finish() {
    if (depth_ != 0) return MakeBracketError();
    if (!digit_run_.empty()) {
      if (value_count_ > 1) return MakeNotIntegerError(QuoteText(digit_run_));
      ReadCells(digit_run_, values_);
      value_count_ = digit_run_.size();
    } else {
      RETURN_IF_ERROR(grid_.EndRow(value_count_));
    }
    grid_.values = values_.first(value_count_);
    return grid_;
  }

 private:
  static absl::Status MakeBracketError() {
    return absl::InvalidArgumentError("has brackets that do not match");
  }

  absl::Status AddRowDelimiter(char delimiter) {
    depth_ += GetBracketDelta(delimiter);
    if (depth_ < 0) return MakeBracketError();
    return grid_.EndRow(value_count_);
  }

  absl::Status AddNumber(std::string_view text) {
    if (is_board_ && is_one_word_ && IsDigitRun(text)) digit_run_ = text;
    if (is_board_ && (IsBlankTile(text) || !digit_run_.empty())) {
      values_[value_count_++] = 0;
      return absl::OkStatus();
    }
    const absl::StatusOr<int64_t> number64 = ParseIntegerCell(text);
    const absl::StatusOr<int32_t> number =
        number64.ok() ? ToInt32(*number64) : number64.status();
    if (!number.ok())
      return absl::InvalidArgumentError(
          absl::StrCat("has a value that ", number.status().message()));
    values_[value_count_++] = *number;
    return absl::OkStatus();
  }

  const bool is_board_;
  const bool is_one_word_;
  const std::span<int32_t> values_;
  size_t value_count_ = 0;
  int depth_ = 0;
  std::string_view digit_run_;
  Grid grid_;
};

}  // namespace

absl::Status Grid::EndRow(size_t count) {
  const size_t length = count - std::exchange(last_row_end_, count);
  if (length == 0) return absl::OkStatus();
  if (first_row_length_ == 0) {
    first_row_length_ = length;
  } else if (length == first_row_length_) {
    width = length;
  } else {
    return absl::InvalidArgumentError(absl::StrCat(
        "has a row of ", first_row_length_, " values and one of ", length));
  }
  return absl::OkStatus();
}

absl::StatusOr<Grid> ParseGrid(std::string_view text, FieldRole role,
                               Arena& arena) {
  if (role == FieldRole::kBoard) {
    Grid grid;
    grid.values = ReadDigitRun(text, arena);
    if (!grid.values.empty()) return grid;
  }
  const std::span<int32_t> values = arena.Allocate<int32_t>(text.size());
  Words words(text);
  Word word = words.Next();
  GridParser parser(role, values, /*is_one_word=*/Words(words).Next().empty());
  for (; !word.empty(); word = words.Next())
    RETURN_IF_ERROR(parser.AddWord(word));
  ASSIGN_OR_RETURN(Grid grid, parser.Finish());
  arena.Shrink(values, grid.values.size());
  if (role != FieldRole::kBoard) grid.width = 0;
  return grid;
}

bool IsBlankTile(std::string_view word) {
  return word == "x" || word == "X" ||
         (!word.empty() && word.find_first_not_of('_') == word.npos);
}

bool IsDigitRun(std::string_view word) {
  constexpr size_t kMinCells = 4;
  constexpr size_t kMaxCells = 10;
  static constexpr absl::CharSet kCellChars("0123456789xX_");
  return word.size() >= kMinCells && word.size() <= kMaxCells &&
         std::ranges::all_of(word,
                             [](char c) { return kCellChars.contains(c); }) &&
         !IsBlankTile(word);
}

IntList ReadDigitRun(std::string_view word, Arena& arena) {
  if (!IsDigitRun(word)) return {};
  const std::span<int32_t> values = arena.Allocate<int32_t>(word.size());
  ReadCells(word, values);
  return values;
}

std::optional<bool> StartsWithTile(std::string_view head) {
  constexpr std::string_view kLeadingChars = "[({ \t\r\n";
  const size_t begin = head.find_first_not_of(kLeadingChars);
  const size_t end = head.find_first_not_of("0123456789+-.xX_", begin);
  if (end == head.npos) return std::nullopt;
  // The first tile must be a whole word, unlike the key of "{x: 1}".
  return end > begin &&
         (IsRowDelimiter(head[end]) || absl::ascii_isspace(head[end]) ||
          head[end] == ',' || head[end] == ';');
}

absl::Status ApplyGridWidth(const Grid& grid, const Schema& schema,
                            void* instance, bool sets_square_width) {
  const Field* const field = schema.FindFieldByRole(FieldRole::kWidth);
  if (grid.width == 0 || field == nullptr) return absl::OkStatus();
  int32_t& width = field->GetValue<int32_t>(instance);
  if (width != 0 && width != grid.width)
    return absl::InvalidArgumentError(absl::StrCat(
        "has rows of ", grid.width, ", but the ", field->name, " is ", width));
  if (sets_square_width || !grid.is_square()) width = grid.width;
  return absl::OkStatus();
}

}  // namespace solvemill
