#include "batch/formats/wire/format.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/wire/decoder.h"
#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/framing.h"
#include "batch/formats/wire/generated.h"
#include "batch/formats/wire/primitives.h"
#include "batch/text/words.h"

namespace solvemill::wire {
namespace {

// The framing is detected from the first bytes, `head`, since a file read with
// the wrong one might parse as different records. Every `head` must have
// kPaddingBytes after it.
enum class Framing { kBinpb, kDelimited };

bool IsInstance(std::string_view bytes) {
  const auto batch = std::make_unique<Batch>();
  batch->Reset(1, 0);
  const RecordSpan record{0, static_cast<uint32_t>(bytes.size())};
  return DecodeCanonicalInstances(bytes.data(), {&record, 1}, *batch) &&
         batch->problem(0) != kNoProblem;
}

bool IsResult(std::string_view bytes) {
  Arena arena;
  const std::optional<RawResult> result = ParseResult(bytes, arena);
  return result && result->status > 0 &&
         result->status < std::ssize(kStatusEnumNames);
}

bool MatchFirstRecords(bool (*is_record)(std::string_view),
                       std::string_view head, uint8_t tag) {
  constexpr size_t kSampleRecords = 3;
  std::vector<RecordSpan> records;
  MakeSplitter(tag, RecordKind::kResults)
      ->SplitChunk(head, /*at_end=*/false, records);
  records.resize(std::min(records.size(), kSampleRecords));
  return !records.empty() &&
         std::ranges::all_of(records, [&](RecordSpan record) {
           return is_record(head.substr(record.begin, record.size));
         });
}

// Whether the first record in `head` starts with an id, which may be so long
// that the sampled bytes contain no control character.
bool StartsWithInstanceId(std::string_view head) {
  Reader reader(head);
  uint64_t record_size;
  uint64_t id_size;
  if (!reader.ConsumeTag(kInstanceTag) || !reader.ReadVarint(record_size) ||
      !reader.ConsumeTag(kInstanceIdTag) || !reader.ReadVarint(id_size))
    return false;
  // Text has no such lengths: they would be UTF-8 continuation bytes.
  const bool is_long_record =
      record_size >= 0x80 &&
      record_size <= GetMaxRecordBytes(RecordKind::kInstances) &&
      id_size < record_size;
  return is_long_record ||
         (id_size + 2 == record_size && head.size() >= record_size + 2 &&
          (head.size() == record_size + 2 ||
           head[record_size + 2] == kInstanceTag) &&
          !absl::ascii_isspace(head[4]));
}

// Returns the kind of the first records of `head` under `framing`, if they are
// valid.
std::optional<RecordKind> DetectRecordKind(std::string_view head,
                                           Framing framing) {
  const bool is_delimited = framing == Framing::kDelimited;
  if (MatchFirstRecords(IsInstance, head, is_delimited ? kNoTag : kInstanceTag))
    return RecordKind::kInstances;
  if (MatchFirstRecords(IsResult, head, is_delimited ? kNoTag : kResultTag))
    return RecordKind::kResults;
  return std::nullopt;
}

// Whether `head` starts a binpb file, even a corrupt one, rather than text. An
// instance file's first byte is a newline.
bool HasBinpbPrefix(std::string_view head) {
  if (head.starts_with(kResultTag) || head.starts_with(kSummaryTag))
    return true;
  if (!head.starts_with(kInstanceTag)) return false;
  constexpr size_t kSampleBytes = 256;
  const bool has_binary = std::ranges::any_of(
      head.substr(0, kSampleBytes),
      [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); });
  return has_binary || StartsWithInstanceId(head);
}

// Whether `head` is long enough for ConfirmFormat(), though more may follow.
bool CanCheckFraming(std::string_view head, Framing framing) {
  std::vector<RecordSpan> records;
  const uint8_t tag = framing == Framing::kDelimited ? kNoTag
                      : head.starts_with(kResultTag) ? kResultTag
                                                     : kInstanceTag;
  const SplitResult split = MakeSplitter(tag, RecordKind::kResults)
                                ->SplitChunk(head, /*at_end=*/false, records);
  // Only the end of the input shows that `head` is a single bare Instance.
  return (!records.empty() || !split.error.empty()) && !IsInstance(head);
}

// Fails if `input` clearly has the other framing, or is a single bare Instance.
template <Framing kFraming>
absl::StatusOr<const Format*> ConfirmFormat(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil(
      [](std::string_view head) { return CanCheckFraming(head, kFraming); }));
  constexpr bool kIsBinpb = kFraming == Framing::kBinpb;
  const Format* const format = kIsBinpb ? &kBinpb : &kDelimited;
  const std::string_view head = input.window.bytes();
  if (DetectRecordKind(head, kFraming)) return format;
  if (DetectRecordKind(head, kIsBinpb ? Framing::kDelimited : Framing::kBinpb))
    return input.start.MakeError(absl::StrCat(
        kIsBinpb ? "this is a delimited stream"
                 : "this is a binpb file, not a delimited stream",
        "; read it with ",
        input.options->kind == RecordKind::kAnswers ? "--answers-from"
                                                    : "--from",
        kIsBinpb ? " delimited" : " binpb"));
  // A result file without results starts with field 3, like hide_and_seek, but
  // its checksum is not a field of Instance.
  if (IsInstance(head))
    return input.start.MakeError(
        "this is a single bare Instance; put it in an InstanceFile's "
        "`instances`");
  return format;
}

using SourceOr = absl::StatusOr<std::unique_ptr<Source>>;

Decoder GetDecoder(RecordKind kind) {
  if (kind == RecordKind::kResults) return DecodeResults;
  if (kind == RecordKind::kAnswers) return DecodeAnswers;
  return [](const StreamChunk& chunk, size_t first_record, Batch& batch) {
    DecodeInstances(chunk.bytes().data(),
                    chunk.records().subspan(first_record, batch.size()), batch);
    return absl::OkStatus();
  };
}

absl::StatusOr<std::unique_ptr<Sink>> MakeSink(Output& output, RecordKind kind,
                                               uint8_t tag) {
  const auto encode =
      kind == RecordKind::kInstances ? EncodeInstances : EncodeResults;
  constexpr size_t kLongLengthBytes = 4;
  return MakeByteSink(
      output, kind,
      {.encode =
           [=](Rows rows, ByteBuffer& out) {
             encode(rows, tag, out);
             return absl::OkStatus();
           },
       .framing_bytes = kLongLengthBytes + (tag != kNoTag ? 1 : 0),
       .computes_checksum = tag == kResultTag});
}

// A delimited stream is never detected, since almost any bytes have that
// framing. One with valid records gets an error that names the format.
absl::StatusOr<const Format*> GuessBinpb(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil([](std::string_view head) {
    return HasBinpbPrefix(head) || HasFirstWordPrefix(head);
  }));
  const std::string_view head = input.window.bytes();
  if (!HasBinpbPrefix(head) && !DetectRecordKind(head, Framing::kDelimited))
    return nullptr;
  return ConfirmFormat<Framing::kBinpb>(input);
}

SourceOr OpenBinpb(Input input, RecordKind kind) {
  return OpenStream(std::move(input), kind,
                    kind == RecordKind::kInstances
                        ? MakeSplitter(kInstanceTag, kind)
                        : MakeResultFileSplitter(),
                    GetDecoder(kind));
}

bool ContainsDelimitedResults(const Input& input) {
  return DetectRecordKind(input.window.bytes(), Framing::kDelimited) ==
         RecordKind::kResults;
}

SourceOr OpenDelimited(Input input, RecordKind kind) {
  if (kind == RecordKind::kInstances && ContainsDelimitedResults(input))
    return input.start.MakeError(kResultFileAsInputError);
  return OpenStream(std::move(input), kind, MakeSplitter(kNoTag, kind),
                    GetDecoder(kind));
}

absl::StatusOr<const Format*> GuessTxtpb(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil(HasFirstWordPrefix));
  const Word word = Words(input.window.bytes()).Next();
  const bool has_only_comments =
      word.empty() && input.options->problem == kNoProblem;
  return has_only_comments || word.text.starts_with("instances") ? &kTxtpb
                                                                 : nullptr;
}

// Converts the entire text to a binary InstanceFile, and opens that.
SourceOr OpenTxtpb(Input input, RecordKind kind) {
  if (kind != RecordKind::kInstances) {
    return input.Error(absl::StrCat(
        "txtpb holds instances, where ",
        kind == RecordKind::kResults ? "results" : "answers", " are expected"));
  }
  constexpr size_t kMaxDocumentBytes = 256 << 20;
  std::string text;
  for (InputWindow& window = input.window;;) {
    if (text.size() + window.bytes().size() > kMaxDocumentBytes)
      return input.Error(
          "the file is over the limit of 256 MiB for txtpb; use binpb or JSON "
          "Lines");
    text.append(window.bytes());
    window.Consume(window.bytes().size());
    if (window.at_end()) break;
    RETURN_IF_ERROR(window.Extend());
  }
  // Protobuf ends a comment only at LF, and would drop the rest of a CR file.
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  absl::StatusOr<std::string> binary =
      TextFormatToBinary(absl::StripPrefix(text, kUtf8ByteOrderMark));
  if (!binary.ok()) return input.Error(binary.status().message());
  input.window = InputWindow(ReadString(*std::move(binary)));
  input.start.line.reset();
  input.start.offset.reset();
  return OpenBinpb(std::move(input), kind);
}

constexpr std::string_view kBinpbExtensions[] = {".binpb", ".pb", ".bin"};
constexpr std::string_view kTxtpbExtensions[] = {".txtpb", ".textproto"};

}  // namespace

constinit const Format kBinpb = {
    .name = "binpb",
    .extensions = kBinpbExtensions,
    .is_text = false,
    .ranges = Format::Ranges::kBetweenRecords,
    .detect = GuessBinpb,
    .confirm = ConfirmFormat<Framing::kBinpb>,
    .matches_signature =
        [](std::string_view head) {
          return DetectRecordKind(head, Framing::kBinpb).has_value();
        },
    .has_results = [](Input& input) -> absl::StatusOr<bool> {
      const std::string_view head = input.window.bytes();
      return head.starts_with(kResultTag) || head.starts_with(kSummaryTag);
    },
    .open_source = OpenBinpb,
    .create_sink =
        [](Output& output, const SinkOptions& options) {
          return MakeSink(output, options.kind,
                          options.kind == RecordKind::kInstances ? kInstanceTag
                                                                 : kResultTag);
        },
    .make_trailer = EncodeResultFileTrailer,
    .open_unfinished_results =
        [](Input input) {
          constexpr RecordKind kKind = RecordKind::kResults;
          return OpenStream(std::move(input), kKind,
                            MakeSplitter(kResultTag, kKind), DecodeResults);
        },
};

constinit const Format kDelimited = {
    .name = "delimited",
    .is_text = false,
    .confirm = ConfirmFormat<Framing::kDelimited>,
    .has_results = [](Input& input) -> absl::StatusOr<bool> {
      return ContainsDelimitedResults(input);
    },
    .open_source = OpenDelimited,
    .create_sink =
        [](Output& output, const SinkOptions& options) {
          return MakeSink(output, options.kind, kNoTag);
        },
};

constinit const Format kTxtpb = {
    .name = "txtpb",
    .extensions = kTxtpbExtensions,
    .detect = GuessTxtpb,
    .open_source = OpenTxtpb,
};

}  // namespace solvemill::wire
