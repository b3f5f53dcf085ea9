#include "batch/formats/judge/instance_parser.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/base/format.h"
#include "batch/text/grid.h"

namespace solvemill::judge {
namespace {

bool IsDigits(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

// A longer line is split between instances, so that memory stays bounded.
constexpr size_t kLongLineBytes = 32 << 10;

// Removes the last line, which may continue after `window`. If that line
// exceeds kLongLineBytes, removes only its last word or its comment.
std::string_view StripIncompleteLine(std::string_view window) {
  if (window.ends_with('\r')) window.remove_suffix(1);
  const size_t line_begin = window.find_last_of("\r\n") + 1;
  if (window.size() - line_begin <= kLongLineBytes)
    return window.substr(0, line_begin);
  const std::string_view content =
      window.substr(0, window.find_first_of("#/", line_begin));
  const size_t word_begin = content.find_last_of(" \t,;") + 1;
  return window.substr(0, std::max(line_begin, word_begin));
}

std::string_view GetFirstLine(std::string_view text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

// Whether the line that `rest` starts in has no more words.
bool IsAtLineEnd(std::string_view rest) {
  if (rest.empty() || IsLineEnd(rest.front())) [[likely]]
    return true;
  const std::string_view gap(rest.begin(), Words(rest).Next().text.begin());
  return gap.size() == rest.size() ||
         gap.find_first_of("\r\n") != std::string_view::npos;
}

// Counts the words on the line of `text` that contains `offset`.
size_t CountLineWords(std::string_view text, size_t offset = 0) {
  const size_t line_begin = text.substr(0, offset).find_last_of("\r\n") + 1;
  size_t count = 0;
  for (Words words(GetFirstLine(text.substr(line_begin)));
       !words.Next().empty();)
    ++count;
  return count;
}

// Returns a lower bound on the number of bytes after the first `period` that
// equal the byte `period` earlier, treating all digits as equal.
size_t GetRepeatLength(std::string_view text, size_t period) {
  const auto normalize_digit = [&](size_t i) -> uint8_t {
    return static_cast<uint8_t>(text[i] - '0') <= 9 ? '0' : text[i];
  };
  // The compiler vectorizes a loop of fixed length.
  constexpr size_t kBlockBytes = 64;
  size_t length = 0;
  for (; period + length + kBlockBytes <= text.size(); length += kBlockBytes) {
    uint8_t differences = 0;
    for (size_t i = 0; i < kBlockBytes; ++i)
      differences |=
          normalize_digit(length + i) ^ normalize_digit(period + length + i);
    if (differences != 0) break;
  }
  return length;
}

// The end of an instance, or an error and its position. If neither is set, more
// input is needed.
struct Extent {
  static Extent Error(const Word& word, std::string_view message) {
    return {.error = std::string(message), .error_position = word.text.data()};
  }

  const char* end = nullptr;
  std::string error;
  const char* error_position = nullptr;
  bool is_truncated = false;  // The file ends before the instance does.
};

// Finds where instances end by counting words, since line breaks may be
// anywhere.
class WordCountSplitter final : public RecordSplitter {
 public:
  explicit WordCountSplitter(const InstanceParser& parser) : parser_(parser) {}

  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>& records) override {
    const std::string_view text = at_end ? window : StripIncompleteLine(window);
    // The number of records up to the last one that ends a line. Later records
    // are provisional, since the rest of their line may not fit the layout.
    size_t confirmed_count = 0;
    for (size_t offset = 0;; offset = records.back().end()) {
      const Words words(text.substr(offset));
      const Word first_word = Words(words).Next();
      if (first_word.empty()) return {text.size()};
      const size_t begin = first_word.text.data() - text.data();
      Extent extent = FindInstanceEnd(words, first_word, at_end);
      const bool starts_line =
          confirmed_count == records.size() && !split_mid_line_;
      if (extent.end != nullptr) [[likely]] {
        const std::string_view record(first_word.text.data(), extent.end);
        const bool ends_line = IsAtLineEnd({extent.end, text.end()});
        if (ends_line && !starts_line &&
            IsSecondBoard(text, records, confirmed_count, record)) {
          extent = Extent::Error(
              first_word,
              "this line has two boards; if they are two instances, "
              "give --from judge, and if the second is the goal, "
              "save them as CSV under the header tiles,goal");
        } else if ((starts_line && ends_line) || CanShareLine(record))
            [[likely]] {
          records.emplace_back(begin, record.size());
          if (starts_line && ends_line) AddRepeatedRecords(text, records);
          if (ends_line) confirmed_count = records.size();
          split_mid_line_ &= !ends_line;
          continue;
        } else {
          extent = Extent::Error(first_word, FormatLayoutError(text, begin));
        }
      } else if (extent.is_truncated && !starts_line) {
        extent = Extent::Error(first_word, FormatLayoutError(text, begin));
      }

      if (extent.error.empty() && confirmed_count == 0 &&
          offset > kLongLineBytes) {
        split_mid_line_ = true;
        return {offset};
      }
      records.resize(confirmed_count);
      const size_t size = records.empty() ? 0 : records.back().end();
      return {size, extent.error,
              extent.error.empty()
                  ? 0
                  : extent.error_position - text.data() - size};
    }
  }

  size_t Scan(std::string_view bytes, std::vector<RecordSpan>&) const override {
    return CountLineEnds(bytes);
  }

 private:
  // Appends the following records that differ from the last one only in their
  // digits, as boards of single digits do, without counting words.
  void AddRepeatedRecords(std::string_view text,
                          std::vector<RecordSpan>& records) const {
    RecordSpan last = records.back();
    if (!parser_.layout().is_board ||
        last.size >= 2 * parser_.board().cell_count() + 4)
      return;
    size_t next = last.end();
    while (next < text.size() && absl::ascii_isspace(text[next])) ++next;
    const size_t period = next - last.begin;
    if (!std::ranges::all_of(text.substr(last.begin, period),
                             [](char c) {
                               return absl::ascii_isdigit(c) ||
                                      absl::ascii_isspace(c) || c == ',';
                             }) ||
        text.substr(last.end(), next - last.end()).find_first_of("\r\n") ==
            text.npos)
      return;
    for (size_t count =
             GetRepeatLength(text.substr(last.begin), period) / period;
         count > 0; --count) {
      last.begin += period;
      records.push_back(last);
    }
  }

  // Returns the extent of the first instance in `words`. Its words are
  // validated here, so that an error has the line number of the word.
  Extent FindInstanceEnd(Words words, const Word& first_word,
                         bool at_end) const {
    const absl::StatusOr<size_t> length = parser_.GetLength(words);
    if (!length.ok())
      return Extent::Error(first_word, length.status().message());
    for (size_t word_count = 0;; ++word_count) {
      word_count +=
          words.ReadShortNumbers(*length - word_count, [](size_t, uint32_t) {});
      if (word_count == *length) break;
      const Word word = words.Next();
      if (word.empty() && !at_end) return {};
      if (word.empty()) {
        return {.error = "too few numbers at the end of the file: " +
                         parser_.FormatCountError(word_count, *length),
                .error_position = first_word.text.data(),
                .is_truncated = true};
      }
      if (word_count == 0 && parser_.IsDigitRun(word.text)) break;
      const bool is_only_word = word_count == 0 && IsAtLineEnd(words.rest());
      if (word.number == Word::kNoNumber && IsErrorValue(word.text)) {
        if (is_only_word) break;
        continue;
      }
      if (word.number == Word::kNoNumber && parser_.layout().is_board) {
        if (IsBlankTile(word.text)) continue;
        if (word.text.find_first_of("[({/") != std::string_view::npos)
          return FindBracketedEnd({first_word.text.begin(), words.rest().end()},
                                  at_end);
      }
      if (const absl::Status status = CheckNumber(word, is_only_word);
          !status.ok())
        return Extent::Error(word, status.message());
    }
    return {words.rest().data()};
  }

  // A board with brackets or slashes ends at a line end where no bracket is
  // open. If its first line holds one row, it has one line per row.
  Extent FindBracketedEnd(std::string_view text, bool at_end) const {
    const bool starts_with_row =
        std::cmp_equal(CountLineWords(text), parser_.board().columns) &&
        !GetFirstLine(text).contains('/') && !text.starts_with("[[") &&
        !text.starts_with("((") && !text.starts_with("{{");
    int lines_left = starts_with_row ? parser_.board().rows : 1;
    int64_t depth = 0;
    for (Words words(text);;) {
      const std::string_view word = words.Next().text;
      if (word.empty())
        return {.error = !at_end     ? ""
                         : depth > 0 ? "the file ends inside this board, as a "
                                       "bracket is never closed"
                                     : "the file ends inside this board",
                .error_position = text.data()};
      for (const char c : word) depth += GetBracketDelta(c);
      if (!IsAtLineEnd(words.rest())) continue;
      if (!at_end && GetFirstLine(words.rest()).size() == words.rest().size())
        return {};
      // A bracket that the first line leaves open holds the whole board.
      if (depth > 0 && lines_left == parser_.board().rows) lines_left = 1;
      if (depth <= 0 && --lines_left == 0) return {words.rest().data()};
    }
  }

  // Also rejects a digit run of the wrong length. Counted as one number, it
  // would make the instance extend into the following ones.
  absl::Status CheckNumber(const Word& word, bool is_only_word) const {
    RETURN_IF_ERROR(ParseNumber(word, parser_.max_number()).status());
    const size_t cell_count = parser_.board().cell_count();
    const size_t min_run_length =
        is_only_word ? 3 : std::max<size_t>(cell_count, 8) - 2;
    if (!parser_.AllowsDigitRun() || word.text.size() < min_run_length ||
        !IsDigits(word.text))
      return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        QuoteText(word.text), " is neither one number of an instance nor all ",
        cell_count,
        " digits of one; a spreadsheet may have dropped a leading 0"));
  }

  // Whether `record`, which ends a line, is the second of two whole boards on
  // it.
  bool IsSecondBoard(std::string_view text, std::span<const RecordSpan> records,
                     size_t first_index, std::string_view record) const {
    if (!parser_.layout().is_board || parser_.allows_board_pairs() ||
        split_mid_line_ || records.size() != first_index + 1)
      return false;
    const std::string_view board_pair(text.begin() + records.back().begin,
                                      record.end());
    return GetFirstLine(board_pair).size() == board_pair.size();
  }

  // Text may be wrapped anywhere. But a record that shares a line, spans a line
  // end and is invalid was probably split at the wrong words.
  bool CanShareLine(std::string_view record) {
    return GetFirstLine(record).size() == record.size() ||
           parser_.IsValid(record, scratch_).value_or(false);
  }

  // Returns the message for the instance at `begin`, whose line does not fit.
  std::string FormatLayoutError(std::string_view text, size_t begin) const {
    const size_t word_count = CountLineWords(text, begin);
    std::string message = absl::StrCat(
        "the instances do not fit the lines: this line has ", word_count,
        " numbers (", parser_.layout().description, ")");
    if (!parser_.layout().is_board) return message;
    // The line may be a whole square board, or one of its rows.
    const size_t root = std::lround(std::sqrt(word_count));
    const size_t side =
        word_count > 4 && root * root == word_count ? root : word_count;
    if (word_count == parser_.board().cell_count() + 1) {
      message += "; remove the extra column, or write CSV with a header";
    } else if (side > 1 && side <= 8 &&
               word_count != parser_.board().cell_count() &&
               std::cmp_not_equal(word_count, parser_.board().columns)) {
      absl::StrAppend(&message, "; try --board ", side, "x", side);
    }
    return message;
  }

  InstanceParser parser_;
  Batch scratch_;
  bool split_mid_line_ = false;  // The last chunk ended inside a line.
};

}  // namespace

absl::StatusOr<int64_t> ParseNumber(std::string_view word, int64_t max) {
  absl::StatusOr<int64_t> number = ParseIntegerCell(word);
  if (number.ok() && *number >= -max - 1 && *number <= max) return number;
  if (number.ok() ||
      IsDigits(word.substr(word.starts_with('-') || word.starts_with('+'))))
    return absl::DataLossError(
        absl::StrCat("the number ", QuoteText(word), " is too large"));
  if (ParseIntegerText(word).ok())
    return absl::DataLossError(
        absl::StrCat("a number ", number.status().message()));
  return absl::DataLossError(absl::StrCat(
      QuoteText(word), " is not an integer, and judge text has no header row"));
}

InstanceParser::InstanceParser(const Problem& problem, BoardSize board,
                               const ReadOptions* options)
    : problem_(problem),
      board_(board),
      has_board_option_(options != nullptr && options->board),
      allows_board_pairs_(
          options == nullptr ||
          (options->format != nullptr && options->format->is_numbers_only)) {
  assert(problem.judge_text);
  max_number_ = problem.judge_text->has_int64_numbers
                    ? std::numeric_limits<int64_t>::max()
                    : std::numeric_limits<int32_t>::max();
  if (layout().header_length > 0) return;
  if (const absl::StatusOr<size_t> length = ReadLength(Words("")); length.ok())
    fixed_length_ = *length;
}

absl::StatusOr<size_t> InstanceParser::ReadLength(Words words) const {
  std::array<int64_t, JudgeLayout::kMaxHeaderLength> numbers{};
  const std::span header = std::span(numbers).first(layout().header_length);
  for (int64_t& number : header) {
    const Word word = words.Next();
    if (word.empty()) return header.size();
    ASSIGN_OR_RETURN(number, ParseNumber(word, max_number_));
  }
  ASSIGN_OR_RETURN(const size_t length,
                   problem_.judge_text->length(header, board_));
  constexpr size_t kMaxBytes = GetMaxRecordBytes(RecordKind::kInstances);
  if (length > kMaxBytes / 2)
    return absl::DataLossError(absl::StrCat("an instance of ", length,
                                            " numbers is ",
                                            FormatLimitExceeded(kMaxBytes)));
  return length;
}

bool InstanceParser::IsDigitRun(std::string_view word) const {
  return word.size() == board_.cell_count() && AllowsDigitRun() &&
         (IsDigits(word) || solvemill::IsDigitRun(word));
}

absl::Status InstanceParser::Read(std::string_view record, Row row,
                                  Batch& batch) const {
  return problem_.judge_text->has_int64_numbers
             ? ReadNumbers<int64_t>(record, row, batch)
             : ReadNumbers<int32_t>(record, row, batch);
}

template <typename Number>
absl::Status InstanceParser::ReadNumbers(std::string_view record, Row row,
                                         Batch& batch) const {
  Words words(record);
  ASSIGN_OR_RETURN(const size_t length, GetLength(words));
  const std::span<Number> numbers = batch.arena().Allocate<Number>(length);
  size_t word_count = 0;
  if (record.size() == length && IsDigitRun(record)) {
    for (const char digit : record)
      numbers[word_count++] = absl::ascii_isdigit(digit) ? digit - '0' : 0;
    words = Words("");
  }
  word_count += words.ReadShortNumbers(
      length - word_count,
      [numbers](size_t i, Number number) { numbers[i] = number; });
  for (Word word; !(word = words.Next()).empty(); ++word_count) {
    if (word.number == Word::kNoNumber) [[unlikely]] {
      if (IsErrorValue(word.text))
        return RejectRow(
            absl::StrCat(word.text, " is a spreadsheet's error value"), row,
            batch);
      if (layout().is_board) return ReadBoard(record, row, batch);
    }
    ASSIGN_OR_RETURN(const int64_t number, ParseNumber(word, max_number_));
    // "1,000" would otherwise pass for the pair 1 and 0.
    if (layout().is_single_line && word_count > 0 && word.text.size() == 3 &&
        word.text.front() == '0' && word.text.data()[-1] == ',') {
      return absl::DataLossError(absl::StrCat(
          "\",", word.text,
          "\" looks like a thousands separator; write numbers without"));
    }
    if (word_count < length) numbers[word_count] = number;
  }
  if (word_count != length)
    return absl::DataLossError(FormatCountError(word_count, length));
  problem_.judge_text->read(numbers.data(), length, board_,
                            batch.AddInstance(problem_.schema, row));
  return absl::OkStatus();
}

// Reads a board that has words other than numbers. Its rows may override the
// size in `board_`.
absl::Status InstanceParser::ReadBoard(std::string_view record, Row row,
                                       Batch& batch) const {
  const absl::StatusOr<Grid> grid =
      ParseGrid(record, FieldRole::kBoard, batch.arena());
  if (!grid.ok())
    return RejectRow(absl::StrCat("the board ", grid.status().message()), row,
                     batch);
  const size_t cell_count = grid->values.size();
  BoardSize board = board_;
  if (grid->width > 0) {
    board = {static_cast<int>(cell_count / grid->width), grid->width};
  } else if (cell_count != board.cell_count()) {
    board.columns = board.rows;  // The instance then gets no width.
  }
  void* const instance = batch.AddInstance(problem_.schema, row);
  problem_.judge_text->read(grid->values.data(), cell_count, board, instance);
  return ApplyGridWidth(*grid, problem_.schema, instance, has_board_option_);
}

// Marks `row` invalid without failing the run.
absl::Status InstanceParser::RejectRow(std::string_view reason, Row row,
                                       Batch& batch) const {
  batch.SetProblem(row, problem_.schema.id);
  batch.Reject(row, reason);
  return absl::OkStatus();
}

absl::StatusOr<bool> InstanceParser::IsValid(std::string_view record,
                                             Batch& scratch) const {
  scratch.Reset(1, 0);
  RETURN_IF_ERROR(Read(record, 0, scratch));
  if (!scratch.has_instance(0)) return false;
  for (const Field& field : problem_.schema.fields) {
    if (field.role != FieldRole::kBoard) continue;
    IntList& board = field.GetValue<IntList>(scratch.instance(0));
    const std::span copy = scratch.arena().Allocate<int32_t>(board.size());
    std::ranges::replace_copy_if(
        board, copy.begin(),
        [&](int32_t tile) { return tile < 0 || tile >= std::ssize(copy); }, 0);
    board = copy;
  }
  return problem_.validate(scratch.instance(0)).ok();
}

std::string InstanceParser::FormatCountError(size_t actual_count,
                                             size_t length) const {
  return absl::StrCat("found ", actual_count, " where an instance has ", length,
                      " numbers (", layout().description, ")");
}

std::unique_ptr<RecordSplitter> MakeInstanceSplitter(
    const InstanceParser& parser) {
  if (parser.layout().is_single_line) return MakeLineSplitter(HasNoWord);
  return std::make_unique<WordCountSplitter>(parser);
}

}  // namespace solvemill::judge
