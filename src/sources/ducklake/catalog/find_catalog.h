// Finding the database that a lake's address names, and saying what is there if it is no catalog.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "sources/ducklake/sql/database.h"

namespace skipstone::ducklake {

// A file whose kind the address does not give is what its first bytes say. If it is empty or
// missing it is SQLite's, as a new catalog is.
Result<sql::Database> FindCatalog(std::string_view address, const std::string& metadata_schema);

// An error that says what the database's file is, if that is not of its dialect.
Status CheckKindOfFile(const sql::Database& database);

// An error that IsNoLake() unless the database has DuckLake's tables.
Status CheckHoldsLake(const sql::Database& database);
bool IsNoLake(const Status& status);

// Skipstone 0.1 made a lake without a metadata schema in the first schema of PostgreSQL's search
// path. Finds such a one.
Result<std::optional<sql::Database>> FindLakeOnSearchPath(const sql::Database& database);

}  // namespace skipstone::ducklake
