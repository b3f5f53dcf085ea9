// Error categories that absl::StatusCode lacks, input positions for messages,
// and macros that propagate a status.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace solvemill {

// An error in the arguments, as opposed to the data or the system.
absl::Status MakeUsageError(std::string_view message);
bool IsUsageError(const absl::Status& status);

// An error in an input's contents, which a retry cannot fix.
absl::Status MakeInputError(std::string_view message);
bool IsInputError(const absl::Status& status);

// An input error for columns that have no interpretation, or more than one.
absl::Status MakeBindError(std::string_view message);
bool IsBindError(const absl::Status& status);

// Returns the result of `work`, converting an exception to an error. Only the
// standard library's exceptions for exhausted memory or threads are expected.
absl::Status CatchExceptions(absl::FunctionRef<absl::Status()> work);

// A position in an input, for error messages.
struct Position {
  // Returns "FILE: record 3, line 5, byte 80: REASON".
  absl::Status MakeError(std::string_view reason) const;

  void Advance(size_t record_count, size_t line_count, size_t byte_count);

  std::shared_ptr<const std::string> file_name;  // Null if there is no file.
  int64_t record = 1;
  std::optional<int64_t> line;     // Only for text read from its start.
  std::optional<uint64_t> offset;  // In the decompressed file.
};

}  // namespace solvemill

// Early returns for absl::Status and absl::StatusOr.

#define RETURN_IF_ERROR(expression)                                           \
  do {                                                                        \
    if (absl::Status solvemill_status = (expression); !solvemill_status.ok()) \
        [[unlikely]]                                                          \
      return solvemill_status;                                                \
  } while (false)

// ASSIGN_OR_RETURN(const int n, Count()) unwraps an absl::StatusOr.
#define ASSIGN_OR_RETURN(target, expression) \
  SOLVEMILL_ASSIGN_VIA(SOLVEMILL_JOIN(status_or_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SOLVEMILL_ASSIGN_VIA(holder, target, expression) \
  auto holder = (expression);                            \
  if (!holder.ok()) [[unlikely]]                         \
    return std::move(holder).status();                   \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define SOLVEMILL_JOIN(a, b) SOLVEMILL_JOIN_EXPANDED(a, b)
#define SOLVEMILL_JOIN_EXPANDED(a, b) a##b
