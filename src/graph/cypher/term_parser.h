// The grammar of Cypher's expressions.
#pragma once

#include "graph/cypher/cypher_tokens.h"
#include "graph/cypher/syntax.h"

namespace skipstone::graph {

// Reads one expression. Its height is bounded, so it is safe to walk by recursion.
Result<Term> ParseTerm(CypherTokens& tokens);

}  // namespace skipstone::graph
