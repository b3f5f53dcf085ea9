#include "batch/formats/csv/framing.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/charset.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/text/byte_masks.h"
#include "batch/text/grid.h"
#include "batch/text/words.h"

namespace solvemill::csv {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

class CsvSplitter final : public RecordSplitter {
 public:
  explicit CsvSplitter(Dialect dialect) : dialect_(dialect) {}

  // Without quotes each line is a record, so splitting is deferred to Scan().
  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>& records) override {
    if (!window.contains('"'))
      return line_splitter_->SplitChunk(window, at_end, records);
    size_t size = 0;
    while (size < window.size()) {
      const std::string_view rest = window.substr(size);
      std::optional<size_t> length = FindRecordLengthFast(rest, dialect_);
      if (!length) length = FindRecordLength(rest, dialect_, at_end);
      if (!length && !at_end) return {size};
      if (!length)
        return {size, absl::StrCat(
                          "a quote is never closed; the file may be truncated",
                          GetQuoteHint(rest, dialect_))};
      if (!IsEmptyRow(rest.substr(0, *length)))
        records.emplace_back(size, *length);
      size += *length;
    }
    return {size};
  }

  size_t Scan(std::string_view bytes,
              std::vector<RecordSpan>& records) const override {
    return records.empty() ? line_splitter_->Scan(bytes, records)
                           : CountLineEnds(bytes);
  }

 private:
  const Dialect dialect_;
  const std::unique_ptr<RecordSplitter> line_splitter_ =
      MakeLineSplitter(IsEmptyRow);
};

constexpr int kMaxSearchRecords = 20;

// A quote in a title row that is still open after this many bytes is literal.
constexpr size_t kMaxTitleBytes = 64 << 10;

// A record split with one candidate delimiter.
struct Candidate {
  Dialect dialect;
  size_t size;
  std::vector<std::string_view> cells;  // Without quotes; none is empty.
  bool has_text_after_quotes = false;
};

Candidate ParseCandidate(std::string_view record, Dialect dialect) {
  Candidate candidate{dialect, record.size()};
  ForEachCell(record, dialect, [&](const RawCell& cell) {
    candidate.has_text_after_quotes |= cell.has_text_after_quotes();
    std::string_view text = absl::StripAsciiWhitespace(
        cell.quoted.empty() ? cell.rest : cell.quoted);
    if (text.size() > 1 && text.starts_with('"') && text.ends_with('"'))
      text = text.substr(1, text.size() - 2);
    if (!text.empty()) candidate.cells.push_back(text);
  });
  return candidate;
}

class HeaderSearch {
 public:
  HeaderSearch(const Input& input, char default_delimiter)
      : options_(*input.options), default_delimiter_(default_delimiter) {
    const std::vector<PartitionKey> keys = ParsePartitionKeys(input.path);
    expects_header_ = std::ranges::any_of(
        options_.mappings, [&](const ColumnMapping& mapping) {
          return mapping.column != ColumnMapping::kNone &&
                 !std::ranges::contains(keys, mapping.column,
                                        &PartitionKey::name);
        });
  }

  // Sets `header`. Returns false if more input is needed.
  bool Run(std::string_view head, bool at_end) {
    header.reset();
    size_t offset =
        head.starts_with(kUtf8ByteOrderMark) ? kUtf8ByteOrderMark.size() : 0;
    bool is_first = true;
    std::vector<size_t> title_offsets;
    for (int i = 0; i < kMaxSearchRecords; ++i) {
      const std::string_view rest = head.substr(offset);
      if (rest.empty()) return at_end;
      const std::optional candidates = ParseCandidates(rest, at_end);
      if (!candidates) return false;
      if (const Candidate* best =
              FindBest(*candidates, &HeaderSearch::CountKnownColumns)) {
        header = {offset, best->size, best->dialect, title_offsets};
        return true;
      }
      if (const Candidate* best =
              FindBest(*candidates, &HeaderSearch::CountNames);
          best != nullptr && is_first)
        header = {offset, best->size, best->dialect};
      size_t size = GetLineLength(rest);
      for (const Candidate& candidate : *candidates) {
        if (!candidate.has_text_after_quotes)
          size = std::max(size, candidate.size);
      }
      is_first &= IsEmptyRow(rest.substr(0, size));
      title_offsets.push_back(offset);
      offset += size;
    }
    return true;
  }

  std::optional<HeaderRow> header;

 private:
  static size_t GetLineLength(std::string_view text) {
    const size_t end = text.find_first_of("\r\n");
    if (end == kNotFound) return text.size();
    return end + (text.substr(end, 2) == "\r\n" ? 2 : 1);
  }

  // Returns the candidates for the first record in `text`, or nullopt if it may
  // continue past `text`.
  std::optional<std::vector<Candidate>> ParseCandidates(std::string_view text,
                                                        bool at_end) const {
    if (!at_end && std::ranges::none_of(text, IsLineEnd)) return std::nullopt;
    std::vector<Candidate> candidates;
    // A comment in judge text may contain column names.
    if (text.starts_with("# ") || text.starts_with("//")) return candidates;
    for (const char delimiter : {default_delimiter_, ',', ';', '\t', '|'}) {
      const Dialect dialect{delimiter, options_.csv_has_backslashes == true};
      if (const auto size = FindRecordLength(text, dialect, at_end)) {
        candidates.push_back(ParseCandidate(text.substr(0, *size), dialect));
      } else if (!at_end &&
                 text.size() < GetLineLength(text) + kMaxTitleBytes) {
        return std::nullopt;
      }
    }
    return candidates;
  }

  // Returns the first candidate with the highest `score`, or null if that is 0.
  const Candidate* FindBest(const std::vector<Candidate>& candidates,
                            size_t (HeaderSearch::*score)(const Candidate&)
                                const) const {
    const auto get_score = std::bind_front(score, this);
    const auto best = std::ranges::max_element(candidates, {}, get_score);
    return best != candidates.end() && get_score(*best) > 0 ? &*best : nullptr;
  }

  size_t CountKnownColumns(const Candidate& candidate) const {
    // An unbalanced quote in a title row may have joined the following lines.
    if (candidate.has_text_after_quotes &&
        std::ranges::any_of(candidate.cells, [](std::string_view cell) {
          return std::ranges::any_of(cell, IsLineEnd);
        }))
      return 0;
    return std::ranges::count_if(candidate.cells, [&](std::string_view cell) {
      return IsValueColumnName(cell, options_);
    });
  }

  // Returns the number of cells if they are names, which judge text never has,
  // and otherwise 0. Answers may be words, so their header must also have "id"
  // or "index".
  size_t CountNames(const Candidate& candidate) const {
    const auto is_name = [](std::string_view cell) {
      const Word word = Words(cell).Next();
      return std::ranges::any_of(cell, absl::ascii_isalpha) && !word.empty() &&
             !absl::ascii_isdigit(word.text[0]) && !IsBlankTile(word.text) &&
             !IsDigitRun(word.text) && !IsErrorValue(word.text) &&
             cell != "invalid" && cell != "gave_up";
    };
    const auto is_key = [](std::string_view cell) {
      return NormalizeName(cell) == "id" || NormalizeName(cell) == "index";
    };
    const std::vector<std::string_view>& cells = candidate.cells;
    if (expects_header_) return cells.size();
    if (options_.kind == RecordKind::kAnswers) {
      const bool has_names = cells.size() > 1 &&
                             std::ranges::all_of(cells, is_name) &&
                             std::ranges::any_of(cells, is_key);
      return has_names ? cells.size() : 0;
    }
    // pandas numbers the columns that have no name.
    size_t numbered_count = 0;
    for (const std::string_view cell : cells) {
      if (!is_name(cell) && cell != absl::StrCat(numbered_count++)) return 0;
    }
    return numbered_count < cells.size() ? cells.size() : 0;
  }

  const ReadOptions& options_;
  const char default_delimiter_;
  bool expects_header_;  // --column names one of its columns.
};

}  // namespace

std::optional<size_t> FindRecordLength(std::string_view text, Dialect dialect,
                                       bool at_end) {
  for (size_t i = 0; i < text.size(); ++i) {
    // A quote opens a quoted cell only at the cell's start.
    if (text[i] == '"' && (i == 0 || text[i - 1] == dialect.delimiter)) {
      const size_t end = FindClosingQuote(text, i + 1, dialect);
      if (end == kNotFound) return std::nullopt;
      i = end - 1;
    } else if (IsLineEnd(text[i])) {
      if (text[i] == '\r' && i + 1 == text.size() && !at_end)
        return std::nullopt;
      return i + (text.substr(i, 2) == "\r\n" ? 2 : 1);
    }
  }
  return at_end ? std::optional(text.size()) : std::nullopt;
}

std::optional<size_t> FindRecordLengthFast(std::string_view text,
                                           Dialect dialect) {
  uint64_t in_quotes = 0;
  // Carry bits for the first byte of the next block.
  uint64_t may_open = 1;
  uint64_t follows_close = 0;
  for (size_t offset = 0; offset < text.size(); offset += ByteMasks::kBytes) {
    const ByteMasks masks(text.substr(offset));
    const uint64_t quotes = masks.Match('"');
    const uint64_t boundaries = quotes | masks.Match(dialect.delimiter);
    in_quotes = ComputeQuotedMask(quotes, in_quotes);
    const uint64_t line_ends = masks.Match('\n', '\r') & ~in_quotes;
    const uint64_t closing_quotes = quotes & ~in_quotes;
    const uint64_t irregular_mask =
        (quotes & in_quotes & ~(boundaries << 1 | may_open)) |
        ((closing_quotes << 1 | follows_close) & ~(boundaries | line_ends)) |
        (dialect.has_backslashes ? masks.Match('\\') : 0);
    if (std::countr_zero(irregular_mask) < std::countr_zero(line_ends))
      return std::nullopt;
    if (line_ends != 0) {
      const size_t end = offset + std::countr_zero(line_ends);
      if (text[end] == '\n') return end + 1;
      if (end + 1 == text.size()) return std::nullopt;
      return end + (text[end + 1] == '\n' ? 2 : 1);
    }
    may_open = boundaries >> 63;
    follows_close = closing_quotes >> 63;
  }
  return std::nullopt;
}

size_t FindClosingQuote(std::string_view text, size_t begin, Dialect dialect) {
  for (size_t position; (position = dialect.has_backslashes
                                        ? text.find_first_of("\"\\", begin)
                                        : text.find('"', begin)) != kNotFound;
       begin = position + 2) {
    if (text[position] == '"' &&
        (position + 1 == text.size() || text[position + 1] != '"'))
      return position + 1;
  }
  return kNotFound;
}

std::string_view RawCell::Decode(Dialect dialect, Arena& arena) const {
  if (quoted.empty()) return rest.empty() ? std::string_view() : rest;
  const std::string_view text = quoted.substr(1, quoted.size() - 2);
  if (!dialect.has_backslashes)
    return text.contains('"')
               ? arena.Copy(absl::StrReplaceAll(text, {{R"("")", R"(")"}}))
               : text;
  return text.find_first_of("\"\\") == kNotFound
             ? text
             : arena.Copy(absl::StrReplaceAll(
                   text,
                   {{R"("")", R"(")"}, {R"(\")", R"(")"}, {R"(\\)", R"(\)"}}));
}

std::string_view GetQuoteHint(std::string_view text, Dialect dialect) {
  return !dialect.has_backslashes && text.contains(R"(\")")
             ? R"(; if quotes are written \", give --csv-escape backslash)"
             : "";
}

bool IsEmptyRow(std::string_view record) {
  // A lone pair of quotes is an empty value in a table with one column.
  static constexpr absl::CharSet kEmptyRowChars(" \t\r\n,;|\"");
  return std::ranges::all_of(
             record, [](char c) { return kEmptyRowChars.contains(c); }) &&
         (!record.contains('"') || record.find_first_of("\t,;|") != kNotFound);
}

std::unique_ptr<RecordSplitter> MakeSplitter(Dialect dialect) {
  return std::make_unique<CsvSplitter>(dialect);
}

absl::StatusOr<std::optional<HeaderRow>> FindHeader(Input& input,
                                                    char default_delimiter) {
  HeaderSearch search(input, default_delimiter);
  const auto run_search = [&](std::string_view head) {
    return search.Run(head, input.window.at_end());
  };
  RETURN_IF_ERROR(input.ReadUntil(run_search));
  run_search(input.window.bytes());
  return search.header;
}

}  // namespace solvemill::csv
