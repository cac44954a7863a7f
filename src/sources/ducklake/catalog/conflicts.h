// Whether changes that were prepared at one snapshot are still right at the newest.
//
// The checks compare the table's catalog rows, then and now. The log of changes would not do: it
// expires, and it leaves out which files a snapshot touched.
#pragma once

#include <cstdint>

#include "sources/ducklake/catalog/file_changes.h"

namespace skipstone::ducklake {

// What may have happened to a table's columns without harm to a write.
enum class ColumnChanges : uint8_t {
  kNone,
  kAdditions,
  kAnyThatFit,  // All after which files that were written before are still right.
};

// The table's entry at `newest`, or a conflict if it has been dropped, or altered beyond that.
Result<TableEntry> CheckDefinition(sql::Transaction& transaction, const Catalog& catalog,
                                   const TableDefinition& table, int64_t newest,
                                   ColumnChanges allowed);

// The number in `list` of a data file of `other`, or -1.
int64_t FindSameFile(const FileList& list, const FileList& other, int64_t file);
// Whether the file is still there, with the same deletes.
bool IsUntouched(const TableRows& then, int64_t file, const TableRows& now);
// Whether no row was written, deleted or moved in between.
bool HaveSameRows(const FileList& then, const FileList& now);

// For a write that does not follow its rows as a RowEdit does.
// An ErrorKind::kConflict, or OK. `seen` is null for an append, which depends on no row.
Status CheckConflicts(sql::Transaction& transaction, const Catalog& catalog,
                      const TableDefinition& table, const FileList* seen, const RowChanges& changes,
                      int64_t newest);

}  // namespace skipstone::ducklake
