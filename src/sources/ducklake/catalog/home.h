// Telling a catalog from a copy of it. Both list the same files, so only one may delete them.
#pragma once

#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Records where the catalog is, unless it may be a copy. A copy made later then names its original.
// REQUIRES: `transaction` is exclusive.
Status RecordHome(const Catalog& catalog, sql::Transaction& transaction);

// An error if the catalog may be a copy that shares its files with the original, since deleting
// what the copy no longer needs would ruin that one. REQUIRES: this thread is in no transaction.
Status RefuseCopiedCatalog(const Catalog& catalog);

}  // namespace skipstone::ducklake
