// The options and results of writing to a lake. See docs/writing.md and docs/upkeep.md.
#pragma once

#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace skipstone {

enum class Layout : uint8_t {
  kLookup,   // Pages of about 4 KiB, compressed only where that saves much.
  kCompact,  // Larger pages and Zstandard: smaller files, slower lookups.
};

struct CreateTableOptions {
  // Each is COLUMN, year(COLUMN), month(COLUMN), day(COLUMN), hour(COLUMN) or bucket(N, COLUMN).
  std::vector<std::string> partition_by;
  // Each is COLUMN, then optionally ASC or DESC, then optionally NULLS FIRST or NULLS LAST.
  std::vector<std::string> sort_by;
  Layout layout = Layout::kLookup;
  bool protect_row_ids = true;  // As Table::ProtectRowIds().
};

// The new value of a column, in an array of length 1. A string is read as the column's type.
struct Assignment {
  std::string column;
  std::shared_ptr<arrow::Array> value;
  // In place of `value`: an expression over the row's old values and the filter's parameters.
  std::string sql;
};

struct CompactOptions {
  // A file is rewritten once this share of its rows is deleted.
  double deleted_share = 0.2;
  // Also rewrite every file that is not in the wanted layout.
  bool rewrite = false;
  std::optional<Layout> layout;  // Unset: the table's.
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
