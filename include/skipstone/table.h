// A handle on a table: the way in to scans and row lookups.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "skipstone/column_options.h"
#include "skipstone/context.h"
#include "skipstone/gather.h"
#include "skipstone/index.h"
#include "skipstone/report.h"
#include "skipstone/scan.h"
#include "skipstone/table_options.h"
#include "skipstone/upkeep_options.h"
#include "skipstone/write.h"

namespace skipstone {

struct Shards;

// Sees one state of a table until Refresh(). Thread-safe, and usable in a forked child.
class Table {
 public:
  // Each source is a Parquet file, a directory or a glob. A Lance, Delta or Iceberg table, or the
  // metadata file of an Iceberg table, must be the only one.
  static arrow::Result<std::shared_ptr<Table>> Open(const std::vector<std::string>& sources,
                                                    const OpenOptions& options = {});

  // "parquet", "ducklake", "lance", "delta" or "iceberg".
  std::string_view format() const;
  // The real columns, without meta columns.
  std::shared_ptr<arrow::Schema> schema() const;
  // The paths of the data files, in row id order for a directory. These are `filename`'s values.
  // Only an Iceberg table reads anything for this: the manifests that it has not needed yet.
  arrow::Result<std::vector<std::string>> ListFiles() const;
  // The same, for any other table. It is empty where ListFiles() fails.
  std::vector<std::string> files() const;
  // Stands for the files that a directory's row ids count over. A `rowid` column carries it in its
  // field's metadata, as "skipstone.listing_id". Unset in any other table.
  std::optional<std::string> listing_id() const;
  const std::shared_ptr<Context>& context() const;

  // Checks the options against the schema, and reads nothing.
  arrow::Result<skipstone::Scan> Scan(const ScanOptions& options = {}) const;
  // The rows with these ids, in the order asked and as often as asked.
  arrow::Result<std::shared_ptr<arrow::Table>> Take(std::span<const int64_t> row_ids,
                                                    const TakeOptions& options = {}) const;
  // Groups the files by their one value, or their one bucket, of `column`. See shards.h.
  arrow::Result<skipstone::Shards> Shards(std::string_view column) const;
  // For many takes of the same columns. Checks the options, and reads nothing.
  arrow::Result<skipstone::Gather> Gather(const GatherOptions& options = {}) const;
  // Reads every footer.
  arrow::Result<TableInfo> Info() const;

  // Moves on to the table's present state and keeps the caches. Scans made earlier do not move.
  arrow::Status Refresh();
  // Another handle on the same state, which this one's refreshes and writes do not move.
  std::shared_ptr<Table> Pinned() const;

  // Makes an index, or extends it, to cover this handle's files. Returns how many of them it did
  // not cover before: only those are read.
  arrow::Result<int64_t> CreateIndex(std::string_view column, const IndexOptions& options = {});
  // These three are about zone maps and Bloom indexes.
  // Does the same for each, merges small segments, and removes what is dead or damaged.
  arrow::Result<int64_t> RefreshIndexes(const IndexProgress& progress = {});
  std::vector<IndexInfo> Indexes() const;
  arrow::Status DropIndex(std::string_view name);

  // The lake's snapshot, or the dataset's version, that this handle sees. Unset in a directory.
  std::optional<int64_t> snapshot_id() const;

  // These two are for tables in lakes.
  // A scan of what the snapshots `start` to `end`, both included, inserted, deleted and updated:
  // `snapshot_id`, `rowid` and `change_type`, then the columns as they are at `end`. It is
  // empty if `start` is the snapshot after `end`.
  arrow::Result<skipstone::Scan> Changes(SnapshotOrTime start, SnapshotOrTime end,
                                         const ChangesOptions& options = {}) const;
  // Keeps DuckDB's automatic compaction, which can renumber rows, away from the table.
  arrow::Status ProtectRowIds();

  // Each of these makes one snapshot of a table in a lake and moves the handle to it, or changes
  // nothing. Columns match by name, and data that does not fit them is refused whole.
  // Append(), RegisterFiles(), Compact() and Restore() work on the newest snapshot.
  arrow::Result<WriteResult> Append(arrow::RecordBatchReader& data,
                                    std::optional<Layout> layout = {},
                                    const WriteOptions& options = {});
  // Replaces the rows that match `where` by `data`, all of whose rows must match it.
  arrow::Result<WriteResult> Overwrite(arrow::RecordBatchReader& data, const Filter& where = {},
                                       std::optional<Layout> layout = {},
                                       const WriteOptions& options = {});
  // Adds Parquet files where they are. `sources` are as for Open().
  arrow::Result<WriteResult> RegisterFiles(const std::vector<std::string>& sources,
                                           const WriteOptions& options = {});
  // Joins small files and rewrites heavily deleted ones. Rows keep their ids and snapshot ids.
  arrow::Result<WriteResult> Compact(const CompactOptions& options = {});
  // The others work on what the handle sees, and fail with ErrorKind::kConflict if another writer
  // has changed the rows that they depend on. Updated rows keep their ids.
  arrow::Result<WriteResult> Delete(const Filter& where, const WriteOptions& options = {});
  // One that has only SQL for values runs again on the newest snapshot in place of a conflict.
  arrow::Result<WriteResult> Update(const std::vector<Assignment>& values, const Filter& where,
                                    const WriteOptions& options = {});
  // By default, updates the rows whose keys are in `data`, and inserts its other rows.
  arrow::Result<WriteResult> Merge(arrow::RecordBatchReader& data,
                                   const std::vector<std::string>& keys,
                                   const MergeOptions& options = {});
  // Brings back the rows that the table had at `snapshot`, with their ids.
  arrow::Result<WriteResult> Restore(int64_t snapshot, const WriteOptions& options = {});
  // `default_value` is as in an Assignment. Existing rows get it too.
  arrow::Result<WriteResult> AddColumn(const arrow::Field& field,
                                       const std::shared_ptr<arrow::Array>& default_value = {},
                                       const WriteOptions& options = {});
  arrow::Result<WriteResult> RenameColumn(std::string_view name, const std::string& new_name,
                                          const WriteOptions& options = {});
  arrow::Result<WriteResult> DropColumn(std::string_view name, const WriteOptions& options = {});
  // Adds a column with a value for every row, and copies the other columns' pages to new files. If
  // `field` has the null type, it gets that of the formula's SQL.
  arrow::Result<WriteResult> ComputeColumn(const arrow::Field& field, const ColumnFormula& formula,
                                           const WriteOptions& options = {});
  // Gives the column of that name wider numbers or more struct fields. It touches no data file,
  // unless a number gains fractional digits, as from int32 to float64: then it rewrites every row.
  arrow::Result<WriteResult> WidenColumn(const arrow::Field& field,
                                         const WriteOptions& options = {});
  // Within its schema.
  arrow::Result<WriteResult> Rename(std::string_view new_name, const WriteOptions& options = {});
  // For the rows that are written from now on. The keys are as in CreateTableOptions. New buckets
  // also rewrite the rows that are there.
  arrow::Result<WriteResult> SetPartitioning(const std::vector<std::string>& keys,
                                             const WriteOptions& options = {});
  arrow::Result<WriteResult> SetSorting(const std::vector<std::string>& keys,
                                        const WriteOptions& options = {});
  // The snapshot in which a write with this commit id landed, if one has. It may have expired.
  arrow::Result<std::optional<int64_t>> FindCommit(const std::string& commit_id) const;

  // Erases from every snapshot of a table in a lake the rows that match, deleted or not, and their
  // earlier versions. Then removes their values from its files, its indexes and the catalog.
  arrow::Result<PurgeResult> Purge(const Filter& where, const PurgeOptions& options = {});
  // What upkeep the table needs. Looks for each of its files.
  arrow::Result<TableHealth> Health() const;

  // The handle with its state, for another process of the same version. Not a storage format.
  arrow::Result<std::string> Serialize() const;
  static arrow::Result<std::shared_ptr<Table>> Deserialize(std::string_view bytes,
                                                           std::shared_ptr<Context> context = {});

 private:
  friend struct Access;
  struct Impl;
  explicit Table(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<Impl> impl_;
};

}  // namespace skipstone
