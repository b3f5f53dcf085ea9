// Renders a Picture as text or as SVG.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "batch/problems/binding/picture.h"

namespace solvemill {

// Wraps EscapeUnprintable(text) into lines of at most `width` bytes, at spaces
// where possible. A character's display width never exceeds its byte count.
std::vector<std::string> WrapPrintable(std::string_view text, size_t width);

// For a terminal: no escape sequences, and ASCII apart from the title. The
// picture must not be animated.
std::string RenderText(const Picture& picture);

// Returns a self-contained SVG document without scripts.
std::string RenderSvg(const Picture& picture);

}  // namespace solvemill
