#include "batch/jobs/stats.h"

#include <stop_token>

#include "batch/core/errors.h"

namespace solvemill {

absl::StatusOr<Summary> SummarizeFiles(const ReadOptions& input,
                                       const RunOptions& run) {
  const std::stop_source stop;
  ASSIGN_OR_RETURN(const auto files,
                   InputFiles::Open(input.CopyWithKind(RecordKind::kResults),
                                    stop.get_token()));
  SummaryBuilder summary_builder;
  RETURN_IF_ERROR(RunPipeline(
      run,
      {.source = *files, .summary_builder = &summary_builder, .stop = stop}));
  return summary_builder.Summarize();
}

}  // namespace solvemill
