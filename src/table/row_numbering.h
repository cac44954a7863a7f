// Row ids for a table that stores none: a row's position over the files in their order.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "prune/row_selection.h"
#include "table/table_state.h"

namespace skipstone::table {

// Learns the files' row counts from the first file on and only as
// far as is needed. Thread-safe.
class RowNumbering final : public EvidenceSource, public RowLocator {
 public:
  // Sets rows[i] to the length of the file first + i, deleted rows included.
  using CountRows = std::function<Status(int64_t first, std::span<int64_t> rows, Operation&)>;

  // REQUIRES: `schema` outlives this.
  RowNumbering(int64_t files, const TableSchema& schema, CountRows count_rows);

  // The ids of a file's rows, if they are known yet.
  std::optional<prune::RowRange> RowsOf(int64_t file) const;
  // As TableState::LearnRowIds.
  Result<bool> Learn(int64_t files, Operation& operation) const;

  std::string evidence_name() const override { return "row counts"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& column,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;
  Result<std::vector<RowAddress>> Locate(std::span<const int64_t> row_ids,
                                         Operation& operation) const override;

 private:
  // The first id of each file whose count is known, and then that of the next file.
  using Starts = std::shared_ptr<const std::vector<int64_t>>;

  Starts starts() const;

  int64_t files_;
  const TableSchema& schema_;
  CountRows count_rows_;
  mutable Starts starts_;  // Under a ShortLock.
};

}  // namespace skipstone::table
