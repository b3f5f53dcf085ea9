#include "batch/formats/json/framing.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "batch/core/text.h"
#include "batch/text/byte_masks.h"
#include "batch/text/grid.h"

namespace solvemill::json {
namespace {

constexpr std::string_view kInstancesKey = "\"instances\"";
constexpr std::string_view kNull = "null";

// Returns the length of the object at the start of `text`, by matching only
// brackets and quotes, or nullopt if it does not end within `text`.
std::optional<size_t> FindObjectLength(std::string_view text) {
  int64_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return std::nullopt;
}

// A vectorized FindObjectLength(). `text` must have kPaddingBytes after it.
std::optional<size_t> FindObjectLengthFast(std::string_view text) {
  int64_t depth = 0;
  uint64_t in_string = 0;
  for (size_t offset = 0; offset < text.size(); offset += ByteMasks::kBytes) {
    const ByteMasks masks(text.substr(offset));
    if (masks.Match('\\') != 0) return FindObjectLength(text);
    in_string = ComputeQuotedMask(masks.Match('"'), in_string);
    for (uint64_t brackets = masks.Match('{', '[', '}', ']') & ~in_string;
         brackets != 0; brackets &= brackets - 1) {
      const size_t i = offset + std::countr_zero(brackets);
      depth += GetBracketDelta(text[i]);
      if (depth == 0) return i + 1;
    }
  }
  return std::nullopt;
}

// Whether `text` is "{}" alone, which is how protobuf writes an empty
// InstanceFile. Beside other objects it is an instance.
bool IsOnlyEmptyObject(std::string_view text) {
  if (!absl::ConsumePrefix(&text, "{")) return false;
  text = SkipSpace(text);
  // The remainder may be an incomplete byte order mark.
  return absl::ConsumePrefix(&text, "}") &&
         kUtf8ByteOrderMark.starts_with(SkipSpace(text));
}

class DocumentSplitter final : public RecordSplitter {
 public:
  SplitResult SplitChunk(std::string_view window, bool at_end,
                         std::vector<RecordSpan>& records) override {
    std::string_view rest = window;
    const auto get_offset = [&] { return window.size() - rest.size(); };
    while (true) {
      const std::string_view token = SkipSpace(rest);
      // A trailing CR may be the first byte of a CRLF, unless `at_end`.
      if (token.empty() && !at_end) return {get_offset()};
      rest = token;
      if (!has_started_ && IsOnlyEmptyObject(rest))
        return {at_end ? window.size() : get_offset()};
      if (rest.empty() && state_ == kTopLevel) break;
      const Segment segment = rest.empty() ? Segment{} : ParseSegment(rest);
      if (!segment.expected.empty()) {
        if (!at_end && kUtf8ByteOrderMark.starts_with(rest)) break;
        return {get_offset(),
                absl::StrCat("expected ", segment.expected, ", found ",
                             QuoteText(rest.substr(0, 20)))};
      }
      if (segment.length == 0) {
        return {get_offset(),
                at_end ? "the file is truncated: its JSON does not end" : ""};
      }
      if (segment.is_record) records.emplace_back(get_offset(), segment.length);
      rest.remove_prefix(segment.length);
      has_started_ = true;
    }
    return {get_offset()};
  }

  size_t Scan(std::string_view bytes, std::vector<RecordSpan>&) const override {
    return CountLineEnds(bytes);
  }

 private:
  enum State {
    kTopLevel,
    kKey,
    kColon,
    kArray,
    kFirstElement,
    kElement,
    kAfterElement,
    kFileEnd
  };

  // If `length` is 0 and `expected` is empty, more input is needed.
  struct Segment {
    size_t length = 0;
    bool is_record = false;
    std::string_view expected;
  };

  Segment ParseSegment(std::string_view text) {
    const char c = text.front();
    switch (state_) {
      case kTopLevel: {
        in_instance_file_ = c == '{';
        if (c == '[') return ConsumeToken(1, kFirstElement);
        if (c != '{') return {.expected = "an object or an array"};
        const std::string_view content = SkipSpace(text.substr(1));
        if (content.starts_with(kInstancesKey)) return ConsumeToken(1, kKey);
        if (kInstancesKey.starts_with(content)) return {};
        return ConsumeRecord(FindObjectLengthFast(text), kTopLevel);
      }
      case kKey:
        return ConsumeToken(kInstancesKey.size(), kColon);
      case kColon:
        return c == ':' ? ConsumeToken(1, kArray)
                        : Segment{.expected = "a colon"};
      case kArray:
        if (text.starts_with(kNull))
          return ConsumeToken(kNull.size(), kFileEnd);
        if (kNull.starts_with(text)) return {};
        return c == '[' ? ConsumeToken(1, kFirstElement)
                        : Segment{.expected = "an array of instances"};
      case kFirstElement:
        if (c == ']') return ConsumeArrayEnd();
        [[fallthrough]];
      case kElement:
        // A null element is a record, as in JSON Lines, so that later records
        // keep their indexes.
        if (text.starts_with(kNull))
          return ConsumeRecord(kNull.size(), kAfterElement);
        if (kNull.starts_with(text)) return {};
        return c == '{'
                   ? ConsumeRecord(FindObjectLengthFast(text), kAfterElement)
                   : Segment{.expected = "an instance, which is an object"};
      case kAfterElement:
        if (c == ']') return ConsumeArrayEnd();
        return c == ',' ? ConsumeToken(1, kElement)
                        : Segment{.expected = "a comma or the array's end"};
      case kFileEnd:
        return c == '}' ? ConsumeToken(1, kTopLevel)
                        : Segment{.expected = "no field but \"instances\""};
    }
    std::unreachable();
  }

  Segment ConsumeToken(size_t length, State next_state) {
    state_ = next_state;
    return {length};
  }

  Segment ConsumeArrayEnd() {
    return ConsumeToken(1, in_instance_file_ ? kFileEnd : kTopLevel);
  }

  Segment ConsumeRecord(std::optional<size_t> length, State next_state) {
    if (!length) return {};
    state_ = next_state;
    return {*length, /*is_record=*/true};
  }

  State state_ = kTopLevel;
  bool has_started_ = false;
  bool in_instance_file_ = false;  // False in a top-level array.
};

}  // namespace

std::string_view SkipSpace(std::string_view text) {
  do {
    text = absl::StripLeadingAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kUtf8ByteOrderMark));
  return text;
}

std::unique_ptr<RecordSplitter> MakeSplitter(Layout layout) {
  if (layout == Layout::kDocument) return std::make_unique<DocumentSplitter>();
  return MakeLineSplitter([](std::string_view line) {
    return line.front() != '{' && SkipSpace(line).empty();
  });
}

std::optional<Layout> DetectLayout(std::string_view head, bool at_end,
                                   Layout default_layout) {
  const std::optional<Layout> fallback =
      at_end ? std::optional(default_layout) : std::nullopt;
  const std::string_view text = SkipSpace(head);
  if (text.empty()) return fallback;
  if (!text.starts_with('{') && !text.starts_with('[')) return default_layout;
  const std::string_view content = SkipSpace(text.substr(1));
  if (content.empty()) return fallback;
  if (text.starts_with('['))
    return content.starts_with('{') ? Layout::kDocument : default_layout;
  if (content.starts_with(kInstancesKey)) return Layout::kDocument;
  if (default_layout == Layout::kDocument && IsOnlyEmptyObject(text))
    return fallback;

  const size_t line_end = text.find_first_of("\r\n");
  if (FindObjectLength(text.substr(0, line_end))) return Layout::kLines;
  // The first object does not end on its line: either it is pretty-printed, or
  // the line is malformed and the next line starts another object.
  const std::string_view next_line =
      SkipSpace(text.substr(std::min(line_end, text.size())));
  if (next_line.empty()) return fallback;
  if (next_line.starts_with('{')) return Layout::kLines;
  return next_line.starts_with('"') ? Layout::kDocument : default_layout;
}

}  // namespace solvemill::json
