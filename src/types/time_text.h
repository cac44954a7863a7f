// Reads dates, times and intervals from text, as nanoseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "types/calendar.h"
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
// The same with months and longer units too, which are kept apart from days, and days from time.
std::optional<Interval> ParseCalendarInterval(std::string_view text);

// The length of a unit from the millennium to the nanosecond, by any of its names, such as "Days".
std::optional<Interval> FindTimeUnit(std::string_view word);

}  // namespace skipstone::types
