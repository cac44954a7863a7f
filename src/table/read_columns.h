// Reading whole columns of a file that describes a table, such as a delete file or a checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "filter/bound_filter.h"
#include "prune/row_selection.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::table {

// Every column of `schema` that is no struct, and every such field of its structs, in order.
std::vector<filter::ColumnPath> LeafColumns(const TableSchema& schema);

// Gets an array for each column, and the position of their first row.
using BatchConsumer = std::function<Status(std::span<const ArrayPtr> columns, int64_t position)>;

// Reads `rows` of `file`, deleted ones included, as a table with `schema` would. `reader` is the
// file's. Errors name the file.
Status ReadColumns(const TableSchema& schema, const DataFile& file,
                   const format::FileReader& reader, std::span<const filter::ColumnPath> columns,
                   prune::RowRange rows, const BatchConsumer& consume);

}  // namespace skipstone::table
