// A data file can hold the changes of many snapshots, and reading it once for each would cost what
// the snapshots cost, not what their rows do. So the range is read in windows. A window in which
// nothing is mixed is passed on as it is read. Any other is gathered and sorted, and is read again
// with fewer snapshots if it outgrows its share of the budget.
#include "sources/ducklake/read/feed_run.h"

#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "scan/scheduler.h"
#include "sources/ducklake/read/change_sorter.h"

namespace skipstone::ducklake {
namespace {

// The same rows in the order of the "files", with the columns that a ChangeSorter takes.
Result<std::shared_ptr<const plan::Query>> ForSorting(const plan::Query& query) {
  std::vector<filter::ColumnPath> wanted;
  const arrow::Schema& names = query.table->name_schema();
  int snapshot = names.num_fields() - 1;
  while (snapshot > 0 && query.table->meta_column(snapshot) != table::MetaColumn::kSnapshotId)
    --snapshot;
  if (snapshot == 0) {
    return Error(ErrorKind::kSchema,
                 "the changes cannot be put in order, since the table has columns called both "
                 "snapshot_id and _snapshot_id; rename one");
  }
  for (const int index : {snapshot, 0}) {
    wanted.push_back({{index}, names.field(index)->name(), names.field(index)->type()});
  }
  auto sorting = std::make_shared<plan::Query>(*query.WithMoreOutput(wanted));
  sorting->options.ordered = true;
  sorting->options.limit.reset();
  return sorting;
}

class FeedRun final : public Run {
 public:
  FeedRun(std::shared_ptr<const plan::Query> query, ChangeFeed::Ptr feed,
          std::shared_ptr<Context> context)
      : query_(std::move(query)),
        feed_(std::move(feed)),
        range_(feed_->range()),
        files_(feed_->num_files()),
        operation_(std::move(context)),
        sorter_(query_->schema, operation_.runtime().budget) {
    Rewind();
  }

  ~FeedRun() override { std::ignore = FeedRun::Close(); }

  std::shared_ptr<arrow::Schema> schema() const override { return query_->schema; }
  Stats stats() const override { return operation_.stats(); }
  Progress progress() const override {
    return {finished_ ? files_ : std::min(files_, files_done_.load()), files_, rows_given_};
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    for (;;) {
      auto batch = Pull();
      if (batch.ok()) return std::move(batch).Value(out);
      ARROW_RETURN_NOT_OK(Recover(batch.status(), /*can_resume=*/window_bytes_ == 0));
      next_ = window_.first;
    }
  }

  Result<std::shared_ptr<arrow::Table>> ReadAll() override {
    const bool can_restart = rows_given_ == 0;
    arrow::RecordBatchVector batches;
    unbounded_ = true;
    if (scheduler_ && process_ == getpid()) scheduler_->SetUnbounded();
    for (;;) {
      auto batch = Pull();
      if (!batch.ok()) {
        ARROW_RETURN_NOT_OK(Recover(batch.status(), can_restart));
        batches.clear();
        Rewind();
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
  int64_t rows_left() const { return query_->options.limit.value_or(INT64_MAX) - rows_given_; }
  int64_t most_bytes() const { return operation_.runtime().budget.limit() / 4; }

  void Rewind() {
    next_ = range_.first;
    // Under a limit, the first snapshots may be enough.
    width_ = query_->options.limit ? 1 : range_.last - range_.first + 1;
    rows_given_ = 0;
    files_done_ = 0;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Pull() {
    if (finished_) return nullptr;
    ARROW_RETURN_NOT_OK(outcome_);
    if (process_ != getpid()) {
      return Error(ErrorKind::kArgument, "this run was started before a fork; start a new one");
    }
    ARROW_ASSIGN_OR_RAISE(auto batch, CatchExceptions([&] { return Next(); }));
    if (!batch) {
      finished_ = true;
      Halt();
      return nullptr;
    }
    if (batch->num_rows() > rows_left()) batch = batch->Slice(0, rows_left());
    rows_given_ += batch->num_rows();
    return batch;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Next() {
    while (rows_left() > 0) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      if (!sorter_.empty()) return sorter_.Next();
      if (!scheduler_) {
        if (next_ > range_.last) break;
        ARROW_RETURN_NOT_OK(StartWindow());
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(auto batch, Read());
      if (batch) {
        window_bytes_ += 1 + arrow::util::TotalBufferSize(*batch);
        return batch;
      }
      EndWindow(window_bytes_);
    }
    return nullptr;
  }

  Status StartWindow() {
    const int64_t mixed = feed_->FirstMixed(next_);
    window_ = {next_, mixed > next_ ? mixed - 1 : std::min(range_.last, next_ + width_ - 1)};
    window_bytes_ = 0;
    if (mixed > next_ || window_.first == window_.last) {
      const auto query = std::make_shared<plan::Query>(*query_);
      query->options.ordered = true;
      if (query->options.limit) query->options.limit = rows_left();
      Scan(query);
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const auto query, ForSorting(*query_));
    Scan(query);
    while ((unbounded_ && !query_->options.limit) || sorter_.bytes() <= most_bytes()) {
      ARROW_ASSIGN_OR_RAISE(const auto batch, Read());
      if (!batch) {
        EndWindow(sorter_.bytes());
        return Status::OK();
      }
      ARROW_RETURN_NOT_OK(sorter_.Add(*batch));
    }
    width_ =
        std::max<int64_t>(1, (std::min(sorter_.last_snapshot(), window_.last) - next_ + 1) / 2);
    StopScan();
    return Status::OK();
  }

  void EndWindow(int64_t bytes) {
    std::exchange(scheduler_, nullptr)->Stop();
    next_ = window_.last + 1;
    if (bytes < most_bytes() / 2) width_ = std::min(2 * width_, range_.last - range_.first + 1);
  }

  void Scan(const std::shared_ptr<const plan::Query>& query) {
    files_before_ = files_done_;
    scheduler_ = std::make_shared<scan::Scheduler>(
        query, window_ == range_ ? feed_ : feed_->Within(window_), nullptr, operation_);
    if (unbounded_ && !query_->options.limit) scheduler_->SetUnbounded();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Read() {
    auto batch = scheduler_->Next();
    files_done_ = files_before_ + scheduler_->files_done();
    return batch;
  }

  // Drops what has been read of the window.
  void StopScan() {
    if (scheduler_) std::exchange(scheduler_, nullptr)->Stop();
    sorter_.Clear();
  }

  void Halt() {
    if (process_ != getpid()) {
      // The threads that worked on it did not come along, and its mutex may be held for good.
      std::ignore = new std::shared_ptr<scan::Scheduler>(scheduler_);  // NOLINT: leaked on purpose.
      return;
    }
    operation_.Cancel();
    StopScan();
    operation_.FlushWarnings();
  }

  // OK if maintenance has moved the rows to other files, where they can be read. Otherwise the
  // error stands, for this call and every later one.
  Status Recover(const Status& failure, bool can_resume) {
    if (!outcome_.ok()) return outcome_;
    outcome_ = failure;
    if (KindOf(failure) == ErrorKind::kFile) {
      StopScan();
      const auto moved = feed_->Relocate(operation_);
      if (!moved.ok()) {
        outcome_ = moved.status();
      } else if (*moved && can_resume) {
        feed_ = std::static_pointer_cast<const ChangeFeed>(*moved);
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

  std::shared_ptr<const plan::Query> query_;
  ChangeFeed::Ptr feed_;
  Interval range_;
  int64_t files_;
  Operation operation_;
  ChangeSorter sorter_;
  std::shared_ptr<scan::Scheduler> scheduler_;  // Reads the window. Null between two.
  Interval window_;
  int64_t window_bytes_ = 0;  // Those that have been passed on.
  int64_t next_ = 0;          // The first snapshot that has not been read to its end.
  int64_t width_ = 0;         // Of the next window that is mixed.
  int64_t files_before_ = 0;
  pid_t process_ = getpid();
  bool unbounded_ = false;
  std::atomic<bool> finished_ = false;
  std::atomic<int64_t> files_done_ = 0;
  std::atomic<int64_t> rows_given_ = 0;
  Status outcome_;
};

}  // namespace

std::shared_ptr<Run> RunFeed(std::shared_ptr<const plan::Query> query, ChangeFeed::Ptr feed,
                             std::shared_ptr<Context> context) {
  return std::make_shared<FeedRun>(std::move(query), std::move(feed), std::move(context));
}

}  // namespace skipstone::ducklake
