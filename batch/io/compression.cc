#include "batch/io/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"

namespace solvemill {
namespace {

// zlib's `windowBits`: a 15-bit window, plus 16 to select the gzip format.
constexpr int kGzipWindowBits = 15 + 16;

absl::Status CompressZstd(ZSTD_CCtx* context, std::string_view bytes,
                          ByteBuffer& frame) {
  if (context == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  const size_t bound = ZSTD_compressBound(bytes.size());
  char* const out = frame.Reserve(bound);
  const size_t size =
      ZSTD_compress2(context, out, bound, bytes.data(), bytes.size());
  if (ZSTD_isError(size))
    return absl::InternalError(absl::StrCat("zstd: ", ZSTD_getErrorName(size)));
  frame.Commit(out + size);
  return absl::OkStatus();
}

absl::Status CompressGzip(std::string_view bytes, ByteBuffer& frame) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits,
                   kDefaultMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const absl::Cleanup free_stream = [&] { deflateEnd(&stream); };
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  stream.avail_out = deflateBound(&stream, bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(frame.Reserve(stream.avail_out));
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
    return absl::InternalError("gzip: cannot compress");
  frame.Commit(reinterpret_cast<char*>(stream.next_out));
  return absl::OkStatus();
}

class Decompressor : public ByteSource {
 public:
  Decompressor(InputWindow compressed, std::string name)
      : compressed_(std::move(compressed)), name_(std::move(name)) {}

  absl::StatusOr<Block> Next() final {
    Block block = Block::Allocate();
    while (true) {
      if (between_frames_)
        compressed_.Consume(CountPadding(compressed_.bytes()));
      // Within a frame the library may hold output even when it has no input.
      if (!compressed_.bytes().empty() || !between_frames_) {
        const absl::StatusOr<DecodeResult> result =
            Decode(compressed_.bytes(), block.bytes);
        if (!result.ok())
          return MakeError(absl::StrCat("cannot be decompressed: ",
                                        result.status().message()));
        compressed_.Consume(result->input_bytes);
        between_frames_ = result->frame_ended;
        if (result->output_bytes > 0)
          return Block{block.memory, block.bytes.first(result->output_bytes)};
        if (result->input_bytes > 0) continue;
      }
      if (compressed_.at_end()) {
        if (between_frames_) return Block();
        return MakeError("is truncated");
      }
      RETURN_IF_ERROR(compressed_.Extend());
    }
  }

  bool WouldWait() const final { return compressed_.source().WouldWait(); }
  uint64_t file_bytes_read() const final { return compressed_.offset(); }

 protected:
  struct DecodeResult {
    size_t input_bytes;
    size_t output_bytes;
    bool frame_ended;
  };

 private:
  virtual absl::StatusOr<DecodeResult> Decode(std::string_view input,
                                              std::span<char> output) = 0;

  // Counts the padding bytes at the start of `input`, which follows a frame.
  virtual size_t CountPadding(std::string_view) const { return 0; }

  absl::Status MakeError(std::string_view reason) const {
    return MakeInputError(absl::StrCat(name_, ": byte ", compressed_.offset(),
                                       ": the compressed stream ", reason));
  }

  InputWindow compressed_;
  std::string name_;
  bool between_frames_ = false;
};

class ZstdDecompressor final : public Decompressor {
 public:
  ZstdDecompressor(InputWindow compressed, std::string name)
      : Decompressor(std::move(compressed), std::move(name)) {
    if (context_ == nullptr) throw std::bad_alloc();
  }
  ~ZstdDecompressor() override { ZSTD_freeDCtx(context_); }

 private:
  absl::StatusOr<DecodeResult> Decode(std::string_view input,
                                      std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t code = ZSTD_decompressStream(context_, &out, &in);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation)
      throw std::bad_alloc();
    if (ZSTD_isError(code)) return absl::DataLossError(ZSTD_getErrorName(code));
    return DecodeResult{in.pos, out.pos, code == 0};
  }

  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

class GzipDecompressor final : public Decompressor {
 public:
  GzipDecompressor(InputWindow compressed, std::string name)
      : Decompressor(std::move(compressed), std::move(name)) {
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  }
  ~GzipDecompressor() override { inflateEnd(&stream_); }

 private:
  absl::StatusOr<DecodeResult> Decode(std::string_view input,
                                      std::span<char> output) override {
    stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = output.size();
    const int code = inflate(&stream_, Z_NO_FLUSH);
    if (code == Z_MEM_ERROR) throw std::bad_alloc();
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR)
      return absl::DataLossError(stream_.msg != nullptr ? stream_.msg
                                                        : zError(code));
    const DecodeResult result{input.size() - stream_.avail_in,
                              output.size() - stream_.avail_out,
                              code == Z_STREAM_END};
    if (result.frame_ended) inflateReset(&stream_);
    return result;
  }

  // Tapes and `dd conv=sync` fill a file's last block with zeros.
  size_t CountPadding(std::string_view input) const override {
    return std::min(input.find_first_not_of('\0'), input.size());
  }

  z_stream stream_{};
};

}  // namespace

FrameCompressor::~FrameCompressor() { ZSTD_freeCCtx(zstd_); }

absl::StatusOr<std::string_view> FrameCompressor::Compress(
    Compression compression, std::string_view bytes) {
  assert(compression != Compression::kNone);
  const bool is_zstd = compression == Compression::kZstd;
  if (is_zstd && zstd_ == nullptr) zstd_ = ZSTD_createCCtx();
  frame_.Clear();
  RETURN_IF_ERROR(is_zstd ? CompressZstd(zstd_, bytes, frame_)
                          : CompressGzip(bytes, frame_));
  return frame_.view();
}

absl::StatusOr<Compression> DetectCompression(InputWindow& window) {
  std::vector<std::pair<std::string, Compression>> magic_numbers = {
      {"\x28\xB5\x2F\xFD", Compression::kZstd},
      {"\x1F\x8B\x08", Compression::kGzip},
  };
  // A zstd file may start with a skippable frame, of which there are 16 kinds.
  for (char first = 0x50; first <= 0x5F; ++first)
    magic_numbers.emplace_back(std::string{first, 0x2A, 0x4D, 0x18},
                               Compression::kZstd);
  for (const auto& [magic, compression] : magic_numbers) {
    ASSIGN_OR_RETURN(const bool matches, window.StartsWith(magic));
    if (matches) return compression;
  }
  return Compression::kNone;
}

std::unique_ptr<ByteSource> Decompress(Compression compression,
                                       InputWindow compressed,
                                       std::string name) {
  assert(compression != Compression::kNone);
  if (compression == Compression::kZstd)
    return std::make_unique<ZstdDecompressor>(std::move(compressed),
                                              std::move(name));
  return std::make_unique<GzipDecompressor>(std::move(compressed),
                                            std::move(name));
}

}  // namespace solvemill
