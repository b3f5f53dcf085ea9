// The C functions that solve, generate and grade, and those that read result
// files and write instance files incrementally.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "api/engine.h"
#include "api/solvemill.h"
#include "batch/core/bytes.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/engine/engine.h"
#include "batch/engine/summary.h"
#include "batch/formats/arrow/batch_source.h"
#include "batch/formats/arrow/column_builder.h"
#include "batch/formats/arrow/output_columns.h"
#include "batch/formats/input_files.h"
#include "batch/formats/json/format.h"
#include "batch/formats/output.h"
#include "batch/formats/registry.h"
#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/format.h"
#include "batch/formats/wire/primitives.h"
#include "batch/io/output.h"
#include "batch/io/output_file.h"
#include "batch/jobs/check/check.h"
#include "batch/jobs/generate/generate.h"
#include "batch/pipeline/pipeline.h"
#include "batch/pipeline/threads.h"

// At most one of `reader` and `writer` is set. An error or a commit resets it.
struct solvemill_file {  // NOLINT(readability-identifier-naming)
  struct Reader {
    std::unique_ptr<solvemill::InputFiles> source;
    solvemill::BatchReader batches{*source};
  };
  struct Writer {
    solvemill::Output output;
    std::unique_ptr<solvemill::Sink> sink;
    int64_t instance_count = 0;
  };

  std::unique_ptr<Reader> reader;
  std::unique_ptr<Writer> writer;
};

namespace solvemill::api {
namespace {

absl::Status OpenResultFile(const char* path, solvemill_file& file) {
  ASSIGN_OR_RETURN(auto source, InputFiles::Open({.paths = {path},
                                                  .kind = RecordKind::kResults,
                                                  .format = &wire::kBinpb}));
  file.reader = std::make_unique<solvemill_file::Reader>(std::move(source));
  return absl::OkStatus();
}

absl::Status CreateInstanceFile(const char* path, solvemill_file& file) {
  const Format* const extension_format = NameHints::FromPath(path).format;
  if (extension_format != nullptr && extension_format != &wire::kBinpb)
    return MakeUsageError(absl::StrCat(
        path, ": the file is binpb, but its extension names another format"));
  ASSIGN_OR_RETURN(const OutputPlan plan,
                   PlanOutput({path, &wire::kBinpb}, {}));
  ASSIGN_OR_RETURN(Output output, CreateOutput(plan));
  file.writer = std::make_unique<solvemill_file::Writer>(std::move(output));
  ASSIGN_OR_RETURN(
      file.writer->sink,
      wire::kBinpb.create_sink(file.writer->output, {RecordKind::kInstances}));
  return absl::OkStatus();
}

absl::Status WriteInstances(solvemill_file::Writer& writer,
                            const char* format_name, const void* instances,
                            size_t size) {
  ReadOptions options{.kind = RecordKind::kInstances};
  if (const absl::Status status =
          MakeFormatOption(options.format).set(format_name);
      !status.ok())
    return MakeUsageError(absl::StrCat("format: ", status.message()));
  ASSIGN_OR_RETURN(const auto source,
                   InputFiles::Open(MakeMemoryReadOptions(options, "instances",
                                                          instances, size)));
  for (BatchReader batches(*source);;) {
    ASSIGN_OR_RETURN(const Batch* batch, batches.Next());
    if (batch == nullptr) return absl::OkStatus();
    for (size_t row = 0; row < batch->size(); ++row, ++writer.instance_count) {
      if (!batch->errors[row].empty())
        return MakeInputError(absl::StrCat("instance ", writer.instance_count,
                                           ": ", batch->errors[row]));
    }
    const std::unique_ptr<Sink::Buffer> buffer = writer.sink->NewBuffer();
    RETURN_IF_ERROR(buffer->Add(Rows(*batch)));
    RETURN_IF_ERROR(buffer->Flush());
    RETURN_IF_ERROR(writer.sink->WriteBehind());
  }
}

solvemill_code OpenFile(std::string_view function, const char* path,
                        solvemill_file** result,
                        absl::Status (*open)(const char*, solvemill_file&)) {
  return RunCall([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckNotNull(
        function, {{"path", path}, {"file", static_cast<void*>(result)}}));
    *result = nullptr;
    auto file = std::make_unique<solvemill_file>();
    RETURN_IF_ERROR(open(path, *file));
    *result = file.release();
    return absl::OkStatus();
  });
}

// Checks the `arguments` of `function`, and calls `work` with `file->*member`,
// which it may reset. An error resets it too.
template <typename State>
solvemill_code UseFileState(std::string_view function, solvemill_file* file,
                            std::unique_ptr<State> solvemill_file::* member,
                            std::initializer_list<Argument> arguments,
                            const auto& work) {
  return RunCall([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckNotNull(function, {{"file", file}}));
    std::unique_ptr<State> state = std::move(file->*member);
    if (state == nullptr)
      return MakeUsageError(
          absl::StrCat(function, ": `file` is not open for this operation"));
    RETURN_IF_ERROR(CheckNotNull(function, arguments));
    RETURN_IF_ERROR(work(state));
    file->*member = std::move(state);
    return absl::OkStatus();
  });
}

// Checks the `arguments` of `function`, and runs `job` on the engine's threads.
// Each job has its own stop source, since a failed pipeline requests a stop,
// which must not affect the engine's other calls.
solvemill_code RunJob(
    std::string_view function, const solvemill_engine* engine,
    std::initializer_list<Argument> arguments,
    absl::FunctionRef<absl::Status(const std::stop_source&)> job) {
  return RunCall([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckNotNull(function, {{"engine", engine}}));
    RETURN_IF_ERROR(CheckNotNull(function, arguments));
    std::stop_source stop;
    const std::stop_callback forward_stop(engine->cancel_source.get_token(),
                                          [&] { stop.request_stop(); });
    if (stop.stop_requested()) return absl::CancelledError();
    return RunWithThreads(engine->settings.thread_count,
                          [&] { return job(stop); });
  });
}

ReadOptions GetInstanceOptions(const solvemill_engine& engine) {
  return engine.settings.input.CopyForInstances(
      engine.settings.engine.solve.bindings);
}

KeepRequest GetKeepRequest(const solvemill_engine& engine) {
  return MakeKeepRequest(engine.settings.keep.value_or(""),
                         engine.settings.engine.solve.extras);
}

absl::Status SolveAll(const solvemill_engine& handle, Source& source,
                      Sink& sink, SummaryBuilder* summary_builder,
                      const std::stop_source& stop) {
  const Engine engine(handle.settings.engine.solve, handle.tables);
  RETURN_IF_ERROR(RunPipeline({.thread_count = handle.settings.thread_count},
                              {.source = source,
                               .engine = &engine,
                               .summary_builder = summary_builder,
                               .sink = &sink,
                               .stop = stop}));
  return engine.CheckTables();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

solvemill_code solvemill_open_results(const char* path, solvemill_file** file) {
  return OpenFile(__func__, path, file, OpenResultFile);
}

solvemill_code solvemill_read(solvemill_file* file, solvemill_bytes* results) {
  const auto read = [&](auto& reader) -> absl::Status {
    ASSIGN_OR_RETURN(const Batch* batch, reader->batches.Next());
    ByteBuffer bytes;
    if (batch != nullptr)
      wire::EncodeResults(Rows(*batch), wire::kResultTag, bytes);
    *results = ToOwnedBytes(std::string(bytes.view()));
    return absl::OkStatus();
  };
  return UseFileState(__func__, file, &solvemill_file::reader,
                      {{"results", results}}, read);
}

solvemill_code solvemill_create_instances(const char* path,
                                          solvemill_file** file) {
  return OpenFile(__func__, path, file, CreateInstanceFile);
}

solvemill_code solvemill_write(solvemill_file* file, const char* format,
                               const void* instances, size_t size) {
  return UseFileState(__func__, file, &solvemill_file::writer,
                      {{"format", format}, {"instances", instances, size}},
                      [&](auto& writer) {
                        return WriteInstances(*writer, format, instances, size);
                      });
}

solvemill_code solvemill_commit(solvemill_file* file) {
  return UseFileState(__func__, file, &solvemill_file::writer, {},
                      [](auto& writer) {
                        return std::exchange(writer, nullptr)->output.Commit();
                      });
}

void solvemill_close_file(solvemill_file* file) { delete file; }

solvemill_code solvemill_solve(const solvemill_engine* engine,
                               const void* instances, size_t size,
                               solvemill_bytes* results) {
  const auto job = [&](const std::stop_source& stop) -> absl::Status {
    ReadOptions options = MakeMemoryReadOptions(GetInstanceOptions(*engine),
                                                "instances", instances, size);
    options.is_partial = options.uses_python_syntax;
    const Format& format = *options.format;
    ASSIGN_OR_RETURN(const auto source, InputFiles::Open(std::move(options)));
    ASSIGN_OR_RETURN(KeptColumns kept,
                     source->Bind(GetKeepRequest(*engine), format));
    std::string bytes;
    Output output = Output::CreateInMemory(bytes);
    ASSIGN_OR_RETURN(
        const auto sink,
        format.create_sink(output, {RecordKind::kResults, std::move(kept),
                                    engine->settings.engine.solve.extras}));
    SummaryBuilder summary_builder;
    RETURN_IF_ERROR(SolveAll(*engine, *source, *sink, &summary_builder, stop));
    RETURN_IF_ERROR(
        WriteResultTrailer(format, summary_builder.Summarize(), output));
    *results = ToOwnedBytes(std::move(bytes));
    return absl::OkStatus();
  };
  return RunJob(__func__, engine,
                {{"instances", instances, size}, {"results", results}}, job);
}

solvemill_code solvemill_solve_arrow(const solvemill_engine* engine,
                                     const ArrowSchema* schema,
                                     const ArrowArray* instances,
                                     int64_t first_index,
                                     ArrowSchema* result_schema,
                                     ArrowArray* results) {
  const auto job = [&](const std::stop_source& stop) -> absl::Status {
    if (schema->release == nullptr || instances->release == nullptr ||
        std::string_view(schema->format) != "+s" ||
        schema->n_children != instances->n_children)
      return MakeUsageError("the instances are not a record batch");
    const arrow::RecordBatch batch{schema, instances};
    const auto options =
        std::make_shared<ReadOptions>(GetInstanceOptions(*engine));
    if (!options->uses_python_syntax)
      options->diagnostics = std::make_shared<Diagnostics>();
    ASSIGN_OR_RETURN(InputPlan input,
                     BindInput(arrow::ReadSchema(batch), "", options));
    KeepRequest request = GetKeepRequest(*engine);
    request.form = KeptForm::kTyped;
    ASSIGN_OR_RETURN(const KeptColumns kept, BindOutput(request, {&input, 1}));
    RETURN_IF_ERROR(input.Keep(std::make_shared<KeptColumns>(kept)));
    ASSIGN_OR_RETURN(
        TablePlan plan,
        TablePlan::Create(std::make_shared<InputPlan>(std::move(input))));

    std::optional row_group = arrow::RowGroup::FromBatch(batch);
    const std::unique_ptr<Source> source = arrow::OpenRowGroups(
        [&] { return std::exchange(row_group, std::nullopt); }, std::move(plan),
        {.first_index = first_index});
    arrow::ResultSink sink(
        {RecordKind::kResults, kept, engine->settings.engine.solve.extras});
    RETURN_IF_ERROR(SolveAll(*engine, *source, sink, nullptr, stop));
    if (!options->uses_python_syntax)
      RETURN_IF_ERROR(options->diagnostics->Verify());
    arrow::Owned<ArrowSchema> type(arrow::ExportType(sink.type()));
    ASSIGN_OR_RETURN(*results, sink.MakeRecordBatch());
    *result_schema = std::exchange(static_cast<ArrowSchema&>(type), {});
    return absl::OkStatus();
  };
  return RunJob(__func__, engine,
                {{"schema", schema},
                 {"instances", instances},
                 {"result_schema", result_schema},
                 {"results", results}},
                job);
}

solvemill_code solvemill_generate(const solvemill_engine* engine,
                                  const char* const* options,
                                  const void* excluded, size_t excluded_size,
                                  solvemill_bytes* instances) {
  const auto job = [&](const std::stop_source& stop) -> absl::Status {
    GenerateOptions settings = {
        .sample = {.bindings = engine->settings.engine.solve.bindings}};
    RETURN_IF_ERROR(SetOptions(DeclareAllOptions(settings), options,
                               engine->settings.input));
    ReadOptions input = MakeMemoryReadOptions(
        engine->settings.input.CopyForInstances(settings.sample.bindings),
        "excluded", excluded, excluded_size);
    input.is_exclusion = true;
    if (settings.sample.board) input.board = settings.sample.board;
    ASSIGN_OR_RETURN(const auto source, InputFiles::Open(input));
    FingerprintSet fingerprints;
    RETURN_IF_ERROR(
        AddFingerprints(*source, settings.sample.bindings, fingerprints));
    std::string bytes;
    Output output = Output::CreateInMemory(bytes);
    RETURN_IF_ERROR(
        GenerateToOutput([&] { return &output; }, *input.format, settings,
                         fingerprints, engine->tables,
                         {.thread_count = engine->settings.thread_count}, stop)
            .status());
    *instances = ToOwnedBytes(std::move(bytes));
    return absl::OkStatus();
  };
  return RunJob(
      __func__, engine,
      {{"excluded", excluded, excluded_size}, {"instances", instances}}, job);
}

solvemill_code solvemill_check(const solvemill_engine* engine,
                               const char* const* options,
                               const void* instances, size_t instances_size,
                               const void* answers, size_t answers_size,
                               solvemill_bytes* verdicts,
                               solvemill_bytes* scores) {
  const auto job = [&](const std::stop_source& stop) -> absl::Status {
    CheckSettings settings = {.engine = {engine->settings.engine.solve},
                              .grading = {.scores_every_answer = true}};
    RETURN_IF_ERROR(
        SetOptions(DeclareOptions(settings), options, engine->settings.input));
    const ReadOptions instance_options = MakeMemoryReadOptions(
        engine->settings.input.CopyForInstances(settings.engine.solve.bindings),
        "instances", instances, instances_size);
    const ReadOptions answer_options = MakeMemoryReadOptions(
        MakeAnswerOptions(
            {.format = instance_options.format,
             .mappings = settings.answer_mappings,
             .uses_python_syntax = instance_options.uses_python_syntax},
            settings.grading),
        "answers", answers, answers_size);
    const SourceFactory open_instances = [&] {
      return InputFiles::Open(instance_options);
    };
    const SourceFactory open_answers = [&] {
      return InputFiles::Open(answer_options);
    };
    ASSIGN_OR_RETURN(const auto instance_source,
                     InputFiles::Open(instance_options));
    ASSIGN_OR_RETURN(const auto answer_source,
                     InputFiles::Open(answer_options));
    std::string lines;
    Output output = Output::CreateInMemory(lines);
    const auto warn = [&](std::string_view text) {
      engine->log->Log(/*is_warning=*/true, text);
    };
    const GradingStreams streams = {.instances = *instance_source,
                                    .answers = *answer_source,
                                    .rescanner = {open_instances, open_answers},
                                    .format = json::kJsonl,
                                    .verdicts = output,
                                    .warn = warn,
                                    .stop = stop};
    ASSIGN_OR_RETURN(const CheckReport report,
                     GradeAll(streams, settings.grading,
                              Engine(settings.engine.solve, engine->tables),
                              {.thread_count = engine->settings.thread_count}));
    std::string summary = EncodeScores(report, settings.grading,
                                       settings.engine.solve.extras.bounds);
    if (settings.summary_path) {
      RETURN_IF_ERROR(CheckOutputPath(*settings.summary_path, {}));
      ASSIGN_OR_RETURN(const auto file,
                       OutputFile::Create(*settings.summary_path));
      RETURN_IF_ERROR(file->Write(summary));
      RETURN_IF_ERROR(file->Commit());
    }
    *verdicts = ToOwnedBytes(std::move(lines));
    *scores = ToOwnedBytes(std::move(summary));
    return absl::OkStatus();
  };
  return RunJob(__func__, engine,
                {{"instances", instances, instances_size},
                 {"answers", answers, answers_size},
                 {"verdicts", verdicts},
                 {"scores", scores}},
                job);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace solvemill::api
