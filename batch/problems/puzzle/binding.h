// The binding of the sliding puzzle. See Problem for the hooks.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/problems/binding/binding.h"
#include "solvers/puzzle/instance.h"

namespace solvemill {

inline std::span<int32_t> CopyTiles(IntList tiles, Arena& arena) {
  const std::span<int32_t> copy = arena.Allocate<int32_t>(tiles.size());
  std::ranges::copy(tiles, copy.begin());
  return copy;
}

struct PuzzleBinding {
  using Instance = puzzle::Instance;

  static constexpr std::string_view kName = "puzzle";
  static constexpr std::string_view kEnumName = "PROBLEM_PUZZLE";
  static constexpr FieldName kField{2, "puzzle"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "tiles"}, &Instance::tiles, FieldRole::kBoard),
      FieldBinding({2, "width"}, &Instance::width, FieldRole::kWidth),
      FieldBinding({3, "goal"}, &Instance::goal, FieldRole::kBoard),
  };

  static absl::Status Validate(const Instance& instance);
  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext& context);
  static absl::Status SolveMany(std::span<const Instance> instances,
                                const SolveContext& context,
                                BatchOutcomes outcomes);
  static bool IsSlow(const Instance& instance);

  static OptionGroups DeclareOptions(BindingOptions& options,
                                     ExtraColumns& extras);
  static void Normalize(std::span<Instance> instances,
                        const BindingOptions& options, Arena& arena,
                        RejectCallback reject);

  // Half of all boards can reach any given goal, so this is unlikely by chance.
  static constexpr std::string_view kAllUnsolvableWarning =
      "every board is unsolvable; if they are meant for another goal, give "
      "--goal";

  static constexpr int kMixedWeight = 50;
  static Options DeclareSampleOptions(SampleOptions& options);
  static absl::StatusOr<Sampler<Instance>> MakeSampler(
      const SampleOptions& options, TableStore& tables);
  static std::string FormatPrompt(const Instance& instance,
                                  const BindingOptions& options);

  static void Canonicalize(Instance& instance);

  using JudgeNumber = int32_t;
  static constexpr JudgeLayout kJudgeLayout{
      .description = "the tiles row by row; --board gives sizes other than 3x3",
      .is_board = true,
  };
  static absl::StatusOr<size_t> CountJudgeNumbers(
      std::span<const int64_t> header, BoardSize board);
  static Instance FromJudge(std::span<const JudgeNumber> numbers,
                            BoardSize board);
  static absl::StatusOr<std::string> ToJudge(const Instance& instance,
                                             std::string& text);

  static absl::Status ListCases(CaseKind kind, const CaseContext& context,
                                CaseVisitor<Instance> visit);
  static absl::Status ListSmallerCases(const Instance& instance,
                                       const CaseContext& context,
                                       CaseVisitor<Instance> visit);

  static absl::StatusOr<int64_t> Replay(const Instance& instance,
                                        std::string_view solution,
                                        const SolveContext& context);
  static std::optional<size_t> CountMoves(std::string_view solution);
  static int64_t ApplyMoves(Instance& instance, std::string_view solution,
                            const SolveContext& context);
  static std::string_view GetFlagHint(const Instance& instance,
                                      std::string_view solution,
                                      const SolveContext& context);

  static Picture Draw(const Instance& instance, const Outcome& outcome,
                      const DrawOptions& options);
};

}  // namespace solvemill
