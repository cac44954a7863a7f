#include "sources/ducklake/catalog/create_catalog.h"

#include <arrow/util/string.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <set>
#include <utility>

#include "io/listing.h"
#include "io/output_file.h"
#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/find_catalog.h"
#include "sources/ducklake/catalog/row_id_record.h"
#include "sources/ducklake/sql/sqlite.h"

namespace skipstone::ducklake {
namespace {

// DuckLake 1.0's tables, with their columns in the order in which DuckDB inserts. A column is a
// BIGINT unless it is marked as text (:t), boolean (:b), uuid (:u) or instant (:z). A star marks
// the primary key, and an exclamation mark NOT NULL.
constexpr auto kTables = std::to_array<std::string_view>({
    "metadata key:t! value:t! scope:t scope_id",
    "snapshot snapshot_id* snapshot_time:z schema_version next_catalog_id next_file_id",
    "snapshot_changes snapshot_id* changes_made:t author:t commit_message:t commit_extra_info:t",
    "schema schema_id* schema_uuid:u begin_snapshot end_snapshot schema_name:t path:t "
    "path_is_relative:b",
    "table table_id table_uuid:u begin_snapshot end_snapshot schema_id table_name:t path:t "
    "path_is_relative:b",
    "view view_id view_uuid:u begin_snapshot end_snapshot schema_id view_name:t dialect:t sql:t "
    "column_aliases:t",
    "tag object_id begin_snapshot end_snapshot key:t value:t",
    "column_tag table_id column_id begin_snapshot end_snapshot key:t value:t",
    "column column_id begin_snapshot end_snapshot table_id column_order column_name:t "
    "column_type:t initial_default:t default_value:t nulls_allowed:b parent_column "
    "default_value_type:t default_value_dialect:t",
    "data_file data_file_id* table_id begin_snapshot end_snapshot file_order path:t "
    "path_is_relative:b file_format:t record_count file_size_bytes footer_size row_id_start "
    "partition_id encryption_key:t mapping_id partial_max",
    "delete_file delete_file_id* table_id begin_snapshot end_snapshot data_file_id path:t "
    "path_is_relative:b format:t delete_count file_size_bytes footer_size encryption_key:t "
    "partial_max",
    "file_column_stats data_file_id table_id column_id column_size_bytes value_count null_count "
    "min_value:t max_value:t contains_nan:b extra_stats:t",
    "file_variant_stats data_file_id table_id column_id variant_path:t shredded_type:t "
    "column_size_bytes value_count null_count min_value:t max_value:t contains_nan:b extra_stats:t",
    "table_stats table_id record_count next_row_id file_size_bytes",
    "table_column_stats table_id column_id contains_null:b contains_nan:b min_value:t max_value:t "
    "extra_stats:t",
    "partition_info partition_id table_id begin_snapshot end_snapshot",
    "partition_column partition_id table_id partition_key_index column_id transform:t",
    "file_partition_value data_file_id table_id partition_key_index partition_value:t",
    "files_scheduled_for_deletion data_file_id path:t path_is_relative:b schedule_start:z",
    "inlined_data_tables table_id table_name:t schema_version",
    "column_mapping mapping_id table_id type:t",
    "name_mapping mapping_id column_id source_name:t target_field_id parent_column is_partition:b",
    "schema_versions begin_snapshot schema_version table_id",
    "macro schema_id macro_id macro_name:t begin_snapshot end_snapshot",
    "macro_impl macro_id impl_id dialect:t sql:t type:t",
    "macro_parameters macro_id impl_id column_id parameter_name:t parameter_type:t "
    "default_value:t default_value_type:t",
    "sort_info sort_id table_id begin_snapshot end_snapshot",
    "sort_expression sort_id table_id sort_key_index expression:t dialect:t sort_direction:t "
    "null_order:t",
});

std::string ColumnDefinition(std::string_view column, sql::SqlDialect dialect) {
  const size_t mark = std::min(column.find_first_of(":*"), column.size());
  const std::string_view kind = column.substr(mark, 2);
  const bool native = dialect == sql::SqlDialect::kPostgres;
  const char* type = "BIGINT";
  if (kind == ":t") type = "VARCHAR";
  if (kind == ":b" && native) type = "BOOLEAN";
  if (kind == ":u") type = native ? "UUID" : "VARCHAR";
  if (kind == ":z") type = native ? "TIMESTAMPTZ" : "VARCHAR";
  return Concat(sql::QuoteIdentifier(column.substr(0, mark)), " ", type,
                column.ends_with('*') ? " PRIMARY KEY" : "",
                column.ends_with('!') ? " NOT NULL" : "");
}

Status CreateTables(sql::Transaction& transaction, const std::string& data_path) {
  // A lake that was here before may have left it.
  ARROW_RETURN_NOT_OK(transaction.DiscardTable(kRowIdTable));
  for (const std::string_view table : kTables) {
    const auto words = arrow::internal::SplitString(table, ' ');
    std::string statement = Concat("CREATE TABLE ducklake_", words[0]);
    for (size_t i = 1; i < words.size(); ++i) {
      statement += (i == 1 ? " (" : ", ") + ColumnDefinition(words[i], transaction.dialect());
    }
    ARROW_RETURN_NOT_OK(transaction.Execute(statement + ")"));
  }
  const std::vector<SqlValue> options = {
      "version",   "1.0",     "created_by", Concat("Skipstone ", SKIPSTONE_VERSION),
      "data_path", data_path, "encrypted",  "false"};
  ARROW_RETURN_NOT_OK(transaction.Insert("ducklake_metadata", {"key", "value"}, options));
  ARROW_RETURN_NOT_OK(transaction.Execute(
      "INSERT INTO ducklake_schema VALUES (0, $1, 0, NULL, 'main', 'main/', true)", {NewUuid()}));
  return InsertSnapshot(transaction, {.next_catalog_id = 1,
                                      .time = TimeAsText(MicrosNow()),
                                      .changes = {"created_schema:\"main\""}});
}

bool Exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

// SQLite takes an empty file for an empty database.
Status MakeEmptyFile(const std::string& path, Creation& made) {
  if (Exists(path)) return Status::OK();
  for (std::string folder = io::ParentFolder(path); !Exists(folder) && folder != "/";
       folder = io::ParentFolder(folder)) {
    made.folders.push_back(folder);
  }
  std::set<std::string> changed = {io::ParentFolder(path)};
  ARROW_RETURN_NOT_OK(io::MakeFolders(io::ParentFolder(path), changed));
  ARROW_RETURN_NOT_OK(sql::PeekAtDatabase(path, 0, /*create=*/true));
  made.file = true;
  for (const std::string& folder : changed) ARROW_RETURN_NOT_OK(io::SyncToDisk(folder));
  return Status::OK();
}

// Those that are empty.
void RemoveMadeFolders(const Creation& made) {
  for (const std::string& folder : made.folders) rmdir(folder.c_str());
}

// The absolute folder that a new lake records.
Result<std::string> NewDataPath(const sql::Database& database, std::string path) {
  if (path.empty() && database.dialect() == sql::SqlDialect::kPostgres) {
    return Error(ErrorKind::kArgument,
                 "a new lake in PostgreSQL needs a data path: a folder that "
                 "all its readers and writers see under one name");
  }
  if (path.empty()) path = database.file() + ".files";
  if (!io::IsRemote(path)) path = std::filesystem::absolute(path).string();
  if (!path.ends_with('/')) path += '/';
  if (!io::IsRemote(path) && access(path.c_str(), F_OK) != 0 &&
      (errno == ENOTDIR || errno == ENAMETOOLONG)) {
    return io::SystemError(path, "keep a lake's data there");
  }
  return path;
}

Status PrepareSchema(sql::Transaction& transaction, const std::string& schema, Creation& made) {
  // Any number serves, as long as all who create a lake wait for the same one.
  ARROW_RETURN_NOT_OK(transaction.Execute("SELECT pg_advisory_xact_lock(7597137600413233510)"));
  // IF NOT EXISTS would take the right to create schemas, even for one that is there.
  ARROW_ASSIGN_OR_RAISE(
      const sql::SqlRows rows,
      transaction.Select({{"1"}}, "pg_namespace WHERE nspname = $1::name", {schema}));
  made.schema = rows.size() == 0;
  return made.schema ? transaction.Execute("CREATE SCHEMA " + sql::QuoteIdentifier(schema))
                     : Status::OK();
}

// Does nothing if another process is faster.
Status MakeLake(const sql::Database& database, const std::string& data_path, Creation& made) {
  const bool is_postgres = database.dialect() == sql::SqlDialect::kPostgres;
  if (!is_postgres) ARROW_RETURN_NOT_OK(MakeEmptyFile(database.file(), made));
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, database.BeginWrite());
  if (is_postgres) ARROW_RETURN_NOT_OK(PrepareSchema(transaction, database.schema(), made));
  ARROW_ASSIGN_OR_RAISE(const bool there, transaction.HasTable("ducklake_metadata"));
  if (there) return Status::OK();
  ARROW_RETURN_NOT_OK(CreateTables(transaction, data_path));
  ARROW_RETURN_NOT_OK(transaction.Commit());
  made.tables = true;
  return Status::OK();
}

}  // namespace

Result<Catalog> OpenOrCreateCatalog(std::string_view address, const std::string& data_path,
                                    const std::string& metadata_schema, Creation* made) {
  ARROW_ASSIGN_OR_RAISE(const sql::Database database, FindCatalog(address, metadata_schema));
  if (database.dialect() == sql::SqlDialect::kPostgres || Exists(database.file())) {
    auto catalog = Catalog::Open(address, data_path, metadata_schema);
    if (!IsNoLake(catalog.status()) || database.dialect() == sql::SqlDialect::kDuckDb)
      return catalog;
  }
  if (database.dialect() == sql::SqlDialect::kDuckDb) {
    return Error(ErrorKind::kArgument,
                 "only DuckDB can make a catalog in a DuckDB file; use ducklake:sqlite:FILE");
  }
  ARROW_ASSIGN_OR_RAISE(const std::string recorded, NewDataPath(database, data_path));
  Creation creation;
  const Status status = MakeLake(database, recorded, creation);
  if (!status.ok()) {
    std::error_code error;
    // It is not empty if another process has made a lake in it.
    if (creation.file && std::filesystem::is_empty(database.file(), error))
      unlink(database.file().c_str());
    RemoveMadeFolders(creation);
    return status;
  }
  if (made != nullptr) *made = std::move(creation);
  return Catalog::Open(database, data_path);
}

Status UndoCreation(const Catalog& catalog, const Creation& made) {
  if (!made.tables) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(sql::Transaction transaction, BeginExclusive(catalog));
  ARROW_ASSIGN_OR_RAISE(const int64_t newest, NewestSnapshot(transaction));
  if (newest > 0) return Status::OK();
  if (made.file) {
    // Under the lock. A writer that waits for it will find that its file has gone.
    const std::string& file = catalog.database().file();
    if (unlink(file.c_str()) != 0) return io::SystemError(file, "remove it");
    RemoveMadeFolders(made);
    return Status::OK();
  }
  ARROW_RETURN_NOT_OK(transaction.DiscardTable(kRowIdTable));
  for (const std::string_view table : kTables) {
    ARROW_RETURN_NOT_OK(
        transaction.Execute(Concat("DROP TABLE ducklake_", table.substr(0, table.find(' ')))));
  }
  if (made.schema) {
    ARROW_RETURN_NOT_OK(
        transaction.Execute("DROP SCHEMA " + sql::QuoteIdentifier(catalog.metadata_schema())));
  }
  return transaction.Commit();
}

}  // namespace skipstone::ducklake
