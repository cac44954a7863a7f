// The binder's rules for conditions and comparisons, and for the syntax that stands for several.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/error.h"
#include "expr/bound_expr.h"
#include "skipstone/expr.h"

namespace skipstone::expr {

// An argument as it was written, for errors to name and point at, and as it is bound.
struct Argument {
  const Expr* written = nullptr;
  BoundExprPtr bound;
};

// Gives `result`, with the place of `expr` added to an error.
Result<BoundExprPtr> PlacedAt(const Expr& expr, Result<BoundExprPtr> result);

// A boolean. A number is true unless it is zero.
Result<BoundExprPtr> AsCondition(const Argument& argument);

// Binds `call` if it takes conditions, compares, or stands for comparisons, as BETWEEN and IN do.
// Otherwise it gives null. What it repeats of the arguments, in nodes, comes off `repeats_left`.
Result<BoundExprPtr> BindTest(const Expr& call, std::span<Argument> args, int64_t& repeats_left);

}  // namespace skipstone::expr
