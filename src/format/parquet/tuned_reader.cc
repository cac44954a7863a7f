#include "format/parquet/tuned_reader.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>
#include <parquet/schema.h>

#include <algorithm>
#include <utility>

#include "format/parquet/leaf_reader.h"
#include "format/parquet/size_limits.h"
#include "format/parquet/to_arrow.h"
#include "types/domain.h"

namespace skipstone::parquet {
namespace {

using Levels = std::vector<uint8_t>;  // Definition levels. Empty if all are the greatest.

TypePtr ValueType(const FileField& leaf) {
  TypePtr type = types::WithoutExtension(leaf.decoded_type);
  if (type->id() != arrow::Type::DICTIONARY) return type;
  return static_cast<const arrow::DictionaryType&>(*type).value_type();
}

// 1 where the level is at least `present_level`. Empty if it is so everywhere.
Levels Presence(const Levels& levels, int present_level) {
  Levels present(levels.size());
  const auto least = static_cast<uint8_t>(present_level);
  std::ranges::transform(levels, present.begin(), [least](uint8_t l) { return l >= least; });
  if (std::ranges::find(present, 0) == present.end()) present.clear();
  return present;
}

Status SetValidity(arrow::ArrayData& array, const Levels& present) {
  if (present.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(array.buffers[0], format::PackBits(present));
  array.null_count = arrow::kUnknownNullCount;
  return Status::OK();
}

// `codes` is a dictionary array with int32 indices. The result has `type`'s own index type.
Result<ArrayPtr> WithIndexType(const ArrayPtr& codes, const TypePtr& type) {
  ArrayPtr indices = types::WithType(codes, arrow::int32());
  indices->dictionary = nullptr;
  ARROW_ASSIGN_OR_RAISE(
      indices,
      types::CastExactly(indices, static_cast<const arrow::DictionaryType&>(*type).index_type()));
  indices = types::WithType(indices, type);
  indices->dictionary = codes->dictionary;
  return indices;
}

// An array, and a level for each of its rows from which the structs around it learn their nulls.
struct Assembled {
  ArrayPtr array;
  Levels levels;
};

class TunedReader final : public ColumnReader {
 public:
  TunedReader(const FileField& field, int row_group) : field_(field), row_group_(row_group) {}

  Status AddLeaves(const RowGroupInput& input, const FileField& field) {
    for (const FileField& child : field.children) ARROW_RETURN_NOT_OK(AddLeaves(input, child));
    if (!field.is_leaf()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk,
                          input.footer.ReadableChunk(row_group_, field.first_leaf));
    ARROW_ASSIGN_OR_RAISE(leaves_.emplace_back(), Named(LeafReader::Make(input, field.first_leaf,
                                                                         chunk, ValueType(field))));
    return Status::OK();
  }

  Status AddRanges(const Rows& rows, std::vector<io::ByteRange>& ranges) override {
    for (const auto& leaf : leaves_) leaf->AddRanges(rows, ranges);
    return Status::OK();
  }

  Result<int64_t> BytesPerRow() override {
    int64_t total = 0;
    for (const auto& leaf : leaves_) {
      ARROW_ASSIGN_OR_RAISE(const int64_t bytes, Named(leaf->BytesPerRow()));
      total += std::min(bytes, kMaxPageBytes);
    }
    return total;
  }

  Result<ArrayPtr> Read(const Rows& rows, Form form) override {
    ARROW_ASSIGN_OR_RAISE(Assembled assembled, Named(ReadField(field_, rows, form)));
    return std::move(assembled.array);
  }

  Result<ArrayPtr> CompleteDictionary() override {
    if (!field_.is_leaf() || !leaves_[0]->chunk().only_dictionary_pages) return nullptr;
    ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, Named(leaves_[0]->GetDictionary()));
    return dictionary != nullptr && HasPlainType(field_) ? dictionary->array : nullptr;
  }

 private:
  static bool HasPlainType(const FileField& leaf) { return ValueType(leaf) == leaf.decoded_type; }

  template <typename T>
  Result<T> Named(Result<T> result) const {
    if (result.ok() || result.status().IsCancelled()) return result;
    return result.status().WithMessage("column \"", field_.field->name(), "\" of row group ",
                                       row_group_, ": ", result.status().message());
  }

  LeafReader& ReaderOf(const FileField& leaf) {
    return *leaves_[leaf.first_leaf - field_.first_leaf];
  }

  Result<Assembled> ReadField(const FileField& field, const Rows& rows, Form form) {
    if (field.is_leaf()) {
      ARROW_ASSIGN_OR_RAISE(LeafEntries entries, ReaderOf(field).Read(rows));
      ARROW_ASSIGN_OR_RAISE(ArrayPtr array,
                            AssembleLeaf(field, entries, entries.definitions, form));
      return Assembled{std::move(array), std::move(entries.definitions)};
    }
    const TypePtr type = types::WithoutExtension(field.decoded_type);
    ARROW_ASSIGN_OR_RAISE(Assembled nested, type->id() == arrow::Type::STRUCT
                                                ? ReadStruct(field, rows)
                                                : ReadList(field, type, rows));
    nested.array->type = field.decoded_type;
    return nested;
  }

  // `levels` has one level for each slot of the array.
  Result<ArrayPtr> AssembleLeaf(const FileField& leaf, LeafEntries& entries, const Levels& levels,
                                Form form) {
    LeafReader& reader = ReaderOf(leaf);
    const TypePtr& type = leaf.decoded_type;
    const bool categorical = type->id() == arrow::Type::DICTIONARY;
    const bool as_codes = entries.codes.count() > 0 &&
                          (categorical || (form == Form::kEncoded && HasPlainType(leaf)));
    ARROW_ASSIGN_OR_RAISE(const bool converted,
                          as_codes ? Result<bool>(false) : reader.DecodeConverted(entries));
    if (!as_codes) ARROW_RETURN_NOT_OK(reader.DecodeCodes(entries));

    format::ValueBuffer& values = as_codes ? entries.codes : entries.values;
    const Levels present = Presence(levels, leaf.present_level);
    if (!present.empty()) ARROW_RETURN_NOT_OK(values.Spread(present));
    ARROW_RETURN_NOT_OK(values.Finish());

    ArrayPtr array;
    if (as_codes) {
      ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, reader.GetDictionary());
      array = arrow::ArrayData::Make(
          std::make_shared<arrow::DictionaryType>(arrow::int32(), dictionary->array->type),
          values.count(), {nullptr, values.data_buffer()}, 0);
      array->dictionary = dictionary->array;
    } else if (converted) {
      array = arrow::ArrayData::Make(type, values.count(), {nullptr, values.data_buffer()}, 0);
    } else {
      ARROW_ASSIGN_OR_RAISE(array, ToArrow(values, reader.column(), ValueType(leaf)));
    }
    ARROW_RETURN_NOT_OK(SetValidity(*array, present));

    if (categorical && !as_codes) {
      ARROW_ASSIGN_OR_RAISE(const auto encoded, arrow::compute::DictionaryEncode(array));
      array = encoded.array();
    }
    if (categorical) return WithIndexType(array, type);
    if (!as_codes) array->type = type;
    return array;
  }

  Result<Assembled> ReadStruct(const FileField& field, const Rows& rows) {
    Assembled result{arrow::ArrayData::Make(field.decoded_type, rows.count, {nullptr}, 0)};
    for (const FileField& child : field.children) {
      ARROW_ASSIGN_OR_RAISE(Assembled part, ReadField(child, rows, Form::kPlain));
      // A required field is null only where the struct is, and Arrow wants that left unsaid.
      if (!child.field->nullable()) {
        part.array->buffers[0] = nullptr;
        part.array->null_count = 0;
      }
      result.array->child_data.push_back(std::move(part.array));
      if (&child == field.children.data()) result.levels = std::move(part.levels);
    }
    ARROW_RETURN_NOT_OK(SetValidity(*result.array, Presence(result.levels, field.present_level)));
    return result;
  }

  Result<Assembled> ReadList(const FileField& field, const TypePtr& type, const Rows& rows) {
    const FileField& element = field.children[0];
    ARROW_ASSIGN_OR_RAISE(LeafEntries entries, ReaderOf(element).Read(rows));
    if (entries.count > INT32_MAX) return Corrupt("one batch of its lists exceeds 2^31 elements");
    ARROW_ASSIGN_OR_RAISE(const auto offsets_buffer,
                          io::AllocatePadded((rows.count + 1) * int64_t{sizeof(int32_t)}));
    auto* const offsets = offsets_buffer->mutable_data_as<int32_t>();
    offsets[0] = 0;

    Assembled result;
    Levels& levels = entries.definitions;
    if (levels.empty()) {
      std::ranges::copy(entries.row_ends, offsets + 1);
    } else {
      // An empty or null list has an entry but no element. Those entries are squeezed out.
      int32_t elements = 0;
      for (int64_t row = 0, entry = 0; row < rows.count; ++row) {
        result.levels.push_back(levels[entry]);
        // DuckDB gives a null array of fixed size an entry for each element that it would have.
        const bool empty = levels[entry] < element.element_level;
        for (; entry < entries.row_ends[row]; ++entry) {
          if (empty != (levels[entry] < element.element_level))
            return Corrupt("a list is both empty and not");
          if (!empty) levels[elements++] = levels[entry];
        }
        offsets[row + 1] = elements;
      }
      levels.resize(elements);
    }

    ARROW_ASSIGN_OR_RAISE(ArrayPtr values, AssembleLeaf(element, entries, levels, Form::kPlain));
    result.array = arrow::ArrayData::Make(arrow::list(type->field(0)), rows.count,
                                          {nullptr, offsets_buffer}, {std::move(values)}, 0);
    ARROW_RETURN_NOT_OK(SetValidity(*result.array, Presence(result.levels, field.present_level)));
    if (type->id() != arrow::Type::LIST) {
      ARROW_ASSIGN_OR_RAISE(result.array, types::CastExactly(result.array, type));
    }
    return result;
  }

  const FileField& field_;
  int row_group_;
  std::vector<std::unique_ptr<LeafReader>> leaves_;
};

bool ServesLeaf(const FileSchema& schema, const FileField& field, int lists) {
  if (!field.is_leaf() || field.first_leaf == field.end_leaf) return false;
  const ::parquet::ColumnDescriptor& column = schema.descriptor(field.first_leaf);
  const bool hidden_dictionary = field.decoded_type->id() == arrow::Type::EXTENSION &&
                                 ValueType(field) != types::WithoutExtension(field.decoded_type);
  return column.max_repetition_level() == lists && column.max_definition_level() < UINT8_MAX &&
         column.max_definition_level() == field.present_level && !hidden_dictionary &&
         CanConvert(column, *ValueType(field));
}

}  // namespace

bool TunedReaderServes(const FileSchema& schema, const FileField& field) {
  if (field.is_leaf()) return ServesLeaf(schema, field, 0);
  switch (types::StorageOf(*field.decoded_type).id()) {
    case arrow::Type::STRUCT:
      return std::ranges::all_of(
          field.children, [&](const FileField& child) { return TunedReaderServes(schema, child); });
    case arrow::Type::LIST:
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return ServesLeaf(schema, field.children[0], 1);
    default:
      return false;
  }
}

Result<std::unique_ptr<ColumnReader>> MakeTunedReader(const RowGroupInput& input,
                                                      const FileField& field) {
  auto reader = std::make_unique<TunedReader>(field, input.row_group);
  ARROW_RETURN_NOT_OK(reader->AddLeaves(input, field));
  return reader;
}

}  // namespace skipstone::parquet
