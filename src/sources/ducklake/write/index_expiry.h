// Removing from a lake's indexes the values that no snapshot has any more.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_set>

#include "runtime/operation.h"
#include "sources/ducklake/catalog/catalog.h"
#include "table/table_state.h"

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

// A purge commits and then looks at the indexes, and a builder publishes and then looks at the
// catalog, so one of them always removes the erased values. These are the builder's step, to be
// taken even if the build failed. They do nothing outside a lake, and their own failure is a
// warning.
//
// `merged` says whether segments may have been merged, with their entries of other snapshots'
// files.
void RecheckSegments(const table::TableState& table, bool merged, Operation& operation);
void RecheckAdjacency(const table::TableState& table, Operation& operation);

}  // namespace skipstone::ducklake
