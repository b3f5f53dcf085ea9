// The types of a table's columns, as they pass to and from Arrow's libraries.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"

struct ArrowArray;

namespace solvemill {

// A type that is opaque outside the library that read it.
struct ForeignType {
  struct RowRange {
    size_t source;
    int64_t first;
    int64_t count;
  };

  std::string description;  // Equal for equal types.
  std::shared_ptr<const void> handle;

  // Text, integers or floats, or lists, structs or dictionaries of only those,
  // which are read as cells with no conversion to text.
  bool has_simple_values = false;
  // Exports the rows of `ranges` as one `array` of the kept type, and releases
  // `sources`. A source with no release callback represents nulls, and has only
  // a length. Thread-safe.
  std::function<absl::Status(std::span<ArrowArray> sources,
                             std::span<const RowRange> ranges,
                             ArrowArray& array)>
      gather;
};

struct ColumnType {
  // kEnum is dictionary-encoded text with one-byte indexes.
  enum class Kind {
    kInt32,
    kInt64,
    kDouble,
    kText,
    kIntList,
    kStruct,
    kEnum,
    kForeign
  };

  std::string name;
  Kind kind;
  std::vector<ColumnType> children;            // Of a struct.
  std::shared_ptr<const ForeignType> foreign;  // For kForeign.
};

}  // namespace solvemill
