// Running a scan's aggregates. No row is held for longer than its batch.
#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "plan/aggregation.h"
#include "table/table_state.h"

namespace skipstone::scan {

// Each thread groups the batches that it reads. REQUIRES: the query has no limit.
Result<std::shared_ptr<arrow::Table>> AggregateTable(const plan::Aggregation& aggregation,
                                                     const table::TableState::Ptr& table,
                                                     Operation& operation);

// For a run of the aggregation's query, which has chosen the rows that a limit keeps.
Result<std::shared_ptr<arrow::Table>> AggregateBatches(const plan::Aggregation& aggregation,
                                                       arrow::RecordBatchReader& batches,
                                                       Operation& operation);

}  // namespace skipstone::scan
