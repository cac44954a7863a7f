// A DuckLake catalog as a whole: its version, its snapshots and the names of its tables.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/error.h"
#include "io/file.h"
#include "sql/database.h"

namespace skipstone {

class WireReader;
class WireWriter;

// A table as it is at one snapshot.
struct TableEntry {
  int64_t id = 0;
  int64_t schema_id = 0;
  std::string schema_name;
  std::string table_name;
  std::string directory;  // What its files' relative paths follow.

  // With its schema in front, unless that is `main`.
  std::string name() const;
};

// Immutable. Holds no connection.
class Catalog {
 public:
  // `address` is as DuckDB's ATTACH takes it. An empty `data_path` is the one in the catalog.
  static Result<Catalog> Open(std::string_view address, std::string data_path,
                              std::string metadata_schema);

  // Without credentials.
  std::string address() const { return "ducklake:" + database_.name(); }
  const std::string& metadata_schema() const { return database_.schema(); }
  const std::string& data_path() const { return data_path_; }
  // Where a file is whose `path` does not follow its table's. That is `path`, except that a
  // relative one inside the recorded data path moves with the data path.
  std::string ResolveOutsideTable(std::string_view path) const;
  // What relative paths start from: the working directory when the catalog was opened.
  const std::string& base() const { return base_; }
  std::string Absolute(const std::string& path) const {
    return IsAbsolute(path) ? path : base_ + path;
  }

  // Where the tables' indexes are. Empty: beside their data.
  const std::string& index_dir() const { return index_dir_; }
  void set_index_dir(std::string folder) { index_dir_ = std::move(folder); }

  // Each checks the version anew, since DuckDB upgrades catalogs in place.
  Result<Transaction> BeginRead() const { return CheckVersion(database_.BeginRead()); }
  Result<Transaction> BeginWrite() const { return CheckVersion(database_.BeginWrite()); }

  // Each as the entry of a table without id or name, in the schema's own folder.
  Result<std::vector<TableEntry>> Schemas(Transaction& transaction, int64_t snapshot) const;
  // By name.
  Result<std::vector<TableEntry>> Tables(Transaction& transaction, int64_t snapshot) const;
  // `name` is TABLE or SCHEMA.TABLE. Case matters only between names that differ in nothing else.
  Result<TableEntry> FindTable(Transaction& transaction, std::string_view name,
                               int64_t snapshot) const;
  Result<TableEntry> FindTable(Transaction& transaction, int64_t id, int64_t snapshot) const;

  void Write(WireWriter& out) const;
  static Catalog Read(WireReader& in);

 private:
  Result<Transaction> CheckVersion(Result<Transaction> begun) const;

  Database database_;
  std::string data_path_;
  std::string recorded_data_path_;
  std::string base_;
  std::string index_dir_;
};

// The condition that a row of `alias` is visible at the snapshot in the first parameter.
std::string VisibleAtFirstParam(std::string_view alias);

Result<int64_t> NewestSnapshot(Transaction& transaction);
// `wanted` if it exists, or the newest one if it is unset.
Result<int64_t> ResolveSnapshot(Transaction& transaction, std::optional<int64_t> wanted);
// The last snapshot made at or before `micros` since 1970.
Result<int64_t> SnapshotAtTime(Transaction& transaction, int64_t micros);
Result<std::shared_ptr<arrow::Table>> ListSnapshots(Transaction& transaction);

// The table's own option, or else its schema's or the lake's. Empty if there is none.
Result<std::string> TableOption(Transaction& transaction, const TableEntry& table,
                                const std::string& key);
Status SetTableOption(Transaction& transaction, int64_t table_id, const std::string& key,
                      const std::string& value);

// Whether DuckDB's automatic compaction, which can renumber rows, leaves the table alone.
Result<bool> AreRowIdsProtected(Transaction& transaction, const TableEntry& table);
Status ProtectRowIds(Transaction& transaction, int64_t table_id);

}  // namespace skipstone
