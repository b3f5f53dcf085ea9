#include "batch/jobs/show/show.h"

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/text.h"
#include "batch/formats/input_files.h"
#include "batch/io/output_file.h"
#include "batch/jobs/show/render.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/binding/picture.h"
#include "batch/problems/binding/problem.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

absl::Status CheckFlags(const ShowJob& job) {
  if (job.trace && (job.svg_path || job.attempt || job.animate))
    return MakeUsageError(
        "--trace cannot be combined with -o, --solution or --animate");
  if (job.id && job.index)
    return MakeUsageError("give --index or --id, not both");
  if (job.animate && !job.svg_path)
    return MakeUsageError(
        "--animate makes an SVG; give -o PICTURE.svg, or -o - for standard "
        "output");
  if (!job.svg_path) return absl::OkStatus();
  const std::string& path = *job.svg_path;
  const std::string extension = std::filesystem::path(path).extension();
  if (!extension.empty() && !absl::EqualsIgnoreCase(extension, ".svg"))
    return MakeUsageError(absl::StrCat(
        path, ": a picture is SVG; name it .svg, or leave out -o for text"));
  return CheckOutputPath(path, job.input.paths);
}

DrawOptions MakeDrawOptions(const ShowJob& job) {
  return {.attempt = job.attempt,
          .steps = job.steps,
          .animate = job.animate,
          .bindings = job.engine.solve.bindings};
}

// Reads the instance at `index` into `batch`, and returns its chunk.
absl::StatusOr<std::shared_ptr<const Chunk>> ReadByIndex(Source& source,
                                                         int64_t index,
                                                         Batch& batch) {
  for (int64_t count = 0;;) {
    ASSIGN_OR_RETURN(std::shared_ptr<const Chunk> chunk,
                     source.NextNumberedChunk());
    if (chunk == nullptr) {
      return MakeUsageError(absl::StrCat(
          "--index ", index, " is past the end: the input has ", count,
          count == 1 ? " instance" : " instances", ", numbered from 0"));
    }
    count += chunk->size;
    if (index >= count) continue;
    RETURN_IF_ERROR(chunk->Read(index - chunk->first_index, 1, batch));
    return chunk;
  }
}

// Reads the first instance with `id` into `batch`, and returns its chunk.
absl::StatusOr<std::shared_ptr<const Chunk>> ReadById(Source& source,
                                                      std::string_view id,
                                                      Batch& batch) {
  BatchReader reader(source);
  while (true) {
    ASSIGN_OR_RETURN(const Batch* input_batch, reader.Next());
    if (input_batch == nullptr)
      return MakeUsageError(
          absl::StrCat("--id: no instance has the id ", QuoteText(id)));
    for (size_t row = 0; row < input_batch->size(); ++row) {
      if (input_batch->ids[row] != id) continue;
      RETURN_IF_ERROR(
          reader.slice().chunk->Read(reader.slice().begin + row, 1, batch));
      return reader.slice().chunk;
    }
  }
}

std::string DescribeAttempt(const absl::StatusOr<int64_t>& cost,
                            const Outcome& expected) {
  if (absl::IsDeadlineExceeded(cost.status()))
    return "The attempt is not checked, as the time ran out.";
  if (!cost.ok())
    return absl::StrCat("The attempt fails: ", cost.status().message(), ".");
  const std::string_view prefix = "The attempt reaches the goal in ";
  if (expected.status != ResultStatus::kSolved)
    return absl::StrCat(prefix, *cost, ".");
  return absl::StrCat(
      prefix, *cost,
      *cost == expected.answer
          ? ", which is optimal."
          : absl::StrCat(", which is ", *cost - expected.answer,
                         " more than the optimal ", expected.answer, "."));
}

// Here and below, `batch` has one row.
std::string FormatTitle(const Batch& batch) {
  constexpr size_t kMaxIdBytes = 200;
  std::string title = absl::StrCat("Instance ", batch.index(0));
  if (batch.problem(0) != kNoProblem)
    absl::StrAppend(&title, ", ", GetProblemName(batch.problem(0)));
  const std::string_view id = batch.ids[0];
  if (id.empty()) return title;
  return absl::StrCat(title, ": ", TruncateUtf8(id, kMaxIdBytes),
                      id.size() > kMaxIdBytes ? "..." : "");
}

absl::StatusOr<Picture> SolveAndDraw(Batch& batch, const ShowJob& job) {
  EngineOptions options = job.engine;
  options.solve.solutions = true;
  const Engine engine(options);
  RETURN_IF_ERROR(RunWithThreads(job.run.thread_count,
                                 [&] { return engine.Solve(batch); }));
  RETURN_IF_ERROR(engine.CheckTables());
  Picture picture;
  if (batch.status(0) == ResultStatus::kInvalid) {
    picture.summary = absl::StrCat("Invalid: ", batch.errors[0]);
  } else {
    const Problem& problem = GetProblem(batch.problem(0));
    if (problem.draw == nullptr) return problem.MakeUnsupportedError("drawing");
    const DrawOptions draw = MakeDrawOptions(job);
    picture = problem.draw(batch.instance(0), batch.outcome(0), draw);
    if (draw.attempt) {
      if (problem.replay == nullptr)
        return problem.MakeUnsupportedError("replay to check a solution with");
      const absl::StatusOr<int64_t> cost =
          problem.replay(batch.instance(0), *draw.attempt,
                         engine.MakeContext(batch.arena(), {}));
      picture.notes.insert(picture.notes.begin(),
                           DescribeAttempt(cost, batch.outcome(0)));
    }
  }
  if (job.animate && !picture.is_animated)
    picture.notes.emplace_back("With no solution to play, this is a still.");
  picture.title = FormatTitle(batch);
  return picture;
}

absl::Status WriteTrace(Batch& batch, const ShowJob& job, OutputFile& file) {
  Engine(job.engine).Validate(batch);
  if (batch.status(0) == ResultStatus::kInvalid)
    return MakeInputError(
        absl::StrCat(FormatTitle(batch), " is invalid: ", batch.errors[0]));
  const Problem& problem = GetProblem(batch.problem(0));
  if (problem.trace == nullptr) return problem.MakeUnsupportedError("trace");
  return problem.trace(
      batch.instance(0), MakeDrawOptions(job),
      [&file](std::string_view text) { return file.Write(text); });
}

}  // namespace

absl::Status ShowInstance(const ShowJob& job) {
  RETURN_IF_ERROR(CheckFlags(job));
  ASSIGN_OR_RETURN(
      const auto input,
      InputFiles::Open(job.input.CopyForInstances(job.engine.solve.bindings)));
  Batch batch;
  // `batch` points into `chunk`.
  ASSIGN_OR_RETURN(const auto chunk,
                   job.id ? ReadById(*input, *job.id, batch)
                          : ReadByIndex(*input, job.index.value_or(0), batch));

  ASSIGN_OR_RETURN(
      const std::unique_ptr<OutputFile> file,
      OutputFile::Create(job.svg_path.value_or(std::string(kStandardStream))));
  if (job.trace) {
    RETURN_IF_ERROR(WriteTrace(batch, job, *file));
  } else {
    ASSIGN_OR_RETURN(const Picture picture, SolveAndDraw(batch, job));
    RETURN_IF_ERROR(
        file->Write(job.svg_path ? RenderSvg(picture) : RenderText(picture)));
  }
  return file->Commit();
}

}  // namespace solvemill
