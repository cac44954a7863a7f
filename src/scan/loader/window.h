// Reading several batches of scattered rows as one, so that they share files and pages.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <vector>

#include "plan/query.h"
#include "runtime/operation.h"
#include "table/table_state.h"

namespace skipstone::scan {

struct Window {
  std::vector<table::RowAddress> addresses;  // Of live rows, each once, batch after batch.
  std::vector<int64_t> ends;                 // Where each batch ends among them.
};

// One batch for each of `window.ends`. REQUIRES: the query has no filter.
Result<arrow::RecordBatchVector> ReadWindow(const table::TableState& table,
                                            const plan::Query& query, const Window& window,
                                            Operation& operation);

}  // namespace skipstone::scan
