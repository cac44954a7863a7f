// Functions that make, cut and count dates, timestamps and intervals. The time zone is always UTC.

#include <cmath>
#include <optional>
#include <utility>

#include "base/text.h"
#include "expr/functions/kernel.h"
#include "expr/functions/kinds.h"
#include "expr/functions/moment.h"
#include "expr/functions/signature.h"
#include "types/numbers.h"
#include "types/time_text.h"

namespace skipstone::expr {
namespace {

using types::Interval;
using types::kMicrosPerDay;

int64_t MonthsSinceYearZero(Moment at) {
  const types::CivilDate date = at.date();
  return date.year * 12 + date.month - 1;
}

Int128 MicrosOfMonth(int64_t months_since_year_zero) {
  const auto year = static_cast<int64_t>(types::FloorQuotient(months_since_year_zero, 12));
  return Int128{types::DaysSince1970({year, months_since_year_zero - year * 12 + 1})} *
         kMicrosPerDay;
}

// Buckets of months count from January 2000, and others from Monday, the third of that month.
Int128 StartOfBucket(Moment at, Interval width) {
  if (width.months != 0) {
    constexpr int64_t kOrigin = 2000 * 12;
    const Int128 bucket = types::FloorQuotient(MonthsSinceYearZero(at) - kOrigin, width.months);
    return MicrosOfMonth(static_cast<int64_t>(bucket) * width.months + kOrigin);
  }
  if (width.days == 0 && types::kNanosPerDay % width.nanos == 0) {
    return at.total_micros() - at.micros % (width.nanos / 1000);
  }
  if (width.days == 1 && width.nanos == 0) return Moment{at.days}.total_micros();
  constexpr int64_t kOrigin = 10'959 * kMicrosPerDay;
  const Int128 size = width.TotalNanos() / 1000;
  return types::FloorQuotient(at.total_micros() - kOrigin, size) * size + kOrigin;
}

// Decades and longer units are cut toward the year 0.
Int128 StartOfUnit(Moment at, Interval unit) {
  if (unit.months <= 12) return StartOfBucket(at, unit);
  return MicrosOfMonth(at.date().year * 12 / unit.months * unit.months);
}

Result<Interval> UnitOf(const BoundExpr& arg) {
  const auto name = ConstantText(arg);
  if (!name) return BadValue("the unit of time must be a constant string, such as 'month'");
  const auto unit = types::FindTimeUnit(*name);
  if (!unit || unit->nanos == 1) return BadValue("there is no unit ", QuoteExcerpt(*name, '\''));
  return *unit;
}

// Moves the second argument back to `start_of(moment, unit)`. An infinite one stays.
Overload Truncating(const BoundExprs& args, const TypePtr& type, Interval unit,
                    Int128 (*start_of)(Moment, Interval)) {
  const auto kernel = [=](Args in, int64_t rows) {
    const Moments moments(in[1]);
    const types::KeyRange range = types::FiniteKeysOf(*type);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      Int128 ticks = moments.Infinity(row) * (range.highest + 1);
      if (ticks == 0) {
        ticks = start_of(moments[row], unit);
        if (type->id() == arrow::Type::DATE32) ticks = types::FloorQuotient(ticks, kMicrosPerDay);
        if (!range.Holds(ticks)) return Overflow(*type);
      }
      out.SetKey(row, ticks);
      return Status::OK();
    });
  };
  return Taking(args, {nullptr, MomentTypeFor(*args[1])},
                {.type = type, .kernel = kernel, .can_fail = true, .monotony = Monotony::kRising});
}

Result<Overload> ResolveDateTrunc(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const Interval unit, UnitOf(*args[0]));
  return Truncating(args, TimestampFor(*args[1]->type), unit, StartOfUnit);
}

Result<Overload> ResolveTimeBucket(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const BoundExprPtr given,
                        MakeCast(args[0], arrow::month_day_nano_interval()));
  if (!given->is_constant() || given->value->IsNull(0)) {
    return BadValue("the width of a time bucket must be a constant interval");
  }
  Interval width = given->value->GetValues<Interval>(1)[0];
  width.nanos -= width.nanos % 1000;
  if (width.TotalNanos() <= 0 || (width.months != 0 && (width.days != 0 || width.nanos != 0))) {
    return BadValue(
        "the width of a time bucket must be positive, and either months or shorter units");
  }
  return Truncating(args, MomentTypeFor(*args[1]), width, StartOfBucket);
}

// How many times a new unit begins. Weeks are counted as whole runs of seven days.
Int128 CountBoundaries(Moment from, Moment to, Interval unit) {
  if (unit.days != 0) return (to.days - from.days) / unit.days;
  const auto number = [&](Moment at) -> Int128 {
    if (unit.months >= 12) return at.date().year * 12 / unit.months;
    return unit.months != 0 ? MonthsSinceYearZero(at) / unit.months
                            : types::FloorQuotient(at.total_micros(), unit.nanos / 1000);
  };
  return number(to) - number(from);
}

Result<Overload> ResolveDateDiff(const BoundExprs& args) {
  ARROW_ASSIGN_OR_RAISE(const Interval unit, UnitOf(*args[0]));
  const auto kernel = [unit](Args in, int64_t rows) {
    const Moments from(in[1]);
    const Moments to(in[2]);
    return MapFixed(arrow::int64(), in, rows, [&](int64_t row, FixedWriter& out) {
      const Int128 count = CountBoundaries(from[row], to[row], unit);
      out.SetKey(row, count);
      if (from.Infinity(row) != 0 || to.Infinity(row) != 0) out.SetNull(row);
      return count == static_cast<int64_t>(count) || out.IsNull(row) ? Status::OK()
                                                                     : Overflow(*arrow::int64());
    });
  };
  return Taking(args, {nullptr, MomentTypeFor(*args[1]), MomentTypeFor(*args[2])},
                {.type = arrow::int64(),
                 .kernel = kernel,
                 .can_fail = unit.nanos != 0,
                 .monotony = args[1]->is_constant() ? Monotony::kRising : Monotony::kFalling});
}

Result<Overload> ResolveLastDay(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    return MapMoments(arrow::date32(), in, rows, [](Moment at, int64_t row, FixedWriter& out) {
      const types::CivilDate date = at.date();
      const int64_t last = at.days - date.day + types::DaysInMonth(date.year, date.month);
      last < types::kInfiniteDate ? out.SetKey(row, last) : out.SetNull(row);
    });
  };
  return Taking(args, {MomentTypeFor(*args[0])},
                {.type = arrow::date32(), .kernel = kernel, .monotony = Monotony::kRising});
}

Result<Overload> ResolveMakeDate(const BoundExprs& args) {
  const auto kernel = [](Args in, int64_t rows) {
    const Stored<int32_t> years(in[0]);
    const Stored<int32_t> months(in[1]);
    const Stored<int32_t> days(in[2]);
    return MapFixed(arrow::date32(), in, rows, [&](int64_t row, FixedWriter& out) {
      const types::CivilDate date{years[row], months[row], days[row]};
      if (!date.exists() || std::abs(types::DaysSince1970(date)) >= types::kInfiniteDate) {
        return BadValue("there is no date ", date.year, "-", date.month, "-", date.day);
      }
      out.SetKey(row, types::DaysSince1970(date));
      return Status::OK();
    });
  };
  return Taking(args, {arrow::int32()},
                {.type = arrow::date32(), .kernel = kernel, .can_fail = true});
}

// The nearest number of microseconds to `amount` of `unit`, or nothing if 64 bits do not hold it.
std::optional<int64_t> RoundToMicros(double amount, int64_t unit_nanos) {
  const double micros = std::nearbyint(amount * (static_cast<double>(unit_nanos) / 1000));
  return std::abs(micros) < 0x1p63 ? std::optional(static_cast<int64_t>(micros)) : std::nullopt;
}

Result<Overload> ResolveToTimestamp(const BoundExprs& args) {
  const TypePtr type = types::FindTypeName("timestamptz");
  const auto kernel = [type](Args in, int64_t rows) {
    const Stored<double> seconds(in[0]);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      const auto micros = RoundToMicros(seconds[row], types::kNanosPerSecond);
      out.SetKey(row, micros.value_or(0));
      return micros ? Status::OK() : Overflow(*type);
    });
  };
  return Taking(args, {arrow::float64()},
                {.type = type, .kernel = kernel, .can_fail = true, .monotony = Monotony::kRising});
}

// Only seconds and milliseconds may have a fraction.
Overload IntervalsOf(const BoundExprs& args, Interval unit) {
  const bool is_float = unit.nanos == types::kNanosPerSecond || unit.nanos == 1'000'000;
  const TypePtr type = arrow::month_day_nano_interval();
  const auto kernel = [=](Args in, int64_t rows) {
    const Cells amounts(in[0]);
    return MapFixed(type, in, rows, [&](int64_t row, FixedWriter& out) {
      const Int128 amount = amounts.Key(row);
      std::optional<Interval> length;
      if (!is_float) {
        length = Interval::Carrying(amount * unit.months, amount * unit.days, amount * unit.nanos);
      } else if (const auto micros = RoundToMicros(types::FloatOfKey(amount), unit.nanos)) {
        length = Interval::Carrying(0, 0, Int128{*micros} * 1000);
      }
      out.values<Interval>()[row] = length.value_or(Interval());
      return length ? Status::OK() : Overflow(*type);
    });
  };
  return Taking(args, {is_float ? arrow::float64() : arrow::int64()},
                {.type = type, .kernel = kernel, .can_fail = true});
}

template <int32_t kMonths, int32_t kDays, int64_t kNanos>
Result<Overload> ResolveToInterval(const BoundExprs& args) {
  return IntervalsOf(args, {kMonths, kDays, kNanos});
}

// AT TIME ZONE gives a timestamp a zone, or takes it away.
Result<Overload> ResolveTimeZone(const BoundExprs& args) {
  if (!SameIgnoringCase(ConstantText(*args[0]).value_or(""), "UTC")) {
    return BadValue("no time zone but UTC is supported");
  }
  const types::ValueKind kind = ValueKindOf(*args[1]);
  if (!types::IsInstant(kind)) return Overload();
  const bool has_zone = kind == types::ValueKind::kTimestampTz;
  return SameAs(MakeCast(args[1], types::FindTypeName(has_zone ? "timestamp" : "timestamptz")));
}

Result<Overload> ResolveDateAdd(const BoundExprs& args) { return SameAs(MakeCall("add", args)); }
Result<Overload> ResolveToDate(const BoundExprs& args) {
  return SameAs(MakeCast(args[0], arrow::date32()));
}

}  // namespace

std::span<const Function> TimeFunctions() {
  static constexpr Function kFunctions[] = {
      {"date_trunc datetrunc", 2, 2, ResolveDateTrunc},
      {"time_bucket", 2, 2, ResolveTimeBucket},
      {"date_diff datediff", 3, 3, ResolveDateDiff},
      {"date_add", 2, 2, ResolveDateAdd},
      {"date", 1, 1, ResolveToDate},
      {"timezone", 2, 2, ResolveTimeZone},
      {"last_day", 1, 1, ResolveLastDay},
      {"make_date", 3, 3, ResolveMakeDate},
      {"to_timestamp", 1, 1, ResolveToTimestamp},
      {"to_millennia", 1, 1, ResolveToInterval<12'000, 0, 0>},
      {"to_centuries", 1, 1, ResolveToInterval<1'200, 0, 0>},
      {"to_decades", 1, 1, ResolveToInterval<120, 0, 0>},
      {"to_years", 1, 1, ResolveToInterval<12, 0, 0>},
      {"to_quarters", 1, 1, ResolveToInterval<3, 0, 0>},
      {"to_months", 1, 1, ResolveToInterval<1, 0, 0>},
      {"to_weeks", 1, 1, ResolveToInterval<0, 7, 0>},
      {"to_days", 1, 1, ResolveToInterval<0, 1, 0>},
      {"to_hours", 1, 1, ResolveToInterval<0, 0, types::kNanosPerHour>},
      {"to_minutes", 1, 1, ResolveToInterval<0, 0, types::kNanosPerMinute>},
      {"to_seconds", 1, 1, ResolveToInterval<0, 0, types::kNanosPerSecond>},
      {"to_milliseconds", 1, 1, ResolveToInterval<0, 0, 1'000'000>},
      {"to_microseconds", 1, 1, ResolveToInterval<0, 0, 1'000>},
  };
  return kFunctions;
}

}  // namespace skipstone::expr
