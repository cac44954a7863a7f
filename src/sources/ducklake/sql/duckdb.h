// Connections to a catalog in a DuckDB file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "sources/ducklake/sql/connection.h"

namespace skipstone::sql {

// A connection may also attach the file of its own name and this suffix, as `lake_copy`.
inline constexpr std::string_view kCopySuffix = ".skipstone-copy";

// Opens the file as the default database, with UTC as the time zone, and holds its lock. There is
// one connection at a time in a process, so this waits for its turn.
Result<std::unique_ptr<SqlConnection>> ConnectDuckDb(const std::string& path, bool writable);

}  // namespace skipstone::sql
