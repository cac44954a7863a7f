// What takes and scans of some columns cost, in rough nanoseconds of one thread.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/query.h"
#include "runtime/operation.h"
#include "table/table_state.h"

namespace skipstone::scan {

// Immutable. It only guides a choice between two ways to the same rows, so it may be wrong.
class GatherCost {
 public:
  // For query.columns. Reads the footer of the largest file, and takes the others to be like it.
  static Result<GatherCost> Sample(const table::TableState& table, const plan::Query& query,
                                   Operation& operation);

  double Scan() const;
  // About how much memory the query's output takes, if no row is filtered out.
  double ScanBytes() const { return output_bytes_; }

  // `columns` are positions in query.columns.
  // What a take pays for each id, wherever the row lies.
  static double TakePerRow(std::span<const int> columns);
  // What it pays besides, for the pages that hold `addresses`.
  double TakePages(std::span<const int> columns,
                   std::span<const table::RowAddress> addresses) const;
  // The same for `count` rows scattered over the table.
  double TakePages(std::span<const int> columns, double count) const;

 private:
  struct Column {
    double bytes = 0;  // Uncompressed, as stored.
    double pages = 0;
    double per_byte = 0;
    double per_value = 0;

    double PageCost() const;
  };

  double rows_ = 0;
  double files_ = 0;
  double output_bytes_ = 0;
  std::vector<Column> columns_;
};

}  // namespace skipstone::scan
