#include "batch/jobs/solve/solve_file.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/core/version.h"
#include "batch/engine/summary.h"
#include "batch/formats/input_files.h"
#include "batch/formats/json/encoder.h"
#include "batch/formats/output.h"
#include "batch/io/file_util.h"
#include "batch/pipeline/threads.h"
#include "batch/text/escapes.h"

namespace solvemill {
namespace {

void AppendRejectLine(const Batch& batch, size_t row, ByteBuffer& out) {
  constexpr size_t kKeyAndNumberBytes = 256;
  const size_t record = batch.first_record() + row;
  const Position position = batch.chunk()->Locate(record);
  const std::string file = ToUtf8(*position.file_name);
  const std::string text =
      ToUtf8(batch.chunk()->GetRecordText(record).value_or(""));
  json::Writer writer(out.Reserve(
      kKeyAndNumberBytes + json::kMaxBytesPerEscapedByte *
                               (file.size() + batch.ids[row].size() +
                                batch.errors[row].size() + text.size())));
  writer.WriteRaw(R"({"file":)");
  writer.WriteString(file);
  writer.WriteRaw(R"(,"record":)");
  writer.WriteInteger(position.record);
  writer.WriteRaw(R"(,"line":)");
  writer.WriteIntegerOrNull(position.line);
  writer.WriteRaw(R"(,"index":)");
  writer.WriteInteger(batch.index(row));
  writer.WriteRaw(R"(,"id":)");
  writer.WriteStringOrNull(batch.ids[row]);
  writer.WriteRaw(R"(,"error":)");
  writer.WriteString(batch.errors[row]);
  writer.WriteRaw(R"(,"text":)");
  writer.WriteStringOrNull(text);
  writer.WriteRaw("}\n");
  out.Commit(writer.end());
}

// The warnings and --rejects lines of consecutive rows.
class InvalidRowBuffer {
 public:
  explicit InvalidRowBuffer(const InvalidRowReporter& reporter)
      : reporter_(reporter) {}

  void Add(Rows rows) {
    const Batch& batch = rows.batch;
    for (size_t row = rows.begin; row < rows.end && batch.errors.in_use();
         ++row) {
      if (batch.status(row) != ResultStatus::kInvalid) continue;
      if (reporter_.warn &&
          std::ssize(warnings_) < *reporter_.remaining_warnings)
        warnings_.emplace_back(
            batch.MakeError(row, batch.errors[row]).message());
      if (reporter_.write) AppendRejectLine(batch, row, lines_);
    }
  }

  absl::Status Report() const {
    for (const std::string& warning : warnings_) {
      if (reporter_.remaining_warnings->fetch_sub(1) > 0)
        reporter_.warn(warning);
    }
    return lines_.size() == 0 ? absl::OkStatus()
                              : reporter_.write(lines_.view());
  }

  size_t bytes() const { return lines_.size(); }

 private:
  const InvalidRowReporter& reporter_;
  std::vector<std::string> warnings_;
  ByteBuffer lines_;
};

// Reports the invalid rows, and forwards all rows to another sink.
class ReportingSink final : public Sink {
 public:
  ReportingSink(Sink& sink, const InvalidRowReporter& reporter)
      : sink_(sink), reporter_(reporter) {}

  std::unique_ptr<Buffer> NewBuffer() override {
    return std::make_unique<ReportingBuffer>(*this);
  }
  absl::Status WriteBehind() override { return sink_.WriteBehind(); }
  absl::Status Finish() override { return sink_.Finish(); }

 private:
  class ReportingBuffer final : public Buffer {
   public:
    explicit ReportingBuffer(ReportingSink& owner)
        : buffer_(owner.sink_.NewBuffer()), invalid_rows_(owner.reporter_) {}

    absl::Status Add(Rows rows) override {
      invalid_rows_.Add(rows);
      return buffer_->Add(rows);
    }

    absl::Status Seal() override { return buffer_->Seal(); }

    absl::Status Flush() override {
      RETURN_IF_ERROR(invalid_rows_.Report());
      return buffer_->Flush();
    }

    size_t bytes() const override {
      return buffer_->bytes() + invalid_rows_.bytes();
    }

   private:
    std::unique_ptr<Buffer> buffer_;
    InvalidRowBuffer invalid_rows_;
  };

  Sink& sink_;
  const InvalidRowReporter& reporter_;
};

absl::Status CheckAllValid(const Batch& batch) {
  const std::optional<size_t> row = batch.FindInvalidRow();
  if (!row) return absl::OkStatus();
  return batch.MakeError(
      *row,
      absl::StrCat("--strict found an invalid instance: ", batch.errors[*row]));
}

absl::Status CheckOnlyAnswersRequested(const SolveOptions& options) {
  std::string_view flag = options.solutions ? "solutions" : "";
  for (const ResultColumn& column : kExtraColumns) {
    if (flag.empty() && options.extras.*column.flag) flag = column.flag_name;
  }
  return flag.empty()
             ? absl::OkStatus()
             : MakeUsageError(absl::StrCat("judge output cannot hold --", flag,
                                           "; add --to jsonl"));
}

// Returns the kept columns, if an output in `format` can hold all columns.
absl::StatusOr<KeptColumns> BindColumns(const SolveJob& job, InputFiles& inputs,
                                        const Format& format) {
  const SolveOptions& options = job.engine.solve;
  if (format.is_numbers_only)
    RETURN_IF_ERROR(CheckOnlyAnswersRequested(options));
  KeepRequest request = MakeKeepRequest(job.keep.value_or(""), options.extras);
  request.output_path = job.output.path;
  // Only the scan for kept JSON keys can use threads.
  if (!job.keep) return inputs.Bind(request, format);
  return CallWithThreads(job.run.thread_count,
                         [&] { return inputs.Bind(request, format); });
}

// Returns the metadata that a binpb result records for --range.
std::optional<InputRange> MakeInputRange(const SolveJob& job) {
  if (!job.input.range) return std::nullopt;
  // The flags that change what an instance or a solution means. Limits and
  // extra columns may differ between parts.
  constexpr std::string_view kFlags[] = {"--problem", "--board", "--column",
                                         "--goal",    "--blank", "--moves"};
  const Settings defaults = GetSettings({});
  std::vector<std::string> flags;
  for (const auto& setting : GetSettings(job)) {
    if (std::ranges::contains(kFlags, setting.first) &&
        !std::ranges::contains(defaults, setting))
      flags.push_back(absl::StrCat(setting.first, " ", setting.second));
  }
  return InputRange{job.input.range->offset, job.input.range->length,
                    GetRegularFileSize(job.input.paths.front()).value_or(0),
                    absl::StrJoin(flags, " ")};
}

class SolveRun {
 public:
  SolveRun(const SolveJob& job, const RunContext& context, InputFiles& inputs,
           const Format& format, Output output)
      : job_(job),
        context_(context),
        inputs_(inputs),
        format_(format),
        output_(std::move(output)),
        stages_{.source = inputs,
                .engine = &context.engine,
                .summary_builder = &summary_builder_,
                .stop = context.stop} {}

  // With --resume, reuses the results of an interrupted run. Then starts the
  // log of resume points. Returns the number of reused results.
  absl::StatusOr<int64_t> BeginResumeLog() {
    const OutputFile& partial_file = output_.file();
    SavedState state{GetSettings(job_)};
    if (job_.resume) {
      ASSIGN_OR_RETURN(state, LoadState(partial_file, state.settings));
    }
    ASSIGN_OR_RETURN(const Slice remainder,
                     SkipSolvedInstances(inputs_, job_.input.paths, state));
    if (remainder.chunk != nullptr) stages_.initial_slices = {remainder};
    const ResumePoint resume_point = state.last_point();
    RETURN_IF_ERROR(output_.ContinueAfter(resume_point.output));
    if (resume_point.record_count > 0)
      RETURN_IF_ERROR(CountPartialResults(
          partial_file.file(), resume_point.output.length, format_,
          job_.run.thread_count, summary_builder_));
    if (resume_point.record_count > 0 && context_.reporter.write)
      RETURN_IF_ERROR(ReportResumedRows(resume_point.record_count));
    ASSIGN_OR_RETURN(log_, ResumeLog::Create(partial_file.state_path(), state));
    stages_.on_written = [this](const Slice& slice) {
      return log_->Advance(slice, output_.checksum());
    };
    stages_.on_tick = [this] { return log_->SaveIfDue(); };
    return resume_point.record_count;
  }

  absl::StatusOr<Summary> SolveAndCommit(const KeptColumns& kept) {
    if (job_.strict) stages_.verify = CheckAllValid;
    ASSIGN_OR_RETURN(const auto result_sink,
                     format_.create_sink(output_, {RecordKind::kResults, kept,
                                                   job_.engine.solve.extras}));
    ReportingSink sink(*result_sink, context_.reporter);
    stages_.sink = &sink;
    const absl::Status run_status = RunPipeline(job_.run, stages_);
    tables_status_ = context_.engine.CheckTables();
    RETURN_IF_ERROR(tables_status_);
    RETURN_IF_ERROR(run_status);
    // The final sync may take long.
    if (log_) RETURN_IF_ERROR(log_->Save());
    Summary summary = summary_builder_.Summarize();
    summary.range = MakeInputRange(job_);
    RETURN_IF_ERROR(WriteResultTrailer(format_, summary, output_));
    RETURN_IF_ERROR(context_.record_output ? SealAndRecord(summary)
                                           : output_.Seal());
    if (context_.before_commit)
      RETURN_IF_ERROR(context_.before_commit(summary));
    if (context_.commits_output) RETURN_IF_ERROR(output_.Commit());
    return summary;
  }

  // Keeps the partial file for --resume, unless its results may be wrong or
  // `failure` is an input or usage error, which a retry would repeat.
  void CleanUpAfterFailure(const absl::Status& failure) {
    // Without a log, the partial file is still an earlier run's.
    const bool should_discard =
        log_ ? IsInputError(failure) || IsUsageError(failure) ||
                   !tables_status_.ok() || output_.checksum().length == 0
             : GetRegularFileSize(output_.file().file().name()) == 0;
    if (should_discard) {
      output_.file().Discard();
    } else if (log_) {
      log_->Save().IgnoreError();  // The disk may be full.
    }
  }

 private:
  // A run with other limits may resume too, but it reuses the earlier results
  // only if they are still valid.
  absl::StatusOr<SavedState> LoadState(const OutputFile& partial_file,
                                       const Settings& settings) const {
    std::vector limit_flags = {kTimeoutSetting};
    // Without checkpoints, an error costs less than solving from the start.
    if (IsDirectory(context_.engine.options().checkpoint_directory))
      limit_flags.emplace_back("--max-nodes");
    ASSIGN_OR_RETURN(SavedState state,
                     LoadVerifiedState(partial_file, settings, limit_flags));
    ASSIGN_OR_RETURN(const bool can_reuse,
                     CanReuseResults(partial_file.file(), state, settings));
    if (can_reuse) return SavedState{settings, std::move(state.points)};
    if (job_.input.warn)
      job_.input.warn(
          absl::StrCat("a limit has changed, so the ",
                       FormatCount(state.points.back().record_count),
                       " results in ", partial_file.file().name(),
                       " are solved again; saved searches are resumed"));
    return SavedState{settings};
  }

  // The results are valid if only --timeout changed and none of them timed out.
  absl::StatusOr<bool> CanReuseResults(const File& partial_file,
                                       const SavedState& state,
                                       const Settings& settings) const {
    if (state.settings == settings || state.points.empty()) return true;
    if (RemoveSetting(kTimeoutSetting, state.settings) !=
        RemoveSetting(kTimeoutSetting, settings))
      return false;
    const Settings::value_type no_timeout(kTimeoutSetting, kUnset);
    if (std::ranges::contains(state.settings, no_timeout)) return true;
    SummaryBuilder summary_builder;
    RETURN_IF_ERROR(
        CountPartialResults(partial_file, state.points.back().output.length,
                            format_, job_.run.thread_count, summary_builder));
    return !CanImproveWithLargerLimits(summary_builder.Summarize(),
                                       job_.engine.solve.extras,
                                       /*has_timeout=*/true);
  }

  absl::Status SealAndRecord(const Summary& summary) {
    // Seal() closes the file, and on SMB its lock prevents reopening it.
    const File& open_file = output_.file().file();
    ASSIGN_OR_RETURN(const File partial_file,
                     File::Duplicate(open_file.descriptor(), open_file.name()));
    RETURN_IF_ERROR(output_.Seal());
    Checksum checksum;
    if (!IsWrittenInPlace(job_.output.path))
      RETURN_IF_ERROR(ReadByteRange(
          partial_file, 0, UINT64_MAX,
          [&](std::string_view bytes) { checksum.Append(bytes); }));
    return context_.record_output(summary, checksum);
  }

  // Reports the invalid rows among the first `record_count` input records.
  absl::Status ReportResumedRows(int64_t record_count) const {
    ReadOptions options =
        job_.input.CopyForInstances(job_.engine.solve.bindings);
    options.is_partial = true;
    options.warn = nullptr;
    ASSIGN_OR_RETURN(const auto inputs, InputFiles::Open(options));
    BatchReader reader(*inputs);
    while (record_count > 0) {
      ASSIGN_OR_RETURN(Batch* const batch, reader.Next());
      if (batch == nullptr) break;
      context_.engine.Validate(*batch);
      InvalidRowBuffer invalid_rows(context_.reporter);
      invalid_rows.Add(
          {*batch, 0, std::min<size_t>(batch->size(), record_count)});
      RETURN_IF_ERROR(invalid_rows.Report());
      record_count -= batch->size();
    }
    return absl::OkStatus();
  }

  const SolveJob& job_;
  const RunContext& context_;
  InputFiles& inputs_;
  const Format& format_;
  Output output_;

  SummaryBuilder summary_builder_;
  Stages stages_;
  std::optional<ResumeLog> log_;
  absl::Status tables_status_;  // An error if a table file changed.
};

}  // namespace

bool CanImproveWithLargerLimits(const Summary& summary, ExtraColumns extras,
                                bool has_timeout) {
  // A board that timed out may lack its next moves and still count as solved.
  if (has_timeout && extras.bounds && extras.next_moves) return true;
  return std::ranges::any_of(summary.problems,
                             [](const ProblemSummary& problem) {
                               return problem.gave_up + problem.bounded > 0;
                             });
}

Settings GetSettings(SolveJob job) {
  Settings settings = {{"solvemill's version", std::string(kVersion)}};
  for (const Option& option : DeclareOptions(job)) {
    if (option.changes_output)
      settings.emplace_back("--" + option.label.name,
                            absl::Utf8SafeCHexEscape(option.get()));
  }
  settings.emplace_back("the number of inputs",
                        absl::StrCat(job.input.paths.size()));
  for (const std::string& path : job.input.paths) {
    // Omits the directory, which may be mounted elsewhere in the next run.
    const std::string name = absl::Utf8SafeCHexEscape(
        std::filesystem::path(path).filename().string());
    settings.emplace_back(
        "an input",
        absl::StrCat(name, " of ", GetRegularFileSize(path).value_or(0),
                     " bytes"));
    for (const PartitionKey& key : ParsePartitionKeys(path))
      settings.emplace_back("a partition key",
                            absl::Utf8SafeCHexEscape(absl::StrCat(
                                key.name, "=", key.value.value_or(""))));
  }
  return settings;
}

absl::StatusOr<SolveReport> SolveIntoFile(const SolveJob& job,
                                          const RunContext& context) {
  ASSIGN_OR_RETURN(OutputPlan plan, PlanOutput(job.output, job.input.paths));
  if (job.resume && !plan.is_resumable())
    return MakeUsageError(
        "--resume needs an output that is an uncompressed binpb file, or a "
        "directory");
  const bool is_rereadable = std::ranges::none_of(job.input.paths, IsStream);
  if (job.resume && !is_rereadable)
    return MakeUsageError(
        "--resume needs inputs that are regular files, not pipes");
  const bool is_resumable =
      job.saves_state && plan.is_resumable() && is_rereadable;

  ReadOptions input = job.input.CopyForInstances(job.engine.solve.bindings);
  input.computes_checksums = is_resumable;
  ASSIGN_OR_RETURN(const auto inputs,
                   InputFiles::Open(input, context.stop.get_token()));
  plan.InheritInputFormat(inputs->first_format());
  ASSIGN_OR_RETURN(const KeptColumns kept,
                   BindColumns(job, *inputs, *plan.format));
  ASSIGN_OR_RETURN(Output output,
                   CreateOutput(plan, {.resumable = is_resumable}));
  SolveRun run(job, context, *inputs, *plan.format, std::move(output));
  SolveReport report;
  absl::Status status = CatchExceptions([&]() -> absl::Status {
    if (is_resumable) {
      ASSIGN_OR_RETURN(report.resumed_count, run.BeginResumeLog());
    }
    ASSIGN_OR_RETURN(report.summary, run.SolveAndCommit(kept));
    return absl::OkStatus();
  });
  if (status.ok()) return report;
  if (is_resumable) run.CleanUpAfterFailure(status);
  return status;
}

absl::Status CheckInputs(const SolveJob& job, const Engine& engine) {
  assert(job.output.format != nullptr);
  ASSIGN_OR_RETURN(
      const auto inputs,
      InputFiles::Open(job.input.CopyForInstances(job.engine.solve.bindings)));
  RETURN_IF_ERROR(BindColumns(job, *inputs, *job.output.format).status());
  // The layout of judge text is detected only by reading it.
  if (job.input.is_partial && !inputs->first_format().is_numbers_only)
    return absl::OkStatus();
  BatchReader reader(*inputs);
  while (true) {
    ASSIGN_OR_RETURN(Batch* const batch, reader.Next());
    if (batch == nullptr || job.input.is_partial) break;
    if (!job.strict) continue;
    engine.Validate(*batch);
    RETURN_IF_ERROR(CheckAllValid(*batch));
  }
  return absl::OkStatus();
}

}  // namespace solvemill
