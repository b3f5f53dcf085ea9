#include "bench/throughput/comparison.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <stdexcept>

#include "absl/strings/str_split.h"

namespace solvemill::bench {
namespace {

using Round = std::vector<Measurement>;

double ComputeMedian(const std::vector<Round>& rounds,
                     const std::function<double(const Round&)>& get_value) {
  std::vector<double> values;
  std::ranges::transform(rounds, std::back_inserter(values), get_value);
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Measurement RunCommand(const std::string& command_line) {
  std::vector<std::string> arguments =
      absl::StrSplit(command_line, ' ', absl::SkipEmpty());
  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(),
                         [](std::string& argument) { return argument.data(); });
  constexpr const char* kStdoutPath = "stdout";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, kStdoutPath,
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);

  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = 0;
  rusage usage{};
  const bool succeeded = posix_spawnp(&child, argv[0], &actions, nullptr,
                                      argv.data(), environ) == 0 &&
                         wait4(child, &status, 0, &usage) == child &&
                         status == 0;
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;
  posix_spawn_file_actions_destroy(&actions);
  if (!succeeded) throw std::runtime_error("command failed: " + command_line);
  std::ifstream stdout_file(kStdoutPath);
  return {elapsed.count(),
          usage.ru_maxrss / 1024.0,
          {std::istreambuf_iterator<char>(stdout_file), {}}};
}

double Comparison::GetMedianRatio(size_t numerator, size_t denominator,
                                  std::optional<size_t> overhead_index) const {
  return ComputeMedian(rounds, [&](const Round& round) {
    const double overhead = overhead_index ? round[*overhead_index].seconds : 0;
    return (round[numerator].seconds - overhead) /
           (round[denominator].seconds - overhead);
  });
}

double Comparison::GetMedianSeconds(size_t command_index) const {
  return ComputeMedian(
      rounds, [&](const Round& round) { return round[command_index].seconds; });
}

double Comparison::GetMinSeconds(size_t command_index) const {
  double min_seconds = rounds.front()[command_index].seconds;
  for (const Round& round : rounds)
    min_seconds = std::min(min_seconds, round[command_index].seconds);
  return min_seconds;
}

double Comparison::GetPeakMib(size_t command_index) const {
  double peak = 0;
  for (const Round& round : rounds)
    peak = std::max(peak, round[command_index].peak_mib);
  return peak;
}

double Comparison::GetMedianOutput(size_t command_index,
                                   size_t field_index) const {
  return ComputeMedian(rounds, [&](const Round& round) {
    const std::vector<std::string> lines = absl::StrSplit(
        round[command_index].stdout_text, '\n', absl::SkipEmpty());
    const std::vector<std::string> fields =
        absl::StrSplit(lines.at(lines.size() - 1), ' ');
    return std::stod(fields.at(field_index));
  });
}

Comparison RunComparison(const std::vector<Command>& commands,
                         int round_count) {
  Comparison comparison;
  for (int i = 0; i < round_count; ++i) {
    Round& round = comparison.rounds.emplace_back();
    for (const Command& command : commands) {
      if (!command.output.empty()) std::filesystem::remove(command.output);
      round.push_back(RunCommand(command.command_line));
    }
  }
  return comparison;
}

}  // namespace solvemill::bench
