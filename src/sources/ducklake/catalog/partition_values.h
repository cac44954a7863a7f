// The partition of each of a table's files.
#pragma once

#include <cstdint>
#include <map>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

// By data file id. A file in no partition has no entry.
Result<std::map<int64_t, PartitionValueList>> LoadPartitionValues(sql::Transaction& transaction,
                                                                  int64_t table_id);

}  // namespace skipstone::ducklake
