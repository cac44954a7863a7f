#include "graph/values/cypher_type.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"

namespace skipstone::graph {
namespace {

std::vector<int> UnionOf(const std::vector<int>& a, const std::vector<int>& b) {
  std::vector<int> both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

Result<CypherType> CommonMap(const CypherType& a, const CypherType& b) {
  std::vector<std::string> keys = arrow::Schema(a.arrow->fields()).field_names();
  std::vector<CypherType> values = a.children;
  for (size_t i = 0; i < b.children.size(); ++i) {
    const auto found = std::ranges::find(keys, b.key(i));
    if (found == keys.end()) {
      keys.push_back(b.key(i));
      values.push_back(b.children[i]);
    } else {
      CypherType& value = values[found - keys.begin()];
      ARROW_ASSIGN_OR_RAISE(value, CommonType(value, b.children[i], false));
    }
  }
  CypherType common = CypherType::Map(keys, std::move(values));
  common.is_padded =
      a.is_padded || b.is_padded || keys.size() > std::min(a.children.size(), b.children.size());
  return common;
}

const std::string& ZoneOf(const CypherType& timestamp) {
  return static_cast<const arrow::TimestampType&>(*types::WithoutExtension(timestamp.arrow))
      .timezone();
}

// REQUIRES: AreOrdered(a, b)
TypePtr CommonScalar(const CypherType& a, const CypherType& b) {
  if (a.is_floating() || b.is_floating()) return arrow::float64();
  const types::ValueType x = types::ValueTypeOf(*a.arrow);
  const types::ValueType y = types::ValueTypeOf(*b.arrow);
  if (a.is_number()) {
    const bool fits =
        a.is_integer() && b.is_integer() && std::max(x.highest, y.highest) <= INT64_MAX;
    return fits ? arrow::int64() : arrow::decimal128(38, std::max(x.scale, y.scale));
  }
  if (x.domain == types::Domain::kBytes) {
    return a.is_string() && b.is_string() ? arrow::utf8() : arrow::binary();
  }
  if (a.scalar != b.scalar) return a.takes_zone ? b.arrow : a.arrow;
  return x.tick_nanos <= y.tick_nanos ? a.arrow : b.arrow;
}

}  // namespace

CypherType CypherType::Of(const TypePtr& type) {
  const arrow::Type::type id = type->id();
  if (id == arrow::Type::DICTIONARY) {
    return Of(static_cast<const arrow::DictionaryType&>(*type).value_type());
  }
  const bool is_list = id == arrow::Type::LIST || id == arrow::Type::LARGE_LIST ||
                       id == arrow::Type::FIXED_SIZE_LIST;
  if (!is_list && id != arrow::Type::STRUCT) {
    return {.scalar = types::ValueTypeOf(*type).kind, .arrow = type};
  }
  CypherType nested{.kind = is_list ? Kind::kList : Kind::kMap, .arrow = type};
  for (const auto& field : type->fields()) nested.children.push_back(Of(field->type()));
  return nested;
}

CypherType CypherType::Element(bool is_node, const std::vector<int>& tables) {
  return {.kind = is_node ? Kind::kNode : Kind::kRelationship,
          .arrow = arrow::uint64(),
          .tables = tables,
          .named = tables};
}

CypherType CypherType::Path(CypherType nodes, CypherType relationships) {
  return {.kind = Kind::kPath,
          .arrow = arrow::list(arrow::uint64()),
          .children = {std::move(nodes), std::move(relationships)}};
}

CypherType CypherType::List(CypherType item) {
  return {.kind = Kind::kList, .arrow = arrow::list(item.arrow), .children = {std::move(item)}};
}

CypherType CypherType::Map(const std::vector<std::string>& keys, std::vector<CypherType> values) {
  arrow::FieldVector fields;
  fields.reserve(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) fields.push_back(arrow::field(keys[i], values[i].arrow));
  return {.kind = Kind::kMap, .arrow = arrow::struct_(fields), .children = std::move(values)};
}

bool CypherType::operator==(const CypherType& other) const {
  return kind == other.kind && arrow->Equals(*other.arrow) && children == other.children &&
         tables == other.tables && is_padded == other.is_padded;
}

bool CypherType::is_integer() const {
  return kind == Kind::kScalar && arrow::is_integer(arrow->id());
}

bool CypherType::is_time_with_offset() const { return expr::IsTimeWithOffset(*arrow); }

bool CypherType::is_duration() const {
  return scalar == types::ValueKind::kDuration ||
         arrow->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO;
}

bool CypherType::is_opaque() const {
  return kind == Kind::kScalar && scalar == types::ValueKind::kOther && !is_duration();
}

bool CypherType::Contains(bool (*test)(const CypherType&)) const {
  return test(*this) ||
         std::ranges::any_of(children, [&](const CypherType& part) { return part.Contains(test); });
}

const std::string& CypherType::key(size_t index) const {
  return arrow->field(static_cast<int>(index))->name();
}

std::string CypherType::Name() const {
  if (is_element()) return is_node() ? "a node" : "a relationship";
  if (kind != Kind::kScalar) return is_path() ? "a path" : is_list() ? "a list" : "a map";
  if (is_opaque()) return "a value of type " + PrintableLine(arrow->ToString());
  if (is_number()) return is_integer() ? "an integer" : is_floating() ? "a float" : "a decimal";
  if (is_time_with_offset()) return "a time with an offset";
  if (scalar == types::ValueKind::kTimestampTz) return "a timestamp with a zone";
  return is_duration() ? "a duration" : std::string(types::NameOf(scalar));
}

bool AreOrdered(const CypherType& a, const CypherType& b) {
  using enum types::ValueKind;
  if (a.scalar == kOther || b.scalar == kOther) return false;
  if (a.is_time_with_offset() != b.is_time_with_offset()) return false;
  const auto is_bytes = [](const CypherType& type) {
    return type.scalar == kString || type.scalar == kBlob || type.scalar == kUuid;
  };
  return a.scalar == b.scalar || (a.is_number() && b.is_number()) ||
         (a.takes_zone && b.scalar == kTimestampTz) || (b.takes_zone && a.scalar == kTimestampTz) ||
         (is_bytes(a) && is_bytes(b) && types::AreComparable(a.scalar, b.scalar));
}

Result<CypherType> CommonType(const CypherType& a, const CypherType& b, bool round) {
  if (a.is_null() || b.is_null()) return a.is_null() ? b : a;
  if (a.kind == b.kind && a.is_map()) return CommonMap(a, b);
  if (a.kind == b.kind && a.kind != CypherType::Kind::kScalar) {
    CypherType common = a;
    common.tables = UnionOf(a.tables, b.tables);
    common.named = UnionOf(a.named, b.named);
    for (size_t i = 0; i < a.children.size(); ++i) {
      ARROW_ASSIGN_OR_RAISE(common.children[i], CommonType(a.children[i], b.children[i], false));
    }
    if (a.is_list()) return CypherType::List(common.item());
    return common;
  }
  if (a.kind == b.kind && a.arrow->Equals(*b.arrow)) return a.takes_zone ? b : a;
  if (a.scalar == types::ValueKind::kTimestampTz && a.scalar == b.scalar &&
      (a.is_time_with_offset() || (!round && ZoneOf(a) != ZoneOf(b)))) {
    return Error(ErrorKind::kFilter, "mixing time zones in one column or list is not supported");
  }
  if (AreOrdered(a, b) && (round || a.is_floating() == b.is_floating())) {
    return CypherType::Of(CommonScalar(a, b));
  }
  return Error(ErrorKind::kFilter, "mixing ", a.Name(), " with ", b.Name(),
               " in one column or list is not supported");
}

}  // namespace skipstone::graph
