#include "ducklake/create_catalog.h"

#include <arrow/util/string.h>

#include <array>
#include <filesystem>
#include <set>

#include "ducklake/commit.h"
#include "io/output_file.h"
#include "io/storage.h"

namespace skipstone {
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

std::string ColumnDefinition(std::string_view column, SqlDialect dialect) {
  const size_t mark = std::min(column.find_first_of(":*"), column.size());
  const std::string_view kind = column.substr(mark, 2);
  const bool native = dialect == SqlDialect::kPostgres;
  const char* type = "BIGINT";
  if (kind == ":t") type = "VARCHAR";
  if (kind == ":b" && native) type = "BOOLEAN";
  if (kind == ":u") type = native ? "UUID" : "VARCHAR";
  if (kind == ":z") type = native ? "TIMESTAMPTZ" : "VARCHAR";
  return Concat(QuoteIdentifier(column.substr(0, mark)), " ", type,
                column.ends_with('*') ? " PRIMARY KEY" : "",
                column.ends_with('!') ? " NOT NULL" : "");
}

Status CreateTables(Transaction& transaction, const std::string& data_path) {
  for (const std::string_view table : kTables) {
    const auto words = arrow::internal::SplitString(table, ' ');
    std::string statement = Concat("CREATE TABLE ducklake_", words[0]);
    for (size_t i = 1; i < words.size(); ++i) {
      statement += (i == 1 ? " (" : ", ") + ColumnDefinition(words[i], transaction.dialect());
    }
    ARROW_RETURN_NOT_OK(transaction.Execute(statement + ")"));
  }
  const std::vector<SqlValue> options = {"version",   "1.0",     "created_by", "Skipstone",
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
Status MakeEmptyFile(const std::string& path) {
  if (Exists(path)) return Status::OK();
  std::set<std::string> changed = {ParentFolder(path)};
  ARROW_RETURN_NOT_OK(MakeFolders(ParentFolder(path), changed));
  Status made = AppendToFile(path, Opening::kCreate, {});
  if (!Exists(path)) return made;  // Otherwise another process was faster.
  for (const std::string& folder : changed) ARROW_RETURN_NOT_OK(SyncToDisk(folder));
  return Status::OK();
}

Result<bool> HoldsLake(Result<Transaction>& transaction) {
  ARROW_RETURN_NOT_OK(transaction);
  return transaction->HasTable("ducklake_metadata");
}

Status CreateUnlessThere(const Database& database, std::string data_path) {
  const bool is_postgres = database.dialect() == SqlDialect::kPostgres;
  if (IsRemote(data_path)) ARROW_RETURN_NOT_OK(CheckUri(data_path));
  if (!is_postgres) ARROW_RETURN_NOT_OK(MakeEmptyFile(database.file()));
  {
    auto reading = database.BeginRead();
    ARROW_ASSIGN_OR_RAISE(const bool there, HoldsLake(reading));
    if (there) return Status::OK();
  }
  if (data_path.empty() && is_postgres) {
    return Error(ErrorKind::kArgument,
                 "a new lake in PostgreSQL needs a data path: a folder that "
                 "all its readers and writers see under one name");
  }
  if (data_path.empty()) data_path = database.file() + ".files";
  if (!IsRemote(data_path)) data_path = std::filesystem::absolute(data_path).string();
  if (!data_path.ends_with('/')) data_path += '/';

  auto writing = database.BeginWrite();
  ARROW_RETURN_NOT_OK(writing);
  if (is_postgres) {
    // Any number serves, as long as all who create a lake wait for the same one.
    ARROW_RETURN_NOT_OK(writing->Execute("SELECT pg_advisory_xact_lock(7597137600413233510)"));
    if (!database.schema().empty()) {
      ARROW_RETURN_NOT_OK(
          writing->Execute("CREATE SCHEMA IF NOT EXISTS " + QuoteIdentifier(database.schema())));
    }
  }
  ARROW_ASSIGN_OR_RAISE(const bool there, HoldsLake(writing));
  if (there) return Status::OK();
  ARROW_RETURN_NOT_OK(CreateTables(*writing, data_path));
  return writing->Commit();
}

}  // namespace

Result<Catalog> OpenOrCreateCatalog(std::string_view address, const std::string& data_path,
                                    const std::string& metadata_schema) {
  constexpr std::string_view kScheme = "ducklake:";
  if (address.starts_with(kScheme)) address.remove_prefix(kScheme.size());
  ARROW_ASSIGN_OR_RAISE(Database database, Database::Parse(address, metadata_schema));
  if (database.dialect() != SqlDialect::kDuckDb) {
    ARROW_RETURN_NOT_OK(CreateUnlessThere(database, data_path));
    return Catalog::Open(address, data_path, metadata_schema);
  }
  const bool existed = Exists(database.file());
  if (!address.starts_with("duckdb:")) {
    auto catalog = OpenOrCreateCatalog("sqlite:" + database.file(), data_path, metadata_schema);
    const bool is_other_kind =
        existed && !catalog.ok() &&
        (!metadata_schema.empty() || catalog.status().message().ends_with("not a database"));
    if (!is_other_kind) return catalog;
  } else if (!existed) {
    return Error(ErrorKind::kArgument,
                 "only DuckDB can make a catalog in a DuckDB file; use ducklake:sqlite:FILE");
  }
  return Catalog::Open(address, data_path, metadata_schema);
}

}  // namespace skipstone
