// Protobuf's own formats.

#pragma once

#include "batch/formats/base/format.h"

namespace solvemill::wire {

// One InstanceFile or ResultFile message.
extern const Format kBinpb;

// Instances or Results, each after its length.
extern const Format kDelimited;

// An InstanceFile in the text format.
extern const Format kTxtpb;

}  // namespace solvemill::wire
