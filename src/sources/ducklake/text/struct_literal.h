// The SQL literals in which DuckDB 1.5 keeps inlined structs in SQLite and PostgreSQL, such as
// {'a': 'it''s', 'd': CAST('2020-01-01' AS DATE)}. Lists and maps in them are in display form.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "table/table_schema.h"

namespace skipstone::ducklake {

// The same value in display form. Nothing if `text` is not such a literal of the column's type, or
// if it is just what other writers give as the display form of a value.
std::optional<std::string> StructLiteralAsDisplay(std::string_view text,
                                                  const table::Column& column);

}  // namespace skipstone::ducklake
