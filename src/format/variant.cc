#include "format/variant.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/extension_type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/text.h"
#include "format/variant_encoding.h"
#include "types/cell_reader.h"
#include "types/domain.h"

namespace skipstone::format {
namespace {

void PutVariantHeader(VariantKind kind, int rest, std::string& out) {
  out += static_cast<char>((rest << 2) | static_cast<int>(kind));
}
void PutPrimitiveHeader(VariantPrimitive type, std::string& out) {
  PutVariantHeader(VariantKind::kPrimitive, static_cast<int>(type), out);
}
void PutUnsigned(size_t value, int bytes, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), bytes);
}
int BytesToHold(size_t value) {
  return std::max(1, (static_cast<int>(std::bit_width(value)) + 7) / 8);
}

// Unset for a type that needs more than a header before its bytes, or cannot be shredded into.
std::optional<VariantPrimitive> FixedPrimitiveOf(const arrow::DataType& type) {
  using enum VariantPrimitive;
  switch (type.id()) {
    case arrow::Type::INT8:
      return kInt8;
    case arrow::Type::INT16:
      return kInt16;
    case arrow::Type::INT32:
      return kInt32;
    case arrow::Type::INT64:
      return kInt64;
    case arrow::Type::FLOAT:
      return kFloat;
    case arrow::Type::DOUBLE:
      return kDouble;
    case arrow::Type::DATE32:
      return kDate;
    case arrow::Type::FIXED_SIZE_BINARY:
      return type.byte_width() == 16 ? std::optional(kUuid) : std::nullopt;
    case arrow::Type::TIME64:
      return type.Equals(arrow::time64(arrow::TimeUnit::MICRO)) ? std::optional(kTimeMicros)
                                                                : std::nullopt;
    case arrow::Type::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      const bool local = timestamp.timezone().empty();
      if (timestamp.unit() == arrow::TimeUnit::NANO) return local ? kTimestampNanos : kInstantNanos;
      if (timestamp.unit() != arrow::TimeUnit::MICRO) return std::nullopt;
      return local ? kTimestampMicros : kInstantMicros;
    }
    default:
      return std::nullopt;
  }
}

Status PutPrimitive(const arrow::Array& typed, int64_t row, std::string& out) {
  using enum VariantPrimitive;
  const arrow::DataType& type = *typed.type();
  if (type.id() == arrow::Type::BOOL) {
    const bool value = static_cast<const arrow::BooleanArray&>(typed).Value(row);
    PutPrimitiveHeader(value ? kTrue : kFalse, out);
  } else if (const auto fixed = FixedPrimitiveOf(type)) {
    PutPrimitiveHeader(*fixed, out);
    out += types::CellReader(*typed.data()).Bytes(row);
  } else if (arrow::is_decimal(type.id()) && type.byte_width() <= 16) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    const int bytes = decimal.precision() <= 9 ? 4 : decimal.precision() <= 18 ? 8 : 16;
    PutPrimitiveHeader(bytes == 4 ? kDecimal4 : bytes == 8 ? kDecimal8 : kDecimal16, out);
    out += static_cast<char>(decimal.scale());
    out += types::CellReader(*typed.data()).Bytes(row).substr(0, bytes);
  } else if (arrow::is_base_binary_like(type.id())) {
    const std::string_view bytes = types::CellReader(*typed.data()).Bytes(row);
    if (arrow::is_string(type.id()) && bytes.size() < 64) {
      PutVariantHeader(VariantKind::kShortString, static_cast<int>(bytes.size()), out);
    } else {
      PutPrimitiveHeader(arrow::is_string(type.id()) ? kString : kBinary, out);
      PutUnsigned(bytes.size(), 4, out);
    }
    out += bytes;
  } else {
    return Corrupt("a variant is shredded as ", type, ", which Parquet does not allow");
  }
  return Status::OK();
}

// One `value` and `typed_value`, either of which may be missing, with all that is shredded below.
struct Shredding {
  std::string name;  // Of an object's field.
  std::shared_ptr<arrow::Array> value;
  std::shared_ptr<arrow::Array> typed;
  std::vector<Shredding> children;  // An object's fields, or an array's element.

  static Result<Shredding> Of(const arrow::Array& group, std::string name = {}) {
    if (group.type_id() != arrow::Type::STRUCT) return MalformedVariant();
    const auto& parts = static_cast<const arrow::StructArray&>(group);
    Shredding own{std::move(name), parts.GetFieldByName("value"),
                  parts.GetFieldByName("typed_value")};
    if (own.value && !arrow::is_binary(own.value->type_id())) return MalformedVariant();
    if (!own.typed) return own;
    if (own.typed->type_id() == arrow::Type::EXTENSION) {
      own.typed = static_cast<const arrow::ExtensionArray&>(*own.typed).storage();
    }
    if (own.typed->type_id() == arrow::Type::LIST) {
      ARROW_ASSIGN_OR_RAISE(own.children.emplace_back(),
                            Of(*static_cast<const arrow::ListArray&>(*own.typed).values()));
    } else if (own.typed->type_id() == arrow::Type::STRUCT) {
      const auto& object = static_cast<const arrow::StructArray&>(*own.typed);
      for (int i = 0; i < object.num_fields(); ++i) {
        ARROW_ASSIGN_OR_RAISE(own.children.emplace_back(),
                              Of(*object.field(i), object.type()->field(i)->name()));
      }
    }
    return own;
  }

  bool HasValue(int64_t row) const { return value && value->IsValid(row); }
  bool HasTyped(int64_t row) const { return typed && typed->IsValid(row); }
  std::string_view Value(int64_t row) const { return types::CellReader(*value->data()).Bytes(row); }
};

class VariantAssembler {
 public:
  Status UseMetadata(std::string_view metadata) {
    if (!metadata.empty() && metadata == metadata_) return Status::OK();
    ARROW_RETURN_NOT_OK(ReadVariantNames(metadata, names_));
    metadata_ = metadata;
    ids_.clear();
    for (size_t id = 0; id < names_.size(); ++id) ids_.emplace(names_[id], id);
    return Status::OK();
  }

  std::span<const std::string_view> names() const { return names_; }

  Status Put(const Shredding& node, int64_t row, std::string& out) const {
    if (!node.HasTyped(row)) {
      if (node.HasValue(row)) {
        out += node.Value(row);
      } else {
        PutPrimitiveHeader(VariantPrimitive::kNull, out);
      }
      return Status::OK();
    }
    if (node.typed->type_id() == arrow::Type::STRUCT) return PutObject(node, row, out);
    if (node.HasValue(row)) return MalformedVariant();
    if (node.typed->type_id() == arrow::Type::LIST) return PutArray(node, row, out);
    return PutPrimitive(*node.typed, row, out);
  }

 private:
  struct Member {
    size_t id = 0;
    size_t offset = 0;
  };

  Status PutArray(const Shredding& node, int64_t row, std::string& out) const {
    const auto& lists = static_cast<const arrow::ListArray&>(*node.typed);
    std::string data;
    std::vector<size_t> offsets = {0};
    for (int64_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
      ARROW_RETURN_NOT_OK(Put(node.children[0], i, data));
      offsets.push_back(data.size());
    }
    const bool large = offsets.size() > 256;
    const int width = BytesToHold(data.size());
    PutVariantHeader(VariantKind::kArray, (int{large} << 2) | (width - 1), out);
    PutUnsigned(offsets.size() - 1, large ? 4 : 1, out);
    for (const size_t offset : offsets) PutUnsigned(offset, width, out);
    out += data;
    return Status::OK();
  }

  // The fields that were not shredded. Their values may lie in any order, so they stay as they are.
  Status ReadRest(std::string_view object, std::vector<Member>& members, std::string& data) const {
    ARROW_ASSIGN_OR_RAISE(const auto fields, VariantContainer::Parse(object, names_.size()));
    if (KindOfVariant(object) != VariantKind::kObject) return MalformedVariant();
    for (size_t i = 0; i < fields.size(); ++i) members.push_back({fields.id(i), fields.offset(i)});
    data = fields.data();
    return Status::OK();
  }

  Status PutObject(const Shredding& node, int64_t row, std::string& out) const {
    std::vector<Member> members;
    std::string data;
    if (node.HasValue(row)) ARROW_RETURN_NOT_OK(ReadRest(node.Value(row), members, data));
    for (const Shredding& field : node.children) {
      if (!field.HasValue(row) && !field.HasTyped(row)) continue;
      const auto id = ids_.find(field.name);
      if (id == ids_.end()) {
        return Corrupt("a variant's metadata lacks its field ", QuoteExcerpt(field.name, '"'));
      }
      members.push_back({id->second, data.size()});
      ARROW_RETURN_NOT_OK(Put(field, row, data));
    }
    const auto name_of = [&](const Member& member) { return names_[member.id]; };
    std::ranges::sort(members, {}, name_of);
    if (std::ranges::adjacent_find(members, {}, name_of) != members.end())
      return MalformedVariant();

    const bool large = members.size() > 255;
    const int id_width = BytesToHold(names_.size());
    const int width = BytesToHold(data.size());
    PutVariantHeader(VariantKind::kObject, (int{large} << 4) | ((id_width - 1) << 2) | (width - 1),
                     out);
    PutUnsigned(members.size(), large ? 4 : 1, out);
    for (const Member& member : members) PutUnsigned(member.id, id_width, out);
    for (const Member& member : members) PutUnsigned(member.offset, width, out);
    PutUnsigned(data.size(), width, out);
    out += data;
    return Status::OK();
  }

  std::string_view metadata_;
  std::vector<std::string_view> names_;  // By id.
  std::unordered_map<std::string_view, size_t> ids_;
};

arrow::StructArray Unwrapped(const ArrayPtr& parts) {
  return arrow::StructArray(types::WithType(parts, types::WithoutExtension(parts->type)));
}

bool ShredAlike(const arrow::DataType& wrapped_left, const arrow::DataType& wrapped_right) {
  const arrow::DataType& left = types::StorageOf(wrapped_left);
  const arrow::DataType& right = types::StorageOf(wrapped_right);
  if (left.id() != right.id() || left.num_fields() != right.num_fields()) return false;
  if (left.num_fields() == 0) return left.Equals(right);
  if (left.id() != arrow::Type::STRUCT)
    return ShredAlike(*left.field(0)->type(), *right.field(0)->type());
  return std::ranges::all_of(left.fields(), [&](const std::shared_ptr<arrow::Field>& field) {
    const auto other = static_cast<const arrow::StructType&>(right).GetFieldByName(field->name());
    return other && ShredAlike(*field->type(), *other->type());
  });
}

}  // namespace

bool IsVariant(const arrow::DataType& wrapped) {
  const arrow::DataType& type = types::StorageOf(wrapped);
  if (type.id() != arrow::Type::STRUCT || type.num_fields() < 2) return false;
  const auto belongs = [](const std::shared_ptr<arrow::Field>& field) {
    const bool holds_bytes = field->name() == "metadata" || field->name() == "value";
    return holds_bytes ? arrow::is_binary(field->type()->id()) : field->name() == "typed_value";
  };
  return std::ranges::all_of(type.fields(), belongs) &&
         static_cast<const arrow::StructType&>(type).GetFieldIndex("metadata") >= 0;
}

bool IsShreddedVariant(const arrow::DataType& type) {
  return IsVariant(type) && static_cast<const arrow::StructType&>(types::StorageOf(type))
                                    .GetFieldIndex("typed_value") >= 0;
}

bool DifferInShredding(const arrow::DataType& left, const arrow::DataType& right) {
  return IsVariant(left) && IsVariant(right) &&
         (IsShreddedVariant(left) || IsShreddedVariant(right)) && !ShredAlike(left, right);
}

TypePtr WholeVariantType() {
  return arrow::struct_({arrow::field("metadata", arrow::binary(), /*nullable=*/false),
                         arrow::field("value", arrow::binary())});
}

ArrayPtr MetadataOf(const ArrayPtr& variants) {
  return Unwrapped(variants).GetFieldByName("metadata")->data();
}

bool NeedsMetadata(const ArrayPtr& parts) {
  const Result<Shredding> root = Shredding::Of(Unwrapped(parts));
  if (!root.ok() || !root->children.empty()) return true;
  if (!root->value || root->value->null_count() == parts->length) return false;
  for (int64_t row = 0; row < parts->length; ++row) {
    const std::string_view value = root->HasValue(row) ? root->Value(row) : "";
    if (!value.empty() && KindOfVariant(value) >= VariantKind::kObject) return true;
  }
  return false;
}

Status ForEachVariant(const ArrayPtr& metadata, const ArrayPtr& parts,
                      const VariantVisitor& visit) {
  const arrow::StructArray variants = Unwrapped(parts);
  ARROW_ASSIGN_OR_RAISE(const Shredding root, Shredding::Of(variants));
  std::optional<types::CellReader> cells;
  if (metadata) cells.emplace(*metadata);
  VariantAssembler assembler;
  std::string value;
  for (int64_t row = 0; row < variants.length(); ++row) {
    const std::string_view own = !cells || cells->IsNull(row) ? "" : cells->Bytes(row);
    value.clear();
    // Under a null struct a required variant looks valid, and has nothing.
    if (variants.IsValid(row) && (!own.empty() || root.HasValue(row) || root.HasTyped(row))) {
      if (cells) ARROW_RETURN_NOT_OK(assembler.UseMetadata(own));
      ARROW_RETURN_NOT_OK(assembler.Put(root, row, value));
      if (value.empty()) return MalformedVariant();
    }
    ARROW_RETURN_NOT_OK(visit(row, assembler.names(), value));
  }
  return Status::OK();
}

Result<ArrayPtr> Unshred(const ArrayPtr& shredded) {
  const arrow::StructArray variants = Unwrapped(shredded);
  const ArrayPtr stored_metadata = MetadataOf(shredded);
  const types::CellReader metadata(*stored_metadata);
  arrow::BinaryBuilder all_metadata;
  arrow::BinaryBuilder values;
  ARROW_RETURN_NOT_OK(
      ForEachVariant(stored_metadata, shredded, [&](int64_t row, auto, std::string_view value) {
        return all_metadata.Append(metadata.IsNull(row) ? "" : metadata.Bytes(row)) &
               values.Append(value);
      }));
  ARROW_ASSIGN_OR_RAISE(const auto first, all_metadata.Finish());
  ARROW_ASSIGN_OR_RAISE(const auto second, values.Finish());
  std::shared_ptr<arrow::Buffer> validity;
  if (variants.null_count() > 0) {
    ARROW_ASSIGN_OR_RAISE(validity, arrow::internal::CopyBitmap(
                                        arrow::default_memory_pool(), variants.null_bitmap_data(),
                                        variants.offset(), variants.length()));
  }
  return arrow::ArrayData::Make(WholeVariantType(), variants.length(), {std::move(validity)},
                                {first->data(), second->data()}, variants.null_count());
}

}  // namespace skipstone::format
