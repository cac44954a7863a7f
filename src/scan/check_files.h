// Looking for damage in all the files of a table.
#pragma once

#include "runtime/operation.h"
#include "table/table_state.h"

namespace skipstone::scan {

// An error that lists the data and delete files which are missing, fail a checksum or contradict
// the catalog, and the damaged index segments. What earlier reads left in caches hides nothing.
Status CheckFiles(const table::TableState& table, Operation& operation);

}  // namespace skipstone::scan
