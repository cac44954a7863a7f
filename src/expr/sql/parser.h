// Reads SQL expressions, in DuckDB's syntax, into trees. It knows no table and no function.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "skipstone/expr.h"

namespace skipstone::expr {

constexpr size_t kMaxSqlBytes = size_t{256} << 20;
// Of parentheses, calls, NOT and signs. Chains of AND or OR do not nest.
constexpr int kMaxSqlDepth = 200;

// The names of calls are in lower case. `count(*)` is "count_star" without arguments, and
// `f(DISTINCT x)` is "f" of the call "distinct" of x. Errors, here and when the tree is bound, are
// of `kind`, and call the text a `noun`.
Result<Expr> ParseSql(std::string_view sql, std::string_view noun = "filter",
                      ErrorKind kind = ErrorKind::kFilter);

struct OrderTerm {
  Expr value;
  bool descending = false;
  bool nulls_first = false;
};

// Such as "ts DESC NULLS FIRST, lower(name)". Empty text has no terms. Errors are of
// ErrorKind::kArgument.
Result<std::vector<OrderTerm>> ParseOrderBy(std::string_view sql);

}  // namespace skipstone::expr
