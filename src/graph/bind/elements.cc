#include <arrow/type_traits.h>

#include <algorithm>
#include <utility>

#include "graph/bind/value_builder.h"

namespace skipstone::graph {

Result<Value> ValueBuilder::Property(const Value& given, const std::string& name) {
  const CypherType& owners = given.type;
  if (owners.is_null()) return given;
  if (owners.is_temporal() || owners.is_duration()) {
    return Call("cypher_temporal_field", Values{given, Text(name)});
  }
  if (owners.arrow->id() == arrow::Type::MAP) return Subscript(given, Text(name));
  if (owners.is_map()) {
    for (size_t i = 0; i < owners.children.size(); ++i) {
      if (owners.key(i) == name) return Field(given, i);
    }
    return Null();
  }
  if (!owners.is_element()) return Refuse(owners.Name(), " has no properties");

  const Value owner = Once(given);
  const auto known = properties_.find({owner.variable(), name});
  if (known != properties_.end()) return known->second;
  const auto column_in = [&](int table) {
    return graph_.tables()[table].source.schema()->GetFieldIndex(name);
  };
  if (!owners.named.empty() &&
      std::ranges::none_of(owners.named, [&](int table) { return column_in(table) >= 0; })) {
    const GraphTable& table =
        graph_.tables()[(owners.tables.empty() ? owners.named : owners.tables)[0]];
    return Refuse(table.Describe(), ": ",
                  FindProperty(*table.source.schema(), name).status().message());
  }
  Variable property{.kind = Variable::Kind::kProperty,
                    .type = CypherType::Of(arrow::null()),
                    .operands = {owner}};
  bool scans_have_it = true;
  for (const int number : owners.tables) {
    const GraphTable& table = graph_.tables()[number];
    int& column = property.columns.emplace_back(column_in(number));
    if (column >= 0 && table.TypeOf(column).is_null()) column = -1;
    scans_have_it = scans_have_it && column >= 0 && table.source.IsPlainColumn(column);
    if (column < 0) continue;
    ARROW_ASSIGN_OR_RAISE(property.type, CommonType(property.type, table.TypeOf(column), false));
  }
  if (property.type.is_null() || owner.is_constant()) return Null(property.type);
  Value value = AddDerived(std::move(property));
  if (scans_have_it) value.filter = Expr::Column({name});
  return properties_[{owner.variable(), name}] = value;
}

Result<Value> ValueBuilder::Properties(const Value& given, const std::string& label_key) {
  if (given.type.is_null() || given.type.is_map()) return given;
  ARROW_RETURN_NOT_OK(Expect(given, &CypherType::is_element, "a node, a relationship or a map"));
  const Value owner = Once(given);
  std::vector<std::string> keys;
  Values values;
  if (!label_key.empty()) {
    keys.push_back(label_key);
    ARROW_ASSIGN_OR_RAISE(values.emplace_back(), LabelOf(owner));
  }
  for (const int table : owner.type.tables) {
    for (const auto& field : graph_.tables()[table].source.schema()->fields()) {
      keys.push_back(field->name());
      ARROW_ASSIGN_OR_RAISE(values.emplace_back(), Property(owner, field->name()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(Value map, Map(keys, values));
  map.type.is_padded = true;
  return UnlessNull(owner, map);
}

Result<Value> ValueBuilder::IsOfTables(const Value& element, const std::vector<int>& tables) {
  if (std::ranges::includes(tables, element.type.tables)) return UnlessNull(element, Boolean(true));
  Values numbers = {Integer(-1)};
  for (const int table : tables) numbers.push_back(Integer(table));
  ARROW_ASSIGN_OR_RAISE(const Value table, Apply("table_of", TablesOfElements,
                                                 CypherType::Of(arrow::int64()), Values{element}));
  return InMembers(table, numbers);
}

Result<Value> ValueBuilder::LabelOf(const Value& element) {
  const std::vector<int>& tables = element.type.tables;
  if (tables.size() < 2) {
    return UnlessNull(element, Text(tables.empty() ? "" : graph_.tables()[tables[0]].name));
  }
  Values names;
  names.reserve(graph_.tables().size());
  for (const GraphTable& table : graph_.tables()) names.push_back(Text(table.name));
  ARROW_ASSIGN_OR_RAISE(const Value list, List(std::move(names)));
  return Subscript(
      list, Apply("table_of", TablesOfElements, CypherType::Of(arrow::int64()), Values{element}));
}

Result<Value> ValueBuilder::EndNode(const Value& relationship, int end) {
  Variable node{.kind = Variable::Kind::kEndNode, .operands = {Once(relationship)}, .end = end};
  std::vector<int> tables;
  for (const int table : relationship.type.tables) {
    node.columns.push_back(graph_.tables()[table].keys[end]);
    AddAll({graph_.tables()[table].ends[end]}, tables);
  }
  node.type = CypherType::Element(true, tables);
  node.type.named = graph_.Named("", true);
  return relationship.is_constant() ? Null(node.type) : AddDerived(std::move(node));
}

Result<Value> ValueBuilder::Alternate(const Value& path, int first, const CypherType& type) {
  return Slice({path.expr, CypherType::List(type)}, Integer(first), Integer(INT64_MAX), 2);
}

Value ValueBuilder::AsIdentity(const Value& value) const {
  if (value.variable() < 0) return value;
  const Variable& property = query_.variables[value.variable()];
  if (property.kind != Variable::Kind::kProperty || property.columns.size() != 1) return value;
  const Value& owner = property.operands[0];
  return graph_.tables()[owner.type.tables[0]].IsNodeKey(property.columns[0]) ? owner : value;
}

Value ValueBuilder::NullsOf(const Value& value) {
  if (value.variable() < 0 || !arrow::is_binary_like(value.type.arrow->id())) return value;
  Variable property = query_.variables[value.variable()];
  if (property.kind != Variable::Kind::kProperty || property.columns.size() != 1 ||
      graph_.tables()[property.operands[0].type.tables[0]].IsNodeKey(property.columns[0])) {
    return value;
  }
  // A property owns no properties, so its variable serves as the key.
  const auto [entry, is_new] = properties_.try_emplace({value.variable(), ""});
  if (!is_new) return entry->second;
  property.type = CypherType::Of(arrow::boolean());
  property.only_nulls = true;
  entry->second = AddDerived(std::move(property));
  entry->second.filter = value.filter;
  return entry->second;
}

Result<Value> ValueBuilder::Returnable(const Value& given) {
  const CypherType& type = given.type;
  const auto is_ours = [](const CypherType& part) {
    return part.is_element() || part.is_time_with_offset();
  };
  if (!type.Contains(is_ours)) return given;
  if (type.is_time_with_offset()) return Function("tostring", {given});
  if (type.is_element()) return Properties(given, type.is_node() ? "_label" : "_type");
  if (type.is_list()) return Each(given, [&](const Value& item) { return Returnable(item); });
  const Value value = Once(given);
  std::vector<std::string> keys;
  Values parts;
  for (int i = 0; i < std::ssize(type.children); ++i) {
    keys.push_back(type.is_map() ? type.key(i) : i == 0 ? "_nodes" : "_relationships");
    ARROW_ASSIGN_OR_RAISE(const Value part,
                          type.is_map() ? Field(value, i) : Alternate(value, i, type.children[i]));
    ARROW_ASSIGN_OR_RAISE(parts.emplace_back(), Returnable(part));
  }
  return UnlessNull(value, Map(keys, parts));
}

}  // namespace skipstone::graph
