#include "sources/ducklake/catalog/schema_changes.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/catalog/column_changes.h"

namespace skipstone::ducklake {
namespace {

bool IsPlainFolderName(std::string_view name) {
  return name.size() <= 100 && std::ranges::all_of(name, [](char c) {
           return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_' || c == '-';
         });
}

std::string FolderFor(const std::string& name, const std::string& uuid) {
  return (IsPlainFolderName(name) ? name : uuid) + '/';
}

// The length of the name in double quotes with which `text` starts, or 0.
size_t QuotedLength(std::string_view text) {
  if (!text.starts_with('"')) return 0;
  size_t end = text.find('"', 1);
  while (end != std::string_view::npos && text.substr(end).starts_with("\"\"")) {
    end = text.find('"', end + 2);
  }
  return end == std::string_view::npos ? 0 : end + 1;
}

std::string WithoutNameQuotes(std::string_view name) {
  if (name.size() <= 2 || QuotedLength(name) != name.size()) return std::string(name);
  std::string plain;
  for (size_t i = 1; i + 1 < name.size(); i += name[i] == '"' ? 2 : 1) plain += name[i];
  return plain;
}

// The schema and the name that `name` gives a new table. A schema that is new has the id -1.
TableEntry PlaceNewTable(const std::vector<TableEntry>& schemas, std::string_view name) {
  TableEntry entry = {.id = -1, .schema_id = -1, .schema_name = "main"};
  // The schema with the longest name that stands before a dot. Bare, a.b is rather b inside a.
  size_t skipped = 0;
  for (const TableEntry& each : schemas) {
    if (skipped == 0 && SameIgnoringCase(each.schema_name, "main")) entry = each;
    for (const bool quoted : {false, true}) {
      if (quoted && each.in_nested_schema) continue;
      const std::string prefix =
          (quoted ? sql::QuoteIdentifier(each.schema_name) : each.schema_name) + ".";
      if ((prefix.size() > skipped || (prefix.size() == skipped && each.in_nested_schema)) &&
          SameIgnoringCase(name.substr(0, prefix.size()), prefix)) {
        entry = each;
        skipped = prefix.size();
      }
    }
  }
  const size_t dot = name.find('.', QuotedLength(name));
  if (skipped == 0 && dot != std::string_view::npos && dot > 0 && dot + 1 < name.size()) {
    entry = {.id = -1, .schema_id = -1, .schema_name = WithoutNameQuotes(name.substr(0, dot))};
    skipped = dot + 1;
  }
  entry.table_name = WithoutNameQuotes(name.substr(skipped));
  return entry;
}

// Gives the table's entry its schema's id. Another writer may have made that schema meanwhile.
Status InsertSchema(sql::Transaction& transaction, NewSnapshot& snapshot, NewTable& table) {
  enum : uint8_t { kId, kName, kPath, kIsRelative };
  TableEntry& entry = table.definition.entry;
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select(
          {{"schema_id"},
           {"schema_name", SqlType::kText},
           {"path", SqlType::kText},
           {"path_is_relative"}},
          Concat("ducklake_schema WHERE end_snapshot IS NULL",
                 IsLakeVersion11(transaction) ? " AND parent_schema_id IS NULL" : "")));
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (!SameIgnoringCase(rows.Text(row, kName), entry.schema_name)) continue;
    if (rows.Int(row, kIsRelative, 0) == 0 || rows.Text(row, kPath) != table.new_schema_folder) {
      return Error(ErrorKind::kConflict, "cannot create the table '", entry.name(),
                   "': meanwhile its schema was made, in another folder");
    }
    entry.schema_id = rows.Int(row, kId);
    return Status::OK();
  }
  entry.schema_id = snapshot.next_catalog_id++;
  snapshot.changes.push_back("created_schema:" + sql::QuoteIdentifier(entry.schema_name));
  const std::vector<SqlValue> row = {
      entry.schema_id,         NewUuid(), snapshot.id, entry.schema_name,
      table.new_schema_folder, int64_t{1}};
  return transaction.Insert(
      "ducklake_schema",
      {"schema_id", "schema_uuid", "begin_snapshot", "schema_name", "path", "path_is_relative"},
      row);
}

// Whether a table or a view of the entry's schema has its name.
Result<bool> IsTaken(sql::Transaction& transaction, const TableEntry& entry) {
  for (const char* kind : {"table", "view"}) {
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows names,
        transaction.Select(
            {{Concat(kind, "_name"), SqlType::kText}},
            Concat("ducklake_", kind, " WHERE schema_id = $1 AND end_snapshot IS NULL"),
            {entry.schema_id}));
    for (int64_t row = 0; row < names.size(); ++row) {
      if (SameIgnoringCase(names.Text(row, 0), entry.table_name)) return true;
    }
  }
  return false;
}

Status InsertPartitionKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                           TableDefinition& table) {
  if (table.partition_keys.empty()) return Status::OK();
  table.partition_id = snapshot.next_catalog_id++;
  std::vector<SqlValue> values;
  for (int64_t index = 0; const PartitionKey& key : table.partition_keys) {
    values.insert(values.end(), {table.partition_id, table.entry.id, index++, int64_t{key.field_id},
                                 key.transform});
  }
  ARROW_RETURN_NOT_OK(transaction.Insert(
      "ducklake_partition_column",
      {"partition_id", "table_id", "partition_key_index", "column_id", "transform"}, values));
  values = {table.partition_id, table.entry.id, snapshot.id};
  return transaction.Insert("ducklake_partition_info",
                            {"partition_id", "table_id", "begin_snapshot"}, values);
}

Status InsertSortKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                      const TableDefinition& table) {
  if (table.sort_keys.empty()) return Status::OK();
  const int64_t id = snapshot.next_catalog_id++;
  std::vector<SqlValue> values;
  for (int64_t index = 0; const SortKey& key : table.sort_keys) {
    values.insert(values.end(), {id, table.entry.id, index++, key.expression, "duckdb",
                                 key.descending ? "DESC" : "ASC",
                                 key.nulls_first ? "NULLS_FIRST" : "NULLS_LAST"});
  }
  ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_sort_expression",
                                         {"sort_id", "table_id", "sort_key_index", "expression",
                                          "dialect", "sort_direction", "null_order"},
                                         values));
  values = {id, table.entry.id, snapshot.id};
  return transaction.Insert("ducklake_sort_info", {"sort_id", "table_id", "begin_snapshot"},
                            values);
}

// The quoted names of the schema's parents and its own, each followed by a dot.
Result<std::string> QuotedSchemaPath(sql::Transaction& transaction, const TableEntry& entry) {
  std::string path;
  std::set<int64_t> seen;
  for (int64_t id = entry.schema_id; id >= 0 && seen.insert(id).second;) {
    ARROW_ASSIGN_OR_RAISE(
        const sql::SqlRows row,
        transaction.Select(
            {{"schema_name", SqlType::kText}, {entry.in_nested_schema ? "parent_schema_id" : "-1"}},
            "ducklake_schema WHERE schema_id = $1 AND end_snapshot IS NULL", {id}));
    if (row.size() == 0) return "";
    path.insert(0, sql::QuoteIdentifier(row.Text(0, 0)) + ".");
    id = row.Int(0, 1, -1);
  }
  return path;
}

}  // namespace

Status RaiseVersion(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id) {
  const std::vector<SqlValue> row = {snapshot.id, ++snapshot.schema_version, table_id};
  return transaction.Insert("ducklake_schema_versions",
                            {"begin_snapshot", "schema_version", "table_id"}, row);
}

std::string EndRowsOf(std::string_view kind, std::string_view key) {
  return Concat("UPDATE ducklake_", kind, " SET end_snapshot = $1 WHERE end_snapshot IS NULL AND ",
                key, " = $2");
}

Result<NewTable> NewTable::Plan(const Catalog& catalog, std::string_view name) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, NewestSnapshot(transaction));
  ARROW_ASSIGN_OR_RAISE(const auto schemas, catalog.Schemas(transaction, snapshot));
  TableEntry entry = PlaceNewTable(schemas, name);
  NewTable table = {.uuid = NewUuid()};
  if (entry.schema_id < 0) {
    table.new_schema_folder = FolderFor(entry.schema_name, NewUuid());
    entry.directory = catalog.data_path() + table.new_schema_folder;
  }
  table.folder = FolderFor(entry.table_name, table.uuid);
  entry.directory += table.folder;
  ARROW_ASSIGN_OR_RAISE(bool taken, IsTaken(transaction, entry));
  if (entry.name().find('.') != std::string::npos) {
    // Of a table "a.b" and b in the schema a, one would hide the other.
    ARROW_ASSIGN_OR_RAISE(const auto others, catalog.Tables(transaction, snapshot));
    taken |= std::ranges::any_of(others, [&](const TableEntry& other) {
      return other.table_name.size() != entry.table_name.size() &&
             SameIgnoringCase(other.name(), entry.name());
    });
  }
  if (taken || entry.table_name.empty()) {
    return Error(ErrorKind::kArgument, "cannot create the table '", entry.name(),
                 "': ", taken ? "that name is taken" : "its name is empty");
  }
  ARROW_ASSIGN_OR_RAISE(table.definition,
                        TableDefinition::Load(transaction, std::move(entry), snapshot));
  return table;
}

Status InsertTable(sql::Transaction& transaction, NewSnapshot& snapshot, NewTable& table) {
  TableDefinition& definition = table.definition;
  TableEntry& entry = definition.entry;
  if (!table.new_schema_folder.empty()) {
    ARROW_RETURN_NOT_OK(InsertSchema(transaction, snapshot, table));
  }
  ARROW_ASSIGN_OR_RAISE(const bool taken, IsTaken(transaction, entry));
  ARROW_ASSIGN_OR_RAISE(const std::string schema, QuotedSchemaPath(transaction, entry));
  if (taken || schema.empty()) {
    return Error(ErrorKind::kConflict, "cannot create the table '", entry.name(), "': meanwhile ",
                 taken ? "that name was taken" : "its schema was dropped");
  }
  entry.id = snapshot.next_catalog_id++;
  snapshot.changes.push_back(
      Concat("created_table:", schema, sql::QuoteIdentifier(entry.table_name)));
  const std::vector<SqlValue> row = {entry.id,         table.uuid,   snapshot.id, entry.schema_id,
                                     entry.table_name, table.folder, int64_t{1}};
  ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_table",
                                         {"table_id", "table_uuid", "begin_snapshot", "schema_id",
                                          "table_name", "path", "path_is_relative"},
                                         row));
  ARROW_RETURN_NOT_OK(InsertColumns(transaction, definition, {}, snapshot.id));
  ARROW_RETURN_NOT_OK(InsertPartitionKeys(transaction, snapshot, definition));
  ARROW_RETURN_NOT_OK(InsertSortKeys(transaction, snapshot, definition));
  if (definition.layout == Layout::kCompact) {
    ARROW_RETURN_NOT_OK(SetTableOption(transaction, entry.id, kLayoutOption, "compact"));
  }
  return RaiseVersion(transaction, snapshot, entry.id);
}

Status EndTable(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id) {
  for (const char* kind : {"table", "column", "column_tag", "partition_info", "sort_info",
                           "data_file", "delete_file"}) {
    ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf(kind), {snapshot.id, table_id}));
  }
  ++snapshot.schema_version;
  snapshot.Log("dropped_table", table_id);
  return transaction.Execute(EndRowsOf("tag", "object_id"), {snapshot.id, table_id});
}

Status RenameTable(sql::Transaction& transaction, NewSnapshot& snapshot, TableEntry table,
                   std::string_view new_name) {
  const std::string old_name = table.name();
  if (const std::string own = table.schema_name + ".";
      SameIgnoringCase(new_name.substr(0, own.size()), own)) {
    new_name.remove_prefix(own.size());
  }
  // Such a name would hide the table that it spells in another schema.
  if (new_name.find('.') != std::string_view::npos) {
    return Error(ErrorKind::kArgument, "cannot rename the table '", old_name, "' to '", new_name,
                 "': it stays in the schema '", table.schema_name, "'; give a name without a dot");
  }
  const bool differs = !SameIgnoringCase(std::exchange(table.table_name, new_name), new_name);
  ARROW_ASSIGN_OR_RAISE(const bool taken, IsTaken(transaction, table));
  if ((taken && differs) || new_name.empty()) {
    return Error(ErrorKind::kArgument, "cannot rename the table '", old_name, "' to '", new_name,
                 "': that name is ", new_name.empty() ? "empty" : "taken");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string schema, QuotedSchemaPath(transaction, table));
  snapshot.changes.push_back(Concat("created_table:", schema, sql::QuoteIdentifier(new_name)));
  ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf("table"), {snapshot.id, table.id}));
  constexpr std::string_view kKept = "table_id, table_uuid, schema_id, path, path_is_relative";
  ARROW_RETURN_NOT_OK(
      transaction.Execute(Concat("INSERT INTO ducklake_table (begin_snapshot, table_name, ", kKept,
                                 ") SELECT end_snapshot, CAST($3 AS VARCHAR), ", kKept,
                                 " FROM ducklake_table WHERE end_snapshot = $1 AND table_id = $2"),
                          {snapshot.id, table.id, table.table_name}));
  return RaiseVersion(transaction, snapshot, table.id);
}

Status ReplacePartitionKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                            TableDefinition& table) {
  ARROW_RETURN_NOT_OK(
      transaction.Execute(EndRowsOf("partition_info"), {snapshot.id, table.entry.id}));
  table.partition_id = -1;
  ARROW_RETURN_NOT_OK(InsertPartitionKeys(transaction, snapshot, table));
  snapshot.Log("altered_table", table.entry.id);
  return RaiseVersion(transaction, snapshot, table.entry.id);
}

Status ReplaceSortKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                       const TableDefinition& table) {
  ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf("sort_info"), {snapshot.id, table.entry.id}));
  return InsertSortKeys(transaction, snapshot, table);
}

}  // namespace skipstone::ducklake
