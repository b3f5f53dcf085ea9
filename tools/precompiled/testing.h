// The headers that most tests include, to be precompiled.

#ifndef SOLVEMILL_TOOLS_PRECOMPILED_TESTING_H_
#define SOLVEMILL_TOOLS_PRECOMPILED_TESTING_H_

// For the test that the compiled header is loaded, and not this file.
#if __INCLUDE_LEVEL__ == 0
#define SOLVEMILL_IS_PRECOMPILED
#endif

#include <filesystem>
#include <random>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tools/precompiled/common.h"

#endif  // SOLVEMILL_TOOLS_PRECOMPILED_TESTING_H_
