#include "graph/cypher/bind_query.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "graph/cypher/bind_pattern.h"
#include "graph/cypher/cypher_parser.h"
#include "graph/cypher/term_binder.h"

namespace skipstone::graph {
namespace {

using Expression = CypherExpression;
using Kind = Expression::Kind;

void AddConjuncts(Expression condition, std::vector<Expression>& out) {
  if (!condition.Is(Operator::kAnd)) {
    out.push_back(std::move(condition));
    return;
  }
  for (Expression& operand : condition.operands) AddConjuncts(std::move(operand), out);
}

int IndexOf(std::span<const Expression> list, const Expression& expression) {
  const auto found = std::ranges::find_if(list, [&](auto& e) { return e.SameAs(expression); });
  return found == list.end() ? -1 : static_cast<int>(found - list.begin());
}

int Intern(std::vector<Expression>& list, const Expression& expression) {
  if (const int index = IndexOf(list, expression); index >= 0) return index;
  list.push_back(expression);
  return static_cast<int>(list.size()) - 1;
}

Expression InputFor(const Expression& expression, int column) {
  return {.kind = Kind::kInput,
          .type = expression.type,
          .position = expression.position,
          .column = column};
}

class ProjectionBinder {
 public:
  ProjectionBinder(const GraphState& graph, std::span<const PatternVariable> variables,
                   TermBinder& terms)
      : graph_(graph), variables_(variables), terms_(terms) {}

  Result<Projection> Bind(const ReturnClause& clause) {
    for (const ReturnItem& item : clause.items) {
      if (std::ranges::count(out_.names, item.name) > 0) {
        return terms_.Fail(item.term.position,
                           "two columns are called " + QuoteExcerpt(item.name, '"'));
      }
      out_.names.push_back(item.name);
      ARROW_ASSIGN_OR_RAISE(out_.items.emplace_back(), terms_.Bind(item.term));
    }
    ARROW_ASSIGN_OR_RAISE(const std::optional<int64_t> skip, Count("SKIP", clause.skip));
    ARROW_ASSIGN_OR_RAISE(out_.limit, Count("LIMIT", clause.limit));
    out_.skip = skip.value_or(0);

    const bool groups = std::ranges::any_of(out_.items, &Expression::HasAggregate);
    if (groups || clause.distinct) ARROW_RETURN_NOT_OK(FindKeys());
    for (size_t i = 0; i < out_.items.size(); ++i) terms_.AddAlias(out_.names[i], out_.items[i]);
    for (const SortItem& item : clause.order) {
      ARROW_ASSIGN_OR_RAISE(Expression key, terms_.Bind(item.term));
      ARROW_RETURN_NOT_OK(terms_.CheckComparable(key));
      if (!groups && key.HasAggregate()) {
        return terms_.Fail(key.position, "ORDER BY may hold an aggregate only if RETURN does");
      }
      if (groups || clause.distinct) ARROW_RETURN_NOT_OK(CheckGrouped(key));
      if (groups) Regroup(key);
      out_.order.push_back({Intern(out_.columns, key), item.descending});
    }
    for (Expression& item : out_.items) {
      if (!groups) break;
      ARROW_RETURN_NOT_OK(CheckGrouped(item));
      Regroup(item);
    }
    // Groups differ in the keys, which are all returned, so DISTINCT has nothing left to do.
    if (groups) {
      out_.group_keys = std::move(keys_);
    } else {
      for (const Expression& key : keys_) out_.distinct_on.push_back(Intern(out_.columns, key));
    }
    for (Expression& item : out_.items) UseColumns(item);
    return std::move(out_);
  }

 private:
  Result<std::optional<int64_t>> Count(std::string_view keyword, const std::optional<Term>& term) {
    if (!term) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(const Expression count, terms_.Bind(*term));
    if (count.is_constant() && count.type.is_integer()) {
      const Values& value = count.constant->values;
      if (value.nulls[0] == 0 && value.words[0] >= 0) return value.words[0];
    }
    return terms_.Fail(term->position,
                       Concat(keyword, " takes a constant whole number, at least 0"));
  }

  // A node's key tells nodes apart just as the node does, and ids are cheaper to hash.
  Expression AsIdentity(const Expression& expression) const {
    if (expression.kind != Kind::kProperty) return expression;
    const GraphTable& table = graph_.tables()[variables_[expression.variable].table];
    if (!table.IsNodeKey(expression.column)) return expression;
    return terms_.Element(expression.variable, expression.position);
  }

  // An item that depends only on elements among the keys need not be a key, and so can be fetched
  // after LIMIT.
  Status FindKeys() {
    for (const Expression& item : out_.items) {
      const Expression identity = AsIdentity(item);
      if (identity.kind != Kind::kElement) continue;
      Intern(keys_, identity);
      pinned_ |= Only(identity.variable);
    }
    for (const Expression& item : out_.items) {
      if (item.HasAggregate() || (IsPinned(item) && pinned_ != 0)) continue;
      ARROW_RETURN_NOT_OK(terms_.CheckComparable(item));
      Intern(keys_, item);
    }
    return Status::OK();
  }

  bool IsPinned(const Expression& expression) const {
    return (expression.Variables() & ~pinned_) == 0;
  }

  Status CheckGrouped(const Expression& expression) const {
    if (expression.kind == Kind::kAggregate || IndexOf(keys_, expression) >= 0) return {};
    if (expression.variable >= 0 && !IsPinned(expression)) {
      return terms_.Fail(expression.position,
                         "with DISTINCT or an aggregate, this must also be returned on its own");
    }
    for (const Expression& operand : expression.operands)
      ARROW_RETURN_NOT_OK(CheckGrouped(operand));
    return Status::OK();
  }

  // Restates it over the rows that grouping gives.
  void Regroup(Expression& expression) {
    if (expression.kind == Kind::kAggregate) {
      if (expression.aggregate == AggregateKind::kCount && !expression.operands.empty()) {
        expression.operands[0] = AsIdentity(expression.operands[0]);
        // An element is never null.
        if (expression.operands[0].kind == Kind::kElement && !expression.distinct) {
          expression.operands.clear();
        }
      }
      const int index = Intern(out_.aggregates, expression);
      expression = InputFor(expression, static_cast<int>(keys_.size()) + index);
    } else if (const int key = IndexOf(keys_, expression); key >= 0 && !IsPinned(expression)) {
      expression = InputFor(expression, key);
    } else {
      for (Expression& operand : expression.operands) Regroup(operand);
    }
  }

  // Restates it over the rows that are collected.
  void UseColumns(Expression& expression) {
    const bool is_held = !expression.type.is_element() && IndexOf(out_.columns, expression) >= 0;
    if (is_held || expression.kind == Kind::kInput) {
      expression = InputFor(expression, Intern(out_.columns, expression));
    } else {
      for (Expression& operand : expression.operands) UseColumns(operand);
    }
  }

  const GraphState& graph_;
  std::span<const PatternVariable> variables_;
  TermBinder& terms_;
  Projection out_;
  std::vector<Expression> keys_;  // Of the groups, or of DISTINCT.
  VariableSet pinned_ = 0;        // The elements among them.
};

}  // namespace

Result<BoundCypher> BindCypher(const GraphState& graph, std::string_view text,
                               const CypherOptions& options, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const CypherStatement statement, ParseCypher(text));
  ARROW_ASSIGN_OR_RAISE(const BoundPattern pattern, BindPattern(graph, text, statement.matches));
  BoundCypher query{pattern.variables, pattern.hops};
  TermBinder terms(graph, text, options, pattern.variables, operation);
  for (size_t i = 0; i < pattern.clauses.size(); ++i) {
    terms.SetScope(pattern.clauses[i].scope);
    for (const auto& [variable, element] : pattern.clauses[i].elements) {
      for (const Term& property : element->properties) {
        ARROW_ASSIGN_OR_RAISE(query.conditions.emplace_back(),
                              terms.BindInline(variable, property));
      }
    }
    if (const std::optional<Term>& where = statement.matches[i].where) {
      ARROW_ASSIGN_OR_RAISE(Expression condition, terms.BindCondition(*where));
      AddConjuncts(std::move(condition), query.conditions);
    }
  }
  ARROW_ASSIGN_OR_RAISE(query.projection,
                        ProjectionBinder(graph, pattern.variables, terms).Bind(statement.result));
  return query;
}

}  // namespace skipstone::graph
