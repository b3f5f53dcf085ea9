#include "batch/formats/libarrow/conversion.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/base/attributes.h"
#include "absl/strings/str_cat.h"
#include "arrow/array.h"
#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_vector.h"
#include "arrow/compute/cast.h"
#include "arrow/compute/exec.h"
#include "arrow/extension_type.h"
#include "batch/formats/libarrow/support.h"
#include "parquet/column_page.h"
#include "parquet/column_reader.h"
#include "parquet/file_reader.h"
#include "parquet/size_statistics.h"

namespace solvemill::libarrow {
namespace {

using TypeId = arrow::Type;

// Returns `type` with `transform` applied to each of its child types.
Type TransformChildTypes(const Type& type, Type (*transform)(const Type&)) {
  arrow::FieldVector fields;
  for (const auto& field : type->fields())
    fields.push_back(field->WithType(transform(field->type())));
  switch (type->id()) {
    case TypeId::STRUCT:
      return arrow::struct_(fields);
    case TypeId::LIST:
      return arrow::list(fields[0]);
    case TypeId::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case TypeId::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], As<arrow::FixedSizeListType>(*type).list_size());
    case TypeId::MAP:
      return std::make_shared<arrow::MapType>(
          fields[0], As<arrow::MapType>(*type).keys_sorted());
    case TypeId::DICTIONARY: {
      const auto& dictionary = As<arrow::DictionaryType>(*type);
      return arrow::dictionary(dictionary.index_type(),
                               transform(dictionary.value_type()),
                               dictionary.ordered());
    }
    case TypeId::EXTENSION: {
      const Type& storage = As<arrow::ExtensionType>(*type).storage_type();
      return transform(storage)->Equals(storage) ? type : transform(storage);
    }
    default:
      return type;
  }
}

Type ToLargeList(const Type& list, Type (*transform)(const Type&)) {
  return TransformChildTypes(arrow::large_list(list->field(0)), transform);
}

arrow::Result<Array> CastArray(const arrow::Array& array, const Type& to_type) {
  arrow::compute::ExecContext context(GetMemoryPool());
  return arrow::compute::Cast(array, to_type,
                              arrow::compute::CastOptions::Safe(), &context);
}

// Returns a copy of the validity bitmap without the array's offset.
arrow::Result<std::shared_ptr<arrow::Buffer>> CopyValidity(
    const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  const auto bits = std::make_shared<arrow::BooleanArray>(
      array.length(), array.null_bitmap(), nullptr, 0, array.offset());
  ARROW_ASSIGN_OR_RAISE(const Array copy,
                        arrow::Concatenate({bits}, GetMemoryPool()));
  return copy->data()->buffers[1];
}

// Returns an array with the length and validity of `prototype`.
arrow::Result<Array> MakeNestedArray(const arrow::Array& prototype,
                                     const Type& type,
                                     arrow::BufferVector buffers,
                                     arrow::ArrayDataVector children) {
  ARROW_ASSIGN_OR_RAISE(auto validity, CopyValidity(prototype));
  buffers.insert(buffers.begin(), std::move(validity));
  return arrow::MakeArray(
      arrow::ArrayData::Make(type, prototype.length(), std::move(buffers),
                             std::move(children), prototype.null_count()));
}

arrow::Result<Array> ConvertStructs(const arrow::StructArray& structs,
                                    const Type& to_type) {
  arrow::ArrayDataVector members;
  for (int i = 0; i < to_type->num_fields(); ++i) {
    ARROW_ASSIGN_OR_RAISE(
        const Array member,
        ConvertArray(structs.field(i), to_type->field(i)->type()));
    members.push_back(member->data());
  }
  return MakeNestedArray(structs, to_type, {}, std::move(members));
}

// Returns the offsets, and with `as_views` the sizes, of `lists` once their
// values are contiguous.
template <typename Builder>
arrow::Result<arrow::BufferVector> BuildListBuffers(const auto& lists,
                                                    bool as_views) {
  Builder offsets(GetMemoryPool());
  Builder sizes(GetMemoryPool());
  int64_t end = 0;
  for (int64_t row = 0; row < lists.length(); ++row) {
    const int64_t size = lists.IsNull(row) ? 0 : lists.value_length(row);
    ARROW_RETURN_NOT_OK(offsets.Append(std::exchange(end, end + size)));
    if (as_views) ARROW_RETURN_NOT_OK(sizes.Append(size));
  }
  if (!std::in_range<typename Builder::value_type>(end))
    return arrow::Status::CapacityError("its lists are too long");
  ARROW_RETURN_NOT_OK(offsets.Append(end));
  ARROW_ASSIGN_OR_RAISE(Array array, offsets.Finish());
  arrow::BufferVector buffers = {array->data()->buffers[1]};
  if (!as_views) return buffers;
  ARROW_ASSIGN_OR_RAISE(array, sizes.Finish());
  buffers.push_back(array->data()->buffers[1]);
  return buffers;
}

arrow::Result<Array> ConvertLists(const auto& lists, const Type& to_type) {
  const TypeId::type id = to_type->id();
  const Type& element_type = to_type->field(0)->type();
  if (id == TypeId::FIXED_SIZE_LIST && lists.type_id() == id) {
    const int size = As<arrow::FixedSizeListType>(*to_type).list_size();
    ARROW_ASSIGN_OR_RAISE(
        const Array values,
        ConvertArray(
            lists.values()->Slice(lists.offset() * size, lists.length() * size),
            element_type));
    return MakeNestedArray(lists, to_type, {}, {values->data()});
  }
  if (id == TypeId::FIXED_SIZE_LIST) return CastArray(lists, to_type);
  ARROW_ASSIGN_OR_RAISE(Array values, lists.Flatten(GetMemoryPool()));
  // With no values, Flatten() drops their dictionaries.
  if (values->length() == 0) values = lists.values()->Slice(0, 0);
  ARROW_ASSIGN_OR_RAISE(values, ConvertArray(values, element_type));
  const bool as_views = arrow::is_list_view(id);
  ARROW_ASSIGN_OR_RAISE(
      arrow::BufferVector buffers,
      id == TypeId::LARGE_LIST || id == TypeId::LARGE_LIST_VIEW
          ? BuildListBuffers<arrow::Int64Builder>(lists, as_views)
          : BuildListBuffers<arrow::Int32Builder>(lists, as_views));
  return MakeNestedArray(lists, to_type, std::move(buffers), {values->data()});
}

arrow::Result<Array> ConvertDictionary(const arrow::DictionaryArray& array,
                                       const Type& to_type) {
  if (to_type->id() != TypeId::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(
        const Array entries,
        ConvertArray(array.dictionary(), ReplaceViews(to_type)));
    arrow::compute::ExecContext context(GetMemoryPool());
    ARROW_ASSIGN_OR_RAISE(
        const Array values,
        arrow::compute::Take(*entries, *array.indices(),
                             arrow::compute::TakeOptions(), &context));
    return ConvertArray(values, to_type);
  }
  const auto& type = As<arrow::DictionaryType>(*to_type);
  ARROW_ASSIGN_OR_RAISE(const Array entries,
                        ConvertArray(array.dictionary(), type.value_type()));
  ARROW_ASSIGN_OR_RAISE(const Array indices,
                        ConvertArray(array.indices(), type.index_type()));
  return std::make_shared<arrow::DictionaryArray>(to_type, indices, entries);
}

// Reinterprets `array` as `view_type`, and formats each value with `suffix`.
arrow::Result<Array> FormatAs(const arrow::Array& array, const Type& view_type,
                              std::string_view suffix) {
  ARROW_ASSIGN_OR_RAISE(Array texts, array.View(view_type));
  ARROW_ASSIGN_OR_RAISE(texts, CastArray(*texts, arrow::utf8()));
  arrow::StringBuilder builder(GetMemoryPool());
  for (const auto text : As<arrow::StringArray>(*texts)) {
    ARROW_RETURN_NOT_OK(text ? builder.Append(absl::StrCat(*text, suffix))
                             : builder.AppendNull());
  }
  return builder.Finish();
}

// Arrow's cast drops a duration's unit, and looks even UTC up in the system's
// database of time zones, which a container may lack.
arrow::Result<Array> FormatValues(const arrow::Array& array) {
  if (array.type_id() == TypeId::DURATION) {
    constexpr std::string_view kUnits[] = {"s", "ms", "us", "ns"};
    return FormatAs(array, arrow::int64(),
                    kUnits[As<arrow::DurationType>(*array.type()).unit()]);
  }
  if (array.type_id() == TypeId::TIMESTAMP) {
    const auto& type = As<arrow::TimestampType>(*array.type());
    if (type.timezone() == "UTC" || type.timezone() == "Etc/UTC")
      return FormatAs(array, arrow::timestamp(type.unit()), "Z");
  }
  return CastArray(array, arrow::utf8());
}

const arrow::DataType& GetStorageType(
    const arrow::DataType& type ABSL_ATTRIBUTE_LIFETIME_BOUND) {
  return type.id() == TypeId::EXTENSION
             ? *As<arrow::ExtensionType>(type).storage_type()
             : type;
}

// 0 unless `type` is a date or a timestamp.
int64_t GetUnitsPerDay(const arrow::DataType& type) {
  constexpr int64_t kUnitsPerSecond[] = {1, 1'000, 1'000'000, 1'000'000'000};
  if (type.id() == TypeId::TIMESTAMP)
    return 86'400 * kUnitsPerSecond[As<arrow::TimestampType>(type).unit()];
  return type.id() == TypeId::DATE64   ? 86'400'000
         : type.id() == TypeId::DATE32 ? 1
                                       : 0;
}

// Whether `predicate` holds for any date or timestamp, given as days since
// 1970.
bool HasTime(const arrow::ArrayData& values,
             bool (*predicate)(int64_t day, bool is_timestamp)) {
  const arrow::DataType& type = GetStorageType(*values.type);
  const int64_t units_per_day = GetUnitsPerDay(type);
  for (int64_t row = 0; units_per_day != 0 && row < values.length; ++row) {
    if (values.IsNull(row)) continue;
    const int64_t value = units_per_day == 1
                              ? values.GetValues<int32_t>(1)[row]
                              : values.GetValues<int64_t>(1)[row];
    if (predicate(value / units_per_day - (value % units_per_day < 0 ? 1 : 0),
                  type.id() == TypeId::TIMESTAMP))
      return true;
  }
  if (values.dictionary != nullptr)
    return HasTime(*values.dictionary, predicate);
  return std::ranges::any_of(values.child_data, [&](const auto& child) {
    return HasTime(*child, predicate);
  });
}

// Marks the rows of each non-nullable field of `nulls` as valid zeros.
void ClearRequiredNulls(arrow::ArrayData& nulls) {
  const arrow::DataType* const type = &GetStorageType(*nulls.type);
  for (int i = 0; i < type->num_fields(); ++i) {
    arrow::ArrayData& child = *nulls.child_data[i];
    ClearRequiredNulls(child);
    // An empty dictionary has no entry for a valid index.
    if (type->field(i)->nullable() || child.buffers[0] == nullptr ||
        child.dictionary != nullptr)
      continue;
    child.buffers[0] = nullptr;
    child.null_count = 0;
  }
}

// A dictionary page holds length-prefixed entries.
int64_t FindMaxEntryLength(const parquet::Page& page) {
  uint32_t max_length = 0;
  uint32_t length = 0;
  for (int64_t offset = 0; offset + int64_t{sizeof length} <= page.size();
       offset += sizeof length + length) {
    std::memcpy(&length, page.data() + offset, sizeof length);
    max_length = std::max(max_length, length);
  }
  return max_length;
}

}  // namespace

int CountTimeLeaves(const arrow::DataType& type) {
  const arrow::DataType& storage = GetStorageType(type);
  if (storage.id() == TypeId::DICTIONARY)
    return CountTimeLeaves(*As<arrow::DictionaryType>(storage).value_type());
  int count = GetUnitsPerDay(storage) != 0 ? 1 : 0;
  for (const auto& field : storage.fields())
    count += CountTimeLeaves(*field->type());
  return count;
}

bool HasOutOfRangeTime(const arrow::ArrayData& values) {
  // The years -32767 to 32767, less a day for time zones.
  return HasTime(values, [](int64_t day, bool) {
    return day < -12'687'427 || day > 11'248'736;
  });
}

bool HasAncientTime(const arrow::ArrayData& values) {
  // 1900-01-01 and 1582-10-15.
  return HasTime(values, [](int64_t day, bool is_timestamp) {
    return day < (is_timestamp ? -25'567 : -141'427);
  });
}

arrow::Result<Array> MakeNulls(const Type& type, int64_t row_count) {
  ARROW_ASSIGN_OR_RAISE(
      const Array nulls,
      arrow::MakeArrayOfNull(type, row_count, GetMemoryPool()));
  ClearRequiredNulls(*nulls->data());
  return arrow::MakeArray(nulls->data());
}

Type ToReadableType(const Type& type) {
  const TypeId::type id = type->id();
  if (id == TypeId::DICTIONARY) {
    const Type& value_type = As<arrow::DictionaryType>(*type).value_type();
    const bool is_readable = value_type->num_fields() == 0 &&
                             ToReadableType(value_type)->Equals(value_type);
    return is_readable ? type : ToReadableType(value_type);
  }
  if (id == TypeId::EXTENSION) {
    const auto& extension = As<arrow::ExtensionType>(*type);
    if (extension.extension_name() == "arrow.uuid") return type;
    // A tensor's type specifies the order of its elements.
    return extension.extension_name() == "arrow.fixed_shape_tensor"
               ? TransformChildTypes(type, ToReadableType)
               : ToReadableType(extension.storage_type());
  }
  if (id == TypeId::STRUCT) return TransformChildTypes(type, ToReadableType);
  if (arrow::is_list_like(id) || arrow::is_list_view(id)) {
    const Type& element_type = type->field(0)->type();
    return id != TypeId::MAP &&
                   ToReadableType(element_type)->Equals(element_type)
               ? type
               : ToLargeList(type, ToReadableType);
  }
  const bool is_readable = arrow::is_numeric(id) || arrow::is_decimal(id) ||
                           arrow::is_string(id) || id == TypeId::STRING_VIEW ||
                           id == TypeId::BOOL || id == TypeId::NA;
  return is_readable ? type : arrow::utf8();
}

Type WidenIndices(const Type& type) {
  if (type->id() != TypeId::DICTIONARY)
    return TransformChildTypes(type, WidenIndices);
  const auto& dictionary = As<arrow::DictionaryType>(*type);
  const TypeId::type index_id = dictionary.index_type()->id();
  // Polars' enums are ordered, have unsigned indices, and must keep them.
  if (arrow::bit_width(index_id) > 16 ||
      (arrow::is_unsigned_integer(index_id) && dictionary.ordered()))
    return type;
  return arrow::dictionary(arrow::int32(), dictionary.value_type(),
                           dictionary.ordered());
}

Type ReplaceViews(const Type& type) {
  if (type->id() == TypeId::STRING_VIEW) return arrow::large_utf8();
  if (type->id() == TypeId::BINARY_VIEW) return arrow::large_binary();
  return arrow::is_list_view(type->id())
             ? ToLargeList(type, ReplaceViews)
             : TransformChildTypes(type, ReplaceViews);
}

Type ReplaceFixedLists(const Type& type) {
  return type->id() == TypeId::FIXED_SIZE_LIST
             ? ToLargeList(type, ReplaceFixedLists)
             : TransformChildTypes(type, ReplaceFixedLists);
}

arrow::Result<Array> ConvertArray(const Array& array, const Type& to_type) {
  if (array->type()->Equals(to_type)) return array;
  if (to_type->id() == TypeId::EXTENSION &&
      array->type_id() != TypeId::DICTIONARY) {
    ARROW_ASSIGN_OR_RAISE(
        const Array storage,
        ConvertArray(array, As<arrow::ExtensionType>(*to_type).storage_type()));
    return arrow::ExtensionType::WrapArray(to_type, storage);
  }
  switch (array->type_id()) {
    case TypeId::EXTENSION:
      return ConvertArray(As<arrow::ExtensionArray>(*array).storage(), to_type);
    case TypeId::DICTIONARY:
      return ConvertDictionary(As<arrow::DictionaryArray>(*array), to_type);
    case TypeId::STRUCT:
      return ConvertStructs(As<arrow::StructArray>(*array), to_type);
    case TypeId::LIST:
    case TypeId::MAP:
      return ConvertLists(As<arrow::ListArray>(*array), to_type);
    case TypeId::LARGE_LIST:
      return ConvertLists(As<arrow::LargeListArray>(*array), to_type);
    case TypeId::FIXED_SIZE_LIST:
      return ConvertLists(As<arrow::FixedSizeListArray>(*array), to_type);
    case TypeId::LIST_VIEW:
      return ConvertLists(As<arrow::ListViewArray>(*array), to_type);
    case TypeId::LARGE_LIST_VIEW:
      return ConvertLists(As<arrow::LargeListViewArray>(*array), to_type);
    default:
      return to_type->id() == TypeId::STRING ? FormatValues(*array)
                                             : CastArray(*array, to_type);
  }
}

int64_t CountDecodedBytes(const arrow::Array& array, int64_t begin,
                          int64_t end) {
  if (begin == end) return 0;
  const auto sum_rows = [&](const auto& count_bytes) {
    int64_t bytes = 0;
    for (int64_t row = begin; row < end; ++row)
      bytes += array.IsNull(row) ? 0 : count_bytes(row);
    return bytes;
  };
  const auto count_text = [&](const auto& texts) {
    return texts.value_offset(end) - texts.value_offset(begin);
  };
  const auto count_lists = [&](const auto& lists) {
    return CountDecodedBytes(*lists.values(), lists.value_offset(begin),
                             lists.value_offset(end));
  };
  const auto count_list_views = [&](const auto& lists) {
    return sum_rows([&](int64_t row) {
      const int64_t first = lists.value_offset(row);
      return CountDecodedBytes(*lists.values(), first,
                               first + lists.value_length(row));
    });
  };
  switch (array.type_id()) {
    case TypeId::STRING:
    case TypeId::BINARY:
      return count_text(As<arrow::BinaryArray>(array));
    case TypeId::LARGE_STRING:
    case TypeId::LARGE_BINARY:
      return count_text(As<arrow::LargeBinaryArray>(array));
    case TypeId::STRING_VIEW:
    case TypeId::BINARY_VIEW:
      return sum_rows([&](int64_t row) {
        return As<arrow::BinaryViewArray>(array).GetView(row).size();
      });
    case TypeId::LIST:
    case TypeId::MAP:
      return count_lists(As<arrow::ListArray>(array));
    case TypeId::LARGE_LIST:
      return count_lists(As<arrow::LargeListArray>(array));
    case TypeId::FIXED_SIZE_LIST:
      return count_lists(As<arrow::FixedSizeListArray>(array));
    case TypeId::LIST_VIEW:
      return count_list_views(As<arrow::ListViewArray>(array));
    case TypeId::LARGE_LIST_VIEW:
      return count_list_views(As<arrow::LargeListViewArray>(array));
    case TypeId::EXTENSION:
      return CountDecodedBytes(*As<arrow::ExtensionArray>(array).storage(),
                               begin, end);
    case TypeId::DICTIONARY:
      return sum_rows([&](int64_t row) {
        const auto& indices = As<arrow::DictionaryArray>(array);
        const int64_t entry = indices.GetValueIndex(row);
        return CountDecodedBytes(*indices.dictionary(), entry, entry + 1);
      });
    case TypeId::STRUCT: {
      int64_t bytes = 0;
      for (const auto& member : As<arrow::StructArray>(array).fields())
        bytes += CountDecodedBytes(*member, begin, end);
      return bytes;
    }
    default:
      return (end - begin) * std::max(array.type()->byte_width(), 1);
  }
}

double EstimateMaxRowBytes(parquet::RowGroupReader& group,
                           std::span<const int> leaves) {
  double bytes = 0;
  for (const int leaf : leaves) {
    const auto chunk = group.metadata()->ColumnChunk(leaf);
    int64_t value_bytes = std::max<int64_t>(
        sizeof(int64_t),
        group.metadata()->schema()->Column(leaf)->type_length());
    if (chunk->type() == parquet::Type::BYTE_ARRAY) {
      const auto pages = group.GetColumnPageReader(leaf);
      const auto first_page = pages->NextPage();
      if (first_page != nullptr &&
          first_page->type() == parquet::PageType::DICTIONARY_PAGE)
        value_bytes = std::max(value_bytes, FindMaxEntryLength(*first_page));
    }
    // Newer writers record the unencoded size of the text.
    const auto sizes = chunk->size_statistics();
    bytes += std::max<double>(
        static_cast<double>(value_bytes) * chunk->num_values(),
        sizes != nullptr ? sizes->unencoded_byte_array_data_bytes.value_or(0)
                         : 0);
  }
  return bytes / std::max<int64_t>(group.metadata()->num_rows(), 1);
}

size_t EstimateDecoderBytes(const parquet::RowGroupMetaData& group,
                            std::span<const int> leaves) {
  // Writers end a page or dictionary at 1 MiB, but check every 1024 values.
  double bytes = 0;
  for (const int leaf : leaves) {
    const double total_bytes =
        group.ColumnChunk(leaf)->total_uncompressed_size();
    const double page_bytes =
        std::max<double>(2 << 20, 1024 * total_bytes / group.num_rows());
    bytes += 3 * std::min(total_bytes, page_bytes);
  }
  return std::clamp(bytes, 0.0, 1e12);
}

}  // namespace solvemill::libarrow
