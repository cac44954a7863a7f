// Writing single values as the text that text_value.h reads.
#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "sources/ducklake/text/text_value.h"
#include "types/calendar.h"
#include "types/value_text.h"

namespace skipstone::ducklake {

using types::BlobText;
using types::CivilDate;
using types::CivilDateOf;
using types::FormatValue;
using types::IsInfinite;
using types::ValueAt;

// As a catalog's statistics hold a bound. Text is cut before it gets long or meets a NUL, and a max
// that was cut is then raised, which is not always possible. REQUIRES: bytes that are as long as
// LeafSummary::kLongestBound may be a prefix of the real bound, and shorter ones are all of it.
std::string FormatMin(const types::ValueView& value, const arrow::DataType& type);
std::optional<std::string> FormatMax(const types::ValueView& value, const arrow::DataType& type);

}  // namespace skipstone::ducklake
