// Reading the files that say which rows of a data file are deleted.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/operation.h"
#include "table/data_file.h"

namespace skipstone::table {

struct DeleteEntries {
  std::vector<int64_t> positions;  // Strictly ascending, and not negative.
  std::vector<int64_t> snapshots;  // One per position, or empty if the file carries none.
};

// Refuses a position at or past `data_rows`, the length of the data file.
Result<DeleteEntries> ReadDeleteFileAnew(const DeleteFile& file, int64_t data_rows,
                                         Operation& operation);
// The same, cached in the context.
Result<std::shared_ptr<const DeleteEntries>> ReadDeleteFile(const DeleteFile& file,
                                                            int64_t data_rows,
                                                            Operation& operation);

}  // namespace skipstone::table
