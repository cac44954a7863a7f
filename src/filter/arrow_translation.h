// Restates an Arrow expression as nodes, under Arrow's rules for NaN and null.
#pragma once

#include <span>

#include "filter/predicate.h"
#include "skipstone/filter.h"

namespace skipstone::filter {

// Whatever is not understood with certainty becomes Untranslated.
// REQUIRES: `bound` is boolean, and bound to a schema whose columns are `inputs`.
Node TranslateArrowExpression(const arrow::compute::Expression& bound,
                              std::span<const ColumnOperand> inputs);

}  // namespace skipstone::filter
