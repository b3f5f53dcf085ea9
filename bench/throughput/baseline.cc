// Usage: baseline MODE INPUT OUTPUT
//
// The baselines that the benchmark compares with solvemill. Each MODE uses one
// thread:
//
//   arena     generated classes, with solvemill's solvers
//   json      libprotobuf's JSON functions, with solvemill's solvers
//   textbook  generated classes, with the textbook solvers
//   unlogged  the engine without resume points

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/engine/engine.h"
#include "batch/engine/summary.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/input_files.h"
#include "batch/formats/output.h"
#include "batch/jobs/solve/solve.h"
#include "batch/problems/registry.h"
#include "google/protobuf/arena.h"
#include "google/protobuf/json/json.h"
#include "proto/instance.pb.h"
#include "proto/result.pb.h"
#include "solvers/hide_and_seek/instance.h"
#include "solvers/puzzle/instance.h"
#include "solvers/sharks/instance.h"
#include "tests/reference/hide_and_seek.h"
#include "tests/reference/puzzle.h"
#include "tests/reference/sharks.h"

namespace solvemill::bench {
namespace {

namespace protobuf = ::google::protobuf;

using Solver = std::function<absl::Status(Batch&)>;

IntList ToIntList(const protobuf::RepeatedField<int32_t>& list) {
  return {list.data(), static_cast<size_t>(list.size())};
}

// Adds `message` to `batch` at `row`, without copying its lists. Each
// v1::Problem value is an index into `problems` plus 1.
void AddInstance(const v1::Instance& message, Row row,
                 std::span<const Problem> problems, Batch& batch) {
  const auto add_instance = [&](v1::Problem id) {
    return batch.AddInstance(problems[id - 1].schema, row);
  };
  if (!message.id().empty()) batch.ids.Set(row, message.id());
  if (message.has_puzzle()) {
    const v1::SlidingPuzzle& puzzle = message.puzzle();
    new (add_instance(v1::PROBLEM_PUZZLE)) puzzle::Instance{
        ToIntList(puzzle.tiles()), puzzle.width(), ToIntList(puzzle.goal())};
  } else if (message.has_hide_and_seek()) {
    auto& instance = *static_cast<hide_and_seek::Instance*>(
        add_instance(v1::PROBLEM_HIDE_AND_SEEK));
    if (message.hide_and_seek().has_start())
      instance.start = message.hide_and_seek().start();
    if (message.hide_and_seek().has_target())
      instance.target = message.hide_and_seek().target();
  } else {
    const v1::Sharks& sharks = message.sharks();
    new (add_instance(v1::PROBLEM_SHARKS))
        sharks::Instance{sharks.size(),
                         sharks.scent_duration(),
                         ToIntList(sharks.grid()),
                         ToIntList(sharks.facing()),
                         ToIntList(sharks.priorities()),
                         sharks.time_limit()};
  }
}

void FillResult(const Batch& batch, size_t row, v1::Result& message) {
  message.set_index(batch.index(row));
  if (!batch.ids[row].empty()) message.set_id(batch.ids[row]);
  message.set_problem(static_cast<v1::Problem>(batch.problem(row)));
  message.set_status(static_cast<v1::Status>(batch.status(row)));
  if (HasAnswer(batch.status(row))) message.set_answer(batch.answer(row));
}

// Parses the chunk's records in [`begin`, `end`).
using ParseFunction = absl::Status (*)(const StreamChunk&, size_t begin,
                                       size_t end, v1::InstanceFile&);
using SerializeFunction = absl::Status (*)(const v1::ResultFile&, std::string&);

// An efficient use of protobuf's generated classes: streaming, with an arena, a
// summary and a checksum. Record splitting and file output are solvemill's, so
// that only decoding and encoding differ.
absl::Status SolveFile(const std::string& input, const std::string& output_path,
                       ParseFunction parse, const Solver& solve,
                       SerializeFunction serialize) {
  ASSIGN_OR_RETURN(
      const auto source,
      InputFiles::Open({.paths = {input}, .kind = RecordKind::kInstances}));
  ASSIGN_OR_RETURN(const OutputPlan plan, PlanOutput({output_path}, {}));
  ASSIGN_OR_RETURN(Output output, CreateOutput(plan));

  // Small enough that the messages of a batch stay in the L1 cache.
  constexpr size_t kBatchSize = 128;
  std::vector<char> first_block(1 << 20);
  protobuf::Arena arena(first_block.data(), first_block.size());
  const std::span<const Problem> problems = GetProblems();
  Batch batch;
  SummaryBuilder summary_builder;
  std::string pending;
  while (true) {
    ASSIGN_OR_RETURN(const auto chunk, source->NextNumberedChunk());
    if (chunk == nullptr) break;
    for (size_t first_row = 0; first_row < chunk->size;
         first_row += kBatchSize, arena.Reset()) {
      batch.Reset(std::min(kBatchSize, chunk->size - first_row),
                  chunk->first_index + first_row);
      auto& parsed = *protobuf::Arena::Create<v1::InstanceFile>(&arena);
      RETURN_IF_ERROR(parse(dynamic_cast<const StreamChunk&>(*chunk), first_row,
                            first_row + batch.size(), parsed));
      for (size_t row = 0; row < batch.size(); ++row)
        AddInstance(parsed.instances(row), row, problems, batch);
      RETURN_IF_ERROR(solve(batch));
      RETURN_IF_ERROR(summary_builder.Add(Rows(batch)));
      auto& solved = *protobuf::Arena::Create<v1::ResultFile>(&arena);
      for (size_t row = 0; row < batch.size(); ++row)
        FillResult(batch, row, *solved.add_results());
      RETURN_IF_ERROR(serialize(solved, pending));
    }
    RETURN_IF_ERROR(output.Write(pending, Checksum::Compute(pending)));
    pending.clear();
  }
  RETURN_IF_ERROR(
      WriteResultTrailer(*plan.format, summary_builder.Summarize(), output));
  return output.Commit();
}

absl::Status ToStatus(bool succeeded) {
  return succeeded ? absl::OkStatus() : absl::DataLossError("protobuf failed");
}

absl::Status SolveBinary(const std::string& input, const std::string& output,
                         const Solver& solve) {
  return SolveFile(
      input, output,
      [](const StreamChunk& chunk, size_t begin, size_t end,
         v1::InstanceFile& file) {
        const size_t offset = begin == 0 ? 0 : chunk.records()[begin - 1].end();
        return ToStatus(file.ParseFromString(chunk.bytes().substr(
            offset, chunk.records()[end - 1].end() - offset)));
      },
      solve,
      [](const v1::ResultFile& file, std::string& out) {
        return ToStatus(file.AppendToString(&out));
      });
}

absl::Status SolveJsonLines(const std::string& input, const std::string& output,
                            const Solver& solve) {
  const ParseFunction parse = [](const StreamChunk& chunk, size_t begin,
                                 size_t end, v1::InstanceFile& file) {
    for (size_t i = begin; i < end; ++i) {
      RETURN_IF_ERROR(protobuf::json::JsonStringToMessage(
          chunk.record(i), file.add_instances()));
    }
    return absl::OkStatus();
  };
  const SerializeFunction serialize = [](const v1::ResultFile& file,
                                         std::string& out) {
    std::string line;
    for (const v1::Result& result : file.results()) {
      line.clear();
      RETURN_IF_ERROR(protobuf::json::MessageToJsonString(
          result, &line, {.preserve_proto_field_names = true}));
      out.append(line).push_back('\n');
    }
    return absl::OkStatus();
  };
  return SolveFile(input, output, parse, solve, serialize);
}

// The workloads are valid, so these skip validation.
int64_t ComputeTextbookAnswer(const puzzle::Instance& board) {
  return reference::SolvePuzzleByBfs(board);
}
int64_t ComputeTextbookAnswer(const sharks::Instance& instance) {
  return reference::SharkSimulator(instance).Solve();
}
int64_t ComputeTextbookAnswer(const hide_and_seek::Instance& instance) {
  return reference::SolveHideAndSeekByBfs(*instance.start, *instance.target);
}

template <typename Instance>
void SolveByTextbook(ProblemId problem, Batch& batch) {
  for (const Row row : batch.instances(problem).rows())
    batch.SetAnswer(row, ComputeTextbookAnswer(*static_cast<const Instance*>(
                             batch.instance(row))));
}

absl::Status SolveAllByTextbook(Batch& batch) {
  SolveByTextbook<puzzle::Instance>(v1::PROBLEM_PUZZLE, batch);
  SolveByTextbook<hide_and_seek::Instance>(v1::PROBLEM_HIDE_AND_SEEK, batch);
  SolveByTextbook<sharks::Instance>(v1::PROBLEM_SHARKS, batch);
  return absl::OkStatus();
}

absl::Status Run(const std::string& mode, const std::string& input,
                 const std::string& output) {
  if (mode == "unlogged")
    return SolveFiles({.input = {.paths = {input}},
                       .output = {output},
                       .run = {.thread_count = 1},
                       .saves_state = false})
        .status();
  if (mode == "textbook") return SolveBinary(input, output, SolveAllByTextbook);
  const Engine engine(EngineOptions{});
  const Solver solve = [&](Batch& batch) { return engine.Solve(batch); };
  if (mode == "arena") return SolveBinary(input, output, solve);
  if (mode == "json") return SolveJsonLines(input, output, solve);
  return absl::InvalidArgumentError("unknown MODE " + mode);
}

}  // namespace
}  // namespace solvemill::bench

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 4
          ? solvemill::bench::Run(argv[1], argv[2], argv[3])
          : absl::InvalidArgumentError("usage: baseline MODE INPUT OUTPUT");
  if (!status.ok())
    std::fprintf(stderr, "baseline: %s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
