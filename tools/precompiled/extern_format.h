// As C++23, every source that includes <ostream> or <chrono> instantiates all
// of std::format, which takes over a second and cannot be precompiled. No
// source calls it, so this repeats the declarations that libstdc++ makes for
// C++20.

#ifndef SOLVEMILL_TOOLS_PRECOMPILED_EXTERN_FORMAT_H_
#define SOLVEMILL_TOOLS_PRECOMPILED_EXTERN_FORMAT_H_

#include <format>

namespace std::__format {
extern template _Sink_iter<char> __do_vformat_to<char, 1>(_Sink_iter<char>,
                                                          string_view,
                                                          format_context&);
extern template _Sink_iter<wchar_t> __do_vformat_to<wchar_t, 1>(
    _Sink_iter<wchar_t>, wstring_view, wformat_context&);
}  // namespace std::__format

#endif  // SOLVEMILL_TOOLS_PRECOMPILED_EXTERN_FORMAT_H_
