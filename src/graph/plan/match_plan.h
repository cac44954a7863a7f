// The steps by which a query's pattern is matched.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "graph/cypher/bound_query.h"
#include "graph/run/evaluator.h"
#include "graph/store/graph_state.h"

namespace skipstone::graph {

// What the conditions on one variable alone say about it.
struct VariablePlan {
  std::vector<const CypherExpression*> lowered;  // Those that its reader's filter stands for.
  std::vector<const CypherExpression*> others;
  // If set, no other elements can match. They ascend.
  std::optional<std::vector<ElementId>> by_key;
  const std::vector<ElementId>* selected = nullptr;  // Once its reader has applied the filter.

  const std::vector<ElementId>* candidates() const { return by_key ? &*by_key : selected; }
};

struct MatchStep {
  enum class Kind : uint8_t {
    kStart,   // Pairs each row with each candidate for `to`.
    kExpand,  // Follows `hop` from `from`, and binds `to`.
    kClose,   // The same, where `to` is bound already.
  };

  Kind kind = Kind::kStart;
  int from = -1;
  int to = -1;
  const PatternHop* hop = nullptr;
  Direction direction = Direction::kEither;  // As seen from `from`.
  double estimated_reached = 0;
  double estimated_rows = 0;

  std::vector<int> edge_columns;  // Where the hop's relationships go, if anything needs them.
  std::vector<int> used_edges;    // The columns of those that it must not use again.
  std::vector<int> tested;        // The variables whose readers' filters it applies.
  std::vector<const CypherExpression*> conditions;
  std::vector<int> made;  // The columns that those tests and later steps need.
  std::vector<int> kept;  // Those that later steps need.
};

// REQUIRES: the graph and the query outlive it.
struct MatchPlan {
  const GraphTable& TableOf(int variable) const {
    return graph.tables()[query.variables[variable].table];
  }
  const LoadedTable& LoadedOf(int variable) const {
    return *loaded[query.variables[variable].table];
  }

  const GraphState& graph;
  const BoundCypher& query;
  std::vector<const LoadedTable*> loaded;
  std::vector<VariablePlan> variables;
  ElementReaders readers;
  std::vector<MatchStep> steps;
  int num_columns = 0;
  // Finding a match twice would not change the result.
  bool repeats_are_idle = false;
};

// Loads the query's tables, and tests the filters of those that are small beside the work to come.
Result<MatchPlan> PlanMatch(const GraphState& graph, const BoundCypher& query, Lookup lookup,
                            Operation& operation);

// The expressions that RETURN evaluates for every match.
std::vector<const CypherExpression*> EvaluatedPerMatch(const Projection& projection);

// Such as `(p)-[:knows]->(f:Person)`.
std::string DescribeStep(const MatchPlan& plan, const MatchStep& step);
// Its name, or one made up from its table.
std::string NameOfVariable(const MatchPlan& plan, int variable);

}  // namespace skipstone::graph
