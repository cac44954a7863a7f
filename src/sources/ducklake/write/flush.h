// What a compaction takes out of the catalog: the rows and the deletes that DuckDB has inlined.
#pragma once

#include <cstdint>
#include <vector>

#include "sources/ducklake/write/joiner.h"

namespace skipstone::ducklake {

// The rows of an inlined table that belong to one partition.
struct InlinedPartition {
  PartitionValueList values;
  JoinPart rows;
};

// Every version of every row of the inlined table `file` of `past`, with the columns of `then`.
// They are partitioned as the table is `now`, since DuckDB passes over a file of a bucketed table
// that is in no bucket. An ErrorKind::kSchema if a file could not hold them as they are.
Result<std::vector<InlinedPartition>> PartitionInlined(const FileList& past, int64_t file,
                                                       const TableDefinition& then,
                                                       const TableDefinition& now);

// Gives each file that has inlined deletes, unless `changes` replaces it, a delete file that dates
// all its deletes. `past` is LoadPast() of `files`.
Status FlushDeletes(TableWrite& write, const FileList& files, const std::vector<bool>& wanted,
                    const FileList& past, RowChanges& changes);

}  // namespace skipstone::ducklake
