#include "sources/ducklake/catalog/inlined_tables.h"

#include <arrow/type.h>
#include <arrow/util/string.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/text.h"

namespace skipstone::ducklake {
namespace {

// In the order of SqlDialect.
using Spellings = std::array<std::string_view, 3>;

// The type in which a catalog holds the column's values. Empty if we do not know it.
std::string StoredType(const TableDefinition& table, const table::Column& column,
                       sql::SqlDialect dialect) {
  static const std::map<std::string_view, Spellings> kLeaves = {
      {"boolean", {"BIGINT", "BOOLEAN", "BOOLEAN"}},
      {"int8", {"BIGINT", "SMALLINT", "TINYINT"}},
      {"int16", {"BIGINT", "SMALLINT", "SMALLINT"}},
      {"int32", {"BIGINT", "INTEGER", "INTEGER"}},
      {"int64", {"BIGINT", "BIGINT", "BIGINT"}},
      {"int128", {"VARCHAR", "VARCHAR", "HUGEINT"}},
      {"uint8", {"BIGINT", "INTEGER", "UTINYINT"}},
      {"uint16", {"BIGINT", "INTEGER", "USMALLINT"}},
      {"uint32", {"BIGINT", "BIGINT", "UINTEGER"}},
      {"uint64", {"VARCHAR", "VARCHAR", "UBIGINT"}},
      {"uint128", {"VARCHAR", "VARCHAR", "UHUGEINT"}},
      {"float32", {"VARCHAR", "REAL", "FLOAT"}},
      {"float64", {"VARCHAR", "DOUBLE PRECISION", "DOUBLE"}},
      {"date", {"VARCHAR", "VARCHAR", "DATE"}},
      {"time", {"VARCHAR", "TIME", "TIME"}},
      {"time_ns", {"VARCHAR", "VARCHAR", "TIME_NS"}},
      {"timetz", {"VARCHAR", "TIMETZ", "TIMETZ"}},
      {"timestamp", {"VARCHAR", "VARCHAR", "TIMESTAMP"}},
      {"timestamp_us", {"VARCHAR", "VARCHAR", "TIMESTAMP"}},
      {"timestamp_s", {"VARCHAR", "VARCHAR", "TIMESTAMP_S"}},
      {"timestamp_ms", {"VARCHAR", "VARCHAR", "TIMESTAMP_MS"}},
      {"timestamp_ns", {"VARCHAR", "VARCHAR", "TIMESTAMP_NS"}},
      {"timestamptz", {"VARCHAR", "VARCHAR", "TIMESTAMPTZ"}},
      {"timestamptz_ns", {"VARCHAR", "VARCHAR", "TIMESTAMPTZ_NS"}},
      {"interval", {"VARCHAR", "INTERVAL", "INTERVAL"}},
      {"varchar", {"VARCHAR", "BYTEA", "VARCHAR"}},
      {"json", {"VARCHAR", "BYTEA", "JSON"}},
      {"blob", {"BLOB", "BYTEA", "BLOB"}},
      {"uuid", {"VARCHAR", "UUID", "UUID"}},
      {"variant", {"BLOB", "BYTEA", "VARIANT"}},
      {"null", {"BIGINT", "INTEGER", "INTEGER"}},
  };
  const std::string name = arrow::internal::AsciiToLower(table.rules.at(column.field_id).type);
  if (const auto leaf = kLeaves.find(name); leaf != kLeaves.end()) {
    return std::string(leaf->second[static_cast<size_t>(dialect)]);
  }
  if (column.children.empty()) {
    // What has been parsed is nothing but a decimal's name.
    if (column.field->type()->id() != arrow::Type::DECIMAL128) return {};
    return dialect == sql::SqlDialect::kSqlite ? "VARCHAR" : name;
  }
  std::string inner;
  for (const table::Column& child : column.children) {
    const std::string type = StoredType(table, child, dialect);
    if (type.empty()) return {};
    if (!inner.empty()) inner += ", ";
    if (name == "struct") inner += sql::QuoteIdentifier(table.rules.at(child.field_id).name) + " ";
    inner += type;
  }
  if (dialect != sql::SqlDialect::kDuckDb) return "VARCHAR";
  return name == "list" ? inner + "[]" : Concat(name, "(", inner, ")");
}

// DuckDB inlines no row of a table that has such a column.
bool PreventsInlining(const sql::Transaction& transaction, const TableDefinition& table,
                      const table::Column& column) {
  constexpr size_t kLongestInPostgres = 63;
  const std::string& name = table.rules.at(column.field_id).name;
  const InlinedColumns own = InlinedColumns::Of(transaction);
  if (SameIgnoringCase(name, own.row_id) || SameIgnoringCase(name, own.begin) ||
      SameIgnoringCase(name, own.end) ||
      (transaction.dialect() == sql::SqlDialect::kPostgres && name.size() > kLongestInPostgres)) {
    return true;
  }
  const bool holds_variants =
      transaction.dialect() == sql::SqlDialect::kDuckDb || IsLakeVersion11(transaction);
  std::vector<const table::Column*> leaves;
  CollectLeaves(column, leaves);
  return std::ranges::any_of(leaves, [&](const table::Column* leaf) {
    const std::string& type = table.rules.at(leaf->field_id).type;
    return SameIgnoringCase(type, "geometry") ||
           (SameIgnoringCase(type, "variant") && !holds_variants);
  });
}

// For when no inlined table can be added. That is safe only if DuckDB has none to go on with.
Status DoWithoutInlinedTable(sql::Transaction& transaction, const TableDefinition& table,
                             std::string_view why) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows earlier,
      transaction.Select({{"1"}}, "ducklake_inlined_data_tables WHERE table_id = $1",
                         {table.entry.id}));
  if (earlier.size() == 0) return Status::OK();
  return Error(ErrorKind::kSchema, "DuckDB keeps small inserts into ", table.entry.name(),
               " in a table of the catalog, which a change of columns must replace; ", why);
}

}  // namespace

InlinedColumns InlinedColumns::Of(const sql::Transaction& transaction) {
  const std::string prefix = IsLakeVersion11(transaction) ? "_ducklake_" : "";
  return {prefix + "row_id", prefix + "begin_snapshot", prefix + "end_snapshot"};
}

Status AddInlinedTable(sql::Transaction& transaction, const TableDefinition& table,
                       int64_t schema_version) {
  if (std::ranges::any_of(table.columns, [&](const table::Column& column) {
        return PreventsInlining(transaction, table, column);
      })) {
    return Status::OK();
  }
  const InlinedColumns own = InlinedColumns::Of(transaction);
  std::string columns = Concat(own.row_id, " BIGINT, ", own.begin, " BIGINT, ", own.end, " BIGINT");
  for (const table::Column& column : table.columns) {
    const ColumnRule& rule = table.rules.at(column.field_id);
    const std::string type = StoredType(table, column, transaction.dialect());
    if (type.empty()) {
      return DoWithoutInlinedTable(
          transaction, table,
          Concat("only DuckDB knows how that holds the column \"", rule.name, "\""));
    }
    columns += Concat(", ", sql::QuoteIdentifier(rule.name), " ", type);
  }
  ARROW_ASSIGN_OR_RAISE(const bool may_create, transaction.MayCreateTables());
  if (!may_create) {
    return DoWithoutInlinedTable(transaction, table,
                                 "that takes a role with the right CREATE in the catalog's schema");
  }
  const std::string name = Concat("ducklake_inlined_data_", table.entry.id, "_", schema_version);
  ARROW_RETURN_NOT_OK(transaction.Execute(Concat("CREATE TABLE ", name, " (", columns, ")")));
  ARROW_RETURN_NOT_OK(transaction.CopyRights("ducklake_data_file", name));
  return transaction.Insert("ducklake_inlined_data_tables",
                            {"table_id", "table_name", "schema_version"},
                            std::vector<SqlValue>{table.entry.id, name, schema_version});
}

}  // namespace skipstone::ducklake
