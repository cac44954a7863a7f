// Filters given as Arrow expressions. Arrow evaluates them; we translate them only to prune.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "filter/column_names.h"
#include "filter/node.h"
#include "skipstone/filter.h"

namespace skipstone::filter {

// Arrow binds and evaluates by recursion.
constexpr int kMaxExpressionDepth = 1000;

// The AND of one ArrowTest for each part of the expression's top-level ANDs.
Result<Node> BindArrowExpression(const arrow::compute::Expression& expression,
                                 const arrow::Schema& schema, ColumnRegistry& columns);

// Writes the code of each row's outcome. `columns` is as for Evaluate().
Status RunArrowTest(const ArrowTest& test,
                    std::span<const std::shared_ptr<arrow::ArrayData>> columns,
                    const OutcomeCodes& codes, std::span<uint8_t> out);

}  // namespace skipstone::filter
