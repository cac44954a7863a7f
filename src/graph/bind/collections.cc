#include <arrow/array/array_primitive.h>

#include <map>
#include <memory>
#include <utility>

#include "graph/bind/value_builder.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

Result<Value> ValueBuilder::List(Values items) {
  if (items.empty())
    return Constant(Expr::List(std::make_shared<arrow::NullArray>(0)).value()->data());
  ARROW_ASSIGN_OR_RAISE(const CypherType item, Unify(items, false));
  return Apply("list", MakeLists, CypherType::List(item), items);
}

Result<Value> ValueBuilder::Size(const Value& list) {
  return Apply("size", SizesOfLists, CypherType::Of(arrow::int64()), Values{list});
}

Result<Value> ValueBuilder::Subscript(const Value& owner, const Result<Value>& given) {
  ARROW_ASSIGN_OR_RAISE(const Value index, given);
  if (owner.type.is_null() || index.type.is_null()) return Null();
  if (owner.type.is_list()) {
    return Apply("item", ItemsOfLists, owner.type.item(), Operands{owner, AsInteger(index)});
  }
  if (owner.type.arrow->id() == arrow::Type::MAP) return Call("subscript", Values{owner, index});
  if (!owner.type.is_map() && !owner.type.is_element()) {
    return Refuse("only a list or a map takes [...], and this is ", owner.type.Name());
  }
  ARROW_RETURN_NOT_OK(Expect(index, &CypherType::is_string, "a string as the key"));
  if (index.is_constant()) {
    const arrow::ArrayData& key = *index.expr->value;
    return key.IsNull(0) ? Null() : Property(owner, std::string(FirstText(key)));
  }
  ARROW_ASSIGN_OR_RAISE(Value map, Properties(owner));
  map = Once(map);
  const Value key = Once(index);
  Values choices;
  for (size_t i = 0; i < map.type.children.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(choices.emplace_back(),
                          Compare("ieee_equal", key, Text(map.type.key(i))));
    ARROW_ASSIGN_OR_RAISE(choices.emplace_back(), Field(map, i));
  }
  ARROW_ASSIGN_OR_RAISE(choices.emplace_back(), Null());
  return Case(std::move(choices));
}

Result<Value> ValueBuilder::Slice(const Value& list, const Value& from, const Value& to, int step) {
  ARROW_RETURN_NOT_OK(Expect(list, &CypherType::is_list, "a list"));
  if (list.type.is_null()) return list;
  return Apply("slice", SliceLists, CypherType::List(list.type.item()),
               Operands{list, AsInteger(from), AsInteger(to), Integer(step)});
}

Result<Value> ValueBuilder::Range(Operands bounds) {
  return Apply("range", MakeRanges, CypherType::List(CypherType::Of(arrow::int64())), bounds);
}

Result<Value> ValueBuilder::Concatenate(Values lists) {
  ARROW_ASSIGN_OR_RAISE(const CypherType type, Unify(lists, false));
  return Apply("join", JoinLists, CypherType::List(type.item()), lists);
}

Result<int> ValueBuilder::AddItem(const Value& list) {
  ARROW_RETURN_NOT_OK(Expect(list, &CypherType::is_list, "a list"));
  return AddStored(list.type.is_null() ? list.type : list.type.item());
}

Result<Value> ValueBuilder::Comprehension(const Value& list, int item, const Value& condition,
                                          const Value& value) {
  const CypherType type = CypherType::List(value.type);
  if (list.type.is_null()) return Null(type);
  ARROW_ASSIGN_OR_RAISE(const Value test, AsBoolean(condition));
  return AddDerived({.kind = Variable::Kind::kComprehension,
                     .type = type,
                     .operands = {list, test, value},
                     .item = item,
                     .branch = {.origin = AddStored(CypherType::Element(true, {}))}});
}

Result<Value> ValueBuilder::Each(const Result<Value>& list, const Body& value,
                                 const Body& condition) {
  ARROW_RETURN_NOT_OK(list.status());
  ARROW_ASSIGN_OR_RAISE(const int item, AddItem(*list));
  ARROW_ASSIGN_OR_RAISE(const Value test, condition ? condition(Read(item)) : Boolean(true));
  ARROW_ASSIGN_OR_RAISE(const Value result, value ? value(Read(item)) : Read(item));
  return Comprehension(*list, item, test, result);
}

Result<Value> ValueBuilder::Quantify(std::string_view quantifier, const Result<Value>& truths) {
  ARROW_ASSIGN_OR_RAISE(Value list, truths);
  if (!list.type.item().is_boolean() || quantifier == "all") {
    ARROW_ASSIGN_OR_RAISE(list, Each(list, [&](const Value& truth) {
                            return quantifier == "all" ? Operator("not", {truth})
                                                       : AsBoolean(truth);
                          }));
  }
  const int64_t least = quantifier == "any" || quantifier == "single" ? 1 : 0;
  return Apply("count_truths", CountTruths, CypherType::Of(arrow::boolean()),
               Values{list, Integer(least), Integer(quantifier == "any" ? INT64_MAX : least)});
}

Result<Value> ValueBuilder::Map(const std::vector<std::string>& keys, const Values& values) {
  // A key that is given twice has its last value.
  std::vector<std::string> unique;
  Values kept;
  std::map<std::string_view, size_t> places;
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto [place, is_new] = places.try_emplace(keys[i], kept.size());
    if (is_new) unique.push_back(keys[i]);
    (is_new ? kept.emplace_back() : kept[place->second]) = values[i];
  }
  std::vector<CypherType> types;
  types.reserve(kept.size());
  for (const Value& value : kept) types.push_back(value.type);
  return Apply("map", MakeMaps, CypherType::Map(unique, std::move(types)), kept);
}

Result<Value> ValueBuilder::Field(const Value& map, size_t index) {
  const CypherType& type = map.type.children[index];
  if (map.expr->is_call("map")) return Value{map.expr->args[index], type};
  return Apply("field", FieldsOfMaps, type, Values{map, Integer(static_cast<int64_t>(index))});
}

}  // namespace skipstone::graph
