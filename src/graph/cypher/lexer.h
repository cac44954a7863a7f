// Cuts Cypher text into tokens.
#pragma once

#include <cstddef>
#include <string_view>

#include "expr/tokens.h"

namespace skipstone::graph {

// An expr::Lexer.
expr::Token ReadCypherToken(std::string_view text, size_t position);

}  // namespace skipstone::graph
