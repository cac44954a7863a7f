// Finding rows by ids that they keep when they move to another file.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/memo.h"
#include "table/interval_index.h"
#include "table/table_state.h"

namespace skipstone::logged {

class LoggedTable;

// The log gives each file a range of new ids, but does not say which older ones its rows have kept.
// So an id is looked for in the file whose range has it, and only if it is not live there, in those
// whose footers allow it. Thread-safe. REQUIRES: the table outlives this.
class StableRowIds final : public table::RowLocator {
 public:
  explicit StableRowIds(const LoggedTable& table) : table_(table) {}

  Result<std::vector<table::RowAddress>> Locate(std::span<const int64_t> row_ids,
                                                Operation& operation) const override;

 private:
  // Tagged with their files.
  Result<std::shared_ptr<const table::IntervalIndex>> Ranges(bool kept, Operation& operation) const;

  const LoggedTable& table_;
  Memos<table::IntervalIndex, bool> ranges_;
};

}  // namespace skipstone::logged
