// Temporary directories and file access for tests.

#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace solvemill {

// A new temporary directory, which the destructor removes.
class TestDirectory {
 public:
  TestDirectory();
  TestDirectory(const TestDirectory&) = delete;
  TestDirectory& operator=(const TestDirectory&) = delete;
  ~TestDirectory();

  std::string GetPath(std::string_view name) const { return path_ / name; }

  // Returns the file's path.
  std::string Write(std::string_view name, std::string_view bytes) const;
  // Fails the test if there is no such file.
  std::string Read(std::string_view name) const;
  bool HasFile(std::string_view name) const { return exists(path_ / name); }
  // Returns the file names, sorted.
  std::vector<std::string> ListFiles() const;

 private:
  std::filesystem::path path_;
};

// Fails the test if there is no such file.
std::string ReadFile(const std::string& path);

}  // namespace solvemill
