// Dates of the Gregorian calendar, extended to all years, and intervals.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <limits>
#include <optional>

#include "types/value_type.h"

namespace skipstone::types {

inline constexpr int64_t kNanosPerMinute = 60 * kNanosPerSecond;
inline constexpr int64_t kNanosPerHour = 60 * kNanosPerMinute;
inline constexpr int64_t kMicrosPerDay = kNanosPerDay / 1000;

// How DuckDB stores `infinity`. The negations are `-infinity`.
inline constexpr int32_t kInfiniteDate = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

// Whether a date or timestamp is `infinity` or `-infinity`.
bool IsInfinite(Int128 ticks, const arrow::DataType& type);

struct CivilDate {
  bool exists() const;

  int64_t year = 0;  // 0 is 1 BC.
  int64_t month = 1;
  int64_t day = 1;
};
CivilDate CivilDateOf(int64_t days_since_1970);
// REQUIRES: the month is from 1 to 12.
int64_t DaysSince1970(const CivilDate& date);
int64_t DaysInMonth(int64_t year, int64_t month);
// A day that the new month lacks becomes its last.
int64_t AddMonths(int64_t days_since_1970, int64_t months);

// The day numbered `day`, from 1, in a run of `months` that starts with `first_month`. Nothing if
// there is none.
std::optional<int64_t> DayOfMonths(int64_t year, int64_t first_month, int64_t months, int64_t day);

// By ISO 8601: a week starts on Monday, which is day 1, and belongs to the year of its Thursday.
struct IsoWeekDate {
  int64_t year = 0;
  int64_t week = 1;
  int64_t day = 1;
};
IsoWeekDate IsoWeekDateOf(int64_t days_since_1970);
// Nothing if there is no such day.
std::optional<int64_t> DayOfIsoWeek(int64_t year, int64_t week, int64_t day);

// As Arrow stores a month_day_nano_interval.
struct Interval {
  // Nothing if a part is out of range.
  static std::optional<Interval> Of(Int128 months, Int128 days, Int128 nanos);
  // The same, but nanoseconds that 64 bits do not hold are carried into days.
  static std::optional<Interval> Carrying(Int128 months, Int128 days, Int128 nanos);
  // What intervals are compared by: a month counts as 30 days.
  Int128 TotalNanos() const { return (Int128{months} * 30 + days) * kNanosPerDay + nanos; }

  bool operator==(const Interval&) const = default;

  int32_t months = 0;
  int32_t days = 0;
  int64_t nanos = 0;
};

}  // namespace skipstone::types
