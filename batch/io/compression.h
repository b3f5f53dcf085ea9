// Compression and decompression with zstd and gzip.

#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "batch/core/bytes.h"
#include "batch/io/byte_source.h"

struct ZSTD_CCtx_s;

namespace solvemill {

enum class Compression { kNone, kZstd, kGzip };

// Compresses a segment of output as one zstd frame or gzip member. Concatenated
// frames form a valid zstd or gzip file. Not thread-safe.
class FrameCompressor {
 public:
  FrameCompressor() = default;
  FrameCompressor(const FrameCompressor&) = delete;
  ~FrameCompressor();

  // The frame is valid until the next call. `compression` is not kNone.
  absl::StatusOr<std::string_view> Compress(Compression compression,
                                            std::string_view bytes);

 private:
  ZSTD_CCtx_s* zstd_ = nullptr;  // Created on first use.
  ByteBuffer frame_;
};

// Detects the compression from the magic number at the start of `window`.
absl::StatusOr<Compression> DetectCompression(InputWindow& window);

// Returns the decompressed contents of `compressed`, which may have any number
// of frames or members. `name` is the file's name, for errors.
std::unique_ptr<ByteSource> Decompress(Compression compression,
                                       InputWindow compressed,
                                       std::string name);

}  // namespace solvemill
