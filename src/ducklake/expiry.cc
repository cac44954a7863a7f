#include "ducklake/expiry.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ducklake/commit.h"
#include "ducklake/row_id_record.h"
#include "ducklake/text_value.h"

namespace skipstone {
namespace {

enum : uint8_t { kId, kPath, kIsRelative, kTableId, kDataFileId };

// The condition that no snapshot sees a row of `alias`.
std::string Unseen(std::string_view alias) {
  return Concat(alias, ".end_snapshot IS NOT NULL AND NOT EXISTS (SELECT 1 FROM ducklake_snapshot ",
                "s WHERE s.snapshot_id >= ", alias, ".begin_snapshot AND s.snapshot_id < ", alias,
                ".end_snapshot)");
}

// `kind` is data or delete.
Result<SqlRows> SelectFiles(Transaction& transaction, std::string_view kind,
                            std::string_view condition, const std::vector<SqlValue>& params = {}) {
  return transaction.Select({{Concat(kind, "_file_id")},
                             {"path", SqlType::kText},
                             {"path_is_relative"},
                             {"table_id"},
                             {"data_file_id"}},
                            Concat("ducklake_", kind, "_file f WHERE ", condition), params);
}

std::string PathOf(const Catalog& catalog, const std::string& folder, const SqlRows& files,
                   int64_t row) {
  const std::string_view path = files.Text(row, kPath);
  return files.Int(row, kIsRelative, 0) != 0 ? Concat(folder, path)
                                             : catalog.ResolveOutsideTable(path);
}

// By id, dropped tables included.
Result<std::map<int64_t, TableEntry>> AllTables(Transaction& transaction, const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows, transaction.Select({{"table_id"}, {"begin_snapshot"}},
                                                               "ducklake_table ORDER BY 2 DESC"));
  std::map<int64_t, TableEntry> tables;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (tables.contains(rows.Int(row, 0))) continue;
    ARROW_ASSIGN_OR_RAISE(const auto visible, catalog.Tables(transaction, rows.Int(row, 1)));
    for (const TableEntry& table : visible) tables.emplace(table.id, table);
  }
  return tables;
}

Result<const TableEntry*> OwnerOf(const std::map<int64_t, TableEntry>& tables, const SqlRows& files,
                                  int64_t row) {
  const auto found = tables.find(files.Int(row, kTableId));
  if (found != tables.end()) return &found->second;
  return Error(ErrorKind::kCatalog, "the catalog lists the file ", files.Text(row, kPath),
               " without its table, so it cannot tell which files are needed");
}

// Of the texts in `column`. One that is no time counts as never.
std::vector<int64_t> ParseTimes(const SqlRows& rows, int column) {
  std::vector<int64_t> times;
  const auto type = arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  std::string scratch;
  for (int64_t row = 0; row < rows.size(); ++row) {
    const auto time = ParseValue(rows.Text(row, column), *type, BlobText::kRaw, scratch);
    times.push_back(time ? static_cast<int64_t>(std::get<Int128>(*time)) : INT64_MAX);
  }
  return times;
}

Status RetireUnseenFiles(Transaction& transaction, const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog));
  std::map<const TableEntry*, std::pair<std::vector<int64_t>, std::vector<int64_t>>> unseen;
  for (const std::string_view kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const SqlRows files, SelectFiles(transaction, kind, Unseen("f")));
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
Result<std::vector<int64_t>> ForgottenTables(Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"DISTINCT table_id"}},
                         Concat("ducklake_table WHERE table_id NOT IN (SELECT table_id FROM "
                                "ducklake_table t WHERE NOT (",
                                Unseen("t"), ")) AND table_id NOT IN (SELECT table_id FROM ",
                                "ducklake_data_file)")));
  std::vector<int64_t> ids(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) ids[row] = rows.Int(row, 0);
  return ids;
}

Status RemoveUnseenInlinedRows(Transaction& transaction, std::span<const int64_t> forgotten) {
  ARROW_ASSIGN_OR_RAISE(const SqlRows tables, transaction.Select({{"table_id"}, {"schema_version"}},
                                                                 "ducklake_inlined_data_tables"));
  for (int64_t row = 0; row < tables.size(); ++row) {
    // Not the name that the catalog gives, which could be that of any table.
    const std::string name =
        Concat("ducklake_inlined_data_", tables.Int(row, 0), "_", tables.Int(row, 1));
    ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
    if (!exists) continue;
    const std::string quoted = QuoteIdentifier(name);
    ARROW_RETURN_NOT_OK(
        transaction.Execute(std::ranges::count(forgotten, tables.Int(row, 0)) > 0
                                ? "DROP TABLE " + quoted
                                : Concat("DELETE FROM ", quoted, " WHERE ", Unseen(quoted))));
  }
  return Status::OK();
}

Status RemoveTables(Transaction& transaction, std::span<const int64_t> ids) {
  for (const int64_t id : ids) {
    for (const char* statement :
         {"DELETE FROM ducklake_name_mapping WHERE mapping_id IN (SELECT mapping_id FROM "
          "ducklake_column_mapping WHERE table_id = $1)",
          "DELETE FROM ducklake_metadata WHERE scope = 'table' AND scope_id = $1",
          "DELETE FROM ducklake_tag WHERE object_id = $1"}) {
      ARROW_RETURN_NOT_OK(transaction.Execute(statement, {id}));
    }
    ARROW_RETURN_NOT_OK(transaction.Execute(
        "DROP TABLE IF EXISTS " + QuoteIdentifier(Concat("ducklake_inlined_delete_", id))));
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

Status RetireFiles(Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                   std::span<const int64_t> data_file_ids,
                   std::span<const int64_t> delete_file_ids) {
  const std::set<int64_t> data(data_file_ids.begin(), data_file_ids.end());
  const std::set<int64_t> deletes(delete_file_ids.begin(), delete_file_ids.end());
  const std::string now = TimeAsText(MicrosNow());
  std::vector<SqlValue> scheduled;
  for (const std::string_view kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const SqlRows files,
                          SelectFiles(transaction, kind, "table_id = $1", {table.id}));
    std::vector<int64_t> ids;
    for (int64_t row = 0; row < files.size(); ++row) {
      const int64_t id = files.Int(row, kId);
      if (!data.contains(files.Int(row, kDataFileId)) &&
          (kind == "data" || !deletes.contains(id))) {
        continue;
      }
      const std::string path = PathOf(catalog, table.directory, files, row);
      const bool inside = path.starts_with(catalog.data_path());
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
    ARROW_ASSIGN_OR_RAISE(const bool exists, transaction.HasTable(name));
    if (!exists) continue;
    ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
        Concat("DELETE FROM ", QuoteIdentifier(name), " WHERE ", key, " IN"), {}, data_file_ids));
  }
  return transaction.Insert("ducklake_files_scheduled_for_deletion",
                            {"data_file_id", "path", "path_is_relative", "schedule_start"},
                            scheduled);
}

Status RetireDeletes(Transaction& transaction, const Catalog& catalog, const TableEntry& table,
                     std::span<const int64_t> data_file_ids) {
  if (data_file_ids.empty()) return Status::OK();
  const std::set<int64_t> data(data_file_ids.begin(), data_file_ids.end());
  ARROW_ASSIGN_OR_RAISE(const SqlRows files,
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

Result<std::vector<int64_t>> ExpireSnapshots(Transaction& transaction, const Catalog& catalog,
                                             int64_t micros) {
  ARROW_ASSIGN_OR_RAISE(
      const SqlRows rows,
      transaction.Select({{"snapshot_id"}, {"CAST(snapshot_time AS VARCHAR)", SqlType::kText}},
                         "ducklake_snapshot ORDER BY 1"));
  const std::vector<int64_t> times = ParseTimes(rows, 1);
  std::vector<int64_t> expired;
  for (int64_t row = 0; row + 1 < rows.size(); ++row) {
    if (times[row] <= micros) expired.push_back(rows.Int(row, 0));
  }
  for (const char* table : {"ducklake_snapshot", "ducklake_snapshot_changes"}) {
    ARROW_RETURN_NOT_OK(
        transaction.ExecuteIn(Concat("DELETE FROM ", table, " WHERE snapshot_id IN"), {}, expired));
  }
  ARROW_RETURN_NOT_OK(RetireUnseenFiles(transaction, catalog));
  ARROW_ASSIGN_OR_RAISE(const auto forgotten, ForgottenTables(transaction));
  ARROW_RETURN_NOT_OK(RemoveUnseenInlinedRows(transaction, forgotten));
  ARROW_RETURN_NOT_OK(RemoveTables(transaction, forgotten));
  return expired;
}

Result<std::vector<ScheduledFile>> ScheduledFiles(Transaction& transaction,
                                                  const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const SqlRows rows,
                        transaction.Select({{"data_file_id"},
                                            {"path", SqlType::kText},
                                            {"path_is_relative"},
                                            {"CAST(schedule_start AS VARCHAR)", SqlType::kText}},
                                           "ducklake_files_scheduled_for_deletion ORDER BY 1"));
  const std::vector<int64_t> times = ParseTimes(rows, 3);
  std::vector<ScheduledFile> files;
  files.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    files.push_back({rows.Int(row, kId),
                     catalog.Absolute(PathOf(catalog, catalog.data_path(), rows, row)),
                     times[row]});
  }
  return files;
}

Status Unschedule(Transaction& transaction, std::span<const int64_t> ids) {
  return transaction.ExecuteIn(
      "DELETE FROM ducklake_files_scheduled_for_deletion WHERE data_file_id IN", {}, ids);
}

Result<std::vector<std::string>> ListedFiles(Transaction& transaction, const Catalog& catalog) {
  ARROW_ASSIGN_OR_RAISE(const auto tables, AllTables(transaction, catalog));
  std::vector<std::string> paths;
  for (const char* kind : {"data", "delete"}) {
    ARROW_ASSIGN_OR_RAISE(const SqlRows files, SelectFiles(transaction, kind, "1 = 1"));
    for (int64_t row = 0; row < files.size(); ++row) {
      ARROW_ASSIGN_OR_RAISE(const TableEntry* const table, OwnerOf(tables, files, row));
      paths.push_back(catalog.Absolute(PathOf(catalog, table->directory, files, row)));
    }
  }
  return paths;
}

}  // namespace skipstone
