// INT96 timestamps: a Julian day and the nanoseconds in it. No Arrow unit has both their range and
// their precision, so readers hand on the bytes, and whoever knows the wanted unit converts them.
#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>

#include "types/arrays.h"
#include "types/value_type.h"

namespace skipstone::parquet {

inline constexpr int kInt96Bytes = 12;

// Since 1970 began.
types::Int128 Int96Nanoseconds(const void* stored);

// These three take an array of fixed_size_binary(12).
// Fails, and says why, if `unit` cannot hold a value exactly.
Result<ArrayPtr> Int96ToTimestamps(const arrow::ArrayData& stored, arrow::TimeUnit::type unit,
                                   bool nullable);
bool HasInt96BelowMicroseconds(const arrow::ArrayData& stored);
bool HasInt96BeyondNanoseconds(const arrow::ArrayData& stored);

// The same footer with each INT96 column declared as 12 bytes, which are encoded alike. Under it
// libparquet, whose conversions wrap, gives the bytes too.
std::string WithInt96AsBytes(std::string_view footer);

}  // namespace skipstone::parquet
