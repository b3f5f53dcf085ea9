// Formats summaries and scores as aligned text.

#pragma once

#include <string>
#include <vector>

#include "batch/engine/summary.h"
#include "batch/jobs/check/check.h"

namespace solvemill {

using TextTable = std::vector<std::vector<std::string>>;

// Aligns the first column left and the others right. Cells must be ASCII.
std::string FormatTable(const TextTable& rows);

// Formats the verdict counts, by group if there are groups, and then the
// accuracy by expected answer.
std::string FormatScores(const CheckReport& report,
                         const GradingOptions& options, bool has_bounds);

// Formats a line for each problem: the counts by status, and the minimum, mean
// and maximum answer. Returns "" if there are no instances.
std::string FormatCounts(const Summary& summary);

// Formats the counts, and each problem's percentiles and histogram.
std::string FormatStats(const Summary& summary);

}  // namespace solvemill
