// Writing the bounds of a catalog's statistics, as the text that text_value.h reads.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "sources/ducklake/text/text_value.h"

#include "types/value_text.h"

namespace skipstone::ducklake {

// As a catalog's statistics hold a bound. Text is cut before it gets long or meets a NUL, and a max
// that was cut is then raised, which is not always possible. REQUIRES: bytes that are as long as
// LeafSummary::kLongestBound may be a prefix of the real bound, and shorter ones are all of it.
std::string FormatMin(const types::ValueView& value, const arrow::DataType& type);
std::optional<std::string> FormatMax(const types::ValueView& value, const arrow::DataType& type);

}  // namespace skipstone::ducklake
