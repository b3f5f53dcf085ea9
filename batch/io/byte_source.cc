#include "batch/io/byte_source.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <mutex>
#include <optional>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "simdutf.h"

namespace solvemill {
namespace {

using std::chrono::milliseconds;

// Block offsets are known in advance, so any thread can read a block.
class RegularFileSource final : public ByteSource {
 public:
  // If `may_grow`, also reads any bytes that have been appended after `range`.
  RegularFileSource(File file, ByteRange range, bool may_grow)
      : file_(std::move(file)), range_(range), may_grow_(may_grow) {}

  absl::StatusOr<Block> Next() override {
    std::unique_lock lock(mutex_);
    if (blocks_.empty()) StartNextBlock(lock);
    absl::StatusOr<Block> block;
    if (blocks_.empty()) {
      block = may_grow_ ? Read(returned_bytes_, Block::kCapacity) : Block();
    } else {
      std::future<absl::StatusOr<Block>> future = std::move(blocks_.front());
      blocks_.pop_front();
      lock.unlock();
      block = future.get();
    }
    if (block.ok()) returned_bytes_ += block->bytes.size();
    return block;
  }

  bool CanReadAhead() const override {
    return requested_bytes_ < range_.length;
  }

  void ReadAhead() override {
    std::unique_lock lock(mutex_);
    StartNextBlock(lock);
  }

  uint64_t file_bytes_read() const override { return returned_bytes_; }

 private:
  // Appends a future to `blocks_`, and reads its block with `lock` released.
  void StartNextBlock(std::unique_lock<std::mutex>& lock) {
    if (!CanReadAhead()) return;
    const uint64_t start = requested_bytes_;
    const size_t size =
        std::min<uint64_t>(Block::kCapacity, range_.length - start);
    std::promise<absl::StatusOr<Block>> promise;
    blocks_.push_back(promise.get_future());
    requested_bytes_ += size;
    lock.unlock();
    try {
      promise.set_value(Read(start, size));
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    lock.lock();
  }

  absl::StatusOr<Block> Read(uint64_t start, size_t size) const {
    Block block = Block::Allocate();
    ASSIGN_OR_RETURN(const size_t count, file_.ReadAt(range_.offset + start,
                                                      block.bytes.first(size)));
    if (count < size && start + count < range_.length) {
      return absl::DataLossError(absl::StrCat(
          file_.name(), ": the file shrank while it was read: it ended after ",
          start + count, " of ", range_.length, " bytes"));
    }
    block.bytes = block.bytes.first(count);
    return block;
  }

  const File file_;
  const ByteRange range_;
  const bool may_grow_;
  std::mutex mutex_;
  std::deque<std::future<absl::StatusOr<Block>>> blocks_;  // Not yet returned.
  std::atomic<uint64_t> requested_bytes_ = 0;  // Total added to `blocks_`.
  uint64_t returned_bytes_ = 0;                // Total returned by Next().
};

class PipeSource final : public ByteSource {
 public:
  PipeSource(File file, std::stop_token stop)
      : file_(std::move(file)), stop_(std::move(stop)) {}

  absl::StatusOr<Block> Next() override {
    while (!at_end_ && !WaitForBytes(kStopCheckPeriod)) {
      if (stop_.stop_requested()) return absl::CancelledError();
    }
    // Give a fast producer up to kMaxCoalesceTime to fill the block, since
    // small chunks are inefficient. Return at once after a read below
    // kBulkBytes.
    const auto deadline = std::chrono::steady_clock::now() + kMaxCoalesceTime;
    Block block = Block::Allocate();
    size_t bytes_read = 0;
    while (!at_end_) {
      ASSIGN_OR_RETURN(const size_t count,
                       file_.ReadSome(block.bytes.subspan(bytes_read)));
      at_end_ = count == 0;
      bytes_read += count;
      if (count < kBulkBytes || bytes_read == block.bytes.size() ||
          std::chrono::steady_clock::now() > deadline ||
          !WaitForBytes(milliseconds(1)))
        break;
    }
    bytes_read_ += bytes_read;
    block.bytes = block.bytes.first(bytes_read);
    return block;
  }

  bool WouldWait() const override { return !WaitForBytes(milliseconds(2)); }
  uint64_t file_bytes_read() const override { return bytes_read_; }

 private:
  static constexpr milliseconds kStopCheckPeriod{100};
  static constexpr milliseconds kMaxCoalesceTime{20};
  static constexpr size_t kBulkBytes = 4096;

  bool WaitForBytes(milliseconds timeout) const {
    pollfd request{.fd = file_.descriptor(), .events = POLLIN};
    return poll(&request, 1, timeout.count()) > 0;
  }

  File file_;
  std::stop_token stop_;
  uint64_t bytes_read_ = 0;
  bool at_end_ = false;  // A terminal reports its end only once.
};

template <class Bytes>
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(Bytes bytes) : bytes_(std::move(bytes)) {}

  absl::StatusOr<Block> Next() override {
    Block block = Block::Allocate();
    block.bytes = block.bytes.first(
        bytes_.copy(block.bytes.data(), block.bytes.size(), bytes_read_));
    bytes_read_ += block.bytes.size();
    return block;
  }

  uint64_t file_bytes_read() const override { return bytes_read_; }

 private:
  Bytes bytes_;
  size_t bytes_read_ = 0;
};

constexpr std::string_view kLittleEndianBom = "\xFF\xFE";
constexpr std::string_view kBigEndianBom = "\xFE\xFF";

class Utf16Source final : public ByteSource {
 public:
  Utf16Source(InputWindow utf16, std::string name)
      : utf16_(std::move(utf16)),
        name_(std::move(name)),
        big_endian_(utf16_.bytes().starts_with(kBigEndianBom)) {
    assert(big_endian_ || utf16_.bytes().starts_with(kLittleEndianBom));
    utf16_.Consume(kBigEndianBom.size());
  }

  absl::StatusOr<Block> Next() override {
    while (!LoadCodeUnits()) {
      if (!utf16_.at_end()) {
        RETURN_IF_ERROR(utf16_.Extend());
      } else if (utf16_.bytes().empty()) {
        return Block();
      } else {
        return MakeError("is truncated inside a character");
      }
    }
    // Return the valid prefix first; the next call reports the error.
    const size_t valid_count = simdutf::validate_utf16_with_errors(
                                   code_units_.data(), code_units_.size())
                                   .count;
    if (valid_count == 0) return MakeError("has half a surrogate pair");
    Block block = Block::Allocate();
    block.bytes = block.bytes.first(simdutf::convert_valid_utf16_to_utf8(
        code_units_.data(), valid_count, block.bytes.data()));
    utf16_.Consume(valid_count * sizeof(char16_t));
    return block;
  }

  bool WouldWait() const override { return utf16_.source().WouldWait(); }
  uint64_t file_bytes_read() const override { return utf16_.file_offset(); }

 private:
  // Copies up to one block's worth of the window to `code_units_`. Returns
  // whether it is nonempty.
  bool LoadCodeUnits() {
    constexpr size_t kMaxBytesPerUnit = 3;
    code_units_.resize(std::min(utf16_.bytes().size() / sizeof(char16_t),
                                Block::kCapacity / kMaxBytesPerUnit));
    utf16_.bytes().copy(reinterpret_cast<char*>(code_units_.data()),
                        code_units_.size() * sizeof(char16_t));
    if (big_endian_)
      simdutf::change_endianness_utf16(code_units_.data(), code_units_.size(),
                                       code_units_.data());
    // Defer a trailing high surrogate until its low surrogate has been read.
    if (!code_units_.empty() && (code_units_.back() & 0xFC00) == 0xD800)
      code_units_.pop_back();
    return !code_units_.empty();
  }

  absl::Status MakeError(std::string_view reason) const {
    return MakeInputError(absl::StrCat(name_, ": byte ", utf16_.offset(),
                                       ": the UTF-16 text ", reason));
  }

  InputWindow utf16_;
  std::string name_;
  bool big_endian_;
  std::u16string code_units_;  // Aligned, and in this machine's byte order.
};

}  // namespace

Block Block::Allocate() {
  using Memory = std::array<char, kHeadroom + kCapacity + kPaddingBytes>;
  // The pool outlives every run, so it retains only enough for a few threads.
  static absl::NoDestructor<Pool<Memory>> pool(/*max_free_count=*/64);
  const std::shared_ptr<Memory> memory = pool->Acquire();
  return {memory, std::span(*memory).subspan(kHeadroom, kCapacity)};
}

std::unique_ptr<ByteSource> ReadWholeFile(File file, std::stop_token stop) {
  const std::optional<uint64_t> size = file.GetRemainingBytes();
  if (!size)
    return std::make_unique<PipeSource>(std::move(file), std::move(stop));
  // Seek to the end, so that other users of a shared descriptor, such as
  // standard input, see the file as consumed.
  const uint64_t end = lseek(file.descriptor(), *size, SEEK_CUR);
  return std::make_unique<RegularFileSource>(
      std::move(file), ByteRange{end - *size, *size}, /*may_grow=*/true);
}

std::unique_ptr<ByteSource> ReadFileRange(File file, ByteRange range) {
  return std::make_unique<RegularFileSource>(std::move(file), range,
                                             /*may_grow=*/false);
}

std::unique_ptr<ByteSource> ReadString(std::string bytes) {
  return std::make_unique<MemorySource<std::string>>(std::move(bytes));
}

std::unique_ptr<ByteSource> ReadMemory(std::string_view bytes) {
  return std::make_unique<MemorySource<std::string_view>>(bytes);
}

uint64_t InputWindow::file_offset() const {
  if (offset_ == 0) return 0;
  const double consumed_fraction =
      static_cast<double>(offset_) / (offset_ + bytes().size());
  return consumed_fraction * source_->file_bytes_read();
}

absl::Status InputWindow::Extend() {
  // Callers rescan the whole window, so for a long record it grows by half.
  // After the first block, do not wait for an idle producer.
  const size_t target_size =
      bytes().size() > Block::kHeadroom ? bytes().size() * 3 / 2 : 0;
  while (!at_end_) {
    RETURN_IF_ERROR(AppendBlock());
    if (bytes().size() >= target_size || source_->WouldWait()) break;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> InputWindow::StartsWith(std::string_view prefix) {
  while (!at_end_ && bytes().size() < prefix.size() &&
         prefix.starts_with(bytes())) {
    RETURN_IF_ERROR(Extend());
  }
  return bytes().starts_with(prefix);
}

absl::Status InputWindow::AppendBlock() {
  ASSIGN_OR_RETURN(const Block block, source_->Next());
  at_end_ = block.bytes.empty();
  if (at_end_) return absl::OkStatus();

  const std::string_view unconsumed = bytes();
  if (unconsumed.size() <= Block::kHeadroom) {
    // Copy the unconsumed bytes into the new block's headroom.
    begin_ = block.bytes.data() - unconsumed.size();
    end_ = limit_ = block.bytes.data() + block.bytes.size();
    std::ranges::copy(unconsumed, begin_);
    memory_ = block.memory;
    return absl::OkStatus();
  }
  // A record longer than the headroom is accumulated in a separate buffer.
  if (block.bytes.size() > static_cast<size_t>(limit_ - end_)) {
    const size_t capacity = unconsumed.size() * 3 / 2 + block.bytes.size();
    const auto memory =
        std::make_shared_for_overwrite<char[]>(capacity + kPaddingBytes);
    begin_ = memory.get();
    end_ = std::ranges::copy(unconsumed, begin_).out;
    limit_ = begin_ + capacity;
    memory_ = memory;
  }
  end_ = std::ranges::copy(block.bytes, end_).out;
  return absl::OkStatus();
}

absl::StatusOr<bool> HasUtf16ByteOrderMark(InputWindow& window) {
  ASSIGN_OR_RETURN(const bool little_endian,
                   window.StartsWith(kLittleEndianBom));
  return little_endian ? true : window.StartsWith(kBigEndianBom);
}

std::unique_ptr<ByteSource> ReadUtf16(InputWindow utf16, std::string name) {
  return std::make_unique<Utf16Source>(std::move(utf16), std::move(name));
}

}  // namespace solvemill
