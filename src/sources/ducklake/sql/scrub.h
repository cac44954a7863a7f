// Leaving no trace in a database's files of the rows that have been deleted from it.
#pragma once

#include <string>
#include <vector>

#include "sources/ducklake/sql/database.h"

namespace skipstone::sql {

// Writes a file anew, or in PostgreSQL those of `tables` that exist. Returns where traces may
// remain, one sentence each.
Result<std::vector<std::string>> Scrub(const Database& database,
                                       const std::vector<std::string>& tables);

}  // namespace skipstone::sql
