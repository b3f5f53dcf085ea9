// The release's version, which --version, Python and --resume all report.

#pragma once

#include <string_view>

namespace solvemill {

inline constexpr std::string_view kVersion = "1.3.0";

}  // namespace solvemill
