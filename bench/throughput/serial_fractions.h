// Measures, for every format and job, the single-threaded time per row and its
// serial fraction, and predicts the speedup on many cores.

#pragma once

#include <string_view>

namespace solvemill::bench {

// Prints the table in docs/performance.md, for the jobs whose names contain
// `filter`. Row counts are divided by `divisor`.
void PrintSerialFractions(int divisor, int round_count,
                          std::string_view filter);

}  // namespace solvemill::bench
