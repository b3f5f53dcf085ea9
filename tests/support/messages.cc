#include "tests/support/messages.h"

#include <array>
#include <cstddef>
#include <string_view>

#include "absl/crc/crc32c.h"

namespace solvemill {
namespace {

int64_t MakeArbitraryInteger(TestRandom& random) {
  const int64_t bits = random();
  return random() % 2 == 0 ? bits >> random() % 64 : bits & 15;
}

std::string MakeArbitraryString(TestRandom& random) {
  constexpr std::array<std::string_view, 11> kFragments = {
      "a",    "7", "\"",     "\\", "\n", "\r", std::string_view("\0", 1),
      "\x1B", "é", "\u2028", "🦈"};
  std::string text;
  for (size_t n = random() % 2 * (random() % (random() % 8 == 0 ? 200 : 8));
       n > 0; --n) {
    text += kFragments[random() % kFragments.size()];
  }
  return text;
}

void AppendArbitraryIntegers(google::protobuf::RepeatedField<int32_t>& list,
                             TestRandom& random) {
  const bool use_small_values = random() % 2 == 0;
  for (size_t n = random() % (random() % 8 == 0 ? 200 : 20); n > 0; --n) {
    list.Add(use_small_values ? random() % 128 : MakeArbitraryInteger(random));
  }
}

}  // namespace

v1::Instance MakeArbitraryInstance(TestRandom& random) {
  v1::Instance instance;
  instance.set_id(MakeArbitraryString(random));
  const int choice = random() % 10;
  if (choice < 3) {
    v1::SlidingPuzzle& puzzle = *instance.mutable_puzzle();
    AppendArbitraryIntegers(*puzzle.mutable_tiles(), random);
    puzzle.set_width(MakeArbitraryInteger(random));
    AppendArbitraryIntegers(*puzzle.mutable_goal(), random);
  } else if (choice < 6) {
    v1::HideAndSeek& game = *instance.mutable_hide_and_seek();
    if (random() % 8 != 0) game.set_start(MakeArbitraryInteger(random));
    if (random() % 8 != 0) game.set_target(MakeArbitraryInteger(random));
  } else if (choice < 9) {
    v1::Sharks& sharks = *instance.mutable_sharks();
    sharks.set_size(MakeArbitraryInteger(random));
    sharks.set_scent_duration(MakeArbitraryInteger(random));
    AppendArbitraryIntegers(*sharks.mutable_grid(), random);
    AppendArbitraryIntegers(*sharks.mutable_facing(), random);
    AppendArbitraryIntegers(*sharks.mutable_priorities(), random);
    sharks.set_time_limit(MakeArbitraryInteger(random));
  }
  return instance;
}

v1::InstanceFile MakeArbitraryInstances(uint64_t seed, int count) {
  TestRandom random(seed);
  v1::InstanceFile file;
  for (int i = 0; i < count; ++i)
    *file.add_instances() = MakeArbitraryInstance(random);
  return file;
}

v1::ResultFile MakeArbitraryResults(uint64_t seed, int count) {
  TestRandom random(seed);
  v1::ResultFile file;
  for (int i = 0; i < count; ++i) {
    v1::Result& result = *file.add_results();
    result.set_index(i);
    result.set_id(MakeArbitraryString(random));
    result.set_problem(
        static_cast<v1::Problem>(random() % v1::Problem_ARRAYSIZE));
    result.set_status(
        static_cast<v1::Status>(1 + random() % v1::STATUS_GAVE_UP));
    if (result.status() == v1::STATUS_SOLVED) {
      result.set_answer(MakeArbitraryInteger(random) & INT64_MAX);
      if (random() % 2 == 0) result.set_solution(MakeArbitraryString(random));
    }
    if (result.status() == v1::STATUS_UNSOLVABLE) result.set_answer(-1);
    if (result.status() == v1::STATUS_INVALID)
      result.set_error(MakeArbitraryString(random));
  }
  return file;
}

v1::InstanceFile MakeValidInstances(uint64_t seed, int count) {
  TestRandom random(seed);
  v1::InstanceFile file;
  for (int i = 0; i < count; ++i) {
    v1::HideAndSeek& game = *file.add_instances()->mutable_hide_and_seek();
    game.set_start(random() % 100'000);
    game.set_target(random() % 100'000);
  }
  return file;
}

std::string SerializeWithTrailer(v1::ResultFile results) {
  results.mutable_summary();
  results.set_crc32c(
      static_cast<uint32_t>(absl::ComputeCrc32c(results.SerializeAsString())));
  return results.SerializeAsString();
}

}  // namespace solvemill
