// Finding the rows of an old handle once maintenance has deleted its files.
#pragma once

#include "runtime/operation.h"
#include "sources/ducklake/read/lake_state.h"

namespace skipstone::ducklake {

// Just the rows of `table`, at its snapshot, in the files that hold them now. Null if `table` still
// has its files, and also unless the rows are proven to be the same.
Result<LakeState::Ptr> InPresentFiles(const LakeState& table, Operation& operation);

}  // namespace skipstone::ducklake
