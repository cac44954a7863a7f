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

#include "base/error.h"
#include "io/file.h"
#include "runtime/operation.h"
#include "sources/ducklake/sql/database.h"

namespace skipstone::io {
class WireReader;
class WireWriter;
}  // namespace skipstone::io

namespace skipstone::ducklake {

// A table as it is at one snapshot.
struct TableEntry {
  int64_t id = 0;
  int64_t schema_id = 0;
  std::string schema_name;  // That of a nested schema has its parents in front: PARENT.CHILD.
  std::string table_name;
  std::string directory;  // What its files' relative paths follow.
  bool in_nested_schema = false;

  // With its schema in front, unless that is `main`.
  std::string name() const;
};

// Immutable. Holds no connection.
class Catalog {
 public:
  // `address` is as DuckDB's ATTACH takes it. An empty `data_path` is the one in the catalog.
  static Result<Catalog> Open(std::string_view address, const std::string& data_path,
                              const std::string& metadata_schema);
  static Result<Catalog> Open(sql::Database database, std::string data_path);
  // The same address and options, for the lake that is there now.
  Result<Catalog> Reopen() const;
  // One that reads through `transaction` for as long as that lasts. See sql::Database::Inside().
  Catalog Inside(sql::Transaction& transaction) const {
    Catalog inside = *this;
    inside.database_ = database_.Inside(transaction);
    return inside;
  }

  // Differs between lakes, also for one that was made in another's place. It lasts through expiry,
  // and a copy of the lake has the same.
  const std::string& identity() const { return identity_; }

  // Without credentials.
  std::string address() const { return "ducklake:" + database_.name(); }
  const sql::Database& database() const { return database_; }
  const std::string& metadata_schema() const { return database_.schema(); }
  const std::string& data_path() const { return data_path_; }
  // An error if the data path is not the catalog's own, unless the lake has moved there. Files
  // written under another path are lost to all other readers, and files found there are not ours.
  Status CheckOwnDataPath() const;
  // Takes the caller's word that the lake has moved to data_path(), if its files are there. The
  // next write that commits records the new path.
  Status AcceptMove(Operation& operation);
  bool moved() const { return moved_; }
  // Where a file is whose `path` does not follow its table's. That is `path`, except that a
  // relative one inside the recorded data path moves with the data path.
  std::string ResolveOutsideTable(std::string_view path) const;
  // What relative paths start from: the working directory when the catalog was opened.
  const std::string& base() const { return base_; }
  std::string Absolute(const std::string& path) const {
    return io::IsAbsolute(path) ? path : base_ + path;
  }

  // Where the tables' indexes are. Empty: beside their data.
  const std::string& index_dir() const { return index_dir_; }
  void set_index_dir(std::string folder) { index_dir_ = std::move(folder); }

  // Each checks the version anew, since DuckDB upgrades catalogs in place, and that the lake has
  // neither been replaced nor moved since it was opened.
  Result<sql::Transaction> BeginRead() const { return Begin(/*writable=*/false); }
  Result<sql::Transaction> BeginWrite() const { return Begin(/*writable=*/true); }

  // Each as the entry of a table without id or name, in the schema's own folder.
  Result<std::vector<TableEntry>> Schemas(sql::Transaction& transaction, int64_t snapshot) const;
  // By name.
  Result<std::vector<TableEntry>> Tables(sql::Transaction& transaction, int64_t snapshot) const;
  // `name` is TABLE or SCHEMA.TABLE. Case matters only between names that differ in nothing else.
  Result<TableEntry> FindTable(sql::Transaction& transaction, std::string_view name,
                               int64_t snapshot) const;
  Result<TableEntry> FindTable(sql::Transaction& transaction, int64_t id, int64_t snapshot) const;

  void Write(io::WireWriter& out) const;
  static Catalog Read(io::WireReader& in);

 private:
  struct Head;

  Result<Head> ReadHead(sql::Transaction& transaction, bool has_schemas = true) const;
  Status Load();
  Result<sql::Transaction> Begin(bool writable) const;
  bool IsDataPath(const std::string& folder) const;

  sql::Database database_;
  std::string identity_;
  std::string data_path_;
  std::string recorded_data_path_;
  bool data_path_given_ = false;
  bool moved_ = false;
  std::string base_;
  std::string index_dir_;
};

// Whether `status` is the error of a Catalog whose lake has been replaced or moved.
bool IsOutdatedCatalog(const Status& status);

// Whether `transaction`, which a Catalog began, sees DuckLake 1.1. Otherwise it sees 1.0.
inline bool IsLakeVersion11(const sql::Transaction& transaction) {
  return transaction.format_version() == "1.1";
}

// The condition that a row of `alias` is visible at the snapshot in the first parameter.
std::string VisibleAtFirstParam(std::string_view alias);

Result<int64_t> NewestSnapshot(sql::Transaction& transaction);
// `wanted` if it exists, or the newest one if it is unset.
Result<int64_t> ResolveSnapshot(sql::Transaction& transaction, std::optional<int64_t> wanted);
// The last snapshot made at or before `micros` since 1970.
Result<int64_t> SnapshotAtTime(sql::Transaction& transaction, int64_t micros);
// The first snapshot made at or after `micros`, or else the id that the next one will have.
Result<int64_t> SnapshotSinceTime(sql::Transaction& transaction, int64_t micros);
Result<std::shared_ptr<arrow::Table>> ListSnapshots(sql::Transaction& transaction);

// An option of the lake as a whole. Empty if there is none.
Result<std::string> GlobalOption(sql::Transaction& transaction, const std::string& key);
// The table's own option, or else its schema's or the lake's. Empty if there is none.
Result<std::string> TableOption(sql::Transaction& transaction, const TableEntry& table,
                                const std::string& key);
Status SetTableOption(sql::Transaction& transaction, int64_t table_id, const std::string& key,
                      const std::string& value);

// Whether DuckDB's automatic compaction, which can renumber rows, leaves the table alone.
Result<bool> AreRowIdsProtected(sql::Transaction& transaction, const TableEntry& table);
Status ProtectRowIds(sql::Transaction& transaction, int64_t table_id);

}  // namespace skipstone::ducklake
