#include "scan/scheduled_run.h"

#include <arrow/table.h>

#include <tuple>
#include <utility>

#include "base/short_lock.h"

namespace skipstone::scan {

ScheduledRun::ScheduledRun(std::shared_ptr<const plan::Query> query, table::TableState::Ptr table,
                           std::shared_ptr<Context> context)
    : query_(std::move(query)), table_(std::move(table)), operation_(std::move(context)) {}

Status ScheduledRun::ReadNext(std::shared_ptr<arrow::RecordBatch>* out) {
  for (;;) {
    auto batch = Pull();
    if (batch.ok()) return std::move(batch).Value(out);
    ARROW_RETURN_NOT_OK(Recover(batch.status(), CanResume()));
    Resume();
  }
}

Result<std::shared_ptr<arrow::Table>> ScheduledRun::ReadAll() {
  const bool can_restart = rows_given_ == 0;
  arrow::RecordBatchVector batches;
  unbounded_ = true;
  if (scheduler_ && process_ == getpid()) scheduler_->SetUnbounded();
  for (;;) {
    auto batch = Pull();
    if (!batch.ok()) {
      ARROW_RETURN_NOT_OK(Recover(batch.status(), can_restart));
      batches.clear();
      rows_given_ = 0;
      Resume();
    } else if (*batch) {
      batches.push_back(*std::move(batch));
    } else {
      return arrow::Table::FromRecordBatches(query_->schema, batches);
    }
  }
}

Status ScheduledRun::Close() {
  if (!finished_ && outcome_.ok()) outcome_ = Error(ErrorKind::kArgument, "this run is closed");
  Halt();
  return Status::OK();
}

void ScheduledRun::StopReading() {
  if (scheduler_) scheduler_->Stop();
}

Result<std::shared_ptr<arrow::RecordBatch>> ScheduledRun::Pull() {
  if (finished_) return nullptr;
  ARROW_RETURN_NOT_OK(outcome_);
  if (process_ != getpid()) {
    return Error(ErrorKind::kArgument, "this run was started before a fork; start a new one");
  }
  std::shared_ptr<arrow::RecordBatch> batch;
  if (rows_left() > 0) {
    ARROW_ASSIGN_OR_RAISE(batch, CatchExceptions([&] { return NextBatch(); }));
  }
  if (!batch) {
    finished_ = true;
    Halt();
    return nullptr;
  }
  if (batch->num_rows() > rows_left()) batch = batch->Slice(0, rows_left());
  rows_given_ += batch->num_rows();
  return batch;
}

Status ScheduledRun::Recover(const Status& failure, bool can_resume) {
  if (!outcome_.ok()) return outcome_;
  outcome_ = failure;
  if (table_ && KindOf(failure) == ErrorKind::kFile) {
    StopReading();
    auto moved = table_->Relocate(operation_);
    if (!moved.ok()) {
      outcome_ = moved.status();
    } else if (*moved && can_resume) {
      const ShortLock lock(this);
      table_.swap(*moved);
      return outcome_ = Status::OK();
    } else if (*moved) {
      outcome_ = failure.WithMessage(
          "maintenance replaced the table's files during the scan; run it again. ",
          failure.message());
    }
  }
  Halt();
  return outcome_;
}

void ScheduledRun::Halt() {
  if (process_ != getpid()) {
    // The threads that worked on it did not come along, and its mutex may be held for good.
    std::ignore = new std::shared_ptr<Scheduler>(scheduler_);  // NOLINT: leaked on purpose.
    return;
  }
  operation_.Cancel();
  StopReading();
  operation_.FlushWarnings();
}

}  // namespace skipstone::scan
