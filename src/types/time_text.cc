#include "types/time_text.h"

#include <array>
#include <chrono>

#include "base/text.h"

namespace skipstone::types {
namespace {

constexpr int64_t kNanosPerMinute = 60 * kNanosPerSecond;
constexpr int64_t kNanosPerHour = 60 * kNanosPerMinute;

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
    const auto month = static_cast<unsigned>(Integer(1, 2));
    Require(Take(separator));
    const auto day = static_cast<unsigned>(Integer(1, 2));
    if (negative) {
      year = -year;
    } else if (Take(" (BC)")) {
      year = 1 - year;
    }
    // The calendar repeats every 400 years, and std::chrono knows only years of 16 bits.
    constexpr int64_t kDaysPerCycle = 146'097;
    const auto date = std::chrono::year(static_cast<int>(year % 400)) / std::chrono::month(month) /
                      std::chrono::day(day);
    Require(date.ok());
    if (!ok_) return 0;
    return year / 400 * kDaysPerCycle + std::chrono::sys_days(date).time_since_epoch().count();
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

// Zero if there is no such unit. Months and years have no fixed length.
int64_t UnitNanos(std::string_view word) {
  struct Unit {
    std::array<std::string_view, 3> names;
    int64_t nanos;
  };
  constexpr std::array<Unit, 8> kUnits = {{{{"week", "w"}, 7 * kNanosPerDay},
                                           {{"day", "d"}, kNanosPerDay},
                                           {{"hour", "hr", "h"}, kNanosPerHour},
                                           {{"minute", "min", "m"}, kNanosPerMinute},
                                           {{"second", "sec", "s"}, kNanosPerSecond},
                                           {{"millisecond", "msec", "ms"}, 1'000'000},
                                           {{"microsecond", "usec", "us"}, 1'000},
                                           {{"nanosecond", "nsec", "ns"}, 1}}};
  if (word.size() > 2 && AsciiLower(word.back()) == 's') word.remove_suffix(1);
  for (const Unit& unit : kUnits) {
    for (const std::string_view name : unit.names) {
      if (!name.empty() && SameIgnoringCase(word, name)) return unit.nanos;
    }
  }
  return 0;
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

std::optional<Int128> ParseInterval(std::string_view text) {
  TimeScanner in(text);
  Int128 total = 0;
  do {
    const bool negative = in.Take("-");
    const Int128 amount = in.Integer(1, 18);
    Int128 nanos = 0;
    if (in.Take(":")) {
      nanos = amount * kNanosPerHour + in.MinutesAndSeconds();
    } else {
      const Int128 fraction = in.Fraction();
      in.TakeWhile(IsAsciiSpace);
      const int64_t unit = UnitNanos(in.TakeWhile(IsAsciiLetter));
      in.Require(unit != 0);
      nanos = amount * unit + fraction * unit / kNanosPerSecond;
    }
    total += negative ? -nanos : nanos;
    in.Require(total > -kInfiniteInstant && total < kInfiniteInstant);
    in.TakeWhile(IsAsciiSpace);
  } while (in.more());
  return in.Finish(total);
}

}  // namespace skipstone::types
