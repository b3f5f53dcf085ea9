// Binds an input: gives each of its columns a role and checks each flag, before
// any row is solved. Every command, the C library and Python use this step.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/schema.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/formats/rows/read_options.h"

namespace solvemill {

// Maps names to numbers. An exact name takes precedence over a normalized one.
class NameIndex {
 public:
  struct Matches {
    std::vector<size_t> numbers;
    bool is_exact = false;
  };

  void Add(std::string_view name, size_t number);
  Matches Find(std::string_view name) const;

  // Returns the added names that normalize as `name` does.
  std::vector<std::string_view> ListVariants(std::string_view name) const;

 private:
  absl::flat_hash_map<std::string, std::vector<std::pair<std::string, size_t>>>
      by_normalized_name_;
};

// An unnamed column of a table is named this prefix plus its index, as in
// DuckDB.
inline constexpr std::string_view kUnnamedColumnPrefix = "column";

// The top-level columns of one input, as its format reports them.
class InputSchema {
 public:
  enum class Layout {
    kTable,     // All rows have these columns.
    kObjects,   // Each JSON record has its own keys.
    kMessages,  // Protobuf, which has no columns.
    kNumbers,   // Judge text, which has no columns.
  };

  // The bits of Column::value_types.
  enum ValueTypes : uint8_t {
    kInteger = 1,       // A JSON integer that a double holds exactly.
    kLargeInteger = 2,  // Any other JSON integer of 64 bits.
    kFloat = 4,         // A JSON number with a fraction or an exponent.
    kObject = 8,
    kOther = 16,
  };

  struct Column {
    std::string name;
    uint8_t value_types = kOther;
    std::shared_ptr<const ForeignType> type;  // Only in Parquet and Arrow.
    std::optional<PartitionKey> key;          // If the path gives the column.
  };

  // Returns the first row's cell in each of the columns at `indexes`, which
  // are sorted; or no cells if there is no row.
  using FirstRowReader = std::function<absl::StatusOr<std::vector<Cell>>(
      std::span<const size_t> indexes, Arena& arena)>;

  void Add(Column column);

  const std::vector<Column>& columns() const { return columns_; }
  const NameIndex& index() const { return index_; }

  // Returns the index of the first column that matches `name`.
  std::optional<size_t> Find(std::string_view name) const;

  // Like Find(), but a `name` of the form a.b.c also matches the column a.
  std::optional<size_t> FindRoot(std::string_view name) const;

  Layout layout = Layout::kTable;
  bool is_partial = false;  // Later records may have other columns.
  std::string file_name;    // For messages.
  // Called only within BindInput(). May be null.
  FirstRowReader read_first_row;

 private:
  std::vector<Column> columns_;
  NameIndex index_;
};

// The role of each column of a table, or of each key of one JSON key list.
struct Header {
  // An index into `used` or, past its end, into `derived`.
  using Column = size_t;
  static constexpr Column kNoColumn = SIZE_MAX;

  // A column that is not stored: a partition key, or a path into `root`.
  struct Derived {
    std::string_view name;
    const PartitionKey* key = nullptr;
    Column root = kNoColumn;
    Diagnostics::Expectation* expectation = nullptr;
  };

  // The source of one field of a flat instance.
  struct FlatColumn {
    const Field* field;
    Column column = kNoColumn;
    std::vector<Column> elements;  // Replaces `column` for a range A..B.
    bool is_shared = false;        // Another problem has a field of that name.
    bool is_mapped = false;        // --column names it.
  };

  // A row with values in several groups is read from the one of lowest rank.
  enum class Rank { kNested, kFlat, kInexactNested, kInexactFlat };

  // The columns that can give a row an instance: one nested, or flat ones.
  struct Group {
    bool is_flat() const { return nested == kNoColumn; }

    const Schema* schema;
    Rank rank;
    Column nested = kNoColumn;
    std::vector<FlatColumn> flat;
    // For a nested group, the columns that --column adds to its members.
    std::vector<FlatColumn> mapped;
  };

  struct ResultSource {
    ResultField field;
    Column column;
  };

  bool Has(ResultField field) const;

  // Whether the header has a column that records of `kind` require.
  bool HasRequiredColumn(RecordKind kind) const;

  // Sorted indexes of the stored columns that are needed, and of the others.
  std::vector<size_t> used;
  std::vector<size_t> unused;
  std::vector<Derived> derived;

  // For each of `used`: false if it is only kept, in its own type.
  std::vector<bool> needs_cells;
  std::vector<Group> groups;                // Sorted by rank.
  std::vector<ResultSource> result_fields;  // For instances, only the id.
  // Set only if results with kept fields are read as instances.
  Column problem = kNoColumn;
  Column status = kNoColumn;
  // For each kept column, its source; kNoColumn for a field of the instance.
  std::vector<Column> kept;
  // The columns that FindAmbiguity() tests in each row. In answers, the columns
  // that could be a key.
  std::vector<Column> ambiguity_candidates;
  // Indexes of the stored columns that are neither read nor kept.
  std::vector<size_t> ignored;
};

// How one input is read.
class InputPlan {
 public:
  const ReadOptions& options() const { return *options_; }
  Diagnostics& diagnostics() const { return *options_->diagnostics; }
  RecordKind kind() const { return *options_->kind; }
  const KeptColumns& kept() const { return *kept_; }

  // The schema with the partition keys as its last columns.
  const InputSchema& schema() const { return schema_; }

  // The names of the columns that are not partition keys.
  std::vector<std::string_view> ListStoredNames() const;

  // The header for all columns of schema(). It must not outlive this plan.
  absl::StatusOr<Header> GetHeader() const;

  // The header for a record whose stored columns are `names`. Fails if one of
  // them must be kept and cannot be.
  absl::StatusOr<Header> Match(std::span<const std::string_view> names) const;

  // Makes later headers read the columns that BindOutput() has chosen.
  absl::Status Keep(std::shared_ptr<const KeptColumns> kept);

  // Whether the column or path `name` is read as a field.
  bool ReadsColumn(std::string_view name) const {
    return !role_names_.Find(name).numbers.empty();
  }

  // Warns of the columns that `header`, which is for `names`, ignores.
  void WarnIgnoredColumns(const Header& header,
                          std::span<const std::string_view> names) const;

  // Returns a message that suggests flags, if none of the columns `names` is
  // read.
  std::string FormatColumnHint(std::span<const std::string_view> names) const;

  // Returns a bind error "FILE: `reason`".
  absl::Status Error(std::string_view reason) const;

 private:
  friend absl::StatusOr<InputPlan> BindInput(
      InputSchema schema, const std::string& path,
      std::shared_ptr<const ReadOptions> options);
  class Matcher;

  // What a column can be read as. With no `schema`, it is `result_field`.
  struct Role {
    // The FIELD of `--column FIELD=NAME`.
    std::string_view GetFieldName() const;

    ResultField result_field = ResultField::kId;
    const Schema* schema = nullptr;
    const Field* field = nullptr;  // Null for the nested column.
    bool is_mapped = false;
    size_t element = 0;  // In a range of `range_size` columns, if not 0.
    size_t range_size = 0;
  };

  // A name from a flag that is a path, or that the schema does not show yet.
  struct Reference {
    std::string name;
    Diagnostics::Expectation* expectation;
  };

  absl::Status AddRoles();
  absl::Status AddRole(Role role);
  absl::Status AddRange(Role role, const ColumnMapping& mapping);
  // With `allow_missing`, it is enough that another input has the column.
  absl::Status AddReference(const std::string& name, std::string_view flag,
                            bool allow_missing);
  absl::Status CheckFirstRow();

  std::shared_ptr<const ReadOptions> options_;
  std::shared_ptr<const KeptColumns> kept_ = std::make_shared<KeptColumns>();
  InputSchema schema_;
  std::vector<PartitionKey> keys_;
  std::vector<Role> roles_;
  NameIndex role_names_;
  NameIndex kept_names_;
  std::vector<Reference> references_;
  // Unread columns whose first value shows that they hold no goal or shape.
  absl::flat_hash_set<std::string> unambiguous_names_;
};

// The plan of a table, whose rows all have one header.
struct TablePlan {
  // Warns of the ignored columns.
  static absl::StatusOr<TablePlan> Create(
      std::shared_ptr<const InputPlan> input);

  std::string_view GetName(Header::Column column) const {
    return input->schema().columns()[header.used[column]].name;
  }

  std::shared_ptr<const InputPlan> input;
  Header header;
};

// Returns the plan for the input at `path`, or an error if a flag cannot be
// applied or the input is ambiguous. `options` must have a `kind` and
// `diagnostics`.
absl::StatusOr<InputPlan> BindInput(InputSchema schema, const std::string& path,
                                    std::shared_ptr<const ReadOptions> options);

// The cell that `key` gives each row.
inline Cell GetKeyCell(const PartitionKey& key) {
  return key.value ? MakeUntypedCell(*key.value) : Cell();
}

// Whether `schema` has a result's status, and no column of an instance.
bool HasResultColumns(const InputSchema& schema, const ReadOptions& options);

// Whether a column `name` holds a flat field, an answer or a solution. This
// distinguishes a header from a title or a data row.
bool IsValueColumnName(std::string_view name, const ReadOptions& options);

}  // namespace solvemill
