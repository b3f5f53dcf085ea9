#include "batch/formats/registry.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/columnar/format.h"
#include "batch/formats/csv/format.h"
#include "batch/formats/json/format.h"
#include "batch/formats/judge/format.h"
#include "batch/formats/wire/format.h"
#include "batch/io/file.h"
#include "batch/text/words.h"

namespace solvemill {
namespace {

using SharedOptions = std::shared_ptr<const ReadOptions>;

// In detection order. binpb precedes text, since its first byte is a newline.
constexpr std::array kFormats = {
    &columnar::kParquet, &columnar::kArrow, &wire::kBinpb, &wire::kDelimited,
    &json::kJsonl,       &json::kJson,      &wire::kTxtpb, &csv::kCsv,
    &csv::kTsv,          &judge::kJudge,
};

absl::Status DecompressAndTranscode(Input& input, const NameHints& hints,
                                    bool maybe_text) {
  const std::string& name = *input.start.file_name;
  ASSIGN_OR_RETURN(const Compression compression,
                   DetectCompression(input.window));
  if (compression != Compression::kNone) {
    input.window =
        InputWindow(Decompress(compression, std::move(input.window), name));
    input.is_raw_file = false;
  } else if (hints.compression != Compression::kNone) {
    return input.Error(
        "byte 0: the name says compressed, but it does not start as zstd or "
        "gzip does; it may be truncated");
  }
  if (!maybe_text) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool is_utf16, HasUtf16ByteOrderMark(input.window));
  if (is_utf16) {
    input.window = InputWindow(ReadUtf16(std::move(input.window), name));
    input.is_raw_file = false;
    input.start.offset.reset();
  }
  return absl::OkStatus();
}

absl::Status RejectUnsupportedFile(Input& input) {
  constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"PK\x03\x04", "a zip archive or a spreadsheet"},
      {"\x{FD}7zXZ", "an xz file"},
      {"BZh", "a bzip2 file"},
  };
  for (const auto& [magic, description] : kSignatures) {
    ASSIGN_OR_RETURN(const bool found, input.window.StartsWith(magic));
    if (found)
      return input.Error(absl::StrCat("byte 0: this is ", description,
                                      "; only zstd and gzip are decompressed"));
  }
  return absl::OkStatus();
}

absl::StatusOr<const Format*> DetectFormat(Input& input) {
  for (const Format* format : kFormats) {
    if (format->detect == nullptr) continue;
    ASSIGN_OR_RETURN(const Format* found, format->detect(input));
    if (found != nullptr) return found;
  }
  const std::string_view head = input.window.bytes();
  const std::string_view word = Words(head).Next().text;
  return input.Error(absl::StrCat(
      "byte ", word.data() - head.data(), ": no format starts with ",
      QuoteText(word), "; name the format with ",
      input.options->FormatFlags({{"from", "FORMAT"}})));
}

absl::StatusOr<const Format*> ConfirmFormat(Input& input,
                                            const Format& declared_format) {
  for (const Format* other : kFormats) {
    if (other != &declared_format &&
        (declared_format.is_text || other->kept_form == KeptForm::kTyped) &&
        other->matches_signature != nullptr &&
        other->matches_signature(input.window.bytes())) {
      return input.Error(absl::StrCat(
          "byte 0: this is a ", other->name, " file, not ",
          declared_format.name, declared_format.is_text ? " text" : "",
          "; read it with ",
          input.options->FormatFlags({{"from", std::string(other->name)}})));
    }
  }
  return declared_format.confirm != nullptr ? declared_format.confirm(input)
                                            : &declared_format;
}

// O_NONBLOCK, since waiting in open() for a FIFO's writer cannot be canceled.
absl::StatusOr<File> OpenFile(const std::string& path) {
  return path == kStandardStream ? File::OpenInput(path)
                                 : File::Open(path, O_RDONLY | O_NONBLOCK);
}

// If `length` is set, only the first `length` bytes are read.
absl::StatusOr<Input> OpenFromStart(const std::string& path,
                                    const SharedOptions& options,
                                    const std::stop_token& stop,
                                    std::optional<uint64_t> length) {
  ASSIGN_OR_RETURN(File file, OpenFile(path));
  const NameHints hints = NameHints::FromPath(path);
  const Format* const declared_format = GetDeclaredFormat(path, *options);
  const Position start = {
      .file_name = std::make_shared<const std::string>(file.name()),
      .offset = 0};
  Input input{
      .window =
          InputWindow(length ? ReadFileRange(std::move(file), {0, *length})
                             : ReadWholeFile(std::move(file), stop)),
      .start = start,
      .options = options,
      .path = path,
      .extension_format = options->format == nullptr ? hints.format : nullptr,
      .is_format_detected = declared_format == nullptr,
      .is_raw_file = GetRegularFileSize(path).has_value(),
      .has_result_extension = hints.has_results,
  };
  RETURN_IF_ERROR(DecompressAndTranscode(
      input, hints, declared_format == nullptr || declared_format->is_text));
  RETURN_IF_ERROR(RejectUnsupportedFile(input));
  if (declared_format != nullptr) {
    ASSIGN_OR_RETURN(input.format, ConfirmFormat(input, *declared_format));
  }
  if (input.format == nullptr) {
    ASSIGN_OR_RETURN(input.format, DetectFormat(input));
  }
  if (input.format->is_text) input.start.line = 1;
  return input;
}

// Without this check, a partial line would be reported as an invalid record,
// not as an invalid range.
absl::Status CheckLineBoundary(const File& file, uint64_t offset,
                               uint64_t file_size) {
  if (offset == 0 || offset == file_size) return absl::OkStatus();
  char previous_byte = 0;
  RETURN_IF_ERROR(file.ReadAt(offset - 1, {&previous_byte, 1}).status());
  if (IsLineEnd(previous_byte)) return absl::OkStatus();
  return MakeInputError(
      absl::StrCat(file.name(), ": byte ", offset,
                   ": the range starts or ends inside a line; "
                   "take ranges from `solvemill split`"));
}

absl::StatusOr<Input> OpenRange(const std::string& path,
                                const SharedOptions& options) {
  const ByteRange range = *options->range;
  const std::optional<uint64_t> size = GetRegularFileSize(path);
  if (!size)
    return MakeUsageError(absl::StrCat("--range needs a regular file, and ",
                                       path, " is not one"));

  // The compression and the format are detected at the start of the file.
  const Format* const declared_format = GetDeclaredFormat(path, *options);
  constexpr uint64_t kMagicBytes = 4;
  const uint64_t head_bytes =
      declared_format != nullptr &&
              declared_format->ranges != Format::Ranges::kUnsupported
          ? kMagicBytes
          : 64 << 10;
  ASSIGN_OR_RETURN(Input input, OpenFromStart(path, options, {},
                                              std::min(head_bytes, *size)));
  RETURN_IF_ERROR(CheckSplittable(input));
  if (range.offset > *size || range.length > *size - range.offset)
    return input.Error(absl::StrCat("the range ", range.offset, ":",
                                    range.length,
                                    " passes the file's end at byte ", *size));

  ASSIGN_OR_RETURN(File file, OpenFile(path));
  if (input.format->ranges == Format::Ranges::kBetweenLines) {
    RETURN_IF_ERROR(CheckLineBoundary(file, range.offset, *size));
    RETURN_IF_ERROR(
        CheckLineBoundary(file, range.offset + range.length, *size));
  }
  input.window = InputWindow(ReadFileRange(std::move(file), range));
  input.start.offset = range.offset;
  if (range.offset > 0) input.start.line.reset();
  return input;
}

Input OpenMemory(const std::string& name, const SharedOptions& options) {
  Input input{.window = InputWindow(ReadMemory(*options->memory)),
              .start = {.file_name = std::make_shared<const std::string>(name),
                        .offset = 0},
              .options = options,
              .format = options->format};
  if (input.format->is_text) input.start.line = 1;
  return input;
}

}  // namespace

const Format& GetDefaultFormat() { return json::kJsonl; }

Choices<const Format*> GetFormatChoices() {
  Choices<const Format*> choices;
  for (const Format* format : kFormats)
    choices.emplace_back(format->name, format);
  return choices;
}

NameHints NameHints::FromPath(std::string_view path) {
  std::filesystem::path name = absl::AsciiStrToLower(path);
  NameHints hints;
  if (name.extension() == ".zst") hints.compression = Compression::kZstd;
  if (name.extension() == ".gz") hints.compression = Compression::kGzip;
  if (hints.compression != Compression::kNone) name = name.stem();

  const std::string extension = name.extension();
  hints.has_extension = !extension.empty();
  for (const Format* format : kFormats) {
    const bool is_result_extension =
        std::ranges::contains(format->result_extensions, extension);
    if (is_result_extension ||
        std::ranges::contains(format->extensions, extension)) {
      hints.format = format;
      hints.has_results = is_result_extension;
    }
  }
  return hints;
}

const Format* GetDeclaredFormat(const std::string& path,
                                const ReadOptions& options) {
  return options.format != nullptr ? options.format
                                   : NameHints::FromPath(path).format;
}

absl::StatusOr<Input> OpenInput(const std::string& path,
                                const SharedOptions& options,
                                const std::stop_token& stop) {
  const auto open = [=](bool ignores_range) -> absl::StatusOr<Input> {
    if (options->memory) return OpenMemory(path, options);
    return options->range && !ignores_range
               ? OpenRange(path, options)
               : OpenFromStart(path, options, stop, std::nullopt);
  };
  ASSIGN_OR_RETURN(Input input, open(false));
  if (!options->is_partial && (options->memory || !IsStream(path)))
    input.reopen = open;
  return input;
}

absl::Status CheckSplittable(const Input& input) {
  if (input.is_raw_file && input.format->ranges != Format::Ranges::kUnsupported)
    return absl::OkStatus();
  return MakeUsageError(
      absl::StrCat(*input.start.file_name,
                   ": only an uncompressed binpb or UTF-8 jsonl file has byte "
                   "ranges; `solvemill convert` makes one"));
}

}  // namespace solvemill
