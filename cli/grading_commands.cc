// The `check`, `show`, `stress` and `validate` subcommands.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/formats/input_files.h"
#include "batch/formats/registry.h"
#include "batch/io/file.h"
#include "batch/jobs/cases.h"
#include "batch/jobs/check/check.h"
#include "batch/jobs/show/show.h"
#include "batch/jobs/stress/stress.h"
#include "batch/problems/binding/sampler.h"
#include "batch/problems/registry.h"
#include "cli/flags.h"
#include "cli/program.h"
#include "cli/text_tables.h"

namespace solvemill {
namespace {

void LogFailureDetails(const Failure& failure, const StressJob& job,
                       Console& console) {
  constexpr ptrdiff_t kContextLines = 5;
  console.LogNotice(failure.description);
  const Problem& problem = GetProblem(job.problem);
  if (problem.trace != nullptr) {
    const std::filesystem::path directory =
        job.output_directory.value_or("DIR");
    console.LogNotice(
        absl::StrCat("to compare each second",
                     job.output_directory ? "" : ", save it with -o DIR/, then",
                     ": solvemill show --trace --problem ", problem.schema.name,
                     " ", (directory / "1.in").string()));
  } else if (!failure.test_case.solution.empty()) {
    console.LogNotice(
        absl::StrCat("one best way: ", failure.test_case.solution));
  }
  std::vector<std::string_view> lines =
      absl::StrSplit(failure.error_output, '\n', absl::SkipWhitespace());
  if (std::ssize(lines) > 2 * kContextLines + 1)
    lines.insert(
        lines.erase(lines.begin() + kContextLines, lines.end() - kContextLines),
        "...");
  for (const std::string_view line : lines)
    console.LogNotice(absl::StrCat(
        "its standard error: ", absl::StrReplaceAll(line, {{"\t", "    "}})));
}

struct ValidateJob {
  ProblemId problem = kNoProblem;
  std::vector<std::string> paths = {std::string(kStandardStream)};
};

absl::StatusOr<ExitCode> RunValidate(const ValidateJob& job, Console& console) {
  ExitCode code = ExitCode::kSuccess;
  for (const std::string& argument : job.paths) {
    ASSIGN_OR_RETURN(const std::vector<std::string> paths,
                     IsDirectory(argument) ? ListCaseFiles(argument)
                                           : std::vector{argument});
    for (const std::string& path : paths) {
      absl::Status status = ValidateJudgeInput(GetProblem(job.problem), path);
      if (status.ok()) continue;
      if (IsUsageError(status)) return status;
      console.LogError(status.message());
      if (code != ExitCode::kFailed)
        code = IsInputError(status) ? ExitCode::kPartialFailure
                                    : ExitCode::kFailed;
    }
  }
  return code;
}

}  // namespace

void AddCheckCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "check",
      "Grade answers from any source, with a verdict for each instance",
      "solvemill check boards.jsonl candidates.jsonl -o verdicts.jsonl\n"
      "solvemill check test.jsonl answers.csv --by model --sample n --pass-at "
      "1,4 --lenient\n"
      "solvemill check boards.in boards.out --problem puzzle");
  const auto job = std::make_shared<CheckJob>();
  command.AddArgument("INSTANCES", "An instance file, or - for standard input",
                      job->instances.paths.front());
  command.MarkLastRequired();
  command.AddArgument("ANSWERS",
                      "A result file, a table with answer or solution, or one "
                      "of those a line; or -",
                      job->answers.paths.front());
  command.MarkLastRequired();
  command.Add(MakePathOption(
                  {"output", "VERDICTS",
                   "Where to write (default -, standard output); .zst or .gz "
                   "compresses"},
                  job->verdicts.path),
              'o');
  Option to_option = MakeToOption(job->verdicts);
  // For --help.
  to_option.choices = {"jsonl", "csv", "tsv", "parquet", "arrow"};
  command.Add(to_option);
  AddInputFlags(command, job->instances, console);
  job->answers.warn = job->instances.warn;
  command.Add(
      MakeChoiceOption({"answers-from", "F",
                        "The answers' format, if not by extension or content"},
                       GetFormatChoices(), job->answers.format));
  command.Add(MakeColumnOption(RecordKind::kAnswers, job->answers.mappings));
  command.Add(DeclareOptions(job->engine, job->grading));
  command.Add(MakePathOption(
      {"summary", "FILE.json", "Also write the scores there, as JSON"},
      job->summary_path));
  AttachConsole(console, job->engine);
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    job->answers.csv_has_backslashes = job->instances.csv_has_backslashes;
    RETURN_IF_ERROR(console.BindPaths(
        {.inputs = {job->instances.paths.front(), job->answers.paths.front()},
         .output = job->verdicts.path,
         .summary = job->summary_path}));
    ASSIGN_OR_RETURN(const CheckReport report, CheckAnswerFiles(*job));
    console.PrintSummary(
        FormatScores(report, job->grading, job->engine.solve.extras.bounds),
        report.instance_count, "instance");
    return report.all_optimal() ? ExitCode::kSuccess
                                : ExitCode::kPartialFailure;
  });
}

void AddShowCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "show", "Draw one instance and its solution, as text or SVG",
      "solvemill show examples/mixed.jsonl --index 0\n"
      "solvemill show examples/mixed.jsonl --index 5 --animate -o sharks.svg");
  const auto job = std::make_shared<ShowJob>();
  command.AddArgument("INSTANCES", "An instance file, or - for standard input",
                      job->input.paths.front());
  command.Add(
      MakeIntegerOption({"index", "I", "Which instance, from 0 (default 0)"}, 0,
                        kMaxInt64, job->index));
  command.Add(
      MakeTextOption({"id", "ID", "Which instance, by its id"}, job->id));
  command.Add(MakeTextOption(
      {"solution", "MOVES", "Draw this attempt, up to its first illegal move"},
      job->attempt));
  command.Add(MakeRangeOption(
      "steps", "The moves or seconds to draw; 0 is the start", job->steps));
  command.Add(MakeFlagOption("animate", "With -o: an SVG that plays the steps",
                             job->animate));
  command.Add(MakeFlagOption(
      "trace", "Sharks: the whole state at each second, as plain lines",
      job->trace));
  command.Add(MakePathOption(
                  {"output", "PICTURE.svg",
                   "Write SVG there (- is standard output), instead of text"},
                  job->svg_path),
              'o');
  AddInputFlags(command, job->input, console);
  AddEngineFlags(command, job->engine, console);
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    RETURN_IF_ERROR(console.BindPaths({job->input.paths, job->svg_path}));
    RETURN_IF_ERROR(ShowInstance(*job));
    return ExitCode::kSuccess;
  });
}

void AddStressCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "stress", "Find the smallest input on which your program is wrong",
      "solvemill stress --problem hide-and-seek -- ./a.out\n"
      "solvemill stress --problem sharks -o failure/ -- python3 sharks.py");
  const auto job = std::make_shared<StressJob>();
  command.AddArguments(
      "PROGRAM",
      "After --, your program and its arguments. It runs with your rights",
      job->command);
  command.MarkLastRequired();
  command.Add(MakeChoiceOption({"problem", "P", "What the program solves"},
                               GetProblemChoices(), job->problem));
  command.MarkLastRequired();
  command.Add(DeclareOptions(*job));
  command.Add(MakePathOption({"output", "DIR/",
                              "Also save a failure as 1.in, 1.ans and 1.svg"},
                             job->output_directory),
              'o');
  command.Add(DeclareOptions(job->tables));
  AttachConsole(console, job->tables);
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    CommandPaths paths{.output = job->output_directory,
                       .is_reserved = IsCaseFileName,
                       .program = job->command};
    if (job->test_directory) paths.inputs = {*job->test_directory};
    RETURN_IF_ERROR(console.BindPaths(paths));
    ASSIGN_OR_RETURN(const StressReport report, StressProgram(*job));
    console.report().stress = report;
    console.EndProgress();
    for (const std::string& warning : report.warnings)
      console.LogWarning(warning);
    for (const std::string& line : report.failed_tests) console.LogError(line);
    if (!report.failure) {
      console.PrintSummary("no failure was found\n", report.run_count, "run");
      return ExitCode::kSuccess;
    }
    RETURN_IF_ERROR(PrintData(report.failure->test_case.input));
    LogFailureDetails(*report.failure, *job, console);
    if (job->output_directory)
      RETURN_IF_ERROR(SaveFailure(report.failure->test_case, *job));
    return ExitCode::kPartialFailure;
  });
}

void AddValidateCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "validate",
      "Check that each file is one instance, exactly as the judge gives it",
      "solvemill validate --problem sharks tests/*.in");
  const auto job = std::make_shared<ValidateJob>();
  command.AddArguments(
      "FILE", "Files, or directories of .in files (default -, standard input)",
      job->paths);
  command.Add(MakeChoiceOption({"problem", "P", "What the files hold"},
                               GetProblemChoices(), job->problem));
  command.MarkLastRequired();
  command.SetAction([job, &console] { return RunValidate(*job, console); });
}

}  // namespace solvemill
