// The options and results of writing to a lake. See docs/reference/writing.md and
// docs/reference/upkeep.md.
#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "skipstone/filter.h"

namespace skipstone {

enum class Layout : uint8_t {
  kLookup,   // Pages of about 4 KiB, compressed only where that saves much.
  kCompact,  // Larger pages and Zstandard: smaller files, slower lookups.
};

// What a write does with a column of its data that the table lacks.
enum class NewColumns : uint8_t { kRefuse, kAdd };

struct WriteOptions {
  // A write does nothing if one with this id has landed in the table before. Empty: no id.
  std::string commit_id;
  std::string message;                           // The snapshot's commit_message.
  NewColumns new_columns = NewColumns::kRefuse;  // Only for writes that take data.
};

struct CreateTableOptions {
  // Each is COLUMN, year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN) or bucket(N, COLUMN).
  std::vector<std::string> partition_by;
  // Each is COLUMN, then optionally ASC or DESC, then optionally NULLS FIRST or NULLS LAST.
  std::vector<std::string> sort_by;
  Layout layout = Layout::kLookup;
  bool protect_row_ids = true;  // As Table::ProtectRowIds().
  WriteOptions write;           // If its commit id made the table, that table is opened.
};

// The new value of a column, in an array of length 1. A string is read as the column's type.
struct Assignment {
  std::string column;
  std::shared_ptr<arrow::Array> value;
  // In place of `value`: an expression over the row's old values and the filter's parameters.
  std::string sql;
};

// What a merge does with a row of the table whose key is in the data.
enum class WhenMatched : uint8_t { kUpdate, kDelete, kIgnore };
// And with a row of the data whose key is not in the table.
enum class WhenNotMatched : uint8_t { kInsert, kIgnore };

struct MergeOptions {
  WhenMatched when_matched = WhenMatched::kUpdate;
  WhenNotMatched when_not_matched = WhenNotMatched::kInsert;
  // A matched row stays as it is unless this is true of it, as in "new.version > old.version".
  Filter condition;
  WriteOptions write;
};

struct CompactOptions {
  // A file is rewritten once this share of its rows is deleted.
  double deleted_share = 0.2;
  // Also rewrite every file that is not in the wanted layout.
  bool rewrite = false;
  std::optional<Layout> layout;  // Unset: the table's.
  Filter where;  // Only the files that may hold a matching row take part, each as a whole.
  bool dry_run = false;
  WriteOptions write;
};

// A write that changes nothing makes no snapshot, and gives the one that it saw.
struct WriteResult {
  int64_t snapshot_id = 0;
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  int64_t rows_deleted = 0;
  // The inserted rows have the ids from this one up. They follow the order of the input unless the
  // table is partitioned or sorted.
  int64_t first_row_id = 0;
  int64_t files_added = 0;    // Data files that the table now reads,
  int64_t files_removed = 0;  // and those that it no longer does.
  // The commit id had landed before, in `snapshot_id`. This call did nothing, so the counts are 0.
  bool already_committed = false;
  bool dry_run = false;  // The counts are those of the plan, and nothing was written.
};

struct ExpireOptions {
  // The lake stays readable as it was at any time in this period before now.
  // Unset: the lake's option `expire_older_than`, or else 7 days.
  std::optional<std::chrono::microseconds> older_than;
  // A file stays for this long after it was found to be unneeded, for the sake of running scans.
  // Unset: the lake's option `delete_older_than`, or else one day.
  std::optional<std::chrono::microseconds> grace;
  bool dry_run = false;
  bool delete_external = false;  // Also delete registered files outside the data path.
  bool delete_orphans = false;   // Also delete what this lake's crashed writers left.
};

// After a dry run, what would have happened.
struct ExpireResult {
  std::vector<int64_t> snapshots;
  std::vector<std::string> files_deleted;
  std::vector<std::string> files_waiting;   // Unneeded, but within the grace period.
  std::vector<std::string> files_external;  // Unneeded, but not the lake's own.
  int64_t bytes_freed = 0;
};

}  // namespace skipstone
