// The values of a column that new rows leave out.
#pragma once

#include <cstdint>

#include "sources/ducklake/catalog/table_definition.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// Its default for `rows` rows, as DuckDB works it out with its time zone set to UTC, or else nulls.
// `now` is in microseconds since 1970. An error names a default that we cannot work out.
Result<ArrayPtr> ColumnDefaults(const table::Column& column, const ColumnRule& rule, int64_t rows,
                                int64_t now);

}  // namespace skipstone::ducklake
