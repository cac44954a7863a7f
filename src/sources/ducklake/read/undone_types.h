// Columns for reading a table's past after a restore has undone a change of type. The rows that
// were written in between may not fit the type that came back.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/error.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/table_rows.h"

namespace skipstone::ducklake {

// Nothing means that the usual columns will do.
using OtherColumns = std::optional<std::vector<table::Column>>;

// The columns at the end of `snapshots`, with room for the values of all of those. A column for
// which there is no such type is refused.
Result<OtherColumns> ColumnsForRange(const ColumnHistory& history, Interval snapshots);

// The columns at `snapshot`. Each has its type at `written` instead, if it cannot hold that.
Result<OtherColumns> ColumnsForRowsOf(const ColumnHistory& history, int64_t snapshot,
                                      int64_t written);

}  // namespace skipstone::ducklake
