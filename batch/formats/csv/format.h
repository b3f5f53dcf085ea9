// CSV and TSV with a header. Without one, such a file is judge text.

#pragma once

#include "batch/formats/base/format.h"

namespace solvemill::csv {

extern const Format kCsv;
extern const Format kTsv;

}  // namespace solvemill::csv
