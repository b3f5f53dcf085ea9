#include "batch/io/output.h"

#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/stage_clock.h"
#include "solvers/parallel/thread_group.h"

namespace solvemill {

void OrderedWriteQueue::Add(Encode encode, size_t bytes) {
  const std::scoped_lock lock(queue_mutex_);
  queue_.emplace_back(std::move(encode), bytes);
}

absl::Status OrderedWriteQueue::Drain() {
  while (!has_failed_) {
    std::unique_lock queue_lock(queue_mutex_);
    if (queue_.empty()) return absl::OkStatus();
    // Reserve under the lock, so that no segment holds memory that an earlier
    // one is waiting for.
    const size_t bytes = queue_.front().second;
    const auto reservation =
        bytes > 0 ? parallel::ReserveMemory(bytes) : nullptr;
    Encode encode = std::move(queue_.front().first);
    queue_.pop_front();
    const uint64_t sequence = dequeued_count_++;
    queue_lock.unlock();

    // A failed segment must also advance `written_count_`, or the next
    // deadlocks.
    Write write;
    const absl::Status status = CatchExceptions([&]() -> absl::Status {
      const StageClock::Scope scope(Stage::kParallel);
      ASSIGN_OR_RETURN(write, encode());
      encode = nullptr;
      return absl::OkStatus();
    });

    std::unique_lock write_lock(write_mutex_);
    write_done_.wait(write_lock, [&] { return written_count_ == sequence; });
    const StageClock::Scope scope(Stage::kWriteBehind);
    if (failure_.ok()) {
      failure_ =
          status.ok() ? CatchExceptions([&] { return write(); }) : status;
      has_failed_ = !failure_.ok();
    }
    ++written_count_;
    write_done_.notify_all();
  }
  return failure_;
}

// Writes a compressed file on many threads. The bytes are split into frames of
// a fixed size that are compressed independently, so the file depends neither
// on the threads nor on how the bytes were divided among calls.
class Output::FrameWriter {
 public:
  // `file` must outlive the writer.
  FrameWriter(Compression compression, OutputFile& file)
      : compression_(compression), file_(file) {}

  // Only buffers `bytes`. One thread at a time.
  void Add(std::string_view bytes) {
    while (!bytes.empty()) {
      if (open_frame_ == nullptr) {
        open_frame_ = buffers_.Acquire();
        open_frame_->Clear();
        open_frame_->Reserve(kFrameBytes);
      }
      const std::string_view segment =
          bytes.substr(0, kFrameBytes - open_frame_->size());
      open_frame_->Append(segment);
      bytes.remove_prefix(segment.size());
      if (open_frame_->size() == kFrameBytes) CloseFrame();
    }
  }

  // Thread-safe, and may run concurrently with Add().
  absl::Status WriteFullFrames() { return frames_.Drain(); }

  // Writes the remaining bytes, or fails if an earlier frame did. No other call
  // may be running.
  absl::Status Finish() {
    // An empty output is still one frame.
    if (open_frame_ == nullptr && is_empty_)
      open_frame_ = std::make_shared<ByteBuffer>();
    if (open_frame_ != nullptr) CloseFrame();
    RETURN_IF_ERROR(WriteFullFrames());
    return file_.Write(pending_bytes_);
  }

 private:
  // Large enough that independent frames barely reduce the compression ratio.
  static constexpr size_t kFrameBytes = 1 << 20;

  void CloseFrame() {
    is_empty_ = false;
    frames_.Add([this, bytes = std::move(open_frame_)]()
                    -> absl::StatusOr<OrderedWriteQueue::Write> {
      const auto compressor = compressors_.Acquire();
      ASSIGN_OR_RETURN(const std::string_view frame,
                       compressor->Compress(compression_, bytes->view()));
      // `frame` points into `compressor`.
      return [this, compressor, frame] { return Write(frame); };
    });
  }

  // Withholds the last byte of `frame` until the next write, so that a killed
  // run never leaves a stream that ends at a frame boundary and looks complete.
  absl::Status Write(std::string_view frame) {
    pending_bytes_ += frame.substr(0, frame.size() - 1);
    RETURN_IF_ERROR(file_.Write(pending_bytes_));
    pending_bytes_ = frame.back();
    return absl::OkStatus();
  }

  const Compression compression_;
  OutputFile& file_;
  Pool<ByteBuffer> buffers_;
  Pool<FrameCompressor> compressors_;
  std::shared_ptr<ByteBuffer> open_frame_;
  bool is_empty_ = true;
  std::string pending_bytes_;
  OrderedWriteQueue frames_;
};

absl::StatusOr<Output> Output::Create(const std::string& path,
                                      Compression compression,
                                      const OutputFileOptions& options) {
  Output output;
  ASSIGN_OR_RETURN(output.file_, OutputFile::Create(path, options));
  if (compression != Compression::kNone)
    output.frames_ = std::make_shared<FrameWriter>(compression, *output.file_);
  return output;
}

Output Output::CreateInMemory(std::string& bytes) {
  Output output;
  output.memory_ = &bytes;
  return output;
}

absl::Status Output::Write(std::string_view bytes) {
  if (memory_ != nullptr) {
    memory_->append(bytes);
    return absl::OkStatus();
  }
  if (frames_ == nullptr) return file_->Write(bytes);
  frames_->Add(bytes);
  return absl::OkStatus();
}

absl::Status Output::Write(std::string_view bytes, const Checksum& checksum) {
  RETURN_IF_ERROR(Write(bytes));
  checksum_.Append(checksum);
  return absl::OkStatus();
}

absl::Status Output::WriteBehind() {
  return frames_ == nullptr ? absl::OkStatus() : frames_->WriteFullFrames();
}

absl::Status Output::Seal() {
  assert(memory_ == nullptr);
  if (const std::shared_ptr<FrameWriter> frames = std::move(frames_))
    RETURN_IF_ERROR(frames->Finish());
  return file_->Seal();
}

absl::Status Output::Commit() {
  RETURN_IF_ERROR(Seal());
  return file_->Commit();
}

absl::Status Output::ContinueAfter(const Checksum& prefix) {
  assert(memory_ == nullptr && frames_ == nullptr);
  assert(!file_->state_path().empty());
  checksum_ = prefix;
  return file_->file().Truncate(prefix.length);
}

}  // namespace solvemill
