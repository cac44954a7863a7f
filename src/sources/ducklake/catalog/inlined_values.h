// Asking a catalog in a DuckDB file for inlined values, which it holds in their own types.
#pragma once

#include <string>

#include "table/table_schema.h"

namespace skipstone::ducklake {

// The SQL for the text of the column's values, or for their bytes if those are binary. A variant is
// JSON in it, and a geometry WKB.
std::string SelectInlined(const table::Column& column);

}  // namespace skipstone::ducklake
