// Finds the records in JSON text without parsing them.

#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "batch/formats/base/stream.h"

namespace solvemill::json {

enum class Layout {
  kLines,     // One record per line.
  kDocument,  // An InstanceFile, an array of records, or concatenated objects.
};

// Returns `text` without leading whitespace and byte order marks.
std::string_view SkipSpace(std::string_view text);

std::unique_ptr<RecordSplitter> MakeSplitter(Layout layout);

// Returns `default_layout`, unless `head` clearly has the other layout. Returns
// nullopt if more input is needed.
std::optional<Layout> DetectLayout(std::string_view head, bool at_end,
                                   Layout default_layout);

}  // namespace solvemill::json
