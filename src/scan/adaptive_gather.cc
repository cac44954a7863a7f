#include "scan/adaptive_gather.h"

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "scan/take.h"
#include "table/relocating.h"

namespace skipstone::scan {
namespace {

// So few requests, of so few ids, are taken without even working out what a scan would cost.
constexpr int64_t kFreeRequests = 2;
constexpr double kFreeRows = 1024;

Status NoSuchRow(int64_t row_id) {
  return Error(ErrorKind::kRowId, "the table has no row with id ", row_id);
}

}  // namespace

Result<std::unique_ptr<AdaptiveGather>> AdaptiveGather::Make(
    std::shared_ptr<const table::TableState> table, const GatherOptions& options,
    const Filter& within) {
  const std::shared_ptr<const table::TableSchema>& schema = table->schema();
  ARROW_ASSIGN_OR_RAISE(const auto asked, plan::Query::Make(schema, {.where = options.where,
                                                                     .columns = options.columns}));
  std::vector<std::string> names = options.columns.value_or(asked->schema->field_names());
  names.push_back(RowIdName(*schema));

  std::unique_ptr<AdaptiveGather> gather(new AdaptiveGather);
  Filter both = asked->options.where;
  if (!within.empty()) {
    ARROW_ASSIGN_OR_RAISE(Expr condition, filter::TreeOf(within));
    both.Require(std::move(condition));
    for (const auto& [name, param] : within.params) both.params[name] = param;
  }
  ARROW_ASSIGN_OR_RAISE(const auto named, plan::Query::Make(schema, {.where = std::move(both),
                                                                     .columns = std::move(names)}));
  const auto with_ids = std::make_shared<plan::Query>(*named);
  with_ids->wants_all_columns = asked->wants_all_columns;
  gather->scan_query_ = with_ids;
  gather->table_ = std::move(table);
  gather->filter_ = asked->filter;
  gather->lookup_ = options.lookup;
  gather->rows_to_come_ = static_cast<double>(options.expected_rows);

  gather->schema_ = asked->schema;
  gather->tests_ = gather->MakeSide(asked->filter.columns);
  std::vector<filter::ColumnPath> output;
  for (const int column : asked->output) output.push_back(asked->columns[column]);
  gather->values_ = gather->MakeSide(std::move(output));
  return gather;
}

AdaptiveGather::Side AdaptiveGather::MakeSide(std::vector<filter::ColumnPath> paths) const {
  Side side{plan::Query::Unfiltered(*scan_query_, std::move(paths))};
  const std::vector<filter::ColumnPath>& scanned = scan_query_->columns;
  for (const filter::ColumnPath& path : side.query->columns) {
    const auto found = std::ranges::find(scanned, path.id(), &filter::ColumnPath::id);
    if (found != scanned.end()) side.columns.push_back(static_cast<int>(found - scanned.begin()));
  }
  return side;
}

GatherReport AdaptiveGather::report() const {
  const ScannedRows* const rows = scanned_;
  return {.takes = takes_,
          .rows_taken = rows_taken_,
          .rows_scanned = rows != nullptr ? rows->row_ids.size() : -1,
          .bytes_held = rows != nullptr ? rows->charge.bytes() : 0,
          .scan_refused = refused_};
}

// The holder may be scanning, so the wait must stay open to Ctrl-C.
Result<AdaptiveGather::Lock> AdaptiveGather::Acquire(Operation& operation) {
  Lock lock(mutex_, std::defer_lock);
  while (!lock.try_lock_for(Operation::kPollInterval)) ARROW_RETURN_NOT_OK(operation.Poll());
  return lock;
}

Result<const GatherCost*> AdaptiveGather::Cost(Operation& operation) {
  if (!cost_) {
    ARROW_ASSIGN_OR_RAISE(cost_, table::Relocating(table_, operation, [&](const auto& table) {
                            return GatherCost::Sample(*table, *scan_query_, operation);
                          }));
  }
  return &*cost_;
}

Status AdaptiveGather::RunScan(Operation& operation) {
  // The rest is for whatever consumes the rows, and for the scan's own buffers.
  const runtime::MemoryBudget& budget = operation.runtime().budget;
  const int64_t most_bytes = (budget.limit() - budget.used()) / 2;
  bool hopeless = false;
  if (scan_query_->filter.conjuncts.empty()) {
    ARROW_ASSIGN_OR_RAISE(const GatherCost* const cost, Cost(operation));
    hopeless = cost->ScanBytes() > static_cast<double>(most_bytes);
  }
  if (!hopeless) {
    ARROW_ASSIGN_OR_RAISE(held_, ScanRows(table_, scan_query_, most_bytes, operation));
  }
  refused_ = !held_;
  scanned_ = held_.get();
  return Status::OK();
}

Result<const ScannedRows*> AdaptiveGather::Scan(Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const Lock lock, Acquire(operation));
  if (MayScan()) ARROW_RETURN_NOT_OK(RunScan(operation));
  return scanned();
}

Result<std::vector<int64_t>> AdaptiveGather::MatchingRowIds(Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const ScannedRows* const held, Scan(operation));
  if (held != nullptr) return held->row_ids.Members();
  ScanOptions options = scan_query_->options;
  options.columns = {RowIdName(*scan_query_->table)};
  ARROW_ASSIGN_OR_RAISE(const auto query,
                        plan::Query::Make(scan_query_->table, std::move(options)));
  ARROW_ASSIGN_OR_RAISE(const auto ids, ScanRows(table_, query, INT64_MAX, operation));
  return ids->row_ids.Members();
}

Result<bool> AdaptiveGather::Expect(double rows, double requests, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(const Lock lock, Acquire(operation));
  rows_to_come_ = rows;
  if (!MayScan() || lookup_ == Lookup::kScan) return MayScan();
  if (rows <= kFreeRows) return false;
  ARROW_ASSIGN_OR_RAISE(const GatherCost* const cost, Cost(operation));
  const std::vector<int>& columns = (has_filter() ? tests_ : values_).columns;
  const double foreseen = (rows * GatherCost::TakePerRow(columns)) +
                          (requests * cost->TakePages(columns, rows / requests));
  return spent_ + foreseen >= cost->Scan();
}

// Scans if it is time to. It sets `distinct` if it had to find those ids.
Status AdaptiveGather::Choose(const Side& side, std::span<const int64_t> row_ids,
                              std::optional<RowIdSet>& distinct, Operation& operation) {
  ARROW_ASSIGN_OR_RAISE(Lock lock, Acquire(operation));
  if (!MayScan()) return Status::OK();
  if (lookup_ == Lookup::kScan) return RunScan(operation);

  const auto rows = static_cast<double>(row_ids.size());
  const double foreseen = std::max(rows_to_come_, rows);
  rows_to_come_ = foreseen - rows;
  if (++requests_ <= kFreeRequests && foreseen <= kFreeRows) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const GatherCost* const cost, Cost(operation));
  double take = rows * GatherCost::TakePerRow(side.columns);
  const auto scan_is_cheaper = [&] { return spent_ + (take * foreseen / rows) >= cost->Scan(); };
  if (!scan_is_cheaper()) {
    lock.unlock();
    const std::vector<int64_t> ids = distinct.emplace(std::span(&row_ids, 1)).Members();
    ARROW_ASSIGN_OR_RAISE(const auto addresses,
                          table::Relocating(table_, operation, [&](const auto& t) {
                            return t->Locate(ids, operation);
                          }));
    take += cost->TakePages(side.columns, addresses);
    ARROW_ASSIGN_OR_RAISE(lock, Acquire(operation));
  }
  if (scan_is_cheaper() && MayScan()) return RunScan(operation);
  spent_ += take;
  return Status::OK();
}

Result<std::optional<StoredRows>> AdaptiveGather::TakeUnlessScanned(
    const Side& side, std::span<const int64_t> row_ids, Operation& operation) {
  std::optional<RowIdSet> distinct;
  if (scanned() == nullptr) ARROW_RETURN_NOT_OK(Choose(side, row_ids, distinct, operation));
  if (scanned() != nullptr) return std::nullopt;

  if (!distinct) distinct.emplace(std::span(&row_ids, 1));
  const std::vector<int64_t> ids = distinct->Members();
  ARROW_ASSIGN_OR_RAISE(const auto taken,
                        table::Relocating(table_, operation, [&](const auto& table) {
                          return TakeRowIds(*table, *side.query, ids, Missing::kSkip, operation);
                        }));
  if (taken->num_rows() != std::ssize(ids)) ARROW_RETURN_NOT_OK(CheckExist(ids, operation));
  ++takes_;
  rows_taken_ += std::ssize(ids);
  StoredRows rows{.slots = std::vector<Slot>(row_ids.size())};
  ARROW_ASSIGN_OR_RAISE(rows.store, RowStore::Of(*taken));
  for (size_t i = 0; i < row_ids.size(); ++i) rows.slots[i] = distinct->Rank(row_ids[i]);
  return rows;
}

Status AdaptiveGather::CheckExist(std::span<const int64_t> row_ids, Operation& operation) const {
  const std::vector<int64_t> ids = RowIdSet(std::span(&row_ids, 1)).Members();
  ARROW_ASSIGN_OR_RAISE(const auto addresses,
                        table::Relocating(table_, operation, [&](const auto& table) {
                          return table->Locate(ids, operation);
                        }));
  const auto absent = std::ranges::find(addresses, -1, &table::RowAddress::file);
  return absent == addresses.end() ? Status::OK() : NoSuchRow(ids[absent - addresses.begin()]);
}

Status AdaptiveGather::Test(std::span<const int64_t> row_ids, std::span<uint8_t> out,
                            Operation& operation) {
  if (row_ids.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto taken, TakeUnlessScanned(tests_, row_ids, operation));
  if (!taken) {
    scanned()->row_ids.Test(row_ids, out);
    return Status::OK();
  }
  std::vector<int> columns(filter_.columns.size());
  std::iota(columns.begin(), columns.end(), 0);
  ARROW_ASSIGN_OR_RAISE(const auto matches, taken->store->Match(filter_, columns, operation));
  for (size_t i = 0; i < out.size(); ++i) out[i] = matches[taken->slots[i]];
  return Status::OK();
}

Result<StoredRows> AdaptiveGather::Fetch(std::span<const int64_t> row_ids, Operation& operation) {
  if (row_ids.empty()) return StoredRows{std::make_shared<RowStore>(schema())};
  ARROW_ASSIGN_OR_RAISE(auto taken, TakeUnlessScanned(values_, row_ids, operation));
  if (taken) return *std::move(taken);
  const ScannedRows& all = *scanned();
  StoredRows rows{all.store, std::vector<Slot>(row_ids.size())};
  for (size_t i = 0; i < row_ids.size(); ++i) {
    const int64_t rank = all.row_ids.Rank(row_ids[i]);
    if (rank == RowIdSet::kAbsent) return NoSuchRow(row_ids[i]);
    rows.slots[i] = static_cast<Slot>(rank);
  }
  if (!all.slots.empty()) {
    for (Slot& slot : rows.slots) slot = all.slots[slot];
  }
  return rows;
}

Result<StoredRows> AdaptiveGather::FetchMatching(std::span<const int64_t> row_ids,
                                                 Operation& operation) {
  if (!has_filter()) return Fetch(row_ids, operation);
  std::vector<uint8_t> matches(row_ids.size());
  ARROW_RETURN_NOT_OK(Test(row_ids, matches, operation));
  std::vector<int64_t> kept;
  std::vector<int64_t> dropped;
  for (size_t i = 0; i < row_ids.size(); ++i) (matches[i] ? kept : dropped).push_back(row_ids[i]);
  // To the scan, a row that does not exist looks like one that does not match.
  if (scanned() != nullptr) ARROW_RETURN_NOT_OK(CheckExist(dropped, operation));
  return Fetch(kept, operation);
}

}  // namespace skipstone::scan
