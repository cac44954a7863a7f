// The values of a list that is a constant, such as the items of an IN.
#pragma once

#include "expr/bound_expr.h"
#include "types/list_reader.h"

namespace skipstone::expr {

// Null if the list itself is. REQUIRES: `list` is a constant of a list type.
inline ArrayPtr ItemsOf(const BoundExpr& list) {
  if (list.value->IsNull(0)) return nullptr;
  const types::ListReader lists(*list.value);
  return lists.elements()->Slice(lists[0].begin, lists[0].end - lists[0].begin);
}

}  // namespace skipstone::expr
