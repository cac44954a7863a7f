// What DuckDB cannot read in a file that is registered, although Skipstone can.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "format/parquet/parquet.h"
#include "table/table_schema.h"

namespace skipstone::ducklake {

// An ErrorKind::kSchema if DuckDB would fail on the file, or read other values from it.
Status CheckDuckDbReads(const parquet::FileSummary& summary);

// The key, as `path` spells it, of the key=value folder that gives `column` its value. Unset if
// there is none. A lake takes the outermost such folder of the `path` that it records, and a
// directory the innermost of `listed_path`. It is an error if those differ, or DuckDB would read
// another value.
Result<std::optional<std::string>> FolderKeyFor(const table::Column& column, std::string_view path,
                                                std::string_view listed_path);

// DuckDB rounds a filter's constant to the type that a file stores, so its `x > 1.6` misses an
// integer 2 in a column of doubles. Whether that can happen with these types.
bool DuckDbRoundsFilters(const arrow::DataType& stored, const arrow::DataType& table);

}  // namespace skipstone::ducklake
