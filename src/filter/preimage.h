// Restates a test on a monotone function of a column as a test on the column, which can skip.
#pragma once

#include <optional>

#include "expr/bound_expr.h"
#include "filter/node.h"

namespace skipstone::filter {

struct Preimage {
  // Takes a value on which the function fails as one for which it gives null.
  ValueTest test;
  // Set if the function may fail: false for the values on which it may, and true for the rest.
  std::optional<ValueTest> certain;
};

// Bisects the column's keys with the evaluator, so a function need only say that it is monotone.
// Unset unless `function` is a chain of such calls on `input`, or takes the start of a text. The
// only error is cancellation.
Result<std::optional<Preimage>> FindPreimage(const expr::BoundExpr& function,
                                             const ExprTest::Input& input,
                                             const ValueTest& on_result);

}  // namespace skipstone::filter
