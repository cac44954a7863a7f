// Cypher's functions, other than the aggregates and those of time.
#include <algorithm>
#include <array>
#include <numbers>
#include <optional>
#include <utility>

#include "base/nearest_name.h"
#include "base/text.h"
#include "graph/bind/value_builder.h"

namespace skipstone::graph {
namespace {

using Builder = ValueBuilder;

struct CypherFunction {
  std::string_view name;
  // A letter for each argument, in upper case if it is optional. Null in any gives null.
  //   s  a string    i  an integer, as int64    f  a number, as a float    l  a list
  //   n  a node      r  a relationship          p  a path                  a  anything
  std::string_view takes;
  std::string_view shared;  // The function that it is, unless it has to be built.
  Result<Value> (*build)(Builder& builder, const Values& args) = nullptr;
};

Result<Value> CheckedArgument(Builder& builder, char letter, const Value& value) {
  const auto expect = [&](bool (CypherType::*test)() const,
                          std::string_view what) -> Result<Value> {
    ARROW_RETURN_NOT_OK(Builder::Expect(value, test, what));
    return value;
  };
  switch (AsciiLower(letter)) {
    case 'i':
      return builder.AsInteger(value);
    case 'f':
      return builder.AsFloat(value);
    case 's':
      return expect(&CypherType::is_string, "a string");
    case 'l':
      return expect(&CypherType::is_list, "a list");
    case 'n':
      return expect(&CypherType::is_node, "a node");
    case 'r':
      return expect(&CypherType::is_relationship, "a relationship");
    case 'p':
      return expect(&CypherType::is_path, "a path");
    default:
      return value;
  }
}

Result<Value> Converted(std::string_view function, const Value& value, bool is_allowed) {
  if (value.type.is_string() || is_allowed) return Builder::Call(function, Values{value});
  return Refuse("this conversion cannot take ", value.type.Name());
}

Result<Value> SizeOf(Builder& b, const Values& args) {
  if (args[0].type.is_string()) return b.Convert(Builder::Call("length", args), arrow::int64());
  ARROW_RETURN_NOT_OK(Builder::Expect(args[0], &CypherType::is_list, "a list or a string"));
  return b.Size(args[0]);
}

Result<Value> KeysOf(Builder& b, const Values& args) {
  const CypherType& type = args[0].type;
  if (type.is_element() || type.is_padded || type.arrow->id() == arrow::Type::MAP) {
    return Refuse("keys() of ", type.Name(), " whose keys can vary is not supported");
  }
  ARROW_RETURN_NOT_OK(Builder::Expect(args[0], &CypherType::is_map, "a map"));
  Values keys;
  keys.reserve(type.children.size());
  for (size_t i = 0; i < type.children.size(); ++i) keys.push_back(Builder::Text(type.key(i)));
  return b.UnlessNull(args[0], b.List(std::move(keys)));
}

Result<Value> ToInteger(Builder&, const Values& args) {
  const CypherType& type = args[0].type;
  return Converted("cypher_to_integer", args[0], type.is_number() || type.is_boolean());
}

Result<Value> ToText(Builder&, const Values& args) {
  const CypherType& type = args[0].type;
  if (type.is_string()) return args[0];
  return Converted(
      "cypher_to_string", args[0],
      type.is_number() || type.is_boolean() || type.is_temporal() || type.is_duration());
}

Result<Value> IdOf(Builder& b, const Values& args) {
  ARROW_RETURN_NOT_OK(Builder::Expect(args[0], &CypherType::is_element, "a node or relationship"));
  return b.Convert(Value{args[0].expr, CypherType::Of(arrow::uint64())}, arrow::int64());
}

using Args = const Values&;

constexpr auto kCypherFunctions = std::to_array<CypherFunction>({
    {"abs", "a", {},
     [](Builder& b, Args x) -> Result<Value> {
       ARROW_RETURN_NOT_OK(Builder::Expect(x[0], &CypherType::is_number, "a number"));
       return Builder::Call("abs", Operands{b.Operator("cypher_add", {x[0], Builder::Integer(0)})});
     }},
    {"acos", "f", "ieee_acos"},
    {"asin", "f", "ieee_asin"},
    {"atan", "f", "atan"},
    {"atan2", "ff", "atan2"},
    {"ceil", "f", "ceil"},
    {"cos", "f", "cos"},
    {"degrees", "f", "degrees"},
    {"e", "", {}, [](Builder&, Args) -> Result<Value> { return Builder::Float(std::numbers::e); }},
    {"endnode", "r", {}, [](Builder& b, Args x) { return b.EndNode(x[0], 1); }},
    {"exists", "a", {},
     [](Builder&, Args x) -> Result<Value> {
       return Refuse("exists() of ", x[0].type.Name(), " is not supported; write IS NOT NULL");
     }},
    {"exp", "f", "exp"},
    {"floor", "f", "floor"},
    {"head", "l", {}, [](Builder& b, Args x) { return b.Subscript(x[0], Builder::Integer(0)); }},
    {"id", "a", {}, IdOf},
    {"isempty", "a", {},
     [](Builder& b, Args x) { return b.Compare("ieee_equal", SizeOf(b, x), Builder::Integer(0)); }},
    {"isnan", "f", "isnan"},
    {"keys", "a", {}, KeysOf},
    {"labels", "n", {},
     [](Builder& b, Args x) -> Result<Value> {
       ARROW_ASSIGN_OR_RAISE(const Value label, b.LabelOf(x[0]));
       return b.UnlessNull(x[0], b.List({label}));
     }},
    {"last", "l", {}, [](Builder& b, Args x) { return b.Subscript(x[0], Builder::Integer(-1)); }},
    {"left", "si", "cypher_left"},
    {"length", "p", {},
     [](Builder& b, Args x) {
       return Builder::Call("cypher_divide", Operands{b.Size(x[0]), Builder::Integer(2)});
     }},
    {"log", "f", "ieee_ln"},
    {"log10", "f", "ieee_log10"},
    {"lower", "s", "lower"},
    {"ltrim", "s", "cypher_ltrim"},
    {"nodes", "p", {}, [](Builder& b, Args x) { return b.Alternate(x[0], 0, x[0].type.children[0]); }},
    {"pi", "", {}, [](Builder&, Args) -> Result<Value> { return Builder::Float(std::numbers::pi); }},
    {"properties", "a", {}, [](Builder& b, Args x) { return b.Properties(x[0]); }},
    {"radians", "f", "radians"},
    {"rand", "", {},
     [](Builder& b, Args) -> Result<Value> {
       return b.AddDerived({.kind = Variable::Kind::kRandom,
                            .type = CypherType::Of(arrow::float64()),
                            .is_random = true});
     }},
    {"range", "iiI", {},
     [](Builder& b, Args x) {
       return b.Range({x[0], x[1], x.size() > 2 ? x[2] : Builder::Integer(1)});
     }},
    {"relationships", "p", {},
     [](Builder& b, Args x) { return b.Alternate(x[0], 1, x[0].type.children[1]); }},
    {"replace", "sss", "cypher_replace"},
    {"reverse", "a", {},
     [](Builder& b, Args x) {
       if (x[0].type.is_string()) return Builder::Call("reverse", x);
       return b.Slice(x[0], Builder::Integer(0), Builder::Integer(INT64_MAX), -1);
     }},
    {"right", "si", "cypher_right"},
    {"round", "fI", "cypher_round"},
    {"rtrim", "s", "cypher_rtrim"},
    {"sign", "f", {},
     [](Builder& b, Args x) { return b.Convert(Builder::Call("sign", x), arrow::int64()); }},
    {"sin", "f", "sin"},
    {"size", "a", {}, SizeOf},
    {"split", "ss", "cypher_split"},
    {"sqrt", "f", "ieee_sqrt"},
    {"startnode", "r", {}, [](Builder& b, Args x) { return b.EndNode(x[0], 0); }},
    {"substring", "siI", "cypher_substring"},
    {"tail", "l", {},
     [](Builder& b, Args x) {
       return b.Slice(x[0], Builder::Integer(1), Builder::Integer(INT64_MAX));
     }},
    {"tan", "f", "tan"},
    {"toboolean", "a", {},
     [](Builder&, Args x) {
       return Converted("cypher_to_boolean", x[0], x[0].type.is_boolean() || x[0].type.is_integer());
     }},
    {"tofloat", "a", {},
     [](Builder&, Args x) { return Converted("cypher_to_float", x[0], x[0].type.is_number()); }},
    {"tointeger", "a", {}, ToInteger},
    {"tolower", "s", "lower"},
    {"tostring", "a", {}, ToText},
    {"toupper", "s", "upper"},
    {"trim", "s", "cypher_trim"},
    {"type", "r", {}, [](Builder& b, Args x) { return b.LabelOf(x[0]); }},
    {"upper", "s", "upper"},
});

}  // namespace

Result<Value> ValueBuilder::Function(std::string_view name, Values args) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Value> temporal, TemporalFunction(name, args));
  if (temporal) return *std::move(temporal);
  if (name == "coalesce") {
    if (args.empty()) return Refuse("coalesce() takes at least one argument");
    ARROW_ASSIGN_OR_RAISE(const CypherType type, Unify(args, true));
    return type.is_null() ? Null() : Call(name, args, &type);
  }
  const auto* const function = std::ranges::find(kCypherFunctions, name, &CypherFunction::name);
  if (function == kCypherFunctions.end()) {
    std::vector<std::string_view> names = {"avg",  "coalesce", "collect",  "count",
                                           "date", "datetime", "duration", "localdatetime",
                                           "max",  "min",      "sum"};
    for (const CypherFunction& each : kCypherFunctions) names.push_back(each.name);
    const auto nearest = NearestName(name, names);
    return Refuse("there is no function ", QuoteExcerpt(name, '"'),
                  nearest ? Concat("; did you mean \"", *nearest, "\"?") : "");
  }
  const std::string_view takes = function->takes;
  const auto least = std::ranges::count_if(takes, [](char c) { return c == AsciiLower(c); });
  if (std::ssize(args) < least || args.size() > takes.size()) {
    return Refuse(name, "() takes ", least, least < std::ssize(takes) ? " or " : "",
                  least < std::ssize(takes) ? Concat(takes.size()) : "", " argument",
                  takes.size() == 1 ? "" : "s");
  }
  for (size_t i = 0; i < args.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(args[i], CheckedArgument(*this, takes[i], args[i]));
  }
  if (name != "exists" && std::ranges::any_of(args, &CypherType::is_null, &Value::type))
    return Null();
  return function->build != nullptr ? function->build(*this, args) : Call(function->shared, args);
}

}  // namespace skipstone::graph
