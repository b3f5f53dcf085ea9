// The indexes of `check`'s join of answers and instances: a hash table of
// unmatched rows, and a log that finds duplicate ids.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/io/file.h"
#include "batch/jobs/check/answer_reader.h"

namespace solvemill {

// The rows that were read before their instances. Each is stored under the key
// by which it can match exactly: its id if it has no index, and otherwise its
// index or position.
class PendingRows {
 public:
  // Its address is stable until it is removed.
  class Row : public Answer {
    friend class PendingRows;

    bool is_removed_ = false;
    bool is_reserved_ = false;
    Row* previous_ = nullptr;  // In the list of rows with the same key.
    Row* next_ = nullptr;
    // Short text is inline, which saves an allocation and a cache miss.
    absl::InlinedVector<char, 48> text_;
  };

  // Copies the answer and its text.
  void Add(const Answer& answer);
  void Remove(Row& row);

  // Sets `candidates` to the rows whose rank for `instance` is kExact or
  // kUnidentified.
  void Find(InstanceKey instance, std::vector<Row*>& candidates) const;

  // Appends the first row of each subgroup whose rank is kIdOnly. The first
  // call sorts the rows by id, so no row may be added after it.
  void FindById(InstanceKey instance, std::vector<Row*>& candidates);

  // Hides the rows with the id and the index of `instance` from FindById().
  void Reserve(InstanceKey instance);

  // Prefetches the memory that Find() will read for `instances`.
  void Prefetch(const Batch& instances) const;

  // In unspecified order.
  auto rows() {
    return std::views::filter(slots_,
                              [](const Row& row) { return !row.is_removed_; });
  }
  bool empty() const { return slots_.size() == free_slots_.size(); }
  // The approximate memory use of the rows, excluding unidentified ones.
  size_t identified_bytes() const { return identified_bytes_; }

 private:
  // The first row of each key. Ids are held as hashes, which may collide.
  using Lists = absl::flat_hash_map<uint64_t, Row*>;
  // Keyed by id hash, subgroup and row number.
  using SortedRows =
      absl::btree_map<std::tuple<uint64_t, uint32_t, int64_t>, Row*>;

  std::pair<Lists&, uint64_t> GetListsAndKey(const Answer& row);
  Row* FindFirstById(std::string_view id) const;
  Row* FindFirstByIndex(int64_t index) const;

  std::deque<Row> slots_;
  std::vector<Row*> free_slots_;
  size_t identified_bytes_ = 0;
  Lists by_id_;
  Lists by_index_;
  std::optional<SortedRows> sorted_by_id_;  // Rows with both keys.
};

// Finds, in bounded memory, instances that share an id and ungraded rows that
// have an instance's id. It partitions the ids by hash and spills them to a
// temporary file, so a thread needs only one partition in memory.
class IdLog {
 public:
  enum class EntryKind : uint8_t {
    kInstance,
    kInstanceMatchedById,  // A row was matched to it by the id alone.
    kUngradedRow,
  };

  // `number` is the instance's index or the row's number. Thread-safe.
  absl::Status Add(std::string_view id, EntryKind kind, int64_t number);

  // Calls `on_duplicate`, serially, with the number of each row that has an
  // instance's id. Fails if instances share an id that decided a match. Runs on
  // the caller's thread group.
  absl::Status FindDuplicates(
      absl::FunctionRef<void(int64_t)> on_duplicate) const;

 private:
  static constexpr size_t kPartitionCount = 512;

  struct Block {
    uint64_t offset;
    size_t size;
  };
  struct Partition {
    std::mutex mutex;
    std::vector<Block> spilled_blocks;
    std::string buffer;
  };

  absl::Status Spill(Partition& partition);
  absl::StatusOr<std::string> Load(const Partition& partition) const;

  std::vector<Partition> partitions_ = std::vector<Partition>(kPartitionCount);
  std::atomic<bool> can_skip_comparison_ = true;
  std::mutex file_mutex_;
  std::optional<File> file_;
  uint64_t file_bytes_ = 0;
};

}  // namespace solvemill
