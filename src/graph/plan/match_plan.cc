#include "graph/plan/match_plan.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "graph/plan/join_order.h"
#include "graph/plan/lowering.h"

namespace skipstone::graph {
namespace {

using Expression = CypherExpression;

// A filter is tested while planning if the plan costs this many nanoseconds for each of its rows.
constexpr double kWorthCounting = 20;

Status PlanVariable(MatchPlan& plan, int variable, Lookup lookup, Operation& operation) {
  const GraphTable& table = plan.TableOf(variable);
  const LoadedTable& loaded = plan.LoadedOf(variable);
  VariablePlan& known = plan.variables[variable];
  Filter filter;
  std::vector<int> columns;
  for (const Expression& condition : plan.query.conditions) {
    if (condition.Variables() == Only(variable)) {
      if (!known.by_key) known.by_key = NodesWithKeys(condition, table, loaded);
      std::vector<int> fetched;
      AddFetchedColumns(condition, variable, table, false, fetched);
      if (!fetched.empty() && LowerCondition(condition, table, filter)) {
        known.lowered.push_back(&condition);
        continue;
      }
      known.others.push_back(&condition);
    }
    AddFetchedColumns(condition, variable, table, false, columns);
  }
  for (const Expression* expression : EvaluatedPerMatch(plan.query.projection)) {
    AddFetchedColumns(*expression, variable, table, false, columns);
  }
  return ElementReader::Make(table, loaded, std::move(columns), std::move(filter), lookup,
                             operation.runtime().budget)
      .Value(&plan.readers[variable]);
}

// Replaces guesses with counts, smallest table first, for as long as that is cheap.
Result<JoinOrder> OrderWithCounts(MatchPlan& plan, Lookup lookup, Operation& operation) {
  for (;;) {
    JoinOrder order = ChooseJoinOrder(plan);
    int next = -1;
    for (int i = 0; i < std::ssize(plan.variables); ++i) {
      const VariablePlan& known = plan.variables[i];
      if (known.lowered.empty() || known.candidates() != nullptr) continue;
      if (lookup == Lookup::kTake && plan.readers[i]->takes()) continue;
      if (next < 0 || plan.LoadedOf(i).size < plan.LoadedOf(next).size) next = i;
    }
    if (next < 0 || static_cast<double>(plan.LoadedOf(next).size) * kWorthCounting > order.cost) {
      return order;
    }
    ARROW_ASSIGN_OR_RAISE(plan.variables[next].selected, plan.readers[next]->Select(operation));
  }
}

void PlaceConditions(MatchPlan& plan) {
  VariableSet bound = 0;
  for (MatchStep& step : plan.steps) {
    const VariableSet before = bound;
    bound |= Only(step.to) | (step.hop != nullptr ? Only(step.hop->edge) : 0);
    for (const int variable : {step.hop != nullptr ? step.hop->edge : -1, step.to}) {
      if (variable < 0 || (before & Only(variable)) != 0) continue;
      // The conditions of a path are applied to its table, before it is walked.
      if (plan.query.variables[variable].is_path) continue;
      const VariablePlan& known = plan.variables[variable];
      const bool starts_from_matches = step.kind == MatchStep::Kind::kStart && !known.by_key;
      if (!known.lowered.empty() && !starts_from_matches) step.tested.push_back(variable);
      step.conditions.insert(step.conditions.end(), known.others.begin(), known.others.end());
    }
    for (const Expression& condition : plan.query.conditions) {
      const VariableSet needs = condition.Variables();
      const bool is_due =
          needs == 0 ? before == 0 : (needs & ~bound) == 0 && (needs & ~before) != 0;
      if (is_due && std::popcount(needs) != 1) step.conditions.push_back(&condition);
    }
  }
}

// Gives each hop that a later one could repeat the columns in which to say what it used.
void PlaceEdges(MatchPlan& plan) {
  const std::vector<PatternVariable>& variables = plan.query.variables;
  plan.num_columns = static_cast<int>(variables.size());
  for (MatchStep& step : plan.steps) {
    if (step.hop == nullptr) continue;
    if (!variables[step.hop->edge].is_path) step.edge_columns = {step.hop->edge};
    for (MatchStep& earlier : std::span(plan.steps.data(), &step)) {
      if (earlier.hop == nullptr || earlier.hop->clause != step.hop->clause ||
          variables[earlier.hop->edge].table != variables[step.hop->edge].table) {
        continue;
      }
      while (std::ssize(earlier.edge_columns) < earlier.hop->max_hops) {
        earlier.edge_columns.push_back(plan.num_columns++);
      }
      step.used_edges.insert(step.used_edges.end(), earlier.edge_columns.begin(),
                             earlier.edge_columns.end());
    }
  }
}

// Works back from RETURN, so that no step carries a column that nothing after it reads.
void PlaceColumns(MatchPlan& plan) {
  std::vector<uint8_t> needed(plan.num_columns);
  const auto need = [&](const Expression& expression) {
    expression.Walk([&](const Expression& part) {
      if (part.variable >= 0) needed[part.variable] = 1;
    });
  };
  const auto list = [&] {
    const std::vector<uint32_t> columns = PositionsOf(needed);
    return std::vector<int>(columns.begin(), columns.end());
  };
  const Projection& projection = plan.query.projection;
  for (const Expression* expression : EvaluatedPerMatch(projection)) need(*expression);
  if (projection.aggregates.empty()) std::ranges::for_each(projection.items, need);
  for (size_t i = plan.steps.size(); i-- > 0;) {
    MatchStep& step = plan.steps[i];
    step.kept = list();
    for (const int variable : step.tested) needed[variable] = 1;
    for (const Expression* condition : step.conditions) need(*condition);
    step.made = list();
    for (const int column : step.edge_columns) needed[column] = 0;
    for (const int column : step.used_edges) needed[column] = 1;
    needed[step.to] = step.kind == MatchStep::Kind::kClose;
    if (step.from >= 0) needed[step.from] = 1;
  }
}

bool IgnoresRepeats(const Projection& projection) {
  if (projection.aggregates.empty()) return !projection.distinct_on.empty();
  return std::ranges::all_of(projection.aggregates, [](const Expression& call) {
    return call.distinct || call.aggregate >= AggregateKind::kMinimum;
  });
}

}  // namespace

std::vector<const Expression*> EvaluatedPerMatch(const Projection& projection) {
  std::vector<const Expression*> all;
  const auto add = [&](const Expression& expression) { all.push_back(&expression); };
  std::ranges::for_each(projection.group_keys, add);
  std::ranges::for_each(projection.aggregates.empty() ? projection.columns : projection.aggregates,
                        add);
  return all;
}

Result<MatchPlan> PlanMatch(const GraphState& graph, const BoundCypher& query, Lookup lookup,
                            Operation& operation) {
  std::vector<int> tables;
  tables.reserve(query.variables.size());
  for (const PatternVariable& variable : query.variables) tables.push_back(variable.table);
  MatchPlan plan{graph, query};
  ARROW_ASSIGN_OR_RAISE(plan.loaded, graph.Load(tables, operation));
  plan.variables.resize(tables.size());
  plan.readers.resize(tables.size());
  for (int i = 0; i < std::ssize(tables); ++i) {
    ARROW_RETURN_NOT_OK(PlanVariable(plan, i, lookup, operation));
  }
  ARROW_ASSIGN_OR_RAISE(JoinOrder order, OrderWithCounts(plan, lookup, operation));
  plan.steps = std::move(order.steps);
  PlaceConditions(plan);
  PlaceEdges(plan);
  PlaceColumns(plan);
  plan.repeats_are_idle = IgnoresRepeats(query.projection);
  return plan;
}

std::string NameOfVariable(const MatchPlan& plan, int variable) {
  const std::string& name = plan.query.variables[variable].name;
  return name.empty() ? Concat('#', variable + 1) : name;
}

std::string DescribeStep(const MatchPlan& plan, const MatchStep& step) {
  const std::string target =
      Concat('(', NameOfVariable(plan, step.to), ':', plan.TableOf(step.to).name, ')');
  if (step.kind == MatchStep::Kind::kStart) {
    return "start " + target + (plan.variables[step.to].by_key ? " by key" : "");
  }
  const PatternHop& hop = *step.hop;
  const PatternVariable& edge = plan.query.variables[hop.edge];
  return Concat(step.kind == MatchStep::Kind::kClose ? "close (" : "hop (",
                NameOfVariable(plan, step.from),
                step.direction == Direction::kLeft ? ")<-[" : ")-[", edge.name, ':',
                plan.TableOf(hop.edge).name,
                edge.is_path ? Concat('*', hop.min_hops, "..", hop.max_hops) : "",
                step.direction == Direction::kRight ? "]->" : "]-", target);
}

}  // namespace skipstone::graph
