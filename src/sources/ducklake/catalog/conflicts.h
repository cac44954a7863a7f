// Whether changes that were prepared at one snapshot are still right at the newest.
//
// The checks compare the table's catalog rows, then and now. The log of changes would not do: it
// expires, and it leaves out which files a snapshot touched.
#pragma once

#include <cstdint>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

// An ErrorKind::kConflict, or OK. `seen` is null for an append, which depends on no row.
Status CheckConflicts(sql::Transaction& transaction, const Catalog& catalog,
                      const TableDefinition& table, const FileList* seen, const RowChanges& changes,
                      int64_t newest);

}  // namespace skipstone::ducklake
