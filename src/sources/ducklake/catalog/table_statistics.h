// A table's totals and bounds. DuckDB answers queries from them, so they may only ever widen.
#pragma once

#include <cstdint>
#include <span>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

// Each is NULL where it is unknown or does not apply.
struct StatisticsText {
  SqlValue min;
  SqlValue max;
  SqlValue has_nan;
};
StatisticsText TextOf(const LeafStatistics& leaf);

// Adds the files to the table's statistics, takes row ids for those that embed none, and returns
// the first. REQUIRES: the snapshot raises next_file_id, by which DuckDB caches all this.
Result<int64_t> CountNewFiles(sql::Transaction& transaction, const TableDefinition& table,
                              std::span<const NewDataFile> files);

}  // namespace skipstone::ducklake
