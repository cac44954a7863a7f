// What all runs that read through a Scheduler share: the limit, closing, forks, and following rows
// that maintenance moves.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "plan/query.h"
#include "scan/scheduler.h"
#include "skipstone/run.h"
#include "table/table_state.h"

namespace skipstone::scan {

// The destructor of a derived class must call Close().
class ScheduledRun : public Run {
 public:
  std::shared_ptr<arrow::Schema> schema() const final { return query_->schema; }
  Stats stats() const final { return operation_.stats(); }
  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) final;
  Result<std::shared_ptr<arrow::Table>> ReadAll() final;
  Status Close() final;

 protected:
  // `table` is null for a task, which cannot follow its rows.
  ScheduledRun(std::shared_ptr<const plan::Query> query, table::TableState::Ptr table,
               std::shared_ptr<Context> context);

  // Null at the end. It may pass the limit.
  virtual Result<std::shared_ptr<arrow::RecordBatch>> NextBatch() = 0;
  // Whether it could go on in other files without giving a row twice.
  virtual bool CanResume() const { return rows_given_ == 0; }
  // Goes on in a new table_, from the start if rows_given_ is 0.
  virtual void Resume() = 0;
  // Drops what has been read ahead.
  virtual void StopReading();

  int64_t rows_left() const { return query_->options.limit.value_or(INT64_MAX) - rows_given_; }

  const std::shared_ptr<const plan::Query> query_;
  table::TableState::Ptr table_;  // Changes only under a ShortLock, for the sake of progress().
  Operation operation_;
  std::shared_ptr<Scheduler> scheduler_;
  bool unbounded_ = false;  // The caller keeps all the rows, so the budget does not limit them.
  std::atomic<bool> finished_ = false;
  std::atomic<int64_t> rows_given_ = 0;

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> Pull();
  // OK if maintenance has moved the rows to other files, where they can be read. Otherwise the
  // error stands, for this call and every later one.
  Status Recover(const Status& failure, bool can_resume);
  void Halt();

  pid_t process_ = getpid();
  Status outcome_;
};

}  // namespace skipstone::scan
