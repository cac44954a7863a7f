// Filtered reads of a table: running them, explaining them, and cutting them into tasks.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "skipstone/aggregate_options.h"
#include "skipstone/context.h"
#include "skipstone/report.h"
#include "skipstone/run.h"
#include "skipstone/scan_options.h"

namespace skipstone {

// Neighbouring row groups of one file that have the same verdict.
struct TaskPiece {
  std::string path;
  int first_row_group = 0;
  int num_row_groups = 0;
  int64_t rows = 0;            // Before filtering.
  int64_t bytes = 0;           // Uncompressed size of the leaves that are read.
  bool fully_matched = false;  // Proven to hold only matching rows.
};

// A part of a scan that needs nothing else to run. Immutable and thread-safe.
class Task {
 public:
  std::shared_ptr<arrow::Schema> schema() const;
  std::optional<int64_t> num_rows() const;  // Set only when exact.
  int64_t bytes() const;
  std::vector<TaskPiece> pieces() const;

  // Without `context`, these use the context that the task was planned or deserialized in.
  arrow::Result<std::shared_ptr<arrow::Table>> Read(std::shared_ptr<Context> context = {}) const;
  arrow::Result<std::shared_ptr<Run>> ToBatches(std::shared_ptr<Context> context = {}) const;

  // For another process of the same version. Not a storage format.
  arrow::Result<std::string> Serialize() const;
  static arrow::Result<Task> Deserialize(std::string_view bytes,
                                         std::shared_ptr<Context> context = {});

 private:
  friend struct Access;
  struct Impl;
  explicit Task(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

// A checked query on one state of a table. Immutable and thread-safe; each verb runs it anew.
class Scan {
 public:
  std::shared_ptr<arrow::Schema> schema() const;

  arrow::Result<std::shared_ptr<arrow::Table>> ToArrow() const;
  // Reads nothing until the first batch is asked for.
  arrow::Result<std::shared_ptr<Run>> ToBatches() const;
  // Reads no data page of a zone that is proven to match fully.
  arrow::Result<int64_t> Count() const;
  // The run behind Count(): batches without columns, whose lengths add up to the count.
  arrow::Result<std::shared_ptr<Run>> ToCounts() const;
  // The keys and then the aggregates, for each group of the rows that ToArrow() would give.
  arrow::Result<std::shared_ptr<arrow::Table>> Aggregate(const AggregateOptions& options) const;

  // Reads the evidence, and no data page.
  arrow::Result<Explanation> Explain() const;
  // Reads every row, and holds each verdict against the rows that really match.
  arrow::Result<Verification> Verify() const;

  // Tasks of about `task_bytes` (default 128 MiB) each, in a repeatable order. Under a limit each
  // task returns at most that many rows, and unless all are exact the caller must cut the total.
  // A scan with `order_by` has no tasks.
  arrow::Result<std::vector<Task>> Plan(std::optional<int64_t> task_bytes = {}) const;

 private:
  friend struct Access;
  struct Impl;
  explicit Scan(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace skipstone
