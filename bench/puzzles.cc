// Benchmarks the sliding puzzle's searches in process, with the user's tables
// preloaded. Every solution is verified by replaying it.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "batch/core/errors.h"
#include "batch/core/option.h"
#include "batch/core/text.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/binding/context.h"
#include "batch/problems/puzzle/checkpoints.h"
#include "batch/problems/puzzle/request.h"
#include "batch/tables/table_store.h"
#include "bench/fifteen_baseline.h"
#include "solvers/parallel/thread_group.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/search/pattern_tree.h"
#include "solvers/puzzle/search/search.h"
#include "solvers/puzzle/solver.h"
#include "tests/reference/puzzle.h"

namespace solvemill::bench {
namespace {

struct NamedBoard {
  std::string id;
  puzzle::Board board;
  std::optional<int> length;  // From the file, or from an earlier round.
};

class Stopwatch {
 public:
  double GetElapsedSeconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Samples solvable boards uniformly, with a fixed seed.
std::vector<NamedBoard> MakeRandomBoards(puzzle::Shape shape, int board_count) {
  std::mt19937_64 random(1);
  std::vector<NamedBoard> boards;
  boards.reserve(board_count);
  for (int i = 0; i < board_count; ++i) {
    const std::vector<int32_t> tiles =
        reference::MakeRandomSolvableTiles(shape, random);
    boards.push_back(
        {absl::StrCat(i),
         puzzle::Standardize({tiles}, {shape, shape.cell_count() - 1})});
  }
  return boards;
}

// Reads a TSV file with a header. Column 0 is the id, column 1 has a square
// board's space-separated tiles, and `length_column` has its solution length.
// The goal is 0, 1, 2 ... if `blank_first`.
absl::StatusOr<std::vector<NamedBoard>> ReadBoards(const std::string& path,
                                                   size_t length_column,
                                                   bool blank_first) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line))
    return absl::NotFoundError(path + ": cannot read");
  std::vector<NamedBoard> boards;
  while (std::getline(file, line)) {
    std::vector<std::string> cells = absl::StrSplit(line, '\t');
    cells.resize(std::max(cells.size(), length_column + 2));
    std::vector<int32_t> tiles;
    std::istringstream numbers(cells[1]);
    for (int32_t tile; numbers >> tile;) tiles.push_back(tile);
    std::vector<int32_t> goal(blank_first ? tiles.size() : 0);
    std::iota(goal.begin(), goal.end(), 0);
    const puzzle::Instance instance = {.tiles = tiles, .goal = goal};
    const absl::StatusOr<puzzle::Shape> shape = puzzle::Validate(instance);
    int length;
    if (!shape.ok() || !puzzle::IsSolvable(instance, *shape) ||
        !absl::SimpleAtoi(cells[length_column], &length))
      return absl::InvalidArgumentError(absl::StrCat(
          path, ": not a solvable board and its length: ", QuoteText(line)));
    boards.push_back(
        {cells[0],
         puzzle::Standardize(instance, puzzle::GetSymmetry(instance, *shape)),
         length});
  }
  return boards;
}

// Fails unless `moves` reach the goal in the reference replay.
absl::Status CheckSolution(const NamedBoard& board,
                           std::span<const puzzle::Move> moves) {
  const std::vector<int32_t> tiles(board.board.tiles.begin(),
                                   board.board.tiles.end());
  std::string letters;
  for (const puzzle::Move move : moves) letters += puzzle::kMoveLetters[move];
  if (reference::ReplayPuzzle({tiles, board.board.goal.shape.column_count},
                              letters))
    return absl::OkStatus();
  return absl::InternalError("the solution does not solve board " + board.id);
}

// Resolves `path` against the user's working directory, because `bazel run`
// starts the program in its runfiles directory.
std::string ResolveUserPath(std::string_view path) {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  return std::filesystem::path(directory == nullptr ? "" : directory) / path;
}

double ComputeMedian(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2],
                       values[values.size() / 2]);
}

// Returns the median of slow[i] / fast[i]. Each pair ran consecutively, so a
// change in machine load affects both times.
double ComputeMedianRatio(std::vector<double> slow,
                          const std::vector<double>& fast) {
  for (size_t i = 0; i < slow.size(); ++i) slow[i] /= fast[i];
  return ComputeMedian(slow);
}

constexpr char kUsage[] =
    R"(usage: puzzles fifteen|optimal|threads|long|bounds [--FLAG=VALUE]...
  fifteen   4x4-large against plain IDA* on the same patterns, on one thread
  optimal   each board's nodes and time, on one thread
  threads   the speedup of two threads over one, on each board
  long      accuracy of time estimates, and the cost of checkpoints
  bounds    the mean length of --bounds, with one thread per board
)";

struct Flags {
  std::optional<BoardSize> board = BoardSize{4, 4};
  int board_count = 1000;
  std::optional<std::string> file;
  std::optional<std::string> ids;
  int length_column = 2;
  bool blank_first = true;
  int effort = 5;
  int round_count = 5;
};

Options DeclareOptions(Flags& flags) {
  return {
      MakeBoardOption("Size of the random boards (default 4x4)", flags.board),
      MakeIntegerOption(
          {"count", "N", "Number of random boards (default 1000)"}, 1,
          1'000'000, flags.board_count),
      MakePathOption({"file", "FILE.tsv",
                      "Read boards instead: a header, then id, tiles, length"},
                     flags.file),
      MakeTextOption({"only", "A,B", "Ids to select from --file"}, flags.ids),
      MakeIntegerOption({"length-cell", "N",
                         "0-based index of the length column (default 2)"},
                        2, 99, flags.length_column),
      MakeChoiceOption<bool>(
          {"goal", "G", "blank-first (the default) or blank-last"},
          {{"blank-first", true}, {"blank-last", false}}, flags.blank_first),
      MakeIntegerOption({"effort", "1..9", "As for solve"}, puzzle::kMinEffort,
                        puzzle::kMaxEffort, flags.effort),
      MakeIntegerOption(
          {"rounds", "N", "Number of alternating rounds (default 5)"}, 1, 1000,
          flags.round_count)};
}

absl::StatusOr<std::vector<NamedBoard>> LoadBoards(const Flags& flags) {
  if (!flags.file)
    return MakeRandomBoards({flags.board->rows, flags.board->columns},
                            flags.board_count);
  ASSIGN_OR_RETURN(std::vector<NamedBoard> boards,
                   ReadBoards(ResolveUserPath(*flags.file), flags.length_column,
                              flags.blank_first));
  const std::set<std::string> ids = absl::StrSplit(flags.ids.value_or(""), ',');
  std::erase_if(boards, [&](const NamedBoard& board) {
    return flags.ids && !ids.contains(board.id);
  });
  if (boards.empty())
    return absl::NotFoundError(*flags.file + ": no boards selected");
  return boards;
}

struct RoundStats {
  std::vector<double> seconds;
  uint64_t node_count = 0;  // Expanded in the last round.
};

// Runs `search` on all `boards`, and appends the time to `stats`. Fails if a
// solution's length differs from the board's known `length`.
absl::Status RunSearchRound(std::span<NamedBoard> boards, int thread_count,
                            RoundStats& stats, const auto& search) {
  std::vector<puzzle::SearchResult> results;
  const Stopwatch stopwatch;
  RETURN_IF_ERROR(RunWithThreads(thread_count, [&] {
    for (const NamedBoard& board : boards)
      results.push_back(search(board.board));
    return absl::OkStatus();
  }));
  stats.seconds.push_back(stopwatch.GetElapsedSeconds());
  stats.node_count = 0;
  for (size_t i = 0; i < boards.size(); ++i) {
    const int length = std::ssize(*results[i].moves);
    RETURN_IF_ERROR(CheckSolution(boards[i], *results[i].moves));
    if (std::exchange(boards[i].length, length).value_or(length) != length)
      return absl::InternalError("wrong solution length for board " +
                                 boards[i].id);
    stats.node_count += results[i].expanded;
  }
  return absl::OkStatus();
}

void PrintRoundStats(std::string_view name, const RoundStats& stats) {
  absl::PrintF("%-12s %9.3f s %15s nodes %6.0f ns per node\n", name,
               ComputeMedian(stats.seconds), FormatCount(stats.node_count),
               1e9 * ComputeMedian(stats.seconds) / stats.node_count);
  std::fflush(stdout);
}

absl::Status MeasureSearch(std::string_view mode, const Flags& flags,
                           std::span<NamedBoard> boards) {
  const puzzle::Goal goal = boards.front().board.goal;
  if (!puzzle::HasTable(goal.shape) || puzzle::HasDistanceTable(goal.shape) ||
      (mode == "fifteen" && goal != puzzle::kLargeTable.goal))
    return absl::InvalidArgumentError(absl::StrFormat(
        "mode %s does not support this board size or goal", mode));
  if (mode == "fifteen")
    RETURN_IF_ERROR(TableDirectory({}).Build(puzzle::kLargeTable));
  TableStore store({.large_tables = mode == "fifteen"});
  ASSIGN_OR_RETURN(const puzzle::SearchTables* tables,
                   store.GetSearchTables(goal, /*allow_large=*/false));
  const auto search = [&](const puzzle::Board& board) {
    return puzzle::Search(board, puzzle::PatternTree(*tables, board));
  };
  RoundStats ours;
  RoundStats other;
  if (mode == "optimal") {
    other.seconds = {0};
    for (NamedBoard& board : boards) {
      RETURN_IF_ERROR(RunSearchRound({&board, 1}, 1, ours = {}, search));
      PrintRoundStats(board.id, ours);
      other.seconds[0] += ours.seconds[0];
      other.node_count += ours.node_count;
    }
    PrintRoundStats("all", other);
    return absl::OkStatus();
  }
  std::optional<FifteenBaseline> baseline;
  if (mode == "fifteen") {
    ASSIGN_OR_RETURN(baseline, FifteenBaseline::Create());
  }
  for (int round = 0; round < flags.round_count; ++round) {
    RETURN_IF_ERROR(
        RunSearchRound(boards, 1, other, [&](const puzzle::Board& board) {
          return baseline ? baseline->Solve(board) : search(board);
        }));
    RETURN_IF_ERROR(RunSearchRound(boards, baseline ? 1 : 2, ours, search));
  }
  PrintRoundStats(baseline ? "plain IDA*" : "1 thread", other);
  PrintRoundStats(baseline ? "solvemill" : "2 threads", ours);
  absl::PrintF("%.2fx faster\n",
               ComputeMedianRatio(other.seconds, ours.seconds));
  return absl::OkStatus();
}

absl::Status MeasureBounds(const Flags& flags,
                           std::span<const NamedBoard> boards) {
  if (puzzle::HasDistanceTable(boards.front().board.goal.shape))
    return absl::InvalidArgumentError(
        "mode bounds does not support board sizes that have a distance table");
  TableStore store;
  std::vector<absl::StatusOr<puzzle::SolverResult>> results(boards.size());
  std::vector<double> seconds(boards.size());
  RETURN_IF_ERROR(parallel::TryForEach(std::ssize(boards), {}, [&](int64_t i) {
    puzzle::Request request = MakeSearchRequest(
        boards[i].board.goal, /*distance_only=*/false, store, {});
    request.effort = flags.effort;
    const Stopwatch stopwatch;
    results[i] = puzzle::Solve(boards[i].board, request);
    seconds[i] = stopwatch.GetElapsedSeconds();
    return results[i].status();
  }));
  double length_sum = 0, lower_bound_sum = 0, manhattan_sum = 0,
         known_length_sum = 0;
  for (size_t i = 0; i < boards.size(); ++i) {
    RETURN_IF_ERROR(CheckSolution(boards[i], *results[i]->moves));
    if (results[i]->lower_bound >
        boards[i].length.value_or(results[i]->lower_bound))
      return absl::InternalError(
          "lower bound exceeds the known length of board " + boards[i].id);
    length_sum += std::ssize(*results[i]->moves);
    lower_bound_sum += results[i]->lower_bound;
    manhattan_sum += boards[i].board.GetManhattanDistance();
    known_length_sum += boards[i].length.value_or(0);
  }
  absl::PrintF(
      "%d boards: mean length %.1f, lower bound %.1f; %.3f x Manhattan%s; "
      "median %.2f s per board\n",
      boards.size(), length_sum / boards.size(),
      lower_bound_sum / boards.size(), length_sum / manhattan_sum,
      known_length_sum > 0 ? absl::StrFormat(", %.3f x the file's",
                                             length_sum / known_length_sum)
                           : "",
      ComputeMedian(seconds));
  return absl::OkStatus();
}

// Accumulates the time spent in Save(), which is too small to measure as a
// difference between whole runs.
class TimedCheckpoints final : public puzzle::Checkpoints {
 public:
  explicit TimedCheckpoints(const SolveOptions& options)
      : directory_(options) {}

  std::optional<puzzle::SearchState> Load(
      const puzzle::Board& board, std::string_view method) const override {
    return directory_.Load(board, method);
  }

  void Save(const puzzle::Board& board, std::string_view method,
            const puzzle::SearchState& state) const override {
    const Stopwatch stopwatch;
    // The copy accounts for the one that the search made before this call.
    directory_.Save(board, method, puzzle::SearchState(state));
    seconds_ += stopwatch.GetElapsedSeconds();
  }

  double seconds() const { return seconds_; }

 private:
  const CheckpointDirectory directory_;
  mutable double seconds_ = 0;
};

// Appends estimated time / actual time to `ratios` for each complete iteration
// longer than one second, or 0 if it had no estimate. Adds the search time to
// `seconds`.
absl::Status MeasureEstimates(const NamedBoard& board, puzzle::Request request,
                              std::vector<double>& ratios, double& seconds) {
  puzzle::SearchProgress iteration_start;
  Stopwatch iteration;
  request.on_progress = [&](const puzzle::SearchProgress& progress) {
    if (progress.bound == iteration_start.bound) return;
    if (const double elapsed = iteration.GetElapsedSeconds();
        iteration_start.bound > 0 && elapsed > 1) {
      ratios.push_back(iteration_start.seconds_left.value_or(0) / elapsed);
      absl::PrintF("%-6s bound %3d %8.2f s, estimate %.2fx\n", board.id,
                   iteration_start.bound, elapsed, ratios.back());
      std::fflush(stdout);
    }
    iteration_start = progress;
    iteration = Stopwatch();
  };
  ASSIGN_OR_RETURN(const puzzle::SolverResult result,
                   puzzle::Solve(board.board, request));
  seconds += result.seconds;
  if (!result.moves ||
      board.length.value_or(result.lower_bound) != result.lower_bound)
    return absl::InternalError("missing solution or wrong length for board " +
                               board.id);
  return CheckSolution(board, *result.moves);
}

// Solves each board on all threads, with checkpoints in a temporary directory.
absl::Status MeasureLongSearches(std::span<const NamedBoard> boards) {
  SolveOptions options = {.checkpoint_directory =
                              std::filesystem::temp_directory_path() /
                              "solvemill-XXXXXX"};
  if (mkdtemp(options.checkpoint_directory.data()) == nullptr)
    return absl::InternalError("cannot create a temporary directory");
  const absl::Cleanup remove_checkpoints = [&] {
    std::filesystem::remove_all(options.checkpoint_directory);
  };
  const TimedCheckpoints checkpoints(options);
  TableStore tables;
  std::vector<double> ratios;
  double seconds = 0;
  RETURN_IF_ERROR(RunWithThreads(0, [&] {
    for (const NamedBoard& board : boards) {
      puzzle::Request request = MakeSearchRequest(
          board.board.goal, /*distance_only=*/false, tables, {});
      request.checkpoints = &checkpoints;
      RETURN_IF_ERROR(MeasureEstimates(board, request, ratios, seconds));
    }
    return absl::OkStatus();
  }));
  if (ratios.empty())
    return absl::NotFoundError("no complete iteration took over a second");
  absl::PrintF(
      "%d estimates, from %.2fx to %.2fx; saving took %.2f%% of %.0f s\n",
      ratios.size(), std::ranges::min(ratios), std::ranges::max(ratios),
      100 * checkpoints.seconds() / seconds, seconds);
  return absl::OkStatus();
}

absl::Status Run(std::span<char*> arguments) {
  Flags flags;
  const Options options = DeclareOptions(flags);
  std::string usage = kUsage;
  for (const Option& option : options)
    absl::StrAppendFormat(&usage, "  --%-20s %s\n",
                          option.label.name + "=" + option.label.value_name,
                          option.label.help);
  const std::string_view mode = arguments.empty() ? "" : arguments.front();
  if (mode != "fifteen" && mode != "optimal" && mode != "threads" &&
      mode != "long" && mode != "bounds")
    return absl::InvalidArgumentError(usage);
  for (const std::string_view argument : arguments.subspan(1)) {
    const std::pair<std::string, std::string> flag =
        absl::StrSplit(argument, absl::MaxSplits('=', 1));
    const auto option = std::ranges::find(
        options, flag.first,
        [](const Option& candidate) { return "--" + candidate.label.name; });
    if (option == options.end()) return absl::InvalidArgumentError(usage);
    RETURN_IF_ERROR(option->set(flag.second));
  }
  ASSIGN_OR_RETURN(std::vector<NamedBoard> boards, LoadBoards(flags));
  if (mode == "long") return MeasureLongSearches(boards);
  return mode == "bounds" ? MeasureBounds(flags, boards)
                          : MeasureSearch(mode, flags, boards);
}

}  // namespace
}  // namespace solvemill::bench

int main(int argc, char** argv) {
  const absl::Status status = solvemill::bench::Run({argv + 1, argv + argc});
  if (!status.ok()) absl::FPrintF(stderr, "puzzles: %s\n", status.message());
  return status.ok() ? 0 : 3;
}
