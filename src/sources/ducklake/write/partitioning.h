// Arranging rows by a table's partition keys.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "sources/ducklake/catalog/file_changes.h"
#include "types/arrays.h"

namespace skipstone::ducklake {

struct Partition {
  PartitionValueList values;
  std::string folder;  // Such as day=3/country=de/. No value can make it leave the table's folder.
  int64_t first = 0;   // Its rows are those at Arrangement::order[first] and after.
  int64_t rows = 0;
};

struct Arrangement {
  ArrayPtr order;  // Row numbers, as int64. Null: the rows are in order as they are.
  std::vector<Partition> partitions;
};

// Groups rows by partition. Within each they keep the order of `sorted`, from SortedRows(), or else
// their own. `columns` are those of the table.
Result<Arrangement> Arrange(const TableDefinition& table, const arrow::ArrayDataVector& columns,
                            const ArrayPtr& sorted = nullptr);

}  // namespace skipstone::ducklake
