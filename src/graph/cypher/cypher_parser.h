// The grammar of Cypher's clauses and patterns.
#pragma once

#include <string_view>

#include "base/error.h"
#include "graph/cypher/syntax.h"

namespace skipstone::graph {

// Errors are ErrorKind::kQuery. They point at a place, and name any feature that is left out.
Result<CypherStatement> ParseCypher(std::string_view text);

}  // namespace skipstone::graph
