// Compares the run times of whole processes. Every failure throws.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace solvemill::bench {

struct Measurement {
  double seconds = 0;
  double peak_mib = 0;
  std::string stdout_text;
};

// Splits `command_line` at spaces and runs it without a shell, in the current
// directory.
Measurement RunCommand(const std::string& command_line);

struct Command {
  std::string command_line;
  std::string output;  // Removed before each run, outside the timed interval.
};

struct Comparison {
  // Returns the median of the per-round time ratios of two commands, which
  // cancels drift in machine speed. The time of command `overhead_index` is
  // subtracted from both.
  double GetMedianRatio(
      size_t numerator, size_t denominator,
      std::optional<size_t> overhead_index = std::nullopt) const;
  double GetMedianSeconds(size_t command_index) const;
  double GetMinSeconds(size_t command_index) const;
  double GetPeakMib(size_t command_index) const;
  // Returns the median of the number at `field_index` on the last line of the
  // command's stdout.
  double GetMedianOutput(size_t command_index, size_t field_index) const;

  std::vector<std::vector<Measurement>> rounds;  // By round, then by command.
};

// Runs `commands` in order, `round_count` times.
Comparison RunComparison(const std::vector<Command>& commands, int round_count);

}  // namespace solvemill::bench
