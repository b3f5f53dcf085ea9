// Reads a fuzzer's bytes through a format's Source.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "batch/core/schema.h"
#include "batch/formats/base/format.h"

namespace solvemill {

// Returns the records of `bytes` as binpb, or nullopt if reading fails. Aborts
// unless full-size blocks and blocks of 1 to 5 bytes give the same outcome.
// Records of kind kAnswers are read but not encoded.
std::optional<std::string> ReadAtTwoBlockSizes(std::string_view bytes,
                                               const Format& format,
                                               RecordKind kind,
                                               ProblemId problem = kNoProblem);

// Aborts if `bytes` cannot be opened as `format`. `bytes` must outlive the
// returned source.
std::unique_ptr<Source> OpenInstances(std::string_view bytes,
                                      const Format& format);

}  // namespace solvemill
