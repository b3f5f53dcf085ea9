#include "batch/formats/base/format.h"

#include "absl/strings/str_cat.h"
#include "batch/formats/base/stream.h"

namespace solvemill {

std::string FormatLimitExceeded(size_t max_record_bytes) {
  return absl::StrCat("over the limit of ", max_record_bytes >> 20,
                      " MiB for a record or line");
}

absl::Status Input::Error(std::string_view reason) const {
  return MakeInputError(absl::StrCat(*start.file_name, ": ", reason));
}

std::function<void()> Input::MakeEmptyInputWarning(RecordKind kind) const {
  if (kind != RecordKind::kInstances || !options->warn) return nullptr;
  return [warn = options->warn, name = start.file_name] {
    warn(absl::StrCat(*name, ": it holds no instances"));
  };
}

void Input::Skip(size_t bytes) {
  start.Advance(0, CountLineEnds(window.bytes().substr(0, bytes)), bytes);
  window.Consume(bytes);
}

absl::Status Input::ReadUntil(
    absl::FunctionRef<bool(std::string_view head)> predicate) {
  while (!window.at_end() &&
         window.bytes().size() <=
             GetMaxRecordBytes(options->kind.value_or(RecordKind::kResults)) &&
         (window.bytes().empty() || !predicate(window.bytes()))) {
    RETURN_IF_ERROR(window.Extend());
  }
  return absl::OkStatus();
}

}  // namespace solvemill
