// How one query gets at the properties of one variable's elements in one table.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/store/graph_table.h"
#include "scan/adaptive_gather.h"

namespace skipstone::graph {

// From memory if the table is held there, and otherwise through an adaptive gather.
// Elements are given by their numbers. Expect() and Select() are for one thread, before others use
// the rest.
class ElementReader {
 public:
  // `columns` are those of the table that Fetch() is to give. Test() and Select() apply `filter`.
  // REQUIRES: `table` and `loaded` outlive the result.
  static Result<std::shared_ptr<ElementReader>> Make(const GraphTable& table,
                                                     const LoadedTable& loaded,
                                                     std::vector<int> columns, Filter filter,
                                                     Lookup lookup, runtime::MemoryBudget& budget);

  bool has_filter() const { return !filter_.empty(); }
  bool has_columns() const { return !columns_.empty(); }
  // Whether a request now would read files.
  bool takes() const { return gather_ && gather_->scanned() == nullptr; }
  // Whether it gives these columns without reading.
  bool Holds(std::span<const int> columns) const;

  // Prepares for about `rows` elements, in so many requests.
  Status Expect(double rows, double requests, Operation& operation);
  // As in GraphStep::lookups, and empty if it has nothing to get. One tells what it has done, and
  // the other what it would do.
  std::string Report() const;
  Result<std::string> Forecast(double rows, double requests, Operation& operation);

  // Tests the filter on the whole table, and adds `first` plus each match to `ids`, ascending.
  Status Select(ElementId first, std::vector<ElementId>& ids, Operation& operation);
  // False if the table is in memory and its rows are better tested one by one, by the caller.
  bool can_test() const { return gather_ != nullptr || selected_; }
  // REQUIRES: can_test()
  Result<std::vector<uint8_t>> Test(std::span<const ElementId> ids, Operation& operation) const;

  // REQUIRES: the elements match the filter.
  Result<scan::StoredRows> Fetch(std::vector<uint64_t> ids, Operation& operation) const;
  // Where one of the table's columns is in what Fetch() gives.
  int PlaceOf(int column) const;

 private:
  ElementReader(const GraphTable& table, const LoadedTable& loaded, runtime::MemoryBudget& budget);

  Status MatchInMemory(Operation& operation);

  const GraphTable& table_;
  const LoadedTable& loaded_;
  std::vector<int> columns_;
  Filter filter_;
  std::unique_ptr<scan::AdaptiveGather> gather_;
  bool selected_ = false;
  std::vector<uint8_t> matches_;  // By element, once selected in memory.
  ops::Allowance allowance_;
};

}  // namespace skipstone::graph
