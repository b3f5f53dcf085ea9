// Instances of hide and seek: samplers for `generate`, and cases for `stress`.

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/problems/hide_and_seek/binding.h"
#include "solvers/hide_and_seek/solver.h"

namespace solvemill {
namespace {

using Pair = hide_and_seek::Instance;

constexpr int64_t kDefaultMaxPosition = 100'000;

struct HideAndSeekSampleOptions {
  std::optional<int64_t> max_position;
};

// SquareDomain and BandDomain map points to the pairs whose answer is in a
// range, with exactly one point per pair. A point has a coordinate on each of
// axes(), and GetPair() returns its pair, or nullopt.
using Axes = std::array<Range, 3>;
using Point = std::array<int64_t, 3>;

// Has a point for every pair of positions.
class SquareDomain {
 public:
  SquareDomain(Range positions, Range answers)
      : positions_(positions), answers_(answers) {}

  Axes axes() const { return {Range(), positions_, positions_}; }

  std::optional<Pair> GetPair(const Point& point) const {
    const Pair pair = {point[1], point[2]};
    if (!answers_.Contains(hide_and_seek::Solve(pair))) return std::nullopt;
    return pair;
  }

 private:
  Range positions_;
  Range answers_;
};

// For answers that few pairs have. An optimal route with j teleports first
// walks to target >> j or the next position, and later takes at most j steps.
// So the start is above or below those two positions by nearly the answer,
// which gives two narrow bands for each j.
class BandDomain {
 public:
  BandDomain(Range positions, Range answers)
      : positions_(positions), answers_(answers), targets_(positions) {
    // Unless it only walks down, an optimal route first walks at most half as
    // far as the position it reaches; otherwise one teleport more or fewer is
    // faster.
    const int max_teleports = std::bit_width<uint64_t>(positions.high);
    for (int j = 0; j <= max_teleports; ++j) {
      if (answers.low - j <= (positions.high >> j) / 2 + 2)
        band_count_ = 2 * j + 2;
    }
    walk_lengths_ = {std::max<int64_t>(answers.low - band_count_ / 2 - 1, 0),
                     answers.high};
    if (band_count_ == 1) targets_.high -= answers.low;
  }

  Axes axes() const {
    return {Range{0, band_count_ - 1}, targets_, walk_lengths_};
  }

  std::optional<Pair> GetPair(const Point& point) const {
    const auto [band, target, walk_length] = point;
    const int64_t start = ComputeStart(band, target, walk_length);
    if (positions_.Contains(start) &&
        answers_.Contains(hide_and_seek::Solve({start, target})) &&
        IsFirstContainingBand(band, start, target)) {
      return Pair{start, target};
    }
    return std::nullopt;
  }

 private:
  static int64_t ComputeStart(int64_t band, int64_t target,
                              int64_t walk_length) {
    const int64_t pivot = target >> (band / 2);
    return band % 2 == 0 ? pivot + 1 + walk_length : pivot - walk_length;
  }

  // Prevents oversampling of pairs in overlapping bands.
  bool IsFirstContainingBand(int64_t band, int64_t start,
                             int64_t target) const {
    for (int other_band = 0; other_band < band; ++other_band) {
      const int64_t near_start =
          ComputeStart(other_band, target, walk_lengths_.low);
      const int64_t far_start =
          ComputeStart(other_band, target, walk_lengths_.high);
      if (std::min(near_start, far_start) <= start &&
          start <= std::max(near_start, far_start))
        return false;
    }
    return true;
  }

  Range positions_;
  Range answers_;
  Range targets_;
  Range walk_lengths_;
  int band_count_ = 1;  // The first band holds the routes that only walk down.
};

absl::uint128 CountPoints(const Axes& axes) {
  return absl::uint128(axes[0].size()) * axes[1].size() * axes[2].size();
}

template <typename Domain>
int64_t CountPairs(const Domain& domain) {
  const auto [xs, ys, zs] = domain.axes();
  int64_t pair_count = 0;
  for (int64_t x = xs.low; x <= xs.high; ++x) {
    for (int64_t y = ys.low; y <= ys.high; ++y) {
      for (int64_t z = zs.low; z <= zs.high; ++z)
        pair_count += domain.GetPair({x, y, z}) ? 1 : 0;
    }
  }
  return pair_count;
}

// `draw(random)` returns one of at most `population` pairs.
template <typename Draw>
Sampler<Pair> MakePairSampler(absl::uint128 population, Draw draw) {
  return {.draw =
              [draw](Random& random, const DrawContext&, Pair* pair) {
                *pair = draw(random);
                return absl::OkStatus();
              },
          .population = static_cast<int64_t>(
              std::min<absl::uint128>(population, kUnbounded)),
          .max_values = 2};
}

// Samples the pairs of `domain` uniformly.
template <typename Domain>
Sampler<Pair> MakeDomainSampler(const Domain& domain, bool unique) {
  constexpr int64_t kMaxEnumeratedPoints = 1 << 26;
  const Axes axes = domain.axes();
  absl::uint128 population = CountPoints(axes);
  if (unique && population <= kMaxEnumeratedPoints)
    population = CountPairs(domain);
  return MakePairSampler(population, [domain, axes](Random& random) {
    while (true) {
      const Point point = {random.NextInRange(axes[0]),
                           random.NextInRange(axes[1]),
                           random.NextInRange(axes[2])};
      if (const std::optional<Pair> pair = domain.GetPair(point)) return *pair;
    }
  });
}

using Visitor = CaseVisitor<Pair>;

constexpr int64_t kJudgeMax = 100'000;  // The judge's maximum position.
constexpr int64_t kMaxPowerOfTwo = std::bit_floor(uint64_t{kJudgeMax});

void VisitPairs(std::span<const Pair> pairs, Visitor visit) {
  for (const Pair& pair : pairs) {
    if (!visit(&pair)) return;
  }
}

// In ascending order of start + target, which measures the size of a case.
void VisitSmallestPairs(int64_t sum_limit, Visitor visit) {
  for (int64_t sum = 0; sum < sum_limit; ++sum) {
    for (int64_t start = 0; start <= sum; ++start) {
      const Pair pair = {start, sum - start};
      if (!visit(&pair)) return;
    }
  }
}

constexpr Pair kEdgeCases[] = {
    // Position 0, where a teleport has no effect; and start equal to target.
    {0, 0},
    {0, 1},
    {1, 0},
    {1, 1},
    {0, 2},
    // A teleport and a step reach the same position.
    {1, 2},
    {1, 4},
    // A step back before a teleport, and after one.
    {4, 6},
    {4, 7},
    {5, 17},
    // The maximum position and its predecessor.
    {kJudgeMax, kJudgeMax},
    {kJudgeMax - 1, kJudgeMax},
    {kJudgeMax, kJudgeMax - 1},
    // A teleport to, above and just below the maximum position.
    {kJudgeMax / 2, kJudgeMax},
    {kJudgeMax / 2, kJudgeMax - 1},
    {kJudgeMax / 2 + 1, kJudgeMax},
    {kJudgeMax / 2 - 1, kJudgeMax - 1},
    // A long walk back before the teleport, or a long walk to the target.
    {kJudgeMax / 4 * 3, kJudgeMax},
    {kJudgeMax / 4 * 3 + 1, kJudgeMax},
    // Only teleports, or one additional step.
    {1, kMaxPowerOfTwo},
    {1, kMaxPowerOfTwo - 1},
    {1, kMaxPowerOfTwo + 1}};

Pair FindHardestPair(int64_t start) {
  return {start,
          std::ranges::max(std::views::iota(start, kJudgeMax + 1), {},
                           [start](int64_t target) {
                             return hide_and_seek::Solve({start, target});
                           })};
}

Pair SamplePair(Random& random) {
  const auto sample_position = [&random] {
    return random.NextBelow(3) == 0 ? random.NextInRange({0, kJudgeMax})
                                    : SampleLogUniform(random, {0, kJudgeMax});
  };
  Pair pair = {sample_position(), sample_position()};
  // If start > target the route only walks, so make that case rare.
  if (pair.start > pair.target && random.NextBelow(8) != 0)
    std::swap(pair.start, pair.target);
  return pair;
}

}  // namespace

Options HideAndSeekBinding::DeclareSampleOptions(SampleOptions& options) {
  auto& flags = options.bindings.GetMutable<HideAndSeekSampleOptions>();
  return {MakeIntegerOption(
      {"max-position", "N", "Hide and seek: maximum position (default 100000)"},
      0, kMaxInt64, flags.max_position)};
}

absl::StatusOr<Sampler<Pair>> HideAndSeekBinding::MakeSampler(
    const SampleOptions& options, TableStore&) {
  const auto& flags = options.bindings.Get<HideAndSeekSampleOptions>();
  const Range positions = {0, flags.max_position.value_or(kDefaultMaxPosition)};
  RETURN_IF_ERROR(CheckSize("--max-position", {positions.high, positions.high},
                            {0, hide_and_seek::kMaxPosition}));

  if (options.unsolvable)
    return MakeUnsatisfiableError("no game of hide and seek is unsolvable");

  // The longest route walks from the maximum position down to 0.
  const Range answers =
      options.GetAnswerRange(positions.high).value_or(positions);
  if (answers.size() <= 0) {
    return MakeUnsatisfiableError(
        absl::StrCat("no game of hide and seek takes ", answers.low,
                     " seconds when --max-position is ", positions.high));
  }
  const SquareDomain square(positions, answers);
  if (answers.size() == positions.size()) {
    return MakePairSampler(CountPoints(square.axes()), [=](Random& random) {
      return Pair{random.NextInRange(positions), random.NextInRange(positions)};
    });
  }
  const BandDomain bands(positions, answers);
  return CountPoints(bands.axes()) < CountPoints(square.axes())
             ? MakeDomainSampler(bands, options.unique)
             : MakeDomainSampler(square, options.unique);
}

absl::Status HideAndSeekBinding::CheckJudgeBounds(const Instance& instance) {
  RETURN_IF_ERROR(
      CheckJudgeRange("start", instance.start.value_or(0), {0, kJudgeMax}));
  return CheckJudgeRange("target", instance.target.value_or(0), {0, kJudgeMax});
}

absl::Status HideAndSeekBinding::ListCases(CaseKind kind,
                                           const CaseContext& context,
                                           Visitor visit) {
  switch (kind) {
    case CaseKind::kEdge:
      VisitPairs(kEdgeCases, visit);
      break;
    case CaseKind::kSmallest:
      VisitSmallestPairs(kJudgeMax + 1, visit);
      break;
    case CaseKind::kExtreme:
      VisitPairs({{{kJudgeMax, 0},
                   {0, kJudgeMax},
                   {1, kJudgeMax},
                   {0, kJudgeMax - 1},
                   FindHardestPair(0),
                   FindHardestPair(kJudgeMax / 3)}},
                 visit);
      break;
    case CaseKind::kRandom:
      for (Pair pair = SamplePair(context.random); visit(&pair);)
        pair = SamplePair(context.random);
  }
  return absl::OkStatus();
}

absl::Status HideAndSeekBinding::ListSmallerCases(const Instance& instance,
                                                  const CaseContext&,
                                                  Visitor visit) {
  constexpr int64_t kExhaustiveSumLimit = 24;
  const int64_t start = *instance.start;
  const int64_t target = *instance.target;
  VisitSmallestPairs(std::min(start + target, kExhaustiveSumLimit), visit);
  std::vector<Pair> pairs = {{0, target}, {1, target}, {start, 0}};
  for (int64_t step = 1; step <= start + target; step *= 2) {
    pairs.insert(pairs.end(), {{start / step, target / step},
                               {start / step, target},
                               {start, target / step},
                               {start - step, target},
                               {start, target - step},
                               {start - step, target - step},
                               {start - step, target - 2 * step}});
  }
  const auto get_sum = [](Pair pair) { return *pair.start + *pair.target; };
  std::erase_if(pairs, [&](Pair pair) {
    return *pair.start < 0 || *pair.target < 0 ||
           get_sum(pair) >= start + target;
  });
  std::ranges::stable_sort(pairs, {}, get_sum);
  VisitPairs(pairs, visit);
  return absl::OkStatus();
}

}  // namespace solvemill
