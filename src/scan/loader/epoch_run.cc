#include "scan/loader/epoch_run.h"

#include <arrow/table.h>
#include <arrow/util/byte_size.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <tuple>
#include <utility>

#include "plan/fetch_query.h"
#include "scan/loader/epoch_order.h"
#include "scan/loader/window.h"

namespace skipstone::scan {
namespace {

// Reads an epoch's windows in turn. They start at one batch, so that the first comes soon.
class WindowSource {
 public:
  struct Fetched {
    arrow::RecordBatchVector batches;  // The last is next.
    runtime::Reservation charge;
  };

  WindowSource(std::shared_ptr<const plan::Query> query, std::shared_ptr<const NumberedRows> rows,
               const LoaderOptions& loader, const EpochOptions& epoch)
      : query_(std::move(query)),
        fetch_(plan::FetchQuery(*query_)),
        rows_(std::move(rows)),
        order_(rows_->size(), loader, epoch.epoch),
        next_batch_(epoch.first_batch),
        stride_(epoch.stride) {}

  bool done() const { return next_batch_ >= order_.num_batches(); }

  // REQUIRES: !done()
  Result<Fetched> Next(Operation& operation) {
    for (;;) {
      auto fetched = CatchExceptions([&] { return Fetch(operation); });
      if (fetched.ok() || KindOf(fetched.status()) != ErrorKind::kFile) return fetched;
      ARROW_ASSIGN_OR_RAISE(auto moved, rows_->table()->Relocate(operation));
      if (!moved) return fetched;
      ARROW_ASSIGN_OR_RAISE(auto rows, NumberedRows::Find(std::move(moved), *query_, operation));
      if (rows->fingerprint() != rows_->fingerprint()) {
        return Error(ErrorKind::kRowId,
                     "maintenance has renumbered or removed rows during the epoch; make a new "
                     "loader");
      }
      rows_ = std::move(rows);
    }
  }

 private:
  static constexpr int64_t kBookkeepingBytes = 64;  // For each row.
  // Enough to share the cost of opening a row group, unless its pages hold many rows.
  static constexpr int64_t kUsualBytes = 32 << 20;
  static constexpr int64_t kMostBytes = 512 << 20;

  Result<Fetched> Fetch(Operation& operation) {
    Window window;
    std::vector<int64_t> numbers;
    int64_t expected = 0;
    int64_t batch = next_batch_;
    for (int64_t before = 0; batch < order_.num_batches(); batch += stride_) {
      if (!window.ends.empty() && expected + (expected - before) > wanted_bytes_) break;
      ARROW_RETURN_NOT_OK(operation.Poll());
      before = expected;
      numbers.clear();
      order_.AddRows(batch, numbers);
      for (const int64_t number : numbers) {
        const int64_t file = window.addresses.emplace_back(rows_->AddressOf(number)).file;
        expected += kBookkeepingBytes + std::max(measured_row_bytes_, rows_->row_bytes(file));
      }
      window.ends.push_back(std::ssize(window.addresses));
    }

    runtime::MemoryBudget& budget = operation.runtime().budget;
    const runtime::Reservation working(budget, 2 * expected);
    const int64_t read_before = operation.stats().bytes_read;
    Fetched fetched;
    ARROW_ASSIGN_OR_RAISE(fetched.batches, ReadWindow(*rows_->table(), *fetch_, window, operation));
    std::ranges::reverse(fetched.batches);
    int64_t bytes = 0;
    for (const auto& each : fetched.batches) bytes += arrow::util::TotalBufferSize(*each);
    fetched.charge = runtime::Reservation(budget, bytes);

    next_batch_ = batch;
    measured_row_bytes_ = bytes / std::max<int64_t>(1, std::ssize(window.addresses));
    const bool reads_much_more = operation.stats().bytes_read - read_before > 4 * bytes;
    const int64_t most = reads_much_more ? kMostBytes : std::max(kUsualBytes, wanted_bytes_);
    // A window is held twice while it is read, and the one before it once.
    wanted_bytes_ = std::min({8 * std::max(expected, bytes), most, budget.limit() / 8});
    return fetched;
  }

  std::shared_ptr<const plan::Query> query_;
  std::shared_ptr<const plan::Query> fetch_;
  std::shared_ptr<const NumberedRows> rows_;
  EpochOrder order_;
  int64_t next_batch_;
  int64_t stride_;
  int64_t wanted_bytes_ = 0;
  int64_t measured_row_bytes_ = 0;  // A file's own sizes do not show what a dictionary expands to.
};

class EpochRun final : public Run {
 public:
  EpochRun(std::shared_ptr<arrow::Schema> schema, int64_t files, WindowSource source,
           std::shared_ptr<Context> context)
      : operation_(std::move(context)),
        schema_(std::move(schema)),
        files_(files),
        source_(std::make_unique<WindowSource>(std::move(source))) {}
  ~EpochRun() override { Halt(); }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  Stats stats() const override { return operation_.stats(); }
  Progress progress() const override { return {finished_ ? files_ : 0, files_, rows_given_}; }
  Result<std::shared_ptr<arrow::Table>> ReadAll() override { return ToTable(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    *out = nullptr;
    if (finished_) return Status::OK();
    ARROW_RETURN_NOT_OK(outcome_);
    if (process_ != getpid()) {
      return Error(ErrorKind::kArgument, "this run was started before a fork; start a new one");
    }
    if (ready_.batches.empty()) outcome_ = CatchExceptions([&] { return Refill(); });
    operation_.FlushWarnings();
    if (ready_.batches.empty()) {
      finished_ = outcome_.ok();
      Halt();
      return outcome_;
    }
    *out = std::move(ready_.batches.back());
    ready_.batches.pop_back();
    rows_given_ += (*out)->num_rows();
    return Status::OK();
  }

  Status Close() override {
    if (outcome_.ok()) outcome_ = Error(ErrorKind::kArgument, "this run is closed");
    Halt();
    return Status::OK();
  }

 private:
  using Fetched = WindowSource::Fetched;

  // REQUIRES: no window is being read.
  Status ReadAhead() {
    if (source_->done()) return Status::OK();
    const auto job = std::make_shared<std::packaged_task<Result<Fetched>()>>(
        [this] { return source_->Next(operation_); });
    coming_ = job->get_future();
    return operation_.runtime().io.Spawn([job] { (*job)(); });
  }

  Status Refill() {
    ready_ = {};
    if (!coming_.valid()) ARROW_RETURN_NOT_OK(ReadAhead());
    if (!coming_.valid()) return Status::OK();
    do {
      ARROW_RETURN_NOT_OK(operation_.Poll());
    } while (coming_.wait_for(Operation::kPollInterval) != std::future_status::ready);
    ARROW_ASSIGN_OR_RAISE(Fetched fetched, coming_.get());
    ARROW_RETURN_NOT_OK(ReadAhead());
    ready_ = std::move(fetched);
    return Status::OK();
  }

  void Halt() {
    if (process_ != getpid()) {
      // The thread that was changing it did not come along.
      std::ignore = source_.release();
      return;
    }
    operation_.Cancel();
    // Taking the result frees it here, and not on a pool thread after the context has gone.
    if (coming_.valid()) std::ignore = CatchExceptions([&] { return coming_.get(); });
    ready_ = {};
  }

  Operation operation_;  // Keeps the budget alive for the members below.
  std::shared_ptr<arrow::Schema> schema_;
  int64_t files_;
  std::unique_ptr<WindowSource> source_;  // A pool thread's while `coming_` is valid.
  std::future<Result<Fetched>> coming_;
  Fetched ready_;
  Status outcome_;
  std::atomic<bool> finished_ = false;
  std::atomic<int64_t> rows_given_ = 0;
  pid_t process_ = getpid();
};

}  // namespace

std::shared_ptr<Run> RunEpoch(std::shared_ptr<const plan::Query> query,
                              std::shared_ptr<const NumberedRows> rows, const LoaderOptions& loader,
                              const EpochOptions& epoch, std::shared_ptr<Context> context) {
  auto schema = query->schema;
  const int64_t files = rows->table()->num_files();
  return std::make_shared<EpochRun>(std::move(schema), files,
                                    WindowSource(std::move(query), std::move(rows), loader, epoch),
                                    std::move(context));
}

}  // namespace skipstone::scan
