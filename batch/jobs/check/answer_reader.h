// Reads the rows that `check` grades, in any format, with the keys that match
// them to instances. A malformed row is an Answer with an `error`; only a
// malformed file is a failure.

#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/bytes.h"
#include "batch/core/random.h"
#include "batch/core/record_stream.h"
#include "batch/formats/rows/read_options.h"

namespace solvemill {

// The keys by which a row can refer to an instance.
struct InstanceKey {
  std::string_view id;  // Empty if it has none.
  int64_t index = 0;
};

// How well a row matches an instance, best first.
enum class MatchRank {
  kExact,         // All keys that the row and the instance both have are equal.
  kIdOnly,        // The ids are equal, but the indexes differ.
  kUnidentified,  // The position agrees, but the row's key cannot be read.
  kNone,
};

// The index of a row that is past the last instance of its paired input file.
inline constexpr int64_t kOutOfRangeIndex = -(int64_t{1} << 62);

// The value of --match.
enum class MatchKey { kId, kIndex, kPosition };

// One row of the answers. Its string views point into the reader's batch until
// CopyTextTo() is called.
struct Answer {
  // Compares the ids if both sides have one, and otherwise the row's index or
  // position.
  MatchRank GetMatchRank(InstanceKey instance) const {
    if (!id.empty() && !instance.id.empty()) {
      if (!IsSameText(id, instance.id)) return MatchRank::kNone;
      return !index || index == instance.index ? MatchRank::kExact
                                               : MatchRank::kIdOnly;
    }
    if (needs_id || index_or_position() != instance.index)
      return MatchRank::kNone;
    return is_unidentified() ? MatchRank::kUnidentified : MatchRank::kExact;
  }

  int64_t index_or_position() const { return index.value_or(position); }
  bool has_only_id() const { return !id.empty() && !index; }
  // True, for example, for a line that is not valid JSON.
  bool is_unidentified() const { return has_unreadable_key && id.empty(); }

  size_t text_bytes() const {
    return id.size() + (solution ? solution->size() : 0) + error.size() +
           kept.size();
  }

  // Copies the text into `buffer`, and points the string views at the copy.
  void CopyTextTo(std::span<char> buffer) {
    assert(buffer.size() >= text_bytes());
    const auto copy = [&](std::string_view& text) {
      text = {buffer.data(), CopyText(text, buffer.data())};
      buffer = buffer.subspan(text.size());
    };
    copy(id);
    if (solution) copy(*solution);
    copy(error);
    copy(kept);
  }

  std::string_view id;
  std::optional<int64_t> index;
  std::optional<int64_t> value;
  std::optional<std::string_view> solution;
  std::string_view error;   // Why the row is malformed, if it is.
  std::string_view kept;    // The values for --keep: JSON, a line each.
  int64_t number = 0;       // Among all rows, from 0.
  int64_t position = 0;     // Within its subgroup, from 0.
  uint32_t file_index = 0;  // Within a directory of answers.
  uint32_t subgroup = 0;    // See Grouping.
  // The row may have an id or an index that could not be parsed.
  bool has_unreadable_key = false;
  bool needs_id = false;   // It cannot match an instance without an id.
  RecordReference source;  // Set only if typed columns are kept.
};

// Partitions answers by their own --by and --sample columns. A group is the
// rows with equal --by values, and a subgroup is the rows of a group with equal
// --sample values. A subgroup has at most one graded row per instance. Groups
// and subgroups are numbered in order of first appearance.
class Grouping {
 public:
  // The subgroup of an unidentified row that has none of the columns.
  static constexpr uint32_t kNoSubgroup = std::numeric_limits<uint32_t>::max();

  // Without columns, there is one group of one subgroup.
  explicit Grouping(size_t by_column_count = 0, bool has_sample = false);

  size_t column_count() const { return values_.size(); }
  bool has_columns() const { return !values_.empty(); }

  // Sets the subgroup and position of `row`, which is `record` of `batch`. The
  // batch's first kept columns are those of --by and then --sample, as JSON.
  void Assign(const Batch& batch, size_t record, Answer& row);

  // Adds a group if there is none, so that instances get verdicts even without
  // rows.
  void EnsureDefaultGroup();

  size_t group_count() const { return groups_.size(); }
  uint32_t GetGroup(uint32_t subgroup) const {
    return subgroups_[subgroup].group;
  }

  // How many rows each subgroup has so far.
  std::span<const int64_t> row_counts() const { return row_counts_; }

  // The first row of `group`, if Answer::source was set.
  const RecordReference& GetSource(uint32_t group) const {
    return sources_[group];
  }

  // Return the --by values and the --sample value, as JSON.
  std::span<const std::string> GetValues(uint32_t group) const {
    return groups_[group];
  }
  std::string_view GetSample(uint32_t subgroup) const {
    return subgroups_[subgroup].sample;
  }

 private:
  using Values = std::vector<std::string>;
  struct Subgroup {
    uint32_t group;
    std::string sample;
  };

  // Returns the subgroup of `values_`. `source` is stored if its group is new.
  uint32_t FindOrAddSubgroup(const RecordReference& source);

  const size_t by_column_count_;
  Values values_;  // Of the latest row; a member to reuse its memory.
  std::vector<Values> groups_;
  std::vector<RecordReference> sources_;
  std::vector<Subgroup> subgroups_;
  std::vector<int64_t> row_counts_;
  absl::flat_hash_map<Values, uint32_t> group_indexes_;
  absl::flat_hash_map<Values, uint32_t> subgroup_indexes_;
};

// For each file in a directory of answers, the indexes of its instances, if
// known. `solve` numbers the rows of each file from 0.
using PartRanges = std::vector<std::optional<Range>>;

struct MatchOptions {
  // Returns `--match key_name` in the front end's syntax, for messages.
  std::string FormatMatchFlag(std::string_view key_name) const {
    return read_options.FormatFlags({{"match", std::string(key_name)}});
  }

  std::optional<MatchKey> key;
  PartRanges part_ranges;
  ReadOptions read_options;
  std::string id_column_hint;  // See PassthroughColumns.
  bool keeps_sources = false;  // Answer::source is needed.
  std::stop_token stop;
};

class AnswerReader {
 public:
  // `source` must yield RecordKind::kAnswers. The arguments must outlive this.
  AnswerReader(Source& source, const MatchOptions& options, Grouping& grouping)
      : batches_(source), options_(options), grouping_(grouping) {}

  // Advances to the next row; the first call reads the first row.
  absl::Status Next();

  // Valid until Next(). Null before the first row and after the last.
  const Answer* row() const { return row_ ? &*row_ : nullptr; }

  // Whether a row without keys was read, so that matching is by position.
  bool is_positional() const { return all_keys_.has_keyless; }

  // Call after the last row. Fails if matching is by position and a subgroup's
  // row count is not `instance_count`, or if the indexes appear to be 1-based.
  absl::Status CheckCounts(int64_t instance_count) const;

 private:
  struct SkippedLines {
    int64_t count = 0;
    int64_t first_line = 0;
  };

  struct KeyPresence {
    bool has_keyed = false;    // Some row has an id or an index.
    bool has_keyless = false;  // Some well-formed row has neither.
  };

  absl::Status ReadRow(size_t record);
  absl::Status ReadKey(size_t record, Answer& row);
  void SkipLine(size_t record);

  // The indexes of the current file's instances, or null.
  const Range* GetPartRange() const;
  absl::Status EndPart();
  absl::Status MakeCountError(std::string_view input_name, int64_t row_count,
                              int64_t instance_count) const;

  BatchReader batches_;
  const MatchOptions& options_;
  Grouping& grouping_;

  const Batch* batch_ = nullptr;
  size_t next_record_ = 0;  // In the batch.
  std::optional<Answer> row_;
  std::string kept_;  // Backs row_->kept.
  int64_t row_count_ = 0;
  size_t part_index_ = 0;
  std::map<uint32_t, int64_t> part_row_counts_;  // By subgroup.
  std::string part_name_;
  // Of the rows in files without a part range, and in the current file if it
  // has one.
  KeyPresence all_keys_, part_keys_;
  int64_t global_row_count_ = 0;  // Rows in files without a part range.
  bool is_one_based_ = true;      // The indexes so far are 1, 2, 3...
  std::map<std::string, SkippedLines> skipped_lines_;  // By their kind.
};

// Reopens an input. Null for a pipe, which can be read only once.
using SourceFactory = std::function<absl::StatusOr<std::unique_ptr<Source>>()>;

// Reads the inputs a second time, to look ahead without buffering them.
struct Rescanner {
  // Fails early if matching is by position and the counts differ. `reader` must
  // have read its first row, or all rows if `is_complete`.
  absl::Status CheckCounts(const MatchOptions& options,
                           const AnswerReader& reader, bool is_complete) const;

  // Whether `predicate` holds for any instance. Requires `open_instances`.
  absl::StatusOr<bool> FindInstance(
      const std::stop_token& stop,
      absl::FunctionRef<bool(InstanceKey)> predicate) const;

  // Whether the rows match instances exactly and in order, allowing gaps and
  // adjacent duplicates. False for a pipe. Unidentified rows are skipped and
  // passed to `on_unidentified`.
  absl::StatusOr<bool> AreRowsInOrder(
      const MatchOptions& options,
      absl::FunctionRef<void(const Answer&)> on_unidentified) const;

  SourceFactory open_instances;
  SourceFactory open_answers;
};

}  // namespace solvemill
