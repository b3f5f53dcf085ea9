// Tests the compiler flags and the prebuilt libraries.

#include <cassert>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "gtest/gtest.h"

namespace solvemill {
namespace {

// GCC silently ignores a precompiled header whose flags do not match.
TEST(ToolchainTest, LoadsThePrecompiledHeader) {
#ifndef SOLVEMILL_IS_PRECOMPILED
  FAIL() << "The flags in tools/precompiled/BUILD do not match .bazelrc";
#endif
}

// NDEBUG changes the headers of Mutex and flat_hash_map, but not the prebuilt
// library.
TEST(ToolchainTest, AbseilHeadersMatchPrebuiltLibrary) {
  absl::Mutex mutex;
  const absl::MutexLock lock(mutex);
  absl::flat_hash_map<int, int> squares;
  for (int i = 0; i < 1000; ++i) squares[i] = i * i;
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(squares.at(i), i * i);
}

#ifdef __SANITIZE_ADDRESS__
TEST(ToolchainDeathTest, AssertionsAreEnabledUnderSanitizers) {
  std::vector<int> empty_vector;
  empty_vector.reserve(1);
  EXPECT_DEATH(assert(!empty_vector.empty()), "Assertion");
  EXPECT_DEATH(empty_vector[0] = 1, "Assertion");
}

TEST(ToolchainDeathTest, UndefinedBehaviorTrapsUnderSanitizers) {
  volatile int value = std::numeric_limits<int>::max();
  EXPECT_DEATH(value = value + 1, "AddressSanitizer: ILL");
}
#endif

}  // namespace
}  // namespace solvemill
