// Usage: stages ARGUMENT...
//
// Runs solvemill with the arguments, which must include --threads 1, then
// prints one more line with the seconds spent in each Stage.

#include <chrono>
#include <cstdio>

#include "batch/core/stage_clock.h"
#include "cli/program.h"

int main(int argc, char** argv) {
  solvemill::StageClock clock;
  const solvemill::ExitCode code = solvemill::RunProgram(argc, argv);
  std::printf("\n");
  for (const std::chrono::duration<double> time : clock.Read())
    std::printf("%f ", time.count());
  return static_cast<int>(code);
}
