// Which rows of a file are part of the table.
#pragma once

#include <memory>

#include "io/operation.h"
#include "parquet/footer.h"
#include "prune/row_selection.h"
#include "table/data_file.h"

namespace skipstone {

using LiveSet = RowSelection;
bool IsLive(const LiveSet& live, int64_t position);

// Positions in the file, with `matched` unset. Null if every row is live. Cached in the context.
Result<std::shared_ptr<const RowSelection>> LiveRows(const DataFile& file, Operation& operation);

// The part of `live` in `group`, counted from the group's start, with `matched` as given.
RowSelection LiveRowsIn(const RowSelection* live, const RowGroup& group, bool matched);

}  // namespace skipstone
