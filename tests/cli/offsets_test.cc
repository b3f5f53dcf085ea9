// Inputs and outputs whose byte offsets exceed 32 bits.

#include <cstdint>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/instance.pb.h"
#include "tests/support/shell.h"

namespace solvemill {
namespace {

// Results copy the id, so both the input and the output exceed 2^32 bytes. The
// record size makes one record span offset 2^31, and another 2^32.
class OffsetsTest : public testing::Test, protected Shell {
 protected:
  static constexpr int64_t kRecordCount = 4400 * 10;

  OffsetsTest() {
    v1::InstanceFile file;
    v1::Instance& instance = *file.add_instances();
    instance.set_id(std::string(100'003, 'x'));
    instance.mutable_hide_and_seek()->set_start(5);
    instance.mutable_hide_and_seek()->set_target(17);
    const std::string record = file.SerializeAsString();
    record_bytes_ = record.size();
    EXPECT_NE((int64_t{1} << 31) % record_bytes_, 0);
    EXPECT_NE((int64_t{1} << 32) % record_bytes_, 0);
    EXPECT_GT(kRecordCount * record_bytes_, int64_t{1} << 32);
    Write("record", record);
    RunForStdout(
        "cat $(yes record | head -10) >ten; yes ten | head -4400 >list; true");
  }

  int64_t record_bytes_;
};

TEST_F(OffsetsTest, RecordsThatSpan32BitOffsetsAreReadFromAPipe) {
  EXPECT_THAT(
      RunForStdout(
          "xargs cat <list | solvemill solve --to binpb | solvemill stats "
          "--json"),
      testing::HasSubstr(R"("histogram":[{"low":2,"high":2,"count":44000}])"));
}

TEST_F(OffsetsTest, AnErrorBeyond4GiBReportsItsOffset) {
  EXPECT_THAT(
      RunForStderr(3,
                   "(xargs cat <list; head -c 99 record) | solvemill solve -o "
                   "/dev/null"),
      testing::HasSubstr("record 44001, byte " +
                         std::to_string(kRecordCount * record_bytes_)));
}

TEST_F(OffsetsTest, ARangeBeyond4GiBIsSplitAndRead) {
  const std::string last_offset =
      std::to_string((kRecordCount - 100) * record_bytes_);
  EXPECT_THAT(
      RunForStdout("xargs cat <list >in.binpb && solvemill split in.binpb "
                   "--parts 440 | tail -1"),
      testing::StartsWith("{\"offset\":" + last_offset));
  EXPECT_EQ(RunForStdout(
                "solvemill solve in.binpb --to judge --first-index 0 --range " +
                last_offset + ":" + std::to_string(record_bytes_)),
            "2\n");
}

}  // namespace
}  // namespace solvemill
