// Fuzzes the Arrow reader with generated record batches.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "batch/formats/arrow/batch_source.h"
#include "batch/formats/arrow/c_data.h"
#include "tests/fuzz/irregular_table.h"
#include "tests/fuzz/require.h"

namespace solvemill {
namespace {

using Values = IrregularTable::Values;

// An Arrow array and its schema. Buffers are allocated at their exact size, so
// that ASan detects an out-of-bounds read.
struct ArrayNode {
  ArrayNode(std::string name, const char* format,
            const std::vector<bool>& valid)
      : name(std::move(name)) {
    schema = {.format = format, .name = this->name.c_str()};
    array = {.length = std::ssize(valid), .null_count = -1};
    std::vector<uint8_t> bitmap((valid.size() + 7) / 8);
    for (size_t row = 0; row < valid.size(); ++row)
      bitmap[row / 8] |= static_cast<int>(valid[row]) << row % 8;
    AddBuffer(bitmap);
  }

  template <typename Vector>
  void AddBuffer(const Vector& values) {
    const auto copy = std::make_shared<Vector>(values);
    memory.push_back(copy);
    buffers.push_back(copy->data());
    array.buffers = buffers.data();
    array.n_buffers = std::ssize(buffers);
  }

  void AddChild(std::unique_ptr<ArrayNode> child) {
    schemas.push_back(&child->schema);
    arrays.push_back(&child->array);
    memory.push_back(std::move(child));
    schema.children = schemas.data();
    array.children = arrays.data();
    schema.n_children = array.n_children = std::ssize(arrays);
  }

  std::string name;
  ArrowSchema schema;
  ArrowArray array;
  std::vector<const void*> buffers;
  std::vector<ArrowSchema*> schemas;
  std::vector<ArrowArray*> arrays;
  std::vector<std::shared_ptr<void>> memory;
};

std::unique_ptr<ArrayNode> MakeStringColumn(
    std::string name, const std::vector<bool>& valid,
    const std::vector<std::string>& texts) {
  auto node = std::make_unique<ArrayNode>(std::move(name), "u", valid);
  std::vector<int32_t> offsets = {0};
  std::vector<char> bytes;
  for (const std::string& text : texts) {
    bytes.insert(bytes.end(), text.begin(), text.end());
    offsets.push_back(bytes.size());
  }
  node->AddBuffer(offsets);
  node->AddBuffer(bytes);
  return node;
}

std::unique_ptr<ArrayNode> MakeNumberColumn(std::string name,
                                            const std::vector<bool>& valid,
                                            const std::vector<int64_t>& numbers,
                                            ChoiceSource& choices) {
  const std::string_view format = choices.PickString({"s", "i", "l", "g"});
  auto node =
      std::make_unique<ArrayNode>(std::move(name), format.data(), valid);
  if (format == "s")
    node->AddBuffer(std::vector<int16_t>(numbers.begin(), numbers.end()));
  if (format == "i")
    node->AddBuffer(std::vector<int32_t>(numbers.begin(), numbers.end()));
  if (format == "l") node->AddBuffer(numbers);
  if (format == "g")
    node->AddBuffer(std::vector<double>(numbers.begin(), numbers.end()));
  return node;
}

// Builds the column for `field`, with one element for each of `rows`.
std::unique_ptr<ArrayNode> MakeFieldColumn(std::string name,
                                           const IrregularTable::Field& field,
                                           const std::vector<Values>& rows,
                                           ChoiceSource& choices) {
  const bool is_text = choices.PickOneIn(3);
  std::vector<bool> valid;
  std::vector<std::string> texts;
  std::vector<int64_t> numbers;
  std::vector<int32_t> offsets = {0};
  for (const Values& row : rows) {
    const auto found = row.find(field.name);
    // A missing list or string may be encoded as empty instead of null.
    valid.push_back(found != row.end() ||
                    ((is_text || field.is_list) && choices.PickOneIn(2)));
    if (is_text) texts.push_back(FormatValue(field, row, choices));
    if (found != row.end()) {
      numbers.insert(numbers.end(), found->second.begin(), found->second.end());
    } else if (!valid.back()) {
      numbers.push_back(99);  // A null slot may hold any value.
    }
    offsets.push_back(numbers.size());
  }
  if (is_text) return MakeStringColumn(std::move(name), valid, texts);
  if (!field.is_list)
    return MakeNumberColumn(std::move(name), valid, numbers, choices);
  auto node = std::make_unique<ArrayNode>(std::move(name), "+l", valid);
  node->AddBuffer(offsets);
  node->AddChild(MakeNumberColumn("item", std::vector(numbers.size(), true),
                                  numbers, choices));
  return node;
}

std::unique_ptr<ArrayNode> MakeStructColumn(const IrregularTable& table,
                                            std::string_view problem,
                                            ChoiceSource& choices) {
  std::vector<bool> valid;
  std::vector<Values> rows;
  for (const IrregularTable::Row& row : table.rows) {
    valid.push_back(row.nested.contains(problem));
    rows.push_back(valid.back() ? row.nested.at(problem)
                                : Values{{"tiles", {5}}, {"start", {5}}});
  }
  auto node = std::make_unique<ArrayNode>(std::string(problem), "+s", valid);
  for (const IrregularTable::Field& field : table.fields) {
    if (field.problem == problem)
      node->AddChild(
          MakeFieldColumn(std::string(field.name), field, rows, choices));
  }
  return node;
}

std::unique_ptr<ArrayNode> MakeRecordBatch(const IrregularTable& table,
                                           ChoiceSource& choices) {
  const std::vector all_valid(table.rows.size(), true);
  std::vector<std::string> ids;
  std::vector<Values> flat;
  for (const IrregularTable::Row& row : table.rows) {
    ids.push_back(row.id);
    flat.push_back(row.flat);
  }
  auto batch = std::make_unique<ArrayNode>("", "+s", all_valid);
  batch->AddChild(MakeStringColumn("id", all_valid, ids));
  std::string_view last_problem;
  for (const IrregularTable::Field& field : table.fields) {
    if (table.has_nested &&
        std::exchange(last_problem, field.problem) != field.problem)
      batch->AddChild(MakeStructColumn(table, field.problem, choices));
    if (table.has_flat)
      batch->AddChild(
          MakeFieldColumn(table.GetColumnName(field), field, flat, choices));
  }
  return batch;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ChoiceSource choices({reinterpret_cast<const char*>(data), size});
  IrregularTable table =
      IrregularTable::Generate(choices, /*allow_nested=*/true);
  const std::unique_ptr<ArrayNode> batch = MakeRecordBatch(table, choices);
  const int64_t row_offset =
      choices.PickIndex(std::min<size_t>(table.rows.size(), 10));
  batch->array.offset = row_offset;
  batch->array.length -= row_offset;
  table.rows.erase(table.rows.begin(), table.rows.begin() + row_offset);

  absl::StatusOr<InputPlan> input =
      BindInput(arrow::ReadSchema({&batch->schema, &batch->array}), "",
                std::make_shared<ReadOptions>(ReadOptions{
                    .kind = RecordKind::kInstances,
                    .diagnostics = std::make_shared<Diagnostics>()}));
  Require(input.ok(), "BindInput succeeds");
  absl::StatusOr<TablePlan> plan =
      TablePlan::Create(std::make_shared<InputPlan>(*std::move(input)));
  Require(plan.ok(), "TablePlan::Create succeeds");
  std::optional row_group =
      arrow::RowGroup::FromBatch({&batch->schema, &batch->array});
  table.RequireResults(*arrow::OpenRowGroups(
      [&] { return std::exchange(row_group, std::nullopt); }, *std::move(plan),
      {}));
  return 0;
}

}  // namespace solvemill
