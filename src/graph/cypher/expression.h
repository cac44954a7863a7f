// A Cypher expression whose names and types are resolved.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "graph/cypher/syntax.h"
#include "graph/run/key_table.h"
#include "graph/run/values.h"

namespace skipstone::graph {

// One bit for each of a query's variables.
using VariableSet = uint64_t;
inline constexpr int kMaxVariables = 64;
constexpr VariableSet Only(int variable) { return VariableSet{1} << variable; }

enum class AggregateKind : uint8_t { kCount, kSum, kAverage, kMinimum, kMaximum };

// The constants in the list of an IN, restated in the type of the value that is looked for.
struct ConstantList {
  KeyTable members;  // Without those that no value of that type can equal.
  bool has_null = false;
  bool is_empty = true;  // As it was written.
};

struct CypherExpression {
  enum class Kind : uint8_t {
    kConstant,
    kElement,   // `variable` itself.
    kProperty,  // `column` of the table of `variable`.
    kInput,     // `column` of the values that an earlier stage computed.
    kOperator,  // Of IN, the later operands are the members that are not in `list`.
    kCoalesce,
    kConvert,
    kAggregate,  // count(*) has no operand.
  };

  bool Is(Operator which) const { return kind == Kind::kOperator && op == which; }
  bool is_constant() const { return kind == Kind::kConstant; }
  bool SameAs(const CypherExpression& other) const;

  // Calls visit(expression) for this one and all below it.
  template <typename Visit>
  void Walk(const Visit& visit) const {
    visit(*this);
    for (const CypherExpression& operand : operands) operand.Walk(visit);
  }
  VariableSet Variables() const;
  bool HasAggregate() const;

  Kind kind = Kind::kConstant;
  CypherType type;
  size_t position = 0;
  Operator op = Operator::kAnd;
  AggregateKind aggregate = AggregateKind::kCount;
  bool distinct = false;
  int variable = -1;
  int column = -1;
  std::vector<CypherExpression> operands;
  std::shared_ptr<const HeldValues> constant;  // One value.
  std::shared_ptr<const ConstantList> list;
};

}  // namespace skipstone::graph
