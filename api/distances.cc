// solvemill_distances(). It passes batches of boards directly to the Engine,
// since starting a pipeline would cost more than a small call.

#include <algorithm>
#include <array>
#include <cassert>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "api/engine.h"
#include "api/solvemill.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/engine/engine.h"
#include "batch/pipeline/threads.h"
#include "batch/problems/puzzle/binding.h"
#include "batch/problems/puzzle/options.h"
#include "batch/problems/registry.h"
#include "solvers/parallel/thread_group.h"
#include "solvers/puzzle/board.h"
#include "solvers/puzzle/table_id.h"

namespace solvemill::api {
namespace {

constexpr size_t kMaxSerialBoards = 1 << 16;

struct DistanceRequest {
  const void* tiles;
  solvemill_type type;
  size_t board_count;
  puzzle::Shape shape;
  int32_t* distances;
  uint8_t* next_moves;
  std::optional<int32_t> given_up_distance;
};

// Converts tiles to int32_t. A value that does not fit is clamped, so that it
// stays invalid.
template <typename Tile>
IntList ConvertTiles(const void* data, size_t first_tile, size_t tile_count,
                     Arena& arena) {
  const Tile* const tiles = static_cast<const Tile*>(data) + first_tile;
  if constexpr (std::same_as<Tile, int32_t>) return {tiles, tile_count};
  const std::span<int32_t> values = arena.Allocate<int32_t>(tile_count);
  uint64_t all_bits = 0;
  for (size_t i = 0; i < tile_count; ++i) {
    values[i] = +tiles[i];
    all_bits |= +tiles[i];
  }
  for (size_t i = 0; i < tile_count && !std::in_range<int32_t>(all_bits); ++i) {
    if (!std::in_range<int32_t>(tiles[i]))
      values[i] = std::cmp_less(tiles[i], 0) ? INT32_MIN : INT32_MAX;
  }
  return values;
}

// Returns null for an unknown `type`.
auto* GetTileConverter(solvemill_type type) {
  switch (type) {
    case SOLVEMILL_INT64:
      return &ConvertTiles<int64_t>;
    case SOLVEMILL_INT32:
      return &ConvertTiles<int32_t>;
    case SOLVEMILL_INT16:
      return &ConvertTiles<int16_t>;
    case SOLVEMILL_INT8:
      return &ConvertTiles<int8_t>;
    case SOLVEMILL_UINT8:
      return &ConvertTiles<uint8_t>;
    case SOLVEMILL_UINT16:
      return &ConvertTiles<uint16_t>;
    case SOLVEMILL_UINT32:
      return &ConvertTiles<uint32_t>;
    case SOLVEMILL_UINT64:
      return &ConvertTiles<uint64_t>;
  }
  return decltype(&ConvertTiles<int32_t>)();
}

void FillBatch(const DistanceRequest& request, size_t first_row, Batch& batch) {
  static const Schema& schema =
      std::ranges::find(
          GetProblems(), PuzzleBinding::kName,
          [](const Problem& problem) { return problem.schema.name; })
          ->schema;
  assert(first_row < request.board_count);
  const size_t cell_count = request.shape.cell_count();
  batch.Reset(std::min(kBatchRows, request.board_count - first_row), first_row);
  const IntList tiles =
      GetTileConverter(request.type)(request.tiles, first_row * cell_count,
                                     batch.size() * cell_count, batch.arena());
  auto* const instances = static_cast<puzzle::Instance*>(
      batch.AddInstances(schema, GetFirstRows(batch.size())));
  for (size_t row = 0; row < batch.size(); ++row) {
    instances[row].tiles = tiles.subspan(row * cell_count, cell_count);
    instances[row].width = request.shape.column_count;
  }
}

void WriteMasks(const Batch& batch, uint8_t* masks) {
  static constexpr auto kLetterToIndex = [] {
    std::array<uint8_t, 'Z' + 1> indexes = {};
    for (const puzzle::Move move : puzzle::kMoves)
      indexes[puzzle::kMoveLetters[move]] = move;
    return indexes;
  }();
  constexpr size_t kMaskBytes = puzzle::kMoves.size();
  std::fill_n(masks, kMaskBytes * batch.size(), 0);
  for (size_t row = 0; row < batch.size(); ++row, masks += kMaskBytes) {
    for (const char letter : batch.extras[ResultField::kNextMoves].texts[row])
      masks[kLetterToIndex[letter]] = 1;
  }
}

absl::Status SolveBatch(const Engine& engine, const DistanceRequest& request,
                        size_t first_row, const std::stop_token& stop) {
  Batch batch;
  FillBatch(request, first_row, batch);
  ASSIGN_OR_RETURN(const std::vector<Row> slow_rows,
                   engine.SolveFastRows(batch, stop));
  if (const std::optional<size_t> row = batch.FindInvalidRow())
    return MakeNoAnswerError(
        absl::StrCat("row ", batch.index(*row), ": ", batch.errors[*row]));
  if (!slow_rows.empty()) {
    RETURN_IF_ERROR(parallel::TryForEach(
        std::ssize(slow_rows), stop, [&](int64_t i) -> absl::Status {
          RETURN_IF_ERROR(engine.SolveSlowRow(batch, slow_rows[i], stop));
          if (HasAnswer(batch.status(slow_rows[i])) ||
              request.given_up_distance)
            return absl::OkStatus();
          return MakeNoAnswerError(absl::StrCat(
              "row ", batch.index(slow_rows[i]), ": the search gave up"));
        }));
  }
  for (size_t row = 0; row < batch.size(); ++row)
    request.distances[first_row + row] = batch.answer(row);
  for (const Row row : slow_rows) {
    if (!HasAnswer(batch.status(row)))
      request.distances[first_row + row] = *request.given_up_distance;
  }
  if (request.next_moves != nullptr)
    WriteMasks(batch, request.next_moves + puzzle::kMoves.size() * first_row);
  return absl::OkStatus();
}

// Returns the goal of the distance table for boards of `shape`, or nullopt if
// they are too large for one or the goal option is invalid for them.
std::optional<puzzle::Goal> FindTableGoal(const solvemill_engine& handle,
                                          puzzle::Shape shape) {
  const GoalSpec& choice =
      handle.settings.engine.solve.bindings.Get<PuzzleOptions>().goal;
  if (!puzzle::HasDistanceTable(shape)) return std::nullopt;
  if (choice.is_default()) return puzzle::GetDefaultTable(shape).goal;
  const std::vector<int32_t> goal =
      choice.MakeTiles(shape.row_count, shape.column_count);
  const puzzle::Instance goal_instance = {goal, shape.column_count, goal};
  if (std::ssize(goal) != shape.cell_count() ||
      !PuzzleBinding::Validate(goal_instance).ok())
    return std::nullopt;
  return puzzle::GetSymmetry(goal_instance, shape).goal();
}

absl::Status CheckArguments(const solvemill_engine* handle,
                            const DistanceRequest& request) {
  RETURN_IF_ERROR(
      CheckNotNull("solvemill_distances",
                   {{"engine", handle},
                    {"tiles", request.tiles, request.board_count},
                    {"distances", request.distances, request.board_count}}));
  if (GetTileConverter(request.type) == nullptr)
    return MakeUsageError(
        "solvemill_distances: `type` is not a solvemill_type");
  if (!puzzle::IsSupported(request.shape))
    return MakeUsageError(absl::StrCat("the boards are ",
                                       request.shape.ToString(), "; ",
                                       puzzle::DescribeSupportedShapes()));
  return handle->cancel_source.stop_requested() ? absl::CancelledError()
                                                : absl::OkStatus();
}

Engine MakeEngine(const solvemill_engine& handle,
                  const DistanceRequest& request) {
  SolveOptions options = handle.settings.engine.solve;
  options.solutions = false;
  options.extras = {.next_moves = request.next_moves != nullptr};
  return {std::move(options), handle.tables};
}

bool NeedsThreads(const solvemill_engine& handle,
                  const DistanceRequest& request) {
  const std::optional<puzzle::Goal> goal = FindTableGoal(handle, request.shape);
  return !goal || request.board_count > kMaxSerialBoards ||
         handle.tables->FindLoadedDistanceTable(
             puzzle::GetTableIndex({*goal})) == nullptr;
}

absl::Status SolveSerially(const solvemill_engine& handle,
                           const DistanceRequest& request) {
  const Engine engine = MakeEngine(handle, request);
  for (size_t first_row = 0; first_row < request.board_count;
       first_row += kBatchRows)
    RETURN_IF_ERROR(SolveBatch(engine, request, first_row, {}));
  return engine.CheckTables();
}

absl::Status SolveInParallel(const solvemill_engine& handle,
                             const DistanceRequest& request) {
  const Engine engine = MakeEngine(handle, request);
  const std::stop_token stop = handle.cancel_source.get_token();
  // Load the table even if these boards need none, so the next call is serial.
  if (const std::optional<puzzle::Goal> goal =
          FindTableGoal(handle, request.shape))
    RETURN_IF_ERROR(handle.tables->GetDistanceTable(*goal, stop).status());
  RETURN_IF_ERROR(parallel::TryForEach(
      (request.board_count + kBatchRows - 1) / kBatchRows, stop,
      [&](int64_t batch_index) {
        return SolveBatch(engine, request, batch_index * kBatchRows, stop);
      }));
  return engine.CheckTables();
}

solvemill_code ComputeDistances(const solvemill_engine* handle,
                                DistanceRequest request) {
  bool needs_threads = false;
  const solvemill_code code = RunLockFreeCall([&]() -> absl::Status {
    RETURN_IF_ERROR(CheckArguments(handle, request));
    request.given_up_distance = handle->settings.given_up_distance;
    needs_threads = NeedsThreads(*handle, request);
    return needs_threads ? absl::OkStatus() : SolveSerially(*handle, request);
  });
  if (!needs_threads) return code;
  return RunCall([&] {
    return RunWithThreads(handle->settings.thread_count,
                          [&] { return SolveInParallel(*handle, request); });
  });
}

}  // namespace
}  // namespace solvemill::api

solvemill_code solvemill_distances(const solvemill_engine* engine,
                                   const void* tiles, solvemill_type type,
                                   size_t count, int rows, int columns,
                                   int32_t* distances, uint8_t* next_moves) {
  return solvemill::api::ComputeDistances(
      engine, {tiles, type, count, {rows, columns}, distances, next_moves});
}
