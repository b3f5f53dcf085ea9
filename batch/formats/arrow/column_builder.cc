#include "batch/formats/arrow/column_builder.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <new>
#include <numeric>
#include <string>
#include <utility>

#include "batch/core/schema.h"
#include "tbb/parallel_for.h"

namespace solvemill::arrow {
namespace {

Buffer AdoptMemory(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return {memory, [](void* pointer) { std::free(pointer); }};
}

// The release callback of a `Struct` whose private_data is a `Storage`.
template <typename Storage, typename Struct>
void Release(Struct* object) {
  delete static_cast<Storage*>(object->private_data);
  object->release = nullptr;
}

// Returns uninitialized memory.
Buffer AllocateBuffer(size_t bytes) {
  constexpr size_t kHugePageBytes = 2 << 20;
  if (bytes < kHugePageBytes)
    return AdoptMemory(std::malloc(std::max<size_t>(bytes, 1)));
  // Page faults on small pages cost more than solving a cheap row.
  const size_t aligned_bytes =
      (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  Buffer buffer =
      AdoptMemory(std::aligned_alloc(kHugePageBytes, aligned_bytes));
  madvise(buffer.get(), aligned_bytes, MADV_HUGEPAGE);  // Only a hint.
  return buffer;
}

// Pages that are never written take no physical memory.
Buffer AllocateZeros(size_t bytes) {
  return AdoptMemory(std::calloc(std::max<size_t>(bytes, 1), 1));
}

// Returns the prefix sums of `get_size(segment)`, from 0 to the total.
std::vector<size_t> ComputeOffsets(const auto& segments, const auto& get_size) {
  std::vector<size_t> offsets = {0};
  for (const auto* segment : segments)
    offsets.push_back(offsets.back() + std::invoke(get_size, *segment));
  return offsets;
}

struct StringBuffers {
  size_t row_count;
  Buffer offsets;
  Buffer text;
};

using SharedStrings = std::shared_ptr<const StringBuffers>;

// Names are copied at one fixed width, so that no branch depends on them.
using PaddedName = std::array<char, kMaxEnumNameBytes>;

constexpr size_t kSegmentRows = 512;

// Writes the names of `codes`, whose text begins at `start`.
void DecodeNameSegment(std::span<const std::string_view> names,
                       const PaddedName* padded_names,
                       std::span<const uint8_t> codes, int32_t start,
                       int32_t* offsets, char* text) {
  // Without staging, the last name's padding would overwrite the next segment.
  std::array<char, kSegmentRows * kMaxEnumNameBytes> staging_buffer;
  size_t size = 0;
  for (const uint8_t code : codes) {
    *offsets++ = start + size;
    std::memcpy(&staging_buffer[size], &padded_names[code], kMaxEnumNameBytes);
    size += names[code].size();
  }
  std::copy_n(staging_buffer.data(), size, text + start);
}

SharedStrings DecodeNames(std::span<const std::string_view> names,
                          std::span<const uint8_t> codes) {
  const size_t segment_count = (codes.size() + kSegmentRows - 1) / kSegmentRows;
  const auto get_codes = [&](size_t segment) {
    const auto suffix = codes.subspan(segment * kSegmentRows);
    return suffix.first(std::min(kSegmentRows, suffix.size()));
  };
  std::vector<int32_t> text_offsets(segment_count + 1);
  tbb::parallel_for(size_t{0}, segment_count, [&](size_t segment) {
    int32_t bytes = 0;
    for (const uint8_t code : get_codes(segment)) bytes += names[code].size();
    text_offsets[segment + 1] = bytes;
  });
  std::partial_sum(text_offsets.begin(), text_offsets.end(),
                   text_offsets.begin());

  std::vector<PaddedName> padded_names(names.size());
  for (size_t i = 0; i < names.size(); ++i)
    std::ranges::copy(names[i], padded_names[i].begin());
  const Buffer offsets = AllocateBuffer((codes.size() + 1) * sizeof(int32_t));
  const Buffer text = AllocateBuffer(text_offsets.back());
  GetData<int32_t>(offsets)[codes.size()] = text_offsets.back();
  tbb::parallel_for(size_t{0}, segment_count, [&](size_t segment) {
    DecodeNameSegment(names, padded_names.data(), get_codes(segment),
                      text_offsets[segment],
                      GetData<int32_t>(offsets) + segment * kSegmentRows,
                      GetData<char>(text));
  });
  return std::make_shared<const StringBuffers>(codes.size(), offsets, text);
}

// Names take more memory than all other columns together, so batches that
// repeat a single name, such as the problem's, share one weakly cached array.
SharedStrings DecodeRepeatedName(std::span<const std::string_view> names,
                                 std::span<const uint8_t> codes) {
  struct NameCache {
    std::mutex mutex;
    std::map<std::string_view, std::weak_ptr<const StringBuffers>> by_name;
  };
  static auto* const cache = new NameCache;
  const std::string_view name = names[codes.front()];
  std::unique_lock lock(cache->mutex);
  SharedStrings strings = cache->by_name[name].lock();
  if (strings != nullptr && strings->row_count >= codes.size()) return strings;
  lock.unlock();
  strings = DecodeNames(names, codes);
  lock.lock();
  cache->by_name[name] = strings;
  return strings;
}

}  // namespace

OwnedArrays::~OwnedArrays() {
  for (ArrowArray& child : arrays_) {
    if (child.release != nullptr) child.release(&child);
  }
}

absl::Status OwnedArrays::Add(const absl::StatusOr<ArrowArray>& child) {
  if (child.ok()) Add(*child);
  return child.status();
}

ArrowSchema ExportType(const ColumnType& type) {
  struct SchemaStorage {
    std::string name;
    std::deque<Owned<ArrowSchema>> children;
    std::vector<ArrowSchema*> addresses;
  };
  // By ColumnType::Kind.
  constexpr std::array kFormats = {"i", "l", "g", "u", "+l", "+s"};
  constexpr int64_t kNullable = 2;
  assert(type.kind < ColumnType::Kind::kEnum);
  auto storage = std::make_unique<SchemaStorage>(type.name);
  if (type.kind == ColumnType::Kind::kIntList)
    storage->children.emplace_back(
        ExportType({"item", ColumnType::Kind::kInt32}));
  for (const ColumnType& child : type.children)
    storage->children.emplace_back(ExportType(child));
  for (ArrowSchema& child : storage->children)
    storage->addresses.push_back(&child);
  return {.format = kFormats[std::to_underlying(type.kind)],
          .name = storage->name.c_str(),
          .flags = kNullable,
          .n_children = std::ssize(storage->addresses),
          .children = storage->addresses.data(),
          .release = Release<SchemaStorage>,
          .private_data = storage.release()};
}

ArrowArray ExportArray(int64_t length, std::vector<Buffer> buffers,
                       OwnedArrays children) {
  struct ArrayStorage {
    std::vector<Buffer> buffers;
    OwnedArrays children;
    std::vector<const void*> buffer_addresses;
    std::vector<ArrowArray*> child_addresses;
  };
  auto storage =
      std::make_unique<ArrayStorage>(std::move(buffers), std::move(children));
  for (const Buffer& buffer : storage->buffers)
    storage->buffer_addresses.push_back(buffer.get());
  for (ArrowArray& child : storage->children.arrays())
    storage->child_addresses.push_back(&child);
  return {.length = length,
          .null_count = storage->buffers.front() == nullptr ? 0 : -1,
          .n_buffers = std::ssize(storage->buffers),
          .n_children = std::ssize(storage->child_addresses),
          .buffers = storage->buffer_addresses.data(),
          .children = storage->child_addresses.data(),
          .release = Release<ArrayStorage>,
          .private_data = storage.release()};
}

Buffer AllocateBitmap(size_t row_count) {
  return AllocateZeros((row_count / 64 + 2) * sizeof(uint64_t));
}

void ValidityBuilder::CopyTo(uint64_t* bitmap, size_t first_bit) const {
  const size_t shift = first_bit % 64;
  uint64_t* target = bitmap + first_bit / 64;
  uint64_t carry = 0;
  for (const uint64_t word : words_) {
    std::atomic_ref(*target++).fetch_or(word << shift | carry,
                                        std::memory_order_relaxed);
    carry = word >> 1 >> (63 - shift);
  }
  if (carry != 0)
    std::atomic_ref(*target).fetch_or(carry, std::memory_order_relaxed);
}

ArrowArray NumberSegment::Concatenate(
    std::span<const NumberSegment* const> segments) {
  const std::vector row_offsets = ComputeOffsets(
      segments, [](const auto& segment) { return segment.validity_.size(); });
  const bool has_nulls = std::ranges::any_of(segments, [](const auto* segment) {
    return segment->validity_.has_nulls();
  });
  const Buffer bitmap =
      has_nulls ? AllocateBitmap(row_offsets.back()) : nullptr;
  const std::vector byte_offsets =
      ComputeOffsets(segments, &NumberSegment::bytes);
  const Buffer values = AllocateBuffer(byte_offsets.back());
  tbb::parallel_for(size_t{0}, segments.size(), [&](size_t i) {
    if (bitmap != nullptr)
      segments[i]->validity_.CopyTo(GetData<uint64_t>(bitmap), row_offsets[i]);
    std::ranges::copy(segments[i]->values_.view(),
                      GetData<char>(values) + byte_offsets[i]);
  });
  return ExportArray(row_offsets.back(), {bitmap, values});
}

absl::StatusOr<ArrowArray> TextSegment::Concatenate(
    std::span<const TextSegment* const> segments, bool as_int_lists) {
  const int shift = as_int_lists ? 2 : 0;
  const std::vector row_offsets = ComputeOffsets(
      segments, [](const auto& segment) { return segment.validity_.size(); });
  const std::vector byte_offsets =
      ComputeOffsets(segments, &TextSegment::bytes);
  if (!std::in_range<int32_t>(byte_offsets.back()))
    return absl::OutOfRangeError(
        "a column's text exceeds 2 GiB; use smaller record batches");
  const Buffer bitmap = AllocateBitmap(row_offsets.back());
  const size_t offset_bytes = (row_offsets.back() + 1) * sizeof(int32_t);
  const Buffer offsets = byte_offsets.back() == 0
                             ? AllocateZeros(offset_bytes)
                             : AllocateBuffer(offset_bytes);
  const Buffer text = AllocateBuffer(byte_offsets.back());
  GetData<int32_t>(offsets)[0] = 0;
  tbb::parallel_for(size_t{0}, segments.size(), [&](size_t i) {
    const TextSegment& segment = *segments[i];
    segment.validity_.CopyTo(GetData<uint64_t>(bitmap), row_offsets[i]);
    if (byte_offsets.back() == 0) return;
    int32_t* end = GetData<int32_t>(offsets) + row_offsets[i] + 1;
    for (const uint32_t segment_end : segment.end_offsets_)
      *end++ = (byte_offsets[i] + segment_end) >> shift;
    std::fill(end, GetData<int32_t>(offsets) + row_offsets[i + 1] + 1,
              byte_offsets[i + 1] >> shift);
    std::ranges::copy(segment.text_.view(),
                      GetData<char>(text) + byte_offsets[i]);
  });
  if (!as_int_lists)
    return ExportArray(row_offsets.back(), {bitmap, offsets, text});
  OwnedArrays elements;
  elements.Add(ExportArray(byte_offsets.back() >> shift, {nullptr, text}));
  return ExportArray(row_offsets.back(), {bitmap, offsets},
                     std::move(elements));
}

ArrowArray ExportNames(std::span<const std::string_view> names,
                       std::span<const uint8_t> codes) {
  const bool is_constant =
      !codes.empty() &&
      std::equal(codes.begin() + 1, codes.end(), codes.begin());
  const SharedStrings strings = is_constant ? DecodeRepeatedName(names, codes)
                                            : DecodeNames(names, codes);
  return ExportArray(std::ssize(codes),
                     {nullptr, Buffer(strings, strings->offsets.get()),
                      Buffer(strings, strings->text.get())});
}

ArrowArray ExportEnum(std::span<const std::string_view> names,
                      std::span<const uint8_t> codes) {
  std::vector<uint8_t> all_codes(names.size());
  std::ranges::iota(all_codes, 0);
  OwnedArrays dictionary;
  dictionary.Add(ExportNames(names, all_codes));
  const Buffer indices = AllocateBuffer(codes.size());
  std::ranges::copy(codes, GetData<uint8_t>(indices));
  // The array owns its dictionary as it would a child.
  ArrowArray array =
      ExportArray(std::ssize(codes), {nullptr, indices}, std::move(dictionary));
  array.dictionary = array.children[--array.n_children];
  return array;
}

}  // namespace solvemill::arrow
