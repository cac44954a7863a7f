// Summing up a table from its footers.
#pragma once

#include "skipstone/report.h"
#include "table/table_state.h"

namespace skipstone::table {

Result<TableInfo> DescribeTable(const TableState& table, Operation& operation);

}  // namespace skipstone::table
