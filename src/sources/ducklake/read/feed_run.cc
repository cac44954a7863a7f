// A data file can hold the changes of many snapshots, and reading it once for each would cost what
// the snapshots cost, not what their rows do. So the range is read in windows. A window in which
// nothing is mixed is passed on as it is read. Any other is gathered and sorted, and is read again
// with fewer snapshots if it outgrows its share of the budget.
#include "sources/ducklake/read/feed_run.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "scan/scheduled_run.h"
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

class FeedRun final : public scan::ScheduledRun {
 public:
  FeedRun(std::shared_ptr<const plan::Query> query, ChangeFeed::Ptr changes,
          std::shared_ptr<Context> context)
      : ScheduledRun(std::move(query), std::move(changes), std::move(context)),
        range_(feed().range()),
        files_(feed().num_files()),
        sorter_(query_->schema, operation_.runtime().budget) {
    FeedRun::Resume();
  }

  ~FeedRun() override { std::ignore = Close(); }

  Progress progress() const override {
    return {finished_ ? files_ : std::min(files_, files_done_.load()), files_, rows_given_};
  }

 private:
  const ChangeFeed& feed() const { return static_cast<const ChangeFeed&>(*table_); }
  int64_t most_bytes() const { return operation_.runtime().budget.limit() / 4; }

  bool CanResume() const override { return window_bytes_ == 0; }

  void Resume() override {
    next_ = rows_given_ > 0 ? window_.first : range_.first;
    if (rows_given_ > 0) return;
    // Under a limit, the first snapshots may be enough.
    width_ = query_->options.limit ? 1 : range_.last - range_.first + 1;
    files_done_ = 0;
  }

  Result<std::shared_ptr<arrow::RecordBatch>> NextBatch() override {
    for (;;) {
      ARROW_RETURN_NOT_OK(operation_.Poll());
      if (!sorter_.empty()) return sorter_.Next();
      if (!scheduler_) {
        if (next_ > range_.last) return nullptr;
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
  }

  Status StartWindow() {
    const int64_t mixed = feed().FirstMixed(next_);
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
    StopReading();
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
        query, window_ == range_ ? table_ : feed().Within(window_), nullptr, operation_);
    if (unbounded_ && !query_->options.limit) scheduler_->SetUnbounded();
  }

  Result<std::shared_ptr<arrow::RecordBatch>> Read() {
    auto batch = scheduler_->Next();
    files_done_ = files_before_ + scheduler_->files_done();
    return batch;
  }

  void StopReading() override {
    if (scheduler_) std::exchange(scheduler_, nullptr)->Stop();
    sorter_.Clear();
  }

  Interval range_;
  int64_t files_;
  ChangeSorter sorter_;
  Interval window_;           // What scheduler_ reads, which is null between two.
  int64_t window_bytes_ = 0;  // Those that have been passed on.
  int64_t next_ = 0;          // The first snapshot that has not been read to its end.
  int64_t width_ = 0;         // Of the next window that is mixed.
  int64_t files_before_ = 0;
  std::atomic<int64_t> files_done_ = 0;
};

}  // namespace

std::shared_ptr<Run> RunFeed(std::shared_ptr<const plan::Query> query, ChangeFeed::Ptr feed,
                             std::shared_ptr<Context> context) {
  return std::make_shared<FeedRun>(std::move(query), std::move(feed), std::move(context));
}

}  // namespace skipstone::ducklake
