// The aggregates and groups that are asked of a scan, checked against its table.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "expr/bound_expr.h"
#include "ops/grouper.h"
#include "plan/query.h"
#include "skipstone/aggregate_options.h"

namespace skipstone::plan {

// Rows go from `query` through `values` into a grouper, whose rows go through `results`.
struct Aggregation {
  // Names are those of the scan's computed columns, and then those of its table.
  static Result<Aggregation> Make(const Query& scan, const AggregateOptions& options);

  int num_inputs() const { return static_cast<int>(query->output.size()); }

  // The scan's rows, with the columns that `values` read: the inputs.
  std::shared_ptr<const Query> query;
  // The grouper's columns: the keys, and then the aggregates' arguments. Each is computed from the
  // inputs and, numbered after those, the values before it.
  expr::BoundExprs values;
  ops::Grouping grouping;
  expr::BoundExprs results;  // One for each field of `schema`.
  std::shared_ptr<arrow::Schema> schema;
  bool sorted = false;  // By the keys.
};

}  // namespace skipstone::plan
