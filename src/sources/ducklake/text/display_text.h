// DuckDB's display form of nested values, such as {'a': 'it\'s', 'b': [x, 'y,z'], 'c': {k=1}}.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace skipstone::ducklake {

// Whether text that stands inside a nested value gets quotes.
bool NeedsQuotes(std::string_view text);
std::string InDisplayQuotes(std::string_view text);

// Nothing for a null. REQUIRES: the type is one of a lake, and holds no interval.
std::optional<std::string> DisplayText(const arrow::ArrayData& values, int64_t row);

}  // namespace skipstone::ducklake
