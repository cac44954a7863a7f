#include "scan/top_rows.h"

#include <arrow/table.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "plan/fetch_query.h"
#include "scan/take.h"
#include "scan/top_search.h"
#include "table/relocating.h"

namespace skipstone::scan {
namespace {

// The other columns are fetched for the winners only.
Result<std::shared_ptr<arrow::Table>> TopRows(const table::TableState& table,
                                              const plan::Query& query, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const auto addresses, FindTopRows(table, query, operation));
  const auto fetch = plan::FetchQuery(query);
  if (fetch->reads_row_ids() && !addresses.empty()) {
    const int64_t last_file = std::ranges::max(addresses, {}, &table::RowAddress::file).file;
    ARROW_RETURN_NOT_OK(table.LearnRowIds(last_file + 1, operation));
  }
  return TakeAddresses(table, *fetch, addresses, operation);
}

// No row is known to come first until all are found, so the first read does all the work.
class TopRowsRun final : public Run {
 public:
  TopRowsRun(std::shared_ptr<const plan::Query> query,
             std::shared_ptr<const table::TableState> table, std::shared_ptr<Context> context)
      : query_(std::move(query)), table_(std::move(table)), operation_(std::move(context)) {}

  std::shared_ptr<arrow::Schema> schema() const override { return query_->schema; }
  Stats stats() const override { return operation_.stats(); }

  Progress progress() const override {
    const int64_t files = table_->num_files();
    const int64_t rows = rows_;
    if (rows >= 0) return {files, files, rows};
    return {std::min(files, operation_.stats().data_files_opened), files, 0};
  }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* out) override {
    if (!left_) left_ = Find();
    ARROW_RETURN_NOT_OK(left_->status());
    arrow::RecordBatchVector& batches = **left_;
    *out = batches.empty() ? nullptr : std::move(batches.back());
    if (*out) batches.pop_back();
    return Status::OK();
  }

  Result<std::shared_ptr<arrow::Table>> ReadAll() override { return ToTable(); }

  Status Close() override {
    const bool ended = left_ && (!left_->ok() || (*left_)->empty());
    if (!ended) left_ = Error(ErrorKind::kArgument, "this run is closed");
    return Status::OK();
  }

 private:
  Result<arrow::RecordBatchVector> Find() {
    const auto rows = table::Relocating(table_, operation_, [&](const auto& table) {
      return TopRows(*table, *query_, operation_);
    });
    operation_.FlushWarnings();
    ARROW_RETURN_NOT_OK(rows.status());
    rows_ = (*rows)->num_rows();
    ARROW_ASSIGN_OR_RAISE(auto batches, arrow::TableBatchReader(*rows).ToRecordBatches());
    std::ranges::reverse(batches);
    return batches;
  }

  std::shared_ptr<const plan::Query> query_;
  std::shared_ptr<const table::TableState> table_;
  Operation operation_;
  std::optional<Result<arrow::RecordBatchVector>> left_;  // The last is next.
  std::atomic<int64_t> rows_ = -1;
};

}  // namespace

std::shared_ptr<Run> RunTopRows(std::shared_ptr<const plan::Query> query,
                                std::shared_ptr<const table::TableState> table,
                                std::shared_ptr<Context> context) {
  return std::make_shared<TopRowsRun>(std::move(query), std::move(table), std::move(context));
}

}  // namespace skipstone::scan
