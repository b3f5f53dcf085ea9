#include "batch/problems/sharks/binding.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "batch/core/errors.h"
#include "solvers/sharks/replay.h"
#include "solvers/sharks/solver.h"

namespace solvemill {
namespace {

using sharks::CellView;
using sharks::kDirectionCount;
using sharks::kPrioritiesPerShark;

constexpr int32_t kShortRunSeconds = 24;
constexpr size_t kEventsAtEachEnd = 6;
// Grids larger than the judge's maximum are cropped.
constexpr int32_t kMaxUncroppedSide = 20;
constexpr int32_t kMaxSideWithNotes = 10;
// Unlike the solver, drawing must simulate every move.
constexpr int64_t kMaxSharkMoves = 100'000'000;

struct History {
  std::map<int32_t, std::vector<int32_t>> evicted;  // By second; sorted.
  int32_t last_second = 0;
  bool is_truncated = false;
};

History RecordHistory(const sharks::Instance& instance) {
  sharks::Playback game(instance);
  std::vector<sharks::Eviction> evictions;
  const auto is_running = [&] {
    return game.alive_count() > 1 &&
           game.second() < sharks::GetTimeLimit(instance);
  };
  for (int64_t move_count = 0; is_running() && move_count < kMaxSharkMoves;
       move_count += game.alive_count()) {
    game.Step(evictions);
  }
  History history{.last_second = game.second(), .is_truncated = is_running()};
  std::ranges::sort(evictions);
  for (const auto [second, shark] : evictions)
    history.evicted[second].push_back(shark);
  return history;
}

// Every move of every shark adds to the size of an animation.
int64_t GetMaxAnimatedSeconds(const sharks::Instance& instance) {
  constexpr size_t kSharkThreshold = 20;
  return instance.facing.size() > kSharkThreshold ? kMaxSteps / 10 : kMaxSteps;
}

// The seconds of `requested` that get a frame; fewer for a large `size`.
std::set<int32_t> ChooseSeconds(const History& history, Range requested,
                                int32_t size, Picture& picture) {
  assert(requested.high <= history.last_second);
  const size_t events_per_end =
      size > kMaxSideWithNotes ? kEventsAtEachEnd / 3 : kEventsAtEachEnd;
  std::set<int32_t> seconds = {static_cast<int32_t>(requested.low),
                               static_cast<int32_t>(requested.high)};
  if (picture.is_animated ||
      requested.high - requested.low <= kShortRunSeconds) {
    for (int32_t second = requested.low; second < requested.high; ++second)
      seconds.insert(second);
    return seconds;
  }
  const std::ranges::subrange events_in_range(
      history.evicted.upper_bound(requested.low),
      history.evicted.upper_bound(requested.high));
  const size_t event_count = std::ranges::distance(events_in_range);
  for (size_t i = 0; const auto& [second, evicted] : events_in_range) {
    if (i < events_per_end || i + events_per_end >= event_count)
      seconds.insert({second - 1, second});
    ++i;
  }
  picture.notes.push_back(absl::StrCat(
      "Shown: the start, the end and the seconds around ",
      event_count <= 2 * events_per_end
          ? "each eviction"
          : absl::StrCat("the first and last ", events_per_end, " of the ",
                         event_count, " seconds with an eviction"),
      "; --steps draws any ", kShortRunSeconds, " seconds in full."));
  return seconds;
}

std::span<const int32_t> GetEvictedSharks(const History& history,
                                          int32_t second) {
  const auto entry = history.evicted.find(second);
  if (entry == history.evicted.end()) return {};
  return entry->second;
}

// The first second at which the evictions of `attempt` and `history` differ.
std::optional<int32_t> FindFirstMismatch(const History& history,
                                         std::string_view attempt) {
  const absl::StatusOr<std::vector<sharks::Eviction>> evictions =
      sharks::ParseEvictions(attempt);
  if (!evictions.ok()) return std::nullopt;
  std::map<int32_t, std::vector<int32_t>> evicted;
  for (const auto [second, shark] : *evictions)
    evicted[second].push_back(shark);
  const auto [expected, actual] =
      std::ranges::mismatch(history.evicted, evicted);
  if (expected == history.evicted.end() && actual == evicted.end())
    return std::nullopt;
  return std::min(
      expected != history.evicted.end() ? expected->first : history.last_second,
      actual != evicted.end() ? actual->first : history.last_second);
}

std::string FormatCaption(int32_t second, std::span<const int32_t> evicted) {
  constexpr size_t kMaxListedSharks = 3;
  if (evicted.empty()) return absl::StrCat("second ", second);
  return absl::StrCat("second ", second, ": ",
                      evicted.size() <= kMaxListedSharks
                          ? "#" + absl::StrJoin(evicted, ", #")
                          : absl::StrCat(evicted.size(), " sharks"),
                      " out");
}

// Marks the sharks in `next_evicted`, which the next second evicts.
Picture::Cell DrawCell(const CellView& view,
                       std::span<const int32_t> next_evicted,
                       bool show_scent_left) {
  if (view.scent_owner == 0) return {};
  const bool is_scent = view.shark == 0;
  return {
      .label = absl::StrCat(view.scent_owner),
      .note = is_scent && show_scent_left ? absl::StrCat(view.scent_left) : "",
      .color = view.scent_owner,
      .is_trail = is_scent,
      .is_marked = std::ranges::binary_search(next_evicted, view.shark),
      .facing = static_cast<Picture::Facing>(view.facing)};
}

}  // namespace

absl::Status SharksBinding::Validate(const Instance& instance) {
  return sharks::Validate(instance);
}

bool SharksBinding::IsSlow(const Instance& instance) {
  // A shark's move takes a few nanoseconds.
  constexpr int64_t kMaxFastMoves = 250'000;
  return std::ssize(instance.facing) * sharks::GetTimeLimit(instance) >
         kMaxFastMoves;
}

absl::StatusOr<Outcome> SharksBinding::Solve(const Instance& instance,
                                             const SolveContext& context) {
  const bool needs_solution = context.options.solutions;
  std::vector<sharks::Eviction> evictions;
  const int32_t answer = sharks::Solve(
      instance, needs_solution ? &evictions : nullptr, context.StartDeadline());
  if (context.stop.stop_requested()) return absl::CancelledError();
  if (answer == sharks::kStopped) return Outcome::GaveUp();
  Outcome outcome = Outcome::Answer(answer);
  if (needs_solution && outcome.status == ResultStatus::kSolved)
    outcome.solution = context.arena.Adopt(sharks::FormatEvictions(evictions));
  return outcome;
}

absl::StatusOr<int64_t> SharksBinding::Replay(const Instance& instance,
                                              std::string_view solution,
                                              const SolveContext& context) {
  std::vector<sharks::Eviction> expected;
  const int32_t answer =
      sharks::Solve(instance, &expected, context.StartDeadline());
  if (context.stop.stop_requested()) return absl::CancelledError();
  if (answer == sharks::kStopped)
    return absl::DeadlineExceededError("the time ran out");
  if (answer == sharks::kNoAnswer) expected.clear();
  return sharks::CompareEvictions(solution, expected);
}

std::optional<size_t> SharksBinding::CountMoves(std::string_view solution) {
  const auto evictions = sharks::ParseEvictions(solution);
  return evictions.ok() ? std::optional(evictions->size()) : std::nullopt;
}

absl::StatusOr<size_t> SharksBinding::CountJudgeNumbers(
    std::span<const int64_t> header, BoardSize) {
  const int64_t size = header[0];
  const int64_t shark_count = header[1];
  if (size < 0 || shark_count < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "N is ", size, " and M is ", shark_count, "; neither may be negative"));
  }
  return header.size() + size * size + shark_count * (1 + kPrioritiesPerShark);
}

sharks::Instance SharksBinding::FromJudge(std::span<const JudgeNumber> numbers,
                                          BoardSize) {
  const size_t size = numbers[0];
  const size_t shark_count = numbers[1];
  const IntList lists = numbers.subspan(kJudgeLayout.header_length);
  assert(lists.size() == size * size + shark_count * (1 + kPrioritiesPerShark));
  return {
      .size = numbers[0],
      .scent_duration = numbers[2],
      .grid = lists.first(size * size),
      .facing = lists.subspan(size * size, shark_count),
      .priorities = lists.subspan(size * size + shark_count),
  };
}

absl::StatusOr<std::string> SharksBinding::ToJudge(const Instance& instance,
                                                   std::string& text) {
  if (sharks::GetTimeLimit(instance) != sharks::kDefaultTimeLimit) {
    return absl::InvalidArgumentError(
        absl::StrCat("a time_limit of ", instance.time_limit));
  }
  const size_t shark_count = instance.facing.size();
  if (instance.size < 0 ||
      std::ssize(instance.grid) != int64_t{instance.size} * instance.size ||
      instance.priorities.size() != shark_count * kPrioritiesPerShark) {
    return absl::InvalidArgumentError(
        "a grid or priorities of the wrong length");
  }
  absl::StrAppend(&text, instance.size, " ", shark_count, " ",
                  instance.scent_duration, "\n");
  AppendJudgeRows(instance.grid, instance.size, text);
  AppendJudgeRows(instance.facing, shark_count, text);
  AppendJudgeRows(instance.priorities, kDirectionCount, text);
  return std::string(kName);
}

std::string SharksBinding::FormatPrompt(const Instance& instance,
                                        const BindingOptions&) {
  constexpr std::array<std::string_view, kDirectionCount> kDirectionNames = {
      "up", "down", "left", "right"};
  std::string grid;
  AppendJudgeRows(instance.grid, instance.size, grid);
  std::string preferences;
  auto priority = instance.priorities.begin();
  for (size_t number = 1; const int32_t facing : instance.facing) {
    absl::StrAppend(&preferences, "Shark ", number++, " starts facing ",
                    kDirectionNames[facing - 1], ".\n");
    for (const std::string_view name : kDirectionNames) {
      absl::StrAppend(&preferences, "  facing ", name, ":");
      for (int i = 0; i < kDirectionCount; ++i)
        absl::StrAppend(&preferences, " ", kDirectionNames[*priority++ - 1]);
      preferences += '\n';
    }
  }
  return absl::Substitute(
      "Simulate numbered sharks on a square grid until only shark 1 is left.\n"
      "- At second 0, each shark leaves its scent on its cell. A scent left at "
      "second t is present for the moves of seconds t+1 to t+k, and is then "
      "gone.\n"
      "- In each second from 1 on, all sharks move at once, each by one cell "
      "within the grid. A shark tries the directions in its order of "
      "preference for the way it faces. It takes the first that leads to a "
      "cell with no scent or, if there is none, the first that leads to its "
      "own scent. It then faces the way it moved.\n"
      "- If several sharks arrive on one cell, the lowest number stays and the "
      "others are evicted for good; their earlier scents remain until they "
      "expire. Each remaining shark then leaves a new scent on its cell.\n\n"
      "Scent duration k: $0\nLast second: $1\n\n"
      "Grid, from the top row down, with 0 for an empty cell:\n$2\n"
      "Orders of preference:\n$3\n"
      "Write each eviction as shark@second.\n\n"
      "End your reply with all the evictions, in order, in <answer> tags, in "
      "the form <answer>3@2 2@14</answer>. If more than one shark is left "
      "after the last second, write only -1 in them.",
      instance.scent_duration, sharks::GetTimeLimit(instance), grid,
      preferences);
}

Picture SharksBinding::Draw(const Instance& instance, const Outcome& outcome,
                            const DrawOptions& options) {
  // Drawing would repeat the simulation that timed out.
  if (outcome.status == ResultStatus::kGaveUp)
    return {.summary = "Given up: the time ran out before the game's end"};
  const bool is_solved = outcome.status == ResultStatus::kSolved;
  // An unsolvable game is animated only with --steps.
  const bool is_animated = options.animate && (is_solved || options.steps);
  // In an animation, the countdowns would change every scent cell in every
  // frame.
  const bool show_scent_left =
      instance.size <= kMaxSideWithNotes && !is_animated;
  Picture picture{
      .summary =
          is_solved
              ? absl::StrCat("Shark 1 is alone at second ", outcome.answer)
              : absl::StrCat("Unsolvable: shark 1 is not alone by second ",
                             sharks::GetTimeLimit(instance)),
      .notes = {absl::StrCat(
          "A shark has an arrow, and is marked just before it is driven out. A "
          "scent lasts ",
          instance.scent_duration,
          instance.scent_duration == 1 ? " move" : " moves",
          ", and has its shark's number",
          show_scent_left ? ", then the moves it has left." : ".")},
      .is_animated = is_animated,
      .color_note = "A shark and its scent have one colour."};
  const History history = RecordHistory(instance);
  if (options.animate && !is_animated)
    picture.notes.emplace_back("With --steps, a part of the game is played.");
  const Range requested =
      ChooseSteps(options.steps, history.last_second, "second", picture.notes,
                  is_animated ? GetMaxAnimatedSeconds(instance) : kMaxInt64);
  std::set<int32_t> seconds =
      ChooseSeconds(history, requested, instance.size, picture);
  const std::optional<int32_t> mismatch_second =
      options.attempt ? FindFirstMismatch(history, *options.attempt)
                      : std::nullopt;
  if (mismatch_second && requested.Contains(*mismatch_second))
    seconds.insert(*mismatch_second);
  if (history.is_truncated) {
    picture.notes.push_back(absl::StrCat(
        "The run is too long to draw past second ", history.last_second, "."));
  }

  sharks::Playback game(instance);
  Viewport viewport(instance.size, instance.size, kMaxUncroppedSide,
                    is_animated);
  int32_t focus = 0;
  for (const int32_t second : seconds) {
    const std::vector<CellView> views = game.TakeSnapshot(second);
    const std::span<const int32_t> evicted = GetEvictedSharks(history, second);
    const std::span<const int32_t> next_evicted =
        GetEvictedSharks(history, second + 1);
    const auto find_cell = [&](int32_t shark) {
      return std::ranges::find(views, shark, &CellView::shark) - views.begin();
    };
    // In a static picture, the viewport stays fixed to show an eviction's
    // result.
    if (is_animated) {
      focus = find_cell(1);
    } else if (evicted.empty() || !seconds.contains(second - 1) ||
               (!next_evicted.empty() && seconds.contains(second + 1))) {
      focus = find_cell(next_evicted.empty() ? 1 : next_evicted.front());
    }
    picture.frames.push_back(
        viewport.Draw(FormatCaption(second, evicted), focus, [&](int cell) {
          return DrawCell(views[cell], next_evicted, show_scent_left);
        }));
    picture.frames.back().has_error = second == mismatch_second;
  }
  return picture;
}

absl::Status SharksBinding::Trace(const Instance& instance,
                                  const DrawOptions& options,
                                  TextWriter write) {
  const int32_t answer = sharks::Solve(instance);
  // The program under test may have simulated past the time limit.
  const int32_t last_second = answer > 0 ? answer : sharks::kMaxTimeLimit;
  const Range requested =
      options.steps.value_or(Range{0, sharks::GetTimeLimit(instance)});
  if (requested.low > last_second)
    return MakeUsageError(absl::StrCat(
        "the range is past the end: the game ends at second ", last_second));
  sharks::Playback game(instance);
  for (int32_t second = requested.low;
       second <= std::min<int64_t>(requested.high, last_second); ++second) {
    std::vector<std::string> shark_lines(instance.facing.size());
    std::string scent_lines;
    for (const auto [cell, view] :
         std::views::enumerate(game.TakeSnapshot(second))) {
      const std::string position =
          absl::StrCat(cell / instance.size + 1, " ", cell % instance.size + 1);
      if (view.shark != 0)
        shark_lines[view.shark - 1] = absl::StrCat(
            "shark ", view.shark, " ", position, " ", view.facing, "\n");
      if (view.scent_owner != 0)
        absl::StrAppend(&scent_lines, "scent ", position, " ", view.scent_owner,
                        " ", view.scent_left, "\n");
    }
    RETURN_IF_ERROR(write(absl::StrCat(
        "second ", second, "\n", absl::StrJoin(shark_lines, ""), scent_lines)));
  }
  return absl::OkStatus();
}

}  // namespace solvemill
