// Noticing that DuckDB's compaction has given a table's row ids to other rows.
//
// It merges files whose ids seem to follow each other, going by the catalog, into one whose ids
// count up. That renumbers rows if the table is sorted, or if one of the files embedded other ids.
#pragma once

#include "sources/ducklake/read/lake_state.h"

namespace skipstone::ducklake {

// False only if every row of `before` is known to have kept its id in `now`, which was read from
// the catalog later. Reads nothing unless files have been replaced by ones that are dated back.
Result<bool> MayBeRenumbered(const LakeFiles& before, const LakeFiles& now, Operation& operation);

}  // namespace skipstone::ducklake
