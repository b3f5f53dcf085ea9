// Resumes an interrupted run, after verifying its input and partial output.
//
// OUT.partial.state holds a run's settings and resume points. It is append-only
// text with a checksum on each line, so an incomplete last line is ignored. It
// is not a stable format.

#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/core/record_stream.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/format.h"
#include "batch/io/file.h"
#include "batch/io/output_file.h"

namespace solvemill {

// The names and values that determine the output, apart from the input bytes.
// They must not contain a tab or a newline.
using Settings = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::string_view kTimeoutSetting = "--timeout";

Settings RemoveSetting(std::string_view name, Settings settings);

// A position just after a record. Chunks end at different positions in each
// run, but records do not.
struct ResumePoint {
  int64_t record_count = 0;
  InputMark input;
  Checksum output;
};

struct SavedState {
  ResumePoint last_point() const {
    return points.empty() ? ResumePoint() : points.back();
  }

  Settings settings;  // Empty if the file has only some of them.
  std::vector<ResumePoint> points;
};

// Writes the state file. It is never synced: a resume point is used only if the
// output still matches it.
class ResumeLog {
 public:
  // Rewrites `path` with the settings and resume points of `state`.
  static absl::StatusOr<ResumeLog> Create(const std::string& path,
                                          const SavedState& state);

  // Records that the results of `slice` are written. `output` is the checksum
  // of the whole output so far.
  absl::Status Advance(const Slice& slice, const Checksum& output);

  // Saves the latest resume point if the byte or time interval has elapsed.
  absl::Status SaveIfDue();
  absl::Status Save();

 private:
  using Clock = std::chrono::steady_clock;

  ResumeLog(File file, const ResumePoint& point)
      : file_(std::move(file)),
        record_count_(point.record_count),
        saved_bytes_(point.output.length) {}

  File file_;
  int64_t record_count_;
  Slice unsaved_slice_;  // The last one written, until it is saved.
  Checksum output_;
  uint64_t saved_bytes_;
  Clock::time_point last_save_time_ = Clock::now();
};

// Returns the state of `partial_file`, truncated to the last resume point that
// the file matches; with nothing to resume, only `settings`. Fails if the saved
// settings differ from `settings`, except in `ignored_settings`.
absl::StatusOr<SavedState> LoadVerifiedState(
    const OutputFile& partial_file, const Settings& settings,
    std::span<const std::string_view> ignored_settings);

// Reads past the records that the resume points cover, and returns the rest of
// the last chunk. Fails if `paths` do not hold the bytes that the earlier run
// read.
absl::StatusOr<Slice> SkipSolvedInstances(Source& source,
                                          std::span<const std::string> paths,
                                          const SavedState& state);

// Counts the results in the first `length` bytes of a partial file.
absl::Status CountPartialResults(const File& partial_file, uint64_t length,
                                 const Format& format, int thread_count,
                                 SummaryBuilder& summary_builder);

}  // namespace solvemill
