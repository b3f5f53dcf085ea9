// Finds the answer in a language model's reply, by the rules of
// docs/grading.md. Every function takes linear time.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "re2/re2.h"

namespace solvemill {

// Returns the number of moves in a solution, or nullopt if the text is not one.
using CountMoves = std::optional<size_t> (*)(std::string_view);

// The answer found in a reply.
struct ParsedReply {
  std::optional<int64_t> number;
  std::optional<std::string> moves;
  // The answer may be a fragment or a remark, so it counts only if it is
  // correct.
  bool is_tentative = false;
  std::string error;  // Set if the text is unclear.
};

// Parses text without answer delimiters, preferring an error to an uncertain
// answer. Unless `allows_extra_text`, `text` must be only an answer and markup.
ParsedReply ParseProse(std::string_view text, CountMoves count_moves,
                       bool allows_extra_text = true);

// The errors for a reply with two different answers, and with an unclear one.
std::string DescribeConflict(std::string_view first, std::string_view second);
std::string DescribeUnclearAnswer(std::string_view answer);

// Parses `reply` for --lenient. The result is empty if it has only reasoning.
ParsedReply FindAnswer(std::string_view reply, CountMoves count_moves);

// Parses `reply` for --extract. The result is empty unless group 1 of `pattern`
// participates in its last match.
ParsedReply ExtractAnswer(std::string_view reply, const RE2& pattern,
                          CountMoves count_moves);

// Whether `cell` is a list, or a list serialized as text, with several items of
// which one is not a single move.
bool HasMultipleReplies(std::string_view cell, CountMoves count_moves);

}  // namespace solvemill
