// The headers that most sources include, to be precompiled. Only .bazelrc
// names this file. Every compilation pays for the templates that these headers
// use, so a header belongs here only if many sources need it.

#ifndef SOLVEMILL_TOOLS_PRECOMPILED_COMMON_H_
#define SOLVEMILL_TOOLS_PRECOMPILED_COMMON_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/precompiled/extern_format.h"

#endif  // SOLVEMILL_TOOLS_PRECOMPILED_COMMON_H_
