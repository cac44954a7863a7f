// How a double is spelled in JSON.
#pragma once

#include <string>

namespace skipstone::types {

// Of the shortest texts that read back as `value`, the nearest, as DuckDB writes it. Also NaN,
// Infinity and -Infinity.
std::string JsonOfDouble(double value);

}  // namespace skipstone::types
