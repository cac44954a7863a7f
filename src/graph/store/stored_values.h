// Reads scattered values of a column that is held in memory.
#pragma once

#include <span>

#include "scan/row_store.h"

namespace skipstone::graph {

// As RowStore::Take(), but never a dictionary, and quick where the rows lie in many chunks.
Result<ArrayPtr> StoredValues(const scan::RowStore& store, int column,
                              std::span<const scan::Slot> slots);

}  // namespace skipstone::graph
