// Some of a table's files, as a table that can only be scanned.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "table/table_state.h"

namespace skipstone::table {

TableState::Ptr TableOfFiles(std::shared_ptr<const TableSchema> schema,
                             std::vector<DataFile> files);
Result<TableState::Ptr> SomeFiles(const TableState& table, std::span<const int64_t> files,
                                  Operation& operation);

}  // namespace skipstone::table
