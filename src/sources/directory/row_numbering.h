// A directory's row ids: a row's position over the files in path order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "prune/row_selection.h"
#include "table/table_state.h"

namespace skipstone {

// Learns the files' row counts from zone maps or else footers, from the first file on and only as
// far as is needed. Thread-safe.
class RowNumbering final : public EvidenceSource, public RowLocator {
 public:
  // REQUIRES: all three outlive this.
  RowNumbering(std::span<const FileIdentity> files, const TableSchema& schema,
               const TableIndexes& indexes);

  // The ids of a file's rows, if they are known yet.
  std::optional<RowRange> RowsOf(int64_t file) const;
  // As TableState::LearnRowIds.
  Result<bool> Learn(int64_t files, Operation& operation) const;

  std::string evidence_name() const override { return "row counts"; }
  Result<std::shared_ptr<const Evidence>> FileEvidence(const ColumnPath& column,
                                                       std::span<const int64_t> undecided,
                                                       Operation& operation) const override;
  Result<std::vector<RowAddress>> Locate(std::span<const int64_t> row_ids,
                                         Operation& operation) const override;

 private:
  // The first id of each file whose count is known, and then that of the next file.
  using Starts = std::shared_ptr<const std::vector<int64_t>>;

  Starts starts() const;

  std::span<const FileIdentity> files_;
  const TableSchema& schema_;
  const TableIndexes& indexes_;
  mutable Starts starts_;  // Under a ShortLock.
};

}  // namespace skipstone
