#include "batch/jobs/convert.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <stop_token>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/registry.h"
#include "batch/formats/wire/format.h"
#include "batch/formats/wire/framing.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

// False for lower_bound, which two flags enable, so that it identifies neither.
bool HasSingleFlag(const ResultColumn& column) {
  return !column.also_with_search_stats;
}

// A table's columns are fixed before its first row.
absl::Status CheckHasExtraColumns(ExtraColumns extras, const Batch& batch) {
  for (size_t row = 0; row < batch.size() && batch.has_extras(); ++row) {
    for (const ResultColumn& column : kExtraColumns) {
      if (HasSingleFlag(column) && !column.IsEnabled(extras) &&
          !IsNull(batch.extras[column.field][row]))
        return batch.MakeError(
            row, absl::StrCat("the output has no column for its ", column.name,
                              "; add --", column.flag_name));
    }
  }
  return absl::OkStatus();
}

// Adds to `extras` the columns that the first results of `input` have, unless
// an input is a stream.
absl::Status FindExtraColumns(ReadOptions input, ExtraColumns& extras) {
  constexpr size_t kSampleRows = 10'000;
  if (std::ranges::any_of(input.paths, IsStream)) return absl::OkStatus();
  input.warn = nullptr;
  ASSIGN_OR_RETURN(const auto files,
                   InputFiles::Open(input.CopyWithKind(RecordKind::kResults)));
  BatchReader reader(*files);
  for (size_t row_count = 0; row_count < kSampleRows;) {
    // The copy reports any read error, after the results that precede it.
    const Batch* const batch = reader.Next().value_or(nullptr);
    if (batch == nullptr) break;
    for (const ResultColumn& column : kExtraColumns) {
      if (HasSingleFlag(column))
        extras.*column.flag |= batch->extras[column.field].in_use();
    }
    row_count += batch->size();
  }
  return absl::OkStatus();
}

// Binds `inputs` for a copy to `plan`. Without `keep`, the copy keeps all
// columns if its format can hold them.
absl::StatusOr<KeptColumns> BindCopy(InputFiles& inputs,
                                     const std::optional<std::string>& keep,
                                     KeepRequest request,
                                     const OutputPlan& plan,
                                     const RunOptions& run) {
  if (keep ? keep != "none" : plan.format->kept_form != KeptForm::kNone)
    request.names = MakeKeepRequest(keep.value_or("all"), {}).names;
  request.output_path = plan.path;
  return CallWithThreads(run.thread_count,
                         [&] { return inputs.Bind(request, *plan.format); });
}

// Runs `stages`, whose source is `inputs`, into the file of `plan`.
// `verify_summary`, if not null, is called before the file is committed.
absl::StatusOr<Summary> CopyResults(
    InputFiles& inputs, Stages stages, const std::optional<std::string>& keep,
    const OutputPlan& plan, ExtraColumns extras, const RunOptions& run,
    const std::function<absl::Status(const Summary&)>& verify_summary =
        nullptr) {
  ASSIGN_OR_RETURN(
      const KeptColumns kept,
      BindCopy(inputs, keep, MakeKeepRequest("", extras), plan, run));
  ASSIGN_OR_RETURN(Output output, CreateOutput(plan));
  ASSIGN_OR_RETURN(const auto sink, plan.format->create_sink(
                                        output, {.kind = RecordKind::kResults,
                                                 .kept = kept,
                                                 .extras = extras}));
  if (plan.format->kept_form == KeptForm::kSpreadsheetText ||
      plan.format->kept_form == KeptForm::kTyped) {
    stages.verify = [extras, verify = stages.verify](const Batch& batch) {
      if (verify) RETURN_IF_ERROR(verify(batch));
      return CheckHasExtraColumns(extras, batch);
    };
  }
  SummaryBuilder summary_builder;
  stages.summary_builder = &summary_builder;
  stages.sink = sink.get();
  RETURN_IF_ERROR(RunPipeline(run, stages));
  Summary summary = summary_builder.Summarize();
  if (verify_summary) RETURN_IF_ERROR(verify_summary(summary));
  RETURN_IF_ERROR(WriteResultTrailer(*plan.format, summary, output));
  RETURN_IF_ERROR(output.Commit());
  return summary;
}

// Without an engine, every row error is a decoding error.
absl::Status CheckAllDecoded(const Batch& batch) {
  for (size_t row = 0; row < batch.size() && batch.errors.in_use(); ++row) {
    if (!batch.errors[row].empty())
      return batch.MakeError(row, batch.errors[row]);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> CopyInstances(InputFiles& inputs, Stages stages,
                                      const OutputPlan& plan,
                                      const ConvertJob& job,
                                      ProblemId problem) {
  KeepRequest request{.reserved = {"id"}, .writes_instances = true};
  for (const Problem& entry : GetProblems()) {
    request.reserved.emplace_back(entry.schema.field.name);
    for (const Field& field : entry.schema.fields) {
      if (plan.format->kept_form == KeptForm::kSpreadsheetText)
        request.reserved.emplace_back(field.name);
    }
  }
  ASSIGN_OR_RETURN(const KeptColumns kept,
                   BindCopy(inputs, job.keep, request, plan, job.run));
  ASSIGN_OR_RETURN(Output output, CreateOutput(plan));
  ASSIGN_OR_RETURN(const auto sink, plan.format->create_sink(
                                        output, {.kind = RecordKind::kInstances,
                                                 .kept = kept,
                                                 .problem = problem}));
  int64_t count = 0;
  stages.prepare = std::bind_front(NormalizeBatch, job.bindings);
  stages.verify = CheckAllDecoded;
  stages.sink = sink.get();
  stages.on_written = [&count](const Slice& slice) {
    count += slice.size();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(RunPipeline(job.run, stages));
  RETURN_IF_ERROR(output.Commit());
  return count;
}

struct MergePart {
  std::string path;
  int64_t first_index = 0;  // 0 for a part with no results.
  std::optional<InputRange> range;
};

absl::StatusOr<MergePart> InspectPart(const std::string& path,
                                      const Format* format) {
  const ReadOptions options{
      .paths = {path}, .kind = RecordKind::kResults, .format = format};
  ASSIGN_OR_RETURN(auto file, InputFiles::Open(options));
  MergePart part{path};
  if (file->first_input().format->is_numbers_only)
    return MakeUsageError(absl::StrCat(
        path,
        ": judge answers have no indexes to merge by; join them with cat"));
  if (file->first_input().format == &wire::kBinpb) {
    ASSIGN_OR_RETURN(part.range, wire::ReadInputRange(file->first_input()));
    ASSIGN_OR_RETURN(file, InputFiles::Open(options));
  }
  BatchReader reader(*file);
  ASSIGN_OR_RETURN(const Batch* first_batch, reader.Next());
  if (first_batch != nullptr) part.first_index = first_batch->index(0);
  return part;
}

// Returns the parts in index order.
absl::StatusOr<std::vector<MergePart>> ListParts(const ReadOptions& options) {
  std::vector<MergePart> parts;
  for (const std::string& path : options.paths) {
    if (!IsStream(path)) {
      ASSIGN_OR_RETURN(parts.emplace_back(), InspectPart(path, options.format));
    } else if (options.paths.size() == 1) {
      parts.push_back({path});
    } else {
      return MakeUsageError(absl::StrCat("merge reads each part twice, so ",
                                         path, " must be a regular file"));
    }
  }
  std::ranges::stable_sort(parts, {}, &MergePart::first_index);
  return parts;
}

// Fails if the recorded ranges differ in input size or flags.
absl::Status CheckSameJob(std::span<const MergePart> parts) {
  const MergePart* reference = nullptr;
  for (const MergePart& part : parts) {
    if (!part.range) continue;
    if (reference == nullptr) reference = &part;
    if (part.range->input_size != reference->range->input_size)
      return MakeInputError(
          absl::StrCat(reference->path, " is part of an input of ",
                       reference->range->input_size, " bytes, but ", part.path,
                       " of an input of ", part.range->input_size, " bytes"));
    if (part.range->flags != reference->range->flags)
      return MakeInputError(
          absl::StrCat(reference->path, " was solved with the flags \"",
                       reference->range->flags, "\", but ", part.path,
                       " with \"", part.range->flags, "\""));
  }
  return absl::OkStatus();
}

// Fails unless the ranges of `parts`, which all have one, cover the input once.
absl::Status CheckCoverage(std::vector<MergePart> parts) {
  const uint64_t size = parts.front().range->input_size;
  std::ranges::sort(parts, {}, [](const MergePart& part) {
    return std::pair(part.range->offset, part.range->length);
  });
  parts.push_back({.range = InputRange{.offset = size}});
  uint64_t end = 0;
  for (const MergePart& part : parts) {
    if (part.range->offset > end)
      return MakeInputError(absl::StrCat(
          "a part is missing: none covers --range ", end, ":",
          part.range->offset - end, " of the input's ", size, " bytes"));
    if (part.range->offset < end)
      return MakeInputError(absl::StrCat(
          part.path, ": its range overlaps another part's at byte ",
          part.range->offset));
    end += part.range->length;
  }
  return absl::OkStatus();
}

absl::Status CheckIndexes(const Batch& batch) {
  for (size_t row = 0; row < batch.size() && batch.has_explicit_indexes();
       ++row) {
    const int64_t expected =
        batch.chunk()->first_index + batch.first_record() + row;
    const int64_t index = batch.index(row);
    if (index > expected)
      return batch.MakeError(
          row, absl::StrCat("a gap: results ", expected, " to ", index - 1,
                            " are missing"));
    if (index < expected)
      return batch.MakeError(row,
                             absl::StrCat("an overlap: index ", index,
                                          " is repeated; expected ", expected));
  }
  return absl::OkStatus();
}

}  // namespace

Options DeclareOptions(ExtraColumns& extras) {
  Options options;
  for (const ResultColumn& column : kExtraColumns) {
    if (!options.empty() && options.back().label.name == column.flag_name)
      continue;
    options.push_back(MakeFlagOption(
        std::string(column.flag_name),
        "Write this flag's columns, even if the first results have none",
        extras.*column.flag));
  }
  return options;
}

Option MakeCopyKeepOption(std::optional<std::string>& keep) {
  return MakeTextOption(
      {"keep", "A,B",
       "The other columns to copy: all (the default), none, or these"},
      keep);
}

absl::StatusOr<ConvertReport> ConvertFiles(const ConvertJob& job) {
  ReadOptions input = job.input;
  input.has_goal = HasGoalOption(job.bindings);
  RETURN_IF_ERROR(ExpandDirectories(input));
  ASSIGN_OR_RETURN(OutputPlan plan, PlanOutput(job.output, input.paths));
  const std::stop_source stop;
  ASSIGN_OR_RETURN(const auto files, InputFiles::Open(input, stop.get_token()));
  plan.InheritInputFormat(files->first_format());
  const Stages stages{.source = *files, .stop = stop};
  if (files->kind() == RecordKind::kResults) {
    ExtraColumns extras = job.extras;
    RETURN_IF_ERROR(FindExtraColumns(input, extras));
    ASSIGN_OR_RETURN(
        const Summary summary,
        CopyResults(*files, stages, job.keep, plan, extras, job.run));
    return ConvertReport{files->kind(), summary.instance_count};
  }
  for (const ResultColumn& column : kExtraColumns) {
    if (job.extras.*column.flag)
      return MakeUsageError(
          absl::StrCat("--", column.flag_name, " applies only to results"));
  }
  const bool is_single_problem =
      input.paths.size() == 1 && files->first_format().is_numbers_only;
  ASSIGN_OR_RETURN(
      const int64_t count,
      CopyInstances(*files, stages, plan, job,
                    is_single_problem ? input.problem : kNoProblem));
  return ConvertReport{files->kind(), count};
}

absl::StatusOr<Summary> MergeResultFiles(const MergeJob& job) {
  ReadOptions input = job.input;
  RETURN_IF_ERROR(ExpandDirectories(input));
  ASSIGN_OR_RETURN(const OutputPlan plan, PlanOutput(job.output, input.paths));
  ASSIGN_OR_RETURN(const std::vector<MergePart> parts, ListParts(input));
  RETURN_IF_ERROR(CheckSameJob(parts));
  input.paths.clear();
  bool has_all_ranges = true;
  for (const MergePart& part : parts) {
    input.paths.push_back(part.path);
    has_all_ranges &= part.range.has_value();
    if (!part.range && !job.count)
      return MakeUsageError(absl::StrCat(
          part.path,
          " records no input range, so a missing last part would go unnoticed; "
          "add --count N, where N is the input's number of instances"));
  }
  const std::stop_source stop;
  ASSIGN_OR_RETURN(const auto files,
                   InputFiles::Open(input.CopyWithKind(RecordKind::kResults),
                                    stop.get_token()));
  // Runs last, since an error in the indexes or the count is more specific.
  const auto check_complete = [&](const Summary& summary) {
    if (summary.instance_count == job.count.value_or(summary.instance_count))
      return has_all_ranges ? CheckCoverage(parts) : absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        "the parts hold ", summary.instance_count, " results, but --count is ",
        *job.count,
        summary.instance_count < *job.count ? ": the last are missing" : ""));
  };
  ExtraColumns extras = job.extras;
  RETURN_IF_ERROR(FindExtraColumns(input, extras));
  return CopyResults(*files,
                     {.source = *files, .verify = CheckIndexes, .stop = stop},
                     job.keep, plan, extras, job.run, check_complete);
}

absl::StatusOr<std::vector<InputSplit>> SplitInputFile(const ReadOptions& input,
                                                       int64_t part_count) {
  const std::string& path = input.paths.front();
  if (IsStream(path) || IsDirectory(path))
    return MakeUsageError(
        absl::StrCat("split needs a regular file, and ", path, " is not one"));
  ReadOptions options = input.CopyWithKind(RecordKind::kInstances);
  options.decodes_records = false;
  ASSIGN_OR_RETURN(const auto file, InputFiles::Open(options));
  RETURN_IF_ERROR(CheckSplittable(file->first_input()));
  const absl::uint128 file_size = GetRegularFileSize(path).value_or(0);

  std::vector<InputSplit> splits;
  uint64_t split_end = 0;     // A record at or after this starts a new split.
  uint64_t record_start = 0;  // With any blank lines before it.
  int64_t index = 0;
  while (true) {
    ASSIGN_OR_RETURN(const std::shared_ptr<const Chunk> next_chunk,
                     file->NextNumberedChunk());
    if (next_chunk == nullptr) break;
    // Only a stream of bytes has ranges.
    const auto& chunk = dynamic_cast<const StreamChunk&>(*next_chunk);
    for (const RecordSpan record : chunk.records()) {
      if (record_start >= split_end) {
        splits.push_back(
            {.range = {.offset = record_start}, .first_index = index});
        const absl::uint128 next_split =
            absl::uint128(record_start) * part_count / file_size + 1;
        split_end = static_cast<uint64_t>(
            (next_split * file_size + part_count - 1) / part_count);
      }
      ++index;
      ++splits.back().count;
      record_start = *chunk.start().offset + record.end();
    }
  }
  auto end = static_cast<uint64_t>(file_size);
  for (InputSplit& split : std::views::reverse(splits)) {
    split.range.length = end - split.range.offset;
    end = split.range.offset;
  }
  return splits;
}

}  // namespace solvemill
