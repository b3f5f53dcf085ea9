// The flags that mean the same on every command that has them.

#pragma once

#include "batch/engine/engine.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/pipeline/pipeline.h"
#include "cli/command.h"
#include "cli/console.h"

namespace solvemill {

// Each sends warnings, notices and progress to `console`.
void AttachConsole(Console& console, ReadOptions& input);
void AttachConsole(Console& console, TableStoreOptions& tables);
void AttachConsole(Console& console, EngineOptions& engine);

// --from.
void AddFromFlag(Command& command, ReadOptions& input, Console& console);

// --from, and the flags that say how to read instances, such as --problem.
void AddInputFlags(Command& command, ReadOptions& input, Console& console);

// -o and --to.
void AddOutputFlags(Command& command, OutputOptions& output);

void AddEngineFlags(Command& command, EngineOptions& engine, Console& console);

void AddQuietFlag(Command& command, Console& console);

// --threads, --progress, --report and --quiet.
void AddRunFlags(Command& command, RunOptions& run, Console& console);

}  // namespace solvemill
