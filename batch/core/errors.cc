#include "batch/core/errors.h"

#include <exception>
#include <new>

#include "absl/base/no_destructor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"

namespace solvemill {
namespace {

constexpr std::string_view kUsageTag = "solvemill/usage-error";
constexpr std::string_view kBindTag = "solvemill/bind-error";
constexpr std::string_view kInputTag = "solvemill/input-error";

// Preallocated, because allocation may fail when this status is needed.
const absl::NoDestructor<absl::Status> kOutOfMemory(
    absl::ResourceExhaustedError("out of memory"));

absl::Status AddTag(absl::Status status, std::string_view tag) {
  status.SetPayload(tag, absl::Cord());
  return status;
}

}  // namespace

absl::Status MakeUsageError(std::string_view message) {
  return AddTag(absl::InvalidArgumentError(message), kUsageTag);
}

bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsageTag).has_value();
}

absl::Status MakeInputError(std::string_view message) {
  return AddTag(absl::DataLossError(message), kInputTag);
}

bool IsInputError(const absl::Status& status) {
  return status.GetPayload(kInputTag).has_value();
}

absl::Status MakeBindError(std::string_view message) {
  return AddTag(MakeInputError(message), kBindTag);
}

bool IsBindError(const absl::Status& status) {
  return status.GetPayload(kBindTag).has_value();
}

absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work) {
  try {
    try {
      return work();
    } catch (const std::system_error& error) {
      return absl::ResourceExhaustedError(
          absl::StrCat("out of threads or memory: ", error.what()));
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return absl::InternalError(
          absl::StrCat("internal error: ", error.what()));
    }
  } catch (const std::bad_alloc&) {
    // Thrown by `work`, or while building one of the messages above.
    return *kOutOfMemory;
  }
}

absl::Status Position::MakeError(std::string_view reason) const {
  if (file_name == nullptr) return absl::InvalidArgumentError(reason);
  std::string message = absl::StrCat(*file_name, ": record ", record);
  if (line) absl::StrAppend(&message, ", line ", *line);
  if (offset) absl::StrAppend(&message, ", byte ", *offset);
  return MakeInputError(absl::StrCat(message, ": ", reason));
}

void Position::Advance(size_t record_count, size_t line_count,
                       size_t byte_count) {
  record += record_count;
  if (line) *line += line_count;
  if (offset) *offset += byte_count;
}

}  // namespace solvemill
