// Which columns the catalog's statistics say that a file holds.
#pragma once

#include <memory>

#include "sources/ducklake/catalog/table_rows.h"
#include "table/data_file.h"

namespace skipstone::ducklake {

// Asks the catalog only about a column that is older than a file which lacks it, and then once.
std::shared_ptr<const table::HeldColumns> HeldColumnsOf(const TableRows& table);

}  // namespace skipstone::ducklake
