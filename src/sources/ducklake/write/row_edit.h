// Writes that depend on a table's rows, and how they meet the commits of others.
//
// An edit is prepared on one snapshot. It is as good on a later one if the rows that it found are
// unchanged, wherever they are now, and if it would find none of the rows written since.
#pragma once

#include <functional>

#include "skipstone/filter.h"
#include "sources/ducklake/write/removal.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

struct RowEdit {
  // Tells `removal` every row of `seen` that it finds, and adds new files to `changes`.
  std::function<Status(const LakeState& seen, TableWrite& write, Removal& removal,
                       RowChanges& changes)>
      prepare;
  // A conflict if it would find a row of `now` that was written after `then`.
  std::function<Status(const LakeState& then, const LakeState& now)> check_later;
  // Optional. Changes `table`, which is write.table(). For other columns it calls AlterFirst().
  std::function<Status(TableWrite& write, TableDefinition& table)> redefine;
  // It holds no values that its caller may have read, so it runs again in place of a conflict.
  bool reruns = false;
};

Result<Written> EditRows(const LakeState& table, const RowEdit& edit, const WriteOptions& options,
                         Operation& operation);
// The same in a write that has begun, with the definition of `table`. It never runs again.
Result<Written> EditRows(const LakeState& table, const RowEdit& edit, TableWrite& write);

// The conflict of a RowEdit::check_later.
Status LaterRowsMatch(const LakeState& then);

// The filter with one value of now(), however often it is bound.
Filter AtThisTime(Filter where);
// An edit that removes the matching rows, and then has `add`, if it is set, give the new files.
// REQUIRES: `where` is AtThisTime().
RowEdit Replacing(const Filter& where, Operation& operation,
                  std::function<Result<RowChanges>(TableWrite&)> add = {});

}  // namespace skipstone::ducklake
