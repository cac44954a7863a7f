#include "format/lance/field_reader.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "format/lance/jsonb.h"
#include "format/lance/seen_bounds.h"
#include "format/lance/size_limits.h"
#include "runtime/buffer_pool.h"
#include "types/json_text.h"

namespace skipstone::lance {
namespace {

using format::FileField;

// A field that has a stored leaf. One that has none has neither a column nor children here.
struct FieldNode {
  bool stored() const { return column || !children.empty(); }
  arrow::Type::type id() const { return storage->id(); }
  bool is_list() const {
    return !children.empty() && id() != arrow::Type::STRUCT && id() != arrow::Type::FIXED_SIZE_LIST;
  }
  int32_t list_size() const {
    return static_cast<const arrow::FixedSizeListType&>(*storage).list_size();
  }

  const FileField* field = nullptr;
  TypePtr storage;
  // Of a leaf. In version 2.0 a list has one too, and its items are the rows of its child.
  std::unique_ptr<StoredColumn> column;
  std::vector<FieldNode> children;
  const ColumnPlace* first_place = nullptr;  // Of the first column at or below it.
};

// An array, with the levels of its first leaf, from which the fields around it learn their nulls
// and lengths. There is an entry for each slot of the array, and for each hidden one.
struct Built {
  ArrayPtr array;
  Levels levels;
  const Leaf* leaf = nullptr;  // Null in version 2.0, which has no levels.
  int layer = 0;
};

// REQUIRES: it is a stored leaf.
bool HoldsJsonb(const FieldNode& node) {
  return node.column->leaf().item_type->id() == arrow::Type::LARGE_BINARY &&
         types::IsJsonType(*node.field->decoded_type);
}

Status LengthsDiffer() { return Corrupt("its leaves differ in length"); }

// Arrow wants no nulls in a required field, though a struct around it has some.
void DropValidity(arrow::ArrayData& array) {
  if (array.type->id() == arrow::Type::NA || array.dictionary) return;
  array.buffers[0] = nullptr;
  array.null_count = 0;
}

// `offsets` has one more than there are lists.
Result<ArrayPtr> MakeLists(const FieldNode& node, std::span<const int32_t> offsets,
                           ArrayPtr items) {
  if (offsets.back() != items->length) return LengthsDiffer();
  if (node.id() == arrow::Type::MAP &&
      (items->GetNullCount() > 0 || items->child_data[0]->GetNullCount() > 0)) {
    return Corrupt("a map has a null key");
  }
  const bool large = node.id() == arrow::Type::LARGE_LIST;
  ARROW_ASSIGN_OR_RAISE(const auto buffer,
                        io::AllocatePadded(std::ssize(offsets) * (large ? 8 : 4)));
  if (large) {
    std::ranges::copy(offsets, buffer->mutable_data_as<int64_t>());
  } else {
    std::ranges::copy(offsets, buffer->mutable_data_as<int32_t>());
  }
  return arrow::ArrayData::Make(node.field->decoded_type, std::ssize(offsets) - 1,
                                {nullptr, buffer}, {std::move(items)}, 0);
}

class FieldReader final : public format::ColumnReader {
 public:
  FieldReader(const Schema& schema, format::RowGroup group) : schema_(schema), group_(group) {}

  Status Open(const FileField& field, const FindColumn& find, int64_t num_rows) {
    root_.field = &field;
    return Named(Plan(field, find, num_rows, false, root_));
  }

  Result<int64_t> BytesPerRow() override {
    if (row_bytes_ < 0) {
      const Result<int64_t> bytes = Measure(root_, {group_.first_row, group_.num_rows});
      ARROW_RETURN_NOT_OK(Named(bytes.status()));
      row_bytes_ = *bytes;
    }
    return row_bytes_;
  }

  Result<ArrayPtr> Read(const Rows& rows, format::Form form) override {
    if (!root_.stored()) return types::MakeNulls(root_.field->decoded_type, rows.count);
    const std::optional<Rows> wider =
        form == format::Form::kEncoded || seen_ ? RowsToLearnFrom(rows) : std::nullopt;
    Result<Built> built = Build(root_, wider.value_or(rows).From(-group_.first_row), form);
    ARROW_RETURN_NOT_OK(Named(built.status()));
    if (built->array->length != wider.value_or(rows).count) return Named(LengthsDiffer());
    if (!wider) return std::move(built->array);
    seen_->Add(built->array);
    if (wider->count == rows.count) return std::move(built->array);
    return types::TakeRows(built->array, rows.From(wider->base));
  }

  bool TestsRange(const Rows& rows) override {
    if (!root_.column || !root_.field->is_leaf() || !rows.dense()) return false;
    const Leaf& leaf = root_.column->leaf();
    return leaf.item_bits >= 8 && leaf.item_bits <= 64 && !leaf.categorical &&
           leaf.list_sizes.empty() && !RowsToLearnFrom(rows);
  }

  Result<ArrayPtr> ReadBetween(const Rows& rows, types::Int128 low, types::Int128 high,
                               std::span<uint8_t> kept) override {
    const Leaf& leaf = root_.column->leaf();
    const bool is_signed = !arrow::is_unsigned_integer(*leaf.item_type);
    const types::Int128 least = is_signed ? -(types::Int128{1} << (leaf.item_bits - 1)) : 0;
    const types::Int128 greatest = least + (types::Int128{1} << leaf.item_bits) - 1;
    low = std::clamp(low, least, greatest);
    high = std::clamp(high, low, greatest);
    const WordRange range = {static_cast<uint64_t>(low), static_cast<uint64_t>(high - low)};
    Entries entries(leaf, 0);
    ARROW_RETURN_NOT_OK(Named(
        root_.column->Read(rows.From(-group_.first_row), entries, Sieve{range, kept.data()})));
    auto values = entries.Finish(root_.field->decoded_type, format::Form::kEncoded);
    ARROW_RETURN_NOT_OK(Named(values.status()));
    return values;
  }

  Result<ArrayPtr> CompleteDictionary() override {
    if (!root_.column || !root_.field->is_leaf() || root_.storage != root_.field->decoded_type) {
      return nullptr;
    }
    auto dictionary = root_.column->CompleteDictionary({group_.first_row, group_.num_rows});
    ARROW_RETURN_NOT_OK(Named(dictionary.status()));
    return dictionary;
  }

 private:
  // As SeenBounds::Widen(), for a filter's column.
  std::optional<Rows> RowsToLearnFrom(const Rows& rows) {
    if (!seen_ && root_.field->is_leaf() && SeenBounds::Suits(root_.column->leaf()) &&
        !HoldsJsonb(root_)) {
      seen_.emplace(root_.column->place(), root_.column->leaf(), group_);
    }
    return seen_ ? seen_->Widen(rows) : std::nullopt;
  }

  Status Named(const Status& status) const {
    if (status.ok() || status.IsCancelled()) return status;
    return status.WithMessage(status.message(), " (column ",
                              QuoteExcerpt(root_.field->field->name(), '"'), ")");
  }

  // The field's columns must have `num_rows` rows.
  Status Plan(const FileField& field, const FindColumn& find, int64_t num_rows, bool in_list,
              FieldNode& node) const {
    node.field = &field;
    node.storage = types::WithoutExtension(field.decoded_type);
    const bool is_list = !field.is_leaf() && node.id() != arrow::Type::STRUCT &&
                         node.id() != arrow::Type::FIXED_SIZE_LIST;
    if (field.is_leaf() || is_list) {
      ARROW_ASSIGN_OR_RAISE(ColumnPlace place, find(field));
      if (place.file != nullptr && (!is_list || place.column->minor_version == 0)) {
        if (place.column->num_rows() != num_rows) {
          return Corrupt(place.file->identity().path, ": its pages hold ", place.column->num_rows(),
                         " rows in place of ", num_rows);
        }
        if (is_list && num_rows > 0) {
          num_rows = place.column->pages.back().first_item + place.column->pages.back().num_items;
        }
        node.column = std::make_unique<StoredColumn>(
            std::move(place), is_list ? ListRangesLeaf() : schema_.leaf(field));
        node.first_place = &node.column->place();
      }
    } else if (node.id() == arrow::Type::FIXED_SIZE_LIST) {
      if (in_list) return Unsupported("a list of fixed-size lists of structs");
      if (num_rows > kMaxColumnRows / node.list_size()) return TooManyItems();
      num_rows *= node.list_size();
    }

    node.children.resize(field.children.size());
    for (size_t i = 0; i < field.children.size(); ++i) {
      FieldNode& child = node.children[i];
      ARROW_RETURN_NOT_OK(Plan(field.children[i], find, num_rows, in_list || is_list, child));
      if (!child.stored()) continue;
      if (node.first_place == nullptr) node.first_place = child.first_place;
      const bool has_levels = child.first_place->column->minor_version > 0;
      if (is_list ? has_levels == (node.column != nullptr)
                  : in_list && has_levels != (node.first_place->column->minor_version > 0)) {
        return Unsupported("a list whose columns are in files of version 2.0 and of a later one");
      }
    }
    if (node.first_place == nullptr) node.children.clear();
    return Status::OK();
  }

  // `rows` is dense.
  static Result<int64_t> Measure(FieldNode& node, Rows rows) {
    if (rows.count == 0) return 0;
    if (!node.stored()) return std::max(node.storage->byte_width(), 1);
    if (node.children.empty()) return node.column->BytesPerRow(rows);
    Rows inner = rows;
    if (node.column) {
      const ColumnPages& lists = *node.column->place().column;
      const PageInfo& first = lists.pages[lists.PageOf(rows.base)];
      const PageInfo& last = lists.pages[lists.PageOf(rows.back())];
      rows.count = last.end_row() - first.first_row;
      inner = {first.first_item, last.first_item + last.num_items - first.first_item};
    } else if (node.id() == arrow::Type::FIXED_SIZE_LIST) {
      inner = {rows.base * node.list_size(), rows.count * node.list_size()};
    }
    int64_t total = 0;
    for (FieldNode& child : node.children) {
      ARROW_ASSIGN_OR_RAISE(const int64_t bytes, Measure(child, inner));
      total = std::min(total + bytes, kMaxBufferBytes);
    }
    const int64_t items = std::min((inner.count + rows.count - 1) / rows.count, kMaxEntries);
    return std::min((total * items) + 4, kMaxBufferBytes);
  }

  static Result<Built> Build(FieldNode& node, const Rows& rows,
                             format::Form form = format::Form::kPlain) {
    if (node.children.empty()) {
      const Leaf& leaf = node.column->leaf();
      Entries entries(leaf, leaf.num_lists() > 0 ? 0 : rows.count);
      ARROW_RETURN_NOT_OK(node.column->Read(rows, entries));
      const TypePtr& type = node.field->decoded_type;
      const bool is_jsonb = HoldsJsonb(node);
      ARROW_ASSIGN_OR_RAISE(ArrayPtr array,
                            is_jsonb ? entries.Finish(leaf.item_type, format::Form::kPlain)
                                     : entries.Finish(type, form));
      if (is_jsonb) {
        ARROW_ASSIGN_OR_RAISE(
            array, InFile(node.first_place->file->identity().path, JsonbToText(*array, type)));
      }
      return Built{std::move(array), std::move(entries.levels()),
                   node.first_place->column->minor_version > 0 ? &leaf : nullptr};
    }
    if (node.id() == arrow::Type::STRUCT) return BuildStruct(node, rows);
    if (!node.is_list()) return BuildFixedSizeList(node, rows);
    return node.column ? BuildListFromOffsets(node, rows) : BuildListFromLevels(node, rows);
  }

  // Makes `array` the next layer of `built`, whose levels have an entry for each of its slots.
  static Status Wrap(Built& built, ArrayPtr array) {
    built.array = std::move(array);
    ++built.layer;
    if (built.leaf == nullptr) return Status::OK();
    return SetValidity(built.levels, *built.leaf, built.layer, *built.array);
  }

  static Result<Built> BuildStruct(FieldNode& node, const Rows& rows) {
    Built result;
    arrow::ArrayDataVector fields(node.children.size());
    for (size_t i = 0; i < fields.size(); ++i) {
      FieldNode& child = node.children[i];
      if (!child.stored()) continue;
      ARROW_ASSIGN_OR_RAISE(Built part, Build(child, rows));
      fields[i] = part.array;
      if (result.array && part.array->length != result.array->length) return LengthsDiffer();
      if (result.array && child.first_place->file == node.first_place->file) continue;
      ARROW_RETURN_NOT_OK(Wrap(part, arrow::ArrayData::Make(node.field->decoded_type,
                                                            part.array->length, {nullptr}, 0)));
      if (!result.array) {
        result = std::move(part);
      } else {
        ARROW_RETURN_NOT_OK(MergeValidity(*part.array, *result.array));
      }
    }
    const bool has_nulls = result.array->buffers[0] != nullptr;
    for (size_t i = 0; i < fields.size(); ++i) {
      const FileField& field = node.field->children[i];
      if (!fields[i]) {
        ARROW_ASSIGN_OR_RAISE(fields[i],
                              types::MakeNulls(field.decoded_type, result.array->length));
      } else if (has_nulls && !field.field->nullable()) {
        DropValidity(*fields[i]);
      }
    }
    result.array->child_data = std::move(fields);
    return result;
  }

  // A struct whose fields are in several files is null only where all of them say so.
  static Status MergeValidity(const arrow::ArrayData& other, arrow::ArrayData& array) {
    if (!other.buffers[0] || !array.buffers[0]) {
      DropValidity(array);
      return Status::OK();
    }
    return arrow::internal::BitmapOr(runtime::BufferPool(), other.buffers[0]->data(), 0,
                                     array.buffers[0]->data(), 0, array.length, 0)
        .Value(array.buffers.data());
  }

  // Of structs. Each item has an entry, and those of a null list all say so.
  static Result<Built> BuildFixedSizeList(FieldNode& node, const Rows& rows) {
    RowsBuilder items;
    ARROW_RETURN_NOT_OK(items.AddMultiplied(rows, node.list_size()));
    ARROW_ASSIGN_OR_RAISE(Built built, Build(node.children[0], items.rows()));
    if (built.array->length != items.rows().count) return LengthsDiffer();
    Levels& levels = built.levels;
    if (!levels.definitions.empty()) {
      levels.definitions.resize(items.rows().count);
      for (int64_t i = 0; i < rows.count; ++i) {
        levels.definitions[i] = levels.definitions[i * node.list_size()];
      }
      levels.definitions.resize(rows.count);
    }
    levels.count = rows.count;
    ARROW_RETURN_NOT_OK(Wrap(built, arrow::ArrayData::Make(node.field->decoded_type, rows.count,
                                                           {nullptr}, {built.array}, 0)));
    return built;
  }

  static Result<Built> BuildListFromLevels(FieldNode& node, const Rows& rows) {
    ARROW_ASSIGN_OR_RAISE(Built built, Build(node.children[0], rows));
    Levels& levels = built.levels;
    if (levels.count > kMaxEntries) return TooManyItems();
    const bool all_values = levels.definitions.empty();
    levels.definitions.resize(all_values ? 0 : levels.count);
    const int no_item = built.leaf->HiddenFrom(built.layer);
    const int no_list = built.leaf->HiddenFrom(built.layer + 1);
    std::vector<int32_t> offsets;
    offsets.reserve(rows.count + 1);
    // Only the entries that start a list are kept for the layers around it.
    int64_t kept = 0;
    int32_t items = 0;
    for (int64_t i = 0; i < levels.count; ++i) {
      const uint8_t definition = all_values ? 0 : levels.definitions[i];
      if (levels.repetitions[i] > 0) {
        if (definition < no_list) offsets.push_back(items);
        if (!all_values) levels.definitions[kept] = definition;
        levels.repetitions[kept++] = levels.repetitions[i] - 1;
      }
      items += definition < no_item ? 1 : 0;
    }
    offsets.push_back(items);
    levels.count = kept;
    levels.definitions.resize(all_values ? 0 : kept);
    ARROW_ASSIGN_OR_RAISE(ArrayPtr lists, MakeLists(node, offsets, built.array));
    ARROW_RETURN_NOT_OK(Wrap(built, std::move(lists)));
    return built;
  }

  static Result<Built> BuildListFromOffsets(FieldNode& node, const Rows& rows) {
    Entries entries(ListRangesLeaf(), rows.count);
    ARROW_RETURN_NOT_OK(node.column->Read(rows, entries));
    ARROW_ASSIGN_OR_RAISE(const format::ValueBuffer* const ranges, entries.Items());
    RowsBuilder items;
    std::vector<int32_t> offsets(rows.count + 1);
    for (int64_t i = 0; i < rows.count; ++i) {
      const auto range = Load<io::ByteRange>(ranges->data() + (i * sizeof(io::ByteRange)));
      ARROW_RETURN_NOT_OK(items.Add(range.offset, range.length));
      offsets[i + 1] = static_cast<int32_t>(items.rows().count);
    }
    FieldNode& child = node.children[0];
    Built built;
    if (child.stored()) {
      ARROW_ASSIGN_OR_RAISE(built, Build(child, items.rows()));
    } else {
      ARROW_ASSIGN_OR_RAISE(built.array,
                            types::MakeNulls(child.field->decoded_type, offsets.back()));
    }
    ARROW_ASSIGN_OR_RAISE(built.array, MakeLists(node, offsets, built.array));
    ARROW_RETURN_NOT_OK(SetValidity(entries.levels(), ListRangesLeaf(), 0, *built.array));
    return built;
  }

  const Schema& schema_;
  format::RowGroup group_;
  FieldNode root_;
  int64_t row_bytes_ = -1;
  std::optional<SeenBounds> seen_;
};

}  // namespace

Result<std::unique_ptr<format::ColumnReader>> MakeFieldReader(const Schema& schema,
                                                              const FileField& field,
                                                              const FindColumn& find,
                                                              int64_t num_rows,
                                                              format::RowGroup group) {
  if (const std::string& refusal = schema.refusal(field); !refusal.empty()) {
    return Error(ErrorKind::kSchema, refusal);
  }
  auto reader = std::make_unique<FieldReader>(schema, group);
  ARROW_RETURN_NOT_OK(reader->Open(field, find, num_rows));
  return reader;
}

}  // namespace skipstone::lance
