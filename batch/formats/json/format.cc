#include "batch/formats/json/format.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <iterator>
#include <list>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "batch/core/errors.h"
#include "batch/core/record_stream.h"
#include "batch/core/schema.h"
#include "batch/core/text.h"
#include "batch/formats/base/stream.h"
#include "batch/formats/json/decoder.h"
#include "batch/formats/json/encoder.h"
#include "batch/formats/json/framing.h"
#include "batch/formats/json/reader.h"
#include "batch/text/grid.h"
#include "batch/text/words.h"

namespace solvemill::json {
namespace {

// The maximum number of distinct keys beyond those of an input's widest record.
constexpr size_t kMaxSparseColumns = 10'000;

// Returns the first `max_count` records or fewer, as views of `input.window`.
absl::StatusOr<std::vector<std::string_view>> PeekRecords(Input& input,
                                                          Layout layout,
                                                          size_t max_count) {
  std::vector<RecordSpan> spans;
  const auto find_records = [&](std::string_view head) {
    spans.clear();
    const std::unique_ptr<RecordSplitter> splitter = MakeSplitter(layout);
    const SplitResult split =
        splitter->SplitChunk(head, input.window.at_end(), spans);
    splitter->Scan(head.substr(0, split.size), spans);
    return spans.size() >= max_count || !split.error.empty();
  };
  RETURN_IF_ERROR(input.ReadUntil(find_records));
  const std::string_view head = input.window.bytes();
  find_records(head);
  spans.resize(std::min(spans.size(), max_count));
  std::vector<std::string_view> records;
  records.reserve(spans.size());
  for (const RecordSpan span : spans)
    records.push_back(head.substr(span.begin, span.size));
  return records;
}

// Returns no members unless `json` is an object.
Members ParseMembers(std::string_view json, Arena& arena) {
  Members members;
  if (!members.Split(json, /*is_utf8=*/true, Layout::kLines, arena).ok())
    return {};
  return members;
}

bool HasStatus(const Members& members) {
  for (const auto [key, json] : std::views::zip(members.keys, members.values)) {
    if (key == "status" && json.size() > 2 &&
        std::ranges::contains(kStatusEnumNames,
                              json.substr(1, json.size() - 2)))
      return true;
  }
  return false;
}

// Detects the default JSON of pandas: one object that maps each column name to
// an object keyed by row number.
bool IsColumnOriented(const Members& members, const Header& header,
                      Arena& arena) {
  const auto is_number = [](std::string_view key) {
    return !key.empty() && std::ranges::all_of(key, absl::ascii_isdigit);
  };
  return !header.groups.empty() &&
         std::ranges::all_of(header.used, [&](size_t index) {
           const Members rows = ParseMembers(members.values[index], arena);
           return !rows.keys.empty() &&
                  std::ranges::all_of(rows.keys, is_number);
         });
}

// The union of the keys of some records, with the types of their values.
class KeyList {
 public:
  // A new key goes after the key that precedes it in `record`.
  void Add(std::string_view record) {
    arena_.Reset();
    const Members members =
        IsUtf8(record) ? ParseMembers(record, arena_) : Members();
    max_record_keys_ = std::max(max_record_keys_, members.keys.size());
    auto next = columns_.begin();
    for (const auto [key, json] :
         std::views::zip(members.keys, members.values)) {
      const auto [entry, is_new] = columns_by_name_.try_emplace(key);
      if (is_new) entry->second = columns_.insert(next, {std::string(key), 0});
      entry->second->value_types |= ClassifyJson(json);
      next = std::next(entry->second);
    }
  }

  // Whether the keys seem to be data, so that each would be a mostly null
  // column.
  bool IsTooSparse() const {
    return columns_.size() > max_record_keys_ + kMaxSparseColumns;
  }

  InputSchema MakeSchema() const {
    InputSchema schema;
    schema.layout = InputSchema::Layout::kObjects;
    for (const InputSchema::Column& column : columns_) schema.Add(column);
    return schema;
  }

 private:
  std::list<InputSchema::Column> columns_;
  absl::flat_hash_map<std::string, std::list<InputSchema::Column>::iterator>
      columns_by_name_;
  size_t max_record_keys_ = 0;
  Arena arena_;
};

// Sets each row's id to its record, unless its keys and value types match one
// of the first kMaxShapes shapes in `batch`. This lets most of ScanKeys() run
// in parallel.
absl::Status MarkNewShapes(Layout layout, const StreamChunk& chunk,
                           size_t first_record, Batch& batch) {
  constexpr size_t kMaxShapes = 8;
  std::vector<std::string> shapes;
  std::string shape;
  Members members;
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::string_view record = chunk.record(first_record + row);
    if (!members.Split(record, /*is_utf8=*/true, layout, batch.arena()).ok())
      continue;
    shape.clear();
    for (size_t i = 0; i < members.keys.size(); ++i)
      (shape += members.keys[i]) +=
          static_cast<char>(ClassifyJson(members.values[i]));
    if (std::ranges::contains(shapes, shape)) continue;
    if (shapes.size() < kMaxShapes && IsUtf8(record)) shapes.push_back(shape);
    batch.ids.Set(row, record);
  }
  return absl::OkStatus();
}

// Whether later records cannot change what `request` and --column resolve to.
bool IsSchemaSufficient(const InputSchema& schema, const Input& input,
                        const KeepRequest& request) {
  const std::vector<PartitionKey> keys = ParsePartitionKeys(input.path);
  const auto is_key = [&](std::string_view name) {
    return std::ranges::contains(keys, name, &PartitionKey::name);
  };
  for (const ColumnMapping& mapping : input.options->mappings) {
    const auto range = mapping.GetRange();
    if (mapping.column != ColumnMapping::kNone && !is_key(mapping.column) &&
        !schema.FindRoot(mapping.column) &&
        !(range && schema.Find(range->first) && schema.Find(range->second)))
      return false;
  }
  return std::ranges::all_of(request.names, [&](std::string_view name) {
    if (name == "all") return false;
    std::optional<size_t> index = schema.Find(name);
    if (!index) name = ParseRenaming(name).second;
    if (!index) index = schema.FindRoot(name);
    if (!index) return is_key(name);
    // A column of numbers is typed only if no later value is of another type.
    return request.form != KeptForm::kTyped ||
           schema.columns()[*index].value_types >= InputSchema::kObject;
  });
}

// Adds the keys of later records until IsSchemaSufficient(). Returns whether it
// read all records. An error in the input is left for the run to report in its
// order.
bool ScanKeys(const Input& input, Layout layout, const KeepRequest& request,
              KeyList& keys) {
  const bool keeps_all = std::ranges::contains(request.names, "all");
  absl::StatusOr<Input> copy = input.reopen(/*ignores_range=*/!keeps_all);
  if (!copy.ok()) return false;
  copy->options = std::make_shared<ReadOptions>();
  const std::unique_ptr<Source> source =
      OpenStream(*std::move(copy), *input.options->kind, MakeSplitter(layout),
                 std::bind_front(MarkNewShapes, layout));
  BatchReader reader(*source);
  // Testing at doubling intervals keeps the tests' total cost linear.
  for (size_t batch_count = 1; !keys.IsTooSparse(); ++batch_count) {
    const absl::StatusOr<Batch*> batch = reader.Next();
    if (!batch.ok() || *batch == nullptr) return batch.ok();
    for (size_t row = 0; row < (*batch)->size(); ++row) {
      if ((*batch)->ids.Has(row)) keys.Add((*batch)->ids[row]);
    }
    if (std::has_single_bit(batch_count) &&
        IsSchemaSufficient(keys.MakeSchema(), input, request))
      break;
  }
  return false;
}

template <Layout kLayout>
absl::StatusOr<bool> ContainsResults(Input& input) {
  ASSIGN_OR_RETURN(const auto records, PeekRecords(input, kLayout, 1));
  if (records.empty()) return false;
  Arena arena;
  KeyList keys;
  keys.Add(records.front());
  return HasStatus(ParseMembers(records.front(), arena)) &&
         HasResultColumns(keys.MakeSchema(), *input.options);
}

// Lists the keys of as many records as `request` and --column need, without
// consuming `input`. If `input` cannot be reopened, only its first records are
// examined.
absl::StatusOr<InputSchema> ReadSchema(Input& input, Layout layout,
                                       const KeepRequest& request) {
  // Spark omits a null, so one record may lack some of a range or of the kept
  // columns. Otherwise a pipe need not wait for more than one.
  constexpr size_t kSampleRecords = 1000;
  const bool needs_sample =
      !request.names.empty() ||
      std::ranges::any_of(input.options->mappings,
                          [](const ColumnMapping& mapping) {
                            return mapping.GetRange().has_value();
                          });
  ASSIGN_OR_RETURN(
      const auto records,
      PeekRecords(input, layout, needs_sample ? kSampleRecords : 1));
  KeyList keys;
  for (const std::string_view record : records) keys.Add(record);
  InputSchema schema = keys.MakeSchema();
  bool is_complete = false;
  if (input.reopen && !records.empty() &&
      !IsSchemaSufficient(schema, input, request)) {
    is_complete = ScanKeys(input, layout, request, keys);
    // A mapped column may lie outside the range that was scanned for "all".
    if (input.options->range &&
        !IsSchemaSufficient(keys.MakeSchema(), input, {}))
      is_complete = ScanKeys(input, layout, {}, keys);
    schema = keys.MakeSchema();
  }
  if (keys.IsTooSparse() && std::ranges::contains(request.names, "all"))
    return input.Error(
        absl::StrCat("cannot keep all columns: its records have over ",
                     FormatCount(kMaxSparseColumns),
                     " different keys; name the columns with ", request.flag));
  schema.is_partial = !is_complete;
  if (records.empty()) return schema;
  schema.read_first_row = [record = records.front(),
                           columns = schema.columns()](
                              std::span<const size_t> indexes, Arena& arena) {
    const Members members =
        IsUtf8(record) ? ParseMembers(record, arena) : Members();
    absl::flat_hash_map<std::string_view, std::string_view> values;
    for (size_t i = 0; i < members.keys.size(); ++i)
      values[members.keys[i]] = members.values[i];
    std::vector<Cell> cells;
    for (const size_t index : indexes) {
      const std::string_view json = values[columns[index].name];
      cells.push_back(json.empty() ? Cell() : ParseCell(json, arena));
    }
    return cells;
  };
  return schema;
}

// Chooses between kJsonl and kJson by content, whichever was requested.
template <Layout kDefault>
absl::StatusOr<const Format*> ConfirmFormat(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil([](std::string_view head) {
    return DetectLayout(head, /*at_end=*/false, kDefault).has_value();
  }));
  const Layout layout =
      DetectLayout(input.window.bytes(), input.window.at_end(), kDefault)
          .value_or(kDefault);
  return layout == Layout::kLines ? &kJsonl : &kJson;
}

absl::StatusOr<const Format*> GuessFormat(Input& input) {
  RETURN_IF_ERROR(input.ReadUntil(HasFirstWordPrefix));
  const bool has_problem = input.options->problem != kNoProblem;
  if (has_problem) {
    // With --problem, "{1, 2, 3, 0}" is a board in judge text.
    const auto is_board = [](std::string_view head) {
      return StartsWithTile({Words(head).Next().text.begin(), head.end()});
    };
    RETURN_IF_ERROR(input.ReadUntil(
        [&](std::string_view head) { return is_board(head).has_value(); }));
    if (is_board(input.window.bytes()).value_or(false)) return nullptr;
  }
  const std::string_view head = input.window.bytes();
  const std::string_view word = Words(head).Next().text;
  if (word.starts_with('{')) return ConfirmFormat<Layout::kLines>(input);
  if (input.options->kind == RecordKind::kAnswers && word.starts_with("```")) {
    const auto get_second_line = [](std::string_view text) {
      text = SkipSpace(text);
      return SkipSpace(text.substr(std::min(text.find('\n'), text.size())));
    };
    RETURN_IF_ERROR(input.ReadUntil(
        [&](std::string_view text) { return !get_second_line(text).empty(); }));
    return get_second_line(input.window.bytes()).starts_with('{') ? &kJsonl
                                                                  : nullptr;
  }
  // A board may also be enclosed in brackets.
  const std::string_view content =
      SkipSpace(SkipSpace(head).substr(word.empty() ? 0 : 1));
  const bool is_board = has_problem && !content.empty() &&
                        content.front() != '{' && content.front() != ']';
  if (word.starts_with('[') && !is_board)
    return ConfirmFormat<Layout::kDocument>(input);
  return SkipSpace(head).empty() && !has_problem ? &kJsonl : nullptr;
}

template <Layout kLayout>
absl::StatusOr<std::unique_ptr<Source>> OpenSource(Input input,
                                                   RecordKind kind) {
  Decoder decoder = MakeDecoder(input.plan, kLayout);
  // Lines that are skipped among answers are reported, so they are records too.
  const bool keeps_blank_lines =
      kind == RecordKind::kAnswers && kLayout == Layout::kLines;
  return OpenStream(
      std::move(input), kind,
      keeps_blank_lines ? MakeLineSplitter() : MakeSplitter(kLayout),
      std::move(decoder));
}

absl::StatusOr<std::unique_ptr<Sink>> CreateSink(Output& output,
                                                 const SinkOptions& options) {
  return MakeByteSink(
      output, options.kind, {.encode = [options](Rows rows, ByteBuffer& out) {
        if (options.kind == RecordKind::kInstances) {
          EncodeInstances(rows, options.kept, out);
        } else if (!options.columns.empty()) {
          EncodeColumns(rows, options, out);
        } else {
          EncodeResults(rows, options.kept, options.extras, out);
        }
        return absl::OkStatus();
      }});
}

constexpr std::string_view kJsonlExtensions[] = {".jsonl", ".ndjson"};
constexpr std::string_view kJsonExtensions[] = {".json"};

}  // namespace

std::string_view CheckFirstInstance(std::string_view record,
                                    const InputPlan& plan) {
  Arena arena;
  const Members members = ParseMembers(record, arena);
  const Header header = plan.Match(members.keys).value_or(Header());
  // A labelled data set has a status too, but beside a problem.
  if (header.groups.empty() && HasStatus(members))
    return kResultFileAsInputError;
  if (IsColumnOriented(members, header, arena))
    return "this holds a table by its columns; have pandas write it with "
           "orient=\"records\"";
  return "";
}

constinit const Format kJsonl = {
    .name = "jsonl",
    .extensions = kJsonlExtensions,
    .ranges = Format::Ranges::kBetweenLines,
    .kept_form = KeptForm::kJson,
    .detect = GuessFormat,
    .confirm = ConfirmFormat<Layout::kLines>,
    .has_results = ContainsResults<Layout::kLines>,
    .read_schema =
        [](Input& input, const KeepRequest& request) {
          return ReadSchema(input, Layout::kLines, request);
        },
    .open_source = OpenSource<Layout::kLines>,
    .create_sink = CreateSink,
};

constinit const Format kJson = {
    .name = "json",
    .extensions = kJsonExtensions,
    .confirm = ConfirmFormat<Layout::kDocument>,
    .has_results = ContainsResults<Layout::kDocument>,
    .read_schema =
        [](Input& input, const KeepRequest& request) {
          return ReadSchema(input, Layout::kDocument, request);
        },
    .open_source = OpenSource<Layout::kDocument>,
};

}  // namespace solvemill::json
