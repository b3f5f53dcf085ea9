// Builds columns in segments on many threads, and concatenates the segments
// into Arrow arrays that own their memory. Concatenation uses the threads of
// the current oneTBB arena. Allocation failures throw std::bad_alloc.

#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/bytes.h"
#include "batch/formats/arrow/c_data.h"
#include "batch/formats/rows/column_type.h"

namespace solvemill::arrow {

// Null for a buffer that the array omits.
using Buffer = std::shared_ptr<void>;

template <typename T>
T* GetData(const Buffer& buffer) {
  return static_cast<T*>(buffer.get());
}

// Releases its arrays, except those that a consumer has moved out.
class OwnedArrays {
 public:
  OwnedArrays() = default;
  OwnedArrays(OwnedArrays&&) = default;
  ~OwnedArrays();

  void Add(const ArrowArray& child) { arrays_.push_back(child); }
  absl::Status Add(const absl::StatusOr<ArrowArray>& child);

  std::span<ArrowArray> arrays() { return arrays_; }

 private:
  std::vector<ArrowArray> arrays_;
};

// `type.kind` must not be kEnum or kForeign. The caller releases the result.
ArrowSchema ExportType(const ColumnType& type);

// The first buffer is the validity bitmap.
ArrowArray ExportArray(int64_t length, std::vector<Buffer> buffers,
                       OwnedArrays children = {});

// Returns a zeroed bitmap with one word of padding.
Buffer AllocateBitmap(size_t row_count);

// The validity bitmap of a segment.
class ValidityBuilder {
 public:
  size_t size() const { return size_; }
  bool has_nulls() const { return valid_count_ < size_; }

  // Adds `row_count` rows, of which row i is valid if `is_valid(i)`.
  void Append(size_t row_count, const auto& is_valid) {
    words_.resize((size_ + row_count + 63) / 64);
    for (size_t i = 0; i < row_count;) {
      const size_t bit_count = std::min(row_count - i, 64 - size_ % 64);
      uint64_t bits = 0;
      for (size_t bit = 0; bit < bit_count; ++bit)
        bits |= uint64_t{is_valid(i++)} << bit;
      words_[size_ / 64] |= bits << size_ % 64;
      valid_count_ += std::popcount(bits);
      size_ += bit_count;
    }
  }

  void AppendNulls(size_t row_count) { size_ += row_count; }

  // ORs the bits into `bitmap`, which is from AllocateBitmap(), starting at
  // `first_bit`. Other threads may set other bits concurrently.
  void CopyTo(uint64_t* bitmap, size_t first_bit) const;

 private:
  std::vector<uint64_t> words_;  // May omit trailing zero words.
  size_t size_ = 0;
  size_t valid_count_ = 0;
};

class NumberSegment {
 public:
  // Adds `row_count` rows; `get_value(i)` and `is_valid(i)` describe row i.
  template <typename Number>
  void Append(size_t row_count, const auto& get_value, const auto& is_valid) {
    auto* const values =
        reinterpret_cast<Number*>(values_.Reserve(row_count * sizeof(Number)));
    for (size_t i = 0; i < row_count; ++i) values[i] = get_value(i);
    values_.Commit(reinterpret_cast<char*>(values + row_count));
    validity_.Append(row_count, is_valid);
  }

  size_t bytes() const { return values_.size(); }

  static ArrowArray Concatenate(std::span<const NumberSegment* const> segments);

 private:
  ValidityBuilder validity_;
  ByteBuffer values_;
};

// Null rows take no memory until text is appended after them.
class TextSegment {
 public:
  // Adds `row_count` rows. `get_text(i)` returns row i, or a view with a null
  // data() for a null row.
  void Append(size_t row_count, const auto& get_text) {
    end_offsets_.resize(validity_.size(), text_.size());
    validity_.Append(row_count, [&](size_t i) {
      const std::string_view cell = get_text(i);
      text_.Commit(CopyText(cell, text_.Reserve(cell.size())));
      end_offsets_.push_back(text_.size());
      return cell.data() != nullptr;
    });
  }

  void AppendNulls(size_t row_count) { validity_.AppendNulls(row_count); }

  size_t bytes() const { return text_.size(); }

  // Returns a string array, or with `as_int_lists` a list array whose int32
  // elements are the bytes. Fails if the bytes exceed 2 GiB.
  static absl::StatusOr<ArrowArray> Concatenate(
      std::span<const TextSegment* const> segments, bool as_int_lists);

 private:
  ValidityBuilder validity_;
  std::vector<uint32_t> end_offsets_;  // May omit trailing null rows.
  ByteBuffer text_;
};

// Returns a string array of `names[code]` for each of `codes`. `names` must
// have static storage, and the result must be smaller than 2 GiB.
ArrowArray ExportNames(std::span<const std::string_view> names,
                       std::span<const uint8_t> codes);

// Like ExportNames(), but returns a dictionary array.
ArrowArray ExportEnum(std::span<const std::string_view> names,
                      std::span<const uint8_t> codes);

}  // namespace solvemill::arrow
