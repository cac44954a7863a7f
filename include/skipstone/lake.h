// A DuckLake: tables of Parquet files, with their history in a SQL catalog. See
// docs/reference/lakes.md.
#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "skipstone/context.h"
#include "skipstone/table.h"

namespace skipstone {

struct LakeOptions {
  std::string data_path;        // Empty: the one that the catalog records.
  std::string metadata_schema;  // The schema that holds the catalog. Empty: the default one.
  std::string index_dir;        // Where the tables' indexes are. Empty: beside their data.
  std::shared_ptr<Context> context;
  // Make the lake unless it is there. A new catalog that is named only by its file is SQLite, and
  // its data goes by default into a folder beside it.
  bool create = false;
  // The catalog, or the data at `data_path`, has moved and is no copy. Without this, another data
  // path serves only reads and indexing. The first write records the new places in the catalog.
  bool moved = false;
};

// Immutable, thread-safe and usable in a forked child. Each call asks the catalog anew, and no
// connection outlives a call.
class Lake {
 public:
  // `address` is ducklake:sqlite:FILE, ducklake:postgres:DSN, or ducklake:FILE for a SQLite or
  // DuckDB file. A DuckDB file needs libduckdb.so. Paths may start with ~ or file://.
  static arrow::Result<Lake> Open(std::string_view address, const LakeOptions& options = {});

  std::string address() const;  // Without credentials.
  const std::string& data_path() const;

  // Wherever a snapshot is optional, the default is the newest.
  // The names, in order. Those outside the schema `main` are SCHEMA.TABLE.
  arrow::Result<std::vector<std::string>> Tables(std::optional<int64_t> snapshot = {}) const;
  arrow::Result<std::shared_ptr<Table>> OpenTable(std::string_view name,
                                                  std::optional<int64_t> snapshot = {}) const;

  // Each is one snapshot. With `data`, the table has its columns and its rows.
  arrow::Result<std::shared_ptr<Table>> CreateTable(std::string_view name,
                                                    std::shared_ptr<arrow::Schema> schema,
                                                    const CreateTableOptions& options = {}) const;
  arrow::Result<std::shared_ptr<Table>> CreateTable(std::string_view name,
                                                    arrow::RecordBatchReader& data,
                                                    const CreateTableOptions& options = {}) const;
  // What Table::Overwrite(), Merge() or RegisterFiles() would make of an empty table, in one
  // snapshot.
  arrow::Result<std::shared_ptr<Table>> CreateTableOfMatchingRows(
      std::string_view name, arrow::RecordBatchReader& data, const Filter& where,
      const CreateTableOptions& options = {}) const;
  arrow::Result<std::shared_ptr<Table>> CreateTableOfUniqueRows(
      std::string_view name, arrow::RecordBatchReader& data, const std::vector<std::string>& keys,
      const CreateTableOptions& options = {}) const;
  arrow::Result<std::shared_ptr<Table>> CreateTableOfFiles(
      std::string_view name, const arrow::Schema& schema, const std::vector<std::string>& sources,
      const CreateTableOptions& options = {}) const;
  // Returns the snapshot. The table's files stay until its snapshots expire.
  arrow::Result<int64_t> DropTable(std::string_view name, const WriteOptions& options = {}) const;
  // Removes old snapshots of all tables, and deletes the files that nothing needs any more.
  arrow::Result<ExpireResult> Expire(const ExpireOptions& options = {}) const;

  // Undoes `create`, for a caller whose first write has failed. Does nothing unless this Open()
  // made the lake and nothing has been committed since.
  arrow::Status Discard() const;

  // Those that have not expired, oldest first: snapshot_id, snapshot_time, schema_version, changes,
  // author, commit_message and commit_extra_info.
  arrow::Result<std::shared_ptr<arrow::Table>> Snapshots() const;
  // The last snapshot made at or before `time`.
  arrow::Result<int64_t> SnapshotAt(std::chrono::sys_time<std::chrono::microseconds> time) const;

  // A tag names a snapshot, which Expire() then keeps. Returns the snapshot.
  arrow::Result<int64_t> CreateTag(const std::string& name,
                                   std::optional<int64_t> snapshot = {}) const;
  arrow::Result<std::map<std::string, int64_t>> Tags() const;
  arrow::Result<int64_t> SnapshotOfTag(const std::string& name) const;
  arrow::Status DropTag(const std::string& name) const;

  // For another process of the same version. Holds no credentials.
  arrow::Result<std::string> Serialize() const;
  static arrow::Result<Lake> Deserialize(std::string_view bytes,
                                         std::shared_ptr<Context> context = {});

 private:
  friend struct Access;
  struct Impl;
  explicit Lake(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace skipstone
