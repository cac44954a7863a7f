#include "format/lance/schema.h"

#include <arrow/extension/json.h>
#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>

#include <optional>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "format/lance/size_limits.h"

namespace skipstone::lance {
namespace {

using format::FileField;

constexpr int kFieldsField = 1;
constexpr int kMetadataField = 5;
constexpr const char* kExtensionName = "ARROW:extension:name";
constexpr const char* kExtensionMetadata = "ARROW:extension:metadata";

// Takes what comes before the first colon off `text`.
std::string_view TakeFirst(std::string_view& text) {
  const std::string_view first = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(first.size() + 1, text.size()));
  return first;
}

std::string_view TakeLast(std::string_view& text) {
  const std::string_view last = text.substr(text.rfind(':') + 1);
  text.remove_suffix(std::min(last.size() + 1, text.size()));
  return last;
}

TypePtr TimeType(std::string_view kind, std::string_view rest) {
  constexpr std::string_view kUnits[] = {"s", "ms", "us", "ns"};
  const auto* const found = std::ranges::find(kUnits, TakeFirst(rest));
  if (found == std::end(kUnits)) return nullptr;
  const auto unit = static_cast<arrow::TimeUnit::type>(found - kUnits);
  if (kind == "timestamp") return arrow::timestamp(unit, rest == "-" ? "" : std::string(rest));
  if (kind == "duration") return arrow::duration(unit);
  if (unit <= arrow::TimeUnit::MILLI) return kind == "time32" ? arrow::time32(unit) : nullptr;
  return kind == "time64" ? arrow::time64(unit) : nullptr;
}

// The type of a field without children. Null if the name is unknown.
TypePtr LeafType(std::string_view name, int depth = 0) {
  static const std::pair<std::string_view, TypePtr> kSimple[] = {
      {"null", arrow::null()},
      {"bool", arrow::boolean()},
      {"int8", arrow::int8()},
      {"uint8", arrow::uint8()},
      {"int16", arrow::int16()},
      {"uint16", arrow::uint16()},
      {"int32", arrow::int32()},
      {"uint32", arrow::uint32()},
      {"int64", arrow::int64()},
      {"uint64", arrow::uint64()},
      {"halffloat", arrow::float16()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"string", arrow::utf8()},
      {"binary", arrow::binary()},
      {"large_string", arrow::large_utf8()},
      {"large_binary", arrow::large_binary()},
      {"date32:day", arrow::date32()},
      {"date64:ms", arrow::date64()},
      {"lance.bfloat16", arrow::fixed_size_binary(2)},
      {"struct", arrow::struct_(arrow::FieldVector())},
  };
  for (const auto& [simple, type] : kSimple) {
    if (name == simple) return type;
  }
  if (depth > kMaxDepth) return nullptr;
  const std::string_view kind = TakeFirst(name);
  if (kind == "fixed_size_binary" || kind == "fixed_size_list") {
    const int32_t size = ParseNumber<int32_t>(TakeLast(name)).value_or(0);
    if (size <= 0 || size > kMaxBufferBytes / 8) return nullptr;
    if (kind == "fixed_size_binary") return arrow::fixed_size_binary(size);
    const TypePtr item = LeafType(name, depth + 1);
    return item ? arrow::fixed_size_list(item, size) : nullptr;
  }
  if (kind == "decimal") {
    const std::string_view bits = TakeFirst(name);
    const auto precision = ParseNumber<int32_t>(TakeFirst(name));
    const auto scale = ParseNumber<int32_t>(name);
    if (!precision || !scale || *scale < INT8_MIN || *scale > INT8_MAX) return nullptr;
    if (bits == "128") return arrow::Decimal128Type::Make(*precision, *scale).ValueOr(nullptr);
    return bits == "256" ? arrow::Decimal256Type::Make(*precision, *scale).ValueOr(nullptr)
                         : nullptr;
  }
  if (kind == "dict" && depth == 0) {
    TakeLast(name);
    const TypePtr index = LeafType(TakeLast(name), depth + 1);
    const TypePtr value = LeafType(name, depth + 1);
    if (!index || !value || arrow::is_nested(value->id())) return nullptr;
    return arrow::DictionaryType::Make(index, value).ValueOr(nullptr);
  }
  return TimeType(kind, name);
}

// Null if the name is unknown, or does not go with these children.
TypePtr NestedType(std::string_view name, const std::vector<FileField>& children) {
  arrow::FieldVector fields;
  for (const FileField& child : children) fields.push_back(child.field);
  if (name == "struct") return arrow::struct_(fields);
  if (fields.size() != 1) return nullptr;
  if (name == "list" || name == "list.struct") return arrow::list(fields[0]);
  if (name == "large_list" || name == "large_list.struct") return arrow::large_list(fields[0]);
  if (name == "map") return arrow::MapType::Make(fields[0]).ValueOr(nullptr);
  const int32_t size = ParseNumber<int32_t>(TakeLast(name)).value_or(0);
  if (name != "fixed_size_list:struct" || size <= 0) return nullptr;
  return arrow::fixed_size_list(fields[0], size);
}

// Unset if a value would be too large.
std::optional<Leaf> MakeLeaf(TypePtr type, std::string layers) {
  Leaf leaf{.layers = std::move(layers), .signature = type->ToString()};
  leaf.signature += leaf.layers;
  leaf.categorical = type->id() == arrow::Type::DICTIONARY;
  if (leaf.categorical) {
    type = static_cast<const arrow::DictionaryType&>(*type).value_type();
  }
  while (type->id() == arrow::Type::FIXED_SIZE_LIST) {
    leaf.list_sizes.push_back(static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    leaf.items_per_value *= leaf.list_sizes.back();
    if (leaf.items_per_value > kMaxEntries) return std::nullopt;
    type = type->field(0)->type();
  }
  leaf.item_bits =
      arrow::is_base_binary_like(type->id()) ? Leaf::kVariableBits : std::max(type->bit_width(), 0);
  leaf.item_type = std::move(type);
  if (leaf.items_per_value * leaf.item_width() > kMaxBufferBytes) return std::nullopt;
  return leaf;
}

std::shared_ptr<arrow::KeyValueMetadata> ParseMetadata(const std::vector<Message>& entries) {
  if (entries.empty()) return nullptr;
  auto metadata = std::make_shared<arrow::KeyValueMetadata>();
  for (const Message& entry : entries) {
    metadata->Append(std::string(entry.Text(1)), std::string(entry.Text(2)));
  }
  return metadata;
}

std::string MetadataValue(const arrow::Field& field, std::string_view key) {
  return field.metadata() ? field.metadata()->Get(key).ValueOr("") : "";
}

// What the field is, if that is something that we do not read.
std::string_view UnreadKind(const arrow::Field& field, std::string_view type_name) {
  if (type_name == "blob" || MetadataValue(field, kExtensionName).starts_with("lance.blob") ||
      (field.metadata() && field.metadata()->Contains("lance-encoding:blob"))) {
    return "a blob";
  }
  if (type_name != "struct") return "";
  for (const std::string_view key : {"packed", "lance-encoding:packed"}) {
    const std::string value = MetadataValue(field, key);
    for (const std::string_view yes : {"1", "true", "on", "yes", "y"}) {
      if (SameIgnoringCase(value, yes)) return "a packed struct";
    }
  }
  return "";
}

std::shared_ptr<arrow::Field> AsExtension(const arrow::Field& field, const TypePtr& type) {
  if (!field.metadata()) return field.WithType(type);
  const auto metadata = field.metadata()->Copy();
  for (const char* const key : {kExtensionName, kExtensionMetadata}) {
    std::ignore = metadata->Delete(key);
  }
  return field.WithType(type)->WithMetadata(metadata->size() > 0 ? metadata : nullptr);
}

// Arrow's own extension types, such as tensors, are restored. Any other stays in the metadata.
std::shared_ptr<arrow::Field> WithExtension(std::shared_ptr<arrow::Field> field) {
  const std::string name = MetadataValue(*field, kExtensionName);
  const auto known = name.starts_with("arrow.") ? arrow::GetExtensionType(name) : nullptr;
  if (!known) return field;
  const auto type = known->Deserialize(field->type(), MetadataValue(*field, kExtensionMetadata));
  return type.ok() ? AsExtension(*field, *type) : field;
}

}  // namespace

class Schema::Parser {
 public:
  Parser(const std::vector<Message>& messages, std::vector<Node>& nodes) : nodes_(nodes) {
    for (const Message& message : messages) {
      children_[static_cast<int32_t>(message.Number(4))].push_back(message);
    }
  }

  // `layers` are those around the fields, as in Leaf.
  Result<std::vector<FileField>> ChildrenOf(int32_t parent, const std::string& layers) {
    std::vector<FileField> fields;
    const auto found = children_.find(parent);
    if (found == children_.end()) return fields;
    if (layers.size() >= kMaxDepth) return Corrupt("its types nest more than ", kMaxDepth, " deep");
    for (const Message& message : found->second) {
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), ParseField(message, layers));
    }
    return fields;
  }

 private:
  Result<FileField> ParseField(const Message& message, const std::string& outer_layers) {
    FileField field{.field_id = static_cast<int32_t>(message.Number(3)), .first_leaf = leaves_};
    const std::string name(message.Text(2));
    const std::string_view type_name = message.Text(5);
    if (field.field_id < 0 || !ids_.insert(field.field_id).second ||
        !arrow::util::ValidateUTF8(name) || !arrow::util::ValidateUTF8(type_name)) {
      return Corrupt("its schema is corrupt at the field ", QuoteExcerpt(name, '"'));
    }
    const bool is_list =
        type_name.starts_with("list") || type_name.starts_with("large_list") || type_name == "map";
    const std::string layers = (is_list ? 'l' : 'i') + outer_layers;
    ARROW_ASSIGN_OR_RAISE(field.children, ChildrenOf(field.field_id, layers));

    Node node;
    TypePtr type = field.is_leaf() ? LeafType(type_name) : NestedType(type_name, field.children);
    const bool is_json = type_name == "json" && field.is_leaf();
    if (is_json) type = arrow::large_binary();
    if (type && field.is_leaf()) {
      const std::optional<Leaf> leaf = MakeLeaf(type, layers);
      node.leaf = leaf.value_or(Leaf());
      if (!leaf) type = nullptr;
    }
    field.field =
        WithExtension(arrow::field(name, type ? type : arrow::large_binary(),
                                   message.Number(6) != 0, ParseMetadata(message.Children(10))));
    if (is_json) field.field = AsExtension(*field.field, arrow::extension::json());
    field.decoded_type = field.field->type();

    std::string unread(UnreadKind(*field.field, type_name));
    if (unread.empty() && !type) unread = "of the type " + QuoteExcerpt(type_name, '"');
    if (!unread.empty()) {
      node.refusal = Concat("the Lance field ", QuoteExcerpt(name, '"'), " is ", unread,
                            ", which is not supported; leave it out of columns");
    }
    for (const FileField& child : field.children) {
      if (node.refusal.empty()) node.refusal = nodes_[child.node].refusal;
    }
    if (!type) field.children.clear();
    if (field.is_leaf()) ++leaves_;
    field.end_leaf = leaves_;
    field.node = static_cast<int>(nodes_.size());
    nodes_.push_back(std::move(node));
    return field;
  }

  std::vector<Node>& nodes_;
  std::unordered_map<int32_t, std::vector<Message>> children_;
  std::unordered_set<int32_t> ids_;
  int leaves_ = 0;
};

int Leaf::HiddenFrom(int layer) const {
  const size_t list = layers.find('l', layer + 1);
  return list == std::string::npos ? UINT8_MAX : (2 * static_cast<int>(list)) + 1;
}

Result<std::shared_ptr<const Schema>> Schema::Parse(const Message& message) {
  arrow::util::InitializeUTF8();
  const std::vector<Message> fields = message.Children(kFieldsField);
  const std::vector<Message> metadata = message.Children(kMetadataField);
  auto schema = std::make_shared<Schema>();
  ARROW_ASSIGN_OR_RAISE(auto roots, Parser(fields, schema->nodes_).ChildrenOf(-1, ""));
  if (schema->nodes_.size() != fields.size()) {
    return Corrupt("a field of its schema has no parent; it is corrupt");
  }
  schema->SetFields(std::move(roots), ParseMetadata(metadata));
  for (const Message& field : fields) AppendChild(schema->message_, kFieldsField, field.bytes());
  for (const Message& entry : metadata)
    AppendChild(schema->message_, kMetadataField, entry.bytes());
  return schema;
}

}  // namespace skipstone::lance
