#include "batch/formats/judge/format.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "batch/core/batch.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/judge/instance_parser.h"
#include "batch/formats/rows/results.h"
#include "batch/io/output.h"
#include "batch/problems/binding/problem.h"
#include "batch/problems/registry.h"
#include "batch/text/words.h"

namespace solvemill::judge {
namespace {

// The settings that the first line of judge text gives.
struct Preamble {
  BoardSize board;
  CountCheck check_count;  // Null unless the text gives an instance count.
};

// The maximum lookahead for finding and testing a preamble.
constexpr size_t kSampleBytes = 64 << 10;

struct Line {
  size_t begin;  // `begin` and `end` are offsets in Input::window.
  size_t end;
  std::vector<Word> words;  // Valid until more input is read.
};

// Returns the first line after `offset` that has a word.
absl::StatusOr<Line> ReadLine(Input& input, size_t offset) {
  const auto find_begin = [offset](std::string_view head) -> size_t {
    return Words(head.substr(offset)).Next().text.data() - head.data();
  };
  RETURN_IF_ERROR(input.ReadUntil([&](std::string_view head) {
    // A trailing CR may be the first byte of a CRLF.
    return (head.find_first_of("\r\n", find_begin(head)) != head.npos &&
            !head.ends_with('\r')) ||
           head.size() > offset + kSampleBytes;
  }));
  const std::string_view head = input.window.bytes();
  Line line{find_begin(head)};
  line.end = std::min({head.find_first_of("\r\n", line.begin), head.size(),
                       line.begin + kSampleBytes});
  Words words(head.substr(line.begin, line.end - line.begin));
  for (Word word; !(word = words.Next()).empty();) line.words.push_back(word);
  return line;
}

bool IsSingleNumber(const Line& line, const JudgeLayout& layout) {
  constexpr size_t kMinBoardDigits = 6;  // Fewer digits may be a count.
  return line.words.size() == 1 && line.words[0].number != Word::kNoNumber &&
         !(layout.is_board && line.words[0].text.size() >= kMinBoardDigits);
}

// Consumes the lone number on `first_line` if it is a count or a board's side.
absl::Status ReadCount(Input& input, const Line& first_line,
                       const JudgeLayout& layout, Preamble& preamble) {
  const int64_t number = first_line.words[0].number;
  ASSIGN_OR_RETURN(const Line next_line, ReadLine(input, first_line.end));
  const int64_t word_count = std::ssize(next_line.words);
  const int64_t cell_count = preamble.board.cell_count();
  // `number` is part of an instance if each number has its own line, if it has
  // one digit per cell, or if the next line completes a board.
  if (IsSingleNumber(next_line, layout) || (word_count == 0 && number != 0) ||
      (layout.is_board && cell_count > 1 &&
       std::cmp_equal(first_line.end - first_line.begin, cell_count)) ||
      (layout.is_board && word_count + 1 == cell_count))
    return absl::OkStatus();
  const int side = std::min<int64_t>(number, word_count);
  if (layout.is_board && !input.options->board && side == number && side > 1 &&
      word_count != cell_count &&
      (word_count == side || word_count == number * number))
    preamble.board = {side, side};
  const bool may_be_side = layout.is_board && preamble.board.rows == number &&
                           preamble.board.columns == number;
  const bool may_be_board =
      layout.is_board &&
      std::cmp_equal(first_line.end - first_line.begin + 1, cell_count);
  input.Skip(first_line.begin);
  preamble.check_count = [=, position = input.start](int64_t actual_count) {
    if (actual_count == number || (may_be_side && actual_count == 1))
      return absl::OkStatus();
    return position.MakeError(absl::StrCat(
        "this line says ", number, ", but ", actual_count,
        actual_count == 1 ? " instance follows" : " instances follow",
        may_be_board ? "; a spreadsheet may have dropped a leading 0" : ""));
  };
  input.Skip(first_line.end - first_line.begin);
  return absl::OkStatus();
}

// The outcome of parsing `sample` with `parser`.
struct ParseAttempt {
  ParseAttempt(const InstanceParser& parser, std::string_view sample,
               bool at_end) {
    std::vector<RecordSpan> records;
    has_error = !MakeInstanceSplitter(parser)
                     ->SplitChunk(sample, at_end, records)
                     .error.empty();
    Batch scratch;
    for (const RecordSpan record : records) {
      const absl::StatusOr<bool> is_valid =
          parser.IsValid(sample.substr(record.begin, record.size), scratch);
      has_error |= !is_valid.ok();
      valid_count += is_valid.value_or(false);
    }
  }

  int valid_count = 0;
  bool has_error;
};

// Consumes the two numbers on `first_line` if they are the boards' rows and
// columns. "3 2" may also be the first row of a 3x2 board, so the sample is
// parsed both ways.
absl::Status ReadBoardSize(Input& input, const Line& first_line,
                           const Problem& problem, BoardSize board) {
  constexpr uint64_t kMaxSide = 100;
  for (const Word& side : first_line.words) {
    if (side.number < 2 || side.number > kMaxSide) return absl::OkStatus();
  }
  const BoardSize size = {static_cast<int>(first_line.words[0].number),
                          static_cast<int>(first_line.words[1].number)};
  // Any other pair is an ordinary row of a board with two columns.
  if (size != board && board.columns == 2) return absl::OkStatus();
  const bool cannot_be_tiles =
      size == board && size.rows == size.columns && size.columns > 2;
  if (!cannot_be_tiles) {
    const size_t sample_end = first_line.end + kSampleBytes;
    RETURN_IF_ERROR(input.ReadUntil(
        [=](std::string_view head) { return head.size() > sample_end; }));
    const std::string_view sample = input.window.bytes().substr(0, sample_end);
    const bool at_end = input.window.bytes().size() <= sample_end;
    const ParseAttempt as_tiles({problem, board}, sample, at_end);
    const ParseAttempt as_size({problem, size}, sample.substr(first_line.end),
                               at_end);
    if (as_size.valid_count < as_tiles.valid_count ||
        (as_size.has_error && !as_tiles.has_error) ||
        (size != board && as_size.valid_count == as_tiles.valid_count))
      return absl::OkStatus();
  }
  if (size == board) {
    input.Skip(first_line.end);
    return absl::OkStatus();
  }
  input.Skip(first_line.begin);
  return input.start.MakeError(absl::StrCat(
      "this line gives the boards' size, but they are read as ", board.rows,
      "x", board.columns, "; give --board ", size.rows, "x", size.columns));
}

// Fails if `line`, the first line of instances, is ambiguous.
absl::Status CheckFirstLine(const Input& input, const Line& line,
                            const Problem& problem, BoardSize board) {
  const ReadOptions& options = *input.options;
  const std::string_view head = input.window.bytes();
  const std::string_view text = head.substr(line.begin, line.end - line.begin);
  const auto make_error = [&](const auto&... reason) {
    return MakeBindError(
        absl::StrCat(*input.start.file_name, ": line ",
                     input.start.line.value_or(1) +
                         CountLineEnds(head.substr(0, line.begin)),
                     ": ", reason...));
  };
  // If the extension selected this format, CSV detection has not run.
  const bool has_judge_extension = input.extension_format == input.format;
  if (has_judge_extension &&
      std::ranges::any_of(line.words, [&](const Word& word) {
        return IsValueColumnName(word.text, options);
      }))
    return make_error("judge text has no header row; for a table, give ",
                      options.FormatFlags({{"from", "csv"}}));
  const size_t word_count = line.words.size();
  const bool is_board = problem.judge_text->layout.is_board;
  bool is_header =
      word_count > 1 &&
      (options.format == nullptr || !options.format->is_numbers_only) &&
      text.find_first_of(",;\t") != text.npos && !text.contains(' ');
  for (size_t i = 0; i < word_count; ++i)
    is_header &= line.words[i].number == i;
  if (is_header && (is_board || word_count == problem.schema.fields.size())) {
    std::vector<ReadOptions::Flag> flags;
    if (has_judge_extension) flags.emplace_back("from", "csv");
    for (size_t i = 0; i < (is_board ? 1 : word_count); ++i)
      flags.emplace_back(
          "column",
          absl::StrCat(problem.schema.fields[i].name, "=", i,
                       is_board ? absl::StrCat("..", word_count - 1) : ""));
    return make_error(
        "if this is a header of column numbers, as pandas writes, give ",
        options.FormatFlags(flags), ", and if it is an instance, ",
        options.FormatFlags({{"from", "judge"}}));
  }
  if (is_board && board.rows != board.columns &&
      std::cmp_equal(word_count, board.rows) && !text.contains('/'))
    return make_error("--board gives the rows first, but this line has ",
                      word_count, " numbers; give --board ", board.columns, "x",
                      board.rows,
                      ", or write one row or one board on each line");
  return absl::OkStatus();
}

// Consumes a first line that gives the instance count, a square board's side,
// or the boards' rows and columns. Fails if the first line is ambiguous. Since
// a pipe may be slow, it waits for a second line only if the first may be a
// preamble.
absl::StatusOr<Preamble> ReadPreamble(Input& input, const Problem& problem) {
  const JudgeLayout& layout = problem.judge_text->layout;
  Preamble preamble{input.options->board.value_or(BoardSize())};
  ASSIGN_OR_RETURN(const Line first_line, ReadLine(input, 0));
  if (IsSingleNumber(first_line, layout)) {
    RETURN_IF_ERROR(ReadCount(input, first_line, layout, preamble));
  } else if (layout.is_board && first_line.words.size() == 2) {
    RETURN_IF_ERROR(ReadBoardSize(input, first_line, problem, preamble.board));
  }
  ASSIGN_OR_RETURN(const Line line, ReadLine(input, 0));
  RETURN_IF_ERROR(CheckFirstLine(input, line, problem, preamble.board));
  return preamble;
}

std::string FormatUnsupportedError(std::string_view description) {
  return absl::StrCat("judge text cannot hold ", description,
                      "; choose another output format");
}

std::string FormatMixedLayoutError(const std::string& layout,
                                   const std::string& other_layout) {
  return FormatUnsupportedError(
      absl::StrCat("both ", std::min(layout, other_layout), " and ",
                   std::max(layout, other_layout), " instances"));
}

// Appends the instance in `row` to `text`, and returns its layout's name.
absl::StatusOr<std::string> EncodeInstance(const Batch& batch, size_t row,
                                           std::string& text) {
  if (batch.problem(row) == kNoProblem)
    return batch.MakeError(
        row, FormatUnsupportedError("an instance with no problem"));
  const Problem& problem = GetProblem(batch.problem(row));
  if (!problem.judge_text) return problem.MakeUnsupportedError("judge text");
  const size_t size_before = text.size();
  absl::StatusOr<std::string> layout =
      problem.judge_text->write(batch.instance(row), text);
  if (!layout.ok())
    return batch.MakeError(row,
                           FormatUnsupportedError(layout.status().message()));
  if (text.size() - size_before > GetMaxRecordBytes(RecordKind::kInstances) + 1)
    return MakeRecordSizeError(batch, row, RecordKind::kInstances);
  return layout;
}

// All instances in a file must have the same layout, that is, the same problem
// and board size.
class InstanceSink final : public Sink {
 public:
  explicit InstanceSink(Output& output) : output_(output) {}

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<TextBuffer>(*this);
  }

  absl::Status WriteBehind() override { return output_.WriteBehind(); }

 private:
  // Add() compares each row's layout with the buffer's first. Only Flush()
  // compares that with the file's layout, so the error does not depend on the
  // thread count.
  class TextBuffer final : public Buffer {
   public:
    explicit TextBuffer(InstanceSink& sink) : sink_(sink) {}

    absl::Status Add(Rows rows) override {
      const Batch& batch = rows.batch;
      for (size_t row = rows.begin; row < rows.end; ++row) {
        ASSIGN_OR_RETURN(const std::string layout,
                         EncodeInstance(batch, row, text_));
        if (chunk_ == nullptr) {
          layout_ = layout;
          chunk_ = batch.chunk();
          first_record_ = batch.first_record() + row;
        }
        if (layout != layout_)
          return batch.MakeError(row, FormatMixedLayoutError(layout, layout_));
        committed_bytes_ = text_.size();
      }
      return absl::OkStatus();
    }

    absl::Status Flush() override {
      if (chunk_ == nullptr) return absl::OkStatus();
      if (sink_.layout_.empty()) sink_.layout_ = layout_;
      if (layout_ != sink_.layout_)
        return chunk_->MakeError(
            first_record_, FormatMixedLayoutError(layout_, sink_.layout_));
      return sink_.output_.Write(
          std::string_view(text_).substr(0, committed_bytes_));
    }

    size_t bytes() const override { return text_.size(); }

   private:
    InstanceSink& sink_;
    std::string text_;
    size_t committed_bytes_ = 0;  // Excludes the text of a failed row.
    // The first row's layout and position.
    std::string layout_;
    const Chunk* chunk_ = nullptr;
    size_t first_record_ = 0;
  };

  Output& output_;
  std::string layout_;
};

// An answer file has one line for each instance: a number or one of these.
constexpr std::string_view kInvalid = "invalid";
constexpr std::string_view kGaveUp = "gave_up";

absl::StatusOr<Outcome> ParseLine(std::string_view line) {
  Words words(line);
  const Word word = words.Next();
  if (!words.Next().empty())
    return absl::DataLossError(
        "a line of answers holds one word, and this has more");
  if (word.text == kInvalid)
    return Outcome::Invalid("the judge's answers give no reason");
  if (word.text == kGaveUp) return Outcome::GaveUp();
  if (IsErrorValue(word.text))
    return absl::DataLossError(
        absl::StrCat(word.text, " is a spreadsheet's error value"));
  ASSIGN_OR_RETURN(const int64_t answer,
                   ParseNumber(word, std::numeric_limits<int64_t>::max()));
  if (answer < kUnsolvable)
    return absl::DataLossError(
        absl::StrCat(answer, " is no answer: the least is -1"));
  return Outcome::Answer(answer);
}

// A line of answers that is not numeric is a solution.
bool IsNumericLine(std::string_view line) {
  Words words(line);
  const std::string_view word = words.Next().text;
  double unused;
  return IsErrorValue(word) ||
         (words.Next().empty() && absl::SimpleAtod(word, &unused));
}

// Decodes results of `problem`. A line that is not an answer is an error.
absl::Status DecodeResults(ProblemId problem, const StreamChunk& chunk,
                           size_t first_record, Batch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const absl::StatusOr<Outcome> outcome =
        ParseLine(chunk.record(first_record + row));
    if (!outcome.ok()) return batch.MakeError(row, outcome.status().message());
    batch.SetProblem(row, problem);
    batch.SetOutcome(row, *outcome);
  }
  return absl::OkStatus();
}

// Decodes RecordKind::kAnswers, as rows/results.h describes.
absl::Status DecodeAnswers(const StreamChunk& chunk, size_t first_record,
                           Batch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::string_view line = chunk.record(first_record + row);
    if (SkipNonRowLine(line, row, batch)) continue;
    if (HasNoWord(line)) {
      batch.SetIndex(row, kNotARow);
      batch.errors.Set(row, "comment");
      continue;
    }
    // One flipped bit turns a binpb result file's first tag into a digit.
    if (std::ranges::any_of(line, [](uint8_t byte) { return byte < '\t'; }))
      return batch.MakeError(row, "this is not text; the file may be damaged");
    batch.SetIndex(row, kNoIndex);
    const absl::StatusOr<Outcome> outcome = ParseLine(line);
    if (outcome.ok()) {
      if (outcome->has_answer()) batch.SetAnswer(row, outcome->answer);
    } else if (IsNumericLine(line)) {
      batch.errors.Set(row, batch.arena().Copy(outcome.status().message()));
    } else {
      batch.solutions.Set(row, absl::StripAsciiWhitespace(absl::StripPrefix(
                                   line, kUtf8ByteOrderMark)));
    }
  }
  return absl::OkStatus();
}

absl::Status EncodeResults(Rows rows, ByteBuffer& out) {
  const Batch& batch = rows.batch;
  char* next = out.Reserve((kMaxDecimalBytes + 1) * rows.size());
  for (size_t row = rows.begin; row < rows.end; ++row) {
    if (batch.solutions.Has(row) ||
        std::ranges::any_of(batch.extras, [row](const ValueColumn& column) {
          return !IsNull(column[row]);
        }))
      return batch.MakeError(
          row,
          "judge text cannot hold solutions, bounds, next moves or a search's "
          "statistics; choose another output format");
    const ResultStatus status = batch.status(row);
    next = HasAnswer(status)
               ? WriteDecimal(batch.answer(row), next)
               : CopyText(status == ResultStatus::kGaveUp ? kGaveUp : kInvalid,
                          next);
    *next++ = '\n';
  }
  out.Commit(next);
  return absl::OkStatus();
}

absl::StatusOr<const Format*> GuessFormat(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil(HasFirstWordPrefix));
  const std::string_view word = Words(input.window.bytes()).Next().text;
  const bool may_start_record =
      !word.empty() &&
      (absl::ascii_isdigit(word.front()) || word.front() == '-' ||
       word == kInvalid || word == kGaveUp || IsErrorValue(word));
  const bool is_judge = may_start_record ||
                        input.options->problem != kNoProblem ||
                        input.options->kind == RecordKind::kAnswers;
  return is_judge ? &kJudge : nullptr;
}

absl::Status DecodeInstances(const InstanceParser& parser,
                             const StreamChunk& chunk, size_t first_record,
                             Batch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    const absl::Status status =
        parser.Read(chunk.record(first_record + row), row, batch);
    if (!status.ok()) return batch.MakeError(row, status.message());
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Source>> OpenSource(Input input,
                                                   RecordKind kind) {
  if (kind == RecordKind::kAnswers)
    return OpenStream(std::move(input), kind, MakeLineSplitter(),
                      DecodeAnswers);
  const ProblemId id = input.options->problem;
  if (id == kNoProblem)
    return MakeUsageError(
        absl::StrCat(*input.start.file_name,
                     ": line 1: judge text does not say which problem it is "
                     "for; add --problem"));
  if (kind == RecordKind::kResults)
    return OpenStream(std::move(input), kind, MakeLineSplitter(HasNoWord),
                      std::bind_front(DecodeResults, id));
  const Problem& problem = GetProblem(id);
  if (!problem.judge_text) return problem.MakeUnsupportedError("judge text");
  ASSIGN_OR_RETURN(const Preamble preamble, ReadPreamble(input, problem));
  const InstanceParser parser(problem, preamble.board, input.options.get());
  return OpenStream(std::move(input), kind, MakeInstanceSplitter(parser),
                    std::bind_front(DecodeInstances, parser),
                    preamble.check_count);
}

absl::StatusOr<std::unique_ptr<Sink>> CreateSink(Output& output,
                                                 const SinkOptions& options) {
  if (options.kind == RecordKind::kInstances)
    return std::make_unique<InstanceSink>(output);
  return MakeByteSink(output, options.kind, {.encode = EncodeResults});
}

constexpr std::string_view kExtensions[] = {".txt", ".in"};
constexpr std::string_view kResultExtensions[] = {".out", ".ans"};

}  // namespace

constinit const Format kJudge = {
    .name = "judge",
    .extensions = kExtensions,
    .result_extensions = kResultExtensions,
    .is_numbers_only = true,
    .detect = GuessFormat,
    .has_results = [](Input& input) -> absl::StatusOr<bool> {
      return input.has_result_extension;
    },
    .open_source = OpenSource,
    .create_sink = CreateSink,
};

}  // namespace solvemill::judge
