// Splits binpb files and delimited streams into records.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/format.h"
#include "batch/formats/base/stream.h"

namespace solvemill::wire {

// Splits records that each have `tag`, which may be kNoTag. Any other field is
// an error.
std::unique_ptr<RecordSplitter> MakeSplitter(uint8_t tag, RecordKind kind);

// Splits the results of a ResultFile, and requires the summary and a matching
// checksum after them.
std::unique_ptr<RecordSplitter> MakeResultFileSplitter();

// Consumes the ResultFile in `input`, and returns the range in its summary, if
// any. It verifies the framing, but not the checksum.
absl::StatusOr<std::optional<InputRange>> ReadInputRange(Input& input);

}  // namespace solvemill::wire
