// The Run behind a scan or a task.
#pragma once

#include <memory>

#include "plan/query.h"
#include "plan/read_task.h"
#include "skipstone/run.h"
#include "table/table_state.h"

namespace skipstone::scan {

std::shared_ptr<Run> RunScan(std::shared_ptr<const plan::Query> query,
                             std::shared_ptr<const table::TableState> table,
                             std::shared_ptr<Context> context);

std::shared_ptr<Run> RunTask(std::shared_ptr<const plan::Query> query,
                             std::shared_ptr<const plan::ReadTask> task,
                             std::shared_ptr<Context> context);

// The number of rows that the query gives.
Result<int64_t> CountRows(const plan::Query& query, std::shared_ptr<const table::TableState> table,
                          std::shared_ptr<Context> context);

}  // namespace skipstone::scan
