// The binding of the shark simulation. See Problem for the hooks.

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
#include "solvers/sharks/instance.h"

namespace solvemill {

struct SharksBinding {
  using Instance = sharks::Instance;

  static constexpr std::string_view kName = "sharks";
  static constexpr std::string_view kEnumName = "PROBLEM_SHARKS";
  static constexpr FieldName kField{4, "sharks"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "size"}, &Instance::size),
      FieldBinding({2, "scent_duration", "scentDuration"},
                   &Instance::scent_duration),
      FieldBinding({3, "grid"}, &Instance::grid),
      FieldBinding({4, "facing"}, &Instance::facing),
      FieldBinding({5, "priorities"}, &Instance::priorities),
      FieldBinding({6, "time_limit", "timeLimit"}, &Instance::time_limit),
  };

  static absl::Status Validate(const Instance& instance);
  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext& context);
  static bool IsSlow(const Instance& instance);

  static constexpr int kMixedWeight = 1;
  static Options DeclareSampleOptions(SampleOptions& options);
  static absl::StatusOr<Sampler<Instance>> MakeSampler(
      const SampleOptions& options, TableStore& tables);
  static std::string FormatPrompt(const Instance& instance,
                                  const BindingOptions& options);

  static void Canonicalize(Instance& instance);

  using JudgeNumber = int32_t;
  static constexpr JudgeLayout kJudgeLayout{
      .description = "N M k, the N x N grid, M facings, then 4M orders of four",
      .header_length = 3,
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

  static Picture Draw(const Instance& instance, const Outcome& outcome,
                      const DrawOptions& options);
  static absl::Status Trace(const Instance& instance,
                            const DrawOptions& options, TextWriter write);
};

}  // namespace solvemill
