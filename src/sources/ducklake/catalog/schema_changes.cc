#include "sources/ducklake/catalog/schema_changes.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/inlined_tables.h"

namespace skipstone::ducklake {
namespace {

using arrow::internal::AsciiToLower;

bool IsPlainFolderName(std::string_view name) {
  return name.size() <= 100 && std::ranges::all_of(name, [](char c) {
           return IsAsciiLetter(c) || IsAsciiDigit(c) || c == '_' || c == '-';
         });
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

void Number(table::Column& column, int32_t& next_id, TableDefinition& table) {
  column.field_id = next_id++;
  table.rules[column.field_id] = {column.field->name(), CatalogTypeName(*column.field->type())};
  for (table::Column& child : column.children) Number(child, next_id, table);
}

void AddColumnRows(const TableDefinition& table, const table::Column& column,
                   const SqlValue& parent, int64_t snapshot, std::vector<SqlValue>& out) {
  const ColumnRule& rule = table.rules.at(column.field_id);
  const int64_t id = column.field_id;
  out.insert(out.end(), {id, snapshot, table.entry.id, id, rule.name, rule.type,
                         rule.default_text ? SqlValue(*rule.default_text) : SqlValue(),
                         rule.default_text.value_or("NULL"), int64_t{rule.nullable}, parent,
                         column.children.empty() ? "literal" : "", "duckdb"});
  for (const table::Column& child : column.children) AddColumnRows(table, child, id, snapshot, out);
}

Status InsertColumns(sql::Transaction& transaction, const TableDefinition& table,
                     std::span<const table::Column> columns, int64_t snapshot) {
  std::vector<SqlValue> values;
  for (const table::Column& column : columns) AddColumnRows(table, column, {}, snapshot, values);
  return transaction.Insert(
      "ducklake_column",
      {"column_id", "begin_snapshot", "table_id", "column_order", "column_name", "column_type",
       "initial_default", "default_value", "nulls_allowed", "parent_column", "default_value_type",
       "default_value_dialect"},
      values);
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

// DuckDB caches schemas by their version, and its compaction needs this row.
Status RaiseVersion(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id) {
  const std::vector<SqlValue> row = {snapshot.id, ++snapshot.schema_version, table_id};
  return transaction.Insert("ducklake_schema_versions",
                            {"begin_snapshot", "schema_version", "table_id"}, row);
}

// `table` has its new columns.
Status FinishAltering(sql::Transaction& transaction, NewSnapshot& snapshot,
                      const TableDefinition& table) {
  snapshot.Log("altered_table", table.entry.id);
  ARROW_RETURN_NOT_OK(RaiseVersion(transaction, snapshot, table.entry.id));
  return AddInlinedTable(transaction, table, snapshot.schema_version);
}

// Takes the snapshot and the table's id as parameters.
std::string EndRowsOf(std::string_view kind, std::string_view key = "table_id") {
  return Concat("UPDATE ducklake_", kind, " SET end_snapshot = $1 WHERE end_snapshot IS NULL AND ",
                key, " = $2");
}

Status CheckFree(const TableDefinition& table, const std::string& name) {
  ARROW_RETURN_NOT_OK(CheckUnreserved(table, name));
  if (table.Find(name) == nullptr) return Status::OK();
  return Error(ErrorKind::kSchema, "table ", table.entry.name(), " has a column \"", name,
               "\" already");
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

// Of an expression we can tell only that it may use a column.
bool MayUse(const SortKey& key, const std::string& column) {
  if (const auto name = key.column()) return SameIgnoringCase(*name, column);
  return AsciiToLower(key.expression).find(AsciiToLower(column)) != std::string::npos;
}

Status InUse(const TableDefinition& table, const std::string& column, std::string_view how) {
  return Error(ErrorKind::kSchema, "table ", table.entry.name(), " is ", how, " by the column \"",
               column, "\", so that must stay as it is");
}

void CollectIds(const table::Column& column, std::vector<int64_t>& ids) {
  ids.push_back(column.field_id);
  for (const table::Column& child : column.children) CollectIds(child, ids);
}

}  // namespace

Result<NewTable> NewTable::Plan(const Catalog& catalog, std::string_view name) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, catalog.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const int64_t snapshot, NewestSnapshot(transaction));
  ARROW_ASSIGN_OR_RAISE(const auto schemas, catalog.Schemas(transaction, snapshot));
  // The schema with the longest name that stands before a dot.
  const TableEntry* schema = nullptr;
  const TableEntry* main = nullptr;
  size_t skipped = 0;
  for (const TableEntry& each : schemas) {
    if (SameIgnoringCase(each.schema_name, "main")) main = &each;
    const bool is_dotted =
        !each.in_nested_schema && each.schema_name.find('.') != std::string::npos;
    const std::string prefix =
        (is_dotted ? sql::QuoteIdentifier(each.schema_name) : each.schema_name) + ".";
    if (prefix.size() > skipped && SameIgnoringCase(name.substr(0, prefix.size()), prefix)) {
      schema = &each;
      skipped = prefix.size();
    }
  }
  name.remove_prefix(skipped);
  if (schema == nullptr) schema = main;
  if (schema == nullptr) {
    return Error(ErrorKind::kCatalog, catalog.address(), " has no schema main");
  }
  NewTable table = {.uuid = NewUuid()};
  table.folder = (IsPlainFolderName(name) ? std::string(name) : table.uuid) + '/';
  TableEntry entry = *schema;
  entry.table_name = name;
  entry.directory += table.folder;
  ARROW_ASSIGN_OR_RAISE(const bool taken, IsTaken(transaction, entry));
  if (taken || name.empty()) {
    return Error(ErrorKind::kArgument, "cannot create the table '", entry.name(),
                 "': ", taken ? "that name is taken" : "its name is empty");
  }
  ARROW_ASSIGN_OR_RAISE(table.definition,
                        TableDefinition::Load(transaction, std::move(entry), snapshot));
  return table;
}

Status CheckUnreserved(const TableDefinition& table, const std::string& name) {
  if (!table.is_version_1_1 || !AsciiToLower(name).starts_with("_ducklake_")) return Status::OK();
  return Error(ErrorKind::kSchema, "a column cannot be called \"", name,
               "\": DuckLake 1.1 reserves the names that start with _ducklake_");
}

void AppendColumn(table::Column column, bool nullable, int32_t& next_id, TableDefinition& table) {
  Number(column, next_id, table);
  table.rules[column.field_id].nullable = nullable;
  table.columns.push_back(std::move(column));
}

Status InsertTable(sql::Transaction& transaction, NewSnapshot& snapshot, NewTable& table) {
  TableDefinition& definition = table.definition;
  TableEntry& entry = definition.entry;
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
  ARROW_RETURN_NOT_OK(InsertColumns(transaction, definition, definition.columns, snapshot.id));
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

Status InsertColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                    const table::Column& column, const std::optional<std::string>& default_text) {
  ARROW_RETURN_NOT_OK(CheckFree(table, column.field->name()));
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows greatest,
      transaction.Select({{"max(column_id)"}}, "ducklake_column WHERE table_id = $1",
                         {table.entry.id}));
  auto next_id = static_cast<int32_t>(greatest.Int(0, 0) + 1);
  AppendColumn(column, /*nullable=*/true, next_id, table);
  table.rules[table.columns.back().field_id].default_text = default_text;
  ARROW_RETURN_NOT_OK(
      InsertColumns(transaction, table, std::span(table.columns).last(1), snapshot.id));
  return FinishAltering(transaction, snapshot, table);
}

Status RenameColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                    std::string_view name, const std::string& new_name) {
  ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(name));
  const std::string& old_name = column->field->name();
  if (!SameIgnoringCase(old_name, new_name)) ARROW_RETURN_NOT_OK(CheckFree(table, new_name));
  bool sorts = false;
  for (SortKey& key : table.sort_keys) {
    if (!MayUse(key, old_name)) continue;
    if (!key.column()) return InUse(table, old_name, "sorted");
    key.expression = sql::QuoteIdentifier(new_name);
    sorts = true;
  }
  std::vector<SqlValue> params = {snapshot.id, table.entry.id};
  if (sorts) {
    ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf("sort_info"), params));
    ARROW_RETURN_NOT_OK(InsertSortKeys(transaction, snapshot, table));
  }
  params.emplace_back(int64_t{column->field_id});
  ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf("column") + " AND column_id = $3", params));
  params.emplace_back(new_name);
  constexpr std::string_view kKept =
      "column_id, table_id, column_order, column_type, initial_default, default_value, "
      "nulls_allowed, parent_column, default_value_type, default_value_dialect";
  ARROW_RETURN_NOT_OK(transaction.Execute(
      Concat("INSERT INTO ducklake_column (begin_snapshot, column_name, ", kKept,
             ") SELECT end_snapshot, CAST($4 AS VARCHAR), ", kKept,
             " FROM ducklake_column WHERE end_snapshot = $1 AND table_id = $2 AND column_id = $3"),
      params));
  table.rules[column->field_id].name = new_name;
  return FinishAltering(transaction, snapshot, table);
}

Status EndColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                 std::string_view name) {
  ARROW_ASSIGN_OR_RAISE(const table::Column* const column, table.Get(name));
  const std::string& exact = column->field->name();
  if (table.columns.size() == 1) {
    return Error(ErrorKind::kSchema, "\"", exact, "\" is the only column of ", table.entry.name(),
                 "; drop the table instead");
  }
  if (std::ranges::count(table.partition_keys, column->field_id, &PartitionKey::field_id) > 0) {
    return InUse(table, exact, "partitioned");
  }
  if (std::ranges::any_of(table.sort_keys, [&](const auto& key) { return MayUse(key, exact); })) {
    return InUse(table, exact, "sorted");
  }
  std::vector<int64_t> ids;
  CollectIds(*column, ids);
  for (const char* kind : {"column", "column_tag"}) {
    ARROW_RETURN_NOT_OK(transaction.ExecuteIn(EndRowsOf(kind) + " AND column_id IN",
                                              {snapshot.id, table.entry.id}, ids));
  }
  table.columns.erase(table.columns.begin() + (column - table.columns.data()));
  return FinishAltering(transaction, snapshot, table);
}

}  // namespace skipstone::ducklake
