#include "batch/jobs/check/answer_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/formats/rows/results.h"

namespace solvemill {
namespace {

absl::StatusOr<int64_t> CountRecords(const SourceFactory& open_source,
                                     const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, open_source());
  for (int64_t count = 0; !stop.stop_requested();) {
    ASSIGN_OR_RETURN(const auto chunk, source->NextNumberedChunk());
    if (chunk == nullptr) return count;
    count += chunk->size;
  }
  return absl::CancelledError();
}

}  // namespace

Grouping::Grouping(size_t by_column_count, bool has_sample)
    : by_column_count_(by_column_count), values_(by_column_count + has_sample) {
  if (!has_columns()) EnsureDefaultGroup();
}

void Grouping::Assign(const Batch& batch, size_t record, Answer& row) {
  bool has_any_value = false;
  for (size_t i = 0; i < values_.size(); ++i) {
    const bool has_value = i < batch.kept.size() && batch.kept[i].Has(record);
    values_[i] = has_value ? batch.kept[i][record] : "null";
    has_any_value |= has_value;
  }
  if (has_columns() && !has_any_value && row.is_unidentified()) {
    row.subgroup = kNoSubgroup;
    return;
  }
  row.subgroup = has_columns() ? FindOrAddSubgroup(row.source) : 0;
  row.position = row_counts_[row.subgroup]++;
}

void Grouping::EnsureDefaultGroup() {
  if (!subgroups_.empty()) return;
  std::ranges::fill(values_, "null");
  FindOrAddSubgroup({});
}

uint32_t Grouping::FindOrAddSubgroup(const RecordReference& source) {
  const auto [subgroup, is_new] =
      subgroup_indexes_.try_emplace(values_, subgroups_.size());
  if (!is_new) return subgroup->second;
  const Values by_values(values_.begin(), values_.begin() + by_column_count_);
  const auto [group, is_new_group] =
      group_indexes_.try_emplace(by_values, groups_.size());
  if (is_new_group) {
    groups_.push_back(by_values);
    sources_.push_back(source);
  }
  const bool has_sample = column_count() > by_column_count_;
  subgroups_.push_back({group->second, has_sample ? values_.back() : "null"});
  row_counts_.push_back(0);
  return subgroup->second;
}

absl::Status AnswerReader::Next() {
  for (row_.reset(); !row_; ++next_record_) {
    if (batch_ == nullptr || next_record_ == batch_->size()) {
      if (options_.stop.stop_requested()) return absl::CancelledError();
      ASSIGN_OR_RETURN(batch_, batches_.Next());
      if (batch_ == nullptr) return EndPart();
      next_record_ = 0;
      if (batch_->chunk()->input_index != part_index_)
        RETURN_IF_ERROR(EndPart());
      part_index_ = batch_->chunk()->input_index;
    }
    if (batch_->index(next_record_) == kNotARow) {
      SkipLine(next_record_);
    } else {
      RETURN_IF_ERROR(ReadRow(next_record_));
    }
  }
  return absl::OkStatus();
}

absl::Status AnswerReader::ReadRow(size_t record) {
  const Batch& batch = *batch_;
  Answer& row = row_.emplace();
  row.number = row_count_++;
  row.file_index = part_index_;
  if (HasAnswer(batch.status(record))) row.value = batch.answer(record);
  row.error = batch.errors[record];
  // An empty solution with a nonzero answer counts as absent, since a writer
  // that quotes every cell cannot write a null.
  if (batch.solutions.Has(record) && row.error.empty() &&
      (!batch.solutions[record].empty() || row.value.value_or(0) == 0))
    row.solution = batch.solutions[record];
  if (options_.keeps_sources)
    row.source = {batches_.slice().chunk, batch.first_record() + record};
  RETURN_IF_ERROR(ReadKey(record, row));
  kept_.clear();
  for (size_t i = grouping_.column_count(); i < batch.kept.size(); ++i)
    absl::StrAppend(&kept_,
                    batch.kept[i].Has(record) ? batch.kept[i][record] : "null",
                    "\n");
  row.kept = kept_;
  return absl::OkStatus();
}

absl::Status AnswerReader::ReadKey(size_t record, Answer& row) {
  const std::optional<MatchKey> key = options_.key;
  const int64_t index = batch_->index(record);
  if (key.value_or(MatchKey::kId) == MatchKey::kId)
    row.id = batch_->ids[record];
  if (index >= kMinIndex && key != MatchKey::kPosition) row.index = index;
  if (key == MatchKey::kId && row.id.empty()) row.index.reset();
  row.needs_id = !row.id.empty() && (!row.index || key == MatchKey::kId);
  const bool is_keyed = !row.id.empty() || row.index;
  if (!is_keyed && index == kUnreadableKey && row.error.empty() &&
      key != MatchKey::kPosition)
    row.error = "index is not an integer";
  row.has_unreadable_key = !is_keyed && !row.error.empty();

  grouping_.Assign(*batch_, record, row);

  // `solve` numbers the rows of each file from 0.
  const Range* const range = GetPartRange();
  if (range != nullptr) {
    if (part_row_counts_.empty())
      part_name_ = *batch_->chunk()->Locate(0).file_name;
    const int64_t offset = row.index.value_or(part_row_counts_[row.subgroup]++);
    if (offset >= 0)
      row.index =
          offset < range->size() ? range->low + offset : kOutOfRangeIndex;
  }
  global_row_count_ += range == nullptr;
  is_one_based_ &=
      range == nullptr && row.id.empty() && row.index == row.position + 1;
  KeyPresence& keys = range != nullptr ? part_keys_ : all_keys_;
  keys.has_keyed |= is_keyed;
  keys.has_keyless |= !is_keyed && row.error.empty();
  if (!keys.has_keyless || (key ? key == MatchKey::kPosition : !keys.has_keyed))
    return absl::OkStatus();
  if (key)
    return batch_->MakeError(record, key == MatchKey::kId
                                         ? "the row has no id to match by"
                                         : "the row has no index to match by");
  return batch_->MakeError(
      record,
      absl::StrCat(
          is_keyed
              ? "the row has an id or an index, but an earlier one has neither"
              : "the row has no id or index, but an earlier one has",
          "; give each row one, or to match by order, ",
          options_.FormatMatchFlag("position")));
}

const Range* AnswerReader::GetPartRange() const {
  const PartRanges& part_ranges = options_.part_ranges;
  return part_index_ < part_ranges.size() && part_ranges[part_index_]
             ? &*part_ranges[part_index_]
             : nullptr;
}

absl::Status AnswerReader::EndPart() {
  const bool is_checked =
      !std::exchange(part_keys_, {}).has_keyed && !options_.key;
  for (const auto [subgroup, row_count] : std::exchange(part_row_counts_, {})) {
    if (is_checked && subgroup != Grouping::kNoSubgroup &&
        row_count != GetPartRange()->size())
      return MakeCountError(part_name_, row_count, GetPartRange()->size());
  }
  return absl::OkStatus();
}

absl::Status AnswerReader::CheckCounts(int64_t instance_count) const {
  if (!options_.key && is_one_based_ && instance_count > 2 &&
      std::ranges::count(grouping_.row_counts(), instance_count) > 0)
    return MakeInputError(absl::StrCat(
        "the answers' indexes run from 1 to ", FormatCount(instance_count),
        ", but the instances count from 0; to match by order, ",
        options_.FormatMatchFlag("position"),
        ", and to use the indexes as they are, ",
        options_.FormatMatchFlag("index")));
  if (all_keys_.has_keyed || options_.key || global_row_count_ == 0)
    return absl::OkStatus();
  for (const int64_t row_count : grouping_.row_counts()) {
    if (row_count != instance_count)
      return MakeCountError(grouping_.has_columns()
                                ? "a group of the answers"
                                : options_.read_options.paths.front(),
                            row_count, instance_count);
  }
  return absl::OkStatus();
}

absl::Status AnswerReader::MakeCountError(std::string_view input_name,
                                          int64_t row_count,
                                          int64_t instance_count) const {
  std::string skipped_text;
  for (const auto& [kind, lines] : skipped_lines_) {
    absl::StrAppend(&skipped_text, skipped_text.empty() ? "; skipped: " : ", ",
                    FormatCount(lines.count), " ", kind,
                    lines.count == 1 ? " (line " : "s (the first is line ",
                    lines.first_line, ")");
  }
  return MakeInputError(absl::StrCat(
      EscapeUnprintable(input_name == kStandardStream ? "standard input"
                                                      : input_name),
      ": its rows have no id or index, and there are ", FormatCount(row_count),
      " for ", FormatCount(instance_count), " instances", skipped_text,
      "; give each row an id or an index, or to match by order anyway, ",
      options_.FormatMatchFlag("position")));
}

void AnswerReader::SkipLine(size_t record) {
  SkippedLines& lines = skipped_lines_[std::string(batch_->errors[record])];
  if (lines.count++ > 0) return;
  lines.first_line =
      batch_->chunk()->Locate(batch_->first_record() + record).line.value_or(0);
}

absl::Status Rescanner::CheckCounts(const MatchOptions& options,
                                    const AnswerReader& reader,
                                    bool is_complete) const {
  if (!reader.is_positional() || options.key || !open_instances ||
      !(is_complete || open_answers))
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t instance_count,
                   CountRecords(open_instances, options.stop));
  if (is_complete) return reader.CheckCounts(instance_count);
  // Blank lines are identified only by decoding, so CountRecords() is not
  // enough.
  ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, open_answers());
  Grouping grouping;
  AnswerReader second_reader(*source, options, grouping);
  do {
    RETURN_IF_ERROR(second_reader.Next());
  } while (second_reader.row());
  return second_reader.CheckCounts(instance_count);
}

absl::StatusOr<bool> Rescanner::FindInstance(
    const std::stop_token& stop,
    absl::FunctionRef<bool(InstanceKey)> predicate) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, open_instances());
  BatchReader batches(*source);
  while (!stop.stop_requested()) {
    ASSIGN_OR_RETURN(const Batch* batch, batches.Next());
    if (batch == nullptr) return false;
    for (size_t i = 0; i < batch->size(); ++i) {
      if (predicate({batch->ids[i], batch->index(i)})) return true;
    }
  }
  return absl::CancelledError();
}

absl::StatusOr<bool> Rescanner::AreRowsInOrder(
    const MatchOptions& options,
    absl::FunctionRef<void(const Answer&)> on_unidentified) const {
  if (!open_instances || !open_answers) return false;
  ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, open_answers());
  Grouping grouping;
  AnswerReader reader(*source, options, grouping);
  const auto advance = [&]() -> absl::Status {
    RETURN_IF_ERROR(reader.Next());
    while (reader.row() && reader.row()->is_unidentified()) {
      on_unidentified(*reader.row());
      RETURN_IF_ERROR(reader.Next());
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(advance());
  absl::Status status;
  ASSIGN_OR_RETURN(
      const bool is_exhausted,
      FindInstance(options.stop, [&](InstanceKey instance) {
        while (status.ok() && reader.row() &&
               reader.row()->GetMatchRank(instance) == MatchRank::kExact)
          status = advance();
        return !status.ok() || !reader.row();
      }));
  RETURN_IF_ERROR(status);
  return is_exhausted;
}

}  // namespace solvemill
