#include "sources/ducklake/catalog/catalog.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "io/folder.h"
#include "io/listing.h"
#include "io/wire.h"
#include "runtime/operation.h"
#include "sources/ducklake/catalog/data_path.h"
#include "sources/ducklake/catalog/find_catalog.h"
#include "sources/ducklake/text/text_value.h"
#include "types/cast.h"

namespace skipstone::ducklake {
namespace {

constexpr std::string_view kSinceOpened = " since it was opened; open the table again";

std::string AsFolder(std::string path) {
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path;
}

// The ids in the first column and the times in the second, then `more`, in the order of the ids.
Result<sql::SqlRows> SelectSnapshots(sql::Transaction& transaction,
                                     std::vector<sql::SqlColumn> more, std::string_view join) {
  more.insert(more.begin(),
              {{"s.snapshot_id"}, {"CAST(s.snapshot_time AS VARCHAR)", SqlType::kText}});
  return transaction.Select(more, Concat("ducklake_snapshot s ", join, " ORDER BY 1"));
}

Result<std::shared_ptr<arrow::Array>> SnapshotTimes(const sql::SqlRows& rows) {
  std::vector<std::optional<std::string>> texts;
  texts.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) texts.emplace_back(rows.TextOrNull(row, 1));
  return ParseValues(texts, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), BlobText::kRaw);
}

}  // namespace

// What every transaction looks at first, in one query.
struct Catalog::Head {
  std::string identity;
  std::string data_path;
};

Result<Catalog::Head> Catalog::ReadHead(sql::Transaction& transaction, bool has_schemas) const {
  // DuckDB takes three times as long to plan this with aggregates and a subquery.
  constexpr std::string_view kSchemas =
      " UNION ALL SELECT '', CAST(schema_uuid AS VARCHAR), schema_id FROM ducklake_schema";
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select(
          {{"\"key\"", SqlType::kText}, {"\"value\"", SqlType::kText}, {"CAST(NULL AS BIGINT)"}},
          Concat("ducklake_metadata WHERE scope IS NULL", has_schemas ? kSchemas : "")));
  std::string_view version;
  std::string_view data_path;
  std::string_view identity;  // That of the first schema, which is made with the lake.
  for (int64_t row = 0, first_schema = INT64_MAX; row < rows.size(); ++row) {
    if (rows.Text(row, 0) == "version") version = rows.Text(row, 1);
    if (rows.Text(row, 0) == "data_path") data_path = rows.Text(row, 1);
    if (rows.Int(row, 2, INT64_MAX) >= first_schema) continue;
    first_schema = rows.Int(row, 2);
    identity = rows.Text(row, 1);
  }
  if (version != "1.0" && version != "1.1") {
    return Error(ErrorKind::kCatalog, address(), " has the DuckLake version '", version,
                 "', and only 1.0 and 1.1 are supported",
                 version.starts_with("0.")
                     ? "; DuckDB upgrades it when it is attached with AUTOMATIC_MIGRATION"
                     : "");
  }
  transaction.set_format_version(std::string(version));
  return Head{std::string(identity), AsFolder(RecordedPath(data_path))};
}

Result<Catalog> Catalog::Open(std::string_view address, const std::string& data_path,
                              const std::string& metadata_schema) {
  ARROW_ASSIGN_OR_RAISE(const sql::Database database, FindCatalog(address, metadata_schema));
  auto catalog = Open(database, data_path);
  if (catalog.ok() || !metadata_schema.empty() ||
      database.dialect() != sql::SqlDialect::kPostgres || !IsNoLake(catalog.status()))
    return catalog;
  ARROW_ASSIGN_OR_RAISE(auto elsewhere, FindLakeOnSearchPath(database));
  return elsewhere ? Open(*std::move(elsewhere), data_path) : catalog;
}

Result<Catalog> Catalog::Open(sql::Database database, std::string data_path) {
  Catalog catalog;
  catalog.database_ = std::move(database);
  catalog.data_path_given_ = !data_path.empty();
  catalog.data_path_ = AsFolder(std::move(data_path));
  ARROW_ASSIGN_OR_RAISE(catalog.base_, io::WorkingDirectory());
  ARROW_RETURN_NOT_OK(catalog.Load());
  return catalog;
}

Result<Catalog> Catalog::Reopen() const {
  Catalog now = *this;
  ARROW_RETURN_NOT_OK(now.Load());
  // What the caller said was about the lake as it was then.
  if (now.identity_ != identity_ || now.recorded_data_path_ != recorded_data_path_) {
    now.moved_ = false;
  }
  return now;
}

Status Catalog::Load() {
  // DuckDB would open and close a SQLite file, and so drop this process's locks on it.
  if (database_.dialect() == sql::SqlDialect::kDuckDb)
    ARROW_RETURN_NOT_OK(CheckKindOfFile(database_));
  bool connected = false;
  auto head = [&]() -> Result<Head> {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, database_.BeginRead());
    connected = true;
    return ReadHead(transaction);
  }();
  if (!head.ok() && !head.status().IsCancelled()) {
    // Asked only now, since it takes DuckDB longer than all else that opening a lake does.
    ARROW_RETURN_NOT_OK(CheckKindOfFile(database_));
    if (!connected) return head.status();
    ARROW_RETURN_NOT_OK(CheckHoldsLake(database_));
    // Another process may have made it this moment, or it may lack tables, as another version
    // would.
    ARROW_ASSIGN_OR_RAISE(sql::Transaction again, database_.BeginRead());
    ARROW_ASSIGN_OR_RAISE(const bool has_schemas, again.HasTable("ducklake_schema"));
    head = ReadHead(again, has_schemas);
  }
  ARROW_RETURN_NOT_OK(head);
  identity_ = std::move(head->identity);
  recorded_data_path_ = std::move(head->data_path);
  if (!data_path_given_) data_path_ = recorded_data_path_;
  return Status::OK();
}

Result<sql::Transaction> Catalog::Begin(bool writable) const {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction,
                        writable ? database_.BeginWrite() : database_.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const Head head, ReadHead(transaction));
  if (head.identity != identity_) {
    return Error(ErrorKind::kCatalog, address(), " has been replaced by another lake",
                 kSinceOpened);
  }
  if (head.data_path != recorded_data_path_ && !IsDataPath(head.data_path)) {
    return Error(ErrorKind::kCatalog, "the data of ", address(), " has moved to ", head.data_path,
                 kSinceOpened);
  }
  if (writable && moved_ && !IsDataPath(head.data_path)) {
    ARROW_RETURN_NOT_OK(RecordMove(transaction, head.data_path, Absolute(data_path_)));
  }
  return transaction;
}

bool IsOutdatedCatalog(const Status& status) { return status.message().ends_with(kSinceOpened); }

bool Catalog::IsDataPath(const std::string& folder) const {
  return folder == data_path_ ||
         (!folder.empty() && IsSameFolder(Absolute(folder), Absolute(data_path_)));
}

Status Catalog::CheckOwnDataPath() const {
  if (moved_ || IsDataPath(recorded_data_path_)) return Status::OK();
  return Error(ErrorKind::kArgument, "the data path of ", address(), " is '", recorded_data_path_,
               "', so '", data_path_,
               "' serves only for reading and indexing; leave data_path out, or if the lake has "
               "moved there, say so with moved=True (--moved)");
}

Status Catalog::AcceptMove(Operation& operation) {
  moved_ = IsDataPath(recorded_data_path_);  // Then only the catalog has moved.
  if (moved_) return Status::OK();
  std::vector<std::string> samples;  // The oldest and the newest file of each table.
  {
    ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginRead());
    ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, NewestSnapshot(transaction));
    ARROW_ASSIGN_OR_RAISE(const auto tables, Tables(transaction, snapshot));
    constexpr std::string_view kOfEachTable =
        "(data_file_id) FROM ducklake_data_file WHERE end_snapshot IS NULL AND path_is_relative "
        "GROUP BY table_id";
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows files,
        transaction.Select({{"table_id"}, {"path", SqlType::kText}},
                           Concat("ducklake_data_file WHERE data_file_id IN (SELECT min",
                                  kOfEachTable, " UNION SELECT max", kOfEachTable, ")")));
    for (int64_t row = 0; row < files.size(); ++row) {
      const auto table = std::ranges::find(tables, files.Int(row, 0), &TableEntry::id);
      if (table == tables.end()) continue;
      samples.push_back(Absolute(Concat(table->directory, files.Text(row, 1))));
    }
  }
  for (const std::string& path : samples) {
    ARROW_RETURN_NOT_OK(operation.Poll());
    ARROW_ASSIGN_OR_RAISE(const auto found, io::FindFile(path, operation));
    if (found) continue;
    return Error(ErrorKind::kArgument, address(), " has not moved to '", data_path_, "': its file ",
                 path, " is not there");
  }
  moved_ = true;
  return Status::OK();
}

std::string Catalog::ResolveOutsideTable(std::string_view stored) const {
  std::string path = RecordedPath(stored);
  if (path.starts_with('/') || !path.starts_with(recorded_data_path_)) return path;
  // It has followed a move into a folder inside the old one.
  if (moved_ && data_path_.starts_with(recorded_data_path_) && path.starts_with(data_path_)) {
    return path;
  }
  return data_path_ + path.substr(recorded_data_path_.size());
}

void Catalog::Write(io::WireWriter& out) const {
  out.String(database_.name());
  out.String(database_.schema());
  out.String(identity_);
  out.String(data_path_);
  out.String(recorded_data_path_);
  out.Int(int64_t{data_path_given_});
  out.Int(int64_t{moved_});
  out.String(base_);
  out.String(index_dir_);
}

Catalog Catalog::Read(io::WireReader& in) {
  Catalog catalog;
  const std::string name = in.String();
  auto database = sql::Database::Parse(name, in.String());
  if (database.ok()) {
    catalog.database_ = *std::move(database);
  } else {
    in.Fail(database.status());
  }
  catalog.identity_ = in.String();
  catalog.data_path_ = in.String();
  catalog.recorded_data_path_ = in.String();
  catalog.data_path_given_ = in.Int() != 0;
  catalog.moved_ = in.Int() != 0;
  catalog.base_ = in.String();
  catalog.index_dir_ = in.String();
  return catalog;
}

std::string VisibleAtFirstParam(std::string_view alias) {
  return Concat(alias, ".begin_snapshot <= $1 AND (", alias, ".end_snapshot IS NULL OR ", alias,
                ".end_snapshot > $1)");
}

Result<int64_t> NewestSnapshot(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows,
                        transaction.Select({{"max(snapshot_id)"}}, "ducklake_snapshot"));
  if (rows.size() == 0 || rows.IsNull(0, 0)) {
    return Error(ErrorKind::kCatalog, "the catalog lists no snapshots");
  }
  return rows.Int(0, 0);
}

Result<int64_t> ResolveSnapshot(sql::Transaction& transaction, std::optional<int64_t> wanted) {
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  if (!wanted || *wanted == newest) return newest;
  if (*wanted < 0 || *wanted > newest) {
    return Error(ErrorKind::kArgument, "there is no snapshot ", *wanted, "; the newest is ",
                 newest);
  }
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows,
                        transaction.Select({{"min(snapshot_id)"}},
                                           "ducklake_snapshot WHERE snapshot_id >= $1", {*wanted}));
  if (rows.Int(0, 0) == *wanted) return *wanted;
  return Error(ErrorKind::kSnapshotExpired, "snapshot ", *wanted,
               " has expired; the next one that remains is ", rows.Int(0, 0));
}

Result<int64_t> SnapshotAtTime(sql::Transaction& transaction, int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows, SelectSnapshots(transaction, {}, ""));
  ARROW_ASSIGN_OR_RAISE(const auto parsed, SnapshotTimes(rows));
  const auto& times = static_cast<const arrow::TimestampArray&>(*parsed);
  int64_t best = -1;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (times.IsNull(row) || times.Value(row) > micros) continue;
    if (best < 0 || times.Value(row) >= times.Value(best)) best = row;
  }
  if (best >= 0) return rows.Int(best, 0);
  if (rows.size() == 0) return NewestSnapshot(transaction);
  return Error(rows.Int(0, 0) > 0 ? ErrorKind::kSnapshotExpired : ErrorKind::kArgument,
               "no snapshot is as old as the time asked for; the oldest that remains is ",
               rows.Int(0, 0), ", made at ", rows.Text(0, 1));
}

Result<int64_t> SnapshotSinceTime(sql::Transaction& transaction, int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows, SelectSnapshots(transaction, {}, ""));
  ARROW_ASSIGN_OR_RAISE(const auto parsed, SnapshotTimes(rows));
  const auto& times = static_cast<const arrow::TimestampArray&>(*parsed);
  int64_t next = 0;
  for (int64_t row = 0; row < rows.size(); next = rows.Int(row++, 0) + 1) {
    if (times.IsNull(row) || times.Value(row) < micros) continue;
    if (rows.Int(row, 0) == next || times.Value(row) == micros) return rows.Int(row, 0);
    return Error(ErrorKind::kSnapshotExpired, "snapshot ", rows.Int(row, 0) - 1,
                 " has expired, and may have been made since the time asked for; the next one is ",
                 rows.Int(row, 0), ", made at ", rows.Text(row, 1));
  }
  return next;
}

Result<std::shared_ptr<arrow::Table>> ListSnapshots(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      SelectSnapshots(transaction,
                      {{"s.schema_version"},
                       {"c.changes_made", SqlType::kText},
                       {"c.author", SqlType::kText},
                       {"c.commit_message", SqlType::kText},
                       {"c.commit_extra_info", SqlType::kText}},
                      "LEFT JOIN ducklake_snapshot_changes c ON c.snapshot_id = s.snapshot_id"));
  arrow::ArrayVector columns = rows.batch()->columns();
  ARROW_ASSIGN_OR_RAISE(columns[1], SnapshotTimes(rows));
  arrow::FieldVector fields;
  for (const char* name : {"snapshot_id", "snapshot_time", "schema_version", "changes", "author",
                           "commit_message", "commit_extra_info"}) {
    auto& column = columns[fields.size()];
    if (column->type_id() == arrow::Type::LARGE_BINARY) {
      ARROW_ASSIGN_OR_RAISE(column, types::Cast(*column, arrow::utf8(), types::CastPolicy::kExact));
    }
    fields.push_back(arrow::field(name, column->type()));
  }
  return arrow::Table::Make(arrow::schema(std::move(fields)), columns);
}

Result<std::string> GlobalOption(sql::Transaction& transaction, const std::string& key) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"\"value\"", SqlType::kText}},
                         "ducklake_metadata WHERE \"key\" = $1 AND scope IS NULL", {key}));
  return std::string(rows.size() == 0 ? "" : rows.Text(0, 0));
}

Result<std::string> TableOption(sql::Transaction& transaction, const TableEntry& table,
                                const std::string& key) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"\"value\"", SqlType::kText}},
                         "ducklake_metadata WHERE \"key\" = $1 AND (scope IS NULL OR "
                         "(scope = 'table' AND scope_id = $2) OR (scope = 'schema' AND scope_id = "
                         "$3)) ORDER BY coalesce(scope, '') DESC",  // The narrowest first.
                         {key, table.id, table.schema_id}));
  return std::string(rows.size() == 0 ? "" : rows.Text(0, 0));
}

Status SetTableOption(sql::Transaction& transaction, int64_t table_id, const std::string& key,
                      const std::string& value) {
  ARROW_RETURN_NOT_OK(transaction.Execute(
      "DELETE FROM ducklake_metadata WHERE \"key\" = $1 AND scope = 'table' AND scope_id = $2",
      {key, table_id}));
  const std::vector<SqlValue> row = {key, value, "table", table_id};
  return transaction.Insert("ducklake_metadata", {"key", "value", "scope", "scope_id"}, row);
}

Result<bool> AreRowIdsProtected(sql::Transaction& transaction, const TableEntry& table) {
  ARROW_ASSIGN_OR_RAISE(const std::string value, TableOption(transaction, table, "auto_compact"));
  return value == "false";
}

Status ProtectRowIds(sql::Transaction& transaction, int64_t table_id) {
  return SetTableOption(transaction, table_id, "auto_compact", "false");
}

}  // namespace skipstone::ducklake
