// Pairs instances with the rows that answer them.
//
// Each instance in turn takes, from each subgroup, the unmatched row with the
// best MatchRank, and the first such row on a tie.
//
// Rows are read only up to the first exact match, so rows in instance order are
// streamed. Skipped rows go into a hash table for later instances. An inexact
// match is taken only once no exact match can follow.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/memory.h"
#include "batch/core/record_stream.h"
#include "batch/jobs/check/answer_reader.h"
#include "batch/jobs/check/match_index.h"

namespace solvemill {

// Counts and examples of the rows that were not graded.
struct UngradedRows {
  struct Example {
    std::string name;  // As `id "a"` or `index 3`, or else the row's error.
    bool is_duplicate = false;
    size_t file_index = 0;
  };

  void Add(const Answer& row, bool is_duplicate);

  // Reclassifies the surplus row `number`.
  void ChangeToDuplicate(int64_t number);

  int64_t surplus_count = 0;            // Rows that match no instance.
  int64_t duplicate_count = 0;          // Rows whose instance has another row.
  std::map<int64_t, Example> examples;  // The first few, by row number.
};

// Rows that were matched, with their own copy of the text.
struct Matches {
  std::vector<Answer> rows;
  Arena text;
};

class Matcher {
 public:
  // The arguments must outlive this.
  Matcher(Source& answers, const MatchOptions& options, Grouping& grouping,
          const Rescanner& rescanner)
      : reader_(answers, options, grouping),
        options_(options),
        grouping_(grouping),
        rescanner_(rescanner) {}

  // Call with the next instances to be matched.
  void Prefetch(const Batch& instances) const { pending_.Prefetch(instances); }

  // Appends the rows for the next instance, by group and then by subgroup.
  absl::Status Match(std::string_view id, Matches& matches);

  // Call once per instance, with its matched rows, before Finish().
  // Thread-safe, also concurrently with Match().
  absl::Status LogId(InstanceKey instance,
                     std::span<const Answer> matched_rows);

  int64_t instance_count() const { return instance_count_; }
  size_t group_count() const { return grouping_.group_count(); }

  // Call after the last instance. Reads the remaining rows. Fails if there was
  // no instance, or if the matching is ambiguous.
  absl::StatusOr<UngradedRows> Finish();

 private:
  // Whether a rescan found the rows to be in instance order.
  enum class Order { kUnknown, kInOrder, kOutOfOrder };

  absl::Status Start();
  absl::Status TakeRows(InstanceKey instance, Matches& matches);
  absl::Status ReadAhead(InstanceKey instance);
  absl::Status CheckOrder();
  absl::Status ReadNextRow();
  bool NextRowMatches(InstanceKey instance) const;
  absl::Status FindById(InstanceKey instance);
  void TakeBestCandidates(InstanceKey instance, Matches& matches);
  absl::Status CountUngraded(const Answer& row);
  absl::Status MakeMissingIdsError(const Answer& row) const;

  AnswerReader reader_;
  const MatchOptions& options_;
  Grouping& grouping_;
  const Rescanner& rescanner_;
  PendingRows pending_;
  std::vector<PendingRows::Row*> candidates_;  // For the current instance.
  IdLog ids_;
  UngradedRows ungraded_;
  int64_t instance_count_ = 0;
  Order order_ = Order::kUnknown;
  int64_t last_row_from_rescan_ = -1;  // See CheckOrder().
  bool any_instance_has_id_ = false;
  bool has_reserved_rows_ = false;
};

// Returns a source of `instances` with their matched rows. It matches in
// Next(), and so serially. The arguments must outlive it.
std::unique_ptr<Source> MatchAnswers(Source& instances, Matcher& matcher);

// Returns the rows matched to instance `row` of a batch from MatchAnswers().
std::span<const Answer> GetAnswers(const Batch& batch, size_t row);

// Returns the input record of instance `row` of a batch from MatchAnswers().
RecordReference GetInstanceRecord(const Batch& batch, size_t row);

}  // namespace solvemill
