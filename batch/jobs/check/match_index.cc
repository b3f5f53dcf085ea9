#include "batch/jobs/check/match_index.h"

#include <array>
#include <cassert>
#include <cstring>
#include <limits>
#include <span>

#include "absl/base/optimization.h"
#include "absl/base/prefetch.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/stage_clock.h"
#include "batch/core/text.h"
#include "batch/io/file_util.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill {
namespace {

size_t GetIdentifiedBytes(const PendingRows::Row& row) {
  return row.is_unidentified() ? 0 : sizeof row + row.text_bytes();
}

using EntryKind = IdLog::EntryKind;

struct Entry {
  int64_t number;
  uint32_t id_bytes;  // The id follows.
  EntryKind kind;
};

void ForEachEntry(std::string_view bytes, const auto& visit) {
  while (!bytes.empty()) {
    Entry entry;
    std::memcpy(&entry, bytes.data(), sizeof entry);
    visit(bytes.substr(sizeof entry, entry.id_bytes), entry);
    bytes.remove_prefix(sizeof entry + entry.id_bytes);
  }
}

// Calls `visit(id, first, entry)` for each entry whose id belongs to another
// instance; `first` is the lowest-numbered instance with that id.
void ForEachDuplicate(std::string_view bytes, const auto& visit) {
  absl::flat_hash_map<std::string_view, Entry> first_entries;
  size_t entry_count = 0;
  ForEachEntry(bytes, [&](std::string_view id, Entry entry) {
    ++entry_count;
    if (entry.kind == EntryKind::kUngradedRow) return;
    Entry& first = first_entries.try_emplace(id, entry).first->second;
    if (entry.number < first.number) first = entry;
  });
  if (entry_count == first_entries.size()) return;
  ForEachEntry(bytes, [&](std::string_view id, Entry entry) {
    const auto first = first_entries.find(id);
    if (first != first_entries.end() &&
        (entry.kind == EntryKind::kUngradedRow ||
         entry.number != first->second.number))
      visit(id, first->second, entry);
  });
}

}  // namespace

void PendingRows::Add(const Answer& answer) {
  assert(!sorted_by_id_);
  if (free_slots_.empty()) free_slots_.push_back(&slots_.emplace_back());
  Row& row = *free_slots_.back();
  free_slots_.pop_back();
  static_cast<Answer&>(row) = answer;
  row.is_removed_ = false;
  row.text_.resize(row.text_bytes());
  row.CopyTextTo(row.text_);
  identified_bytes_ += GetIdentifiedBytes(row);

  const auto [lists, key] = GetListsAndKey(row);
  row.previous_ = nullptr;
  row.next_ = std::exchange(lists[key], &row);
  if (row.next_ != nullptr) row.next_->previous_ = &row;
}

void PendingRows::Remove(Row& row) {
  assert(!row.is_removed_);
  if (row.next_ != nullptr) row.next_->previous_ = row.previous_;
  if (row.previous_ != nullptr) {
    row.previous_->next_ = row.next_;
  } else if (const auto [lists, key] = GetListsAndKey(row); row.next_) {
    lists[key] = row.next_;
  } else {
    lists.erase(key);
  }
  identified_bytes_ -= GetIdentifiedBytes(row);
  row.is_removed_ = true;
  row.text_.clear();
  row.source = {};
  free_slots_.push_back(&row);
}

void PendingRows::Find(InstanceKey instance,
                       std::vector<Row*>& candidates) const {
  candidates.clear();
  for (Row* row :
       {FindFirstById(instance.id), FindFirstByIndex(instance.index)}) {
    for (; row != nullptr; row = row->next_)
      if (row->GetMatchRank(instance) != MatchRank::kNone)
        candidates.push_back(row);
  }
}

void PendingRows::FindById(InstanceKey instance,
                           std::vector<Row*>& candidates) {
  if (!sorted_by_id_) {
    sorted_by_id_.emplace();
    for (Row& row : rows()) {
      if (!row.id.empty() && row.index)
        (*sorted_by_id_)[{absl::HashOf(row.id), row.subgroup, row.number}] =
            &row;
    }
  }
  const uint64_t hash = absl::HashOf(instance.id);
  for (auto entry = sorted_by_id_->lower_bound({hash, 0, 0});
       entry != sorted_by_id_->end() && std::get<0>(entry->first) == hash;) {
    Row* const row = entry->second;
    if (row->is_removed_ || row->is_reserved_) {
      entry = sorted_by_id_->erase(entry);
    } else if (row->GetMatchRank(instance) == MatchRank::kIdOnly) {
      candidates.push_back(row);
      entry = sorted_by_id_->lower_bound({hash, row->subgroup + 1, 0});
    } else {
      ++entry;
    }
  }
}

void PendingRows::Reserve(InstanceKey instance) {
  for (Row* row = FindFirstByIndex(instance.index); row != nullptr;
       row = row->next_)
    row->is_reserved_ = row->id == instance.id;
}

// Each loop prefetches what the next reads, so that the cache misses overlap.
void PendingRows::Prefetch(const Batch& instances) const {
  if (empty()) return;
  for (size_t i = 0; i < instances.size(); ++i) {
    by_id_.prefetch(absl::HashOf(instances.ids[i]));
    by_index_.prefetch(instances.index(i));
  }
  std::array<const Row*, kBatchRows> heads;
  for (size_t i = 0; i < instances.size(); ++i) {
    heads[i] = FindFirstById(instances.ids[i]);
    if (heads[i] == nullptr) heads[i] = FindFirstByIndex(instances.index(i));
  }
  for (const Row* row : std::span(heads).first(instances.size())) {
    if (row == nullptr) continue;
    const char* const bytes = reinterpret_cast<const char*>(row);
    for (size_t i = 0; i < sizeof *row; i += ABSL_CACHELINE_SIZE)
      absl::PrefetchToLocalCache(bytes + i);
    absl::PrefetchToLocalCache(bytes + sizeof *row - 1);
  }
}

std::pair<PendingRows::Lists&, uint64_t> PendingRows::GetListsAndKey(
    const Answer& row) {
  if (row.has_only_id()) return {by_id_, absl::HashOf(row.id)};
  return {by_index_, row.index_or_position()};
}

PendingRows::Row* PendingRows::FindFirstById(std::string_view id) const {
  if (by_id_.empty() || id.empty()) return nullptr;
  const auto list = by_id_.find(absl::HashOf(id));
  return list != by_id_.end() ? list->second : nullptr;
}

PendingRows::Row* PendingRows::FindFirstByIndex(int64_t index) const {
  if (by_index_.empty()) return nullptr;
  const auto list = by_index_.find(index);
  return list != by_index_.end() ? list->second : nullptr;
}

absl::Status IdLog::Add(std::string_view id, EntryKind kind, int64_t number) {
  constexpr size_t kBlockBytes = 16 << 10;
  if (kind != EntryKind::kInstance && can_skip_comparison_)
    can_skip_comparison_ = false;
  // The hash is salted; otherwise a partition's ids would collide in
  // ForEachDuplicate()'s table.
  Partition& partition =
      partitions_[absl::HashOf(id, kPartitionCount) % kPartitionCount];
  const Entry entry{number, static_cast<uint32_t>(id.size()), kind};
  const std::scoped_lock lock(partition.mutex);
  std::string& buffer = partition.buffer;
  if (!buffer.empty() && buffer.size() + sizeof entry + id.size() > kBlockBytes)
    RETURN_IF_ERROR(Spill(partition));
  buffer.append(reinterpret_cast<const char*>(&entry), sizeof entry);
  buffer.append(id);
  return absl::OkStatus();
}

absl::Status IdLog::FindDuplicates(
    absl::FunctionRef<void(int64_t)> on_duplicate) const {
  if (can_skip_comparison_) return absl::OkStatus();
  // Report the earliest duplicate, so that the error does not depend on the
  // hash.
  std::mutex mutex;
  absl::Status status;
  int64_t min_number = std::numeric_limits<int64_t>::max();
  const auto handle_duplicate = [&](std::string_view id, Entry first,
                                    Entry entry) {
    const std::scoped_lock lock(mutex);
    if (entry.kind == EntryKind::kUngradedRow)
      return on_duplicate(entry.number);
    const bool is_matched_by_id =
        first.kind == EntryKind::kInstanceMatchedById ||
        entry.kind == EntryKind::kInstanceMatchedById;
    if (!is_matched_by_id || entry.number > min_number) return;
    min_number = entry.number;
    status = MakeInputError(absl::StrCat(
        "instances ", first.number, " and ", entry.number,
        " have the same id, ", QuoteText(id),
        ", so rows cannot be matched by id; make the ids unique, or give the "
        "rows an index instead of an id"));
  };
  const StageClock::Scope scope(Stage::kParallel);
  RETURN_IF_ERROR(
      parallel::TryForEach(kPartitionCount, {}, [&](int64_t i) -> absl::Status {
        ASSIGN_OR_RETURN(const std::string bytes, Load(partitions_[i]));
        ForEachDuplicate(bytes, handle_duplicate);
        return absl::OkStatus();
      }));
  return status;
}

absl::Status IdLog::Spill(Partition& partition) {
  const std::scoped_lock lock(file_mutex_);
  const StageClock::Scope scope(Stage::kWriteBehind);
  if (!file_) {
    ASSIGN_OR_RETURN(file_, CreateTemporaryFile());
  }
  RETURN_IF_ERROR(file_->Write(partition.buffer));
  partition.spilled_blocks.push_back({file_bytes_, partition.buffer.size()});
  file_bytes_ += partition.buffer.size();
  partition.buffer.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::string> IdLog::Load(const Partition& partition) const {
  std::string bytes = partition.buffer;
  for (const Block& block : partition.spilled_blocks) {
    bytes.resize(bytes.size() + block.size);
    ASSIGN_OR_RETURN(
        const size_t bytes_read,
        file_->ReadAt(block.offset, std::span(bytes).last(block.size)));
    if (bytes_read < block.size)
      return absl::DataLossError(file_->name() + ": the file was truncated");
  }
  return bytes;
}

}  // namespace solvemill
