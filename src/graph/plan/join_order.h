// Chooses where a match starts, and the order of its hops.
#pragma once

#include <vector>

#include "graph/plan/match_plan.h"

namespace skipstone::graph {

struct JoinOrder {
  std::vector<MatchStep> steps;  // Without their columns and conditions.
  double cost = 0;               // In rough nanoseconds.
};

// Tries each node as the start, goes on by the hop that keeps the rows fewest, and picks the
// cheapest. REQUIRES: the plan has its variables and readers.
JoinOrder ChooseJoinOrder(const MatchPlan& plan);

}  // namespace skipstone::graph
