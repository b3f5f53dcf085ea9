#include "batch/jobs/check/matcher.h"

#include <algorithm>
#include <cassert>
#include <chrono>
#include <ctime>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"

namespace solvemill {
namespace {

constexpr size_t kChunkBytes = 256 << 10;

void TakeRow(const Answer& row, Matches& matches) {
  matches.rows.emplace_back(row).CopyTextTo(
      matches.text.Allocate<char>(row.text_bytes()));
}

// Called for each row, where the precise clock would be too slow.
std::chrono::nanoseconds GetCoarseTime() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) +
         std::chrono::nanoseconds(now.tv_nsec);
}

// Consecutive records of a chunk of instances, with the rows for each.
class MatchedChunk final : public Chunk {
 public:
  MatchedChunk(std::shared_ptr<const Chunk> instances, size_t first)
      : instances_(std::move(instances)), first_(first) {
    const size_t capacity = std::min<size_t>(instances_->size - first,
                                             kChunkBytes / sizeof(Answer));
    matches_.rows.reserve(capacity);
    offsets_.reserve(capacity + 1);
  }

  absl::Status Add(std::string_view id, Matcher& matcher) {
    assert(first_ + size < instances_->size);
    RETURN_IF_ERROR(matcher.Match(id, matches_));
    offsets_.push_back(matches_.rows.size());
    const std::span<const Answer> rows = answers(size++);
    for (const Answer& row : rows)
      memory_bytes += sizeof row + row.text_bytes();
    // A group without a row still gets a verdict, of about an Answer's size.
    if (matcher.group_count() > rows.size())
      memory_bytes += sizeof(Answer) * (matcher.group_count() - rows.size());
    return absl::OkStatus();
  }

  std::span<const Answer> answers(size_t record) const {
    assert(record < size);
    return std::span(matches_.rows)
        .subspan(offsets_[record], offsets_[record + 1] - offsets_[record]);
  }

  RecordReference GetInstance(size_t record) const {
    return {instances_, first_ + record};
  }

  // Call after the last Add(). Adds a proportional share of the instance
  // chunk's `memory_bytes` and `progress_bytes`.
  void Close() {
    const auto get_share = [&](uint64_t total) {
      return total * (first_ + size) / instances_->size -
             total * first_ / instances_->size;
    };
    memory_bytes += get_share(instances_->memory_bytes);
    progress_bytes = get_share(instances_->progress_bytes);
  }

  Position Locate(size_t record) const override {
    return instances_->Locate(first_ + record);
  }

 private:
  absl::Status Decode(size_t first, Batch& batch) const override {
    RETURN_IF_ERROR(instances_->Read(first_ + first, batch.size(), batch));
    batch.SetOrigin(*this, first);
    return absl::OkStatus();
  }

  std::shared_ptr<const Chunk> instances_;
  size_t first_;
  Matches matches_;
  std::vector<size_t> offsets_ = {0};  // Of each record's answers.
};

class MatchedSource final : public Source {
 public:
  MatchedSource(Source& instances, Matcher& matcher)
      : instances_(instances), batches_(instances), matcher_(matcher) {}

  // A chunk ends early once it reaches kChunkBytes or kChunkTime.
  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    constexpr std::chrono::milliseconds kChunkTime{20};
    RETURN_IF_ERROR(Refill());
    if (*batch_ == nullptr) return nullptr;
    const size_t first = batches_.slice().begin + row_;
    const size_t max_size = batches_.slice().chunk->size - first;
    auto chunk = std::make_shared<MatchedChunk>(batches_.slice().chunk, first);
    const auto deadline = GetCoarseTime() + kChunkTime;
    do {
      // A read error is returned by the next call.
      if (!Refill().ok()) break;
      RETURN_IF_ERROR(chunk->Add((*batch_)->ids[row_++], matcher_));
    } while (chunk->size < max_size && chunk->memory_bytes < kChunkBytes &&
             GetCoarseTime() < deadline);
    chunk->Close();
    return chunk;
  }

  std::optional<uint64_t> total_progress_bytes() const override {
    return instances_.total_progress_bytes();
  }

 private:
  // Reads the next batch if the current one is exhausted.
  absl::Status Refill() {
    if (!batch_.ok() || (*batch_ != nullptr && row_ < (*batch_)->size()))
      return batch_.status();
    batch_ = batches_.Next();
    row_ = 0;
    if (batch_.value_or(nullptr) != nullptr) matcher_.Prefetch(**batch_);
    return batch_.status();
  }

  const Source& instances_;
  BatchReader batches_;
  Matcher& matcher_;
  absl::StatusOr<Batch*> batch_ = nullptr;
  size_t row_ = 0;
};

}  // namespace

void UngradedRows::Add(const Answer& row, bool is_duplicate) {
  constexpr size_t kMaxExamples = 5;
  ++(is_duplicate ? duplicate_count : surplus_count);
  if (examples.size() == kMaxExamples) {
    if (row.number > examples.rbegin()->first) return;
    examples.erase(std::prev(examples.end()));
  }
  examples[row.number] = {
      !row.id.empty()                 ? absl::StrCat("id ", QuoteText(row.id))
      : row.index == kOutOfRangeIndex ? "past its file's instances"
      : row.index                     ? absl::StrCat("index ", *row.index)
                                      : std::string(row.error),
      is_duplicate, row.file_index};
}

void UngradedRows::ChangeToDuplicate(int64_t number) {
  assert(surplus_count > 0);
  --surplus_count;
  ++duplicate_count;
  if (examples.contains(number)) examples[number].is_duplicate = true;
}

absl::Status Matcher::Match(std::string_view id, Matches& matches) {
  const InstanceKey instance = {id, instance_count_++};
  any_instance_has_id_ |= !id.empty();
  if (instance.index == 0) RETURN_IF_ERROR(Start());
  const size_t first = matches.rows.size();
  RETURN_IF_ERROR(TakeRows(instance, matches));
  // Adjacent duplicates are counted without being stored.
  while (matches.rows.size() > first && NextRowMatches(instance)) {
    ungraded_.Add(*reader_.row(), /*is_duplicate=*/true);
    RETURN_IF_ERROR(ReadNextRow());
  }
  return absl::OkStatus();
}

absl::Status Matcher::LogId(InstanceKey instance,
                            std::span<const Answer> matched_rows) {
  if (instance.id.empty()) return absl::OkStatus();
  const bool is_matched_by_id =
      std::ranges::any_of(matched_rows, [&](const Answer& row) {
        return !row.id.empty() && row.index != instance.index;
      });
  return ids_.Add(instance.id,
                  is_matched_by_id ? IdLog::EntryKind::kInstanceMatchedById
                                   : IdLog::EntryKind::kInstance,
                  instance.index);
}

absl::Status Matcher::Start() {
  RETURN_IF_ERROR(ReadNextRow());
  if (grouping_.has_columns()) {
    // Even the last row may start a subgroup, so all rows are read first.
    while (const Answer* row = reader_.row()) {
      if (row->subgroup == Grouping::kNoSubgroup) {
        ungraded_.Add(*row, /*is_duplicate=*/false);
      } else {
        pending_.Add(*row);
      }
      RETURN_IF_ERROR(ReadNextRow());
    }
    grouping_.EnsureDefaultGroup();
  }
  return rescanner_.CheckCounts(options_, reader_, grouping_.has_columns());
}

absl::Status Matcher::TakeRows(InstanceKey instance, Matches& matches) {
  if (pending_.empty() && NextRowMatches(instance)) [[likely]] {
    TakeRow(*reader_.row(), matches);
    return ReadNextRow();
  }
  pending_.Find(instance, candidates_);
  const bool has_exact_match =
      std::ranges::any_of(candidates_, [&](const Answer* row) {
        return row->GetMatchRank(instance) == MatchRank::kExact;
      });
  if (!has_exact_match && reader_.row()) {
    RETURN_IF_ERROR(ReadAhead(instance));
    if (NextRowMatches(instance)) {
      TakeRow(*reader_.row(), matches);
      return ReadNextRow();
    }
    pending_.Find(instance, candidates_);
  }
  // An exact match in one subgroup does not imply one in the others.
  if (!reader_.row() && !instance.id.empty() &&
      (!has_exact_match || grouping_.has_columns()))
    RETURN_IF_ERROR(FindById(instance));
  TakeBestCandidates(instance, matches);
  return absl::OkStatus();
}

// Reads up to the row for `instance`, or until it is known that there is none.
absl::Status Matcher::ReadAhead(InstanceKey instance) {
  // Pending rows below this size are cheaper to buffer than a rescan.
  constexpr size_t kRescanThresholdBytes = 4 << 20;
  while (reader_.row() && !NextRowMatches(instance) &&
         order_ != Order::kInOrder && !reader_.is_positional()) {
    pending_.Add(*reader_.row());
    if (order_ == Order::kUnknown &&
        pending_.identified_bytes() >= kRescanThresholdBytes)
      RETURN_IF_ERROR(CheckOrder());
    RETURN_IF_ERROR(ReadNextRow());
  }
  return absl::OkStatus();
}

// If the rows are in order, read-ahead is unnecessary: an instance that the
// next row does not match can only match a later unidentified row, by position.
// The rescan adds those rows to `pending_`, and ReadNextRow() skips them.
absl::Status Matcher::CheckOrder() {
  assert(!grouping_.has_columns());
  const auto add_pending = [this](const Answer& row) {
    if (row.number <= reader_.row()->number) return;
    pending_.Add(row);
    last_row_from_rescan_ = row.number;
  };
  ASSIGN_OR_RETURN(const bool is_in_order,
                   rescanner_.AreRowsInOrder(options_, add_pending));
  order_ = is_in_order ? Order::kInOrder : Order::kOutOfOrder;
  return absl::OkStatus();
}

absl::Status Matcher::ReadNextRow() {
  do {
    RETURN_IF_ERROR(reader_.Next());
  } while (reader_.row() && reader_.row()->is_unidentified() &&
           reader_.row()->number <= last_row_from_rescan_);
  const Answer* const row = reader_.row();
  // For instances from a pipe, CountUngraded() tests this at the end.
  if (row == nullptr || any_instance_has_id_ || !row->needs_id ||
      !rescanner_.open_instances)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(
      any_instance_has_id_,
      rescanner_.FindInstance(options_.stop, [](InstanceKey instance) {
        return !instance.id.empty();
      }));
  return any_instance_has_id_ ? absl::OkStatus() : MakeMissingIdsError(*row);
}

// Whether the reader's row matches `instance` and no later row can match it
// better.
bool Matcher::NextRowMatches(InstanceKey instance) const {
  if (!reader_.row()) return false;
  const MatchRank rank = reader_.row()->GetMatchRank(instance);
  return rank == MatchRank::kExact ||
         (rank == MatchRank::kUnidentified && reader_.is_positional());
}

absl::Status Matcher::MakeMissingIdsError(const Answer& row) const {
  const ReadOptions read_options =
      options_.read_options.CopyWithKind(RecordKind::kInstances);
  return MakeInputError(absl::StrCat(
      "row ", row.number + 1, " of the answers has the id ", QuoteText(row.id),
      ", but the instances have no ids; if a column holds them, give ",
      read_options.FormatFlags({{"column", "id=" + options_.id_column_hint}}),
      ", and to match by order, ",
      read_options.FormatFlags({{"match", "position"}})));
}

// A row whose id and index both match a later instance is reserved for it. That
// needs a rescan, so with a pipe Finish() fails for the shared id instead.
absl::Status Matcher::FindById(InstanceKey instance) {
  const size_t old_size = candidates_.size();
  pending_.FindById(instance, candidates_);
  if (candidates_.size() == old_size || !rescanner_.open_instances ||
      std::exchange(has_reserved_rows_, true))
    return absl::OkStatus();
  const auto reserve = [this](InstanceKey other) {
    pending_.Reserve(other);
    return false;
  };
  RETURN_IF_ERROR(rescanner_.FindInstance(options_.stop, reserve).status());
  candidates_.resize(old_size);
  pending_.FindById(instance, candidates_);
  return absl::OkStatus();
}

// An inexact match that is not taken stays pending, since it may match another
// instance.
void Matcher::TakeBestCandidates(InstanceKey instance, Matches& matches) {
  std::ranges::sort(candidates_, {}, [&](const Answer* row) {
    return std::tuple(grouping_.GetGroup(row->subgroup), row->subgroup,
                      row->GetMatchRank(instance), row->number);
  });
  std::optional<uint32_t> last_subgroup;
  for (PendingRows::Row* row : candidates_) {
    if (std::exchange(last_subgroup, row->subgroup) != row->subgroup) {
      TakeRow(*row, matches);
      pending_.Remove(*row);
    } else if (row->GetMatchRank(instance) == MatchRank::kExact) {
      ungraded_.Add(*row, /*is_duplicate=*/true);
      pending_.Remove(*row);
    }
  }
}

absl::StatusOr<UngradedRows> Matcher::Finish() {
  if (instance_count_ == 0)
    return MakeInputError("there are no instances to grade");
  for (const Answer& row : pending_.rows()) RETURN_IF_ERROR(CountUngraded(row));
  while (const Answer* row = reader_.row()) {
    RETURN_IF_ERROR(CountUngraded(*row));
    RETURN_IF_ERROR(ReadNextRow());
  }
  RETURN_IF_ERROR(ids_.FindDuplicates(
      [this](int64_t number) { ungraded_.ChangeToDuplicate(number); }));
  RETURN_IF_ERROR(reader_.CheckCounts(instance_count_));
  return ungraded_;
}

// An unmatched row is a duplicate if it refers to an instance, else surplus.
absl::Status Matcher::CountUngraded(const Answer& row) {
  if (row.needs_id && !any_instance_has_id_) return MakeMissingIdsError(row);
  if (!row.id.empty() && any_instance_has_id_) {
    ungraded_.Add(row, /*is_duplicate=*/false);  // Until the ids are compared.
    return ids_.Add(row.id, IdLog::EntryKind::kUngradedRow, row.number);
  }
  const int64_t index = row.index_or_position();
  ungraded_.Add(
      row, !row.is_unidentified() && index >= 0 && index < instance_count_);
  return absl::OkStatus();
}

std::unique_ptr<Source> MatchAnswers(Source& instances, Matcher& matcher) {
  return std::make_unique<MatchedSource>(instances, matcher);
}

RecordReference GetInstanceRecord(const Batch& batch, size_t row) {
  return static_cast<const MatchedChunk*>(batch.chunk())
      ->GetInstance(batch.first_record() + row);
}

std::span<const Answer> GetAnswers(const Batch& batch, size_t row) {
  assert(dynamic_cast<const MatchedChunk*>(batch.chunk()) != nullptr);
  return static_cast<const MatchedChunk*>(batch.chunk())
      ->answers(batch.first_record() + row);
}

}  // namespace solvemill
