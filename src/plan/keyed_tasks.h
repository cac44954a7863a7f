// Packing one scan's files into tasks whose rows all have the same key.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plan/prune_row_groups.h"
#include "plan/read_task.h"

namespace skipstone::plan {

struct KeyedTasks {
  std::vector<ReadTask> tasks;
  std::shared_ptr<arrow::RecordBatch> keys;  // As in TaskPlan.
};

// By those of `columns` that are proven for every row of `files`. If none is, there are no tasks
// and `keys` is null. REQUIRES: the query that planned `files` has no limit.
Result<KeyedTasks> PackByKey(const table::TableState& table,
                             std::span<const filter::ColumnPath> columns,
                             std::span<const FilePlan> files, int64_t target_bytes,
                             Operation& operation);

}  // namespace skipstone::plan
