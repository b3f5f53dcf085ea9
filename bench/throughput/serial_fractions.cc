#include "bench/throughput/serial_fractions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "batch/core/stage_clock.h"
#include "bench/throughput/comparison.h"

namespace solvemill::bench {
namespace {

using ::absl::StrCat;

// In `arguments` and `setup`, @ expands to a path prefix and # to the row
// count.
struct Job {
  std::string name;
  std::string arguments;
  int64_t row_count;
  std::string setup;  // Shell commands that create the input files.
};

constexpr std::string_view kGenerateBoards =
    "./solvemill generate -q --seed 1 --problem puzzle --count # ";

std::string MakeGenerateCommand(std::string_view flags) {
  return StrCat(kGenerateBoards, flags);
}

std::vector<Job> MakeJobs() {
  const auto make_solve_job = [](std::string_view name, std::string_view from,
                                 std::string_view to,
                                 int64_t row_count) -> Job {
    return {StrCat("`solve`, ", name),
            StrCat("solve @in.", from, " -o @out.", to), row_count,
            MakeGenerateCommand(StrCat("--ids -o @in.", from))};
  };
  const std::string check_setup = MakeGenerateCommand(
      "--ids -o @in.jsonl && ./solvemill solve -q @in.jsonl --solutions -o "
      "@answers.jsonl");
  return {
      {"`solve`, bare binpb", "solve @in.binpb -o @out.binpb", 16'000'000,
       MakeGenerateCommand("-o @in.binpb")},
      {"`solve`, bare binpb, hide and seek", "solve @in.binpb -o @out.binpb",
       16'000'000,
       "./solvemill generate -q --seed 1 --problem hide-and-seek --count # -o "
       "@in.binpb"},
      {"`solve`, bare binpb, 10x10 sharks", "solve @in.binpb -o @out.binpb",
       100'000,
       "./solvemill generate -q --seed 1 --problem sharks --grid-size 10 "
       "--sharks 2..20 --scent 1..30 --count # -o @in.binpb"},
      {"`solve`, judge text", "solve @in.txt --problem puzzle -o @out.txt",
       8'000'000, MakeGenerateCommand("-o @in.txt")},
      make_solve_job("binpb", "binpb", "binpb", 8'000'000),
      {"`solve`, delimited",
       "solve @in --from delimited -o @out --to delimited", 8'000'000,
       MakeGenerateCommand("--ids --to delimited -o @in")},
      make_solve_job("JSON Lines", "jsonl", "jsonl", 2'000'000),
      {"`solve`, a JSON array to JSON Lines", "solve @in.json -o @out.jsonl",
       2'000'000,
       StrCat("(echo [; ", kGenerateBoards,
              "--ids | sed '$!s/$/,/'; echo ]) >@in.json")},
      {"`solve`, txtpb to binpb", "solve @in.txtpb -o @out.binpb", 200'000,
       MakeGenerateCommand(
           R"(| sed 's/.*"tiles":\(\[[^]]*]\).*/instances { puzzle { tiles: \1 } }/' >@in.txtpb)")},
      make_solve_job("CSV", "csv", "csv", 2'000'000),
      make_solve_job("Parquet", "parquet", "parquet", 2'000'000),
      make_solve_job("Arrow", "arrow", "arrow", 2'000'000),
      make_solve_job("JSON Lines to zstd", "jsonl", "jsonl.zst", 2'000'000),
      make_solve_job("JSON Lines from zstd", "jsonl.zst", "jsonl", 2'000'000),
      {"`check`, JSON Lines in order",
       "check @in.jsonl @answers.jsonl -o @out.jsonl", 1'000'000, check_setup},
      {"`check`, JSON Lines shuffled",
       "check @in.jsonl @shuffled.jsonl -o @out.jsonl", 1'000'000,
       StrCat(check_setup,
              " && shuf --random-source=@in.jsonl @answers.jsonl "
              ">@shuffled.jsonl")},
      {"`check`, Parquet in order",
       "check @in.parquet @answers.parquet -o @out.jsonl", 1'000'000,
       absl::StrReplaceAll(check_setup, {{"jsonl", "parquet"}})},
      {"`convert`, CSV to Parquet", "convert @in.csv -o @out.parquet",
       2'000'000, MakeGenerateCommand("--ids -o @in.csv")},
      {"`generate`, binpb",
       "generate --problem puzzle --ids --count # -o @out.binpb", 4'000'000},
      {"`generate --unique`, 4x4",
       "generate --problem puzzle --board 4x4 --unique --count # -o @out.binpb",
       2'000'000},
      {"`stats`, binpb", "stats @results.binpb", 16'000'000,
       MakeGenerateCommand(
           "--to binpb | ./solvemill solve -q -o @results.binpb")},
      {"`stats`, Parquet", "stats @results.parquet", 4'000'000,
       MakeGenerateCommand(
           "--to binpb | ./solvemill solve -q -o @results.parquet")},
  };
}

// Creates the input files of `job`, and returns the command to measure.
Command PrepareJob(const Job& job, std::string_view prefix, int64_t row_count) {
  const auto expand_placeholders = [&](std::string_view text) {
    return absl::StrReplaceAll(text, {{"@", prefix}, {"#", StrCat(row_count)}});
  };
  std::ofstream("setup") << expand_placeholders(job.setup) << "\n";
  RunCommand("sh setup");
  const std::string command = expand_placeholders(
      StrCat("./stages ", job.arguments, " -q --threads 1"));
  const size_t output_offset = command.find(StrCat(prefix, "out"));
  if (output_offset == std::string::npos) return {command};
  return {command,
          command.substr(output_offset,
                         command.find(' ', output_offset) - output_offset)};
}

void PrintJobRow(const Job& job, int64_t row_count,
                 const Comparison& comparison) {
  // Command 1 runs on one row. Subtracting its time removes the startup cost.
  const auto get_seconds = [&](Stage stage) {
    const auto stage_index = static_cast<size_t>(stage);
    return std::max(0.0, comparison.GetMedianOutput(0, stage_index) -
                             comparison.GetMedianOutput(1, stage_index));
  };
  using enum Stage;
  const std::pair<double, std::string_view> serial[] = {
      {get_seconds(kOutsidePipeline), "start and end"},
      {get_seconds(kRead), "read"},
      {get_seconds(kNumber), "number"},
      {get_seconds(kFlush), "flush"},
      {get_seconds(kWriteBehind), "write behind"}};
  double total = get_seconds(kParallel) + get_seconds(kKernelWrite);
  for (const auto& [time, name] : serial) total += time;
  const auto [largest, name] = std::ranges::max(serial);

  // The pipeline's stages overlap, so the slowest one limits throughput.
  const double slowest =
      std::max({get_seconds(kRead), get_seconds(kNumber),
                std::max(get_seconds(kFlush), get_seconds(kWriteBehind)) +
                    get_seconds(kKernelWrite)});
  const auto predict_speedup = [&](int core_count) {
    return total / (get_seconds(kOutsidePipeline) +
                    std::max(slowest, (total - get_seconds(kOutsidePipeline)) /
                                          core_count));
  };
  absl::PrintF("| %s | %.0f ns | %.0f%%, %s | %.0f%% | %.1fx | %.1fx |\n",
               job.name, 1e9 * total / row_count, 100 * largest / total, name,
               100 * get_seconds(kKernelWrite) / total, predict_speedup(16),
               predict_speedup(64));
  std::fflush(stdout);
}

}  // namespace

void PrintSerialFractions(int divisor, int round_count,
                          std::string_view filter) {
  absl::PrintF(
      "| Job | Time per row | Largest serial stage | Kernel write | 16 cores, "
      "predicted | 64 cores, predicted |\n");
  for (const Job& job : MakeJobs()) {
    if (!absl::StrContains(job.name, filter)) continue;
    std::filesystem::create_directory("job");
    const int64_t row_count = job.row_count / divisor;
    PrintJobRow(job, row_count,
                RunComparison({PrepareJob(job, "job/all-", row_count),
                               PrepareJob(job, "job/one-", 1)},
                              round_count));
    std::filesystem::remove_all("job");
  }
}

}  // namespace solvemill::bench
