// Restates an Arrow expression as a tree, under Arrow's rules for NaN and null.
#pragma once

#include <arrow/type_fwd.h>

#include "base/error.h"
#include "skipstone/expr.h"

namespace skipstone::expr {

// Arrow binds and evaluates by recursion.
constexpr int kMaxArrowDepth = 1000;

// What Arrow means depends on the types, so it takes the schema. Whatever is not understood with
// certainty stays opaque.
Result<Expr> TranslateArrow(const arrow::compute::Expression& expression,
                            const arrow::Schema& schema);

}  // namespace skipstone::expr
