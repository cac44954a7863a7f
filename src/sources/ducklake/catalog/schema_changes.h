// The catalog rows that create, alter and drop a table. Each runs inside a commit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/table_definition.h"

namespace skipstone::ducklake {

// A table that is yet to be created, without columns. `name` is in the schema `main`, unless it
// starts with the name of another and a dot. An error if the name is taken.
struct NewTable {
  static Result<NewTable> Plan(const Catalog& catalog, std::string_view name);

  TableDefinition definition;
  std::string uuid;
  std::string folder;  // Below its schema's.
};

// An error if the lake keeps that name of a top-level column for itself.
Status CheckUnreserved(const TableDefinition& table, const std::string& name);

// Numbers `column` and all below it from `next_id` on, and notes their rules in `table`.
void AppendColumn(table::Column column, bool nullable, int32_t& next_id, TableDefinition& table);

// Gives the definition its table id and partition id.
Status InsertTable(sql::Transaction& transaction, NewSnapshot& snapshot, NewTable& table);
Status EndTable(sql::Transaction& transaction, NewSnapshot& snapshot, int64_t table_id);

// These take the table as it is at snapshot.previous().
Status InsertColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                    const table::Column& column, const std::optional<std::string>& default_text);
Status RenameColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                    std::string_view name, const std::string& new_name);
Status EndColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                 std::string_view name);

}  // namespace skipstone::ducklake
