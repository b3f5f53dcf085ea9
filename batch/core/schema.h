// Descriptions of results and instances as data. Formats iterate over
// kResultColumns and Schema::fields, so none has problem-specific code.

#pragma once

#include <array>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "batch/core/bytes.h"

namespace solvemill {

// The field numbers of the Result message.
enum class ResultField : uint8_t {
  kIndex = 1,
  kId,
  kProblem,
  kStatus,
  kAnswer,
  kSolution,
  kError,
  kLowerBound,
  kUpperBound,
  kNextMoves,
  kNodes,
  kSeconds,
};

// The flags that add columns to the results.
struct ExtraColumns {
  bool bounds = false;
  bool next_moves = false;
  bool search_stats = false;
};

enum class ValueType : uint8_t { kInteger, kText, kDouble };

// A value in an output's column, or null. Its text is not owned.
using Value = std::variant<std::monostate, int64_t, std::string_view, double>;

inline bool IsNull(const Value& value) { return value.index() == 0; }

struct ResultColumn {
  bool IsEnabled(const ExtraColumns& extras) const {
    return flag == nullptr || extras.*flag ||
           (also_with_search_stats && extras.search_stats);
  }

  ResultField field;
  std::string_view name;
  ValueType type;

  // The flag that enables the column; null if it is always present.
  bool ExtraColumns::* flag = nullptr;
  std::string_view flag_name;

  bool also_with_search_stats = false;
};

// In field number order. A new column needs a field in result.proto, a
// ResultField and an entry here.
inline constexpr auto kResultColumns = [] {
  using enum ResultField;
  using enum ValueType;
  using Flags = ExtraColumns;
  return std::to_array<ResultColumn>({
      {kIndex, "index", kInteger},
      {kId, "id", kText},
      {kProblem, "problem", kText},
      {kStatus, "status", kText},
      {kAnswer, "answer", kInteger},
      {kSolution, "solution", kText},
      {kError, "error", kText},
      {kLowerBound, "lower_bound", kInteger, &Flags::bounds, "bounds", true},
      {kUpperBound, "upper_bound", kInteger, &Flags::bounds, "bounds"},
      {kNextMoves, "next_moves", kText, &Flags::next_moves, "next-moves"},
      {kNodes, "nodes", kInteger, &Flags::search_stats, "search-stats"},
      {kSeconds, "seconds", kDouble, &Flags::search_stats, "search-stats"},
  });
}();

constexpr size_t GetColumnIndex(ResultField field) {
  return static_cast<size_t>(field) - 1;
}

// The columns that require a flag. The preceding ones are in every result, and
// the encoders have specialized code for them, for speed.
inline constexpr auto kExtraColumns =
    std::span(kResultColumns)
        .subspan<GetColumnIndex(ResultField::kError) + 1>();

// A `T` for each of the extra columns.
template <typename T>
class ByExtraColumn : public std::array<T, kExtraColumns.size()> {
 public:
  auto& operator[](this auto&& self, ResultField field) {
    assert(field >= kExtraColumns.front().field);
    return self.data()[GetColumnIndex(field) -
                       GetColumnIndex(kExtraColumns.front().field)];
  }
};

inline std::vector<std::string_view> GetResultColumnNames(ExtraColumns extras) {
  std::vector<std::string_view> names;
  for (const ResultColumn& column : kResultColumns) {
    if (column.IsEnabled(extras)) names.push_back(column.name);
  }
  return names;
}

// The schema's Status enum.
enum class ResultStatus : uint8_t {
  kUnspecified = 0,  // Not solved yet.
  kSolved = 1,
  kUnsolvable = 2,
  kInvalid = 3,
  kGaveUp = 4,
  kBounded = 5,
};

// Indexed by ResultStatus.
inline constexpr std::array<std::string_view, 6> kStatusEnumNames = {
    "STATUS_UNSPECIFIED", "STATUS_SOLVED",  "STATUS_UNSOLVABLE",
    "STATUS_INVALID",     "STATUS_GAVE_UP", "STATUS_BOUNDED",
};

// The answer of an unsolvable instance, and the minimum valid answer.
inline constexpr int64_t kUnsolvable = -1;

// Computed without a branch, since half of all random boards are unsolvable.
constexpr ResultStatus GetAnswerStatus(int64_t answer) {
  return static_cast<ResultStatus>(1 + (static_cast<uint64_t>(answer) >> 63));
}

constexpr bool HasAnswer(ResultStatus status) {
  return status == ResultStatus::kSolved || status == ResultStatus::kUnsolvable;
}

// Proven inclusive bounds on an answer.
struct Bounds {
  bool operator==(const Bounds&) const = default;

  int64_t lower = 0;
  int64_t upper = 0;
};

// The result of solving one instance: a status, and an answer or an error. Its
// text is not owned, and is usually in a batch's arena.
struct Outcome {
  static Outcome Answer(int64_t answer) {
    return {GetAnswerStatus(answer), answer};
  }
  static Outcome Invalid(std::string_view error) {
    return {.status = ResultStatus::kInvalid, .error = error};
  }
  static Outcome GaveUp() { return {.status = ResultStatus::kGaveUp}; }

  bool has_answer() const { return HasAnswer(status); }

  // Returns nullopt unless both bounds are set.
  std::optional<Bounds> bounds() const {
    const auto* lower = std::get_if<int64_t>(&extras[ResultField::kLowerBound]);
    const auto* upper = std::get_if<int64_t>(&extras[ResultField::kUpperBound]);
    if (lower == nullptr || upper == nullptr) return std::nullopt;
    return Bounds{*lower, *upper};
  }
  void set_bounds(Bounds bounds) {
    extras[ResultField::kLowerBound] = bounds.lower;
    extras[ResultField::kUpperBound] = bounds.upper;
  }

  ResultStatus status = ResultStatus::kUnspecified;
  int64_t answer = 0;
  std::optional<std::string_view> solution;
  std::string_view error;
  ByExtraColumn<Value> extras{};
};

using IntList = std::span<const int32_t>;

// A value of the schema's Problem enum.
using ProblemId = uint8_t;
inline constexpr ProblemId kNoProblem = 0;

// The wire format's tags are read and written as one byte, which holds field
// numbers up to this.
inline constexpr int kMaxFieldNumber = 15;

// Each problem takes a field of the Instance message, so ids stay below this.
inline constexpr size_t kMaxProblemIds = kMaxFieldNumber;

// The maximum bytes copied for a name of the Problem or Status enum.
inline constexpr size_t kMaxEnumNameBytes = 32;

// A field's identifiers in protobuf, JSON and Arrow.
struct FieldName {
  constexpr FieldName(int number, std::string_view name)
      : FieldName(number, name, name) {}

  // In a binding's constants, a number out of range does not compile.
  constexpr FieldName(int number, std::string_view name,
                      std::string_view camel_case_name)
      : number(number), name(name), camel_case_name(camel_case_name) {
    if (number < 1 || number > kMaxFieldNumber) std::abort();
  }

  bool Matches(std::string_view key) const {
    return IsSameText(key, name) || IsSameText(key, camel_case_name);
  }

  int number;
  std::string_view name;
  std::string_view camel_case_name;  // Also accepted in JSON.
};

enum class FieldType : uint8_t { kInt32, kOptionalInt64, kIntList };

template <typename Value>
constexpr FieldType GetFieldType() {
  if constexpr (std::same_as<Value, int32_t>) {
    return FieldType::kInt32;
  } else if constexpr (std::same_as<Value, IntList>) {
    return FieldType::kIntList;
  } else {
    static_assert(std::same_as<Value, std::optional<int64_t>>,
                  "A field is an int32_t, an optional int64_t or an IntList");
    return FieldType::kOptionalInt64;
  }
}

enum class FieldRole : uint8_t {
  kOther,
  kBoard,  // A list that may be written as text/grid.h describes.
  kWidth,  // May be inferred from the length of a board's rows.
};

// A field, and its offset in the solver's Instance struct.
struct Field : FieldName {
  // The field's value in `instance`, which is of the field's problem.
  template <typename Value>
  Value& GetValue(void* instance) const {
    assert(type == GetFieldType<Value>());
    return *reinterpret_cast<Value*>(static_cast<char*>(instance) + offset);
  }
  template <typename Value>
  const Value& GetValue(const void* instance) const {
    return GetValue<Value>(const_cast<void*>(instance));
  }

  // Returns `visit(std::type_identity<Value>())` for the field's type.
  template <typename Visitor>
  auto VisitType(Visitor&& visit) const {
    if (type == FieldType::kIntList)
      return visit(std::type_identity<IntList>());
    if (type == FieldType::kInt32) return visit(std::type_identity<int32_t>());
    return visit(std::type_identity<std::optional<int64_t>>());
  }

  // Returns `visit(value)` for the field's value in `instance`. The value is
  // const if `instance` points to const.
  template <typename Visitor>
  auto Visit(auto* instance, Visitor&& visit) const {
    return VisitType([&]<typename Value>(std::type_identity<Value>) {
      return visit(GetValue<Value>(instance));
    });
  }

  // Whether the value differs from its default: nullopt, 0 or an empty list.
  bool IsSetIn(const void* instance) const;

  FieldType type;
  size_t offset;
  FieldRole role = FieldRole::kOther;
};

struct Schema {
  // Counts the fields and list elements of `instance`, for sizing a buffer.
  size_t CountValues(const void* instance) const;

  // `key` may be in snake or camel case. Returns null if no field matches.
  const Field* FindFieldByName(std::string_view key) const {
    for (const Field& candidate : fields) {
      if (candidate.Matches(key)) return &candidate;
    }
    return nullptr;
  }

  // Returns the first field with `role`, or null.
  const Field* FindFieldByRole(FieldRole role) const;

  ProblemId id = kNoProblem;
  std::string_view name;       // On the command line.
  std::string_view enum_name;  // In the Problem enum.
  FieldName field;             // In the Instance message.
  std::vector<Field> fields;   // In the order of their numbers.

  // The size of the solver's Instance struct, which is trivially copyable and
  // all zeros when no field is set.
  size_t instance_bytes = 0;
};

}  // namespace solvemill
