// Fault injection for system calls.

#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "batch/io/file.h"

namespace solvemill {

// Replaces the real SystemCalls for the lifetime of the object.
class FaultyCalls final : public SystemCalls {
 public:
  enum class Locks {
    kAdvisory,
    // As on NFS without a lock daemon: flock gives ENOLCK.
    kNone,
    // As on SMB: a locked file can be read and written only through the
    // descriptor that holds the lock, or a duplicate of it.
    kMandatory,
  };

  FaultyCalls() { Replace(this); }
  ~FaultyCalls() override { Replace(nullptr); }

  int Open(const char* path, int flags) override;
  ssize_t Read(int descriptor, char* data, size_t size) override;
  ssize_t ReadAt(int descriptor, char* data, size_t size,
                 off_t offset) override;
  ssize_t Write(int descriptor, const char* data, size_t size) override;
  int Lock(int descriptor, int operation) override;
  int Sync(int descriptor) override;
  int Close(int descriptor) override;
  int Rename(const char* from, const char* to) override;

  // The call with this zero-based index fails with EIO.
  int64_t failing_call_index = -1;
  // If set, an interruptible call whose index is a multiple of 3 fails with
  // EINTR.
  bool interrupts = false;
  // The maximum number of bytes that one read or write transfers.
  size_t max_transfer_bytes = SIZE_MAX;
  // Each write decreases this. At 0, writes fail with ENOSPC.
  std::atomic<int64_t> free_bytes = INT64_MAX;
  std::function<void()> before_read;
  Locks locks = Locks::kAdvisory;

  std::atomic<int64_t> calls = 0;

 private:
  bool ShouldFail(bool interruptible);
  // Whether a mandatory lock blocks access through `descriptor`. Sets errno.
  bool IsBlockedByLock(int descriptor) const;
};

}  // namespace solvemill
