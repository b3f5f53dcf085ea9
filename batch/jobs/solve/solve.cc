#include "batch/jobs/solve/solve.h"

#include <memory>
#include <string_view>
#include <system_error>
#include <utility>

#include "batch/core/errors.h"
#include "batch/formats/json/encoder.h"
#include "batch/formats/registry.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/jobs/solve/solve_directory.h"

namespace solvemill {
namespace {

absl::Status CheckFlags(const SolveJob& job, bool is_directory) {
  if (job.input.range && !job.input.first_index)
    return MakeUsageError(
        "--range needs --first-index; `solvemill split` prints both");
  for (const auto& [flag, is_set] :
       {std::pair("--prune", job.prune), std::pair("--append", job.append),
        std::pair("--overwrite", job.overwrite),
        std::pair("--keep-going", job.keep_going)}) {
    if (is_set && !is_directory) return MakeOutputDirectoryError(flag);
  }
  return job.prune && job.append
             ? MakeUsageError("give --prune or --append, not both")
             : absl::OkStatus();
}

// Removes the checkpoints in `directory`, and then `directory` if it is empty.
void RemoveCheckpoints(const std::filesystem::path& directory) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error);
       !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('_') && name.contains(".search"))
      RemoveFile(entry->path()).IgnoreError();
  }
  std::filesystem::remove(directory, error);
}

}  // namespace

Options DeclareOptions(SolveJob& job) {
  return JoinOptions({
      DeclareOptions(job.input),
      DeclareResultOptions(job.engine),
      DeclareOptions(job.engine),
      {
          MakePathOption(
              {"summary", "FILE.json", "Also write the summary there, as JSON"},
              job.summary_path)
              .MarkOutputNeutral(),
          MakeKeepOption(job.keep),
          MakePathOption({"rejects", "FILE.jsonl",
                          "Also write a line there for each invalid instance"},
                         job.rejects_path)
              .MarkOutputNeutral(),
          MakeFlagOption("strict", "Fail on the first invalid instance",
                         job.strict),
          MakeFlagOption("resume",
                         "Continue an interrupted run, and skip a "
                         "directory's finished parts",
                         job.resume)
              .MarkOutputNeutral(),
          MakeFlagOption(
              "prune",
              "Remove a directory's earlier results that have no input now",
              job.prune)
              .MarkOutputNeutral(),
          MakeFlagOption("append",
                         "Keep stale results, and count them in _summary.json",
                         job.append)
              .MarkOutputNeutral(),
          MakeOverwriteOption(job.overwrite),
          MakeFlagOption("keep-going",
                         "Solve a directory's other parts even if one fails",
                         job.keep_going)
              .MarkOutputNeutral(),
      },
      DeclareRangeOptions(job.input),
  });
}

absl::StatusOr<SolveReport> SolveFiles(
    const SolveJob& job, std::optional<DirectoryReport>* directory_report) {
  const bool is_directory = IsOutputDirectory(job.output.path);
  RETURN_IF_ERROR(CheckFlags(job, is_directory));
  EngineOptions engine_options = job.engine;
  std::string& checkpoint_directory = engine_options.solve.checkpoint_directory;
  const bool uses_default_checkpoints =
      job.resume && checkpoint_directory.empty();
  if (uses_default_checkpoints) {
    checkpoint_directory =
        is_directory ? OutputDirectory(job).GetPath(kCheckpointDirectory)
                     : GetPartialPath(job.output.path) + ".searches";
  } else if (!checkpoint_directory.empty()) {
    // The directory is created when the first search is saved.
    RETURN_IF_ERROR(CheckCanCreateDirectory(checkpoint_directory));
  }
  const Engine engine(engine_options);

  std::optional<DirectoryReport> unused_report;
  if (directory_report == nullptr) directory_report = &unused_report;
  std::vector<PartPath> parts;
  SolveJob bound_job = job;
  // A directory's parts share their warnings, and the columns that they found.
  bound_job.input.diagnostics = std::make_shared<Diagnostics>(job.input.warn);
  if (is_directory) {
    ASSIGN_OR_RETURN(parts,
                     BindParts(bound_job, engine, directory_report->emplace()));
    RETURN_IF_ERROR(CreateDirectories(job.output.path));
  } else {
    RETURN_IF_ERROR(ExpandDirectories(bound_job.input));
  }
  std::optional<Output> summary_file;
  if (job.summary_path) {
    ASSIGN_OR_RETURN(summary_file,
                     Output::Create(*job.summary_path, Compression::kNone));
  }
  std::optional<Output> rejects_file;
  RunContext context{engine, {.warn = job.input.warn}};
  if (const auto& path = job.rejects_path) {
    ASSIGN_OR_RETURN(
        rejects_file,
        Output::Create(*path, NameHints::FromPath(*path).compression));
    context.reporter.write = [&](std::string_view lines) {
      RETURN_IF_ERROR(rejects_file->Write(lines));
      return rejects_file->WriteBehind();
    };
  }
  context.before_commit = [&](const Summary& summary) {
    if (rejects_file) RETURN_IF_ERROR(rejects_file->Commit());
    if (!summary_file) return absl::OkStatus();
    RETURN_IF_ERROR(summary_file->Write(json::EncodeSummary(summary)));
    return summary_file->Commit();
  };
  ASSIGN_OR_RETURN(SolveReport report,
                   is_directory ? SolveIntoDirectory(bound_job, parts, context,
                                                     **directory_report)
                                : SolveIntoFile(bound_job, context));
  const SolveOptions& options = job.engine.solve;
  if (uses_default_checkpoints &&
      !CanImproveWithLargerLimits(report.summary, options.extras,
                                  options.timeout.has_value()))
    RemoveCheckpoints(checkpoint_directory);
  std::error_code error;
  if (!std::filesystem::is_empty(checkpoint_directory, error) && !error)
    report.checkpoint_directory = checkpoint_directory;
  return report;
}

}  // namespace solvemill
