// Fuzzes the canonical wire decoder against the generated protobuf parser.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/log/globals.h"
#include "batch/core/bytes.h"
#include "batch/formats/wire/decoder.h"
#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/framing.h"
#include "batch/formats/wire/primitives.h"
#include "batch/io/byte_source.h"
#include "proto/instance.pb.h"
#include "tests/fuzz/require.h"

namespace solvemill {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  std::vector<char> padded(size + kPaddingBytes, static_cast<char>(size));
  std::copy_n(data, size, padded.begin());
  const std::string_view bytes(padded.data(), size);

  const RecordSpan record{0, static_cast<uint32_t>(size)};
  Batch batch;
  batch.Reset(1, 0);
  if (!wire::DecodeCanonicalInstances(padded.data(), {&record, 1}, batch))
    return 0;
  v1::InstanceFile file;
  Require(file.add_instances()->ParseFromString(bytes),
          "the generated parser also accepts the record");
  ByteBuffer encoded;
  wire::EncodeInstances(Rows(batch), wire::kInstanceTag, encoded);
  Require(encoded.view() == file.SerializeAsString(),
          "the generated parser reads the same fields");
  return 0;
}

}  // namespace solvemill
