#include "c/stream.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <atomic>
#include <optional>
#include <tuple>
#include <utility>

#include "c/options.h"
#include "c/reports.h"
#include "hosts/zero_offsets.h"

namespace skipstone::c {

// What a stream shares with the handle of its run.
struct SharedRun {
  SharedRun(std::shared_ptr<Run> started, Cancels cancels)
      : run(std::move(started)), watch(std::move(cancels)) {}

  std::shared_ptr<Run> run;
  CancelWatch watch;
  std::atomic<bool> failed = false;
  Status failure;  // Set once, before `failed`.
};

namespace {

class StreamReader final : public arrow::RecordBatchReader {
 public:
  // Without `host_schema`, the batches are passed on as they are.
  StreamReader(std::shared_ptr<SharedRun> shared, std::shared_ptr<arrow::Schema> host_schema)
      : shared_(std::move(shared)), host_schema_(std::move(host_schema)) {}
  ~StreamReader() override { std::ignore = shared_->run->Close(); }

  std::shared_ptr<arrow::Schema> schema() const override {
    return host_schema_ ? host_schema_ : shared_->run->schema();
  }

  // A stream that has failed must never look as if it had reached its end.
  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    if (!shared_->failed) {
      Status status = Watched(shared_->watch, [&] { return Read(*batch); });
      if (status.ok()) return status;
      shared_->failure = std::move(status);
      shared_->failed = true;
      std::ignore = shared_->run->Close();
    }
    // The stream's error is the whole status as text, where the kind would only be noise.
    return shared_->failure.WithDetail(nullptr);
  }

 private:
  Status Read(std::shared_ptr<arrow::RecordBatch>& batch) {
    if (shared_->watch.cancelled()) return Error(ErrorKind::kCancelled, "interrupted");
    ARROW_RETURN_NOT_OK(shared_->run->ReadNext(&batch));
    if (!batch || !host_schema_) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(batch, CastForHost(*batch, host_schema_));
    return hosts::WithZeroOffsets(*batch).Value(&batch);
  }

  std::shared_ptr<SharedRun> shared_;
  std::shared_ptr<arrow::Schema> host_schema_;
};

}  // namespace
}  // namespace skipstone::c

struct skipstone_run {
  std::shared_ptr<skipstone::c::SharedRun> shared;
};

namespace skipstone::c {

Status PutRows(const Result<std::shared_ptr<arrow::Table>>& rows, ArrowArrayStream* out) {
  ARROW_RETURN_NOT_OK(rows.status());
  return arrow::ExportRecordBatchReader(std::make_shared<arrow::TableBatchReader>(*rows), out);
}

Status PutRun(const std::function<Result<std::shared_ptr<Run>>()>& start, const Cancels& cancels,
              const skipstone_option* options, size_t n_options, ArrowArrayStream* out,
              skipstone_run** run) {
  Options given(options, n_options);
  const std::optional<Host> host = given.ForHost();
  ARROW_RETURN_NOT_OK(given.Check());
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<Run> started, start());
  std::shared_ptr<arrow::Schema> host_schema;
  if (host) {
    ARROW_ASSIGN_OR_RAISE(host_schema, HostSchema(*started->schema(), *host));
  }
  auto handle = std::make_unique<skipstone_run>();
  handle->shared = std::make_shared<SharedRun>(std::move(started), cancels);
  ARROW_RETURN_NOT_OK(arrow::ExportRecordBatchReader(
      std::make_shared<StreamReader>(handle->shared, std::move(host_schema)), out));
  if (run != nullptr) *run = handle.release();
  return Status::OK();
}

}  // namespace skipstone::c

using namespace skipstone;
using namespace skipstone::c;

void skipstone_run_cancel(skipstone_run* run) {
  if (run != nullptr) run->shared->watch.Cancel();
}

skipstone_code skipstone_run_status(const skipstone_run* run, skipstone_error** error) {
  return Call({run}, error,
              [&] { return run->shared->failed ? run->shared->failure : Status::OK(); });
}

skipstone_code skipstone_run_stats(const skipstone_run* run, skipstone_buffer* out,
                                   skipstone_error** error) {
  return Call({run, out}, error, [&] { return PutBuffer(ToJson(run->shared->run->stats()), out); });
}

void skipstone_run_free(skipstone_run* run) { delete run; }
