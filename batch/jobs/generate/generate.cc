#include "batch/jobs/generate/generate.h"

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "batch/core/errors.h"
#include "batch/engine/engine.h"
#include "batch/jobs/cases.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

// Writes 01.in, 01.ans and so on. Fails if `directory` has numbered cases that
// this suite would not replace.
absl::StatusOr<GenerateReport> SaveSuite(const GenerateOptions& options,
                                         TableStore& tables,
                                         const std::string& directory,
                                         bool overwrite) {
  ASSIGN_OR_RETURN(const std::vector<Case> suite,
                   ListSuiteCases(options, tables));
  const int digit_count = std::max<int>(2, std::to_string(suite.size()).size());
  CaseFiles files;
  for (size_t i = 0; i < suite.size(); ++i)
    AddCaseFiles(suite[i], absl::StrFormat("%0*d", digit_count, i + 1), files);
  // A judge would also run the remaining cases of an earlier, larger suite.
  for (const std::filesystem::path path :
       ListCaseFiles(directory).value_or(std::vector<std::string>())) {
    if (std::ranges::all_of(path.stem().string(), absl::ascii_isdigit) &&
        !files.contains(path.lexically_relative(directory)))
      return MakeUsageError(absl::StrCat(
          path.string(),
          " would become stale; remove it, or choose another directory"));
  }
  RETURN_IF_ERROR(SaveCaseFiles(files, directory, overwrite));
  return GenerateReport{std::ssize(suite)};
}

absl::StatusOr<FingerprintSet> ReadExcludedInstances(const GenerateJob& job) {
  FingerprintSet excluded;
  if (job.excluded.paths.empty()) return excluded;
  ReadOptions input =
      job.excluded.CopyForInstances(job.options.sample.bindings);
  input.is_exclusion = true;
  input.problem = job.options.problem.value_or(kNoProblem);
  input.board = job.options.sample.board;
  input.warn = nullptr;  // Unused columns need no warning.
  const auto files = InputFiles::Open(input);
  const absl::Status status =
      files.ok()
          ? AddFingerprints(**files, job.options.sample.bindings, excluded)
          : files.status();
  // The readers suggest --from, which `generate` does not have.
  if (status.message().contains("--from "))
    return absl::Status(status.code(),
                        absl::StrCat(status.message(),
                                     "; solvemill convert takes --from, and "
                                     "--exclude takes its output"));
  RETURN_IF_ERROR(status);
  return excluded;
}

// Labeled instances are results that keep the column of each problem.
absl::StatusOr<SinkOptions> PlanLabels(const Format& format,
                                       ExtraColumns extras) {
  KeepRequest request = MakeKeepRequest("all", extras);
  request.form = format.kept_form;
  InputSchema schema;
  schema.layout = InputSchema::Layout::kMessages;
  ASSIGN_OR_RETURN(const InputPlan plan,
                   BindInput(schema, "",
                             std::make_shared<ReadOptions>(
                                 ReadOptions{.kind = RecordKind::kInstances})));
  ASSIGN_OR_RETURN(KeptColumns kept, BindOutput(request, {&plan, 1}));
  return SinkOptions{RecordKind::kResults, std::move(kept), extras};
}

}  // namespace

absl::Status AddFingerprints(Source& source, const BindingOptions& options,
                             FingerprintSet& fingerprints) {
  BatchReader reader(source);
  while (true) {
    ASSIGN_OR_RETURN(Batch* const batch, reader.Next());
    if (batch == nullptr) return absl::OkStatus();
    NormalizeBatch(options, *batch);
    for (size_t row = 0; row < batch->size(); ++row) {
      if (!batch->errors[row].empty())
        return batch->MakeError(row, batch->errors[row]);
      if (!batch->has_instance(row))
        return batch->MakeError(row, "no problem is set");
      const Problem& problem = GetProblem(batch->problem(row));
      if (const absl::Status status = problem.validate(batch->instance(row));
          !status.ok())
        return batch->MakeError(
            row, absl::StrCat("cannot exclude an invalid instance: ",
                              status.message()));
      if (problem.canonicalize != nullptr)
        problem.canonicalize(batch->instance(row));
      fingerprints.insert(
          ComputeFingerprint(problem.schema, batch->instance(row)));
    }
  }
}

absl::StatusOr<GenerateReport> GenerateToOutput(
    OutputFactory open_output, const Format& format,
    const GenerateOptions& options, const FingerprintSet& excluded,
    const std::shared_ptr<TableStore>& tables, const RunOptions& run,
    const std::stop_source& stop) {
  if (options.suite && !excluded.empty())
    return MakeUsageError("--suite cannot be combined with --exclude");
  if ((options.labels || options.prompts) &&
      format.kept_form == KeptForm::kNone)
    return MakeUsageError(
        absl::StrCat(format.name, " output cannot hold ",
                     options.labels ? "--labels" : "--prompts",
                     "; write jsonl, csv, tsv, parquet or arrow"));
  // Each drawn board holds its own goal, so no reading option is needed.
  const Engine engine({.solutions = options.sample.solutions,
                       .extras = {.next_moves = options.sample.next_moves},
                       .bindings = options.sample.solving},
                      tables);
  SinkOptions sink_options = {.kind = RecordKind::kInstances,
                              .problem = options.problem.value_or(kNoProblem)};
  if (options.labels) {
    ASSIGN_OR_RETURN(sink_options, PlanLabels(format, engine.options().extras));
  }
  if (options.prompts) {
    sink_options.kept.form = format.kept_form;
    sink_options.kept.columns.push_back({.name = "prompt"});
  }
  GenerateReport report;
  const auto add_to_count = [&report](const Slice& slice) {
    report.count += slice.size();
    return absl::OkStatus();
  };
  // MakeDrawSource() may build a table.
  RETURN_IF_ERROR(RunWithThreads(run.thread_count, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto source,
                     MakeDrawSource({options, *tables,
                                     excluded.empty() ? nullptr : &excluded,
                                     engine.options(), sink_options.kept},
                                    stop.get_token()));
    ASSIGN_OR_RETURN(Output* const output, open_output());
    ASSIGN_OR_RETURN(const auto sink,
                     format.create_sink(*output, sink_options));
    Stages stages = {.source = *source,
                     .sink = sink.get(),
                     .on_written = add_to_count,
                     .stop = stop};
    if (!options.labels) return RunPipeline(run, stages);
    SummaryBuilder summary_builder;
    stages.engine = &engine;
    stages.summary_builder = &summary_builder;
    RETURN_IF_ERROR(RunPipeline(run, stages));
    return WriteResultTrailer(
        format, report.summary.emplace(summary_builder.Summarize()), *output);
  }));
  RETURN_IF_ERROR(engine.CheckTables());
  return report;
}

absl::StatusOr<GenerateReport> GenerateInstances(const GenerateJob& job) {
  const GenerateOptions& options = job.options;
  RETURN_IF_ERROR(CheckOptions(options));
  if (job.excluded.paths.empty() &&
      (!job.excluded.mappings.empty() || job.excluded.csv_has_backslashes))
    return MakeUsageError(
        "--column and --csv-escape apply only with --exclude");
  const auto tables = std::make_shared<TableStore>(job.tables);
  if (options.suite && IsOutputDirectory(job.output.path)) {
    if (options.ids || options.labels || options.prompts ||
        job.output.format != nullptr || !job.excluded.paths.empty())
      return MakeUsageError(
          "a suite in a directory takes no --ids, --labels, --prompts, --to or "
          "--exclude");
    return SaveSuite(options, *tables, job.output.path, job.overwrite);
  }
  if (job.overwrite)
    return MakeUsageError("--overwrite needs --suite and -o DIR/");
  std::vector<std::string> inputs = job.excluded.paths;
  RETURN_IF_ERROR(ExpandDirectories(inputs));
  ASSIGN_OR_RETURN(const OutputPlan plan, PlanOutput(job.output, inputs));
  if (plan.format->is_numbers_only && (!options.problem || options.ids))
    return MakeUsageError(absl::StrCat(
        "judge text cannot hold ", options.ids ? "--ids" : "--problem mixed"));
  ASSIGN_OR_RETURN(const FingerprintSet excluded, ReadExcludedInstances(job));

  std::optional<Output> output;
  const auto open_output = [&]() -> absl::StatusOr<Output*> {
    ASSIGN_OR_RETURN(output, CreateOutput(plan));
    return &*output;
  };
  ASSIGN_OR_RETURN(GenerateReport report,
                   GenerateToOutput(open_output, *plan.format, options,
                                    excluded, tables, job.run, {}));
  RETURN_IF_ERROR(output->Commit());
  return report;
}

}  // namespace solvemill
