// Typical input files. Each is a variation on bare 3x3 boards in binpb.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace solvemill::bench {

struct TypicalFile {
  std::string_view name;
  std::string_view path;
  int64_t row_count;
  std::string_view generate_flags = "--problem puzzle";
  // Modifies the generated JSON `line` at `index`. May be null.
  void (*edit_line)(int64_t index, std::string& line) = nullptr;
  std::string_view solve_flags;
  std::string_view output = "ours.binpb";
};

// The first element is the file of bare boards.
std::span<const TypicalFile> GetTypicalFiles();

// Writes `row_count` rows to `file.path` with ./solvemill. Throws on failure.
void WriteTypicalFile(const TypicalFile& file, int64_t row_count);

}  // namespace solvemill::bench
