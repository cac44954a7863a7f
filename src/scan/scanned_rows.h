// The result of a scan, held against the memory budget and found again by row id.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/query.h"
#include "runtime/operation.h"
#include "scan/compact_numbers.h"
#include "scan/row_id_set.h"
#include "scan/row_store.h"
#include "table/table_state.h"

namespace skipstone::scan {

struct ScannedRows {
  RowIdSet row_ids;
  std::shared_ptr<const RowStore> store;
  CompactNumbers slots;  // By rank in `row_ids`. Empty if the store has no columns.
  runtime::Reservation charge;
};

// A name under which the table gives its row ids.
std::string RowIdName(const table::TableSchema& table);

// Runs `query`, whose last output column is the row id. Null if the rows take more than
// `most_bytes`.
Result<std::shared_ptr<const ScannedRows>> ScanRows(
    const std::shared_ptr<const table::TableState>& table,
    const std::shared_ptr<const plan::Query>& query, int64_t most_bytes, Operation& operation);

// Calls `visit` for each batch of the query. If the rows move to other files, it starts again.
Status ScanEach(const std::shared_ptr<const table::TableState>& table,
                const std::shared_ptr<const plan::Query>& query, Operation& operation,
                const std::function<Status(const arrow::RecordBatch&)>& visit);

// The query's batches, with `charge` covering them. Unset if they take more than `most_bytes`.
Result<std::optional<arrow::RecordBatchVector>> ScanWithin(
    const std::shared_ptr<const table::TableState>& table,
    const std::shared_ptr<const plan::Query>& query, int64_t most_bytes,
    runtime::Reservation& charge, Operation& operation);

}  // namespace skipstone::scan
