#include "tests/fuzz/reading.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/formats/input_files.h"
#include "batch/formats/wire/encoder.h"
#include "batch/formats/wire/primitives.h"
#include "tests/fuzz/require.h"

namespace solvemill {
namespace {

// Returns `bytes` in blocks of `block_size`. Each block has exactly
// kPaddingBytes of padding, so that ASan detects a read beyond it.
class FixedBlockSource final : public ByteSource {
 public:
  FixedBlockSource(std::string_view bytes, size_t block_size)
      : remaining_(bytes), block_size_(block_size) {}

  absl::StatusOr<Block> Next() override {
    const size_t size = std::min(block_size_, remaining_.size());
    const auto memory = std::make_shared<std::vector<char>>(
        Block::kHeadroom + size + kPaddingBytes, '\x81');
    char* const bytes = memory->data() + Block::kHeadroom;
    remaining_.remove_prefix(remaining_.copy(bytes, size));
    return Block{memory, {bytes, size}};
  }

  uint64_t file_bytes_read() const override { return 0; }

 private:
  std::string_view remaining_;
  size_t block_size_;
};

absl::StatusOr<std::unique_ptr<Source>> OpenSource(std::string_view bytes,
                                                   size_t block_size,
                                                   const Format& format,
                                                   RecordKind kind,
                                                   ProblemId problem) {
  const auto options = std::make_shared<ReadOptions>();
  options->kind = kind;
  options->problem = problem;
  options->diagnostics = std::make_shared<Diagnostics>();
  Input input{.window = InputWindow(
                  std::make_unique<FixedBlockSource>(bytes, block_size)),
              .options = options,
              .format = &format};
  input.start.file_name = std::make_shared<std::string>();
  ASSIGN_OR_RETURN(InputPlan plan, BindInput(input));
  input.plan = std::make_shared<InputPlan>(std::move(plan));
  return format.open_source(std::move(input), kind);
}

std::optional<std::string> ReadRecords(std::string_view bytes,
                                       size_t block_size, const Format& format,
                                       RecordKind kind, ProblemId problem) {
  const auto source = OpenSource(bytes, block_size, format, kind, problem);
  if (!source.ok()) return std::nullopt;
  BatchReader batches(**source);
  ByteBuffer out;
  while (true) {
    const absl::StatusOr<const Batch*> batch = batches.Next();
    if (!batch.ok()) return std::nullopt;
    if (*batch == nullptr) return std::string(out.view());
    if (kind == RecordKind::kInstances)
      wire::EncodeInstances(Rows(**batch), wire::kInstanceTag, out);
    if (kind == RecordKind::kResults)
      wire::EncodeResults(Rows(**batch), wire::kResultTag, out);
  }
}

}  // namespace

std::optional<std::string> ReadAtTwoBlockSizes(std::string_view bytes,
                                               const Format& format,
                                               RecordKind kind,
                                               ProblemId problem) {
  std::optional<std::string> records =
      ReadRecords(bytes, Block::kCapacity, format, kind, problem);
  Require(records ==
              ReadRecords(bytes, 1 + bytes.size() % 5, format, kind, problem),
          "records do not depend on the block size");
  return records;
}

std::unique_ptr<Source> OpenInstances(std::string_view bytes,
                                      const Format& format) {
  auto source = OpenSource(bytes, Block::kCapacity, format,
                           RecordKind::kInstances, kNoProblem);
  Require(source.ok(), "OpenSource succeeds");
  return *std::move(source);
}

}  // namespace solvemill
