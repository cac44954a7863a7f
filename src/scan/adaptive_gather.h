// Serves requests for rows by id: with a take each, or from one scan once that is cheaper.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "scan/gather_cost.h"
#include "scan/scanned_rows.h"
#include "skipstone/gather_options.h"

namespace skipstone::scan {

// It scans when the takes done, and those foreseen, together cost more than the scan. With no
// foresight that is never much more than twice the cost of the better choice. Thread-safe.
// REQUIRES: every operation is of one context, which outlives this.
class AdaptiveGather {
 public:
  // Only rows that match `within` will be asked for, so the scan may leave out the others.
  static Result<std::unique_ptr<AdaptiveGather>> Make(
      std::shared_ptr<const table::TableState> table, const GatherOptions& options,
      const Filter& within = {});

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  bool has_filter() const { return !filter_.conjuncts.empty(); }
  GatherReport report() const;

  // Says that about `rows` scattered ids will come, in so many requests. True if that calls for a
  // scan, which is best done before the caller's threads are all busy.
  Result<bool> Expect(double rows, double requests, Operation& operation);
  // Scans now, unless takes are forced or the budget refuses, in which case it gives null.
  Result<const ScannedRows*> Scan(Operation& operation);
  const ScannedRows* scanned() const { return scanned_; }
  // Of every row that matches the filter, ascending. It holds the rows too, if Scan() can.
  Result<std::vector<int64_t>> MatchingRowIds(Operation& operation);

  // Sets out[i] to whether row_ids[i] matches the filter. REQUIRES: each names a row.
  Status Test(std::span<const int64_t> row_ids, std::span<uint8_t> out, Operation& operation);
  // The output columns. A row that is absent, or was filtered out of the scan, is an error.
  Result<StoredRows> Fetch(std::span<const int64_t> row_ids, Operation& operation);
  // Both together, for ids that nobody vouches for.
  Result<StoredRows> FetchMatching(std::span<const int64_t> row_ids, Operation& operation);

 private:
  // The columns that one kind of take reads.
  struct Side {
    std::shared_ptr<const plan::Query> query;
    std::vector<int> columns;  // Into scan_query_->columns.
  };
  using Lock = std::unique_lock<std::timed_mutex>;

  AdaptiveGather() = default;
  Side MakeSide(std::vector<filter::ColumnPath> paths) const;

  Result<Lock> Acquire(Operation& operation);
  // These three need the lock.
  bool MayScan() const { return lookup_ != Lookup::kTake && !refused_ && scanned_ == nullptr; }
  Result<const GatherCost*> Cost(Operation& operation);
  Status RunScan(Operation& operation);

  // Unset if the scan has been done, and should serve the request.
  Result<std::optional<StoredRows>> TakeUnlessScanned(const Side& side,
                                                      std::span<const int64_t> row_ids,
                                                      Operation& operation);
  Status Choose(const Side& side, std::span<const int64_t> row_ids,
                std::optional<RowIdSet>& distinct, Operation& operation);
  Status CheckExist(std::span<const int64_t> row_ids, Operation& operation) const;

  std::shared_ptr<const table::TableState> table_;
  std::shared_ptr<const plan::Query> scan_query_;
  std::shared_ptr<arrow::Schema> schema_;
  filter::BoundFilter filter_;
  Side tests_;
  Side values_;
  Lookup lookup_ = Lookup::kAuto;

  std::timed_mutex mutex_;
  std::optional<GatherCost> cost_;
  double spent_ = 0;
  double rows_to_come_ = 0;
  int64_t requests_ = 0;
  std::shared_ptr<const ScannedRows> held_;

  std::atomic<const ScannedRows*> scanned_ = nullptr;
  std::atomic<bool> refused_ = false;
  std::atomic<int64_t> takes_ = 0;
  std::atomic<int64_t> rows_taken_ = 0;
};

}  // namespace skipstone::scan
