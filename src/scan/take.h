// Fetching rows by id.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>

#include "plan/query.h"
#include "skipstone/table_options.h"
#include "table/table_state.h"

namespace skipstone::scan {

// The query's output columns for `row_ids`, in their order.
// REQUIRES: the query has no filter, and the table has a locator.
Result<std::shared_ptr<arrow::Table>> TakeRowIds(const table::TableState& table,
                                                 const plan::Query& query,
                                                 std::span<const int64_t> row_ids, Missing missing,
                                                 Operation& operation);
// The same for live rows whose addresses are known.
Result<std::shared_ptr<arrow::Table>> TakeAddresses(const table::TableState& table,
                                                    const plan::Query& query,
                                                    std::span<const table::RowAddress> addresses,
                                                    Operation& operation);

}  // namespace skipstone::scan
