// The catalog rows that add, change and drop a table's columns.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "sources/ducklake/catalog/commit.h"
#include "sources/ducklake/catalog/table_definition.h"

namespace skipstone::ducklake {

// One above every id that a field of the table has ever had.
Result<int32_t> NextFieldId(sql::Transaction& transaction, int64_t table_id);
// Numbers `column` and all below it from `next_id` on, and notes their rules in `table`.
void NumberFields(table::Column& column, int32_t& next_id, TableDefinition& table);
// The same, and makes it the table's last column. An error if its name is taken.
Status AppendColumn(table::Column column, bool nullable, int32_t& next_id, TableDefinition& table);

// The rest run inside a commit.
// Inserts the rows of those of the table's fields that are not `known`.
Status InsertColumns(sql::Transaction& transaction, const TableDefinition& table,
                     const std::map<int32_t, ColumnRule>& known, int64_t snapshot);

// These take the table as it is at snapshot.previous().
// REQUIRES: `after` differs from it only by new fields and wider types.
Status RedefineColumns(sql::Transaction& transaction, NewSnapshot& snapshot,
                       const TableDefinition& before, const TableDefinition& after);
Status RenameColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                    std::string_view name, const std::string& new_name);
Status EndColumn(sql::Transaction& transaction, NewSnapshot& snapshot, TableDefinition table,
                 std::string_view name);
// Gives the table the columns that it had at the snapshot of `wanted`.
Status RestoreColumns(sql::Transaction& transaction, NewSnapshot& snapshot,
                      const TableDefinition& table, const TableDefinition& wanted);
// An error if the table is partitioned or sorted by a column that would not be the same then.
Status CheckKeysSurvive(const TableDefinition& table, const TableDefinition& wanted);

}  // namespace skipstone::ducklake
