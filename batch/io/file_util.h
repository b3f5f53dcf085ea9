// Reading and checksumming whole files, and deciding by checksum whether a file
// may be replaced.

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/core/option.h"
#include "batch/io/file.h"

namespace solvemill {

// Passes the bytes [begin, end) of `file` to `callback`, block by block. Stops
// early at the end of the file.
absl::Status ReadByteRange(const File& file, uint64_t begin, uint64_t end,
                           absl::FunctionRef<void(std::string_view)> callback);

// Returns the file's contents, or "" if `path` does not exist.
absl::StatusOr<std::string> ReadIfPresent(const std::string& path);

absl::StatusOr<Checksum> ComputeFileChecksum(const std::string& path,
                                             const std::stop_token& stop = {});

// Returns the member of `checksums` that matches the regular file at `path`, if
// any. A file without read permission matches none.
absl::StatusOr<std::optional<Checksum>> FindMatchingChecksum(
    const std::string& path, std::span<const Checksum> checksums);

// Fails if a regular file exists at `path`, a name derived by the run, and
// matches none of `checksums`: those of earlier outputs and of the new one.
absl::Status CheckReplaceable(const std::string& path,
                              std::span<const Checksum> checksums);
absl::Status MakeOverwriteError(const std::string& path);

// Returns the --overwrite option, which disables CheckReplaceable().
Option MakeOverwriteOption(bool& overwrite);

// For a `flag` that was given without an output directory.
absl::Status MakeOutputDirectoryError(std::string_view flag);

// Creates an unlinked file in $TMPDIR, which is freed however the process ends.
absl::StatusOr<File> CreateTemporaryFile();

}  // namespace solvemill
