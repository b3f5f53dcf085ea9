// Splits judge text into instances, and parses them.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/rows/read_options.h"
#include "batch/problems/binding/problem.h"
#include "batch/text/words.h"

namespace solvemill::judge {

// Parses an integer from `-max - 1` to `max`. The Word overload is faster for
// plain digits.
absl::StatusOr<int64_t> ParseNumber(std::string_view word, int64_t max);
inline absl::StatusOr<int64_t> ParseNumber(const Word& word, int64_t max) {
  if (word.number <= static_cast<uint64_t>(max)) [[likely]]
    return word.number;
  return ParseNumber(word.text, max);
}

// Parses the instances of one problem and board size.
class InstanceParser {
 public:
  // `problem` must have judge text. `options` is null for a trial parse.
  InstanceParser(const Problem& problem, BoardSize board,
                 const ReadOptions* options = nullptr);

  const JudgeLayout& layout() const { return problem_.judge_text->layout; }
  BoardSize board() const { return board_; }
  // Whether two boards on a line are two instances, as with --from judge.
  bool allows_board_pairs() const { return allows_board_pairs_; }
  int64_t max_number() const { return max_number_; }

  // Returns the count of numbers in the instance at `words`, or a lower bound
  // if the text ends within its header.
  absl::StatusOr<size_t> GetLength(Words words) const {
    return fixed_length_ ? *fixed_length_ : ReadLength(words);
  }

  // Whether an instance may be one word with a digit for each cell, and whether
  // `word` is such an instance.
  bool AllowsDigitRun() const {
    return layout().is_board && board_.cell_count() <= 10;
  }
  bool IsDigitRun(std::string_view word) const;

  // Fails if `record` is malformed, since the next record's start is then
  // unknown. A spreadsheet's error value, or a malformed board with brackets or
  // slashes, only makes `row` invalid.
  absl::Status Read(std::string_view record, Row row, Batch& batch) const;

  // Whether `record` is a valid instance. Any number may stand for a board's
  // blank, since --blank is applied later. Fails as Read() does.
  absl::StatusOr<bool> IsValid(std::string_view record, Batch& scratch) const;

  // Returns the message for `actual_count` numbers where `length` are expected.
  std::string FormatCountError(size_t actual_count, size_t length) const;

 private:
  absl::StatusOr<size_t> ReadLength(Words words) const;
  template <typename Number>
  absl::Status ReadNumbers(std::string_view record, Row row,
                           Batch& batch) const;
  absl::Status ReadBoard(std::string_view record, Row row, Batch& batch) const;
  absl::Status RejectRow(std::string_view reason, Row row, Batch& batch) const;

  const Problem& problem_;
  BoardSize board_;
  bool has_board_option_;
  bool allows_board_pairs_;
  int64_t max_number_;
  std::optional<size_t> fixed_length_;  // Unset if instances have headers.
};

std::unique_ptr<RecordSplitter> MakeInstanceSplitter(
    const InstanceParser& parser);

}  // namespace solvemill::judge
