#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "graph/bind/untyped.h"
#include "graph/bind/value_builder.h"
#include "graph/values/arrays.h"

namespace skipstone::graph {

Result<Value> ValueBuilder::Operator(std::string_view name, Values args) {
  if (name == "ieee_in") return InList(args[0], args[1]);
  if (name.starts_with("ieee_")) return Compare(name, args[0], args[1]);
  if (name.starts_with("cypher_")) return Arithmetic(name, std::move(args));
  if (name == "pow") return Call(name, Operands{AsFloat(args[0]), AsFloat(args[1])});
  if (name == "case") return Case(std::move(args));
  if (name == "list_value") return List(std::move(args));
  if (name == "subscript") return Subscript(args[0], args[1]);
  if (name == "slice") return Slice(args[0], args[1], args[2]);
  if (name == "is_null" || name == "is_not_null") return Call(name, Values{NullsOf(args[0])});
  if (name == "all" || name == "any" || name == "none" || name == "single") {
    return Quantify(name, args[0]);
  }
  if (name == "and" || name == "or" || name == "xor" || name == "not") {
    for (Value& arg : args) {
      ARROW_ASSIGN_OR_RAISE(arg, AsBoolean(arg));
    }
    // XOR takes two. Pairing them keeps the tree low.
    for (size_t next = 0; name == "xor"; next += 2) {
      if (next + 1 == args.size()) return args[next];
      ARROW_ASSIGN_OR_RAISE(Value pair, Call(name, Values{args[next], args[next + 1]}));
      args.push_back(std::move(pair));
    }
    return Call(name, args);
  }
  // What remains are the tests of strings.
  for (const Value& arg : args) {
    if (arg.type.is_string()) continue;
    WarnOfTypes(arg.type, CypherType::Of(arrow::utf8()));
    return Null(CypherType::Of(arrow::boolean()));
  }
  return Call(name, args);
}

Result<Value> ValueBuilder::Arithmetic(std::string_view name, Values args) {
  const auto any = [&](bool (CypherType::*test)() const) {
    return std::ranges::any_of(args, test, &Value::type);
  };
  if (any(&CypherType::is_null)) return Null();
  if (name == "cypher_add" && any(&CypherType::is_list)) {
    for (Value& arg : args) {
      if (arg.type.is_list()) continue;
      ARROW_ASSIGN_OR_RAISE(arg, List({arg}));
    }
    return Concatenate(std::move(args));
  }
  if (any(&CypherType::is_duration)) {
    ARROW_ASSIGN_OR_RAISE(Value moved, Call(name, args));
    moved.type.takes_zone =
        std::ranges::any_of(args, [](const Value& arg) { return arg.type.takes_zone; });
    return moved;
  }
  for (size_t i = 0; args.size() == 2 && i < 2; ++i) {
    if (!args[1 - i].type.is_number()) continue;
    ARROW_ASSIGN_OR_RAISE(args[i], TypedLike(args[i], args[1 - i].type));
  }
  const bool joins = name == "cypher_add" && any(&CypherType::is_string);
  for (Value& arg : args) {
    if (!arg.type.is_number() && !(joins && arg.type.is_string())) {
      return Refuse("arithmetic cannot take ", arg.type.Name(),
                    arg.type.is_temporal() ? " without a duration; see duration.between()" : "");
    }
    if (joins) {
      ARROW_ASSIGN_OR_RAISE(arg, Function("tostring", {arg}));
    }
  }
  return Call(joins ? "concat_op" : name, args);
}

Status ValueBuilder::CheckComparable(const CypherType& type) {
  if (type.Contains([](const CypherType& part) { return part.is_padded; })) {
    return Refuse("comparing maps that may differ in their keys is not supported");
  }
  if (!type.Contains([](const CypherType& part) { return part.is_opaque(); })) return Status::OK();
  return Refuse("comparing a value of type ", PrintableLine(type.arrow->ToString()),
                " is not supported");
}

Result<Value> ValueBuilder::Compare(std::string_view relation, const Result<Value>& left,
                                    const Result<Value>& right) {
  ARROW_RETURN_NOT_OK(left.status() & right.status());
  ARROW_ASSIGN_OR_RAISE(const Value a, TypedLike(*left, right->type));
  ARROW_ASSIGN_OR_RAISE(const Value b, TypedLike(*right, left->type));
  const auto unknown = [] { return Null(CypherType::Of(arrow::boolean())); };
  if (a.type.is_null() || b.type.is_null()) return unknown();
  if (AreOrdered(a.type, b.type)) return Call(relation, Values{a, b});
  ARROW_RETURN_NOT_OK(CheckComparable(a.type));
  ARROW_RETURN_NOT_OK(CheckComparable(b.type));
  const bool is_equality = relation == "ieee_equal" || relation == "ieee_not_equal";
  const bool are_alike =
      a.type.kind == b.type.kind &&
      (a.type.kind != CypherType::Kind::kScalar || (a.type.is_duration() && b.type.is_duration()));
  if (!are_alike) WarnOfTypes(a.type, b.type);
  if (are_alike && a.type.is_list() && !is_equality)
    return CompareLists(relation, Once(a), Once(b));
  if (are_alike && (a.type.is_element() || (a.type.is_duration() && is_equality)))
    return Call(relation, Values{a, b});
  if (are_alike && a.type.is_duration()) {
    operation_.Warn(
        "durations",
        Concat("durations have no order in Cypher, so the comparison near ",
               QuoteExcerpt(place_.substr(0, 30), '"'),
               " is null; compare times instead, as in b.at < a.at + duration('PT1H')"));
  }
  if (!is_equality) return unknown();
  Result<Value> equal = Boolean(false);
  if (!are_alike) {
    equal = UnlessNull(a, UnlessNull(b, equal));
  } else if (a.type.is_map()) {
    equal = CompareMaps(Once(a), Once(b));
  } else {
    const auto as_list = [&](Value value) {
      if (value.type.is_path()) value.type = CypherType::List(value.type.item());
      return Once(value);
    };
    equal = CompareLists("ieee_equal", as_list(a), as_list(b));
  }
  return relation == "ieee_equal" ? equal : Call("not", Operands{equal});
}

// An order is that of the first items that are not equal, or else that of the sizes.
Result<Value> ValueBuilder::CompareLists(std::string_view relation, const Value& a,
                                         const Value& b) {
  const auto items = [&](std::string_view how, const Result<Value>& index) {
    return Compare(how, Subscript(a, index), Subscript(b, index));
  };
  const Result<Value> shared = Call("least", Operands{Size(a), Size(b)});
  const Result<Value> indices =
      Range({Integer(0), Call("cypher_subtract", Operands{shared, Integer(1)}), Integer(1)});
  const Result<Value> by_size = Compare(relation, Size(a), Size(b));
  if (relation == "ieee_equal") {
    const Body same = [&](const Value& index) { return items(relation, index); };
    return If(by_size, Quantify("all", Each(indices, same)), by_size);
  }
  const Body differ = [&](const Value& index) {
    return Call("not", Operands{Call("is_true", Operands{items("ieee_equal", index)})});
  };
  ARROW_ASSIGN_OR_RAISE(const Value differing, Each(indices, {}, differ));
  const Result<Value> first = Subscript(differing, Integer(0));
  return If(Call("is_null", Operands{first}), by_size, items(relation, first));
}

Result<Value> ValueBuilder::CompareMaps(const Value& a, const Value& b) {
  Values tests = {Boolean(a.type.children.size() == b.type.children.size())};
  for (size_t i = 0; i < a.type.children.size(); ++i) {
    const int other = arrow::Schema(b.type.arrow->fields()).GetFieldIndex(a.type.key(i));
    ARROW_ASSIGN_OR_RAISE(
        tests.emplace_back(),
        other < 0 ? Boolean(false) : Compare("ieee_equal", Field(a, i), Field(b, other)));
  }
  return UnlessNull(a, UnlessNull(b, Call("and", tests)));
}

Result<Value> ValueBuilder::InList(const Value& sought, const Value& list) {
  ARROW_RETURN_NOT_OK(Expect(list, &CypherType::is_list, "a list"));
  if (list.type.is_null()) return Null(CypherType::Of(arrow::boolean()));
  const CypherType& item = list.type.item();
  const bool are_ordered = AreOrdered(sought.type, item) && !item.is_null();
  if (are_ordered && list.is_constant() && !list.expr->value->IsNull(0)) {
    return types::ListReader(*list.expr->value)[0].size() == 0
               ? Boolean(false)
               : Call("ieee_in", Values{sought, list});
  }
  const bool is_hashed =
      (are_ordered && !item.is_floating()) || (item.is_element() && item.kind == sought.type.kind);
  if (is_hashed && sought.type.arrow->Equals(*item.arrow)) {
    return Apply("in_list", FindInLists, CypherType::Of(arrow::boolean()), Values{sought, list});
  }
  const Value once = Once(sought);
  return Quantify("any",
                  Each(list, [&](const Value& each) { return Compare("ieee_equal", once, each); }));
}

Result<Value> ValueBuilder::InMembers(const Value& sought, const Values& members) {
  const Value once = Once(sought);
  std::map<arrow::Type::type, Values> constants;
  Values tests;
  for (const Value& member : members) {
    if (member.is_constant() && AreOrdered(sought.type, member.type)) {
      constants[member.type.arrow->id()].push_back(member);
    } else {
      ARROW_ASSIGN_OR_RAISE(tests.emplace_back(), Compare("ieee_equal", once, member));
    }
  }
  for (auto& [type, alike] : constants) {
    ARROW_ASSIGN_OR_RAISE(const Value list, List(std::move(alike)));
    ARROW_ASSIGN_OR_RAISE(tests.emplace_back(), InList(once, list));
  }
  if (tests.size() < 2) return tests.empty() ? Boolean(false) : tests[0];
  return Call("or", tests);
}

void ValueBuilder::WarnOfTypes(const CypherType& a, const CypherType& b) {
  if (a.is_null() || b.is_null()) return;
  operation_.Warn("types", Concat("the query compares ", a.Name(), " with ", b.Name(), " near ",
                                  QuoteExcerpt(place_.substr(0, 30), '"'),
                                  "; in Cypher they are never equal, and have no order"));
}

}  // namespace skipstone::graph
