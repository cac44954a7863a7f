#include "scan/scan_run.h"

#include <arrow/table.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/short_lock.h"
#include "scan/scheduler.h"

namespace skipstone::scan {
namespace {

class ScanRun final : public Run {
 public:
  ScanRun(std::shared_ptr<const plan::Query> query, std::shared_ptr<const table::TableState> table,
          std::shared_ptr<const plan::ReadTask> task, std::shared_ptr<Context> context)
      : query_(std::move(query)),
        table_(std::move(table)),
        task_(std::move(task)),
        operation_(std::move(context)) {
    Start();
  }

  ~ScanRun() override { std::ignore = ScanRun::Close(); }

  std::shared_ptr<arrow::Schema> schema() const override { return query_->schema; }
  Stats stats() const override { return operation_.stats(); }

  Progress progress() const override {
    const ShortLock lock(this);
    const int64_t files = table_ ? table_->num_files()
                                 : std::ranges::count_if(task_->pieces, &plan::Piece::ends_file);
    return {.files_done = finished_ ? files : scheduler_->files_done(),
            .files_total = files,
            .rows = std::min(scheduler_->rows_found(), query_->options.limit.value_or(INT64_MAX))};
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    for (;;) {
      auto batch = Pull();
      if (batch.ok()) return std::move(batch).Value(out);
      ARROW_RETURN_NOT_OK(Recover(batch.status(), /*can_restart=*/rows_given_ == 0));
    }
  }

  Result<std::shared_ptr<arrow::Table>> ReadAll() override {
    const bool can_restart = rows_given_ == 0;
    arrow::RecordBatchVector batches;
    unbounded_ = true;
    if (process_ == getpid()) scheduler_->SetUnbounded();
    for (;;) {
      auto batch = Pull();
      if (!batch.ok()) {
        ARROW_RETURN_NOT_OK(Recover(batch.status(), can_restart));
        batches.clear();
      } else if (*batch) {
        batches.push_back(*std::move(batch));
      } else {
        return arrow::Table::FromRecordBatches(query_->schema, batches);
      }
    }
  }

  Status Close() override {
    if (!finished_ && outcome_.ok()) outcome_ = Error(ErrorKind::kArgument, "this run is closed");
    Halt();
    return Status::OK();
  }

 private:
  void Start() {
    auto scheduler = std::make_shared<Scheduler>(query_, table_, task_, operation_);
    if (unbounded_) scheduler->SetUnbounded();
    rows_given_ = 0;
    const ShortLock lock(this);
    scheduler_.swap(scheduler);
  }

  void Halt() {
    if (process_ != getpid()) {
      // The threads that worked on it did not come along, and its mutex may be held for good.
      std::ignore = new std::shared_ptr<Scheduler>(scheduler_);  // NOLINT: leaked on purpose.
      return;
    }
    operation_.Cancel();
    scheduler_->Stop();
    operation_.FlushWarnings();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Pull() {
    if (finished_) return nullptr;
    ARROW_RETURN_NOT_OK(outcome_);
    if (process_ != getpid()) {
      return Error(ErrorKind::kArgument, "this run was started before a fork; start a new one");
    }
    const int64_t rows_left = query_->options.limit.value_or(INT64_MAX) - rows_given_;
    std::shared_ptr<arrow::RecordBatch> batch;
    if (rows_left > 0) {
      ARROW_ASSIGN_OR_RAISE(batch, CatchExceptions([&] { return scheduler_->Next(); }));
    }
    if (!batch) {
      finished_ = true;
      Halt();
      return nullptr;
    }
    if (batch->num_rows() > rows_left) batch = batch->Slice(0, rows_left);
    rows_given_ += batch->num_rows();
    return batch;
  }

  // Starts again if maintenance has moved the table's rows to other files. Otherwise the error
  // stands, for this call and every later one.
  Status Recover(const Status& failure, bool can_restart) {
    if (!outcome_.ok()) return outcome_;
    outcome_ = failure;
    if (table_ && KindOf(failure) == ErrorKind::kFile) {
      scheduler_->Stop();
      auto moved = table_->Relocate(operation_);
      if (!moved.ok()) {
        outcome_ = moved.status();
      } else if (*moved && can_restart) {
        {
          const ShortLock lock(this);
          table_.swap(*moved);
        }
        Start();
        return outcome_ = Status::OK();
      } else if (*moved) {
        outcome_ = failure.WithMessage(
            "maintenance replaced the table's files during the scan; run "
            "it again. ",
            failure.message());
      }
    }
    Halt();
    return outcome_;
  }

  std::shared_ptr<const plan::Query> query_;
  // progress() reads table_ and scheduler_ under a ShortLock, so they change only under one.
  std::shared_ptr<const table::TableState> table_;
  std::shared_ptr<const plan::ReadTask> task_;
  Operation operation_;
  std::shared_ptr<Scheduler> scheduler_;
  pid_t process_ = getpid();
  bool unbounded_ = false;
  std::atomic<bool> finished_ = false;
  int64_t rows_given_ = 0;
  Status outcome_;
};

}  // namespace

std::shared_ptr<Run> RunScan(std::shared_ptr<const plan::Query> query,
                             std::shared_ptr<const table::TableState> table,
                             std::shared_ptr<Context> context) {
  return std::make_shared<ScanRun>(std::move(query), std::move(table), nullptr, std::move(context));
}

std::shared_ptr<Run> RunTask(std::shared_ptr<const plan::Query> query,
                             std::shared_ptr<const plan::ReadTask> task,
                             std::shared_ptr<Context> context) {
  return std::make_shared<ScanRun>(std::move(query), nullptr, std::move(task), std::move(context));
}

Result<int64_t> CountRows(const plan::Query& query, std::shared_ptr<const table::TableState> table,
                          std::shared_ptr<Context> context) {
  ScanRun run(query.WithoutOutput(), std::move(table), nullptr, std::move(context));
  ARROW_ASSIGN_OR_RAISE(const auto counts, run.ReadAll());
  return counts->num_rows();
}

}  // namespace skipstone::scan
