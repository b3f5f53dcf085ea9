#include "batch/core/bytes.h"

#include <algorithm>
#include <utility>

namespace solvemill {

void ByteBuffer::Append(std::string_view bytes) {
  Commit(std::ranges::copy(bytes, Reserve(bytes.size())).out);
}

void ByteBuffer::Clear() {
  constexpr size_t kMaxRetainedBytes = 4 << 20;
  if (capacity_ > kMaxRetainedBytes) *this = {};
  size_ = 0;
}

void ByteBuffer::Grow(size_t bytes) {
  const size_t capacity = std::max(2 * capacity_, size_ + bytes + 1);
  auto new_data = std::make_unique_for_overwrite<char[]>(capacity);
  std::ranges::copy(view(), new_data.get());
  data_ = std::move(new_data);
  capacity_ = capacity;
}

char* decimal_internal::WriteMultiGroup(int64_t number, char* out) {
  uint64_t magnitude = number;
  if (number < 0) {
    *out++ = '-';
    magnitude = -magnitude;
  }
  std::array<uint16_t, 6> groups;
  size_t group_count = 0;
  for (; magnitude >= 1000; magnitude /= 1000)
    groups[group_count++] = magnitude % 1000;
  out = WriteDecimal(static_cast<int64_t>(magnitude), out);
  for (; group_count > 0; out += 3)
    WriteThreeDigits(groups[--group_count], out);
  return out;
}

}  // namespace solvemill
