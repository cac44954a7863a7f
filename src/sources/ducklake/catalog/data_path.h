// The folder of a lake's data: how a catalog spells it, and moving it.
#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "sources/ducklake/sql/database.h"

namespace skipstone::ducklake {

// The file that DuckDB opens for a `path` in a catalog. It takes `~` for the home folder and drops
// `file://`, but decodes nothing.
std::string RecordedPath(std::string_view path);

// Whether two absolute paths or URIs, each with a slash at its end, name one folder.
bool IsSameFolder(const std::string& one, const std::string& other);

// Makes `to` the catalog's data path. Added files that moved with the folder `from` follow it.
Status RecordMove(sql::Transaction& transaction, const std::string& from, const std::string& to);

}  // namespace skipstone::ducklake
