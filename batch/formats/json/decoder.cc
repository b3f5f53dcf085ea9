#include "batch/formats/json/decoder.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "batch/core/batch.h"
#include "batch/core/errors.h"
#include "batch/core/memory.h"
#include "batch/core/schema.h"
#include "batch/core/text.h"
#include "batch/formats/json/format.h"
#include "batch/formats/json/reader.h"
#include "batch/formats/rows/ambiguity.h"
#include "batch/formats/rows/cell.h"
#include "batch/formats/rows/field_reader.h"
#include "batch/formats/rows/kept_columns.h"
#include "batch/formats/rows/read_rows.h"
#include "batch/formats/rows/results.h"
#include "batch/text/grid.h"
#include "batch/text/words.h"

namespace solvemill::json {
namespace {

// A value in a RowPattern that may differ between records.
struct Slot {
  std::string prefix;  // The text since the previous slot.
  bool is_id = false;
  const Field* field = nullptr;
  std::optional<size_t> kept_index;  // In Batch::kept.
  // The column's name, if it is one of Header::ambiguity_candidates.
  std::optional<std::string> ambiguous_name;
};

// Finds the slots of a record. Other values remain part of the pattern's text.
// These include the empty fields of other problems, since a value there could
// change the row's problem.
class SlotFinder {
 public:
  SlotFinder(const RecordReader::RowContext& context, Row row)
      : context_(context),
        header_(context.header),
        selected_group_(*context.group),
        row_(row),
        column_slots_(context.columns.size(), Slot()) {}

  // Returns each slot with its JSON value, in record order. The result is empty
  // if the record cannot have a pattern.
  std::vector<std::pair<std::string_view, Slot>> FindSlots() {
    for (const Header::Group& group : header_.groups) {
      if (&group != &selected_group_) AddUnreadGroup(group);
    }
    for (const Header::ResultSource& id : header_.result_fields)
      column_slots_[id.column] = {.is_id = true};
    if (header_.result_fields.size() > 1 || !selected_group_.mapped.empty() ||
        std::ranges::contains(header_.derived, nullptr,
                              &Header::Derived::key) ||
        !AddFields())
      return {};
    for (const auto [kept_index, column] :
         std::views::enumerate(header_.kept)) {
      if (column == Header::kNoColumn) continue;
      if (!column_slots_[column] || column_slots_[column]->kept_index)
        return {};
      column_slots_[column]->kept_index = kept_index;
    }
    for (const Header::Column column : header_.ambiguity_candidates) {
      if (column >= header_.used.size()) return {};
      if (column_slots_[column])
        column_slots_[column]->ambiguous_name = context_.columns[column].name;
    }
    const Members& members = context_.members;
    for (size_t i = header_.used.size(); i < column_slots_.size(); ++i) {
      if (column_slots_[i])
        key_slots.emplace_back(context_.columns[i].At(row_), *column_slots_[i]);
    }
    for (size_t i = 0; i < header_.used.size(); ++i) {
      if (column_slots_[i])
        slots_.emplace_back(members.values[header_.used[i]], *column_slots_[i]);
    }
    for (const size_t index : header_.unused) {
      // If "instances" held a list, the record would be an InstanceFile.
      if (members.keys[index] != "instances")
        slots_.emplace_back(members.values[index], Slot());
    }
    std::ranges::sort(slots_, {},
                      [](const auto& slot) { return slot.first.data(); });
    return std::move(slots_);
  }

  // The partition keys with their slots. Set by FindSlots().
  std::vector<std::pair<Cell, Slot>> key_slots;

 private:
  bool HasValue(const CellColumn& column, const Field* field) const {
    return !FindRowsWithValue(column, field, RowSet::FromRow(row_)).empty();
  }

  std::optional<Slot> MakeSlotIfPresent(Header::Column column, Slot slot,
                                        const Field* field = nullptr) const {
    if (!HasValue(context_.columns[column], field)) return std::nullopt;
    return slot;
  }

  // A nonempty column of a group with lower priority has already caused a
  // warning, so its slot accepts any value.
  void AddUnreadGroup(const Header::Group& group) {
    const auto add_column = [&](Header::Column column, const Field* field) {
      if (column != Header::kNoColumn)
        column_slots_[column] = group.rank > selected_group_.rank
                                    ? MakeSlotIfPresent(column, {}, field)
                                    : std::nullopt;
    };
    add_column(group.nested, nullptr);
    for (const Header::FlatColumn& flat_column : group.flat) {
      add_column(flat_column.column, flat_column.field);
      for (const Header::Column element : flat_column.elements)
        add_column(element, flat_column.field);
    }
  }

  // Adds slots for the fields of `selected_group_`. Returns whether one of them
  // has a value that no other group can have.
  bool AddFields() {
    bool identifies_group = false;
    for (const Header::FlatColumn& flat_column : selected_group_.flat) {
      if (!flat_column.elements.empty()) return false;
      column_slots_[flat_column.column] = MakeSlotIfPresent(
          flat_column.column, {.field = flat_column.field}, flat_column.field);
      identifies_group |=
          column_slots_[flat_column.column] && !flat_column.is_shared;
    }
    if (selected_group_.is_flat()) return identifies_group;
    column_slots_[selected_group_.nested].reset();
    for (const CellColumn& member :
         context_.columns[selected_group_.nested].members) {
      const Field* const field =
          FindMemberField(*selected_group_.schema, member.name);
      if (HasValue(member, field))
        slots_.emplace_back(member.At(row_).json, Slot{.field = field});
    }
    return !slots_.empty();
  }

  const RecordReader::RowContext& context_;
  const Header& header_;
  const Header::Group& selected_group_;
  const Row row_;
  std::vector<std::optional<Slot>> column_slots_;
  std::vector<std::pair<std::string_view, Slot>> slots_;
};

// Returns a null cell after a syntax error.
Cell ReadCell(Reader& reader, Arena& arena) {
  const std::string_view json = reader.SkipValue();
  return reader.error().empty() ? ParseCell(json, arena) : Cell();
}

bool ReadId(Reader& reader, Row row, Batch& batch) {
  if (reader.Peek() == '"') [[likely]] {
    batch.ids.Set(row, reader.ReadString());
    return true;
  }
  if (reader.ConsumeText("null")) return true;
  const absl::StatusOr<std::string_view> id =
      ToId(ReadCell(reader, batch.arena()), batch.arena());
  if (id.ok()) batch.ids.Set(row, *id);
  return id.ok();
}

// Parse() returns false for a default value, which may change the row's
// problem, and for any value that needs an error message.
class FieldParser {
 public:
  FieldParser(Reader& reader, Arena& arena) : reader_(reader), arena_(arena) {}

  bool Parse(const Field&, std::optional<int64_t>& value) {
    return reader_.TryReadFast(value) || (value = ReadInteger()).has_value();
  }

  bool Parse(const Field&, int32_t& value) {
    if (!reader_.TryReadFast(value))
      value = ToInt32(ReadInteger().value_or(0)).value_or(0);
    return value != 0;
  }

  bool Parse(const Field& field, IntList& list) {
    const bool is_text = reader_.Peek() == '"';
    if (!is_text && reader_.TryReadFast(list)) return !list.empty();
    const absl::StatusOr<Grid> grid =
        is_text ? ParseGrid(reader_.ReadString(), field.role, arena_)
                : ToGrid(ReadCell(reader_, arena_), field.role, arena_);
    if (!grid.ok() || (grid->width > 0 && board_grid)) return false;
    if (grid->width > 0) board_grid = *grid;
    list = grid->values;
    return !list.empty();
  }

  std::optional<Grid> board_grid;

 private:
  std::optional<int64_t> ReadInteger() {
    const absl::StatusOr<int64_t> integer =
        ToInteger(ReadCell(reader_, arena_));
    return integer.ok() ? std::optional(*integer) : std::nullopt;
  }

  Reader& reader_;
  Arena& arena_;
};

// The text between the values of a valid instance's record. Most records differ
// from an earlier one only in their values, and comparing this text is much
// faster than parsing it again.
class RowPattern {
 public:
  // Returns the pattern of `record`, which has just been read into `row` as a
  // valid instance, or nullopt if no pattern can reproduce that result.
  static std::optional<RowPattern> Create(
      std::string_view record, const RecordReader::RowContext& context, Row row,
      const InputPlan& plan) {
    RowPattern pattern;
    SlotFinder finder(context, row);
    for (auto& [value, slot] : finder.FindSlots()) {
      slot.prefix.assign(record.data(), value.data());
      record = {value.end(), record.end()};
      pattern.slots_.push_back(std::move(slot));
    }
    if (pattern.slots_.empty()) return std::nullopt;
    for (const auto& [cell, slot] : finder.key_slots) {
      // Such partition keys are too rare to need a fast path.
      if (slot.is_id ||
          (slot.field != nullptr && slot.field->type == FieldType::kIntList))
        return std::nullopt;
      pattern.keys_.push_back({slot.field,
                               slot.field != nullptr ? *ToInteger(cell) : 0,
                               slot.kept_index, cell});
    }
    pattern.schema_ = context.group->schema;
    pattern.plan_ = &plan;
    pattern.suffix_ = record;
    return pattern;
  }

  // Fills `row` if `record`, which must be valid UTF-8, matches this pattern
  // and has valid values. Otherwise returns false and leaves `row` empty.
  bool Read(std::string_view record, Row row, Batch& batch) const {
    Arena& arena = batch.arena();
    Reader reader(record, arena);
    void* const instance = batch.AddInstance(*schema_, row);
    FieldParser parser(reader, arena);
    const KeptColumns& kept = plan_->kept();
    absl::InlinedVector<std::pair<const Slot*, std::string_view>, 2>
        ambiguous_values;
    const auto read_slot = [&](const Slot& slot) {
      if (!reader.ConsumeText(slot.prefix)) return false;
      if (slot.kept_index || slot.ambiguous_name) reader.Peek();
      const char* const begin = reader.rest().data();
      if (slot.field != nullptr) {
        if (!slot.field->Visit(instance, [&](auto& value) {
              return parser.Parse(*slot.field, value);
            }))
          return false;
      } else if (!slot.is_id) {
        reader.SkipValue();
      } else if (!ReadId(reader, row, batch)) {
        return false;
      }
      const std::string_view json(begin, reader.rest().data());
      if (slot.ambiguous_name && json != "null")
        ambiguous_values.emplace_back(&slot, json);
      if (!slot.kept_index || !reader.error().empty()) return true;
      if (kept.form == KeptForm::kJson || json.front() != '"') {
        batch.kept[*slot.kept_index].Set(row, FormatKeptJson(json, arena));
      } else if (const Cell cell = ParseCell(json, arena);
                 cell.type == Cell::Type::kText) {
        batch.kept[*slot.kept_index].Set(
            row, FormatKeptCell(cell, kept.form, arena));
      } else {
        return false;
      }
      return CanStoreValue(kept.columns[*slot.kept_index], json);
    };
    bool matches = true;
    for (auto slot = slots_.begin(); matches && slot != slots_.end(); ++slot)
      matches = read_slot(*slot);
    for (const Key& key : keys_) {
      if (key.field != nullptr && key.field->type == FieldType::kInt32) {
        key.field->GetValue<int32_t>(instance) = key.integer;
      } else if (key.field != nullptr) {
        key.field->GetValue<std::optional<int64_t>>(instance) = key.integer;
      }
    }
    if (matches && parser.board_grid)
      matches = ApplyGridWidth(*parser.board_grid, *schema_, instance,
                               plan_->options().board.has_value())
                    .ok();
    matches = matches && reader.rest() == suffix_ && reader.error().empty();
    for (const auto& [slot, json] : ambiguous_values)
      matches =
          matches &&
          FindAmbiguity(*plan_, {*slot->ambiguous_name, ParseCell(json, arena)},
                        *schema_, instance, arena)
              .empty();
    if (matches) [[likely]] {
      for (const Key& key : keys_) {
        if (key.kept_index)
          batch.kept[*key.kept_index].Set(
              row, FormatKeptCell(key.cell, kept.form, arena));
      }
      return true;
    }
    batch.RemoveLastInstance(row);
    if (batch.ids.in_use()) batch.ids.Set(row, {});
    for (const Slot& slot : slots_) {
      if (slot.kept_index) batch.kept[*slot.kept_index].Set(row, {});
    }
    return false;
  }

 private:
  // A partition key that is read as an integer field, or kept, or both.
  struct Key {
    const Field* field;
    int64_t integer;
    std::optional<size_t> kept_index;
    Cell cell;
  };

  const Schema* schema_;
  const InputPlan* plan_;
  std::vector<Slot> slots_;
  std::vector<Key> keys_;
  std::string suffix_;  // The text after the last slot.
};

// One thread's cache of patterns and key lists.
struct ThreadState {
  // Tries the most recently used pattern first.
  bool ReadByPattern(std::string_view record, Row row, Batch& batch) {
    for (auto it = patterns.begin(); it != patterns.end(); ++it) {
      if (!(*it)->Read(record, row, batch)) continue;
      if (it != patterns.begin()) std::rotate(patterns.begin(), it, it + 1);
      return true;
    }
    return false;
  }

  // After kPeriod misses, caches one pattern per kPeriod misses, to avoid
  // thrashing.
  bool ShouldCachePattern() {
    constexpr size_t kPeriod = 16;
    ++miss_count;
    return miss_count <= kPeriod || miss_count % kPeriod == 0;
  }

  void AddPattern(RowPattern pattern) {
    constexpr size_t kMaxPatterns = 4;  // Enough for a mix of problems.
    if (patterns.size() == kMaxPatterns) patterns.pop_back();
    patterns.insert(patterns.begin(),
                    std::make_unique<RowPattern>(std::move(pattern)));
  }

  std::vector<std::unique_ptr<RowPattern>> patterns;
  size_t miss_count = 0;
  std::optional<RecordReader> reader;
};

class RowDecoder {
 public:
  RowDecoder(std::shared_ptr<const InputPlan> plan, Layout layout)
      : plan_(std::move(plan)), kind_(plan_->kind()), layout_(layout) {}

  absl::Status Decode(const StreamChunk& chunk, size_t first_record,
                      Batch& batch) {
    // Check only the first record: in a labeled data set, a later row without a
    // problem looks like a result.
    if (kind_ == RecordKind::kInstances &&
        chunk.start().record + first_record == 1) {
      if (const std::string_view reason =
              CheckFirstInstance(chunk.record(0), *plan_);
          !reason.empty())
        return chunk.MakeError(0, reason);
    }
    batch.kept.resize(plan_->kept().columns.size());
    const bool all_utf8 =
        IsUtf8({chunk.record(first_record).begin(),
                chunk.record(first_record + batch.size() - 1).end()});
    const std::shared_ptr<ThreadState> state = state_pool_.Acquire();
    for (size_t row = 0; row < batch.size(); ++row) {
      const std::string_view record = chunk.record(first_record + row);
      const bool is_utf8 = all_utf8 || IsUtf8(record);
      if (is_utf8 && state->ReadByPattern(record, row, batch)) [[likely]]
        continue;
      RETURN_IF_ERROR(ReadWithoutPattern(record, is_utf8, row, batch, *state));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadWithoutPattern(std::string_view record, bool is_utf8,
                                  Row row, Batch& batch,
                                  ThreadState& state) const {
    if (kind_ == RecordKind::kAnswers && SkipNonRowLine(record, row, batch))
      return absl::OkStatus();
    RecordReader& reader =
        state.reader ? *state.reader : state.reader.emplace(*plan_);
    const absl::Status split_status =
        reader.Split(record, is_utf8, layout_, batch.arena());
    if (absl::IsInvalidArgument(split_status))
      return RejectRecord(kind_, split_status.message(), row, batch);
    if (!split_status.ok()) return batch.MakeError(row, split_status.message());
    if (const std::string_view reason = CheckIsRow(reader.members());
        !reason.empty())
      return batch.MakeError(row, reason);

    ASSIGN_OR_RETURN(const RecordReader::RowContext context,
                     reader.Read(row, batch));
    if (context.group == nullptr ||
        batch.status(row) == ResultStatus::kInvalid ||
        !state.ShouldCachePattern())
      return absl::OkStatus();
    if (std::optional<RowPattern> pattern =
            RowPattern::Create(record, context, row, *plan_))
      state.AddPattern(*std::move(pattern));
    return absl::OkStatus();
  }

  // Returns an error message if `members` form an InstanceFile or ResultFile,
  // which is also one JSON object; otherwise "".
  std::string_view CheckIsRow(const Members& members) const {
    const auto has_list = [&](std::string_view key) {
      const size_t index =
          std::ranges::find(members.keys, key) - members.keys.begin();
      return index < members.keys.size() && members.values[index][0] == '[';
    };
    if (kind_ == RecordKind::kInstances && has_list("instances"))
      return "this is a whole InstanceFile; read it with --from json, with "
             "\"instances\" as its only key";
    if (kind_ == RecordKind::kAnswers && has_list("results") &&
        plan_->Match(members.keys).value_or(Header()).result_fields.empty())
      return "this is a whole ResultFile, not a row; give its \"results\" "
             "array, or the binpb file";
    return "";
  }

  const std::shared_ptr<const InputPlan> plan_;
  const RecordKind kind_;
  const Layout layout_;
  Pool<ThreadState> state_pool_;
};

}  // namespace

Decoder MakeDecoder(std::shared_ptr<const InputPlan> plan, Layout layout) {
  return std::bind_front(&RowDecoder::Decode,
                         std::make_shared<RowDecoder>(std::move(plan), layout));
}

}  // namespace solvemill::json
