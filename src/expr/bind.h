// The one binder: gives the names, parameters and calls of an Expr their meaning.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "expr/bound_expr.h"
#include "expr/column_path.h"
#include "skipstone/expr.h"
#include "skipstone/filter.h"

namespace skipstone::expr {

using Params = std::map<std::string, Param>;

// Records the present instant among `params`, unless they have one. now() and current_date then
// give that instant in whatever is bound with them, here or in the process that runs a task.
void FixNow(Params& params);

// Binds any number of expressions to one schema, and numbers the columns that they read.
// Errors point at the place in the text, if the expression has one.
class Binder {
 public:
  // Is asked about every node before its arguments are bound. It gives what the node stands for,
  // such as a variable or an aggregate's result, or null to leave the node to the binder.
  using Resolver = std::function<Result<BoundExprPtr>(const Expr&)>;

  // REQUIRES: both outlive the binder.
  Binder(const arrow::Schema& schema, const Params& params, Resolver resolver = {},
         IsVariant is_variant = {});

  Result<BoundExprPtr> Bind(const Expr& expr);
  // Gives a boolean. A number is true unless it is zero.
  Result<BoundExprPtr> BindCondition(const Expr& expr);

  // The column for a path into the schema. It is added to columns() unless it is there.
  BoundExprPtr Use(const ColumnPath& path);
  // By BoundExpr::column: each column or field of a struct once, in order of first use.
  const std::vector<ColumnPath>& columns() const { return columns_; }

 private:
  Result<BoundExprPtr> BindNode(const Expr& expr);
  Result<BoundExprPtr> BindColumn(const Expr& column);
  Result<BoundExprPtr> BindParameter(const Expr& parameter) const;
  Result<BoundExprPtr> BindClock(const Expr& place, bool as_date);
  Result<BoundExprPtr> BindOpaque(const Expr& opaque);
  Result<BoundExprPtr> BindCall(const Expr& call);
  // The field that `s['x']` or `(s).x` names, so that the rest of the struct is not read.
  std::optional<ColumnPath> FindField(const Expr& expr) const;
  // The same for what `v -> 'a' ->> 'b'` names in a variant. `arrow` is the last operator.
  std::optional<ColumnPath> FindInVariant(const Expr& expr, std::string_view arrow) const;

  const arrow::Schema& schema_;
  const Params& params_;
  Resolver resolver_;
  IsVariant is_variant_;
  std::vector<ColumnPath> columns_;
  std::map<ColumnPath::Id, BoundExprPtr> uses_;
  BoundExprPtr now_;
  bool in_arrow_ = false;  // Within the translation of an Arrow expression.
  int64_t repeats_left_ = int64_t{1} << 22;
};

}  // namespace skipstone::expr
