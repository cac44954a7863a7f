// The arithmetic operators on dates, times and intervals.
#pragma once

#include "expr/function.h"

namespace skipstone::expr {

// Each takes two arguments, and gives an overload without a type if it has no meaning for them.
Result<Overload> ResolveTimeSum(const BoundExprs& args, bool subtract);
Result<Overload> ResolveTimeProduct(const BoundExprs& args, bool divide);

}  // namespace skipstone::expr
