// Creating, refreshing and dropping a table's zone maps and Bloom indexes.
//
// None of this takes a lock. A segment appears whole, and is removed only after its successor has
// appeared, so calls that race can at worst cover a file twice or leave it uncovered.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "skipstone/index.h"
#include "table/table_state.h"

namespace skipstone::index {

// The last thing that ExtendIndexes() set out to do to the segments.
enum class Extension : uint8_t { kNone, kExtended, kMerged };

// These two return how many files they read.
// REQUIRES: options.kind is not IndexKind::kRowId.
Result<int64_t> CreateIndex(const table::TableState& table, const filter::ColumnPath& column,
                            const IndexOptions& options, Operation& operation);
Result<int64_t> RefreshIndexes(const table::TableState& table, const IndexProgress& progress,
                               Operation& operation);

// As MergeSegments(), for each index.
Status MergeIndexes(const table::TableState& table, int64_t least_small, Operation& operation);

// Makes every index cover the files that a commit has added between the two states of a lake's
// table. A failure is a warning, and leaves them uncovered.
Extension ExtendIndexes(const table::TableState& before, const table::TableState& after,
                        Operation& operation);

// In the order of their names.
std::vector<IndexInfo> ListIndexes(const table::TableState& table, Operation& operation);
Status DropIndex(const table::TableState& table, std::string_view name, Operation& operation);

}  // namespace skipstone::index
