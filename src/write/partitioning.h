// Arranging rows by a table's partition keys and sort order.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "ducklake/file_changes.h"
#include "parquet/arrays.h"

namespace skipstone {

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

// Groups rows by partition, and sorts each group. Rows that tie keep their order. `columns` are
// those of the table. A sort key that is more than a column's name ends the order.
Result<Arrangement> Arrange(const TableDefinition& table, const arrow::ArrayDataVector& columns);

}  // namespace skipstone
