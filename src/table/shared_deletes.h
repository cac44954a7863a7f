// Delete files that serve many data files, and so are read once and cached.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/operation.h"
#include "table/data_file.h"
#include "table/read_columns.h"

namespace skipstone::table {

// Reads the leaves of `schema` from a delete file, which must have them all.
Status ReadDeleteRows(const TableSchema& schema, const DataFile& file, Operation& operation,
                      const BatchConsumer& consume);
// An error if a delete file whose rows take so much is too large.
Status CheckDeletesFit(int64_t bytes, const Operation& operation);

// Positions in one data file, strictly ascending. Errors name the file at fault.
// REQUIRES: the encoding is kRowsOfFiles.
Result<std::vector<int64_t>> PositionsForPath(const DeleteFile& deletes, Operation& operation);

}  // namespace skipstone::table
