// Usage: tools/bazel run //bench [-- [--quick] [--against=PROGRAM] SECTION...]
//
// Measures whole processes, file to file on a RAM disk, and checks that
// solvemill and each baseline give the same results. --quick runs 1% of the
// work once, as a smoke test. --against names another build of solvemill, such
// as an earlier release, for the sections `against` and `fifteen`. --only=TEXT
// restricts `serial` and `against` to the rows whose names contain TEXT.

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "bench/throughput/comparison.h"
#include "bench/throughput/serial_fractions.h"
#include "bench/throughput/typical_files.h"

namespace solvemill::bench {
namespace {

using ::absl::StrCat;
using ::absl::StrFormat;

struct Workload {
  std::string_view name;
  std::string_view flags;
  int64_t row_count;  // Takes solvemill about 0.5 s.
};

constexpr Workload kPuzzle{"puzzle", "--problem puzzle", 20'000'000};
constexpr Workload kHideAndSeek{"hide-and-seek", "--problem hide-and-seek",
                                20'000'000};
constexpr Workload kSharksSmall{
    "sharks-small",
    "--problem sharks --grid-size 5 --sharks 2..8 --scent 1..12", 800'000};
constexpr Workload kSharksMedium{
    "sharks-medium",
    "--problem sharks --grid-size 10 --sharks 2..20 --scent 1..30", 200'000};
constexpr Workload kSharksFull{
    "sharks-full",
    "--problem sharks --grid-size 20 --sharks 2..200 --scent 1..1000", 30'000};
constexpr Workload kMixed{"mixed", "--problem mixed", 10'000'000};
constexpr Workload kWorkloads[] = {kPuzzle,       kHideAndSeek, kSharksSmall,
                                   kSharksMedium, kSharksFull,  kMixed};

void PrintRow(std::string_view workload, std::string_view metric,
              std::string_view value, std::string_view detail = "") {
  absl::PrintF("%-16s %-36s %16s  %s\n", workload, metric, value, detail);
  std::fflush(stdout);
}

std::string FormatRatio(double ratio) {
  return StrFormat("%.*fx", ratio < 100 ? 2 : 0, ratio);
}

// Formats the median ratio, then the ratio of the minimum times, which are the
// least affected by other load on the machine.
std::string FormatRatio(const Comparison& comparison, size_t numerator,
                        size_t denominator) {
  return StrFormat(
      "%s (%s)", FormatRatio(comparison.GetMedianRatio(numerator, denominator)),
      FormatRatio(comparison.GetMinSeconds(numerator) /
                  comparison.GetMinSeconds(denominator)));
}

std::string FormatTimePerInstance(double seconds, int64_t row_count) {
  return StrFormat("%.1f ns", 1e9 * seconds / row_count);
}

Command MakeSolveCommand(std::string_view input, int thread_count,
                         const std::string& output = "ours.binpb") {
  return {StrCat("./solvemill solve -q ", input, " --threads ", thread_count,
                 " -o ", output),
          output};
}

Command MakeBaselineCommand(std::string_view mode, std::string_view input,
                            const std::string& output = "theirs.binpb") {
  return {StrCat("./baseline ", mode, " ", input, " ", output), output};
}

Command MakeSolveCommand(const TypicalFile& file, int thread_count) {
  return MakeSolveCommand(StrCat(file.path, " ", file.solve_flags),
                          thread_count, std::string(file.output));
}

void CheckOutputsEqual(std::string_view extension = ".binpb") {
  RunCommand(StrCat("cmp ours", extension, " theirs", extension));
}

class Benchmark {
 public:
  Benchmark(bool quick, std::string other_build, std::string filter)
      : divisor_(quick ? 100 : 1),
        round_count_(quick ? 1 : 15),
        other_build_(std::move(other_build)),
        filter_(std::move(filter)) {}

  // Startup time is subtracted from both sides, because it would bias the
  // ratios toward 1.
  void MeasureFiles() {
    const TypicalFile& bare = GetTypicalFiles().front();
    const int64_t bare_count = WriteScaledFile(bare);
    GenerateInput(kPuzzle, 1, "one.binpb");
    RunCommand("./solvemill tables build 3x4 -q");
    for (const TypicalFile& file : GetTypicalFiles().subspan(1)) {
      const int64_t row_count = WriteScaledFile(file);
      const Comparison comparison =
          RunComparison({MakeSolveCommand(file, 1),
                         MakeSolveCommand(bare.path, 1, "theirs.binpb"),
                         MakeSolveCommand("one.binpb", 1, "one-result.binpb")},
                        round_count_);
      const double ratio =
          comparison.GetMedianRatio(0, 1, /*overhead_index=*/2) * bare_count /
          row_count;
      PrintRow(file.name, "time per record over bare boards",
               FormatRatio(ratio),
               StrCat(FormatTimePerInstance(comparison.GetMedianSeconds(0) -
                                                comparison.GetMedianSeconds(2),
                                            row_count),
                      " against ",
                      FormatTimePerInstance(comparison.GetMedianSeconds(1) -
                                                comparison.GetMedianSeconds(2),
                                            bare_count)));
      RemoveFiles(file);
    }
  }

  void MeasureAgainst() {
    if (other_build_.empty()) return;
    const auto compare_builds = [&](std::string_view name, const Command& ours,
                                    int64_t row_count) {
      if (!absl::StrContains(name, filter_)) return;
      const Command other = MakeOtherBuildCommand(ours);
      const std::string& theirs = other.output;
      const Comparison comparison =
          RunComparison({ours, other}, (round_count_ + 1) / 2 | 1);
      // Two builds may return different optimal solutions.
      if (name != "--solutions")
        RunCommand(StrCat("cmp ", ours.output, " ", theirs));
      std::filesystem::remove(theirs);
      PrintSpeedup({name}, "speed over the other build", comparison, row_count);
    };
    for (const Workload& workload :
         {kHideAndSeek, kSharksSmall, kSharksMedium, kSharksFull})
      compare_builds(workload.name, MakeSolveCommand("in.binpb", 1),
                     GenerateInput(workload, workload.row_count / 2));
    for (const TypicalFile& file : GetTypicalFiles()) {
      compare_builds(file.name, MakeSolveCommand(file, 1),
                     WriteScaledFile(file));
      RemoveFiles(file);
    }
  }

  // The measured time includes loading the tables.
  void MeasureFifteen() {
    if (other_build_.empty()) return;
    for (const auto& [row_count, flags] :
         {std::pair(200, ""), std::pair(1000, " --large-tables")}) {
      const std::string_view name = *flags == 0 ? "4x4" : "4x4-large";
      for (const std::string& program :
           {std::string("./solvemill"), other_build_})
        RunCommand(StrCat(program, " tables build -q ", name));
      const int64_t generated_count =
          GenerateInput({name, "--problem puzzle --board 4x4"}, row_count);
      const Command ours = MakeSolveCommand(StrCat("in.binpb", flags), 1);
      const Comparison comparison = RunComparison(
          {ours, MakeOtherBuildCommand(ours)}, (round_count_ + 1) / 3 | 1);
      CheckOutputsEqual();
      PrintSpeedup({name}, "speed over the other build", comparison,
                   generated_count);
    }
  }

  // --quick uses lightly scrambled boards, which need no table.
  void MeasureAlong() {
    const std::string flags = StrCat("--problem puzzle --board 4x4",
                                     divisor_ > 1 ? " --scramble 16" : "");
    const int64_t searched_count = GenerateInput({"", flags}, 5000);
    const std::string generate = StrCat("./solvemill generate -q ", flags);
    // This also builds the table, before timing starts.
    RunCommand(
        StrCat(generate, " --seed 2 --count 100 --labels -o test.parquet"));
    const std::string along =
        StrCat(generate, " --unique --along --exclude test.parquet --count ");
    const int64_t row_count = 200'000 / divisor_;
    const Comparison comparison = RunComparison(
        {{StrCat(along, row_count, " --labels --threads 2 -o ours.parquet"),
          "ours.parquet"},
         MakeSolveCommand("in.binpb --solutions", 2)},
        (round_count_ + 1) / 5 | 1);
    // Verify only the first 1% of the labels, since `solve` searches each
    // board.
    RunCommand(StrCat(along, row_count / 100, " --labels -o ours.jsonl"));
    RunCommand(StrCat(along, row_count / 100, " -o in.binpb"));
    RunCommand(MakeSolveCommand("in.binpb --keep all", 2, "theirs.jsonl")
                   .command_line);
    CheckOutputsEqual(".jsonl");
    PrintRow("4x4 --along", "time over solve --solutions",
             FormatRatio(comparison, 0, 1),
             StrFormat("%d boards in %.2f s, against %d in %.2f s", row_count,
                       comparison.GetMedianSeconds(0), searched_count,
                       comparison.GetMedianSeconds(1)));
  }

  // Uses 3x3 boards with ids.
  void MeasureCheck() {
    const int64_t row_count =
        GenerateInput({"", "--problem puzzle --ids"}, 1'000'000, "in.jsonl");
    RunCommand("./solvemill solve -q in.jsonl --solutions -o answers.jsonl");
    for (const int thread_count : {1, 2}) {
      const Comparison comparison = RunComparison(
          {{StrCat("./solvemill check -q in.jsonl answers.jsonl -o "
                   "ours.jsonl --threads ",
                   thread_count),
            "ours.jsonl"},
           MakeSolveCommand("in.jsonl --solutions", thread_count,
                            "theirs.jsonl")},
          round_count_);
      PrintRow(StrCat("check, threads ", thread_count),
               "time over solve --solutions", FormatRatio(comparison, 0, 1),
               StrCat(FormatTimePerInstance(comparison.GetMedianSeconds(0),
                                            row_count),
                      " against ",
                      FormatTimePerInstance(comparison.GetMedianSeconds(1),
                                            row_count)));
    }
  }

  void MeasureCompression() {
    GenerateInput(kMixed, kMixed.row_count / 4);
    for (const std::string_view extension :
         {".binpb.zst", ".binpb.gz", ".jsonl.zst", ".jsonl.gz"}) {
      const Comparison comparison = RunComparison(
          {MakeSolveCommand("in.binpb", 2, StrCat("ours", extension)),
           MakeSolveCommand("in.binpb", 1, StrCat("theirs", extension))},
          (round_count_ + 1) / 2 | 1);
      PrintThreadSpeedup(StrCat("to ", extension), comparison, extension);
    }
  }

  void MeasureProtobuf() {
    for (const Workload& workload : {kPuzzle, kHideAndSeek}) {
      const int64_t row_count = GenerateInput(workload, workload.row_count / 2);
      const Comparison comparison =
          RunComparison({MakeSolveCommand("in.binpb", 1),
                         MakeBaselineCommand("arena", "in.binpb"),
                         {"cp in.binpb copy", "copy"}},
                        round_count_);
      CheckOutputsEqual();
      PrintSpeedup(workload, "speed over generated classes", comparison,
                   row_count);
      PrintRow(workload.name, "time over cp", FormatRatio(comparison, 0, 2),
               StrCat("cp: ", FormatTimePerInstance(
                                  comparison.GetMedianSeconds(2), row_count)));
    }
  }

  void MeasureSharks() {
    double ratio_product = 1;
    for (const Workload& workload :
         {kSharksSmall, kSharksMedium, kSharksFull}) {
      const int64_t row_count = GenerateInput(workload, workload.row_count / 8);
      const Comparison comparison =
          RunComparison({MakeSolveCommand("in.binpb", 1),
                         MakeBaselineCommand("textbook", "in.binpb")},
                        (round_count_ + 1) / 2 | 1);
      CheckOutputsEqual();
      PrintSpeedup(workload, "speed over the textbook sweep", comparison,
                   row_count);
      ratio_product *= comparison.GetMedianRatio(1, 0);
    }
    PrintRow("sharks", "geometric mean", FormatRatio(std::cbrt(ratio_product)));
  }

  void MeasureJson() {
    const int64_t row_count = GenerateInput(kMixed, 400'000, "in.jsonl");
    const Comparison comparison =
        RunComparison({MakeSolveCommand("in.jsonl", 1, "ours.jsonl"),
                       MakeBaselineCommand("json", "in.jsonl", "theirs.jsonl")},
                      round_count_);
    RunCommand("./solvemill convert -q ours.jsonl -o ours.binpb");
    RunCommand("./solvemill convert -q theirs.jsonl -o theirs.binpb");
    CheckOutputsEqual();
    PrintSpeedup(kMixed, "JSON Lines, speed over libprotobuf", comparison,
                 row_count);
  }

  void MeasureThreads() {
    for (const Workload& workload : kWorkloads) {
      GenerateInput(workload, workload.row_count);
      PrintThreadSpeedup(
          workload.name,
          RunComparison(MakeThreadScalingCommands(), round_count_));
    }
  }

  void MeasureSkew() {
    GenerateInput(kPuzzle, 1'000'000, "fast.binpb");
    GenerateInput(kSharksFull, 1000, "slow.binpb");
    RunCommand("./solvemill convert -q slow.binpb fast.binpb -o in.binpb");
    MeasureShortRun("slow rows first");
    RunCommand("./solvemill convert -q fast.binpb slow.binpb -o in.binpb");
    MeasureShortRun("slow rows last");
  }

  void MeasureSerial() {
    PrintSerialFractions(divisor_, (round_count_ + 1) / 5 | 1, filter_);
  }

  void MeasureResumePoints() {
    GenerateInput(kPuzzle, kPuzzle.row_count);
    const Comparison comparison =
        RunComparison({MakeSolveCommand("in.binpb", 1),
                       MakeBaselineCommand("unlogged", "in.binpb")},
                      round_count_);
    CheckOutputsEqual();
    PrintRow(kPuzzle.name, "time with resume points over without",
             FormatRatio(comparison, 0, 1));
  }

  // With a first row of 5 s, the other rows take about 5 s or 10 s in total.
  void MeasureScheduler() {
    for (const auto& [row_count, first_row_ms] :
         {std::pair(300'000, 1), std::pair(300'000, 5000),
          std::pair(600'000, 5000)}) {
      const Comparison comparison =
          RunComparison({{StrCat("./sleep_workload 64 ", row_count / divisor_,
                                 " ", std::max(1, first_row_ms / divisor_))}},
                        (round_count_ + 1) / 5 | 1);
      PrintRow(
          "64 threads",
          StrCat(row_count / divisor_, " rows, the first ",
                 std::max(1, first_row_ms / divisor_), " ms"),
          StrFormat("%.1f%% of ideal", 100 * comparison.GetMedianOutput(0, 0)),
          StrFormat("a row sleeps %.2f ms",
                    1e3 * comparison.GetMedianOutput(0, 1)));
    }
  }

  void MeasureScale() {
    const int64_t row_count =
        10 * GenerateInput(kMixed, kMixed.row_count, "small.binpb");
    GenerateInput(kMixed, 10 * kMixed.row_count);
    const Comparison comparison =
        RunComparison({MakeSolveCommand("small.binpb", 2),
                       MakeSolveCommand("in.binpb", 2, "large.binpb")},
                      (round_count_ + 1) / 2 | 1);
    PrintRow(
        kMixed.name, "time for ten times the input",
        FormatRatio(comparison, 1, 0),
        StrFormat("%.1f MiB, then %.1f MiB; %d instances at %.1f M/s",
                  comparison.GetPeakMib(0), comparison.GetPeakMib(1), row_count,
                  row_count / comparison.GetMedianSeconds(1) / 1e6));
    std::filesystem::remove("large.binpb");
  }

  void MeasureStartup() {
    GenerateInput(kPuzzle, 1);
    const Comparison comparison = RunComparison(
        {{"./solvemill solve -q in.binpb -o ours.binpb", "ours.binpb"},
         {"./empty"}},
        15 * round_count_);
    PrintRow("one puzzle", "time over an empty program",
             FormatRatio(comparison, 0, 1),
             StrFormat("%.1f ms against %.1f ms",
                       1e3 * comparison.GetMedianSeconds(0),
                       1e3 * comparison.GetMedianSeconds(1)));
  }

  // The textbook search is slow, so it solves only the first `search_count`
  // instances.
  void MeasureSearches() {
    for (const auto& [workload, search_count] :
         {std::pair(kPuzzle, 40), std::pair(kHideAndSeek, 2000)}) {
      const int64_t row_count = GenerateInput(workload, workload.row_count / 2);
      const int64_t searched_count =
          GenerateInput(workload, search_count, "few.binpb");
      const Comparison comparison =
          RunComparison({MakeSolveCommand("in.binpb", 1),
                         MakeBaselineCommand("textbook", "few.binpb")},
                        (round_count_ + 1) / 2 | 1);
      RunCommand(MakeSolveCommand("few.binpb", 1).command_line);
      CheckOutputsEqual();
      PrintRow(workload.name, "speed per instance over search",
               FormatRatio(comparison.GetMedianRatio(1, 0) * row_count /
                           searched_count),
               StrCat(FormatTimePerInstance(comparison.GetMedianSeconds(0),
                                            row_count),
                      " against ",
                      FormatTimePerInstance(comparison.GetMedianSeconds(1),
                                            searched_count)));
    }
  }

 private:
  Command MakeOtherBuildCommand(const Command& ours) const {
    const std::string theirs =
        absl::StrReplaceAll(ours.output, {{"ours", "theirs"}});
    return {
        absl::StrReplaceAll(ours.command_line, {{"./solvemill", other_build_},
                                                {ours.output, theirs}}),
        theirs};
  }

  // Writes `row_count` / `divisor_` rows, at least one, and returns that
  // number.
  int64_t GenerateInput(const Workload& workload, int64_t row_count,
                        std::string_view path = "in.binpb") const {
    row_count = std::max<int64_t>(1, row_count / divisor_);
    RunCommand(StrCat("./solvemill generate -q --seed 1 ", workload.flags,
                      " --count ", row_count, " -o ", path));
    return row_count;
  }

  int64_t WriteScaledFile(const TypicalFile& file) const {
    WriteTypicalFile(file, file.row_count / divisor_);
    return file.row_count / divisor_;
  }

  // Keeps the file of bare boards, which is the baseline for the others.
  static void RemoveFiles(const TypicalFile& file) {
    std::filesystem::remove(file.output);
    if (file.path != GetTypicalFiles().front().path)
      std::filesystem::remove(file.path);
  }

  static void PrintSpeedup(const Workload& workload, std::string_view metric,
                           const Comparison& comparison, int64_t row_count) {
    PrintRow(
        workload.name, metric, FormatRatio(comparison, 1, 0),
        StrFormat(
            "%s against %s; %.1f MiB against %.1f MiB",
            FormatTimePerInstance(comparison.GetMedianSeconds(0), row_count),
            FormatTimePerInstance(comparison.GetMedianSeconds(1), row_count),
            comparison.GetPeakMib(0), comparison.GetPeakMib(1)));
  }

  static std::vector<Command> MakeThreadScalingCommands() {
    return {MakeSolveCommand("in.binpb", 2),
            MakeSolveCommand("in.binpb", 1, "theirs.binpb")};
  }

  // Also prints the speedup without startup, which is serial and a large
  // fraction of a short run.
  void MeasureShortRun(std::string_view name) const {
    GenerateInput(kPuzzle, 1, "one.binpb");
    std::vector<Command> commands = MakeThreadScalingCommands();
    commands.push_back(MakeSolveCommand("one.binpb", 1, "one-result.binpb"));
    const Comparison comparison = RunComparison(commands, 5 * round_count_);
    PrintThreadSpeedup(name, comparison);
    const double startup = comparison.GetMedianSeconds(2);
    PrintRow(name, "speedup excluding startup",
             FormatRatio((comparison.GetMedianSeconds(1) - startup) /
                         (comparison.GetMedianSeconds(0) - startup)),
             StrFormat("a run of one puzzle takes %.3f s", startup));
  }

  static void PrintThreadSpeedup(std::string_view name,
                                 const Comparison& comparison,
                                 std::string_view extension = ".binpb") {
    CheckOutputsEqual(extension);
    PrintRow(
        name, "speed of 2 threads over 1", FormatRatio(comparison, 1, 0),
        StrFormat("%.3f s against %.3f s; %.1f MiB",
                  comparison.GetMedianSeconds(0),
                  comparison.GetMedianSeconds(1), comparison.GetPeakMib(0)));
  }

  int divisor_;
  int round_count_;
  std::string other_build_;
  std::string filter_;
};

constexpr std::pair<std::string_view, void (Benchmark::*)()> kSections[] = {
    {"files", &Benchmark::MeasureFiles},
    {"against", &Benchmark::MeasureAgainst},
    {"fifteen", &Benchmark::MeasureFifteen},
    {"along", &Benchmark::MeasureAlong},
    {"check", &Benchmark::MeasureCheck},
    {"compression", &Benchmark::MeasureCompression},
    {"protobuf", &Benchmark::MeasureProtobuf},
    {"sharks", &Benchmark::MeasureSharks},
    {"json", &Benchmark::MeasureJson},
    {"threads", &Benchmark::MeasureThreads},
    {"skew", &Benchmark::MeasureSkew},
    {"serial", &Benchmark::MeasureSerial},
    {"scheduler", &Benchmark::MeasureScheduler},
    {"resume", &Benchmark::MeasureResumePoints},
    {"scale", &Benchmark::MeasureScale},
    {"start-up", &Benchmark::MeasureStartup},
    {"searches", &Benchmark::MeasureSearches},
};

// Requires the current directory to be the runfiles tree, as under `bazel run`.
void Run(std::set<std::string, std::less<>> arguments,
         const std::filesystem::path& directory) {
  for (const std::filesystem::path program :
       {"solvemill", "bench/throughput/baseline", "bench/throughput/empty",
        "bench/throughput/sleep_workload", "bench/throughput/stages"}) {
    create_symlink(canonical(program), directory / program.filename());
  }
  current_path(directory);
  setenv("SOLVEMILL_TABLES", "tables", /*replace=*/1);
  RunCommand("./solvemill tables build 3x3 -q");

  const auto extract_flag = [&](std::string_view prefix) {
    const auto flag = arguments.lower_bound(prefix);
    return flag != arguments.end() && flag->starts_with(prefix)
               ? arguments.extract(flag).value().substr(prefix.size())
               : "";
  };
  Benchmark benchmark(/*quick=*/arguments.erase("--quick") > 0,
                      extract_flag("--against="), extract_flag("--only="));
  const bool run_all = arguments.empty();
  PrintRow("workload", "measure", "median (fastest)");
  for (const auto& [name, section] : kSections) {
    if (arguments.erase(std::string(name)) > 0 || run_all)
      std::invoke(section, benchmark);
  }
  if (!arguments.empty())
    throw std::runtime_error("unknown section  " + *arguments.begin());
}

}  // namespace
}  // namespace solvemill::bench

int main(int argc, char** argv) {
  char directory[] = "/dev/shm/solvemill-bench-XXXXXX";
  int exit_code = 0;
  try {
    if (mkdtemp(directory) == nullptr)
      throw std::runtime_error("cannot create a directory in /dev/shm");
    solvemill::bench::Run({argv + 1, argv + argc}, directory);
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "bench: %s\n", error.what());
    exit_code = 1;
  }
  std::filesystem::remove_all(directory);
  return exit_code;
}
