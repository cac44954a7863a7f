// The ISO 8601 text of Cypher's dates, times and durations.

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/text.h"
#include "expr/functions/cypher_temporal.h"

namespace skipstone::expr {
namespace {

using types::kNanosPerHour;
using types::kNanosPerMinute;
using types::kNanosPerSecond;

std::string ZeroPadded(int64_t number, size_t width) {
  std::string text = std::to_string(number);
  return text.insert(0, width - std::min(width, text.size()), '0');
}

// Seconds appear only if there are any, and their fraction in groups of three digits.
std::string ClockText(int64_t nanos) {
  std::string text =
      ZeroPadded(nanos / kNanosPerHour, 2) + ":" + ZeroPadded(nanos / kNanosPerMinute % 60, 2);
  if (nanos % kNanosPerMinute == 0) return text;
  std::string fraction = ZeroPadded(nanos % kNanosPerSecond, 9);
  while (fraction.ends_with("000")) fraction.resize(fraction.size() - 3);
  return text + ":" + ZeroPadded(nanos / kNanosPerSecond % 60, 2) + (fraction.empty() ? "" : ".") +
         fraction;
}

// A failed step is remembered, so that a caller checks once, at the end.
class IsoScanner {
 public:
  explicit IsoScanner(std::string_view text) : rest_(text) {}

  bool more() const { return ok_ && !rest_.empty(); }
  bool finished() const { return ok_ && rest_.empty(); }
  void Require(bool condition) { ok_ = ok_ && condition; }
  bool Take(char c) {
    const bool found = !rest_.empty() && AsciiLower(rest_[0]) == AsciiLower(c);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }
  std::string_view TakeRest() { return std::exchange(rest_, {}); }
  size_t digits_ahead() const {
    return std::min(rest_.find_first_not_of("0123456789"), rest_.size());
  }

  int64_t Number(size_t digits) {
    Require(digits > 0 && digits <= std::min<size_t>(digits_ahead(), 18));
    int64_t value = 0;
    for (; ok_ && digits > 0; --digits, rest_.remove_prefix(1)) value = value * 10 + rest_[0] - '0';
    return value;
  }

  // An optional point and up to nine digits, in billionths.
  int64_t Fraction() {
    if (!Take('.') && !Take(',')) return 0;
    size_t digits = digits_ahead();
    Require(digits <= 9);
    int64_t value = Number(digits);
    for (; digits < 9; ++digits) value *= 10;
    return value;
  }

  // 2015, 2015-07, 2015-07-21, 2015-202, 2015-W30-2 or 2015-Q3-21, or those without the dashes.
  int64_t Date() {
    const int sign = Take('-') ? -1 : Take('+') ? 1 : 0;
    const int64_t year = sign == 0 ? Number(4) : sign * Number(std::min<size_t>(digits_ahead(), 9));
    const bool dashes = Take('-');
    const auto has_next = [&] { return dashes ? Take('-') : digits_ahead() > 0; };
    const auto part = [&] { return Number(std::min<size_t>(digits_ahead(), 2)); };
    std::optional<int64_t> days;
    if (Take('W')) {
      const int64_t week = part();
      days = types::DayOfIsoWeek(year, week, has_next() ? Number(1) : 1);
    } else if (Take('Q')) {
      const int64_t quarter = Number(1);
      days = types::DayOfMonths(year, quarter * 3 - 2, 3, has_next() ? part() : 1);
    } else if (digits_ahead() == 3) {
      days = types::DayOfMonths(year, 1, 12, Number(3));
    } else {
      const int64_t month = dashes || digits_ahead() > 0 ? part() : 1;
      days = types::DayOfMonths(year, month, 1, has_next() ? part() : 1);
    }
    Require(days.has_value());
    return days.value_or(0);
  }

  // 21, 21:40 or 21:40:32.142, or those without the colons.
  int64_t Clock() {
    int64_t nanos = Number(digits_ahead() == 1 ? 1 : 2) * kNanosPerHour;
    for (const int64_t unit : {kNanosPerMinute, kNanosPerSecond}) {
      if (!Take(':') && digits_ahead() == 0) break;
      const int64_t amount = Number(2);
      Require(amount < 60);
      nanos += amount * unit + (unit == kNanosPerSecond ? Fraction() : 0);
    }
    Require(nanos < types::kNanosPerDay);
    return nanos;
  }

  std::optional<int64_t> Offset() {
    if (Take('Z')) return 0;
    const int sign = Take('-') ? -1 : Take('+') ? 1 : 0;
    if (sign == 0) return std::nullopt;
    const int64_t nanos = Clock();
    Require(nanos <= 18 * kNanosPerHour && nanos % kNanosPerSecond == 0);
    return sign * nanos / kNanosPerSecond;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// P2012-02-02T14:37:21.545, after the P.
std::optional<types::Interval> ParseDurationAsDate(std::string_view text) {
  IsoScanner in(text);
  const int64_t years = in.Number(4);
  in.Take('-');
  const int64_t months = in.Number(2);
  in.Take('-');
  const int64_t days = in.Number(2);
  const int64_t nanos = in.Take('T') ? in.Clock() : 0;
  return in.finished() ? types::Interval::Of(years * 12 + months, days, nanos) : std::nullopt;
}

}  // namespace

std::string OffsetText(int64_t seconds) {
  if (seconds == 0) return "Z";
  return (seconds < 0 ? "-" : "+") + ClockText(std::abs(seconds) * kNanosPerSecond);
}

std::optional<int64_t> ParseOffset(std::string_view text) {
  IsoScanner in(text);
  const std::optional<int64_t> offset = in.Offset();
  return in.finished() ? offset : std::nullopt;
}

std::string TemporalText(const Temporal& value, const TemporalType& type) {
  std::string text;
  if (type.has_date()) {
    const auto [year, month, day] = types::CivilDateOf(value.days);
    text = (year < 0       ? "-"
            : year > 9'999 ? "+"
                           : "") +
           ZeroPadded(std::abs(year), 4) + "-" + ZeroPadded(month, 2) + "-" + ZeroPadded(day, 2);
  }
  if (type.has_time()) text += (type.has_date() ? "T" : "") + ClockText(value.nanos);
  if (type.has_zone()) text += OffsetText(value.offset);
  return type.has_zone() && type.zone.is_named() ? text + "[" + type.zone.name() + "]" : text;
}

std::optional<ParsedTemporal> ParseTemporal(std::string_view text, const TemporalType& type) {
  IsoScanner in(text);
  ParsedTemporal parsed;
  if (type.has_date()) parsed.local.days = in.Date();
  if (type.has_time() && (in.Take('T') || !type.has_date())) parsed.local.nanos = in.Clock();
  if (type.has_zone()) parsed.offset = in.Offset();
  if (type.kind == TemporalKind::kDateTime && in.Take('[')) {
    const std::string_view rest = in.TakeRest();
    in.Require(rest.ends_with(']'));
    parsed.zone = rest.substr(0, rest.size() - 1);
  }
  return in.finished() ? std::optional(parsed) : std::nullopt;
}

std::string DurationText(types::Interval duration) {
  std::string text = "P";
  const auto add = [&](int64_t amount, char unit) {
    if (amount != 0) text += std::to_string(amount) + unit;
  };
  add(duration.months / 12, 'Y');
  add(duration.months % 12, 'M');
  add(duration.days, 'D');
  if (duration.nanos == 0) return text == "P" ? "PT0S" : text;
  text += 'T';
  add(duration.nanos / kNanosPerHour, 'H');
  add(duration.nanos / kNanosPerMinute % 60, 'M');
  const int64_t rest = std::abs(duration.nanos % kNanosPerMinute);
  if (rest == 0) return text;
  std::string fraction = "." + ZeroPadded(rest % kNanosPerSecond, 9);
  fraction.erase(fraction.find_last_not_of("0.") + 1);
  return text + (duration.nanos < 0 ? "-" : "") + std::to_string(rest / kNanosPerSecond) +
         fraction + "S";
}

std::optional<types::Interval> ParseDuration(std::string_view text) {
  IsoScanner in(text);
  const int whole_sign = in.Take('-') ? -1 : 1;
  in.Require(in.Take('P') && in.more());
  if (whole_sign > 0 && in.more()) {
    if (const auto as_date = ParseDurationAsDate(text.substr(1))) return as_date;
  }
  double months = 0;
  double days = 0;
  types::Int128 nanos = 0;
  std::string_view units = "YMWD";  // Those that may still come.
  for (bool in_time = false; in.more();) {
    if (!in_time && in.Take('T')) {
      in_time = true;
      units = "HMS";
    }
    const int sign = whole_sign * (in.Take('-') ? -1 : 1);
    in.Take('+');
    types::Int128 billionths = types::Int128{in.Number(in.digits_ahead())} * kNanosPerSecond;
    billionths = sign * (billionths + in.Fraction());
    while (!units.empty() && !in.Take(units[0])) units.remove_prefix(1);
    if (units.empty()) return std::nullopt;
    const char unit = units[0];
    units.remove_prefix(1);
    if (in_time) {
      nanos += billionths * (unit == 'H' ? 3'600 : unit == 'M' ? 60 : 1);
    } else {
      (unit == 'Y' || unit == 'M' ? months : days) +=
          static_cast<double>(billionths * (unit == 'Y'   ? 12
                                            : unit == 'W' ? 7
                                                          : 1)) /
          1e9;
    }
  }
  return in.finished() ? DurationOf(months, days, nanos) : std::nullopt;
}

}  // namespace skipstone::expr
