// Reads instances, results or answers from JSON objects.

#pragma once

#include <memory>

#include "batch/formats/base/stream.h"
#include "batch/formats/json/framing.h"
#include "batch/formats/rows/input_plan.h"

namespace solvemill::json {

Decoder MakeDecoder(std::shared_ptr<const InputPlan> plan, Layout layout);

}  // namespace solvemill::json
