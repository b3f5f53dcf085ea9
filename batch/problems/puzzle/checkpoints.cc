#include "batch/problems/puzzle/checkpoints.h"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "batch/core/checksum.h"
#include "batch/core/errors.h"
#include "batch/core/version.h"
#include "batch/io/file.h"
#include "batch/io/file_util.h"
#include "batch/io/output_file.h"
#include "batch/problems/puzzle/checkpoint.pb.h"

namespace solvemill {
namespace {

using internal::Checkpoint;
using puzzle::Moves;
using puzzle::SearchState;

std::string ToBytes(const Moves& moves) { return {moves.begin(), moves.end()}; }

Moves ToMoves(std::string_view bytes) {
  Moves moves;
  for (const char move : bytes)
    moves.push_back(static_cast<puzzle::Move>(move));
  return moves;
}

Checkpoint ToMessage(const SearchState& state) {
  Checkpoint message;
  message.mutable_iterations()->Assign(state.iterations.begin(),
                                       state.iterations.end());
  if (state.solution) message.set_solution(ToBytes(*state.solution));
  for (const puzzle::Subtree& subtree : state.subtrees) {
    Checkpoint::Subtree& saved_subtree = *message.add_subtrees();
    saved_subtree.set_path(ToBytes(subtree.path));
    saved_subtree.set_cost(subtree.cost);
    saved_subtree.set_size(subtree.size);
    saved_subtree.set_deepest(subtree.max_depth);
    Checkpoint::Visit& visit = *saved_subtree.mutable_visit();
    visit.set_is_done(subtree.visit.is_done);
    visit.set_expanded(subtree.visit.expanded);
    visit.set_deepest(subtree.visit.max_depth);
    if (subtree.visit.solution)
      visit.set_solution(ToBytes(*subtree.visit.solution));
    visit.set_rest(subtree.visit.continuation);
  }
  message.set_is_in_iteration(state.is_in_iteration);
  message.set_seconds(state.seconds);
  return message;
}

SearchState ToState(const Checkpoint& message) {
  const auto get_solution = [](const auto& source) {
    return source.has_solution() ? std::optional(ToMoves(source.solution()))
                                 : std::nullopt;
  };
  SearchState state = {
      .iterations = {message.iterations().begin(), message.iterations().end()},
      .solution = get_solution(message),
      .is_in_iteration = message.is_in_iteration(),
      .seconds = message.seconds()};
  for (const Checkpoint::Subtree& saved_subtree : message.subtrees()) {
    const Checkpoint::Visit& visit = saved_subtree.visit();
    state.subtrees.push_back(
        {ToMoves(saved_subtree.path()),
         saved_subtree.cost(),
         saved_subtree.size(),
         saved_subtree.deepest(),
         {visit.is_done(), visit.expanded(), visit.deepest(),
          get_solution(visit), visit.rest()}});
  }
  return state;
}

// A Checkpoint message followed by its CRC32C in hexadecimal. The file name
// starts with _, so that dataset readers, including ours, skip it.
class CheckpointFile {
 public:
  // `board` is in standard form, so its reflections share the file.
  CheckpointFile(const std::string& directory, const puzzle::Board& board,
                 std::string_view method)
      : search_key_(absl::StrFormat(
            "%s of %s, blank to %d: %s", method, board.goal.shape.ToString(),
            board.goal.blank, absl::StrJoin(board.tiles, " "))),
        path_(std::filesystem::path(directory) /
              absl::StrFormat("_%s-%016x.search", board.goal.shape.ToString(),
                              std::hash<std::string>()(search_key_))) {}

  // Returns nullopt if the file does not exist.
  absl::StatusOr<std::optional<SearchState>> Read() const {
    if (!GetRegularFileSize(path_)) return std::nullopt;
    ASSIGN_OR_RETURN(const std::string bytes, ReadIfPresent(path_));
    const std::string_view body =
        std::string_view(bytes).substr(0, bytes.size() - kChecksumDigits);
    const auto make_error = [&](std::string_view reason) {
      return absl::DataLossError(absl::StrCat(path_.string(), ": ", reason));
    };
    Checkpoint message;
    if (bytes.substr(body.size()) != FormatChecksum(body) ||
        !message.ParseFromString(body))
      return make_error("it is truncated, corrupt or not a checkpoint");
    if (message.version() != kVersion)
      return make_error("another version of solvemill wrote it");
    if (message.search() != search_key_)
      return make_error("it belongs to another search");
    return ToState(message);
  }

  absl::Status Write(const SearchState& state) const {
    Checkpoint message = ToMessage(state);
    message.set_version(kVersion);
    message.set_search(search_key_);
    const std::string body = message.SerializeAsString();
    RETURN_IF_ERROR(CreateDirectories(path_.parent_path()));
    ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path_));
    // Compare while holding the file's lock, so that no other run can write
    // newer progress in between.
    if (const auto saved_state = Read().value_or(std::nullopt);
        saved_state && GetProgress(*saved_state) >= GetProgress(state))
      return absl::OkStatus();
    RETURN_IF_ERROR(file->Write(body + FormatChecksum(body)));
    return file->Commit();
  }

 private:
  static constexpr size_t kChecksumDigits = 8;

  static std::string FormatChecksum(std::string_view body) {
    return absl::StrFormat("%0*x", kChecksumDigits,
                           Checksum::Compute(body).crc);
  }

  static std::pair<bool, uint64_t> GetProgress(const SearchState& state) {
    return {state.solution.has_value(), state.CountNodes()};
  }

  const std::string search_key_;
  const std::filesystem::path path_;
};

}  // namespace

std::optional<SearchState> CheckpointDirectory::Load(
    const puzzle::Board& board, std::string_view method) const {
  absl::StatusOr<std::optional<SearchState>> state =
      CheckpointFile(options_.checkpoint_directory, board, method).Read();
  if (!state.ok() && options_.warn)
    options_.warn(
        absl::StrCat("ignoring the checkpoint ", state.status().message()));
  return std::move(state).value_or(std::nullopt);
}

void CheckpointDirectory::Save(const puzzle::Board& board,
                               std::string_view method,
                               const SearchState& state) const {
  const absl::Status status =
      CheckpointFile(options_.checkpoint_directory, board, method).Write(state);
  // Aborted means that another run is saving the same search.
  if (status.ok() || absl::IsAborted(status) || !options_.warn ||
      has_warned_.exchange(true))
    return;
  options_.warn(absl::StrCat("cannot save the checkpoint: ", status.message()));
}

}  // namespace solvemill
