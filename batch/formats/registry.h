// The list of file formats, and the opening of an input: decompression and
// format detection. Only registry.cc names all formats.

#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/formats/base/format.h"
#include "batch/io/byte_source.h"
#include "batch/io/compression.h"

namespace solvemill {

// The format of an output whose name and flags select none.
const Format& GetDefaultFormat();

// For --from and --to.
Choices<const Format*> GetFormatChoices();

// What a file's extensions imply. Case-insensitive.
struct NameHints {
  static NameHints FromPath(std::string_view path);

  Compression compression = Compression::kNone;
  bool has_extension = false;  // Apart from the compression's.
  const Format* format = nullptr;
  bool has_results = false;
};

// Returns the format that --from or the extension of `path` selects, or null.
const Format* GetDeclaredFormat(const std::string& path,
                                const ReadOptions& options);

// Opens `path` and determines its format, but consumes none of its bytes.
// `stop` cancels a wait for a pipe.
absl::StatusOr<Input> OpenInput(
    const std::string& path, const std::shared_ptr<const ReadOptions>& options,
    const std::stop_token& stop = {});

// Fails unless byte ranges of `input` can be read independently.
absl::Status CheckSplittable(const Input& input);

}  // namespace solvemill
