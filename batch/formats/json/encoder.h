// Writes JSON for table readers, which fail on mixed types and on columns that
// first appear late: proto field names, integers as numbers, every key on every
// line, and null for absent values.

#pragma once

#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "batch/core/batch.h"
#include "batch/core/bytes.h"
#include "batch/core/schema.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/text/escapes.h"
#include "batch/text/words.h"

namespace solvemill::json {

// Writes JSON text to memory that the caller has reserved.
class Writer {
 public:
  explicit Writer(char* out) : next_(out) {}

  char* end() const { return next_; }

  void WriteRaw(std::string_view json) {
    std::memcpy(next_, json.data(), json.size());
    next_ += json.size();
  }

  // Writes the first `size` of `bytes`. A fixed-width memcpy is inlined.
  template <size_t kWidth>
  void WriteRaw(const std::array<char, kWidth>& bytes, size_t size) {
    assert(size <= kWidth);
    std::memcpy(next_, bytes.data(), kWidth);
    next_ += size;
  }

  // Needs kMaxDecimalBytes.
  void WriteInteger(int64_t value) { next_ = WriteDecimal(value, next_); }
  void WriteIntegerOrNull(std::optional<int64_t> value) {
    value ? WriteInteger(*value) : WriteRaw("null");
  }

  // Needs kMaxBytesPerEscapedByte for each byte of `text`, which is UTF-8.
  void WriteString(std::string_view text) {
    WriteRaw("\"");
    next_ = Escape(text, next_);
    WriteRaw("\"");
  }
  void WriteStringOrNull(std::string_view text) {
    text.empty() ? WriteRaw("null") : WriteString(text);
  }

  // A double must be finite, and needs 32 bytes.
  void WriteValue(const Value& value) {
    if (const auto* integer = std::get_if<int64_t>(&value))
      return WriteInteger(*integer);
    if (const auto* number = std::get_if<double>(&value))
      return WriteRaw(FormatFloat(*number));
    const auto* const text = std::get_if<std::string_view>(&value);
    text != nullptr ? WriteString(*text) : WriteRaw("null");
  }

 private:
  char* next_;
};

// These functions append one line for each row.
void EncodeInstances(Rows rows, const KeptColumns& kept, ByteBuffer& out);
void EncodeResults(Rows rows, const KeptColumns& kept, ExtraColumns extras,
                   ByteBuffer& out);

// Appends one line for each row, with `options.columns` as its keys.
void EncodeColumns(Rows rows, const SinkOptions& options, ByteBuffer& out);

// Returns one line, including its newline.
std::string EncodeSummary(const Summary& summary);

}  // namespace solvemill::json
