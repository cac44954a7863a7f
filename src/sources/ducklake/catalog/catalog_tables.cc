// The members of Catalog that find schemas and tables by name.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/text.h"
#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/catalog/data_path.h"

namespace skipstone::ducklake {
namespace {

constexpr size_t kMostNamesShown = 20;

// Follows one level of a path, which is in `column`, with its path_is_relative in the next.
std::string Descend(std::string parent, const sql::SqlRows& rows, int64_t row, int column) {
  if (rows.IsNull(row, column)) return parent;
  if (rows.Int(row, column + 1, 0) == 0) return RecordedPath(rows.Text(row, column));
  return parent.append(rows.Text(row, column));
}

// Where 1.0 has no such column, no schema has a parent.
sql::SqlColumn ParentOfSchema(const sql::Transaction& transaction) {
  return {IsLakeVersion11(transaction) ? "s.parent_schema_id" : "CAST(NULL AS BIGINT)"};
}

// Gives each table its schema's full name. Where a schema that is called "a.b" stands beside the
// schema b inside a, it gets the quotes that it has in SQL.
void NameInFull(const std::vector<TableEntry>& schemas, std::vector<TableEntry>& tables) {
  std::map<std::string_view, int> uses;
  for (const TableEntry& schema : schemas) ++uses[schema.schema_name];
  std::map<int64_t, std::string> names;
  for (const TableEntry& schema : schemas) {
    const bool quoted = !schema.in_nested_schema && uses[schema.schema_name] > 1;
    names[schema.schema_id] =
        quoted ? sql::QuoteIdentifier(schema.schema_name) : schema.schema_name;
  }
  for (TableEntry& table : tables) table.schema_name = names[table.schema_id];
}

// The ways to write the table's name, the strongest first. One that it lacks is empty.
std::array<std::string, 6> SpellingsOf(const TableEntry& table) {
  const bool in_main = table.schema_name == "main";
  const std::string quoted = sql::QuoteIdentifier(table.table_name);
  const std::string schema = table.schema_name + ".";
  const std::string quoted_schema = sql::QuoteIdentifier(table.schema_name) + ".";
  return {in_main ? table.table_name : "",
          schema + table.table_name,
          in_main ? quoted : "",
          schema + quoted,
          quoted_schema + table.table_name,
          quoted_schema + quoted};
}

// `name` is TABLE or SCHEMA.TABLE, and either part may be in double quotes. Null if it is none of
// `tables`.
const TableEntry* FindNamed(const std::vector<TableEntry>& tables, std::string_view name) {
  // A table called "a.b" wins over b in the schema a, and an exact spelling over a loose one.
  const TableEntry* found = nullptr;
  std::pair<bool, size_t> best;
  for (const TableEntry& table : tables) {
    const auto spellings = SpellingsOf(table);
    for (size_t way = 0; way < spellings.size(); ++way) {
      if (name.empty() || !SameIgnoringCase(spellings[way], name)) continue;
      const std::pair rank(spellings[way] != name, way);
      if (found != nullptr && rank >= best) continue;
      found = &table;
      best = rank;
    }
  }
  return found;
}

Result<bool> IsView(const Catalog& catalog, sql::Transaction& transaction, std::string_view name,
                    int64_t snapshot) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"schema_id"}, {"view_name", SqlType::kText}},
                         "ducklake_view v WHERE " + VisibleAtFirstParam("v"), {snapshot}));
  std::vector<TableEntry> views;
  views.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    views.push_back({.schema_id = rows.Int(row, 0), .table_name = std::string(rows.Text(row, 1))});
  }
  ARROW_ASSIGN_OR_RAISE(const auto schemas, catalog.Schemas(transaction, snapshot));
  NameInFull(schemas, views);
  return FindNamed(views, name) != nullptr;
}

}  // namespace

std::string TableEntry::name() const {
  return schema_name == "main" ? table_name : schema_name + "." + table_name;
}

Result<std::vector<TableEntry>> Catalog::Schemas(sql::Transaction& transaction,
                                                 int64_t snapshot) const {
  enum : uint8_t { kId, kName, kParent, kPath };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"schema_id"},
                          {"schema_name", SqlType::kText},
                          ParentOfSchema(transaction),
                          {"path", SqlType::kText},
                          {"path_is_relative"}},
                         "ducklake_schema s WHERE " + VisibleAtFirstParam("s"), {snapshot}));
  std::map<int64_t, int64_t> row_of_id;
  for (int64_t row = 0; row < rows.size(); ++row) row_of_id[rows.Int(row, kId)] = row;
  std::vector<TableEntry> schemas;
  schemas.reserve(rows.size());
  for (int64_t row = 0; row < rows.size(); ++row) {
    std::string name(rows.Text(row, kName));
    for (int64_t at = row, depth = 0; !rows.IsNull(at, kParent); ++depth) {
      const auto parent = row_of_id.find(rows.Int(at, kParent));
      if (parent == row_of_id.end() || depth == rows.size()) {
        return Error(ErrorKind::kCatalog, address(), ": the parents of the schema '",
                     rows.Text(row, kName), "' are missing, or form a cycle");
      }
      at = parent->second;
      name = Concat(rows.Text(at, kName), ".", name);
    }
    schemas.push_back({.id = -1,
                       .schema_id = rows.Int(row, kId),
                       .schema_name = std::move(name),
                       .directory = Descend(data_path_, rows, row, kPath),
                       .in_nested_schema = !rows.IsNull(row, kParent)});
  }
  return schemas;
}

Result<std::vector<TableEntry>> Catalog::Tables(sql::Transaction& transaction,
                                                int64_t snapshot) const {
  enum : uint8_t {
    kId,
    kSchemaId,
    kSchemaName,
    kName,
    kParent,
    kSchemaPath,
    kTablePath = kSchemaPath + 2
  };
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"t.table_id"},
                          {"s.schema_id"},
                          {"s.schema_name", SqlType::kText},
                          {"t.table_name", SqlType::kText},
                          ParentOfSchema(transaction),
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
        .in_nested_schema = !rows.IsNull(row, kParent),
    });
  }
  if (std::ranges::any_of(tables, &TableEntry::in_nested_schema)) {
    ARROW_ASSIGN_OR_RAISE(const auto schemas, Schemas(transaction, snapshot));
    NameInFull(schemas, tables);
  }
  std::ranges::sort(tables, {}, &TableEntry::name);
  return tables;
}

Result<TableEntry> Catalog::FindTable(sql::Transaction& transaction, std::string_view name,
                                      int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const auto tables, Tables(transaction, snapshot));
  if (const TableEntry* const table = FindNamed(tables, name)) return *table;
  ARROW_ASSIGN_OR_RAISE(const bool is_view, IsView(*this, transaction, name, snapshot));
  if (is_view) {
    return Error(ErrorKind::kCatalog, "'", name, "' is a view of ", address(),
                 ", not a table; a view is a SQL query, so read it with DuckDB");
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

Result<TableEntry> Catalog::FindTable(sql::Transaction& transaction, int64_t id,
                                      int64_t snapshot) const {
  ARROW_ASSIGN_OR_RAISE(const auto tables, Tables(transaction, snapshot));
  const auto found = std::ranges::find(tables, id, &TableEntry::id);
  if (found != tables.end()) return *found;
  return Error(ErrorKind::kCatalog, "the table does not exist at snapshot ", snapshot, " of ",
               address(), ": it was dropped, or not yet created");
}

}  // namespace skipstone::ducklake
