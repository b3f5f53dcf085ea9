#include "api/engine.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/version.h"
#include "batch/formats/json/format.h"
#include "batch/formats/output.h"
#include "batch/formats/wire/format.h"
#include "batch/pipeline/threads.h"

namespace solvemill::api {
namespace {

std::atomic<int> active_call_count = 0;
std::atomic<bool> forked_during_call = false;

std::string& GetThreadMessage() {
  thread_local std::string message;
  return message;
}

solvemill_code ToErrorCode(const absl::Status& status) {
  if (IsUsageError(status)) return SOLVEMILL_USAGE;
  if (IsInputError(status)) return SOLVEMILL_BAD_INPUT;
  if (absl::IsCancelled(status)) return SOLVEMILL_CANCELLED;
  return status.GetPayload("no answer") ? SOLVEMILL_NO_ANSWER
                                        : SOLVEMILL_FAILED;
}

Options DeclareAllOptions(EngineSettings& settings) {
  return JoinOptions(
      {DeclareOptions(settings),
       {MakeFormatOption(settings.input.format), MakeKeepOption(settings.keep),
        MakeFlagOption("python", "Not public",
                       settings.input.uses_python_syntax),
        MakeGivenUpOption(settings.given_up_distance)}});
}

}  // namespace

Options DeclareOptions(EngineSettings& settings) {
  return JoinOptions({DeclareResultOptions(settings.engine),
                      DeclareOptions(settings.engine),
                      DeclareInstanceOptions(settings.input),
                      {MakeThreadsOption(settings.thread_count)}});
}

Option MakeGivenUpOption(std::optional<int32_t>& given_up_distance) {
  return MakeIntegerOption(
      {"given-up", "N",
       "The distance of a board that is given up, instead of an error"},
      INT32_MIN, INT32_MAX, given_up_distance);
}

Option MakeFormatOption(const Format*& format) {
  return MakeChoiceOption<const Format*>(
      {"format", "F", "The format of input and output bytes"},
      {{"binpb", &wire::kBinpb}, {"jsonl", &json::kJsonl}}, format);
}

Options DeclareAllOptions(GenerateOptions& options) {
  return JoinOptions({{MakeProblemOption(options)}, DeclareOptions(options)});
}

Options DeclareOptions(CheckSettings& settings) {
  Options options = DeclareOptions(settings.engine, settings.grading);
  // A check uses the tables of its solvemill_engine.
  const Options table_options = DeclareOptions(settings.engine.tables);
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::any_of(table_options, [&](const Option& other) {
      return other.label.name == option.label.name;
    });
  });
  options.push_back(
      MakeColumnOption(RecordKind::kAnswers, settings.answer_mappings));
  options.push_back(MakePathOption(
      {"summary", "FILE.json", "Also write the scores there, as JSON"},
      settings.summary_path));
  return options;
}

absl::Status SetOptions(const Options& options,
                        const char* const* option_strings,
                        const ReadOptions& input) {
  const auto make_error = [&](std::string name, std::string_view reason) {
    if (input.uses_python_syntax) std::ranges::replace(name, '-', '_');
    return MakeUsageError(absl::StrCat(name, ": ", reason));
  };
  for (; option_strings != nullptr && *option_strings != nullptr;
       ++option_strings) {
    const std::string_view text = *option_strings;
    const std::string name(text.substr(0, text.find('=')));
    const auto option = std::ranges::find_if(
        options, [&](const Option& other) { return other.label.name == name; });
    if (option == options.end())
      return make_error(name, "there is no such option");
    const bool has_value = name.size() < text.size();
    if (!has_value && option->type != Option::Type::kFlag)
      return make_error(name, "it needs a value");
    const absl::Status status =
        option->set(has_value ? text.substr(name.size() + 1) : "on");
    if (!status.ok()) return make_error(name, status.message());
  }
  for (const Option& option : options) {
    if (!option.finish) continue;
    if (const absl::Status status = option.finish(); !status.ok())
      return make_error(option.label.name, status.message());
  }
  return absl::OkStatus();
}

void Logger::Log(bool is_warning, std::string_view text) const {
  if (callback != nullptr)
    callback(context, is_warning, std::string(text).c_str());
}

solvemill_code RunLockFreeCall(absl::FunctionRef<absl::Status()> work) {
  try {
    const absl::Status status = CatchExceptions(work);
    if (status.ok()) return SOLVEMILL_OK;
    GetThreadMessage() =
        absl::IsCancelled(status) ? "cancelled" : status.message();
    return ToErrorCode(status);
  } catch (const std::bad_alloc&) {
    GetThreadMessage() = "out of memory";  // Fits the small-string buffer.
    return SOLVEMILL_FAILED;
  }
}

solvemill_code RunCall(absl::FunctionRef<absl::Status()> work) {
  [[maybe_unused]] static const int atfork_result =
      pthread_atfork(nullptr, nullptr, [] {
        if (active_call_count > 0) forked_during_call = true;
      });
  return RunLockFreeCall([&] {
    if (forked_during_call) {
      return absl::FailedPreconditionError(
          "this process was forked while another thread was in a call of "
          "solvemill, so it cannot use it; fork between calls, or start a new "
          "process");
    }
    ++active_call_count;
    const absl::Cleanup end_call = [] { --active_call_count; };
    return work();
  });
}

absl::Status MakeNoAnswerError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload("no answer", {});
  return status;
}

absl::Status CheckNotNull(std::string_view function,
                          std::initializer_list<Argument> arguments) {
  for (const auto& [name, pointer, size] : arguments) {
    if (pointer == nullptr && size > 0)
      return MakeUsageError(absl::StrCat(function, ": `", name, "` is NULL"));
  }
  return absl::OkStatus();
}

solvemill_bytes ToOwnedBytes(std::string bytes) {
  auto* const owner = new std::string(std::move(bytes));
  return {owner->data(), owner->size(), owner};
}

ReadOptions MakeMemoryReadOptions(ReadOptions options, std::string name,
                                  const void* data, size_t size) {
  options.paths = {std::move(name)};
  options.memory = {static_cast<const char*>(data), size};
  if (options.format == nullptr) options.format = &wire::kBinpb;
  return options;
}

#pragma GCC visibility push(default)
extern "C" {

const char* solvemill_message() { return GetThreadMessage().c_str(); }

const char* solvemill_version() {
  static_assert(*kVersion.end() == '\0');
  return kVersion.data();
}

void solvemill_free(solvemill_bytes* bytes) {
  if (bytes != nullptr)
    delete static_cast<std::string*>(std::exchange(*bytes, {}).owner);
}

solvemill_code solvemill_open(const char* const* options,
                              const solvemill_engine* tables_of,
                              solvemill_engine** engine) {
  return RunCall([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckNotNull("solvemill_open",
                                 {{"engine", static_cast<void*>(engine)}}));
    *engine = nullptr;
    auto handle = std::make_unique<solvemill_engine>();
    EngineSettings& settings = handle->settings;
    RETURN_IF_ERROR(
        SetOptions(DeclareAllOptions(settings), options, settings.input));
    handle->log =
        tables_of != nullptr ? tables_of->log : std::make_shared<Logger>();
    settings.engine.tables.notice = [log = handle->log](std::string_view text) {
      log->Log(/*is_warning=*/false, text);
    };
    settings.engine.solve.warn = [log = handle->log](std::string_view text) {
      log->Log(/*is_warning=*/true, text);
    };
    handle->tables = tables_of != nullptr
                         ? tables_of->tables
                         : std::make_shared<TableStore>(settings.engine.tables);
    // Python uses an engine for one input, which may span several calls.
    if (settings.input.uses_python_syntax)
      settings.input.diagnostics = std::make_shared<Diagnostics>(
          [handle = handle.get()](std::string_view text) {
            const std::scoped_lock lock(handle->mutex);
            absl::StrAppend(&handle->pending_warnings, text, "\n");
          });
    *engine = handle.release();
    return absl::OkStatus();
  });
}

void solvemill_set_log(solvemill_engine* engine,
                       void (*log)(void* context, int is_warning,
                                   const char* text),
                       void* context) {
  *engine->log = {log, context};
}

void solvemill_cancel(solvemill_engine* engine) {
  engine->cancel_source.request_stop();
}

void solvemill_close(solvemill_engine* engine) {
  // In a child forked during a call, the tables may be partly built.
  if (!forked_during_call) delete engine;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace solvemill::api
