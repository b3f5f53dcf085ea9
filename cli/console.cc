#include "cli/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/core/version.h"
#include "batch/formats/input_files.h"
#include "batch/formats/json/encoder.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/text/escapes.h"

namespace solvemill {
namespace {

std::string ToJson(const std::string& text) {
  std::string quoted;
  json::AppendString(ToUtf8(text), quoted);
  return quoted;
}

std::string ToJson(const absl::Status& failure) {
  return failure.ok() ? "null" : ToJson(std::string(failure.message()));
}

std::string ToJson(const std::optional<Summary>& summary) {
  if (!summary) return "null";
  std::string line = json::EncodeSummary(*summary);
  absl::StripTrailingAsciiWhitespace(&line);
  return line;
}

std::string ToJson(const PartReport& part) {
  constexpr std::string_view kStates[] = {"not_run", "solved", "skipped",
                                          "failed"};
  return absl::StrFormat(
      R"({"input":%s,"output":%s,"state":"%s","error":%s,"summary":%s})",
      ToJson(part.input), ToJson(part.output),
      kStates[std::to_underlying(part.state)], ToJson(part.error),
      ToJson(part.summary));
}

std::string ToJson(const std::optional<Failure>& failure) {
  if (!failure) return "null";
  constexpr std::string_view kKinds[] = {"wrong", "crash", "timeout"};
  return absl::StrFormat(R"({"kind":"%s","input":%s,"expected":%d,"got":%s})",
                         kKinds[std::to_underlying(failure->kind)],
                         ToJson(failure->test_case.input),
                         failure->test_case.answer, ToJson(failure->actual));
}

template <typename Element>
std::string ToJson(const std::vector<Element>& list) {
  const auto append = [](std::string* json, const Element& element) {
    json->append(ToJson(element));
  };
  return absl::StrCat("[", absl::StrJoin(list, ",", append), "]");
}

absl::StatusOr<bool> IsReportFile(const std::string& path) {
  constexpr std::string_view kPrefix = R"({"exit_code":)";
  // Checked first, since another file may be large.
  std::string prefix(kPrefix.size(), '\0');
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  RETURN_IF_ERROR(file.ReadAt(0, prefix).status());
  if (prefix != kPrefix) return false;
  ASSIGN_OR_RETURN(const std::string text, ReadIfPresent(path));
  return text.contains(R"(,"seconds":)") && text.contains(R"(,"version":")") &&
         text.find('\n') == text.size() - 1;
}

constexpr std::chrono::milliseconds kFirstRedrawDelay{500};
constexpr std::chrono::milliseconds kRedrawPeriod{200};
constexpr std::string_view kEraseLine = "\r\x1B[K";
constexpr std::string_view kDisableWrap = "\x1B[?7l";
constexpr std::string_view kEnableWrap = "\x1B[?7h";

void WriteToStderr(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

std::string FormatDuration(double seconds) {
  if (seconds < 60)
    return absl::StrFormat("%.*f s", seconds < 10 ? 2 : 0, seconds);
  const int64_t total_seconds = seconds;
  if (total_seconds < 3600)
    return absl::StrFormat("%d min %d s", total_seconds / 60,
                           total_seconds % 60);
  return absl::StrFormat("%d h %d min", total_seconds / 3600,
                         total_seconds / 60 % 60);
}

std::string FormatRate(int64_t count, double seconds) {
  const double rate = count / seconds;
  if (rate >= 1e6) return absl::StrFormat("%.1f M/s", rate / 1e6);
  if (rate >= 1e4) return absl::StrFormat("%.0f k/s", rate / 1e3);
  return absl::StrFormat("%.*f/s", rate < 10 ? 2 : 0, rate);
}

std::string FormatSearchProgress(const SearchReport& search) {
  return absl::StrCat(
      "at least ", search.bound, " moves, ",
      FormatCount(search.nodes / 1'000'000), " M nodes",
      search.seconds_left
          ? absl::StrCat(", ", FormatDuration(*search.seconds_left),
                         " left at this bound")
          : "");
}

}  // namespace

absl::Status RunReport::BindPaths(const CommandPaths& paths) {
  inputs = paths.inputs;
  if (!path && !paths.summary && !paths.rejects) return absl::OkStatus();
  std::vector<std::string> read_paths = paths.program;
  for (const std::string& input : inputs) {
    std::vector<std::string> files = {input};
    ExpandDirectories(files).IgnoreError();  // The job reports the error.
    read_paths.append_range(files);
  }
  // A report that is written in place is appended to the command's text, so it
  // does not conflict with standard output.
  std::optional<std::string> output = paths.output;
  if (!output && path && !IsWrittenInPlace(*path)) output = kStandardStream;
  const std::pair<std::string_view, std::optional<std::string>> outputs[] = {
      {"--report", path},
      {"--summary", paths.summary},
      {"--rejects", paths.rejects},
      {"the output", output}};
  const auto check_output = [&](size_t index) {
    const auto& [flag, flag_path] = outputs[index];
    if (!flag_path) return absl::OkStatus();
    for (const auto& [other_flag, other_path] :
         std::span(outputs).subspan(index + 1)) {
      if (other_path && HasOutputConflict(*flag_path, *other_path))
        return MakeUsageError(absl::StrCat(flag, " and ", other_flag,
                                           " are the same file: ", *flag_path));
    }
    if (paths.is_reserved != nullptr && output &&
        !IsWrittenInPlace(*flag_path)) {
      const auto relative_path = GetPathWithin(*output, *flag_path);
      if (relative_path && paths.is_reserved(*relative_path))
        return MakeUsageError(absl::StrCat(
            flag, " ", *flag_path,
            " is in the output directory; give it a name such as _",
            flag.substr(2), ".json"));
    }
    return CheckOutputPath(*flag_path, read_paths);
  };
  if (absl::Status status = check_output(0); !status.ok()) {
    path.reset();
    return status;
  }
  RETURN_IF_ERROR(check_output(1));
  return check_output(2);
}

absl::Status RunReport::Write(int exit_code, const absl::Status& failure,
                              double seconds) const {
  if (!path) return absl::OkStatus();
  RETURN_IF_ERROR(CheckOutputPath(*path, {}));
  if (IsUsageError(failure) && !IsWrittenInPlace(*path) &&
      GetRegularFileSize(*path) && !IsReportFile(*path).value_or(false))
    return MakeUsageError(absl::StrCat(
        "--report ", *path, " is not an earlier report, so it is unchanged"));
  std::string json = absl::StrFormat(
      R"({"exit_code":%d,"error":%s,"seconds":%.3f,"version":"%s",)"
      R"("warnings":%s,"inputs":%s,"summary":%s)",
      exit_code, ToJson(failure), seconds, kVersion, ToJson(warnings),
      ToJson(inputs), ToJson(directory ? directory->SumSummaries() : summary));
  if (directory)
    absl::StrAppend(&json, R"(,"stale":)", ToJson(directory->stale),
                    R"(,"parts":)", ToJson(directory->parts));
  if (stress)
    absl::StrAppend(&json, R"(,"runs":)", stress->run_count, R"(,"failure":)",
                    ToJson(stress->failure));
  return WriteFile(*path, json + "}\n");
}

Console::Console()
    : can_redraw_(isatty(STDERR_FILENO)),
      next_redraw_(start_ + kFirstRedrawDelay) {}

absl::Status Console::BindPaths(const CommandPaths& paths) {
  if ((paths.output == kStandardStream && isatty(STDOUT_FILENO)) ||
      (std::ranges::contains(paths.inputs, kStandardStream) &&
       isatty(STDIN_FILENO)))
    can_redraw_ = false;
  return report_.BindPaths(paths);
}

void Console::LogError(std::string_view message) {
  Print(absl::StrCat("solvemill: ", EscapeUnprintable(message), "\n"));
}

void Console::LogWarning(std::string_view message) {
  Print(absl::StrCat("solvemill: warning: ", EscapeUnprintable(message), "\n"));
  const std::scoped_lock lock(mutex_);
  if (report_.path) report_.warnings.emplace_back(message);
}

void Console::LogNotice(std::string_view message) {
  if (!quiet_) Print(absl::StrCat(EscapeUnprintable(message), "\n"));
}

void Console::ShowProgress(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = progress;
  if (!start_fraction_) {
    start_fraction_ = progress.fraction;
    start_fraction_seconds_ = GetElapsedSeconds();
  }
  RefreshProgress();
}

void Console::RefreshProgress() {
  PrintJsonProgressIfDue();
  if (!IsRedrawDue()) return;
  const double seconds = GetElapsedSeconds();
  std::string line =
      absl::StrCat(FormatCount(progress_.record_count), " done, ",
                   FormatRate(progress_.record_count, seconds));
  // A long search predicts the remaining time better than the finished rows do.
  if (longest_search_) {
    absl::StrAppend(&line, "; ", FormatSearchProgress(*longest_search_));
  } else if (progress_.fraction > start_fraction_) {
    const double estimated_seconds = (seconds - start_fraction_seconds_) /
                                     (*progress_.fraction - *start_fraction_);
    absl::StrAppendFormat(
        &line, ", %.0f%%, %s left", 100 * *progress_.fraction,
        FormatDuration(estimated_seconds * (1 - *progress_.fraction)));
  }
  Redraw(line);
}

void Console::ShowSearchProgress(const SearchReport& search,
                                 bool may_suggest_bounds) {
  constexpr uint64_t kMinReportedNodes = 1'000'000;
  constexpr uint64_t kBoundsHintNodes = 20'000'000;
  node_count_ += search.new_node_count;
  if (search.nodes < kMinReportedNodes) return;
  std::unique_lock lock(mutex_);
  if (!longest_search_ || search.start <= longest_search_->start)
    longest_search_ = search.has_ended ? std::nullopt : std::optional(search);
  RefreshProgress();
  if (search.nodes < kBoundsHintNodes || search.has_ended ||
      !may_suggest_bounds || std::exchange(has_suggested_bounds_, true))
    return;
  lock.unlock();
  LogNotice(absl::StrCat(
      "a board takes at least ", search.bound,
      " moves, and its search may take hours; ",
      "--bounds gives a short solution and proven bounds in seconds"));
}

void Console::ShowBuildProgress(std::string_view table, double fraction) {
  const std::scoped_lock lock(mutex_);
  PrintJsonProgressIfDue();
  if (IsRedrawDue())
    Redraw(absl::StrFormat("building %s: %.0f%%", table, 100 * fraction));
}

void Console::PrintSummary(std::string_view table, int64_t count,
                           std::string_view item_name) {
  if (const std::scoped_lock lock(mutex_);
      progress_style_ == ProgressStyle::kJson) {
    progress_ = {count, 1};
    PrintJsonProgress();
  }
  const double seconds = GetElapsedSeconds();
  if (!quiet_) Print(table);
  LogNotice(absl::StrCat(FormatCount(count), " ", item_name,
                         count == 1 ? "" : "s", " in ", FormatDuration(seconds),
                         " (", FormatRate(count, seconds), ")"));
}

void Console::Print(std::string_view lines) {
  const std::scoped_lock lock(mutex_);
  WriteToStderr(absl::StrCat(
      std::exchange(is_line_drawn_, false) ? kEraseLine : "", lines));
}

void Console::Redraw(std::string_view line) {
  // A line that wrapped could not be erased.
  WriteToStderr(absl::StrCat(kEraseLine, kDisableWrap, line, kEnableWrap));
  is_line_drawn_ = true;
  next_redraw_ = Clock::now() + kRedrawPeriod;
}

void Console::PrintJsonProgress() {
  const double seconds = GetElapsedSeconds();
  last_json_second_ = seconds;
  const std::optional<double> eta_seconds =
      longest_search_ ? longest_search_->seconds_left : std::nullopt;
  WriteToStderr(absl::StrFormat(
      R"({"instances":%d,"fraction":%s,"seconds":%.3f,"nodes":%d,)"
      R"("seconds_left":%s%s})"
      "\n",
      progress_.record_count,
      progress_.fraction ? absl::StrFormat("%.4f", *progress_.fraction)
                         : "null",
      seconds, node_count_.load(),
      eta_seconds ? absl::StrFormat("%.3f", *eta_seconds) : "null",
      longest_search_ ? absl::StrCat(R"(,"bound":)", longest_search_->bound)
                      : ""));
}

void Console::PrintJsonProgressIfDue() {
  if (progress_style_ == ProgressStyle::kJson &&
      GetElapsedSeconds() >= last_json_second_ + 1)
    PrintJsonProgress();
}

bool Console::IsRedrawDue() const {
  return progress_style_ == ProgressStyle::kAuto && can_redraw_ && !quiet_ &&
         Clock::now() >= next_redraw_;
}

absl::Status PrintData(std::string_view text) {
  return WriteFile(std::string(kStandardStream), text);
}

}  // namespace solvemill
