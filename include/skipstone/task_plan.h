// Cutting a scan into tasks for an engine that runs them, and that may want to know their keys.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/scan.h"

namespace skipstone {

struct TaskOptions {
  std::optional<int64_t> task_bytes;  // As in Scan::Plan().
  // Tasks without keys are made smaller, down to 4 MiB, until there are about this many.
  int64_t min_tasks = 1;
  // Keys of one or more columns, the most wanted first. The first one is used of which any column
  // is proven for all rows, without its other columns. A scan with a limit or order_by has no keys.
  std::vector<std::vector<std::string>> shard_by;
  // Every process plans the same tasks. Where only one plans, it may skip more without that, by
  // what it has read before.
  bool repeatable = true;
};

struct TaskPlan {
  std::vector<Task> tasks;
  // A row for each task, with the one value that all its rows have in each column, or no columns.
  // Where a field has the metadata "skipstone.buckets", the value is the number of one of so many
  // hash buckets, or null. Buckets are given for signed integers, strings, dates and timestamps in
  // microseconds, which all kinds of table hash alike. Several tasks may have the same key.
  std::shared_ptr<arrow::RecordBatch> keys;
};

// As Scan::Plan(). Under `order_by`, each task gives its own first rows, in that order.
arrow::Result<TaskPlan> PlanTasks(const Scan& scan, const TaskOptions& options);

}  // namespace skipstone
