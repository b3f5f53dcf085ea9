// Fuzzes the record framing of the binpb and delimited formats.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/globals.h"
#include "batch/formats/wire/format.h"
#include "proto/instance.pb.h"
#include "tests/fuzz/reading.h"
#include "tests/fuzz/require.h"

namespace solvemill {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  ReadAtTwoBlockSizes(bytes, wire::kBinpb, RecordKind::kResults);
  ReadAtTwoBlockSizes(bytes, wire::kDelimited, RecordKind::kInstances);
  const auto instances =
      ReadAtTwoBlockSizes(bytes, wire::kBinpb, RecordKind::kInstances);
  if (v1::InstanceFile file; instances && file.ParseFromString(bytes)) {
    file.DiscardUnknownFields();
    Require(instances == file.SerializeAsString(),
            "the generated parser reads the same instances");
  }
  return 0;
}

}  // namespace solvemill
