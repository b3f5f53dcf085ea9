// Test cases in a judge's format: strict validation of inputs, generation, and
// storage as NAME.in and NAME.ans files.

#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/memory.h"
#include "batch/engine/engine.h"
#include "batch/problems/binding/problem.h"
#include "batch/tables/table_store.h"

namespace solvemill {

// Parses `text` strictly: one instance, in the judge's layout and within its
// bounds. (The judge format's reader accepts much more.) Returns the instance,
// allocated in `arena`, or an input error "line N: ...". `problem` must have
// judge text.
absl::StatusOr<const void*> ReadJudgeInput(const Problem& problem,
                                           std::string_view text, Arena& arena);

// Applies ReadJudgeInput() to the file at `path`, or to standard input. An
// input error names the file.
absl::Status ValidateJudgeInput(const Problem& problem,
                                const std::string& path);

struct Case {
  std::string input;  // Judge text.
  int64_t answer = 0;
  std::string solution;
};

class CaseGenerator {
 public:
  // Returns whether to continue.
  using Callback = absl::FunctionRef<bool(Case)>;

  // The problem must have judge text. `tables` must outlive this.
  CaseGenerator(const Problem& problem, TableStore& tables,
                std::stop_token stop = {});

  // Formats and solves `instance`, which must be valid.
  absl::StatusOr<Case> MakeCase(const void* instance) const;

  // Calls `callback` with up to `count` distinct cases: edge cases, up to
  // `smallest_count` of the smallest, extremes, and then random cases. Only the
  // random cases depend on `seed`.
  absl::Status ListCases(int64_t count, int64_t smallest_count, uint64_t seed,
                         Callback callback) const;

  // Returns the candidates for shrinking `failing_case`, smallest first.
  absl::StatusOr<std::vector<Case>> ListSmallerCases(
      const Case& failing_case) const;

 private:
  const Problem& problem_;
  TableStore& tables_;
  const Engine engine_;
  const std::stop_token stop_;
};

// The contents of files, by name.
using CaseFiles = std::map<std::string, std::string>;

// Adds `stem`.in and `stem`.ans to `files`.
void AddCaseFiles(const Case& test_case, const std::string& stem,
                  CaseFiles& files);

// Writes `files` in `directory`, and records their checksums in its manifest.
// Without `overwrite`, it writes nothing unless all may be replaced.
absl::Status SaveCaseFiles(const CaseFiles& files, const std::string& directory,
                           bool overwrite);

// Whether SaveCaseFiles() may write `relative_path` in its directory.
bool IsCaseFileName(const std::filesystem::path& relative_path);

// Returns the .in files under `directory`, sorted by name. Fails if there is
// none.
absl::StatusOr<std::vector<std::string>> ListCaseFiles(
    const std::string& directory);

// Reads a file of one instance, in any format that `solve` accepts. Fails if
// the instance is not valid for the judge.
absl::StatusOr<Case> LoadCase(const std::string& path, const Problem& problem,
                              const CaseGenerator& generator);

}  // namespace solvemill
