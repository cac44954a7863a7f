#include "sources/ducklake/catalog/column_changes.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.h"
#include "sources/ducklake/catalog/columns.h"
#include "sources/ducklake/catalog/inlined_tables.h"
#include "sources/ducklake/catalog/schema_changes.h"
#include "sources/ducklake/text/text_value.h"
#include "types/fixed_lists.h"
#include "types/value_text.h"

namespace skipstone::ducklake {
namespace {

using arrow::internal::AsciiToLower;

// The rows of ducklake_column, and of ducklake_metadata, for the fields that are not `known`.
struct NewFieldRows {
  void Add(const table::Column& column, const SqlValue& parent) {
    const ColumnRule& rule = table.rules.at(column.field_id);
    const int64_t id = column.field_id;
    if (!known.contains(column.field_id)) {
      fields.insert(fields.end(), {id, snapshot, table.entry.id, id, rule.name, rule.type,
                                   rule.default_text ? SqlValue(*rule.default_text) : SqlValue(),
                                   rule.default_text.value_or("NULL"), int64_t{rule.nullable},
                                   parent, column.children.empty() ? "literal" : "", "duckdb"});
      const int32_t size = types::FixedSizeOf(*column.field->type());
      if (size > 0) list_sizes.emplace_back(Concat(kListSizeOption, id), std::to_string(size));
    }
    for (const table::Column& child : column.children) Add(child, id);
  }

  const TableDefinition& table;
  const std::map<int32_t, ColumnRule>& known;
  int64_t snapshot;
  std::vector<SqlValue> fields;
  std::vector<std::pair<std::string, std::string>> list_sizes;
};

// All of a row of ducklake_column but its name, its type and its snapshots.
constexpr std::string_view kColumnFacts =
    "column_id, table_id, column_order, initial_default, default_value, nulls_allowed, "
    "parent_column, default_value_type, default_value_dialect";

// Ends a field's row, and inserts one with the name and the type that `table` has for it.
Status Restate(sql::Transaction& transaction, const NewSnapshot& snapshot,
               const TableDefinition& table, int32_t field_id) {
  std::vector<SqlValue> params = {snapshot.id, table.entry.id, int64_t{field_id}};
  ARROW_RETURN_NOT_OK(transaction.Execute(EndRowsOf("column") + " AND column_id = $3", params));
  params.insert(params.end(), {table.rules.at(field_id).name, table.rules.at(field_id).type});
  return transaction.Execute(
      Concat("INSERT INTO ducklake_column (begin_snapshot, column_name, column_type, ",
             kColumnFacts, ") SELECT end_snapshot, CAST($4 AS VARCHAR), CAST($5 AS VARCHAR), ",
             kColumnFacts,
             " FROM ducklake_column WHERE end_snapshot = $1 AND table_id = $2 AND column_id = $3"),
      params);
}

// The double that a float32's text stands for. Null if it is none.
SqlValue FloatAsDouble(std::string_view text) {
  std::string scratch;
  const auto value = ParseValue(text, *arrow::float32(), BlobText::kHex, scratch);
  if (!value) return {};
  return types::FormatValue(*value, *arrow::float64(), BlobText::kHex);
}

// For the rows that are older than the field, which has just been widened.
Status RespellFloatDefault(sql::Transaction& transaction, int64_t table_id, int64_t field_id) {
  const std::string where = " WHERE table_id = $1 AND column_id = $2 AND end_snapshot IS NULL";
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows row,
                        transaction.Select({{"initial_default", SqlType::kText}},
                                           "ducklake_column" + where, {table_id, field_id}));
  if (row.size() == 0 || row.IsNull(0, 0)) return Status::OK();
  return transaction.Execute("UPDATE ducklake_column SET initial_default = $3" + where,
                             {table_id, field_id, FloatAsDouble(row.Text(0, 0))});
}

// DuckDB reads bounds as the column's present type, and the float32 written 0.1 is above the double
// 0.1. So they get all the digits of a double, which also serve a reader of the past.
Status RespellFloatBounds(sql::Transaction& transaction, int64_t table_id, int64_t field_id) {
  const std::vector<SqlValue> params = {table_id, field_id};
  constexpr std::string_view kWhere = " WHERE table_id = $1 AND column_id = $2";
  const std::string name = "ducklake_file_column_stats";
  std::vector<std::string> names = {"min_value",  "max_value",         "data_file_id",
                                    "table_id",   "column_id",         "value_count",
                                    "null_count", "column_size_bytes", "contains_nan"};
  constexpr int kBounds = 2;
  std::vector<sql::SqlColumn> columns;
  columns.reserve(names.size());
  for (const std::string& each : names) {
    columns.push_back({each, std::ssize(columns) < kBounds ? SqlType::kText : SqlType::kInteger});
  }
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows,
                        transaction.Select(columns, Concat(name, kWhere), params));
  std::vector<SqlValue> values;
  for (int64_t row = 0; row < rows.size(); ++row) {
    for (int column = 0; column < std::ssize(columns); ++column) {
      SqlValue& value = values.emplace_back();
      if (rows.IsNull(row, column)) continue;
      value = column < kBounds ? FloatAsDouble(rows.Text(row, column))
                               : SqlValue(rows.Int(row, column));
    }
  }
  for (const char* each : {name.c_str(), "ducklake_table_column_stats"}) {
    ARROW_RETURN_NOT_OK(transaction.Execute(Concat("DELETE FROM ", each, kWhere), params));
  }
  return transaction.Insert(name, names, values);
}

// `table` has its new columns.
Status FinishAltering(sql::Transaction& transaction, NewSnapshot& snapshot,
                      const TableDefinition& table) {
  snapshot.Log("altered_table", table.entry.id);
  ARROW_RETURN_NOT_OK(RaiseVersion(transaction, snapshot, table.entry.id));
  return AddInlinedTable(transaction, table, snapshot.schema_version);
}

// An error if the lake keeps that name of a top-level column for itself.
Status CheckUnreserved(const TableDefinition& table, const std::string& name) {
  if (!table.is_version_1_1 || !AsciiToLower(name).starts_with("_ducklake_")) return Status::OK();
  return Error(ErrorKind::kSchema, "a column cannot be called \"", name,
               "\": DuckLake 1.1 reserves the names that start with _ducklake_");
}

Status CheckFree(const TableDefinition& table, const std::string& name) {
  ARROW_RETURN_NOT_OK(CheckUnreserved(table, name));
  if (table.Find(name) == nullptr) return Status::OK();
  return Error(ErrorKind::kSchema, "table ", table.entry.name(), " has a column \"", name,
               "\" already");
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

Result<int32_t> NextFieldId(sql::Transaction& transaction, int64_t table_id) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows greatest,
      transaction.Select({{"max(column_id)"}}, "ducklake_column WHERE table_id = $1", {table_id}));
  return static_cast<int32_t>(greatest.Int(0, 0) + 1);
}

void NumberFields(table::Column& column, int32_t& next_id, TableDefinition& table) {
  column.field_id = next_id++;
  table.rules[column.field_id] = {column.field->name(), CatalogTypeName(*column.field->type())};
  for (table::Column& child : column.children) NumberFields(child, next_id, table);
}

Status AppendColumn(table::Column column, bool nullable, int32_t& next_id, TableDefinition& table) {
  ARROW_RETURN_NOT_OK(CheckFree(table, column.field->name()));
  NumberFields(column, next_id, table);
  table.rules[column.field_id].nullable = nullable;
  table.columns.push_back(std::move(column));
  return Status::OK();
}

Status InsertColumns(sql::Transaction& transaction, const TableDefinition& table,
                     const std::map<int32_t, ColumnRule>& known, int64_t snapshot) {
  NewFieldRows rows = {table, known, snapshot};
  for (const table::Column& column : table.columns) rows.Add(column, {});
  for (const auto& [key, size] : rows.list_sizes) {
    ARROW_RETURN_NOT_OK(SetTableOption(transaction, table.entry.id, key, size));
  }
  return transaction.Insert(
      "ducklake_column",
      {"column_id", "begin_snapshot", "table_id", "column_order", "column_name", "column_type",
       "initial_default", "default_value", "nulls_allowed", "parent_column", "default_value_type",
       "default_value_dialect"},
      rows.fields);
}

Status RedefineColumns(sql::Transaction& transaction, NewSnapshot& snapshot,
                       const TableDefinition& before, const TableDefinition& after) {
  for (const auto& [field_id, rule] : before.rules) {
    if (after.rules.at(field_id).type == rule.type) continue;
    ARROW_RETURN_NOT_OK(Restate(transaction, snapshot, after, field_id));
    if (!SameIgnoringCase(rule.type, "float32")) continue;
    ARROW_RETURN_NOT_OK(RespellFloatBounds(transaction, after.entry.id, field_id));
    ARROW_RETURN_NOT_OK(RespellFloatDefault(transaction, after.entry.id, field_id));
    ++snapshot.next_file_id;  // DuckDB caches a table's statistics by it.
  }
  ARROW_RETURN_NOT_OK(InsertColumns(transaction, after, before.rules, snapshot.id));
  return FinishAltering(transaction, snapshot, after);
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
  if (sorts) ARROW_RETURN_NOT_OK(ReplaceSortKeys(transaction, snapshot, table));
  table.rules[column->field_id].name = new_name;
  ARROW_RETURN_NOT_OK(Restate(transaction, snapshot, table, column->field_id));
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

Status RestoreColumns(sql::Transaction& transaction, NewSnapshot& snapshot,
                      const TableDefinition& table, const TableDefinition& wanted) {
  const auto differing = [](const TableDefinition& one, const TableDefinition& other) {
    std::vector<int64_t> ids;
    for (const auto& [id, rule] : one.rules) {
      if (!other.rules.contains(id) || other.rules.at(id) != rule) ids.push_back(id);
    }
    return ids;
  };
  const int64_t table_id = table.entry.id;
  ARROW_RETURN_NOT_OK(ResolveSnapshot(transaction, wanted.snapshot));
  std::vector<int64_t> ended = differing(table, wanted);
  ARROW_RETURN_NOT_OK(transaction.ExecuteIn(EndRowsOf("column") + " AND column_id IN",
                                            {snapshot.id, table_id}, ended));
  std::erase_if(ended, [&](int64_t id) { return wanted.rules.contains(static_cast<int32_t>(id)); });
  ARROW_RETURN_NOT_OK(transaction.ExecuteIn(EndRowsOf("column_tag") + " AND column_id IN",
                                            {snapshot.id, table_id}, ended));
  const std::vector<int64_t> returning = differing(wanted, table);
  ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
      Concat("INSERT INTO ducklake_column (begin_snapshot, column_name, column_type, ",
             kColumnFacts, ") SELECT CAST($3 AS BIGINT), column_name, column_type, ", kColumnFacts,
             " FROM ducklake_column c WHERE ", VisibleAtFirstParam("c"),
             " AND table_id = $2 AND column_id IN"),
      {wanted.snapshot, table_id, snapshot.id}, returning));
  // Their bounds may be of another type, or have missed rows.
  ARROW_RETURN_NOT_OK(transaction.ExecuteIn(
      "DELETE FROM ducklake_table_column_stats WHERE table_id = $1 AND column_id IN", {table_id},
      returning));
  ++snapshot.next_file_id;  // DuckDB caches a table's statistics by it.
  return FinishAltering(transaction, snapshot, wanted);
}

Status CheckKeysSurvive(const TableDefinition& table, const TableDefinition& wanted) {
  for (const table::Column& column : table.columns) {
    const ColumnRule& rule = table.rules.at(column.field_id);
    const auto then = wanted.rules.find(column.field_id);
    const bool stays = then != wanted.rules.end();
    const auto sorts = [&](const SortKey& key) { return MayUse(key, rule.name); };
    if (!(stays && then->second.type == rule.type) &&
        std::ranges::count(table.partition_keys, column.field_id, &PartitionKey::field_id) > 0) {
      return InUse(table, rule.name, "partitioned");
    }
    if (!(stays && then->second.name == rule.name) && std::ranges::any_of(table.sort_keys, sorts)) {
      return InUse(table, rule.name, "sorted");
    }
  }
  return Status::OK();
}

}  // namespace skipstone::ducklake
