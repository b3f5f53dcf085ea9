#include "batch/formats/libarrow/metadata.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/numeric/int128.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"
#include "batch/formats/libarrow/conversion.h"
#include "nlohmann/json.hpp"

namespace solvemill::libarrow {
namespace {

using Json = nlohmann::json;
using Kind = ColumnType::Kind;

constexpr char kPandasKey[] = "pandas";
constexpr char kSparkKey[] = "org.apache.spark.sql.parquet.row.metadata";
constexpr char kGeoKey[] = "geo";
constexpr char kLegacyDateKey[] = "org.apache.spark.legacyDateTime";
constexpr char kExtensionNameKey[] = "ARROW:extension:name";
constexpr char kExtensionMetadataKey[] = "ARROW:extension:metadata";

// Whether the key describes the input's list of columns, which is not the
// output's.
bool IsSchemaKey(std::string_view key) {
  constexpr std::string_view kPrefixes[] = {
      "ARROW:",         "avro.schema", "iceberg.schema", "parquet.avro.",
      "parquet.proto.", "pig.schema",  "thrift.",        "writer.model.name"};
  return key == kPandasKey || key == kSparkKey || key == kGeoKey ||
         std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
           return key.starts_with(prefix);
         });
}

// Returns "" if `key` is absent.
std::string GetValue(const Metadata& metadata, std::string_view key) {
  return metadata != nullptr ? metadata->Get(key).ValueOr("") : "";
}

// Returns null if `name` is absent.
Json GetMember(const Json& object, std::string_view name) {
  return object.contains(name) ? object[name] : Json();
}

// Returns a discarded value if `text` is not valid JSON.
Json ParseJson(std::string_view text) {
  // Copying and printing recurse, so the depth must be bounded.
  const auto is_within_max_depth = [](int depth, Json::parse_event_t, Json&) {
    return depth < 256;
  };
  return Json::parse(text, is_within_max_depth, /*allow_exceptions=*/false);
}

// Returns the member `name` of the JSON object stored under `key`.
Json FindJsonMember(const Metadata& metadata, std::string_view key,
                    std::string_view name) {
  return GetMember(ParseJson(GetValue(metadata, key)), name);
}

// Returns the name of the calendar that Spark uses for a file's INT96
// timestamps, or for its other timestamps and dates; "" if proleptic Gregorian.
std::string FindLegacyCalendar(const Metadata& metadata, bool is_int96) {
  const std::string version = GetValue(metadata, "org.apache.spark.version");
  if (version.empty() ||
      (version >= (is_int96 ? "3.1.0" : "3.0.0") &&
       !metadata->Contains(is_int96 ? "org.apache.spark.legacyINT96"
                                    : kLegacyDateKey)))
    return "";
  const std::string zone = GetValue(metadata, "org.apache.spark.timeZone");
  return "Spark's legacy calendar" + (zone.empty() ? "" : " for " + zone);
}

void ReadCalendar(Origin& column) {
  // Spark never shifts that type.
  if (GetMember(ParseJson(column.spark_json), "type") == "timestamp_ntz")
    return;
  for (int leaf = CountTimeLeaves(*column.field->type()); leaf-- > 0;) {
    const std::string calendar = FindLegacyCalendar(
        column.file_metadata, /*is_int96=*/leaf < column.int96_leaf_count);
    column.has_gregorian_times |= calendar.empty();
    if (!calendar.empty()) column.legacy_calendar = calendar;
  }
}

std::string FindColumnEntry(const Origin& column, const Json& entries,
                            std::string_view name_key) {
  for (const Json& entry : entries) {
    if (entry.contains(name_key) && entry[name_key] == column.field->name())
      return entry.dump();
  }
  return "";
}

// Spark reads a file's whole schema from its metadata entry, so that must list
// our columns too. Returns nullopt if a column came from another writer.
std::optional<Json> MakeSparkType(std::span<const ColumnType> columns) {
  Json fields = Json::array();
  for (const ColumnType& column : columns) {
    Json field = {{"metadata", Json::object()}};
    if (column.kind == Kind::kForeign) {
      if (GetOrigin(column).spark_json.empty()) return std::nullopt;
      field = ParseJson(GetOrigin(column).spark_json);
    } else if (column.kind == Kind::kStruct) {
      field["type"] = MakeSparkType(column.children).value_or(Json());
    } else if (column.kind == Kind::kIntList) {
      field["type"] = {{"type", "array"},
                       {"elementType", "integer"},
                       {"containsNull", true}};
    } else {
      field["type"] = column.kind == Kind::kText || column.kind == Kind::kEnum
                          ? "string"
                      : column.kind == Kind::kInt32  ? "integer"
                      : column.kind == Kind::kDouble ? "double"
                                                     : "long";
    }
    if (!field.is_object()) return std::nullopt;
    field["name"] = column.name;
    field["nullable"] = true;
    fields.push_back(field);
  }
  return Json{{"type", "struct"}, {"fields", fields}};
}

arrow::Status AppendRangeIndexes(
    const Metadata& metadata,
    absl::FunctionRef<arrow::Result<int64_t>()> count_rows,
    std::vector<Origin>& columns) {
  int level = -1;
  for (const Json& index :
       FindJsonMember(metadata, kPandasKey, "index_columns")) {
    ++level;
    const Json label = GetMember(index, "name");
    const Json start = GetMember(index, "start");
    const Json stop = GetMember(index, "stop");
    const Json step = GetMember(index, "step");
    if (label.is_null() || !start.is_number_integer() ||
        !stop.is_number_integer() || !step.is_number_integer() || step == 0)
      continue;
    std::string name =
        label.is_string() ? label.get<std::string>() : label.dump();
    // pandas' name for an index that has the same name as a column.
    if (std::ranges::contains(columns, name, [](const Origin& column) {
          return column.field->name();
        }))
      name = absl::StrCat("__index_level_", level, "__");
    Origin column{
        .field = arrow::field(name, arrow::int64()),
        .range = RangeIndex{start.get<int64_t>(), step.get<int64_t>()},
        .file_metadata = metadata};
    const int64_t stride = column.range->step;
    const absl::int128 span =
        absl::int128(stop.get<int64_t>()) - column.range->start;
    ARROW_ASSIGN_OR_RAISE(const int64_t row_count, count_rows());
    if (span / stride + (span % stride != 0 ? 1 : 0) != row_count) {
      // The index belongs to a larger table. It is dropped unless it is "id",
      // whose absence would cause no error.
      if (row_count == 0 || !absl::EqualsIgnoreCase(name, "id")) continue;
      column.unreadable_reason =
          "it is pandas' range index of a larger table, whose values this file "
          "does not store; call reset_index() before partitioning, or give "
          "--column id=none";
    }
    columns.push_back(std::move(column));
  }
  return arrow::Status::OK();
}

// The output's name for the column `source` of the file that `sibling` is from,
// or null.
Json FindOutputName(std::span<const ColumnType> columns, const Origin& sibling,
                    const Json& source) {
  for (const ColumnType& column : columns) {
    if (column.kind == Kind::kForeign &&
        GetOrigin(column).file_metadata == sibling.file_metadata &&
        source == GetOrigin(column).field->name())
      return column.name;
  }
  return {};
}

// Returns the GeoParquet metadata of `columns`, or "" if none has any.
std::string MakeGeoJson(std::span<const ColumnType> columns,
                        bool has_later_inputs) {
  std::string original_json;
  Json geo;
  for (const ColumnType& column : columns) {
    if (column.kind != Kind::kForeign || GetOrigin(column).geo_json.empty())
      continue;
    const Origin& origin = GetOrigin(column);
    if (original_json.empty()) {
      geo = ParseJson(original_json = GetValue(origin.file_metadata, kGeoKey));
      geo["columns"] = Json::object();
      Json& primary = geo["primary_column"];
      primary = FindOutputName(columns, origin, primary);
      if (primary.is_null()) primary = column.name;
    }
    Json& entry = geo["columns"][column.name] = ParseJson(origin.geo_json);
    // A covering has a column path for each side of the bounding boxes.
    Json paths = GetMember(GetMember(entry, "covering"), "bbox");
    bool is_covered = paths.is_object() && !has_later_inputs;
    for (Json& path : paths) {
      if (!path.is_array()) continue;
      path[0] = FindOutputName(columns, origin, path[0]);
      is_covered &= path[0].is_string();
    }
    entry.erase("covering");
    if (is_covered) entry["covering"]["bbox"] = paths;
    // Readers filter files by these keys, which describe only one input's rows.
    if (has_later_inputs) {
      entry.erase("bbox");
      entry["geometry_types"] = Json::array();
    }
  }
  return original_json.empty() || geo == ParseJson(original_json)
             ? original_json
             : geo.dump();
}

// From Arrow's Schema.fbs: the slots of tables, and the tags of two types.
constexpr int kSchemaFields = 1;
constexpr int kFieldTypeTag = 2;
constexpr int kFieldType = 3;
constexpr int kFieldChildren = 5;
constexpr int kTypeWidth = 0;
constexpr char kIntTag = 2;
constexpr char kFixedSizeBinaryTag = 15;

// Arrow has verified the flatbuffer. Offset 0 stands for an absent value.
struct FlatbufferPatcher {
  template <typename T>
  T Load(size_t offset) const {
    T value = 0;
    if (offset < input.size() && input.size() - offset >= sizeof value)
      std::memcpy(&value, &input[offset], sizeof value);
    return value;
  }

  size_t Dereference(size_t offset) const {
    return offset + Load<uint32_t>(offset);
  }

  size_t FindSlot(size_t table, size_t slot) const {
    const size_t vtable = table - Load<int32_t>(table);
    const size_t entry = 4 + 2 * slot;
    const size_t offset =
        entry < Load<uint16_t>(vtable) ? Load<uint16_t>(vtable + entry) : 0;
    return offset != 0 ? table + offset : 0;
  }

  // Patches the vector of fields that `slot_offset` refers to, and returns the
  // indexes of those that changed.
  std::vector<int> PatchFields(size_t slot_offset) {
    std::vector<int> changed_indexes;
    const size_t fields = Dereference(slot_offset);
    for (size_t i = 0; slot_offset != 0 && i < Load<uint32_t>(fields); ++i) {
      const size_t field = Dereference(fields + 4 + 4 * i);
      const size_t tag = FindSlot(field, kFieldTypeTag);
      const size_t width =
          FindSlot(Dereference(FindSlot(field, kFieldType)), kTypeWidth);
      if (Load<char>(tag) == kIntTag && Load<int32_t>(width) == 128) {
        output[tag] = kFixedSizeBinaryTag;
        output[width] = 16;
      } else if (PatchFields(FindSlot(field, kFieldChildren)).empty()) {
        continue;
      }
      changed_indexes.push_back(i);
    }
    return changed_indexes;
  }

  std::string& output;
  const std::string input = output;  // Fields may share a type's table.
};

}  // namespace

arrow::Status ReadColumnMetadata(
    const Metadata& metadata,
    absl::FunctionRef<arrow::Result<int64_t>()> count_rows,
    std::vector<Origin>& columns) {
  const Json pandas = FindJsonMember(metadata, kPandasKey, "columns");
  const Json spark = FindJsonMember(metadata, kSparkKey, "fields");
  const Json geo = FindJsonMember(metadata, kGeoKey, "columns");
  for (Origin& column : columns) {
    column.file_metadata = metadata;
    column.pandas_json = FindColumnEntry(column, pandas, "field_name");
    column.spark_json = FindColumnEntry(column, spark, "name");
    if (const Json entry = GetMember(geo, column.field->name());
        entry.is_object())
      column.geo_json = entry.dump();
    ReadCalendar(column);
  }
  return AppendRangeIndexes(metadata, count_rows, columns);
}

std::string DescribeType(const Origin& column) {
  std::string text = column.field->type()->ToString();
  const auto append = [&](std::string_view prefix, std::string_view value) {
    if (!value.empty()) absl::StrAppend(&text, prefix, value);
  };
  // Polars lists an enum's values only in the field's metadata.
  append(" of ", GetValue(column.field->metadata(), "_PL_ENUM_VALUES2"));
  append(" as ", GetValue(column.field->metadata(), kExtensionNameKey));
  append(" ", GetValue(column.field->metadata(), kExtensionMetadataKey));
  for (const Annotation& leaf : column.annotations) {
    if (leaf != nullptr && !leaf->is_time() && !leaf->is_enum())
      append(" as ", leaf->is_timestamp() ? "INT96" : leaf->ToString());
  }
  append(" in ", column.legacy_calendar);
  if (Json geo = ParseJson(column.geo_json); geo.is_object()) {
    for (const char* key : {"bbox", "covering", "geometry_types"})
      geo.erase(key);
    if (const Json id = GetMember(GetMember(geo, "crs"), "id"); !id.is_null())
      geo["crs"] = id;
    append(" as the geometry ", geo.dump());
  }
  return text;
}

bool HasGeoMetadata(std::span<const ColumnType> columns) {
  return std::ranges::any_of(columns, [](const ColumnType& column) {
    return column.foreign != nullptr && !GetOrigin(column).geo_json.empty();
  });
}

bool HasCalendarMismatch(const Origin& column, const Metadata& metadata) {
  const std::string calendar = FindLegacyCalendar(metadata, /*is_int96=*/false);
  return (column.has_gregorian_times && !calendar.empty()) ||
         (!column.legacy_calendar.empty() &&
          column.legacy_calendar != calendar);
}

std::shared_ptr<arrow::Field> AddGeoArrowType(
    const std::shared_ptr<arrow::Field>& field, const Origin& column) {
  if (field->type()->num_fields() > 0 || column.annotations.empty() ||
      column.annotations[0] == nullptr ||
      !GetValue(field->metadata(), kExtensionNameKey).empty())
    return field;
  const parquet::LogicalType& type = *column.annotations[0];
  Json entry;
  std::string crs;
  if (type.is_geometry()) {
    crs = As<parquet::GeometryLogicalType>(type).crs();
  } else if (type.is_geography()) {
    crs = As<parquet::GeographyLogicalType>(type).crs();
    entry["edges"] = As<parquet::GeographyLogicalType>(type).algorithm_name();
  } else {
    return field;
  }
  if (constexpr std::string_view kPrefix = "projjson:";
      crs.starts_with(kPrefix))
    crs = GetValue(column.file_metadata, crs.substr(kPrefix.size()));
  entry["crs"] = ParseJson(crs);
  if (!entry["crs"].is_object()) entry["crs"] = crs.empty() ? "OGC:CRS84" : crs;
  return field->WithMergedMetadata(arrow::key_value_metadata(
      {kExtensionNameKey, kExtensionMetadataKey},
      {"geoarrow.wkb",
       entry.dump(-1, ' ', false, Json::error_handler_t::replace)}));
}

Metadata MakeFileMetadata(std::span<const ColumnType> columns,
                          bool has_later_inputs) {
  const auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  Json pandas;
  bool has_foreign = false;
  bool has_legacy_times = false;
  bool has_gregorian_times = false;
  for (const ColumnType& column : columns) {
    if (column.kind != Kind::kForeign) continue;
    has_foreign = true;
    const Origin& origin = GetOrigin(column);
    has_legacy_times |= !origin.legacy_calendar.empty();
    has_gregorian_times |= origin.has_gregorian_times;
    const Metadata& input = origin.file_metadata;
    for (int i = 0; input != nullptr && i < input->size(); ++i) {
      if (!IsSchemaKey(input->key(i)) && !metadata->Contains(input->key(i)))
        metadata->Append(input->key(i), input->value(i));
    }
    Json entry = ParseJson(origin.pandas_json);
    if (!entry.is_object()) continue;
    entry["name"] = entry["field_name"] = column.name;
    pandas.push_back(entry);
  }
  // INT96 is written as an ordinary timestamp, which has the calendar of dates.
  if (has_legacy_times &&
      FindLegacyCalendar(metadata, /*is_int96=*/false).empty())
    metadata->Append(kLegacyDateKey, "");
  if (has_gregorian_times && !has_legacy_times)
    ARROW_UNUSED(metadata->Delete(kLegacyDateKey));
  if (const std::string geo = MakeGeoJson(columns, has_later_inputs);
      !geo.empty())
    metadata->Append(kGeoKey, geo);
  if (!pandas.empty())
    metadata->Append(
        kPandasKey,
        Json{{"columns", pandas}, {"index_columns", Json::array()}}.dump());
  if (const std::optional<Json> spark = MakeSparkType(columns);
      spark && has_foreign)
    metadata->Append(kSparkKey, spark->dump());
  return metadata->size() > 0 ? metadata : nullptr;
}

std::vector<int> ReplaceInt128(std::string& bytes, size_t offset,
                               SchemaParent parent) {
  FlatbufferPatcher patcher{bytes};
  const size_t schema = patcher.Dereference(patcher.FindSlot(
      patcher.Dereference(offset), std::to_underlying(parent)));
  return patcher.PatchFields(patcher.FindSlot(schema, kSchemaFields));
}

}  // namespace solvemill::libarrow
