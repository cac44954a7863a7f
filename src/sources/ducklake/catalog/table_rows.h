// The catalog's rows about one table, fetched in one transaction and interpreted after it.
#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/sql/rows.h"
#include "table/interval_index.h"

namespace skipstone::ducklake {

using table::Interval;
using table::IntervalIndex;

// The columns of TableRows::files and of TableRows::delete_files.
struct FileRow {
  enum : uint8_t {
    kDataFileId,
    kPath,
    kPathIsRelative,
    kBytes,
    kBegin,
    kEnd,
    kPartialMax,
    kFormat,  // Null for plain Parquet, `encrypted`, or the name of another format.
    kRecords,
    kShared,
  };
  // Only data files have these,
  enum : uint8_t { kFooterBytes = kShared, kRowIdStart, kMappingId, kPartitionId };
  // and only delete files this.
  enum : uint8_t { kDeleteFileId = kShared };
};
struct InlinedDeleteRow {
  enum : uint8_t { kDataFileId, kPosition, kBegin };
};
struct MappingRow {
  enum : uint8_t { kMappingId, kType, kId, kParent, kSourceName, kFieldId, kIsPartition };
};
struct PartitionKeyRow {
  enum : uint8_t { kPartitionId, kIndex, kFieldId, kTransform, kIsCurrent };
};
struct InlinedRow {
  enum : uint8_t { kRowId, kBegin, kEnd, kFirstValue };
};

struct InlinedTable {
  std::string name;
  int64_t columns_at = 0;  // The snapshot whose columns it has.
  bool structs_as_sql = false;
  sql::SqlRows rows;  // Never empty. Its values are text.
};

// Holds whatever is visible at any snapshot of `window`.
struct TableRows {
  Catalog catalog;
  TableEntry table;
  Interval window;
  int64_t newest_snapshot = 0;
  bool row_ids_protected = false;
  bool inlines_secrets = false;  // It has inlined rows, and its lake is encrypted.

  sql::SqlRows columns;  // For ColumnHistory.
  // These four are sorted by their first column.
  sql::SqlRows files;
  sql::SqlRows delete_files;
  sql::SqlRows inlined_deletes;
  sql::SqlRows mappings;
  sql::SqlRows partition_keys;
  sql::SqlRows registrations;  // For FileOrigins.
  std::vector<InlinedTable> inlined;

  static Result<TableRows> Load(const Catalog& catalog, sql::Transaction& transaction,
                                TableEntry table, Interval window);
  // The rows at a later snapshot, by fetching only the new data files. Nothing unless the log
  // proves that the table has had only appends since these were loaded.
  Result<std::optional<TableRows>> AfterAppends(sql::Transaction& transaction,
                                                int64_t snapshot) const;
  void Write(io::WireWriter& out) const;
  static TableRows Read(io::WireReader& in);
};

// As TableRows::files, for those of `rows.window` whose ids are above `last_id`.
Result<sql::SqlRows> LoadDataFiles(sql::Transaction& transaction, const TableRows& rows,
                                   std::optional<int64_t> last_id = {});

// As TableRows::partition_keys: the keys of every spec that the table has had.
Result<sql::SqlRows> LoadPartitionKeys(sql::Transaction& transaction, int64_t table_id,
                                       int64_t snapshot);

// Of `rows`, which are sorted by their first column, those that hold `key` in it.
std::ranges::iota_view<int64_t, int64_t> RowsWithKey(const sql::SqlRows& rows, int64_t key);

}  // namespace skipstone::ducklake
