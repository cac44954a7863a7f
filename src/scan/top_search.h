// Finding where the first rows in a sort order are, from their sort columns alone.
#pragma once

#include <vector>

#include "plan/query.h"
#include "table/table_state.h"

namespace skipstone::scan {

// The addresses of the query's rows, in its order and up to its limit.
// REQUIRES: !query.order.empty()
Result<std::vector<table::RowAddress>> FindTopRows(const table::TableState& table,
                                                   const plan::Query& query, Operation& operation);

}  // namespace skipstone::scan
