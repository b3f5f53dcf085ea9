// Tests the problem bindings: their schemas, and the puzzle's checkpoint files.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "batch/problems/puzzle/checkpoints.h"
#include "batch/problems/registry.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "proto/instance.pb.h"
#include "proto/result.pb.h"
#include "solvers/puzzle/search/manhattan_tree.h"
#include "solvers/puzzle/search/search.h"
#include "tests/support/files.h"

namespace solvemill {

namespace {

using ::google::protobuf::FieldDescriptor;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

void ExpectNameMatches(const FieldName& name, const FieldDescriptor& field) {
  EXPECT_EQ(name.number, field.number());
  EXPECT_EQ(name.name, field.name());
  EXPECT_EQ(name.camel_case_name, field.json_name());
}

// The bindings duplicate proto/, so that no format needs reflection.
TEST(Schemas, MatchProtoFiles) {
  const auto& members = *v1::Instance::descriptor()->FindOneofByName("problem");
  ASSERT_EQ(std::ssize(GetProblems()), members.field_count());
  for (const Problem& problem : GetProblems()) {
    const Schema& schema = problem.schema;
    EXPECT_EQ(schema.enum_name, v1::Problem_Name(schema.id));
    ExpectNameMatches(schema.field, *members.field(schema.id - 1));
    const auto& message = *members.field(schema.id - 1)->message_type();
    ASSERT_EQ(std::ssize(schema.fields), message.field_count());
    for (int i = 0; i < message.field_count(); ++i) {
      const FieldDescriptor& field = *message.field(i);
      const FieldType type = schema.fields[i].type;
      ExpectNameMatches(schema.fields[i], field);
      EXPECT_EQ(field.is_repeated(), type == FieldType::kIntList);
      EXPECT_EQ(field.has_presence(), type == FieldType::kOptionalInt64);
      EXPECT_EQ(field.type(), type == FieldType::kOptionalInt64
                                  ? FieldDescriptor::TYPE_INT64
                                  : FieldDescriptor::TYPE_INT32);
    }
  }
}

TEST(Statuses, MatchProtoFiles) {
  ASSERT_EQ(kStatusEnumNames.size(), v1::Status_ARRAYSIZE);
  for (int i = 0; i < v1::Status_ARRAYSIZE; ++i)
    EXPECT_EQ(kStatusEnumNames[i], v1::Status_Name(i));
}

class CheckpointsTest : public testing::Test, protected TestDirectory {
 protected:
  puzzle::SearchState RunSearch(uint64_t max_node_count) const {
    puzzle::SearchState state;
    puzzle::Search(board_, tree_, {max_node_count}, state);
    return state;
  }

  std::optional<uint64_t> LoadNodeCount() const {
    const auto state = checkpoints_.Load(board_, "manhattan");
    return state ? std::optional(state->CountNodes()) : std::nullopt;
  }

  const puzzle::Board board_ = {
      {{4, 4}, 15}, {6, 1, 0, 4, 5, 9, 3, 15, 11, 7, 2, 12, 13, 10, 14, 8}};
  const puzzle::ManhattanTree tree_{board_};
  std::vector<std::string> warnings_;
  SolveOptions options_ = {
      .checkpoint_directory = GetPath(""),
      .warn = [this](std::string_view text) { warnings_.emplace_back(text); }};
  const CheckpointDirectory checkpoints_{options_};
};

TEST_F(CheckpointsTest, SearchResumesFromCheckpoint) {
  const puzzle::SearchResult complete = puzzle::Search(board_, tree_);
  ASSERT_GT(complete.expanded, 4000);
  puzzle::SearchResult resumed;
  for (uint64_t step = 1; step <= 8; ++step) {
    puzzle::SearchState state =
        checkpoints_.Load(board_, "manhattan").value_or(puzzle::SearchState());
    EXPECT_GE(state.CountNodes(), complete.expanded * (step - 1) / 7);
    resumed =
        puzzle::Search(board_, tree_, {complete.expanded * step / 7}, state);
    checkpoints_.Save(board_, "manhattan", state);
  }
  EXPECT_EQ(resumed.moves, complete.moves);
  EXPECT_EQ(resumed.expanded, complete.expanded);
  EXPECT_EQ(checkpoints_.Load(board_, "other"), std::nullopt);
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(CheckpointsTest, SaveKeepsCheckpointWithMoreProgress) {
  const puzzle::SearchState ahead = RunSearch(2000);
  checkpoints_.Save(board_, "manhattan", ahead);
  checkpoints_.Save(board_, "manhattan", RunSearch(1000));
  EXPECT_EQ(LoadNodeCount(), ahead.CountNodes());
}

TEST_F(CheckpointsTest, IgnoresThenReplacesCorruptOrTruncatedFile) {
  const puzzle::SearchState state = RunSearch(2000);
  checkpoints_.Save(board_, "manhattan", state);
  const std::string name = ListFiles().front();
  const std::string complete = Read(name);
  std::mt19937_64 random(1);
  for (size_t round = 0; round < 40; ++round) {
    std::string bytes = complete;
    if (round % 2 == 0) {
      bytes.resize(round < 20 ? round / 2 : random() % complete.size());
    } else {
      bytes[random() % complete.size()] ^= 1 << random() % 8;
    }
    Write(name, bytes);
    warnings_.clear();
    EXPECT_EQ(LoadNodeCount(), std::nullopt);
    EXPECT_THAT(warnings_,
                ElementsAre(HasSubstr(name + ": it is truncated, corrupt")));
  }
  checkpoints_.Save(board_, "manhattan", state);
  EXPECT_EQ(Read(name), complete);
}

TEST_F(CheckpointsTest, IgnoresCheckpointOfAnotherSearch) {
  checkpoints_.Save(board_, "manhattan", RunSearch(10));
  const std::string name = ListFiles().front();
  checkpoints_.Save(board_, "other", RunSearch(20));
  Write(name, Read(ListFiles().front() == name ? ListFiles().back()
                                               : ListFiles().front()));
  EXPECT_EQ(LoadNodeCount(), std::nullopt);
  EXPECT_THAT(warnings_,
              ElementsAre(HasSubstr("it belongs to another search")));
}

TEST_F(CheckpointsTest, WarnsOnceIfSaveFails) {
  Write("file", "");
  options_.checkpoint_directory = GetPath("file/under");
  checkpoints_.Save(board_, "manhattan", RunSearch(10));
  checkpoints_.Save(board_, "manhattan", RunSearch(20));
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("cannot save the checkpoint")));
}

}  // namespace
}  // namespace solvemill
