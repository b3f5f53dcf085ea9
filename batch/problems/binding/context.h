// The types that the engine and the jobs pass to the hooks of a binding.

#pragma once

#include <algorithm>
#include <any>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "batch/core/memory.h"
#include "batch/core/option.h"
#include "batch/core/random.h"
#include "batch/core/schema.h"
#include "solvers/parallel/deadline.h"

namespace solvemill {

class TableStore;

// The option values of all bindings. Each binding defines its own structs,
// which are looked up by type, so shared code depends on none of them.
class BindingOptions {
 public:
  // Returns default values unless GetMutable<Values>() has been called.
  template <typename Values>
  const Values& Get() const {
    for (const std::any& entry : structs_) {
      if (const auto* values = std::any_cast<Values>(&entry)) return *values;
    }
    static const absl::NoDestructor<Values> defaults;
    return *defaults;
  }

  // The reference is valid until this object is assigned to or destroyed.
  template <typename Values>
  Values& GetMutable() {
    for (std::any& entry : structs_) {
      if (auto* values = std::any_cast<Values>(&entry)) return *values;
    }
    return structs_.emplace_back().emplace<Values>();
  }

 private:
  std::list<std::any> structs_;  // A list never moves its elements.
};

// A binding's options, grouped by the commands that accept them. Names must be
// unique across bindings. Problem::Generator has the options of `generate`.
struct OptionGroups {
  Options reading;  // `solve`, `check`, `show` and `convert`.
  Options solving;  // `solve`, `check` and `show`.
  Options results;  // `solve`.
  Options grading;  // `check`. Each replaces the solving option of its name.
};

// The progress of a long search, reported several times a second and at the
// end.
struct SearchReport {
  parallel::Deadline::Clock::time_point start;  // Identifies the search.
  int bound = 0;                                // A lower bound on the answer.
  uint64_t nodes = 0;
  uint64_t new_node_count = 0;         // Since the previous report.
  std::optional<double> seconds_left;  // For this bound.
  bool has_ended = false;
};

struct SolveOptions {
  // --bounds gives solutions too, since a solution proves the upper bound.
  bool needs_solutions() const { return solutions || extras.bounds; }

  bool solutions = false;
  ExtraColumns extras;
  BindingOptions bindings;

  std::optional<double> timeout;     // Seconds for each instance.
  std::string checkpoint_directory;  // Empty disables checkpoints.

  // Optional callbacks, which may be called on any thread.
  std::function<void(const SearchReport&)> on_search;
  std::function<void(std::string_view)> warn;
};

struct SolveContext {
  // For long-running work. On expiry the work must return absl::CancelledError
  // if `stop` was requested, and Outcome::GaveUp() otherwise.
  parallel::Deadline StartDeadline() const { return {stop, options.timeout}; }

  const SolveOptions& options;
  TableStore& tables;

  // Owns the solution strings. Solve() may run on several threads for one
  // batch, so it may call only Adopt(std::string).
  Arena& arena;

  // Long-running work must poll this, and return absl::CancelledError.
  const std::stop_token& stop;
};

// Marks the instance at `index` as invalid.
using RejectCallback =
    absl::FunctionRef<void(size_t index, std::string_view reason)>;

// The output arrays of SolveMany(), with one element per instance.
struct BatchOutcomes {
  // The answer of an instance that is deferred to Validate() and Solve().
  static constexpr int64_t kDeferred = -2;

  int64_t* answers;

  // Allocated only if the options request them. The initial value, a null view,
  // means absent.
  std::string_view* solutions;
  std::string_view* next_moves;
};

enum class CaseKind {
  kEdge,      // The statement's bounds and special cases. A few dozen at most.
  kSmallest,  // In ascending order of size.
  kExtreme,   // The largest and slowest. A few.
  kRandom,    // An infinite sequence, of all sizes.
};

struct CaseContext {
  Random& random;
  TableStore& tables;
  const std::stop_token& stop;
};

// Receives an instance that satisfies the judge's constraints and is valid only
// during the call. Duplicates are possible. Returns false to stop.
template <typename Instance>
using CaseVisitor = absl::FunctionRef<bool(const Instance*)>;

inline absl::Status CheckJudgeRange(std::string_view field, int64_t value,
                                    Range allowed) {
  if (allowed.Contains(value)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(field, " is ", value, "; the judge allows ", allowed.low,
                   " to ", allowed.high));
}

// Samples `range` so that all orders of magnitude are about equally likely.
inline int64_t SampleLogUniform(Random& random, Range range) {
  const int bit_count = std::bit_width(static_cast<uint64_t>(range.size() - 1));
  const int64_t size =
      int64_t{1} << random.NextInRange({std::min(bit_count, 1), bit_count});
  return range.low + random.NextBelow(std::min(size, range.size()));
}

// The value of --board.
struct BoardSize {
  bool operator==(const BoardSize&) const = default;
  size_t cell_count() const { return static_cast<size_t>(rows) * columns; }

  int rows = 3;
  int columns = 3;
};

Option MakeBoardOption(std::string help, std::optional<BoardSize>& board);

struct JudgeLayout {
  static constexpr size_t kMaxHeaderLength = 4;

  std::string_view description;  // For messages.
  size_t header_length = 0;      // Leading numbers that determine the length.
  bool is_single_line = false;   // Each line is exactly one instance.
  bool is_board = false;         // Accepts the syntax of text/grid.h.
};

// Appends `numbers` to `text`, `width` numbers per line.
void AppendJudgeRows(std::span<const int32_t> numbers, size_t width,
                     std::string& text);

}  // namespace solvemill
