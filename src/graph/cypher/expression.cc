#include "graph/cypher/expression.h"

#include <arrow/type.h>

#include <algorithm>

namespace skipstone::graph {
namespace {

bool SameList(const ConstantList& a, const ConstantList& b) {
  if (a.has_null != b.has_null || a.is_empty != b.is_empty) return false;
  if (a.members.size() != b.members.size()) return false;
  if (a.members.size() == 0) return true;
  return std::ranges::count(a.members.Find({{&b.members.column(0)}}), kNoElement) == 0;
}

}  // namespace

bool CypherExpression::SameAs(const CypherExpression& other) const {
  return kind == other.kind && op == other.op && aggregate == other.aggregate &&
         distinct == other.distinct && variable == other.variable && column == other.column &&
         type.arrow->Equals(*other.type.arrow) &&
         std::ranges::equal(operands, other.operands, &CypherExpression::SameAs) &&
         (!constant || CompareRows(constant->values, 0, other.constant->values, 0) == 0) &&
         (!list || SameList(*list, *other.list));
}

VariableSet CypherExpression::Variables() const {
  VariableSet found = 0;
  Walk([&](const CypherExpression& part) { found |= part.variable < 0 ? 0 : Only(part.variable); });
  return found;
}

bool CypherExpression::HasAggregate() const {
  return kind == Kind::kAggregate || std::ranges::any_of(operands, &CypherExpression::HasAggregate);
}

}  // namespace skipstone::graph
