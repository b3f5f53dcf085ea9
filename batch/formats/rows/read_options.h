// The options that control how a run reads its inputs, and the rules for column
// names that they use.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/option.h"
#include "batch/core/schema.h"
#include "batch/io/byte_source.h"
#include "batch/io/file.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

struct Format;

// The type of record that a file is read or written as.
enum class RecordKind {
  kInstances,
  kResults,
  kAnswers,  // Claims to be graded; see results.h.
};

// Returns `name` in lower case, without whitespace, hyphens or inner
// underscores. Column names match if these forms are equal.
std::string NormalizeName(std::string_view name);

// Whether `name` matches the name of `field`.
inline bool MatchesField(std::string_view name, const FieldName& field) {
  return NormalizeName(name) == NormalizeName(field.name);
}

// The prefix for a kept column whose name collides with an output column's.
inline constexpr std::string_view kInputPrefix = "input_";

// One value of --column or --answers-column.
struct ColumnMapping {
  // The column name that maps `field` to no column.
  static constexpr std::string_view kNone = "none";

  // The two ends of a `column` of the form A..B.
  std::optional<std::pair<std::string_view, std::string_view>> GetRange() const;

  std::string field;
  std::string column;
};

// A column that a file's rows get from a directory named key=value, as Hive and
// Spark write them.
struct PartitionKey {
  // Returns nothing unless `directory_name` is key=value.
  static std::optional<PartitionKey> Parse(std::string_view directory_name);

  bool operator==(const PartitionKey&) const = default;

  std::string name;
  std::optional<std::string> value;
};

// Returns the keys of all directories in `file_path`, outermost first. Of two
// keys with one name, the inner one is used.
std::vector<PartitionKey> ParsePartitionKeys(const std::string& file_path);

// Collects the warnings and the deferred checks of a run's inputs. Thread-safe.
class Diagnostics {
 public:
  // A column that a flag names, and whose existence only the rows can show.
  struct Expectation {
    void Record(bool is_found) {
      std::atomic<bool>& flag = is_found ? was_found : was_missing;
      if (!flag.load(std::memory_order_relaxed)) flag = true;
    }

    std::string message;
    std::atomic<bool> was_missing;
    std::atomic<bool> was_found;
  };

  // `warn` may be null.
  explicit Diagnostics(std::function<void(std::string_view)> warn = nullptr)
      : warn_(std::move(warn)) {}

  // Reports `message` unless it was reported before.
  void Warn(std::string message);

  // Returns the expectation for the column `name`, which all inputs share. It
  // fails with the usage error `message` of the first call.
  Expectation& Expect(const std::string& name, const std::string& message);

  // Fails if an expected column was missing in some rows and found in none.
  absl::Status Verify();

 private:
  const std::function<void(std::string_view)> warn_;
  std::mutex mutex_;
  std::set<std::string> warnings_;
  std::map<std::string, Expectation> expectations_;
};

// The options for all inputs of one kind. Readers see them as const.
struct ReadOptions {
  // A flag's name and value.
  using Flag = std::pair<std::string_view, std::string>;

  // Returns `flags` in the syntax of the caller's interface, ready to paste.
  std::string FormatFlags(const std::vector<Flag>& flags) const;

  // Returns `--column field=column`, formatted by FormatFlags().
  std::string FormatColumnFlag(std::string_view field,
                               std::string_view column) const;

  // Returns null if --column does not name `field`.
  const ColumnMapping* FindMapping(std::string_view field) const;

  bool IsMappedToNone(std::string_view field) const {
    const ColumnMapping* const mapping = FindMapping(field);
    return mapping != nullptr && mapping->column == ColumnMapping::kNone;
  }

  // Whether a flag determines the goal, or the shape, of boards that have none.
  bool IsGoalSpecified() const { return has_goal || IsMappedToNone("goal"); }
  bool IsShapeSpecified() const { return board || IsMappedToNone("width"); }

  // Returns a copy for instances that `bindings` will normalize.
  ReadOptions CopyForInstances(const BindingOptions& bindings) const;
  ReadOptions CopyWithKind(RecordKind record_kind) const;

  std::vector<std::string> paths = {std::string(kStandardStream)};
  // If set, the only input's bytes. Its path is then only a name for messages.
  std::optional<std::string_view> memory;
  // Only a part of the input is read, so no column is required.
  bool is_partial = false;
  std::optional<RecordKind> kind;  // If unset, detected from the first input.
  const Format* format = nullptr;  // If null, detected by name or content.
  ProblemId problem = kNoProblem;  // Of judge text and flat columns.
  std::optional<BoardSize> board;  // Of boards with no shape of their own.
  std::vector<ColumnMapping> mappings;
  std::optional<bool> csv_has_backslashes;
  std::optional<ByteRange> range;  // Of the only input.
  std::optional<int64_t> first_index;

  bool has_goal = false;       // --goal was given.
  bool reads_replies = false;  // A non-numeric answer is a solution.
  bool ignores_keys = false;   // --match position was given.
  bool computes_checksums = false;
  bool decodes_records = true;  // False if records are only counted.
  // Other inputs get the same flags, so a flag need not apply to these.
  bool shares_flags = false;
  // For --exclude: `problem` and `board` describe the generated instances, so
  // rows of other problems and sizes are read as they are.
  bool is_exclusion = false;
  bool uses_python_syntax = false;  // For FormatFlags().

  std::function<void(std::string_view)> warn;  // May be null.
  // If null, InputFiles creates one that reports to `warn`.
  std::shared_ptr<Diagnostics> diagnostics;
};

// Declares --column, or --answers-column if `kind` is kAnswers.
Option MakeColumnOption(RecordKind kind, std::vector<ColumnMapping>& mappings);

// Declares --problem, --board and --column.
Options DeclareInstanceOptions(ReadOptions& options);

}  // namespace solvemill
