#include "types/calendar.h"

#include <arrow/type.h>

#include <algorithm>
#include <chrono>

namespace skipstone::types {
namespace {

// The calendar repeats every 400 years, and std::chrono knows only years of 16 bits.
constexpr int64_t kDaysPer400Years = 146'097;

std::chrono::year_month MonthInCycle(int64_t year, int64_t month) {
  return std::chrono::year(static_cast<int>(year % 400)) / static_cast<int>(month);
}

}  // namespace

bool IsInfinite(Int128 ticks, const arrow::DataType& type) {
  return (ticks < 0 ? -ticks : ticks) ==
         (type.id() == arrow::Type::DATE32 ? kInfiniteDate : kInfiniteTimestamp);
}

bool CivilDate::exists() const {
  return month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month);
}

CivilDate CivilDateOf(int64_t days_since_1970) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days_since_1970 % kDaysPer400Years))};
  return {(days_since_1970 / kDaysPer400Years * 400) + static_cast<int>(date.year()),
          static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day())};
}

int64_t DaysSince1970(const CivilDate& date) {
  const std::chrono::sys_days first(MonthInCycle(date.year, date.month) / 1);
  return date.year / 400 * kDaysPer400Years + first.time_since_epoch().count() + date.day - 1;
}

int64_t DaysInMonth(int64_t year, int64_t month) {
  return static_cast<unsigned>((MonthInCycle(year, month) / std::chrono::last).day());
}

int64_t AddMonths(int64_t days_since_1970, int64_t months) {
  const CivilDate date = CivilDateOf(days_since_1970);
  const int64_t total = date.year * 12 + date.month - 1 + months;
  const int64_t year = total / 12 - (total % 12 < 0 ? 1 : 0);
  const int64_t month = total - year * 12 + 1;
  return DaysSince1970({year, month, std::min(date.day, DaysInMonth(year, month))});
}

std::optional<int64_t> DayOfMonths(int64_t year, int64_t first_month, int64_t months, int64_t day) {
  if (first_month < 1 || first_month > 12 || day < 1) return std::nullopt;
  const int64_t first = DaysSince1970({year, first_month});
  return day <= AddMonths(first, months) - first ? std::optional(first + day - 1) : std::nullopt;
}

IsoWeekDate IsoWeekDateOf(int64_t days_since_1970) {
  const int64_t day = (days_since_1970 % 7 + 10) % 7 + 1;
  const int64_t thursday = days_since_1970 - day + 4;
  const int64_t year = CivilDateOf(thursday).year;
  return {year, (thursday - DaysSince1970({year})) / 7 + 1, day};
}

std::optional<int64_t> DayOfIsoWeek(int64_t year, int64_t week, int64_t day) {
  if (week < 1 || week > 53 || day < 1 || day > 7) return std::nullopt;
  const int64_t in_first_week = DaysSince1970({year, 1, 4});
  const int64_t days = in_first_week - IsoWeekDateOf(in_first_week).day + (week - 1) * 7 + day;
  return IsoWeekDateOf(days).year == year ? std::optional(days) : std::nullopt;
}

std::optional<Interval> Interval::Of(Int128 months, Int128 days, Int128 nanos) {
  const Interval interval{static_cast<int32_t>(months), static_cast<int32_t>(days),
                          static_cast<int64_t>(nanos)};
  const bool fits = interval.months == months && interval.days == days && interval.nanos == nanos;
  return fits ? std::optional(interval) : std::nullopt;
}

std::optional<Interval> Interval::Carrying(Int128 months, Int128 days, Int128 nanos) {
  const Int128 carried = nanos == static_cast<int64_t>(nanos) ? 0 : nanos / kNanosPerDay;
  return Of(months, days + carried, nanos - carried * kNanosPerDay);
}

}  // namespace skipstone::types
