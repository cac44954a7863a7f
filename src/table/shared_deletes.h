// Delete files that serve many data files, and so are read once and cached.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/operation.h"
#include "table/data_file.h"

namespace skipstone::table {

// Each gives positions in one data file, strictly ascending. Errors name the file at fault.

// REQUIRES: the encoding is kRowsOfFiles.
Result<std::vector<int64_t>> PositionsForPath(const DeleteFile& deletes, Operation& operation);

// Reads the key columns of `file`.
Result<std::vector<int64_t>> PositionsOfEqualRows(const EqualityDeletes& deletes,
                                                  const DataFile& file, Operation& operation);

}  // namespace skipstone::table
