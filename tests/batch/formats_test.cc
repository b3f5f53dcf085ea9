// Tests the detection, framing and error messages of the streaming formats.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "batch/core/bytes.h"
#include "batch/core/random.h"
#include "batch/formats/csv/framing.h"
#include "batch/formats/json/format.h"
#include "batch/formats/judge/format.h"
#include "batch/formats/registry.h"
#include "batch/formats/wire/format.h"
#include "batch/jobs/convert.h"
#include "gmock/gmock.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/json/json.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "gtest/gtest.h"
#include "tests/support/faulty_calls.h"
#include "tests/support/files.h"
#include "tests/support/messages.h"

namespace solvemill {
namespace {

using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr ProblemId kPuzzle = v1::PROBLEM_PUZZLE;
constexpr ProblemId kHideAndSeek = v1::PROBLEM_HIDE_AND_SEEK;
constexpr ProblemId kSharks = v1::PROBLEM_SHARKS;

std::string SerializeTextProto(const std::string& text_format) {
  v1::InstanceFile file;
  EXPECT_TRUE(
      google::protobuf::TextFormat::ParseFromString(text_format, &file));
  return file.SerializeAsString();
}

template <typename Messages>
std::string SerializeDelimited(const Messages& messages) {
  std::ostringstream stream;
  for (const auto& message : messages)
    EXPECT_TRUE(
        google::protobuf::util::SerializeDelimitedToOstream(message, &stream));
  return stream.str();
}

std::string SerializeJson(
    const google::protobuf::Message& message,
    const google::protobuf::json::PrintOptions& options = {}) {
  std::string text;
  EXPECT_TRUE(
      google::protobuf::json::MessageToJsonString(message, &text, options)
          .ok());
  return text;
}

template <typename Messages>
std::string SerializeJsonLines(
    const Messages& messages,
    const google::protobuf::json::PrintOptions& options = {}) {
  std::string text;
  for (const auto& message : messages)
    text += SerializeJson(message, options) + "\n";
  return text;
}

std::string EncodeUtf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += {static_cast<char>(big_endian ? unit >> 8 : unit),
              static_cast<char>(big_endian ? unit : unit >> 8)};
  }
  return bytes;
}

// The parameter is the maximum byte count of one read. Records must not depend
// on read boundaries.
class FormatsTest : public testing::TestWithParam<size_t> {
 protected:
  // Converts `bytes` from the file `input_name` to the file `output_name`.
  // Returns the output, or the error message.
  std::string Convert(const std::string& input_name, const std::string& bytes,
                      const std::string& output_name = "out.binpb") {
    ConvertJob job = job_;
    job.input.paths = {directory_.Write(input_name, bytes)};
    job.input.warn = [this](std::string_view warning) {
      warnings_.emplace_back(warning);
    };
    job.output.path = directory_.GetPath(output_name);
    FaultyCalls calls;
    calls.max_transfer_bytes = bytes.size() < 100'000 ? GetParam() : SIZE_MAX;
    const absl::Status status = ConvertFiles(job).status();
    return status.ok() ? directory_.Read(output_name)
                       : std::string(status.message());
  }

  TestDirectory directory_;
  ConvertJob job_;
  std::vector<std::string> warnings_;
};

INSTANTIATE_TEST_SUITE_P(ReadSize, FormatsTest,
                         testing::Values(1, 7, SIZE_MAX));

TEST_P(FormatsTest, RoundTripsWithDetectionByExtensionAndContent) {
  const std::string instances =
      MakeArbitraryInstances(1, 60).SerializeAsString();
  const std::string results =
      Convert("a.binpb", SerializeWithTrailer(MakeArbitraryResults(2, 60)));
  for (const std::string& original : {instances, results}) {
    for (const char* name : {"x.binpb", "x.PB", "x.jsonl", "x.ndjson.zst",
                             "x.bin.GZ", "x.jsonl.gz"}) {
      const std::string other = Convert("a.binpb", original, name);
      EXPECT_EQ(Convert(name, other), original) << name;
      EXPECT_EQ(Convert("no_extension", other), original) << name;
    }
  }
}

TEST_P(FormatsTest, LargeCompressedFilesRoundTripAndConcatenate) {
  const std::string original =
      MakeArbitraryInstances(3, 6000).SerializeAsString();
  for (const char* name : {"x.jsonl.zst", "x.binpb.gz"}) {
    const std::string compressed = Convert("a.binpb", original, name);
    EXPECT_TRUE(Convert(name, compressed + compressed) == original + original)
        << name;
  }
}

TEST_P(FormatsTest, ReadsPaddedGzipAndZstdAfterAnySkippableFrame) {
  const std::string instances = MakeValidInstances(1, 20).SerializeAsString();
  const std::string gzip = Convert("a.binpb", instances, "b.binpb.gz");
  EXPECT_EQ(Convert("padded", gzip + std::string(1000, '\0')), instances);
  EXPECT_THAT(Convert("padded", gzip + "\0\0x"s), HasSubstr("padded: "));
  const std::string zstd = Convert("a.binpb", instances, "b.binpb.zst");
  for (char magic = 0x50; magic < 0x60; ++magic)
    EXPECT_EQ(Convert("skipping", magic + "\x2A\x4D\x18\x02\0\0\0hi"s + zstd),
              instances);
}

TEST_P(FormatsTest, DelimitedMatchesProtobuf) {
  const v1::InstanceFile instances = MakeArbitraryInstances(4, 60);
  const v1::ResultFile results = MakeArbitraryResults(5, 60);
  job_.output.format = &wire::kDelimited;
  EXPECT_EQ(Convert("a.binpb", instances.SerializeAsString()),
            SerializeDelimited(instances.instances()));
  EXPECT_EQ(Convert("a.binpb", SerializeWithTrailer(results)),
            SerializeDelimited(results.results()));
  job_.input.format = &wire::kDelimited;
  EXPECT_EQ(Convert("a", SerializeDelimited(results.results())),
            SerializeDelimited(results.results()));
  job_.output.format = nullptr;
  EXPECT_EQ(Convert("a", SerializeDelimited(instances.instances())),
            instances.SerializeAsString());
}

TEST_P(FormatsTest, ReadsTheJsonAndTextThatProtobufWrites) {
  const v1::InstanceFile file = MakeArbitraryInstances(6, 60);
  const std::string expected = file.SerializeAsString();
  std::string text_format;
  ASSERT_TRUE(google::protobuf::TextFormat::PrintToString(file, &text_format));
  const std::string lines = SerializeJsonLines(file.instances());
  const std::string pretty = SerializeJson(file, {.add_whitespace = true});
  for (const auto& [name, text] :
       std::vector<std::pair<std::string, std::string>>{
           {"a.jsonl", lines},
           {"a.jsonl",
            SerializeJsonLines(file.instances(),
                               {.always_print_fields_with_no_presence = true,
                                .preserve_proto_field_names = true})},
           {"spark.json", lines},
           {"a.json", SerializeJson(file)},
           {"a.json", pretty},
           {"array.json",
            pretty.substr(pretty.find('['),
                          pretty.rfind(']') + 1 - pretty.find('['))},
           {"misnamed.jsonl", pretty},
           {"a.txtpb", "# A comment.\n" + text_format},
           {"a.txtpb", "# An old Mac's comment.\r" + text_format},
       }) {
    EXPECT_EQ(Convert(name, text), expected) << name;
    EXPECT_EQ(Convert("no_extension", text), expected) << name;
  }
  const v1::InstanceFile instances = MakeValidInstances(7, 5);
  EXPECT_EQ(Convert("jq.json", SerializeJsonLines(instances.instances(),
                                                  {.add_whitespace = true})),
            instances.SerializeAsString());
  EXPECT_EQ(Convert("jq.jsonl", SerializeJsonLines(instances.instances(),
                                                   {.add_whitespace = true})),
            instances.SerializeAsString());
  EXPECT_EQ(Convert("jq.json", "{\n\"id\": 1\n}\n{}\n"),
            SerializeTextProto("instances { id: '1' } instances {}"));
  EXPECT_EQ(Convert("empty.json", SerializeJson(v1::InstanceFile())), "");

  const v1::ResultFile results = MakeArbitraryResults(8, 60);
  EXPECT_EQ(Convert("a.jsonl", SerializeJsonLines(results.results())),
            Convert("a.binpb", SerializeWithTrailer(results)));
}

TEST_P(FormatsTest, ProtobufParsesJsonOutput) {
  const auto expect_parses_to = [](const std::string& text,
                                   const auto& expected) {
    const std::vector<std::string> lines =
        absl::StrSplit(text, '\n', absl::SkipEmpty());
    ASSERT_EQ(lines.size(), expected.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      std::decay_t<decltype(expected[0])> message;
      ASSERT_EQ(google::protobuf::json::JsonStringToMessage(lines[i], &message),
                absl::OkStatus())
          << lines[i];
      EXPECT_EQ(message.SerializeAsString(), expected[i].SerializeAsString())
          << lines[i];
    }
  };
  const v1::InstanceFile instances = MakeArbitraryInstances(9, 200);
  expect_parses_to(Convert("a.binpb", instances.SerializeAsString(), "b.jsonl"),
                   instances.instances());
  const v1::ResultFile results = MakeArbitraryResults(10, 200);
  expect_parses_to(Convert("a.binpb", SerializeWithTrailer(results), "b.jsonl"),
                   results.results());
}

TEST_P(FormatsTest, ReadsJsonLinesVariants) {
  const std::string expected = SerializeTextProto(
      R"(instances { id: "1" hide_and_seek { start: 0 target: 17 } })");
  for (
      const std::string& text : {
          R"({"id":1,"hideAndSeek":{"start":"0","target":"17"}})"s,
          R"({"id":1.0,"hide_and_seek":{"start":0.0,"target":1.7e1}})"s,
          R"({"puzzle":null,"hide_and_seek":{"target":"17.0","start":-0.0},"id":"1"})"s,
          R"({"id":1,"puzzle":{"tiles":null},"hide_and_seek":{"start":0,"target":17},"sharks":{"size":null}})"s,
          "\xEF\xBB\xBF\r\n \t\r\n{\"id\":1,\"hide_and_seek\":{\"start\":0,\"target\":17}}\r\n\r\n"s,
          "\r{\"id\":1,\"hide_and_seek\":{\"start\":0,\"target\":17}}\r\r"s,
          EncodeUtf16(uR"({"id":1,"hide_and_seek":{"start":0,"target":17}})",
                      false),
      }) {
    EXPECT_EQ(Convert("a.jsonl", text), expected) << text;
    EXPECT_EQ(Convert("no_extension", text), expected) << text;
  }
  EXPECT_EQ(Convert("a.jsonl", EncodeUtf16(uR"({"id":"é漢🦈"})", true)),
            SerializeTextProto(R"(instances { id: "é漢🦈" })"));
  EXPECT_EQ(
      Convert("a.jsonl", R"({"id":123456789012345678901234})"),
      SerializeTextProto(R"(instances { id: "123456789012345678901234" })"));
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_P(FormatsTest, WarnsOncePerExtraColumn) {
  const std::string line =
      R"({"status":"STATUS_SOLVED","puzzle":{},"tags":[{"a":1}]})"
      "\n";
  EXPECT_EQ(
      Convert("a.jsonl", line + line),
      SerializeTextProto("instances { puzzle {} } instances { puzzle {} }"));
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("\"status\""), HasSubstr("\"tags\"")));
}

TEST_P(FormatsTest, JsonErrorHasPositionAndReason) {
  for (const auto& [line, reason] :
       std::vector<std::pair<std::string, std::string>>{
           {R"({"puzzle":{"gaol":[1]}})", R"(puzzle has no field "gaol")"},
           {R"({"puzzle":{"tiles":[1,null]}})",
            "puzzle.tiles[1] is null, not an integer"},
           {R"({"puzzle":{"tiles":true}})", "puzzle.tiles is true, not a list"},
           {R"({"puzzle":{"width":2147483648}})",
            "puzzle.width is 2147483648, which does not fit 32 bits"},
           {R"({"puzzle":{"width":3,"width":4}})",
            "puzzle.width is given twice"},
           {R"({"puzzle":[1]})", "puzzle is a list, not an object"},
           {R"({"puzzle":{"width":2},"sharks":{"size":2}})",
            "sharks is set beside another problem"},
           {R"({"hideAndSeek":{"start":1.5}})",
            "hide_and_seek.start is 1.5, not an integer"},
           {R"({"hideAndSeek":{"start":"nan"}})",
            R"(hide_and_seek.start is "nan", not an integer)"},
           {R"({"hideAndSeek":{"start":9007199254740993.0}})",
            "hide_and_seek.start is 9007199254740992, a float too large"},
           {R"({"hideAndSeek":{"start":9223372036854775808}})",
            "hide_and_seek.start is 9223372036854775808, which is too large"},
           {R"({"hideAndSeek":{"start":1e999}})",
            "hide_and_seek.start is inf, a float too large"},
           {R"({"id":true})", "id is true, not a string or a number"},
           {"{\"id\":\"\xFF\"}",
            "the record is not valid JSON: it is not valid UTF-8"},
           {"{}{}", "the record is not valid JSON"},
           {"7", "the record is 7, not a JSON object"},
           {std::string(5000, '[') + std::string(5000, ']'),
            "the record is not valid JSON: it is nested too deeply"},
       }) {
    EXPECT_THAT(Convert("a.jsonl", "{}\n\n" + line + "\n"),
                HasSubstr("a.jsonl: record 2, line 3, byte 4: " + reason));
  }
}

TEST_P(FormatsTest, CountsLinesWithEveryLineEnding) {
  std::string text;
  for (int i = 0; i < 500; ++i) text += "{}\n{}\r\n{}\r";
  EXPECT_THAT(Convert("a.jsonl", text + "7\n"),
              HasSubstr("record 1501, line 1501, byte 5000: "));
}

TEST_P(FormatsTest, ReadsJudgeTextVariants) {
  job_.input.problem = kPuzzle;
  const std::string expected = SerializeTextProto(
      R"(instances { puzzle { tiles: [1, 2, 3, 4, 5, 6, 7, 8, 0] } }
         instances { puzzle { tiles: [0, 1, 2, 3, 4, 5, 6, 7, 8] } })");
  for (
      const std::string& text : {
          "1 2 3\n4 5 6\n7 8 0\n\n0 1 2\n3 4 5\n6 7 8\n"s,
          "\n\n1 2 3 4 5 6 7 8 0 0 1 2\n3 4 5 6 7 8"s,
          "\xEF\xBB\xBF"
          "1\t2\t3\r\n4\t5\t6\r\n7\t8\t0\r\n0 1 2\r3 4 5\r6 7 8\r"s,
          "1,2,3,4,5,6,7,8,0\n0;1;2; 3;4;5; 6;7;8;\n"s,
          "1\u00A02\u30003 4 5 6 7 8 0# 9 9\n// 1 2 3\n0 1 2 3 4 5 6 7 +8 // 9"s,
          "123456780\n012345678"s,
          EncodeUtf16(u"123456780\r\n0\u00A01 2 3 4 5 6 7 8\r\n", false),
          EncodeUtf16(u"123456780\n012345678", true),
      }) {
    EXPECT_EQ(Convert("a.txt", text), expected) << text;
    EXPECT_EQ(Convert("no_extension", text), expected) << text;
  }
  job_.input.problem = kHideAndSeek;
  EXPECT_EQ(
      Convert("a.in",
              "# from, to\r5,170\r\n\r\n0\u30001000000000000000000 // far"),
      SerializeTextProto(R"(instances { hide_and_seek { start: 5 target: 170 } }
         instances { hide_and_seek { start: 0 target: 1000000000000000000 } })"));
}

TEST_P(FormatsTest, JudgeTextRoundTrips) {
  TestRandom random(11);
  v1::InstanceFile boards;
  v1::InstanceFile simulations;
  const auto fill_list = [&](google::protobuf::RepeatedField<int32_t>* list,
                             int count) {
    while (list->size() < count)
      list->Add(static_cast<int16_t>(random()) >> random() % 16);
  };
  for (int i = 0; i < 20; ++i) {
    v1::SlidingPuzzle& board = *boards.add_instances()->mutable_puzzle();
    board.set_width(4);
    fill_list(board.mutable_tiles(), 8);
    v1::Sharks& simulation = *simulations.add_instances()->mutable_sharks();
    simulation.set_size(random() % 5);
    simulation.set_scent_duration(random());
    fill_list(simulation.mutable_grid(), simulation.size() * simulation.size());
    fill_list(simulation.mutable_facing(), random() % 3);
    fill_list(simulation.mutable_priorities(), 16 * simulation.facing_size());
  }
  for (const auto& [problem, file] :
       {std::pair(kPuzzle, boards),
        {kSharks, simulations},
        {kHideAndSeek, MakeValidInstances(12, 50)}}) {
    job_.input.problem = problem;
    job_.input.board =
        problem == kPuzzle ? std::optional(BoardSize{2, 4}) : std::nullopt;
    EXPECT_EQ(
        Convert("b.txt", Convert("a.binpb", file.SerializeAsString(), "b.txt")),
        file.SerializeAsString());
  }
  const std::string answers = "3\n-1\ninvalid\n0\ngave_up\n";
  EXPECT_EQ(Convert("b.binpb", Convert("a.ans", answers), "c.out"), answers);
}

TEST_P(FormatsTest, JudgeErrorHasPositionAndReason) {
  for (const auto& [problem, text, reason] :
       std::vector<std::tuple<ProblemId, std::string, std::string>>{
           {kNoProblem, "1 2\n", "add --problem"},
           {kHideAndSeek, "start,target\n1,2\n",
            "line 1: judge text has no header row; for a table, give --from "
            "csv"},
           {kHideAndSeek, "1 2\r\n1,000 2,000\r\n",
            "line 2, byte 5: \",000\" looks like a thousands separator"},
           {kHideAndSeek, "1,000\n", "thousands separator"},
           {kHideAndSeek, "1 2\r1,234 2,345\r",
            "line 2, byte 4: found 4 where an instance has 2 numbers"},
           {kHideAndSeek, "1\n2\n", "line 1, byte 0: found 1 where"},
           {kHideAndSeek, "1 99999999999999999999\n",
            "the number \"99999999999999999999\" is too large"},
           {kPuzzle, "123456780\r\n\r\n1 2 3\r\n4 5\r\n",
            "record 2, line 3, byte 13: too few numbers at the end of the "
            "file: found 5"},
           {kPuzzle, "1 2 3\n4 4294967301 6\n7 8 0\n",
            "line 2, byte 8: the number \"4294967301\" is too large"},
           {kPuzzle, "1 2 3\n4 5 6\n7 8 ?\n",
            "line 3, byte 16: \"?\" is not an integer"},
           {kSharks, "2000000000 2 1\n", "over the limit"},
           {kPuzzle, "123456780\n12345678\n123456780\n",
            "line 2, byte 10: \"12345678\" is neither one number"},
           {kPuzzle, "1 2 3\n123456780\n",
            "line 2, byte 6: \"123456780\" is neither"},
           {kPuzzle, "123\n456\n780\n", "line 1, byte 0: \"123\" is neither"},
           {kSharks, "-4 2 1\n", "N is -4"},
           {kSharks, "4 2\n", "too few numbers"},
       }) {
    job_.input.problem = problem;
    EXPECT_THAT(Convert("a.txt", text), HasSubstr(reason));
  }
}

TEST_P(FormatsTest, JudgeOutputRejectsUnrepresentableRecords) {
  for (const auto& [instances, reason] :
       std::vector<std::pair<std::string, std::string>>{
           {"instances { puzzle { tiles: [1, 2, 3, 0] goal: [0, 1, 2, 3] } }",
            "a goal other than the default"},
           {"instances { sharks { time_limit: 5 } }", "a time_limit of 5"},
           {"instances { hide_and_seek { start: 5 } }",
            "an absent start or target"},
           {"instances {}", "an instance with no problem"},
           {"instances { puzzle { tiles: [1, 2, 3, 0] } } instances { sharks "
            "{} }",
            "both 2x2 puzzle and sharks"},
       }) {
    EXPECT_THAT(Convert("a.txtpb", instances, "b.txt"),
                HasSubstr("judge text cannot hold " + reason));
  }
  EXPECT_THAT(
      Convert("a.binpb", SerializeWithTrailer(MakeArbitraryResults(1, 50)),
              "b.txt"),
      HasSubstr("cannot hold solutions"));
  EXPECT_FALSE(directory_.HasFile("b.txt"));
}

TEST_P(FormatsTest, RejectsTruncatedOrMalformedFiles) {
  job_.input.kind = RecordKind::kInstances;
  const std::string instances = MakeValidInstances(13, 20).SerializeAsString();
  const std::string zstd = Convert("a.binpb", instances, "a.binpb.zst");
  const std::string gzip = Convert("a.binpb", instances, "a.binpb.gz");
  for (const auto& [name, bytes, reason] :
       std::vector<std::tuple<std::string, std::string, std::string>>{
           {"a.jsonl", "{}\n{\"puzzle\":{\"til",
            "line 2, byte 3: the file is truncated"},
           {"a.jsonl", "{\"status\":\"STATUS_SOLVED\",\"answer\":3}\n",
            "this is a result file"},
           {"a.jsonl", "{}\n{\"instances\":[{}]}\n", "a whole InstanceFile"},
           {"a.json", "```json\n[{}]\n```",
            "line 1, byte 0: expected an object or an array"},
           {"a.json", "[{},\n{}", "line 2, byte 7: the file is truncated"},
           {"a.json", "[{}\n{}]", "line 2, byte 4: expected a comma"},
           {"a.json", "[{\"id\":}]", "not valid JSON"},
           {"a.json", "{\"instances\":[],\"more\":[]}",
            "expected no field but \"instances\""},
           {"a.txtpb", "instances {\n puzle {} }", "line 2, column 8"},
           {"a.jsonl", EncodeUtf16(u"{}\n", false) + "{",
            "the UTF-16 text is truncated"},
           {"a.binpb", SerializeWithTrailer(MakeArbitraryResults(1, 5)),
            "record 1, byte 0: this is a result file"},
           {"a.binpb", SerializeWithTrailer({}), "this is a result file"},
           {"a.binpb", "\x0A\x00\x2A\x00"s,
            "record 2, byte 2: unknown top-level field 5"},
           {"a.binpb", "\x0A\xFF\xFF\xFF\xFF\x0F",
            "4294967295 bytes is over the limit"},
           {"a.binpb", "\x0A\xFF\xFF\xFF\xFF\xFF\xFF\x01",
            "not a 32-bit varint"},
           {"a.binpb", "\x0A\x03\x0A\x01\xFF",
            R"(id "\xff" is not valid UTF-8)"},
           {"a.zst", zstd.substr(0, zstd.size() - 1),
            "the compressed stream is truncated"},
           {"a.gz", gzip.substr(0, gzip.size() - 1),
            "the compressed stream is truncated"},
           {"a.gz", gzip + "trailing", "cannot be decompressed"},
           {"a.jsonl.gz", "", "the name says compressed"},
           {"a.binpb", "PAR1\x15", "read it with --from parquet"},
           {"no_extension", "start target\n", "no column is named"},
           {"a.jsonl",
            std::string(GetMaxRecordBytes(RecordKind::kInstances) + 1, 'x') +
                "\n",
            "over the limit of 16 MiB"},
       }) {
    EXPECT_THAT(Convert(name, bytes),
                testing::AllOf(HasSubstr(name + ": "), HasSubstr(reason)));
  }
}

// Concatenates `count` random elements of `fragments`.
std::string MakeRandomText(Random& random,
                           std::span<const std::string_view> fragments,
                           int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += fragments[random.NextBelow(fragments.size())];
  return text;
}

TEST(Framing, FastCsvRecordLengthMatchesReference) {
  constexpr std::string_view kFragments[] = {
      "abcdefgh",   "12345678901", ",",  ",",  ",\"a,b\",", ",\"\"\"\",",
      ",\"x\ny\",", "\"",          "\\", "\n", "\r\n",      "\r"};
  int well_formed_count = 0;
  for (int seed = 0; seed < 5000; ++seed) {
    Random random(1, seed);
    const std::string padded =
        MakeRandomText(random, std::span(kFragments).first(7),
                       random.NextBelow(30)) +
        MakeRandomText(random, kFragments, 4) +
        std::string(kPaddingBytes, seed % 2 == 0 ? '\n' : '"');
    const std::string_view text(padded.data(), padded.size() - kPaddingBytes);
    const csv::Dialect dialect = {.has_backslashes = seed % 3 == 0};
    const std::optional<size_t> length =
        csv::FindRecordLengthFast(text, dialect);
    if (!length) continue;
    ++well_formed_count;
    ASSERT_EQ(length, csv::FindRecordLength(text, dialect, /*at_end=*/false))
        << text;
    csv::ForEachCell(text.substr(0, *length), dialect,
                     [&](const csv::RawCell& cell) {
                       EXPECT_FALSE(cell.has_text_after_quotes()) << text;
                     });
  }
  EXPECT_GT(well_formed_count, 1000);
}

TEST_P(FormatsTest, JsonArrayHasSameRecordsAsJsonLines) {
  constexpr std::string_view kFragments[] = {
      "abcdefghijklmnopq", "{", "}", "[", "]", ",", "é", "\\\"", "\\\\"};
  std::vector<std::string> rows;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(2, seed);
    const auto fragments = std::span(kFragments).first(seed % 3 == 0 ? 9 : 7);
    rows.push_back(absl::StrCat(
        R"({"id":")", MakeRandomText(random, fragments, random.NextBelow(40)),
        R"(","note":[{"a":[]}],"start":1,"target":)", seed, "}"));
  }
  const std::string expected = Convert("in.jsonl", absl::StrJoin(rows, "\n"));
  v1::InstanceFile file;
  ASSERT_TRUE(file.ParseFromString(expected) && file.instances_size() == 100);
  EXPECT_EQ(Convert("in.json", "[" + absl::StrJoin(rows, ",") + "]"), expected);
}

// The fast path splits off boards that differ from the previous one only in
// their digits. The expected output is read with a comment after each board,
// which disables that path.
TEST_P(FormatsTest, JudgeFastPathMatchesGeneralParser) {
  constexpr std::string_view kBoards[] = {
      "1 2 3 4 5 6 7 8 0",       "1 0 3 4 2 5 7 8 6",
      "1 2 3\r\n4 0 5\r\n7 8 6", "123456708",
      "1,2,3,4,5,6,7,0,8",       "1 2 3 4 5 6 7 8 x",
      "1 2 3 4 5 6 7 80 0",      "1 2 3 4 5 6 7 8 0 1 2 3 4 5 6 7 0 8"};
  std::vector<std::string_view> boards;
  for (Random random(3, 0); boards.size() < 600;)
    boards.insert(boards.end(), 1 + random.NextBelow(20),
                  kBoards[random.NextBelow(std::size(kBoards))]);
  job_.input.problem = kPuzzle;
  job_.input.format = &judge::kJudge;
  const std::string expected =
      Convert("in.txt", absl::StrJoin(boards, " # a\n"));
  v1::InstanceFile file;
  ASSERT_TRUE(file.ParseFromString(expected) && file.instances_size() >= 600);
  EXPECT_EQ(Convert("in.txt", absl::StrJoin(boards, "\n")), expected);
}

TEST(Framing, FormatMismatchErrorNamesActualFormat) {
  const TestDirectory directory;
  const auto get_error = [&](const Format* format, const std::string& bytes) {
    return ConvertFiles({.input = {.paths = {directory.Write("in", bytes)},
                                   .kind = RecordKind::kInstances,
                                   .format = format},
                         .output = {directory.GetPath("out.binpb")}})
        .status()
        .ToString();
  };
  for (int seed = 0; seed < 20; ++seed) {
    v1::InstanceFile instances = MakeValidInstances(seed, 1 + seed % 5);
    if (seed % 3 == 0)
      instances.mutable_instances(0)->set_id(std::string(seed, 'x'));
    EXPECT_THAT(
        get_error(&wire::kBinpb, SerializeDelimited(instances.instances())),
        HasSubstr("--from delimited"));
    EXPECT_THAT(get_error(nullptr, SerializeDelimited(instances.instances())),
                HasSubstr("--from delimited"));
    EXPECT_THAT(get_error(&wire::kDelimited, instances.SerializeAsString()),
                HasSubstr("--from binpb"));
    EXPECT_THAT(get_error(&json::kJsonl, instances.SerializeAsString()),
                HasSubstr("--from binpb"));
    EXPECT_THAT(
        get_error(&wire::kBinpb, instances.instances(0).SerializeAsString()),
        HasSubstr("a single bare Instance"));
  }
  EXPECT_THAT(
      get_error(&wire::kDelimited,
                SerializeDelimited(MakeArbitraryResults(1, 5).results())),
      HasSubstr("this is a result file"));
}

}  // namespace
}  // namespace solvemill
