// Erasing rows for good. First one commit takes them out of every snapshot, and then whatever still
// holds their values is removed. Running a purge again finishes one that was cut short.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "skipstone/upkeep_options.h"
#include "sources/ducklake/write/table_write.h"

namespace skipstone::ducklake {

// Works on the newest snapshot. `moved_on` gets the table's new state, even if the second step
// fails.
Result<PurgeResult> Purge(const LakeState& table, const Filter& where, const PurgeOptions& options,
                          Operation& operation,
                          const std::function<void(LakeState::Ptr)>& moved_on);

// The second step. `retired` has the absolute paths of the data files that the first replaced.
Status EraseRemains(const Catalog& catalog, int64_t table_id,
                    const std::vector<std::string>& retired, bool delete_external,
                    Operation& operation, PurgeResult& result);

}  // namespace skipstone::ducklake
