// Allocators that avoid the heap in per-batch work: an arena and an object
// pool.

#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "batch/core/bytes.h"

namespace solvemill {

// Owns the lists and strings that a batch points to, so that its instances are
// plain views. Reset() frees them all.
class Arena {
 public:
  // Returns `count` uninitialized values. The kPaddingBytes after them are also
  // writable until the next allocation, so that vector stores can fill a list.
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  std::span<T> Allocate(size_t count) {
    const size_t bytes = AlignUp(count * sizeof(T));
    if (bytes + kPaddingBytes > static_cast<size_t>(end_ - next_)) [[unlikely]]
      AddBlock(bytes + kPaddingBytes);
    T* const values = reinterpret_cast<T*>(next_);
    next_ += bytes;
    return {values, count};
  }

  // Frees all but the first `count` values of the latest allocation.
  template <typename T>
  std::span<T> Shrink(std::span<T> values, size_t count) {
    char* const begin = reinterpret_cast<char*>(values.data());
    assert(begin + AlignUp(values.size_bytes()) == next_);
    next_ = begin + AlignUp(count * sizeof(T));
    return values.first(count);
  }

  std::string_view Copy(std::string_view text);

  // Takes ownership of `text`. Unlike the other methods it is thread-safe,
  // since the slow rows of one batch are solved on several threads.
  std::string_view Adopt(std::string text);

  // Keeps `owner` alive until Reset().
  void Adopt(std::shared_ptr<const void> owner) {
    owners_.push_back(std::move(owner));
  }

  void Reset();

 private:
  static constexpr size_t AlignUp(size_t bytes) {
    return (bytes + 7) & ~size_t{7};
  }

  void AddBlock(size_t min_bytes);

  std::vector<std::unique_ptr<char[]>> blocks_;
  size_t block_bytes_ = 0;  // Of the last block, which is the largest.
  char* next_ = nullptr;
  char* end_ = nullptr;
  std::vector<std::shared_ptr<const void>> owners_;
  std::mutex strings_mutex_;
  std::list<std::string> strings_;
};

// Reuses objects that are expensive to allocate, such as large buffers.
// Thread-safe. Objects may outlive the pool.
template <typename T>
class Pool {
 public:
  // An object released while `max_free_count` others are free is destroyed.
  explicit Pool(size_t max_free_count = SIZE_MAX)
      : free_list_(std::make_shared<FreeList>(max_free_count)) {}

  // Returns a free object, without resetting it, or a new one. The last pointer
  // to it releases it. Reuse is LIFO, for cache locality.
  std::shared_ptr<T> Acquire() {
    const auto lease = std::make_shared<Lease>(free_list_);
    {
      const std::scoped_lock lock(free_list_->mutex);
      std::list<T>& free_objects = free_list_->objects;
      if (!free_objects.empty())
        lease->object.splice(lease->object.end(), free_objects,
                             free_objects.begin());
    }
    if (lease->object.empty()) lease->object.emplace_back();
    return {lease, &lease->object.front()};
  }

 private:
  // Lists, because moving a node from one to another cannot fail.
  struct FreeList {
    size_t max_size;
    std::mutex mutex;
    std::list<T> objects;
  };

  struct Lease {
    ~Lease() {
      const std::scoped_lock lock(free_list->mutex);
      if (free_list->objects.size() < free_list->max_size)
        free_list->objects.splice(free_list->objects.begin(), object);
    }

    std::shared_ptr<FreeList> free_list;
    std::list<T> object;
  };

  std::shared_ptr<FreeList> free_list_;
};

}  // namespace solvemill
