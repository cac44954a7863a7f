// A Cypher query from its text to its result.
#pragma once

#include <string_view>
#include <vector>

#include "graph/store/graph_state.h"

namespace skipstone::graph {

// The profile has steps only if `describe` is set.
Result<GraphProfile> RunCypher(const GraphState& graph, std::string_view text,
                               const CypherOptions& options, bool describe);

Result<std::vector<GraphStep>> ExplainCypher(const GraphState& graph, std::string_view text,
                                             const CypherOptions& options);

}  // namespace skipstone::graph
