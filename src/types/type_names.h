// The names of types, as DuckDB's SQL spells them.
#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>

#include "base/error.h"
#include "types/arrays.h"

namespace skipstone::types {

// The type that a plain name stands for, in any case. Null if there is none.
TypePtr FindTypeName(std::string_view name);

// Reads a name in any case, such as "bigint", "DECIMAL(9, 2)", "timestamp with time zone",
// "FLOAT[]" or "FLOAT[3]". HUGEINT is a decimal of 38 digits, as DuckDB gives it to Arrow.
Result<TypePtr> ParseTypeName(std::string_view text);

// For messages. A type that SQL has no name for gets Arrow's.
std::string SqlTypeName(const arrow::DataType& type);

}  // namespace skipstone::types
