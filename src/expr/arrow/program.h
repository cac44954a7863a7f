// An Arrow expression that Arrow itself evaluates.
#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <vector>

#include "base/error.h"
#include "expr/bound_expr.h"
#include "expr/column_path.h"

namespace skipstone::expr {

// An ErrorKind::kFilter that says that `status` is about an Arrow expression.
Status InArrowExpression(const Status& status);

struct ArrowProgram {
  // REQUIRES: the expression is not empty, and is shallow enough for recursion.
  static Result<ArrowProgram> Make(const arrow::compute::Expression& expression,
                                   const arrow::Schema& schema);

  // A call that runs the program. `args` stand for the inputs.
  Result<BoundExprPtr> Call(BoundExprs args) const;

  // Its fields are positions in `inputs`, none of them of a dictionary type.
  arrow::compute::Expression bound;
  std::vector<ColumnPath> inputs;
};

}  // namespace skipstone::expr
