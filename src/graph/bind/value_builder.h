// Cypher's operators and functions, stated as calls of the shared functions and of our kernels.
#pragma once

#include <arrow/type.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/bind/bound_query.h"
#include "graph/store/graph_state.h"
#include "graph/values/kernels.h"

namespace skipstone::graph {

using Values = std::vector<Value>;
// Operands that may have failed, so that calls can be nested.
using Operands = std::initializer_list<Result<Value>>;

// An error that is still to be given its place in the text.
template <typename... Parts>
Status Refuse(const Parts&... parts) {
  return Error(ErrorKind::kFilter, parts...);
}

// Knows types and variables, and nothing of names or scopes. Its errors are those of Refuse().
// REQUIRES: what it is given outlives it, and the operation outlives the values too.
class ValueBuilder {
 public:
  ValueBuilder(const GraphState& graph, BoundQuery& query, Operation& operation)
      : graph_(graph), query_(query), operation_(operation) {}

  // What warnings quote from now on.
  void SetPlace(std::string_view text) { place_ = text; }

  // value_builder.cc
  static Value Constant(ArrayPtr one_value);
  static Value Integer(int64_t number);
  static Value Float(double number);
  static Value Boolean(bool truth);
  static Value Text(std::string_view text);
  static Result<Value> Null(const CypherType& type = CypherType::Of(arrow::null()));
  // An error unless the value is null, or passes the test.
  static Status Expect(const Value& value, bool (CypherType::*test)() const, std::string_view what);

  int AddStored(CypherType type, std::string name = {});
  // Works out what it needs.
  Value AddDerived(Variable variable);
  Value Read(int variable) const;
  // The same value, computed once however often it is used.
  Value Once(const Value& value);

  // Of a shared function. The result has `type`, or without one the type that Arrow's tells.
  static Result<Value> Call(std::string_view function, const Values& args,
                            const CypherType* type = nullptr);
  static Result<Value> Call(std::string_view function, Operands args);
  // REQUIRES: `name` is a literal, and settles the kernel.
  Result<Value> Apply(std::string_view name, ValueKernel kernel, CypherType type, Operands args);
  Result<Value> Apply(std::string_view name, ValueKernel kernel, CypherType type,
                      const Values& args);

  // REQUIRES: `type` is a CommonType() of the value's, or both are scalars.
  Result<Value> Convert(const Value& value, const CypherType& type);
  Result<Value> Convert(const Result<Value>& value, const TypePtr& type);
  Result<Value> AsBoolean(const Value& value);
  Result<Value> AsInteger(const Value& value);
  Result<Value> AsFloat(const Value& value);
  // Converts them all to their common type.
  Result<CypherType> Unify(Values& values, bool round);
  // Of pairs of a condition and a value, and then the value otherwise.
  Result<Value> Case(Values args);
  Result<Value> If(const Result<Value>& condition, const Result<Value>& then,
                   const Result<Value>& otherwise);
  Result<Value> UnlessNull(const Value& guard, const Result<Value>& value);

  // operators.cc
  Result<Value> Operator(std::string_view name, Values args);
  Result<Value> Compare(std::string_view relation, const Result<Value>& a, const Result<Value>& b);
  Result<Value> InList(const Value& sought, const Value& list);
  // `sought IN [members]`, which may be of any types.
  Result<Value> InMembers(const Value& sought, const Values& members);
  static Status CheckComparable(const CypherType& type);

  // collections.cc
  using Body = std::function<Result<Value>(const Value& item)>;
  Result<Value> List(Values items);
  Result<Value> Size(const Value& list);
  Result<Value> Subscript(const Value& owner, const Result<Value>& index);
  Result<Value> Slice(const Value& list, const Value& from, const Value& to, int step = 1);
  Result<Value> Range(Operands bounds);
  Result<Value> Concatenate(Values lists);
  // A variable for the items of a list, or of a null.
  Result<int> AddItem(const Value& list);
  Result<Value> Comprehension(const Value& list, int item, const Value& condition,
                              const Value& value);
  Result<Value> Each(const Result<Value>& list, const Body& value, const Body& condition = {});
  // "all", "any", "none" or "single" of a list of booleans.
  Result<Value> Quantify(std::string_view quantifier, const Result<Value>& truths);
  Result<Value> Map(const std::vector<std::string>& keys, const Values& values);
  Result<Value> Field(const Value& map, size_t index);

  // elements.cc
  Result<Value> Property(const Value& owner, const std::string& name);
  // A map of them all, after a label or type under `label_key` unless that is empty.
  Result<Value> Properties(const Value& owner, const std::string& label_key = {});
  Result<Value> IsOfTables(const Value& element, const std::vector<int>& tables);
  Result<Value> LabelOf(const Value& element);
  Result<Value> EndNode(const Value& relationship, int end);
  // Every second item of a path or a trail, from number `first`.
  Result<Value> Alternate(const Value& path, int first, const CypherType& type);
  // The element itself if the value is a node's key, which tells nodes apart just as well.
  Value AsIdentity(const Value& value) const;
  // A value that is null where `value` is, and that may cost less to get.
  Value NullsOf(const Value& value);
  // With structs in place of its elements and paths, and text in place of times with an offset.
  Result<Value> Returnable(const Value& value);

  // functions.cc. The name is in lower case.
  Result<Value> Function(std::string_view name, Values args);

 private:
  // temporal.cc. Unset if there is no such function of time.
  Result<std::optional<Value>> TemporalFunction(std::string_view name, Values args);
  Value Now();

  Result<Value> Arithmetic(std::string_view name, Values args);
  Result<Value> CompareLists(std::string_view relation, const Value& a, const Value& b);
  Result<Value> CompareMaps(const Value& a, const Value& b);
  void WarnOfTypes(const CypherType& a, const CypherType& b);

  const GraphState& graph_;
  BoundQuery& query_;
  Operation& operation_;
  std::string_view place_;
  std::map<std::pair<int, std::string>, Value> properties_;  // By owner and name.
  ArrayPtr now_;                                             // Once it has been asked for.
};

}  // namespace skipstone::graph
