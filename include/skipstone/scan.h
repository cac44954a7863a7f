// Filtered reads of a table: running them, explaining them, and cutting them into tasks.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/decoder.h"
#include "skipstone/filter.h"
#include "skipstone/report.h"

namespace skipstone::plan {
struct Query;
struct ReadTask;
}  // namespace skipstone::plan

namespace skipstone::table {
class TableState;
}

namespace skipstone {

struct ScanOptions {
  Filter where;
  // Column names, meta columns, or struct fields such as "s.x". Unset: every real column.
  std::optional<std::vector<std::string>> columns;
  std::optional<int64_t> limit;  // Any `limit` matching rows, or the first ones if `ordered`.
  bool ordered = false;          // Return rows in file order.
  bool skip = true;              // False: ignore all evidence, and read and test every row.
  Decoder decoder = Decoder::kTuned;
  // Such as "ts DESC, id". Under a limit, only the zones that can hold the first rows are read.
  std::string order_by;
};

struct Progress {
  int64_t files_done = 0;  // Skipped, or read to the end.
  int64_t files_total = 0;
  int64_t rows = 0;  // Matching rows found so far.
};

// One execution of a scan. It reads ahead within the memory budget, and stops when it is closed
// or destroyed. One thread at a time may read it; any thread may ask for stats() and progress().
class Run : public arrow::RecordBatchReader {
 public:
  // The remaining rows. They belong to the caller, so the budget does not limit them.
  virtual arrow::Result<std::shared_ptr<arrow::Table>> ReadAll() = 0;
  virtual Stats stats() const = 0;
  virtual Progress progress() const = 0;
};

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
  Task(std::shared_ptr<const plan::Query> query, std::shared_ptr<const plan::ReadTask> work,
       std::shared_ptr<Context> context);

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
  std::shared_ptr<const plan::Query> query_;
  std::shared_ptr<const plan::ReadTask> work_;
  std::shared_ptr<Context> context_;
};

// A checked query on one state of a table. Immutable and thread-safe; each verb runs it anew.
class Scan {
 public:
  Scan(std::shared_ptr<const table::TableState> table, std::shared_ptr<const plan::Query> query,
       std::shared_ptr<Context> context);

  std::shared_ptr<arrow::Schema> schema() const;

  arrow::Result<std::shared_ptr<arrow::Table>> ToArrow() const;
  // Reads nothing until the first batch is asked for.
  arrow::Result<std::shared_ptr<Run>> ToBatches() const;
  // Reads no data page of a zone that is proven to match fully.
  arrow::Result<int64_t> Count() const;
  // The run behind Count(): batches without columns, whose lengths add up to the count.
  arrow::Result<std::shared_ptr<Run>> ToCounts() const;

  // Reads the evidence, and no data page.
  arrow::Result<Explanation> Explain() const;
  // Reads every row, and holds each verdict against the rows that really match.
  arrow::Result<Verification> Verify() const;

  // Tasks of about `task_bytes` (default 128 MiB) each, in a repeatable order. Under a limit each
  // task returns at most that many rows, and unless all are exact the caller must cut the total.
  // A scan with `order_by` has no tasks.
  arrow::Result<std::vector<Task>> Plan(std::optional<int64_t> task_bytes = {}) const;

 private:
  friend class AlignedSide;
  friend class Graph;
  friend class PlanDriver;

  std::shared_ptr<const table::TableState> table_;
  std::shared_ptr<const plan::Query> query_;
  std::shared_ptr<Context> context_;
};

}  // namespace skipstone
