// Numbers the variables of a query's patterns, and finds the table of each.
#pragma once

#include <string_view>
#include <vector>

#include "graph/cypher/bound_query.h"
#include "graph/store/graph_state.h"

namespace skipstone::graph {

struct BoundPattern {
  struct Clause {
    size_t scope = 0;  // How many variables exist once it has been read.
    std::vector<std::pair<int, const ElementPattern*>> elements;  // With their variables.
  };

  std::vector<PatternVariable> variables;
  std::vector<PatternHop> hops;
  std::vector<Clause> clauses;
};

// A label or type may be left out where the rest of the pattern allows only one table.
Result<BoundPattern> BindPattern(const GraphState& graph, std::string_view text,
                                 std::span<const MatchClause> matches);

// One way through a table of relationships: in at end `from_end`, and out at the other.
struct Leg {
  int from_end = 0;
  bool skips_loops = false;  // The other leg has matched them.
};

// The ways to leave a node of table `nodes`. kRight follows the relationships as they are stored.
std::vector<Leg> LegsFrom(const GraphTable& edges, int nodes, Direction direction);

}  // namespace skipstone::graph
