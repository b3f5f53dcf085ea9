// Instances of sharks: the sampler for `generate`, and cases for `stress`.

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "batch/core/errors.h"
#include "batch/core/text.h"
#include "batch/problems/sharks/binding.h"
#include "batch/problems/sharks/games.h"
#include "solvers/sharks/solver.h"

namespace solvemill {
namespace {

struct SharksSampleOptions {
  std::optional<Range> grid_size;
  std::optional<Range> sharks;
  std::optional<Range> scent;
  bool any_color = false;
  std::optional<int64_t> time_limit;
};

// Excludes grids that are too small for the minimum number of sharks.
absl::StatusOr<GameSizes> MakeGameSizes(const SharksSampleOptions& options) {
  const GameSizes defaults;
  GameSizes sizes = {options.grid_size.value_or(defaults.grid),
                     options.sharks.value_or(defaults.sharks),
                     options.scent.value_or(defaults.scent), options.any_color};
  RETURN_IF_ERROR(CheckSize("--grid-size", sizes.grid,
                            {sharks::kMinSize, sharks::kMaxSize}));
  RETURN_IF_ERROR(
      CheckSize("--sharks", sizes.sharks, {sharks::kMinSharks, kUnbounded}));
  RETURN_IF_ERROR(
      CheckSize("--scent", sizes.scent, {1, sharks::kMaxScentDuration}));
  const int64_t max_sharks = sizes.GetMaxSharks(sizes.grid.high);
  if (sizes.sharks.low > max_sharks) {
    return MakeUsageError(absl::StrCat(
        "--sharks: ", sizes.sharks.low, " are too many; --grid-size ",
        sizes.grid.high, " takes at most ", max_sharks));
  }
  while (sizes.GetMaxSharks(sizes.grid.low) < sizes.sharks.low)
    ++sizes.grid.low;
  sizes.sharks.high = std::min(sizes.sharks.high, max_sharks);
  return sizes;
}

std::string FormatSizeHint(Range answers) {
  constexpr int64_t kShortGameSeconds = 50;
  if (answers.high < kShortGameSeconds)
    return "; widen the range, or change --grid-size, --sharks or --scent";
  const GameSizes sizes = GetLongGameSizes(answers);
  return absl::StrFormat(
      "; for such games, try --grid-size %d..%d --sharks %d..%d --scent %d..%d",
      sizes.grid.low, sizes.grid.high, sizes.sharks.low, sizes.sharks.high,
      sizes.scent.low, sizes.scent.high);
}

struct GameSpec {
  GameSizes sizes;
  int32_t time_limit;
  std::optional<Range> answers;
};

// Only simulation gives the answer, so this uses rejection sampling, with a
// budget of a few seconds for any sizes.
absl::StatusOr<sharks::Instance> DrawMatchingGame(const GameSpec& spec,
                                                  Random& random,
                                                  const DrawContext& context) {
  constexpr int64_t kBudget = 200'000'000;
  constexpr int64_t kSharkCost = 100;  // A cell costs 1.
  const std::span buffer =
      context.arena.Allocate<int32_t>(spec.sizes.GetMaxValues());
  const Range answers = spec.answers.value_or(Range());
  int64_t attempt_count = 0;
  for (int64_t cost = 0; cost < kBudget; ++attempt_count) {
    sharks::Instance instance = DrawGame(random, spec.sizes, buffer);
    instance.time_limit = spec.time_limit;
    if (!spec.answers) return instance;
    sharks::Instance truncated_game = instance;
    if (answers.high > 0) truncated_game.time_limit = answers.high;
    const int32_t answer = sharks::Solve(truncated_game, nullptr, context.stop);
    if (context.stop.stop_requested()) return absl::CancelledError();
    if (answers.Contains(answer)) {
      context.outcome = Outcome::Answer(answer);
      return instance;
    }
    // A game lasts at least about `scent_duration` seconds.
    const int64_t length =
        1 + std::min<int64_t>(instance.scent_duration,
                              sharks::GetTimeLimit(truncated_game)) /
                (sharks::kDefaultTimeLimit + 1);
    cost += std::ssize(instance.grid) +
            kSharkCost * std::ssize(instance.facing) * length;
  }
  const std::string prefix =
      absl::StrCat("none of ", FormatCount(attempt_count), " games of sharks ");
  if (answers.low == kUnsolvable)
    return MakeUnsatisfiableError(
        prefix + "was unsolvable; change --grid-size, --sharks or --scent");
  return MakeUnsatisfiableError(absl::StrCat(prefix, "took ", answers.low,
                                             " to ", answers.high, " seconds",
                                             FormatSizeHint(answers)));
}

using Visitor = CaseVisitor<sharks::Instance>;
using sharks::kPrioritiesPerShark;

// The judge's bounds.
constexpr int32_t kMaxGrid = 20;
constexpr int32_t kMaxScent = 1000;
constexpr int32_t kTimeLimit = 1000;

// A game that owns its lists.
struct Game {
  explicit Game(const sharks::Instance& game)
      : size(game.size),
        scent(game.scent_duration),
        grid(game.grid.begin(), game.grid.end()),
        facing(game.facing.begin(), game.facing.end()),
        priorities(game.priorities.begin(), game.priorities.end()) {}

  sharks::Instance ToInstance() const {
    return {size, scent, grid, facing, priorities};
  }

  // Orders games for shrinking. The cast makes the answer -1 the largest.
  auto GetSizeKey() const {
    return std::tuple(size, facing.size(), scent,
                      static_cast<uint32_t>(sharks::Solve(ToInstance())));
  }

  // Removes the sharks that are not in `grid`, and renumbers the others.
  Game RenumberSharks() const {
    Game game = *this;
    game.facing.clear();
    game.priorities.clear();
    for (size_t shark = 0; shark < facing.size(); ++shark) {
      const auto cell =
          std::ranges::find(grid, static_cast<int32_t>(shark + 1));
      if (cell == grid.end()) continue;
      game.facing.push_back(facing[shark]);
      game.priorities.append_range(
          std::span(priorities)
              .subspan(shark * kPrioritiesPerShark, kPrioritiesPerShark));
      game.grid[cell - grid.begin()] = game.facing.size();
    }
    return game;
  }

  int32_t size;
  int32_t scent;
  std::vector<int32_t> grid;
  std::vector<int32_t> facing;
  std::vector<int32_t> priorities;
};

bool VisitGame(const Game& game, Visitor visit) {
  const sharks::Instance instance = game.ToInstance();
  return visit(&instance);
}

// The result of simulating `game` for kTimeLimit + 1 seconds.
struct GameResult {
  sharks::Instance game;
  int32_t answer;
  std::vector<sharks::Eviction> evictions;
};

using GamePredicate = std::function<bool(const GameResult&)>;

// Returns the first sampled game that satisfies `predicate`, or the last one.
Game FindGame(Random& random, const GameSizes& sizes,
              const GamePredicate& predicate, int attempts_left = 100'000) {
  std::vector<int32_t> buffer(sizes.GetMaxValues());
  for (GameResult result;;) {
    result.game = DrawGame(random, sizes, buffer);
    result.game.time_limit = kTimeLimit + 1;
    result.answer = sharks::Solve(result.game, &result.evictions);
    if (predicate(result) || --attempts_left == 0) return Game(result.game);
  }
}

GameSizes MakeSizes(int64_t grid, int64_t shark_count, int64_t scent) {
  return {{grid, grid}, {shark_count, shark_count}, {scent, scent}};
}

bool IsFinite(const GameResult& result) {
  return result.answer > 0 && result.answer <= kTimeLimit;
}

bool IsEndless(const GameResult& result) { return result.answer < 0; }

// If all evictions are in one second, all sharks have met on one cell.
bool HasSingleEvictionTime(const GameResult& result) {
  return IsFinite(result) && result.evictions.front().second == result.answer;
}

bool EndsOnlyWithShorterScent(const GameResult& result) {
  sharks::Instance shorter_scent = result.game;
  shorter_scent.time_limit = kTimeLimit;
  --shorter_scent.scent_duration;
  return !IsFinite(result) && sharks::Solve(shorter_scent) > 0;
}

GamePredicate MatchDuration(Range seconds) {
  return [seconds](const GameResult& result) {
    return seconds.Contains(result.answer);
  };
}

using CaseSpecs = std::vector<std::pair<GameSizes, GamePredicate>>;

CaseSpecs ListEdgeCases() {
  CaseSpecs specs = {
      // Minimum sizes, with the minimum and maximum scent duration.
      {MakeSizes(2, 2, 1), MatchDuration({1, 1})},
      {MakeSizes(2, 2, 1), IsEndless},
      {MakeSizes(2, 2, kMaxScent), IsEndless},
      {MakeSizes(3, 2, kMaxScent), EndsOnlyWithShorterScent},
      {{{2, 2}, {2, 2}, {1, 1}, true}, IsEndless},
      // Scent that has just expired, or is about to.
      {MakeSizes(3, 2, 1), MatchDuration({4, 99})},
      {MakeSizes(3, 2, 2), MatchDuration({6, 99})},
      {MakeSizes(3, 3, 3), MatchDuration({8, 99})},
      // Sharks with no free cell, which return to their own scent.
      {MakeSizes(3, 4, 6), MatchDuration({15, 99})},
      {MakeSizes(4, 6, 12), MatchDuration({40, 200})}};
  // A program may depend on the order in which it visits a cell's sharks.
  for (const int shark_count : {3, 3, 3, 4, 4})
    specs.emplace_back(MakeSizes(3, shark_count, 2), HasSingleEvictionTime);
  GameSizes long_game_sizes = MakeSizes(3, 2, 0);
  long_game_sizes.scent = GetLongGameSizes({kTimeLimit, kTimeLimit}).scent;
  for (const int last_second : {kTimeLimit - 1, kTimeLimit, kTimeLimit + 1})
    specs.emplace_back(long_game_sizes,
                       MatchDuration({last_second, last_second}));
  return specs;
}

CaseSpecs ListExtremeCases() {
  const int64_t max_sharks =
      GameSizes{.any_color = true}.GetMaxSharks(kMaxGrid);
  const int64_t max_same_color = GameSizes().GetMaxSharks(kMaxGrid);
  GameSizes full_sizes = MakeSizes(kMaxGrid, max_sharks, kMaxScent);
  full_sizes.any_color = true;
  GameSizes dense_sizes = MakeSizes(kMaxGrid, max_same_color, 0);
  dense_sizes.scent = {2, 30};
  return {{MakeSizes(kMaxGrid - 1, 3, 5), IsFinite},
          {MakeSizes(kMaxGrid, 2, 2), IsFinite},
          {MakeSizes(kMaxGrid, 2, kMaxScent), IsEndless},
          {dense_sizes, IsFinite},
          {MakeSizes(kMaxGrid, max_same_color, kMaxScent - 1), IsEndless},
          {full_sizes, IsEndless}};
}

// Most random games never end, and incorrect programs often pass those.
Game SampleLikelyFinite(Random& random, const GameSizes& sizes) {
  return FindGame(random, sizes, IsFinite, random.NextBelow(8) == 0 ? 1 : 40);
}

Game SampleCase(Random& random) {
  const int64_t grid = SampleLogUniform(random, {3, kMaxGrid});
  const int64_t shark_count =
      SampleLogUniform(random, {2, GameSizes().GetMaxSharks(grid)});
  GameSizes sizes =
      MakeSizes(grid, shark_count, SampleLogUniform(random, {1, kMaxScent}));
  sizes.any_color = random.NextBelow(16) == 0;
  return SampleLikelyFinite(random, sizes);
}

// Several games of each small size, in ascending order.
std::vector<Game> SampleSmallGames(Random& random) {
  constexpr int kGamesPerSize = 5;
  std::vector<Game> games;
  for (int grid = 2; grid <= 5; ++grid) {
    for (int shark_count = 2;
         shark_count <= std::min<int64_t>(GameSizes().GetMaxSharks(grid), 5);
         ++shark_count) {
      for (const int scent : {1, 2, 3, 4, 6, 9}) {
        for (int i = 0; i < kGamesPerSize; ++i)
          games.push_back(
              SampleLikelyFinite(random, MakeSizes(grid, shark_count, scent)));
      }
    }
  }
  return games;
}

// Removes `row` and `column`, and the sharks on them.
Game CropGame(const Game& game, int row, int column) {
  Game cropped = game;
  --cropped.size;
  cropped.grid.clear();
  for (int cell = 0; cell < std::ssize(game.grid); ++cell) {
    if (cell / game.size != row && cell % game.size != column)
      cropped.grid.push_back(game.grid[cell]);
  }
  return cropped.RenumberSharks();
}

// Returns a game that starts from the positions at `second`, without scents.
Game AdvanceGame(Game game, int32_t second) {
  const std::vector<sharks::CellView> cells =
      sharks::Playback(game.ToInstance()).TakeSnapshot(second);
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const int32_t shark = game.grid[cell] = cells[cell].shark;
    if (shark != 0) game.facing[shark - 1] = cells[cell].facing;
  }
  return game.RenumberSharks();
}

// The result may include invalid games.
std::vector<Game> ListReductions(const Game& game) {
  std::vector<Game> reductions;
  for (int line = 0; line < game.size; ++line)
    reductions.insert(reductions.end(),
                      {CropGame(game, line, line),
                       CropGame(game, line, game.size - 1 - line)});
  const int shark_count = game.facing.size();
  // For a large `shark_count`, only some groups of each size are removed.
  for (int group_size = shark_count / 2; group_size > 0; group_size /= 2) {
    for (int first = 1; first <= shark_count;
         first += std::max(group_size, shark_count / 16)) {
      Game reduced_game = game;
      std::ranges::replace_if(
          reduced_game.grid,
          [&](int shark) {
            return first <= shark && shark < first + group_size;
          },
          0);
      reductions.push_back(reduced_game.RenumberSharks());
    }
  }
  for (int step = 1; step < kTimeLimit; step *= 2) {
    reductions.push_back(AdvanceGame(game, step));
    for (const int scent : {step, game.scent - step})
      reductions.emplace_back(game).scent = scent;
  }
  return reductions;
}

}  // namespace

Options SharksBinding::DeclareSampleOptions(SampleOptions& options) {
  auto& flags = options.bindings.GetMutable<SharksSampleOptions>();
  return {
      MakeRangeOption("grid-size", "Sharks: the grid's side (default 5)",
                      flags.grid_size),
      MakeRangeOption("sharks", "Sharks: the number of sharks (default 2..8)",
                      flags.sharks),
      MakeRangeOption("scent", "Sharks: how long scent lasts (default 1..12)",
                      flags.scent),
      MakeFlagOption("any-colour",
                     "Sharks: start on both colours of the checkerboard, which "
                     "makes most answers -1",
                     flags.any_color),
      MakeIntegerOption(
          {"time-limit", "T",
           "Sharks: written into each instance, in place of the judge's 1000"},
          1, sharks::kMaxTimeLimit, flags.time_limit),
  };
}

absl::StatusOr<Sampler<sharks::Instance>> SharksBinding::MakeSampler(
    const SampleOptions& options, TableStore&) {
  // The default sizes rarely give a game of this duration.
  constexpr int64_t kLongGameSeconds = 300;
  const auto& flags = options.bindings.Get<SharksSampleOptions>();
  GameSpec spec = {.time_limit =
                       static_cast<int32_t>(flags.time_limit.value_or(0))};
  ASSIGN_OR_RETURN(spec.sizes, MakeGameSizes(flags));
  const int64_t last_second =
      flags.time_limit.value_or(sharks::kDefaultTimeLimit);
  std::optional<Range>& answers = spec.answers;
  answers = options.GetAnswerRange(last_second);
  if (answers && answers->high < std::max<int64_t>(answers->low, 1)) {
    return MakeUnsatisfiableError(absl::StrCat(
        "no game of sharks takes ", answers->low, " seconds; they take 1 to ",
        last_second,
        answers->low > last_second ? ", or to a greater --time-limit" : ""));
  }
  if (answers && answers->low >= kLongGameSeconds && !flags.grid_size &&
      !flags.sharks && !flags.scent && !flags.any_color)
    spec.sizes = GetLongGameSizes(*answers);
  if (options.unsolvable) answers = {kUnsolvable, kUnsolvable};
  const auto draw = [spec](Random& random, const DrawContext& context,
                           Instance* instance) -> absl::Status {
    ASSIGN_OR_RETURN(*instance, DrawMatchingGame(spec, random, context));
    return absl::OkStatus();
  };
  return Sampler<Instance>{.draw = draw,
                           .max_values = spec.sizes.GetMaxValues(),
                           .uses_rejection = answers.has_value(),
                           .hint = answers ? FormatSizeHint(*answers) : ""};
}

void SharksBinding::Canonicalize(Instance& instance) {
  if (instance.time_limit == sharks::kDefaultTimeLimit) instance.time_limit = 0;
}

absl::Status SharksBinding::CheckJudgeBounds(const Instance& instance) {
  RETURN_IF_ERROR(
      CheckJudgeRange("size", instance.size, {sharks::kMinSize, kMaxGrid}));
  RETURN_IF_ERROR(CheckJudgeRange("scent_duration", instance.scent_duration,
                                  {1, kMaxScent}));
  // Validate() names the invalid shark, but not the index in `priorities`.
  constexpr std::array kAllDirections = {1, 2, 3, 4};
  for (size_t i = 0; i + kAllDirections.size() <= instance.priorities.size();
       i += kAllDirections.size()) {
    if (!std::ranges::is_permutation(
            instance.priorities.subspan(i, kAllDirections.size()),
            kAllDirections))
      return absl::InvalidArgumentError(absl::StrCat(
          "priorities[", i, "] does not start an order of 1, 2, 3 and 4"));
  }
  return absl::OkStatus();
}

absl::Status SharksBinding::ListCases(CaseKind kind, const CaseContext& context,
                                      Visitor visit) {
  if (kind == CaseKind::kRandom) {
    while (VisitGame(SampleCase(context.random), visit)) {
    }
  } else if (kind == CaseKind::kSmallest) {
    for (const Game& game : SampleSmallGames(context.random)) {
      if (!VisitGame(game, visit)) break;
    }
  } else {
    for (const auto& [sizes, predicate] :
         kind == CaseKind::kEdge ? ListEdgeCases() : ListExtremeCases()) {
      if (!VisitGame(FindGame(context.random, sizes, predicate), visit)) break;
    }
  }
  return absl::OkStatus();
}

absl::Status SharksBinding::ListSmallerCases(const Instance& instance,
                                             const CaseContext& context,
                                             Visitor visit) {
  const Game game(instance);
  std::vector<Game> games = SampleSmallGames(context.random);
  games.append_range(ListReductions(game) | std::views::as_rvalue);
  // A failure may depend only on the shark count or the scent duration.
  for (int grid = sharks::kMinSize; grid < game.size; ++grid) {
    const int64_t shark_count =
        std::min(std::ssize(game.facing), GameSizes().GetMaxSharks(grid));
    games.push_back(SampleLikelyFinite(
        context.random, MakeSizes(grid, shark_count, game.scent)));
  }
  std::multimap<decltype(game.GetSizeKey()), const Game*> games_by_size;
  for (const Game& candidate : games) {
    if (candidate.scent <= kMaxScent && Validate(candidate.ToInstance()).ok())
      games_by_size.emplace(candidate.GetSizeKey(), &candidate);
  }
  const auto end = games_by_size.lower_bound(game.GetSizeKey());
  for (auto it = games_by_size.begin(); it != end; ++it) {
    if (!VisitGame(*it->second, visit)) break;
  }
  return absl::OkStatus();
}

}  // namespace solvemill
