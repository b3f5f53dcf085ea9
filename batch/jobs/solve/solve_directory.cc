#include "batch/jobs/solve/solve_directory.h"

#include <fcntl.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/json/encoder.h"
#include "batch/formats/registry.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/pipeline/threads.h"
#include "solvers/parallel/thread_group.h"
#include "tbb/parallel_for.h"

namespace solvemill {
namespace {

struct FileColumns {
  std::string_view path;
  std::map<std::string, std::string> types;  // By name. Text formats have "".
};

absl::StatusOr<FileColumns> ReadColumns(const std::string& path) {
  ASSIGN_OR_RETURN(Input input,
                   OpenInput(path, std::make_shared<ReadOptions>()));
  FileColumns file{path};
  if (input.format->read_schema == nullptr) return file;
  ASSIGN_OR_RETURN(const InputSchema schema,
                   input.format->read_schema(input, {}));
  for (const InputSchema::Column& column : schema.columns())
    file.types[column.name] =
        column.type != nullptr ? column.type->description : "";
  return file;
}

// Describes a column of `file` that `other` lacks, or has with another type.
std::optional<std::string> FindUnmatchedColumn(const FileColumns& file,
                                               const FileColumns& other) {
  for (const auto& [name, type] : file.types) {
    const auto match = other.types.find(name);
    if (match == other.types.end())
      return absl::StrCat(QuoteText(name), " is in ", file.path,
                          ", but not in ", other.path);
    if (!type.empty() && !match->second.empty() && type != match->second)
      return absl::StrCat(QuoteText(name), " holds ", type, " in ", file.path,
                          ", but ", match->second, " in ", other.path);
  }
  return std::nullopt;
}

// Describes the first difference in column names or types among the finished
// `parts`. It reads the files, so it also covers parts from earlier runs.
std::optional<std::string> FindColumnDifference(
    std::span<const PartReport> parts) {
  std::optional<FileColumns> reference;
  for (const PartReport& part : parts) {
    if (!part.summary) continue;
    absl::StatusOr<FileColumns> file = ReadColumns(part.output);
    // A JSON file without rows names no columns.
    if (!file.ok() || file->types.empty()) continue;
    if (reference) {
      if (auto difference = FindUnmatchedColumn(*reference, *file))
        return difference;
      if (auto difference = FindUnmatchedColumn(*file, *reference))
        return difference;
    }
    // Prefer a file with types as the reference.
    if (!reference || !file->types.begin()->second.empty())
      reference = *std::move(file);
  }
  return std::nullopt;
}

uint32_t ComputeChecksum(const Settings& settings) {
  return Checksum::Compute(
             absl::StrJoin(settings, "\n", absl::PairFormatter("\t")))
      .crc;
}

// `job` must have no input paths, since they would be copied for each part.
SolveJob MakePartJob(SolveJob job, const PartPath& part) {
  job.input.paths = {part.input};
  job.input.shares_flags = true;
  job.output = {OutputDirectory(job).GetPath(part.output), part.format};
  return job;
}

class DirectoryRun {
 public:
  DirectoryRun(const SolveJob& job, std::span<const PartPath> parts,
               const RunContext& context, DirectoryReport& report)
      : job_(job),
        parts_(parts),
        context_(context),
        report_(report),
        directory_(job_),
        has_rejects_(parts.size()) {
    job_.input.paths.clear();
    for (const PartPath& part : parts) {
      input_sizes_.push_back(GetRegularFileSize(part.input).value_or(0));
      total_bytes_ += input_sizes_.back();
    }
  }

  absl::StatusOr<SolveReport> Run() {
    // Its lock excludes other runs from the directory.
    ASSIGN_OR_RETURN(const auto summary_file,
                     OutputFile::Create(directory_.GetPath(kSummaryFile)));
    ASSIGN_OR_RETURN(plan_, directory_.Plan(parts_, report_.stale));
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (plan_.outputs[i].is_foreign && !job_.overwrite)
        RETURN_IF_ERROR(CheckOutputIdentical(i));
    }
    RETURN_IF_ERROR(directory_.BeginRun(plan_));
    absl::Status status = SolveAllParts();
    if (status.ok()) status = ConcatenateRejects();
    // A failed run prunes nothing: a renamed input may have no new result yet.
    if (status.ok()) status = directory_.RemoveObsoleteFiles(plan_);
    WarnIfColumnsDiffer();
    directory_.RemoveUnusedClaims(plan_);
    // Never a usage error, since the directory has changed.
    if (!status.ok()) return absl::Status(status.code(), status.message());

    SolveReport report{report_.SumSummaries(), resumed_count_};
    if (job_.prune)
      report.pruned_count = std::exchange(report_.stale, {}).size();
    if (context_.before_commit)
      RETURN_IF_ERROR(context_.before_commit(report.summary));
    Summary directory_summary = plan_.appended_summary;
    directory_summary.Add(report.summary);
    RETURN_IF_ERROR(
        summary_file->Write(json::EncodeSummary(directory_summary)));
    RETURN_IF_ERROR(summary_file->Commit());
    RETURN_IF_ERROR(WriteFile(directory_.GetPath(kSuccessFile), ""));
    return report;
  }

 private:
  using State = PartReport::State;

  // Solves part `i` without publishing it, and fails unless the foreign file at
  // its output path has the same bytes.
  absl::Status CheckOutputIdentical(size_t i) const {
    SolveJob job = MakePartJob(job_, parts_[i]);
    job.resume = job.saves_state = false;
    job.run.on_progress = nullptr;
    RunContext context{context_.engine};
    context.record_output = [&](const Summary&, const Checksum& output) {
      return CheckReplaceable(job.output.path, {&output, 1});
    };
    context.commits_output = false;
    return SolveIntoFile(job, context).status();
  }

  // Starts the largest parts first, so that none runs alone at the end.
  absl::Status SolveAllParts() {
    std::vector<size_t> order(parts_.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, std::greater(),
                             [this](size_t i) { return input_sizes_[i]; });
    std::stop_source stop = context_.stop;
    const auto run_part = [&](int64_t position) {
      const size_t i = order[position];
      const absl::Status status =
          CatchExceptions([&] { return SolveOrSkipPart(i); });
      if (!status.ok() &&
          !(absl::IsCancelled(status) && stop.stop_requested())) {
        RecordFailure(i, status);
        if (!job_.keep_going) stop.request_stop();
      }
      return absl::OkStatus();  // An error would defeat --keep-going.
    };
    parallel::TryForEach(std::ssize(order), stop.get_token(), run_part)
        .IgnoreError();
    return FindFirstFailure();
  }

  void RecordFailure(size_t i, const absl::Status& failure) {
    report_.parts[i].state = State::kFailed;
    report_.parts[i].error = failure;
  }

  // A canceled part may have an error that precedes the one that canceled it.
  // Solving it could take hours, so its input is only read.
  absl::Status FindFirstFailure() {
    if (!std::ranges::contains(report_.parts, State::kFailed,
                               &PartReport::state))
      return context_.stop.stop_requested() ? absl::CancelledError()
                                            : absl::OkStatus();
    size_t index = 0;
    for (; report_.parts[index].state != State::kFailed; ++index) {
      if (report_.parts[index].state != State::kNotRun) continue;
      const absl::Status status =
          CheckInputs(MakePartJob(job_, parts_[index]), context_.engine);
      if (status.ok()) continue;
      RecordFailure(index, status);
      break;
    }
    const absl::Status& failure = report_.parts[index].error;
    for (const PartReport& part : std::span(report_.parts).subspan(index + 1)) {
      if (job_.keep_going && !part.error.ok() && part.error != failure)
        job_.input.diagnostics->Warn(std::string(part.error.message()));
    }
    return failure;
  }

  // Reports the total progress after part `i` went from `previous` to
  // `current`.
  void UpdateProgress(size_t i, Progress& previous, const Progress& current) {
    if (!job_.run.on_progress) return;
    const std::scoped_lock lock(mutex_);
    record_count_ += current.record_count - previous.record_count;
    completed_bytes_ += input_sizes_[i] * (current.fraction.value_or(0) -
                                           previous.fraction.value_or(0));
    previous = current;
    job_.run.on_progress(
        {record_count_,
         total_bytes_ > 0
             ? std::clamp(completed_bytes_ / total_bytes_, 0.0, 1.0)
             : 1});
  }

  absl::Status SolveOrSkipPart(size_t i) {
    SolveJob job = MakePartJob(job_, parts_[i]);
    Progress last_progress;
    job.run.on_progress = [&](const Progress& current) {
      UpdateProgress(i, last_progress, current);
    };

    Settings settings = GetSettings(job);
    settings.emplace_back("format", job.output.format->name);
    // The lines of --rejects name the input.
    if (context_.reporter.write)
      settings.emplace_back("rejects", parts_[i].input);
    PartState state{ComputeChecksum(settings)};
    ASSIGN_OR_RETURN(
        state.input,
        ComputeFileChecksum(parts_[i].input, context_.stop.get_token()));
    const std::optional<PartState>& previous = plan_.outputs[i].state;
    // A result in which nothing timed out is valid for any --timeout.
    const uint32_t untimed_checksum =
        ComputeChecksum(RemoveSetting(kTimeoutSetting, settings));
    const bool is_done =
        job.resume && previous &&
        (previous->settings_checksum == state.settings_checksum ||
         previous->settings_checksum == untimed_checksum) &&
        previous->input == state.input && HasIntactRejects(i, *previous);
    if (is_done) state = *previous;
    ASSIGN_OR_RETURN(const int64_t resumed_count,
                     is_done ? state.summary.instance_count
                             : SolvePart(i, job, untimed_checksum, state));
    UpdateProgress(i, last_progress, {last_progress.record_count, 1});

    const std::scoped_lock lock(mutex_);
    report_.parts[i].state = is_done ? State::kSkipped : State::kSolved;
    report_.parts[i].summary = state.summary;
    resumed_count_ += resumed_count;
    has_rejects_[i] = state.rejects.length > 0;
    return absl::OkStatus();
  }

  // Whether the --rejects lines that `previous` records for part `i` are
  // intact.
  bool HasIntactRejects(size_t i, const PartState& previous) const {
    return previous.rejects.length == 0 ||
           ComputeFileChecksum(directory_.GetRejectsPath(parts_[i].output),
                               context_.stop.get_token())
                   .value_or(Checksum()) == previous.rejects;
  }

  // Completes and saves `state`. Returns how many results an earlier run had
  // left in a partial file.
  absl::StatusOr<int64_t> SolvePart(size_t i, SolveJob& job,
                                    uint32_t untimed_checksum,
                                    PartState& state) const {
    const std::string& part = parts_[i].output;
    RETURN_IF_ERROR(directory_.ClaimPart(part));
    RETURN_IF_ERROR(RemoveFile(directory_.GetRejectsPath(part)));
    std::optional<File> rejects;
    RunContext context{context_.engine, context_.reporter};
    if (context.reporter.write) {
      context.reporter.write = [&](std::string_view lines) -> absl::Status {
        if (!rejects) {
          ASSIGN_OR_RETURN(rejects, File::Open(directory_.GetRejectsPath(part),
                                               O_WRONLY | O_CREAT | O_EXCL));
        }
        state.rejects.Append(lines);
        return rejects->Write(lines);
      };
    }
    context.record_output = [&](const Summary& summary,
                                const Checksum& output) {
      if (rejects) RETURN_IF_ERROR(rejects->Close());
      state.summary = summary;
      if (!job.engine.solve.timeout ||
          !CanImproveWithLargerLimits(summary, job.engine.solve.extras,
                                      /*has_timeout=*/true))
        state.settings_checksum = untimed_checksum;
      state.output = output;
      return directory_.SaveState(plan_.outputs[i], state);
    };
    const std::stop_callback forward_stop(context_.stop.get_token(),
                                          [&] { context.stop.request_stop(); });
    ASSIGN_OR_RETURN(const OutputPlan plan,
                     PlanOutput(job.output, job.input.paths));
    job.resume = job.resume && plan.is_resumable();
    absl::StatusOr<SolveReport> report = SolveIntoFile(job, context);
    // A part that cannot be resumed is solved from the start.
    if (std::exchange(job.resume, false) &&
        absl::IsFailedPrecondition(report.status()) &&
        !context.stop.stop_requested())
      report = SolveIntoFile(job, context);
    RETURN_IF_ERROR(report.status());
    return report->resumed_count;
  }

  absl::Status ConcatenateRejects() const {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (!has_rejects_[i]) continue;
      ASSIGN_OR_RETURN(
          const File file,
          File::Open(directory_.GetRejectsPath(parts_[i].output), O_RDONLY));
      absl::Status write_status;
      RETURN_IF_ERROR(
          ReadByteRange(file, 0, UINT64_MAX, [&](std::string_view lines) {
            write_status.Update(context_.reporter.write(lines));
          }));
      RETURN_IF_ERROR(write_status);
    }
    return absl::OkStatus();
  }

  // Only kept columns can differ.
  void WarnIfColumnsDiffer() const {
    if (!job_.keep) return;
    if (const auto difference = FindColumnDifference(report_.parts))
      job_.input.diagnostics->Warn("the parts' columns differ: " + *difference);
  }

  SolveJob job_;  // The parts' common job, without input paths.
  const std::span<const PartPath> parts_;
  const RunContext& context_;
  DirectoryReport& report_;

  const OutputDirectory directory_;
  DirectoryPlan plan_;
  std::vector<uint64_t> input_sizes_;
  uint64_t total_bytes_ = 0;

  std::mutex mutex_;
  int64_t record_count_ = 0;
  double completed_bytes_ = 0;
  int64_t resumed_count_ = 0;
  std::vector<bool> has_rejects_;  // By part index.
};

}  // namespace

absl::StatusOr<std::vector<PartPath>> BindParts(SolveJob job,
                                                const Engine& engine,
                                                DirectoryReport& report) {
  ASSIGN_OR_RETURN(std::vector<PartPath> parts, PlanParts(job));
  const OutputDirectory directory(job);
  RETURN_IF_ERROR(CheckOutputPath(directory.GetPath(kSummaryFile), {}));
  RETURN_IF_ERROR(CheckOutputPath(directory.GetPath(kSuccessFile), {}));
  for (const PartPath& part : parts) {
    report.parts.push_back({part.input, directory.GetPath(part.output)});
    RETURN_IF_ERROR(CheckOutputPath(report.parts.back().output, {}));
  }

  job.input.paths.clear();
  job.input.is_partial = true;
  std::vector<absl::Status> statuses(parts.size());
  RETURN_IF_ERROR(RunWithThreads(job.run.thread_count, [&] {
    tbb::parallel_for(size_t{0}, parts.size(), [&](size_t i) {
      statuses[i] = CheckInputs(MakePartJob(job, parts[i]), engine);
    });
    return absl::OkStatus();
  }));
  // Any other error is reported in input order, when its part runs.
  for (const absl::Status& status : statuses) {
    if (!job.keep_going && (IsUsageError(status) || IsBindError(status)))
      return status;
  }
  RETURN_IF_ERROR(job.input.diagnostics->Verify());
  return parts;
}

absl::StatusOr<SolveReport> SolveIntoDirectory(const SolveJob& job,
                                               std::span<const PartPath> parts,
                                               const RunContext& context,
                                               DirectoryReport& report) {
  return CallWithThreads(job.run.thread_count, [&] {
    return DirectoryRun(job, parts, context, report).Run();
  });
}

}  // namespace solvemill
