#include "batch/io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <random>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "batch/core/errors.h"
#include "batch/core/stage_clock.h"

namespace solvemill {
namespace {

constexpr std::string_view kPartialSuffix = ".partial";
constexpr std::string_view kStateSuffix = ".partial.state";
constexpr std::string_view kOldSuffix = ".old";

// A blocking flock cannot be canceled, so a waiting run polls instead.
constexpr std::chrono::milliseconds kLockRetryInterval{50};

bool IsSameFile(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Whether the name that `file` was opened under still refers to it.
bool IsStillLinked(const File& file) {
  struct stat descriptor_info;
  struct stat path_info;
  return fstat(file.descriptor(), &descriptor_info) == 0 &&
         stat(file.name().c_str(), &path_info) == 0 &&
         IsSameFile(descriptor_info, path_info);
}

// The parent directory of `path`, with every link resolved.
std::string ResolveParentDirectory(const std::filesystem::path& path) {
  std::error_code error;
  return weakly_canonical(absolute(path, error).parent_path(), error);
}

// Whether `path` is an entry of some process's /proc/PID/fd. /dev/fd is a link
// to that directory, unless /proc is missing.
bool IsDescriptorLink(const std::filesystem::path& path) {
  const std::string directory = ResolveParentDirectory(path);
  return directory == "/dev/fd" ||
         (directory.starts_with("/proc/") && directory.ends_with("/fd"));
}

// A rename onto a symbolic link would replace the link, not its target. This
// stops at a descriptor's link, whose file is already open.
std::string FollowLinks(std::filesystem::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMaxLinks; ++i) {
    if (!is_symlink(path, error) || IsDescriptorLink(path)) break;
    path = path.parent_path() / read_symlink(path, error);
  }
  return path;
}

// The descriptor of this process that `path` names, if any.
std::optional<int> FindNamedDescriptor(const std::string& path) {
  const std::filesystem::path link = FollowLinks(path);
  const std::string directory = ResolveParentDirectory(link);
  const bool is_this_process =
      directory == "/dev/fd" ||
      directory == ResolveParentDirectory("/proc/self/fd/0") ||
      directory == ResolveParentDirectory("/proc/thread-self/fd/0");
  int descriptor = 0;
  if (!is_this_process ||
      !absl::SimpleAtoi(link.filename().string(), &descriptor))
    return std::nullopt;
  return descriptor;
}

absl::StatusOr<File> OpenInPlace(const std::string& path) {
  if (path == kStandardStream)
    return File::Duplicate(STDOUT_FILENO, "standard output");
  const std::optional<int> descriptor = FindNamedDescriptor(path);
  if (!descriptor) return File::Open(path, O_WRONLY | O_APPEND);
  // An inherited descriptor is never close-on-exec. This one is a file that the
  // run has opened for another purpose.
  if (fcntl(*descriptor, F_GETFD) == FD_CLOEXEC) {
    errno = EBADF;
    return MakeSystemError(path, "open");
  }
  // A reopened file would have its own position, and writes through the
  // original descriptor would overwrite this output.
  return File::Duplicate(*descriptor, path);
}

struct LockedFile {
  File file;
  bool has_lock = false;  // False where the file system has no locks.
};

absl::StatusOr<LockedFile> OpenLocked(const std::string& path,
                                      const OutputFileOptions& options) {
  while (!options.stop.stop_requested()) {
    ASSIGN_OR_RETURN(File file,
                     File::Open(path, O_RDWR | O_CREAT | O_NOFOLLOW));
    ASSIGN_OR_RETURN(const LockResult lock, file.TryLock());
    if (lock != LockResult::kBusy) {
      // The lock's last holder may have renamed or removed the file meanwhile.
      if (!IsStillLinked(file)) continue;
      return LockedFile{std::move(file), lock == LockResult::kAcquired};
    }
    if (!options.wait_for_lock) {
      return absl::AbortedError(absl::StrCat(
          path, ": another run is writing this output; wait for it to end"));
    }
    std::this_thread::sleep_for(kLockRetryInterval);
  }
  return absl::CancelledError(absl::StrCat(path, ": stopped"));
}

// Creates a file that no other run can be using, named PREFIX.RANDOM.
absl::StatusOr<File> CreateUnique(const std::string& prefix) {
  std::random_device random;
  const absl::Hex suffix(random(), absl::kZeroPad8);
  return File::Open(absl::StrCat(prefix, ".", suffix),
                    O_RDWR | O_CREAT | O_EXCL);
}

absl::Status Rename(const std::string& from, const std::string& to) {
  if (SystemCalls::GetInstance().Rename(from.c_str(), to.c_str()) == 0)
    return absl::OkStatus();
  return MakeSystemError(from, absl::StrCat("rename to ", to));
}

// Makes a rename durable. Errors are ignored: the new file is complete and in
// place, and some file systems cannot sync a directory.
void SyncParentDirectory(const std::filesystem::path& path) {
  absl::StatusOr<File> directory =
      File::Open(path.parent_path() / ".", O_RDONLY | O_DIRECTORY);
  if (directory.ok()) directory->Sync().IgnoreError();
}

std::optional<struct stat> StatRegular(const std::string& path,
                                       int standard_descriptor) {
  struct stat info;
  const int result = path == kStandardStream ? fstat(standard_descriptor, &info)
                                             : stat(path.c_str(), &info);
  if (result != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  return info;
}

// Gives `file` the permissions of the file at `replaced_path`, if there is one,
// and `extra_bits`.
void SetPermissions(const File& file, const std::string& replaced_path,
                    mode_t extra_bits) {
  auto info = StatRegular(replaced_path, STDOUT_FILENO);
  if (!info)
    info = StatRegular(std::string(kStandardStream), file.descriptor());
  if (info) fchmod(file.descriptor(), (info->st_mode & 0777) | extra_bits);
}

bool HasStickyBit(const std::string& path) {
  struct stat info;
  return stat(path.c_str(), &info) == 0 && (info.st_mode & S_ISVTX) != 0;
}

bool HasStateSignature(const std::string& path) {
  if (!GetRegularFileSize(path)) return false;
  std::string head(kResumeStateSignature.size(), '\0');
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  return file.ok() && file->ReadAt(0, head).ok() &&
         head == kResumeStateSignature;
}

// Whether `path`, which is named as a partial or state file of `output`, holds
// data that no run wrote. The signature also identifies a resumable file that
// was copied, or whose file system has no sticky bit.
bool IsForeignPartialFile(const std::string& path, const std::string& output) {
  if (GetRegularFileSize(path).value_or(0) == 0 || HasStickyBit(path))
    return false;
  const std::string state_path = absl::StrCat(output, kStateSuffix);
  const std::string partial_path = GetPartialPath(output);
  if (path == partial_path) return !HasStateSignature(state_path);
  return !HasStateSignature(path) &&
         !(path == state_path && HasStickyBit(partial_path));
}

}  // namespace

bool IsWrittenInPlace(const std::string& path) {
  if (path == kStandardStream || IsDescriptorLink(FollowLinks(path)))
    return true;
  struct stat info;
  return stat(path.c_str(), &info) == 0 && !S_ISREG(info.st_mode);
}

bool IsOutputDirectory(const std::string& path) {
  std::error_code error;
  return path.ends_with('/') || (path != kStandardStream &&
                                 std::filesystem::is_directory(path, error));
}

absl::Status WriteFile(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  RETURN_IF_ERROR(file->Write(bytes));
  return file->Commit();
}

std::string GetPartialPath(const std::string& output) {
  return absl::StrCat(output, kPartialSuffix);
}

std::optional<std::string> GetOutputOfPartialFile(const std::string& path) {
  constexpr size_t kRandomDigits = 8;  // Where the file system has no locks.
  const size_t position = path.rfind(kPartialSuffix);
  if (position == std::string::npos) return std::nullopt;
  std::string_view suffix = path;
  suffix.remove_prefix(position + kPartialSuffix.size());
  if (suffix.empty() || suffix == ".state" || suffix == ".state.old" ||
      (absl::ConsumePrefix(&suffix, ".") && suffix.size() == kRandomDigits &&
       std::ranges::all_of(suffix, absl::ascii_isxdigit)))
    return path.substr(0, position);
  return std::nullopt;
}

absl::Status RemovePartialFiles(const std::set<std::string>& outputs) {
  std::set<std::filesystem::path> directories;
  for (const std::filesystem::path output : outputs)
    directories.insert(output.parent_path());
  // A file may be identified by its sibling, so all are listed first.
  std::vector<std::string> paths;
  for (const std::filesystem::path& directory : directories) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error);
         !error && entry != end(entry); entry.increment(error)) {
      const std::string path = entry->path();
      const std::optional<std::string> output = GetOutputOfPartialFile(path);
      if (output && outputs.contains(*output) && GetRegularFileSize(path) &&
          !IsForeignPartialFile(path, *output))
        paths.push_back(path);
    }
  }
  for (const std::string& path : paths) RETURN_IF_ERROR(RemoveFile(path));
  return absl::OkStatus();
}

std::string ResolvePath(const std::string& path) {
  const std::string name = path == kStandardStream ? "/dev/stdout" : path;
  std::error_code error;
  const std::filesystem::path resolved = weakly_canonical(
      std::filesystem::absolute(FollowLinks(name), error), error);
  return error ? name : resolved.string();
}

std::optional<std::filesystem::path> GetPathWithin(const std::string& directory,
                                                   const std::string& path) {
  std::filesystem::path relative =
      std::filesystem::path(ResolvePath(path))
          .lexically_relative(ResolvePath(directory));
  if (relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative;
}

bool HasOutputConflict(const std::string& first, const std::string& second) {
  const std::string a = ResolvePath(first);
  const std::string b = ResolvePath(second);
  // A terminal or /dev/null can take any number of outputs.
  std::error_code error;
  if (a == b) return !std::filesystem::is_character_file(a, error);
  return a.starts_with(GetPartialPath(b)) || b.starts_with(GetPartialPath(a));
}

absl::Status CheckOutputPath(const std::string& output,
                             std::span<const std::string> inputs) {
  const std::string target = FollowLinks(output);
  for (const std::string& path :
       {output, GetPartialPath(target), absl::StrCat(target, kStateSuffix),
        absl::StrCat(target, kStateSuffix, kOldSuffix)}) {
    const auto output_info = StatRegular(path, STDOUT_FILENO);
    if (!output_info) continue;
    for (const std::string& input : inputs) {
      const auto input_info = StatRegular(input, STDIN_FILENO);
      if (input_info && IsSameFile(*input_info, *output_info)) {
        return MakeUsageError(absl::StrCat("the output ", path,
                                           " is also the input ", input,
                                           "; write to another file"));
      }
    }
    if (path != output && !IsWrittenInPlace(output) &&
        IsForeignPartialFile(path, target))
      return MakeUsageError(absl::StrCat(
          path, " is not a partial file of an earlier run, and writing ",
          output, " would replace it; move or remove it"));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(
    const std::string& path, const OutputFileOptions& options) {
  std::unique_ptr<OutputFile> output(new OutputFile);
  if (IsWrittenInPlace(path)) {
    ASSIGN_OR_RETURN(output->file_, OpenInPlace(path));
    return output;
  }
  output->final_path_ = FollowLinks(path);
  RETURN_IF_ERROR(output->OpenPartial(options));
  return output;
}

absl::Status OutputFile::OpenPartial(const OutputFileOptions& options) {
  const std::string partial_path = GetPartialPath(final_path_);
  const std::string state_path = absl::StrCat(final_path_, kStateSuffix);
  ASSIGN_OR_RETURN(LockedFile partial, OpenLocked(partial_path, options));
  lock_ = std::move(partial.file);
  if (options.resumable) {
    state_path_ = state_path;
  } else {
    unlink(state_path.c_str());  // Discards an earlier run's progress.
    if (!partial.has_lock) {
      Discard();
      ASSIGN_OR_RETURN(lock_, CreateUnique(partial_path));
    }
    remove_on_interrupt_.emplace(lock_.name());
    RETURN_IF_ERROR(lock_.Truncate(0));
  }
  // Use the replaced file's permissions, plus owner access for resuming.
  SetPermissions(lock_, final_path_, S_IRUSR | S_IWUSR | S_ISVTX);
  // Seal() closes this copy to detect failed writes; `lock_` keeps the lock.
  ASSIGN_OR_RETURN(file_, File::Duplicate(lock_.descriptor(), lock_.name()));
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (!resumable()) Discard();
}

absl::Status OutputFile::Write(std::string_view bytes) {
  const StageClock::Scope scope(Stage::kKernelWrite);
  return file_.Write(bytes);
}

absl::Status OutputFile::Seal() {
  if (file_.descriptor() < 0) return absl::OkStatus();
  if (!final_path_.empty()) RETURN_IF_ERROR(file_.Sync());
  return file_.Close();
}

absl::Status OutputFile::Commit() {
  RETURN_IF_ERROR(Seal());
  if (final_path_.empty()) return absl::OkStatus();
  remove_on_interrupt_.reset();
  if (!IsStillLinked(lock_)) {
    return absl::AbortedError(absl::StrCat(
        lock_.name(), ": it was removed or replaced while being written"));
  }
  SetPermissions(lock_, final_path_, S_ISVTX);
  RETURN_IF_ERROR(resumable() ? RenameAndRemoveState()
                              : Rename(lock_.name(), final_path_));
  SetPermissions(lock_, final_path_, 0);
  lock_ = File();
  SyncParentDirectory(final_path_);
  return absl::OkStatus();
}

// Once the partial file is renamed, another run can start and reuse the state
// file's name, so the state file is handled first. It is renamed rather than
// removed, so that it can be restored if the second rename fails.
absl::Status OutputFile::RenameAndRemoveState() {
  const std::string backup_path = absl::StrCat(state_path_, kOldSuffix);
  absl::Status backup_status = Rename(state_path_, backup_path);
  if (!backup_status.ok() && !absl::IsNotFound(backup_status))
    return backup_status;
  absl::Status rename_status = Rename(lock_.name(), final_path_);
  if (rename_status.ok()) {
    unlink(backup_path.c_str());
  } else if (backup_status.ok()) {
    Rename(backup_path, state_path_).IgnoreError();
  }
  return rename_status;
}

void OutputFile::Discard() {
  if (lock_.descriptor() < 0) return;
  remove_on_interrupt_.reset();
  if (IsStillLinked(lock_)) {
    // In this order: another run can start as soon as the partial file is gone.
    if (resumable()) unlink(state_path_.c_str());
    unlink(lock_.name().c_str());
  }
  lock_ = File();
}

}  // namespace solvemill
