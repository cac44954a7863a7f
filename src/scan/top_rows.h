// A scan with `order_by`: the first rows in that order, reading only the zones that can hold them.
#pragma once

#include <memory>

#include "plan/query.h"
#include "skipstone/run.h"
#include "table/table_state.h"

namespace skipstone::scan {

// REQUIRES: !query->order.empty()
std::shared_ptr<Run> RunTopRows(std::shared_ptr<const plan::Query> query,
                                std::shared_ptr<const table::TableState> table,
                                std::shared_ptr<Context> context);

}  // namespace skipstone::scan
