// The output columns of `check`: the verdict's own, and those that --by,
// --sample and --keep pass through from the inputs.

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/schema.h"
#include "batch/formats/input_files.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/jobs/check/grade.h"

namespace solvemill {

// A grade, and the solved row that it is for.
struct GradedRow {
  const Batch& batch;
  size_t row;
  const Grade& grade;
};

struct VerdictColumn {
  std::string_view name;
  ValueType type;
  Value (*value)(const GradedRow& graded);

  // The flag that enables the column; empty if it is always present.
  std::string_view flag_name;
};

std::vector<VerdictColumn> GetVerdictColumns(bool bounds, bool details);

// Indexes into Batch::joined in a batch of verdicts.
enum JoinedList : size_t {
  kGroupRecords,
  kAnswerRecords,
  kInstanceRecords,
  kJoinedListCount
};

// A column of the answers or the instances. Its values are carried as JSON,
// unless it and the output are typed: then the sink reads the input record.
struct PassthroughColumn {
  enum class Origin {
    kGroup,  // `index` is among the answers' --by columns.
    kSample,
    kAnswer,         // `index` is a line of Answer::kept.
    kInstance,       // `index` is in Batch::kept.
    kInstanceField,  // The sink reads it from the instance struct.
    kProblem,
  };

  bool is_from_instance() const { return origin >= Origin::kInstance; }

  // Requires is_from_instance(). An instance field must be an integer.
  std::string_view GetJson(const Batch& batch, size_t row, Arena& arena) const;

  KeptColumn kept;
  Origin origin;
  size_t index = 0;
};

struct PassthroughRequest {
  std::vector<std::string> by;
  std::optional<std::string> sample;
  std::vector<std::string> keep;
};

struct PassthroughColumns {
  // Resolves the columns of `request`, and makes `answers` and `instances` keep
  // them. `form` is the output format's.
  static absl::StatusOr<PassthroughColumns> Plan(
      const PassthroughRequest& request, InputFiles& answers,
      InputFiles& instances, std::span<const VerdictColumn> verdict_columns,
      KeptForm form);

  std::vector<PassthroughColumn> by;
  std::vector<PassthroughColumn> outputs;  // In the order of the output.
  // For messages: an unread column of the instances that could be their id.
  std::string id_column_hint = "NAME";
  bool has_typed_columns = false;
  size_t group_column_count = 0;  // Columns of `by` that come from the answers.
};

}  // namespace solvemill
