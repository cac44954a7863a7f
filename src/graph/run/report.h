// The steps of a stage, as explain and profile show them.
#pragma once

#include <vector>

#include "graph/run/pipeline.h"
#include "skipstone/graph_options.h"

namespace skipstone::graph {

// What became of a stage that has run.
struct StageCounts {
  const Pipeline& pipeline;
  int64_t rows_in = 0;
  int64_t rows_out = 0;
};

// The estimate of the rows that the stage's ending leaves.
double EstimatedResult(const StagePlan& plan);

// Adds the stage's steps, and one for its ending. Without `counts` they are a forecast.
Status DescribeStage(const StagePlan& plan, const StageCounts* counts,
                     std::vector<GraphStep>& steps);

}  // namespace skipstone::graph
