#include "batch/formats/input_files.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/formats/output.h"
#include "batch/formats/registry.h"
#include "batch/io/file.h"
#include "batch/io/output_file.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

namespace fs = std::filesystem;

// Returns the sorted names of the entries in `directory`.
std::vector<std::string> ListEntryNames(const fs::path& directory,
                                        std::error_code& error) {
  std::vector<std::string> names;
  for (fs::directory_iterator entry(directory, error);
       !error && entry != fs::directory_iterator(); entry.increment(error))
    names.push_back(entry->path().filename());
  std::ranges::sort(names);
  return names;
}

// Such a table retains the files of deleted rows, and only its transaction log
// identifies them.
absl::Status RejectTransactionalTable(const fs::path& directory) {
  std::string_view kind =
      IsDirectory(directory / "_delta_log") ? "a Delta Lake" : "";
  if (IsDirectory(directory / ".hoodie")) kind = "a Hudi";
  if (IsDirectory(directory / "_spark_metadata")) kind = "a Spark streaming";
  std::error_code error;
  for (const std::string& name :
       ListEntryNames(directory / "metadata", error)) {
    if (name.contains(".metadata.json")) kind = "an Iceberg";
  }
  if (kind.empty()) return absl::OkStatus();
  return MakeInputError(absl::StrCat(
      directory.string(), ": this is ", kind,
      " table, and only its log lists the valid files; read it with Spark or "
      "DuckDB, and write plain Parquet"));
}

// Fails if `directory` is a partition or the data directory of such a table.
absl::Status RejectTransactionalParent(const fs::path& directory) {
  std::error_code error;
  for (fs::path ancestor = canonical(directory, error);
       ancestor.filename() == "data" ||
       PartitionKey::Parse(ancestor.filename().string());) {
    ancestor = ancestor.parent_path();
    RETURN_IF_ERROR(RejectTransactionalTable(ancestor));
  }
  return absl::OkStatus();
}

absl::Status AddFilesUnder(const fs::path& root, const fs::path& relative_path,
                           std::vector<InputFile>& files) {
  const fs::path directory =
      relative_path.empty() ? root : root / relative_path;
  RETURN_IF_ERROR(RejectTransactionalTable(directory));
  std::error_code error;
  const std::vector<std::string> names = ListEntryNames(directory, error);
  if (error)
    return absl::ErrnoToStatus(
        error.value(), absl::StrCat(directory.string(), ": cannot list"));
  for (const std::string& name : names) {
    if (IsHidden(name)) continue;
    if (!IsDirectory(directory / name)) {
      if (!GetOutputOfPartialFile(name))
        files.push_back({directory / name, relative_path / name});
      continue;
    }
    // A symbolic link to an ancestor would cause infinite recursion.
    for (fs::path ancestor = relative_path;;
         ancestor = ancestor.parent_path()) {
      if (equivalent(root / ancestor, directory / name, error))
        return MakeInputError(
            absl::StrCat((directory / name).string(),
                         ": it links to a directory that contains it"));
      if (ancestor.empty()) break;
    }
    RETURN_IF_ERROR(AddFilesUnder(root, relative_path / name, files));
  }
  return absl::OkStatus();
}

std::optional<uint64_t> GetTotalBytes(const ReadOptions& options) {
  if (options.memory) return std::nullopt;
  if (options.range) return options.range->length;
  uint64_t total = 0;
  for (const std::string& path : options.paths) {
    const std::optional<uint64_t> size = GetRegularFileSize(path);
    if (!size) return std::nullopt;
    total += *size;
  }
  return total;
}

absl::Status CheckPaths(const ReadOptions& options) {
  if (options.range && options.paths.size() != 1)
    return MakeUsageError("--range takes exactly one input");
  if (std::ranges::count(options.paths, kStandardStream) > 1)
    return MakeUsageError("standard input can be read only once");
  // Report a mistyped path now, not after hours of work on earlier inputs.
  for (const std::string& path : options.paths) {
    if (path != kStandardStream && access(path.c_str(), R_OK) != 0)
      return MakeSystemError(path, "open");
  }
  return absl::OkStatus();
}

absl::StatusOr<RecordKind> DetectKind(Input& input) {
  bool has_results = false;
  if (input.format->has_results != nullptr) {
    ASSIGN_OR_RETURN(has_results, input.format->has_results(input));
  } else if (input.format->read_schema != nullptr) {
    ASSIGN_OR_RETURN(const InputSchema schema,
                     input.format->read_schema(input, {}));
    has_results = HasResultColumns(schema, *input.options);
  }
  return has_results ? RecordKind::kResults : RecordKind::kInstances;
}

// Fails for a flag that no input can use. `first` is the first input's format.
absl::Status CheckFlagsApply(const ReadOptions& options, const Format& first) {
  const auto may_have_format = [&](const auto& predicate) {
    const auto may_match = [&](const std::string& path) {
      const Format* const format = GetDeclaredFormat(path, options);
      return format == nullptr || predicate(*format);
    };
    return options.shares_flags || predicate(first) ||
           std::ranges::any_of(options.paths | std::views::drop(1), may_match);
  };
  if (options.csv_has_backslashes && !may_have_format([](const Format& format) {
        return format.kept_form == KeptForm::kSpreadsheetText;
      }))
    return MakeUsageError(absl::StrCat(
        "--csv-escape applies only to CSV with a header, and the input is ",
        first.name));
  if (!options.board && !options.has_goal) return absl::OkStatus();
  const std::string_view flag = options.board ? "--board" : "--goal";
  if (options.kind != RecordKind::kInstances)
    return MakeUsageError(absl::StrCat(flag, " applies only to instances"));
  if (options.problem != kNoProblem &&
      GetProblem(options.problem).schema.FindFieldByRole(FieldRole::kBoard) ==
          nullptr &&
      !may_have_format(
          [](const Format& format) { return !format.is_numbers_only; }))
    return MakeUsageError(absl::StrCat(flag,
                                       " does not apply to judge text of ",
                                       GetProblemName(options.problem)));
  return absl::OkStatus();
}

}  // namespace

bool IsHidden(std::string_view name) {
  // Hadoop marks a directory in object storage with the suffix _$folder$.
  return name.starts_with('.') ||
         (name.starts_with('_') && !PartitionKey::Parse(name)) ||
         name.ends_with('~') || name.ends_with("_$folder$");
}

bool IsDirectory(const std::string& path) {
  std::error_code error;
  return path != kStandardStream && fs::is_directory(path, error);
}

absl::StatusOr<std::vector<InputFile>> ListInputFiles(
    std::span<const std::string> paths) {
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    const size_t count_before = files.size();
    if (IsDirectory(path)) {
      RETURN_IF_ERROR(RejectTransactionalParent(path));
      RETURN_IF_ERROR(AddFilesUnder(path, "", files));
    } else {
      files.push_back({path, fs::path(path).filename()});
    }
    if (files.size() == count_before)
      return MakeInputError(
          absl::StrCat(path, ": the directory contains no input file"));
  }
  return files;
}

absl::Status ExpandDirectories(std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(std::vector<InputFile> files, ListInputFiles(paths));
  paths.clear();
  for (InputFile& file : files) paths.push_back(std::move(file.path));
  return absl::OkStatus();
}

absl::Status ExpandDirectories(ReadOptions& options) {
  options.shares_flags |= std::ranges::any_of(options.paths, IsDirectory);
  return ExpandDirectories(options.paths);
}

absl::StatusOr<InputPlan> BindInput(Input& input, const KeepRequest& request) {
  InputSchema schema;
  schema.layout = input.format->is_numbers_only
                      ? InputSchema::Layout::kNumbers
                      : InputSchema::Layout::kMessages;
  if (input.format->read_schema != nullptr) {
    ASSIGN_OR_RETURN(schema, input.format->read_schema(input, request));
  }
  schema.file_name = *input.start.file_name;
  const bool is_table = schema.layout == InputSchema::Layout::kTable;
  const RecordKind kind = *input.options->kind;
  if (is_table && kind == RecordKind::kInstances &&
      HasResultColumns(schema, *input.options))
    return input.Error(kResultFileAsInputError);
  ASSIGN_OR_RETURN(InputPlan plan,
                   BindInput(std::move(schema), input.path, input.options));
  ASSIGN_OR_RETURN(const Header header, plan.GetHeader());
  if (is_table && !header.HasRequiredColumn(kind))
    return plan.Error(plan.FormatColumnHint(plan.ListStoredNames()));
  return plan;
}

Option MakeFromOption(ReadOptions& options) {
  return MakeChoiceOption(
      {"from", "F", "The input's format, if not by extension or content"},
      GetFormatChoices(), options.format);
}

Option MakeCsvEscapeOption(std::optional<bool>& has_backslashes) {
  return MakeChoiceOption<bool>(
      {"csv-escape", "HOW",
       R"(How a CSV input writes a quote in a cell: as "" (the default) or as \")"},
      {{"double", false}, {"backslash", true}}, has_backslashes);
}

Options DeclareOptions(ReadOptions& options) {
  return JoinOptions({{MakeFromOption(options)},
                      DeclareInstanceOptions(options),
                      {MakeCsvEscapeOption(options.csv_has_backslashes)}});
}

Options DeclareRangeOptions(ReadOptions& options) {
  std::optional<ByteRange>& range = options.range;
  const auto set = [&range](std::string_view text) -> absl::Status {
    ASSIGN_OR_RETURN(const auto pair,
                     ParseIntegerPair(text, ":", 0, kMaxInt64));
    range = {static_cast<uint64_t>(pair.first),
             static_cast<uint64_t>(pair.second)};
    return absl::OkStatus();
  };
  const auto get = [&range] {
    return range ? absl::StrCat(range->offset, ":", range->length)
                 : std::string(kUnset);
  };
  return {{.label = {"range", "OFFSET:LENGTH",
                     "Read only these bytes of the input"},
           .set = set,
           .get = get},
          MakeIntegerOption({"first-index", "I", "The first result's index"}, 0,
                            kMaxInt64 / 2, options.first_index)};
}

absl::StatusOr<std::unique_ptr<InputFiles>> InputFiles::Open(
    ReadOptions read_options, std::stop_token stop) {
  const auto options = std::make_shared<ReadOptions>(std::move(read_options));
  if (!options->memory) {
    RETURN_IF_ERROR(ExpandDirectories(*options));
    RETURN_IF_ERROR(CheckPaths(*options));
  }
  if (options->diagnostics == nullptr)
    options->diagnostics = std::make_shared<Diagnostics>(options->warn);
  ASSIGN_OR_RETURN(Input first,
                   OpenInput(options->paths.front(), options, stop));
  // Messages count a range's records from the start of its file.
  if (options->range) first.start.record += options->first_index.value_or(0);
  if (!options->kind) {
    ASSIGN_OR_RETURN(options->kind, DetectKind(first));
  }
  RETURN_IF_ERROR(CheckFlagsApply(*options, *first.format));
  return std::unique_ptr<InputFiles>(
      new InputFiles(options, std::move(stop), std::move(first)));
}

InputFiles::InputFiles(std::shared_ptr<const ReadOptions> options,
                       std::stop_token stop, Input first)
    : Source(options->first_index.value_or(0)),
      options_(std::move(options)),
      stop_(std::move(stop)),
      total_bytes_(GetTotalBytes(*options_)),
      first_format_(first.format),
      input_(std::move(first)) {}

absl::StatusOr<std::span<const InputPlan>> InputFiles::BindInputs(
    const KeepRequest& request) {
  ASSIGN_OR_RETURN(plans_.emplace_back(), BindInput(*input_, request));
  for (const std::string& path : options_->paths | std::views::drop(1)) {
    if (IsStream(path)) continue;
    ASSIGN_OR_RETURN(Input input, OpenInput(path, options_, stop_));
    ASSIGN_OR_RETURN(plans_.emplace_back(), BindInput(input, request));
  }
  return plans_;
}

absl::Status InputFiles::Keep(KeptColumns kept) {
  kept_ = std::make_shared<KeptColumns>(std::move(kept));
  for (InputPlan& plan : plans_) RETURN_IF_ERROR(plan.Keep(kept_));
  input_->plan = std::make_shared<InputPlan>(std::move(plans_.front()));
  plans_.clear();
  return absl::OkStatus();
}

absl::StatusOr<KeptColumns> InputFiles::Bind(KeepRequest request,
                                             const Format& format) {
  if (!request.names.empty() && format.kept_form == KeptForm::kNone)
    return MakeUsageError(absl::StrCat(
        format.name,
        " output does not support --keep; write jsonl, csv, parquet or arrow"));
  request.form = format.kept_form;
  ASSIGN_OR_RETURN(const std::span plans, BindInputs(request));
  ASSIGN_OR_RETURN(KeptColumns kept, BindOutput(request, plans));
  RETURN_IF_ERROR(Keep(kept));
  return kept;
}

absl::Status InputFiles::Verify() const {
  return options_->is_partial ? absl::OkStatus()
                              : options_->diagnostics->Verify();
}

absl::StatusOr<std::shared_ptr<Chunk>> InputFiles::Next() {
  while (true) {
    if (current_ != nullptr) {
      ASSIGN_OR_RETURN(std::shared_ptr<Chunk> chunk, current_->Next());
      if (chunk != nullptr || next_input_index_ == options_->paths.size())
        return chunk;
    }
    RETURN_IF_ERROR(OpenNextSource());
  }
}

absl::Status InputFiles::OpenNextSource() {
  if (!input_) {
    ASSIGN_OR_RETURN(
        input_, OpenInput(options_->paths[next_input_index_], options_, stop_));
  }
  Input input = *std::exchange(input_, std::nullopt);
  input.index = next_input_index_++;
  if (kind() != RecordKind::kInstances && input.is_format_detected &&
      !input.cached_reader.has_value() && input.window.bytes().empty()) {
    return input.Error(
        "it is empty, which a complete binpb result file never is; for another "
        "format, give " +
        options_->FormatFlags({{"from", "FORMAT"}}));
  }
  if (input.plan == nullptr) {
    // A later file is bound again, since it may have changed meanwhile.
    ASSIGN_OR_RETURN(InputPlan plan, BindInput(input));
    RETURN_IF_ERROR(plan.Keep(kept_));
    input.plan = std::make_shared<InputPlan>(std::move(plan));
  }
  const Format& format = *input.format;
  ASSIGN_OR_RETURN(std::shared_ptr<Source> source,
                   format.open_source(std::move(input), kind()));
  const std::scoped_lock lock(mutex_);
  current_.swap(source);
  return absl::OkStatus();
}

bool InputFiles::CanReadAhead() const {
  const std::shared_ptr<Source> source = GetCurrentSource();
  return source != nullptr && source->CanReadAhead();
}

void InputFiles::ReadAhead() {
  if (const std::shared_ptr<Source> source = GetCurrentSource())
    source->ReadAhead();
}

std::shared_ptr<Source> InputFiles::GetCurrentSource() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

}  // namespace solvemill
