// Tests the JSON and wire codecs, with protobuf as the reference.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/log/globals.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "batch/core/bytes.h"
#include "batch/formats/json/format.h"
#include "batch/formats/json/reader.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/wire/decoder.h"
#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/framing.h"
#include "batch/formats/wire/primitives.h"
#include "batch/io/byte_source.h"
#include "batch/jobs/solve/solve.h"
#include "batch/text/escapes.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/struct.pb.h"
#include "gtest/gtest.h"
#include "tests/support/files.h"
#include "tests/support/messages.h"
#include "tests/support/vector_targets.h"

namespace solvemill {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)

// Appends padding of `filler` bytes, which exposes a read beyond `bytes`.
std::string Pad(const std::string& bytes, char filler = '\x81') {
  return bytes + std::string(kPaddingBytes, filler);
}

// Calls `callback` with a reader of `text`. Returns the syntax error, if any.
std::string ReadJson(const std::string& text,
                     const std::function<void(json::Reader&, Arena&)>& callback,
                     char filler = '1') {
  const std::string padded = Pad(text, filler);
  Arena arena;
  json::Reader reader({padded.data(), text.size()}, arena);
  callback(reader, arena);
  reader.ExpectEnd();
  return std::string(reader.error());
}

bool IsValidJson(const std::string& text, char filler = '1') {
  return ReadJson(
             text, [](json::Reader& reader, Arena&) { reader.SkipValue(); },
             filler)
      .empty();
}

Cell ReadCell(json::Reader& reader, Arena& arena) {
  const std::string_view text = reader.SkipValue();
  return reader.error().empty() ? json::ParseCell(text, arena) : Cell();
}

// Returns the integer in decimal, or the error message.
std::string ParseInteger(const std::string& text) {
  absl::StatusOr<int64_t> integer;
  const std::string error =
      ReadJson(text, [&](json::Reader& reader, Arena& arena) {
        integer = ToInteger(ReadCell(reader, arena));
      });
  return !error.empty() ? error
         : integer.ok() ? std::to_string(*integer)
                        : std::string(integer.status().message());
}

// Returns the id, or the error message.
std::string ParseId(const std::string& text) {
  std::string id;
  const std::string error =
      ReadJson(text, [&](json::Reader& reader, Arena& arena) {
        const auto read = ToId(ReadCell(reader, arena), arena);
        id = read.ok() ? *read : read.status().message();
      });
  return error.empty() ? id : error;
}

TEST(JsonReader, AcceptsOnlyTheJsonGrammar) {
  for (const char* text :
       {"0", "-0", "-1.5e+3", "1E9", "[]", "{}",
        " [ 1 , [ ] , { \"a\" : null } ]\r\n", R"("\"\\\/\b\f\n\r\t\u00e9")",
        "[true,false]", "[1234567890]"})
    EXPECT_TRUE(IsValidJson(text)) << text;
  for (const char* text :
       {"",        "01",       "[01]",  "-",          "1.",        ".5",
        "+1",      "1e",       "0x1",   "[1,]",       "[,1]",      "[1 2]",
        "{\"a\"}", "{\"a\":}", "{a:1}", "{\"a\":1,}", "[}",        "nul",
        "nulll",   "True",     "'a'",   R"("\x")",    R"("\u12")", "\"a\tb\"",
        "\"a",     "{} {}",    "[1]]",  "\v1"})
    EXPECT_FALSE(IsValidJson(text)) << text;
  EXPECT_FALSE(IsValidJson(std::string("[1]\0", 4)));
}

TEST(JsonReader, RejectsTruncatedTextWithAnyPadding) {
  const std::string complete =
      R"({"id":"long enough\n","a":[1,-2.5e3,null,true,{"b":[]}],"c":12})";
  ASSERT_TRUE(IsValidJson(complete));
  for (size_t size = 0; size < complete.size(); ++size) {
    for (const char filler : {complete[size], '"', '}', ']', ',', ' ', '\\'})
      EXPECT_FALSE(IsValidJson(complete.substr(0, size), filler))
          << size << filler;
  }
}

TEST(JsonReader, DepthIsBounded) {
  const auto make_nested_list = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(IsValidJson(make_nested_list(1000)));
  EXPECT_EQ(ParseInteger(make_nested_list(1'000'000)),
            "it is nested too deeply");
}

TEST(JsonReader, SkipValueAcceptsPythonExtensions) {
  EXPECT_TRUE(IsValidJson(
      R"([NaN,Infinity,-Infinity,1e999,123456789012345678901234567890,"\ud83d"])"));
}

TEST(JsonValues, Integers) {
  EXPECT_EQ(ParseInteger("-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(ParseInteger("5.0"), "5");
  EXPECT_EQ(ParseInteger("\"5e1\""), "50");
  EXPECT_EQ(ParseInteger("18446744073709551616"),
            "is 18446744073709551616, which is too large");
  EXPECT_EQ(ParseInteger("1e16"),
            "is 1e+16, a float too large to be exact; write it as an integer "
            "or a string");
  EXPECT_EQ(ParseInteger("true"), "is true, not an integer");
  EXPECT_EQ(ParseInteger("1e999"),
            "is inf, a float too large to be exact; write it as an integer or "
            "a string");
}

TEST(JsonValues, Ids) {
  EXPECT_EQ(ParseId("1.0"), "1");
  EXPECT_EQ(ParseId("-0"), "0");
  EXPECT_EQ(ParseId("0.50"), "0.5");
  EXPECT_EQ(ParseId("NaN"), "");
  EXPECT_EQ(ParseId("18446744073709551616"), "18446744073709551616");
  EXPECT_EQ(ParseId(R"("\ud83d\ude00\u00e9\/")"), "😀é/");
  EXPECT_EQ(ParseId(R"("\ud83d")"),
            "has half a surrogate pair, which is no character");
  EXPECT_EQ(ParseId("true"), "is true, not a string or a number");
}

TEST(JsonEscapes, RoundTripThroughProtobufAndReader) {
  TestRandom random(1);
  for (int i = 0; i < 5000; ++i) {
    std::string text(random() % 40, 'a');
    for (int edit_count = random() % 3; edit_count > 0 && !text.empty();
         --edit_count)
      text[random() % text.size()] = random() % 128;
    if (i % 2 == 0) text.insert(random() % (text.size() + 1), "¢ܢ");
    std::string quoted(json::kMaxBytesPerEscapedByte * text.size(), 0);
    quoted = '"' +
             std::string(quoted.data(), json::Escape(text, quoted.data())) +
             '"';
    google::protobuf::Value reference;
    ASSERT_TRUE(
        google::protobuf::json::JsonStringToMessage(quoted, &reference).ok())
        << quoted;
    ASSERT_EQ(reference.string_value(), text);
    ASSERT_EQ(ParseId(quoted), text);
  }
}

TEST(JsonInstances, RowIsIndependentOfPrecedingRows) {
  const std::vector<std::string> originals = {
      R"({"id":"a","puzzle":{"tiles":[1,2,3,4,5,0],"width":3,"goal":[]},"sharks":null})",
      R"({"id":17, "puzzle": {"tiles": [1, 2, 0, 3], "width": 0}, "note": {"a": [1]}})",
      R"({"puzzle":{"tiles":null},"hide_and_seek":{"start":0,"target":1700},"instances":1})",
  };
  constexpr std::string_view kFragments[] = {
      "",   "0",  "1", "9999999999", "-", ".0",   ",",   " ",
      "\"", "\\", "[", "]",          "}", "null", "\xFF"};
  TestRandom random(3);
  const TestDirectory directory;
  SolveJob separate_job{.input = {.paths = {}, .format = &json::kJsonl},
                        .output = {directory.GetPath("separate.jsonl")}};
  std::string lines;
  for (int i = 0; i < 1500; ++i) {
    std::string line = originals[i / 8 % originals.size()];
    // Keep the first 2 bytes, or a one-line file might be read as a document.
    if (random() % 3 != 0)
      line.replace(2 + random() % (line.size() - 2), random() % 2,
                   kFragments[random() % (std::size(kFragments) - (i < 1400))]);
    lines += line += '\n';
    separate_job.input.paths.push_back(
        directory.Write(std::to_string(i), line));
  }
  const absl::StatusOr<SolveReport> report = SolveFiles(separate_job);
  ASSERT_EQ(report.status(), absl::OkStatus());
  EXPECT_GT(report->summary.problems.back().solved, 100);
  ASSERT_EQ(SolveFiles({{{directory.Write("all.jsonl", lines)}},
                        {directory.GetPath("combined.jsonl")}})
                .status(),
            absl::OkStatus());
  EXPECT_EQ(directory.Read("combined.jsonl"), directory.Read("separate.jsonl"));
}

TEST(WriteDecimal, MatchesTheStandardLibrary) {
  TestRandom random(2);
  std::vector<int64_t> numbers = {INT64_MIN, INT64_MAX};
  for (int64_t power = 1; power <= INT64_MAX / 10; power *= 10)
    numbers.insert(numbers.end(), {power - 1, power, -power, 10 * power});
  for (int i = 0; i < 5000; ++i)
    numbers.push_back(static_cast<int64_t>(random()) >> i % 64);
  for (const int64_t number : numbers) {
    char text[kMaxDecimalBytes];
    ASSERT_EQ(std::string(text, WriteDecimal(number, text)),
              std::to_string(number));
  }
}

// Decodes `record` and encodes it with framing. Returns nullopt if it is
// invalid.
std::optional<std::string> Recode(const std::string& record,
                                  char filler = '\x81') {
  const std::string padded = Pad(record, filler);
  const RecordSpan span{0, static_cast<uint32_t>(record.size())};
  Batch batch;
  batch.Reset(1, 0);
  wire::DecodeInstances(padded.data(), {&span, 1}, batch);
  if (batch.status(0) == ResultStatus::kInvalid) return std::nullopt;
  ByteBuffer out;
  wire::EncodeInstances(Rows(batch), wire::kInstanceTag, out);
  return std::string(out.view());
}

std::optional<std::string> RecodeWithGeneratedClasses(
    const std::string& record) {
  v1::InstanceFile file;
  if (!file.add_instances()->ParseFromString(record)) return std::nullopt;
  file.DiscardUnknownFields();
  return file.SerializeAsString();
}

std::string Mutate(std::string bytes, TestRandom& random) {
  for (int edit_count = 1 + random() % 3; edit_count > 0; --edit_count) {
    const size_t position = random() % (bytes.size() + 1);
    const int kind = random() % 5;
    if (kind == 0) bytes.insert(position, 1, random());
    if (kind == 1) bytes.erase(position, 1 + random() % 3);
    if (kind == 2) bytes += MakeArbitraryInstance(random).SerializeAsString();
    if (kind >= 3 && position < bytes.size())
      bytes[position] ^= 1 << random() % 8;
  }
  return bytes;
}

TEST(Varints, MatchProtobufAtEveryLength) {
  TestRandom random(1);
  for (int i = 0; i < 20'000; ++i) {
    const uint64_t value =
        i < 128 ? (uint64_t{1} << i / 2) - i % 2 : random() >> i % 64;
    uint8_t buffer[wire::kMaxVarintBytes];
    const std::string expected(
        buffer, google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(
                    value, buffer));
    char written[2 * wire::kMaxVarintBytes];
    wire::Writer writer(written);
    writer.WriteVarint(value);
    ASSERT_EQ(std::string(written, writer.end()), expected) << value;

    const std::string padded = Pad(expected, 1);
    uint64_t read = 0;
    wire::Reader complete({padded.data(), expected.size()});
    ASSERT_TRUE(complete.ReadVarint(read) && complete.at_end());
    ASSERT_EQ(read, value);
    ASSERT_FALSE(
        wire::Reader({padded.data(), expected.size() - 1}).ReadVarint(read));
  }
}

TEST(InstanceDecoder, DecodesCanonicalEncodingInPlace) {
  TestRandom random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string record =
        MakeArbitraryInstance(random).SerializeAsString();
    const RecordSpan span{0, static_cast<uint32_t>(record.size())};
    Batch batch;
    batch.Reset(1, 0);
    ASSERT_TRUE(
        wire::DecodeCanonicalInstances(Pad(record).data(), {&span, 1}, batch));
    ASSERT_EQ(Recode(record), RecodeWithGeneratedClasses(record));
  }
}

TEST(InstanceDecoder, ReadsEveryOtherLegalEncoding) {
  const std::string canonical = "\x0A\x01x\x12\x07\x0A\x03\x01\x02\x03\x10\x03";
  for (const std::string& other : {
           // The id last.
           "\x12\x07\x0A\x03\x01\x02\x03\x10\x03\x0A\x01x"s,
           // The width first.
           "\x0A\x01x\x12\x07\x10\x03\x0A\x03\x01\x02\x03"s,
           // Unpacked.
           "\x0A\x01x\x12\x08\x08\x01\x08\x02\x08\x03\x10\x03"s,
           // A split list.
           "\x0A\x01x\x12\x09\x0A\x01\x01\x0A\x02\x02\x03\x10\x03"s,
           // Repeated scalars.
           "\x0A\x01y\x0A\x01x\x12\x09\x0A\x03\x01\x02\x03\x10\x09\x10\x03"s,
           // Merged.
           "\x0A\x01x\x12\x03\x0A\x01\x01\x12\x06\x0A\x02\x02\x03\x10\x03"s,
           // The last of a oneof.
           "\x0A\x01x\x1A\x02\x08\x01\x12\x07\x0A\x03\x01\x02\x03\x10\x03"s,
           // Unknown fields.
           "\x0A\x01x\x12\x09\x0A\x03\x01\x02\x03\x10\x03\x78\x01\x7B\x7C"s,
           // Padded varints.
           "\x8A\x00\x81\x00x\x12\x08\x0A\x04\x81\x00\x02\x03\x10\x03"s,
       }) {
    EXPECT_EQ(Recode(other), "\x0A\x0C" + canonical) << absl::CHexEscape(other);
  }
}

TEST(InstanceDecoder, AgreesWithTheGeneratedParserOnMutations) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  TestRandom random(3);
  int parsed_count = 0;
  constexpr int kRoundCount = 30'000;
  for (int i = 0; i < kRoundCount; ++i) {
    const std::string record =
        Mutate(MakeArbitraryInstance(random).SerializeAsString(), random);
    const std::optional<std::string> expected =
        RecodeWithGeneratedClasses(record);
    ASSERT_EQ(Recode(record, random()), expected) << absl::CHexEscape(record);
    parsed_count += expected.has_value();
  }
  EXPECT_GT(parsed_count, kRoundCount / 10);
  EXPECT_LT(parsed_count, kRoundCount * 9 / 10);
}

void ExpectRowsIndependentOfNeighbors() {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  TestRandom random(7);
  Batch batch;
  for (int round = 0; round < 40; ++round) {
    std::string bytes;
    std::vector<RecordSpan> spans(1 + random() % kBatchRows);
    for (RecordSpan& span : spans) {
      std::string record = MakeArbitraryInstance(random).SerializeAsString();
      if (round % 2 == 0 && random() % 8 == 0) record = Mutate(record, random);
      span = {static_cast<uint32_t>(bytes.size()),
              static_cast<uint32_t>(record.size())};
      bytes += record;
    }
    bytes = Pad(bytes);
    batch.Reset(spans.size(), 0);
    wire::DecodeInstances(bytes.data(), spans, batch);
    for (size_t row = 0; row < spans.size(); ++row) {
      ByteBuffer out;
      wire::EncodeInstances({batch, row, row + 1}, wire::kInstanceTag, out);
      ASSERT_EQ(batch.status(row) == ResultStatus::kInvalid
                    ? std::nullopt
                    : std::optional(out.view()),
                RecodeWithGeneratedClasses(
                    bytes.substr(spans[row].begin, spans[row].size)));
    }
  }
}

TEST(InstanceDecoder, ReadsWholeBatchesOnEveryVectorTarget) {
  ForEachVectorTarget(ExpectRowsIndependentOfNeighbors);
}

void ExpectProtobufEncodingForAllVarintLengths() {
  TestRandom random(6);
  v1::ResultFile expected;
  ByteBuffer out;
  Batch batch;
  for (int bits = 0; bits < 62; ++bits) {
    for (const int offset : {130, 3}) {
      batch.Reset(kBatchRows,
                  std::max<int64_t>(0, (int64_t{1} << bits) - offset));
      for (size_t row = 0; row < batch.size(); ++row) {
        const int64_t answer =
            static_cast<int64_t>(random() >>
                                 (offset == 3 ? 58 : 38 + random() % 26)) -
            1;
        batch.SetProblem(row, v1::PROBLEM_HIDE_AND_SEEK);
        batch.SetAnswer(row, answer);
        v1::Result& message = *expected.add_results();
        message.set_index(batch.index(row));
        message.set_problem(v1::PROBLEM_HIDE_AND_SEEK);
        message.set_status(answer < 0 ? v1::STATUS_UNSOLVABLE
                                      : v1::STATUS_SOLVED);
        message.set_answer(answer);
      }
      wire::EncodeResults(Rows(batch), wire::kResultTag, out);
    }
  }
  EXPECT_TRUE(out.view() == expected.SerializeAsString());
}

TEST(ResultEncoder, MatchesProtobufOnEveryVectorTarget) {
  ForEachVectorTarget(ExpectProtobufEncodingForAllVarintLengths);
}

TEST(ParseResult, AgreesWithTheGeneratedParserOnMutations) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  TestRandom random(4);
  const v1::ResultFile originals = MakeArbitraryResults(5, 20'000);
  for (const v1::Result& original : originals.results()) {
    const std::string record = Mutate(original.SerializeAsString(), random);
    const std::string padded = Pad(record, random());
    Arena arena;
    const std::optional<RawResult> actual =
        wire::ParseResult({padded.data(), record.size()}, arena);
    v1::Result reference;
    ASSERT_EQ(actual.has_value(), reference.ParseFromString(record))
        << absl::CHexEscape(record);
    if (!actual) continue;
    ASSERT_EQ(std::tie(actual->index, actual->id, actual->problem,
                       actual->status, actual->error),
              std::tuple(reference.index(), reference.id(), reference.problem(),
                         reference.status(), reference.error()));
    ASSERT_EQ(actual->answer, reference.has_answer()
                                  ? std::optional(reference.answer())
                                  : std::nullopt);
    ASSERT_EQ(actual->solution, reference.has_solution()
                                    ? std::optional(reference.solution())
                                    : std::nullopt);
  }
}

}  // namespace
}  // namespace solvemill
