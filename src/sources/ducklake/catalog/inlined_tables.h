// DuckDB's tables of inlined rows: their own columns, and keeping them in step with a table's.
#pragma once

#include <cstdint>
#include <string>

#include "sources/ducklake/catalog/table_definition.h"

namespace skipstone::ducklake {

// The first three columns of an inlined table. Where they have a prefix, the plain names are free
// for the user's columns.
struct InlinedColumns {
  static InlinedColumns Of(const sql::Transaction& transaction);

  std::string row_id;
  std::string begin;
  std::string end;
};

// Adds an inlined table with the columns of `table`, which have just changed. DuckDB inserts by
// position into the newest one. If it finds none it makes one, but does not record its columns, and
// later reads it with those that the table had at first.
Status AddInlinedTable(sql::Transaction& transaction, const TableDefinition& table,
                       int64_t schema_version);

}  // namespace skipstone::ducklake
