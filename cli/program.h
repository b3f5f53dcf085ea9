// The program's entry point, which the benchmark also calls in process.

#pragma once

#include "cli/command.h"
#include "cli/console.h"

namespace solvemill {

// Defined in file_commands.cc.
void AddSolveCommand(Command& program, Console& console);
void AddGenerateCommand(Command& program, Console& console);
void AddStatsCommand(Command& program, Console& console);
void AddConvertCommand(Command& program, Console& console);
void AddSplitCommand(Command& program, Console& console);
void AddMergeCommand(Command& program, Console& console);

// Defined in grading_commands.cc.
void AddCheckCommand(Command& program, Console& console);
void AddShowCommand(Command& program, Console& console);
void AddStressCommand(Command& program, Console& console);
void AddValidateCommand(Command& program, Console& console);

ExitCode RunProgram(int argc, char** argv);

}  // namespace solvemill
