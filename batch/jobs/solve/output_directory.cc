#include "batch/jobs/solve/output_directory.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/numeric/int128.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/output.h"
#include "batch/formats/registry.h"
#include "batch/io/file.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/jobs/stats.h"
#include "tbb/parallel_for.h"

namespace solvemill {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStateDirectory = "_state";
// These differ from all result extensions, so a reader's glob skips them.
constexpr std::string_view kStateSuffix = ".state";
constexpr std::string_view kRejectsSuffix = ".rejects";

absl::StatusOr<const Format*> GetOutputFormat(const InputFile& file,
                                              const SolveJob& job) {
  if (job.output.format != nullptr) return job.output.format;
  const Format* format = job.input.format != nullptr
                             ? job.input.format
                             : NameHints::FromPath(file.path).format;
  if (format == nullptr) {
    ASSIGN_OR_RETURN(
        const Input input,
        OpenInput(file.path, std::make_shared<ReadOptions>(job.input)));
    format = input.format;
  }
  return format->create_sink != nullptr ? format : &GetDefaultFormat();
}

absl::StatusOr<PartPath> PlanPart(const InputFile& file, const SolveJob& job) {
  const NameHints hints = NameHints::FromPath(file.relative_path);
  ASSIGN_OR_RETURN(const Format* format, GetOutputFormat(file, job));
  // Other tools let a partition key shadow a column of the same name.
  fs::path name;
  const std::vector result_names =
      GetResultColumnNames(job.engine.solve.extras);
  for (const fs::path& directory : fs::path(file.relative_path).parent_path()) {
    const std::string key = absl::AsciiStrToLower(
        PartitionKey::Parse(directory.string()).value_or(PartitionKey()).name);
    const ColumnMapping* const mapping = job.input.FindMapping(key);
    const bool shadows_column =
        key != "id" && (std::ranges::contains(result_names, key) ||
                        (mapping != nullptr &&
                         NormalizeName(mapping->column) != NormalizeName(key)));
    name /=
        absl::StrCat(shadows_column ? kInputPrefix : "", directory.string());
  }
  name /= fs::path(file.relative_path).filename();
  const std::string compression =
      hints.compression != Compression::kNone ? name.extension() : "";
  if (!compression.empty()) name.replace_extension();
  std::string extension = absl::StrCat(".", format->name);
  if (!format->result_extensions.empty()) {
    extension = format->result_extensions.front();
  } else if (format == hints.format && job.output.format == nullptr) {
    extension = name.extension();
  }
  if (hints.format != nullptr) name.replace_extension();
  return PartPath{file.path,
                  absl::StrCat(name.string(), extension,
                               job.output.format == nullptr ? compression : ""),
                  format};
}

// Calls `visit(number)` for each of the state's numbers, which `visit` may set.
// A list's length comes before it.
void VisitNumbers(auto& state, const auto& visit) {
  const auto visit_list = [&](auto& list, const auto& visit_element) {
    size_t size = list.size();
    visit(size);
    list.resize(size);
    for (auto& element : list) visit_element(element);
  };
  visit(state.settings_checksum);
  for (Checksum* checksum : {&state.input, &state.output, &state.rejects}) {
    visit(checksum->length);
    visit(checksum->crc);
  }
  visit(state.summary.instance_count);
  visit_list(state.summary.problems, [&](ProblemSummary& problem) {
    visit(problem.problem);
    for (int64_t* count : {&problem.solved, &problem.unsolvable,
                           &problem.invalid, &problem.gave_up, &problem.bounded,
                           &problem.min_answer, &problem.max_answer})
      visit(*count);
    visit(problem.answer_sum);
    visit_list(problem.histogram, [&](Bucket& bucket) {
      for (int64_t* number : {&bucket.low, &bucket.high, &bucket.count})
        visit(*number);
    });
  });
  visit(state.replaced_output.length);
  visit(state.replaced_output.crc);
}

std::string AppendChecksum(std::string_view numbers) {
  return absl::StrCat(numbers, "\n", Checksum::Compute(numbers).crc, "\n");
}

// Returns nullopt if the file is missing or corrupt.
absl::StatusOr<std::optional<PartState>> LoadPartState(
    const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadIfPresent(path));
  const std::string_view numbers =
      std::string_view(text).substr(0, text.find('\n'));
  if (text != AppendChecksum(numbers)) return std::nullopt;
  const std::vector<std::string_view> tokens =
      absl::StrSplit(numbers, ' ', absl::SkipEmpty());
  PartState state;
  size_t token_index = 0;
  VisitNumbers(state, [&]<typename Number>(Number& number) {
    absl::uint128 value = 0;
    if (token_index < tokens.size() &&
        absl::SimpleAtoi(tokens[token_index], &value))
      number = static_cast<Number>(value);
    ++token_index;
  });
  // The state of release 2 ends before the two numbers of `replaced_output`.
  if (token_index == tokens.size() + 2) {
    state.replaced_output = state.output;
  } else if (token_index != tokens.size()) {
    return std::nullopt;
  }
  return state;
}

// The sorted relative paths of the regular files under `directory`, which may
// be missing. With `skip_hidden`, only those that a reader would list.
absl::StatusOr<std::set<std::string>> ListFiles(const fs::path& directory,
                                                bool skip_hidden) {
  std::set<std::string> names;
  if (!IsDirectory(directory)) return names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(
           directory, fs::directory_options::skip_permission_denied, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (skip_hidden && IsHidden(entry->path().filename().string())) {
      entry.disable_recursion_pending();
    } else if (GetRegularFileSize(entry->path())) {
      names.insert(entry->path().lexically_relative(directory));
    }
  }
  if (error)
    return absl::ErrnoToStatus(
        error.value(), absl::StrCat(directory.string(), ": cannot list"));
  return names;
}

// Returns file_time_type::min() for a missing file.
fs::file_time_type GetModificationTime(const std::string& path) {
  std::error_code error;
  return fs::last_write_time(path, error);
}

// Returns whether `path` starts with a result; fails if it starts with other
// data. If `format` is null it is detected, and judge text then counts only
// under a result extension.
absl::StatusOr<bool> StartsWithResult(const std::string& path,
                                      const Format* format) {
  // Judge text requires a problem; which one does not matter.
  ASSIGN_OR_RETURN(const auto file,
                   InputFiles::Open({.paths = {path},
                                     .kind = RecordKind::kResults,
                                     .format = format,
                                     .problem = 1}));
  const Input& input = file->first_input();
  if (format == nullptr && input.format->is_numbers_only &&
      !input.has_result_extension)
    return false;
  BatchReader reader(*file);
  ASSIGN_OR_RETURN(const Batch* const batch, reader.Next());
  return batch != nullptr;
}

void RemoveEmptySubdirectories(const fs::path& directory) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error);
       !error && entry != end(entry); entry.increment(error)) {
    if (!is_directory(entry->symlink_status(error))) continue;
    RemoveEmptySubdirectories(entry->path());
    rmdir(entry->path().c_str());
  }
}

std::vector<std::string> ListAllParts(const DirectoryPlan& plan) {
  std::vector<std::string> parts = plan.orphans;
  for (const ExistingResult& output : plan.outputs)
    parts.push_back(output.name);
  return parts;
}

}  // namespace

bool IsReservedInOutputDirectory(const fs::path& relative_path) {
  const std::string name = *relative_path.begin();
  return !IsHidden(name) || name == kStateDirectory ||
         name.starts_with(kSuccessFile) || name.starts_with(kSummaryFile);
}

absl::StatusOr<std::vector<PartPath>> PlanParts(const SolveJob& job) {
  if (job.input.range || job.input.first_index)
    return MakeUsageError(
        "--range and --first-index are for one output file, not a directory");
  for (const std::string& path : job.input.paths) {
    if (IsDirectory(path) && GetPathWithin(path, job.output.path))
      return MakeUsageError(
          absl::StrCat("the output directory ", job.output.path,
                       " is inside the input directory ", path));
  }
  ASSIGN_OR_RETURN(const std::vector<InputFile> files,
                   ListInputFiles(job.input.paths));
  absl::flat_hash_set<std::string> inputs;
  for (const InputFile& file : files) {
    if (IsStream(file.path))
      return MakeUsageError(absl::StrCat(
          "an output directory needs inputs that are regular files, and ",
          file.path, " is not one"));
    inputs.insert(ResolvePath(file.path));
  }
  std::vector<PartPath> parts;
  absl::flat_hash_map<std::string, size_t> index_by_output;
  for (const InputFile& file : files) {
    ASSIGN_OR_RETURN(PartPath part, PlanPart(file, job));
    const std::string output_path = fs::path(job.output.path) / part.output;
    if (const auto [entry, is_new] =
            index_by_output.emplace(part.output, parts.size());
        !is_new)
      return MakeUsageError(absl::StrCat("both ", parts[entry->second].input,
                                         " and ", part.input,
                                         " would be written to ", output_path));
    if (inputs.contains(ResolvePath(output_path)))
      return MakeUsageError(
          absl::StrCat("the output ", output_path,
                       " is also an input; write to another directory"));
    if (IsHidden(fs::path(part.output).begin()->string()))
      return MakeUsageError(absl::StrCat(part.input,
                                         ": readers of a directory would skip "
                                         "a name that starts with _ or a dot"));
    parts.push_back(std::move(part));
  }
  return parts;
}

std::string OutputDirectory::GetStatePath(const std::string& part) const {
  return root_ / kStateDirectory / absl::StrCat(part, kStateSuffix);
}

std::string OutputDirectory::GetRejectsPath(const std::string& part) const {
  return root_ / kStateDirectory / absl::StrCat(part, kRejectsSuffix);
}

// Release 2 named a state file like its result, and may have left it truncated.
std::optional<std::string> OutputDirectory::FindRelease2State(
    const std::string& part) const {
  std::string path = root_ / kStateDirectory / part;
  if (!GetRegularFileSize(path)) return std::nullopt;
  const std::string text = ReadIfPresent(path).value_or("unreadable");
  if (text.find_first_not_of("0123456789 \n") != text.npos) return std::nullopt;
  return path;
}

absl::StatusOr<std::vector<std::string>> OutputDirectory::ListRecordedParts()
    const {
  ASSIGN_OR_RETURN(const std::set<std::string> names,
                   ListFiles(root_ / kStateDirectory, /*skip_hidden=*/false));
  std::set<std::string> parts;
  for (fs::path name : names) {
    const bool is_state = name.extension() == kStateSuffix;
    if (is_state) name.replace_extension();
    // _state/ may also hold files that are not state files.
    const NameHints hints = NameHints::FromPath(name.string());
    const bool is_result_name =
        hints.format != nullptr ||
        (hints.compression == Compression::kNone ? name : name.stem())
                .extension() == ".delimited";
    if (is_result_name && (is_state || FindRelease2State(name)))
      parts.insert(name);
  }
  return std::vector(parts.begin(), parts.end());
}

absl::StatusOr<ExistingResult> OutputDirectory::InspectResult(
    const std::string& part) const {
  const std::string path = GetPath(part);
  ExistingResult result{.name = part,
                        .modification_time = GetModificationTime(path)};
  if (!GetRegularFileSize(path)) return result;
  ASSIGN_OR_RETURN(
      const std::optional<PartState> state,
      LoadPartState(FindRelease2State(part).value_or(GetStatePath(part))));
  std::optional<Checksum> match;
  if (state) {
    ASSIGN_OR_RETURN(
        match,
        FindMatchingChecksum(path, {{state->output, state->replaced_output}}));
  }
  result.is_foreign = !match;
  // Only the checksum of a replaced result is known.
  if (match)
    result.state = match == state->output ? state : PartState{.output = *match};
  return result;
}

absl::StatusOr<DirectoryPlan> OutputDirectory::Plan(
    std::span<const PartPath> parts,
    std::vector<std::string>& stale_paths) const {
  DirectoryPlan plan;
  std::vector<std::string> names;
  for (const PartPath& part : parts) names.push_back(part.output);
  const absl::flat_hash_set<std::string> planned_parts(names.begin(),
                                                       names.end());
  ASSIGN_OR_RETURN(plan.orphans, ListRecordedParts());
  std::erase_if(plan.orphans, [&](const std::string& part) {
    return planned_parts.contains(part);
  });
  names.append_range(plan.orphans);
  std::vector<absl::StatusOr<ExistingResult>> results(names.size());
  tbb::parallel_for(size_t{0}, names.size(),
                    [&](size_t i) { results[i] = InspectResult(names[i]); });

  // An orphan's result may be one of this run's files, under another name.
  absl::flat_hash_set<std::string> used_paths;
  for (size_t i = 0; i < parts.size() && !plan.orphans.empty(); ++i)
    used_paths.insert(
        {ResolvePath(parts[i].input), ResolvePath(GetPath(names[i]))});
  for (size_t i = 0; i < names.size(); ++i) {
    RETURN_IF_ERROR(results[i].status());
    const std::string path = GetPath(names[i]);
    std::error_code error;
    if (i < parts.size()) {
      plan.outputs.push_back(*results[i]);
    } else if (results[i]->state && !fs::is_symlink(path, error) &&
               !used_paths.contains(ResolvePath(path))) {
      plan.stale.push_back(*results[i]);
      stale_paths.push_back(path);
    }
  }
  if (!job_.overwrite) RETURN_IF_ERROR(CheckForeignFiles(parts, plan));
  RETURN_IF_ERROR(PlanOtherResults(plan));
  return plan;
}

absl::Status OutputDirectory::CheckForeignFiles(
    std::span<const PartPath> parts, const DirectoryPlan& plan) const {
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::string path = GetPath(parts[i].output);
    if (plan.outputs[i].is_foreign &&
        !StartsWithResult(path, parts[i].format).ok())
      return MakeOverwriteError(path);
  }
  const std::string success_path = GetPath(kSuccessFile);
  if (GetRegularFileSize(success_path) > 0)
    return MakeOverwriteError(success_path);
  // The summary has no recorded checksum, so it is recognized by its syntax.
  const std::string summary_path = GetPath(kSummaryFile);
  ASSIGN_OR_RETURN(const std::string text, ReadIfPresent(summary_path));
  const bool is_summary = text.starts_with(R"({"instances":)") &&
                          text.contains(R"(,"problems":[)") &&
                          text.ends_with("]}\n") &&
                          text.find('\n') == text.size() - 1;
  return text.empty() || is_summary ? absl::OkStatus()
                                    : MakeOverwriteError(summary_path);
}

// Checks the results that this run does not write, which a reader of the
// directory would include too.
absl::Status OutputDirectory::PlanOtherResults(DirectoryPlan& plan) const {
  ASSIGN_OR_RETURN(std::set<std::string> other_files,
                   ListFiles(root_, /*skip_hidden=*/true));
  for (const ExistingResult& output : plan.outputs)
    other_files.erase(output.name);
  std::vector<std::string> uncounted_paths;
  for (const ExistingResult& stale : plan.stale) {
    other_files.erase(stale.name);
    if (!job_.append) continue;
    plan.appended_summary.Add(stale.state->summary);
    if (stale.state->settings_checksum == 0)
      uncounted_paths.push_back(GetPath(stale.name));
  }
  for (const std::string& name : other_files) {
    const std::string path = GetPath(name);
    if (GetOutputOfPartialFile(name) ||
        !StartsWithResult(path, nullptr).value_or(false))
      continue;
    if (!job_.append)
      return MakeUsageError(absl::StrCat(
          path,
          " holds results that this run does not write and --prune does not "
          "remove; move the file, or add --append to keep and count it"));
    uncounted_paths.push_back(path);
  }
  if (!plan.stale.empty() && !job_.append && !job_.prune)
    return MakeUsageError(absl::StrCat(
        GetPath(plan.stale.front().name),
        " is stale: it has no input in this run (stale files: ",
        FormatCount(plan.stale.size()),
        "); add --prune to remove stale files, or --append to keep them"));
  if (uncounted_paths.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      const Summary summary,
      SummarizeFiles({.paths = uncounted_paths, .problem = job_.input.problem},
                     {.thread_count = job_.run.thread_count}));
  plan.appended_summary.Add(summary);
  return absl::OkStatus();
}

absl::Status OutputDirectory::BeginRun(const DirectoryPlan& plan) const {
  RETURN_IF_ERROR(RemoveFile(GetPath(kSuccessFile)));
  RETURN_IF_ERROR(RemoveFile(GetPath(kSummaryFile)));
  for (const std::string& part : ListAllParts(plan)) {
    const std::optional<std::string> path = FindRelease2State(part);
    if (path && std::rename(path->c_str(), GetStatePath(part).c_str()) != 0)
      return MakeSystemError(*path, "rename");
  }
  return absl::OkStatus();
}

absl::Status OutputDirectory::ClaimPart(const std::string& part) const {
  const fs::path state_path = GetStatePath(part);
  RETURN_IF_ERROR(CreateDirectories(state_path.parent_path()));
  RETURN_IF_ERROR(
      File::Open(state_path, O_WRONLY | O_CREAT | O_NOFOLLOW).status());
  return CreateDirectories((root_ / part).parent_path());
}

absl::Status OutputDirectory::SaveState(const ExistingResult& existing,
                                        PartState state) const {
  const std::string path = GetPath(existing.name);
  if (!job_.overwrite && GetRegularFileSize(path) &&
      GetModificationTime(path) != existing.modification_time)
    return MakeOverwriteError(path);
  state.replaced_output =
      existing.state ? existing.state->output : state.output;
  std::string numbers;
  VisitNumbers(state, [&](const auto& number) {
    absl::StrAppend(&numbers, absl::uint128(number), " ");
  });
  return WriteFile(GetStatePath(existing.name), AppendChecksum(numbers));
}

absl::Status OutputDirectory::RemoveObsoleteFiles(
    const DirectoryPlan& plan) const {
  std::set<std::string> outputs;
  for (const std::string& part : ListAllParts(plan))
    outputs.insert({GetPath(part), GetStatePath(part)});
  RETURN_IF_ERROR(RemovePartialFiles(outputs));
  for (const ExistingResult& stale : plan.stale) {
    const std::string path = GetPath(stale.name);
    if (!job_.prune || !GetRegularFileSize(path)) continue;
    if (GetModificationTime(path) != stale.modification_time)
      return absl::AbortedError(absl::StrCat(
          path, ": this stale file changed during the run, so it is kept"));
    RETURN_IF_ERROR(RemoveFile(path));
  }
  for (const std::string& part : plan.orphans) {
    if (!GetRegularFileSize(GetPath(part))) RETURN_IF_ERROR(RemoveState(part));
  }
  return absl::OkStatus();
}

void OutputDirectory::RemoveUnusedClaims(const DirectoryPlan& plan) const {
  for (const ExistingResult& output : plan.outputs) {
    if (GetRegularFileSize(GetStatePath(output.name)) == 0 &&
        !GetRegularFileSize(GetPartialPath(GetPath(output.name))))
      RemoveState(output.name).IgnoreError();
  }
  RemoveEmptySubdirectories(root_ / kStateDirectory);
}

absl::Status OutputDirectory::RemoveState(const std::string& part) const {
  // rmdir leaves a directory that is not empty.
  for (fs::path parent = fs::path(part).parent_path(); !parent.empty();
       parent = parent.parent_path())
    rmdir((root_ / parent).c_str());
  RETURN_IF_ERROR(RemoveFile(GetRejectsPath(part)));
  return RemoveFile(GetStatePath(part));
}

}  // namespace solvemill
