#include "batch/jobs/check/reply.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/formats/rows/results.h"

namespace solvemill {
namespace {

// Consumes a string literal of JSON or Python, and returns its value.
std::optional<std::string> ConsumeString(std::string_view& text) {
  static const LazyRE2 kString = {
      R"re("((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')re"};
  std::string_view double_quoted, single_quoted;
  if (!RE2::Consume(&text, *kString, &double_quoted, &single_quoted))
    return std::nullopt;
  const std::string escaped = absl::StrCat(double_quoted, single_quoted);
  std::string value;
  return absl::CUnescape(escaped, &value) ? value : escaped;
}

// A CSV cell can hold chat messages only as text.
std::string ReadSerializedChat(std::string_view reply) {
  static const LazyRE2 kChat = {
      R"((?s)^\[?\s*\{\s*(?:["']content["'].*)?["']role["'])"};
  static const LazyRE2 kMessage = {
      R"re((\{(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^{}"'])*\}))re"};
  static const LazyRE2 kAssistant = {R"(["']role["']:\s*["']assistant["'])"};
  static const LazyRE2 kContent = {R"([{,]\s*["']content["']:\s*)"};
  if (!RE2::PartialMatch(reply, *kChat)) return std::string(reply);
  std::string_view last_message;
  for (std::string_view message;
       RE2::FindAndConsume(&reply, *kMessage, &message);) {
    if (RE2::PartialMatch(message, *kAssistant)) last_message = message;
  }
  return RE2::FindAndConsume(&last_message, *kContent)
             ? ConsumeString(last_message).value_or("")
             : "";
}

// Removes reasoning, end tokens and the phrase "<answer> tags". `keeps_tags`
// preserves the tags around reasoning, which an --extract pattern may match.
std::string StripReasoning(std::string_view reply, bool keeps_tags) {
  static const LazyRE2 kTag = {
      R"(((?i)[<◁](/?)(?:seed:)?(think|thinking|thought|reasoning|scratchpad)[>▷])"
      R"((?-i)|<\|(?:begin|(end))_of_(thought)\|>)"
      R"(|<\|channel\|>(?:analysis|commentary|(final))(?:<\|message\|>)?)"
      R"(|^analysis\B|assistant(final)))"};
  static const LazyRE2 kEndToken = {
      R"(<\|(?:im_end|end|endoftext|end_of_text|eot_id|eom_id|return)\|>)"
      R"(|<｜end▁of▁sentence｜>|</s>|<eos>|<end_of_turn>)"
      R"(|<answer>(?:\.*</answer>)?`? tags?\b)"};
  const std::string content =
      absl::StrReplaceAll(ReadSerializedChat(reply),
                          {{"[THINK]", "<think>"}, {"[/THINK]", "</think>"}});
  std::string result;
  std::optional<std::string> open_name;  // Empty in the harmony format.
  std::string_view text = content;
  std::array<std::string_view, 8> match;
  // Matching within `content` keeps '^' at its start.
  while (kTag->Match(content, text.data() - content.data(), content.size(),
                     RE2::UNANCHORED, match.data(), match.size())) {
    const auto [full_match, tag, slash, name, end, long_name, channel,
                bare_channel] = match;
    const std::string tag_name =
        absl::AsciiStrToLower(absl::StrCat(name, long_name));
    const bool is_closing =
        !absl::StrCat(slash, end, channel, bare_channel).empty();
    const std::string_view prefix(text.data(), full_match.data());
    text.remove_prefix(prefix.size() + full_match.size());
    if (open_name && (!is_closing || tag_name != *open_name)) continue;
    if (!is_closing) result += prefix;
    // The opening tag was in the prompt.
    if (is_closing && !open_name) result.clear();
    result += keeps_tags ? tag : "\n";
    open_name = is_closing ? std::nullopt : std::optional(tag_name);
  }
  if (!open_name) result += text;
  RE2::GlobalReplace(&result, *kEndToken, "");
  return result;
}

// Parses the text that a tag, a box or a pattern delimits.
ParsedReply ParseDelimited(std::string_view text, CountMoves count_moves,
                           bool allows_extra_text) {
  static const LazyRE2 kOneTile = {R"(\[\s*\d+\s*\])"};
  text = absl::StripAsciiWhitespace(text);
  if (count_moves(text) == 0) return {.moves = ""};
  if (RE2::FullMatch(text, *kOneTile) && count_moves(text))
    return {.moves = std::string(text)};
  return ParseProse(text, count_moves, allows_extra_text);
}

// An opening tag, box or JSON key.
struct OpeningTag {
  std::string_view marker;
  std::string_view key;   // Of a JSON member.
  std::string_view text;  // Up to the next opening.
};

std::vector<OpeningTag> FindOpeningTags(std::string_view text) {
  static const LazyRE2 kOpeningTag = {
      R"((?i)(<(?:final_answer|answer|solution)>|<\|begin_of_box\|>|\\(?:boxed|fbox)\s*\{)"
      R"(|[{,]\s*["'](final_answer|answer|solution|moves)["']\s*:\s*))"};
  std::vector<OpeningTag> openings;
  for (std::string_view marker, key;
       RE2::FindAndConsume(&text, *kOpeningTag, &marker, &key);) {
    if (!openings.empty())
      openings.back().text = {openings.back().text.data(), marker.data()};
    openings.push_back({marker, key, text});
  }
  return openings;
}

// Returns the offset of the closing tag or brace in `opening.text`, or npos.
size_t FindClosingTag(const OpeningTag& opening) {
  static const LazyRE2 kClosingTag = {
      R"((?i)(</(?:final_answer|answer|solution)>|<\|end_of_box\|>))"};
  const std::string_view text = opening.text;
  if (std::string_view tag; opening.marker.starts_with('<'))
    return RE2::PartialMatch(text, *kClosingTag, &tag)
               ? tag.data() - text.data()
               : text.npos;
  for (size_t i = 0, depth = 1; i < text.size(); ++i) {
    depth += (text[i] == '{') - (text[i] == '}');
    if (depth == 0) return i;
  }
  return text.npos;
}

// Removes the last JSON object's members from `openings`, and returns them as
// labeled lines.
std::string PopMembers(std::vector<OpeningTag>& openings) {
  static const LazyRE2 kValue = {R"((\[[^\]{]*\]?|[-\d.]+))"};
  std::vector<std::string> lines;  // In reverse order.
  for (bool is_last = true; !openings.empty() && !openings.back().key.empty();
       is_last = false) {
    auto [marker, key, text] = openings.back();
    std::optional<std::string> value = ConsumeString(text);
    if (!value) RE2::Consume(&text, *kValue, &value.emplace());
    if (!is_last && text.contains('}')) break;
    openings.pop_back();
    if (!value->empty() && *value != "[]")
      lines.push_back(absl::StrCat(key, ": ", *value, ".\n"));
  }
  return absl::StrJoin(lines.rbegin(), lines.rend(), "");
}

// Returns group 1 of the last match, or nullopt if there is no match. A search
// for each match in turn could read to the end of `text` every time. One match
// of the repeated pattern finds the same last match in linear time.
std::optional<std::string_view> FindLastMatch(std::string_view text,
                                              const RE2& pattern) {
  std::array<std::string_view, 3> match;
  if (!pattern.Match(text, 0, text.size(), RE2::UNANCHORED, match.data(), 2))
    return std::nullopt;
  const auto [first, first_group, unused] = match;
  thread_local std::string cached_pattern;
  thread_local std::optional<RE2> repeated_pattern;
  if (std::exchange(cached_pattern, pattern.pattern()) != pattern.pattern()) {
    repeated_pattern.emplace(absl::StrCat("(?:(", cached_pattern, R"()|\C)*)"),
                             RE2::Quiet);
    // The pattern may end within \Q.
    if (!repeated_pattern->ok())
      repeated_pattern.emplace(
          absl::StrCat("(?:(", cached_pattern, R"(\E)|\C)*)"), RE2::Quiet);
  }
  if (!repeated_pattern->Match(text, first.end() - text.begin(), text.size(),
                               RE2::ANCHOR_BOTH, match.data(), 3) ||
      match[1].empty())
    return first_group;
  // A group that the last match skips still has an earlier match's value.
  return match[2].data() >= match[1].data() ? match[2] : std::string_view();
}

}  // namespace

ParsedReply FindAnswer(std::string_view reply, CountMoves count_moves) {
  const std::string text = StripReasoning(reply, /*keeps_tags=*/false);
  if (absl::StripAsciiWhitespace(text).empty()) return {};
  bool has_empty_answer = false;
  for (std::vector<OpeningTag> openings = FindOpeningTags(text);
       !openings.empty();) {
    const OpeningTag opening = openings.back();
    if (!opening.key.empty()) {
      if (const std::string lines = PopMembers(openings); !lines.empty())
        return ParseProse(lines, count_moves);
    } else {
      openings.pop_back();
      const size_t end_offset = FindClosingTag(opening);
      if (end_offset == text.npos && !opening.marker.starts_with('<'))
        return {.error = "the reply's last box is not closed"};
      ParsedReply parsed =
          ParseDelimited(opening.text.substr(0, end_offset), count_moves,
                         /*allows_extra_text=*/true);
      // A stop sequence removes the closing tag, but so does truncation.
      parsed.is_tentative |= end_offset == text.npos;
      if (parsed.moves != "") return parsed;
    }
    // An empty answer may just repeat the prompt's example.
    has_empty_answer = true;
  }
  ParsedReply parsed = ParseProse(text, count_moves);
  return has_empty_answer && !parsed.error.empty()
             ? ParsedReply{.moves = "", .is_tentative = true}
             : parsed;
}

ParsedReply ExtractAnswer(std::string_view reply, const RE2& pattern,
                          CountMoves count_moves) {
  assert(pattern.NumberOfCapturingGroups() > 0);
  const std::string stripped_reply = StripReasoning(reply, /*keeps_tags=*/true);
  const std::string_view text = stripped_reply;
  std::optional<std::string_view> group = FindLastMatch(text, pattern);
  // RE2's $ matches only at the very end.
  if (text.ends_with('\n') && pattern.pattern().contains('$')) {
    const auto trimmed_group =
        FindLastMatch(text.substr(0, text.size() - 1), pattern);
    if (trimmed_group && (!group || trimmed_group->data() > group->data()))
      group = trimmed_group;
  }
  if (!group || group->data() == nullptr) return {};
  return ParseDelimited(*group, count_moves, /*allows_extra_text=*/false);
}

bool HasMultipleReplies(std::string_view cell, CountMoves count_moves) {
  cell = cell.substr(cell.rfind(kColumnSeparator) + 1);
  std::vector<std::string> items;
  if (cell.contains(kItemSeparator)) {
    items = absl::StrSplit(cell, kItemSeparator);
  } else if (cell.starts_with('[') && cell.ends_with(']')) {
    while (const auto item = ConsumeString(
               cell = cell.substr(cell.find_first_not_of("[, \t\r\n"))))
      items.push_back(*item);
  }
  return items.size() > 1 &&
         std::ranges::any_of(items, [&](const std::string& item) {
           const auto moves = ParseProse(item, count_moves, false).moves;
           return count_moves(moves.value_or(item)).value_or(2) > 1;
         });
}

}  // namespace solvemill
