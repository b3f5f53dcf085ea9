#include "batch/core/memory.h"

#include <algorithm>

namespace solvemill {

std::string_view Arena::Copy(std::string_view text) {
  const std::span<char> copy = Allocate<char>(text.size());
  std::ranges::copy(text, copy.begin());
  return {copy.data(), copy.size()};
}

std::string_view Arena::Adopt(std::string text) {
  const std::scoped_lock lock(strings_mutex_);
  return strings_.emplace_back(std::move(text));
}

void Arena::Reset() {
  strings_.clear();
  owners_.clear();
  // Retain the largest block, which soon suffices for a whole batch, unless a
  // huge record has made it exceed kMaxRetainedBytes.
  constexpr size_t kMaxRetainedBytes = 4 << 20;
  if (blocks_.empty() || block_bytes_ > kMaxRetainedBytes) {
    blocks_.clear();
    block_bytes_ = 0;
    next_ = end_ = nullptr;
    return;
  }
  blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  next_ = blocks_.back().get();
}

void Arena::AddBlock(size_t min_bytes) {
  constexpr size_t kFirstBlockBytes = 32 << 10;
  const size_t bytes =
      std::max({kFirstBlockBytes, 2 * block_bytes_, min_bytes});
  blocks_.push_back(std::make_unique_for_overwrite<char[]>(bytes));
  block_bytes_ = bytes;
  next_ = blocks_.back().get();
  end_ = next_ + bytes;
}

}  // namespace solvemill
