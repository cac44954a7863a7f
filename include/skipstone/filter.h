// A row filter as the caller gives it. docs/reference/filters.md describes the language.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "skipstone/expr.h"

namespace skipstone {

// The value of a `$name`.
struct Param {
  std::shared_ptr<arrow::Array> values;  // Exactly one value, unless `is_list`.
  bool is_list = false;                  // For `IN $name`.
};

// SQL text with DuckDB's meaning, an Arrow expression with Arrow's, or a tree. A row must match all
// that are given, so with none every row matches.
struct Filter {
  std::string sql;
  std::map<std::string, Param> params;
  std::shared_ptr<const arrow::compute::Expression> expression;
  std::optional<Expr> tree;

  bool empty() const { return sql.empty() && !expression && !tree; }
  // Leaves only the rows that also match `condition`.
  void Require(Expr condition) {
    tree = tree ? Expr::Call("and", {*tree, std::move(condition)}) : std::move(condition);
  }
};

}  // namespace skipstone
