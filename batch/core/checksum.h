// CRC32C checksums that can be computed in segments, on several threads.

#pragma once

#include <cstdint>
#include <string_view>

namespace solvemill {

// The length and CRC32C of a byte sequence. Appending the checksum of the
// `next` segment yields the checksum of the concatenation.
struct Checksum {
  static Checksum Compute(std::string_view bytes);

  void Append(std::string_view bytes);
  void Append(const Checksum& next);

  bool operator==(const Checksum&) const = default;

  uint64_t length = 0;
  uint32_t crc = 0;
};

}  // namespace solvemill
