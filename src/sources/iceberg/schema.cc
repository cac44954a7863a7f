#include "sources/iceberg/schema.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/extension/uuid.h>
#include <arrow/type.h>

#include <map>
#include <string>
#include <utility>

#include "base/hex.h"
#include "base/parse_number.h"
#include "base/text.h"
#include "sources/logged/columns.h"
#include "table/field_match.h"
#include "types/cast_text.h"

namespace skipstone::iceberg {
namespace {

using logged::Json;

// Null for a type that we cannot read.
TypePtr PrimitiveType(const std::string& name) {
  using arrow::TimeUnit;
  static const std::map<std::string_view, TypePtr> kTypes = {
      {"unknown", arrow::null()},
      {"boolean", arrow::boolean()},
      {"int", arrow::int32()},
      {"long", arrow::int64()},
      {"float", arrow::float32()},
      {"double", arrow::float64()},
      {"date", arrow::date32()},
      {"time", arrow::time64(TimeUnit::MICRO)},
      {"timestamp", arrow::timestamp(TimeUnit::MICRO)},
      {"timestamptz", arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"timestamp_ns", arrow::timestamp(TimeUnit::NANO)},
      {"timestamptz_ns", arrow::timestamp(TimeUnit::NANO, "UTC")},
      {"string", arrow::utf8()},
      {"uuid", arrow::extension::uuid()},
      {"binary", arrow::binary()}};
  if (const auto found = kTypes.find(name); found != kTypes.end()) return found->second;
  constexpr std::string_view kFixed = "fixed[";
  if (!name.starts_with(kFixed) || !name.ends_with(']')) return logged::DecimalNamed(name);
  const auto digits =
      TrimSpaces(std::string_view(name).substr(kFixed.size(), name.size() - kFixed.size() - 1));
  const int32_t width = ParseNumber<int32_t>(digits).value_or(0);
  return width > 0 ? arrow::FixedSizeBinaryType::Make(width).ValueOr(nullptr) : nullptr;
}

Result<ArrayPtr> ValueOf(const table::Column& column, const Json& json);

// All of `values` as one array.
Result<ArrayPtr> ValuesOf(const table::Column& column, const Json& values) {
  arrow::ArrayDataVector pieces;
  ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), types::MakeNulls(column.field->type(), 0));
  for (const Json& value : values.elements()) {
    ARROW_ASSIGN_OR_RAISE(pieces.emplace_back(), ValueOf(column, value));
  }
  return types::Concatenate(pieces);
}

Result<ArrayPtr> NestedValueOf(const table::Column& column, const Json& json) {
  const TypePtr& type = column.field->type();
  arrow::ArrayDataVector children;
  if (type->id() == arrow::Type::STRUCT) {
    for (const table::Column& field : column.children) {
      const Json value = json[std::to_string(field.field_id)];
      ARROW_ASSIGN_OR_RAISE(children.emplace_back(), value.raw().empty() ? table::AbsentValue(field)
                                                                         : ValueOf(field, value));
    }
    return arrow::ArrayData::Make(type, 1, {nullptr}, std::move(children), 0);
  }
  ArrayPtr items;
  if (type->id() == arrow::Type::MAP) {
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, ValuesOf(column.children[0], json["keys"]));
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr values, ValuesOf(column.children[1], json["values"]));
    if (keys->length != values->length || keys->GetNullCount() > 0) return Corrupt("a faulty map");
    items =
        arrow::ArrayData::Make(type->field(0)->type(), keys->length, {nullptr}, {keys, values}, 0);
  } else {
    ARROW_ASSIGN_OR_RAISE(items, ValuesOf(column.children[0], json));
  }
  const auto offsets = arrow::Buffer::FromVector<int32_t>({0, static_cast<int32_t>(items->length)});
  return arrow::ArrayData::Make(type, 1, {nullptr, offsets}, {items}, 0);
}

// One value, from the specification's spelling of single values in JSON.
Result<ArrayPtr> ValueOf(const table::Column& column, const Json& json) {
  const TypePtr& type = column.field->type();
  if (json.is_null()) return types::MakeNulls(type, 1);
  if (type->num_fields() > 0) return NestedValueOf(column, json);
  std::string text = json.Text();
  std::string bytes;
  std::optional<types::ValueView> value;
  const types::ValueType traits = types::ValueTypeOf(*type);
  if (traits.kind == types::ValueKind::kString) {
    value = std::string_view(text);
  } else if (traits.domain == types::Domain::kBytes) {
    if (traits.kind == types::ValueKind::kUuid) std::erase(text, '-');
    if (AppendHex(text, bytes)) value = std::string_view(bytes);
  } else if (traits.domain != types::Domain::kNone) {
    // Java puts a plus before a year of more than four digits.
    types::TextCaster caster(*type);
    value = caster.Cast(text.starts_with('+') ? text.substr(1) : text);
  }
  if (!value) return Corrupt("a faulty value");
  ARROW_ASSIGN_OR_RAISE(const auto constant, logged::ConstantOf(type, value));
  return constant->data();
}

Result<table::Column> TypedColumn(const std::string& name, const Json& type);

Result<table::Column> FieldColumn(const std::string& name, const Json& type, const Json& id,
                                  const Json& required) {
  ARROW_ASSIGN_OR_RAISE(table::Column column, TypedColumn(name, type));
  const int64_t number = id.Int().value_or(-1);
  if (number < 0 || number > INT32_MAX) {
    return Corrupt("column ", QuoteExcerpt(name, '"'), " has no field id");
  }
  column.field_id = static_cast<int32_t>(number);
  if (required.raw() == "true" && column.field->type()->id() != arrow::Type::NA) {
    column.field = column.field->WithNullable(false);
  }
  return column;
}

// JSON bounds the depth.
Result<table::Column> TypedColumn(const std::string& name, const Json& type) {
  if (!type.is_object()) {
    const TypePtr primitive = PrimitiveType(type.Text());
    return primitive ? logged::LeafColumn(name, primitive)
                     : logged::ColumnOfOtherType(name, type.Text());
  }
  Json::Object parts = type.members();
  const auto inner = [&](const std::string& part) {
    return FieldColumn(part, parts[part], parts[part + "-id"], parts[part + "-required"]);
  };
  const std::string kind = parts["type"].Text();
  if (kind == "struct") {
    ARROW_ASSIGN_OR_RAISE(auto fields, ColumnsOf(type));
    return logged::StructColumn(name, std::move(fields));
  }
  if (kind == "list") {
    ARROW_ASSIGN_OR_RAISE(auto element, inner("element"));
    return logged::ListColumn(name, std::move(element));
  }
  if (kind != "map") return logged::RefusedColumn(name, kind);
  ARROW_ASSIGN_OR_RAISE(auto key, inner("key"));
  ARROW_ASSIGN_OR_RAISE(auto value, inner("value"));
  return logged::MapColumn(name, std::move(key), std::move(value));
}

using NamesById = std::map<int64_t, std::vector<std::string>>;

void CollectNames(const Json& fields, NamesById& names) {
  for (const Json& field : fields.elements()) {
    Json::Object members = field.members();
    for (const Json& name : members["names"].elements()) {
      names[members["field-id"].Int().value_or(-1)].push_back(name.Text());
    }
    CollectNames(members["fields"], names);
  }
}

void SetStoredNames(NamesById* names, std::vector<table::Column>& columns) {
  for (table::Column& column : columns) {
    column.stored_names = names ? (*names)[column.field_id] : std::vector{column.field->name()};
    SetStoredNames(names, column.children);
  }
}

}  // namespace

Result<std::vector<table::Column>> ColumnsOf(const Json& schema) {
  const Json fields = schema["fields"];
  if (!fields.is_array()) return Corrupt("its schema is missing or malformed");
  std::vector<table::Column> columns;
  for (const Json& field : fields.elements()) {
    Json::Object members = field.members();
    const std::string name = members["name"].Text();
    ARROW_ASSIGN_OR_RAISE(table::Column column,
                          FieldColumn(name, members["type"], members["id"], members["required"]));
    if (const Json given = members["initial-default"]; !given.is_null() && column.refusal.empty()) {
      if (const auto value = ValueOf(column, given); value.ok()) {
        column.initial_default = arrow::MakeArray(*value);
      } else {
        column.refusal = Concat("the initial default of column ", QuoteExcerpt(name, '"'),
                                " is no ", *column.field->type(), "; leave it out of columns");
      }
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

void ApplyNameMapping(const Json& mapping, std::vector<table::Column>& columns) {
  NamesById names;
  CollectNames(mapping, names);
  SetStoredNames(mapping.is_null() ? nullptr : &names, columns);
}

std::optional<table::Column> IsolateField(const std::vector<table::Column>& columns, int32_t id) {
  for (const table::Column& column : columns) {
    if (column.field_id == id)
      return column.children.empty() ? std::optional(column) : std::nullopt;
    if (column.field->type()->id() != arrow::Type::STRUCT) continue;
    if (auto inner = IsolateField(column.children, id)) {
      table::Column outer = logged::StructColumn(column.field->name(), {*inner});
      outer.field_id = column.field_id;
      outer.stored_names = column.stored_names;
      return outer;
    }
  }
  return std::nullopt;
}

const table::Column& InnermostField(const table::Column& isolated) {
  const table::Column* field = &isolated;
  while (!field->children.empty()) field = field->children.data();
  return *field;
}

}  // namespace skipstone::iceberg
