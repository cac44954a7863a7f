// Writing the files that take the place of others at every snapshot.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "prune/row_selection.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// Only rows that agree in this can share a file.
struct FileKind {
  int64_t columns_at = 0;  // The snapshot that gave the table the columns that they have.
  int64_t partition_id = -1;
  PartitionValueList partition_values;

  auto operator<=>(const FileKind&) const = default;
};

// The rows of a file, or some rows of an inlined table, with the columns of their kind.
struct JoinPart {
  table::DataFile file;
  RowIdRecord ids;
  prune::RowSelection live;
  prune::RowSelection dead;
  std::vector<int64_t> deaths;  // The snapshot that deleted each dead row.
};

// Live rows go to files without deletes. Dead rows go to files that only the past sees, and that
// expiry removes. `schema` has the columns of `kind`, and the files' names start with `folder`.
Status JoinParts(TableWrite& write, const FileKind& kind,
                 const std::shared_ptr<const table::TableSchema>& schema, const std::string& folder,
                 std::vector<JoinPart> parts, std::vector<NewDataFile>& out);

}  // namespace skipstone::ducklake
