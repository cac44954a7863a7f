#include "graph/bind/bound_query.h"

#include <algorithm>

namespace skipstone::graph {

std::vector<int> BoundQuery::Reads(const Value& value) {
  std::vector<int> read;
  expr::CollectColumns(*value.expr, read);
  return read;
}

std::vector<int> BoundQuery::Needs(const Value& value) const {
  std::vector<int> needs;
  for (const int variable : Reads(value)) AddAll(variables[variable].needs, needs);
  return needs;
}

bool BoundQuery::IsRandom(const Value& value) const {
  return std::ranges::any_of(Reads(value), [&](int i) { return variables[i].is_random; });
}

void VisitValues(const std::vector<Action>& actions, const ValueVisitor& visit) {
  for (const Action& action : actions) {
    for (const Condition& condition : action.match.conditions) visit(condition.test);
    for (const KeyLookup& lookup : action.match.lookups) visit(lookup.key);
    for (const Assignment& assignment : action.assignments) visit(assignment.value);
    VisitValues(action.branch.actions, visit);
  }
}

void AddAll(const std::vector<int>& more, std::vector<int>& list) {
  for (const int number : more) {
    const auto place = std::ranges::lower_bound(list, number);
    if (place == list.end() || *place != number) list.insert(place, number);
  }
}

}  // namespace skipstone::graph
