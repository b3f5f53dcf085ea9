// Operations that use protobuf's generated classes, because they are too rare
// to need a fast path.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/core/memory.h"
#include "batch/engine/summary.h"

namespace solvemill::wire {

// Returns `bytes` in the canonical encoding, which the in-place decoders read,
// or nullopt if they do not parse.
std::optional<std::string_view> NormalizeInstance(std::string_view bytes,
                                                  Arena& arena);
std::optional<std::string_view> NormalizeResult(std::string_view bytes,
                                                Arena& arena);

// Returns the summary and checksum fields that end a ResultFile. `checksum`
// covers the results before them.
std::string EncodeResultFileTrailer(const Summary& summary, Checksum checksum);

// Returns the range in the serialized `summary`, if it parses and has one.
std::optional<InputRange> ParseInputRange(std::string_view summary);

// Converts an InstanceFile from protobuf's text format to binpb.
absl::StatusOr<std::string> TextFormatToBinary(std::string_view text);

}  // namespace solvemill::wire
