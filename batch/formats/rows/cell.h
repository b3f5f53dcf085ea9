// Cells and named columns, as formats decode them, and the conversions of a
// cell to an integer, an id, a list or text.

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/memory.h"
#include "batch/core/schema.h"
#include "batch/core/text.h"
#include "batch/text/grid.h"

namespace solvemill {

// A set of a Batch's rows, in the layout of an Arrow validity bitmap.
class RowSet {
 public:
  // Rows 0 to `count` - 1.
  static constexpr RowSet First(size_t count) {
    assert(count <= kBatchRows);
    RowSet set;
    for (uint64_t& word : set.words_) {
      word = count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
      count -= std::min<size_t>(count, 64);
    }
    return set;
  }

  // The `count` bits of `bitmap` that start at bit `first`.
  static RowSet FromBitmap(const uint8_t* bitmap, int64_t first, size_t count) {
    assert(count <= kBatchRows);
    const int shift = first % 8;
    std::array<uint64_t, kWordCount + 1> bits{};
    std::memcpy(bits.data(), bitmap + first / 8, (shift + count + 7) / 8);
    RowSet set;
    for (size_t i = 0; i < kWordCount; ++i)
      set.words_[i] = bits[i] >> shift | bits[i + 1] << 1 << (63 - shift);
    return set & First(count);
  }

  static RowSet FromRow(Row row) {
    RowSet set;
    set.Add(row);
    return set;
  }

  bool Has(Row row) const { return (words_[row / 64] >> row % 64 & 1) != 0; }
  void Add(Row row) { words_[row / 64] |= uint64_t{1} << row % 64; }
  bool empty() const { return *this == RowSet(); }

  // The lowest and the highest row of a set that is not empty.
  Row front() const {
    size_t i = 0;
    while (words_[i] == 0) ++i;
    return 64 * i + std::countr_zero(words_[i]);
  }
  Row back() const {
    size_t i = kWordCount - 1;
    while (words_[i] == 0) --i;
    return 64 * i + std::bit_width(words_[i]) - 1;
  }

  void Remove(Row row) { words_[row / 64] &= ~(uint64_t{1} << row % 64); }

  // Calls `visit(row)` for each row, in order.
  void ForEach(const auto& visit) const {
    for (size_t i = 0; i < kWordCount; ++i)
      ForEachBit(words_[i],
                 [&](int bit) { visit(static_cast<Row>(64 * i + bit)); });
  }

  // Returns the rows for which `predicate(row)` is true. Calls it in order.
  RowSet Filter(const auto& predicate) const {
    RowSet set;
    for (size_t i = 0; i < kWordCount; ++i) {
      uint64_t word = words_[i];
      ForEachBit(word, [&](int bit) {
        if (!predicate(static_cast<Row>(64 * i + bit)))
          word &= ~(uint64_t{1} << bit);
      });
      set.words_[i] = word;
    }
    return set;
  }

  RowSet operator&(const RowSet& other) const {
    return Combine(other, std::bit_and());
  }
  RowSet operator|(const RowSet& other) const {
    return Combine(other, std::bit_or());
  }
  RowSet operator-(const RowSet& other) const {
    return Combine(other, [](uint64_t a, uint64_t b) { return a & ~b; });
  }
  bool operator==(const RowSet&) const = default;

 private:
  static constexpr size_t kWordCount = kBatchRows / 64;

  static void ForEachBit(uint64_t word, const auto& visit) {
    // Most words are full, and a counted loop is faster than a bit scan.
    if (word == ~uint64_t{0}) {
      for (int bit = 0; bit < 64; ++bit) visit(bit);
    } else {
      for (; word != 0; word &= word - 1) visit(std::countr_zero(word));
    }
  }

  RowSet Combine(const RowSet& other, const auto& combine) const {
    RowSet set;
    for (size_t i = 0; i < kWordCount; ++i)
      set.words_[i] = combine(words_[i], other.words_[i]);
    return set;
  }

  std::array<uint64_t, kWordCount> words_{};
};

inline constexpr RowSet kAllRows = RowSet::First(kBatchRows);

// One value. It owns no memory, and is valid as long as its batch.
struct Cell {
  enum class Type : uint8_t {
    kNull,
    kBool,        // `integer` is 0 or 1.
    kInteger,     // `integer`.
    kDecimal,     // Any other exact number. `text` has its digits, as -12.50.
    kFloat,       // `number`, with `precision`.
    kText,        // `text`, which is UTF-8.
    kList,        // See ForEach().
    kStruct,      // See ForEach().
    kUnreadable,  // `text` is the reason, such as "is not valid UTF-8".
  };

  using Visitor = absl::FunctionRef<void(std::string_view name, const Cell&)>;

  // Visits a list's elements, which have no names, or a struct's members.
  void ForEach(Arena& arena, Visitor visit) const {
    for_each(*this, arena, visit);
  }

  Type type = Type::kNull;
  bool is_untyped = false;  // Text that may encode any type, as in CSV.
  bool is_empty = false;    // Of a list.
  uint8_t precision = 53;   // The bits of a float's significand.
  int64_t integer = 0;
  double number = 0;
  std::string_view text;
  std::string_view json;  // The source text, if the input is JSON.

  // A list or struct is parsed lazily: `for_each` locates it by `source`,
  // `integer` or `json`.
  void (*for_each)(const Cell&, Arena&, Visitor) = nullptr;
  const void* source = nullptr;
};

// Returns a cell for `text` of no known type, which may not be UTF-8.
inline Cell MakeUntypedCell(std::string_view text) {
  if (IsUtf8(text))
    return {.type = Cell::Type::kText, .is_untyped = true, .text = text};
  return {.type = Cell::Type::kUnreadable,
          .text = "is not valid UTF-8; save the file as UTF-8"};
}

// A column's cells, for the rows of one batch that are being read.
struct CellColumn {
  Cell At(Row row) const {
    if (!not_null.Has(row)) return {};
    if (texts == nullptr) return get_cell(row);
    return {.type = Cell::Type::kText,
            .is_untyped = is_untyped,
            .text = texts[row]};
  }

  // Like At(), but with the spaces and the null marker that CSV had.
  Cell GetVerbatim(Row row) const {
    if (verbatim == nullptr) return At(row);
    if (verbatim[row].data() == nullptr) return {};
    return texts != nullptr
               ? Cell{.type = Cell::Type::kText, .text = verbatim[row]}
               : MakeUntypedCell(verbatim[row]);
  }

  std::string_view name;

  // All other rows are null. Rows in this set may be null too, unless one of
  // the arrays below is set.
  RowSet not_null = kAllRows;
  std::function<Cell(Row)> get_cell;  // Not needed with `texts`.

  // If all cells have one simple type, an array indexed by row. It is only a
  // fast path to the values of At().
  const int64_t* integers = nullptr;
  const IntList* lists = nullptr;
  const std::string_view* texts = nullptr;
  bool is_untyped = false;  // Of the texts.

  // For a kept CSV column, the cells by row as they were written.
  const std::string_view* verbatim = nullptr;

  // For a problem's nested column: whether its format has checked that each row
  // of `not_null` is a struct and has set `members`. If not, ReadRows() sets
  // them.
  bool has_structs = false;
  std::vector<CellColumn> members;
};

// The error messages of the conversions below are meant to follow a column's
// name, such as "is 1.5, not an integer" or "[2] is null, not an integer".

// Whether `cell` is null or NaN, which pandas writes for null. In CSV, NaN is
// text.
bool IsNull(const Cell& cell);

// Like IsNull(), but also true for an empty list and for text that is empty, an
// empty list or NaN. For numbers and lists.
bool IsAbsent(const Cell& cell);

// These fail if `cell` is null.
absl::StatusOr<int64_t> ToInteger(const Cell& cell);
absl::StatusOr<double> ToDouble(const Cell& cell);
absl::StatusOr<Grid> ToGrid(const Cell& cell, FieldRole role, Arena& arena);

// `cell` must not be null. The items of a list are joined with `separator`.
absl::StatusOr<std::string_view> ToText(const Cell& cell);
absl::StatusOr<std::string_view> ToMoves(const Cell& cell, Arena& arena,
                                         char separator = ' ');

// Returns an empty view for an absent id. A whole number is formatted as an
// integer, so the id 1.0 is "1".
absl::StatusOr<std::string_view> ToId(const Cell& cell, Arena& arena);

// The error for a cell that is not what is `expected`, such as "a list".
absl::Status MakeTypeError(std::string_view expected, const Cell& cell);

// Returns the message of a conversion's `error`, prefixed with the column
// `name`.
std::string FormatCellError(std::string_view name, const absl::Status& error);

inline absl::Status MakeDuplicateError() {
  return absl::InvalidArgumentError("is given twice");
}

}  // namespace solvemill
