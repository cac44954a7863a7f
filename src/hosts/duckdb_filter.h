// Reads the Arrow expressions in which DuckDB hands over its filters.
#pragma once

#include <arrow/type_fwd.h>

#include "hosts/host_columns.h"
#include "skipstone/filter.h"

namespace skipstone::hosts {

struct DuckDbFilter {
  // A part that no tested release of DuckDB sends is left to Arrow, in `expression`.
  Filter filter;
  // DuckDB 1.5 sends `f <= 'nan'` as a bare true, though it is not true for a null.
  bool has_bare_true = false;
};

// DuckDB 2 hands over only what it can express intact, and never tests the rows again. DuckDB 1.5
// hands over more than that, and tests an IN or an OR again. Whatever is not tested again is exact.
DuckDbFilter ReadDuckDbFilter(const HostColumns& columns, const arrow::compute::Expression& filter);

}  // namespace skipstone::hosts
