// Resolves the names and types in a Cypher expression, and computes its constant parts.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "graph/cypher/bound_query.h"
#include "graph/store/graph_state.h"

namespace skipstone::graph {

// REQUIRES: whatever it is given outlives it.
class TermBinder {
 public:
  using Expression = CypherExpression;

  TermBinder(const GraphState& graph, std::string_view text, const CypherOptions& options,
             std::span<const PatternVariable> variables, Operation& operation)
      : graph_(graph),
        text_(text),
        options_(options),
        variables_(variables),
        operation_(operation) {}

  // From now on only the first `count` variables may be named.
  void SetScope(size_t count) { scope_ = count; }
  // From now on `name` means `expression`, whatever it meant before.
  void AddAlias(const std::string& name, const Expression& expression) {
    aliases_[name] = expression;
  }

  Result<Expression> Bind(const Term& term);
  // The same for a boolean without aggregates.
  Result<Expression> BindCondition(const Term& term);
  // For an entry of ElementPattern::properties.
  Result<Expression> BindInline(int variable, const Term& property);

  Expression Element(int variable, size_t position) const;
  Status Fail(size_t position, std::string_view message) const;
  // An error unless values of the expression can be grouped and sorted.
  Status CheckComparable(const Expression& expression) const;

 private:
  Result<Expression> Number(const Term& term) const;
  Result<const Param*> FindParameter(const Term& term) const;
  Result<Expression> Parameter(const Term& term) const;
  Result<Expression> Variable(const Term& term) const;
  Result<Expression> Property(const Expression& owner, const Term& term) const;
  Result<Expression> Call(const Term& term, Expression call) const;
  Result<Expression> Instant(const Term& term, Expression argument) const;
  Result<Expression> Aggregate(const Term& term, Expression call) const;
  Result<Expression> Apply(Expression expression) const;
  Result<Expression> Arithmetic(Expression expression) const;
  Result<Expression> Membership(const Term& term);
  void AddMembers(const Values& members, const CypherType& type, const Expression& sought,
                  ConstantList& list) const;

  Status CheckBoolean(const Expression& expression) const;
  Status CheckNoAggregate(const Expression& expression) const;
  // Gives all the operands one type, which becomes the expression's.
  Status Unify(Expression& expression, bool as_floats) const;
  Result<Expression> Fold(Expression expression) const;
  void WarnOfTypes(const CypherType& a, const CypherType& b, size_t position) const;

  const GraphState& graph_;
  std::string_view text_;
  const CypherOptions& options_;
  std::span<const PatternVariable> variables_;
  Operation& operation_;
  size_t scope_ = 0;
  std::map<std::string, Expression> aliases_;
};

}  // namespace skipstone::graph
