// Removing from a lake's indexes the values that no snapshot has any more.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/catalog.h"

namespace skipstone::ducklake {

// Removes the segments of tables and columns that have left the catalog, and the entries of files
// that have. `tables` and `known_files` are what the catalog knew before its snapshots expired, the
// files as a Speller spells them.
Status ExpireIndexes(const Catalog& catalog, const std::map<int64_t, TableEntry>& tables,
                     const std::unordered_set<std::string>& known_files, Operation& operation);

// The same for one table, and it also removes what it cannot look into: saved adjacency, and
// segments that are damaged or of a later version.
Status PurgeIndexes(const Catalog& catalog, const TableEntry& table,
                    const std::unordered_set<std::string>& known_files, Operation& operation);

}  // namespace skipstone::ducklake
