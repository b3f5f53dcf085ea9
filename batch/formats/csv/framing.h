// Splits CSV into records and cells, and finds its header row and delimiter.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/memory.h"
#include "batch/formats/base/format.h"
#include "batch/formats/base/stream.h"

namespace solvemill::csv {

struct Dialect {
  char delimiter = ',';
  // Within quotes, \" is a quote and \\ is a backslash.
  bool has_backslashes = false;
};

// Returns the length of the first record in `text`, including its line end, or
// nullopt if it may continue past `text`.
std::optional<size_t> FindRecordLength(std::string_view text, Dialect dialect,
                                       bool at_end);

// A vectorized FindRecordLength(). Returns nullopt unless the record has a line
// end and its quotes enclose only whole cells. `text` must have kPaddingBytes
// after it.
std::optional<size_t> FindRecordLengthFast(std::string_view text,
                                           Dialect dialect);

// Returns the offset past the quote that closes the cell whose text starts at
// `begin`, or npos.
size_t FindClosingQuote(std::string_view text, size_t begin, Dialect dialect);

// A cell before its quotes and escapes are removed.
struct RawCell {
  // Parses the first cell of a whole record, or of the rest of one.
  static RawCell ParseFirst(std::string_view record, Dialect dialect) {
    const size_t quoted_size =
        record.starts_with('"') ? FindClosingQuote(record, 1, dialect) : 0;
    size_t end = quoted_size;
    while (end < record.size() && record[end] != dialect.delimiter &&
           !IsLineEnd(record[end]))
      ++end;
    return {record.substr(0, quoted_size),
            record.substr(quoted_size, end - quoted_size),
            end == record.size() || record[end] != dialect.delimiter};
  }

  // Only spaces may follow a closing quote.
  bool has_text_after_quotes() const {
    return !quoted.empty() && !rest.empty() &&
           rest.find_first_not_of(" \t") != std::string_view::npos;
  }

  // Returns the text without quotes and escapes. An empty cell without quotes
  // gives a default view.
  std::string_view Decode(Dialect dialect, Arena& arena) const;

  std::string_view quoted;  // With its quotes; empty if it starts with none.
  std::string_view rest;    // Up to the delimiter or the line's end.
  bool is_last;
};

// Calls `visit(cell)` for each RawCell of a whole record.
void ForEachCell(std::string_view record, Dialect dialect, const auto& visit) {
  while (true) {
    const RawCell cell = RawCell::ParseFirst(record, dialect);
    visit(cell);
    if (cell.is_last) return;
    record.remove_prefix(cell.quoted.size() + cell.rest.size() + 1);
  }
}

// Returns a suffix for an error message about unbalanced quotes in `text`.
std::string_view GetQuoteHint(std::string_view text, Dialect dialect);

// Whether `record` has no values, so that it is skipped.
bool IsEmptyRow(std::string_view record);

std::unique_ptr<RecordSplitter> MakeSplitter(Dialect dialect);

struct HeaderRow {
  size_t offset;  // In the input's window. Title rows may precede it.
  size_t size;
  Dialect dialect;
  // The offsets of the records above the header.
  std::vector<size_t> title_offsets;
};

// Returns the first of the leading records that names a column which is read.
// Otherwise returns the first nonempty record if its cells are clearly names,
// so that an error can list them; otherwise nullopt. A single column gets
// `default_delimiter`.
absl::StatusOr<std::optional<HeaderRow>> FindHeader(Input& input,
                                                    char default_delimiter);

}  // namespace solvemill::csv
