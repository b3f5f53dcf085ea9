// The type-erased interface of a problem, which the engine, the formats and the
// jobs use.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/context.h"
#include "batch/problems/binding/picture.h"
#include "batch/problems/binding/sampler.h"

namespace solvemill {

// A binding implements each hook as a static member with the same name in
// CamelCase, unless the comment gives another name. There, `instance` is a
// reference to the solver's Instance struct, `instances` and `count` are one
// span, and a visitor is a CaseVisitor<Instance>.
struct Problem {
  // Judge text is a sequence of integers of the binding's type JudgeNumber.
  struct JudgeText {
    JudgeLayout layout;      // kJudgeLayout.
    bool has_int64_numbers;  // JudgeNumber is int64_t, not int32_t.
    // CountJudgeNumbers: the length of the instance that starts with `header`.
    absl::StatusOr<size_t> (*length)(std::span<const int64_t> header,
                                     BoardSize board);
    // FromJudge, which returns the instance. Its lists are views of `numbers`.
    void (*read)(const void* numbers, size_t count, BoardSize board,
                 void* instance);
    // ToJudge: appends to `text` and returns the name of the layout, of which a
    // file has only one. An error names what judge text cannot represent.
    absl::StatusOr<std::string> (*write)(const void* instance,
                                         std::string& text);
  };

  struct Generator {
    int mixed_weight;  // kMixedWeight: the share of the mixed workload.
    // DeclareSampleOptions. Each option needs `get`, to detect that it is set.
    Options (*declare_options)(SampleOptions& options);
    // Fails with MakeUsageError() for invalid sizes, and with
    // MakeUnsatisfiableError() for answers that no instance has.
    absl::StatusOr<Sampler<void>> (*make_sampler)(const SampleOptions& options,
                                                  TableStore& tables);
  };

  // The error for a missing optional `feature`, such as "judge text".
  absl::Status MakeUnsupportedError(std::string_view feature) const {
    return MakeUsageError(
        absl::StrCat("the problem ", schema.name, " has no ", feature));
  }

  Schema schema;
  // An error names the rule that `instance` violates.
  absl::Status (*validate)(const void* instance);
  // Solves a valid instance that `solve_many` deferred. An error, such as a
  // corrupt table, stops the run.
  absl::StatusOr<Outcome> (*solve)(const void* instance,
                                   const SolveContext& context);

  // The remaining members are optional.

  // Whether a valid instance may take more than a few milliseconds, and so is
  // scheduled as its own task. Must be cheap.
  bool (*is_slow)(const void* instance);
  // Solves up to kBatchRows instances, valid or not, for example with vector
  // code. May defer any of them to `validate` and `solve`.
  absl::Status (*solve_many)(const void* instances, size_t count,
                             const SolveContext& context,
                             BatchOutcomes outcomes);
  // The binding's flags, which set its structs in `options`, or `extras`.
  OptionGroups (*declare_options)(BindingOptions& options,
                                  ExtraColumns& extras);
  // Applies the reading options to decoded instances, valid or not, and rejects
  // instances that contradict them. Must be idempotent.
  void (*normalize)(void* instances, size_t count,
                    const BindingOptions& options, Arena& arena,
                    RejectCallback reject);
  // kAllUnsolvableWarning: printed by `solve` if many instances are unsolvable
  // and none is solvable.
  std::string_view all_unsolvable_warning;
  std::optional<JudgeText> judge_text;

  // For `generate`.
  std::optional<Generator> generator;
  // States the rules and a valid instance, and requests input for `replay` in
  // <answer> tags. `options` has the solving options.
  std::string (*format_prompt)(const void* instance,
                               const BindingOptions& options);
  // Rewrites `instance`, valid or not, in the sampler's representation.
  void (*canonicalize)(void* instance);

  // For `check`. Returns the cost of `solution` for a valid instance, or an
  // error of solvers/replay/replay.h. Requires `count_moves`.
  absl::StatusOr<int64_t> (*replay)(const void* instance,
                                    std::string_view solution,
                                    const SolveContext& context);
  // Checks only the syntax. Returns nullopt if `solution` is malformed.
  std::optional<size_t> (*count_moves)(std::string_view solution);
  // Applies a well-formed `solution` up to its first illegal move, and returns
  // the number of moves applied.
  int64_t (*apply_moves)(void* instance, std::string_view solution,
                         const SolveContext& context);
  // GetFlagHint: the flag that would make a wrong `solution` right, or "".
  std::string_view (*flag_hint)(const void* instance, std::string_view solution,
                                const SolveContext& context);

  // For `show` and `show --trace`. `instance` must be valid.
  Picture (*draw)(const void* instance, const Outcome& outcome,
                  const DrawOptions& options);
  absl::Status (*trace)(const void* instance, const DrawOptions& options,
                        TextWriter write);

  // For `validate`: the judge's additional constraints on an instance, valid or
  // not. An error names the first invalid field, such as "size" or "grid[7]".
  absl::Status (*check_judge_bounds)(const void* instance);
  // For `stress` and `generate --suite`. Requires `judge_text`.
  absl::Status (*list_cases)(CaseKind kind, const CaseContext& context,
                             CaseVisitor<void> visit);
  // Lists candidates for shrinking `instance`, smallest first. Each must be
  // smaller than `instance` by one fixed measure, so that shrinking terminates.
  absl::Status (*list_smaller_cases)(const void* instance,
                                     const CaseContext& context,
                                     CaseVisitor<void> visit);
};

}  // namespace solvemill
