// The rows that a range of snapshots inserted into and deleted from a table, as a table.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "prune/judge.h"
#include "sources/ducklake/read/feed_tables.h"
#include "table/table_state.h"

namespace skipstone::ducklake {

// Its columns are `change_type`, then the table's at the end of the range. It can only be scanned.
//
// Each of its "files" is the deletions or the insertions of one data file. Changes are mixed where
// one holds those of several snapshots. If none does, an ordered scan gives the changes by
// snapshot, deletions first, and then by data file. Otherwise it gives them by data file, so a
// stable sort arrives at the same order.
class ChangeFeed : public table::TableState {
 public:
  using Ptr = std::shared_ptr<const ChangeFeed>;

  static bool IsDeletion(std::string_view change_type);

  virtual Interval range() const = 0;
  // The first snapshot from `first` on whose changes may be mixed, or else the one after the range.
  virtual int64_t FirstMixed(int64_t first) const = 0;
  // The changes of a part of the range. Reads nothing.
  virtual Ptr Within(Interval snapshots) const = 0;
  // The same changes with none mixed, but without the "files" whose verdict is kNone.
  virtual Result<Ptr> Unmixed(std::span<const prune::Verdict> verdicts,
                              Operation& operation) const = 0;
};

Result<std::shared_ptr<const table::TableState>> OpenChangeFeed(const FeedRequest& request);

}  // namespace skipstone::ducklake
