// The rows to merge into a table, found by their keys.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ops/key_table.h"
#include "skipstone/filter.h"
#include "sources/ducklake/write/data_writer.h"
#include "sources/ducklake/write/fit.h"
#include "sources/ducklake/write/read_rows.h"

namespace skipstone::ducklake {

// Holds as many rows as fit a share of the budget: a round. Only the keys of earlier rounds stay.
class MergeSource {
 public:
  // REQUIRES: the arguments outlive this.
  MergeSource(const TableDefinition& table, const BatchFitter& fitter, Operation& operation)
      : table_(table), fitter_(fitter), operation_(operation) {}

  Status SetKeys(const std::vector<std::string>& names);
  // For each of the table's columns: whether Apply() does without its old values.
  std::vector<bool> Overwritten() const;

  // Calls `round` whenever rows have been loaded. Refuses a null key, and one that any row before
  // had.
  Status Read(arrow::RecordBatchReader& data, const std::function<Status()>& round);

  // These three are about the rows of the round.
  // Holds for every row whose key is here, and lets the scan skip most others.
  Filter Candidates() const;
  // Gives `out` the new versions of those of the table's rows whose key is here. `columns` may go
  // on after the table's.
  Status Apply(const arrow::ArrayDataVector& columns, const Rows& positions, const RowVisitor& out);
  // Those that Apply() has not used.
  Status WriteUnmatched(DataWriter& writer) const;

 private:
  Status Load(std::vector<arrow::ArrayDataVector>& pieces);
  Status IndexKeys();
  Status RepeatedKey(int64_t row) const;
  Result<std::vector<expr::Vector>> KeysOf(const arrow::ArrayDataVector& columns) const;
  int64_t BytesOfRow(int64_t row);

  const TableDefinition& table_;
  const BatchFitter& fitter_;
  Operation& operation_;
  std::vector<size_t> keys_;
  ops::KeyTable seen_;  // The keys of all rounds, each numbered as its row is in the data.
  runtime::Reservation seen_charge_;

  arrow::ArrayDataVector columns_;  // Null pointers for those that the data lacks.
  runtime::Reservation charge_;
  uint64_t first_row_ = 0;  // Of the round, in the data.
  std::vector<bool> matched_;
  std::vector<int64_t> row_bytes_;  // Empty or 0 where they have not been asked for.
};

}  // namespace skipstone::ducklake
