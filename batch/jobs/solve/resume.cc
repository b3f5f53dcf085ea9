#include "batch/jobs/solve/resume.h"

#include <fcntl.h>

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <memory>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/io/byte_source.h"
#include "batch/io/file_util.h"
#include "batch/pipeline/pipeline.h"

namespace solvemill {
namespace {

constexpr uint64_t kSaveIntervalBytes = 4 << 20;
constexpr std::chrono::milliseconds kSaveInterval{250};

constexpr std::string_view kResumeHint =
    "; restore it, or leave out --resume to start again";

// The first line starts with kResumeStateSignature.
constexpr std::string_view kSettingTag = "setting";
constexpr std::string_view kSettingsEndTag = "begin";
constexpr std::string_view kPointTag = "point";

std::string FormatLine(std::string_view content) {
  return absl::StrFormat("%s\t%08x\n", content, Checksum::Compute(content).crc);
}

std::string FormatLine(const ResumePoint& point) {
  return FormatLine(absl::StrFormat(
      "%s\t%d\t%d\t%d\t%d\t%d\t%d", kPointTag, point.record_count,
      point.input.input_index, point.input.checksum.length,
      point.input.checksum.crc, point.output.length, point.output.crc));
}

bool ParsePoint(std::span<const std::string_view> fields, ResumePoint& point) {
  return fields.size() == 7 && fields[0] == kPointTag &&
         absl::SimpleAtoi(fields[1], &point.record_count) &&
         absl::SimpleAtoi(fields[2], &point.input.input_index) &&
         absl::SimpleAtoi(fields[3], &point.input.checksum.length) &&
         absl::SimpleAtoi(fields[4], &point.input.checksum.crc) &&
         absl::SimpleAtoi(fields[5], &point.output.length) &&
         absl::SimpleAtoi(fields[6], &point.output.crc);
}

SavedState ParseState(std::string_view text) {
  SavedState state;
  Settings settings;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n') + 1);
    const std::string_view content = line.substr(0, line.rfind('\t'));
    if (line != FormatLine(content)) break;
    text.remove_prefix(line.size());
    const std::vector<std::string_view> fields = absl::StrSplit(content, '\t');
    if (fields.size() == 3 && fields[0] == kSettingTag) {
      settings.emplace_back(fields[1], fields[2]);
    } else if (content == kSettingsEndTag) {
      state.settings = settings;
    } else if (ResumePoint point;
               !state.settings.empty() && ParsePoint(fields, point)) {
      state.points.push_back(point);
    }
  }
  return state;
}

// Describes the first difference. A setting that a list lacks is "unset".
std::string DescribeChange(const Settings& old_settings,
                           const Settings& new_settings) {
  const auto [old_entry, new_entry] =
      std::ranges::mismatch(old_settings, new_settings);
  if (old_entry == old_settings.end() || new_entry == new_settings.end())
    return "its options changed";
  if (old_entry->first == new_entry->first)
    return absl::StrCat(new_entry->first, " was ", old_entry->second,
                        " and is now ", new_entry->second);
  if (!std::ranges::contains(new_settings, old_entry->first,
                             &Settings::value_type::first))
    return absl::StrCat(old_entry->first, " was ", old_entry->second,
                        " and is now unset");
  return absl::StrCat(new_entry->first, " was unset and is now ",
                      new_entry->second);
}

}  // namespace

Settings RemoveSetting(std::string_view name, Settings settings) {
  std::erase_if(settings,
                [&](const auto& setting) { return setting.first == name; });
  return settings;
}

absl::StatusOr<ResumeLog> ResumeLog::Create(const std::string& path,
                                            const SavedState& state) {
  std::string text;
  assert(!state.settings.empty());
  for (const auto& [name, value] : state.settings) {
    assert((name + value).find_first_of("\t\n") == std::string::npos);
    text += FormatLine(absl::StrCat(kSettingTag, "\t", name, "\t", value));
  }
  text += FormatLine(kSettingsEndTag);
  for (const ResumePoint& point : state.points) text += FormatLine(point);
  // A resumed run overwrites the file with the same bytes before it truncates,
  // so a kill at any time loses no resume point.
  ASSIGN_OR_RETURN(File file,
                   File::Open(path, O_WRONLY | O_CREAT | O_NOFOLLOW));
  RETURN_IF_ERROR(file.Write(text));
  RETURN_IF_ERROR(file.Truncate(text.size()));
  return ResumeLog(std::move(file), state.last_point());
}

absl::Status ResumeLog::Advance(const Slice& slice, const Checksum& output) {
  assert(output.length >= saved_bytes_);
  if (slice.size() == 0) return absl::OkStatus();
  // A resume point covers one input, so each input ends in one.
  if (unsaved_slice_.chunk != nullptr &&
      unsaved_slice_.chunk->input_index != slice.chunk->input_index)
    RETURN_IF_ERROR(Save());
  record_count_ += slice.size();
  unsaved_slice_ = slice;
  output_ = output;
  // The chunk may be its input's last, and the next write may fill the disk.
  const bool ends_early_chunk =
      slice.end == slice.chunk->size && output.length < kSaveIntervalBytes;
  return ends_early_chunk ? Save() : SaveIfDue();
}

absl::Status ResumeLog::SaveIfDue() {
  // The interval starts small, since no point can be saved on a full disk.
  const uint64_t interval = std::min(kSaveIntervalBytes, saved_bytes_ / 4);
  const bool is_due = output_.length >= saved_bytes_ + interval ||
                      Clock::now() - last_save_time_ >= kSaveInterval;
  return is_due ? Save() : absl::OkStatus();
}

absl::Status ResumeLog::Save() {
  const Slice slice = std::exchange(unsaved_slice_, {});
  if (slice.chunk == nullptr) return absl::OkStatus();
  saved_bytes_ = output_.length;
  last_save_time_ = Clock::now();
  return file_.Write(FormatLine(
      {record_count_, slice.chunk->GetMarkAfter(slice.end - 1), output_}));
}

absl::StatusOr<SavedState> LoadVerifiedState(
    const OutputFile& partial_file, const Settings& settings,
    std::span<const std::string_view> ignored_settings) {
  const std::string& path = partial_file.file().name();
  ASSIGN_OR_RETURN(const std::string text,
                   ReadIfPresent(partial_file.state_path()));
  SavedState state = ParseState(text);
  if (state.settings.empty() || GetRegularFileSize(path).value_or(0) == 0)
    return SavedState{settings};
  Settings old_settings = state.settings;
  Settings new_settings = settings;
  for (const std::string_view name : ignored_settings) {
    old_settings = RemoveSetting(name, old_settings);
    new_settings = RemoveSetting(name, new_settings);
  }
  if (old_settings != new_settings) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot resume ", path, ": ",
                     DescribeChange(old_settings, new_settings), kResumeHint));
  }
  Checksum checksum;
  size_t verified_count = 0;
  for (const ResumePoint& point : state.points) {
    RETURN_IF_ERROR(
        ReadByteRange(partial_file.file(), checksum.length, point.output.length,
                      [&](std::string_view bytes) { checksum.Append(bytes); }));
    if (checksum != point.output) break;
    ++verified_count;
  }
  state.points.resize(verified_count);
  return state;
}

absl::StatusOr<Slice> SkipSolvedInstances(Source& source,
                                          std::span<const std::string> paths,
                                          const SavedState& state) {
  Slice remainder;
  int64_t records_read = 0;
  for (const ResumePoint& point : state.points) {
    while (records_read < point.record_count) {
      ASSIGN_OR_RETURN(remainder.chunk, source.NextNumberedChunk());
      if (remainder.chunk == nullptr) break;
      remainder.end = remainder.chunk->size;
      records_read += remainder.end;
    }
    size_t input_index = point.input.input_index;
    if (remainder.chunk != nullptr) {
      remainder.begin = remainder.end - (records_read - point.record_count);
      if (remainder.chunk->GetMarkAfter(remainder.begin - 1) == point.input)
        continue;
      input_index = std::min(input_index, remainder.chunk->input_index);
    }
    return absl::FailedPreconditionError(
        absl::StrCat("cannot resume: the input ",
                     paths[std::min(input_index, paths.size() - 1)],
                     " has changed since the interrupted run", kResumeHint));
  }
  return remainder;
}

absl::Status CountPartialResults(const File& partial_file, uint64_t length,
                                 const Format& format, int thread_count,
                                 SummaryBuilder& summary_builder) {
  ASSIGN_OR_RETURN(File file, File::Duplicate(partial_file.descriptor(),
                                              partial_file.name()));
  const std::unique_ptr<Source> source = format.open_unfinished_results(
      {.window = InputWindow(ReadFileRange(std::move(file), {0, length})),
       .start = {.file_name =
                     std::make_shared<const std::string>(partial_file.name()),
                 .offset = 0}});
  return RunPipeline({.thread_count = thread_count},
                     {.source = *source, .summary_builder = &summary_builder});
}

}  // namespace solvemill
