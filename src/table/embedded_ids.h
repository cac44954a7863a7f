// The row ids and snapshot ids that a lake's file may carry as columns of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "prune/evidence.h"
#include "prune/row_selection.h"
#include "runtime/operation.h"
#include "table/data_file.h"

namespace skipstone::table {

// `field_id` is kRowIdFieldId or kSnapshotIdFieldId. Each gives nothing if the file has no such
// column.

// From the footer alone: one zone per row group.
Result<std::optional<prune::Evidence>> EmbeddedIdBounds(const DataFile& file, int32_t field_id,
                                                        Operation& operation);
// From the footer and the page index: all positions but those proven to have none of `row_ids`,
// which ascend.
Result<std::optional<prune::RowSelection>> RowsThatMayHaveIds(const DataFile& file,
                                                              std::span<const int64_t> row_ids,
                                                              Operation& operation);
// One id for each of `positions`, or else for every position. Deleted rows count too.
Result<std::optional<std::vector<int64_t>>> ReadEmbeddedIds(
    const DataFile& file, int32_t field_id, Operation& operation,
    const prune::RowSelection* positions = nullptr);

}  // namespace skipstone::table
