// The online judge's text format, which holds only the integers of instances or
// answers.

#pragma once

#include "batch/formats/base/format.h"

namespace solvemill::judge {

extern const Format kJudge;

}  // namespace solvemill::judge
