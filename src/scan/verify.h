// Holding every verdict of a scan against the rows that really match.
#pragma once

#include <memory>

#include "plan/query.h"
#include "skipstone/report.h"
#include "table/table_state.h"

namespace skipstone::scan {

// Ignores the query's columns and limit. Damage in any of the table's files is an error.
Result<Verification> Verify(const std::shared_ptr<const table::TableState>& table,
                            const plan::Query& query, const std::shared_ptr<Context>& context);

}  // namespace skipstone::scan
