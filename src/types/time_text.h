// Reads dates, times and intervals from text, as nanoseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "types/value_type.h"

namespace skipstone::types {

// Stands for the date or timestamp 'infinity', and its negation for '-infinity'.
constexpr Int128 kInfiniteInstant = Int128{1} << 120;

// Since 1970 began, in UTC. The time of day is optional. An offset from UTC is allowed after it,
// and counts only if `apply_offset`.
std::optional<Int128> ParseInstant(std::string_view text, bool apply_offset);

// Since midnight.
std::optional<Int128> ParseTimeOfDay(std::string_view text);

// Amounts with units from weeks down, such as "1 day 2.5 hours", then optionally "HH:MM:SS".
std::optional<Int128> ParseInterval(std::string_view text);

}  // namespace skipstone::types
