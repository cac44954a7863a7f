// Turns a bound condition into nodes: the fast leaves where they fit, and ExprTests elsewhere.
#pragma once

#include <span>

#include "expr/bound_expr.h"
#include "expr/column_path.h"
#include "filter/node.h"

namespace skipstone::filter {

// The nodes number columns as `condition` does, which is by their place in `columns`.
// REQUIRES: `condition` is a boolean.
Result<Node> Compile(const expr::BoundExprPtr& condition,
                     std::span<const expr::ColumnPath> columns);

}  // namespace skipstone::filter
