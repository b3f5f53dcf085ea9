// The assertion that fuzzers use.

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// Defined by each fuzzer, and called by libFuzzer or replay.cc.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace solvemill {

// Prints `description` and aborts if `condition` is false. libFuzzer reports
// the abort as a finding.
inline void Require(bool condition, const char* description) {
  if (condition) return;
  std::fprintf(stderr, "requirement failed: %s\n", description);
  std::abort();
}

}  // namespace solvemill
