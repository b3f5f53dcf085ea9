// File descriptors and path operations, with errors that name the file.

#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace solvemill {

// The file system calls that tests can replace, to simulate a full disk, a
// failed sync or a network file system. Each method behaves like the POSIX call
// it is named after, including errno.
class SystemCalls {
 public:
  static SystemCalls& GetInstance();

  // For tests; null restores the real calls. No other thread may be using a
  // file meanwhile.
  static void Replace(SystemCalls* calls);

  virtual ~SystemCalls() = default;

  virtual int Open(const char* path, int flags);
  virtual ssize_t Read(int descriptor, char* data, size_t size);
  // pread(2).
  virtual ssize_t ReadAt(int descriptor, char* data, size_t size, off_t offset);
  virtual ssize_t Write(int descriptor, const char* data, size_t size);
  // flock(2).
  virtual int Lock(int descriptor, int operation);
  virtual int Sync(int descriptor);
  virtual int Close(int descriptor);
  virtual int Rename(const char* from, const char* to);
};

// The path that denotes standard input or output.
inline constexpr std::string_view kStandardStream = "-";

enum class LockResult {
  kAcquired,
  kBusy,
  kUnsupported,  // Some network file systems have no locks.
};

// Owns a file descriptor. Interrupted and short calls are retried.
class File {
 public:
  // `flags` as for open(2).
  static absl::StatusOr<File> Open(const std::string& path, int flags);
  // A copy of `descriptor`, which shares its position and its lock. The caller
  // still owns the original.
  static absl::StatusOr<File> Duplicate(int descriptor, std::string name);
  // Opens `path`, or standard input for "-".
  static absl::StatusOr<File> OpenInput(const std::string& path);

  File() = default;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  // Ignores a failure to close, so call Close() on a file that was written.
  ~File();

  // Reads at least one byte, or none at the end of the file.
  absl::StatusOr<size_t> ReadSome(std::span<char> buffer);
  // Fills `buffer` from `offset`, unless the file ends first, and returns the
  // number of bytes read. Thread-safe, since it ignores the file position.
  absl::StatusOr<size_t> ReadAt(uint64_t offset, std::span<char> buffer) const;
  absl::Status Write(std::string_view bytes);
  absl::Status Seek(uint64_t offset);
  // Truncates the file to `length` bytes, and seeks to its end.
  absl::Status Truncate(uint64_t length);
  absl::Status Sync();
  // Takes the file's exclusive lock if it is free. The lock is held until this
  // file and all its duplicates are closed.
  absl::StatusOr<LockResult> TryLock();
  absl::Status Close();

  // The bytes after the file position; nullopt unless this is a regular file.
  std::optional<uint64_t> GetRemainingBytes() const;

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }

 private:
  File(int descriptor, std::string name)
      : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_ = -1;
  std::string name_;
};

// "NAME: cannot ACTION: REASON" for the current errno.
absl::Status MakeSystemError(std::string_view name, std::string_view action);

// Whether `path` is standard input, a pipe or a device, which can be read only
// once.
bool IsStream(const std::string& path);

// Creates the directory `path` and its ancestors, unless they exist.
absl::Status CreateDirectories(const std::string& path);

// Fails if CreateDirectories(path) would, and creates nothing.
absl::Status CheckCanCreateDirectory(const std::string& path);

// A missing `path` is not an error.
absl::Status RemoveFile(const std::string& path);

// The size of the file at `path`, if it is a regular file. "-" never is.
std::optional<uint64_t> GetRegularFileSize(const std::string& path);

}  // namespace solvemill
