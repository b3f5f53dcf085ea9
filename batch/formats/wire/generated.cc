#include "batch/formats/wire/generated.h"

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "proto/instance.pb.h"
#include "proto/result.pb.h"

namespace solvemill::wire {
namespace {

template <typename Message>
std::optional<std::string_view> NormalizeMessage(std::string_view bytes,
                                                 Arena& arena) {
  Message message;
  if (!message.ParseFromString(bytes)) return std::nullopt;
  message.DiscardUnknownFields();
  // The arena adds the padding that the in-place decoders read.
  return arena.Copy(message.SerializeAsString());
}

void CopyToProto(const ProblemSummary& from, v1::ProblemSummary& to) {
  to.set_problem(static_cast<v1::Problem>(from.problem));
  to.set_solved(from.solved);
  to.set_unsolvable(from.unsolvable);
  to.set_invalid(from.invalid);
  to.set_gave_up(from.gave_up);
  to.set_bounded(from.bounded);
  to.set_answer_sum(absl::StrFormat("%d", from.answer_sum));
  if (from.solved == 0) return;
  to.set_min_answer(from.min_answer);
  to.set_max_answer(from.max_answer);
  to.set_mean_answer(from.mean_answer());
  for (const Bucket& bucket : from.histogram) {
    v1::Bucket& bucket_proto = *to.add_histogram();
    bucket_proto.set_low(bucket.low);
    bucket_proto.set_high(bucket.high);
    bucket_proto.set_count(bucket.count);
  }
}

struct FirstErrorCollector final : google::protobuf::io::ErrorCollector {
  void RecordError(int line, int column, std::string_view reason) override {
    if (message.empty())
      message = absl::StrCat("line ", line + 1, ", column ", column + 1, ": ",
                             reason);
  }

  std::string message;
};

}  // namespace

std::optional<std::string_view> NormalizeInstance(std::string_view bytes,
                                                  Arena& arena) {
  return NormalizeMessage<v1::Instance>(bytes, arena);
}

std::optional<std::string_view> NormalizeResult(std::string_view bytes,
                                                Arena& arena) {
  return NormalizeMessage<v1::Result>(bytes, arena);
}

std::string EncodeResultFileTrailer(const Summary& summary, Checksum checksum) {
  v1::ResultFile trailer;
  v1::Summary& message = *trailer.mutable_summary();
  message.set_instances(summary.instance_count);
  for (const ProblemSummary& problem : summary.problems)
    CopyToProto(problem, *message.add_problems());
  if (summary.range) {
    v1::InputRange& range = *message.mutable_range();
    range.set_offset(summary.range->offset);
    range.set_length(summary.range->length);
    range.set_input_size(summary.range->input_size);
    range.set_flags(summary.range->flags);
  }
  checksum.Append(trailer.SerializeAsString());
  trailer.set_crc32c(checksum.crc);
  return trailer.SerializeAsString();
}

std::optional<InputRange> ParseInputRange(std::string_view summary) {
  v1::Summary message;
  if (!message.ParseFromString(summary) || !message.has_range())
    return std::nullopt;
  const v1::InputRange& range = message.range();
  return InputRange{range.offset(), range.length(), range.input_size(),
                    std::string(range.flags())};
}

absl::StatusOr<std::string> TextFormatToBinary(std::string_view text) {
  google::protobuf::TextFormat::Parser parser;
  FirstErrorCollector collector;
  parser.RecordErrorsTo(&collector);
  parser.SetRecursionLimit(100);
  v1::InstanceFile file;
  if (!parser.ParseFromString(text, &file))
    return absl::DataLossError(collector.message);
  return file.SerializeAsString();
}

}  // namespace solvemill::wire
