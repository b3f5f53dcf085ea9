#include "cli/flags.h"

#include <functional>

#include "batch/pipeline/threads.h"

namespace solvemill {

void AttachConsole(Console& console, ReadOptions& input) {
  input.warn = std::bind_front(&Console::LogWarning, &console);
}

void AttachConsole(Console& console, TableStoreOptions& tables) {
  tables.notice = std::bind_front(&Console::LogNotice, &console);
  tables.progress = std::bind_front(&Console::ShowBuildProgress, &console);
}

void AttachConsole(Console& console, EngineOptions& engine) {
  AttachConsole(console, engine.tables);
  engine.solve.on_search = [&console, &extras = engine.solve.extras](
                               const SearchReport& search) {
    console.ShowSearchProgress(search, /*may_suggest_bounds=*/!extras.bounds);
  };
  engine.solve.warn = std::bind_front(&Console::LogWarning, &console);
}

void AddFromFlag(Command& command, ReadOptions& input, Console& console) {
  command.Add(MakeFromOption(input));
  AttachConsole(console, input);
}

void AddInputFlags(Command& command, ReadOptions& input, Console& console) {
  command.Add(DeclareOptions(input));
  AttachConsole(console, input);
}

void AddOutputFlags(Command& command, OutputOptions& output) {
  command.Add(
      MakePathOption({"output", "OUT",
                      "Where to write (default -, standard output); .zst "
                      "or .gz compresses"},
                     output.path),
      'o');
  command.Add(MakeToOption(output));
}

void AddEngineFlags(Command& command, EngineOptions& engine, Console& console) {
  command.Add(DeclareOptions(engine));
  AttachConsole(console, engine);
}

void AddQuietFlag(Command& command, Console& console) {
  command.Add(MakeFlagOption("quiet",
                             "Print only warnings and errors on standard error",
                             console.quiet()),
              'q');
}

void AddRunFlags(Command& command, RunOptions& run, Console& console) {
  command.Add(MakeThreadsOption(run.thread_count));
  using Style = Console::ProgressStyle;
  command.Add(MakeChoiceOption<Style>(
      {"progress", "HOW",
       "A line on a terminal (the default), a JSON line each second, or none"},
      {{"auto", Style::kAuto}, {"json", Style::kJson}, {"none", Style::kNone}},
      console.progress_style()));
  command.Add(
      MakePathOption({"report", "FILE.json",
                      "Write there how the run ended, even if it fails"},
                     console.report().path));
  AddQuietFlag(command, console);
  run.on_progress = std::bind_front(&Console::ShowProgress, &console);
}

}  // namespace solvemill
