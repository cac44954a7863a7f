#include "sources/ducklake/catalog/expiry.h"

#include <algorithm>
#include <utility>

#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/file_names.h"
#include "sources/ducklake/catalog/inlined_tables.h"
#include "sources/ducklake/catalog/retention.h"
#include "sources/ducklake/catalog/row_id_record.h"

namespace skipstone::ducklake {
namespace {

// A claim adds this to a file's id in the schedule. DuckDB uses those ids only to remove the rows
// again, but cannot read negative ones.
constexpr int64_t kClaimed = int64_t{1} << 62;

// The columns of SelectFiles().
enum : uint8_t { kId, kPath, kIsRelative, kTableId, kDataFileId, kMappingId, kBeganAt, kEndedAt };

// The condition that no snapshot sees a row of `alias`.
std::string Unseen(std::string_view alias, std::string_view begin = "begin_snapshot",
                   std::string_view end = "end_snapshot") {
  return Concat(alias, ".", end, " IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ducklake_snapshot s ",
                "WHERE s.snapshot_id >= ", alias, ".", begin, " AND s.snapshot_id < ", alias, ".",
                end, ")");
}

// `kind` is data or delete.
Result<sql::SqlRows> SelectFiles(sql::Transaction& transaction, std::string_view kind,
                                 std::string_view condition,
                                 const std::vector<SqlValue>& params = {}) {
  return transaction.Select({{Concat(kind, "_file_id")},
                             {"path", SqlType::kText},
                             {"path_is_relative"},
                             {"table_id"},
                             {"data_file_id"},
                             {kind == "data" ? "mapping_id" : "CAST(NULL AS BIGINT)"},
                             {"begin_snapshot"},
                             {"end_snapshot"}},
                            Concat("ducklake_", kind, "_file f WHERE ", condition), params);
}

// The ids in the first column.
Result<std::set<int64_t>> SelectIds(sql::Transaction& transaction, const char* column,
                                    std::string_view rest,
                                    const std::vector<SqlValue>& params = {}) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows, transaction.Select({{column}}, rest, params));
  std::set<int64_t> ids;
  for (int64_t row = 0; row < rows.size(); ++row) ids.insert(rows.Int(row, 0));
  return ids;
}

std::string PathOf(const Catalog& catalog, const std::string& folder, const sql::SqlRows& files,
                   int64_t row) {
  const std::string_view path = files.Text(row, kPath);
  return files.Int(row, kIsRelative, 0) != 0 ? Concat(folder, path)
                                             : catalog.ResolveOutsideTable(path);
}

// Whether the schedule gives the file's `path` from the data path on. It does not for a file that
// another lake wrote and this one registered, which is how a sweep tells those.
bool IsScheduledAsRelative(const Catalog& catalog, const std::string& path,
                           const sql::SqlRows& files, int64_t row) {
  return path.starts_with(catalog.data_path()) &&
         (files.IsNull(row, kMappingId) || !IsNamedByALake(path));
}

Result<const TableEntry*> OwnerOf(const std::map<int64_t, TableEntry>& tables,
                                  const sql::SqlRows& files, int64_t row) {
  const auto found = tables.find(files.Int(row, kTableId));
  if (found != tables.end()) return &found->second;
  return Error(ErrorKind::kCatalog, "the catalog lists the file ", files.Text(row, kPath),
               " without its table, so it cannot tell which files are needed");
}

Result<std::vector<ScheduledFile>> SelectScheduled(sql::Transaction& transaction,
                                                   const Catalog& catalog,
                                                   std::string_view condition) {
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows,
                        transaction.Select({{"data_file_id"},
                                            {"path", SqlType::kText},
                                            {"path_is_relative"},
                                            {"CAST(schedule_start AS VARCHAR)", SqlType::kText}},
                                           Concat("ducklake_files_scheduled_for_deletion WHERE ",
                                                  condition, " ORDER BY 1")));
  const std::vector<int64_t> times = ParseTimes(rows, 3);
  std::vector<ScheduledFile> files;
  files.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    files.push_back({rows.Int(row, kId) % kClaimed,
                     catalog.Absolute(PathOf(catalog, catalog.data_path(), rows, row)), times[row],
                     rows.Int(row, kIsRelative, 0) != 0});
  }
  return files;
}

// `rows` holds the id, path, path_is_relative and time of one file after another.
Status Schedule(sql::Transaction& transaction, const std::vector<SqlValue>& rows) {
  return transaction.Insert("ducklake_files_scheduled_for_deletion",
                            {"data_file_id", "path", "path_is_relative", "schedule_start"}, rows);
}

Status RetireUnseenFiles(sql::Transaction& transaction, const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog));
  std::map<const TableEntry*, std::pair<std::vector<int64_t>, std::vector<int64_t>>> unseen;
  for (const std::string_view kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files, SelectFiles(transaction, kind, Unseen("f")));
    for (int64_t row = 0; row < files.size(); ++row) {
      ARROW_ASSIGN_OR_RAISE(const TableEntry* const table, OwnerOf(tables, files, row));
      (kind == "data" ? unseen[table].first : unseen[table].second).push_back(files.Int(row, kId));
    }
  }
  for (const auto& [table, ids] : unseen) {
    ARROW_RETURN_NOT_OK(RetireFiles(transaction, catalog, *table, ids.first, ids.second));
  }
  return Status::OK();
}

// Dropped tables that no snapshot sees, and that have no file left.
Result<std::vector<int64_t>> ForgottenTables(sql::Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"DISTINCT table_id"}},
                         Concat("ducklake_table WHERE table_id NOT IN (SELECT table_id FROM "
                                "ducklake_table t WHERE NOT (",
                                Unseen("t"), ")) AND table_id NOT IN (SELECT table_id FROM ",
                                "ducklake_data_file)")));
  std::vector<int64_t> ids(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) ids[row] = rows.Int(row, 0);
  return ids;
}

Status RemoveUnseenInlinedRows(sql::Transaction& transaction, std::span<const int64_t> forgotten) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows tables,
      transaction.Select({{"table_id"}, {"schema_version"}}, "ducklake_inlined_data_tables"));
  const auto columns = InlinedColumns::Of(transaction);
  for (int64_t row = 0; row < tables.size(); ++row) {
    // Not the name that the catalog gives, which could be that of any table.
    const std::string name =
        Concat("ducklake_inlined_data_", tables.Int(row, 0), "_", tables.Int(row, 1));
    ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
    if (!exists) continue;
    const std::string quoted = sql::QuoteIdentifier(name);
    ARROW_RETURN_NOT_OK(
        std::ranges::count(forgotten, tables.Int(row, 0)) > 0
            ? transaction.DiscardTable(name)
            : transaction.Execute(Concat("DELETE FROM ", quoted, " WHERE ",
                                         Unseen(quoted, columns.begin, columns.end))));
  }
  return Status::OK();
}

Status RemoveTables(sql::Transaction& transaction, std::span<const int64_t> ids) {
  for (const int64_t id : ids) {
    for (const char* statement :
         {"DELETE FROM ducklake_name_mapping WHERE mapping_id IN (SELECT mapping_id FROM "
          "ducklake_column_mapping WHERE table_id = $1)",
          "DELETE FROM ducklake_metadata WHERE scope = 'table' AND scope_id = $1",
          "DELETE FROM ducklake_tag WHERE object_id = $1"}) {
      ARROW_RETURN_NOT_OK(transaction.Execute(statement, {id}));
    }
    ARROW_RETURN_NOT_OK(transaction.DiscardTable(Concat("ducklake_inlined_delete_", id)));
  }
  for (const char* kind : {"table", "column", "column_tag", "column_mapping", "table_stats",
                           "table_column_stats", "partition_info", "partition_column", "sort_info",
                           "sort_expression", "schema_versions", "inlined_data_tables"}) {
    ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
        Concat("DELETE FROM ducklake_", kind, " WHERE table_id IN"), {}, ids));
  }
  return Status::OK();
}

}  // namespace

Status RetireFiles(sql::Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                   std::span<const int64_t> data_file_ids,
                   std::span<const int64_t> delete_file_ids) {
  const std::set<int64_t> data(data_file_ids.begin(), data_file_ids.end());
  const std::set<int64_t> deletes(delete_file_ids.begin(), delete_file_ids.end());
  const std::string now = TimeAsText(MicrosNow());
  std::vector<SqlValue> scheduled;
  for (const std::string_view kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files,
                          SelectFiles(transaction, kind, "table_id = $1", {table.id}));
    std::vector<int64_t> ids;
    for (int64_t row = 0; row < files.size(); ++row) {
      const int64_t id = files.Int(row, kId);
      if (!data.contains(files.Int(row, kDataFileId)) &&
          (kind == "data" || !deletes.contains(id))) {
        continue;
      }
      const std::string path = PathOf(catalog, table.directory, files, row);
      const bool inside = IsScheduledAsRelative(catalog, path, files, row);
      scheduled.insert(scheduled.end(), {id, path.substr(inside ? catalog.data_path().size() : 0),
                                         int64_t{inside}, now});
      ids.push_back(id);
    }
    ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
        Concat("DELETE FROM ducklake_", kind, "_file WHERE ", kind, "_file_id IN"), {}, ids));
  }
  const std::map<std::string, const char*> about_files = {
      {"ducklake_file_column_stats", "data_file_id"},
      {"ducklake_file_variant_stats", "data_file_id"},
      {"ducklake_file_partition_value", "data_file_id"},
      {kRowIdTable, "data_file_id"},
      {Concat("ducklake_inlined_delete_", table.id), "file_id"}};
  for (const auto& [name, key] : about_files) {
    ARROW_ASSIGN_OR_RAISE(const bool exists, name == kRowIdTable ? transaction.MayUseTable(name)
                                                                 : transaction.HasTable(name));
    if (!exists) continue;
    ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
        Concat("DELETE FROM ", sql::QuoteIdentifier(name), " WHERE ", key, " IN"), {},
        data_file_ids));
  }
  return Schedule(transaction, scheduled);
}

Status RetireDeletes(sql::Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                     std::span<const int64_t> data_file_ids) {
  if (data_file_ids.empty()) return Status::OK();
  const std::set<int64_t> data(data_file_ids.begin(), data_file_ids.end());
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files,
                        SelectFiles(transaction, "delete", "table_id = $1", {table.id}));
  std::vector<int64_t> ids;
  for (int64_t row = 0; row < files.size(); ++row) {
    if (data.contains(files.Int(row, kDataFileId))) ids.push_back(files.Int(row, kId));
  }
  ARROW_RETURN_NOT_OK(RetireFiles(transaction, catalog, table, {}, ids));
  const std::string inlined = Concat("ducklake_inlined_delete_", table.id);
  ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(inlined));
  if (!exists) return Status::OK();
  return transaction.ExecuteIn(Concat("DELETE FROM ", inlined, " WHERE file_id IN"), {},
                               data_file_ids);
}

Status RemoveSnapshots(sql::Transaction& transaction, const Catalog& catalog,
                       std::span<const int64_t> ids) {
  for (const char* table : {"ducklake_snapshot", "ducklake_snapshot_changes"}) {
    ARROW_RETURN_NOT_OK(
        transaction.ExecuteIn(Concat("DELETE FROM ", table, " WHERE snapshot_id IN"), {}, ids));
  }
  ARROW_RETURN_NOT_OK(RetireUnseenFiles(transaction, catalog));
  ARROW_ASSIGN_OR_RAISE(const auto forgotten, ForgottenTables(transaction));
  ARROW_RETURN_NOT_OK(RemoveUnseenInlinedRows(transaction, forgotten));
  return RemoveTables(transaction, forgotten);
}

Result<std::vector<ScheduledFile>> ScheduledFiles(sql::Transaction& transaction,
                                                  const Catalog& catalog) {
  return SelectScheduled(transaction, catalog, "1 = 1");
}

Result<std::vector<ScheduledFile>> FilesToRetire(sql::Transaction& transaction,
                                                 const Catalog& catalog,
                                                 std::span<const int64_t> snapshots) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog));
  ARROW_ASSIGN_OR_RAISE(auto kept, SelectIds(transaction, "snapshot_id", "ducklake_snapshot"));
  for (const int64_t id : snapshots) kept.erase(id);
  const int64_t now = MicrosNow();
  std::vector<ScheduledFile> retired;
  std::set<int64_t> data_files;
  for (const std::string_view kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files, SelectFiles(transaction, kind, "1 = 1"));
    for (int64_t row = 0; row < files.size(); ++row) {
      const auto next = kept.lower_bound(files.Int(row, kBeganAt));
      const bool is_seen =
          files.IsNull(row, kEndedAt) || (next != kept.end() && *next < files.Int(row, kEndedAt));
      if (is_seen && !data_files.contains(files.Int(row, kDataFileId))) continue;
      if (kind == "data") data_files.insert(files.Int(row, kId));
      ARROW_ASSIGN_OR_RAISE(const TableEntry* const table, OwnerOf(tables, files, row));
      const std::string path = PathOf(catalog, table->directory, files, row);
      retired.push_back({files.Int(row, kId), catalog.Absolute(path), now,
                         IsScheduledAsRelative(catalog, path, files, row)});
    }
  }
  return retired;
}

Status Unschedule(sql::Transaction& transaction, std::span<const int64_t> ids) {
  return transaction.ExecuteIn(
      Concat("DELETE FROM ducklake_files_scheduled_for_deletion WHERE data_file_id % ", kClaimed,
             " IN"),
      {}, ids);
}

Result<std::vector<int64_t>> ClaimFiles(sql::Transaction& transaction, std::span<const int64_t> ids,
                                        std::span<const std::string> orphans) {
  ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
      Concat("UPDATE ducklake_files_scheduled_for_deletion SET data_file_id = data_file_id + ",
             kClaimed, " WHERE data_file_id < ", kClaimed, " AND data_file_id IN"),
      {}, ids));
  std::vector<int64_t> claimed(ids.begin(), ids.end());
  if (orphans.empty()) return claimed;
  // Orphans have no ids, and share one that is far from those of files.
  const int64_t now = MicrosNow();
  claimed.push_back(now);
  std::vector<SqlValue> rows;
  for (const std::string& path : orphans) {
    rows.insert(rows.end(), {kClaimed + now, path, int64_t{1}, TimeAsText(now)});
  }
  ARROW_RETURN_NOT_OK(Schedule(transaction, rows));
  return claimed;
}

Result<std::vector<ScheduledFile>> ClaimedFiles(sql::Transaction& transaction,
                                                const Catalog& catalog) {
  return SelectScheduled(transaction, catalog, Concat("data_file_id >= ", kClaimed));
}

Result<std::map<int64_t, TableEntry>> AllTables(sql::Transaction& transaction,
                                                const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"table_id"}, {"begin_snapshot"}}, "ducklake_table ORDER BY 2 DESC"));
  std::map<int64_t, TableEntry> tables;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (tables.contains(rows.Int(row, 0))) continue;
    ARROW_ASSIGN_OR_RAISE(const auto visible, catalog.Tables(transaction, rows.Int(row, 1)));
    for (const TableEntry& table : visible) tables.emplace(table.id, table);
  }
  return tables;
}

Result<TableRemains> RemainsOf(sql::Transaction& transaction, int64_t table_id) {
  TableRemains remains;
  ARROW_ASSIGN_OR_RAISE(
      remains.columns,
      SelectIds(transaction, "column_id",
                Concat("ducklake_column c WHERE table_id = $1 AND NOT (", Unseen("c"), ")"),
                {table_id}));
  ARROW_ASSIGN_OR_RAISE(
      remains.files,
      SelectIds(transaction, "data_file_id", "ducklake_data_file WHERE table_id = $1", {table_id}));
  ARROW_ASSIGN_OR_RAISE(
      const auto live,
      SelectIds(transaction, "table_id",
                "ducklake_table WHERE table_id = $1 AND end_snapshot IS NULL", {table_id}));
  remains.is_in_newest_snapshot = !live.empty();
  return remains;
}

Result<std::vector<std::string>> ListedFiles(sql::Transaction& transaction,
                                             const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog));
  std::vector<std::string> paths;
  for (const char* kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const sql::SqlRows files, SelectFiles(transaction, kind, "1 = 1"));
    for (int64_t row = 0; row < files.size(); ++row) {
      ARROW_ASSIGN_OR_RAISE(const TableEntry* const table, OwnerOf(tables, files, row));
      paths.push_back(catalog.Absolute(PathOf(catalog, table->directory, files, row)));
    }
  }
  return paths;
}

}  // namespace skipstone::ducklake
