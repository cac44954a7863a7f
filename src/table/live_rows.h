// Which rows of a file are part of the table.
#pragma once

#include <memory>

#include "format/file_reader.h"
#include "prune/row_selection.h"
#include "runtime/operation.h"
#include "table/data_file.h"
#include "table/live_set.h"

namespace skipstone::table {

// Null if every row is live. Cached in the context, or else for as long as the operation lasts.
Result<std::shared_ptr<const LiveSet>> LiveRows(const DataFile& file, Operation& operation);

// The part of `live` in `group`, counted from the group's start, with `matched` as given.
prune::RowSelection LiveRowsIn(const LiveSet* live, const format::RowGroup& group, bool matched);

}  // namespace skipstone::table
