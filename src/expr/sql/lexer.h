// Cuts SQL text into tokens.
#pragma once

#include <cstddef>
#include <string_view>

#include "expr/tokens.h"

namespace skipstone::expr {

// A Lexer.
Token ReadSqlToken(std::string_view text, size_t position);

}  // namespace skipstone::expr
