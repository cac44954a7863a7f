#include "ducklake/catalog.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include <algorithm>
#include <utility>

#include "ducklake/text_value.h"
#include "filter/text.h"
#include "io/listing.h"
#include "io/storage.h"
#include "io/wire.h"
#include "table/promote.h"

namespace skipstone {
namespace {

constexpr std::string_view kVersion = "1.0";
constexpr size_t kMostNamesShown = 20;

Result<std::string> GlobalOption(Transaction& transaction, const std::string& key) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"\"value\"", SqlType::kText}},
                         "ducklake_metadata WHERE \"key\" = $1 AND scope IS NULL", {key}));
  return std::string(rows.size() == 0 ? "" : rows.Text(0, 0));
}

std::string AsFolder(std::string path) {
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path;
}

// Follows one level of a path, which is in `column`, with its path_is_relative in the next.
std::string Descend(std::string parent, const SqlRows& rows, int64_t row, int column) {
  if (rows.IsNull(row, column)) return parent;
  if (rows.Int(row, column + 1, 0) == 0) parent.clear();
  return parent.append(rows.Text(row, column));
}

// The ids in the first column and the times in the second, then `more`, in the order of the ids.
Result<SqlRows> SelectSnapshots(Transaction& transaction, std::vector<SqlColumn> more,
                                std::string_view join) {
  more.insert(more.begin(),
              {{"s.snapshot_id"}, {"CAST(s.snapshot_time AS VARCHAR)", SqlType::kText}});
  return transaction.Select(more, Concat("ducklake_snapshot s ", join, " ORDER BY 1"));
}

Result<std::shared_ptr<arrow::Array>> SnapshotTimes(const SqlRows& rows) {
  std::vector<std::optional<std::string>> texts;
  texts.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) texts.emplace_back(rows.TextOrNull(row, 1));
  return ParseValues(texts, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), BlobText::kRaw);
}

}  // namespace

std::string TableEntry::name() const {
  return schema_name == "main" ? table_name : schema_name + "." + table_name;
}

Result<Catalog> Catalog::Open(std::string_view address, std::string data_path,
                              std::string metadata_schema) {
  constexpr std::string_view kScheme = "ducklake:";
  if (address.starts_with(kScheme)) address.remove_prefix(kScheme.size());
  if (IsRemote(data_path)) ARROW_RETURN_NOT_OK(CheckUri(data_path));
  Catalog catalog;
  ARROW_ASSIGN_OR_RAISE(catalog.database_, Database::Parse(address, std::move(metadata_schema)));
  ARROW_ASSIGN_OR_RAISE(Transaction begun, catalog.database_.BeginRead());
  auto transaction = catalog.CheckVersion(std::move(begun));
  if (transaction.status().IsCancelled()) return transaction.status();
  if (!transaction.ok()) {
    // Asked only now, since it takes DuckDB longer than all else that opening a lake does.
    ARROW_ASSIGN_OR_RAISE(Transaction again, catalog.database_.BeginRead());
    ARROW_ASSIGN_OR_RAISE(const bool is_lake, again.HasTable("ducklake_metadata"));
    if (is_lake) return transaction.status();
    return Error(ErrorKind::kCatalog, catalog.address(),
                 " is not a DuckLake catalog: it has no table ducklake_metadata",
                 again.dialect() == SqlDialect::kSqlite
                     ? ""
                     : "; if that is in another schema, name it as the metadata schema");
  }
  ARROW_ASSIGN_OR_RAISE(std::string recorded, GlobalOption(*transaction, "data_path"));
  catalog.data_path_ = AsFolder(data_path.empty() ? recorded : std::move(data_path));
  catalog.recorded_data_path_ = AsFolder(std::move(recorded));
  ARROW_ASSIGN_OR_RAISE(catalog.base_, WorkingDirectory());
  return catalog;
}

std::string Catalog::ResolveOutsideTable(std::string_view path) const {
  if (path.starts_with('/') || !path.starts_with(recorded_data_path_)) return std::string(path);
  return std::string(data_path_).append(path.substr(recorded_data_path_.size()));
}

Result<Transaction> Catalog::CheckVersion(Result<Transaction> begun) const {
  ARROW_RETURN_NOT_OK(begun);
  ARROW_ASSIGN_OR_RAISE(const std::string version, GlobalOption(*begun, "version"));
  if (version == kVersion) return begun;
  return Error(ErrorKind::kCatalog, address(), " has the DuckLake version '", version,
               "', and only ", kVersion, " is supported",
               version.starts_with("0.")
                   ? "; DuckDB upgrades it when it is attached with AUTOMATIC_MIGRATION"
                   : "");
}

Result<std::vector<TableEntry>> Catalog::Schemas(Transaction& transaction, int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"schema_id"},
                          {"schema_name", SqlType::kText},
                          {"path", SqlType::kText},
                          {"path_is_relative"}},
                         "ducklake_schema s WHERE " + VisibleAtFirstParam("s"), {snapshot}));
  std::vector<TableEntry> schemas;
  schemas.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    schemas.push_back({.id = -1,
                       .schema_id = rows.Int(row, 0),
                       .schema_name = std::string(rows.Text(row, 1)),
                       .directory = Descend(data_path_, rows, row, 2)});
  }
  return schemas;
}

Result<std::vector<TableEntry>> Catalog::Tables(Transaction& transaction, int64_t snapshot) const {
  enum : uint8_t { kId, kSchemaId, kSchemaName, kName, kSchemaPath, kTablePath = kSchemaPath + 2 };
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"t.table_id"},
                          {"s.schema_id"},
                          {"s.schema_name", SqlType::kText},
                          {"t.table_name", SqlType::kText},
                          {"s.path", SqlType::kText},
                          {"s.path_is_relative"},
                          {"t.path", SqlType::kText},
                          {"t.path_is_relative"}},
                         Concat("ducklake_table t JOIN ducklake_schema s ON s.schema_id = "
                                "t.schema_id WHERE ",
                                VisibleAtFirstParam("t"), " AND ", VisibleAtFirstParam("s")),
                         {snapshot}));
  std::vector<TableEntry> tables;
  tables.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    tables.push_back({
        .id = rows.Int(row, kId),
        .schema_id = rows.Int(row, kSchemaId),
        .schema_name = std::string(rows.Text(row, kSchemaName)),
        .table_name = std::string(rows.Text(row, kName)),
        .directory = Descend(Descend(data_path_, rows, row, kSchemaPath), rows, row, kTablePath),
    });
  }
  std::ranges::sort(tables, {}, &TableEntry::name);
  return tables;
}

Result<TableEntry> Catalog::FindTable(Transaction& transaction, std::string_view name,
                                      int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const auto tables, Tables(transaction, snapshot));
  // A table called "a.b" wins over b in the schema a, and an exact spelling over a loose one.
  for (const bool exact : {true, false}) {
    for (const bool qualified : {false, true}) {
      for (const TableEntry& table : tables) {
        if (!qualified && table.schema_name != "main") continue;
        const std::string spelled = (qualified ? table.schema_name + "." : "") + table.table_name;
        if (exact ? spelled == name : SameIgnoringCase(spelled, name)) {
          return table;
        }
      }
    }
  }
  std::string names = tables.empty() ? "it has no tables" : "its tables are ";
  for (size_t i = 0; i < std::min(tables.size(), kMostNamesShown); ++i) {
    names += Concat(i == 0 ? "" : ", ", tables[i].name());
  }
  if (tables.size() > kMostNamesShown)
    names += Concat(" and ", tables.size() - kMostNamesShown, " more");
  return Error(ErrorKind::kCatalog, address(), " has no table '", name, "' at snapshot ", snapshot,
               "; ", names);
}

Result<TableEntry> Catalog::FindTable(Transaction& transaction, int64_t id,
                                      int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const auto tables, Tables(transaction, snapshot));
  const auto found = std::ranges::find(tables, id, &TableEntry::id);
  if (found != tables.end()) return *found;
  return Error(ErrorKind::kCatalog, "the table does not exist at snapshot ", snapshot, " of ",
               address(), ": it was dropped, or not yet created");
}

void Catalog::Write(WireWriter& out) const {
  out.String(database_.name());
  out.String(database_.schema());
  out.String(data_path_);
  out.String(recorded_data_path_);
  out.String(base_);
  out.String(index_dir_);
}

Catalog Catalog::Read(WireReader& in) {
  Catalog catalog;
  const std::string name = in.String();
  auto database = Database::Parse(name, in.String());
  if (database.ok()) {
    catalog.database_ = *std::move(database);
  } else {
    in.Fail(database.status());
  }
  catalog.data_path_ = in.String();
  catalog.recorded_data_path_ = in.String();
  catalog.base_ = in.String();
  catalog.index_dir_ = in.String();
  return catalog;
}

std::string VisibleAtFirstParam(std::string_view alias) {
  return Concat(alias, ".begin_snapshot <= $1 AND (", alias, ".end_snapshot IS NULL OR ", alias,
                ".end_snapshot > $1)");
}

Result<int64_t> NewestSnapshot(Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows,
                        transaction.Select({{"max(snapshot_id)"}}, "ducklake_snapshot"));
  if (rows.size() == 0 || rows.IsNull(0, 0)) {
    return Error(ErrorKind::kCatalog, "the catalog lists no snapshots");
  }
  return rows.Int(0, 0);
}

Result<int64_t> ResolveSnapshot(Transaction& transaction, std::optional<int64_t> wanted) {
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  if (!wanted || *wanted == newest) return newest;
  if (*wanted < 0 || *wanted > newest) {
    return Error(ErrorKind::kArgument, "there is no snapshot ", *wanted, "; the newest is ",
                 newest);
  }
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows,
                        transaction.Select({{"min(snapshot_id)"}},
                                           "ducklake_snapshot WHERE snapshot_id >= $1", {*wanted}));
  if (rows.Int(0, 0) == *wanted) return *wanted;
  return Error(ErrorKind::kSnapshotExpired, "snapshot ", *wanted,
               " has expired; the next one that remains is ", rows.Int(0, 0));
}

Result<int64_t> SnapshotAtTime(Transaction& transaction, int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows, SelectSnapshots(transaction, {}, ""));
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

Result<std::shared_ptr<arrow::Table>> ListSnapshots(Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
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
      ARROW_ASSIGN_OR_RAISE(column, Promote(column, arrow::utf8()));
    }
    fields.push_back(arrow::field(name, column->type()));
  }
  return arrow::Table::Make(arrow::schema(std::move(fields)), columns);
}

Result<std::string> TableOption(Transaction& transaction, const TableEntry& table,
                                const std::string& key) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"\"value\"", SqlType::kText}},
                         "ducklake_metadata WHERE \"key\" = $1 AND (scope IS NULL OR "
                         "(scope = 'table' AND scope_id = $2) OR (scope = 'schema' AND scope_id = "
                         "$3)) ORDER BY coalesce(scope, '') DESC",  // The narrowest first.
                         {key, table.id, table.schema_id}));
  return std::string(rows.size() == 0 ? "" : rows.Text(0, 0));
}

Status SetTableOption(Transaction& transaction, int64_t table_id, const std::string& key,
                      const std::string& value) {
  ARROW_RETURN_NOT_OK(transaction.Execute(
      "DELETE FROM ducklake_metadata WHERE \"key\" = $1 AND scope = 'table' AND scope_id = $2",
      {key, table_id}));
  const std::vector<SqlValue> row = {key, value, "table", table_id};
  return transaction.Insert("ducklake_metadata", {"key", "value", "scope", "scope_id"}, row);
}

Result<bool> AreRowIdsProtected(Transaction& transaction, const TableEntry& table) {
  ARROW_ASSIGN_OR_RAISE(const std::string value, TableOption(transaction, table, "auto_compact"));
  return value == "false";
}

Status ProtectRowIds(Transaction& transaction, int64_t table_id) {
  return SetTableOption(transaction, table_id, "auto_compact", "false");
}

}  // namespace skipstone
