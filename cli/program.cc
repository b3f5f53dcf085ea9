#include "cli/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/io/interrupt.h"
#include "batch/pipeline/threads.h"
#include "batch/tables/table_format.h"
#include "batch/tables/table_store.h"
#include "cli/flags.h"
#include "cli/text_tables.h"

namespace solvemill {
namespace {

struct TablesFlags {
  TableStoreOptions tables;
  RunOptions run;
  std::vector<std::string> names;
  bool all_goals = false;
};

using TablesAction = absl::StatusOr<ExitCode> (*)(const TablesFlags&, Console&);

absl::StatusOr<std::vector<puzzle::TableId>> GetRequestedTables(
    const TablesFlags& flags) {
  std::vector<puzzle::TableId> ids;
  for (const std::string& name : flags.names) {
    const auto matches = FindTablesByName(name, flags.all_goals);
    if (!matches.ok()) return MakeUsageError(matches.status().message());
    ids.append_range(*matches);
  }
  return ids;
}

absl::StatusOr<ExitCode> RunTablesBuild(const TablesFlags& flags,
                                        Console& console) {
  ASSIGN_OR_RETURN(const std::vector<puzzle::TableId> ids,
                   GetRequestedTables(flags));
  const TableDirectory directory(flags.tables);
  for (const puzzle::TableId id : ids) {
    RETURN_IF_ERROR(directory.Build(id));
    console.LogNotice(absl::StrCat(directory.GetPath(id), " is ready"));
  }
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunTablesList(const TablesFlags& flags,
                                       Console& console) {
  const TableDirectory directory(flags.tables);
  TextTable rows = {{"table", "bytes", "state"}};
  for (const puzzle::TableId id : puzzle::GetAllTables()) {
    // The hundred pattern databases for other goals are listed only if present.
    const bool is_always_listed =
        puzzle::HasDistanceTable(id.goal.shape) ||
        id.goal == puzzle::GetDefaultTable(id.goal.shape).goal;
    if (!is_always_listed && !directory.Has(id)) continue;
    rows.push_back(
        {GetTableLabel(id), FormatCount(GetTableFileBytes(id)),
         directory.Has(id) || directory.HasLegacy(id) ? "present" : "missing"});
  }
  console.LogNotice(absl::StrCat("directory: ", directory.path()));
  RETURN_IF_ERROR(PrintData(FormatTable(rows)));
  return ExitCode::kSuccess;
}

absl::StatusOr<ExitCode> RunTablesVerify(const TablesFlags& flags,
                                         Console& console) {
  const TableDirectory directory(flags.tables);
  ExitCode code = ExitCode::kSuccess;
  std::string lines;
  for (const puzzle::TableId id : puzzle::GetAllTables()) {
    if (!directory.Has(id) && !directory.HasLegacy(id)) continue;
    absl::Status status;
    if (directory.Has(id)) status = directory.Open(id).status();
    if (directory.HasLegacy(id))
      status.Update(directory.Open(*TableFile::GetLegacy(id)).status());
    absl::StrAppend(&lines, GetTableLabel(id),
                    status.ok() ? " ok\n" : " bad\n");
    if (status.ok()) continue;
    console.LogError(status.message());
    code = ExitCode::kFailed;
  }
  if (lines.empty()) console.LogNotice("no tables in " + directory.path());
  RETURN_IF_ERROR(PrintData(lines));
  return code;
}

absl::StatusOr<ExitCode> RunTablesDepths(const TablesFlags& flags,
                                         Console& console) {
  ASSIGN_OR_RETURN(const std::vector<puzzle::TableId> ids,
                   GetRequestedTables(flags));
  std::string lines;
  for (const puzzle::TableId id : ids) {
    if (!puzzle::HasDistanceTable(id.goal.shape))
      return MakeUsageError(GetTableName(id) +
                            " holds estimates, not distances");
    TableStore store(flags.tables);  // One table in memory at a time.
    ASSIGN_OR_RETURN(const puzzle::DistanceTable* table,
                     store.GetDistanceTable(id.goal));
    absl::StrAppend(&lines, GetTableLabel(id), "\t",
                    absl::StrJoin(table->CountByDistance(), ","), "\n");
  }
  console.EndProgress();
  RETURN_IF_ERROR(PrintData(lines));
  return ExitCode::kSuccess;
}

void AddTableArguments(Command& command, TablesFlags& flags) {
  command.AddArguments(
      "NAME", "Rows x columns, such as 3x3 or 4x4, or 4x4-large", flags.names);
  command.MarkLastRequired();
  command.Add(MakeFlagOption(
      "all-goals", "For every position of the goal's blank", flags.all_goals));
}

void AddTablesCommand(Command& program, Console& console) {
  Command& tables = program.AddSubcommand(
      "tables", "Manage the sliding puzzle's precomputed tables",
      "solvemill tables build 3x4 4x4-large");
  const auto flags = std::make_shared<TablesFlags>();
  const auto add_subcommand =
      [&](const std::string& name, const char* description,
          const char* arguments, TablesAction action) -> Command& {
    Command& command = tables.AddSubcommand(
        name, description, absl::StrCat("solvemill tables ", name, arguments));
    command.Add(MakeTableDirectoryOption(flags->tables));
    AttachConsole(console, flags->tables);
    AddRunFlags(command, flags->run, console);
    command.SetAction([flags, &console, action]() -> absl::StatusOr<ExitCode> {
      RETURN_IF_ERROR(console.BindPaths({}));
      return CallWithThreads(flags->run.thread_count,
                             [&] { return action(*flags, console); });
    });
    return command;
  };
  AddTableArguments(
      add_subcommand("build",
                     "Build the named tables that are missing or damaged",
                     " 3x3 --all-goals", RunTablesBuild),
      *flags);
  add_subcommand("list", "Show each table's size, and whether it is present",
                 "", RunTablesList);
  add_subcommand("verify", "Check every table that is present", "",
                 RunTablesVerify);
  AddTableArguments(
      add_subcommand("depths",
                     "Count the boards at each distance from the goal", " 3x3",
                     RunTablesDepths),
      *flags);
}

// `bazel run` starts a program in its runfiles, not in the user's directory.
void RestoreWorkingDirectory() {
  const char* const directory = std::getenv("BUILD_WORKING_DIRECTORY");
  std::error_code error;
  if (directory != nullptr &&
      std::filesystem::current_path(error).parent_path().extension() ==
          ".runfiles") {
    std::filesystem::current_path(directory, error);
  }
}

// Otherwise an output file could get descriptor 2, and receive the messages.
void ReserveStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The access mode is reversed, so that using the descriptor still fails.
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

}  // namespace

ExitCode RunProgram(int argc, char** argv) {
  ReserveStandardDescriptors();
  ExitOnInterrupt();
  ExitOnBusError("solvemill: ", std::to_underlying(ExitCode::kFailed));
  RestoreWorkingDirectory();
  // libprotobuf logs what we report ourselves, once for each bad record.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);

  Console console;
  Command program(
      "solvemill",
      "Exact answers in bulk: sliding puzzles, hide and seek, and sharks.",
      "solvemill solve examples/mixed.jsonl -o results.binpb");
  AddSolveCommand(program, console);
  AddGenerateCommand(program, console);
  AddStatsCommand(program, console);
  AddTablesCommand(program, console);
  AddConvertCommand(program, console);
  AddCheckCommand(program, console);
  AddShowCommand(program, console);
  AddStressCommand(program, console);
  AddValidateCommand(program, console);
  AddSplitCommand(program, console);
  AddMergeCommand(program, console);

  const absl::StatusOr<ExitCode> result =
      RunCommandLine(std::move(program), argc, argv);
  if (!result.ok()) console.LogError(result.status().message());
  const ExitCode code =
      result.value_or(IsUsageError(result.status()) ? ExitCode::kUsageError
                                                    : ExitCode::kFailed);
  const absl::Status report_status = CatchExceptions([&] {
    return console.report().Write(std::to_underlying(code), result.status(),
                                  console.GetElapsedSeconds());
  });
  if (report_status.ok() || report_status == result.status()) return code;
  console.LogError(report_status.message());
  return result.ok() ? ExitCode::kFailed : code;
}

}  // namespace solvemill
