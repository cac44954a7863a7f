// DuckDB's cast from text, which takes more spellings than it writes, and rounds.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <string_view>

namespace skipstone::ducklake {

// The display text of the value of `type` that `text` is cast to, or nothing if there is none.
// REQUIRES: `type` is not nested.
std::optional<std::string> CastText(std::string_view text, const arrow::DataType& type);

}  // namespace skipstone::ducklake
