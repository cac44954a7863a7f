#include "scan/scan_run.h"

#include <arrow/table.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/short_lock.h"
#include "scan/scheduled_run.h"

namespace skipstone::scan {
namespace {

class ScanRun final : public ScheduledRun {
 public:
  ScanRun(std::shared_ptr<const plan::Query> query, std::shared_ptr<const table::TableState> table,
          std::shared_ptr<const plan::ReadTask> task, std::shared_ptr<Context> context)
      : ScheduledRun(std::move(query), std::move(table), std::move(context)),
        task_(std::move(task)) {
    ScanRun::Resume();
  }

  ~ScanRun() override { std::ignore = Close(); }

  Progress progress() const override {
    const ShortLock lock(this);
    const int64_t files = table_ ? table_->num_files()
                                 : std::ranges::count_if(task_->pieces, &plan::Piece::ends_file);
    return {.files_done = finished_ ? files : scheduler_->files_done(),
            .files_total = files,
            .rows = std::min(scheduler_->rows_found(), query_->options.limit.value_or(INT64_MAX))};
  }

 private:
  Result<std::shared_ptr<arrow::RecordBatch>> NextBatch() override { return scheduler_->Next(); }

  void Resume() override {
    auto scheduler = std::make_shared<Scheduler>(query_, table_, task_, operation_);
    if (unbounded_) scheduler->SetUnbounded();
    const ShortLock lock(this);  // progress() reads scheduler_ under one.
    scheduler_.swap(scheduler);
  }

  std::shared_ptr<const plan::ReadTask> task_;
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
