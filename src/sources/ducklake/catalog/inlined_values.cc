#include "sources/ducklake/catalog/inlined_values.h"

#include <arrow/type.h>

#include <algorithm>

#include "base/error.h"
#include "sources/ducklake/sql/database.h"

namespace skipstone::ducklake {
namespace {

// Whether DuckDB's text for a value would not give it back.
bool LacksText(const table::Column& column) {
  return column.variant != table::Variant::kNo || IsGeometry(column) ||
         std::ranges::any_of(column.children, LacksText);
}

// `depth` tells the parameters of nested lambdas apart.
std::string WithTexts(const table::Column& column, const std::string& value, int depth) {
  if (!LacksText(column)) return value;
  if (column.variant != table::Variant::kNo) return Concat("CAST(", value, " AS JSON)");
  if (IsGeometry(column)) return Concat("ST_AsWKB(", value, ")");
  const auto pack = [&](const std::string& of, bool is_entry) {
    std::string fields;
    for (const table::Column& child : column.children) {
      const char* const part = fields.empty() ? "key" : "value";
      const std::string name = sql::QuoteIdentifier(is_entry ? part : child.field->name());
      fields += Concat(fields.empty() ? "" : ", ", name,
                       " := ", WithTexts(child, Concat("(", of, ").", name), depth + 1));
    }
    return Concat("struct_pack(", fields, ")");
  };
  const arrow::Type::type kind = column.field->type()->id();
  if (kind == arrow::Type::STRUCT) {
    return Concat("CASE WHEN ", value, " IS NOT NULL THEN ", pack(value, false), " END");
  }
  const std::string item = Concat("item", depth);
  if (kind == arrow::Type::MAP) {
    return Concat("map_from_entries(list_transform(map_entries(", value, "), lambda ", item, ": ",
                  pack(item, true), "))");
  }
  return Concat("list_transform(", value, ", lambda ", item, ": ",
                WithTexts(column.children[0], item, depth + 1), ")");
}

}  // namespace

std::string SelectInlined(const table::Column& column) {
  const std::string value = WithTexts(column, sql::QuoteIdentifier(column.field->name()), 0);
  const bool is_binary = column.field->type()->id() == arrow::Type::BINARY;
  return is_binary ? value : Concat("CAST(", value, " AS VARCHAR)");
}

}  // namespace skipstone::ducklake
