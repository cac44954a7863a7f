// A table's partition keys and sort keys: reading them from text, and the partition values and
// folder names that DuckDB gives to rows.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

// In the forms that CreateTableOptions describes.
Result<PartitionKey> ParsePartitionKey(std::string_view text, const TableDefinition& table);
Result<SortKey> ParseSortKey(std::string_view text, const TableDefinition& table);

// For each partition key an array, whose values are equal where rows share a partition. `columns`
// are those of the table.
Result<arrow::ArrayDataVector> PartitionKeysOf(const TableDefinition& table,
                                               const arrow::ArrayDataVector& columns);
// What the catalog holds for a row of those arrays.
Result<PartitionValueList> PartitionValuesAt(const TableDefinition& table,
                                             const arrow::ArrayDataVector& keys, int64_t row);

// The rest REQUIRE values of the table's own partition keys.

// Such as year=2026/country=de/. No value can make it leave the table's folder. DuckDB's compaction
// fails if the files of one partition are in folders of different names.
std::string PartitionFolder(const TableDefinition& table, const PartitionValueList& values);

// Writers differ in how they spell a value, such as 3 and 3.0. This gives each value one spelling.
void RespellPartition(const TableDefinition& table, PartitionValueList& values);

}  // namespace skipstone::ducklake
