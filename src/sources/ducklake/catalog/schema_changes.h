// The catalog rows that create, rename, arrange and drop a table. Each runs inside a commit.
#pragma once

#include <string>
#include <string_view>

#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/table_definition.h"

namespace skipstone::ducklake {

// A table that is yet to be created, without columns. `name` is TABLE, in the schema `main`, or
// SCHEMA.TABLE, and either part may be in double quotes. An error if the name is taken.
struct NewTable {
  static Result<NewTable> Plan(const Catalog& catalog, std::string_view name);

  TableDefinition definition;
  std::string uuid;
  std::string folder;             // Below its schema's.
  std::string new_schema_folder;  // Below the data path. Empty if the schema exists.
};

// Gives the definition its table id and partition id, and creates its schema if that is new.
Status InsertTable(sql::Transaction& transaction, NewSnapshot& snapshot, NewTable& table);
Status EndTable(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id);
// The table stays in its schema and its folder.
Status RenameTable(sql::Transaction& transaction, NewSnapshot& snapshot, TableEntry table,
                   std::string_view new_name);

// These two record the keys that `table` has. The first also gives it its partition id.
Status ReplacePartitionKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                            TableDefinition& table);
// It neither logs the change nor raises the schema's version.
Status ReplaceSortKeys(sql::Transaction& transaction, NewSnapshot& snapshot,
                       const TableDefinition& table);

// DuckDB caches schemas by their version, and its compaction needs a row for each of a table's.
Status RaiseVersion(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id);
// The statement that ends rows of ducklake_KIND. It takes the snapshot and the table's id.
std::string EndRowsOf(std::string_view kind, std::string_view key = "table_id");

}  // namespace skipstone::ducklake
