#include "types/time_text.h"

#include <array>

#include "base/text.h"

namespace skipstone::types {
namespace {

// A failed step is remembered, so that a caller checks once, at the end.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(TrimSpaces(text)) {}

  bool more() const { return ok_ && !rest_.empty(); }
  void Require(bool condition) { ok_ = ok_ && condition; }
  std::optional<Int128> Finish(Int128 nanos) const {
    return ok_ && rest_.empty() ? std::optional(nanos) : std::nullopt;
  }

  bool Take(std::string_view word) {
    if (!SameIgnoringCase(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  std::string_view TakeWhile(bool (*belongs)(char), size_t limit = std::string_view::npos) {
    size_t size = 0;
    while (size < std::min(limit, rest_.size()) && belongs(rest_[size])) ++size;
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  int64_t Integer(size_t min_digits, size_t max_digits) {
    const std::string_view digits = TakeWhile(IsAsciiDigit, max_digits);
    Require(digits.size() >= min_digits);
    int64_t value = 0;
    for (const char digit : digits) value = value * 10 + (digit - '0');
    return value;
  }

  // An optional point and digits, in billionths. Further digits are dropped.
  int64_t Fraction() {
    if (!Take(".")) return 0;
    const std::string_view digits = TakeWhile(IsAsciiDigit);
    int64_t value = 0;
    for (size_t i = 0; i < 9; ++i) value = value * 10 + (i < digits.size() ? digits[i] - '0' : 0);
    return value;
  }

  // What follows the hours and their colon.
  int64_t MinutesAndSeconds() {
    const int64_t minutes = Integer(1, 2);
    const bool has_seconds = Take(":");
    const int64_t seconds = has_seconds ? Integer(1, 2) : 0;
    Require(minutes < 60 && seconds < 60);
    return minutes * kNanosPerMinute + seconds * kNanosPerSecond + (has_seconds ? Fraction() : 0);
  }

  int64_t TimeOfDay() {
    const int64_t hours = Integer(1, 2);
    Require(Take(":"));
    const int64_t nanos = hours * kNanosPerHour + MinutesAndSeconds();
    Require(nanos <= kNanosPerDay);
    return nanos;
  }

  int64_t Days() {
    const bool negative = Take("-");
    int64_t year = Integer(2, 7);
    const std::string_view separator = Take("/") ? "/" : "-";
    Require(separator == "/" || Take(separator));
    const int64_t month = Integer(1, 2);
    Require(Take(separator));
    const int64_t day = Integer(1, 2);
    if (negative) {
      year = -year;
    } else if (Take(" (BC)")) {
      year = 1 - year;
    }
    Require(CivilDate{year, month, day}.exists());
    return ok_ ? DaysSince1970({year, month, day}) : 0;
  }

  int64_t Offset() {
    TakeWhile(IsAsciiSpace);
    if (!more() || Take("Z") || Take("UTC") || Take("GMT")) return 0;
    const bool negative = Take("-");
    Require(negative || Take("+"));
    int64_t nanos = Integer(2, 2) * kNanosPerHour;
    for (const int64_t unit : {kNanosPerMinute, kNanosPerSecond}) {
      if (Take(":") || more()) nanos += Integer(2, 2) * unit;
    }
    return negative ? -nanos : nanos;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

// An interval whose parts may be out of range.
struct WideInterval {
  Int128 months = 0;
  Int128 days = 0;
  Int128 nanos = 0;
};

// `billionths` of `unit`. What is left of a month counts in days of 30, and of a day in
// nanoseconds.
WideInterval AmountOf(Int128 billionths, const Interval& unit) {
  const Int128 months = billionths * unit.months;
  const Int128 days =
      billionths * unit.days + (unit.months < 12 ? months % kNanosPerSecond * 30 : 0);
  const Int128 nanos = billionths / kNanosPerSecond * unit.nanos +
                       billionths % kNanosPerSecond * unit.nanos / kNanosPerSecond;
  return {months / kNanosPerSecond, days / kNanosPerSecond,
          nanos + days % kNanosPerSecond * 86'400};
}

std::optional<WideInterval> ScanInterval(std::string_view text) {
  TimeScanner in(text);
  WideInterval total;
  bool is_first = true;
  do {
    if (!is_first && in.Take("ago")) {
      total = {-total.months, -total.days, -total.nanos};
      break;
    }
    const int sign = in.Take("-") ? -1 : 1;
    if (sign > 0) in.Take("+");
    const Int128 amount = in.Integer(1, 18);
    WideInterval part;
    if (in.Take(":")) {
      part.nanos = amount * kNanosPerHour + in.MinutesAndSeconds();
    } else {
      const Int128 billionths = amount * kNanosPerSecond + in.Fraction();
      in.TakeWhile(IsAsciiSpace);
      const auto unit = FindTimeUnit(is_first && !in.more() ? "s" : in.TakeWhile(IsAsciiLetter));
      in.Require(unit.has_value());
      if (unit) part = AmountOf(billionths, *unit);
    }
    total = {total.months + sign * part.months, total.days + sign * part.days,
             total.nanos + sign * part.nanos};
    in.Require(total.nanos > -kInfiniteInstant && total.nanos < kInfiniteInstant &&
               total.days > -(Int128{1} << 70) && total.days < Int128{1} << 70);
    in.TakeWhile(IsAsciiSpace);
    is_first = false;
  } while (in.more());
  return in.Finish(0) ? std::optional(total) : std::nullopt;
}

}  // namespace

std::optional<Int128> ParseInstant(std::string_view text, bool apply_offset) {
  TimeScanner in(text);
  if (in.Take("infinity")) return in.Finish(kInfiniteInstant);
  if (in.Take("-infinity")) return in.Finish(-kInfiniteInstant);
  if (in.Take("epoch")) return in.Finish(0);
  Int128 nanos = Int128{in.Days()} * kNanosPerDay;
  if (in.Take("T") || !in.TakeWhile(IsAsciiSpace).empty()) {
    nanos += in.TimeOfDay();
    const int64_t offset = in.Offset();
    if (apply_offset) nanos -= offset;
  }
  return in.Finish(nanos);
}

std::optional<Int128> ParseTimeOfDay(std::string_view text) {
  TimeScanner in(text);
  const int64_t nanos = in.TimeOfDay();
  return in.Finish(nanos);
}

std::optional<Interval> FindTimeUnit(std::string_view word) {
  struct Unit {
    std::array<std::string_view, 4> names;
    Interval length;
  };
  constexpr auto kUnits = std::to_array<Unit>({
      {{"millennium", "millennia", "mil"}, {.months = 12'000}},
      {{"century", "centurie", "cent", "c"}, {.months = 1'200}},
      {{"decade", "dec"}, {.months = 120}},
      {{"year", "yr", "y"}, {.months = 12}},
      {{"quarter"}, {.months = 3}},
      {{"month", "mon"}, {.months = 1}},
      {{"week", "weekofyear", "w"}, {.days = 7}},
      {{"day", "dayofmonth", "d"}, {.days = 1}},
      {{"hour", "hr", "h"}, {.nanos = kNanosPerHour}},
      {{"minute", "min", "m"}, {.nanos = kNanosPerMinute}},
      {{"second", "sec", "s"}, {.nanos = kNanosPerSecond}},
      {{"millisecond", "msecond", "msec", "ms"}, {.nanos = 1'000'000}},
      {{"microsecond", "usecond", "usec", "us"}, {.nanos = 1'000}},
      {{"nanosecond", "nsec", "ns"}, {.nanos = 1}},
  });
  if (word.size() > 2 && AsciiLower(word.back()) == 's') word.remove_suffix(1);
  for (const Unit& unit : kUnits) {
    for (const std::string_view name : unit.names) {
      if (!name.empty() && SameIgnoringCase(word, name)) return unit.length;
    }
  }
  return std::nullopt;
}

std::optional<Int128> ParseInterval(std::string_view text) {
  const std::optional<WideInterval> total = ScanInterval(text);
  if (!total || total->months != 0) return std::nullopt;
  return total->days * kNanosPerDay + total->nanos;
}

std::optional<Interval> ParseCalendarInterval(std::string_view text) {
  const std::optional<WideInterval> total = ScanInterval(text);
  return total ? Interval::Carrying(total->months, total->days, total->nanos) : std::nullopt;
}

}  // namespace skipstone::types
