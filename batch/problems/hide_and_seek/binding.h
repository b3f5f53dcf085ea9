// The binding of hide and seek. See Problem for the hooks.

#pragma once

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
#include "solvers/hide_and_seek/instance.h"

namespace solvemill {

struct HideAndSeekBinding {
  using Instance = hide_and_seek::Instance;

  static constexpr std::string_view kName = "hide-and-seek";
  static constexpr std::string_view kEnumName = "PROBLEM_HIDE_AND_SEEK";
  static constexpr FieldName kField{3, "hide_and_seek", "hideAndSeek"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "start"}, &Instance::start),
      FieldBinding({2, "target"}, &Instance::target),
  };

  static absl::Status Validate(const Instance& instance);
  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext& context);
  static absl::Status SolveMany(std::span<const Instance> instances,
                                const SolveContext& context,
                                BatchOutcomes outcomes);

  static constexpr int kMixedWeight = 49;
  static Options DeclareSampleOptions(SampleOptions& options);
  static absl::StatusOr<Sampler<Instance>> MakeSampler(
      const SampleOptions& options, TableStore& tables);
  static std::string FormatPrompt(const Instance& instance,
                                  const BindingOptions& options);

  using JudgeNumber = int64_t;
  static constexpr JudgeLayout kJudgeLayout{
      .description =
          "start and target on one line, with no thousands separators",
      .is_single_line = true,
  };
  static absl::StatusOr<size_t> CountJudgeNumbers(
      std::span<const int64_t> header, BoardSize board);
  static Instance FromJudge(std::span<const JudgeNumber> numbers,
                            BoardSize board);
  static absl::StatusOr<std::string> ToJudge(const Instance& instance,
                                             std::string& text);

  static absl::Status CheckJudgeBounds(const Instance& instance);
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

  static Picture Draw(const Instance& instance, const Outcome& outcome,
                      const DrawOptions& options);
};

}  // namespace solvemill
