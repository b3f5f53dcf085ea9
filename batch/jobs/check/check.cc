#include "batch/jobs/check/check.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/engine/summary.h"
#include "batch/formats/json/format.h"
#include "batch/formats/registry.h"
#include "batch/io/output_file.h"
#include "batch/jobs/check/verdict_sink.h"
#include "batch/pipeline/threads.h"
#include "re2/re2.h"

namespace solvemill {
namespace {

// An option whose value is a comma-separated list. Calls `add` for each
// element.
Option MakeListOption(Option::Label label,
                      std::function<absl::Status(std::string_view)> add) {
  return {.label = std::move(label),
          .set = [add = std::move(add)](std::string_view list) -> absl::Status {
            for (const std::string_view element :
                 absl::StrSplit(list, ',', absl::SkipWhitespace()))
              RETURN_IF_ERROR(add(absl::StripAsciiWhitespace(element)));
            return absl::OkStatus();
          }};
}

Option MakeListOption(Option::Label label, std::vector<std::string>& target) {
  return MakeListOption(std::move(label), [&target](std::string_view element) {
    target.emplace_back(element);
    return absl::OkStatus();
  });
}

Option MakeExtractOption(std::shared_ptr<const RE2>& pattern) {
  return {.label = {"extract", "REGEX",
                    "Take a reply's answer from the first group of the last "
                    "match (RE2)"},
          .set = [&pattern](std::string_view text) {
            pattern = std::make_shared<RE2>(text, RE2::Quiet);
            if (!pattern->ok())
              return absl::InvalidArgumentError(
                  EscapeUnprintable(pattern->error()));
            return pattern->NumberOfCapturingGroups() > 0
                       ? absl::OkStatus()
                       : absl::InvalidArgumentError(
                             "it needs a group, as in <answer>(.*?)</answer>");
          }};
}

// Returns the JSON values of the --by columns for `key`, in --by order.
std::vector<std::string> GetGroupValues(const ScoreAggregator::Key& key,
                                        const PassthroughColumns& passthrough,
                                        const Grouping& grouping) {
  const std::vector<std::string_view> instance_values =
      absl::StrSplit(key.instance_values, '\n', absl::SkipEmpty());
  std::vector<std::string> values;
  values.reserve(passthrough.by.size());
  for (size_t next_index = 0;
       const PassthroughColumn& column : passthrough.by) {
    values.emplace_back(
        !column.is_from_instance()
            ? std::string_view(grouping.GetValues(key.group)[column.index])
        : instance_values.empty() ? "null"
                                  : instance_values[next_index++]);
  }
  return values;
}

void ReportWarnings(const CheckReport& report, const GradingOptions& options,
                    const GradingStreams& streams) {
  const auto& warn = streams.warn;
  Score overall;
  for (const GroupScore& group : report.groups) overall.Add(group.overall);
  if (options.grade.reads_replies() && overall.count(Verdict::kMalformed) > 0)
    warn(absl::StrCat(FormatCount(overall.count(Verdict::kMalformed)), " of ",
                      FormatCount(overall.total()),
                      " verdicts are malformed: those replies are unclear, and "
                      "count as failures whether or not they are right"));
  for (const auto& [number, row] : report.ungraded.examples) {
    warn(absl::StrCat(
        "row ", number + 1,
        streams.answer_files.empty()
            ? ""
            : absl::StrCat(", in ", streams.answer_files[row.file_index], ","),
        " is ", row.is_duplicate ? "a duplicate" : "surplus",
        row.name.empty() ? "" : absl::StrCat(" (", row.name, ")")));
  }
  if (!report.ungraded.examples.empty()) {
    warn(absl::StrCat(
        "rows not graded: ", FormatCount(report.ungraded.surplus_count),
        " surplus, ", FormatCount(report.ungraded.duplicate_count),
        " duplicate",
        report.ungraded.duplicate_count > 0 && !options.columns.sample
            ? "; --by and --sample grade several rows for an instance"
            : ""));
  }
  if (options.pass_at.empty()) return;
  const int64_t max_k = std::ranges::max(options.pass_at);
  const auto has_too_few_samples = [max_k](const GroupScore& group) {
    return std::ranges::any_of(
        group.overall.instance_counts, [max_k](const auto& entry) {
          return entry.first.first > 0 && entry.first.first < max_k;
        });
  };
  if (std::ranges::any_of(report.groups, has_too_few_samples))
    warn(absl::StrCat("some instances have fewer than ", max_k,
                      " samples; pass@", max_k,
                      " counts the missing samples as failures"));
}

absl::StatusOr<OutputPlan> PlanOutputs(const CheckJob& job) {
  std::vector inputs = {job.instances.paths.front(), job.answers.paths.front()};
  if (std::ranges::count(inputs, kStandardStream) > 1)
    return MakeUsageError("standard input can be read only once");
  RETURN_IF_ERROR(ExpandDirectories(inputs));
  OutputOptions verdicts = job.verdicts;
  if (verdicts.format == nullptr &&
      NameHints::FromPath(verdicts.path).format == nullptr)
    verdicts.format = &json::kJsonl;
  ASSIGN_OR_RETURN(OutputPlan plan, PlanOutput(verdicts, inputs));
  if (plan.format->kept_form != KeptForm::kNone) return plan;
  return MakeUsageError(absl::StrCat(
      plan.format->name,
      " cannot hold verdicts; write jsonl, csv, parquet or arrow"));
}

// Returns the file's relative path without its format and compression
// extensions.
std::string GetStem(const InputFile& file) {
  const NameHints hints = NameHints::FromPath(file.relative_path);
  // `solve` renames a partition key that has the name of a result's column.
  std::filesystem::path stem =
      absl::StrReplaceAll(file.relative_path, {{kInputPrefix, ""}});
  if (hints.compression != Compression::kNone) stem.replace_extension();
  return hints.format != nullptr ? stem.replace_extension() : stem;
}

// If the inputs are directories, pairs their files by stem. Sets the part
// ranges and file names of `streams`.
absl::Status PairInputFiles(ReadOptions instances, const ReadOptions& answers,
                            GradingStreams& streams) {
  if (!IsDirectory(answers.paths.front())) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::vector<InputFile> answer_files,
                   ListInputFiles(answers.paths));
  for (const InputFile& file : answer_files)
    streams.answer_files.push_back(EscapeUnprintable(file.relative_path));
  if (!IsDirectory(instances.paths.front())) return absl::OkStatus();

  ASSIGN_OR_RETURN(const std::vector<InputFile> instance_files,
                   ListInputFiles(instances.paths));
  instances.warn = nullptr;
  ASSIGN_OR_RETURN(const auto source, InputFiles::Open(instances));
  std::map<std::string, std::optional<Range>> range_by_stem;
  bool is_one_per_file = true;
  while (true) {
    ASSIGN_OR_RETURN(const auto chunk, source->NextNumberedChunk());
    if (chunk == nullptr) break;
    const InputFile& file = instance_files[chunk->input_index];
    std::optional<Range>& range = range_by_stem[GetStem(file)];
    if (!range) range = Range{chunk->first_index};
    range->high = chunk->first_index + static_cast<int64_t>(chunk->size) - 1;
    is_one_per_file &= range->size() <= 1;
    if (is_one_per_file && chunk->size > 0)
      streams.instance_files.push_back(EscapeUnprintable(file.relative_path));
  }
  if (!is_one_per_file) streams.instance_files.clear();
  for (const InputFile& file : answer_files) {
    // The answers may have outer partition keys of their own, such as model=x.
    std::string stem = GetStem(file);
    while (!range_by_stem.contains(stem) && stem.contains('/') &&
           PartitionKey::Parse(stem.substr(0, stem.find('/'))))
      stem.erase(0, stem.find('/') + 1);
    const bool is_paired = range_by_stem.contains(stem);
    streams.part_ranges.push_back(is_paired ? range_by_stem[stem]
                                            : std::nullopt);
  }
  return absl::OkStatus();
}

SourceFactory MakeSourceFactory(ReadOptions options) {
  if (IsStream(options.paths.front())) return nullptr;
  options.warn = nullptr;
  return [=]() -> absl::StatusOr<std::unique_ptr<Source>> {
    return InputFiles::Open(options);
  };
}

}  // namespace

Options DeclareOptions(EngineOptions& engine, GradingOptions& grading) {
  return JoinOptions(
      {DeclareGradingOptions(engine),
       {MakeFlagOption("lenient", "Find the answer in a reply of prose",
                       grading.grade.lenient),
        MakeExtractOption(grading.grade.extract),
        MakeFlagOption("details",
                       "Add the graded text and its distance from the goal",
                       grading.grade.details),
        MakeListOption(
            {"keep", "A,B",
             "Copy these columns of the answers or the instances into "
             "each verdict"},
            grading.columns.keep),
        MakeFlagOption(
            "require-solution",
            "Count a number without moves as missing, except a correct -1",
            grading.grade.require_solution),
        MakeChoiceOption<MatchKey>(
            {"match", "KEY",
             "Match rows to instances only by their id, index or position"},
            {{"id", MatchKey::kId},
             {"index", MatchKey::kIndex},
             {"position", MatchKey::kPosition}},
            grading.match),
        MakeListOption(
            {"by", "A,B", "Score separately by these columns, or by problem"},
            grading.columns.by),
        MakeListOption({"sample", "C",
                        "The column that distinguishes an instance's samples"},
                       [&grading](std::string_view name) {
                         return std::exchange(grading.columns.sample, name)
                                    ? absl::InvalidArgumentError(
                                          "it takes one column")
                                    : absl::OkStatus();
                       }),
        MakeListOption(
            {"pass-at", "1,4",
             "Estimate the probability that one of k samples is optimal"},
            [&grading](std::string_view text) -> absl::Status {
              ASSIGN_OR_RETURN(const int64_t k,
                               ParseInteger(text, 1, kMaxInt64));
              if (!std::ranges::contains(grading.pass_at, k))
                grading.pass_at.push_back(k);
              return absl::OkStatus();
            })}});
}

ReadOptions MakeAnswerOptions(const ReadOptions& answers,
                              const GradingOptions& grading) {
  ReadOptions options = answers.CopyWithKind(RecordKind::kAnswers);
  options.reads_replies = grading.grade.reads_replies();
  options.ignores_keys = grading.match == MatchKey::kPosition;
  return options;
}

bool CheckReport::all_optimal() const {
  return ungraded.surplus_count + ungraded.duplicate_count == 0 &&
         std::ranges::all_of(groups, [](const GroupScore& group) {
           return group.overall.count(Verdict::kOptimal) ==
                  group.overall.total();
         });
}

absl::StatusOr<CheckReport> GradeAll(const GradingStreams& streams,
                                     const GradingOptions& options,
                                     const Engine& engine,
                                     const RunOptions& run) {
  const std::vector<VerdictColumn> columns =
      GetVerdictColumns(engine.options().extras.bounds, options.grade.details);
  ASSIGN_OR_RETURN(const PassthroughColumns passthrough,
                   PassthroughColumns::Plan(options.columns, streams.answers,
                                            streams.instances, columns,
                                            streams.format.kept_form));

  Grouping grouping(passthrough.group_column_count,
                    options.columns.sample.has_value());
  const MatchOptions match_options = {options.match,
                                      streams.part_ranges,
                                      streams.answers.options(),
                                      passthrough.id_column_hint,
                                      passthrough.has_typed_columns,
                                      streams.stop.get_token()};
  Matcher matcher(streams.answers, match_options, grouping, streams.rescanner);
  const std::unique_ptr<Source> source =
      MatchAnswers(streams.instances, matcher);
  VerdictTotals totals;
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Sink> sink,
      MakeVerdictSink(
          {engine, options.grade, grouping, matcher, columns, passthrough,
           streams.format, streams.instance_files, !options.scores_every_answer,
           match_options.stop, totals},
          streams.verdicts));
  SummaryBuilder summary_builder;
  CheckReport report;
  RETURN_IF_ERROR(RunWithThreads(run.thread_count, [&]() -> absl::Status {
    RETURN_IF_ERROR(RunPipeline(run, {.source = *source,
                                      .engine = &engine,
                                      .summary_builder = &summary_builder,
                                      .sink = sink.get(),
                                      .stop = streams.stop}));
    ASSIGN_OR_RETURN(report.ungraded, matcher.Finish());
    return absl::OkStatus();
  }));
  RETURN_IF_ERROR(engine.CheckTables());

  report.instance_count = matcher.instance_count();
  for (const PassthroughColumn& column : passthrough.by)
    report.by.push_back(column.kept.name);
  report.groups =
      totals.scores.ListGroups([&](const ScoreAggregator::Key& key) {
        return GetGroupValues(key, passthrough, grouping);
      });
  if (!streams.warn) return report;
  ReportWarnings(report, options, streams);
  for (const std::string& hint : totals.hints.FormatMessages())
    streams.warn(hint);
  if (!report.all_optimal())
    WarnIfAllUnsolvable(summary_builder.Summarize(), streams.warn);
  return report;
}

absl::StatusOr<CheckReport> CheckAnswerFiles(const CheckJob& job) {
  assert(job.instances.paths.size() == 1 && job.answers.paths.size() == 1);
  ASSIGN_OR_RETURN(const OutputPlan plan, PlanOutputs(job));
  const std::stop_source stop_source;
  const std::stop_token stop = stop_source.get_token();
  ReadOptions instance_options =
      job.instances.CopyForInstances(job.engine.solve.bindings);
  ReadOptions answer_options = MakeAnswerOptions(job.answers, job.grading);
  // --csv-escape is shared by the two inputs, so it must apply to at least one.
  answer_options.shares_flags = true;
  ASSIGN_OR_RETURN(const auto answers, InputFiles::Open(answer_options, stop));
  instance_options.shares_flags =
      instance_options.csv_has_backslashes &&
      (answers->first_format().kept_form == KeptForm::kSpreadsheetText ||
       IsDirectory(answer_options.paths.front()));
  ASSIGN_OR_RETURN(const auto instances,
                   InputFiles::Open(instance_options, stop));
  ASSIGN_OR_RETURN(Output output, CreateOutput(plan));
  std::unique_ptr<OutputFile> summary;
  if (job.summary_path) {
    ASSIGN_OR_RETURN(summary, OutputFile::Create(*job.summary_path));
  }

  GradingStreams streams = {.instances = *instances,
                            .answers = *answers,
                            .rescanner = {MakeSourceFactory(instance_options),
                                          MakeSourceFactory(answer_options)},
                            .format = *plan.format,
                            .verdicts = output,
                            .warn = job.answers.warn,
                            .stop = stop_source};
  RETURN_IF_ERROR(PairInputFiles(instance_options, job.answers, streams));
  GradingOptions options = job.grading;
  options.scores_every_answer = summary != nullptr;
  ASSIGN_OR_RETURN(CheckReport report,
                   GradeAll(streams, options, Engine(job.engine), job.run));
  RETURN_IF_ERROR(output.Seal());
  if (summary != nullptr) {
    RETURN_IF_ERROR(summary->Write(
        EncodeScores(report, options, job.engine.solve.extras.bounds)));
    RETURN_IF_ERROR(summary->Commit());
  }
  RETURN_IF_ERROR(output.Commit());
  return report;
}

}  // namespace solvemill
