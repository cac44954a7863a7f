// Finding the rows of a data file that equality deletes hide.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/operation.h"
#include "table/data_file.h"

namespace skipstone::table {

// Strictly ascending. Reads the key columns of `file`, and looks each row up once, however many
// delete files there are. Errors name the file at fault.
Result<std::vector<int64_t>> PositionsOfEqualRows(const EqualityDeletes& deletes,
                                                  const DataFile& file, Operation& operation);

}  // namespace skipstone::table
