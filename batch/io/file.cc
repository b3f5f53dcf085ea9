#include "batch/io/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace solvemill {
namespace {

SystemCalls* replacement = nullptr;

// Whether a failed read or write should be retried. A parent process may have
// left its pipe non-blocking; then this waits for `event`.
bool ShouldRetry(int descriptor, int16_t event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{.fd = descriptor, .events = event};
  return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

SystemCalls& SystemCalls::GetInstance() {
  static auto* const default_calls = new SystemCalls;
  return replacement != nullptr ? *replacement : *default_calls;
}

void SystemCalls::Replace(SystemCalls* calls) { replacement = calls; }

int SystemCalls::Open(const char* path, int flags) {
  return open(path, flags | O_CLOEXEC, 0666);
}

ssize_t SystemCalls::Read(int descriptor, char* data, size_t size) {
  return read(descriptor, data, size);
}

ssize_t SystemCalls::ReadAt(int descriptor, char* data, size_t size,
                            off_t offset) {
  return pread(descriptor, data, size, offset);
}

ssize_t SystemCalls::Write(int descriptor, const char* data, size_t size) {
  return write(descriptor, data, size);
}

int SystemCalls::Lock(int descriptor, int operation) {
  return flock(descriptor, operation);
}

int SystemCalls::Sync(int descriptor) { return fsync(descriptor); }

int SystemCalls::Close(int descriptor) { return close(descriptor); }

int SystemCalls::Rename(const char* from, const char* to) {
  return rename(from, to);
}

absl::Status MakeSystemError(std::string_view name, std::string_view action) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat(name, ": cannot ", action));
}

bool IsStream(const std::string& path) {
  struct stat info;
  return path == kStandardStream ||
         (stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode) &&
          !S_ISDIR(info.st_mode));
}

absl::Status CreateDirectories(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  return error ? absl::ErrnoToStatus(error.value(),
                                     absl::StrCat(path, ": cannot create"))
               : absl::OkStatus();
}

absl::Status CheckCanCreateDirectory(const std::string& path) {
  if (access((path + "/.").c_str(), F_OK) == 0) return absl::OkStatus();
  std::filesystem::path ancestor = path;
  while (access((ancestor / ".").c_str(), W_OK) != 0) {
    if (errno != ENOENT || ancestor.empty())
      return MakeSystemError(path, "create");
    ancestor = ancestor.parent_path();
  }
  return absl::OkStatus();
}

absl::Status RemoveFile(const std::string& path) {
  return unlink(path.c_str()) == 0 || errno == ENOENT
             ? absl::OkStatus()
             : MakeSystemError(path, "remove");
}

std::optional<uint64_t> GetRegularFileSize(const std::string& path) {
  struct stat info;
  if (path == kStandardStream || stat(path.c_str(), &info) != 0 ||
      !S_ISREG(info.st_mode))
    return std::nullopt;
  return info.st_size;
}

absl::StatusOr<File> File::Open(const std::string& path, int flags) {
  while (true) {
    const int descriptor = SystemCalls::GetInstance().Open(path.c_str(), flags);
    if (descriptor >= 0) return File(descriptor, path);
    if (errno != EINTR) return MakeSystemError(path, "open");
  }
}

absl::StatusOr<File> File::Duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return MakeSystemError(name, "open");
  return File(copy, std::move(name));
}

absl::StatusOr<File> File::OpenInput(const std::string& path) {
  return path == kStandardStream ? Duplicate(STDIN_FILENO, "standard input")
                                 : Open(path, O_RDONLY);
}

File::File(File&& other) noexcept
    : File(std::exchange(other.descriptor_, -1), std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<size_t> File::ReadSome(std::span<char> buffer) {
  assert(!buffer.empty());  // A 0-byte read would look like end of file.
  while (true) {
    const ssize_t count = SystemCalls::GetInstance().Read(
        descriptor_, buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (!ShouldRetry(descriptor_, POLLIN))
      return MakeSystemError(name_, "read");
  }
}

absl::StatusOr<size_t> File::ReadAt(uint64_t offset,
                                    std::span<char> buffer) const {
  size_t bytes_read = 0;
  while (bytes_read < buffer.size()) {
    const ssize_t count = SystemCalls::GetInstance().ReadAt(
        descriptor_, buffer.data() + bytes_read, buffer.size() - bytes_read,
        offset + bytes_read);
    if (count == 0) break;
    if (count > 0) {
      bytes_read += count;
    } else if (!ShouldRetry(descriptor_, POLLIN)) {
      return MakeSystemError(name_, "read");
    }
  }
  return bytes_read;
}

absl::Status File::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = SystemCalls::GetInstance().Write(
        descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (!ShouldRetry(descriptor_, POLLOUT)) {
      return MakeSystemError(name_, "write");
    }
  }
  return absl::OkStatus();
}

absl::Status File::Seek(uint64_t offset) {
  if (lseek(descriptor_, offset, SEEK_SET) < 0)
    return MakeSystemError(name_, "seek");
  return absl::OkStatus();
}

absl::Status File::Truncate(uint64_t length) {
  if (ftruncate(descriptor_, length) != 0)
    return MakeSystemError(name_, "truncate");
  return Seek(length);
}

absl::Status File::Sync() {
  while (SystemCalls::GetInstance().Sync(descriptor_) != 0) {
    if (errno != EINTR) return MakeSystemError(name_, "sync");
  }
  return absl::OkStatus();
}

absl::StatusOr<LockResult> File::TryLock() {
  while (SystemCalls::GetInstance().Lock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return LockResult::kBusy;
    if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP)
      return LockResult::kUnsupported;
    if (errno != EINTR) return MakeSystemError(name_, "lock");
  }
  return LockResult::kAcquired;
}

absl::Status File::Close() {
  // Linux frees the descriptor even when close is interrupted.
  if (SystemCalls::GetInstance().Close(std::exchange(descriptor_, -1)) != 0 &&
      errno != EINTR)
    return MakeSystemError(name_, "close");
  return absl::OkStatus();
}

std::optional<uint64_t> File::GetRemainingBytes() const {
  struct stat info;
  if (fstat(descriptor_, &info) != 0 || !S_ISREG(info.st_mode))
    return std::nullopt;
  return std::max<off_t>(0, info.st_size - lseek(descriptor_, 0, SEEK_CUR));
}

}  // namespace solvemill
