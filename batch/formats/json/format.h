// JSON Lines, and JSON documents, which are for input only.

#pragma once

#include <string_view>

#include "batch/formats/base/format.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill::json {

extern const Format kJsonl;
extern const Format kJson;

// Returns the reason that a file starting with `record` holds no instances, or
// "". kPaddingBytes after `record` must be readable.
std::string_view CheckFirstInstance(std::string_view record,
                                    const InputPlan& plan);

}  // namespace solvemill::json
