// The formats Parquet and Arrow IPC (files and streams). Readers load only the
// needed columns, one record batch at a time. Writers make row groups whose
// boundaries do not depend on the thread count.

#pragma once

#include "batch/formats/base/format.h"

namespace solvemill::columnar {

extern const Format kParquet;
extern const Format kArrow;

}  // namespace solvemill::columnar
