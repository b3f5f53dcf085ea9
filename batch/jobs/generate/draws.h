// The Source of `generate`. Draw i of a stratum uses stream i of its seed, and
// the records are the draws in order, without those that are filtered out. So
// the output does not depend on how the draws are assigned to threads.

#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "batch/core/record_stream.h"
#include "batch/core/schema.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/jobs/cases.h"
#include "batch/jobs/generate/options.h"
#include "batch/problems/binding/context.h"
#include "batch/tables/table_store.h"

namespace solvemill {

// A 128-bit hash that identifies an instance, which then need not be stored.
using Fingerprint = std::pair<uint64_t, uint64_t>;
using FingerprintSet = absl::flat_hash_set<Fingerprint>;

// `instance` must come from a sampler or be canonicalized. Ids are derived from
// the result, so this function must never change.
Fingerprint ComputeFingerprint(const Schema& schema, const void* instance);

// Returns the cases of --suite, in order. `options` must pass CheckOptions().
absl::StatusOr<std::vector<Case>> ListSuiteCases(const GenerateOptions& options,
                                                 TableStore& tables);

// All that these members refer to must outlive the source.
struct DrawSourceOptions {
  const GenerateOptions& generate;
  TableStore& tables;
  const FingerprintSet* excluded;  // May be null.
  // With --labels, a record keeps the outcome of its draw if that has all the
  // columns that these options request.
  const SolveOptions& solve;
  const KeptColumns& kept;  // With --prompts, the last column gets the prompt.
};

// Fails if the options conflict or are unsatisfiable. It may build a table.
absl::StatusOr<std::unique_ptr<Source>> MakeDrawSource(
    const DrawSourceOptions& options, const std::stop_token& stop);

}  // namespace solvemill
