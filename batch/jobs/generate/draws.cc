#include "batch/jobs/generate/draws.h"

#include <algorithm>
#include <atomic>
#include <cassert>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/random.h"
#include "batch/core/text.h"
#include "batch/formats/rows/cell.h"
#include "batch/problems/binding/sampler.h"
#include "batch/problems/registry.h"

namespace solvemill {
namespace {

using Clock = std::chrono::steady_clock;

void HashCombine(int64_t value, Fingerprint& fingerprint) {
  fingerprint = {MixBits(fingerprint.second + value),
                 fingerprint.first + fingerprint.second};
}

void HashCombine(const std::optional<int64_t>& value,
                 Fingerprint& fingerprint) {
  HashCombine(value.value_or(-1), fingerprint);
}

void HashCombine(IntList values, Fingerprint& fingerprint) {
  HashCombine(std::ssize(values), fingerprint);
  for (const int32_t value : values) HashCombine(value, fingerprint);
}

// Returns the problem's initial and 80 bits of `fingerprint`, in a form that no
// spreadsheet parses as a number.
std::string MakeInstanceId(const Schema& schema, Fingerprint fingerprint) {
  // Mixes the last values of the instance into both halves.
  HashCombine(0, fingerprint);
  HashCombine(0, fingerprint);
  return absl::StrFormat("%c-%016x%04x", schema.name.front(), fingerprint.first,
                         fingerprint.second >> 48);
}

absl::StatusOr<Sampler<void>> MakeSuiteSampler(const GenerateOptions& options,
                                               TableStore& tables) {
  const Problem& problem = GetProblem(*options.problem);
  ASSIGN_OR_RETURN(std::vector<Case> cases, ListSuiteCases(options, tables));
  const auto suite =
      std::make_shared<const std::vector<Case>>(std::move(cases));
  Sampler<void> sampler = {.population = std::ssize(*suite)};
  for (const Case& test_case : *suite)
    sampler.max_values =
        std::max(sampler.max_values, std::ssize(test_case.input));
  sampler.draw = [suite, &problem](Random&, const DrawContext& context,
                                   void* instance) -> absl::Status {
    // Threads may draw past the last case.
    const Case& test_case = (*suite)[context.draw_index % suite->size()];
    ASSIGN_OR_RETURN(const void* const parsed_instance,
                     ReadJudgeInput(problem, test_case.input, context.arena));
    std::memcpy(instance, parsed_instance, problem.schema.instance_bytes);
    return absl::OkStatus();
  };
  return sampler;
}

// A weighted choice among samplers.
class Mixture {
 public:
  struct Component {
    const Schema* schema;
    Sampler<void> sampler;
  };

  // Uses `problem`, or if it is unset every problem that has a generator.
  static absl::StatusOr<Mixture> Create(std::optional<ProblemId> problem,
                                        const SampleOptions& options,
                                        TableStore& tables) {
    Mixture mixture;
    for (const Problem& entry : GetProblems()) {
      if (problem ? problem != entry.schema.id : !entry.generator) continue;
      assert(entry.generator);
      if (!problem)
        mixture.weighted_indexes_.insert(mixture.weighted_indexes_.end(),
                                         entry.generator->mixed_weight,
                                         mixture.components_.size());
      ASSIGN_OR_RETURN(Sampler<void> sampler,
                       entry.generator->make_sampler(options, tables));
      mixture.Add(entry.schema, std::move(sampler));
    }
    return mixture;
  }

  void Add(const Schema& schema, Sampler<void> sampler) {
    population_ += std::min(sampler.population, kUnbounded - population_);
    max_values_ = std::max(max_values_, sampler.max_values);
    components_.push_back({&schema, std::move(sampler)});
  }

  const Component& Choose(Random& random) const {
    if (weighted_indexes_.empty()) return components_[0];
    return components_[weighted_indexes_[random.NextBelow(
        std::ssize(weighted_indexes_))]];
  }

  // See the members of Sampler.
  int64_t population() const { return population_; }
  int64_t max_values() const { return max_values_; }
  bool covers_population() const {
    return components_.size() == 1 && components_[0].sampler.covers_population;
  }
  bool uses_rejection() const {
    return components_.size() == 1 && components_[0].sampler.uses_rejection;
  }
  const std::string& hint() const { return components_[0].sampler.hint; }

 private:
  std::vector<Component> components_;
  std::vector<size_t> weighted_indexes_;  // An entry for each unit of weight.
  int64_t population_ = 0;
  int64_t max_values_ = 0;
};

// The instances that are drawn from one mixture and one seed.
struct Stratum {
  // With --per-answer, each answer is a class. A stratum has several only if
  // its mixture uses rejection sampling.
  int64_t class_count() const { return answers ? answers->size() : 1; }

  // Returns text such as " with the answer 7", for messages.
  std::string DescribeClass(int64_t class_index) const {
    return answers
               ? absl::StrCat(" with the answer ", answers->low + class_index)
               : "";
  }

  Mixture mixture;
  std::optional<Range> answers;
  int64_t quota;  // For each class.
  uint64_t seed;
};

// Splits a request into strata, which are drawn one after another. Without
// --per-answer there is only one.
class Strata {
 public:
  Strata(GenerateOptions options, TableStore& tables, std::stop_token stop)
      : options_(std::move(options)), tables_(tables) {
    options_.sample.stop = std::move(stop);
  }

  // Detects an unsatisfiable --max-answer before the other answers are drawn.
  absl::Status CheckMaxAnswer() const {
    if (!options_.per_answer) return absl::OkStatus();
    const int64_t max_answer = *options_.sample.max_answer;
    const absl::Status status = MakeMixture({max_answer, max_answer}).status();
    return options_.at_most && IsUnsatisfiable(status) ? absl::OkStatus()
                                                       : status;
  }

  // Saturates at kUnbounded.
  int64_t GetRequestedCount() const {
    if (options_.count) return *options_.count;
    const absl::int128 answer_count =
        absl::int128(*options_.sample.max_answer) + 1 -
        options_.sample.min_answer.value_or(0);
    return static_cast<int64_t>(std::min<absl::int128>(
        answer_count * *options_.per_answer, kUnbounded));
  }

  // Returns nullopt after the last stratum.
  absl::StatusOr<std::optional<Stratum>> Next() {
    while (!at_end_) {
      Stratum stratum = {
          .quota = options_.count.value_or(options_.per_answer.value_or(0)),
          .seed = options_.seed};
      absl::StatusOr<Mixture> mixture;
      at_end_ = true;
      if (options_.suite) {
        ASSIGN_OR_RETURN(Sampler<void> suite,
                         MakeSuiteSampler(options_, tables_));
        mixture.emplace().Add(GetProblem(*options_.problem).schema,
                              std::move(suite));
      } else if (options_.count) {
        mixture = Mixture::Create(options_.problem, options_.sample, tables_);
      } else {
        const int64_t max_answer = *options_.sample.max_answer;
        Range& answers = stratum.answers.emplace(next_answer_, next_answer_);
        mixture = MakeMixture(answers);
        const auto uses_rejection =
            [](const absl::StatusOr<Mixture>& candidate) {
              return candidate.ok() && candidate->uses_rejection();
            };
        while (
            uses_rejection(mixture) && answers.high < max_answer &&
            uses_rejection(MakeMixture({answers.high + 1, answers.high + 1})))
          ++answers.high;
        if (answers.size() > 1) mixture = MakeMixture(answers);
        stratum.seed = MixBits(MixBits(options_.seed + 1) + answers.low);
        at_end_ =
            answers.high == max_answer || stratum.quota == 0 ||
            (!mixture.ok() &&
             IsUnsatisfiable(MakeMixture({answers.low, max_answer}).status()));
        if (!at_end_) next_answer_ = answers.high + 1;
      }
      if (options_.at_most && IsUnsatisfiable(mixture.status())) continue;
      ASSIGN_OR_RETURN(stratum.mixture, std::move(mixture));
      RETURN_IF_ERROR(CheckPopulation(stratum));
      return stratum;
    }
    return std::nullopt;
  }

 private:
  absl::StatusOr<Mixture> MakeMixture(Range answers) const {
    SampleOptions sample = options_.sample;
    sample.min_answer = answers.low;
    sample.max_answer = answers.high;
    // Most draws for several answers are dropped, so the engine finds the next
    // moves of the remaining ones.
    if (answers.size() > 1) sample.next_moves = false;
    return Mixture::Create(options_.problem, sample, tables_);
  }

  absl::Status CheckPopulation(const Stratum& stratum) const {
    if (!options_.sample.unique || options_.at_most ||
        stratum.quota <= stratum.mixture.population())
      return absl::OkStatus();
    return MakeUnsatisfiableError(
        absl::StrCat("--unique: ", FormatCount(stratum.quota),
                     " different instances", stratum.DescribeClass(0),
                     " were asked for, but these flags allow at most ",
                     FormatCount(stratum.mixture.population()),
                     "; --at-most gives all there are"));
  }

  GenerateOptions options_;
  TableStore& tables_;
  int64_t next_answer_ = options_.sample.min_answer.value_or(0);
  bool at_end_ = false;
};

struct Draw {
  const Schema* schema;
  const void* instance;
  Fingerprint fingerprint;  // Set only for ids and filtering.
  const Outcome* outcome;   // Null unless the sampler has solved the instance.
  bool is_along;            // It is on the solution path of an earlier draw.
};

// Selects and orders the draws of a stratum that are written. Not thread-safe.
class DrawFilter {
 public:
  // `stratum` must outlive this.
  DrawFilter(const Stratum& stratum, const DrawSourceOptions& options)
      : stratum_(stratum),
        unique_(options.generate.sample.unique),
        at_most_(options.generate.at_most),
        excluded_(options.excluded),
        classes_(stratum.quota > 0 ? stratum.class_count() : 0) {}

  // If true, the number of draws that are needed is not known in advance.
  bool may_drop() const {
    return unique_ || excluded_ != nullptr || classes_.size() > 1;
  }

  bool is_done() const { return class_index_ == classes_.size(); }

  // Replaces `draws` with the draws to write now, which may include pending
  // ones that this filter owns. `failure` is the error that ended `draws`, and
  // is returned only if more draws are needed.
  absl::Status Apply(std::vector<Draw>& draws, const absl::Status& failure) {
    std::vector<Draw> out;
    out.reserve(draws.size());
    absl::Status end_status = failure;
    for (const Draw& draw : draws) {
      if (is_done()) break;
      if (constexpr int kPrefetchDistance = 16;
          may_drop() && &draws.back() - &draw >= kPrefetchDistance) {
        const Fingerprint& prefetch_key =
            (&draw)[kPrefetchDistance].fingerprint;
        seen_.prefetch(prefetch_key);
        if (excluded_ != nullptr) excluded_->prefetch(prefetch_key);
      }
      // The stall limit counts only independent draws.
      if (!draw.is_along) ++consecutive_drops_;
      if (AcceptDraw(draw, out)) consecutive_drops_ = 0;
      while (!is_done() && classes_[class_index_].count == stratum_.quota)
        FinishClass(out);
      if (!is_done() && IsExhausted()) {
        end_status = MakeExhaustionError();
        break;
      }
    }
    while (!is_done() && at_most_ && IsUnsatisfiable(end_status))
      FinishClass(out);
    draws = std::move(out);
    return is_done() ? absl::OkStatus() : end_status;
  }

 private:
  struct AnswerClass {
    int64_t count = 0;
    std::vector<Draw> pending;  // Until the classes before it are full.
  };

  bool AcceptDraw(const Draw& draw, std::vector<Draw>& out) {
    assert(classes_.size() == 1 || draw.outcome != nullptr);
    const size_t index =
        classes_.size() > 1 ? draw.outcome->answer - stratum_.answers->low : 0;
    assert(index < classes_.size());
    AnswerClass& answer_class = classes_[index];
    if (answer_class.count == stratum_.quota) return false;
    const bool is_excluded =
        excluded_ != nullptr && excluded_->contains(draw.fingerprint);
    if (unique_ || is_excluded) {
      if (!seen_.insert(draw.fingerprint).second || is_excluded) return false;
    }
    ++answer_class.count;
    index == class_index_ ? out.push_back(draw)
                          : answer_class.pending.push_back(CopyDraw(draw));
    return true;
  }

  bool IsExhausted() const {
    if (std::ssize(seen_) == stratum_.mixture.population()) return true;
    // With one uniformly drawn instance left, this many draws miss it with
    // probability e^-24. Each class of several gets about as many draws as it
    // would alone.
    const int64_t stall_limit =
        (classes_.size() > 1 ? 400'000 : 100'000) + 24 * std::ssize(seen_);
    return consecutive_drops_ > stall_limit &&
           !stratum_.mixture.covers_population();
  }

  absl::Status MakeExhaustionError() const {
    const bool has_seen_all =
        std::ssize(seen_) == stratum_.mixture.population();
    return MakeUnsatisfiableError(absl::StrCat(
        unique_ ? "--unique: " : "", "found only ",
        FormatCount(classes_[class_index_].count), " of ",
        FormatCount(stratum_.quota), unique_ ? " different" : "", " instances",
        stratum_.DescribeClass(class_index_),
        excluded_ != nullptr ? " that are not excluded" : "",
        has_seen_all
            ? "; there are no more"
            : absl::StrCat("; the next ", FormatCount(consecutive_drops_),
                           " draws gave none"),
        "; --at-most gives all there are",
        stratum_.answers ? stratum_.mixture.hint() : ""));
  }

  void FinishClass(std::vector<Draw>& out) {
    if (++class_index_ == classes_.size()) return;
    const std::vector<Draw> pending = std::move(classes_[class_index_].pending);
    out.insert(out.end(), pending.begin(), pending.end());
  }

  // Copies `draw` to `arena_`, since a pending draw outlives its chunk.
  Draw CopyDraw(Draw draw) {
    void* const instance =
        arena_.Allocate<char>(draw.schema->instance_bytes).data();
    std::memcpy(instance, draw.instance, draw.schema->instance_bytes);
    for (const Field& field : draw.schema->fields) {
      if (field.type != FieldType::kIntList) continue;
      IntList& list = field.GetValue<IntList>(instance);
      const std::span<int32_t> copy = arena_.Allocate<int32_t>(list.size());
      std::ranges::copy(list, copy.begin());
      list = copy;
    }
    draw.instance = instance;
    Outcome outcome = *draw.outcome;
    if (outcome.solution) outcome.solution = arena_.Copy(*outcome.solution);
    draw.outcome = new (arena_.Allocate<Outcome>(1).data()) Outcome(outcome);
    return draw;
  }

  const Stratum& stratum_;
  const bool unique_;
  const bool at_most_;
  const FingerprintSet* const excluded_;
  std::vector<AnswerClass> classes_;
  size_t class_index_ = 0;
  Arena arena_;
  FingerprintSet seen_;  // The instances that would be dropped if drawn again.
  int64_t consecutive_drops_ = 0;
};

bool HasRequestedColumns(const Outcome& outcome, const SolveOptions& options) {
  if (outcome.status != ResultStatus::kSolved) return true;
  return (outcome.solution || !options.solutions) &&
         std::ranges::none_of(kExtraColumns, [&](const ResultColumn& column) {
           return column.IsEnabled(options.extras) &&
                  IsNull(outcome.extras[column.field]);
         });
}

// The state that the chunks of one stratum share.
struct StratumState {
  StratumState(Stratum new_stratum, const DrawSourceOptions& options,
               const std::stop_token& stop)
      : stratum(std::move(new_stratum)),
        filter(stratum, options),
        forward_stop(stop, [this] { draw_stop.request_stop(); }) {}

  // Returns the draw count of the next chunk, or 0 if no more are needed.
  int64_t GetNextChunkSize() const {
    if (draw_stop.stop_requested() || stratum.quota == 0) return 0;
    return may_drop
               ? chunk_size.load()
               : std::min(chunk_size.load(), stratum.quota - assigned_count);
  }

  // A draw takes from nanoseconds to seconds, so chunks grow from one draw
  // until they reach kTargetTime or kMaxChunkValues.
  void AdaptChunkSize(int64_t draw_count, Clock::duration elapsed) {
    constexpr std::chrono::milliseconds kTargetTime{5};
    constexpr int64_t kMaxChunkValues = 1 << 16;
    const int64_t max_size =
        1 +
        kMaxChunkValues / std::max<int64_t>(stratum.mixture.max_values(), 16);
    chunk_size = std::clamp<int64_t>(elapsed < kTargetTime
                                         ? 2 * draw_count
                                         : draw_count * kTargetTime / elapsed,
                                     1, max_size);
  }

  const Stratum stratum;
  DrawFilter filter;
  const bool may_drop = filter.may_drop();
  std::stop_source draw_stop;
  const std::stop_callback<std::function<void()>> forward_stop;
  std::atomic<int64_t> chunk_size = 1;
  int64_t assigned_count = 0;
};

// Draws its instances in Scan(), and filters them in NumberRecords().
class DrawChunk final : public Chunk {
 public:
  DrawChunk(std::shared_ptr<StratumState> state, int64_t count,
            const DrawSourceOptions& options, std::shared_ptr<Arena> arena)
      : state_(std::move(state)),
        first_draw_(std::exchange(state_->assigned_count,
                                  state_->assigned_count + count)),
        draw_count_(count),
        options_(options),
        arena_(std::move(arena)) {
    // An arena's capacity may be twice its used size.
    constexpr size_t kInstanceBytes = 64 + sizeof(Outcome);
    const size_t list_bytes =
        state_->stratum.mixture.max_values() * sizeof(int32_t);
    memory_bytes = count * (sizeof(Draw) + 2 * (kInstanceBytes + list_bytes));
  }

  void Scan() override {
    const Clock::time_point start = Clock::now();
    arena_->Reset();
    draws_.reserve(draw_count_);
    const std::stop_token stop = state_->draw_stop.get_token();
    for (int64_t i = 0; i < draw_count_ && failure_.ok(); ++i)
      failure_ = DrawInstance(first_draw_ + i, stop);
    state_->AdaptChunkSize(draw_count_, Clock::now() - start);
  }

  absl::Status NumberRecords() override {
    absl::Status status = state_->filter.Apply(draws_, failure_);
    if (state_->filter.is_done()) state_->draw_stop.request_stop();
    progress_bytes = size = draws_.size();
    return status;
  }

 private:
  absl::Status DrawInstance(int64_t draw_index, const std::stop_token& stop) {
    if (stop.stop_requested()) return absl::CancelledError();
    Random random(state_->stratum.seed, draw_index);
    const auto& [schema, sampler] = state_->stratum.mixture.Choose(random);
    void* const instance =
        arena_->Allocate<char>(schema->instance_bytes).data();
    std::memset(instance, 0, schema->instance_bytes);
    RETURN_IF_ERROR(sampler.draw(
        random, {*arena_, stop, outcome_, along_, draw_index}, instance));
    AddDraw(*schema, instance, outcome_, /*is_along=*/false);
    for (const PathInstance& next : along_)
      AddDraw(*schema, next.instance, next.outcome, /*is_along=*/true);
    if (outcome_.status != ResultStatus::kUnspecified) outcome_ = {};
    along_.clear();
    return absl::OkStatus();
  }

  void AddDraw(const Schema& schema, const void* instance,
               const Outcome& outcome, bool is_along) {
    Draw& draw = draws_.emplace_back();
    draw.schema = &schema;
    draw.instance = instance;
    draw.is_along = is_along;
    if (state_->may_drop || options_.generate.ids)
      draw.fingerprint = ComputeFingerprint(schema, instance);
    if (outcome.status != ResultStatus::kUnspecified)
      draw.outcome = new (arena_->Allocate<Outcome>(1).data()) Outcome(outcome);
  }

  absl::Status Decode(size_t first, Batch& batch) const override {
    for (size_t row = 0; row < batch.size(); ++row) {
      const Draw& draw = draws_[first + row];
      batch.CopyInstance(*draw.schema, row, draw.instance);
      if (options_.generate.ids)
        batch.ids.Set(row, batch.arena().Copy(
                               MakeInstanceId(*draw.schema, draw.fingerprint)));
      if (options_.generate.labels && draw.outcome != nullptr &&
          HasRequestedColumns(*draw.outcome, options_.solve))
        batch.SetOutcome(row, *draw.outcome);
    }
    if (options_.generate.prompts) AddPrompts(batch);
    return absl::OkStatus();
  }

  void AddPrompts(Batch& batch) const {
    const KeptColumns& kept = options_.kept;
    batch.kept.resize(kept.columns.size());
    for (size_t row = 0; row < batch.size(); ++row) {
      const Cell prompt = {
          .type = Cell::Type::kText,
          .text = batch.arena().Copy(
              GetProblem(batch.problem(row))
                  .format_prompt(batch.instance(row),
                                 options_.generate.sample.solving))};
      batch.kept.back().Set(row,
                            FormatKeptCell(prompt, kept.form, batch.arena()));
    }
  }

  const std::shared_ptr<StratumState> state_;
  const int64_t first_draw_;
  const int64_t draw_count_;
  const DrawSourceOptions options_;
  const std::shared_ptr<Arena> arena_;
  std::vector<Draw> draws_;
  absl::Status failure_;  // The error that ended `draws_` early, if any.

  // The outputs of one draw. Constructing them per draw would slow fast
  // samplers.
  Outcome outcome_;
  std::vector<PathInstance> along_;
};

class DrawSource final : public Source {
 public:
  DrawSource(const DrawSourceOptions& options, const std::stop_token& stop)
      : options_(options),
        stop_(stop),
        strata_(options.generate, options.tables, stop) {}

  absl::Status Start() {
    RETURN_IF_ERROR(strata_.CheckMaxAnswer());
    return BeginNextStratum();
  }

  absl::StatusOr<std::shared_ptr<Chunk>> Next() override {
    while (!stop_.stop_requested()) {
      if (state_ == nullptr) return nullptr;
      if (const int64_t count = state_->GetNextChunkSize(); count > 0)
        return std::make_shared<DrawChunk>(state_, count, options_,
                                           arenas_.Acquire());
      RETURN_IF_ERROR(BeginNextStratum());
    }
    return absl::CancelledError();
  }

  std::optional<uint64_t> total_progress_bytes() const override {
    return strata_.GetRequestedCount();
  }

 private:
  absl::Status BeginNextStratum() {
    ASSIGN_OR_RETURN(std::optional<Stratum> stratum, strata_.Next());
    state_ = stratum ? std::make_shared<StratumState>(*std::move(stratum),
                                                      options_, stop_)
                     : nullptr;
    return absl::OkStatus();
  }

  const DrawSourceOptions options_;
  const std::stop_token stop_;
  Strata strata_;
  Pool<Arena> arenas_;
  std::shared_ptr<StratumState> state_;  // Null after the last stratum.
};

}  // namespace

Fingerprint ComputeFingerprint(const Schema& schema, const void* instance) {
  const uint64_t id = schema.id;
  Fingerprint fingerprint = {MixBits(id), MixBits(~id)};
  for (const Field& field : schema.fields)
    field.Visit(instance,
                [&](const auto& value) { HashCombine(value, fingerprint); });
  return fingerprint;
}

absl::StatusOr<std::vector<Case>> ListSuiteCases(const GenerateOptions& options,
                                                 TableStore& tables) {
  assert(options.suite && CheckOptions(options).ok());
  std::vector<Case> suite;
  RETURN_IF_ERROR(
      CaseGenerator(GetProblem(*options.problem), tables, options.sample.stop)
          .ListCases(*options.count, 0, options.seed, [&suite](Case test_case) {
            suite.push_back(std::move(test_case));
            return true;
          }));
  if (std::ssize(suite) < options.count)
    return MakeUnsatisfiableError(absl::StrCat("--suite: found only ",
                                               FormatCount(std::ssize(suite)),
                                               " different instances"));
  return suite;
}

absl::StatusOr<std::unique_ptr<Source>> MakeDrawSource(
    const DrawSourceOptions& options, const std::stop_token& stop) {
  RETURN_IF_ERROR(CheckOptions(options.generate));
  auto source = std::make_unique<DrawSource>(options, stop);
  RETURN_IF_ERROR(source->Start());
  return source;
}

}  // namespace solvemill
