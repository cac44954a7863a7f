// Reads scattered values of a column that is held in memory.
#pragma once

#include <memory>
#include <span>

#include "expr/vector.h"
#include "scan/row_store.h"

namespace skipstone::graph {

// The same rows, with a dictionary for each column of text that has few distinct values. A test or
// a group is then worked out once for each.
Result<std::shared_ptr<arrow::Table>> WithDictionaries(std::shared_ptr<arrow::Table> rows,
                                                       Operation& operation);

// As RowStore::Take(), but never a dictionary, and quick where the rows lie in many chunks.
Result<ArrayPtr> StoredValues(const scan::RowStore& store, int column,
                              std::span<const scan::Slot> slots);

// The same, but text is left where it is if that can be done.
Result<expr::Vector> StoredVector(const scan::RowStore& store, int column,
                                  std::span<const scan::Slot> slots);

// Booleans that are null where the values are. REQUIRES: the column holds text.
Result<ArrayPtr> StoredNulls(const scan::RowStore& store, int column,
                             std::span<const scan::Slot> slots);

}  // namespace skipstone::graph
