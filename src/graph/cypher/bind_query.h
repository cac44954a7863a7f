// From the text of a Cypher query to all that is known about it before any table is read.
#pragma once

#include <string_view>

#include "graph/cypher/bound_query.h"
#include "graph/store/graph_state.h"

namespace skipstone::graph {

// Errors are ErrorKind::kQuery.
Result<BoundCypher> BindCypher(const GraphState& graph, std::string_view text,
                               const CypherOptions& options, Operation& operation);

}  // namespace skipstone::graph
