// Generates irregular tables: missing values, invalid rows, several problems,
// flat columns beside nested ones, and row counts around kBatchRows. Each row's
// result must equal the reference solver's for that row alone.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "batch/core/record_stream.h"

namespace solvemill {

// Makes choices from a fuzzer's `bytes`, then from a generator seeded with
// their checksum.
class ChoiceSource {
 public:
  explicit ChoiceSource(std::string_view bytes);

  // Returns a value in [0, count).
  size_t PickIndex(size_t count);
  // Returns true with probability 1 / `count`.
  bool PickOneIn(size_t count) { return PickIndex(count) == 0; }
  std::string_view PickString(std::initializer_list<std::string_view> options) {
    return options.begin()[PickIndex(options.size())];
  }

 private:
  std::string_view bytes_;
  std::mt19937_64 random_;
  int choice_count_ = 0;
};

struct IrregularTable {
  struct Field {
    std::string_view problem;
    std::string_view name;
    bool is_list;
  };

  // Maps a field name to its scalar or its list elements. A missing field has
  // no entry.
  using Values = std::map<std::string_view, std::vector<int64_t>>;

  struct Row {
    std::string id;  // Empty if the row has no id.
    Values flat;
    std::map<std::string_view, Values> nested;
    std::optional<int64_t> answer;  // nullopt if the row is invalid.
  };

  static IrregularTable Generate(ChoiceSource& choices, bool allow_nested);

  // The name of the flat column for `field`.
  std::string GetColumnName(const Field& field) const;

  // Solves the rows of `source`, and aborts unless their ids and answers match
  // `rows`.
  void RequireResults(Source& source) const;

  std::vector<Field> fields;  // Grouped by problem.
  bool has_flat = true;
  bool has_nested = false;
  bool has_uppercase_names = false;
  std::string_view name_padding;
  std::vector<Row> rows;
};

// Formats the value of `field` in a randomly chosen accepted syntax, without
// quotes or line breaks.
std::string FormatValue(const IrregularTable::Field& field,
                        const IrregularTable::Values& values,
                        ChoiceSource& choices);

}  // namespace solvemill
