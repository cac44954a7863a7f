// The vector loop that compares two columns of 32- or 64-bit integers, dates or times.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "filter/node.h"

namespace skipstone::filter {

// Writes the code of each row's outcome. False, with nothing written, unless both arrays hold such
// values of one unit, as they are or in a dictionary.
bool CompareIntegerColumns(const ColumnComparison& comparison, const arrow::ArrayData& left,
                           const arrow::ArrayData& right, const OutcomeCodes& codes,
                           std::span<uint8_t> out);

}  // namespace skipstone::filter
