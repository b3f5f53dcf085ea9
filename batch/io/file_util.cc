#include "batch/io/file_util.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/io/byte_source.h"

namespace solvemill {

absl::Status ReadByteRange(const File& file, uint64_t begin, uint64_t end,
                           absl::FunctionRef<void(std::string_view)> callback) {
  const Block block = Block::Allocate();
  while (begin < end) {
    ASSIGN_OR_RETURN(const size_t count,
                     file.ReadAt(begin, block.bytes.first(std::min<uint64_t>(
                                            block.bytes.size(), end - begin))));
    if (count == 0) break;
    callback({block.bytes.data(), count});
    begin += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadIfPresent(const std::string& path) {
  const absl::StatusOr<File> file = File::Open(path, O_RDONLY);
  if (absl::IsNotFound(file.status())) return "";
  RETURN_IF_ERROR(file.status());
  std::string text;
  RETURN_IF_ERROR(ReadByteRange(
      *file, 0, UINT64_MAX, [&](std::string_view bytes) { text += bytes; }));
  return text;
}

absl::StatusOr<Checksum> ComputeFileChecksum(const std::string& path,
                                             const std::stop_token& stop) {
  constexpr uint64_t kStopCheckBytes = 16 << 20;
  ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
  Checksum checksum;
  for (uint64_t end = 0; checksum.length == end;) {
    if (stop.stop_requested()) return absl::CancelledError();
    end += kStopCheckBytes;
    RETURN_IF_ERROR(
        ReadByteRange(file, checksum.length, end,
                      [&](std::string_view bytes) { checksum.Append(bytes); }));
  }
  return checksum;
}

absl::StatusOr<std::optional<Checksum>> FindMatchingChecksum(
    const std::string& path, std::span<const Checksum> checksums) {
  const uint64_t size = GetRegularFileSize(path).value_or(0);
  if (!std::ranges::contains(checksums, size, &Checksum::length))
    return std::nullopt;
  const absl::StatusOr<Checksum> actual = ComputeFileChecksum(path);
  if (absl::IsPermissionDenied(actual.status())) return std::nullopt;
  RETURN_IF_ERROR(actual.status());
  if (!std::ranges::contains(checksums, *actual)) return std::nullopt;
  return *actual;
}

absl::Status CheckReplaceable(const std::string& path,
                              std::span<const Checksum> checksums) {
  if (!GetRegularFileSize(path)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto match, FindMatchingChecksum(path, checksums));
  return match ? absl::OkStatus() : MakeOverwriteError(path);
}

absl::Status MakeOverwriteError(const std::string& path) {
  return MakeUsageError(absl::StrCat(
      path,
      " exists, and is not an unchanged output of an earlier run; choose "
      "another directory, or add --overwrite to replace it"));
}

Option MakeOverwriteOption(bool& overwrite) {
  return MakeFlagOption(
             "overwrite",
             "With -o DIR/: also replace files that no run wrote, or "
             "that have changed",
             overwrite)
      .MarkOutputNeutral();
}

absl::Status MakeOutputDirectoryError(std::string_view flag) {
  return MakeUsageError(
      absl::StrCat(flag, " needs an output directory, as in -o DIR/"));
}

absl::StatusOr<File> CreateTemporaryFile() {
  const char* const directory = std::getenv("TMPDIR");
  std::string path = absl::StrCat(
      directory != nullptr && *directory != '\0' ? directory : "/tmp",
      "/solvemill-XXXXXX");
  const int descriptor = mkstemp(path.data());
  if (descriptor < 0) return MakeSystemError(path, "create a temporary file");
  unlink(path.c_str());
  absl::StatusOr<File> file = File::Duplicate(descriptor, path);
  close(descriptor);
  return file;
}

}  // namespace solvemill
