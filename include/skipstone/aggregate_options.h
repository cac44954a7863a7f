// What Scan::Aggregate() is asked for.
#pragma once

#include <vector>

#include "skipstone/scan_options.h"

namespace skipstone {

// Expressions see the scan's parameters, its computed columns, and every column of its table.
struct AggregateOptions {
  // Such as {"mean", "sum(amount) / count(DISTINCT user)"}. See docs/reference/aggregates.md.
  std::vector<ComputedColumn> aggregates;
  // One without `sql` is the column of its name. Without any, the result has one row.
  std::vector<ComputedColumn> group_by;
  bool sorted = false;  // By the keys, with nulls last. Otherwise groups come in any order.
};

}  // namespace skipstone
