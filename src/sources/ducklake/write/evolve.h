// Growing a table's columns in the ways that leave its files readable: new fields and wider types.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// Gives the column of that name the wider numbers and the new struct fields that `wanted` has.
// Fields that `wanted` leaves out stay. New ones are numbered from `next_id` on.
Status Widen(const arrow::Field& wanted, int32_t& next_id, TableDefinition& table);

// These two change `table`, which is write.table(), at once, and the catalog in the write's commit.
// That conflicts if the columns have changed meanwhile, unless in just the same way.
// Adds the columns and struct fields of `data` that the table lacks, if the write's options say so.
Status PlanNewColumns(TableWrite& write, TableDefinition& table, const arrow::Schema& data);
// Adds a column. An error if its name is taken.
Status PlanColumn(TableWrite& write, TableDefinition& table, const arrow::Field& field);

}  // namespace skipstone::ducklake
