// Keeping a file from being registered while its rows are in the table. Compaction and expiry drop
// a file's name from DuckLake's tables, so a table of our own keeps it, with the ids of its rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "format/parquet/parquet.h"
#include "sources/ducklake/read/lake_state.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// The name carries the version: a table with another meaning gets another name.
inline constexpr const char* kRegisteredTable = "skipstone_registered_files_v1";

struct OfferedFile {
  io::FileIdentity identity;  // With the absolute path that the catalog is to record.
  int64_t rows = 0;
  // Tells the file from another that has taken its name.
  int64_t footer_hash = 0;
};

int64_t HashFooter(const parquet::FileSummary& summary);

// An ErrorKind::kArgument if rows of one of `files` are in the newest snapshot of `table`, in that
// file or in others.
Status RefuseRepeats(const LakeState& table, const std::vector<OfferedFile>& files,
                     const TableWrite& write);

// For the commit: the same for what has been registered since the write began.
Status RefuseRecentRepeats(sql::Transaction& transaction, const std::vector<OfferedFile>& files,
                           const TableWrite& write);

// For the commit, once the files have been added in this order. Refuses one from which another
// table has deleted rows, since those would come back in this one.
Status RecordRegistration(sql::Transaction& transaction, int64_t snapshot,
                          const std::vector<OfferedFile>& files, const TableWrite& write);

}  // namespace skipstone::ducklake
