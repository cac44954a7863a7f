// Reading the rows of a table in the columns of the table that replaced it. They match by name.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/operation.h"
#include "table/data_file.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

// Gives a refusal to each of `columns` that cannot hold the values of its namesake in `replaced`,
// which lost its name at `snapshot`.
void RefuseMisfits(const table::TableSchema& replaced, int64_t snapshot,
                   std::vector<table::Column>& columns);

// Makes a file of `replaced` read as one of a table with `columns`. Those that `replaced` lacks are
// null. REQUIRES: RefuseMisfits() has had the columns.
Status MoveToColumns(const table::TableSchema& replaced, const std::vector<table::Column>& columns,
                     table::DataFile& file, Operation& operation);

}  // namespace skipstone::ducklake
