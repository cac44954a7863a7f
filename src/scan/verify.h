// Holding every verdict of a scan against the rows that really match.
#pragma once

#include <memory>

#include "plan/query.h"
#include "skipstone/report.h"
#include "table/table_state.h"

namespace skipstone {

// Ignores the query's columns and limit. Damage in any of the table's files is an error.
Result<Verification> Verify(const std::shared_ptr<const TableState>& table, const Query& query,
                            const std::shared_ptr<Context>& context);

}  // namespace skipstone
