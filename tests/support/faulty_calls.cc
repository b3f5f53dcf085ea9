#include "tests/support/faulty_calls.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>

namespace solvemill {

bool FaultyCalls::ShouldFail(bool interruptible) {
  const int64_t call_index = calls++;
  errno = call_index == failing_call_index ? EIO : EINTR;
  return call_index == failing_call_index ||
         (interrupts && interruptible && call_index % 3 == 0);
}

bool FaultyCalls::IsBlockedByLock(int descriptor) const {
  if (locks != Locks::kMandatory) return false;
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (!std::filesystem::is_regular_file(link)) return false;
  const int probe = open(link.c_str(), O_RDONLY);
  const bool locked = flock(probe, LOCK_SH | LOCK_NB) != 0;
  close(probe);
  // Only the descriptor that holds the lock can acquire it again.
  const bool blocked = locked && flock(descriptor, LOCK_EX | LOCK_NB) != 0;
  errno = EACCES;
  return blocked;
}

int FaultyCalls::Open(const char* path, int flags) {
  if (ShouldFail(true)) return -1;
  const int descriptor = SystemCalls::Open(path, flags);
  // Reads of a mapped file bypass Read(), so fail a read-only open instead.
  if (descriptor >= 0 && (flags & O_ACCMODE) == O_RDONLY &&
      IsBlockedByLock(descriptor)) {
    close(descriptor);
    return -1;
  }
  return descriptor;
}

ssize_t FaultyCalls::Read(int descriptor, char* data, size_t size) {
  if (before_read) before_read();
  if (ShouldFail(true) || IsBlockedByLock(descriptor)) return -1;
  return SystemCalls::Read(descriptor, data,
                           std::min(size, max_transfer_bytes));
}

ssize_t FaultyCalls::ReadAt(int descriptor, char* data, size_t size,
                            off_t offset) {
  if (before_read) before_read();
  if (ShouldFail(true) || IsBlockedByLock(descriptor)) return -1;
  return SystemCalls::ReadAt(descriptor, data,
                             std::min(size, max_transfer_bytes), offset);
}

ssize_t FaultyCalls::Write(int descriptor, const char* data, size_t size) {
  if (ShouldFail(true) || IsBlockedByLock(descriptor)) return -1;
  size = std::min({size, max_transfer_bytes, static_cast<size_t>(free_bytes)});
  free_bytes -= size;
  errno = ENOSPC;
  return size == 0 ? -1 : SystemCalls::Write(descriptor, data, size);
}

int FaultyCalls::Lock(int descriptor, int operation) {
  if (ShouldFail(true)) return -1;
  errno = ENOLCK;
  return locks == Locks::kNone ? -1 : SystemCalls::Lock(descriptor, operation);
}

// Skips the real sync: tests do not simulate power loss.
int FaultyCalls::Sync(int) { return ShouldFail(true) ? -1 : 0; }

int FaultyCalls::Close(int descriptor) {
  SystemCalls::Close(descriptor);
  return ShouldFail(true) ? -1 : 0;
}

int FaultyCalls::Rename(const char* from, const char* to) {
  return ShouldFail(false) ? -1 : SystemCalls::Rename(from, to);
}

}  // namespace solvemill
