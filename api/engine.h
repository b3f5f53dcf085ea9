// What the functions of the C interface share: the engine handle, the options,
// and the conversion of errors to codes.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "api/solvemill.h"
#include "batch/core/option.h"
#include "batch/core/record_stream.h"
#include "batch/core/schema.h"
#include "batch/engine/engine.h"
#include "batch/formats/base/format.h"
#include "batch/formats/rows/read_options.h"
#include "batch/jobs/check/check.h"
#include "batch/jobs/generate/options.h"
#include "batch/tables/table_store.h"

namespace solvemill::api {

struct EngineSettings {
  EngineOptions engine;
  ReadOptions input;  // Without a format, bytes are binpb.
  std::optional<std::string> keep;
  int thread_count = 0;
  std::optional<int32_t> given_up_distance;  // The option "given-up".
};

// The options that are also Python keywords.
Options DeclareOptions(EngineSettings& settings);

Option MakeGivenUpOption(std::optional<int32_t>& given_up_distance);
Option MakeFormatOption(const Format*& format);

Options DeclareAllOptions(GenerateOptions& options);

struct CheckSettings {
  EngineOptions engine;
  GradingOptions grading;
  std::vector<ColumnMapping> answer_mappings;
  std::optional<std::string> summary_path;
};

Options DeclareOptions(CheckSettings& settings);

// Sets each "name" or "name=value" of `option_strings`, which is null or
// null-terminated. An error is a usage error that starts with the name, as a
// Python keyword if `input.uses_python_syntax`, which an earlier option may
// set.
absl::Status SetOptions(const Options& options,
                        const char* const* option_strings,
                        const ReadOptions& input);

struct Logger {
  void Log(bool is_warning, std::string_view text) const;

  void (*callback)(void* context, int is_warning, const char* text) = nullptr;
  void* context = nullptr;
};

// Runs `work`, catches all exceptions and sets solvemill_message(). `work` must
// not lock a mutex that outlives the call.
solvemill_code RunLockFreeCall(absl::FunctionRef<absl::Status()> work);

// Like RunLockFreeCall(), but `work` may take locks. A child process forked
// during such a call inherits locks without their threads, so in that child
// every RunCall() fails.
solvemill_code RunCall(absl::FunctionRef<absl::Status()> work);

// For SOLVEMILL_NO_ANSWER.
absl::Status MakeNoAnswerError(std::string_view message);

// A pointer parameter of a C function. It may be null if `size` is 0.
struct Argument {
  std::string_view name;
  const void* pointer;
  size_t size = 1;
};

// Returns a usage error that names `function` and the first null argument.
absl::Status CheckNotNull(std::string_view function,
                          std::initializer_list<Argument> arguments);

solvemill_bytes ToOwnedBytes(std::string bytes);

// Returns `options` for reading the `size` bytes at `data` as the input `name`.
ReadOptions MakeMemoryReadOptions(ReadOptions options, std::string name,
                                  const void* data, size_t size);

}  // namespace solvemill::api

struct solvemill_engine {  // NOLINT(readability-identifier-naming)
  solvemill::api::EngineSettings settings;
  std::shared_ptr<solvemill::api::Logger> log;
  std::shared_ptr<solvemill::TableStore> tables;
  std::stop_source cancel_source;

  // Warnings about columns, one per line, until Python fetches them.
  std::mutex mutex;
  std::string pending_warnings;
};
