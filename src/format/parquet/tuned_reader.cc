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
#include "types/narrow_type.h"

namespace skipstone::parquet {
namespace {

TypePtr ValueType(const FileField& leaf) {
  TypePtr type = types::WithoutExtension(leaf.decoded_type);
  if (type->id() != arrow::Type::DICTIONARY) return type;
  return static_cast<const arrow::DictionaryType&>(*type).value_type();
}

Status SetValidity(arrow::ArrayData& array, const std::vector<uint8_t>& present) {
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

// An array, and the levels from which the structs and lists around it learn their shape.
struct Assembled {
  ArrayPtr array;
  Levels levels;
};

class TunedReader final : public ColumnReader {
 public:
  TunedReader(RowGroupInput& input, const FileField& field) : input_(input), field_(field) {}

  Status AddLeaves(const FileField& field) {
    for (const FileField& child : field.children) ARROW_RETURN_NOT_OK(AddLeaves(child));
    if (!field.is_leaf()) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const ColumnChunk chunk,
                          input_.footer.ReadableChunk(input_.row_group, field.first_leaf));
    ARROW_ASSIGN_OR_RAISE(leaves_.emplace_back(), Named(LeafReader::Make(input_, field.first_leaf,
                                                                         chunk, ValueType(field))));
    return Status::OK();
  }

  Status Expect(const Rows& rows) override {
    for (const auto& leaf : leaves_) leaf->AddRanges(rows, input_.expected);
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
    ARROW_ASSIGN_OR_RAISE(Assembled assembled, Named(ReadField(field_, rows, form, 0)));
    return std::move(assembled.array);
  }

  Result<ArrayPtr> ReadContaining(const Rows& rows, const Needle& needle,
                                  std::span<uint8_t> kept) override {
    if (!field_.is_leaf() ||
        PhysicalWidth(leaves_[0]->column()) != format::ValueBuffer::kVariableWidth) {
      return Read(rows, Form::kEncoded);
    }
    ARROW_ASSIGN_OR_RAISE(LeafEntries entries,
                          Named(leaves_[0]->ReadContaining(rows, needle, kept)));
    return Named(AssembleLeaf(field_, entries, Form::kEncoded));
  }

  Result<ArrayPtr> CompleteDictionary() override {
    if (!field_.is_leaf() || !leaves_[0]->chunk().only_dictionary_pages) return nullptr;
    ARROW_ASSIGN_OR_RAISE(const Dictionary* const dictionary, Named(leaves_[0]->GetDictionary()));
    if (dictionary == nullptr || !HasPlainType(field_)) return nullptr;
    return Named(leaves_[0]->DictionaryAs(field_.decoded_type));
  }

 private:
  static bool HasPlainType(const FileField& leaf) { return ValueType(leaf) == leaf.decoded_type; }

  template <typename T>
  Result<T> Named(Result<T> result) const {
    if (result.ok() || result.status().IsCancelled()) return result;
    return result.status().WithMessage("column \"", field_.field->name(), "\" of row group ",
                                       input_.row_group, ": ", result.status().message());
  }

  const NodeDetails& DetailsOf(const FileField& field) const {
    return input_.footer.schema().details(field);
  }
  LeafReader& ReaderOf(const FileField& leaf) {
    return *leaves_[leaf.first_leaf - field_.first_leaf];
  }

  // `depth` lists lie around `field`.
  Result<Assembled> ReadField(const FileField& field, const Rows& rows, Form form, int depth) {
    if (field.is_leaf()) {
      ARROW_ASSIGN_OR_RAISE(LeafEntries entries, ReaderOf(field).Read(rows));
      ARROW_ASSIGN_OR_RAISE(ArrayPtr array, AssembleLeaf(field, entries, form));
      return Assembled{std::move(array), std::move(static_cast<Levels&>(entries))};
    }
    const TypePtr type = types::WithoutExtension(field.decoded_type);
    ARROW_ASSIGN_OR_RAISE(Assembled nested, type->id() == arrow::Type::STRUCT
                                                ? ReadStruct(field, rows, depth)
                                                : ReadList(field, type, rows, depth));
    nested.array->type = field.decoded_type;
    return nested;
  }

  Result<ArrayPtr> AssembleLeaf(const FileField& leaf, LeafEntries& entries, Form form) {
    const auto [slots, present] = SlotsOf(entries, DetailsOf(leaf));
    if (leaf.decoded_type->id() == arrow::Type::NA)
      return types::MakeNulls(leaf.decoded_type, slots);
    LeafReader& reader = ReaderOf(leaf);
    const TypePtr type =
        form == Form::kNarrow ? types::NarrowType(leaf.decoded_type) : leaf.decoded_type;
    const bool narrowed = type != leaf.decoded_type;
    const TypePtr value_type = narrowed ? type : ValueType(leaf);
    const bool categorical = type->id() == arrow::Type::DICTIONARY;
    const bool codes_serve =
        form == Form::kEncoded || (form == Form::kNarrow && arrow::is_string(type->id()));
    const bool as_codes =
        entries.codes.count() > 0 && (categorical || (codes_serve && HasPlainType(leaf)));
    ARROW_ASSIGN_OR_RAISE(const bool converted, as_codes || narrowed
                                                    ? Result<bool>(false)
                                                    : reader.DecodeConverted(entries));
    if (!as_codes) ARROW_RETURN_NOT_OK(reader.DecodeCodes(entries));

    format::ValueBuffer& values = as_codes ? entries.codes : entries.values;

    if (!present.empty()) ARROW_RETURN_NOT_OK(values.Spread(present));
    ARROW_RETURN_NOT_OK(values.Finish());

    ArrayPtr array;
    if (as_codes) {
      array = arrow::ArrayData::Make(
          std::make_shared<arrow::DictionaryType>(arrow::int32(), value_type), values.count(),
          {nullptr, values.data_buffer()}, 0);
      ARROW_ASSIGN_OR_RAISE(array->dictionary, reader.DictionaryAs(value_type));
    } else if (converted) {
      array = arrow::ArrayData::Make(type, values.count(), {nullptr, values.data_buffer()}, 0);
    } else {
      ARROW_ASSIGN_OR_RAISE(array, ToArrow(values, reader.column(), value_type));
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

  Result<Assembled> ReadStruct(const FileField& field, const Rows& rows, int depth) {
    arrow::ArrayDataVector children;
    Levels levels;
    for (const FileField& child : field.children) {
      ARROW_ASSIGN_OR_RAISE(Assembled part, ReadField(child, rows, Form::kPlain, depth));
      // A required field is null only where the struct is, and Arrow wants that left unsaid.
      if (DetailsOf(child).present_level == DetailsOf(field).present_level &&
          child.decoded_type->id() != arrow::Type::NA) {
        part.array->buffers[0] = nullptr;
        part.array->null_count = 0;
      }
      if (children.empty()) {
        levels = std::move(part.levels);
      } else if (part.array->length != children[0]->length ||
                 !AreInSameLists(part.levels, levels, DetailsOf(field))) {
        return Corrupt("the fields of a struct disagree on the lists around it");
      }
      children.push_back(std::move(part.array));
    }
    const auto [slots, present] = SlotsOf(levels, DetailsOf(field));
    auto array =
        arrow::ArrayData::Make(field.decoded_type, slots, {nullptr}, std::move(children), 0);
    ARROW_RETURN_NOT_OK(SetValidity(*array, present));
    return Assembled{std::move(array), std::move(levels)};
  }

  // A map is a list of structs.
  Result<Assembled> ReadList(const FileField& field, const TypePtr& type, const Rows& rows,
                             int depth) {
    const FileField& element = field.children[0];
    ARROW_ASSIGN_OR_RAISE(Assembled part, ReadField(element, rows, Form::kPlain, depth + 1));
    const bool is_map = type->id() == arrow::Type::MAP;
    if (is_map && part.array->child_data[0]->GetNullCount() > 0)
      return Corrupt("a map has a null key");
    ARROW_ASSIGN_OR_RAISE(auto offsets,
                          CloseLists(part.levels, depth, DetailsOf(field), DetailsOf(element)));
    const auto [slots, present] = SlotsOf(part.levels, DetailsOf(field));
    part.array = arrow::ArrayData::Make(is_map ? type : arrow::list(type->field(0)), slots,
                                        {nullptr, std::move(offsets)}, {std::move(part.array)}, 0);
    ARROW_RETURN_NOT_OK(SetValidity(*part.array, present));
    if (part.array->type->id() != type->id()) {
      ARROW_ASSIGN_OR_RAISE(part.array, types::CastExactly(part.array, type));
    }
    return part;
  }

  RowGroupInput& input_;
  const FileField& field_;

  std::vector<std::unique_ptr<LeafReader>> leaves_;
};

bool ServesLeaf(const FileSchema& schema, const FileField& field, int lists) {
  if (field.first_leaf == field.end_leaf) return false;
  const ::parquet::ColumnDescriptor& column = schema.descriptor(field.first_leaf);
  const bool hidden_dictionary = field.decoded_type->id() == arrow::Type::EXTENSION &&
                                 ValueType(field) != types::WithoutExtension(field.decoded_type);
  return column.max_repetition_level() == lists && column.max_definition_level() < UINT8_MAX &&
         column.max_definition_level() == schema.details(field).present_level &&
         !hidden_dictionary && CanConvert(column, *ValueType(field));
}

// `lists` lie around `field`.
bool ServesField(const FileSchema& schema, const FileField& field, int lists) {
  if (field.is_leaf()) return ServesLeaf(schema, field, lists);
  switch (types::StorageOf(*field.decoded_type).id()) {
    case arrow::Type::STRUCT:
      return std::ranges::all_of(field.children, [&](const FileField& child) {
        return ServesField(schema, child, lists);
      });
    case arrow::Type::LIST:
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
    case arrow::Type::MAP:
      return ServesField(schema, field.children[0], lists + 1);
    default:
      return false;
  }
}

}  // namespace

bool TunedReaderServes(const FileSchema& schema, const FileField& field) {
  return ServesField(schema, field, 0);
}

Result<std::unique_ptr<ColumnReader>> MakeTunedReader(RowGroupInput& input,
                                                      const FileField& field) {
  auto reader = std::make_unique<TunedReader>(input, field);
  ARROW_RETURN_NOT_OK(reader->AddLeaves(field));
  return reader;
}

}  // namespace skipstone::parquet
