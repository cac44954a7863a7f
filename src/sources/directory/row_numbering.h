// A directory's row ids: a row's position over the files in path order.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "prune/row_selection.h"
#include "table/table_state.h"

namespace skipstone::directory {

// Learns the files' row counts from zone maps or else footers, from the first file on and only as
// far as is needed. Thread-safe.
class RowNumbering final : public table::EvidenceSource, public table::RowLocator {
 public:
  // REQUIRES: all three outlive this.
  RowNumbering(std::span<const io::FileIdentity> files, const table::TableSchema& schema,
               const table::TableIndexes& indexes);

  // The ids of a file's rows, if they are known yet.
  std::optional<prune::RowRange> RowsOf(int64_t file) const;
  // As TableState::LearnRowIds.
  Result<bool> Learn(int64_t files, Operation& operation) const;

  std::string evidence_name() const override { return "row counts"; }
  Result<std::shared_ptr<const prune::Evidence>> FileEvidence(const filter::ColumnPath& column,
                                                              std::span<const int64_t> undecided,
                                                              Operation& operation) const override;
  Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                Operation& operation) const override;

 private:
  // The first id of each file whose count is known, and then that of the next file.
  using Starts = std::shared_ptr<const std::vector<int64_t>>;

  Starts starts() const;

  std::span<const io::FileIdentity> files_;
  const table::TableSchema& schema_;
  const table::TableIndexes& indexes_;
  mutable Starts starts_;  // Under a ShortLock.
};

}  // namespace skipstone::directory
