// Putting the rows of a write in their table's sort order.
#pragma once

#include <arrow/type_fwd.h>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/table_definition.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

// Row numbers, as int64, or null if the table has no order. Rows that tie keep their order.
// `columns` are those of the table. A sort key that is more than a column's name ends the order.
Result<ArrayPtr> SortedRows(const TableDefinition& table, const arrow::ArrayDataVector& columns,
                            Operation& operation);

}  // namespace skipstone::ducklake
