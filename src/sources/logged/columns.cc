#include "sources/logged/columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/extension/json.h>
#include <arrow/type.h>
#include <arrow/util/string.h>

#include <utility>

#include "base/parse_number.h"
#include "base/text.h"
#include "types/array_writer.h"
#include "types/keys.h"
#include "types/value_type.h"

namespace skipstone::logged {
namespace {

Result<ArrayPtr> OneValue(const TypePtr& type, const types::ValueView& value) {
  const types::ValueType traits = types::ValueTypeOf(*type);
  const auto misfit = [&] { return Corrupt("a value does not fit its type, ", *type); };
  if (value.index() != static_cast<size_t>(traits.domain)) return misfit();
  if (const auto* const bytes = std::get_if<std::string_view>(&value)) {
    if (type->byte_width() >= 0 && type->byte_width() != std::ssize(*bytes)) return misfit();
    ARROW_ASSIGN_OR_RAISE(ArrayPtr array, types::ArrayOfBytes(type, *bytes));
    if (!arrow::MakeArray(array)->ValidateFull().ok()) return misfit();
    return array;
  }
  const auto* const integer = std::get_if<types::Int128>(&value);
  if (integer != nullptr && (*integer < traits.lowest || *integer > traits.highest)) {
    return misfit();
  }
  const types::Int128 key = integer ? *integer : types::FloatKey(std::get<double>(value));
  if (integer != nullptr || key != 0) return types::ArrayOfKeys(type, {&key, 1});
  return types::MakeValue(type, value);  // Keys do not tell the two zeros apart.
}

}  // namespace

table::Column LeafColumn(std::string name, TypePtr type) {
  return {.field = arrow::field(std::move(name), std::move(type))};
}

table::Column StructColumn(std::string name, std::vector<table::Column> fields) {
  arrow::FieldVector members;
  for (const table::Column& field : fields) members.push_back(field.field);
  return {.field = arrow::field(std::move(name), arrow::struct_(members)),
          .children = std::move(fields)};
}

table::Column ListColumn(std::string name, table::Column element) {
  table::Column list = LeafColumn(std::move(name), arrow::list(element.field));
  list.children.push_back(std::move(element));
  return list;
}

table::Column MapColumn(std::string name, table::Column key, table::Column value) {
  key.field = key.field->WithNullable(false);
  table::Column map =
      LeafColumn(std::move(name), std::make_shared<arrow::MapType>(key.field, value.field));
  map.children.push_back(std::move(key));
  map.children.push_back(std::move(value));
  return map;
}

table::Column ColumnOfOtherType(std::string name, std::string_view type) {
  if (type == "variant") {
    return {.field = arrow::field(std::move(name), arrow::extension::json()),
            .variant = table::Variant::kKeepsNull};
  }
  // Such as geometry, geometry(CRS) or geography(CRS, EDGES).
  const std::string_view kind = type.substr(0, type.find('('));
  const bool is_curved = kind == "geography";
  if ((!is_curved && kind != "geometry") || (kind != type && !type.ends_with(')'))) {
    return RefusedColumn(std::move(name), type);
  }
  std::string_view crs =
      kind == type ? "" : type.substr(kind.size() + 1, type.size() - kind.size() - 2);
  std::string edges = is_curved ? "spherical" : "";
  if (const size_t comma = crs.rfind(','); is_curved && comma != crs.npos) {
    edges = arrow::internal::AsciiToLower(TrimSpaces(crs.substr(comma + 1)));
    crs = crs.substr(0, comma);
  }
  crs = TrimSpaces(crs);
  return {.field = table::GeometryField(std::move(name), crs.empty() ? "OGC:CRS84" : crs, edges)};
}

table::Column RefusedColumn(std::string name, std::string_view type) {
  std::string refusal =
      Concat("column ", QuoteExcerpt(name, '"'), " has the type ", QuoteExcerpt(type, '"'),
             ", which Skipstone cannot read; leave it out of columns");
  return {.field = arrow::field(std::move(name), arrow::binary()), .refusal = std::move(refusal)};
}

TypePtr DecimalNamed(std::string_view name) {
  constexpr std::string_view kPrefix = "decimal(";
  const size_t comma = name.find(',');
  if (!name.starts_with(kPrefix) || !name.ends_with(')') || comma == name.npos) return nullptr;
  const auto number = [&](size_t begin, size_t end) {
    return ParseNumber<int32_t>(TrimSpaces(name.substr(begin, end - begin))).value_or(-1);
  };
  const int32_t scale = number(comma + 1, name.size() - 1);
  if (scale < 0 || scale > arrow::Decimal128Type::kMaxPrecision) return nullptr;
  return arrow::Decimal128Type::Make(number(kPrefix.size(), comma), scale).ValueOr(nullptr);
}

Result<std::shared_ptr<arrow::Array>> ConstantOf(const TypePtr& type,
                                                 const std::optional<types::ValueView>& value) {
  if (!value) return types::MakeNulls(type, 1).Map(arrow::MakeArray);
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr stored, OneValue(types::WithoutExtension(type), *value));
  return arrow::MakeArray(types::WithType(stored, type));
}

}  // namespace skipstone::logged
