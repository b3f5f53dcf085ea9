// Fuzzes the judge format reader.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "batch/formats/judge/format.h"
#include "batch/problems/registry.h"
#include "tests/fuzz/reading.h"
#include "tests/fuzz/require.h"

namespace solvemill {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const Problem& problem : GetProblems())
    ReadAtTwoBlockSizes(text, judge::kJudge, RecordKind::kInstances,
                        problem.schema.id);
  ReadAtTwoBlockSizes(text, judge::kJudge, RecordKind::kResults, /*problem=*/1);
  ReadAtTwoBlockSizes(text, judge::kJudge, RecordKind::kAnswers);
  return 0;
}

}  // namespace solvemill
