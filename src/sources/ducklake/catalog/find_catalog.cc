#include "sources/ducklake/catalog/find_catalog.h"

#include <arrow/util/string.h>

#include <filesystem>
#include <system_error>

#include "sources/ducklake/catalog/catalog.h"
#include "sources/ducklake/sql/sqlite.h"

namespace skipstone::ducklake {
namespace {

constexpr std::string_view kNoLake = " is not a DuckLake catalog: it is a database";
constexpr std::string_view kSchemasOfLakes =
    "pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = 'ducklake_metadata'";

// Empty for what is no file, or cannot be read. Connecting to it then tells why.
std::string FirstBytes(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return {};
  return sql::PeekAtDatabase(path, 256).ValueOr("");
}

bool StartsAsSqlite(std::string_view start) { return start.starts_with("SQLite format 3"); }

// A checksum comes first.
bool StartsAsDuckDb(std::string_view start) {
  return start.size() > 8 && start.substr(8).starts_with("DUCK");
}

// What a file is that is no database, and what to do with it.
std::string DescribeNonDatabase(const std::string& path, std::string_view start) {
  constexpr std::string_view kNot = ", not a database that holds a catalog";
  if (start.starts_with("PAR1") || start.starts_with("PARE")) {
    return Concat("a Parquet file", kNot,
                  "; read it with ss.open(), or on the command line without ducklake:");
  }
  const std::string ending =
      arrow::internal::AsciiToLower(std::filesystem::path(path).extension().string());
  const bool is_csv = ending == ".csv" || ending == ".tsv";
  if (is_csv || ending.ends_with("json") || ending == ".jsonl") {
    return Concat(is_csv ? "a CSV file" : "a JSON file", kNot,
                  "; `skipstone load` puts it into a lake");
  }
  return Concat(
      start.find('\0') == std::string_view::npos ? "a text file" : "a file of another kind", kNot);
}

// What to add to the error for a PostgreSQL schema in which no lake is seen.
Result<std::string> PointToOtherSchemas(sql::Transaction& transaction, const std::string& wanted) {
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"nspname", SqlType::kText}}, Concat(kSchemasOfLakes, " ORDER BY 1")));
  std::string names;
  for (int64_t row = 0; row < rows.size(); ++row) {
    if (rows.Text(row, 0) == wanted) return "; this role lacks the right USAGE in that schema";
    names += Concat(row == 0 ? "'" : ", '", rows.Text(row, 0), "'");
  }
  if (names.empty()) return names;
  return "; for the lake in another schema, give its name as the metadata schema: " + names;
}

}  // namespace

Result<sql::Database> FindCatalog(std::string_view address, const std::string& metadata_schema) {
  constexpr std::string_view kScheme = "ducklake:";
  if (address.starts_with(kScheme)) address.remove_prefix(kScheme.size());
  ARROW_ASSIGN_OR_RAISE(sql::Database database, sql::Database::Parse(address, metadata_schema));
  if (database.dialect() != sql::SqlDialect::kDuckDb || address.starts_with("duckdb:"))
    return database;
  const std::string start = FirstBytes(database.file());
  const bool has_schemas = !metadata_schema.empty() && metadata_schema != "main";
  if (StartsAsDuckDb(start) || (has_schemas && !StartsAsSqlite(start))) return database;
  return sql::Database::Parse("sqlite:" + database.file(), metadata_schema);
}

Status CheckKindOfFile(const sql::Database& database) {
  if (database.dialect() == sql::SqlDialect::kPostgres) return Status::OK();
  const std::string& path = database.file();
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    return Error(
        ErrorKind::kCatalog, path,
        " is a folder, not a catalog; give the catalog's file, or read a folder of Parquet "
        "files with ss.open(), or on the command line without ducklake:");
  }
  const std::string start = FirstBytes(path);
  const bool wants_sqlite = database.dialect() == sql::SqlDialect::kSqlite;
  if (start.empty() || (wants_sqlite ? StartsAsSqlite(start) : StartsAsDuckDb(start))) {
    return Status::OK();
  }
  if (StartsAsSqlite(start)) {
    return Error(ErrorKind::kCatalog, path, " is a SQLite file; write ducklake:sqlite:FILE");
  }
  if (StartsAsDuckDb(start)) {
    return Error(ErrorKind::kCatalog, path, " is a DuckDB file; write ducklake:FILE");
  }
  return Error(ErrorKind::kCatalog, path, " is ", DescribeNonDatabase(path, start));
}

Status CheckHoldsLake(const sql::Database& database) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, database.BeginRead());
  ARROW_ASSIGN_OR_RAISE(const bool is_lake, transaction.HasTable("ducklake_metadata"));
  if (is_lake) return Status::OK();
  std::string more = " of SQLite without DuckLake's tables";
  if (database.dialect() == sql::SqlDialect::kDuckDb) {
    more =
        " of DuckDB without DuckLake's tables; if they are in another schema, name it as the "
        "metadata schema";
  } else if (database.dialect() == sql::SqlDialect::kPostgres) {
    ARROW_ASSIGN_OR_RAISE(const std::string hint,
                          PointToOtherSchemas(transaction, database.schema()));
    more = Concat(" that shows no DuckLake tables in the schema '", database.schema(), "'", hint);
  }
  return Error(ErrorKind::kCatalog, "ducklake:", database.name(), kNoLake, more);
}

bool IsNoLake(const Status& status) { return status.message().find(kNoLake) != std::string::npos; }

Result<std::optional<sql::Database>> FindLakeOnSearchPath(const sql::Database& database) {
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, database.BeginRead());
  // The role's own, and not one that another client left in a pooled session.
  ARROW_RETURN_NOT_OK(transaction.Execute("SET LOCAL search_path TO DEFAULT"));
  ARROW_ASSIGN_OR_RAISE(const sql::SqlRows rows,
                        transaction.Select({{"nspname", SqlType::kText}},
                                           Concat(kSchemasOfLakes,
                                                  " AND pg_table_is_visible(pg_class.oid) AND "
                                                  "has_table_privilege(pg_class.oid, 'SELECT')")));
  if (rows.size() == 0) return std::nullopt;
  // Later lakes have a version after the name.
  ARROW_ASSIGN_OR_RAISE(const std::string maker, GlobalOption(transaction, "created_by"));
  if (maker != "Skipstone") return std::nullopt;
  return database.InSchema(std::string(rows.Text(0, 0)));
}

}  // namespace skipstone::ducklake
