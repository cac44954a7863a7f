// The live rows that match a filter, numbered from 0 in the same way in every process.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/query.h"
#include "runtime/operation.h"
#include "table/table_state.h"

namespace skipstone::scan {

// Where maintenance can move rows to other files, the numbers follow the row ids, and so outlast
// it. Otherwise they follow the files. Immutable. REQUIRES: the operation's context outlives it.
class NumberedRows {
 public:
  static Result<std::shared_ptr<const NumberedRows>> Find(table::TableState::Ptr table,
                                                          const plan::Query& query,
                                                          Operation& operation);

  // The one that was asked for, or the one to which its rows have moved.
  const table::TableState::Ptr& table() const { return table_; }
  int64_t size() const { return size_; }
  // Differs, almost surely, if a number stands for another row.
  uint64_t fingerprint() const { return fingerprint_; }
  table::RowAddress AddressOf(int64_t number) const;
  // About how large a row of the query's columns is in that file.
  int64_t row_bytes(int64_t file) const { return row_bytes_[file]; }

 private:
  class Finder;
  // Neighbours in a file, whose ids count up too.
  struct Stretch {
    int64_t first = 0;  // The first row's id, until the rows have their numbers.
    int64_t rows = 0;
    table::RowAddress address;
  };

  table::TableState::Ptr table_;
  std::vector<Stretch> stretches_;
  std::vector<int64_t> row_bytes_;
  int64_t size_ = 0;
  uint64_t fingerprint_ = 0;
  runtime::Reservation charge_;
};

}  // namespace skipstone::scan
