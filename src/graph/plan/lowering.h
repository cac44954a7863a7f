// Turns Cypher conditions on one variable into what finds its elements without testing each.
#pragma once

#include <optional>
#include <vector>

#include "graph/cypher/expression.h"
#include "graph/store/graph_table.h"
#include "skipstone/filter.h"

namespace skipstone::graph {

// Narrows `filter`, which is SQL on `table`, to exactly the rows for which Cypher finds `condition`
// true. False, and no change, if SQL cannot say that.
bool LowerCondition(const CypherExpression& condition, const GraphTable& table, Filter& filter);

// If the condition lists the keys that a node may have: those nodes, ascending.
std::optional<std::vector<ElementId>> NodesWithKeys(const CypherExpression& condition,
                                                    const GraphTable& table,
                                                    const LoadedTable& loaded);

}  // namespace skipstone::graph
