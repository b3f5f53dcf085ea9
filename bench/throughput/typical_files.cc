#include "bench/throughput/typical_files.h"

#include <array>
#include <cstdio>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/throughput/comparison.h"

namespace solvemill::bench {
namespace {

void ReplaceFirst(std::string& line, std::string_view old_text,
                  std::string_view new_text) {
  line.replace(line.find(old_text), old_text.size(), new_text);
}

void AddId(int64_t index, std::string& line) {
  ReplaceFirst(line, R"("id":null)", absl::StrFormat(R"("id":"b%09d")", index));
}

void AddGoal(int64_t, std::string& line) {
  ReplaceFirst(line, R"("goal":[])", R"("goal":[1,2,3,8,0,4,7,6,5])");
}

void MixInHideAndSeek(int64_t index, std::string& line) {
  if (index % 100 != 99) return;
  line = absl::StrFormat("{\"hide_and_seek\":{\"start\":%d,\"target\":%d}}\n",
                         index * 7919 % 100'001, index * 104'729 % 100'001);
}

constexpr int64_t kRowCount = 10'000'000;

constexpr TypicalFile kFiles[] = {
    {"bare boards", "bare.binpb", kRowCount},
    {.name = "1% hide and seek",
     .path = "some.binpb",
     .row_count = kRowCount,
     .edit_line = MixInHideAndSeek},
    {.name = "ten-byte ids",
     .path = "ids.binpb",
     .row_count = kRowCount,
     .edit_line = AddId},
    {"mixed", "mixed.binpb", kRowCount, "--problem mixed"},
    {.name = "another goal",
     .path = "goal.binpb",
     .row_count = kRowCount,
     .edit_line = AddGoal},
    {"3x4 boards", "3x4.binpb", kRowCount, "--problem puzzle --board 3x4"},
    {.name = "--solutions",
     .path = "bare.binpb",
     .row_count = kRowCount,
     .solve_flags = "--solutions"},
    {.name = "--next-moves",
     .path = "bare.binpb",
     .row_count = kRowCount,
     .solve_flags = "--next-moves"},
    {.name = "judge text",
     .path = "boards.txt",
     .row_count = kRowCount,
     .solve_flags = "--problem puzzle",
     .output = "ours.txt"},
    {.name = "JSON Lines, ids",
     .path = "ids.jsonl",
     .row_count = kRowCount / 4,
     .edit_line = AddId,
     .output = "ours.jsonl"},
};

}  // namespace

std::span<const TypicalFile> GetTypicalFiles() { return kFiles; }

void WriteTypicalFile(const TypicalFile& file, int64_t row_count) {
  const std::string generate =
      absl::StrCat("./solvemill generate -q --seed 1 ", file.generate_flags,
                   " --count ", row_count);
  if (file.edit_line == nullptr) {
    RunCommand(absl::StrCat(generate, " -o ", file.path));
    return;
  }
  // NOLINTBEGIN(bugprone-command-processor): no user input is involved.
  FILE* const generator = popen(generate.c_str(), "re");
  FILE* const converter = popen(
      absl::StrCat("./solvemill convert -q -o ", file.path).c_str(), "we");
  // NOLINTEND(bugprone-command-processor)
  if (generator == nullptr || converter == nullptr)
    throw std::runtime_error("popen failed for ./solvemill");
  std::array<char, 256> buffer;
  std::string line;
  for (int64_t index = 0;
       std::fgets(buffer.data(), buffer.size(), generator) != nullptr;
       ++index) {
    file.edit_line(index, line = buffer.data());
    std::fputs(line.c_str(), converter);
  }
  if ((pclose(generator) | pclose(converter)) != 0)
    throw std::runtime_error(absl::StrCat("cannot write ", file.path));
}

}  // namespace solvemill::bench
