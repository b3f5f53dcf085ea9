// A run's inputs, in any mix of formats, as one Source.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/option.h"
#include "batch/core/record_stream.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/formats/rows/read_options.h"

namespace solvemill {

struct InputFile {
  std::string path;
  std::string relative_path;  // To its input directory, or the base name.
};

// Whether a directory listing skips `name`: it starts with a dot, starts with _
// and is not key=value, or ends in ~.
bool IsHidden(std::string_view name);

bool IsDirectory(const std::string& path);

// Returns `paths` with each directory replaced by the files under it, sorted by
// name. Skips hidden names and partial outputs. Fails for a directory with no
// files, or one that holds a table with a transaction log.
absl::StatusOr<std::vector<InputFile>> ListInputFiles(
    std::span<const std::string> paths);

// Like ListInputFiles(), but in place. A directory in `options.paths` also sets
// `options.shares_flags`.
absl::Status ExpandDirectories(std::vector<std::string>& paths);
absl::Status ExpandDirectories(ReadOptions& options);

Option MakeFromOption(ReadOptions& options);
Option MakeCsvEscapeOption(std::optional<bool>& has_backslashes);

// Declares --from, --csv-escape and DeclareInstanceOptions().
Options DeclareOptions(ReadOptions& options);

// Declares --range and --first-index.
Options DeclareRangeOptions(ReadOptions& options);

class InputFiles final : public Source {
 public:
  // Opens the first input, and checks that the others are readable. Directories
  // are expanded. `stop` cancels a wait for a pipe.
  static absl::StatusOr<std::unique_ptr<InputFiles>> Open(
      ReadOptions read_options, std::stop_token stop = {});

  const ReadOptions& options() const { return *options_; }
  RecordKind kind() const { return *options_->kind; }
  const Format& first_format() const { return *first_format_; }

  // The next three may be called once, before the first Next(). Otherwise each
  // input is bound when it is reached.
  Input& first_input() { return *input_; }

  // Returns the plans of the first input and of all later regular files, with
  // the columns that `request` needs.
  absl::StatusOr<std::span<const InputPlan>> BindInputs(
      const KeepRequest& request);

  // After BindInputs(): makes all inputs read the columns of `kept`.
  absl::Status Keep(KeptColumns kept);

  // Calls BindInputs(), BindOutput() and Keep() for an output in `format`.
  absl::StatusOr<KeptColumns> Bind(KeepRequest request, const Format& format);

  absl::StatusOr<std::shared_ptr<Chunk>> Next() override;
  bool CanReadAhead() const override;
  void ReadAhead() override;
  absl::Status Verify() const override;
  std::optional<uint64_t> total_progress_bytes() const override {
    return total_bytes_;
  }

 private:
  InputFiles(std::shared_ptr<const ReadOptions> options, std::stop_token stop,
             Input first);

  absl::Status OpenNextSource();
  std::shared_ptr<Source> GetCurrentSource() const;

  const std::shared_ptr<const ReadOptions> options_;
  const std::stop_token stop_;
  const std::optional<uint64_t> total_bytes_;
  const Format* const first_format_;
  std::optional<Input> input_;    // The first, until its source is opened.
  std::vector<InputPlan> plans_;  // From BindInputs() until Keep().
  std::shared_ptr<const KeptColumns> kept_ = std::make_shared<KeptColumns>();
  size_t next_input_index_ = 0;

  mutable std::mutex mutex_;  // Guards `current_` for threads that read ahead.
  std::shared_ptr<Source> current_;
};

// Reads the schema of an open input, and binds it.
absl::StatusOr<InputPlan> BindInput(Input& input,
                                    const KeepRequest& request = {});

}  // namespace solvemill
