#include "batch/formats/arrow/array.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <concepts>
#include <cstring>
#include <ranges>
#include <string>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "batch/core/text.h"

namespace solvemill::arrow {
namespace {

using Kind = Array::Kind;
using Type = Cell::Type;

// Divides in place, and returns the remainder.
uint32_t DivideByTen(std::span<uint32_t> limbs) {
  uint64_t remainder = 0;
  for (uint32_t& limb : std::views::reverse(limbs)) {
    remainder = remainder << 32 | limb;
    limb = remainder / 10;
    remainder %= 10;
  }
  return remainder;
}

// Parses the comma-separated `list`, and skips items that are not integers.
template <typename Integer>
std::vector<Integer> ParseIntegers(std::string_view list) {
  std::vector<Integer> numbers;
  for (const std::string_view text : absl::StrSplit(list, ',')) {
    if (Integer number; absl::SimpleAtoi(text, &number))
      numbers.push_back(number);
  }
  return numbers;
}

// Returns the array `name` of a tensor's JSON metadata, such as
// {"shape":[3,3]}.
std::vector<uint32_t> ParseJsonArray(std::string_view name,
                                     std::string_view json) {
  const std::string compact_json =
      absl::StrReplaceAll(json, {{" ", ""}, {"\n", ""}, {"\t", ""}});
  const std::pair<std::string_view, std::string_view> split =
      absl::StrSplit(compact_json, absl::StrCat("\"", name, "\":["));
  return ParseIntegers<uint32_t>(
      split.second.substr(0, split.second.find(']')));
}

// `bytes` is a little-endian two's complement integer of 4 to 32 bytes, whose
// last `scale` decimal digits are the fraction.
Cell MakeDecimalCell(std::string_view bytes, int scale, Arena& arena) {
  std::array<uint32_t, 8> limb_storage{};
  assert(bytes.size() % 4 == 0 && bytes.size() <= sizeof limb_storage);
  std::memcpy(limb_storage.data(), bytes.data(), bytes.size());
  const std::span limbs(limb_storage.data(), bytes.size() / 4);
  const bool is_negative = limbs.back() >> 31 != 0;
  bool carry = is_negative;
  for (uint32_t& limb : limbs) {
    if (is_negative) limb = ~limb + carry;
    carry &= limb == 0;
  }
  const auto is_zero = [](uint32_t limb) { return limb == 0; };
  if (scale == 0 && limb_storage[1] >> 31 == 0 &&
      std::all_of(limb_storage.begin() + 2, limb_storage.end(), is_zero)) {
    const int64_t magnitude = int64_t{limb_storage[1]} << 32 | limb_storage[0];
    return {.type = Cell::Type::kInteger,
            .integer = is_negative ? -magnitude : magnitude};
  }
  // From the last digit to the first.
  const bool is_all_zero = std::ranges::all_of(limbs, is_zero);
  std::string text(is_all_zero ? 0 : std::max(-scale, 0), '0');
  for (int digit_count = 0; digit_count <= std::max(scale, 0) ||
                            !std::ranges::all_of(limbs, is_zero);) {
    text += static_cast<char>('0' + DivideByTen(limbs));
    if (++digit_count == scale) text += '.';
  }
  if (is_negative) text += '-';
  std::ranges::reverse(text);
  return {.type = Cell::Type::kDecimal, .text = arena.Copy(text)};
}

std::string FormatUuid(std::string_view bytes) {
  assert(bytes.size() == 16);
  std::string text = absl::BytesToHexString(bytes);
  for (const size_t position : {8, 13, 18, 23}) text.insert(position, "-");
  return text;
}

// Returns the value of `key` in the field's metadata, or "" if it is absent.
std::string_view FindMetadata(const ArrowSchema& schema, std::string_view key) {
  // The layout is a pair count, then length-prefixed keys and values.
  const char* cursor = schema.metadata;
  const auto read_int32 = [&] {
    int32_t number;
    std::memcpy(&number, std::exchange(cursor, cursor + sizeof number),
                sizeof number);
    return number;
  };
  const auto read_string = [&] {
    const size_t size = read_int32();
    return std::string_view(std::exchange(cursor, cursor + size), size);
  };
  for (int32_t pair_count = cursor != nullptr ? read_int32() : 0;
       pair_count > 0; --pair_count) {
    const std::string_view entry_key = read_string();
    const std::string_view value = read_string();
    if (entry_key == key) return value;
  }
  return "";
}

// For a tensor with permuted axes, returns the storage index of each of its
// `element_count` elements. Returns an empty vector for any other list, and
// nullopt if the tensor's metadata is invalid.
std::optional<std::vector<int64_t>> ComputeTensorPermutation(
    const ArrowSchema& schema, int64_t element_count) {
  const std::string_view json =
      FindMetadata(schema, "ARROW:extension:name") == "arrow.fixed_shape_tensor"
          ? FindMetadata(schema, "ARROW:extension:metadata")
          : "";
  const std::vector<uint32_t> axes = ParseJsonArray("permutation", json);
  if (std::ranges::is_sorted(axes) || element_count == 0)
    return std::vector<int64_t>();
  const std::vector<uint32_t> shape = ParseJsonArray("shape", json);
  std::vector<int64_t> strides;
  std::vector<uint32_t> stored_axes;
  for (const uint32_t length : shape) {
    if (length == 0 || element_count % length != 0) return std::nullopt;
    stored_axes.push_back(strides.size());
    strides.push_back(element_count /= length);
  }
  if (element_count != 1 || !std::ranges::is_permutation(axes, stored_axes))
    return std::nullopt;
  std::vector<int64_t> permutation = {0};
  for (const uint32_t axis : axes) {
    for (const int64_t base_index : std::exchange(permutation, {})) {
      for (int64_t i = 0; i < shape[axis]; ++i)
        permutation.push_back(base_index + i * strides[axis]);
    }
  }
  return permutation;
}

Kind GetKind(std::string_view format, const ArrowArray& array) {
  const auto is_one_of = [format](std::string_view letters) {
    return format.size() == 1 && letters.contains(format);
  };
  // An all-null column may have any type: DuckDB uses integers, pandas floats.
  if (format == "n" || (array.null_count == array.length && array.length > 0))
    return Kind::kNull;
  if (format == "b") return Kind::kBool;
  if (is_one_of("cCsSiIlLefg") || format.starts_with("d:"))
    return Kind::kNumber;
  if (is_one_of("uUzZ") || format.starts_with('v') || format.starts_with("w:"))
    return Kind::kText;
  if (format == "+s") return Kind::kStruct;
  if (format == "+l" || format == "+L" || format.starts_with("+v") ||
      format.starts_with("+w:"))
    return Kind::kList;
  return Kind::kOther;
}

}  // namespace

Array::Array(const ArrowSchema& schema, const ArrowArray& array,
             int64_t parent_offset)
    : name_(schema.name == nullptr ? "" : schema.name),
      kind_(GetKind(schema.format, array)),
      offset_(parent_offset + array.offset) {
  const std::string_view format = schema.format;
  // Unions and run-end encoded arrays keep their nulls in their children.
  if (kind_ == Kind::kNull || format == "+r" || format.starts_with("+u"))
    return;
  if (array.null_count != 0)
    validity_ = static_cast<const uint8_t*>(array.buffers[0]);
  // The numbers after the colon, as in "w:16" or "d:38,2".
  const size_t colon = format.find(':');
  const std::vector parameters =
      colon == std::string_view::npos
          ? std::vector<int>()
          : ParseIntegers<int>(format.substr(colon + 1));
  if (kind_ == Kind::kStruct) {
    for (int64_t i = 0; i < array.n_children; ++i)
      children_.emplace_back(*schema.children[i], *array.children[i], offset_);
  } else if (kind_ == Kind::kList) {
    children_.emplace_back(*schema.children[0], *array.children[0]);
    type_code_ = parameters.empty() ? format.back() : 'w';
    if (type_code_ != 'w') values_ = array.buffers[1];
    if (format.starts_with("+v")) sizes_ = array.buffers[2];
  } else if (kind_ != Kind::kOther) {
    type_code_ = format.front();
    values_ = array.buffers[1];
    data_buffers_ = array.buffers + 2;
    is_binary_ =
        kind_ == Kind::kText && format.back() != 'u' && type_code_ != 'U';
    is_uuid_ = format == "w:16" &&
               FindMetadata(schema, "ARROW:extension:name") == "arrow.uuid";
    is_untyped_ = !FindMetadata(schema, "solvemill:untyped").empty();
    is_dictionary_ = schema.dictionary != nullptr;
    if (is_dictionary_)
      children_.emplace_back(*schema.dictionary, *array.dictionary);
  }
  if (type_code_ == 'w') fixed_size_ = parameters.at(0);
  if (type_code_ == 'w' && kind_ == Kind::kList) {
    std::optional<std::vector<int64_t>> permutation =
        ComputeTensorPermutation(schema, fixed_size_);
    if (!permutation) kind_ = Kind::kOther;
    tensor_permutation_ =
        std::move(permutation).value_or(std::vector<int64_t>());
  }
  // A decimal's parameters are precision, scale and bit width (default 128).
  if (type_code_ == 'd') {
    scale_ = parameters.at(1);
    fixed_size_ = (parameters.size() > 2 ? parameters[2] : 128) / 8;
  }
}

template <typename Result>
Result Array::VisitIntegers(const auto& visit, Result fallback) const {
  switch (kind_ == Kind::kNumber ? type_code_ : 0) {
    case 'c':
      return visit(GetValues<int8_t>());
    case 'C':
      return visit(GetValues<uint8_t>());
    case 's':
      return visit(GetValues<int16_t>());
    case 'S':
      return visit(GetValues<uint16_t>());
    case 'i':
      return visit(GetValues<int32_t>());
    case 'I':
      return visit(GetValues<uint32_t>());
    case 'l':
      return visit(GetValues<int64_t>());
    case 'L':
      return visit(GetValues<uint64_t>());
    default:
      return fallback;
  }
}

Cell Array::GetCell(int64_t row, Arena& arena) const {
  if (IsNull(row)) return {};
  if (is_dictionary_)
    return children_[0].GetCell(GetNumberCell(row, arena).integer, arena);
  switch (kind_) {
    case Kind::kBool:
      return {.type = Type::kBool, .integer = GetBit(values_, row)};
    case Kind::kNumber:
      return GetNumberCell(row, arena);
    case Kind::kText:
      return GetTextCell(row, arena);
    case Kind::kList:
    case Kind::kStruct:
      return {.type = is_struct() ? Type::kStruct : Type::kList,
              .is_empty = !is_struct() && GetRange(row).size == 0,
              .integer = row,
              .for_each = ForEachChild,
              .source = this};
    default:
      return {.type = Type::kUnreadable, .text = "has a type that is not read"};
  }
}

CellColumn Array::MakeCellColumn(int64_t first_row, size_t row_count,
                                 const RowSet& rows, Arena& arena) const {
  CellColumn column{name_, kind_ == Kind::kNull ? RowSet() : rows};
  if (validity_ != nullptr)
    column.not_null =
        rows & RowSet::FromBitmap(validity_, offset_ + first_row, row_count);
  if (column.not_null.empty()) return column;
  column.get_cell = [this, first_row, &arena](Row row) {
    return GetCell(first_row + row, arena);
  };
  if (kind_ == Kind::kNumber && !is_dictionary_) {
    column.integers = ReadIntegers(first_row, row_count, arena);
  } else if (kind_ == Kind::kList && tensor_permutation_.empty()) {
    column.lists = ReadIntLists(first_row, row_count, column.not_null, arena);
  } else if (kind_ == Kind::kText && !is_binary_) {
    const std::span texts = arena.Allocate<std::string_view>(row_count);
    column.not_null.ForEach(
        [&](Row row) { texts[row] = GetBytes(first_row + row); });
    column.texts = texts.data();
    column.is_untyped = is_untyped_;
  }
  return column;
}

void Array::ForEachChild(const Cell& cell, Arena& arena, Cell::Visitor visit) {
  const auto& array = *static_cast<const Array*>(cell.source);
  if (array.is_struct()) {
    for (const Array& member : array.children_)
      visit(member.name_, member.GetCell(cell.integer, arena));
    return;
  }
  const Range range = array.GetRange(cell.integer);
  const std::vector<int64_t>& permutation = array.tensor_permutation_;
  for (int64_t i = 0; i < range.size; ++i) {
    const int64_t index = permutation.empty() ? i : permutation[i];
    visit("", array.children_[0].GetCell(range.begin + index, arena));
  }
}

inline Array::Range Array::GetRange(int64_t row) const {
  if (type_code_ == 'w') return {(offset_ + row) * fixed_size_, fixed_size_};
  const auto get_range = [&]<typename Offset>(const Offset* offsets) -> Range {
    if (sizes_ == nullptr)
      return {offsets[row], offsets[row + 1] - offsets[row]};
    return {offsets[row], static_cast<const Offset*>(sizes_)[offset_ + row]};
  };
  // An uppercase type code means 64-bit offsets.
  return type_code_ >= 'a' ? get_range(GetValues<int32_t>())
                           : get_range(GetValues<int64_t>());
}

inline std::string_view Array::GetBytes(int64_t row) const {
  if (type_code_ != 'v') {
    const Range range = GetRange(row);
    return {
        static_cast<const char*>(type_code_ == 'w' ? values_ : *data_buffers_) +
            range.begin,
        static_cast<size_t>(range.size)};
  }
  // Text of up to 12 bytes is stored inline, starting at `prefix`.
  struct View {
    uint32_t size;
    char prefix[4];
    int32_t buffer;
    int32_t offset;
  };
  constexpr size_t kMaxInlineBytes = 12;
  const View& view = GetValues<View>()[row];
  return {
      view.size <= kMaxInlineBytes
          ? reinterpret_cast<const char*>(&view) + offsetof(View, prefix)
          : static_cast<const char*>(data_buffers_[view.buffer]) + view.offset,
      view.size};
}

Cell Array::GetNumberCell(int64_t row, Arena& arena) const {
  const auto make_cell = [](double number, uint8_t precision) -> Cell {
    return {.type = Type::kFloat, .precision = precision, .number = number};
  };
  if (type_code_ == 'g') return make_cell(GetValues<double>()[row], 53);
  if (type_code_ == 'f') return make_cell(GetValues<float>()[row], 24);
  if (type_code_ == 'e') return make_cell(GetValues<_Float16>()[row], 11);
  if (type_code_ == 'd') {
    const char* const bytes = static_cast<const char*>(values_);
    return MakeDecimalCell({bytes + (offset_ + row) * fixed_size_,
                            static_cast<size_t>(fixed_size_)},
                           scale_, arena);
  }
  return VisitIntegers(
      [&](const auto* values) -> Cell {
        if (std::in_range<int64_t>(values[row]))
          return {.type = Type::kInteger,
                  .integer = static_cast<int64_t>(+values[row])};
        return {.type = Type::kDecimal,
                .text = arena.Copy(absl::StrCat(+values[row]))};
      },
      Cell());
}

Cell Array::GetTextCell(int64_t row, Arena& arena) const {
  const std::string_view bytes = GetBytes(row);
  if (is_uuid_)
    return {.type = Type::kText, .text = arena.Copy(FormatUuid(bytes))};
  if (is_binary_ && !IsUtf8(bytes))
    return {.type = Type::kUnreadable, .text = "is not valid UTF-8"};
  return {.type = Type::kText, .is_untyped = is_untyped_, .text = bytes};
}

const int64_t* Array::ReadIntegers(int64_t first_row, size_t row_count,
                                   Arena& arena) const {
  return VisitIntegers<const int64_t*>(
      [&]<typename Integer>(const Integer* values) -> const int64_t* {
        if constexpr (std::same_as<Integer, int64_t>) return values + first_row;
        const std::span<int64_t> integers = arena.Allocate<int64_t>(row_count);
        int64_t all_bits = 0;
        for (size_t i = 0; i < row_count; ++i)
          all_bits |= integers[i] = +values[first_row + i];
        return all_bits >= 0 || std::signed_integral<Integer> ? integers.data()
                                                              : nullptr;
      },
      nullptr);
}

const IntList* Array::ReadIntLists(int64_t first_row, size_t row_count,
                                   const RowSet& rows, Arena& arena) const {
  const Array& elements = children_[0];
  const std::span<IntList> lists = arena.Allocate<IntList>(row_count);
  // The ranges of a list view may be in any order.
  if (sizes_ != nullptr) {
    const RowSet converted_rows = rows.Filter([&](Row row) {
      const std::optional list =
          elements.ToIntList(GetRange(first_row + row), arena);
      lists[row] = list.value_or(IntList());
      return list.has_value();
    });
    return converted_rows == rows ? lists.data() : nullptr;
  }
  const int64_t begin = GetRange(first_row).begin;
  const Range last_range = GetRange(first_row + row_count - 1);
  const std::optional<IntList> flat_list = elements.ToIntList(
      {begin, last_range.begin + last_range.size - begin}, arena);
  if (!flat_list) return nullptr;
  rows.ForEach([&, values = flat_list->data()](Row row) {
    const Range range = GetRange(first_row + row);
    lists[row] = {values + (range.begin - begin),
                  static_cast<size_t>(range.size)};
  });
  return lists.data();
}

std::optional<IntList> Array::ToIntList(Range range, Arena& arena) const {
  if (range.size == 0) return IntList();
  if (is_dictionary_) return std::nullopt;
  for (int64_t i = 0; i < range.size && validity_ != nullptr; ++i) {
    if (IsNull(range.begin + i)) return std::nullopt;
  }
  return VisitIntegers<std::optional<IntList>>(
      [&]<typename Integer>(const Integer* values) -> std::optional<IntList> {
        values += range.begin;
        if constexpr (std::same_as<Integer, int32_t>)
          return IntList(values, range.size);
        const std::span<int32_t> integers = arena.Allocate<int32_t>(range.size);
        uint64_t all_bits = 0;
        for (size_t i = 0; i < integers.size(); ++i) {
          integers[i] = +values[i];
          all_bits |= values[i];
        }
        if (!std::in_range<int32_t>(all_bits)) return std::nullopt;
        return integers;
      },
      std::nullopt);
}

}  // namespace solvemill::arrow
