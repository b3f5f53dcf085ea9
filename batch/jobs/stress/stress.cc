#include "batch/jobs/stress/stress.h"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/input_files.h"
#include "batch/io/file.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/jobs/show/show.h"
#include "batch/jobs/stress/process.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/registry.h"
#include "tbb/parallel_for.h"
#include "tbb/partitioner.h"

namespace solvemill {
namespace {

constexpr int64_t kDefaultRunCount = 1000;
constexpr double kDefaultTimeoutSeconds = 2;

std::optional<Failure> JudgeRun(const Case& test_case,
                                const ProcessResult& result,
                                double timeout_seconds) {
  using enum ProcessResult::Termination;
  constexpr size_t kMaxShownBytes = 200;
  const std::string_view actual =
      absl::StripAsciiWhitespace(result.standard_output);
  const bool is_correct = actual == std::to_string(test_case.answer);
  if (result.termination == kExit && result.code == 0 && is_correct)
    return std::nullopt;

  Failure failure = {
      .kind = Failure::Kind::kCrash,
      .test_case = test_case,
      .actual = std::string(TruncateUtf8(actual, kMaxShownBytes)),
      .error_output = result.error_output};
  std::string summary;
  if (result.termination == kSignal) {
    summary = absl::StrCat("crash, by signal ", result.code, " (",
                           strsignal(result.code), ")");
  } else if (result.termination == kCpuTimeout) {
    failure.kind = Failure::Kind::kTimeout;
    summary =
        absl::StrCat("timeout, after ", timeout_seconds, " s of CPU time");
  } else if (result.termination == kWallTimeout) {
    failure.kind = Failure::Kind::kTimeout;
    summary = absl::StrCat("timeout, after ", kWallTimeFactor * timeout_seconds,
                           " s of wall-clock time");
  } else if (result.termination == kExit && result.code != 0) {
    summary = absl::StrCat("crash, with exit code ", result.code);
  } else {
    failure.kind = Failure::Kind::kWrong;
    summary =
        result.termination == kOutputLimit ? "too much output" : "wrong answer";
  }
  if (is_correct) {
    failure.description =
        absl::StrCat(summary, "; its output, ", actual, ", is correct");
    return failure;
  }
  int64_t number = 0;
  const bool is_number =
      absl::SimpleAtoi(actual, &number) && actual == std::to_string(number);
  failure.description = absl::StrCat(
      summary, ": expected ", test_case.answer, ", got ",
      actual.empty() ? "nothing"
      : is_number    ? std::string(actual)
                     : QuoteText(actual),
      result.is_input_unread ? "; the program never read its input" : "");
  return failure;
}

// Runs cases in parallel, with the same results as running them serially.
class Tester {
 public:
  // `on_run` is called after each run, on any thread.
  Tester(const StressJob& job, std::function<void()> on_run)
      : timeout_seconds_(job.timeout_seconds.value_or(kDefaultTimeoutSeconds)),
        launcher_(job.command, std::chrono::duration<double>(timeout_seconds_)),
        thread_count_(ResolveThreadCount(job.run.thread_count)),
        on_run_(std::move(on_run)) {}

  // Removes cases from the front of `cases`, up to and including the first that
  // fails. Results are cached by input until ClearResults().
  absl::StatusOr<std::optional<Failure>> FindNextFailure(
      std::span<const Case>& cases) {
    while (!cases.empty()) {
      const Case& next = cases.front();
      if (!results_.contains(next.input))
        RETURN_IF_ERROR(RunUntilFailure(cases));
      Result& result = results_.at(next.input);
      if (std::exchange(result.needs_serial_retry, false)) {
        const bool was_timeout =
            result.failure->kind == Failure::Kind::kTimeout;
        ASSIGN_OR_RETURN(result.failure, RunCase(next));
        has_flaky_failure_ |= !result.failure && !was_timeout;
      }
      cases = cases.subspan(1);
      if (result.failure) return result.failure;
    }
    return std::nullopt;
  }

  void ClearResults() { results_.clear(); }

  void AppendWarnings(std::vector<std::string>& warnings) const {
    if (has_orphans_)
      warnings.emplace_back(
          "the program left processes running; they were killed");
    if (has_flaky_failure_)
      warnings.emplace_back(
          "a failure did not repeat when the program ran alone; it may depend "
          "on "
          "chance, or write to a file, which needs --threads 1");
  }

 private:
  struct Result {
    std::optional<Failure> failure;
    // Concurrent runs may have slowed the program, or used the same files.
    bool needs_serial_retry = false;
  };

  absl::StatusOr<std::optional<Failure>> RunCase(const Case& test_case) {
    ASSIGN_OR_RETURN(const ProcessResult result,
                     launcher_.Run(test_case.input));
    if (result.has_orphans) has_orphans_ = true;
    on_run_();
    return JudgeRun(test_case, result, timeout_seconds_);
  }

  absl::Status RunUntilFailure(std::span<const Case> cases) {
    std::mutex mutex;
    absl::Status status;
    const auto work = [&](int) {
      std::unique_lock lock(mutex);
      while (status.ok() && !cases.empty()) {
        const Case& next = cases.front();
        cases = cases.subspan(1);
        if (results_.try_emplace(next.input).second) {
          lock.unlock();
          const absl::StatusOr<std::optional<Failure>> result = RunCase(next);
          lock.lock();
          status.Update(result.status());
          const std::optional<Failure> failure = result.value_or(std::nullopt);
          results_[next.input] = {failure, failure && thread_count_ > 1};
        }
        if (results_[next.input].failure) cases = {};
      }
    };
    RETURN_IF_ERROR(RunWithThreads(thread_count_, [&] {
      tbb::parallel_for(0, thread_count_, work, tbb::simple_partitioner());
      return absl::OkStatus();
    }));
    if (launcher_.KillOrphans()) has_orphans_ = true;
    return status;
  }

  const double timeout_seconds_;
  const Launcher launcher_;
  const int thread_count_;
  const std::function<void()> on_run_;
  std::atomic<bool> has_orphans_ = false;
  bool has_flaky_failure_ = false;
  absl::flat_hash_map<std::string, Result> results_;  // By input.
};

// Runs generated cases in batches, up to the first failure.
absl::Status FindFailure(const StressJob& job, const CaseGenerator& generator,
                         Tester& tester, StressReport& report) {
  constexpr size_t kCasesPerBatch = 256;
  std::vector<Case> batch;
  const auto run_batch = [&]() -> absl::Status {
    std::span<const Case> rest = batch;
    ASSIGN_OR_RETURN(report.failure, tester.FindNextFailure(rest));
    report.run_count += std::ssize(batch) - std::ssize(rest);
    batch.clear();
    if (!report.failure) tester.ClearResults();
    return absl::OkStatus();
  };
  const int64_t run_count = job.run_count.value_or(kDefaultRunCount);
  absl::Status status;
  const auto add_case = [&](Case next) {
    batch.push_back(std::move(next));
    if (batch.size() == kCasesPerBatch) status = run_batch();
    return status.ok() && !report.failure;
  };
  RETURN_IF_ERROR(generator.ListCases(run_count, run_count / 3,
                                      job.seed.value_or(0), add_case));
  return status.ok() && !report.failure ? run_batch() : status;
}

// Replaces `failure` with smaller cases that have the same Kind of failure,
// until there is none or kMaxTimeouts runs have timed out.
absl::Status ShrinkFailure(const CaseGenerator& generator, Tester& tester,
                           Failure& failure,
                           std::vector<std::string>& warnings) {
  constexpr int kMaxTimeouts = 10;
  ASSIGN_OR_RETURN(std::vector<Case> neighbors,
                   generator.ListSmallerCases(failure.test_case));
  std::span<const Case> rest = neighbors;
  for (int timeout_count = 0; timeout_count < kMaxTimeouts;) {
    ASSIGN_OR_RETURN(const std::optional<Failure> next,
                     tester.FindNextFailure(rest));
    if (!next) return absl::OkStatus();
    timeout_count += next->kind == Failure::Kind::kTimeout;
    if (next->kind != failure.kind) continue;
    failure = *next;
    ASSIGN_OR_RETURN(neighbors, generator.ListSmallerCases(failure.test_case));
    rest = neighbors;
  }
  warnings.push_back(
      absl::StrCat("shrinking stopped after ", kMaxTimeouts,
                   " timeouts, so a smaller input may fail too"));
  return absl::OkStatus();
}

absl::Status RunTestFiles(const std::vector<std::string>& paths,
                          const Problem& problem,
                          const CaseGenerator& generator, Tester& tester,
                          StressReport& report) {
  std::vector<Case> tests;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(tests.emplace_back(), LoadCase(path, problem, generator));
  }
  report.run_count = std::ssize(tests);
  for (std::span<const Case> rest = tests; !rest.empty();) {
    ASSIGN_OR_RETURN(const std::optional<Failure> next,
                     tester.FindNextFailure(rest));
    if (!next) break;
    report.failed_tests.push_back(absl::StrCat(
        paths[tests.size() - rest.size() - 1], ": ", next->description));
    if (!report.failure ||
        next->test_case.input.size() < report.failure->test_case.input.size())
      report.failure = next;
  }
  return absl::OkStatus();
}

// ShowInstance() reads and writes files, so it runs in a temporary directory.
absl::StatusOr<std::string> DrawCase(const Case& test_case,
                                     const StressJob& job) {
  std::error_code ignored;
  std::string directory =
      std::filesystem::temp_directory_path(ignored) / "solvemill-XXXXXX";
  if (mkdtemp(directory.data()) == nullptr)
    return MakeSystemError(directory, "create");
  const absl::Cleanup remove_directory = [&] {
    std::filesystem::remove_all(directory, ignored);
  };
  RETURN_IF_ERROR(WriteFile(directory + "/1.in", test_case.input));
  RETURN_IF_ERROR(ShowInstance(
      {.input = {.paths = {directory + "/1.in"}, .problem = job.problem},
       .svg_path = directory + "/1.svg",
       .engine = {.tables = job.tables}}));
  return ReadIfPresent(directory + "/1.svg");
}

}  // namespace

Options DeclareOptions(StressJob& job) {
  return {
      MakeIntegerOption(
          {"runs", "N", "How many instances to run (default 1000)"}, 1,
          kMaxInt64, job.run_count),
      MakeIntegerOption({"seed", "S", "Random seed (default 0)"}, 0, kMaxInt64,
                        job.seed),
      MakeSecondsOption({"timeout", "SECONDS",
                         "CPU time limit per run (default 2); the wall-clock "
                         "limit is five times that"},
                        job.timeout_seconds),
      MakePathOption(
          {"tests", "DIR",
           "Run the .in files in DIR instead, and list those that fail"},
          job.test_directory),
      MakeOverwriteOption(job.overwrite),
  };
}

absl::StatusOr<StressReport> StressProgram(const StressJob& job) {
  const Problem& problem = GetProblem(job.problem);
  if (!problem.judge_text) return problem.MakeUnsupportedError("judge text");
  if (job.test_directory && (job.run_count || job.seed))
    return MakeUsageError("--tests cannot be combined with --runs or --seed");
  std::vector<std::string> tests;
  if (job.test_directory) {
    ASSIGN_OR_RETURN(tests, ListCaseFiles(*job.test_directory));
  }
  if (job.output_directory) {
    RETURN_IF_ERROR(CheckOutputPath(
        std::filesystem::path(*job.output_directory) / "1.in", tests));
    RETURN_IF_ERROR(CheckCanCreateDirectory(*job.output_directory));
  } else if (job.overwrite) {
    return MakeOutputDirectoryError("--overwrite");
  }

  const int64_t total_runs = job.test_directory
                                 ? std::ssize(tests)
                                 : job.run_count.value_or(kDefaultRunCount);
  std::mutex mutex;
  int64_t completed_runs = 0;
  StressReport report;
  const auto show_progress = [&] {
    const std::scoped_lock lock(mutex);
    Progress progress = {++completed_runs};
    // The number of runs for shrinking is unknown.
    if ((job.test_directory || !report.failure) && completed_runs <= total_runs)
      progress.fraction = static_cast<double>(completed_runs) / total_runs;
    if (job.run.on_progress) job.run.on_progress(progress);
  };
  TableStore tables(job.tables);
  const CaseGenerator generator(problem, tables);
  {
    Tester tester(job, show_progress);
    if (job.test_directory) {
      RETURN_IF_ERROR(RunTestFiles(tests, problem, generator, tester, report));
    } else {
      RETURN_IF_ERROR(FindFailure(job, generator, tester, report));
      if (report.failure)
        RETURN_IF_ERROR(
            ShrinkFailure(generator, tester, *report.failure, report.warnings));
    }
    tester.AppendWarnings(report.warnings);
  }
  RETURN_IF_ERROR(tables.CheckUnchanged());
  return report;
}

absl::Status SaveFailure(const Case& test_case, const StressJob& job) {
  CaseFiles files;
  AddCaseFiles(test_case, "1", files);
  ASSIGN_OR_RETURN(files["1.svg"], DrawCase(test_case, job));
  return SaveCaseFiles(files, *job.output_directory, job.overwrite);
}

}  // namespace solvemill
