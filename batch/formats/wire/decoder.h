// Decodes Instance and Result messages in place: strings are views of the
// input, and only lists are widened into the batch's arena.

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/memory.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/rows/results.h"

namespace solvemill::wire {

// `records` must be ascending spans of `bytes`, each with kPaddingBytes after
// it, one for each row of `batch`, which must be newly reset.

// Accepts any valid encoding. A record that does not parse is rejected.
void DecodeInstances(const char* bytes, std::span<const RecordSpan> records,
                     Batch& batch);

// Accepts only the canonical encoding, which serializers write: each field
// once, in order, with packed lists. If any record is not canonical, returns
// false and leaves the rows of `batch` unspecified.
bool DecodeCanonicalInstances(const char* bytes,
                              std::span<const RecordSpan> records,
                              Batch& batch);

// Accepts any valid encoding. Returns nullopt if `bytes`, which must have
// kPaddingBytes after them, do not parse.
std::optional<RawResult> ParseResult(std::string_view bytes, Arena& arena);

// Decoders of Result messages. DecodeResults() fails on a malformed or
// inconsistent result; DecodeAnswers() reads answers to be graded.
absl::Status DecodeResults(const StreamChunk& chunk, size_t first_record,
                           Batch& batch);
absl::Status DecodeAnswers(const StreamChunk& chunk, size_t first_record,
                           Batch& batch);

}  // namespace solvemill::wire
