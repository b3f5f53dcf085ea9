#include "tests/support/files.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "gtest/gtest.h"

namespace solvemill {

TestDirectory::TestDirectory() {
  std::string pattern = testing::TempDir() + "test-XXXXXX";
  EXPECT_NE(mkdtemp(pattern.data()), nullptr);
  path_ = pattern;
}

TestDirectory::~TestDirectory() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::string TestDirectory::Write(std::string_view name,
                                 std::string_view bytes) const {
  EXPECT_TRUE(std::ofstream(GetPath(name), std::ios::binary)
              << bytes << std::flush)
      << name;
  return GetPath(name);
}

std::string TestDirectory::Read(std::string_view name) const {
  return ReadFile(GetPath(name));
}

std::vector<std::string> TestDirectory::ListFiles() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file) << "cannot read " << path;
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

}  // namespace solvemill
