// Chooses where a match starts, and the order of its hops.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "graph/plan/stage_plan.h"

namespace skipstone::graph {

struct JoinOrder {
  std::vector<Step> steps;                        // Without their variables and conditions.
  double cost = 0;                                // In rough nanoseconds.
  std::map<int, std::vector<ElementId>> samples;  // Of the nodes, by variable.
};

// Tries each node as the start, goes on by the hop that keeps the rows fewest, and picks the
// cheapest. The match is given so many rows. If those are `joinable`, which lists their variables,
// it may also start without them. REQUIRES: the plan has its elements and readers.
JoinOrder ChooseJoinOrder(const StagePlan& plan, const Match& match, double rows,
                          const std::vector<int>* joinable);

// A few, evenly spaced.
std::vector<ElementId> SampleOf(std::span<const ElementId> ids);

// About how many paths the step finds, those of no hops apart, if its first hop has `first` ways.
double CountPaths(const StagePlan& plan, const Step& step, double first);

}  // namespace skipstone::graph
