// The commands that read or write instance and result files: solve, convert,
// merge, split, stats and generate.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/engine/summary.h"
#include "batch/formats/json/encoder.h"
#include "batch/io/file_util.h"
#include "batch/jobs/cases.h"
#include "batch/jobs/convert.h"
#include "batch/jobs/generate/generate.h"
#include "batch/jobs/solve/solve.h"
#include "batch/jobs/stats.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/registry.h"
#include "cli/flags.h"
#include "cli/program.h"
#include "cli/text_tables.h"

namespace solvemill {
namespace {

void LogLimitHints(const SolveJob& job, const SolveReport& report,
                   Console& console) {
  const SolveOptions& options = job.engine.solve;
  int64_t gave_up_count = 0;
  bool has_boards = false;
  for (const ProblemSummary& problem : report.summary.problems) {
    gave_up_count += problem.gave_up;
    has_boards |= problem.gave_up > 0 &&
                  GetProblemName(problem.problem) == PuzzleBinding::kName;
  }
  if (gave_up_count == 0) return;
  // Boards of over 25 cells have a node limit even without --max-nodes.
  const std::string_view limit_flags =
      !has_boards       ? "--timeout"
      : options.timeout ? "--timeout, or --max-nodes where that was reached"
                        : "--max-nodes";
  console.LogNotice(
      absl::StrCat("gave up on ", FormatCount(gave_up_count),
                   gave_up_count == 1 ? " instance" : " instances",
                   "; run again with a larger ", limit_flags));
  if (!has_boards) return;
  if (!report.checkpoint_directory.empty()) {
    console.LogNotice(absl::StrCat("that run resumes the searches in ",
                                   report.checkpoint_directory));
  } else if (!job.resume && options.checkpoint_directory.empty()) {
    console.LogNotice(
        "with --checkpoints DIR, long searches are saved for that run");
  }
  if (!options.extras.bounds)
    console.LogNotice(
        "--bounds gives every board a solution and proven bounds");
}

absl::StatusOr<ExitCode> RunSolve(SolveJob& job, Console& console) {
  RETURN_IF_ERROR(
      console.BindPaths({.inputs = job.input.paths,
                         .output = job.output.path,
                         .summary = job.summary_path,
                         .rejects = job.rejects_path,
                         .is_reserved = IsReservedInOutputDirectory}));
  ASSIGN_OR_RETURN(const SolveReport report,
                   SolveFiles(job, &console.report().directory));
  console.report().summary = report.summary;
  WarnIfAllUnsolvable(report.summary, job.input.warn);
  LogLimitHints(job, report, console);
  if (report.resumed_count > 0)
    console.LogNotice(absl::StrCat(
        "resumed after ", FormatCount(report.resumed_count), " results"));
  if (report.pruned_count > 0)
    console.LogNotice(absl::StrCat("removed ", FormatCount(report.pruned_count),
                                   " stale file",
                                   report.pruned_count == 1 ? "" : "s"));
  console.PrintSummary(FormatCounts(report.summary),
                       report.summary.instance_count - report.resumed_count,
                       "instance");
  return report.summary.all_answered() ? ExitCode::kSuccess
                                       : ExitCode::kPartialFailure;
}

struct SplitFlags {
  ReadOptions input;
  int64_t part_count = 1;
};

absl::StatusOr<ExitCode> RunSplit(const SplitFlags& flags) {
  ASSIGN_OR_RETURN(const std::vector<InputSplit> splits,
                   SplitInputFile(flags.input, flags.part_count));
  std::string lines;
  for (const InputSplit& split : splits) {
    absl::StrAppendFormat(
        &lines,
        R"({"offset":%d,"length":%d,"first_index":%d,"count":%d})"
        "\n",
        split.range.offset, split.range.length, split.first_index, split.count);
  }
  RETURN_IF_ERROR(PrintData(lines));
  return ExitCode::kSuccess;
}

struct StatsFlags {
  ReadOptions input;
  RunOptions run;
  bool json = false;
};

}  // namespace

void AddSolveCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "solve", "Solve every instance, and write the results in order",
      "solvemill solve instances.binpb -o results.binpb\n"
      "solvemill solve parts/ --keep customer -o out/ --to parquet --resume "
      "--prune\n"
      "echo 5 17 | solvemill solve --problem hide-and-seek");
  const auto job = std::make_shared<SolveJob>();
  command.AddArguments(
      "INPUT", "Instance files or directories (default -, standard input)",
      job->input.paths);
  AddOutputFlags(command, job->output);
  command.Add(DeclareOptions(*job));
  AttachConsole(console, job->input);
  AttachConsole(console, job->engine);
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console] { return RunSolve(*job, console); });
}

void AddConvertCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "convert", "Write instances or results in another format",
      "solvemill convert boards.txt --problem puzzle -o boards.binpb\n"
      "solvemill convert results.binpb -o results.jsonl.zst");
  const auto job = std::make_shared<ConvertJob>();
  command.AddArguments("INPUT", "Files of one kind (default -, standard input)",
                       job->input.paths);
  AddOutputFlags(command, job->output);
  command.Add(MakeChoiceOption<RecordKind>(
      {"kind", "KIND", "What the inputs hold, if not by content"},
      {{"instances", RecordKind::kInstances},
       {"results", RecordKind::kResults}},
      job->input.kind));
  command.Add(MakeCopyKeepOption(job->keep));
  AddInputFlags(command, job->input, console);
  command.Add(DeclareBindingOptions(job->bindings, job->extras).reading);
  command.Add(DeclareOptions(job->extras));
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    RETURN_IF_ERROR(console.BindPaths({job->input.paths, job->output.path}));
    ASSIGN_OR_RETURN(const ConvertReport report, ConvertFiles(*job));
    console.PrintSummary(
        "", report.record_count,
        report.kind == RecordKind::kResults ? "result" : "instance");
    return ExitCode::kSuccess;
  });
}

void AddMergeCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "merge",
      "Join the results of `solve --range` runs into those of the whole file",
      "solvemill merge part-*.binpb -o results.binpb");
  const auto job = std::make_shared<MergeJob>();
  command.AddArguments("RESULTS", "The parts, in any order", job->input.paths);
  command.MarkLastRequired();
  AddOutputFlags(command, job->output);
  command.Add(
      MakeIntegerOption({"count", "N",
                         "How many results there must be; required unless "
                         "all parts are binpb files of --range"},
                        0, kMaxInt64, job->count));
  command.Add(MakeCopyKeepOption(job->keep));
  AddFromFlag(command, job->input, console);
  command.Add(DeclareOptions(job->extras));
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    RETURN_IF_ERROR(console.BindPaths({job->input.paths, job->output.path}));
    ASSIGN_OR_RETURN(const Summary summary, MergeResultFiles(*job));
    console.report().summary = summary;
    console.PrintSummary(FormatCounts(summary), summary.instance_count,
                         "result");
    return ExitCode::kSuccess;
  });
}

void AddSplitCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "split", "Print byte ranges of whole records, for `solve --range`",
      "solvemill split instances.binpb --parts 8");
  const auto flags = std::make_shared<SplitFlags>();
  command.AddArgument("INPUT", "An uncompressed binpb or jsonl instance file",
                      flags->input.paths.front());
  command.MarkLastRequired();
  command.Add(MakeIntegerOption({"parts", "N", "How many ranges, at most"}, 1,
                                kMaxInt64, flags->part_count));
  command.MarkLastRequired();
  AddFromFlag(command, flags->input, console);
  AddQuietFlag(command, console);
  command.SetAction([flags] { return RunSplit(*flags); });
}

void AddStatsCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "stats",
      "Verify result files, and print their counts, percentiles and histograms",
      "solvemill stats results.binpb");
  const auto flags = std::make_shared<StatsFlags>();
  command.AddArguments("RESULTS", "Result files (default -, standard input)",
                       flags->input.paths);
  command.Add(MakeFlagOption(
      "json", "Print the Summary message as JSON instead", flags->json));
  AddInputFlags(command, flags->input, console);
  AddRunFlags(command, flags->run, console);
  command.SetAction([flags, &console]() -> absl::StatusOr<ExitCode> {
    RETURN_IF_ERROR(console.BindPaths({flags->input.paths}));
    ASSIGN_OR_RETURN(const Summary summary,
                     SummarizeFiles(flags->input, flags->run));
    console.report().summary = summary;
    console.EndProgress();
    RETURN_IF_ERROR(PrintData(flags->json ? json::EncodeSummary(summary)
                                          : FormatStats(summary)));
    return ExitCode::kSuccess;
  });
}

void AddGenerateCommand(Command& program, Console& console) {
  Command& command = program.AddSubcommand(
      "generate", "Draw valid instances from a seed",
      "solvemill generate --problem mixed --count 1000000 -o mixed.binpb\n"
      "solvemill generate --problem puzzle --per-answer 500 --max-answer 31 "
      "--at-most --unique --ids");
  const auto job = std::make_shared<GenerateJob>();
  command.Add(MakeProblemOption(job->options));
  command.MarkLastRequired();
  command.Add(DeclareOptions(job->options));
  command.Add({.label = {"exclude", "FILE",
                         "Give no instance of that file; may be repeated"},
               .type = Option::Type::kPath,
               .set =
                   [&paths = job->excluded.paths](std::string_view path) {
                     paths.emplace_back(path);
                     return absl::OkStatus();
                   },
               .is_repeatable = true});
  command.Add(MakeColumnOption(RecordKind::kInstances, job->excluded.mappings));
  command.Add(MakeCsvEscapeOption(job->excluded.csv_has_backslashes));
  AttachConsole(console, job->excluded);
  AddOutputFlags(command, job->output);
  command.Add(MakeOverwriteOption(job->overwrite));
  command.Add(DeclareOptions(job->tables));
  AttachConsole(console, job->tables);
  AddRunFlags(command, job->run, console);
  command.SetAction([job, &console]() -> absl::StatusOr<ExitCode> {
    RETURN_IF_ERROR(console.BindPaths({.inputs = job->excluded.paths,
                                       .output = job->output.path,
                                       .is_reserved = IsCaseFileName}));
    ASSIGN_OR_RETURN(const GenerateReport report, GenerateInstances(*job));
    const std::optional<Summary>& summary = report.summary;
    console.report().summary = summary;
    console.PrintSummary(summary ? FormatCounts(*summary) : "", report.count,
                         "instance");
    return !summary || summary->all_answered() ? ExitCode::kSuccess
                                               : ExitCode::kPartialFailure;
  });
}

}  // namespace solvemill
