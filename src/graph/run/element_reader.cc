#include "graph/run/element_reader.h"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "graph/run/chunk.h"

namespace skipstone::graph {
namespace {

// Testing a held column from end to end costs about this much less per row than picking rows.
constexpr double kInOrderGain = 6;

}  // namespace

ElementReader::ElementReader(const GraphTable& table, const LoadedTable& loaded,
                             runtime::MemoryBudget& budget)
    : table_(table), loaded_(loaded), allowance_(budget, "the matching " + table.Describe()) {}

Result<std::shared_ptr<ElementReader>> ElementReader::Make(const GraphTable& table,
                                                           const LoadedTable& loaded,
                                                           std::vector<int> columns, Filter filter,
                                                           Lookup lookup,
                                                           runtime::MemoryBudget& budget) {
  std::shared_ptr<ElementReader> reader(new ElementReader(table, loaded, budget));
  if (!loaded.store && (!columns.empty() || !filter.empty())) {
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const int column : columns) names.push_back(table.source.schema()->field(column)->name());
    ARROW_ASSIGN_OR_RAISE(
        reader->gather_,
        scan::AdaptiveGather::Make(table.source.state, {std::move(names), filter, lookup},
                                   table.source.query->options.where));
  }
  reader->columns_ = std::move(columns);
  reader->filter_ = std::move(filter);
  return reader;
}

bool ElementReader::Holds(std::span<const int> columns) const {
  const auto has = [&](int column) { return std::ranges::count(columns_, column) > 0; };
  return gather_ && !takes() && std::ranges::all_of(columns, has);
}

Status ElementReader::Expect(double rows, double requests, Operation& operation) {
  if (gather_) {
    ARROW_ASSIGN_OR_RAISE(const bool scan, gather_->Expect(rows, requests, operation));
    return scan ? gather_->Scan(operation).status() : Status::OK();
  }
  const bool broad = rows * kInOrderGain >= static_cast<double>(loaded_.size);
  return has_filter() && broad ? MatchInMemory(operation) : Status::OK();
}

std::string ElementReader::Report() const {
  if (!gather_) return columns_.empty() && !has_filter() ? "" : "memory";
  const GatherReport report = gather_->report();
  if (report.rows_scanned >= 0) return report.takes > 0 ? "take, then scan" : "scan";
  if (report.scan_refused) return "take, scan refused";
  return report.takes > 0 || !selected_ ? "take" : "scan";
}

Result<std::string> ElementReader::Forecast(double rows, double requests, Operation& operation) {
  if (!takes()) return Report();
  ARROW_ASSIGN_OR_RAISE(const bool scan, gather_->Expect(rows, requests, operation));
  return scan ? "scan" : Report();
}

Status ElementReader::Select(ElementId first, std::vector<ElementId>& ids, Operation& operation) {
  const size_t before = ids.size();
  if (gather_) {
    ARROW_ASSIGN_OR_RAISE(const std::vector<int64_t> row_ids, gather_->MatchingRowIds(operation));
    selected_ = true;
    ids.reserve(before + row_ids.size());
    for (const int64_t row_id : row_ids) {
      const int64_t rank = loaded_.row_ids.Rank(row_id);
      if (rank == scan::RowIdSet::kAbsent) {
        return Error(ErrorKind::kRowId, "row id ", row_id, " was not among the ", table_.Describe(),
                     " when they were loaded");
      }
      ids.push_back(first + rank);
    }
  } else {
    ARROW_RETURN_NOT_OK(MatchInMemory(operation));
    AddPositions(matches_, first, ids);
  }
  return allowance_.Hold(
      static_cast<int64_t>(matches_.size() + ((ids.size() - before) * sizeof(first))));
}

Status ElementReader::MatchInMemory(Operation& operation) {
  if (selected_) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const filter::BoundFilter bound,
                        filter::Bind(filter_, *table_.source.schema()));
  std::vector<int> columns;
  columns.reserve(bound.columns.size());
  for (const filter::ColumnPath& path : bound.columns) columns.push_back(path.indices[0]);
  ARROW_RETURN_NOT_OK(allowance_.Hold(loaded_.size));
  ARROW_ASSIGN_OR_RAISE(matches_, loaded_.store->Match(bound, columns, operation));
  selected_ = true;
  return Status::OK();
}

Result<std::vector<uint8_t>> ElementReader::Test(std::span<const ElementId> ids,
                                                 Operation& operation) const {
  std::vector<uint8_t> out(ids.size());
  if (gather_) {
    ARROW_RETURN_NOT_OK(gather_->Test(loaded_.row_ids.Of(ids), out, operation));
  } else {
    std::ranges::transform(ids, out.begin(),
                           [all = matches_.data()](ElementId id) { return all[id]; });
  }
  return out;
}

Result<scan::StoredRows> ElementReader::Fetch(std::vector<uint64_t> ids,
                                              Operation& operation) const {
  if (gather_) return gather_->Fetch(loaded_.row_ids.Of(ids), operation);
  return scan::StoredRows{loaded_.store, std::move(ids)};
}

int ElementReader::PlaceOf(int column) const {
  return gather_ ? static_cast<int>(std::ranges::find(columns_, column) - columns_.begin())
                 : column;
}

}  // namespace skipstone::graph
