// Tests a fourth problem, defined only here, whose binding has the required
// members and one option. See "Adding a problem" in docs/architecture.md.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/jobs/check/check.h"
#include "batch/jobs/convert.h"
#include "batch/jobs/generate/generate.h"
#include "batch/jobs/show/show.h"
#include "batch/jobs/solve/solve.h"
#include "batch/jobs/stats.h"
#include "batch/problems/binding/binding.h"
#include "batch/problems/registry.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/files.h"

namespace solvemill {
namespace {

using ::testing::HasSubstr;

// The answer is the index of `needle` in `values`, or -1.
struct FindBinding {
  struct Instance {
    IntList values;
    std::optional<int64_t> needle;
  };

  static constexpr std::string_view kName = "find";
  static constexpr std::string_view kEnumName = "PROBLEM_FIND";
  static constexpr FieldName kField{5, "find"};
  static constexpr std::tuple kFields{
      FieldBinding({1, "values"}, &Instance::values),
      FieldBinding({2, "needle"}, &Instance::needle),
  };

  static absl::Status Validate(const Instance& instance) {
    return instance.needle ? absl::OkStatus()
                           : absl::InvalidArgumentError("needle is absent");
  }

  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext&) {
    const auto found = std::ranges::find(instance.values, *instance.needle);
    return Outcome::Answer(found == instance.values.end()
                               ? kUnsolvable
                               : found - instance.values.begin());
  }
};

constexpr ProblemId kFind = 4;

// Adds the flag --first N to FindBinding, which starts the indexes at N.
struct FindFromBinding : FindBinding {
  struct Values {
    int first = 0;
  };

  static OptionGroups DeclareOptions(BindingOptions& options, ExtraColumns&) {
    return {
        .solving = {MakeIntegerOption({"first", "N", "The first index"}, 0, 9,
                                      options.GetMutable<Values>().first)}};
  }

  static absl::StatusOr<Outcome> Solve(const Instance& instance,
                                       const SolveContext& context) {
    const Outcome found = *FindBinding::Solve(instance, context);
    const int first = context.options.bindings.Get<Values>().first;
    return found.answer < 0 ? found : Outcome::Answer(first + found.answer);
  }
};

struct WithoutSolve : FindBinding {
  static void Solve() {}
};
static_assert(Binding<FindBinding> && !Binding<WithoutSolve>);

// A field number that does not fit a one-byte tag does not compile.
template <int kNumber>
concept IsFieldNumber = requires {
  typename std::integral_constant<int, FieldName(kNumber, "").number>;
};
static_assert(IsFieldNumber<15> && !IsFieldNumber<16> && !IsFieldNumber<0>);

class NewProblemTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    RegisterProblem(BindProblem<FindFromBinding>());
  }

  static void ExpectUnsupported(const absl::Status& status,
                                std::string_view feature) {
    EXPECT_TRUE(IsUsageError(status)) << status;
    EXPECT_THAT(status.message(),
                HasSubstr(absl::StrCat("the problem find has no ", feature)));
  }

  TestDirectory directory_;
  ReadOptions input_{.paths = {directory_.Write(
                         "in.jsonl",
                         R"({"id":"a","find":{"values":[7,8,9],"needle":9}}
{"hide_and_seek":{"start":5,"target":17}}
{"find":{"values":[7],"needle":1}}
{"find":{}}
)")}};
};

TEST_F(NewProblemTest, IsSolvedAndSummarizedThroughJsonAndBinpb) {
  const std::string instances = directory_.GetPath("in.binpb");
  const std::string results = directory_.GetPath("out.binpb");
  ASSERT_EQ(ConvertFiles({input_, {instances}}).status(), absl::OkStatus());
  ASSERT_EQ(SolveFiles({{{instances}}, {results}}).status(), absl::OkStatus());
  ASSERT_EQ(
      ConvertFiles({{{results}}, {directory_.GetPath("out.jsonl")}}).status(),
      absl::OkStatus());
  EXPECT_EQ(
      directory_.Read("out.jsonl"),
      R"({"index":0,"id":"a","problem":"PROBLEM_FIND","status":"STATUS_SOLVED","answer":2,"solution":null,"error":null}
{"index":1,"id":null,"problem":"PROBLEM_HIDE_AND_SEEK","status":"STATUS_SOLVED","answer":2,"solution":null,"error":null}
{"index":2,"id":null,"problem":"PROBLEM_FIND","status":"STATUS_UNSOLVABLE","answer":-1,"solution":null,"error":null}
{"index":3,"id":null,"problem":"PROBLEM_FIND","status":"STATUS_INVALID","answer":null,"solution":null,"error":"needle is absent"}
)");
  const ProblemSummary summary =
      SummarizeFiles({{directory_.GetPath("out.jsonl")}}, {})->problems.back();
  EXPECT_EQ(std::tie(summary.problem, summary.solved, summary.unsolvable,
                     summary.invalid),
            std::tuple(kFind, 1, 1, 1));
}

TEST_F(NewProblemTest, GradesAnswersButNotSolutions) {
  CheckJob job{input_,
               {{directory_.Write("answers.txt", "2\n2\n0\n0\n")}},
               directory_.GetPath("verdicts.jsonl")};
  EXPECT_EQ(CheckAnswerFiles(job)->groups[0].overall.verdicts,
            (VerdictCounts{2, 0, 1, 0, 0, 1}));
  job.answers.paths = {
      directory_.Write("answers.jsonl", R"({"index":0,"solution":"RR"})")};
  ExpectUnsupported(CheckAnswerFiles(job).status(), "replay");
}

TEST_F(NewProblemTest, BindingOptionIsASolveFlag) {
  SolveJob job{input_, {directory_.GetPath("out.txt")}};
  for (const Option& option : DeclareOptions(job)) {
    if (option.label.name == "first") {
      ASSERT_EQ(option.set("5"), absl::OkStatus());
    }
  }
  ASSERT_EQ(SolveFiles(job).status(), absl::OkStatus());
  EXPECT_EQ(directory_.Read("out.txt"), "7\n2\n-1\ninvalid\n");
}

TEST_F(NewProblemTest, EachCommandNamesTheMissingFeature) {
  ExpectUnsupported(
      ConvertFiles({input_, {directory_.GetPath("out.txt")}}).status(),
      "judge text");
  ExpectUnsupported(SolveFiles({{.paths = {directory_.Write("in.txt", "1 2\n")},
                                 .problem = kFind}})
                        .status(),
                    "judge text");
  ExpectUnsupported(
      GenerateInstances({.options = {.problem = kFind, .count = 1}}).status(),
      "generator");
  ExpectUnsupported(
      GenerateInstances(
          {.options = {.problem = kFind, .count = 1, .prompts = true}})
          .status(),
      "template for --prompts");
  ExpectUnsupported(ShowInstance({input_}), "drawing");
}

TEST_F(NewProblemTest, MixedWorkloadOmitsProblemWithoutGenerator) {
  ASSERT_EQ(GenerateInstances({.options = {.count = 100},
                               .output = {directory_.GetPath("mixed.jsonl")}})
                .status(),
            absl::OkStatus());
  EXPECT_THAT(directory_.Read("mixed.jsonl"),
              testing::AllOf(HasSubstr(R"("find":null)"),
                             testing::Not(HasSubstr(R"("find":{)"))));
}

}  // namespace
}  // namespace solvemill
