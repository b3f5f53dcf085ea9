#include "batch/jobs/cases.h"

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <memory>
#include <span>
#include <sstream>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/input_files.h"
#include "batch/io/file.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "re2/re2.h"

namespace solvemill {
namespace {

// Far more than any instance within a judge's bounds.
constexpr size_t kMaxInputBytes = 1 << 20;

template <typename... Args>
absl::Status MakeLineError(size_t line, const Args&... args) {
  return MakeInputError(absl::StrCat("line ", line, ": ", args...));
}

struct Numbers {
  std::vector<int64_t> values;
  std::vector<size_t> lines;  // Of each value, from 1.
};

absl::Status AddLine(std::string_view text, size_t line, Numbers& numbers) {
  static const LazyRE2 kCanonicalNumber = {R"(0|[1-9]\d*)"};
  if (text.empty()) return MakeLineError(line, "it is empty");
  if (text.ends_with('\r'))
    return MakeLineError(line, "it ends in a carriage return");
  if (text.starts_with(kUtf8ByteOrderMark))
    return MakeLineError(line, "it starts with a byte order mark");
  if (text.starts_with(' ') || text.ends_with(' '))
    return MakeLineError(line, "it starts or ends with a space");
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (word.empty()) return MakeLineError(line, "it has two spaces in a row");
    if (!RE2::FullMatch(word, *kCanonicalNumber))
      return MakeLineError(line, QuoteText(word),
                           " is not plain digits, with no sign or leading 0");
    int32_t value = 0;
    if (!absl::SimpleAtoi(word, &value))
      return MakeLineError(line, QuoteText(word), " is too large");
    numbers.values.push_back(value);
    numbers.lines.push_back(line);
  }
  return absl::OkStatus();
}

absl::StatusOr<Numbers> ReadNumbers(std::string_view text) {
  if (text.empty()) return MakeLineError(1, "the file is empty");
  Numbers numbers;
  size_t line = 0;
  for (const std::string_view line_text :
       absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'))
    RETURN_IF_ERROR(AddLine(line_text, ++line, numbers));
  if (!text.ends_with('\n')) return MakeLineError(line, "it lacks its newline");
  return numbers;
}

absl::StatusOr<size_t> GetInstanceLength(const Problem::JudgeText& judge,
                                         std::span<const int64_t> values) {
  const size_t header_length = judge.layout.header_length;
  if (values.size() < header_length)
    return MakeLineError(1, "it must hold ", header_length, " numbers");
  absl::StatusOr<size_t> length = judge.length(values.first(header_length), {});
  if (!length.ok()) return MakeLineError(1, length.status().message());
  if (*length > kMaxInputBytes)
    return MakeLineError(1, "the instance would take ", *length, " numbers");
  return length;
}

template <typename Number>
const void* CopyNumbers(std::span<const int64_t> values, Arena& arena) {
  const std::span<Number> copy = arena.Allocate<Number>(values.size());
  std::ranges::copy(values, copy.begin());
  return copy.data();
}

// Compares only how many numbers each line has.
absl::Status CheckLayout(std::string_view text, std::string_view expected) {
  const std::vector<std::string_view> actual_lines =
      absl::StrSplit(text, '\n', absl::SkipEmpty());
  const std::vector<std::string_view> expected_lines =
      absl::StrSplit(expected, '\n', absl::SkipEmpty());
  const auto count_numbers = [](std::string_view line) {
    return std::ranges::count(line, ' ') + 1;
  };
  const auto [actual_it, expected_it] = std::ranges::mismatch(
      actual_lines, expected_lines, {}, count_numbers, count_numbers);
  const size_t line = actual_it - actual_lines.begin() + 1;
  if (expected_it != expected_lines.end())
    return MakeLineError(
        line, actual_it == actual_lines.end() ? "it is missing, and" : "it",
        " must hold ", count_numbers(*expected_it), " numbers");
  return actual_it == actual_lines.end()
             ? absl::OkStatus()
             : MakeLineError(line, "the instance ends before it");
}

// Returns the index, in the numbers at `first`, of the first list element that
// `message` names. Returns 0 for other fields, which are on the first line.
size_t FindErrorIndex(std::string_view message, const Schema& schema,
                      const void* instance, const void* first) {
  static const LazyRE2 kElement = {R"((\w+)\[(\d+)\])"};
  std::string_view name = message.substr(0, message.find(' '));
  size_t element = 0;
  RE2::PartialMatch(message, *kElement, &name, &element);
  const Field* const field = schema.FindFieldByName(name);
  if (field == nullptr || field->type != FieldType::kIntList ||
      field->GetValue<IntList>(instance).empty())
    return 0;
  return field->GetValue<IntList>(instance).data() -
         static_cast<const int32_t*>(first) + element;
}

// Has a line "NAME LENGTH CRC32C" for each version of a file that a run wrote.
constexpr std::string_view kManifestName = ".solvemill-files";

using Manifest = std::map<std::string, std::vector<Checksum>>;

absl::StatusOr<Manifest> ReadManifest(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadIfPresent(path));
  Manifest manifest;
  std::istringstream lines(text);
  std::string name;
  for (Checksum checksum; lines >> name >> checksum.length >> checksum.crc;)
    manifest[name].push_back(checksum);
  return manifest;
}

}  // namespace

absl::StatusOr<const void*> ReadJudgeInput(const Problem& problem,
                                           std::string_view text,
                                           Arena& arena) {
  assert(problem.judge_text.has_value());
  const Problem::JudgeText& judge = *problem.judge_text;
  ASSIGN_OR_RETURN(Numbers numbers, ReadNumbers(text));
  ASSIGN_OR_RETURN(const size_t length,
                   GetInstanceLength(judge, numbers.values));
  // If the number count is wrong, CheckLayout() reports the line.
  numbers.values.resize(length);
  const void* const first = judge.has_int64_numbers
                                ? CopyNumbers<int64_t>(numbers.values, arena)
                                : CopyNumbers<int32_t>(numbers.values, arena);
  void* const instance =
      arena.Allocate<char>(problem.schema.instance_bytes).data();
  judge.read(first, numbers.values.size(), {}, instance);

  std::string expected;
  RETURN_IF_ERROR(judge.write(instance, expected).status());
  RETURN_IF_ERROR(CheckLayout(text, expected));
  absl::Status status;
  if (problem.check_judge_bounds != nullptr)
    status = problem.check_judge_bounds(instance);
  status.Update(problem.validate(instance));
  if (status.ok()) return instance;
  // Remove hints about flags of `solve`, which do not apply to a judge.
  static const LazyRE2 kFlagHint = {"; [^;]* --.*"};
  std::string reason(status.message());
  RE2::Replace(&reason, *kFlagHint, "");
  return MakeLineError(
      numbers.lines.at(FindErrorIndex(reason, problem.schema, instance, first)),
      reason);
}

absl::Status ValidateJudgeInput(const Problem& problem,
                                const std::string& path) {
  if (!problem.judge_text) return problem.MakeUnsupportedError("judge text");
  ASSIGN_OR_RETURN(File file, File::OpenInput(path));
  std::string text(kMaxInputBytes, 0);
  size_t size = 0;
  while (size < kMaxInputBytes) {
    ASSIGN_OR_RETURN(const size_t count,
                     file.ReadSome(std::span(text).subspan(size)));
    if (count == 0) break;
    size += count;
  }
  text.resize(size);
  Arena arena;
  const absl::Status status =
      size < kMaxInputBytes
          ? ReadJudgeInput(problem, text, arena).status()
          : MakeLineError(1, "the file is too long to be one instance");
  if (status.ok()) return absl::OkStatus();
  return MakeInputError(absl::StrCat(file.name(), ": ", status.message()));
}

CaseGenerator::CaseGenerator(const Problem& problem, TableStore& tables,
                             std::stop_token stop)
    : problem_(problem),
      tables_(tables),
      engine_({.solutions = true},
              std::shared_ptr<TableStore>(&tables, [](TableStore*) {})),
      stop_(std::move(stop)) {}

absl::StatusOr<Case> CaseGenerator::MakeCase(const void* instance) const {
  assert(problem_.judge_text.has_value() && problem_.validate(instance).ok());
  Case test_case;
  RETURN_IF_ERROR(
      problem_.judge_text->write(instance, test_case.input).status());
  const auto batch = std::make_unique<Batch>();
  batch->Reset(1, 0);
  batch->CopyInstance(problem_.schema, 0, instance);
  RETURN_IF_ERROR(engine_.Solve(*batch, stop_));
  const Outcome outcome = batch->outcome(0);
  assert(outcome.has_answer());
  test_case.answer = outcome.answer;
  test_case.solution = outcome.solution.value_or("");
  return test_case;
}

absl::Status CaseGenerator::ListCases(int64_t count, int64_t smallest_count,
                                      uint64_t seed, Callback callback) const {
  // This many consecutive duplicates mean that few instances are left.
  constexpr int kStallLimit = 10'000;
  using enum CaseKind;
  if (problem_.list_cases == nullptr)
    return problem_.MakeUnsupportedError("test cases");
  absl::flat_hash_set<size_t> seen_hashes;
  absl::Status status;
  for (const CaseKind kind : {kEdge, kSmallest, kExtreme, kRandom}) {
    int64_t remaining = kind == kSmallest ? smallest_count : count;
    int duplicate_count = 0;
    const auto needs_more = [&] {
      return status.ok() && remaining > 0 && std::ssize(seen_hashes) < count &&
             duplicate_count < kStallLimit;
    };
    const auto emit = [&](const void* instance) {
      absl::StatusOr<Case> test_case =
          stop_.stop_requested() ? absl::CancelledError() : MakeCase(instance);
      status = test_case.status();
      ++duplicate_count;
      if (test_case.ok() &&
          seen_hashes.insert(absl::HashOf(test_case->input)).second) {
        duplicate_count = 0;
        --remaining;
        if (!callback(*std::move(test_case))) count = 0;
      }
      return needs_more();
    };
    Random random(kind == kRandom ? seed : 0, static_cast<int>(kind));
    if (needs_more())
      RETURN_IF_ERROR(
          problem_.list_cases(kind, {random, tables_, stop_}, emit));
  }
  return status;
}

absl::StatusOr<std::vector<Case>> CaseGenerator::ListSmallerCases(
    const Case& failing_case) const {
  std::vector<Case> smaller_cases;
  if (problem_.list_smaller_cases == nullptr) return smaller_cases;
  Arena arena;
  ASSIGN_OR_RETURN(const void* const instance,
                   ReadJudgeInput(problem_, failing_case.input, arena));
  absl::Status status;
  // A fixed seed repeats candidates, whose results the caller has cached.
  Random random(0, static_cast<int>(CaseKind::kSmallest));
  RETURN_IF_ERROR(problem_.list_smaller_cases(
      instance, {random, tables_, stop_}, [&](const void* candidate) {
        absl::StatusOr<Case> test_case = MakeCase(candidate);
        status.Update(test_case.status());
        if (test_case.ok()) smaller_cases.push_back(*std::move(test_case));
        return status.ok();
      }));
  RETURN_IF_ERROR(status);
  return smaller_cases;
}

void AddCaseFiles(const Case& test_case, const std::string& stem,
                  CaseFiles& files) {
  files[stem + ".in"] = test_case.input;
  files[stem + ".ans"] = absl::StrCat(test_case.answer, "\n");
}

absl::Status SaveCaseFiles(const CaseFiles& files, const std::string& directory,
                           bool overwrite) {
  const std::filesystem::path root = directory;
  ASSIGN_OR_RETURN(Manifest manifest, ReadManifest(root / kManifestName));
  for (const auto& [name, bytes] : files) {
    std::vector<Checksum>& checksums = manifest[name];
    const Checksum checksum = Checksum::Compute(bytes);
    if (!std::ranges::contains(checksums, checksum))
      checksums.push_back(checksum);
    RETURN_IF_ERROR(CheckOutputPath(root / name, {}));
    if (!overwrite) RETURN_IF_ERROR(CheckReplaceable(root / name, checksums));
  }
  std::string text;
  for (const auto& [name, checksums] : manifest) {
    for (const Checksum& checksum : checksums)
      absl::StrAppend(&text, name, " ", checksum.length, " ", checksum.crc,
                      "\n");
  }
  RETURN_IF_ERROR(CreateDirectories(directory));
  // Write the manifest first, so that a killed run leaves no unrecorded file.
  RETURN_IF_ERROR(WriteFile(root / kManifestName, text));
  for (const auto& [name, bytes] : files)
    RETURN_IF_ERROR(WriteFile(root / name, bytes));
  return absl::OkStatus();
}

bool IsCaseFileName(const std::filesystem::path& relative_path) {
  const std::string extension = relative_path.extension();
  return relative_path == kManifestName || extension == ".in" ||
         extension == ".ans" || extension == ".svg";
}

absl::StatusOr<std::vector<std::string>> ListCaseFiles(
    const std::string& directory) {
  if (!IsDirectory(directory))
    return MakeUsageError(absl::StrCat(directory, " is not a directory"));
  std::vector<std::string> paths = {directory};
  RETURN_IF_ERROR(ExpandDirectories(paths));
  std::erase_if(paths, [](const std::string& path) {
    return !absl::EndsWithIgnoreCase(path, ".in");
  });
  if (paths.empty())
    return MakeUsageError(absl::StrCat(directory, " has no .in file"));
  return paths;
}

absl::StatusOr<Case> LoadCase(const std::string& path, const Problem& problem,
                              const CaseGenerator& generator) {
  const auto make_error = [&path](std::string_view reason) {
    return MakeInputError(absl::StrCat(path, ": ", reason));
  };
  ASSIGN_OR_RETURN(const auto source,
                   InputFiles::Open({.paths = {path},
                                     .kind = RecordKind::kInstances,
                                     .problem = problem.schema.id}));
  BatchReader reader(*source);
  ASSIGN_OR_RETURN(const Batch* const batch, reader.Next());
  if (batch == nullptr || batch->size() != 1)
    return make_error("a test must hold exactly one instance");
  if (batch->status(0) == ResultStatus::kInvalid)
    return make_error(batch->errors[0]);
  if (batch->problem(0) != problem.schema.id)
    return make_error("it holds another problem");
  std::string text;
  Arena arena;
  absl::Status status = problem.validate(batch->instance(0));
  if (status.ok())
    status = problem.judge_text->write(batch->instance(0), text).status();
  if (!status.ok()) return make_error(status.message());
  const absl::StatusOr<const void*> instance =
      ReadJudgeInput(problem, text, arena);
  if (!instance.ok()) return make_error(instance.status().message());
  ASSIGN_OR_RETURN(const Batch* const next_batch, reader.Next());
  if (next_batch != nullptr)
    return make_error("a test must hold exactly one instance");
  return generator.MakeCase(*instance);
}

}  // namespace solvemill
