// The SQL expression of a column's default, as DuckDB records it.
#pragma once

#include <cstdint>
#include <string_view>

#include "expr/bound_expr.h"

namespace skipstone::ducklake {

// It may call any function, and also those that give UUIDs and random numbers. `now` is in
// microseconds since 1970. An error says what is not supported.
Result<expr::BoundExprPtr> BindDefault(std::string_view text, int64_t now);

}  // namespace skipstone::ducklake
