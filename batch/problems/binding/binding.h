// A binding is a struct of static members that connects one solver to the
// engine. BindProblem() converts it to a Problem, which documents the hooks.

#pragma once

#include <algorithm>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/errors.h"
#include "batch/core/schema.h"
#include "batch/problems/binding/problem.h"

namespace solvemill {

// A field of the problem's message, and the member of the solver's struct that
// holds it.
template <typename Instance, typename Value>
struct FieldBinding {
  constexpr FieldBinding(FieldName name, Value Instance::* member,
                         FieldRole role = FieldRole::kOther)
      : name(name), member(member), role(role) {}

  FieldName name;
  Value Instance::* member;
  FieldRole role;
};

// The required members of a binding.
template <typename B>
concept Binding =
    requires(const B::Instance& instance, const SolveContext& context) {
      // The solver's plain struct. Each member must default to 0 or empty.
      requires std::is_trivially_copyable_v<typename B::Instance>;
      // Its names on the command line and in the Problem enum, and its field in
      // the Instance message.
      { B::kName } -> std::convertible_to<std::string_view>;
      { B::kEnumName } -> std::convertible_to<std::string_view>;
      { B::kField } -> std::convertible_to<FieldName>;
      // A tuple of FieldBindings, sorted by field number.
      std::get<0>(B::kFields).member;
      { B::Validate(instance) } -> std::same_as<absl::Status>;
      { B::Solve(instance, context) } -> std::same_as<absl::StatusOr<Outcome>>;
    };

namespace binding_internal {

// Restores the type of a hook's instance argument; passes others through.
template <Binding B, typename Argument>
auto& CastArgument(Argument& argument) {
  if constexpr (std::same_as<Argument, const void*>) {
    return *static_cast<const B::Instance*>(argument);
  } else if constexpr (std::same_as<Argument, void*>) {
    return *static_cast<B::Instance*>(argument);
  } else {
    return argument;
  }
}

// Sets `hook` to a function that calls `kFunction`. Does not compile unless
// `kFunction` accepts the typed arguments and returns exactly `Result`.
template <Binding B, auto kFunction, typename Result, typename... Args>
void BindHook(Result (*&hook)(Args...)) {
  hook = [](Args... args) { return kFunction(CastArgument<B>(args)...); };
}

// Overload for a hook whose `instances` and `count` become a span.
template <Binding B, auto kFunction, typename Result, typename Void,
          typename... Args>
void BindHook(Result (*&hook)(Void*, size_t, Args...)) {
  hook = [](Void* instances, size_t count, Args... args) {
    return kFunction(std::span(&CastArgument<B>(instances), count), args...);
  };
}

inline bool IsUnset(IntList list) { return list.empty(); }
bool IsUnset(const auto& value) { return !value; }

template <Binding B>
Schema MakeSchema() {
  static_assert(B::kEnumName.size() <= kMaxEnumNameBytes);
  using Instance = B::Instance;
  Schema schema{.name = B::kName,
                .enum_name = B::kEnumName,
                .field = B::kField,
                .instance_bytes = sizeof(Instance)};
  const auto make_field =
      [&]<typename Value>(const FieldBinding<Instance, Value>& field) {
        const Instance sample{};
        assert(IsUnset(sample.*field.member));
        const size_t offset =
            reinterpret_cast<const char*>(&(sample.*field.member)) -
            reinterpret_cast<const char*>(&sample);
        return Field{field.name, GetFieldType<Value>(), offset, field.role};
      };
  std::apply(
      [&](const auto&... fields) { schema.fields = {make_field(fields)...}; },
      B::kFields);
  assert(std::ranges::is_sorted(schema.fields, {}, &Field::number));
  return schema;
}

template <Binding B>
Problem::JudgeText MakeJudgeText() {
  using Number = B::JudgeNumber;
  static_assert(std::same_as<Number, int32_t> || std::same_as<Number, int64_t>);
  static_assert(B::kJudgeLayout.header_length <= JudgeLayout::kMaxHeaderLength);
  Problem::JudgeText text{B::kJudgeLayout, std::same_as<Number, int64_t>,
                          B::CountJudgeNumbers};
  text.read = [](const void* numbers, size_t count, BoardSize board,
                 void* instance) {
    new (instance) B::Instance(
        B::FromJudge({static_cast<const Number*>(numbers), count}, board));
  };
  BindHook<B, B::ToJudge>(text.write);
  return text;
}

template <Binding B>
absl::StatusOr<Sampler<void>> MakeSampler(const SampleOptions& options,
                                          TableStore& tables) {
  ASSIGN_OR_RETURN(const Sampler<typename B::Instance> sampler,
                   B::MakeSampler(options, tables));
  const auto draw = [draw = sampler.draw](Random& random,
                                          const DrawContext& context,
                                          void* instance) {
    return draw(random, context, static_cast<B::Instance*>(instance));
  };
  return Sampler<void>{draw,
                       sampler.population,
                       sampler.max_values,
                       sampler.covers_population,
                       sampler.uses_rejection,
                       sampler.hint};
}

}  // namespace binding_internal

// Optional members are detected by name alone, so one with the wrong type is a
// compile error and is not silently ignored.
template <Binding B>
Problem BindProblem() {
  using binding_internal::BindHook;
  Problem problem{.schema = binding_internal::MakeSchema<B>()};
  BindHook<B, B::Validate>(problem.validate);
  BindHook<B, B::Solve>(problem.solve);
  if constexpr (requires { &B::IsSlow; })
    BindHook<B, B::IsSlow>(problem.is_slow);
  if constexpr (requires { &B::SolveMany; })
    BindHook<B, B::SolveMany>(problem.solve_many);
  if constexpr (requires { &B::DeclareOptions; })
    BindHook<B, B::DeclareOptions>(problem.declare_options);
  if constexpr (requires { &B::Normalize; })
    BindHook<B, B::Normalize>(problem.normalize);
  if constexpr (requires { &B::kAllUnsolvableWarning; })
    problem.all_unsolvable_warning = B::kAllUnsolvableWarning;
  if constexpr (requires { &B::kJudgeLayout; })
    problem.judge_text = binding_internal::MakeJudgeText<B>();
  if constexpr (requires { &B::MakeSampler; })
    problem.generator = {B::kMixedWeight, B::DeclareSampleOptions,
                         binding_internal::MakeSampler<B>};
  if constexpr (requires { &B::FormatPrompt; })
    BindHook<B, B::FormatPrompt>(problem.format_prompt);
  if constexpr (requires { &B::Canonicalize; })
    BindHook<B, B::Canonicalize>(problem.canonicalize);
  if constexpr (requires { &B::Replay; }) {
    BindHook<B, B::Replay>(problem.replay);
    problem.count_moves = B::CountMoves;
  }
  if constexpr (requires { &B::ApplyMoves; })
    BindHook<B, B::ApplyMoves>(problem.apply_moves);
  if constexpr (requires { &B::GetFlagHint; })
    BindHook<B, B::GetFlagHint>(problem.flag_hint);
  if constexpr (requires { &B::Draw; }) BindHook<B, B::Draw>(problem.draw);
  if constexpr (requires { &B::Trace; }) BindHook<B, B::Trace>(problem.trace);
  if constexpr (requires { &B::CheckJudgeBounds; })
    BindHook<B, B::CheckJudgeBounds>(problem.check_judge_bounds);
  if constexpr (requires { &B::ListCases; }) {
    static_assert(requires { &B::kJudgeLayout; }, "cases need judge text");
    BindHook<B, B::ListCases>(problem.list_cases);
  }
  if constexpr (requires { &B::ListSmallerCases; })
    BindHook<B, B::ListSmallerCases>(problem.list_smaller_cases);
  return problem;
}

}  // namespace solvemill
