// Encodes rows as Instance or Result messages, with the same bytes as
// protobuf's serializer.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "batch/core/batch.h"
#include "batch/core/bytes.h"

namespace solvemill::wire {

// The encoded problem, status and answer fields of a batch, indexed by row.
struct PackedOutcomes {
  // Returns the three fields, first byte lowest.
  uint64_t word(size_t row) const {
    return LoadWord(reinterpret_cast<const char*>(&half_words[2 * row]));
  }

  std::array<uint32_t, 2 * kBatchRows> half_words;
  // Their size in bytes; 0 if a field is absent or they exceed a word.
  std::array<uint8_t, kBatchRows> sizes;
};

void PackOutcomes(Rows rows, PackedOutcomes& outcomes);

// Each message is preceded by `tag`, unless that is kNoTag, and its length.
void EncodeInstances(Rows rows, uint8_t tag, ByteBuffer& out);
void EncodeResults(Rows rows, uint8_t tag, ByteBuffer& out);

}  // namespace solvemill::wire
