// Works back from the end of a stage, so that no step carries or computes what nothing reads.
#pragma once

#include <vector>

#include "graph/plan/stage_plan.h"

namespace skipstone::graph {

// Sets what each step makes and keeps, so that the last leaves the variables of `needed`.
void PlaceVariables(const BoundQuery& query, std::vector<Step>& steps, std::vector<int> needed,
                    bool repeats_are_idle);

}  // namespace skipstone::graph
