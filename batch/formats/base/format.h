// The interface of a file format: its names, its capabilities, and the
// functions that detect it and create its Source and Sink.

#pragma once

#include <any>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/checksum.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/schema.h"
#include "batch/engine/summary.h"
#include "batch/formats/rows/input_plan.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/io/byte_source.h"
#include "batch/problems/binding/context.h"

namespace solvemill {

inline constexpr std::string_view kResultFileAsInputError =
    "this is a result file, where instances are expected";

struct Input;
class Output;

// The maximum size of one record or line. A result's is larger, since it
// repeats the instance's id, and JSON may escape each byte of that as six.
constexpr size_t GetMaxRecordBytes(RecordKind kind) {
  return kind == RecordKind::kInstances ? 16 << 20 : 128 << 20;
}

// "over the limit of 16 MiB for a record or line", for messages.
std::string FormatLimitExceeded(size_t max_record_bytes);

struct SinkOptions {
  struct Column {
    std::string_view name;
    ValueType type;
  };

  RecordKind kind;
  KeptColumns kept;
  ExtraColumns extras;             // For results.
  ProblemId problem = kNoProblem;  // Of all instances, if that is known.

  // If not empty, these replace a result's own columns, and their values
  // are in Batch::columns. Only a format that has a KeptForm can write them.
  std::vector<Column> columns;
};

struct Format {
  // Where `--range` may split a file.
  enum class Ranges { kUnsupported, kBetweenRecords, kBetweenLines };

  // Returns the format of `input`, or null if it is unknown. Reads as little as
  // possible, since a pipe may be slow, and consumes nothing.
  using Detector = absl::StatusOr<const Format*> (*)(Input& input);

  std::string_view name;
  std::span<const std::string_view> extensions;
  std::span<const std::string_view> result_extensions;  // These imply results.

  bool is_text = true;
  Ranges ranges = Ranges::kUnsupported;

  // The format holds only numbers: no ids, indexes, errors or solutions. It is
  // the default output format for an input in it.
  bool is_numbers_only = false;

  KeptForm kept_form = KeptForm::kNone;

  // For an input whose format was not given. May be null.
  Detector detect = nullptr;

  // For an input that is declared to be in this format. Fails if it clearly is
  // not. Returns this format, a related one, or null to request detection. May
  // be null.
  Detector confirm = nullptr;

  // Whether `head` starts with this binary format's signature. May be null.
  bool (*matches_signature)(std::string_view head) = nullptr;

  // Whether `input` clearly holds results. If null, HasResultColumns() decides.
  absl::StatusOr<bool> (*has_results)(Input& input) = nullptr;

  // Null if the format has no named columns.
  absl::StatusOr<InputSchema> (*read_schema)(
      Input& input, const KeepRequest& request) = nullptr;

  absl::StatusOr<std::unique_ptr<Source>> (*open_source)(Input input,
                                                         RecordKind kind);

  // Null if the format is for input only. `output` must outlive the sink.
  absl::StatusOr<std::unique_ptr<Sink>> (*create_sink)(
      Output& output, const SinkOptions& options) = nullptr;

  // Returns the trailer for results whose bytes have `checksum`. It lets a
  // reader detect a truncated or corrupted file. May be null.
  std::string (*make_trailer)(const Summary& summary,
                              Checksum checksum) = nullptr;

  // Reads results that have no trailer yet, so that a run can be resumed. May
  // be null.
  std::unique_ptr<Source> (*open_unfinished_results)(Input input) = nullptr;
};

// One input file, opened and decompressed.
struct Input {
  // Returns an input error "FILE: `reason`".
  absl::Status Error(std::string_view reason) const;

  // Returns a function that warns that this input has no instances; it may
  // outlive the input. Null unless `kind` is kInstances and `options->warn` is
  // set.
  std::function<void()> MakeEmptyInputWarning(RecordKind kind) const;

  // Consumes bytes that come before the first record.
  void Skip(size_t bytes);

  // Extends the window until `predicate` is true of it, the input ends, or it
  // exceeds GetMaxRecordBytes().
  absl::Status ReadUntil(
      absl::FunctionRef<bool(std::string_view head)> predicate);

  InputWindow window;  // Decompressed; if text, in UTF-8.
  Position start;
  std::shared_ptr<const ReadOptions> options = std::make_shared<ReadOptions>();
  std::shared_ptr<const InputPlan> plan;  // Set before the source is opened.
  std::string path;
  std::any cached_reader;  // A format's state for bytes that it has consumed.
  size_t index = 0;        // Among the run's inputs.
  // Reopens the input; the whole file if `ignores_range`. Null for a pipe.
  std::function<absl::StatusOr<Input>(bool ignores_range)> reopen;
  const Format* format = nullptr;
  const Format* extension_format = nullptr;  // Null if --from is given.
  bool is_format_detected = false;           // The format is from the content.
  bool is_raw_file = false;  // The window's bytes are a regular file's own.
  bool has_result_extension = false;  // Its extension implies results.
};

}  // namespace solvemill
