// Output files that are published atomically, and checks of their paths.

#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/io/file.h"
#include "batch/io/interrupt.h"

namespace solvemill {

// The first bytes of a resumable file's state file.
constexpr std::string_view kResumeStateSignature = "setting\tsolvemill";

struct OutputFileOptions {
  // Wait for another writer of the same path rather than fail with Aborted.
  bool wait_for_lock = false;
  // Keep what PATH.partial and its state file hold, and leave both behind on
  // failure.
  bool resumable = false;
  // Cancels the wait for the lock, with Cancelled.
  std::stop_token stop;
};

// The file is written as PATH.partial, under a lock, then synced and renamed.
// Devices, FIFOs and names of descriptors, such as "-" and /dev/stderr, cannot
// be replaced, and are written in place.
//
// A partial file has the sticky bit, which distinguishes it from a user's file
// of the same name.
//
// Where the file system has no locks, a file that is not resumable is written
// under a unique name, so that two writers cannot interleave their bytes.
class OutputFile {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(
      const std::string& path, const OutputFileOptions& options = {});

  // Without a Commit(), the earlier file at the path is untouched.
  ~OutputFile();

  absl::Status Write(std::string_view bytes);

  // Syncs and closes, so that only the rename is left to fail. Optional.
  absl::Status Seal();
  // Publishes the file, and removes its state file. After a failure, a
  // resumable file can still be resumed.
  absl::Status Commit();
  // Removes the partial file and its state file, even if they are resumable.
  void Discard();

  // The partial file, or the one written in place; open until Seal(). To read a
  // partial file, use ReadAt() on this one: on SMB a locked file cannot be read
  // through a descriptor that is reopened.
  File& file() { return file_; }
  const File& file() const { return file_; }

  // PATH.partial.state, where the writer of a resumable file may record its
  // progress. Empty for any other file. The lock covers it, so the writer must
  // leave its removal to Commit() or Discard().
  const std::string& state_path() const { return state_path_; }

 private:
  OutputFile() = default;

  absl::Status OpenPartial(const OutputFileOptions& options);
  absl::Status RenameAndRemoveState();
  bool resumable() const { return !state_path_.empty(); }

  File file_;
  File lock_;  // Holds the lock while this object owns a partial file.
  std::string final_path_;  // Empty if the file is written in place.
  std::string state_path_;
  std::optional<RemoveOnInterrupt> remove_on_interrupt_;
};

// Whether an OutputFile at `path` would be written in place.
bool IsWrittenInPlace(const std::string& path);

// Whether -o `path` names a directory.
bool IsOutputDirectory(const std::string& path);

// Publishes `bytes` as the OutputFile at `path`.
absl::Status WriteFile(const std::string& path, std::string_view bytes);

// The path of `output` while it is written.
std::string GetPartialPath(const std::string& output);

// The output for which an OutputFile would create a file at `path`, if any.
std::optional<std::string> GetOutputOfPartialFile(const std::string& path);

// Removes the partial and state files that killed runs left for `outputs`.
absl::Status RemovePartialFiles(const std::set<std::string>& outputs);

// The absolute form of `path`, with links and "-" resolved.
std::string ResolvePath(const std::string& path);

// `path` relative to `directory`, if it resolves to `directory` or below it.
std::optional<std::filesystem::path> GetPathWithin(const std::string& directory,
                                                   const std::string& path);

// Whether writing either output would damage the other.
bool HasOutputConflict(const std::string& first, const std::string& second);

// Fails if writing `output` would destroy one of `inputs` under any name, or a
// file that has the name of its partial file and that no run wrote.
absl::Status CheckOutputPath(const std::string& output,
                             std::span<const std::string> inputs);

}  // namespace solvemill
