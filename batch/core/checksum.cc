#include "batch/core/checksum.h"

#include "absl/crc/crc32c.h"
#include "crc32c/crc32c.h"

namespace solvemill {

Checksum Checksum::Compute(std::string_view bytes) {
  Checksum checksum;
  checksum.Append(bytes);
  return checksum;
}

void Checksum::Append(std::string_view bytes) {
  crc = crc32c::Extend(crc, reinterpret_cast<const uint8_t*>(bytes.data()),
                       bytes.size());
  length += bytes.size();
}

void Checksum::Append(const Checksum& next) {
  if (next.length == 0) return;
  crc = static_cast<uint32_t>(absl::ConcatCrc32c(
      absl::crc32c_t{crc}, absl::crc32c_t{next.crc}, next.length));
  length += next.length;
}

}  // namespace solvemill
